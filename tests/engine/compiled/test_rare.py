"""The count around a rare class gives way to the sort where most rows lie beside its scores."""

from unittest import mock

import numpy as np
import pytest
from pytest import approx
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score, roc_auc_score

import fastmetrics as fm
from fastmetrics.engine.compiled.rare import count_around
from tests.columns import read_columns
from tests.engines import plain

pytestmark = pytest.mark.compiled

SCORES = {
    "spread": lambda rng, chances: chances,
    "tiers": lambda rng, chances: 1000 * rng.integers(5, size=chances.shape) + chances,
    "many zeros": lambda rng, chances: chances * (rng.random(chances.shape) < 0.1),
}


def draw(kind, shape):
    rng = np.random.default_rng(0)
    labels = rng.random(shape) < 0.005
    return labels, SCORES[kind](rng, 1 / (1 + np.exp(-rng.normal(labels))))


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("kind", SCORES)
def test_one_data_set(kind, direction):
    labels, scores = draw(kind, 300_000)
    is_counted = count_around(True, read_columns(labels, scores, direction=direction)) is not None
    assert is_counted == (kind == "spread")
    rising = scores if direction == "higher" else -scores
    for given in labels, ~labels:
        assert fm.roc_auc(given, scores, direction=direction) == approx(roc_auc_score(given, rising), rel=1e-12)
        found = fm.average_precision(given, scores, direction=direction)
        assert found == approx(average_precision_score(given, rising), rel=1e-12)


@pytest.mark.parametrize("kind", SCORES)
def test_columns_of_a_matrix(kind):
    labels, scores = draw(kind, (20_000, 8))
    end_to_end = read_columns(labels.T.ravel(), scores.T.ravel())
    is_counted = count_around(True, end_to_end, 20_000 * np.arange(9)) is not None
    assert is_counted == (kind == "spread")
    for metric, peer in ("roc_auc", roc_auc_score), ("average_precision", average_precision_score):
        assert fm.measure(labels, scores, metric, average="macro") == approx(peer(labels, scores), rel=1e-12)


def delong_error(labels, scores):
    """From each row's rank among all and within its class."""
    parts = []
    for own in labels, ~labels:
        placements = (rankdata(scores)[own] - rankdata(scores[own])) / np.count_nonzero(~own)
        parts.append(placements.var(ddof=1) / len(placements))
    return np.sqrt(sum(parts))


@pytest.mark.parametrize("digits", [4, 15])
def test_the_interval_of_one_data_set_needs_no_sort(digits):
    labels, scores = draw("spread", 300_000)
    scores = scores.round(digits)
    with mock.patch("fastmetrics.samples.whole.rank", side_effect=AssertionError):
        found = fm.interval(labels, scores, ["roc_auc", "average_precision"])
    assert found["roc_auc"].standard_error == approx(delong_error(labels, scores), rel=1e-10)
    with plain():
        assert found["average_precision"].to_dict() == approx(
            fm.interval(labels, scores, "average_precision").to_dict()
        )


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("metric", ["roc_auc", "gini", "average_precision"])
def test_intervals_of_a_matrix_are_those_of_the_sort(metric, direction):
    """With ties, both signs, a missing cell, and a label that no row has."""
    labels, scores = draw("spread", (20_000, 8))
    scores = (scores - 0.5).round(4)
    scores[0, 0], labels[:, 3] = np.nan, False
    options = {"direction": direction, "nan_policy": "omit", "on_undefined": "nan", "method": "influence"}

    def figures():
        table = fm.by_column(labels, scores, metric, intervals=True, **options)
        macro = fm.interval(labels, scores, metric, average="macro", **options)
        weighted = fm.interval(labels, scores, metric, average="weighted", cluster=np.arange(20_000) // 7, **options)
        ends = [end for found in (macro, weighted) for end in (found.low, found.high, found.standard_error)]
        return [*ends, *table[f"{metric}_low"].to_pylist(), *table[f"{metric}_high"].to_pylist()]

    with plain():
        expected = figures()
    assert figures() == approx(expected, rel=1e-9, nan_ok=True)


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision"])
def test_models_that_rank_alike_are_equal_on_either_route(metric):
    labels, tiers = draw("tiers", (20_000, 8))
    models = {"sorted": tiers, "counted": rankdata(tiers, axis=0)}
    found = fm.compare(labels, models, metric, average="macro").pair("sorted", "counted")
    assert (found.difference, found.standard_error) == (0, 0)
