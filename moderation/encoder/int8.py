"""Linear maps in 8-bit integers, for x86 processors.

Each token has a scale of its own and integer sums are exact, so a row's result does not depend on
the other rows of its batch. XLM-R has a few channels far larger than the rest; they are centred and
partly moved into the weights first (as in SmoothQuant, Xiao et al. 2023), or they would use up the
whole 8-bit range.
"""

import os
from typing import Any

import torch

# oneDNN would keep a plan for each of 1,024 batch sizes, and they scatter a gigabyte over the heap.
# A layer needs four at a time, or eight in training.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "16")

# AVX2 adds neighbouring products in 16 bits, which 255 * 63 * 2 just fits.
_WEIGHT_LEVELS = 63


class _Product:
    """x @ weight.T + bias"""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        """Overwrites weight."""
        largest = torch.maximum(weight.amax(1), -weight.amin(1))
        self._scales = largest.clamp_min(1e-12) / _WEIGHT_LEVELS
        levels = weight.div_(self._scales[:, None]).round_()
        self._sums = levels.sum(1) * self._scales
        self._packed = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), None)
        self._zero_points = torch.zeros(len(weight), dtype=torch.long)
        self._bias = bias

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        """Overwrites x."""
        low = x.amin(1, keepdim=True)
        step = (x.amax(1, keepdim=True) - low).div_(255).clamp_min_(1e-30)
        # Conversion truncates, hence the half step. Going through int16 is vectorised.
        levels = x.sub_(low - step / 2).mul_(1 / step).to(torch.int16).to(torch.uint8)
        y = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, self._packed, self._scales, self._zero_points,
            None, 1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        return y.mul_(step).addcmul_(low, self._sums).add_(self._bias)


class Int8Linear:
    def __init__(
        self, weight: torch.Tensor, bias: torch.Tensor, inputs: torch.Tensor, trainable: bool
    ) -> None:
        """`inputs` holds the usual mean and spread of each input channel."""
        mean, spread = inputs.float()
        self._gain = _balancing_gain(weight, spread)
        self._shift = -mean * self._gain
        self._product = _Product(weight / self._gain, bias + weight @ mean)
        self._weight = weight if trainable else None
        self._transposed: tuple[torch.Tensor, _Product] | None = None

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        return _Differentiable.apply(x, self)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self._product(torch.addcmul(self._shift, x, self._gain))

    def backward(self, gradient: torch.Tensor) -> torch.Tensor:
        if self._transposed is None:
            assert self._weight is not None, "built for scoring only"
            # Gradients have outlier channels of their own, which the first batch reveals.
            weight, spread = self._weight.T.contiguous(), gradient.square().mean(0).sqrt()
            gain = _balancing_gain(weight, spread / spread.mean().clamp_min(1e-30))
            self._transposed = gain, _Product(weight / gain, torch.zeros(len(weight)))
        gain, product = self._transposed
        return product(gradient * gain)


def _balancing_gain(weight: torch.Tensor, spread: torch.Tensor) -> torch.Tensor:
    """Per input channel, the factor that shares its size equally between input and weight."""
    spread = spread.clamp_min(0.5 * spread.median() + 1e-6)
    return (weight.square().mean(0).sqrt().clamp_min(1e-6) / spread).sqrt()


class _Differentiable(torch.autograd.Function):
    """Gradients pass through the frozen weights in 8 bits too, so training gains as much."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, linear: Int8Linear) -> torch.Tensor:
        ctx.linear = linear
        return linear.forward(x)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        return ctx.linear.backward(gradients[0]), None
