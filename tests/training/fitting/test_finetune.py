import pytest
import tiny
import torch

from moderation.encoder.backbone import Backbone
from moderation.encoder.hardware import Hardware
from moderation.models.heads import Probe
from moderation.models.tasks import TYPE, Task
from training.fitting import finetune
from training.fitting.finetune import Example, Network, Schedule, Trainer

HARM = Task("harm", ("NOT", "OFF"))


def test_an_interrupted_run_continues_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(finetune, "_SECONDS_BETWEEN_SAVES", -1)
    monkeypatch.setattr(finetune, "_WORK_TO_SAVING", 0)
    backbone = Backbone(tiny.make_backbone(tmp_path / "backbone"))
    start = Network(finetune.new_adapter(backbone, 0), {HARM: finetune.new_probe(backbone, HARM)})
    examples = [
        Example(text, HARM, label) for text, label in tiny.sentences(96, {0: [], 1: tiny.RUDE})
    ]
    steps = []

    def run(folder, stop_at=None):
        def on_step(step):
            steps.append(step.number)
            if step.number == stop_at:
                raise KeyboardInterrupt

        (tmp_path / folder).mkdir(exist_ok=True)
        hardware = Hardware("cpu", "float32")
        return finetune.finetune(
            backbone, hardware, {}, start, examples, Schedule(), tmp_path / folder, on_step
        )

    with pytest.raises(KeyboardInterrupt):
        run("broken", stop_at=4)
    start = Network(dict(reversed(start.adapter.items())), start.heads)  # As a file may give it.
    resumed = run("broken")
    assert steps == [1, 2, 3, 4, 5, 6]
    whole = run("whole")
    torch.testing.assert_close(resumed.adapter, whole.adapter)
    torch.testing.assert_close(resumed.heads[HARM].weight, whole.heads[HARM].weight)
    assert whole.heads[HARM].weight.abs().amax((1, 2)).min() > 0, "every layer's head is trained"


def test_a_head_learns_a_teachers_probabilities_beside_anothers_labels():
    soft = {"a": (0.8, 0.2), "b": (0.3, 0.7)}
    examples = [
        Example(text, HARM, int(text == "b"), also=(Example(text, TYPE, label),))
        for text, label in soft.items()
    ] * 8
    states, blank = torch.eye(2)[:, None], Probe(torch.zeros(1, 2, 2), torch.zeros(1, 2))
    run = Trainer(
        Network({"unused": torch.zeros(1)}, {HARM: blank, TYPE: blank}),
        examples,
        [1] * 16,
        lambda numbers, adapter: states[[number % 2 for number in numbers]],
        Schedule(epochs=150, head_rate=0.1),
        "cpu",
    )
    while run.done < run.total:
        run.step()
    probs = {name: head(states)[:, 0].softmax(1) for name, head in run.network().heads.items()}
    torch.testing.assert_close(probs[TYPE], torch.tensor([*soft.values()]), atol=0.02, rtol=0)
    assert probs[HARM].diagonal().min() > 0.95


def test_a_batch_too_large_for_the_gpu_is_learned_in_pieces_to_the_same_weights():
    torch.manual_seed(0)
    states, blank = torch.randn(32, 1, 4), Probe(torch.zeros(1, 2, 4), torch.zeros(1, 2))
    examples = [Example("", HARM, int(state.sum() > 0)) for state in states]

    def learned(most_rows):
        def read(numbers, adapter):
            if torch.is_grad_enabled() and len(numbers) > most_rows:
                raise torch.OutOfMemoryError("CUDA out of memory.")
            return states[list(numbers)]

        start = Network({"unused": torch.zeros(1)}, {HARM: blank})
        run = Trainer(start, examples, [1] * 32, read, Schedule(), "cpu")
        return [run.step().loss for _ in range(run.total)], run.network().heads[HARM].weight

    torch.testing.assert_close(learned(5), learned(16))
