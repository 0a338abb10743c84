"""The derivative of a metric at a threshold that the rows themselves choose.

It is that at the chosen threshold, less the limit's own times the curve's slope there. A sample's curve is a staircase,
so the slope is taken over a few standard errors on either side.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.engine.arithmetic import share
from fastmetrics.inference.ends import bias_of_a_row
from fastmetrics.inference.score_intervals import wilson_end
from fastmetrics.inference.slopes import error_of_table, slopes_in_cells, weights_in_cells
from fastmetrics.metrics.cell_metric import CellMetric, Proportion
from fastmetrics.metrics.cutpoints import RowsCalled
from fastmetrics.metrics.families.proportions import PredictiveValue
from fastmetrics.samples.goals import WEIGHT_SLACK, Condition, Criterion, Goal, Limit
from fastmetrics.samples.rows import RowSample
from fastmetrics.samples.steps import Cells, Points, Stretches
from fastmetrics.typing import Array

# The constants are set by the coverage study.
REACH = 2.0
"""Standard errors on either side."""
MOST_LOPSIDED = 5.0
"""A change on one side beyond so many times that on the other is a jump, and no slope."""
MOST_LOPSIDED_WHERE_FLAT = 2.0
"""The same for a predictive value, whose curve may run along the limit."""
FEWEST_TIED = 2.5
STEEPER_IN_THE_TAIL = 2.0
"""Times the slope that the last rows show."""
FAR_REACH = 3.0
"""Standard errors that hardly any of many curves pass."""
FURTHER_SHORT = 1.5
"""Times the shortfall of the curves within that reach, since the few beyond it fall short the most."""


class Moves(NamedTuple):
    """How a metric at one point of each curve moves with the rows."""

    slopes: Array
    """In the four cells."""
    called: Callable[[Columns, Any], Any]
    """From some rows and their curves, the share of each that is called."""
    bias: Any = 0.0
    jumps: Any = 0.0
    slight_biases: Any = 0.0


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
    start, end = Cells.at_ends(sample.totals())
    before = cells_by_curve(sample.crossing(rising, level - reach), sample.size, np.array(start))
    after = cells_by_curve(sample.crossing(rising, level + reach), sample.size, np.array(end))
    along_the_curve = share((slopes * (after - before)).sum(axis=0), (own_slopes * (after - before)).sum(axis=0))

    stricter, reached = (_table_of(sample, points, of_tie).called for of_tie in (False, True))
    of_tie = share(Cells(*cells).called - stricter, reached - stricter).clip(0, 1)
    return Moves(slopes - along_the_curve * own_slopes, _calling(sample, points, of_tie))


class _Peak:
    """The best point of each curve under a goal. Figures are NaN or 0 for a curve that has none."""

    def __init__(self, goal: Goal, or_none: bool, sample: RowSample, points: Points, row_weights: Array) -> None:
        self.goal, self.sample, self.points, self.row_weights = goal, sample, points, row_weights
        self._or_none = or_none
        self.cells = cells_by_curve(points, sample.size)
        self.value = np.full(sample.size, np.nan)
        self.value[points.owners] = goal.metric.of_cells(points.cells)
        self.slopes = self.slopes_of(goal.metric)
        self.reach = self.reach_of(self.slopes)

    def slopes_of(self, metric: Criterion) -> Array:
        return np.where(np.isnan(self.value), 0.0, slopes_in_cells(metric.of_cells, self.cells, self.row_weights))

    def reach_of(self, slopes: Array) -> Array:
        return REACH * error_of_table(slopes, self.cells, self.row_weights)

    def goal_with(self, old: Limit, new: Condition) -> Goal:
        return self.goal._replace(limits=tuple(new if limit is old else limit for limit in self.goal.limits))

    def with_limit(self, old: Limit, new: Condition) -> "_Peak":
        goal = self.goal_with(old, new)
        points = self.sample.best(goal, or_none=self._or_none).first_of_each()
        return _Peak(goal, self._or_none, self.sample, points, self.row_weights)

    def step_of_tie(self) -> Array:
        """How far the metric moved at this score, if several rows tie there."""
        stricter = _table_of(self.sample, self.points, with_tie=False)
        tied = share(self.cells[:2] - stricter[:2], self.row_weights.T).sum(axis=0)
        return np.where(tied > FEWEST_TIED, np.abs(self.value - self.goal.metric.of_cells(stricter)), 0.0)


def at_best(goal: Goal, or_none: bool, sample: RowSample, points: Points, slopes: Array, row_weights: Array) -> Moves:
    """`slopes` are those of the metric that asked, which is a function of the one that was made best."""
    peak = _Peak(goal, or_none, sample, points, row_weights)
    assert isinstance(goal.metric, CellMetric)
    by_limits, jumps = np.zeros_like(slopes), np.zeros((2, sample.size))
    luck, flattery, shortfall = np.zeros((3, sample.size))
    for limit in goal.limits:
        assert isinstance(limit, Limit)
        its_slopes = peak.slopes_of(limit.metric)
        by_limit, its_jumps = _pull_of_limit(peak, limit, its_slopes)
        by_limits += by_limit
        jumps += its_jumps
        luck += _luck(peak, limit, its_jumps)
        flattery += _worth_of_last_row(peak, its_slopes) * by_limit.any(axis=0)
        shortfall += _short_of_an_end(peak, limit)
    variance_by_limits = error_of_table(by_limits, peak.cells, row_weights) ** 2 + luck**2
    flattery += bias_of_a_row(peak.value, variance_by_limits, goal.metric)

    pulls = _pulls_of(peak.slopes)
    is_free = ~by_limits.any(axis=0) & ~jumps.any(axis=0)
    is_summit = is_free & (np.sign(pulls).prod(axis=0) < 0)
    bias = np.zeros(sample.size)
    if is_summit.any():
        bias = np.where(is_summit, goal.metric.sign * _optimism(peak, pulls), 0.0)
        jumps += is_summit * np.abs(pulls * row_weights.T).max(axis=0) / 4  # the top moves by whole rows

    factor = _multiple(slopes, peak.slopes)
    is_called, calls_any = _calling(sample, points, True), Cells(*peak.cells).called > 0
    return Moves(
        slopes + factor * by_limits,
        is_called if calls_any.all() else lambda rows, owners: is_called(rows, owners) & calls_any[owners],
        factor * bias,
        np.abs(factor) * np.where(factor < 0, jumps[::-1], jumps),
        factor * goal.metric.sign * np.array([flattery, -shortfall]),
    )


def _pulls_of(slopes: Array) -> Array:
    """The change from calling a positive, and a negative."""
    return np.asarray(slopes[:2] - slopes[:1:-1])


def _multiple(slopes: Array, of: Array) -> Array:
    """How many times those slopes these are; 1 where there are none."""
    largest = np.abs(of).argmax(axis=0)[None]
    one, other = (np.take_along_axis(each, largest, axis=0)[0] for each in (slopes, of))
    return np.where(other == 0, 1.0, one / other)


def _pull_of_limit(peak: _Peak, limit: Limit, slopes: Array) -> tuple[Array, Array]:
    """What a limit adds to the slopes in the cells and to the jumps, from how the best value moves with its bound."""
    metric = peak.goal.metric
    assert isinstance(metric, CellMetric)
    window = _window_of(peak, limit, slopes)
    tighter, looser = (peak.with_limit(limit, other) for other in window.limits)
    found = np.array([peak.value, tighter.value, looser.value])
    values = np.where(np.isnan(found), metric.worst, found)
    changes = np.where(values[1:] == values[0], 0.0, np.abs(values[1:] - values[0]))

    # A change is a jump if a tie or two make it, if it leaves no threshold, or if it is far steeper than the other.
    widths = window.widths
    is_coarse = 2 * looser.step_of_tie() > changes.mean(axis=0)
    is_seen = (widths > 0) & ~np.isnan(found[1:] + peak.value) & ~is_coarse
    least_rate = np.where(is_seen, changes / widths, np.inf).min(axis=0)
    smooth = np.where(is_seen, np.minimum(changes, window.most_lopsided * least_rate * widths), 0.0)
    slope = share(smooth.sum(axis=0), (widths * is_seen).sum(axis=0))

    more_doubt_there = np.fmax(np.array([tighter.reach, looser.reach]) - peak.reach, 0)
    jumps = (changes - smooth) * (1 + share(more_doubt_there * (changes > 0), changes))
    jumps += slope * (peak.reach_of(slopes) - peak.reach_of(slopes * (peak.cells > 0)))  # which an empty cell hides
    jumps[0] += STEEPER_IN_THE_TAIL * slope * (window.reach - widths[0])  # past the last row, no curve is seen
    return metric.sign * limit.side * slope * slopes, jumps[:: metric.sign]


def _luck(peak: _Peak, limit: Limit, jumps: Array) -> Any:
    """How much of the value may rest on a run of rows that meets a predictive value's limit by chance."""
    if not isinstance(limit.metric, PredictiveValue):
        return 0.0
    _, misses = limit.metric.hits_and_misses(Cells(*share(peak.cells, weights_in_cells(peak.row_weights))))
    return jumps[:: peak.goal.metric.sign][0] / (1 + misses)


