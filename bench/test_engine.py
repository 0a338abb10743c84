import numpy as np
import pyarrow as pa
import pytest

import fastmetrics as fm
from bench import peers
from bench.data import MILLION, draw, rows

LARGE = 10 * MILLION


def near(ours, theirs):
    return abs(ours - theirs) < 1e-5  # several peers sum in float32


@pytest.mark.parametrize(
    ("title", "make", "floor", "goal", "pace"),
    [
        ("10M float32", lambda: rows(LARGE), 15, 30, {}),
        ("10M float64", lambda: rows(LARGE, np.float64), 10, 20, {}),
        ("10M float64, 3 decimals", lambda: (rows(LARGE)[0], rows(LARGE, np.float64)[1].round(3)), 3, 15, {}),
        ("100,000", lambda: draw(100_000), 3.5, 8, {"turns": 15, "calls": 1, "repeats": 10}),
        ("1,000", lambda: draw(1000), 2.5, 6, {"turns": 31, "calls": 1, "repeats": 200}),
    ],
    ids=["float32", "float64", "rounded", "medium", "small"],
)
def test_roc_auc(race, title, make, floor, goal, pace):
    data = make()
    race.peers(f"`roc_auc`, {title}", lambda: fm.roc_auc(*data), peers.roc_auc(*data), near, floor, goal, **pace)


def test_weighted(race):
    data, weights = rows(LARGE), np.random.default_rng(1).random(LARGE)
    rivals = peers.weighted_roc_auc(*data, weights)
    race.peers("`roc_auc`, 10M, float64 weights", lambda: fm.roc_auc(*data, sample_weight=weights), rivals, near, 5, 10)


def test_average_precision(race):
    data = rows(LARGE)
    rivals = peers.average_precision(*data)
    race.peers("`average_precision`, 10M", lambda: fm.average_precision(*data), rivals, near, 15, 30)


def test_curve(race):
    def same_rates(curve, theirs):
        return np.allclose(np.sort(np.asarray(theirs))[-len(curve) :], curve.tpr, atol=1e-6)

    data = rows(LARGE)
    race.peers("`curve`, 10M", lambda: fm.curve(*data), peers.curve(*data), same_rates, 10, 25)


def test_against_a_sort(race):
    labels, scores = rows(LARGE)
    race.relative("`roc_auc`, 10M", lambda: fm.roc_auc(labels, scores), "`np.sort`", lambda: np.sort(scores), 1.1, 0.6)


def test_evaluate(race):
    data = rows(LARGE)
    assert fm.evaluate(*data).roc_auc == fm.roc_auc(*data)
    race.relative("`evaluate`, 10M", lambda: fm.evaluate(*data), "`roc_auc`", lambda: fm.roc_auc(*data), 1.6, 1.2)


def logit(scores):
    return np.log(scores / (1 - scores))


def chunked(array):
    return pa.chunked_array(np.split(array, 100))


VARIANTS = {
    "Arrow input": (lambda y, s: (pa.array(y), pa.array(s)), 1.15),
    "Arrow input, boolean labels": (lambda y, s: (pa.array(y == 1), pa.array(s)), 1.15),
    "Arrow input in 100 chunks, which are joined": (lambda y, s: (chunked(y), chunked(s)), None),
    "sorted scores": (lambda y, s: (y[s.argsort()], np.sort(s)), 1.5),
    "reversed scores": (lambda y, s: (y[(-s).argsort()], -np.sort(-s)), 1.5),
    "constant scores": (lambda y, s: (y, np.full_like(s, 0.5)), 1.5),
    "1% positives": (lambda y, s: draw(len(y), prevalence=0.01), 1.5),
    "heavy-tailed scores": (lambda y, s: (y, np.tan(np.pi * (s - 0.5)) ** 3), 1.5),
    "saturated scores": (lambda y, s: (y, 1 / (1 + np.exp(-15 * logit(s).clip(-5)))), 1.5),
    "overconfident scores": (lambda y, s: (y, 1 / (1 + np.exp(-6 * logit(s) - 14))), 1.5),
    "int64 labels": (lambda y, s: (y.astype(np.int64), s), 1.5),
    "float64 labels": (lambda y, s: (y.astype(np.float64), s), 1.5),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_other_inputs(race, name):
    change, ceiling = VARIANTS[name]
    usual = rows(LARGE)
    data = change(*usual)
    assert near(fm.roc_auc(*data), peers.rapidstats.metrics.roc_auc(*map(np.asarray, data)))
    race.relative(f"`roc_auc`, {name}", lambda: fm.roc_auc(*data), "usual input", lambda: fm.roc_auc(*usual), ceiling)


def test_ten_times_the_rows(race):
    usual, data = rows(LARGE), draw(10 * LARGE)
    race.relative("`roc_auc`, 100M", lambda: fm.roc_auc(*data), "10M", lambda: fm.roc_auc(*usual), 13, turns=7)
