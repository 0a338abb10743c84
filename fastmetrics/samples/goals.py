"""The search for the thresholds at which a metric is best."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from fastmetrics import tuning
from fastmetrics.samples.steps import Cells, Points, Steps, Stretches, owner_starts
from fastmetrics.typing import Array

COUNT_SLACK = 1e-15  # whole counts are exact, so only a formula's few roundings matter
WEIGHT_SLACK = 1e-12  # sums of weights carry roundings of their own


class Criterion(Protocol):
    """What a search needs of a threshold metric."""

    @property
    def name(self) -> str: ...

    @property
    def sign(self) -> int: ...

    def of_cells(self, cells: Cells) -> Array: ...

    def of_cells_or_nan(self, cells: Cells) -> Array: ...

    def best_between(self, start: Cells, end: Cells) -> Array | None: ...


class Limit(NamedTuple):
    """`side * (metric - bound)` must not be negative."""

    metric: Criterion
    side: int
    bound: Any
    """A number, or an array with one for each curve."""

    def is_met(self, owners: Array, cells: Cells, slack: float, defined_only: bool) -> Array:
        return np.asarray(self.side * _value(self.metric, cells, defined_only) >= self._lowest(owners, slack))

    def may_be_met(self, stretches: Stretches) -> Any:
        owners, start, end = stretches
        best = self.metric.best_between(start, end) if self.side == self.metric.sign else None
        return best is None or ~(self.side * best < self._lowest(owners, WEIGHT_SLACK))  # NaN rules nothing out

    def _lowest(self, owners: Array, slack: float) -> Any:
        return lowest_tie(self.side * (self.bound[owners] if np.ndim(self.bound) else self.bound), slack)


class Condition(Protocol):
    """What a search needs of a limit."""

    def is_met(self, owners: Array, cells: Cells, slack: float, defined_only: bool) -> Array: ...

    def may_be_met(self, stretches: Stretches) -> Any: ...


class Goal(NamedTuple):
    """Make a metric as good as the limits allow."""

    metric: Criterion
    limits: tuple[Condition, ...] = ()
    defined_only: bool = True
    """If false, an undefined value takes part with its conventional one."""

    def merit(self, owners: Array, cells: Cells, slack: float) -> Array:
        """Higher is better; NaN for a point that does not qualify."""
        merit = self.metric.sign * _value(self.metric, cells, self.defined_only)
        for limit in self.limits:
            merit = np.where(limit.is_met(owners, cells, slack, self.defined_only), merit, np.nan)
        return merit


def _value(metric: Criterion, cells: Cells, defined_only: bool) -> Array:
    return metric.of_cells_or_nan(cells) if defined_only else metric.of_cells(cells)


class Search(NamedTuple):
    """A goal, and the share by which rounding alone may part two equal values."""

    goal: Goal
    slack: float

    def promising(self, stretches: Stretches) -> Array:
        """Which stretches could hold a best threshold: those whose bound reaches the best end of any stretch."""
        owners, start, end = stretches
        metric = self.goal.metric
        promising = np.ones(len(owners), bool)
        bound = metric.best_between(start, end)
        if bound is not None:
            reached = _best_of_owner(self._observed_merit(owners, end), owners)
            promising &= ~(metric.sign * bound < lowest_tie(reached, WEIGHT_SLACK))  # NaN rules nothing out
        for limit in self.goal.limits:
            promising &= limit.may_be_met(stretches)
        return promising

    def best_of_steps(self, steps: Steps) -> Points:
        points = steps.points()
        if len(points.owners) > tuning.SEARCH_STRIDE**2:
            points = self._narrowed(points)
        return _best_by(self._observed_merit(points.owners, points.cells), points, self.slack)

    def best_of(self, points: Points) -> Points:
        """The equally best points of each curve, but for those that another beats at no cost."""
        return _best_by(self.goal.merit(points.owners, points.cells, self.slack), points, self.slack)

    def _observed_merit(self, owners: Array, cells: Cells) -> Array:
        """A score that a resample did not draw, and that calls no row, is no observed threshold."""
        return np.where(cells.called > 0, self.goal.merit(owners, cells, self.slack), np.nan)

    def _narrowed(self, points: Points) -> Points:
        """Without the strides of points that cannot hold a best one."""
        size = len(points.owners)
        firsts = np.arange(0, size, tuning.SEARCH_STRIDE)
        lasts = np.minimum(firsts + tuning.SEARCH_STRIDE, size) - 1
        strides = Stretches(points.owners[lasts], points.cells.take(firsts), points.cells.take(lasts))
        spans_two_curves = points.owners[firsts] != points.owners[lasts]
        kept = self.promising(strides) | spans_two_curves
        return points.take(np.flatnonzero(kept.repeat(tuning.SEARCH_STRIDE)[:size]))


def lowest_tie(value: Any, slack: float) -> Any:
    """The lowest number that rounding alone could have parted from `value`."""
    return value - slack * np.minimum(np.maximum(np.abs(value), 1), 1e300)


def _best_of_owner(merit: Array, owners: Array) -> Any:
    """For each entry, the highest merit of its curve. NaN if the curve has none."""
    if owners[0] == owners[-1]:
        return np.fmax.reduce(merit)
    starts = owner_starts(owners)
    best = np.empty(owners[-1] + 1)
    best[owners[starts]] = np.fmax.reduceat(merit, starts)
    return best.take(owners)


def _best_by(merit: Array, points: Points, slack: float) -> Points:
    if not len(merit):
        return points
    tied = points.take(np.flatnonzero(merit >= lowest_tie(_best_of_owner(merit, points.owners), slack)))
    return _undominated(tied) if len(tied.owners) > 1 else tied


def _undominated(tied: Points) -> Points:
    """Without a point that finds no more positives than the one before, or flags no fewer negatives than the next."""
    tp, fn, owners = tied.cells.tp, tied.cells.fn, tied.owners
    finds_more = (tp[1:] > tp[:-1]) | (fn[1:] < fn[:-1]) | (owners[1:] != owners[:-1])
    tied = tied.take(np.append(True, finds_more))
    fp, tn, owners = tied.cells.fp, tied.cells.tn, tied.owners
    flags_fewer = (fp[:-1] < fp[1:]) | (tn[:-1] > tn[1:]) | (owners[1:] != owners[:-1])
    return tied.take(np.append(flags_fewer, True))
