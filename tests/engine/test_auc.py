"""Each route of the AUC, against counting the pairs in NumPy."""

import numpy as np
import pytest
from pytest import approx

import fastmetrics as fm
from fastmetrics.engine.auc import unchecked_roc_area
from tests.engine.test_sorting import clustered_scores
from tests.routes import ROUTES, route_settings

FLOAT32 = np.dtype(np.float32)
ENDS = [0.0, -0.0, np.inf, -np.inf, 1e-45, -1e-45, 3.4e38, -3.4e38, 1.0]


def with_ends(rng, size):
    return np.where(rng.random(size) < 20 / size, rng.choice(ENDS, size), rng.normal(size=size))


def with_ties(rng, size):
    return rng.choice(rng.random(size // 2 + 1), size)


SPREAD = {
    "probabilities": lambda rng, size: 1 / (1 + np.exp(-rng.normal(size=size))),
    "logits": lambda rng, size: 3 * rng.normal(size=size),
    "negative": lambda rng, size: -1 - rng.random(size),
    "neighbours": lambda rng, size: (0x3F7FF000 + rng.integers(size, size=size)).astype(np.uint32).view(FLOAT32),
    "ends": with_ends,
    "ties": with_ties,
}


def by_counting(labels, scores, direction="higher"):
    negatives = np.sort(scores[~labels])
    twice_below = sum(int(negatives.searchsorted(scores[labels], side).sum()) for side in ("left", "right"))
    positives = int(labels.sum())
    pairs = 2 * positives * len(negatives)
    ordered = twice_below if direction == "higher" else pairs - twice_below
    return ordered / pairs


@pytest.fixture(params=ROUTES)
def route(request):
    with route_settings(request.param):
        yield


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("kind", SPREAD)
def test_every_spelling_is_served(route, kind, direction):
    rng = np.random.default_rng(0)
    labels, scores = rng.random(60) < 0.3, SPREAD[kind](rng, 60).astype(FLOAT32)
    for pos_label in (None, 1, True, 1.0, np.int8(1), 0, False):
        positives = labels if pos_label is None else labels == pos_label
        expected = approx(by_counting(positives, scores, direction), rel=1e-15)
        assert unchecked_roc_area(labels, scores, pos_label, direction) == expected
        assert fm.measure(labels.tolist(), scores, "roc_auc", pos_label=pos_label, direction=direction) == expected


def test_all_else_is_left_to_the_full_reading(route):
    labels, scores = (np.arange(60) % 3 == 0).astype(np.int8), np.arange(60.0) % 7
    for other_labels in (0 * labels, 0 * labels + 1, 2 * labels, labels[1:], labels.tolist()):
        assert unchecked_roc_area(other_labels, scores, None, "higher") is None
    for pos_label in (2, "1", 0.5, [1], np.array([1])):
        assert unchecked_roc_area(labels, scores, pos_label, "higher") is None
    assert unchecked_roc_area(labels, scores, None, "up") is None


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("nan", [np.nan, -np.nan], ids=["positive", "negative"])
@pytest.mark.parametrize("row", [0, 1, 98, 99])
def test_a_nan_in_either_class_is_met(route, row, nan, direction):
    scores = np.arange(100, dtype=FLOAT32) % 10
    scores[row] = nan
    assert unchecked_roc_area(np.arange(100) % 3 == 0, scores, None, direction) is None


def test_clustered_scores_are_counted_exactly():
    for seed in range(400):
        rng = np.random.default_rng(seed)
        size = int(10 ** rng.uniform(1.5, 4.5))
        labels, scores = rng.random(size) < rng.uniform(0.3, 0.7), clustered_scores(rng, size, FLOAT32)
        expected = by_counting(labels, scores)
        assert fm.roc_auc(labels, scores) == fm.roc_auc(labels, -scores, direction="lower") == expected, seed


@pytest.mark.parametrize("rows", [50_000, 150_000])
@pytest.mark.parametrize("label_type", ["?", "i1", "i8", "f4"])
def test_every_check_is_made(label_type, rows):
    rng = np.random.default_rng(0)
    labels, scores = rng.random(rows) < 0.3, rng.random(rows, FLOAT32)
    given = labels.astype(label_type)
    assert fm.roc_auc(given, scores) == by_counting(labels, scores)
    with pytest.raises(fm.InputError, match="1 missing value"):
        fm.roc_auc(given, np.append(scores[1:], FLOAT32.type("nan")))
    with pytest.raises(fm.InputError, match="y_true"):
        fm.roc_auc(np.append(given[1:], np.int8(2)), scores)
