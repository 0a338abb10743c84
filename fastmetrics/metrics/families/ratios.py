"""How much a result changes the odds or the chance of the condition."""

import math
from typing import Any

from fastmetrics.engine.arithmetic import share
from fastmetrics.metrics.cell_metric import CellMetric, Ratio
from fastmetrics.metrics.undefined import CALLED_POSITIVE, POSITIVES
from fastmetrics.samples.steps import Cells


class LikelihoodRatio(Ratio):
    """The share of the positives that have some result, over that of the negatives."""

    score_form = "ratio_of_shares"

    def counts_by_class(self, cells: Cells) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
        """The rows with that result and without it: among the positives, and then among the negatives."""
        raise NotImplementedError

    def formula(self, cells: Cells) -> Any:
        (of_positives, _), (of_negatives, _) = self.counts_by_class(cells)
        return of_positives * cells.negatives / (of_negatives * cells.positives)

    def log_variance(self, cells: Cells) -> Any:
        (of_positives, _), (of_negatives, _) = self.counts_by_class(cells)
        return 1 / of_positives - 1 / cells.positives + 1 / of_negatives - 1 / cells.negatives


class PositiveLikelihoodRatio(LikelihoodRatio):
    name = "lr_pos"

    def counts_by_class(self, cells: Cells) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
        return (cells.tp, cells.fn), (cells.fp, cells.tn)


class NegativeLikelihoodRatio(LikelihoodRatio):
    name = "lr_neg"
    better = "lower"

    def counts_by_class(self, cells: Cells) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
        return (cells.fn, cells.tp), (cells.tn, cells.fp)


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
