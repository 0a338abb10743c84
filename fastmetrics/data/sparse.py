"""The stored entries of a SciPy sparse matrix, a batch of columns at a time. The matrix is only read."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastmetrics import threads
from fastmetrics.changeover import taken_over
from fastmetrics.data.labels import UNSIGNED
from fastmetrics.data.vectors import from_numbers
from fastmetrics.errors import InputError
from fastmetrics.typing import Array

Result = TypeVar("Result")

BATCH_ENTRIES = 1 << 17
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
        _look_up(by_row, self.rows, found)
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
    by_panel = _map_panels(offsets, indices, values, width, name, work_through)
    return [result for results in by_panel for result in results]


@taken_over("transposition")
def _map_panels(
    row_offsets: Array, columns: Array, values: Array, width: int, name: str, work: Callable[[Entries, bool], Result]
) -> list[Result]:
    """`work` on a CSR matrix as CSC, a *panel* of columns at a time, and on whether each cell is sure to come once."""
    from scipy.sparse import csr_array

    if len(columns) and (columns.min() < 0 or columns.max() >= width):
        raise damaged_error(name)
    sizes = np.zeros(width, np.int64)
    np.add.at(sizes, columns, 1)
    bits = values.view(UNSIGNED[values.itemsize])  # which SciPy moves whatever they stand for
    offsets = row_offsets.astype(columns.dtype)  # or SciPy would widen the columns
    by_row = csr_array((bits, columns, offsets), shape=(len(offsets) - 1, width))

    def panel(span: slice) -> Entries:
        by_column = by_row[:, span].tocsc()
        return Entries(span, by_column.indptr.astype(np.int64), by_column.indices, by_column.data.view(values.dtype))

    return [work(panel(span), False) for span in panels_of(np.append(0, sizes.cumsum()))]


def panels_of(column_offsets: Array) -> list[slice]:
    return _spans(column_offsets, max(int(column_offsets[-1]) // PANELS + 1, BATCH_ENTRIES))


@taken_over("transposition")
def _look_up(by_row: Array, rows: Array, found: Array) -> None:
    by_row.take(rows, out=found, mode="clip")  # in case the matrix changed since its check


def _arrays_of(matrix: Any, name: str) -> tuple[Array, Array, Array]:
    """Kernels check no bounds, and SciPy lets anyone write to these arrays."""
    offsets = matrix.indptr.astype(np.int64)
    lines = matrix.shape[0] if matrix.format == "csr" else matrix.shape[1]
    if len(offsets) != lines + 1 or offsets[0] != 0 or (offsets[1:] < offsets[:-1]).any():
        raise damaged_error(name)
    stored = offsets[-1]
    if stored > min(len(matrix.indices), len(matrix.data)):
        raise damaged_error(name)
    values = matrix.data[:stored]
    if values.itemsize not in UNSIGNED:
        values = from_numbers(values, name).values
    return offsets, np.ascontiguousarray(matrix.indices[:stored]), np.ascontiguousarray(values)


def damaged_error(name: str) -> InputError:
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
        raise damaged_error(name)
    is_in_order = np.ones(len(rows) + 1, bool)
    is_in_order[1:-1] = rows[1:] > rows[:-1]
    is_in_order[entries.offsets] = True
    if is_in_order.all():
        return entries
    copy = entries.to_scipy(height)
    copy.sum_duplicates()
    return Entries(entries.span, copy.indptr.astype(np.int64), copy.indices, copy.data)
