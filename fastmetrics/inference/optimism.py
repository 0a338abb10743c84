"""How much a table flatters a threshold that was chosen on the same rows, and intervals that allow for it.

The choice is made again in resamples of the pooled curve. Each resample flatters its own choice by some amount, judged
against the curve that it was drawn from, and the mean of those is the *optimism* (Efron, 1983).
"""

import math
from typing import NamedTuple

import numpy as np

from fastmetrics.inference.estimates import Estimate
from fastmetrics.inference.proportions import table_interval
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.cutpoints import CutpointRule
from fastmetrics.samples.pooled import Pooled, Redrawn
from fastmetrics.samples.steps import Cells
from fastmetrics.typing import Array

RESAMPLES = 250
SEED = 0
UNDERSTATEMENT = math.sqrt(2)
"""A resample's choice follows the sample's luck as well as its own, so the bootstrap finds only part of the optimism.
For a maximum on noise the two are alike and add as variances do, which gives this factor."""
SHIFTS = np.array([0, 0.5, 1])
"""Shares of the optimism. It is only an estimate, so an interval spans those of the last two."""
SHIFTED = "shifted_"
"""Before the name of the method whose interval was shifted."""


class Optimism(NamedTuple):
    """By how much each is expected to be lower in new rows."""

    sensitivity: float = 0.0
    specificity: float = 0.0

    def taken_from(self, cells: Cells, part: Array | float = 1.0) -> Cells:
        """The table that new rows are expected to give, or the one that lies this part of the way to it."""
        lost_tp = part * np.clip(self.sensitivity * cells.positives, -cells.fn, cells.tp)
        lost_tn = part * np.clip(self.specificity * cells.negatives, -cells.fp, cells.tn)
        return Cells(cells.tp - lost_tp, cells.fp + lost_tn, cells.tn - lost_tn, cells.fn + lost_tp)

    def of(self, metric: CellMetric, cells: Cells) -> float:
        """The metric of this table, less that expected of new rows."""
        found, expected = (metric.of_cells_or_nan(each).item() for each in (cells, self.taken_from(cells)))
        return 0.0 if found == expected else found - expected

    def shifted(self, found: Estimate, metric: CellMetric, cells: Cells, level: float) -> Estimate:
        """An interval that takes the threshold as given, moved as far as the table's own would move.

        `cells` are counts of independent rows, or what the rows are worth in those. The estimate stays inside.
        """
        if math.isnan(found.low) or np.isnan(metric.of_cells_or_nan(cells)):
            return found
        method = metric.robust_table_interval
        assert method is not None
        _, lows, highs, _ = table_interval(metric, self.taken_from(cells, SHIFTS), method, level)
        low = _moved(found.low, lows[0], lows[1:].min(), metric.bounds)
        high = _moved(found.high, highs[0], highs[1:].max(), metric.bounds)
        return found._replace(low=min(low, found.value), high=max(high, found.value))


def _moved(end: float, start: float, stop: float, bounds: tuple[float, float]) -> float:
    """As far as from `start` to `stop` in odds, which keeps it within the bounds. A bound itself has no odds."""
    least, most = bounds
    if end == start or not all(least < each < most for each in (end, start, stop)):
        return float(stop)
    ends = np.array([end, start, stop])
    odds = ends - least if most == math.inf else (ends - least) / (most - ends)
    moved = float(odds[0] * odds[2] / odds[1])
    return least + (moved if most == math.inf else (most - least) * moved / (1 + moved))


def optimism_of(rule: CutpointRule, curve: Pooled, chosen: Cells) -> Optimism:
    """The curve and its `chosen` table count independent rows, or what the rows are worth in those."""
    if not chosen.called:  # which calls no new row either
        return Optimism()
    curve = curve.thinned(chosen)
    resamples = Redrawn(curve, RESAMPLES, np.random.default_rng(SEED))

    def mean_luck(owners: Array, points: Array) -> Array:
        cells = resamples.cells_of_points(owners, points)
        return (np.array([cells.tpr, cells.fpr]) - resamples.rates[:, points]).mean(axis=1)

    choices = rule.choose(resamples).first_of_each()
    if not len(choices.owners):
        return Optimism()
    # At a fixed point the luck averages 0. Taking it off removes most of the resamples' own noise.
    own_point = (curve.tp + curve.fp).searchsorted(chosen.called) + 1
    luck_by_chance = mean_luck(np.arange(RESAMPLES), own_point.repeat(RESAMPLES))
    in_tpr, in_fpr = UNDERSTATEMENT * (mean_luck(choices.owners, choices.thresholds.astype(int)) - luck_by_chance)
    return Optimism(float(in_tpr), float(0 - in_fpr))
