"""`Blocks` to `Counts`: the cumulative pass."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastmetrics import threads
from fastmetrics.data.columns import Columns
from fastmetrics.data.scores import Scale
from fastmetrics.engine.blocks import Blocks, cut
from fastmetrics.engine.ranking import rank
from fastmetrics.kernels import walk
from fastmetrics.kernels.compiler import Array
from fastmetrics.kernels.keys import decode


class WeightSums(NamedTuple):
    """What whole counts give by subtraction. Between large sums of weights, subtraction would lose a small one."""

    positives: Array
    """The weight of the positives at each score."""
    negatives: Array
    fn: Array
    tn: Array


class Counts(NamedTuple):
    """TP and FP at distinct scores, strictest first: int64 without weights, float64 with them."""

    thresholds: Array
    tp: Array
    fp: Array
    weight_sums: WeightSums | None = None

    def take(self, points: slice | Array) -> "Counts":
        sums = self.weight_sums and WeightSums(*(array[points] for array in self.weight_sums))
        return Counts(self.thresholds[points], self.tp[points], self.fp[points], sums)

    @property
    def totals(self) -> Array:
        """The positives and the negatives, if the counts run to the most lenient score."""
        return np.array([self.tp[-1], self.fp[-1]])

    def steps(self) -> tuple[Array, Array]:
        """The positives and the negatives at each score, if the counts start at the strictest."""
        if self.weight_sums is not None:
            return self.weight_sums.positives, self.weight_sums.negatives
        return np.diff(self.tp, prepend=0), np.diff(self.fp, prepend=0)


def scores_called(scores: Array, thresholds: Sequence[float], scale: Scale) -> Array:
    """For each threshold, how many of the distinct scores it calls positive. They stand strictest first."""
    cutoffs, calls_any = scale.cutoffs(thresholds)
    return np.where(calls_any, scores_reaching(scores, cutoffs, scale), 0)


def scores_reaching(scores: Array, cutoffs: Array, scale: Scale) -> Array:
    """The same for values of the scores' own type."""
    if scale.direction == "higher":
        return len(scores) - scores[::-1].searchsorted(cutoffs)
    return scores.searchsorted(cutoffs, "right")


def count(blocks: Blocks) -> Counts:
    """The counts of the blocks, one after another."""
    keys, weights, scale = blocks.keys, blocks.weights, blocks.scale
    first_point = np.concatenate([[0], blocks.distinct.cumsum()])
    size = int(first_point[-1])
    levels = np.empty(size, scale.word)
    tp = np.empty(size, blocks.before.dtype)
    fp = np.empty(size, blocks.before.dtype)
    sums = None if blocks.summed_after is None else WeightSums(*np.empty((4, size)))

    def cumulate(some: slice) -> None:
        part = blocks.take(some)
        points = slice(first_point[some.start], first_point[some.stop])
        walk.cumulate(keys, weights, part.starts, part.stops, part.before, tp[points], fp[points], levels[points])
        decode(levels[points], part.distinct, part.sides, scale.encoding)
        if sums is not None and weights is not None:
            walk.weigh(keys, weights, part.starts, part.stops, part.after, *(array[points] for array in sums))

    threads.run(cumulate, threads.slices(len(blocks.starts), size))
    return Counts(levels.view(scale.dtype), tp, fp, sums)


def count_columns(columns: Columns) -> Counts:
    return count(cut(rank(columns)))


def corners(tp: Array, fp: Array) -> Array:
    """The points that scikit-learn's `drop_intermediate` keeps: the ends, and those between unequal steps."""
    kept = np.ones(len(tp), bool)
    kept[1:-1] = (np.diff(tp, 2) != 0) | (np.diff(fp, 2) != 0)
    return kept


def effective_rows(columns: Columns, blocks: Blocks, weight_by_score: tuple[Array, Array]) -> Array:
    """How many rows of equal weight the weighted rows at each distinct score are worth (Kish, 1965), strictest first.

    `blocks` hold these rows in order, and `weight_by_score` is that of each class.
    """
    positives, negatives = weight_by_score
    if len(positives) == columns.n_people:
        return np.ones(len(positives))
    if columns.frequencies is not None:  # f people of weight w / f have the squares of one row of w / sqrt(f)
        blocks = cut(rank(columns._replace(weights=columns.weights / np.sqrt(columns.frequencies))))
    keys, weights = blocks.keys, blocks.weights
    assert weights is not None
    first_point = np.concatenate([[0], blocks.distinct.cumsum()])
    sizes = np.empty(len(positives))

    def measure(some: slice) -> None:
        part = blocks.take(some)
        points = slice(first_point[some.start], first_point[some.stop])
        walk.kish_sizes(keys, weights, part.starts, part.stops, positives[points], negatives[points], sizes[points])

    threads.run(measure, threads.slices(len(blocks.starts), len(keys)))
    return sizes
