"""The derivative of a metric at a threshold that the rows themselves choose.

It is that at the chosen threshold, less the limit's own times the curve's slope there. A sample's curve is a staircase,
so the slope is taken over a few standard errors on either side.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.engine.arithmetic import share
from fastmetrics.inference.score_intervals import wilson_end
from fastmetrics.inference.slopes import error_of_table, slopes_in_cells, weights_in_cells
from fastmetrics.metrics.cell_metric import CellMetric, Proportion
from fastmetrics.metrics.cutpoints import RowsCalled
from fastmetrics.metrics.families.proportions import PredictiveValue
from fastmetrics.samples.goals import WEIGHT_SLACK, Condition, Criterion, Goal, Limit
from fastmetrics.samples.rows import RowSample
from fastmetrics.samples.steps import Cells, Points, Stretches
from fastmetrics.typing import Array

REACH = 2.0
"""Standard errors on either side."""
MOST_LOPSIDED = 2.0
"""A change on one side beyond so many times that on the other is a jump, and no slope."""
FEWEST_TIED = 2.5
STEEPER_IN_THE_TAIL = 2.0
"""Times the slope that the last rows show. These constants are set by the coverage study."""


class Moves(NamedTuple):
    """How a metric at one point of each curve moves with the rows."""

    slopes: Array
    """In the four cells."""
    called: Callable[[Columns, Any], Any]
    """From some rows and their curves, the share of each that is called."""
    bias: Any = 0.0
    jumps: Any = 0.0


def cells_by_curve(points: Points, size: int, otherwise: Any = 0.0) -> Array:
    cells = np.zeros((4, size)) + otherwise
    cells[:, points.owners] = points.cells
    return cells


def at_crossing(
    rising: Callable[[Cells], Array], sample: RowSample, points: Points, slopes: Array, row_weights: Array
) -> Moves:
    cells = cells_by_curve(points, sample.size)
    own_slopes = slopes_in_cells(rising, cells, row_weights)
    level, reach = rising(Cells(*cells)), REACH * error_of_table(own_slopes, cells, row_weights)
    totals = sample.totals()
    start, end = Cells.between(0 * totals, totals), Cells.between(totals, 0 * totals)
    before = cells_by_curve(sample.crossing(rising, level - reach), sample.size, np.array(start))
    after = cells_by_curve(sample.crossing(rising, level + reach), sample.size, np.array(end))
    along_the_curve = share((slopes * (after - before)).sum(axis=0), (own_slopes * (after - before)).sum(axis=0))

    stricter, reached = (_table_of(sample, points, of_tie).called for of_tie in (False, True))
    of_tie = share(Cells(*cells).called - stricter, reached - stricter).clip(0, 1)
    return Moves(slopes - along_the_curve * own_slopes, _calling(sample, points, of_tie))


class _Peak(NamedTuple):
    """The best point of each curve under a goal."""

    goal: Goal
    or_none: bool
    sample: RowSample
    cells: Array
    row_weights: Array

    def slopes_of(self, metric: Criterion) -> Array:
        return slopes_in_cells(metric.of_cells, self.cells, self.row_weights)

    def reach_of(self, slopes: Array) -> Array:
        return REACH * error_of_table(slopes, self.cells, self.row_weights)

    def with_limit(self, old: Limit, new: Condition) -> tuple[Array, Array]:
        """The best values with one limit in another's place, NaN where no threshold meets them; and their reach."""
        limits = tuple(new if limit is old else limit for limit in self.goal.limits)
        found = self.sample.best(self.goal._replace(limits=limits), or_none=self.or_none).first_of_each()
        there = self._replace(cells=cells_by_curve(found, self.sample.size, self.cells))
        return _values_at(found, self.goal.metric, self.sample.size), there.reach_of(there.slopes_of(self.goal.metric))


def _values_at(points: Points, metric: Criterion, size: int) -> Array:
    values = np.full(size, np.nan)
    values[points.owners] = metric.of_cells(points.cells)
    return values


