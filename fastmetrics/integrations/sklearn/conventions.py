"""scikit-learn's conventions, for the drop-ins: the input on which the two agree, its curves and its averages.

All other input is scikit-learn's to answer.
"""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np

from fastmetrics.data.batches import Batch
from fastmetrics.data.checking import read_columns
from fastmetrics.data.columns import Columns
from fastmetrics.data.labelled import read_labelled
from fastmetrics.data.matrices import BATCH_CELLS
from fastmetrics.data.reading import read_rows
from fastmetrics.engine.plain import count, cut, rank
from fastmetrics.engine.values import Counts
from fastmetrics.metrics.metric import Metric
from fastmetrics.options import Options
from fastmetrics.samples.segments import sample_of
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Array

LABEL_KINDS = "biufUO"


class UnusualError(Exception):
    """scikit-learn may raise, warn or follow a convention of its own here."""


def expect(condition: Any) -> None:
    if not condition:
        raise UnusualError


def as_array(value: Any, kinds: str) -> Array:
    expect(not isinstance(value, np.matrix | np.ma.MaskedArray))
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError):
        raise UnusualError from None
    expect(array.dtype.kind in kinds and array.ndim in (1, 2) and array.size)
    if array.dtype.kind == "f":
        expect(array.itemsize <= 8 and np.isfinite([array.min(), array.max()]).all())
    return array


def as_vector(array: Array) -> Array:
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def is_indicator(matrix: Array) -> bool:
    """Whether it holds only 0 and 1."""
    if matrix.dtype.kind == "f":
        pieces = np.nditer(matrix, ["external_loop", "buffered"], buffersize=BATCH_CELLS)
        return all(np.all((piece == 0) | (piece == 1)) for piece in map(np.asarray, pieces))
    return matrix.dtype.kind in "biu" and matrix.min() >= 0 and matrix.max() <= 1


