"""DeLong's placements straight from sorted keys without weights: the short way round `walk.place_rows`."""

from typing import Any

from numpy import int64, uint64

from fastmetrics.kernels.compiler import Array, Out, helper, is_rare, kernel, prefetch
from fastmetrics.kernels.walk import AHEAD

ONE = uint64(1)


@kernel
def place_whole_rows(keys: Array, rows: Array, starts: Array, stops: Array, before: Array, out: Out) -> None:
    """One loop, whose sums fill the wait for its scattered writes."""
    word = keys.dtype.type
    last = uint64(len(rows) - 1)
    for block in range(len(starts)):
        at, stop = uint64(starts[block]), uint64(stops[block])
        twice_tp, twice_fp = 2 * before[block, 0], 2 * before[block, 1]
        while at < stop:
            prefetch(out, rows[min(at + AHEAD, last)])
            if is_rare(word(keys[at] ^ keys[min(at + ONE, last)]) <= word(1)):
                at, twice_tp, twice_fp = _place_tie(keys, rows, at, stop, twice_tp, twice_fp, out)
                continue
            is_positive = int64(keys[at] & word(1))
            out[uint64(rows[at])] = twice_tp + (twice_fp - twice_tp) * is_positive
            twice_tp += 2 * is_positive
            twice_fp += 2 - 2 * is_positive
            at += ONE


@helper
def _place_tie(keys: Array, rows: Array, start: Any, limit: Any, twice_tp: Any, twice_fp: Any, out: Out) -> Any:
    """Returns where the tie ends, and the counts there."""
    word = keys.dtype.type
    stop = start
    positives = int64(0)
    while stop < limit and word(keys[stop] ^ keys[start]) <= word(1):
        positives += int64(keys[stop] & word(1))
        stop += ONE
    negatives = int64(stop - start) - positives
    for i in range(start, stop):
        prefetch(out, rows[min(uint64(i) + AHEAD, uint64(len(rows) - 1))])
        out[uint64(rows[i])] = twice_fp + negatives if keys[i] & word(1) else twice_tp + positives
    return stop, twice_tp + 2 * positives, twice_fp + 2 * negatives
