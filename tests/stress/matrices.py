"""Stress checks of matrices: many labels, many classes, and `screen`."""

import numpy as np
from scipy import sparse
from sklearn import metrics as sk

import fastmetrics as fm
from tests.oracles.rank_sums import is_summed, screen_p_value
from tests.oracles.sums import AREAS, OVER_THRESHOLDS, Claim, Curve, mean_over
from tests.stress.groups import claims_of_table, weights_in_mean
from tests.stress.inputs import (
    DTYPES,
    Rows,
    any_score,
    binary_rows,
    log_uniform,
    pick,
    pick_some,
    scores_for,
    shaped_scores,
)
from tests.stress.whole import some_metrics

MOST_CELLS = 60_000
MOST_SAMPLES = 100  # rows of a mean over the rows, which the oracle takes one by one
DENSE_LAYOUTS = [np.ascontiguousarray, np.asfortranarray]
LAYOUTS = [*DENSE_LAYOUTS, sparse.csr_array, sparse.csc_array]


def score_matrix(rng, labels):
    """Each column has a shape of its own. Some matrices are mostly zeros."""
    dtype = np.dtype(pick(rng, DTYPES))
    scores = np.column_stack([scores_for(rng, column, dtype) for column in labels.T])
    scores[rng.random(scores.shape) < pick(rng, [0, 0, 0.5, 0.95])] = 0
    return scores


def label_matrix(rng, length, width):
    """Labels may have one class only."""
    return rng.random((length, width)) < pick(rng, [0.004, 0.1, 0.5, 0.997, rng.random(width)])


