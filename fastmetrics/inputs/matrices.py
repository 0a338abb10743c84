"""Many score columns for the same rows."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.errors import InputError
from fastmetrics.inputs.arrays import Vector, column_names, is_instance, pick_column, to_vector
from fastmetrics.inputs.scores import numbers_of

BATCH_CELLS = 1 << 17


class Matrix(NamedTuple):
    names: list[Any]
    rows: int
    batches: list[Any]
    """Each is a few columns of one type: a list of vectors, or a slice of a matrix."""


def read_matrix(value: Any, data: Any) -> Matrix:
    """A 2-D array, a table, or with `data` a list of column names."""
    listed = data is not None and isinstance(value, list | tuple)
    names = list(value) if listed else column_names(value)
    if names is None:
        array = value if is_instance(value, "torch", "Tensor") else np.asanyarray(value)
        if array.ndim != 2 or 0 in array.shape:
            raise InputError(f"The scores have shape {tuple(array.shape)}; pass a matrix with a column per score.")
        rows, width = array.shape
        return Matrix(list(range(width)), rows, [array[:, some] for some in _cuts(width, rows)])
    if len(set(names)) < len(names):
        raise InputError("Two score columns have the same name; rename one.")
    vectors = [
        to_vector(pick_column(data, name, "scores") if listed else value[name], f"column {name!r}") for name in names
    ]
    lengths = {len(numbers_of(vector)) for vector in vectors}
    if len(lengths) != 1:
        raise InputError(f"The score columns have the lengths {sorted(lengths)}; pass one or more of equal length.")
    rows = lengths.pop()
    runs = [list(run) for _, run in groupby(vectors, lambda vector: (vector.values.dtype, vector.half))]
    return Matrix(names, rows, [run[some] for run in runs for some in _cuts(len(run), rows)])


def _cuts(width: int, rows: int) -> Iterator[slice]:
    step = max(BATCH_CELLS // max(rows, 1), 1)
    return (slice(start, start + step) for start in range(0, width, step))


def flatten(batch: Any) -> Vector:
    """A batch's columns end to end."""
    if not isinstance(batch, list):
        return to_vector(batch.T.reshape(-1), "The score matrix")
    missing = None
    if any(each.missing is not None for each in batch):
        missing = np.concatenate([np.zeros(len(v.values), bool) if v.missing is None else v.missing for v in batch])
    return batch[0]._replace(values=np.concatenate([each.values for each in batch]), missing=missing)
