"""A slice of the stress run, and its oracle against the slow ones."""

import math

import numpy as np
import pytest
from pytest import approx

from tests.oracles import delong as oracle_delong
from tests.oracles import exact as oracle
from tests.oracles import spellings as oracle_spellings
from tests.oracles.sums import SPELLINGS, Claim, Curve, delong_variance, exactly
from tests.stress import run as stress
from tests.stress.inputs import any_score, binary_rows

EACH_CHECK = pytest.mark.parametrize("check", stress.SHARES, ids=lambda check: check.__name__)


def assert_agrees(check, size, seed):
    outcome = stress.run_check(check, np.random.default_rng([seed, *check.__name__.encode()]), size)
    assert not outcome.faults
    assert outcome.n_claims


@EACH_CHECK
def test_a_few_rows(check):
    for seed in range(2 * stress.SHARES[check]):
        assert_agrees(check, size=4 + 7 * seed % 30, seed=seed)


@EACH_CHECK
def test_thousands_of_rows(check):
    for seed in range(stress.SHARES[check]):
        assert_agrees(check, size=3000, seed=seed)


@pytest.mark.parametrize(
    "claim",
    [
        Claim("near", 0.5 + 1e-13, 0.5),
        Claim("undefined", math.nan, 0.5),
        Claim("defined", 0.5, math.nan),
        Claim("shape", [0.5, 0.5], [0.5]),
        exactly("last digit", float(2**60), np.int64(2**60 + 1)),
    ],
    ids=lambda claim: claim.what,
)
def test_a_wrong_result_is_noticed(claim):
    assert not stress.holds(claim, stress.ROUNDING_OF_FEW)


@pytest.mark.parametrize("seed", range(30))
def test_the_oracle_matches_exact_fractions(seed):
    rng = np.random.default_rng(seed)
    rows = binary_rows(rng, 12)
    if seed % 5 == 0:
        rows = rows._replace(labels=np.full(12, seed % 2))
    threshold = any_score(rng, rows.scores)
    listed = oracle.rows_of(rows.labels, rows.scores, rows.masses, rows.direction)
    sign = 1 if rows.direction == "higher" else -1
    for spelling in SPELLINGS:
        exact = oracle_spellings.value_of(spelling, listed, threshold, sign)
        expected = math.nan if exact is None else float(exact)
        assert Curve(rows).value(spelling, threshold) == approx(expected, abs=1e-14, nan_ok=True), spelling


@pytest.mark.parametrize("clusters", [None, np.arange(60) % 7])
def test_the_oracles_variance_matches_that_of_all_pairs(clusters):
    rng = np.random.default_rng(0)
    rows = binary_rows(rng, 60, each_class=20)
    first, other = rng.normal(size=(2, 60)).round(1)
    rows = rows._replace(scores=first, direction="higher", weights=rng.integers(1, 4, 60), frequency=None)
    wins = oracle_delong.wins(rows.labels, first)
    for other_scores, pairs in ((None, wins), (other, wins - oracle_delong.wins(rows.labels, other))):
        _, expected, _ = oracle_delong.spread(rows.labels, pairs, rows.weights, clusters)
        assert delong_variance(rows, clusters, other_scores) == approx(expected, rel=1e-12)
