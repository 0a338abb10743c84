"""DeLong's placement of each row, against a search among the other class."""

import numpy as np
import pytest
from pytest import approx

import fastmetrics as fm
from fastmetrics.engine.plain import stricter_in_blocks
from fastmetrics.samples.whole import Whole
from tests.columns import read_columns

SCORES = {
    "logits": lambda rng, rows: rng.normal(size=rows),
    "few ties": lambda rng, rows: rng.integers(-rows, rows, rows),
    "short ties": lambda rng, rows: rng.integers(rows // 4, size=rows),
    "one long tie": lambda rng, rows: rng.random(rows).clip(0.9),
    "a cluster": lambda rng, rows: np.where(rng.random(rows) < 0.9, 1 + rng.random(rows) / 1e4, rng.normal(size=rows)),
    "constant": lambda rng, rows: np.zeros(rows),
}


def by_searching(labels, scores, weights):
    found = np.empty(len(labels))
    for label in (False, True):
        own, others = labels == label, np.flatnonzero(labels != label)
        others = others[(-scores[others]).argsort()]
        running = np.append(0, weights[others].astype(np.longdouble).cumsum())
        found[own] = sum(running[(-scores[others]).searchsorted(-scores[own], side)] for side in ("left", "right"))
    return found


def check(rows, kind, dtype):
    rng = np.random.default_rng(rows)
    labels, scores = rng.random(rows) < 0.3, SCORES[kind](rng, rows).astype(dtype)
    weights, counts = rng.random(rows) + 0.01, rng.integers(1, 9, rows)
    for options, of_rows in [
        ({}, np.ones(rows)),
        ({"frequency": counts}, counts),
        ({"sample_weight": weights}, weights),
    ]:
        found = stricter_in_blocks(*Whole(read_columns(labels, scores, **options)).numbered())
        expected = by_searching(labels, scores, of_rows)
        assert np.abs(found - expected).max() == approx(0, abs=1e-14 * rows if of_rows is weights else 0)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("kind", SCORES)
def test_on_every_route(kind, dtype, route):
    check(150, kind, dtype)


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.long(keep=2)
def test_with_oversized_partitions(kind):
    check(650_000, kind, "f4")


WEIGHTS = {
    "by class": lambda rng, labels: np.where(labels, 1 / 0.3, 1 / 0.7),
    "random": lambda rng, labels: rng.random(len(labels)),
    "a few heavy": lambda rng, labels: np.where(np.arange(len(labels)) < 6, 1e4, 0.1),
}


def weighted(rows, kind, seed):
    rng = np.random.default_rng(seed)
    labels = rng.random(rows) < 0.3
    return labels, rng.normal(labels), {"sample_weight": WEIGHTS[kind](rng, labels), "method": "robust"}


@pytest.mark.filterwarnings("ignore::fastmetrics.SmallSampleWarning")
@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("rows", [1000, 100_000, 600_000])
class TestRoundingOfWeights:
    def test_models_that_rank_alike_are_equal(self, rows, kind):
        for seed in (0, 1, 88):
            labels, scores, options = weighted(rows, kind, seed)
            with pytest.warns(UserWarning, match="zero width"):
                pair = fm.compare(labels, {"a": scores, "b": 3 * scores + 1}, **options).pair("a", "b")
            assert (pair.difference, pair.low, pair.high, pair.p_value) == (0, 0, 0, 1)

    def test_scores_without_variance_get_newcombes_interval(self, rows, kind):
        labels, scores, options = weighted(rows, kind, seed=0)
        separated = labels + np.tanh(scores) / 3
        for given, auc in [
            (separated, 1),
            (-separated, 0),
            (labels * 0.5, 1),
            (np.zeros(rows), approx(0.5, abs=1e-13)),
        ]:
            found = fm.interval(labels, given, **options)
            assert (found.estimate, found.method) == (auc, "newcombe")
