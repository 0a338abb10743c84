"""Stress checks of DeLong's variance and of the bootstrap, with weights, frequencies and clusters."""

import math
from unittest import mock

import numpy as np
import pyarrow as pa

import fastmetrics as fm
from fastmetrics.inference.resamples import in_order
from tests.columns import read_columns
from tests.engines import plain
from tests.holding import little_room, stream_of
from tests.oracles.bootstrap import drawn_rows
from tests.oracles.sums import Claim, Curve, delong_variance, exactly
from tests.stress.groups import curves_by_key, group_numbers
from tests.stress.inputs import Rows, any_score, binary_rows, pick, scores_for
from tests.stress.matrices import expected_average, score_matrix
from tests.stress.whole import some_metrics

RESAMPLES = 4  # so few that each one shows in the interval or the standard error
MOST_JACKKNIFED_ROWS = 400


def clusters_for(rng, rows):
    """`None`, or clusters of which at least two hold each class."""
    if rng.random() < 0.6:
        return None
    clusters = group_numbers(rng, len(rows.labels))
    for label in (0, 1):
        members = np.flatnonzero((rows.labels == label) & (rows.masses > 0))
        clusters[members[:2]] = 0, 1
    return clusters


def delong(rng, size):
    rows = binary_rows(rng, size, each_class=2)
    clusters = clusters_for(rng, rows)
    options = rows.options | {"method": "delong", "cluster": clusters}
    auc = Curve(rows).value("roc_auc")
    found = fm.interval(rows.labels, rows.scores, **options)
    yield Claim("estimate", found.estimate, auc)
    yield Claim("variance", found.standard_error**2, max(delong_variance(rows, clusters), 0))

    other = scores_for(rng, rows.labels, rows.scores.dtype)
    pair = fm.compare(rows.labels, {"first": rows.scores, "other": other}, **options).pair("first", "other")
    yield Claim("difference", pair.difference, auc - Curve(rows._replace(scores=other)).value("roc_auc"))
    yield Claim("variance of the difference", pair.standard_error**2, max(delong_variance(rows, clusters, other), 0))


