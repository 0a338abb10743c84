"""Functions at one threshold: one pass, no sort."""

from inspect import signature
from typing import Any, Protocol

from fastmetrics.counts import cells_of_columns
from fastmetrics.inputs.columns import Columns, NanPolicy, read_columns
from fastmetrics.inputs.scores import Direction, read_number
from fastmetrics.metrics.catalog import find
from fastmetrics.metrics.definition import OnUndefined
from fastmetrics.results.two_by_two import Confusion


def confusion_matrix(
    y_true: Any,
    y_score: Any,
    threshold: float = 0.5,
    *,
    data: Any = None,
    pos_label: Any = None,
    direction: Direction = "higher",
    sample_weight: Any = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> Confusion:
    """The 2x2 table when `score >= threshold` is called positive."""
    columns = read_columns(y_true, y_score, data, pos_label, direction, sample_weight, nan_policy)
    return confusion_of_columns(columns, read_number(threshold, "threshold"), on_undefined)


def confusion_of_columns(columns: Columns, threshold: float, on_undefined: OnUndefined) -> Confusion:
    cells = cells_of_columns(columns, threshold)
    return Confusion(*cells.tolist(), n_omitted=columns.n_omitted, on_undefined=on_undefined)


class PointMetric(Protocol):
    def __call__(
        self,
        y_true: Any,
        y_score: Any,
        threshold: float = 0.5,
        *,
        data: Any = None,
        pos_label: Any = None,
        direction: Direction = "higher",
        sample_weight: Any = None,
        nan_policy: NanPolicy = "raise",
        on_undefined: OnUndefined = "warn",
    ) -> float: ...


def _point_metric(name: str) -> PointMetric:
    def point_metric(y_true: Any, y_score: Any, threshold: float = 0.5, **options: Any) -> float:
        return float(getattr(confusion_matrix(y_true, y_score, threshold, **options), name))

    point_metric.__name__ = point_metric.__qualname__ = name
    point_metric.__doc__ = f"{find(name).en.meaning} {find(name).equation} at `threshold`."
    point_metric.__signature__ = signature(confusion_matrix).replace(return_annotation=float)  # type: ignore[attr-defined]
    return point_metric


accuracy = _point_metric("accuracy")
precision = _point_metric("precision")
recall = _point_metric("recall")
f1 = _point_metric("f1")
sensitivity = _point_metric("sensitivity")
specificity = _point_metric("specificity")
ppv = _point_metric("ppv")
npv = _point_metric("npv")