def at_best(goal: Goal, or_none: bool, sample: RowSample, points: Points, slopes: Array, row_weights: Array) -> Moves:
    """`slopes` are those of the metric that asked, which is a function of the one that was made best."""
    peak = _Peak(goal, or_none, sample, cells_by_curve(points, sample.size), row_weights)
    best = _values_at(points, goal.metric, sample.size)
    own_slopes = np.where(np.isnan(best), 0.0, peak.slopes_of(goal.metric))
    by_limits, jumps = np.zeros_like(slopes), np.zeros((2, sample.size))
    for limit in goal.limits:
        assert isinstance(limit, Limit)
        by_limit, its_jumps = _pull_of_limit(peak, limit, best, _step_of_tie(peak, points, best))
        by_limits += by_limit
        jumps += its_jumps

    pulls = own_slopes[:2] - own_slopes[:1:-1]  # of calling a positive, and a negative
    is_free = ~by_limits.any(axis=0) & ~jumps.any(axis=0)
    is_summit = is_free & (np.sign(pulls).prod(axis=0) < 0)
    bias = np.zeros(sample.size)
    if is_summit.any():
        bias = np.where(is_summit, goal.metric.sign * _optimism(peak, best, own_slopes, pulls), 0.0)
        jumps += is_summit * np.abs(pulls * row_weights.T).max(axis=0) / 4  # the top moves by whole rows

    factor = _multiple(slopes, own_slopes)
    is_called, calls_any = _calling(sample, points, True), Cells(*peak.cells).called > 0
    return Moves(
        slopes + factor * by_limits,
        is_called if calls_any.all() else lambda rows, owners: is_called(rows, owners) & calls_any[owners],
        factor * bias,
        np.abs(factor) * np.where(factor < 0, jumps[::-1], jumps),
    )


def _multiple(slopes: Array, of: Array) -> Array:
    """How many times those slopes these are; 1 where there are none."""
    largest = np.abs(of).argmax(axis=0)[None]
    one, other = (np.take_along_axis(each, largest, axis=0)[0] for each in (slopes, of))
    return np.where(other == 0, 1.0, one / other)


def _step_of_tie(peak: _Peak, points: Points, best: Array) -> Array:
    """How far the metric moved at the chosen score, if several rows tie there."""
    stricter = _table_of(peak.sample, points, with_tie=False)
    tied = share(peak.cells[:2] - stricter[:2], peak.row_weights.T).sum(axis=0)
    return np.where(tied > FEWEST_TIED, np.abs(best - peak.goal.metric.of_cells(stricter)), 0.0)


def _pull_of_limit(peak: _Peak, limit: Limit, best: Array, step_of_tie: Array) -> tuple[Array, Array]:
    """What a limit adds to the slopes in the cells and to the jumps, from how the best value moves with its bound."""
    metric = peak.goal.metric
    assert isinstance(metric, CellMetric)
    slopes = np.where(np.isnan(best), 0.0, peak.slopes_of(limit.metric))
    reach, widths, tighter_and_looser = _either_side(peak, limit, slopes)
    moved, reaches = zip(*(peak.with_limit(limit, other) for other in tighter_and_looser))
    found = np.array([best, *moved])
    values = np.where(np.isnan(found), metric.worst, found)
    changes = np.where(values[1:] == values[0], 0.0, np.abs(values[1:] - values[0]))

    # A change is a jump if a tie or two make it, if it leaves no threshold, or if it is far steeper than the other.
    is_seen = (widths > 0) & ~np.isnan(found[1:] + best) & ~(2 * step_of_tie > changes.mean(axis=0))
    least_rate = np.where(is_seen, changes / widths, np.inf).min(axis=0)
    smooth = np.where(is_seen, np.minimum(changes, MOST_LOPSIDED * least_rate * widths), 0.0)
    slope = share(smooth.sum(axis=0), (widths * is_seen).sum(axis=0))
    more_doubt_there = np.fmax(np.array(reaches) - peak.reach_of(peak.slopes_of(metric)), 0)
    jumps = (changes - smooth) * (1 + share(more_doubt_there * (changes > 0), changes))
    jumps += slope * (peak.reach_of(slopes) - peak.reach_of(slopes * (peak.cells > 0)))  # as empty cells hide it
    jumps[0] += STEEPER_IN_THE_TAIL * slope * (reach - widths[0])  # past the last row, the curve cannot be seen
    return metric.sign * limit.side * slope * slopes, jumps[:: metric.sign]


