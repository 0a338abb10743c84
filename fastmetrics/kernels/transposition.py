"""Turns a range of columns of a CSR matrix into CSC, with a counting sort by column."""

from numpy import int64, uint64

from fastmetrics.kernels.compiler import Array, Out, kernel, prefetch

ONE = uint64(1)
ROWS_AHEAD = 8
AHEAD = uint64(16)  # entries past a read or a write to prefetch

# What `count_by_column` found.
SORTED = 0
UNSORTED = 1
OUT_OF_RANGE = 2


@kernel
def count_by_column(row_offsets: Array, columns: Array, counts: Out) -> int:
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
def scatter_by_column(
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
