"""scikit-learn's ranking metrics with its signatures and conventions, and scorers for its searches.

The engine answers ordinary input. Input that is invalid or degenerate, or that the engine refuses, is passed to
scikit-learn itself, so its errors, warnings and special values are its own in every version.
"""

import functools
from collections.abc import Callable
from itertools import combinations
from numbers import Real
from typing import Any, TypeVar, cast

import numpy as np

from fastmetrics.api.curves import partial_roc_auc
from fastmetrics.counts import Counts, count_columns
from fastmetrics.engine.ranking import rank
from fastmetrics.errors import InputError, needs
from fastmetrics.inputs.columns import Columns, read_columns
from fastmetrics.integrations.sklearn_inputs import (
    UnusualError,
    as_array,
    as_vector,
    as_weights,
    binary_columns,
    classes_of,
    expect,
)
from fastmetrics.integrations.sklearn_scorer import ScoreFunction, scorer
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.areas import area_of_ranking, corners
from fastmetrics.metrics.catalog import AVERAGE_PRECISION, ROC_AUC
from fastmetrics.metrics.definition import Metric
from fastmetrics.metrics.grouped import Groups

with needs("scikit-learn"):
    from sklearn import metrics as original

__all__ = ["average_precision_score", "det_curve", "precision_recall_curve", "roc_auc_score", "roc_curve", "scorer"]

Function = TypeVar("Function", bound=Callable[..., Any])
AVERAGES = (None, "micro", "macro", "weighted", "samples")
LABEL_KINDS = "biufUO"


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
def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    sample_weight: Any = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Any = None,
) -> Any:
    """`sklearn.metrics.roc_auc_score`: binary, multiclass (one-vs-rest, one-vs-one) and multilabel."""
    expect(average in AVERAGES and multi_class in ("raise", "ovr", "ovo"))
    expect(max_fpr is None or (isinstance(max_fpr, Real) and 0 < max_fpr <= 1))
    truth, scores = as_vector(as_array(y_true, LABEL_KINDS)), as_vector(as_array(y_score, "biuf"))
    expect(labels is None or as_array(labels, LABEL_KINDS).ndim == 1)

    def auc(columns: Columns) -> float:
        return partial_roc_auc(columns, float(max_fpr or 1), "warn")

    if truth.ndim == scores.ndim == 1:
        greatest = truth.max() if truth.dtype.kind in "biuf" else classes_of(truth)[0][-1]
        return auc(binary_columns(truth, scores, None if greatest == 1 else greatest, sample_weight))
    if truth.ndim == 2:
        expect(average != "samples" or max_fpr in (None, 1))
        return _averaged(ROC_AUC, auc, truth, scores, average, sample_weight)
    classes, codes = classes_of(truth)
    expect(multi_class != "raise" and max_fpr in (None, 1) and average != "samples")
    expect(scores.shape == (len(truth), len(classes)) and len(classes) > 2 and np.allclose(1, scores.sum(axis=1)))
    expect(labels is None or np.array_equal(labels, classes))
    if multi_class == "ovr":
        return _averaged(ROC_AUC, auc, codes[:, None] == np.arange(len(classes)), scores, average, sample_weight)
    expect(average in ("macro", "weighted") and sample_weight is None)
    members = [np.flatnonzero(codes == code) for code in range(len(classes))]
    pairs = [(a, b, np.concatenate([members[a], members[b]])) for a, b in combinations(range(len(classes)), 2)]
    aucs = [np.mean([auc(read_columns(codes[rows] == c, scores[rows, c])) for c in (a, b)]) for a, b, rows in pairs]
    return np.average(aucs, weights=[len(rows) for *_, rows in pairs] if average == "weighted" else None)


@_drop_in
def average_precision_score(
    y_true: Any, y_score: Any, *, average: str | None = "macro", pos_label: Any = 1, sample_weight: Any = None
) -> Any:
    """`sklearn.metrics.average_precision_score`: binary, multiclass and multilabel."""
    expect(average in AVERAGES and pos_label is not None)
    truth, scores = as_vector(as_array(y_true, LABEL_KINDS)), as_vector(as_array(y_score, "biuf"))

    def precision(columns: Columns) -> float:
        return area_of_ranking(AVERAGE_PRECISION, rank(columns))[0]

    if truth.ndim == scores.ndim == 1:
        return precision(binary_columns(truth, scores, pos_label, sample_weight))
    expect(isinstance(pos_label, int) and pos_label == 1)
    if truth.ndim == 1:
        classes, codes = classes_of(truth)
        expect(len(classes) > 2 and hasattr(y_score, "shape"))
        truth = codes[:, None] == np.arange(len(classes))
    return _averaged(AVERAGE_PRECISION, precision, truth, scores, average, sample_weight)


