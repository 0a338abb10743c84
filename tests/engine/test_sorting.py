"""The sort against NumPy's stable one, on scores that strain the grid and the digits."""

from itertools import pairwise

import numpy as np
import pytest

from fastmetrics import tuning
from fastmetrics.engine.plain import rank, rank_rows, rank_segments
from tests.columns import read_columns


def clustered_scores(rng, size, dtype):
    """A few clusters of bit patterns, each of its own width, anywhere in the type's range."""
    word = np.dtype(f"u{dtype.itemsize}")
    centres, ends = rng.integers(0, np.iinfo(word).max, 6, word, endpoint=True), np.iinfo(word).max
    centres[rng.random(6) < 0.3] = rng.choice(np.array([0, ends // 2, ends], word))
    widths = rng.integers(0, 8 * dtype.itemsize, 6).astype(word)
    cluster = rng.choice(6, size, p=rng.dirichlet(np.full(6, 0.4)))
    scores = (centres[cluster] + (rng.integers(0, ends, size, word, endpoint=True) >> widths[cluster])).view(dtype)
    return np.where(scores == scores, scores, dtype.type(0))


def spread_scores(rng, size, dtype):
    """Evenly over a range of bit patterns, as a bucket sort wants them, with some ties that overfill a bucket."""
    word = np.dtype(f"u{dtype.itemsize}")
    largest = np.iinfo(word).max
    low = rng.integers(0, largest, 1, word)
    bits = low + (rng.integers(0, largest, size, word) >> word.type(rng.integers(8 * dtype.itemsize - 12)))
    for tie in rng.integers(1, 60, 3):
        bits[rng.integers(size, size=tie)] = bits[rng.integers(size)]
    scores = bits.view(dtype)
    return np.where(scores == scores, scores, dtype.type(0))


def check_sort(seed, size, draw=clustered_scores):
    rng = np.random.default_rng(seed)
    scores = draw(rng, size, np.dtype(rng.choice(["f4", "f8", "i4", "u8"])))
    labels, direction = rng.random(size) < 0.4, str(rng.choice(["higher", "lower"]))
    levels = np.unique(scores, return_inverse=True)[1]
    expected = np.lexsort((labels, levels if direction == "lower" else -levels))
    columns = read_columns(labels, scores, direction=direction)
    with_rows, alone = rank_rows(columns), rank(columns)
    np.testing.assert_array_equal(with_rows.rows, expected, f"seed {seed}")
    was_tallied = alone.weights is not None
    if not was_tallied:
        assert alone.sign_boundary == with_rows.sign_boundary, seed
        np.testing.assert_array_equal(alone.keys, with_rows.keys, f"seed {seed}")


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "u8"])
def test_segments_are_sorted_as_if_alone(route, dtype):
    offsets = np.array([0, 40, 65, 130])
    for seed in range(8):
        rng = np.random.default_rng(seed)
        columns = read_columns(rng.random(130) < 0.4, clustered_scores(rng, 130, np.dtype(dtype)))
        runs = rank_segments(columns, offsets)
        for segment, (start, stop) in enumerate(pairwise(offsets)):
            alone = rank_rows(columns.take(slice(start, stop)))
            assert runs.edges[2 * segment :][:3].tolist() == [start, start + alone.sign_boundary, stop], seed
            np.testing.assert_array_equal(runs.keys[start:stop], alone.keys, f"seed {seed}")


def test_small_inputs(route):
    for seed in range(60):
        check_sort(seed, 1 + seed * 5)


@pytest.mark.parametrize("seeds", [4, 300])
def test_evenly_spread_scores(seeds, monkeypatch):
    monkeypatch.setattr(tuning, "NUMPY_SORT_BYTES", 16)
    monkeypatch.setattr(tuning, "PARTITION_ROWS", 1000)
    for seed in range(seeds):
        check_sort(seed, 2000 + 37 * seed, spread_scores)


@pytest.mark.parametrize("shrink", [1, 16, 256])
def test_large_inputs(shrink, monkeypatch):
    for name in ("TASK_ROWS", "NUMPY_SORT_BYTES", "PARTITION_ROWS", "BUCKETED_ROWS", "CACHED_ROWS"):
        monkeypatch.setattr(tuning, name, getattr(tuning, name) // shrink)
    for seed in range(4 * int(shrink**0.75)):
        check_sort(seed, 900_000 // shrink)