def _worth_of_last_row(peak: _Peak, slopes_of_limit: Array) -> Array:
    """A limit on one class stops right at a row of that class, so the table holds one more of them than its share."""
    is_counted = _pulls_of(slopes_of_limit) != 0
    is_counted_alone = is_counted & ~is_counted[::-1]
    return np.asarray(np.abs(_pulls_of(peak.slopes) * peak.row_weights.T * is_counted_alone).sum(axis=0))


def _short_of_an_end(peak: _Peak, limit: Limit) -> Any:
    """Calling all rows or none may truly meet a predictive value's limit. A sample can miss that, but not beat it."""
    if not (isinstance(limit.metric, PredictiveValue) and limit.metric.counts_rows):
        return 0.0
    goal = peak.goal_with(limit, _WilsonLimit(limit.metric, limit.bound, FAR_REACH, peak.row_weights.mean(axis=1)))
    curves = np.arange(peak.sample.size)
    at_an_end = np.fmax(*(goal.merit(curves, end, WEIGHT_SLACK) for end in Cells.at_ends(peak.sample.totals())))
    return FURTHER_SHORT * np.fmax(at_an_end - goal.metric.sign * peak.value, 0)


class _Window(NamedTuple):
    """How far chance may move a limit."""

    reach: Array
    widths: Array
    """How much of that lies among the rows, on the tighter side and on the looser."""
    limits: list[Condition]
    """At those two ends."""
    most_lopsided: float = MOST_LOPSIDED


