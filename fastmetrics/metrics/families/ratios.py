"""How much a result changes the odds or the chance of the condition."""

import math
from typing import Any

from fastmetrics.engine.areas import share
from fastmetrics.metrics.cell_metric import CellMetric, Ratio
from fastmetrics.metrics.undefined import CALLED_POSITIVE, POSITIVES
from fastmetrics.samples.steps import Cells


class LikelihoodRatio(Ratio):
    """The share of the positives that have some result, over that of the negatives."""

    score_form = "ratio_of_shares"

    def counts_by_class(self, cells: Cells) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
        """The rows with that result and without it: among the positives, and then among the negatives."""
        raise NotImplementedError


class PositiveLikelihoodRatio(LikelihoodRatio):
    name = "lr_pos"

    def counts_by_class(self, cells: Cells) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
        return (cells.tp, cells.fn), (cells.fp, cells.tn)

    def formula(self, cells: Cells) -> Any:
        return cells.tp * cells.negatives / (cells.fp * cells.positives)

    def log_variance(self, cells: Cells) -> Any:
        return 1 / cells.tp - 1 / cells.positives + 1 / cells.fp - 1 / cells.negatives


class NegativeLikelihoodRatio(LikelihoodRatio):
    name = "lr_neg"
    better = "lower"

    def counts_by_class(self, cells: Cells) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
        return (cells.fn, cells.tp), (cells.tn, cells.fp)

    def formula(self, cells: Cells) -> Any:
        return cells.fn * cells.negatives / (cells.tn * cells.positives)

    def log_variance(self, cells: Cells) -> Any:
        return 1 / cells.fn - 1 / cells.positives + 1 / cells.tn - 1 / cells.negatives


class DiagnosticOddsRatio(Ratio):
    name = "dor"
    score_form = "odds_ratio"
    is_symmetric = True

    def formula(self, cells: Cells) -> Any:
        return cells.tp * cells.tn / (cells.fp * cells.fn)

    def log_variance(self, cells: Cells) -> Any:
        return 1 / cells.tp + 1 / cells.fp + 1 / cells.tn + 1 / cells.fn


class Lift(CellMetric):
    name = "lift"
    score_form = "monotone"
    bounds = (0.0, math.inf)
    needs = (POSITIVES, CALLED_POSITIVE)
    is_monotone = True
    multiplies_cells = True

    def formula(self, cells: Cells) -> Any:
        return share(cells.tp * cells.rows, cells.called * cells.positives)
