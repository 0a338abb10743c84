"""The AUC from a table of the smaller class, against counting the pairs in NumPy."""

import numpy as np
import pytest

import fastmetrics as fm
from fastmetrics import tuning
from fastmetrics.data.scores import scale_for
from fastmetrics.engine.pair_table import roc_area_from_table
from tests.engine.test_sorting import clustered_scores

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
    return ordered / max(pairs, 1), positives, len(negatives)


def from_table(labels, scores, direction="higher"):
    return roc_area_from_table(labels, scores, scale_for(FLOAT32, direction, None))


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("kind", SPREAD)
@pytest.mark.parametrize("size", [1, 8, 9, 17, 1031, pytest.param(70_003, marks=pytest.mark.compiled)])
def test_spread_scores_are_tabled(size, kind, direction):
    rng = np.random.default_rng(size)
    scores = SPREAD[kind](rng, size).astype(FLOAT32)
    for prevalence in (0.2, 0.85):
        labels = rng.random(size) < prevalence
        found = from_table(labels, scores, direction)
        if kind == "neighbours" and size > 1000:  # far denser than the rest of their quarter of a power of two
            assert found in (None, by_counting(labels, scores, direction))
        else:
            assert found == by_counting(labels, scores, direction)


@pytest.mark.parametrize("label", [False, True])
def test_one_class(label):
    labels, scores = np.full(20, label), np.arange(20, dtype=FLOAT32)
    assert from_table(labels, scores) == (0, 20 * label, 20 - 20 * label)


def test_a_rare_class_and_a_long_tie_are_left_to_the_sort():
    rng = np.random.default_rng(0)
    chances, scores = rng.random(2000), rng.random(2000, FLOAT32)
    assert from_table(chances < 0.01, scores) is None
    assert from_table(chances < 0.5, scores.clip(0.2)) is None


@pytest.mark.parametrize("nan", [np.nan, -np.nan], ids=["positive", "negative"])
@pytest.mark.parametrize("row", [0, 1, 98, 99])
def test_a_nan_in_either_class_is_met(row, nan):
    scores = np.arange(100, dtype=FLOAT32)
    scores[row] = nan
    assert from_table(np.arange(100) % 3 == 0, scores) is None


@pytest.mark.compiled
def test_clustered_scores_are_counted_exactly_or_left_to_the_sort(monkeypatch):
    monkeypatch.setattr(tuning, "TABLE_ROWS", 1)
    tabled = 0
    for seed in range(400):
        rng = np.random.default_rng(seed)
        size = int(10 ** rng.uniform(1.5, 4.5))
        labels, scores = rng.random(size) < rng.uniform(0.3, 0.7), clustered_scores(rng, size, FLOAT32)
        expected = by_counting(labels, scores)
        found = from_table(labels, scores)
        assert found in (None, expected), seed
        assert fm.roc_auc(labels, scores) == fm.roc_auc(labels, -scores, direction="lower") == expected[0], seed
        tabled += found is not None
    assert 40 < tabled < 360


@pytest.mark.compiled
@pytest.mark.parametrize("label_type", ["?", "i1", "i8", "f4"])
def test_the_table_follows_every_check(label_type):
    rng = np.random.default_rng(0)
    labels, scores = rng.random(50_000) < 0.3, rng.random(50_000, FLOAT32)
    given = labels.astype(label_type)
    assert fm.roc_auc(given, scores) == by_counting(labels, scores)[0]
    with pytest.raises(fm.InputError, match="1 missing value"):
        fm.roc_auc(given, np.append(scores[1:], FLOAT32.type("nan")))
    with pytest.raises(fm.InputError, match="y_true"):
        fm.roc_auc(np.append(given[1:], np.int8(2)), scores)
