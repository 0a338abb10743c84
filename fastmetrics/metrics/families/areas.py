"""Areas under the ROC and the precision-recall curve."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from fastmetrics.engine.arithmetic import share
from fastmetrics.errors import InputError
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.query_metric import AveragePrecisionOfQuery
from fastmetrics.metrics.undefined import BOTH_CLASSES, POSITIVES
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.steps import Cells, Steps, Stretches
from fastmetrics.typing import Array


class Span(NamedTuple):
    """The part of the ROC curve where FPR (`along="fpr"`) or TPR lies between `low` and `high`."""

    along: str
    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def area_by_chance(self) -> float:
        middle = (self.low + self.high) / 2
        return self.width * (middle if self.along == "fpr" else 1 - middle)

    def area(self, sample: Sample) -> Array:
        """Under sensitivity along FPR, or under specificity along TPR. With one class, the area by chance."""
        area = sample.sum_over_steps(self._trapezoids, self._overlaps)
        return np.where(sample.totals().all(axis=1), area, self.area_by_chance)

    def standardised(self, area: Array) -> Array:
        """McClish (1989): 0.5 for chance and 1 for a perfect test."""
        return (1 + (area - self.area_by_chance) / (self.width - self.area_by_chance)) / 2

    def _position(self, cells: Cells) -> Array:
        return cells.fpr if self.along == "fpr" else cells.tpr

    def _height(self, cells: Cells) -> Array:
        return cells.tpr if self.along == "fpr" else cells.tnr

    def _overlaps(self, stretches: Stretches) -> Array:
        return (self._position(stretches.start) <= self.high) & (self._position(stretches.end) >= self.low)

    def _trapezoids(self, steps: Steps) -> Array:
        step_start, step_end = self._position(steps.before), self._position(steps.after)
        start, end = step_start.clip(self.low, self.high), step_end.clip(self.low, self.high)
        how_far_along = share((start + end) / 2 - step_start, step_end - step_start).clip(0, 1)
        height_before = self._height(steps.before)
        mean_height = height_before + how_far_along * (self._height(steps.after) - height_before)
        return (end - start) * mean_height


class _OfAuc(Metric):
    @property
    def robust_form(self) -> str | None:
        return "logit" if self.is_auc else None

    @property
    def paired_robust_form(self) -> str | None:
        return "delong_t" if self.is_auc else None


@dataclass(frozen=True)
class RocAuc(_OfAuc):
    name = "roc_auc"
    aliases = ("auc", "auroc")
    is_symmetric = True
    needs = BOTH_CLASSES

    span: Span | None = field(default=None, kw_only=True)
    standardised: bool = field(default=True, kw_only=True)

    def compute(self, sample: Sample) -> Array:
        if self.span is not None:
            area = self.span.area(sample)
            return self.span.standardised(area) if self.standardised else area
        area = np.minimum(sample.roc_area(), 1.0)
        return np.where(sample.totals().all(axis=1), area, 0.5)

    def taken_at(self, word: str, number: float | None) -> Self:
        if self.span is None and number is not None:
            if word == "fpr" and 0 < number <= 1:
                return self if number == 1 else replace(self, span=Span("fpr", 0.0, number))
            if word in ("tpr", "recall", "sensitivity") and 0 <= number < 1:
                return self if number == 0 else replace(self, span=Span("tpr", number, 1.0))
        raise InputError(
            "roc_auc takes @fpr= above 0 and up to 1, for the area up to that FPR, or @tpr= from 0 to below 1, for "
            "the area from that TPR on; write roc_auc@fpr=0.1 or roc_auc@tpr=0.8."
        )

    @property
    def same_for_either_class(self) -> bool:
        return self.span is None

    @property
    def closed_forms(self) -> tuple[str, ...]:
        return ("delong",) if self.span is None else ()

    @property
    def paired_closed_forms(self) -> tuple[str, ...]:
        return self.closed_forms

    @property
    def is_auc(self) -> bool:
        return self.span is None


class Gini(_OfAuc):
    name = "gini"
    is_symmetric = True
    bounds = (-1.0, 1.0)
    needs = BOTH_CLASSES

    def compute(self, sample: Sample) -> Array:
        return gini_of(RocAuc().compute(sample))

    @property
    def is_auc(self) -> bool:
        return True


def gini_of(auc: Any) -> Any:
    return 2 * auc - 1


class AveragePrecision(Metric):
    name = "average_precision"
    aliases = ("auprc", "ap")
    needs = (POSITIVES,)

    def compute(self, sample: Sample) -> Array:
        return np.minimum(sample.precision_area(), 1.0)

    def taken_at(self, word: str, number: float | None) -> Any:
        return AveragePrecisionOfQuery().taken_at(word, number)

    @property
    def is_one_area(self) -> bool:
        return True