def design_of(rng, size, width):
    """Weights, frequencies and a direction for a matrix, whose labels and scores are still to come."""
    return binary_rows(rng, min(size, MOST_CELLS // width))


def column_curves(rows):
    return [Curve(rows.column(index)) for index in range(rows.scores.shape[1])]


def pooled_curve(rows):
    width = rows.scores.shape[1]
    return Curve(Rows(rows.labels.ravel(), rows.scores.ravel(), rows.direction, rows.masses.repeat(width)))


def expected_average(rows, average, metric, threshold=None):
    if average == "micro":
        return pooled_curve(rows).value(metric, threshold)
    if average == "samples":
        curves = [Curve(Rows(labels, scores, rows.direction)) for labels, scores in zip(rows.labels, rows.scores)]
        return mean_over(curves, rows.masses, metric, threshold)
    curves = column_curves(rows)
    return mean_over(curves, weights_in_mean(curves, average), metric, threshold)


def claims_of_average(rows, labels, scores, average, metrics, threshold=None, **options):
    """`labels` and `scores` are those of the rows, as the user holds them."""
    found = fm.measure(labels, scores, metrics, threshold, average=average, **options, **rows.options)
    for metric in metrics:
        yield Claim(f"{average}: {metric}", found[metric], expected_average(rows, average, metric, threshold))


def multilabel(rng, size):
    width = int(rng.integers(2, 12))
    rows = design_of(rng, size, width)
    labels = label_matrix(rng, len(rows.labels), width)
    rows = rows._replace(labels=labels, scores=score_matrix(rng, labels))
    labels = pick(rng, LAYOUTS)(labels.astype(pick(rng, [bool, np.int8, np.int64])))
    scores = pick(rng, LAYOUTS)(rows.scores)
    threshold = any_score(rng, rows.scores)
    metrics = some_metrics(rng)

    table = fm.by_column(labels, scores, metrics, threshold, **rows.options)
    yield from claims_of_table("by_column", table, column_curves(rows), metrics, threshold)
    averages = ["macro", "weighted", "micro"]
    if len(rows.labels) <= MOST_SAMPLES:
        averages.append("samples")
    for average in pick_some(rng, averages, 2):
        yield from claims_of_average(rows, labels, scores, average, metrics, threshold=threshold)


def short_columns(rng, size):
    """Many columns of floats with few ties, and the same turned on its side for a mean over the rows."""
    width = int(rng.integers(32, 80))
    labels = label_matrix(rng, min(size, MOST_CELLS // width), width)
    dtype = np.dtype(pick(rng, ["f4", "f8"]))
    scores = (rng.normal(size=labels.shape) + labels).astype(dtype)
    for index in rng.integers(width, size=6):
        scores[:, index] = pick(rng, [scores_for, shaped_scores])(rng, labels[:, index], dtype)
    rows = Rows(labels, scores, pick(rng, ["higher", "lower"]))
    metrics = pick_some(rng, AREAS, 2)

    table = fm.by_column(labels, pick(rng, DENSE_LAYOUTS)(scores), metrics, **rows.options)
    yield from claims_of_table("by_column", table, column_curves(rows), metrics)
    turned = rows._replace(labels=labels.T, scores=scores.T)
    yield from claims_of_average(turned, turned.labels, turned.scores, "samples", metrics)


def markers(rng, size):
    """One outcome for all columns. A missing score is omitted from its own column only."""
    width = int(rng.integers(2, 8))
    rows = design_of(rng, size, width)
    scores = score_matrix(rng, np.tile(rows.labels[:, None], width))
    threshold = any_score(rng, scores)
    is_missing = np.zeros(scores.shape, bool)
    if scores.dtype.kind == "f" and rng.random() < 0.4:
        is_missing = rng.random(scores.shape) < 0.1
        is_missing[rows.masses.argmax()] = False
        scores[is_missing] = np.nan
    curves = [Curve(rows._replace(scores=column).take(~gaps)) for column, gaps in zip(scores.T, is_missing.T)]
    metrics = some_metrics(rng)
    options = rows.options | {"nan_policy": "omit" if is_missing.any() else "raise"}
    table = fm.by_column(rows.labels, pick(rng, LAYOUTS)(scores), metrics, threshold, **options)
    yield from claims_of_table("by_column", table, curves, metrics, threshold)


def multiclass(rng, size):
    width = int(rng.integers(3, 9))
    rows = design_of(rng, size, width)
    classes = rng.choice(width, len(rows.labels), p=rng.dirichlet(np.ones(width)))
    labels = classes[:, None] == np.arange(width)
    rows = rows._replace(labels=labels, scores=score_matrix(rng, labels))
    scores = pick(rng, LAYOUTS)(rows.scores)
    metrics = pick(rng, [AREAS, pick_some(rng, list(OVER_THRESHOLDS), 3)])
    as_they_are = {"classes": range(width), "from_logits": False}

    table = fm.by_class(classes, scores, metrics, **as_they_are, **rows.options)
    yield from claims_of_table("by_class", table, column_curves(rows), metrics)
    yield from claims_of_average(
        rows, classes, scores, pick(rng, ["macro", "weighted", "micro"]), metrics, **as_they_are
    )
    called = rows.scores.argmax(axis=1) if rows.direction == "higher" else rows.scores.argmin(axis=1)
    found = fm.measure(classes, scores, "accuracy", **as_they_are, **rows.options)
    yield Claim("accuracy", found, np.average(called == classes, weights=rows.masses))


def screening(rng, size):
    width = int(rng.integers(2, 12))
    classes = rng.integers(rng.integers(2, 6), size=min(size, MOST_CELLS // width))
    classes[:2] = 0, 1
    scores = score_matrix(rng, np.tile(classes[:, None] == 0, width))
    direction = pick(rng, ["higher", "lower"])
    members = [classes == each for each in np.unique(classes)]
    aucs = [Curve(Rows(is_in, column, direction)).value("roc_auc") for is_in in members for column in scores.T]
    ranks = [np.unique(column, return_inverse=True)[1] for column in scores.T]  # SciPy would round long integers
    tests = [(is_in, column if direction == "higher" else -column) for is_in in members for column in ranks]
    p_values = np.array([screen_p_value(*test) for test in tests])
    summed = np.array([is_summed(*test) for test in tests])
    for layout in LAYOUTS:
        table = fm.screen(classes, layout(scores), direction=direction)
        yield Claim(f"{layout.__name__}: roc_auc", table["roc_auc"].to_numpy(), aucs)
        found = table["p_value"].to_numpy()
        yield Claim(f"{layout.__name__}: p_value", found[~summed], p_values[~summed], tolerance=1e-11)
        yield Claim(f"{layout.__name__}: summed p_value", found[summed], p_values[summed], tolerance=1e-4)


def predicted_classes(rng, size):
    n_classes = log_uniform(rng, 3, max(size // 2, 4))
    labels = np.append(np.arange(3), rng.integers(n_classes, size=size))
    calls = np.where(rng.random(len(labels)) < rng.random(), labels, rng.choice(labels, len(labels)))
    weights = pick(rng, [None, rng.integers(1, 4, len(labels)) / 4])
    average = pick(rng, ["macro", "weighted", "micro"])
    found = fm.measure(labels, calls, ["precision", "recall", "f1", "mcc"], average=average, sample_weight=weights)
    *expected, _ = sk.precision_recall_fscore_support(labels, calls, average=average, sample_weight=weights)
    expected.append(sk.matthews_corrcoef(labels, calls, sample_weight=weights))
    yield Claim(f"{average} averages", list(found.values()), expected, tolerance=1e-12)
