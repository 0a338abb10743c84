"""Many score columns for the same rows."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.errors import InputError
from fastmetrics.inputs.arrays import to_vector, unmixed
from fastmetrics.inputs.scores import numbers_of
from fastmetrics.inputs.tables import ColumnPicker, column_names, is_instance, pandas_index, warn_if_misaligned
from fastmetrics.inputs.vectors import Vector
from fastmetrics.kernels.compiler import Array

BATCH_CELLS = 1 << 17


class Matrix(NamedTuple):
    names: list[Any]
    rows: int
    batches: list[Any]
    """Each is a few columns of one type: a list of vectors, or a slice of a matrix."""
    pandas_index: Any = None

    def row_numbers(self) -> Any:
        """They carry the matrix's pandas index, if it has one, to be checked against that of the labels."""
        if self.pandas_index is None:
            return np.arange(self.rows)
        import pandas as pd

        return pd.Series(np.arange(self.rows), self.pandas_index)


def read_matrix(value: Any, data: Any) -> Matrix:
    """A 2-D array, a table, or with `data` a list of column names."""
    listed = data is not None and isinstance(value, list | tuple)
    names = list(value) if listed else column_names(value)
    if names is None:
        return _from_array(value)
    if len(set(names)) < len(names):
        raise InputError("Two score columns have the same name; rename one.")
    picker = ColumnPicker(data)
    columns = {f"column {name!r}": picker.pick(name, "scores") if listed else value[name] for name in names}
    vectors = [unmixed(to_vector(column, title)) for title, column in columns.items()]
    lengths = {len(numbers_of(vector)) for vector in vectors}
    if len(lengths) != 1:
        raise InputError(f"The score columns have the lengths {sorted(lengths)}; pass one or more of equal length.")
    rows = lengths.pop()
    batches = _batches_of(vectors, rows)
    warn_if_misaligned(columns)
    indexes = (index for index in map(pandas_index, columns.values()) if index is not None)
    return Matrix(names, rows, batches, next(indexes, None))


def _from_array(value: Any) -> Matrix:
    array = value if is_instance(value, "torch", "Tensor") else np.asanyarray(value)
    if isinstance(value, list | tuple) and array.dtype.kind in "US":  # NumPy spells numbers beside text as text
        array = np.array(value, object)
    if array.ndim != 2 or 0 in array.shape:
        raise InputError(f"The scores have shape {tuple(array.shape)}; pass a matrix with a column per score.")
    rows, width = array.shape
    return Matrix(list(range(width)), rows, [array[:, some] for some in _cuts(width, rows)])


def _batches_of(vectors: list[Vector], rows: int) -> list[list[Vector]]:
    """Neighbouring columns of one type, a few at a time."""
    batches: list[list[Vector]] = []
    for _, alike in groupby(vectors, key=lambda vector: (vector.values.dtype, vector.half)):
        run = list(alike)
        batches.extend(run[some] for some in _cuts(len(run), rows))
    return batches


def _cuts(width: int, rows: int) -> Iterator[slice]:
    step = max(BATCH_CELLS // max(rows, 1), 1)
    return (slice(start, start + step) for start in range(0, width, step))


def flatten(batch: Any) -> Vector:
    """A batch's columns end to end."""
    if not isinstance(batch, list):
        return unmixed(to_vector(batch.T.reshape(-1), "The score matrix"))
    missing = None
    if any(each.missing is not None for each in batch):
        missing = np.concatenate([_missing_flags(each) for each in batch])
    return batch[0]._replace(values=np.concatenate([each.values for each in batch]), missing=missing)


def _missing_flags(vector: Vector) -> Array:
    return np.zeros(len(vector.values), bool) if vector.missing is None else vector.missing
