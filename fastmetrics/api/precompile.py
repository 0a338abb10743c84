"""`warmup`."""

from importlib import import_module

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.api.accumulators import Accumulator
from fastmetrics.api.auc import roc_auc
from fastmetrics.api.comparisons import compare
from fastmetrics.api.intervals import interval
from fastmetrics.api.measuring import curve, evaluate, measure
from fastmetrics.api.tables import by_group
from fastmetrics.changeover import change_now
from fastmetrics.data.regrouping import as_before_sorting, in_order_of_codes, ranges_of
from fastmetrics.typing import Array

SCORE_TYPES = ("float32", "float64")
LABEL_TYPES = (bool, np.int8, np.int32, np.int64, np.float32, np.float64)
METRICS = ("roc_auc", "average_precision", "f1", "recall@fpr=0.1", "brier")
"""Between them they ask a sample each question that has a kernel of its own."""
FEW_ROWS = 256


def warmup() -> None:
    """Change to the compiled engine now, and load its kernels from the disk cache, or compile and store them.

    Otherwise a process runs on NumPy until that has cost what loading or compiling would, and may then pause in the
    middle of a request. This covers float32 and float64 scores: evaluations, accumulators, groups, matrices, classes,
    queries, calibration, intervals and comparisons, with and without weights. Any other kernel is compiled at its first
    call.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.warmup()
    """
    for score_type in SCORE_TYPES:
        warm_up_for(score_type)


def warm_up_for(score_type: str) -> None:
    threads.run_sheltered(lambda: import_module("numba"))  # a failure here is raised, and any later one is not
    change_now()
    long_enough = max(tuning.NUMPY_SORT_BYTES // np.dtype(score_type).itemsize, tuning.HISTOGRAM_ROWS)
    many = np.random.default_rng(0).random(long_enough).astype(score_type)
    few = many[:FEW_ROWS]
    _read_each_type_of_label(few)
    for weights in (None, np.ones(len(few))):
        _ask_each_question(few, weights)
        _group_and_resample(few, weights)
    _take_each_long_route(many)
    _average_columns(many)
    _regroup(few)
    _judge_classes_and_queries(many)


def _alternating_labels(scores: Array) -> Array:
    return np.arange(len(scores)) % 2


def _read_each_type_of_label(scores: Array) -> None:
    for label_type in LABEL_TYPES:
        labels = _alternating_labels(scores).astype(label_type)
        roc_auc(labels, scores)
        roc_auc(labels, scores, nan_policy="omit")  # which takes the general reading
        accumulator = Accumulator()
        accumulator.update(labels, scores)
        accumulator.update(labels, scores)  # later batches take another kernel


def _ask_each_question(scores: Array, weights: Array | None) -> None:
    labels = _alternating_labels(scores)
    evaluate(labels, scores, sample_weight=weights)
    measure(labels, scores, [*METRICS, "ici"], sample_weight=weights)
    measure(labels, scores.round(1), "roc_auc", frequency=np.full(len(scores), 2), sample_weight=weights)
    _ = curve(labels, scores.round(1), sample_weight=weights).roc_auc


def _group_and_resample(scores: Array, weights: Array | None) -> None:
    labels = _alternating_labels(scores)
    groups = 2 * (np.arange(len(scores)) % 3)
    by_group(labels, scores, groups, METRICS, sample_weight=weights)
    by_group(labels, scores, groups, METRICS, intervals=True, method="influence", sample_weight=weights)
    interval(labels, scores, METRICS, method="bootstrap", n_resamples=20, rng=0, sample_weight=weights)
    compare(labels, {"a": scores, "b": 1 - scores}, n_resamples=20, rng=0, sample_weight=weights)


def _take_each_long_route(scores: Array) -> None:
    labels = _alternating_labels(scores)
    curve(labels, scores)["tpr"]
    evaluate(labels, scores)
    measure(labels, scores, "recall@fpr=0.1")  # from a histogram
    roc_auc(labels, scores.clip(0.8))  # an oversized partition
    evaluate(labels, scores.round(1))  # tallied
    interval(labels, scores.round(1), METRICS[:2])
    are_rare = scores[::-1] < tuning.RARE_SHARE / 2
    interval(are_rare, scores, METRICS[:2])
    interval(are_rare.reshape(-1, 8), scores.reshape(-1, 8), METRICS[:2], average="macro")
    some = slice(tuning.TASK_ROWS)
    measure(labels[some], scores[some], "calibration_slope")  # begun on bins
    by_group(labels[some], scores[some], np.arange(tuning.TASK_ROWS) % 3, "average_precision")
    for weights in (None, np.ones(tuning.TASK_ROWS)):  # partitions that carry weights and row numbers
        roc_auc(labels[some], scores[some], sample_weight=weights)
        interval(labels[some], scores[some], METRICS[:2], sample_weight=weights)
        compare(labels[some], {"a": scores[some], "b": 1 - scores[some]}, METRICS[:2], sample_weight=weights)
    some = slice(tuning.PAIRED_ROWS)
    for intervals in (False, True):  # small groups need no sort
        by_group(labels[some], scores[some], np.arange(tuning.PAIRED_ROWS) // 8, "roc_auc", intervals=intervals)


def _regroup(scores: Array) -> None:
    """The kernels of rows past a memory limit, without a temporary file."""
    numbers = np.arange(len(scores), dtype=np.uint32)
    for keys in (scores, numbers, numbers.astype(np.int64)):
        in_order_of_codes([keys, keys > 0], ranges_of(keys, keys[:1]), 2)
        as_before_sorting(keys, np.zeros(len(keys), np.uint8), 1)


def _average_columns(scores: Array) -> None:
    for width in (2, 4 * tuning.MANY_COLUMNS):  # many short columns are sorted rounded
        matrix = scores[: FEW_ROWS * width].reshape(-1, width)
        labels = matrix[::-1] < 0.5
        for label_type in (bool, np.int64, np.float32):
            measure(labels.astype(label_type), matrix, METRICS, average="macro")


def _judge_classes_and_queries(scores: Array) -> None:
    classes = np.arange(tuning.TASK_ROWS) % 3
    measure(classes, classes, "f1", average="macro")  # tallied by pair
    some = slice(tuning.PAIRED_ROWS)
    measure(classes[some], scores[some], "ndcg", per=np.arange(tuning.PAIRED_ROWS) // 8)
