"""Functions at one threshold: one pass, no sort."""

from typing import Any, Protocol

from fastmetrics.inputs.columns import Columns, read_columns
from fastmetrics.inputs.predictions import warn_if_predicted_labels
from fastmetrics.inputs.scores import read_threshold
from fastmetrics.results.two_by_two import Confusion, confusion_of
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Direction, NanPolicy, OnUndefined

PARAMETERS = """Parameters
    ----------
    y_true, y_score : array-like or str
        The labels and the scores, or their columns in `data`. For predicted labels, pass `y_pred == pos_label`.
    threshold : float
        Scores from here on are called positive.
    data : table, optional
        An Arrow table, a pandas or Polars frame or a dict.
    pos_label : optional
        The label of the positive class, unless the labels are booleans, {0, 1} or {-1, 1}.
    direction : {"higher", "lower"}
        Which scores speak for the positive class.
    sample_weight : array-like or str, optional
        A weight per row. A row of weight zero is absent.
    nan_policy : {"raise", "omit"}
        What to do with a row that has a missing value.
    on_undefined : {"warn", "nan", "raise"}
        What to do when a denominator is zero."""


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
    """The 2x2 table when `score >= threshold` is called positive.

    {parameters}

    Returns
    -------
    Confusion
        The four counts, and every metric that follows from them.

    Examples
    --------
    >>> confusion_matrix([1, 1, 0], [0.9, 0.4, 0.2]).fn
    1
    """
    columns = read_columns(y_true, y_score, data, pos_label, direction, sample_weight, nan_policy)
    threshold = read_threshold(threshold)
    warn_if_predicted_labels(columns, threshold, pos_label)
    return confusion_of_columns(columns, threshold, on_undefined)


confusion_matrix.__doc__ = (confusion_matrix.__doc__ or "").format(parameters=PARAMETERS)


def confusion_of_columns(columns: Columns, threshold: float, on_undefined: OnUndefined) -> Confusion:
    sample = Whole(columns, threshold)
    return confusion_of(sample.cells(), sample.is_weighted, columns.n_omitted, on_undefined)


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
    def point_metric(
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
    ) -> float:
        table = confusion_matrix(
            y_true,
            y_score,
            threshold,
            data=data,
            pos_label=pos_label,
            direction=direction,
            sample_weight=sample_weight,
            nan_policy=nan_policy,
            on_undefined=on_undefined,
        )
        return float(getattr(table, name))

    point_metric.__name__ = point_metric.__qualname__ = name
    point_metric.__doc__ = f"""`{name}` at `threshold`.

    {PARAMETERS}

    Returns
    -------
    float

    Examples
    --------
    >>> {name}([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1])
    0.5
    """
    return point_metric


accuracy = _point_metric("accuracy")
precision = _point_metric("precision")
recall = _point_metric("recall")
f1 = _point_metric("f1")
sensitivity = _point_metric("sensitivity")
specificity = _point_metric("specificity")
ppv = _point_metric("ppv")
npv = _point_metric("npv")
