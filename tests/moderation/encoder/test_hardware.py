import pytest
import torch

from moderation import TactfulError
from moderation.encoder.hardware import Hardware, best_hardware


def test_a_larger_gpu_gets_larger_batches(monkeypatch):
    budgets = []
    for free in (1e8, 4e9, 8e10):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda free=free: (int(free), 0))
        budgets.append(Hardware("cuda", "float16").token_budget)
    assert budgets == [1_024, 16_000, 65_536]


@pytest.mark.parametrize(
    ("gpu", "in_use", "expected"),
    [
        ("cuda", "AVX2", Hardware("cuda", "float16")),
        ("mps", "DEFAULT", Hardware("mps", "float16")),
        (None, "AVX512", Hardware("cpu", "int8")),
        (None, "AVX2", Hardware("cpu", "int8")),
        (None, "DEFAULT", Hardware("cpu", "float32")),
    ],
)
def test_the_best_hardware_is_chosen(monkeypatch, gpu, in_use, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpu == "cuda")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: gpu == "mps")
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: in_use)
    assert best_hardware() == expected


def test_an_unknown_precision_is_refused(monkeypatch):
    monkeypatch.setenv("TACTFUL_PRECISION", "int4")
    with pytest.raises(TactfulError, match="TACTFUL_PRECISION"):
        best_hardware()
