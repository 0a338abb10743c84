"""`Ranking` to `Counts`: the cumulative pass."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.inputs.columns import Columns
from fastmetrics.inputs.scores import Scale
from fastmetrics.kernels import split, walk
from fastmetrics.kernels.compiler import Array
from fastmetrics.ranking import Ranking, rank


class Counts(NamedTuple):
    """TP and FP at distinct scores, strictest first: int64 without weights, float64 with them."""

    thresholds: Array
    tp: Array
    fp: Array

    def take(self, rows: Any) -> "Counts":
        return Counts(self.thresholds[rows], self.tp[rows], self.fp[rows])

    @property
    def totals(self) -> Array:
        """The positives and the negatives, if the counts run to the most lenient score."""
        return np.array([self.tp[-1], self.fp[-1]])

    def steps(self) -> tuple[Array, Array]:
        """The positives and the negatives at each score."""
        return np.diff(self.tp, prepend=0), np.diff(self.fp, prepend=0)

    def at(self, thresholds: Sequence[float], scale: Scale) -> tuple[Array, Array]:
        """TP and FP at any thresholds."""
        cutoffs = [scale.cutoff(threshold) for threshold in thresholds]
        values = np.array([0 if cutoff is None else cutoff for cutoff in cutoffs], scale.dtype)
        if scale.direction == "higher":
            called = len(self.thresholds) - self.thresholds[::-1].searchsorted(values)
        else:
            called = self.thresholds.searchsorted(values, "right")
        some = (called > 0) & np.array([cutoff is not None for cutoff in cutoffs], bool)
        return self.tp[called - 1] * some, self.fp[called - 1] * some


def concatenate(parts: Sequence[Counts]) -> Counts:
    return Counts(*map(np.concatenate, zip(*parts)))


class Blocks(NamedTuple):
    """Consecutive ranges of scores, each with the totals before it, so that each can be walked alone.

    Threads, spill files and cluster workers all divide their work this way.
    """

    ranking: Ranking
    offsets: Array
    before: Array
    """TP and FP before each block, and in a last row after them all."""
    distinct: Array
    """The distinct scores in each block."""
    totals: Array
    """The positives and the negatives in each block."""

    def take(self, some: slice) -> "Blocks":
        edges = slice(some.start, some.stop + 1)
        return Blocks(self.ranking, self.offsets[edges], self.before[edges], self.distinct[some], self.totals[some])

    def scratch(self) -> tuple[Array, Array]:
        """Room for the TP and FP of any one block, and of the point before it."""
        tp, fp = np.empty((2, self.distinct.max() + 1), self.before.dtype)
        return tp, fp

    def tasks(self) -> list[slice]:
        return threads.slices(len(self.distinct), int(self.offsets[-1] - self.offsets[0]))


def cut(ranking: Ranking, before: Any = (0, 0)) -> Blocks:
    """`before` is the TP and FP of stricter scores that are held elsewhere."""
    offsets = np.empty(len(ranking.keys) // tuning.BLOCK_ROWS + 3, np.int64)
    offsets = offsets[: walk.cut_blocks(ranking.keys, ranking.half, tuning.BLOCK_ROWS, offsets) + 1]
    totals, distinct = segment_totals(ranking, offsets)
    return Blocks(
        ranking, offsets, np.concatenate([[before], totals], dtype=totals.dtype).cumsum(axis=0), distinct, totals
    )


def segment_totals(ranking: Ranking, offsets: Array) -> tuple[Array, Array]:
    """The positives and negatives of each segment of the keys, and its distinct scores."""
    segments, weights = len(offsets) - 1, ranking.load
    totals = np.empty((segments, 2), np.int64 if weights is None else weights.dtype)
    distinct = np.empty(segments, np.int64)

    def add_up(some: slice) -> None:
        walk.segment_totals(ranking.keys, weights, offsets[some.start : some.stop + 1], totals[some], distinct[some])

    threads.run(add_up, threads.slices(segments, int(offsets[-1] - offsets[0])))
    return totals, distinct


def count(blocks: Blocks) -> Counts:
    ranking, scale = blocks.ranking, blocks.ranking.scale
    starts = np.concatenate([[0], blocks.distinct.cumsum()])
    levels = np.empty(starts[-1], scale.word)
    tp, fp = np.empty(len(levels), blocks.before.dtype), np.empty(len(levels), blocks.before.dtype)
    half = starts[min(int(blocks.offsets.searchsorted(ranking.half)), len(starts) - 1)]

    def cumulate(some: slice) -> None:
        part, start, stop = blocks.take(some), starts[some.start], starts[some.stop]
        walk.cumulate(ranking.keys, ranking.load, part.offsets, part.before, tp[start:], fp[start:], levels[start:])
        split.decode(levels[start:stop], int(max(half - start, 0)), scale.code)

    threads.run(cumulate, blocks.tasks())
    return Counts(levels.view(scale.dtype), tp, fp)


def count_columns(columns: Columns) -> Counts:
    return count(cut(rank(columns)))


def cells_of_blocks(blocks: Blocks, threshold: float) -> Array:
    """TP, FP, TN and FN among the blocks' own rows. Only the block that holds the threshold is read."""
    called = blocks.ranking.called(threshold)
    block = min(int(blocks.offsets.searchsorted(called, "right")), len(blocks.totals)) - 1
    sides = segment_totals(blocks.ranking, np.array([blocks.offsets[block], called, blocks.offsets[block + 1]]))[0]
    positives, negatives = blocks.totals.T  # summed on either side: a difference of floats would lose a small cell
    above = sides[0] + (positives[:block].sum(), negatives[:block].sum())
    below = sides[1] + (positives[block + 1 :].sum(), negatives[block + 1 :].sum())
    return np.concatenate([above, below[::-1]])


def cells_of_columns(columns: Columns, threshold: float) -> Array:
    """TP, FP, TN and FN in one pass over unsorted rows."""

    def add_up(start: int) -> list[Any]:
        part = columns.take(slice(start, start + tuning.TASK_ROWS))
        called, actual = columns.scale.called(part.scores, threshold), part.labels
        cells = called & actual, called > actual, ~(called | actual), called < actual
        return [np.count_nonzero(cell) if part.weights is None else (part.weights * cell).sum() for cell in cells]

    return np.array(threads.run(add_up, range(0, len(columns.scores), tuning.TASK_ROWS))).T.copy().sum(axis=1)
