"""DeLong's placements straight from sorted keys without weights: the short way round `walk.place_rows`."""

from typing import Any

from numpy import int64, uint64

from fastmetrics.kernels.compiler import Array, Out, helper, is_rare, kernel, prefetch
from fastmetrics.kernels.walk import AHEAD

ONE = uint64(1)


@kernel
def place_whole_rows(keys: Array, rows: Array, starts: Array, stops: Array, before: Array, out: Out) -> None:
    """Each row is placed as if nothing tied. That is wrong only where a tie holds both classes, and is mended there."""
    word = keys.dtype.type
    last = uint64(len(rows) - 1)
    for block in range(len(starts)):
        start, stop = uint64(starts[block]), uint64(stops[block])
        twice_tp, twice_fp = 2 * before[block, 0], 2 * before[block, 1]
        at = start
        previous = keys[start]
        while at < stop:
            key = keys[at]
            if is_rare(word(key ^ previous) == word(1)):
                negatives, positives = _run_lengths(keys, start, at, stop)
                _fill(rows, at - negatives, at, twice_tp + int64(positives), out)
                _fill(rows, at, at + positives, twice_fp - int64(negatives), out)
                twice_tp += 2 * int64(positives)
                at += positives
            else:
                prefetch(out, rows[min(at + AHEAD, last)])
                twice_if_positive = 2 * int64(key & word(1))
                out[uint64(rows[at])] = twice_fp if twice_if_positive else twice_tp
                twice_tp += twice_if_positive
                twice_fp += 2 - twice_if_positive
                at += ONE
            previous = key


@helper
def _run_lengths(keys: Array, start: Any, at: Any, stop: Any) -> tuple[Any, Any]:
    """Of the equal keys that end before `at`, and of those that begin there."""
    first, end = at - ONE, at + ONE
    while first > start and keys[first - ONE] == keys[first]:
        first -= ONE
    while end < stop and keys[end] == keys[at]:
        end += ONE
    return at - first, end - at


@helper
def _fill(rows: Array, start: Any, stop: Any, value: Any, out: Out) -> None:
    at = start
    while at < stop:
        out[uint64(rows[at])] = value
        at += ONE
