"""Deals the keys of a large input into ranges of scores that fit the cache, so that each can be sorted alone.

A sample lays a fine grid of *cells* over the scores. The rows in each cell are counted, and neighbouring cells are
joined into ranges of even size. A poor sample costs balance, never correctness.
"""

from functools import partial

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.errors import InputError
from fastmetrics.inputs.columns import Columns
from fastmetrics.kernels import split
from fastmetrics.kernels.compiler import Array

SAMPLE_ROWS = 2048
MOST_RANGES = 512  # each is a stream of writes, and more of them fall out of the cache
CELLS_PER_RANGE = 16
OUTLIERS = 128  # one sampled score in this many, at each end, does not stretch the grid


def deal(columns: Columns, load: Array | None, keys: Array, loaded: Array | None) -> tuple[Array, int]:
    """Fill `keys` and `loaded`. Returns the ranges' edges, and the one among them where the second half starts."""
    scale, rows = columns.scale, len(keys)
    bits, tasks = columns.scores.view(scale.word), threads.slices(rows)
    ranges = min(rows // tuning.RANGE_ROWS + 1, MOST_RANGES)
    grid, second, others = lay_grid(columns, ranges * CELLS_PER_RANGE)
    sizes = np.zeros((len(tasks), second + others), np.uint32)

    def pass_over(range_of: Array, cursors: Array, task: int) -> None:
        some, (made, cells) = tasks[task], np.empty((2, split.STRIP), scale.word)
        source = bits[some], columns.labels[some], scale.code, None if load is None else load[some]
        split.deal_ranges(*source, grid, range_of, made, cells, cursors[task], keys, loaded)

    threads.run(partial(pass_over, np.empty(0, np.uint16), sizes), range(len(tasks)))
    range_of = _join_cells(sizes.sum(axis=0, dtype=np.uint32), rows // ranges + 1, second)
    # Each task writes to a stretch of its own inside each range.
    stretches = np.add.reduceat(sizes, np.flatnonzero(np.diff(range_of, prepend=-1)), axis=1, dtype=np.uint32).T
    starts = stretches.cumsum().reshape(stretches.shape) - stretches
    cursors = starts.T.astype(np.uint32, order="C")
    threads.run(partial(pass_over, range_of, cursors), range(len(tasks)))
    if not np.array_equal(cursors.T, starts + stretches):
        raise changed_error()
    edges = np.append(starts[:, 0].astype(np.int64), rows)
    return edges, int(edges[range_of[second]])


def changed_error() -> InputError:
    return InputError(
        "The scores changed while they were being read. Pass a copy, or stop the thread that writes them."
    )


def lay_grid(columns: Columns, most_cells: int) -> tuple[Array, int, int]:
    """The grid as `kernels/split.py` reads it, and the cells in each half. Scores beyond it fall in its end cells."""
    scale = columns.scale
    sample = np.sort(scale.places(columns.scores[:: len(columns.scores) // SAMPLE_ROWS | 1]))
    sample = sample[np.append(True, sample[1:] != sample[:-1])]
    ends = []
    for places in np.split(sample, [sample.searchsorted(scale.word(scale.top))]):
        outliers = len(places) // OUTLIERS
        ends += [int(places[outliers]), int(places[~outliers])] if len(places) else [0, 0]
    shift = ((ends[1] - ends[0] + ends[3] - ends[2]) // most_cells).bit_length()
    low, high, next_low, next_high = (place >> shift for place in ends)
    return np.array([shift, low, high, next_low, next_high], scale.word), high - low + 1, next_high - next_low + 1


def _join_cells(sizes: Array, range_rows: int, second: int) -> Array:
    """Each cell's range. A crowded cell stands alone, and a range starts at the first cell of the second half."""
    filled = sizes.cumsum() // range_rows
    starts = np.append(False, (filled[1:] > filled[:-1]) | (sizes[:-1] > range_rows))
    starts[second] = True
    return starts.cumsum(dtype=np.uint16)
