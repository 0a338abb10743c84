"""What the engine makes of `Columns`, step by step: a `Ranking`, its `Blocks`, and their `Counts`.

- A score's *ordered bits* are an unsigned integer of its width that rises from the strictest score to the most lenient.
- A *key* is the ordered bits shifted left, with the label in the lowest bit. The shift loses the top bit, so keys
  compare only on one *side* of the *sign boundary*, where that bit turns from 0 to 1.
- A *payload* moves with each key: a weight, a row number or a group code.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.data.scores import Scale
from fastmetrics.typing import Array


def labels_of(keys: Array) -> Array:
    return (keys.astype(np.uint8) & 1).view(bool)


class Ranking(NamedTuple):
    """Sorted keys, strictest score first. In a tie the negatives stand before the positives."""

    keys: Array
    sign_boundary: int
    """Where the top bit of the ordered bits turns to 1. Keys lack that bit, so they rise on each side separately."""
    scale: Scale
    weights: Array | None = None
    """Each key's weight, where the rows have any."""
    rows: Array | None = None
    """Each key's row number, where it was asked for."""

    def parts(self) -> list[slice]:
        """The keys as tasks for threads. None is empty, parts a tie or spans the sign boundary."""
        edges = {0, self.sign_boundary, len(self.keys)}
        for task in threads.slices(len(self.keys))[1:]:
            side = int(task.start >= self.sign_boundary)
            edges.add(self._end_of_tie(self.keys[task.start], side))
        return [slice(start, stop) for start, stop in pairwise(sorted(edges))]

    def collapsed(self) -> "Ranking":
        """One key for each score and label, which weighs as all of its rows did."""
        is_first = np.append(True, self.keys[1:] != self.keys[:-1])
        is_first[self.sign_boundary : self.sign_boundary + 1] = True
        starts = np.flatnonzero(is_first)
        assert self.weights is not None
        weights = np.add.reduceat(self.weights, starts)
        return Ranking(self.keys[starts], int(starts.searchsorted(self.sign_boundary)), self.scale, weights)

    def called(self, threshold: float) -> int:
        """How many keys the threshold calls positive."""
        cutoff = self.scale.cutoff(threshold)
        if cutoff is None:
            return 0
        ordered_bits = self.scale.ordered_bits(np.array([cutoff])).item()
        side, lower_bits = divmod(ordered_bits, self.scale.top_bit)
        return self._end_of_tie(self.scale.word(lower_bits << 1), side)

    def _end_of_tie(self, key: Any, side: int) -> int:
        """The position after all keys whose score is this key's or stricter."""
        start, stop = (self.sign_boundary, len(self.keys)) if side else (0, self.sign_boundary)
        as_positive = key | 1
        return start + int(self.keys[start:stop].searchsorted(as_positive, "right"))


class Runs(NamedTuple):
    """Several rankings end to end. Ranking `r` starts at `edges[2 * r]`, and changes sign at `edges[2 * r + 1]`."""

    keys: Array
    edges: Array
    scale: Scale
    weights: Array | None = None


class Outside(NamedTuple):
    """The positives and the negatives that are held elsewhere, when the keys are only one range of the scores."""

    stricter: Array
    more_lenient: Array


class Blocks(NamedTuple):
    """Blocks of one curve or of several, by curve and then from the strictest score on. None parts a tie.

    They do not depend on the number of threads, so neither do the results. Class totals have two columns, positives
    and negatives: int64, or float64 for weights.
    """

    keys: Array
    weights: Array | None
    scale: Scale
    totals: Array
    """The class totals of each curve."""
    starts: Array
    stops: Array
    owners: Array
    """The curve of each block."""
    sides: Array
    """The side of the sign boundary that each block's keys come from, 0 or 1."""
    distinct: Array
    """The distinct scores in each block."""
    before: Array
    inside: Array
    summed_after: Array | None
    """For float weights, the class totals after each block. See `after`."""

    @property
    def after(self) -> Array:
        """Whole counts can be subtracted. Weights cannot: a difference of large sums would lose a small remainder."""
        if self.summed_after is not None:
            return self.summed_after
        return self.totals[self.owners] - self.before - self.inside

    def take(self, chosen: slice | Array) -> "Blocks":
        return self._replace(
            starts=self.starts[chosen],
            stops=self.stops[chosen],
            owners=self.owners[chosen],
            sides=self.sides[chosen],
            distinct=self.distinct[chosen],
            before=self.before[chosen],
            inside=self.inside[chosen],
            summed_after=None if self.summed_after is None else self.summed_after[chosen],
        )

    def tasks(self) -> list[slice]:
        """The blocks as even tasks for threads."""
        return tasks_of(self.keys, self.starts, self.stops)

    def points_of(self, some: slice) -> slice:
        """Where the distinct scores of some blocks stand among those of all."""
        return slice(self.distinct[: some.start].sum(), self.distinct[: some.stop].sum())

    def in_tasks(self, work: Callable[["Blocks", slice], None]) -> None:
        """`work` on the blocks of each task, and their `points_of`."""
        tasks = self.tasks()
        if len(tasks) > 1:
            threads.run(lambda some: work(self.take(some), self.points_of(some)), tasks)
        elif len(self.starts):
            work(self, slice(None))


def tasks_of(keys: Array, starts: Array, stops: Array) -> list[slice]:
    """These stretches of the keys, as even tasks for threads."""
    may_need_threads = len(keys) >= 2 * tuning.TASK_ROWS
    return threads.slices(len(starts), int((stops - starts).sum()) if may_need_threads else 0)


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


class Areas(NamedTuple):
    """One value per curve; 0 where a class that it needs is absent. The areas of ranges of one curve add up."""

    roc: Array
    precision: Array


class PlacementSums(NamedTuple):
    """By group and class, of DeLong's placements as `plain.py` defines them."""

    sums: Array
    squares: Array
    """About their mean."""


def scores_called(scores: Array, thresholds: Sequence[float], scale: Scale) -> Array:
    """For each threshold, how many of the distinct scores it calls positive. They stand strictest first."""
    cutoffs, calls_any = scale.cutoffs(thresholds)
    return np.where(calls_any, scores_reaching(scores, cutoffs, scale), 0)


def scores_reaching(scores: Array, cutoffs: Array, scale: Scale) -> Array:
    """The same for values of the scores' own type."""
    if scale.direction == "higher":
        return len(scores) - scores[::-1].searchsorted(cutoffs)
    return scores.searchsorted(cutoffs, "right")


def corners(tp: Array, fp: Array) -> Array:
    """The points that scikit-learn's `drop_intermediate` keeps: the ends, and those between unequal steps."""
    kept = np.ones(len(tp), bool)
    kept[1:-1] = (np.diff(tp, 2) != 0) | (np.diff(fp, 2) != 0)
    return kept