def _averaged(
    metric: Metric, of: Callable[[Columns], float], truth: Array, scores: Array, average: str | None, sample_weight: Any
) -> Any:
    """Over the columns of an indicator matrix."""
    expect(truth.shape == scores.shape and truth.dtype.kind in "biuf" and ((truth == 0) | (truth == 1)).all())
    (rows, width), weights = truth.shape, as_weights(sample_weight, len(truth))
    if average == "micro":
        return of(
            binary_columns(truth.ravel(), scores.ravel(), None, weights if weights is None else weights.repeat(width))
        )
    if average == "samples":
        values = Groups(read_columns(truth.ravel(), scores.ravel()), np.arange(rows).repeat(width), 0).values(metric)
        expect(not np.isnan(values).any() and (weights is None or weights.any()))
        return float(np.average(values, weights=weights))
    values = np.array([of(binary_columns(truth[:, c], scores[:, c], None, weights)) for c in range(width)])
    if average is None:
        return values
    support = (np.ones(rows) if weights is None else weights.astype(float)) @ truth if average == "weighted" else None
    expect(support is None or not np.isclose(support.sum(), 0))
    return float(np.average(values, weights=support))


def _counts(y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any, drop_intermediate: Any) -> Counts:
    """With float64 counts, and thresholds in the scores' own dtype."""
    expect(isinstance(drop_intermediate, bool | np.bool_) and not hasattr(getattr(y_score, "dtype", None), "na_value"))
    truth, scores = as_array(y_true, LABEL_KINDS), as_array(y_score, "biuf")
    expect(truth.ndim == scores.ndim == 1)
    thresholds, tp, fp = count_columns(binary_columns(truth, scores, pos_label, sample_weight))
    return Counts(thresholds.astype(scores.dtype, copy=False), np.asarray(tp, float), np.asarray(fp, float))


def _from_origin(counts: Counts) -> Counts:
    return Counts(np.append(np.inf, counts.thresholds), np.append(0.0, counts.tp), np.append(0.0, counts.fp))


def _without_level_runs(counts: Counts) -> Counts:
    """Drop the points that have the same TP as both their neighbours."""
    kept, rises = np.ones(len(counts.tp), bool), np.diff(counts.tp) != 0
    kept[1:-1] = rises[:-1] | rises[1:]
    return counts.take(kept)


@_drop_in
def roc_curve(
    y_true: Any, y_score: Any, *, pos_label: Any = None, sample_weight: Any = None, drop_intermediate: bool = True
) -> tuple[Array, Array, Array]:
    """`sklearn.metrics.roc_curve`: fpr, tpr, thresholds."""
    counts = _counts(y_true, y_score, pos_label, sample_weight, drop_intermediate)
    thresholds, tp, fp = _from_origin(counts.take(corners(counts.tp, counts.fp)) if drop_intermediate else counts)
    return fp / fp[-1], tp / tp[-1], thresholds


@_drop_in
def precision_recall_curve(
    y_true: Any, y_score: Any, *, pos_label: Any = None, sample_weight: Any = None, drop_intermediate: bool = False
) -> tuple[Array, Array, Array]:
    """`sklearn.metrics.precision_recall_curve`: precision, recall, thresholds."""
    counts = _counts(y_true, y_score, pos_label, sample_weight, drop_intermediate)
    thresholds, tp, fp = (_without_level_runs(counts) if drop_intermediate else counts).take(slice(None, None, -1))
    return np.append(tp / (tp + fp), 1.0), np.append(tp / tp[0], 0.0), thresholds


@_drop_in
def det_curve(
    y_true: Any, y_score: Any, pos_label: Any = None, sample_weight: Any = None, drop_intermediate: bool = False
) -> tuple[Array, Array, Array]:
    """`sklearn.metrics.det_curve`: fpr, fnr, thresholds."""
    counts = _from_origin(_counts(y_true, y_score, pos_label, sample_weight, drop_intermediate))
    counts, (positives, negatives) = _without_level_runs(counts) if drop_intermediate else counts, counts.totals
    last_without_fp, first_without_fn = counts.fp.searchsorted(0, "right") - 1, counts.tp.searchsorted(positives)
    thresholds, tp, fp = counts.take(np.arange(first_without_fn, last_without_fp - 1, -1))
    return fp / negatives, (positives - tp) / positives, thresholds


class _Score(ScoreFunction):
    """Named by stored scorers of scikit-learn's own class, which pass it scores and predicted labels alike."""

    def __call__(self, y_true: Any, y_score: Any, *, sample_weight: Any = None, pos_label: Any = None) -> float:
        response = np.asarray(y_score)
        are_labels = response.dtype.kind != "f" and len(np.unique(response)) <= 2
        judge = self.of_decisions if are_labels else self.of_scores
        return judge(y_true, y_score, sample_weight, self.pos_label)
