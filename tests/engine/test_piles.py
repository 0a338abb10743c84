"""The AUC of 64-bit scores from piles, against counting the pairs in NumPy."""

import numpy as np
import pytest

import fastmetrics as fm
from fastmetrics import tuning
from fastmetrics.data.chunks import Chunks
from fastmetrics.data.scores import scale_for
from fastmetrics.engine.piles import roc_area_from_piles
from tests.engine.test_pair_table import SPREAD, by_counting
from tests.engine.test_sorting import clustered_scores, spread_scores


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setattr(tuning, "PILED_ROWS", 1)
    monkeypatch.setattr(tuning, "TASK_ROWS", 500)
    monkeypatch.setattr(tuning, "PARTITION_ROWS", 1500)


def from_piles(labels, scores, direction="higher", cuts=()):
    scale = scale_for(scores.dtype, direction, None)
    return roc_area_from_piles(Chunks(np.split(labels, cuts), np.split(scores, cuts), scale))


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("kind", SPREAD)
@pytest.mark.parametrize("size", [1, 9, 3001, pytest.param(300_007, marks=pytest.mark.compiled)])
def test_spread_scores_are_piled(size, kind, direction, monkeypatch):
    monkeypatch.setattr(tuning, "PARTITION_ROWS", min(max(size // 8, 1500), 16 * size))
    rng = np.random.default_rng(size)
    scores = SPREAD[kind](rng, size).astype(np.float64)
    labels = rng.random(size) < 0.1 + 0.7 * (scores > np.median(scores))
    assert from_piles(labels, scores, direction, [size // 3, size // 2]) == by_counting(labels, scores, direction)


@pytest.mark.parametrize("seeds", [6, pytest.param(400, marks=pytest.mark.compiled)])
def test_any_bits_are_counted_exactly_or_left_to_the_sort(seeds, monkeypatch):
    piled = 0
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        monkeypatch.setattr(tuning, "INDEXED_ROWS", rng.choice([300, 1 << 22]))
        size, dtype = 2000 + 97 * seed, np.dtype(rng.choice(["f8", "i8", "u8"]))
        scores = (clustered_scores if seed % 2 else spread_scores)(rng, size, dtype)
        labels, direction = rng.random(size) < rng.uniform(0.1, 0.9), str(rng.choice(["higher", "lower"]))
        expected = by_counting(labels, scores, direction)
        found = from_piles(labels, scores, direction)
        assert found in (None, expected), seed
        assert fm.roc_auc(labels, scores, direction=direction) == pytest.approx(expected[0], rel=1e-14), seed
        piled += found is not None
    assert piled > seeds / 3


def test_one_class_and_classes_apart():
    scores = np.linspace(1, 2, 4000)
    assert from_piles(scores > 0, scores) == (0, 4000, 0)
    assert from_piles(scores > 1.5, scores) == (1, 2000, 2000)
