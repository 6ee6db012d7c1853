"""Any Hugging Face encoder, in the form that the fine-tuning loop reads. All use of transformers.

The weights that learn are given at each call, so one loaded model serves any number of runs.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import torch
from torch import nn
from torch.func import functional_call
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, AutoTokenizer, logging

from moderation.encoder.backbone import WINDOW
from moderation.encoder.forward import Adapter, Linear, Rows, add_lora
from moderation.encoder.hardware import Hardware
from moderation.encoder.int8 import Int8Linear
from moderation.errors import TactfulError
from moderation.text.normalising import normalise
from training.corpora.written import everyday_sentences
from training.fitting.finetune import lora_pair

# Encoders differ thirtyfold in how far their states vary, and one head rate has to suit them all.
_SPREAD = 0.3
_SAMPLE_ROWS = 48
_MOST_PADDING = 48  # Tokens. On a processor, a further call costs about as much.


class HubEncoder:
    def __init__(self, name: str, hardware: Hardware, whole: bool) -> None:
        """`whole` learns every weight and reads `[CLS]`. Otherwise LoRA learns, on the mean."""
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(name)
            self._model = AutoModel.from_pretrained(name, dtype=torch.float32)
        except (OSError, ValueError) as error:
            raise TactfulError(
                f"The encoder '{name}' could not be loaded: {str(error).splitlines()[0]}"
            ) from error
        self._model.requires_grad_(False).to(hardware.device)
        self._hardware, self._whole, self._gain = hardware, whole, 1.0
        self.width: int = self._model.config.hidden_size
        table = self._model.get_input_embeddings().weight
        # The name of the weight that has a row for each token.
        self.vocabulary: str = next(n for n, one in self._model.named_parameters() if one is table)
        self._adapted = {} if whole else self._adapt()

    def tokens(self, texts: Sequence[str]) -> list[list[int]]:
        return self._tokenizer(list(texts), truncation=True, max_length=WINDOW)["input_ids"]

    def new_weights(self, seed: int) -> Adapter:
        if self._whole:
            return {name: weight.cpu() for name, weight in self._model.named_parameters()}
        generator = torch.Generator().manual_seed(seed)
        return {
            key: tensor
            for name, linear in self._adapted.items()
            for key, tensor in lora_pair(
                name, linear.out_features, linear.in_features, generator
            ).items()
        }

    def __call__(self, rows: Rows, weights: Adapter) -> torch.Tensor:
        """Pooled states, as [row, 1, width]. Fastest on rows sorted by length."""
        # Dropout, where it is affordable.
        self._model.train(self._whole and torch.is_grad_enabled())
        device = self._hardware.device
        ids = torch.tensor([token for row in rows for token in row], device=device)
        table = weights.get(self.vocabulary, self._model.get_input_embeddings().weight)
        vectors = table[ids].split([len(row) for row in rows])
        # The paper's batches are not grouped by length, so most of each would be padding.
        pieces = _little_padded(vectors) if self._whole and device == "cpu" else [vectors]
        return torch.cat([self._pooled(piece, weights) for piece in pieces])

    def _pooled(self, vectors: Sequence[torch.Tensor], weights: Adapter) -> torch.Tensor:
        mask = pad_sequence([one.new_ones(len(one), dtype=torch.long) for one in vectors], True)
        inputs = {"inputs_embeds": pad_sequence(list(vectors), True), "attention_mask": mask}
        states = functional_call(self._model, dict(weights), (), inputs)[0]
        if self._whole:
            return states[:, :1]
        mask = mask[..., None]
        return self._gain * (states * mask).sum(1, keepdim=True) / mask.sum(1, keepdim=True)

    @torch.no_grad()
    def _adapt(self) -> dict[str, nn.Linear]:
        """Give room for LoRA to each linear map that tokens pass through."""
        inputs: dict[nn.Module, list[torch.Tensor]] = defaultdict(list)
        linears = {n: one for n, one in self._model.named_modules() if isinstance(one, nn.Linear)}
        hooks = [
            one.register_forward_pre_hook(lambda module, given: inputs[module].append(given[0]))
            for one in linears.values()
        ]
        texts = [normalise(one.text) for one in everyday_sentences()]
        sample = self.tokens(texts[:: len(texts) // _SAMPLE_ROWS])
        shortest = sorted(map(len, sample))[len(sample) // 4]
        states = self([row[:shortest] for row in sample if len(row) >= shortest], {})
        self._gain = _SPREAD / states.std(0).mean().item()
        for hook in hooks:
            hook.remove()

        adapted = {
            n: one for n, one in linears.items() if inputs[one] and inputs[one][0].dim() == 3
        }
        for linear in adapted.values():
            frozen: Linear = linear.forward
            if self._hardware.precision == "int8":
                x = torch.cat([given.flatten(0, 1) for given in inputs[linear]])
                bias = torch.zeros(linear.out_features) if linear.bias is None else linear.bias
                frozen = Int8Linear(linear.weight, bias, torch.stack([x.mean(0), x.std(0)]), True)
            linear.register_buffer("a", torch.empty(0))
            linear.register_buffer("b", torch.empty(0))
            linear.forward = partial(_with_lora, linear, frozen)  # type: ignore[method-assign]
        return adapted


def _little_padded(rows: Sequence[torch.Tensor]) -> Iterator[Sequence[torch.Tensor]]:
    first = 0
    for at, row in enumerate(rows):
        if sum(len(row) - len(earlier) for earlier in rows[first:at]) > _MOST_PADDING:
            yield rows[first:at]
            first = at
    yield rows[first:]


def _with_lora(linear: nn.Linear, frozen: Linear, x: torch.Tensor) -> torch.Tensor:
    flat, a, b = x.flatten(0, -2), linear.get_buffer("a"), linear.get_buffer("b")
    return add_lora(frozen(flat), flat, a, b).unflatten(0, x.shape[:-1])
