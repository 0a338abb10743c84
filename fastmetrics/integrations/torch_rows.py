"""Batches on their way into a metric's states, and the rows that come back out."""

import functools
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike

from fastmetrics.errors import InputError
from fastmetrics.inputs.arrays import shape_error
from fastmetrics.inputs.scores import Scale

Batch: TypeAlias = torch.Tensor | ArrayLike

# The types of score that a batch may have; other integers count as int32. Each is (NumPy dtype, half type).
# Stored `tallies` count the batches of each in this order.
KINDS = {
    torch.float16: ("f4", "float16"),
    torch.bfloat16: ("f4", "bfloat16"),
    torch.float32: ("f4", None),
    torch.float64: ("f8", None),
    torch.int32: ("i4", None),
    torch.int64: ("i8", None),
}
SAFE_WEIGHT = 1e280  # well inside what the checks on the CPU allow, for any number of rows


class Rows(NamedTuple):
    """The rows not yet folded, less those of zero weight. Their values have not been checked."""

    scores: torch.Tensor
    labels: torch.Tensor
    weights: torch.Tensor
    scale: Scale
    any_zero_weight: bool

    def weights_or_none(self) -> torch.Tensor | None:
        return None if (self.weights == 1).all() else self.weights

    def are_clean(self) -> bool:
        """Whether there are rows, and no value is missing or invalid. Only the CPU names or drops such a value."""
        has_valid_weight = (self.weights > 0) & (self.weights < SAFE_WEIGHT)
        is_faulty = self.scores.isnan() | self.labels.isnan() | ~has_valid_weight
        return bool(~is_faulty.any() & (self.weights > 1 / SAFE_WEIGHT).any())


def read_vector(value: Batch, name: str, length: int | None = None) -> torch.Tensor:
    """One argument of `update`, without its graph. Even a torch call that changes nothing costs, so none is made."""
    tensor = value if isinstance(value, torch.Tensor) else torch.as_tensor(np.asarray(value))
    if tensor.requires_grad:
        tensor = tensor.detach()
    if tensor.ndim != 1:
        if tensor.shape[1:] not in ((), (1,)):
            raise shape_error(name, tuple(tensor.shape))
        tensor = tensor.reshape(-1)
    if tensor.dtype.is_complex or tensor.dtype in (torch.uint32, torch.uint64):
        raise InputError(f"{name} has dtype {tensor.dtype}; pass floats or signed integers.")
    if length is not None and tensor.numel() != length:
        raise InputError(f"preds has {length:,} rows but {name} has {tensor.numel():,}; pass equal lengths.")
    return tensor


# No state is ever written to, so these two constants can serve every batch and every metric.


@functools.lru_cache(64)
def unit_weights(length: int, device: torch.device) -> torch.Tensor:
    """The bits of float64 ones, which take no memory."""
    return torch.ones(1, dtype=torch.float64, device=device).view(torch.int64).expand(length)


@functools.cache
def tally_of_one_batch(dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    """What a batch of such scores adds to `tallies`."""
    if dtype not in KINDS:
        dtype = torch.float32 if dtype.is_floating_point else torch.int32
    return (torch.arange(len(KINDS), device=device) == list(KINDS).index(dtype)).long()


def is_broadcast(piece: torch.Tensor) -> bool:
    return piece.numel() > 1 and piece.stride(0) == 0