def _either_side(peak: _Peak, limit: Limit, slopes: Array) -> tuple[Array, Array, list[Condition]]:
    """How far chance may move a limit; how much of that lies among the rows on each side; and the limits there."""
    metric, cells = limit.metric, Cells(*peak.cells)
    assert isinstance(metric, CellMetric)
    reach = peak.reach_of(slopes)
    if isinstance(metric, PredictiveValue) and metric.counts_rows:
        row_weights = peak.row_weights.mean(axis=1)
        return (
            reach,
            np.array([reach, reach]),
            [_WilsonLimit(metric, limit.bound, z, row_weights) for z in (-REACH, REACH)],
        )
    if isinstance(metric, Proportion) and metric.counts_rows:  # ties may hold the chosen point far from the bound
        rows = sum(metric.hits_and_misses(Cells(*share(peak.cells, weights_in_cells(peak.row_weights)))))
        reach = np.maximum(reach, REACH * np.sqrt(share(limit.bound * (1 - limit.bound) * (rows > 0), rows)))
    bounds = (limit.bound + limit.side * np.array([reach, -reach])).clip(*metric.bounds)
    widths = np.abs(bounds - limit.bound)
    has_no_mistake = metric.of_cells(cells) == max(metric.bounds, key=metric.merit)
    widths[0, has_no_mistake] = 0
    return reach, widths, [limit._replace(bound=bound) for bound in bounds]


class _WilsonLimit(NamedTuple):
    """On an end of a predictive value's interval. Its error grows as the rows that it is a share of run out."""

    metric: PredictiveValue
    bound: float
    z: float
    row_weights: Array

    def is_met(self, owners: Array, cells: Cells, slack: float, defined_only: bool) -> Array:
        hits, misses = (each / self.row_weights[owners] for each in self.metric.hits_and_misses(cells))
        return np.asarray((wilson_end(hits, misses, self.z) >= self.bound - slack) & (hits + misses > 0))

    def may_be_met(self, stretches: Stretches) -> Array:
        owners, start, end = stretches
        hits, misses = self.metric.hits_and_misses(Cells(end.tp, start.fp, start.tn, end.fn))
        return np.asarray(
            wilson_end(hits / self.row_weights[owners], misses / self.row_weights[owners], self.z)
            >= self.bound - WEIGHT_SLACK
        )


def _optimism(peak: _Peak, best: Array, slopes: Array, pulls: Array) -> Array:
    """By how much the best of many noisy values overstates the true best.

    Near its top the metric is a parabola plus a random walk. If it falls by `drop` across a stretch along which the
    walk has a variance v, its highest point is raised by about (v^2 / (4 drop))^(1/3) (Groeneboom, 1989).
    """
    goal, _, sample, cells, row_weights = peak
    drop = peak.reach_of(slopes)
    near_the_top = (*goal.limits, Limit(goal.metric, goal.metric.sign, best - goal.metric.sign * drop))
    strictest, most_lenient = (
        cells_by_curve(sample.best(Goal(RowsCalled(better=way), near_the_top)).first_of_each(), sample.size, cells)
        for way in ("lower", "higher")
    )
    variance = ((pulls * (most_lenient - strictest)[:2]) * (pulls * row_weights.T)).sum(axis=0)
    return np.asarray(np.cbrt(share(variance**2, 4 * drop)))


def _table_of(sample: RowSample, points: Points, with_tie: bool) -> Cells:
    owners = 0 if sample.owners is None else sample.owners
    return sample.cells_of_calls(_calling(sample, points, with_tie)(sample.columns, owners))


def _calling(sample: RowSample, points: Points, of_tie: Any) -> Callable[[Columns, Any], Array]:
    """Rows stricter than their curve's point are called, and of those that tie with it all, none or this share."""
    scores = np.zeros(sample.size, sample.scale.dtype)
    scores[points.owners] = points.thresholds
    is_stricter = np.greater if sample.scale.direction == "higher" else np.less

    def called(rows: Columns, owners: Any) -> Array:
        own = scores[owners]
        return np.asarray(
            is_stricter(rows.scores, own) + (rows.scores == own) * (of_tie[owners] if np.ndim(of_tie) else of_tie)
        )

    return called
