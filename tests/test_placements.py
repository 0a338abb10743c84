"""DeLong's placement of each row, against a search among the other class."""

import numpy as np
import pytest
from pytest import approx

from fastmetrics.engine.placements import stricter_by_row
from fastmetrics.inputs.columns import read_columns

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
        found = stricter_by_row(read_columns(labels, scores, **options), None, 1)
        expected = by_searching(labels, scores, of_rows)
        assert np.abs(found - expected).max() == approx(0, abs=1e-14 * rows if of_rows is weights else 0)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("kind", SCORES)
def test_on_every_route(kind, dtype, route):
    check(150, kind, dtype)


@pytest.mark.compiled
@pytest.mark.parametrize("kind", SCORES)
def test_with_oversized_partitions(kind):
    check(650_000, kind, "f4")
