"""The stored entries of a SciPy sparse matrix, a batch of columns at a time. The matrix is only read."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastmetrics import threads
from fastmetrics.data.labels import UNSIGNED
from fastmetrics.data.vectors import from_numbers
from fastmetrics.errors import InputError
from fastmetrics.kernels import transposition
from fastmetrics.kernels.compiler import Array

Result = TypeVar("Result")

BATCH_ENTRIES = 1 << 17
ENTRIES_PER_COUNT = 32  # each band of rows has a count per column, which must stay small beside the matrix
PANELS = 8
"""CSR becomes CSC in about this many ranges of columns. Each costs a pass over the rows, and its share of memory."""


class Entries(NamedTuple):
    """The stored entries of some columns, end to end. Every other cell is zero."""

    span: slice
    offsets: Array
    """Where each column starts among the entries, and where the last ends."""
    rows: Array
    values: Array

    def columns(self, span: slice) -> "Entries":
        offsets = self.offsets[span.start - self.span.start : span.stop - self.span.start + 1]
        chosen = slice(offsets[0], offsets[-1])
        return Entries(span, offsets - offsets[0], self.rows[chosen], self.values[chosen])

    def take(self, kept: Array) -> "Entries":
        offsets = np.flatnonzero(kept).searchsorted(self.offsets)
        return Entries(self.span, offsets, self.rows[kept], self.values[kept])

    def of_rows(self, by_row: Array) -> Array:
        """Each entry's value in an array with one per row."""
        found = np.empty(len(self.rows), by_row.dtype)
        transposition.look_up(by_row, self.rows, found)
        return found

    def owners(self) -> Array:
        """Each entry's column, counted from the first of these."""
        return np.arange(len(self.offsets) - 1).repeat(np.diff(self.offsets))

    def to_scipy(self, height: int) -> Any:
        from scipy.sparse import csc_array

        return csc_array((self.values, self.rows, self.offsets), shape=(height, len(self.offsets) - 1), copy=True)


def map_entries(matrix: Any, name: str, work: Callable[[Entries], Result], column_cost: int) -> list[Result]:
    """`work` on each batch, on threads. In a batch, the rows of each column rise and none comes twice.

    `column_cost` is the memory that `work` needs for each column, counted in entries.
    """
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsc()
    height, width = matrix.shape
    offsets, indices, values = _arrays_of(matrix, name)

    def work_through(panel: Entries, is_canonical: bool) -> list[Result]:
        def on_span(span: slice) -> Result:
            entries = panel.columns(span)
            return work(entries if is_canonical else _canonical(entries, height, name))

        costs = panel.offsets + column_cost * np.arange(len(panel.offsets))
        return threads.run(on_span, _spans(costs, BATCH_ENTRIES, panel.span.start))

    if matrix.format == "csc":
        return work_through(Entries(slice(0, width), offsets, indices, values), is_canonical=False)
    by_row = _Transposer(offsets, indices, values, width, name)
    panels = _spans(by_row.column_offsets, max(len(values) // PANELS + 1, BATCH_ENTRIES))
    return [result for span in panels for result in work_through(by_row.next_panel(span), by_row.is_sorted)]


def _arrays_of(matrix: Any, name: str) -> tuple[Array, Array, Array]:
    """Kernels check no bounds, and SciPy lets anyone write to these arrays."""
    offsets = matrix.indptr.astype(np.int64)
    lines = matrix.shape[0] if matrix.format == "csr" else matrix.shape[1]
    if len(offsets) != lines + 1 or offsets[0] != 0 or (offsets[1:] < offsets[:-1]).any():
        raise _damaged_error(name)
    stored = offsets[-1]
    if stored > min(len(matrix.indices), len(matrix.data)):
        raise _damaged_error(name)
    values = matrix.data[:stored]
    if values.itemsize not in UNSIGNED:
        values = from_numbers(values, name).values
    return offsets, np.ascontiguousarray(matrix.indices[:stored]), np.ascontiguousarray(values)


def _damaged_error(name: str) -> InputError:
    return InputError(f"{name} has indices that do not fit its shape; {name}.check_format() says which.")


def _spans(running_costs: Array, most: int, first: int = 0) -> list[slice]:
    """Runs of columns of even cost, about `most` or less, given the cost before each column and after the last."""
    total = int(running_costs[-1])
    runs = max(math.ceil(total / most), 1)
    marks = np.arange(1, runs) * total // runs
    edges = first + np.unique([0, *running_costs.searchsorted(marks), len(running_costs) - 1])
    return [slice(start, stop) for start, stop in pairwise(edges.tolist())]


def _canonical(entries: Entries, height: int, name: str) -> Entries:
    """Entries of one cell add up, as they do in SciPy."""
    rows = entries.rows
    if len(rows) and (rows.min() < 0 or rows.max() >= height):
        raise _damaged_error(name)
    is_in_order = np.ones(len(rows) + 1, bool)
    is_in_order[1:-1] = rows[1:] > rows[:-1]
    is_in_order[entries.offsets] = True
    if is_in_order.all():
        return entries
    copy = entries.to_scipy(height)
    copy.sum_duplicates()
    return Entries(entries.span, copy.indptr.astype(np.int64), copy.indices, copy.data)


class _Transposer:
    """Gives a CSR matrix as CSC, in *panels* of columns from left to right. Each thread moves a band of the rows."""

    def __init__(self, row_offsets: Array, columns: Array, values: Array, width: int, name: str) -> None:
        self._name = name
        self._columns = columns
        self._values = values
        self._starts = row_offsets[:-1].copy()
        self._stops = row_offsets[1:]
        height = len(self._starts)
        affordable = max(len(values) // (ENTRIES_PER_COUNT * width), 1)
        bands = min(len(threads.slices(height, len(values))), threads.thread_count(), affordable)
        self._bands = [slice(height * band // bands, height * (band + 1) // bands) for band in range(bands)]
        self._counts = np.zeros((bands, width), np.int64)

        def count(band: int) -> int:
            rows = self._bands[band]
            return transposition.count_by_column(row_offsets[rows.start : rows.stop + 1], columns, self._counts[band])

        found = threads.run(count, range(bands))
        if transposition.OUT_OF_RANGE in found:
            raise _damaged_error(name)
        self.is_sorted = transposition.UNSORTED not in found
        self.column_offsets = np.append(0, self._counts.sum(axis=0).cumsum())

    def next_panel(self, span: slice) -> Entries:
        offsets = self.column_offsets[span.start : span.stop + 1] - self.column_offsets[span.start]
        counts = self._counts[:, span]
        ends = offsets[:-1] + counts.cumsum(axis=0)
        rows = np.empty(offsets[-1], np.int32)
        values = np.empty(offsets[-1], self._values.dtype)
        word = UNSIGNED[values.itemsize]

        def scatter(band: int) -> None:
            some = self._bands[band]
            cursors = ends[band] - counts[band]
            source = (self._starts[some], self._stops[some], some.start, self._columns, self._values.view(word))
            transposition.scatter_by_column(*source, span.start, self.is_sorted, cursors, rows, values.view(word))
            if not np.array_equal(cursors, ends[band]):
                raise InputError(f"{self._name} changed while it was read; pass a copy that nothing writes to.")

        threads.run(scatter, range(len(self._bands)))
        return Entries(span, offsets, rows, values)
