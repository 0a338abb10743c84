"""`warmup`."""

import numpy as np

from fastmetrics import tuning
from fastmetrics.api.accumulators import Accumulator
from fastmetrics.api.comparisons import compare
from fastmetrics.api.intervals import interval
from fastmetrics.api.measuring import measure, roc_auc
from fastmetrics.api.tables import by_group
from fastmetrics.changeover import change_now
from fastmetrics.typing import Array

LABEL_TYPES = (bool, np.int8, np.int32, np.int64, np.float32, np.float64)
METRICS = ("roc_auc", "average_precision", "f1", "recall@fpr=0.1", "brier")
"""Between them they ask a sample each question that has a kernel of its own."""


def warmup() -> None:
    """Compile now what float32 and float64 scores need, or load it from the disk cache.

    Otherwise kernels are compiled once the calls grow large or many, which may be in the middle of a request.
    It covers evaluations, accumulators, groups, intervals and comparisons, with and without weights.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.warmup()
    """
    change_now()
    rng = np.random.default_rng(0)
    for dtype in (np.float32, np.float64):
        few = rng.random(64).astype(dtype)
        many = rng.random(tuning.NUMPY_SORT_BYTES // 4).astype(dtype)
        oversized = many.clip(0.8)
        few_distinct = many.round(1)
        _read_each_type_of_label(few)
        for scores in (few, many, oversized, few_distinct):
            for weights in (None, np.ones(len(scores))):
                _evaluate(scores, weights)
        for weights in (None, np.ones(len(few))):
            _group_and_resample(few, weights)
        for intervals in (False, True):  # small groups need no sort
            by_group(_alternating_labels(many), many, np.arange(len(many)) // 8, "roc_auc", intervals=intervals)
        interval(_alternating_labels(oversized), oversized)  # a large sort that carries the row numbers


def _alternating_labels(scores: Array) -> Array:
    return np.arange(len(scores)) % 2


def _read_each_type_of_label(scores: Array) -> None:
    for label_type in LABEL_TYPES:
        labels = _alternating_labels(scores).astype(label_type)
        roc_auc(labels, scores)
        accumulator = Accumulator()
        accumulator.update(labels, scores)
        accumulator.update(labels, scores)  # later batches take another kernel


def _evaluate(scores: Array, weights: Array | None) -> None:
    labels = _alternating_labels(scores)
    roc_auc(labels, scores, sample_weight=weights)
    for metric in METRICS:  # one at a time, since each alone may take a route that needs no sort
        measure(labels, scores, metric, sample_weight=weights)
    accumulator = Accumulator()
    accumulator.update(labels, scores, weights)
    accumulator.compute()
    accumulator.compute(metrics=METRICS)
    accumulator.curve()["tpr"]


def _group_and_resample(scores: Array, weights: Array | None) -> None:
    labels = _alternating_labels(scores)
    by_group(labels, scores, np.arange(len(scores)) % 3, METRICS, sample_weight=weights)
    interval(labels, scores, METRICS, method="bootstrap", n_resamples=20, rng=0, sample_weight=weights)
    compare(labels, {"a": scores, "b": 1 - scores}, n_resamples=20, rng=0, sample_weight=weights)
