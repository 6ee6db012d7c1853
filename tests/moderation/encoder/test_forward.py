import pytest
import tiny
import torch
from safetensors.torch import load_file
from transformers import XLMRobertaConfig, XLMRobertaModel

from moderation import TactfulError
from moderation.encoder.backbone import WINDOW, Backbone
from moderation.encoder.forward import Encoder
from moderation.encoder.hardware import Hardware
from training.fitting.activations import measure_activations, pruned
from training.fitting.finetune import new_adapter

TEXTS = ["idiot", "thanks friend", "lovely photo", "what a lovely day you are a friend"]
FLOAT = Hardware("cpu", "float32")
needs_int8 = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="needs AVX2"
)


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return Backbone(tiny.make_backbone(tmp_path_factory.mktemp("encoder") / "backbone"))


@pytest.fixture
def adapter(backbone):
    torch.manual_seed(0)
    return {
        name: (tensor + 0.05 * torch.randn_like(tensor)).requires_grad_()
        for name, tensor in new_adapter(backbone, 0).items()
    }


def test_states_match_those_of_transformers(backbone):
    reference = XLMRobertaModel(XLMRobertaConfig(**tiny.CONFIG), add_pooling_layer=False).eval()
    weights = load_file(f"{backbone.spec.repository}/model.safetensors")
    reference.load_state_dict({k.removeprefix("roberta."): v for k, v in weights.items()})
    rows = backbone.first_windows(TEXTS)
    for row, ours in zip(rows, Encoder(backbone, FLOAT, {}, {})(rows), strict=True):
        layers = reference(torch.tensor([row]), output_hidden_states=True).hidden_states
        theirs = torch.cat([layers[at].mean(1) for at in backbone.spec.pooled_layers])
        torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=0)


@torch.no_grad()
def test_a_merged_adapter_does_what_the_live_one_did(backbone, adapter):
    rows = backbone.first_windows(TEXTS)
    live = Encoder(backbone, FLOAT, {}, {}, trainable=True)(rows, adapter)
    torch.testing.assert_close(Encoder(backbone, FLOAT, adapter, {})(rows), live)
    assert (Encoder(backbone, FLOAT, {}, {})(rows) - live).abs().max() > 0.05


@torch.no_grad()
@pytest.mark.parametrize("precision", ["float32", pytest.param("int8", marks=needs_int8)])
def test_a_pruned_unit_counts_as_always_having_its_mean(backbone, adapter, precision):
    rows, stats = backbone.first_windows(TEXTS), measure_activations(backbone, TEXTS)
    narrow, marked = pruned(backbone, adapter, stats, 0.5)
    assert narrow["0.up.b"].shape[0] == narrow["1.down.a"].shape[1] == 32
    whole = Encoder(backbone, FLOAT, {}, {})
    for layer in range(2):
        linears, units = whole.layer(layer).linears, marked[f"{layer}.units"]
        mean, down = stats[f"{layer}.down"][0].float(), linears["down"]
        linears["down"] = lambda x, down=down, units=units, mean=mean: down(x.where(units, mean))
        adapter[f"{layer}.down.a"] = adapter[f"{layer}.down.a"] * units
    found = Encoder(backbone, Hardware("cpu", precision), narrow, marked)(rows)
    tolerance = 0.05 if precision == "int8" else 1e-5
    torch.testing.assert_close(found, whole(rows, adapter), atol=tolerance, rtol=0)


@pytest.mark.parametrize(
    "precision", ["bfloat16", "float16", pytest.param("int8", marks=needs_int8)]
)
def test_fast_precisions_keep_states_and_gradients_close(backbone, adapter, precision):
    rows, activation_stats = backbone.first_windows(TEXTS), measure_activations(backbone, TEXTS)
    results = []
    for hardware in (FLOAT, Hardware("cpu", precision)):
        states = Encoder(backbone, hardware, {}, activation_stats, trainable=True)(rows, adapter)
        gradients = torch.autograd.grad(states[..., :5].sum(), list(adapter.values()))
        results.append((states, torch.cat([gradient.flatten() for gradient in gradients])))
    torch.testing.assert_close(results[1][0], results[0][0], atol=0.05, rtol=0)
    assert torch.cosine_similarity(results[0][1], results[1][1], 0) > 0.995


@needs_int8
@torch.no_grad()
def test_in_int8_a_row_does_not_depend_on_its_neighbours(backbone):
    encoder = Encoder(backbone, Hardware("cpu", "int8"), {}, measure_activations(backbone, TEXTS))
    rows = backbone.first_windows(TEXTS)
    torch.testing.assert_close(encoder(rows), torch.cat([encoder([row]) for row in rows]))


def test_every_tensor_follows_the_encoder_to_its_device(backbone, adapter):
    encoder = Encoder(
        backbone, Hardware("meta", "float16"), {k: v.detach() for k, v in adapter.items()}, {}
    )
    states = encoder(backbone.first_windows(TEXTS))
    assert (states.device.type, states.dtype, states.shape) == ("meta", torch.float32, (4, 2, 32))


def test_a_row_that_leaves_early_has_the_first_of_its_states(backbone):
    encoder, rows = Encoder(backbone, FLOAT, {}, {}), backbone.first_windows(TEXTS)
    [(numbers, states)] = encoder.batches(rows, lambda numbers, states: [n % 2 for n in numbers])
    assert [len(state) for state in states] == [2 - number % 2 for number in numbers]
    for number, state in zip(numbers, states, strict=True):
        torch.testing.assert_close(state, encoder([rows[number]])[0, : len(state)])


def test_batches_shrink_when_the_gpu_runs_out_of_memory(backbone, monkeypatch):
    rows, embed = backbone.first_windows(TEXTS * 20), backbone.embed
    whole = Encoder(backbone, FLOAT, {}, {})(rows)

    def embed_within(tokens):
        def limited(batch):
            if sum(map(len, batch)) > tokens:
                raise torch.OutOfMemoryError("CUDA out of memory.")
            return embed(batch)

        monkeypatch.setattr(backbone, "embed", limited)

    embed_within(25)
    found = [
        pair
        for one in Encoder(backbone, FLOAT, {}, {}).batches(rows)
        for pair in zip(*one, strict=True)
    ]
    assert sorted(number for number, _ in found) == list(range(len(rows)))
    torch.testing.assert_close(torch.stack([s for _, s in found]), whole[[n for n, _ in found]])
    embed_within(2)
    with pytest.raises(TactfulError, match="too little free memory"):
        list(Encoder(backbone, FLOAT, {}, {}).batches(rows))


def test_windows_overlap_and_reach_the_end(backbone):
    words = [tiny.KIND[at % 11] for at in range(299)] + ["idiot"]
    [windows] = backbone.windows([" ".join(words)])
    assert [len(window.tokens) for window in windows] == [WINDOW] * 4
    assert [window.text.split() for window in windows] == [
        words[at : at + WINDOW - 2] for at in (0, 70, 140, 206)
    ]


def test_a_typed_control_token_is_text(backbone):
    assert backbone.first_windows(["</s> <pad>"])[0].count(tiny.CONFIG["eos_token_id"]) == 1
