"""How much a result changes the odds or the chance of the condition."""

import math
from typing import Any

from fastmetrics.engine.areas import share
from fastmetrics.metrics.cell_metric import CellMetric, Ratio
from fastmetrics.metrics.undefined import CALLED_POSITIVE, POSITIVES
from fastmetrics.samples.steps import Cells


class PositiveLikelihoodRatio(Ratio):
    name = "lr_pos"

    def formula(self, cells: Cells) -> Any:
        return cells.tp * cells.negatives / (cells.fp * cells.positives)

    def log_variance(self, cells: Cells) -> Any:
        return 1 / cells.tp - 1 / cells.positives + 1 / cells.fp - 1 / cells.negatives


class NegativeLikelihoodRatio(Ratio):
    name = "lr_neg"
    better = "lower"

    def formula(self, cells: Cells) -> Any:
        return cells.fn * cells.negatives / (cells.tn * cells.positives)

    def log_variance(self, cells: Cells) -> Any:
        return 1 / cells.fn - 1 / cells.positives + 1 / cells.tn - 1 / cells.negatives


class DiagnosticOddsRatio(Ratio):
    name = "dor"
    is_symmetric = True

    def formula(self, cells: Cells) -> Any:
        return cells.tp * cells.tn / (cells.fp * cells.fn)

    def log_variance(self, cells: Cells) -> Any:
        return 1 / cells.tp + 1 / cells.fp + 1 / cells.tn + 1 / cells.fn


class Lift(CellMetric):
    name = "lift"
    bounds = (0.0, math.inf)
    needs = (POSITIVES, CALLED_POSITIVE)
    is_monotone = True
    multiplies_cells = True

    def formula(self, cells: Cells) -> Any:
        return share(cells.tp * cells.rows, cells.called * cells.positives)
