"""Recognises the input on which the drop-ins and scikit-learn agree. All other input is scikit-learn's to answer."""

from typing import Any

import numpy as np

from fastmetrics.data.checking import read_columns
from fastmetrics.data.columns import Columns
from fastmetrics.data.matrices import BATCH_CELLS
from fastmetrics.data.options import Options
from fastmetrics.kernels.compiler import Array

LABEL_KINDS = "biufUO"


class UnusualError(Exception):
    """scikit-learn may raise, warn or follow a convention of its own here."""


def expect(condition: Any) -> None:
    if not condition:
        raise UnusualError


def as_array(value: Any, kinds: str) -> Array:
    expect(not isinstance(value, np.matrix | np.ma.MaskedArray))
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError):
        raise UnusualError from None
    expect(array.dtype.kind in kinds and array.ndim in (1, 2) and array.size)
    if array.dtype.kind == "f":
        expect(array.itemsize <= 8 and np.isfinite([array.min(), array.max()]).all())
    return array


def as_vector(array: Array) -> Array:
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def is_indicator(matrix: Array) -> bool:
    """Whether it holds only 0 and 1."""
    if matrix.dtype.kind == "f":
        pieces = np.nditer(matrix, ["external_loop", "buffered"], buffersize=BATCH_CELLS)
        return all(np.all((piece == 0) | (piece == 1)) for piece in map(np.asarray, pieces))
    return matrix.dtype.kind in "biu" and matrix.min() >= 0 and matrix.max() <= 1


def as_weights(sample_weight: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = as_vector(as_array(sample_weight, "biuf"))
    expect(weights.shape == (rows,) and weights.min() >= 0)
    return weights


def are_classes(labels: Any) -> bool:
    """Whether scikit-learn takes these for classes, and not for a continuous or unknown target."""
    return all(isinstance(each, str) for each in labels) or all(map(_is_whole, labels))


def _is_whole(label: Any) -> bool:
    if isinstance(label, float):
        return label % 1 == 0 and abs(label) < 2**31
    return isinstance(label, int)


def binary_columns(labels: Array, scores: Array, pos_label: Any, sample_weight: Any) -> Columns:
    """Two classes, each with some weight."""
    expect(pos_label is None or isinstance(pos_label, int | float | str | np.integer | np.floating | np.bool_))
    weights = as_weights(sample_weight, len(labels))
    options = Options(pos_label=pos_label, sample_weight=weights)
    (columns,) = read_columns(labels, {"y_score": scores}, options, are_scores=True)
    expect(are_classes(columns.found) and (labels.dtype.kind != "O" or isinstance(labels.flat[0], str)))
    expect(columns.labels.any() and not columns.labels.all())
    return columns


def classes_of(labels: Array) -> tuple[Array, Array]:
    """The sorted classes, and each row's position among them."""
    expect(labels.dtype.kind != "O" or all(isinstance(each, str) for each in labels))
    classes, codes = np.unique(labels, return_inverse=True)
    expect(are_classes(classes.tolist()))
    return classes, codes
