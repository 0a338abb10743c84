"""All that an evaluation needs from a range of scores, in a few numbers and without its curve in memory."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.counts import Blocks, Counts, cells_of_blocks, concatenate, count
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.areas import add_shares, sums_of_blocks
from fastmetrics.metrics.at_threshold import AT_THRESHOLD
from fastmetrics.metrics.cutpoints import Goal, best_rows, lowest_tie

BEST_YOUDEN = Goal(AT_THRESHOLD["youden"], 1)
BEST_F1 = Goal(AT_THRESHOLD["f1"], 1)
WORST_YOUDEN = Goal(AT_THRESHOLD["youden"], -1)
GOALS = (BEST_YOUDEN, BEST_F1, WORST_YOUDEN)
SEARCH_BLOCKS = 128  # counted at a time, which bounds the memory of a search


class Summary(NamedTuple):
    sums: Array
    """This range's share of the two areas."""
    cells: Array
    """TP, FP, TN and FN of its rows at the threshold."""
    best: tuple[Counts, ...]
    """Its best thresholds for each of `GOALS`."""


def summarise(blocks: Blocks, totals: Array, threshold: float) -> Summary:
    """`totals` are the positives and the negatives of the whole curve."""
    sums = add_shares(sums_of_blocks(blocks, totals))
    if blocks.distinct.sum() <= 8 * tuning.BLOCK_ROWS:
        counts = count(blocks)
        best = [best_rows(counts, totals, goal) for goal in GOALS]
    else:
        best = threads.run(lambda goal: _search(blocks, totals, goal), GOALS[:2], len(blocks.ranking.keys) // 16)
        # The worst Youden serves only KS, and only if it can lie further from 0 than the best.
        deepest = WORST_YOUDEN.merit(blocks.before[:-1, 0], blocks.before[1:, 1], *totals).max()
        matters = deepest > BEST_YOUDEN.merit(best[0].tp, best[0].fp, *totals)[0]
        best.append(_search(blocks, totals, WORST_YOUDEN) if matters else best[0])
    return Summary(sums, cells_of_blocks(blocks, threshold), tuple(best))


def combine(summaries: Sequence[Summary], totals: Array) -> Summary:
    """The summary of consecutive ranges, strictest first."""
    sums, cells, best = zip(*summaries)
    rows = [best_rows(concatenate(parts), totals, goal) for parts, goal in zip(zip(*best), GOALS)]
    return Summary(add_shares(np.array(sums)), np.sum(cells, axis=0), tuple(rows))


def _promising(tp: Array, fp: Array, totals: Array, goal: Goal) -> Array:
    """Which stretches between these points of the curve could hold a best threshold.

    The metric rises with TP and falls with FP, so no point in a stretch beats the corner at which all its positives
    come before its negatives.
    """
    corner_tp, corner_fp = (tp[1:], fp[:-1]) if goal.sign > 0 else (tp[:-1], fp[1:])
    ends, corners = goal.merit(np.stack([tp[1:], corner_tp]), np.stack([fp[1:], corner_fp]), *totals)
    return corners >= lowest_tie(ends.max(), np.dtype(float))


def _search(blocks: Blocks, totals: Array, goal: Goal) -> Counts:
    """Count only the promising blocks, and apply the formula only to their promising stretches."""
    promising = _promising(blocks.before[:, 0], blocks.before[:, 1], totals, goal)
    found = []
    for start, stop in np.flatnonzero(np.diff(promising, prepend=False, append=False)).reshape(-1, 2).tolist():
        for at in range(start, stop, SEARCH_BLOCKS):
            counts = count(blocks.take(slice(at, min(at + SEARCH_BLOCKS, stop))))
            if len(counts.tp) > 4 * tuning.BLOCK_ROWS:
                posts = np.append(np.arange(0, len(counts.tp) - 1, math.isqrt(tuning.BLOCK_ROWS)), len(counts.tp) - 1)
                near = np.flatnonzero(_promising(counts.tp[posts], counts.fp[posts], totals, goal))
                counts = counts.take(slice(posts[near[0]], posts[near[-1] + 1] + 1))
            found.append(best_rows(counts, totals, goal))
    return found[0] if len(found) == 1 else best_rows(concatenate(found), totals, goal)
