"""The discounted gains of queries with few relevant items, whose ranks SIMD counts sooner than it sorts."""

from typing import Any

import numpy as np
from numpy import int32, int64, uint64

from fastmetrics import threads, tuning
from fastmetrics.data.columns import Columns
from fastmetrics.engine.arithmetic import discounts
from fastmetrics.engine.compiled.compiler import Out, helper, kernel
from fastmetrics.engine.compiled.grouping import GroupSort
from fastmetrics.engine.compiled.small_groups import scores_to_read
from fastmetrics.typing import Array

MOST_PAIRS_PER_ROW = 256
EXACT_IN_FLOAT32 = 1 << 24


def discounted_gains(
    rows: Columns, gains: Array, codes: Array, queries: int, k: float
) -> tuple[Array, Array, Array] | None:
    """For each query: its own, the best possible, and its relevant items. `None` for few rows, or too many pairs."""
    if len(codes) < tuning.PAIRED_ROWS or rows.scores.dtype.kind != "f":
        return None
    by_query = GroupSort(codes.astype(np.uint32, copy=False), queries)
    longest = int(by_query.sizes.max())
    if longest > MOST_PAIRS_PER_ROW:
        pairs = np.bincount(codes[rows.labels], minlength=queries) @ by_query.sizes
        if pairs > MOST_PAIRS_PER_ROW * len(codes):
            return None
    is_narrow = gains.dtype == np.float32 or (gains.dtype.kind != "f" and gains.max() <= EXACT_IN_FLOAT32)
    gains = gains.astype(np.float32 if is_narrow else np.float64, copy=False)
    scores = rows.scores if rows.scale.direction == "higher" else -rows.scores
    score_bits, gain_bits = by_query.moved(scores.view(rows.scale.word), gains.view(f"u{gains.itemsize}"))
    assert gain_bits is not None
    scores, gains = score_bits.view(scores.dtype), gain_bits.view(gains.dtype)

    reached = discounts(min(k, longest))
    gained, ideal, relevant = np.empty(queries), np.empty(queries), np.empty(queries, np.int64)

    def add_up(some: slice) -> None:
        starts, places = by_query.starts[some.start :], np.empty(longest, np.uint32)
        _add_up_gains(scores, gains, starts, reached, places, gained[some], ideal[some], relevant[some])

    threads.run(add_up, threads.slices(queries, len(codes)))
    return gained, ideal, relevant


@kernel
def _add_up_gains(
    scores: Array, gains: Array, starts: Array, reached: Array, places: Out, gained: Out, ideal: Out, relevant: Out
) -> None:
    """The rows stand by query. `places` is scratch space for the relevant rows of one."""
    for query in range(len(gained)):
        start, stop = uint64(starts[query]), uint64(starts[query + 1])
        found = uint64(0)
        for row in range(start, stop):
            places[found] = row
            found += uint64(gains[row] > 0)
        read = scores_to_read(scores, start, stop)
        own = best = 0.0
        for i in range(found):
            row = places[i]
            if scores[row] > -np.inf:
                own += gains[row] * _shared_discount(scores[row], scores, start, stop, read, reached)
            best += gains[row] * _shared_discount(gains[row], gains, start, stop, read, reached)
        gained[query], ideal[query], relevant[query] = own, best, found


@helper
def _shared_discount(value: Any, values: Array, start: Any, stop: Any, read: Any, reached: Array) -> Any:
    """The mean discount of the ranks that a value and its equals take up."""
    above = through = int32(0)
    for i in range(read):
        other, counts = values[start + i], int32(i) < int32(stop - start)
        above = int32(above + int32((other > value) & counts))
        through = int32(through + int32((other >= value) & counts))
    last = int64(len(reached) - 1)
    return (reached[uint64(min(int64(through), last))] - reached[uint64(min(int64(above), last))]) / (through - above)
