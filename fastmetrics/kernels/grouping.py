"""Parts sorted keys by group, keeping their order."""

from numpy import uint32, uint64

from fastmetrics.kernels.compiler import Array, Out, kernel, prefetch

ONE = uint64(1)
ROWS_AHEAD = uint64(32)  # how early a row's cursor is prefetched
AHEAD = uint64(4)  # how far past a write to prefetch


@kernel
def histogram(groups: Array, sizes: Out) -> None:
    """Add each row to `sizes[group]`."""
    for i in range(len(groups)):
        sizes[groups[i]] += uint32(1)


@kernel
def scatter(
    keys: Array, groups: Array, weights: Array | None, cursors: Out, grouped_keys: Out, grouped_weights: Out | None
) -> None:
    """Write each key, and its weight, at the cursor of its group."""
    rows = uint64(len(keys))
    for i in range(rows):
        if i + ROWS_AHEAD < rows:
            prefetch(cursors, groups[i + ROWS_AHEAD])
        group = groups[i]
        at = uint64(cursors[group])
        cursors[group] = at + ONE
        grouped_keys[at] = keys[i]
        prefetch(grouped_keys, at + AHEAD)
        if weights is not None and grouped_weights is not None:
            grouped_weights[at] = weights[i]
            prefetch(grouped_weights, at + AHEAD)
