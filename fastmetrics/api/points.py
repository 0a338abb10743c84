"""Functions at one threshold: one pass, no sort."""

from __future__ import annotations

from typing import Any, Protocol

from fastmetrics.analysis.measuring import confusion_at
from fastmetrics.api.sources import options_of
from fastmetrics.data.reading import read_rows
from fastmetrics.data.thresholds import threshold_for
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.options import Options
from fastmetrics.results.two_by_two import Confusion
from fastmetrics.typing import (
    Column,
    DataSource,
    Direction,
    Label,
    NanPolicy,
    OnUndefined,
    Threshold,
)

POINT_DOCSTRING = """{meaning}

    Parameters
    ----------
    {{rows}}
    {{cut}}
    {{usual}}

    Returns
    -------
    float
        {formula}. {undefined}

    Examples
    --------
    Here TP is 3, FN is 1, FP is 2 and TN is 2.

    >>> import fastmetrics as fm
    >>> y, score = [1, 1, 1, 1, 0, 0, 0, 0], [0.9, 0.8, 0.6, 0.3, 0.7, 0.5, 0.2, 0.1]
    >>> round(fm.{name}(y, score), 3)
    {example}
    """


@with_shared_parameters
def confusion_matrix(
    y_true: Column,
    y_score: Column,
    threshold: Threshold | None = None,
    *,
    data: DataSource | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
) -> Confusion:
    """The 2x2 table when `score >= threshold` is called positive.

    Parameters
    ----------
    {rows}
    {cut}
    {usual}

    Returns
    -------
    Confusion
        The four counts, and every metric that follows from them.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.confusion_matrix([1, 1, 0], [0.9, 0.4, 0.2]).fn
    1
    """
    return _table(y_true, y_score, threshold, options_of(locals()), needed_by="The 2x2 table")


def _table(y_true: Any, y_score: Any, threshold: Any, options: Options, needed_by: str) -> Confusion:
    rows = read_rows(y_true, y_score, options)
    return confusion_at(rows, threshold_for(rows, threshold, needed_by), options.on_undefined)


class PointMetric(Protocol):
    def __call__(
        self,
        y_true: Column,
        y_score: Column,
        threshold: Threshold | None = None,
        *,
        data: DataSource | None = None,
        pos_label: Label | None = None,
        direction: Direction = "higher",
        from_logits: bool = False,
        sample_weight: Column | None = None,
        frequency: Column | None = None,
        nan_policy: NanPolicy = "raise",
        on_undefined: OnUndefined = "warn",
        ignore_index: Label | None = None,
    ) -> float: ...


def _point_metric(name: str, *, meaning: str, formula: str, undefined_if: str | None, example: float) -> PointMetric:
    """The public function that gives one attribute of the 2x2 table."""

    def point_metric(
        y_true: Column,
        y_score: Column,
        threshold: Threshold | None = None,
        *,
        data: DataSource | None = None,
        pos_label: Label | None = None,
        direction: Direction = "higher",
        from_logits: bool = False,
        sample_weight: Column | None = None,
        frequency: Column | None = None,
        nan_policy: NanPolicy = "raise",
        on_undefined: OnUndefined = "warn",
        ignore_index: Label | None = None,
    ) -> float:
        table = _table(y_true, y_score, threshold, options_of(locals()), needed_by=name)
        return float(getattr(table, name))

    undefined = f"If {undefined_if} it is undefined, and conventionally 0." if undefined_if else "It is always defined."
    point_metric.__doc__ = POINT_DOCSTRING.format(
        name=name, meaning=meaning, formula=formula, undefined=undefined, example=example
    )
    point_metric.__name__ = name
    point_metric.__qualname__ = name  # pickle looks a function up by this
    return with_shared_parameters(point_metric)


accuracy = _point_metric(
    "accuracy",
    meaning="The share of all rows that are called rightly. It moves with the prevalence.",
    formula="(TP + TN) / (TP + FP + TN + FN)",
    undefined_if=None,
    example=0.625,
)
precision = _point_metric(
    "precision",
    meaning="Of the rows called positive, the share that are positive. The same as `ppv`.",
    formula="TP / (TP + FP)",
    undefined_if="no row is called positive",
    example=0.6,
)
recall = _point_metric(
    "recall",
    meaning="Of the positive rows, the share that are called positive. The same as `sensitivity`.",
    formula="TP / (TP + FN)",
    undefined_if="no row is positive",
    example=0.75,
)
f1 = _point_metric(
    "f1",
    meaning="The harmonic mean of precision and recall. True negatives play no part in it.",
    formula="2 TP / (2 TP + FP + FN)",
    undefined_if="no row is positive or called positive",
    example=0.667,
)
sensitivity = _point_metric(
    "sensitivity",
    meaning="Of those who have the condition, the share that the test finds. The same as `recall`.",
    formula="TP / (TP + FN)",
    undefined_if="no row is positive",
    example=0.75,
)
specificity = _point_metric(
    "specificity",
    meaning="Of those who do not have the condition, the share that the test clears.",
    formula="TN / (TN + FP)",
    undefined_if="no row is negative",
    example=0.5,
)
ppv = _point_metric(
    "ppv",
    meaning="The positive predictive value: of those who test positive, the share who have the condition.",
    formula="TP / (TP + FP)",
    undefined_if="no row is called positive",
    example=0.6,
)
npv = _point_metric(
    "npv",
    meaning="The negative predictive value: of those who test negative, the share who are free of the condition.",
    formula="TN / (TN + FN)",
    undefined_if="no row is called negative",
    example=0.667,
)
