"""scikit-learn's ranking metrics with its signatures and conventions, and scorers for its searches.

The engine answers ordinary input. Input that is invalid or degenerate, or that the engine refuses, is passed to
scikit-learn itself, so its errors, warnings and special values are its own in every version. Of a matrix, it
is given only a label that has one class.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from numbers import Real
from typing import Any, Literal, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.engine.values import corners
from fastmetrics.errors import InputError, needs
from fastmetrics.integrations.sklearn.conventions import (
    LABEL_KINDS,
    UnusualError,
    as_array,
    as_vector,
    averaged,
    binary_columns,
    binary_value,
    classes_of,
    expect,
    from_origin,
    is_indicator,
    one_vs_one,
    threshold_counts,
    without_level_runs,
)
from fastmetrics.integrations.sklearn.scorers import scorer
from fastmetrics.metrics.families.areas import AveragePrecision, RocAuc
from fastmetrics.pickles import old_names_of
from fastmetrics.typing import Array, Label

with needs("scikit-learn"):
    from sklearn import metrics as original

__all__ = ["average_precision_score", "det_curve", "precision_recall_curve", "roc_auc_score", "roc_curve", "scorer"]

Function = TypeVar("Function", bound=Callable[..., Any])
_Average = Literal["micro", "macro", "weighted", "samples"]
AVERAGES = (None, "micro", "macro", "weighted", "samples")
ROC_AUC = RocAuc()
AVERAGE_PRECISION = AveragePrecision()


def _drop_in(function: Function) -> Function:
    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except (UnusualError, InputError):
            pass
        return getattr(original, function.__name__)(*arguments, **options)

    return cast(Function, call)


@_drop_in
@with_shared_parameters
def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: _Average | None = "macro",
    sample_weight: ArrayLike | None = None,
    max_fpr: float | None = None,
    multi_class: Literal["raise", "ovr", "ovo"] = "raise",
    labels: ArrayLike | None = None,
) -> float | Array:
    """`sklearn.metrics.roc_auc_score`: binary, multiclass (one-vs-rest, one-vs-one) and multilabel.

    Parameters
    ----------
    {sklearn_score}
    sample_weight : array-like, optional
        A weight per row.
    max_fpr : float, optional
        Give the standardised partial area up to this false positive rate. Not for multiclass labels.
    multi_class : {"raise", "ovr", "ovo"}, default "raise"
        Whether multiclass labels are an error, or are judged one-vs-rest or one-vs-one. Their scores must be
        probabilities that sum to 1 in each row.
    labels : array-like, optional
        For multiclass labels, the classes of the columns of `y_score`, in sorted order.

    Returns
    -------
    float or ndarray
        An array only for several classes or labels with ``average=None``.

    Examples
    --------
    >>> from fastmetrics.integrations.sklearn import roc_auc_score
    >>> roc_auc_score([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
    0.75
    """
    expect(average in AVERAGES and multi_class in ("raise", "ovr", "ovo"))
    expect(max_fpr is None or (isinstance(max_fpr, Real) and 0 < max_fpr <= 1))
    truth = as_vector(as_array(y_true, LABEL_KINDS))
    scores = as_vector(as_array(y_score, "biuf"))
    expect(labels is None or as_array(labels, LABEL_KINDS).ndim == 1)
    is_partial = max_fpr not in (None, 1)
    metric = ROC_AUC.taken_at("fpr", float(max_fpr)) if max_fpr and is_partial else ROC_AUC

    if truth.ndim == scores.ndim == 1:
        greatest = truth.max() if truth.dtype.kind in "biuf" else classes_of(truth)[0][-1]
        pos_label = None if greatest == 1 else greatest
        return binary_value(metric, binary_columns(truth, scores, pos_label, sample_weight))
    expect(average != "samples" or not is_partial)

    def of_one_class(*rows: Array, sample_weight: Array | None) -> float:
        return original.roc_auc_score(*rows, sample_weight=sample_weight, max_fpr=max_fpr)

    if truth.ndim == 2:
        expect(is_indicator(truth) and truth.shape == scores.shape)
        return averaged(metric, of_one_class, truth, scores, average, sample_weight)

    classes, codes = classes_of(truth)
    expect(multi_class != "raise" and not is_partial and average != "samples")
    expect(scores.shape == (len(truth), len(classes)) and len(classes) > 2 and np.allclose(1, scores.sum(axis=1)))
    expect(labels is None or np.array_equal(labels, classes))
    if multi_class == "ovr":
        return averaged(metric, of_one_class, codes, scores, average, sample_weight)
    expect(average in ("macro", "weighted") and sample_weight is None)
    return one_vs_one(ROC_AUC, codes, scores, by_size=average == "weighted")


@_drop_in
@with_shared_parameters
def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: _Average | None = "macro",
    pos_label: Label = 1,
    sample_weight: ArrayLike | None = None,
) -> float | Array:
    """`sklearn.metrics.average_precision_score`: binary, multiclass and multilabel.

    Parameters
    ----------
    {sklearn_score}
    pos_label : label, default 1
        The positive class of binary labels.
    sample_weight : array-like, optional
        A weight per row.

    Returns
    -------
    float or ndarray
        An array only for several classes or labels with ``average=None``.

    Examples
    --------
    >>> from fastmetrics.integrations.sklearn import average_precision_score
    >>> round(average_precision_score([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]), 3)
    0.833
    """
    expect(average in AVERAGES and pos_label is not None)
    truth = as_vector(as_array(y_true, LABEL_KINDS))
    scores = as_vector(as_array(y_score, "biuf"))
    if truth.ndim == scores.ndim == 1:
        return binary_value(AVERAGE_PRECISION, binary_columns(truth, scores, pos_label, sample_weight))
    expect(isinstance(pos_label, int) and pos_label == 1)

    def of_one_class(*rows: Array, sample_weight: Array | None) -> float:
        return original.average_precision_score(*rows, sample_weight=sample_weight)

    if truth.ndim == 2:
        expect(is_indicator(truth) and truth.shape == scores.shape)
        return averaged(AVERAGE_PRECISION, of_one_class, truth, scores, average, sample_weight)
    classes, codes = classes_of(truth)
    expect(len(classes) > 2 and hasattr(y_score, "shape") and scores.shape == (len(truth), len(classes)))
    return averaged(AVERAGE_PRECISION, of_one_class, codes, scores, average, sample_weight)


@_drop_in
@with_shared_parameters
def roc_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = True,
) -> tuple[Array, Array, Array]:
    """`sklearn.metrics.roc_curve`: fpr, tpr, thresholds.

    Parameters
    ----------
    {sklearn_curve}
    drop_intermediate : bool, default True
        Whether to drop points that lie on a straight line between their neighbours.

    Returns
    -------
    fpr, tpr, thresholds : ndarray
        By falling threshold. The first is infinite, and calls no row positive.

    Examples
    --------
    >>> from fastmetrics.integrations.sklearn import roc_curve
    >>> fpr, tpr, thresholds = roc_curve([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
    >>> fpr.tolist(), tpr.tolist()
    ([0.0, 0.0, 0.5, 0.5, 1.0], [0.0, 0.5, 0.5, 1.0, 1.0])
    """
    counts = threshold_counts(y_true, y_score, pos_label, sample_weight, drop_intermediate)
    if drop_intermediate:
        counts = counts.take(corners(counts.tp, counts.fp))
    counts = from_origin(counts)
    positives, negatives = counts.totals
    return counts.fp / negatives, counts.tp / positives, counts.thresholds


@_drop_in
@with_shared_parameters
def precision_recall_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """`sklearn.metrics.precision_recall_curve`: precision, recall, thresholds.

    Parameters
    ----------
    {sklearn_curve}
    drop_intermediate : bool, default False
        Whether to drop the points that have the same TP as both their neighbours.

    Returns
    -------
    precision, recall, thresholds : ndarray
        By rising threshold. The last point, of precision 1 and recall 0, has no threshold.

    Examples
    --------
    >>> from fastmetrics.integrations.sklearn import precision_recall_curve
    >>> precision, recall, thresholds = precision_recall_curve([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
    >>> precision.round(2).tolist(), recall.tolist()
    ([0.5, 0.67, 0.5, 1.0, 1.0], [1.0, 1.0, 0.5, 0.5, 0.0])
    """
    counts = threshold_counts(y_true, y_score, pos_label, sample_weight, drop_intermediate)
    positives, _ = counts.totals
    if drop_intermediate:
        counts = without_level_runs(counts)
    rising = counts.take(slice(None, None, -1))
    precision = np.append(rising.tp / (rising.tp + rising.fp), 1.0)
    recall = np.append(rising.tp / positives, 0.0)
    return precision, recall, rising.thresholds


@_drop_in
@with_shared_parameters
def det_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """`sklearn.metrics.det_curve`: fpr, fnr, thresholds.

    Parameters
    ----------
    {sklearn_curve}
    drop_intermediate : bool, default False
        Whether to drop the points that have the same TP as both their neighbours.

    Returns
    -------
    fpr, fnr, thresholds : ndarray
        By rising threshold, from the last with no false negative to the first with no false positive.

    Examples
    --------
    >>> from fastmetrics.integrations.sklearn import det_curve
    >>> fpr, fnr, thresholds = det_curve([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
    >>> fpr.tolist(), fnr.tolist()
    ([0.5, 0.5, 0.0], [0.0, 0.5, 0.5])
    """
    counts = from_origin(threshold_counts(y_true, y_score, pos_label, sample_weight, drop_intermediate))
    positives, negatives = counts.totals
    if drop_intermediate:
        counts = without_level_runs(counts)
    last_without_fp = counts.fp.searchsorted(0, "right") - 1
    first_without_fn = counts.tp.searchsorted(positives)
    rising = counts.take(np.arange(first_without_fn, last_without_fp - 1, -1))
    return rising.fp / negatives, (positives - rising.tp) / positives, rising.thresholds


__getattr__ = old_names_of(__name__)
