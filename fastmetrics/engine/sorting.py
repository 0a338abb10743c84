"""Puts keys in order: by counting inside ranges that fit the cache, and by NumPy where that is quicker."""

from functools import partial
from itertools import pairwise

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.engine.partition import changed_error, deal
from fastmetrics.inputs.columns import Columns
from fastmetrics.inputs.scores import scale_for
from fastmetrics.kernels import radix, split
from fastmetrics.kernels.compiler import Array

MOST_DEALS = 4  # one inside another, in case a sample keeps missing where the keys huddle


def sort_rows(columns: Columns, load: Array | None, keys: Array, loaded: Array | None, deals: int = MOST_DEALS) -> int:
    """Fill `keys`, and `loaded` with what they carry. Returns where the second half starts."""
    scale, rows = columns.scale, len(keys)
    if rows < (tuning.DEAL_BYTES // keys.itemsize if load is None else 2 * tuning.TASK_ROWS):
        half = split.deal_halves(columns.scores.view(scale.word), columns.labels, scale.code, load, keys, loaded)
        if half == split.CHANGED:
            raise changed_error()
        if loaded is None:
            sort_halves(keys, half)
        else:
            _sort_ranges(keys, loaded, 0, np.array([0, half, rows]))
        return half
    edges, half = deal(columns, load, keys, loaded)
    threads.run(partial(_sort_ranges, keys, loaded, deals - 1), _tasks(edges))
    return half


def sort_halves(keys: Array, half: int) -> None:
    for part in (keys[:half], keys[half:]) if 0 < half < len(keys) else (keys,):
        _sort_in_parts(part)


def _tasks(edges: Array) -> list[Array]:
    """Runs of ranges with about equal rows, the longest first. A crowded range is a task of its own."""
    marks = [task.stop for task in threads.slices(int(edges[-1]))]
    cuts = np.unique([0, *edges.searchsorted(marks), *(edges.searchsorted(marks, "right") - 1)])
    return sorted((edges[first : last + 1] for first, last in pairwise(cuts)), key=lambda task: task[0] - task[-1])


def _sort_ranges(keys: Array, load: Array | None, deals: int, edges: Array) -> None:
    lengths = np.diff(edges)
    room = int(lengths.max() if load is not None and not deals else min(lengths.max(), tuning.CACHED_ROWS))
    spare_load = None if load is None else np.empty(room, load.dtype)
    radix.sort_ranges(keys, load, edges, np.empty(radix.COUNTS, np.uint32), np.empty(room, keys.dtype), spare_load)
    for index in np.flatnonzero(lengths > room):
        crowded = slice(edges[index], edges[index + 1])
        if load is None:
            _sort_crowd(keys[crowded], round(threads.thread_count() * lengths[index] / len(keys)) or 1)
        else:
            _sort_loaded_crowd(keys[crowded], load[crowded], deals)


def _sort_crowd(keys: Array, workers: int) -> None:
    """A range too long for the cache, with at most a byte a row of spare memory."""
    low = keys.min()
    span = int(keys.max() - low) + 1
    if 4 * span <= len(keys):
        radix.recount(keys, low, np.zeros(span, np.uint32))
    else:
        _sort_in_parts(keys, workers)


def _sort_loaded_crowd(keys: Array, load: Array, deals: int) -> None:
    """NumPy could carry a load only by `argsort`, which is many times slower than dealing the range again."""
    if int(keys.max() - keys.min()) < radix.ONE_ROUND:
        _sort_ranges(keys, load, 0, np.array([0, len(keys)]))
    else:
        rows = Columns(keys.astype(np.uint8) & 1 != 0, keys >> 1, scale_for(keys.dtype, "lower", None))
        sort_rows(rows, load.copy(), keys, load, deals)


def _sort_in_parts(keys: Array, workers: int = 0) -> None:
    """Halve at the median until each thread (by default, of them all) has a part."""
    if len(keys) < 2 * tuning.TASK_ROWS or (workers := workers or threads.thread_count()) == 1:
        keys.sort()
    else:
        keys.partition(len(keys) // 2)
        threads.run(partial(_sort_in_parts, workers=(workers + 1) // 2), np.split(keys, [len(keys) // 2]))
