"""All that an evaluation needs from a range of scores, in a few numbers and without its curve in memory."""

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
SEARCH_BLOCKS = 32  # counted at a time, which bounds the memory of a search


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
        best = threads.run(lambda goal: _search(blocks, totals, goal), GOALS, len(blocks.ranking.keys))
    return Summary(sums, cells_of_blocks(blocks, threshold), tuple(best))


def combine(summaries: Sequence[Summary], totals: Array) -> Summary:
    """The summary of consecutive ranges, strictest first."""
    sums, cells, best = zip(*summaries)
    rows = [best_rows(concatenate(parts), totals, goal) for parts, goal in zip(zip(*best), GOALS)]
    return Summary(add_shares(np.array(sums)), np.sum(cells, axis=0), tuple(rows))


def _search(blocks: Blocks, totals: Array, goal: Goal) -> Counts:
    """Count only the blocks that could hold the best threshold.

    The metric rises with TP and falls with FP, so no point in a block beats the corner at which all its positives
    come before its negatives.
    """
    tp, fp = blocks.before.T
    reached = goal.merit(tp[1:], fp[1:], *totals).max()
    corners = (tp[1:], fp[:-1]) if goal.sign > 0 else (tp[:-1], fp[1:])
    promising = goal.merit(*corners, *totals) >= lowest_tie(reached, np.dtype(float))
    runs = np.flatnonzero(np.diff(promising, prepend=False, append=False)).reshape(-1, 2).tolist()
    pieces = [
        slice(at, min(at + SEARCH_BLOCKS, stop)) for start, stop in runs for at in range(start, stop, SEARCH_BLOCKS)
    ]
    return best_rows(concatenate([best_rows(count(blocks.take(some)), totals, goal) for some in pieces]), totals, goal)
