"""Stress checks of groups of rows: `by_group`, `per=` and `group_auc`."""

import numpy as np
import pyarrow as pa

import fastmetrics as fm
from tests.oracles.rankings import of_query
from tests.oracles.sums import Claim, Curve, exactly, mean_over
from tests.stress.inputs import any_score, binary_rows, in_chunks, log_uniform, pick
from tests.stress.whole import some_metrics

MOST_GROUPS = 1500  # the oracle takes them one by one
WEIGHTINGS = {"rows": "rows", "macro": "uniform", "weighted": "positives"}
"""The `weighting` of `group_auc` for each `average`."""


def group_numbers(rng, size):
    """From one group to about a group per row, of even or very uneven sizes, mixed or one after another."""
    groups = log_uniform(rng, 1, min(2 * size, MOST_GROUPS))
    numbers = (groups * rng.random(size) ** pick(rng, [1, 4])).astype(np.int64)
    return np.sort(numbers) if rng.random() < 0.3 else numbers


def integer_keys(rng, numbers):
    close_together = (numbers + pick(rng, [0, -7, 10**6])).astype(pick(rng, [np.int32, np.int64]))
    far_apart = numbers * (2**52 + 1) - 2**62
    return pick(rng, [close_together, close_together, far_apart])


def text_keys(rng, numbers):
    pattern = pick(rng, ["{}", "用户{}", "a long common start {}", "x" * 35 + "{}", "x" * 60 + "{}"])
    return np.array([pattern.format(number) for number in numbers.tolist()])


def in_a_container(rng, keys):
    if keys.dtype.kind != "U":
        return pick(rng, [keys, keys, in_chunks(rng, keys)])
    chunks = in_chunks(rng, keys, pick(rng, [pa.string(), pa.large_string()]))
    return pick(rng, [keys, chunks, chunks, chunks.dictionary_encode()])


def curves_by_key(rows, keys):
    """A group whose rows all weigh nothing is no group."""
    counted = np.flatnonzero(rows.masses)
    by_key = counted[keys[counted].argsort(kind="stable")]
    distinct, starts = np.unique(keys[by_key], return_index=True)
    return distinct, [Curve(rows.take(members)) for members in np.split(by_key, starts[1:])]


def claims_of_table(route, table, curves, metrics, threshold=None):
    yield exactly(f"{route}: n_pos", table["n_pos"].to_numpy(), [curve.positives for curve in curves])
    yield exactly(f"{route}: n_neg", table["n_neg"].to_numpy(), [curve.negatives for curve in curves])
    for metric in metrics:
        expected = [curve.value(metric, threshold) for curve in curves]
        yield Claim(f"{route}: {metric}", table[metric].to_numpy(), expected)


def weights_in_mean(curves, average):
    if average == "macro":
        return np.ones(len(curves))
    return [curve.rows if average == "rows" else curve.positives for curve in curves]


def groups(rng, size):
    rows = binary_rows(rng, size)
    keys = pick(rng, [integer_keys, text_keys])(rng, group_numbers(rng, size))
    given = in_a_container(rng, keys)
    distinct, curves = curves_by_key(rows, keys)
    threshold = any_score(rng, rows.scores)
    metrics = some_metrics(rng)

    table = fm.by_group(rows.labels, rows.scores, given, metrics, threshold, **rows.options)
    yield exactly("by_group: keys", table["group"].to_pylist(), distinct)
    yield from claims_of_table("by_group", table, curves, metrics, threshold)

    average = pick(rng, list(WEIGHTINGS))
    weights = weights_in_mean(curves, average)
    if (rows.scores[rows.labels == 1] == (-np.inf if rows.direction == "higher" else np.inf)).any():
        metrics = [metric for metric in metrics if "@k=" not in metric] or ["roc_auc"]  # which may then be refused
    found = fm.measure(rows.labels, rows.scores, metrics, threshold, per=given, average=average, **rows.options)
    for metric in metrics:
        yield Claim(f"per, {average}: {metric}", found[metric], mean_over(curves, weights, metric, threshold))
    found = fm.group_auc(rows.labels, rows.scores, given, WEIGHTINGS[average], **rows.options)
    yield Claim(f"group_auc, {average}", found, mean_over(curves, weights, "roc_auc"))


def queries(rng, size):
    """Lists so short that every order of their ties can be tried."""
    lengths = rng.integers(1, 6, size // 10 + 1)
    query = np.arange(len(lengths)).repeat(lengths)
    gains = np.append(1, rng.choice(4, len(query) - 1, p=[0.6, 0.2, 0.1, 0.1]))
    scores = rng.choice([-np.inf, -0.0, 0.0, *rng.normal(size=6)], len(query)).astype(pick(rng, ["f4", "f8"]))
    metric = pick(rng, ["ndcg", "ndcg@k=2", "mrr", "mrr@k=3", "hit_rate@k=1", "average_precision@k=3"])
    lists = (np.split(each, lengths.cumsum()[:-1]) for each in (gains, scores))
    values = [of_query(metric, *map(np.ndarray.tolist, own)) for own in zip(*lists)]
    order = pick(rng, [np.arange, rng.permutation])(len(query))
    found = fm.measure(gains[order], scores[order], metric, per=query[order])
    yield Claim(metric, found, np.mean([value for value in values if value is not None]))