def delong_by_group(rng, size):
    """Each group has the interval that it would have alone."""
    parts = [binary_rows(rng, size // 3, each_class=2, dtypes=["f8"]) for _ in range(3)]
    weights = pick(rng, [None, np.concatenate([part.masses for part in parts])])
    labels = np.concatenate([part.labels for part in parts])
    scores = np.concatenate([part.scores for part in parts])
    groups = np.arange(3).repeat([len(part.labels) for part in parts])
    mixed = rng.permutation(len(groups))
    rows = Rows(labels, scores, parts[0].direction, weights).take(mixed)
    groups = groups[mixed]

    table = fm.by_group(rows.labels, rows.scores, groups, "roc_auc", intervals=True, method="delong", **rows.options)
    _, curves = curves_by_key(rows, groups)
    aucs = np.array([curve.value("roc_auc") for curve in curves])
    variances = np.array([delong_variance(rows.take(groups == group)) for group in range(3)])
    reach = 1.959963984540054 * np.sqrt(variances)
    yield Claim("estimates", table["roc_auc"].to_numpy(), aucs)
    yield Claim("low", table["roc_auc_low"].to_numpy(), np.maximum(aucs - reach, 0), tolerance=1e-12)
    yield Claim("high", table["roc_auc_high"].to_numpy(), np.minimum(aucs + reach, 1), tolerance=1e-12)


def resamples_of(rows, clusters, seed):
    """What `interval` draws with this seed, as repeated rows. No public function tells that."""
    columns = read_columns(
        rows.labels,
        rows.scores,
        direction=rows.direction,
        sample_weight=rows.weights,
        cluster=clusters,
        frequency=rows.frequency,
    )
    columns, _ = in_order(columns)
    weights = columns.weights
    if rows.frequency is not None and clusters is None:  # people are drawn, one at a time
        weights = weights / columns.frequencies
    ordered = Rows(columns.labels, columns.scores, rows.direction, weights)
    return [ordered.take(drawn) for drawn in drawn_rows(columns, RESAMPLES, seed)]


def bootstrap(rng, size):
    rows = binary_rows(rng, size, each_class=2)
    clusters = clusters_for(rng, rows)
    threshold = any_score(rng, rows.scores)
    metrics = some_metrics(rng)
    seed = int(rng.integers(2**32))
    options = rows.options | {"threshold": threshold, "cluster": clusters, "n_resamples": RESAMPLES, "rng": seed}
    with mock.patch("fastmetrics.inference.tallies.FEWEST_ROWS", math.inf):  # whose draws are no rows to repeat
        intervals = fm.interval(rows.labels, rows.scores, metrics, method="bootstrap", **options)

    resamples = resamples_of(rows, clusters, seed)
    if clusters is None:
        people = rows._replace(weights=rows.masses > 0).masses.sum()
        yield exactly("sizes of the resamples", [len(each.labels) for each in resamples], [people] * RESAMPLES)
    whole = Curve(rows)
    curves = [Curve(resample) for resample in resamples]
    for metric in metrics:
        found = intervals[metric]
        yield Claim(f"{metric}: estimate", found.estimate, whole.value(metric, threshold))
        values = np.array([curve.value(metric, threshold) for curve in curves])
        values = values[~np.isnan(values)]
        if len(values) > 1:
            yield Claim(f"{metric}: ends", [found.low, found.high], np.quantile(values, [0.025, 0.975]))
            yield Claim(f"{metric}: standard error", found.standard_error, values.std(ddof=1))


def other_bootstraps(rng, size):
    """The jackknife, strata and averages. Their estimates come from the resampling code, with each row drawn once."""
    rows = binary_rows(rng, min(size, MOST_JACKKNIFED_ROWS), each_class=2)
    metric = pick(rng, ["roc_auc", "average_precision", "f1@best", "recall@fpr=0.25"])
    method = pick(rng, ["bootstrap", "bca"])
    options = rows.options | {"method": method, "n_resamples": 20, "rng": int(rng.integers(2**32))}
    found = fm.interval(rows.labels, rows.scores, metric, stratified=True, **options)
    yield Claim(f"stratified {method}: {metric}", found.estimate, Curve(rows).value(metric))

    labels = np.column_stack([rows.labels == 1, rows.labels == 0, rng.random(len(rows.labels)) < 0.3])
    matrix = rows._replace(labels=labels, scores=score_matrix(rng, labels))
    average = pick(rng, ["macro", "weighted", "micro"])
    # The labels may be one-hot by chance, and the oracle takes no softmax.
    found = fm.interval(matrix.labels, matrix.scores, metric, average=average, from_logits=False, **options)
    yield Claim(f"{average} {method}: {metric}", found.estimate, expected_average(matrix, average, metric))


def held_delong(rng, size):
    """Past a memory limit, from a stream."""
    rows = binary_rows(rng, size, each_class=2)
    clusters = clusters_for(rng, rows)
    given = {"sample_weight": rows.weights, "frequency": rows.frequency, "cluster": clusters}
    given = {name: values for name, values in given.items() if values is not None}
    table = pa.table({"y": rows.labels, "score": rows.scores, **given})
    options = rows.options | {name: name for name in given} | {"memory_limit": 1}
    with little_room(max(size // 5, 8), pick(rng, [3, 256])):
        found = fm.interval("y", "score", data=stream_of(table, size // 3 + 1), **options)
    yield Claim("estimate", found.estimate, Curve(rows).value("roc_auc"))
    yield Claim("variance", found.standard_error**2, max(delong_variance(rows, clusters), 0), tolerance=1e-12)


def influence_by_key(rng, size):
    """Alone, an area's variance comes from keys or slots. Beside another model, it comes from each row's influence."""
    rows = binary_rows(rng, size, each_class=2)
    metric = pick(rng, ["roc_auc", "average_precision"])
    options = rows.options | {"method": "influence"}
    alone = fm.interval(rows.labels, rows.scores, metric, **options)
    (paired, _) = fm.compare(rows.labels, dict.fromkeys("ab", rows.scores), metric, **options).models.to_pylist()
    yield Claim("estimate", alone.estimate, Curve(rows).value(metric))
    yield Claim("ends", [alone.low, alone.high], [paired["low"], paired["high"]], tolerance=1e-8)


def influence_of_averages(rng, size):
    """The plain engine has no slots, and finds every cell's influence from the sort."""
    rows = binary_rows(rng, size, each_class=2)
    labels = np.column_stack([rows.labels == 1, rng.permutation(rows.labels == 1), rng.random(len(rows.labels)) < 0.01])
    scores = score_matrix(rng, labels)
    metric, average = pick(rng, ["roc_auc", "average_precision"]), pick(rng, ["macro", "weighted"])
    options = rows.options | {"method": "influence", "average": average, "from_logits": False}
    found = fm.interval(labels, scores, metric, **options)
    with plain():
        expected = fm.interval(labels, scores, metric, **options)
    yield Claim(
        "estimate", found.estimate, expected_average(rows._replace(labels=labels, scores=scores), average, metric)
    )
    yield Claim("ends", [found.low, found.high], [expected.low, expected.high], tolerance=1e-8)
