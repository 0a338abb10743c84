"""scikit-learn's averages over the labels, the classes or the rows of a matrix."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np

from fastmetrics.data.batches import Batch
from fastmetrics.data.columns import Columns
from fastmetrics.data.labelled import read_labelled
from fastmetrics.data.options import Options
from fastmetrics.data.reading import read
from fastmetrics.integrations.sklearn.inputs import as_weights, binary_columns, expect
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.metric import Metric
from fastmetrics.samples.segments import sample_of
from fastmetrics.samples.whole import Whole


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
            binary_value(metric, read(codes[rows] == code, scores[rows, code], Options()).rows) for code in pair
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