def as_weights(sample_weight: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = as_vector(as_array(sample_weight, "biuf"))
    expect(weights.shape == (rows,) and weights.min() >= 0)
    return weights


def are_classes(labels: Any) -> bool:
    """Whether scikit-learn takes these for classes, and not for a continuous or unknown target."""
    return all(isinstance(each, str) for each in labels) or all(map(_is_whole, labels))


def _is_whole(label: Any) -> bool:
    if isinstance(label, float):
        return label % 1 == 0 and abs(label) < 2**31
    return isinstance(label, int)


def binary_columns(labels: Array, scores: Array, pos_label: Any, sample_weight: Any) -> Columns:
    """Two classes, each with some weight."""
    expect(pos_label is None or isinstance(pos_label, int | float | str | np.integer | np.floating | np.bool_))
    weights = as_weights(sample_weight, len(labels))
    options = Options(pos_label=pos_label, sample_weight=weights)
    (columns,) = read_columns(labels, {"y_score": scores}, options, are_scores=True)
    expect(are_classes(columns.found) and (labels.dtype.kind != "O" or isinstance(labels.flat[0], str)))
    expect(columns.labels.any() and not columns.labels.all())
    return columns


def classes_of(labels: Array) -> tuple[Array, Array]:
    """The sorted classes, and each row's position among them."""
    expect(labels.dtype.kind != "O" or all(isinstance(each, str) for each in labels))
    classes, codes = np.unique(labels, return_inverse=True)
    expect(are_classes(classes.tolist()))
    return classes, codes


def threshold_counts(y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any, drop_intermediate: Any) -> Counts:
    """With float64 counts, and thresholds in the scores' own dtype."""
    expect(isinstance(drop_intermediate, bool | np.bool_) and not hasattr(getattr(y_score, "dtype", None), "na_value"))
    truth = as_array(y_true, LABEL_KINDS)
    scores = as_array(y_score, "biuf")
    expect(truth.ndim == scores.ndim == 1)
    blocks = cut(rank(binary_columns(truth, scores, pos_label, sample_weight)))
    counts = count(blocks._replace(summed_after=None))  # scikit-learn gets FN and TN by subtraction
    thresholds = counts.thresholds.astype(scores.dtype, copy=False)
    return Counts(thresholds, np.asarray(counts.tp, float), np.asarray(counts.fp, float))


def from_origin(counts: Counts) -> Counts:
    return Counts(np.append(np.inf, counts.thresholds), np.append(0.0, counts.tp), np.append(0.0, counts.fp))


def without_level_runs(counts: Counts) -> Counts:
    """Drop the points that have the same TP as both their neighbours."""
    rises = np.diff(counts.tp) != 0
    kept = np.ones(len(counts.tp), bool)
    kept[1:-1] = rises[:-1] | rises[1:]
    return counts.take(kept)


def averaged(
    metric: Metric, original: Callable[..., float], truth: Array, scores: Array, average: str | None, sample_weight: Any
) -> Any:
    """`truth` is an indicator matrix, or each row's column. `original` is scikit-learn's function for two classes."""
    weights = as_weights(sample_weight, len(scores))
    expect(weights is None or weights.any())
    if average == "micro":
        return _pooled(metric, truth, scores, weights)
    if average == "samples":
        rows_as_columns = truth.T if truth.ndim == 2 else _sparse_indicator(truth, scores.shape[1]).T
        values, totals = _of_columns(metric, rows_as_columns, scores.T, None)
        _settle_one_class(values, totals, original, lambda row: (_row_of(truth, row, scores), scores[row]), None)
        return _mean(values, weights)

    values, totals = _of_columns(metric, truth, scores, weights)
    support = totals[:, 0] if average == "weighted" else None
    expect(support is None or not np.isclose(support.sum(), 0))
    _settle_one_class(values, totals, original, lambda column: (_column_of(truth, column), scores[:, column]), weights)
    return values if average is None else _mean(values, support)


def binary_value(metric: Metric, columns: Columns) -> float:
    """Of rows that hold both classes, on which the metric is defined."""
    return metric.compute(Whole(columns)).item()


def one_vs_one(metric: Metric, codes: Array, scores: Array, by_size: bool) -> Any:
    """The mean over pairs of classes. Each pair has two AUCs, one by the scores of each class."""
    members = [np.flatnonzero(codes == code) for code in range(scores.shape[1])]
    aucs = []
    sizes = []
    for pair in combinations(range(len(members)), 2):
        rows = np.concatenate([members[code] for code in pair])
        both_ways = [
            binary_value(metric, read_rows(codes[rows] == code, scores[rows, code], Options())) for code in pair
        ]
        aucs.append(np.mean(both_ways))
        sizes.append(len(rows))
    return np.average(aucs, weights=sizes if by_size else None)


def _of_columns(metric: Metric, truth: Any, scores: Array, weights: Array | None) -> tuple[Array, Array]:
    """Each column's value, and the weight of its positives and of its negatives."""

    def measure(batch: Batch) -> tuple[Array, Array]:
        sample = sample_of(batch)
        return metric.read(sample).or_nan(), sample.totals()

    values, totals = zip(*read_labelled(truth, scores, Options(sample_weight=weights)).map(measure))
    return np.concatenate(values), np.concatenate(totals)


def _settle_one_class(
    values: Array,
    totals: Array,
    original: Callable[..., float],
    rows_of: Callable[[int], tuple[Array, Array]],
    weights: Array | None,
) -> None:
    """A curve of one class takes scikit-learn's value, with its warning. One such curve speaks for all like it."""
    value_of_kind = {}
    for curve in np.flatnonzero(~totals.all(axis=1)).tolist():
        labels, scores = rows_of(curve)
        kind = (totals[curve, 0] > 0, labels.any(), labels.all())  # a class may have rows, yet no weight
        if kind not in value_of_kind:
            value_of_kind[kind] = original(labels, scores, sample_weight=weights)
        values[curve] = value_of_kind[kind]


def _mean(values: Array, weights: Array | None) -> float:
    """A NaN that weighs nothing does not count."""
    counted = values if weights is None else np.where(weights > 0, values, 0)
    return float(np.average(counted, weights=weights))


def _pooled(metric: Metric, truth: Array, scores: Array, weights: Array | None) -> float:
    """All cells make one curve, so here alone each needs its own label and weight."""
    width = scores.shape[1]
    labels = truth if truth.ndim == 2 else _sparse_indicator(truth, width).toarray()
    cell_weights = None if weights is None else weights.repeat(width)
    return binary_value(metric, binary_columns(labels.ravel(), scores.ravel(), None, cell_weights))


def _sparse_indicator(columns_of_rows: Array, width: int) -> Any:
    from scipy import sparse

    rows = len(columns_of_rows)
    return sparse.csr_array((np.ones(rows, bool), columns_of_rows, np.arange(rows + 1)), shape=(rows, width))


def _column_of(truth: Array, column: int) -> Array:
    return truth[:, column] if truth.ndim == 2 else truth == column


def _row_of(truth: Array, row: int, scores: Array) -> Array:
    return truth[row] if truth.ndim == 2 else np.arange(scores.shape[1]) == truth[row]
