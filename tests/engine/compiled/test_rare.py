"""The count around a rare class gives way to the sort where most rows lie beside its scores."""

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import average_precision_score, roc_auc_score

import fastmetrics as fm
from fastmetrics.engine.compiled.rare import count_around
from tests.columns import read_columns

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
