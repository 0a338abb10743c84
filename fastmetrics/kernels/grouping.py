"""Numbers groups, and parts sorted keys by group, keeping their order."""

from typing import Any

from numpy import add, int64, uint32, uint64

from fastmetrics.kernels.compiler import Array, Out, kernel, prefetch
from fastmetrics.kernels.eights import advance, count_each

ONE = uint64(1)
STRIP = 64
ROWS_AHEAD = uint64(48)  # how early a row's value is prefetched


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
def number_sides(groups: Array, is_first: Array, sides: Out) -> None:
    """Each group's first side gets one number, and its other side the next."""
    for i in range(len(groups)):
        sides[i] = add(groups[i], groups[i]) + uint32(1) - uint32(is_first[i])


@kernel
def histogram(groups: Array, sizes: Out) -> None:
    """Add each row to `sizes[group]`."""
    count_each(groups, len(groups), sizes)


@kernel
def scatter(
    keys: Array,
    groups: Array,
    row_numbers: Array | None,
    cursors: Out,
    places: Out,
    grouped_keys: Out,
    grouped_rows: Out | None,
) -> None:
    """Write each key, and its row number, at the cursor of its group. `places` is scratch space for one strip.

    With many groups both the cursor and its place miss the cache, so each is fetched a strip before it is needed.
    """
    length = uint64(len(keys))
    strip = uint64(STRIP)
    for start in range(uint64(0), length, strip):
        rows = min(length - start, strip)
        for row in range(start + rows, min(start + rows + strip, length)):
            prefetch(cursors, groups[row])
        for i in range(rows):
            at = advance(cursors, groups[start + i], ONE)
            places[i] = at
            prefetch(grouped_keys, at)
            if grouped_rows is not None:
                prefetch(grouped_rows, at)
        for i in range(rows):
            grouped_keys[places[i]] = keys[start + i]
            if row_numbers is not None and grouped_rows is not None:
                grouped_rows[places[i]] = row_numbers[start + i]


@kernel
def gather(values: Array, rows: Array, gathered: Out) -> None:
    length = uint64(len(rows))
    for i in range(length):
        if i + ROWS_AHEAD < length:
            prefetch(values, rows[i + ROWS_AHEAD])
        gathered[i] = values[rows[i]]
