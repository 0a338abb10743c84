"""Numbers groups, and parts sorted keys by group, keeping their order."""

from typing import Any

from numpy import int64, uint32, uint64

from fastmetrics.kernels.compiler import Array, Out, kernel, prefetch

ONE = uint64(1)
ROWS_AHEAD = uint64(32)  # how early a row's cursor is prefetched
AHEAD = uint64(4)  # how far past a write to prefetch


@kernel
def mark(keys: Array, low: Any, present: Out, offsets: Out) -> bool:
    """Write each integer key's offset from the lowest, and flag it. False if one lies outside `present`."""
    for i in range(len(keys)):
        offset = uint64(int64(keys[i]) - int64(low))
        if offset >= uint64(len(present)):
            return False
        offsets[i] = offset
        if not present[offset]:  # a write would take the cache line from the other threads
            present[offset] = True
    return True


@kernel
def histogram(groups: Array, sizes: Out) -> None:
    """Add each row to `sizes[group]`."""
    for i in range(len(groups)):
        sizes[groups[i]] += uint32(1)


@kernel
def scatter(
    keys: Array, groups: Array, row_numbers: Array | None, cursors: Out, grouped_keys: Out, grouped_rows: Out | None
) -> None:
    """Write each key, and its row number, at the cursor of its group."""
    rows = uint64(len(keys))
    for i in range(rows):
        if i + ROWS_AHEAD < rows:
            prefetch(cursors, groups[i + ROWS_AHEAD])
        group = groups[i]
        at = uint64(cursors[group])
        cursors[group] = at + ONE
        grouped_keys[at] = keys[i]
        prefetch(grouped_keys, at + AHEAD)
        if row_numbers is not None and grouped_rows is not None:
            grouped_rows[at] = row_numbers[i]
            prefetch(grouped_rows, at + AHEAD)


@kernel
def gather(values: Array, rows: Array, gathered: Out) -> None:
    for i in range(len(rows)):
        gathered[i] = values[rows[i]]
