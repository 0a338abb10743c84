"""`Evaluation`: the areas, one 2x2 table and the usual cut-points."""

from dataclasses import dataclass
from typing import Any

from fastmetrics.counts import concatenate
from fastmetrics.inputs.scores import Direction
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.areas import area, gap
from fastmetrics.metrics.at_threshold import ThresholdMetrics
from fastmetrics.metrics.catalog import AVERAGE_PRECISION, GINI, KS, ROC_AUC
from fastmetrics.metrics.definition import Metric, OnUndefined
from fastmetrics.metrics.summary import BEST_F1, BEST_YOUDEN, Summary
from fastmetrics.results.display import Displayed, Section
from fastmetrics.results.two_by_two import Confusion, Cutpoint, cutpoint_of, cutpoint_table

AREAS = (ROC_AUC, AVERAGE_PRECISION, KS, GINI)


@dataclass(frozen=True, repr=False)
class Evaluation(Displayed, ThresholdMetrics[float]):
    """A whole evaluation. Every threshold metric is an attribute, taken at `threshold`."""

    roc_auc: float
    average_precision: float
    ks: float
    gini: float
    n_pos: float
    n_neg: float
    n_omitted: int
    threshold: float
    direction: Direction
    confusion: Confusion
    best_youden: Cutpoint
    best_f1: Cutpoint
    exact: bool = True
    """False once distinct scores have shared a bin."""
    _doubt: float = 0.0

    @property
    def roc_auc_bounds(self) -> tuple[float, float]:
        """Guaranteed to hold the exact AUC."""
        return max(self.roc_auc - self._doubt, 0.0), min(self.roc_auc + self._doubt, 1.0)

    @property
    def auprc(self) -> float:
        return self.average_precision

    def to_dict(self) -> dict[str, Any]:
        """Flat keys for the counts and each metric, and a dict for each cut-point."""
        plain = (*(metric.name for metric in AREAS), "auprc", "n_pos", "n_neg", "threshold", "direction", "exact")
        bounds = {"roc_auc_bounds": list(self.roc_auc_bounds)}
        cutpoints = {"best_youden": self.best_youden.to_dict(), "best_f1": self.best_f1.to_dict()}
        return {name: getattr(self, name) for name in plain} | self.confusion.to_dict() | bounds | cutpoints

    def _metric(self, metric: Metric, name: str) -> float:
        return self.confusion._metric(metric, name)

    def _sections(self) -> list[Section]:
        bounds = [f"{end:.6f}" for end in self.roc_auc_bounds]
        rule = f"score {'>=' if self.direction == 'higher' else '<='} {self.threshold}"
        return [
            overview("Evaluation", self.n_pos, self.n_neg, self.n_omitted),
            Section("Over all thresholds", (), [(metric.name, getattr(self, metric.name)) for metric in AREAS]),
            *([] if self.exact else [Section("Binned, so approximate", (), [("roc_auc lies in", *bounds)])]),
            *self.confusion._sections(f"Predicted positive when {rule}"),
            cutpoint_table([self.best_youden, self.best_f1]),
        ]


def overview(title: str, n_pos: float, n_neg: float, n_omitted: int) -> Section:
    rows = [("positives", n_pos), ("negatives", n_neg)]
    return Section(title, (), [*rows, ("rows omitted", n_omitted)] if n_omitted else rows)


def settle_area(metric: Metric, value: Any, totals: Any, on_undefined: OnUndefined) -> float:
    if totals[0] and totals[1]:
        return float(value)
    return metric.settle(float(value), (totals[0], totals[1], 0, 0), on_undefined)


def evaluation_of(
    summary: Summary, totals: Array, threshold: float, direction: Direction, n_omitted: int, on_undefined: OnUndefined
) -> Evaluation:
    best_youden, best_f1, worst_youden = summary.best
    extremes = concatenate([best_youden, worst_youden])
    values = {metric.name: area(metric, summary.sums, totals) for metric in AREAS if metric is not KS}
    values["ks"] = gap(extremes.tp, extremes.fp, *totals).max()
    areas: dict[str, Any] = {
        metric.name: settle_area(metric, values[metric.name], totals, on_undefined) for metric in AREAS
    }
    return Evaluation(
        **areas,
        n_pos=totals[0].item(),
        n_neg=totals[1].item(),
        n_omitted=n_omitted,
        threshold=threshold,
        direction=direction,
        confusion=Confusion(*summary.cells.tolist(), n_omitted=n_omitted, on_undefined=on_undefined),
        best_youden=cutpoint_of(best_youden, totals, BEST_YOUDEN.metric, n_omitted, on_undefined),
        best_f1=cutpoint_of(best_f1, totals, BEST_F1.metric, n_omitted, on_undefined),
    )
