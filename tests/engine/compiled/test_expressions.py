"""Kernels that stand in for a plain expression, against that expression."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.special import expit

import fastmetrics as fm
from fastmetrics import tuning
from fastmetrics.engine.compiled import bucket_sort, logistic
from fastmetrics.engine.logistic import rates_of
from tests.oracles import exact as oracle
from tests.strategies import sample


def test_the_exponential_is_right_to_its_last_digit_but_one():
    rng = np.random.default_rng(0)
    ends = [0, -0.0, 1e-300, 708, 709, 744, 745, 746, 1e300, np.inf, -np.inf]
    log_odds = np.concatenate([rng.normal(size=1000), rng.uniform(-760, 760, 1000), ends])
    found = np.empty_like(log_odds)
    logistic.write_lesser_odds(log_odds, found)
    np.testing.assert_array_max_ulp(found, np.exp(-np.abs(log_odds)), 3)


@pytest.mark.parametrize("shape", [(7,), (3, 5), (130, 130)])
def test_rates_in_any_layout(shape):
    log_odds = np.random.default_rng(0).normal(0, 20, shape)
    log_odds.flat[:3] = np.nan, np.inf, -np.inf
    for laid_out in (log_odds, log_odds.T, log_odds[::-1]):
        np.testing.assert_allclose(rates_of(laid_out), expit(laid_out), rtol=1e-15)


def test_the_network_sorts_every_column_of_zeros_and_ones():
    """Then it sorts any column. Each bit of these integers is one of the 2**24 cases."""
    cases = 1 << bucket_sort.DEPTH

    def bits_at(depth):
        return np.packbits(np.tile(np.repeat([False, True], 1 << depth), cases >> depth + 1))

    rows = bucket_sort.merge_sorted(range(bucket_sort.DEPTH), bits_at, lambda one, other: (one & other, one | other))
    assert len(rows) == bucket_sort.DEPTH
    assert not any((upper & ~lower).any() for upper, lower in pairwise(rows))


@pytest.mark.parametrize("rate", ["tpr", "fpr", "specificity", "ppv", "npv", "accuracy"])
def test_the_rates_of_a_long_curve(rate, monkeypatch):
    labels, scores = sample(200)
    short = fm.curve(labels, scores)[rate]
    monkeypatch.setattr(tuning, "TASK_ROWS", 4)
    curve = fm.curve(labels, scores)
    rows = oracle.rows_of(labels, scores)
    name = {"tpr": "sensitivity"}.get(rate, rate)
    expected = [oracle.metrics(*oracle.cells(rows, threshold))[name] or 0 for threshold in curve.thresholds]
    assert curve[rate].tolist() == short.tolist() == list(map(float, expected))
