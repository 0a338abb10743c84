"""Shares of the rows, or of one side of the 2x2 table."""

from dataclasses import dataclass
from typing import Any, Self

from fastmetrics.errors import InputError
from fastmetrics.metrics import multiclass
from fastmetrics.metrics.cell_metric import CellMetric, Proportion, Top, Where
from fastmetrics.metrics.metric import Gaps, require
from fastmetrics.metrics.undefined import (
    ANY_POSITIVE,
    BOTH_CLASSES,
    CALLED_NEGATIVE,
    CALLED_POSITIVE,
    NEGATIVES,
    POSITIVES,
)
from fastmetrics.samples.steps import Cells
from fastmetrics.typing import Array


class Sensitivity(Proportion):
    name = "sensitivity"
    aliases = ("recall", "tpr", "tar")
    needs = (POSITIVES,)
    is_paired = True

    def hits_and_misses(self, cells: Cells) -> tuple[Any, Any]:
        return cells.tp, cells.fn


class Specificity(Proportion):
    name = "specificity"
    aliases = ("tnr",)
    needs = (NEGATIVES,)
    is_paired = True

    def hits_and_misses(self, cells: Cells) -> tuple[Any, Any]:
        return cells.tn, cells.fp


class Accuracy(Proportion):
    name = "accuracy"
    multiclass_form = multiclass.ACCURACY
    is_symmetric = True
    is_paired = True

    def hits_and_misses(self, cells: Cells) -> tuple[Any, Any]:
        return cells.tp + cells.tn, cells.fp + cells.fn

    @property
    def top_classes(self) -> int | None:
        if not isinstance(self.where, Top) or self.where.is_share:
            return None
        if self.where.amount % 1:
            raise InputError(f"In {self.key!r}, k counts classes; pass a whole number.")
        return int(self.where.amount)


class SubsetAccuracy(Accuracy):
    """With one label to a row, it is the accuracy."""

    name = "subset_accuracy"

    def placed(self, where: Where) -> Self:
        if where.chooses_cutpoint:
            raise InputError(f"{self.name} judges given decisions, so it chooses no threshold; use accuracy.")
        return super().placed(where)

    @property
    def of_whole_rows(self) -> CellMetric:
        return AllRight(where=self.where, spelling=self.key)


class AllRight(CellMetric):
    """Of the labels of one row."""

    def formula(self, cells: Cells) -> Any:
        return 1.0 * (cells.fp + cells.fn == 0)


class IntersectionOverUnion(Proportion):
    name = "iou"
    aliases = ("jaccard",)
    needs = (ANY_POSITIVE,)
    is_share_of_calls = True

    def hits_and_misses(self, cells: Cells) -> tuple[Any, Any]:
        return cells.tp, cells.fp + cells.fn


class FalsePositiveRate(Proportion):
    name = "fpr"
    aliases = ("far",)
    better = "lower"
    needs = (NEGATIVES,)

    def hits_and_misses(self, cells: Cells) -> tuple[Any, Any]:
        return cells.fp, cells.tn


class FalseNegativeRate(Proportion):
    name = "fnr"
    aliases = ("frr",)
    better = "lower"
    needs = (POSITIVES,)

    def hits_and_misses(self, cells: Cells) -> tuple[Any, Any]:
        return cells.fn, cells.tp


class AlertRate(Proportion):
    name = "alert_rate"
    better = "lower"
    is_monotone = False

    def hits_and_misses(self, cells: Cells) -> tuple[Any, Any]:
        return cells.called, cells.tn + cells.fn

    def best_between(self, start: Cells, end: Cells) -> Array:
        return self.of_cells(start)


@dataclass(frozen=True)
class AtPrevalence(CellMetric):
    """A metric that can be carried over to a population with another prevalence."""

    prevalence: float | None = None

    def __post_init__(self) -> None:
        require(self, "prevalence", self.prevalence is None or 0 < self.prevalence < 1, "a share between 0 and 1")

    def in_population(self, cells: Cells) -> Cells:
        """The table that the same sensitivity and specificity would give there."""
        if self.prevalence is None:
            return cells
        ill, well = self.prevalence, 1 - self.prevalence
        return Cells(ill * cells.tpr, well * cells.fpr, well * cells.tnr, ill * cells.fnr)

    def gaps(self, cells: Cells) -> Gaps:
        margins = self.needs if self.prevalence is None else self.needs + BOTH_CLASSES
        return {margin.empty: margin.size(cells) == 0 for margin in margins}


class PredictiveValue(AtPrevalence, Proportion):
    is_share_of_calls = True
    likelihood_ratio = ""
    """The ratio that turns the odds before the test into this value's."""

    def formula(self, cells: Cells) -> Any:
        return super().formula(self.in_population(cells))

    @property
    def counts_rows(self) -> bool:
        return self.prevalence is None

    @property
    def table_intervals(self) -> tuple[str, ...]:
        return super().table_intervals if self.prevalence is None else ("logit",)

    @property
    def robust_table_interval(self) -> str | None:
        return super().robust_table_interval if self.prevalence is None else "score"


class PositivePredictiveValue(PredictiveValue):
    name = "ppv"
    aliases = ("precision",)
    needs = (CALLED_POSITIVE,)
    likelihood_ratio = "lr_pos"

    def hits_and_misses(self, cells: Cells) -> tuple[Any, Any]:
        return cells.tp, cells.fp


class NegativePredictiveValue(PredictiveValue):
    name = "npv"
    needs = (CALLED_NEGATIVE,)
    likelihood_ratio = "lr_neg"

    def hits_and_misses(self, cells: Cells) -> tuple[Any, Any]:
        return cells.tn, cells.fn
