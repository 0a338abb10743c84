"""One number for the whole 2x2 table."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmetrics.engine.arithmetic import share
from fastmetrics.metrics import multiclass
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.metric import require
from fastmetrics.metrics.undefined import ANY_POSITIVE, BOTH_CLASSES, CALLED_NEGATIVE, CALLED_POSITIVE, Margin
from fastmetrics.samples.steps import Cells

POWERS = {"linear": 1, "quadratic": 2}
TWO_CLASSES_ANYWHERE = Margin(
    lambda cells: cells.fp + cells.fn + np.minimum(cells.tp, cells.tn), "all labels and predictions are one class"
)


class BalancedAccuracy(CellMetric):
    name = "balanced_accuracy"
    score_form = "sum_of_shares"
    multiclass_form = multiclass.BALANCED_ACCURACY
    is_symmetric = True
    needs = BOTH_CLASSES
    is_monotone = True

    def formula(self, cells: Cells) -> Any:
        return (cells.tpr + cells.tnr) / 2


class Youden(CellMetric):
    name = "youden"
    score_form = "sum_of_shares"
    is_symmetric = True
    bounds = (-1.0, 1.0)
    needs = BOTH_CLASSES
    is_monotone = True

    def formula(self, cells: Cells) -> Any:
        return cells.tpr + cells.tnr - 1


class CornerDistance(CellMetric):
    name = "corner_distance"
    score_form = "monotone"
    is_symmetric = True
    bounds = (0.0, math.sqrt(2))
    better = "lower"
    needs = BOTH_CLASSES
    is_monotone = True

    def formula(self, cells: Cells) -> Any:
        return np.hypot(1 - cells.tpr, 1 - cells.tnr)


def f_score(cells: Cells, beta: float) -> Any:
    recall_weight = beta * beta
    hits = (1 + recall_weight) * cells.tp
    return share(hits, hits + cells.fp + recall_weight * cells.fn)


class F1(CellMetric):
    name = "f1"
    aliases = ("dice",)
    score_form = "overlap"
    needs = (ANY_POSITIVE,)
    is_monotone = True

    def formula(self, cells: Cells) -> Any:
        return f_score(cells, 1)


@dataclass(frozen=True)
class FBeta(CellMetric):
    name = "fbeta"
    score_form = "monotone"
    needs = (ANY_POSITIVE,)
    is_monotone = True

    beta: float

    def __post_init__(self) -> None:
        require(self, "beta", 1e-3 <= self.beta <= 1e3, "a number from 0.001 to 1000, as in f2 or f0.5")

    def formula(self, cells: Cells) -> Any:
        return f_score(cells, self.beta)


class Matthews(CellMetric):
    name = "mcc"
    score_form = "monotone"
    multiclass_form = multiclass.MATTHEWS
    is_symmetric = True
    bounds = (-1.0, 1.0)
    needs = (*BOTH_CLASSES, CALLED_POSITIVE, CALLED_NEGATIVE)
    is_monotone = True
    multiplies_cells = True

    def formula(self, cells: Cells) -> Any:
        tp, fp, tn, fn = cells
        spread = np.sqrt((tp + fp) * (tn + fn) * (cells.positives * cells.negatives))
        return np.clip(share(tp * tn - fp * fn, spread), -1, 1)


@dataclass(frozen=True)
class Kappa(CellMetric):
    name = "kappa"
    score_form = "monotone"
    multiclass_form = multiclass.KAPPA
    is_symmetric = True
    bounds = (-1.0, 1.0)
    needs = (TWO_CLASSES_ANYWHERE,)
    is_monotone = True
    multiplies_cells = True

    weights: str | None = None
    """They change nothing between two classes, which are always one step apart."""

    def __post_init__(self) -> None:
        require(self, "weights", self.weights in (None, *POWERS), " or ".join(POWERS))

    @property
    def power_of_distance(self) -> int | None:
        return POWERS[self.weights] if self.weights and self.where is None else None

    def formula(self, cells: Cells) -> Any:
        tp, fp, tn, fn = cells
        disagreement_by_chance = (tp + fp) * cells.negatives + cells.positives * (fn + tn)
        return share(2 * (tp * tn - fp * fn), disagreement_by_chance)