def _window_of(peak: _Peak, limit: Limit, slopes: Array) -> _Window:
    metric, bound = limit.metric, limit.bound
    assert isinstance(metric, CellMetric)
    reach = peak.reach_of(slopes)
    if isinstance(metric, PredictiveValue) and metric.counts_rows:
        limits: list[Condition] = [
            _WilsonLimit(metric, bound, z, peak.row_weights.mean(axis=1)) for z in (-REACH, REACH)
        ]
        return _Window(reach, np.array([reach, reach]), limits, MOST_LOPSIDED_WHERE_FLAT)
    if isinstance(metric, Proportion) and metric.counts_rows:  # ties may hold the chosen point far from the bound
        rows = sum(metric.hits_and_misses(Cells(*share(peak.cells, weights_in_cells(peak.row_weights)))))
        reach = np.maximum(reach, REACH * np.sqrt(share(bound * (1 - bound) * (rows > 0), rows)))
    bounds = (bound + limit.side * np.array([reach, -reach])).clip(*metric.bounds)
    widths = np.abs(bounds - bound)
    has_no_mistake = metric.of_cells(Cells(*peak.cells)) == max(metric.bounds, key=metric.merit)
    widths[0, has_no_mistake] = 0
    return _Window(reach, widths, [limit._replace(bound=each) for each in bounds])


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


def _optimism(peak: _Peak, pulls: Array) -> Array:
    """By how much the best of many noisy values overstates the true best.

    Near its top the metric is a parabola plus a random walk. If it falls by `drop` across a stretch along which the
    walk has a variance v, its highest point is raised by about (v^2 / (4 drop))^(1/3) (Groeneboom, 1989).
    """
    goal, sample, cells, drop = peak.goal, peak.sample, peak.cells, peak.reach
    near_the_top = (*goal.limits, Limit(goal.metric, goal.metric.sign, peak.value - goal.metric.sign * drop))
    strictest, most_lenient = (
        cells_by_curve(sample.best(Goal(RowsCalled(better=way), near_the_top)).first_of_each(), sample.size, cells)
        for way in ("lower", "higher")
    )
    variance = ((pulls * (most_lenient - strictest)[:2]) * (pulls * peak.row_weights.T)).sum(axis=0)
    return np.asarray(np.cbrt(share(variance**2, 4 * drop)))


def _table_of(sample: RowSample, points: Points, with_tie: bool) -> Cells:
    return sample.cells_when(_calling(sample, points, with_tie))


def _calling(sample: RowSample, points: Points, of_tie: Any) -> Callable[[Columns, Any], Array]:
    """Rows stricter than their curve's point are called, and of those that tie with it all, none or this share."""
    scores = np.zeros(sample.size, sample.scale.dtype)
    scores[points.owners] = points.thresholds
    is_higher = sample.scale.direction == "higher"
    is_stricter, reaches = (np.greater, np.greater_equal) if is_higher else (np.less, np.less_equal)

    def called(rows: Columns, owners: Any) -> Array:
        own = scores[owners]
        if not np.ndim(of_tie):
            return np.asarray((reaches if of_tie else is_stricter)(rows.scores, own))
        return np.asarray(is_stricter(rows.scores, own) + (rows.scores == own) * of_tie[owners])

    return called
