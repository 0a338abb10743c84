"""Many columns for the same rows, read a batch of columns at a time."""

import copy
import functools
import threading
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, Self

import numpy as np

from fastmetrics.changeover import taken_over
from fastmetrics.data.arrays import as_written, is_too_wide_for_arrow, tensor_to_numpy, to_vector, unmixed
from fastmetrics.data.labels import UNSIGNED
from fastmetrics.data.scores import numbers_of
from fastmetrics.data.sparse import Entries, Result, map_entries
from fastmetrics.data.tables import ColumnPicker, check_aligned, column_names, is_instance, lists_columns
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError
from fastmetrics.typing import Array

BATCH_CELLS = 1 << 18
CACHE_LINE = 64
MOST_FILLED_CELLS = 2_000_000_000
"""Of a sparse matrix whose zeros must be filled in, a few columns at a time. So many take about a minute."""
MOST_HELD_CELLS = 200_000_000
"""The same where all are held at once, at 30 bytes each."""
FEWEST_BATCHES = 32  # never tied to the threads, since a batch's route decides the last bits of its values


class Matrix:
    """A subclass gives `read`."""

    def __init__(self, name: str, rows: int, width: int, names: Sequence[Any] | None) -> None:
        self.name = name
        self.rows = rows
        self.width = width
        self.has_names = names is not None
        self.names = list(range(width) if names is None else names)
        if not (rows and width):
            raise InputError(f"{name} has shape {self.shape}; pass a matrix with rows, and a column per score.")

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.width

    @property
    def is_tall_and_narrow(self) -> bool:
        """Whether a column per thread would be a large share of the matrix, while one alone keeps them all busy."""
        return self.rows >= BATCH_CELLS and self.width < FEWEST_BATCHES

    def read(self, columns: slice) -> Vector:
        """These columns end to end."""
        raise NotImplementedError

    def batches(self) -> list[slice]:
        return _cuts(0, self.width, BATCH_CELLS // self.rows)

    def kinds(self) -> Array:
        """Each column's kind of number, as `dtype.kind` writes it."""
        return np.full(self.width, self.read(slice(0, 1)).values.dtype.kind)

    def check_held(self) -> None:
        """Before every cell is copied."""

    def take_columns(self, order: list[int]) -> "Matrix":
        """Of a table."""
        raise NotImplementedError

    def equals(self, other: "Matrix") -> bool:
        is_alike = type(self) is type(other) and self.shape == other.shape
        return is_alike and all(
            np.array_equal(self.read(span).values, other.read(span).values) for span in self.batches()
        )

    def take_rows(self, rows: Array) -> Self:
        taken = copy.copy(self)
        taken.rows = len(rows)
        taken._keep_rows_of(self, rows)
        return taken

    def _keep_rows_of(self, whole: Self, rows: Array) -> None:
        raise NotImplementedError


class ArrayMatrix(Matrix):
    """In either memory order. Only a batch at a time is copied."""

    def __init__(self, name: str, value: Any, names: Sequence[Any] | None = None) -> None:
        self._half = None
        if is_instance(value, "torch", "Tensor"):
            value, self._half = tensor_to_numpy(value)
        self._mask = np.ma.getmaskarray(value) if is_instance(value, "numpy.ma", "MaskedArray") else None
        try:
            self.array = np.asarray(value)
        except (ValueError, TypeError) as error:
            raise InputError(f"{name} is not a matrix ({error}); pass rows of equal length.") from None
        if self.array.ndim != 2:
            raise InputError(f"{name} has shape {self.array.shape}; pass a matrix with a column per score.")
        super().__init__(name, self.array.shape[0], self.array.shape[1], names)

    def read(self, columns: slice) -> Vector:
        return self._cells(lambda array: _end_to_end(array, columns))

    def read_rows(self, rows: slice) -> Vector:
        """These rows end to end."""
        return self._cells(lambda array: array[rows].reshape(-1))

    def has_gaps_in(self, rows: Array) -> bool:
        """Whether any cell of these rows is masked."""
        return self._mask is not None and bool(self._mask[rows].any())

    def take_columns(self, order: list[int]) -> Matrix:
        taken = copy.copy(self)
        taken.array = self.array[:, order]
        taken._mask = None if self._mask is None else self._mask[:, order]
        taken.names = [self.names[column] for column in order]
        return taken

    def _keep_rows_of(self, whole: Self, rows: Array) -> None:
        self.array = whole.array[rows]
        self._mask = None if whole._mask is None else whole._mask[rows]

    def _cells(self, choose: Callable[[Array], Array]) -> Vector:
        vector = to_vector(choose(self.array), self.name)
        if self._half is not None:
            vector = vector._replace(half=self._half)
        return vector if self._mask is None else vector.with_missing(choose(self._mask))

    def row_batches(self) -> list[slice]:
        return _cuts(0, self.rows, max(BATCH_CELLS // self.width, CACHE_LINE // self.array.itemsize))

    def batches(self) -> list[slice]:
        """Row-major columns are taken a cache line at a time if memory allows, lest each line be fetched many times."""
        step = BATCH_CELLS // self.rows
        if not self.array.flags.f_contiguous:
            affordable = self.width // FEWEST_BATCHES
            step = max(step, min(CACHE_LINE // self.array.itemsize, affordable))
        return _cuts(0, self.width, step)


def _end_to_end(array: Array, columns: slice) -> Array:
    is_plain = array.dtype.kind in "biuf" and array.itemsize in UNSIGNED and array.flags.aligned
    if not (is_plain and array.flags.c_contiguous):
        return array[:, columns].T.reshape(-1)
    return _gather_columns(array.view(UNSIGNED[array.itemsize]), columns).reshape(-1).view(array.dtype)


@taken_over("segments")
def _gather_columns(array: Array, columns: slice) -> Array:
    """A row for each of these columns of a row-major matrix."""
    return array[:, columns].T.copy()


class TableMatrix(Matrix):
    """Each column keeps its own type."""

    def __init__(self, name: str, columns: dict[Any, Any]) -> None:
        check_aligned({f"{name}[{key!r}]": column for key, column in columns.items()})
        self.vectors = [to_vector(column, f"column {key!r}") for key, column in columns.items()]
        lengths = {len(vector.values) for vector in self.vectors}
        if len(lengths) != 1:
            raise InputError(f"The columns of {name} have the lengths {sorted(lengths)}; pass some of equal length.")
        super().__init__(name, lengths.pop(), len(columns), list(columns))

    def read(self, columns: slice) -> Vector:
        vectors = self.vectors[columns]
        missing = None
        if any(vector.missing is not None for vector in vectors):
            complete = np.zeros(self.rows, bool)
            missing = np.concatenate([complete if vector.missing is None else vector.missing for vector in vectors])
        values = np.concatenate([numbers_of(unmixed(vector)) for vector in vectors])
        return Vector(self.name, values, missing, None, vectors[0].half)

    def kinds(self) -> Array:
        return np.array([vector.values.dtype.kind for vector in self.vectors])

    def take_columns(self, order: list[int]) -> Matrix:
        taken = TableMatrix.__new__(TableMatrix)
        Matrix.__init__(taken, self.name, self.rows, len(order), [self.names[column] for column in order])
        taken.vectors = [self.vectors[column] for column in order]
        return taken

    def _keep_rows_of(self, whole: Self, rows: Array) -> None:
        self.vectors = [vector.take(rows) for vector in whole.vectors]

    def batches(self) -> list[slice]:
        """A batch holds one type, so that no value is rounded."""
        batches: list[slice] = []
        start = 0
        for _, run in groupby(self.vectors, lambda vector: (vector.values.dtype, vector.half)):
            stop = start + len(list(run))
            batches += _cuts(start, stop, BATCH_CELLS // self.rows)
            start = stop
        return batches


class ArrowMatrix(TableMatrix):
    """A table of one type of numbers. Arrow joins a batch, since reading a short column costs more than sorting it."""

    def __init__(self, name: str, table: Any) -> None:
        Matrix.__init__(self, name, table.num_rows, table.num_columns, table.column_names)
        self._table = table

    @functools.cached_property
    def vectors(self) -> list[Vector]:  # type: ignore[override]
        return [to_vector(column, f"column {key!r}") for key, column in zip(self.names, self._table.columns)]

    def read(self, columns: slice) -> Vector:
        import pyarrow as pa

        chosen = self._table.select(range(columns.start, columns.stop))
        chunks = [chunk for column in chosen.columns for chunk in column.chunks]
        return to_vector(pa.concat_arrays(chunks), self.name)

    def _keep_rows_of(self, whole: Self, rows: Array) -> None:
        self._table = whole._table.take(rows)
        vars(self).pop("vectors", None)

    def batches(self) -> list[slice]:
        return Matrix.batches(self)


class SparseMatrix(Matrix):
    """A SciPy sparse matrix, of which `read` fills in only the columns asked for."""

    def __init__(self, name: str, value: Any) -> None:
        if value.ndim != 2:
            raise InputError(f"{name} has shape {value.shape}; pass a matrix with a column per score.")
        super().__init__(name, value.shape[0], value.shape[1], None)
        self._value = value
        self._by_column: Any = None
        self._converting = threading.Lock()

    def map_entries(self, work: Callable[[Entries], Result], column_cost: int) -> list[Result]:
        """`work` on the stored entries of each batch of columns, with nothing filled in."""
        return map_entries(self._value, self.name, work, column_cost)

    def part(self, columns: slice) -> Any:
        """A copy of these columns as CSC. To give any at any time, other formats are converted whole."""
        with self._converting:
            if self._by_column is None:
                self._by_column = self._value.tocsc()
        return self._by_column[:, columns]

    def kinds(self) -> Array:
        return np.full(self.width, self._value.dtype.kind)

    @functools.cached_property
    def _by_row(self) -> Any:
        return self._value.tocsr()

    def _keep_rows_of(self, whole: Self, rows: Array) -> None:
        self._value = self._by_row = whole._by_row[rows]
        self._by_column = None

    def rows_of(self, rows: Array) -> Any:
        """A copy of these rows as CSR, without stored zeros."""
        by_row = self._value.tocsr()[rows]
        by_row.sum_duplicates()
        by_row.eliminate_zeros()
        return by_row

    def batches(self) -> list[slice]:
        self._check_filled(MOST_FILLED_CELLS, "With weights, in a comparison or for each row's best class")
        return super().batches()

    def check_held(self) -> None:
        self._check_filled(MOST_HELD_CELLS, "For an interval, average='samples', a softmax or a weighted micro average")

    def _check_filled(self, most: int, case: str) -> None:
        cells = self.rows * self.width
        if cells > most:
            raise InputError(
                f"{self.name} is sparse, with {cells:,} cells. {case}, its zeros are filled in, and the most is then "
                f"{most:,} cells. Pass fewer rows or columns."
            )

    def batches_in(self, columns: slice) -> list[slice]:
        return _cuts(columns.start, columns.stop, BATCH_CELLS // self.rows)

    def read(self, columns: slice) -> Vector:
        return to_vector(self.part(columns).toarray(order="F").T.reshape(-1), self.name)


class CalledMatrix(Matrix):
    """Predicted classes as scores: 1 in the column that a row is called, and 0 elsewhere. Only those read are made."""

    def __init__(self, name: str, called: Array, width: int) -> None:
        super().__init__(name, len(called), width, None)
        self.called = called

    def read(self, columns: slice) -> Vector:
        return Vector(self.name, against_the_rest(self.called, columns))

    def _keep_rows_of(self, whole: Self, rows: Array) -> None:
        self.called = whole.called[rows]

    def equals(self, other: Matrix) -> bool:
        return isinstance(other, CalledMatrix) and np.array_equal(self.called, other.called)

    def batches(self) -> list[slice]:
        if self.rows * self.width > MOST_FILLED_CELLS:
            raise InputError(
                f"With weights or clusters, each class's interval passes over every row, and {self.width:,} classes "
                f"by {self.rows:,} rows is over the most of {MOST_FILLED_CELLS:,}. Pass fewer of either."
            )
        return super().batches()


def against_the_rest(columns_of_rows: Array, span: slice) -> Array:
    """For each of these columns in turn, a flag for each row that names it."""
    return (np.arange(span.start, span.stop, dtype=columns_of_rows.dtype)[:, None] == columns_of_rows).reshape(-1)


def _cuts(start: int, stop: int, step: int) -> list[slice]:
    step = max(step, 1)
    return [slice(first, min(first + step, stop)) for first in range(start, stop, step)]


def is_sparse(value: object) -> bool:
    return is_instance(value, "scipy.sparse", "sparray", "spmatrix")


def width_of(value: Any, data: Any) -> int | None:
    """The columns of a matrix, a table or a list of names; `None` for anything else. No value is read."""
    if lists_columns(value, data):
        return len(value)
    shape = getattr(value, "shape", None)
    if shape is not None:
        return shape[1] if len(shape) == 2 else None
    if isinstance(value, list | tuple):
        first = value[0] if value else None
        is_a_row = isinstance(first, list | tuple | np.ndarray) and np.ndim(first) == 1
        return len(first) if is_a_row and first is not None else None
    names = column_names(value)
    return None if names is None else len(names)


def read_matrix(value: Any, data: Any, name: str) -> Matrix:
    """A 2-D array or tensor, a sparse matrix, a table, or with `data` a list of column names."""
    if is_sparse(value):
        return SparseMatrix(name, value)
    is_listed = data is not None and isinstance(value, list | tuple) and all(isinstance(n, str | int) for n in value)
    names = list(value) if is_listed else column_names(value)
    if names is None:
        return _read_unnamed(name, value)
    if len(set(names)) < len(names):
        raise InputError(f"Two columns of {name} have the same name; rename one.")
    if is_listed:
        picker = ColumnPicker(data)
        return TableMatrix(name, {column: picker.pick(column, name) for column in names})
    matrix = _read_table(name, value, names)
    # What pandas and Polars call the columns of a bare array says nothing of them.
    is_pandas_default = is_instance(getattr(value, "columns", None), "pandas", "RangeIndex") and names[:1] == [0]
    matrix.has_names = not (is_pandas_default or names == [f"column_{number}" for number in range(len(names))])
    return matrix


def _read_table(name: str, value: Any, names: list[Any]) -> Matrix:
    if _is_one_block_of_numbers(value):
        return ArrayMatrix(name, value.to_numpy(), names)
    arrow_table = _as_arrow_of_one_type(value)
    if arrow_table is not None:
        return ArrowMatrix(name, arrow_table)
    return TableMatrix(name, {column: value[column] for column in names})


def _read_unnamed(name: str, value: Any) -> Matrix:
    """Python objects are read column by column, so that text or a float in one changes no other."""
    matrix = ArrayMatrix(name, value)
    array = as_written(value, matrix.array)
    if array.dtype != object or is_instance(value, "numpy.ma", "MaskedArray"):
        return matrix
    by_column = TableMatrix(name, dict(enumerate(array.T)))
    by_column.has_names = False
    return by_column


def _is_one_block_of_numbers(table: Any) -> bool:
    """Taking a pandas frame's columns one by one costs more than sorting a short one."""
    if not is_instance(table, "pandas", "DataFrame"):
        return False
    dtypes = set(table.dtypes)
    return len(dtypes) == 1 and all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes)


def _as_arrow_of_one_type(table: Any) -> Any:
    """An Arrow or Polars table whose columns are all numbers of one type, as an Arrow table; else `None`."""
    if is_instance(table, "polars", "DataFrame"):
        dtypes = set(table.dtypes)
        if len(dtypes) != 1:
            return None
        (dtype,) = dtypes
        is_plain = dtype.to_python() in (float, int, bool) and not is_too_wide_for_arrow(dtype)
        return table.to_arrow() if is_plain else None
    if not is_instance(table, "pyarrow", "Table", "RecordBatch"):
        return None
    import pyarrow as pa

    types = table.schema.types
    if not types or types.count(types[0]) < len(types):
        return None
    is_plain = pa.types.is_floating(types[0]) or pa.types.is_integer(types[0]) or pa.types.is_boolean(types[0])
    if not is_plain:
        return None
    return pa.Table.from_batches([table]) if isinstance(table, pa.RecordBatch) else table
