"""How far apart the two classes lie, read at one telling point of the ROC curve."""

from typing import Any

import numpy as np

from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.families.agreement import Youden
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.undefined import BOTH_CLASSES
from fastmetrics.samples.goals import Goal
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.steps import Cells
from fastmetrics.typing import Array


class _DistanceFromChance(CellMetric):
    """Youden's index on either side of the diagonal."""

    # On noise its true value is 0, which an interval on a scale that ends there would never reach.
    bounds = Youden.bounds

    def formula(self, cells: Cells) -> Any:
        return np.abs(Youden().formula(cells))

    def best_between(self, start: Cells, end: Cells) -> Array:
        positives_first = Cells(end.tp, start.fp, start.tn, end.fn)
        negatives_first = Cells(start.tp, end.fp, end.tn, start.fn)
        return np.maximum(self.of_cells(positives_first), self.of_cells(negatives_first))


class KolmogorovSmirnov(Metric):
    name = "ks"
    is_symmetric = True
    needs = BOTH_CLASSES

    def compute(self, sample: Sample) -> Array:
        distance = _DistanceFromChance()
        widest = sample.best(Goal(distance, defined_only=False)).first_of_each()
        values = np.zeros(sample.size)
        values[widest.owners] = distance.of_cells(widest.cells)
        return np.where(sample.totals().all(axis=1), values, 0.0)

    @property
    def maximum_of(self) -> CellMetric:
        return _DistanceFromChance()


class EqualErrorRate(Metric):
    name = "eer"
    is_symmetric = True
    better = "lower"
    needs = BOTH_CLASSES

    def compute(self, sample: Sample) -> Array:
        equal = sample.crossing(_excess_of_false_alarms)
        values = np.zeros(sample.size)
        values[equal.owners] = equal.cells.fpr
        return np.where(sample.totals().all(axis=1), values, 0.5)


def _excess_of_false_alarms(cells: Cells) -> Array:
    return cells.fpr - cells.fnr
