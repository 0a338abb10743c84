"""Turns a range of columns of a CSR matrix into CSC, with a counting sort by column."""

from collections.abc import Callable

import numpy as np
from numpy import int64, uint64

from fastmetrics import threads
from fastmetrics.data.labels import UNSIGNED
from fastmetrics.data.sparse import Entries, Result, damaged_error, panels_of
from fastmetrics.engine.compiled.compiler import Out, kernel
from fastmetrics.engine.compiled.hints import prefetch
from fastmetrics.errors import InputError
from fastmetrics.typing import Array

ONE = uint64(1)
ROWS_AHEAD = 8
AHEAD = uint64(16)  # entries past a read or a write to prefetch

# What `_count_by_column` found.
SORTED = 0
UNSORTED = 1
OUT_OF_RANGE = 2

ENTRIES_PER_COUNT = 32  # each band of rows has a count per column, which must stay small beside the matrix


def map_panels(
    row_offsets: Array, columns: Array, values: Array, width: int, name: str, work: Callable[[Entries, bool], Result]
) -> list[Result]:
    by_row = _Transposer(row_offsets, columns, values, width, name)
    return [work(by_row.next_panel(span), by_row.is_sorted) for span in panels_of(by_row.column_offsets)]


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
            return _count_by_column(row_offsets[rows.start : rows.stop + 1], columns, self._counts[band])

        found = threads.run(count, range(bands))
        if OUT_OF_RANGE in found:
            raise damaged_error(name)
        self.is_sorted = UNSORTED not in found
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
            _scatter_by_column(*source, span.start, self.is_sorted, cursors, rows, values.view(word))
            if not np.array_equal(cursors, ends[band]):
                raise InputError(f"{self._name} changed while it was read; pass a copy that nothing writes to.")

        threads.run(scatter, range(len(self._bands)))
        return Entries(span, offsets, rows, values)


@kernel
def _count_by_column(row_offsets: Array, columns: Array, counts: Out) -> int:
    """Add each entry to its column's count, and tell whether the columns rise in every row, none coming twice."""
    width = uint64(len(counts))
    is_unsorted = False
    for row in range(len(row_offsets) - 1):
        least = uint64(0)
        for entry in range(uint64(row_offsets[row]), uint64(row_offsets[row + 1])):
            column = uint64(int64(columns[entry]))
            if column >= width:
                return OUT_OF_RANGE
            counts[column] += 1
            if column < least:
                is_unsorted = True
            least = column + ONE
    return UNSORTED if is_unsorted else SORTED


@kernel
def look_up(by_row: Array, rows: Array, found: Out) -> None:
    """`by_row[rows]`, for which NumPy would first copy the rows to 64 bits."""
    last = uint64(len(by_row) - 1)
    for entry in range(len(rows)):
        row = uint64(int64(rows[entry]))
        found[entry] = by_row[row if row < last else last]  # in case the matrix changed since its check


@kernel
def _scatter_by_column(
    starts: Out,
    stops: Array,
    first_row: int,
    columns: Array,
    values: Array,
    first_column: int,
    is_sorted: bool,
    cursors: Out,
    rows: Out,
    moved: Out,
) -> None:
    """Write the row and the value of each entry at its column's cursor, for the columns that have one.

    Each row's entries lie from its start to its stop. A sorted row is read only to the end of these columns, and its
    start moves there, so that the next range of columns goes on from it.
    """
    width = uint64(len(cursors))
    room = uint64(len(rows))
    for row in range(len(starts)):
        if row + ROWS_AHEAD < len(starts):
            ahead = uint64(starts[row + ROWS_AHEAD])
            prefetch(columns, ahead)
            prefetch(values, ahead)
            prefetch(columns, ahead + AHEAD)
            prefetch(values, ahead + AHEAD)
        entry = uint64(starts[row])
        stop = uint64(stops[row])
        while entry < stop:
            column = uint64(int64(columns[entry]) - first_column)  # an earlier column wraps round
            if column < width:
                at = uint64(cursors[column])
                cursors[column] = at + ONE
                if at >= room:  # the matrix changed, as the cursor will show
                    return
                rows[at] = first_row + row
                moved[at] = values[entry]
                prefetch(rows, at + AHEAD)
                prefetch(moved, at + AHEAD)
            elif is_sorted:
                break
            entry += ONE
        if is_sorted:
            starts[row] = entry
