"""Batches on their way into a metric's states, and the rows that come back out."""

import functools
import math
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike

from fastmetrics.data.scores import Scale
from fastmetrics.errors import InputError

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
    """The rows not yet folded, less the ignored ones and those of zero weight. Their values have not been checked."""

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


def read_tensor(value: Batch, name: str) -> torch.Tensor:
    """One argument of `update`, without its graph. Even a torch call that changes nothing costs, so none is made."""
    # A copy, since torch refuses an array that runs backwards and warns of one that is read-only.
    tensor = value if isinstance(value, torch.Tensor) else torch.from_numpy(np.asarray(value).copy())
    if tensor.dtype.is_complex or tensor.dtype in (torch.uint32, torch.uint64):
        raise InputError(f"{name} has dtype {tensor.dtype}; pass floats or signed integers.")
    tensor = tensor.detach() if tensor.requires_grad else tensor
    return tensor.cpu() if tensor.is_mps else tensor  # Apple's GPUs have no float64


def read_cells(
    preds: Batch, target: Batch, weight: Batch | None
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor | None]:
    """The scores, labels and weights of a binary batch of any shape, as vectors."""
    scores = read_tensor(preds, "preds")
    labels = read_tensor(target, "target")
    if labels.shape != scores.shape:
        _check_are_like_vectors(scores, labels)
    return _flat(scores), _flat(labels), read_weights(weight, tuple(scores.shape))


def read_weights(weight: Batch | None, shape: tuple[int, ...]) -> torch.Tensor | None:
    """A weight for each row of a batch whose rows are laid out in this shape."""
    if weight is None:
        return None
    weights = read_tensor(weight, "weight")
    if weights.shape == shape:
        return _flat(weights)
    length = shape[0] if shape else 1
    if not (_is_vector(weights) and weights.numel() == length):
        other_choice = f", or the shape {shape}" if len(shape) > 1 else ""
        raise InputError(
            f"preds has {length:,} rows but weight has shape {tuple(weights.shape)}; pass equal lengths{other_choice}."
        )
    return weights.reshape(length, 1).expand(length, math.prod(shape[1:])).reshape(-1)


def shapes_error(scores: torch.Tensor, labels: torch.Tensor, advice: str, is_transposed: bool) -> InputError:
    suspicion = " One looks transposed." if is_transposed else ""
    shapes = f"preds has shape {tuple(scores.shape)}, but target has shape {tuple(labels.shape)}."
    return InputError(f"{shapes}{suspicion} {advice}")


def _check_are_like_vectors(scores: torch.Tensor, labels: torch.Tensor) -> None:
    if _is_vector(scores) and _is_vector(labels):
        if scores.numel() != labels.numel():
            raise InputError(
                f"preds has {scores.numel():,} rows but target has {labels.numel():,}; pass equal lengths."
            )
        return
    advice = "Pass equal shapes."
    if scores.ndim == 2 and _is_vector(labels) and len(scores) == labels.numel():
        advice = (
            "For two probabilities pass preds[:, 1], and for two logits preds[:, 1] - preds[:, 0] with "
            "from_logits=True. For more classes, use MulticlassMetrics."
        )
    raise shapes_error(scores, labels, advice, is_transposed=sorted(scores.shape) == sorted(labels.shape))


def _is_vector(tensor: torch.Tensor) -> bool:
    return tensor.shape[1:] in ((), (1,))


def _flat(tensor: torch.Tensor) -> torch.Tensor:
    return tensor if tensor.ndim == 1 else tensor.reshape(-1)


def weight_bits(weights: torch.Tensor | None, length: int, device: torch.device) -> torch.Tensor:
    """A batch's piece of the column of weights."""
    if weights is None:
        return unit_weights(length, device)
    return weights.to(device, torch.float64, copy=True).view(torch.int64)


def kind_of(dtype: torch.dtype) -> torch.dtype:
    """The one of `KINDS` that such scores count as."""
    if dtype in KINDS:
        return dtype
    return torch.float32 if dtype.is_floating_point else torch.int32


# No state is ever written to, so these two constants can serve every batch and every metric.


@functools.lru_cache(64)
def unit_weights(length: int, device: torch.device) -> torch.Tensor:
    """The bits of float64 ones, which take no memory."""
    return torch.ones(1, dtype=torch.float64, device=device).view(torch.int64).expand(length)


@functools.cache
def tally_of_one_batch(dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    """What a batch of such scores adds to `tallies`. Flags fit every type, and add nothing."""
    if dtype == torch.bool:
        return torch.zeros(len(KINDS), dtype=torch.int64, device=device)
    return (torch.arange(len(KINDS), device=device) == list(KINDS).index(kind_of(dtype))).long()


def is_broadcast(piece: torch.Tensor) -> bool:
    return piece.numel() > 1 and piece.stride(0) == 0
