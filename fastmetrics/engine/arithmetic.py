"""What the plain engine needs and NumPy lacks. A *run* is a stretch of entries along the last axis, never empty."""

from functools import partial
from typing import Any

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.typing import Array

STRIP = 2048
"""Weights are summed so many at a time, lest rounding pile up over a tie of millions."""


def share(part: Any, whole: Any) -> Any:
    """`part / whole`, and 0 where `whole` is 0 (as `part` then is)."""
    return part / (whole + (whole == 0))


def entropy_term(rows: Any, others: Any) -> Any:
    """The log loss of a class's rows when each is given the class's share of all."""
    return rows * np.log1p(share(others, rows))


def discounts(ranks: float) -> Array:
    """The sum of 1 / log2(1 + rank) over the first 0, 1, 2, ... of so many ranks."""
    return np.append(0, (1 / np.log2(2 + np.arange(int(ranks)))).cumsum())


def unit_of(total: Any) -> Any:
    """The power of two that scales a total into [0.5, 1). Scaling by it is exact, and keeps products in range."""
    return np.ldexp(1.0, -np.maximum(np.frexp(total)[1], -1000))


def sort_on_threads(keys: Array, workers: int | None = None) -> None:
    """Split at the median until each of the workers, by default all threads, has a part."""
    if len(keys) < 2 * tuning.TASK_ROWS:
        keys.sort()
        return
    workers = workers or threads.thread_count()
    if workers == 1:
        keys.sort()
        return
    median = len(keys) // 2
    keys.partition(median)
    threads.run(partial(sort_on_threads, workers=(workers + 1) // 2), [keys[:median], keys[median:]])


def stable_order(keys: Array) -> Array:
    """A stable `argsort` of unsigned integers, five times as fast: each is sorted with its position in the low bits."""
    if keys.itemsize > 4:
        by_low_half = stable_order(keys.astype(np.uint32))
        return by_low_half[stable_order((keys >> 32).astype(np.uint32)[by_low_half])]
    numbered = keys.astype(np.uint64)
    numbered <<= 32
    numbered |= np.arange(len(keys), dtype=np.uint32)
    sort_on_threads(numbered)
    numbered &= 0xFFFFFFFF
    return numbered.view(np.int64)


def run_lengths(*arrays: Array) -> Array:
    """Of the runs along which none of these equally long arrays changes."""
    is_first = np.ones(len(arrays[0]) + 1, bool)
    is_first[1:-1] = np.logical_or.reduce([values[1:] != values[:-1] for values in arrays])
    return np.diff(np.flatnonzero(is_first))


def cumsum_in_runs(values: Array, lengths: Array, strip: int | None = None) -> Array:
    """`cumsum` that starts anew with each run. Floats add in the kernels' very order, so that the two engines can mix.

    With a `strip`, a long run of floats is summed so many at a time, and then the strips are.
    """
    starts = lengths.cumsum() - lengths
    if values.dtype.kind != "f":  # whole numbers can be subtracted
        sums: Array = values.astype(np.int64, order="C")
        sums[..., starts[1:]] -= np.add.reduceat(sums, starts, axis=-1)[..., :-1]
        return sums.cumsum(axis=-1, out=sums)
    if strip is not None and lengths.max() > strip:
        return _cumsum_in_strips(values, lengths, strip)
    sums = np.empty(values.shape)
    for length in set(lengths.tolist()):  # runs of one length make a matrix
        places = starts[lengths == length, None] + np.arange(length)
        sums[..., places] = values.take(places, axis=-1).cumsum(axis=-1)
    return sums


def _cumsum_in_strips(values: Array, lengths: Array, strip: int) -> Array:
    strips = (lengths - 1) // strip + 1
    strip_lengths = np.full(strips.sum(), strip)
    strip_lengths[strips.cumsum() - 1] = (lengths - 1) % strip + 1
    in_strip = cumsum_in_runs(values, strip_lengths)
    through_strip = cumsum_in_runs(in_strip[..., strip_lengths.cumsum() - 1], strips)
    return previous_in_runs(through_strip, strips, 0).repeat(strip_lengths, axis=-1) + in_strip


def previous_in_runs(values: Array, lengths: Array, at_starts: Any) -> Array:
    """The entry before each, and `at_starts` for the first of each run."""
    previous = np.empty_like(values)
    previous[..., 1:] = values[..., :-1]
    previous[..., lengths.cumsum() - lengths] = at_starts
    return previous
