"""Masks: labels and scores of three or more axes, each cell of which is a row.

Cells are always taken in row-major order, so that arrays of unlike strides stay paired, and a seeded resample does not
depend on how they lie in memory.
"""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from fastmetrics.data.arrays import to_vector
from fastmetrics.data.tables import is_instance
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError
from fastmetrics.typing import Array

Shape = tuple[int, ...]

FEWEST_AXES = 3
"""Two axes could as well be a column per label."""
MOST_AXES = 64  # NumPy's limit, which ends the descent into a list that holds itself


def shape_of(value: Any) -> Shape:
    """Of an array, or of nested lists as their first entries show it. Empty for anything that does not tell."""
    if type(value) is np.ndarray:
        return value.shape
    if isinstance(value, Vector):
        return value.values.shape
    outer: Shape = ()
    while isinstance(value, list | tuple) and len(outer) < MOST_AXES:
        outer += (len(value),)
        value = value[0] if value else None
    return outer + tuple(getattr(value, "shape", ()))


def is_mask(shape: Shape) -> bool:
    return len(shape) >= FEWEST_AXES


def are_contiguous_masks(labels: Any, scores: Any) -> bool:
    """Whether these are NumPy masks that `ravel` pairs without a copy."""
    return (
        type(labels) is type(scores) is np.ndarray
        and is_mask(labels.shape)
        and labels.shape == scores.shape
        and labels.flags.c_contiguous
        and scores.flags.c_contiguous
    )


def mask_shape(labels: Any, models: Mapping[str, Any]) -> Shape | None:
    """The shape that the labels share with each model's scores; `None` for vectors. Matrices are refused."""
    label_shape = shape_of(labels)
    for name, scores in models.items():
        score_shape = shape_of(scores)
        if is_mask(label_shape) or is_mask(score_shape):
            if label_shape != score_shape:
                raise _unequal_shapes_error(label_shape, score_shape, name)
        elif _is_matrix(score_shape):
            raise _matrix_error(label_shape, score_shape, name)
    return label_shape if is_mask(label_shape) else None


def to_cells(value: Any, name: str, shape: Shape) -> Vector:
    """A value per cell of the mask, from an array like it, one that broadcasts to it, or one value per image."""
    given_shape = shape_of(value)
    if is_mask(given_shape) or len(given_shape) == len(shape):
        if not _broadcasts(given_shape, shape):
            raise _broadcast_error(given_shape, name, shape)
        own_shape = given_shape
        vector = to_vector(_flattened(value, own_shape, name), name)
    else:
        if _is_matrix(given_shape):
            raise _broadcast_error(given_shape, name, shape)
        vector = to_vector(value, name)
        n_values = len(vector.values)
        if n_values != shape[0]:
            raise _broadcast_error(given_shape or (n_values,), name, shape)
        own_shape = (n_values,) + (1,) * (len(shape) - 1)
    if own_shape == shape:
        return vector

    def spread(values: Array) -> Array:
        return np.broadcast_to(values.reshape(own_shape), shape).flatten()

    missing = None if vector.missing is None else spread(vector.missing)
    return vector._replace(values=spread(vector.values), missing=missing)


def _flattened(value: Any, shape: Shape, name: str) -> Any:
    """In a container of the same kind, so that masked cells and half floats are read as they are in a vector."""
    parts = [value]
    for axis, length in enumerate(shape):
        if not all(isinstance(part, list | tuple) for part in parts):
            return _end_to_end(parts, shape[axis:], name)
        if any(len(part) != length for part in parts):
            raise _ragged_error(name)
        parts = list(chain.from_iterable(parts))
    return parts


def _end_to_end(arrays: list[Any], shape: Shape, name: str) -> Any:
    if any(shape_of(array) != shape for array in arrays):
        raise _ragged_error(name)
    if all(is_instance(array, "torch", "Tensor") for array in arrays):
        import torch

        stacked = arrays[0] if len(arrays) == 1 else torch.stack(arrays)
        return stacked.reshape(-1)
    try:
        flat = [np.asanyarray(array).reshape(-1) for array in arrays]
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} is not an array ({error}); pass one NumPy array or tensor.") from None
    if len(flat) == 1:
        return flat[0]
    has_masked = any(is_instance(array, "numpy.ma", "MaskedArray") for array in flat)
    return np.ma.concatenate(flat) if has_masked else np.concatenate(flat)


def _is_matrix(shape: Shape) -> bool:
    return len(shape) == 2 and shape[1] > 1


def _broadcasts(own_shape: Shape, shape: Shape) -> bool:
    """Only with as many axes: NumPy would line fewer up with the last ones, and users mean the first."""
    return len(own_shape) == len(shape) and all(own in (1, length) for own, length in zip(own_shape, shape))


def _broadcast_error(own_shape: Shape, name: str, shape: Shape) -> InputError:
    return InputError(
        f"{name} has shape {own_shape}, but y_true has shape {shape}. Pass that shape, or 1 in place of any of its "
        f"lengths, or one value for each of the {shape[0]:,} images or sequences."
    )


def _ragged_error(name: str) -> InputError:
    return InputError(
        f"{name} holds masks or rows of different shapes. Pass masks of one shape, or give them to "
        "Accumulator.update one at a time, each with .ravel()."
    )


def one_score_of_two(name: str) -> str:
    """The advice for a column per class, where there are two. One logit alone does not rank the rows."""
    return (
        f"pass the positive class's probability, {name}[:, 1], or the difference of two logits, "
        f"{name}[:, 1] - {name}[:, 0]"
    )


def _unequal_shapes_error(label_shape: Shape, score_shape: Shape, name: str) -> InputError:
    label_lengths = [length for length in label_shape if length != 1]
    score_lengths = [length for length in score_shape if length != 1]
    if label_lengths == score_lengths:
        advice = "Drop the axes of length 1 with .squeeze(), or add them to the other"
    elif sorted(label_lengths) == sorted(score_lengths):
        advice = "One looks transposed: put its axes in the other's order, with np.transpose or .permute"
    elif len(score_shape) == len(label_shape) + 1 and score_shape[:1] + score_shape[2:] == label_shape:
        advice = f"If the second axis holds two classes, {one_score_of_two(name)}"
    else:
        advice = "Pass a score for each cell of the labels, in the same shape"
    labels = f"has shape {label_shape}" if label_shape else "is no mask"
    scores = f"has shape {score_shape}" if score_shape else "is no mask"
    return InputError(f"y_true {labels}, but {name} {scores}; masks are paired cell by cell. {advice}.")


def _matrix_error(label_shape: Shape, score_shape: Shape, name: str) -> InputError:
    if label_shape == score_shape:
        return InputError(
            f"y_true and {name} have shape {score_shape}, which may be many labels or one mask. For a column per "
            "label, use fm.measure(..., average='macro') or fm.by_column. For a single mask, pass both with .ravel()."
        )
    if _is_matrix(label_shape):
        return InputError(
            f"y_true has shape {label_shape}, but {name} has shape {score_shape}; pass a score for each label. Then "
            "use fm.measure(..., average='macro') or fm.by_column for many labels, or .ravel() for a single mask."
        )
    return InputError(
        f"{name} has shape {score_shape}, but (n,) or (n, 1) is needed; {one_score_of_two(name)}. "
        "For several classes, use fm.measure(..., average='macro') or fm.by_class."
    )
