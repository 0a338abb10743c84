"""`summary`'s P against 0.5."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import fastmetrics as fm
from fastmetrics.inference import rank_sum

pytestmark = pytest.mark.filterwarnings("ignore::fastmetrics.SmallSampleWarning")


def p_value(labels, scores, **options):
    return fm.summary(labels, scores, np.median(scores), on_undefined="nan", **options)["p_value"][0].as_py()


def study(cases, controls, shift, seed=0):
    labels = np.arange(cases + controls) < cases
    return labels, np.random.default_rng(seed).normal(shift * labels)


def test_six_cases_with_an_auc_of_88_percent():
    cases, controls = np.array([40, 41, 42, 43, 27.5, 9.5]), np.arange(30.0)
    labels, scores = np.arange(36) < 6, np.append(cases, controls)
    assert fm.roc_auc(labels, scores) == pytest.approx(0.88, abs=0.005)
    assert p_value(labels, scores) == pytest.approx(stats.mannwhitneyu(cases, controls, method="exact").pvalue)
    assert round(p_value(labels, scores), 3) == 0.002


@pytest.mark.parametrize("seed", range(25))
def test_ties_against_every_way_to_deal_the_labels(seed):
    rng = np.random.default_rng(seed)
    cases = rng.integers(2, 11)
    scores = rng.integers(0, rng.integers(1, 8), 12) + 2.0
    ranks = stats.rankdata(scores) - 6.5
    distances = np.abs([ranks[list(rows)].sum() for rows in combinations(range(12), cases)])
    assert p_value(np.arange(12) < cases, scores) == pytest.approx(np.mean(distances >= distances[0]))


@pytest.mark.parametrize(("cases", "controls"), [(45, 50), (8, 600), (90, 40)])
@pytest.mark.parametrize("shift", [0, 0.05, -0.5, 1.5, 20])
def test_beyond_the_exact_count_even_the_far_tail_is_near(cases, controls, shift):
    labels, scores = study(cases, controls, shift)
    exact = stats.mannwhitneyu(scores[labels], scores[~labels], method="exact").pvalue
    assert p_value(labels, scores) == pytest.approx(exact, rel=0.02, abs=0)


@pytest.mark.parametrize(("most_work", "tolerance"), [(rank_sum.MOST_WORK, 1e-9), (0, 0.05)])
def test_a_yes_or_no_test_has_the_hypergeometric_tail(monkeypatch, most_work, tolerance):
    monkeypatch.setattr(rank_sum, "MOST_WORK", most_work)
    found = p_value([1, 1, 0, 0], [1, 0, 1, 0], frequency=[4, 46, 96, 4854])
    assert found == pytest.approx(stats.hypergeom.sf(3, 5000, 100, 50), rel=tolerance)


def test_a_few_untied_rows_are_counted_too():
    """Three of 50 cases are among the 500 untied rows, and the lowest of those. So P is that of any three or more."""
    scores = np.append(np.arange(1, 501), np.zeros(24_500))
    labels = np.isin(np.arange(25_000), [0, 1, 2, *range(600, 647)])
    assert p_value(labels, scores) == pytest.approx(stats.hypergeom.sf(2, 25_000, 500, 50), rel=1e-6)


@pytest.mark.parametrize("people", [[10_960, 257_111, 96, 126_780_687], [2, 6467, 896_566, 2]])
def test_overwhelming_evidence(people):
    assert p_value([1, 1, 0, 0], [2, 3, 2, 3], frequency=people) == 0


def test_frequencies_stand_for_rows():
    labels, scores = study(8, 12, 1)
    people = np.random.default_rng(1).integers(1, 4, 20)
    assert p_value(labels, scores, frequency=people) == p_value(labels.repeat(people), scores.repeat(people))


@pytest.mark.parametrize("decimals", [0, 9])
def test_a_large_sample_is_normal(decimals):
    labels, scores = study(10_000, 20_000, 0.03)
    scores = scores.round(decimals)
    assert p_value(labels, scores) == pytest.approx(stats.mannwhitneyu(scores[labels], scores[~labels]).pvalue, 0.01)


def test_billions_of_people():
    people = np.array([[10**9 + 60_000, 10**9, 10**9], [10**9, 10**9, 10**9 + 60_000]])
    ranks = np.array([-1, 0, 1])
    z = people[0] @ ranks / np.sqrt(people.sum(axis=0) @ ranks**2 / 4)
    found = p_value([1, 1, 1, 0, 0, 0], [2, 3, 4] * 2, frequency=people.ravel())
    assert found == pytest.approx(2 * stats.norm.cdf(z), rel=1e-3)
