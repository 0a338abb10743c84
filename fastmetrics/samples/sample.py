"""`Sample`: the questions that metrics may ask, each with its general answer."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from fastmetrics.data.scores import Scale
from fastmetrics.engine.arithmetic import share
from fastmetrics.samples.goals import COUNT_SLACK, WEIGHT_SLACK, Goal, Search
from fastmetrics.samples.steps import Cells, Points, Steps, Stretches, join_points, owner_starts
from fastmetrics.typing import Array

Result = TypeVar("Result")
Term = Callable[[Steps], Any]
"""A value per step, or a tuple of such arrays."""
Within = Callable[[Stretches], Array]
"""Which stretches matter. It is only a hint: a route may walk the others too."""
Loss = Callable[[Array, Scale], tuple[Array, Array]]
"""What a positive and a negative row lose at each of these scores."""


class Sample:
    """`size` evaluations at once: one data set, groups, resamples, or a stream. Each has a *curve*.

    Every answer has an entry per curve. A route implements `walk`, from which the general answers here follow. Its
    other methods are fast paths, which the tests hold against these.
    """

    size: int
    scale: Scale
    threshold: Any
    """The call's threshold: one for all curves, or an array with one for each."""
    is_weighted: bool
    """Whether the cells are sums of weights, and not whole counts."""

    def walk(self, work: Callable[[Steps], Result], within: Within | None = None) -> list[Result]:
        """`work` on one chunk of steps after another, at least once, by curve and then strictest first."""
        raise NotImplementedError

    def scan(self, work: Callable[[Steps], Result]) -> list[Result]:
        """A walk for `work` that reads no `before` or `after`: a curve's scores may come in any order, and repeat."""
        return self.walk(work)

    def score_range(self) -> Array:
        """The least and the greatest score of all."""
        raise NotImplementedError

    def together(self, computations: Sequence[Callable[[], Result]]) -> list[Result]:
        """Run computations that ask questions. A stream answers them all in as few passes as it can."""
        return [compute() for compute in computations]

    def sum_over_steps(self, term: Term, within: Within | None = None) -> Array:
        """The sum of `term` over each curve's steps. It must be 0 on any stretch that `within` rules out."""
        parts = self.walk(partial(_sum_by_curve, term), within)
        totals = np.zeros((*parts[0][1].shape[:-1], self.size))
        for owners, sums in parts:
            totals[..., owners] += sums
        return totals

    def totals(self) -> Array:
        """The positives and the negatives, in a row per curve."""
        return self.sum_over_steps(lambda steps: (steps.positives, steps.negatives)).T

    def cells(self) -> Cells:
        """The 2x2 table of the call's own decisions."""
        return self.cells_at(self.threshold)

    def cells_at(self, threshold: Any) -> Cells:
        return Cells(*self.sum_over_steps(partial(_cells_of_steps, threshold)))

    def roc_area(self) -> Array:
        """The area under the ROC curve joined by straight lines; 0 with one class."""
        return self.sum_over_steps(roc_trapezoids)

    def precision_area(self) -> Array:
        """The area under the stepped precision-recall curve; 0 without positives."""
        return self.sum_over_steps(precision_rectangles)

    def total_loss(self, loss: Loss) -> Array:
        """The sum over the rows of a loss that depends on the label and the score alone."""
        return self.sum_over_steps(partial(_loss_of_steps, loss))

    def best(self, goal: Goal, *, or_none: bool = False) -> Points:
        """The equally best observed thresholds of each curve; none for a curve where none qualifies.

        With `or_none`, calling no row takes part too. Its cells tell it apart, and its threshold means nothing.
        """
        search = Search(goal, WEIGHT_SLACK if self.is_weighted else COUNT_SLACK)
        parts = self.walk(search.best_of_steps, search.promising)
        if not or_none:
            return parts[0] if len(parts) == 1 else search.best_of(join_points(parts))
        totals = self.totals()
        calling_none = Cells.between(np.zeros_like(totals), totals)
        origins = Points(np.arange(self.size), np.zeros(self.size, self.scale.dtype), calling_none)
        candidates = join_points([origins, *parts])
        return search.best_of(candidates.take(candidates.owners.argsort(kind="stable")))

    def crossing(self, rising: Callable[[Cells], Array], levels: Array | None = None) -> Points:
        """Where `rising` reaches 0 on each curve joined by straight lines, with the score of the step that holds it.

        `rising` must be linear in TP and FP, of about unit size, and rise along the curve from below 0. With `levels`,
        each curve has its own in place of 0.
        """
        excess = partial(_excess, rising, levels)
        parts = self.walk(partial(_crossings, excess), partial(_may_cross, excess))
        return join_points(parts).first_of_each()


def roc_trapezoids(steps: Steps) -> Any:
    width = share(steps.negatives, steps.after.negatives)
    return width * (steps.before.tpr + steps.after.tpr) / 2


def precision_rectangles(steps: Steps) -> Any:
    rise_in_recall = share(steps.positives, steps.after.positives)
    return rise_in_recall * steps.after.ppv


def _sum_by_curve(term: Term, steps: Steps) -> tuple[Array, Array]:
    values = np.asarray(term(steps), np.float64)
    starts = owner_starts(steps.owners)
    return steps.owners[starts], np.add.reduceat(values, starts, axis=-1)


def _cells_of_steps(threshold: Any, steps: Steps) -> tuple[Array, ...]:
    called = steps.scale.called_by_owner(steps.scores, threshold, steps.owners)
    return steps.positives * called, steps.negatives * called, steps.negatives * ~called, steps.positives * ~called


def _loss_of_steps(loss: Loss, steps: Steps) -> Array:
    of_a_positive, of_a_negative = loss(steps.scores, steps.scale)
    return _lost_by(steps.positives, of_a_positive) + _lost_by(steps.negatives, of_a_negative)


def _lost_by(rows: Array, loss: Array) -> Array:
    """No rows lose nothing, even where a row would lose infinitely much."""
    return rows * np.where(rows > 0, loss, 0)


def _excess(rising: Callable[[Cells], Array], levels: Array | None, owners: Array, cells: Cells) -> Array:
    return rising(cells) if levels is None else rising(cells) - levels[owners]


def _may_cross(excess: Callable[[Array, Cells], Array], stretches: Stretches) -> Array:
    owners, start, end = stretches
    return (excess(owners, start) <= WEIGHT_SLACK) & (excess(owners, end) >= -WEIGHT_SLACK)


def _crossings(excess: Callable[[Array, Cells], Array], steps: Steps) -> Points:
    crosses = _may_cross(excess, Stretches(steps.owners, steps.before, steps.after))
    at = np.flatnonzero(crosses & (steps.positives + steps.negatives > 0))
    owners, before, after = steps.owners[at], steps.before.take(at), steps.after.take(at)
    short_by, beyond = np.maximum(-excess(owners, before), 0), excess(owners, after)
    left_out = np.where(beyond > WEIGHT_SLACK, share(beyond, short_by + beyond), 0)  # the share of the step
    taken = share(short_by, short_by + np.maximum(beyond, 0))

    def from_nearer_end(start: Array, end: Array) -> Array:  # lest a few rows be lost in the rounding of a long tie
        return np.where(left_out > 0.5, start + taken * (end - start), end + left_out * (start - end))

    cells = Cells(*map(from_nearer_end, before, after))
    return Points(owners, steps.scores[at], cells)
