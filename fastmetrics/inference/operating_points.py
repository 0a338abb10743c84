"""The derivative of a metric at a threshold that the rows themselves choose.

It is that at the chosen threshold, less the limit's own times the curve's slope there. A sample's curve is a staircase,
so the slope is taken over a few standard errors on either side.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.engine.arithmetic import share
from fastmetrics.inference.slopes import error_of_table, slopes_in_cells
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.cutpoints import RowsCalled
from fastmetrics.samples.goals import Goal, Limit
from fastmetrics.samples.rows import RowSample
from fastmetrics.samples.steps import Cells, Points
from fastmetrics.typing import Array

REACH = 2.0
"""Standard errors on either side."""
MOST_LOPSIDED = 3.0
"""A change on one side beyond so many times that on the other is a jump, and no slope."""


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

    owners = 0 if sample.owners is None else sample.owners
    stricter, reached = (
        sample.cells_of_calls(_calling(sample, points, of_tie)(sample.columns, owners)).called
        for of_tie in (False, True)
    )
    of_tie = share(Cells(*cells).called - stricter, reached - stricter).clip(0, 1)
    return Moves(slopes - along_the_curve * own_slopes, _calling(sample, points, of_tie))


def at_best(goal: Goal, or_none: bool, sample: RowSample, points: Points, slopes: Array, row_weights: Array) -> Moves:
    metric = goal.metric
    cells = cells_by_curve(points, sample.size)
    own_slopes = slopes_in_cells(metric.of_cells, cells, row_weights)
    best = metric.of_cells(Cells(*cells))
    moved, jumps, is_free = own_slopes.copy(), np.zeros((2, sample.size)), np.ones(sample.size, bool)

    for index, limit in enumerate(goal.limits):
        assert isinstance(limit.metric, CellMetric) and isinstance(metric, CellMetric)
        limit_slopes = slopes_in_cells(limit.metric.of_cells, cells, row_weights)
        reach = limit.side * REACH * error_of_table(limit_slopes, cells, row_weights)
        bounds = np.clip([limit.bound + reach, limit.bound - reach], *limit.metric.bounds)
        changes = []
        for bound in bounds:
            limits = (*goal.limits[:index], limit._replace(bound=bound), *goal.limits[index + 1 :])
            found = sample.best(goal._replace(limits=limits), or_none=or_none).first_of_each()
            values = np.full(sample.size, metric.worst)
            values[found.owners] = metric.of_cells(found.cells)
            changes.append(np.abs(values - best))
        slope, own_jumps = _slope_and_jumps(np.array(changes), np.abs(bounds - limit.bound))
        moved += metric.sign * limit.side * slope * limit_slopes
        jumps += own_jumps[:: metric.sign]
        is_free &= (slope == 0) & ~own_jumps.any(axis=0)

    bias = metric.sign * _optimism(goal, sample, cells, own_slopes, row_weights, is_free)
    has_point = np.bincount(points.owners, minlength=sample.size) > 0
    # The metric that asked is a function of the one that was made best.
    unit = np.abs(own_slopes).max(axis=0)
    factor = share(
        (share(slopes, unit) * share(own_slopes, unit)).sum(axis=0), (share(own_slopes, unit) ** 2).sum(axis=0)
    )
    jumps = np.abs(factor) * np.where(factor < 0, jumps[::-1], jumps)
    calls_any = Cells(*cells).called > 0
    is_called = _calling(sample, points, True)
    return Moves(
        slopes + factor * (moved - own_slopes),
        is_called if calls_any.all() else lambda rows, owners: is_called(rows, owners) & calls_any[owners],
        np.where(has_point, factor * bias, np.nan),
        jumps,
    )


def _slope_and_jumps(changes: Array, widths: Array) -> tuple[Array, Array]:
    """From how far the best value moves under a tighter limit and under a looser one, and how far those lie."""
    rates = np.where(widths > 0, changes / widths, np.inf)
    smooth = np.minimum(changes, MOST_LOPSIDED * rates.min(axis=0) * widths)
    smooth = np.where(widths > 0, smooth, 0.0)
    return share(smooth.sum(axis=0), widths.sum(axis=0)), changes - smooth


def _optimism(goal: Goal, sample: RowSample, cells: Array, slopes: Array, row_weights: Array, is_free: Array) -> Array:
    """By how much the best of many noisy values overstates the true best.

    Near its top the metric is a parabola plus a random walk. If it falls by `drop` across a stretch along which the walk
    has a variance v, its highest point is raised by about (v^2 / (4 drop))^(1/3) (Groeneboom, 1989).
    """
    metric = goal.metric
    per_positive, per_negative = slopes[0] - slopes[3], slopes[1] - slopes[2]
    is_peak = is_free & (np.sign(per_positive) * np.sign(per_negative) < 0)
    if not is_peak.any():
        return np.zeros(sample.size)
    drop = REACH * error_of_table(slopes, cells, row_weights)
    near_the_top = (*goal.limits, Limit(metric, metric.sign, metric.of_cells(Cells(*cells)) - metric.sign * drop))
    strictest, most_lenient = (
        cells_by_curve(sample.best(Goal(RowsCalled(better=way), near_the_top)).first_of_each(), sample.size, cells)
        for way in ("lower", "higher")
    )
    pulls = np.array([per_positive, per_negative])
    variance = ((pulls * (most_lenient - strictest)[:2]) * (pulls * row_weights.T)).sum(axis=0)
    return np.where(is_peak, np.cbrt(share(variance**2, 4 * drop)), 0.0)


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
