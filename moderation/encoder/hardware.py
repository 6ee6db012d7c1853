"""Choose the device and the precision that this machine is fastest in."""

import ctypes
import os
import platform
from dataclasses import dataclass

import torch

from moderation.errors import TactfulError

_PRECISIONS = ("float32", "bfloat16", "float16", "int8")
# A token's activations take some 50 kB. The rest is for the weights and for other programs.
_GPU_BYTES_A_TOKEN = 250_000
_FEWEST_GPU_TOKENS, _MOST_GPU_TOKENS = 1_024, 65_536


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
        if self.device == "cuda":
            return _gpu_tokens(torch.cuda.mem_get_info()[0])
        if self.device == "mps":
            return _gpu_tokens(torch.mps.recommended_max_memory())
        return 768 if self.precision == "int8" else 1_536

    @property
    def merged_encoders(self) -> int:
        """How many to hold at once. One takes 210 MB in int8, and 860 MB in float32."""
        return 2 if self.precision == "float32" else 3

    def for_training(self) -> Hardware:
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


def fewer_after(error: RuntimeError, rows: int) -> int:
    """How many rows to try at once after running out of memory. Other errors are raised again."""
    if "out of memory" not in str(error):  # Only CUDA has a type for it.
        raise error
    if rows == 1:
        raise TactfulError(
            "The GPU has too little free memory. Close other programs that use it, or set "
            "TACTFUL_PRECISION=int8 to use the processor."
        ) from error
    return rows // 2


def return_freed_memory() -> None:
    """glibc seldom reuses the room of a freed tensor, and keeps it: 50 MB for each layer loaded."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _gpu_tokens(free_bytes: int) -> int:
    return min(max(free_bytes // _GPU_BYTES_A_TOKEN, _FEWEST_GPU_TOKENS), _MOST_GPU_TOKENS)


def _best_cpu_precision() -> str:
    # Even where there is bfloat16: int8 has twice its peak, and no batch changes an integer sum.
    has_int8 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return "int8" if has_int8 and torch.backends.mkldnn.is_available() else "float32"
