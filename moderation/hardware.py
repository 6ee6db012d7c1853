"""Choose the device and the precision that this machine is fastest in."""

import os
from dataclasses import dataclass

import torch

from moderation.errors import TactfulError

_PRECISIONS = ("float32", "bfloat16", "float16", "int8")


@dataclass(frozen=True)
class Hardware:
    device: str
    precision: str

    @property
    def dtype(self) -> torch.dtype:
        """The type of floating-point matrix products."""
        return torch.float32 if self.precision == "int8" else getattr(torch, self.precision)

    @property
    def token_budget(self) -> int:
        """Tokens a batch: a processor gains nothing once activations outgrow its cache."""
        if self.device != "cpu":
            return 8_192
        return 768 if self.precision == "int8" else 1_536

    @property
    def merged_encoders(self) -> int:
        """How many to hold at once. One takes 210 MB in int8, and 860 MB in float32."""
        return 2 if self.precision == "float32" else 3

    def for_training(self) -> "Hardware":
        """Gradients would underflow in float16 without loss scaling."""
        return Hardware(self.device, "float32") if self.precision == "float16" else self

    def __str__(self) -> str:
        names = {"cpu": "processor", "cuda": "NVIDIA GPU", "mps": "Apple GPU"}
        return f"{names[self.device]}, {self.precision}"


def best_hardware() -> Hardware:
    if torch.cuda.is_available():
        device, precision = "cuda", "float16"
    elif torch.backends.mps.is_available():
        device, precision = "mps", "float16"
    else:
        device, precision = "cpu", _best_cpu_precision()
    chosen = os.environ.get("TACTFUL_PRECISION") or precision
    if chosen not in _PRECISIONS:
        raise TactfulError(
            f"TACTFUL_PRECISION is '{chosen}'. Use one of {', '.join(_PRECISIONS)}, or unset it."
        )
    return Hardware("cpu" if chosen == "int8" else device, chosen)


def _best_cpu_precision() -> str:
    # torch emulates bfloat16 where the instructions are missing, several times slower than float32.
    has = torch.cpu.get_capabilities()
    in_use = torch.backends.cpu.get_cpu_capability()
    if in_use == "AVX512" and (has.get("avx512_bf16") or has.get("amx_bf16")):
        return "bfloat16"
    if in_use in ("AVX2", "AVX512") and torch.backends.mkldnn.is_available():
        return "int8"
    return "float32"
