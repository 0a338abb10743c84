"""The robust bootstrap covers, agrees with its own test, and says something of a perfect sample."""

import numpy as np
import pytest
from scipy import integrate, stats

import fastmetrics as fm
from fastmetrics.inference.bootstrap import Replicates
from fastmetrics.inference.estimates import Question
from fastmetrics.inference.evidence import Evidence
from fastmetrics.inference.robust_bootstrap import robust_contrast, robust_interval
from fastmetrics.metrics.spelling import read_metric

SHIFT = 1.5
ROBUST = {"method": "robust", "n_resamples": 200}


def binormal(rng, cases, controls):
    labels = np.arange(cases + controls) < cases
    return labels, rng.normal(size=len(labels)) + SHIFT * labels


def evidence(cases, controls):
    return Evidence(cases, controls, cases, controls)


def true_average_precision(prevalence):
    def precision(at):
        found = prevalence * stats.norm.sf(at - SHIFT)
        return found / (found + (1 - prevalence) * stats.norm.sf(at))

    return integrate.quad(lambda at: precision(at) * stats.norm.pdf(at - SHIFT), -9, 12)[0]


def true_recall(fpr):
    return stats.norm.sf(stats.norm.isf(fpr) - SHIFT)


@pytest.mark.parametrize(
    ("name", "cases", "controls", "true", "least"),
    [
        ("average_precision", 10, 40, true_average_precision(0.2), 0.92),
        ("ks", 50, 100, 2 * stats.norm.cdf(SHIFT / 2) - 1, 0.9),
        ("recall@fpr=0.002", 200, 500, true_recall(0.002), 0.9),
        ("eer", 50, 50, stats.norm.sf(SHIFT / 2), 0.9),
    ],
)
def test_coverage_at_a_moderate_width(name, cases, controls, true, least):
    rng = np.random.default_rng(1)
    found = [fm.interval(*binormal(rng, cases, controls), name, rng=rng, **ROBUST) for _ in range(200)]
    assert np.mean([each.low <= true <= each.high for each in found]) >= least
    ideal_width = 2 * 1.96 * np.std([each.estimate for each in found])
    assert np.mean([each.high - each.low for each in found]) < 1.6 * ideal_width


def test_size_with_four_hospitals_that_favour_either_model():
    rng = np.random.default_rng(2)
    hospital = np.arange(120) % 4
    labels = np.arange(120) < 40
    p_values = []
    for _ in range(200):
        models = {name: rng.normal(size=120) + labels * rng.normal(SHIFT, 0.5, 4)[hospital] for name in "ab"}
        found = fm.compare(labels, models, "average_precision", cluster=hospital, rng=rng, **ROBUST)
        p_values.append(found.pair("a", "b").p_value)
    assert np.mean(np.array(p_values) <= 0.05) <= 0.075


@pytest.mark.parametrize(
    "name", ["average_precision", "roc_auc@fpr=0.2", "ks", "f1@best", "recall@fpr=0.1", "precision@k=12", "eer"]
)
def test_a_perfect_sample_proves_as_much_as_its_cases(name):
    labels = np.arange(52) < 12
    found = fm.interval(labels, labels + np.linspace(0, 0.5, 52), name, stratified=True, rng=0, **ROBUST)
    wilson = stats.binomtest(12, 12).proportion_ci(method="wilson")
    assert found.high - found.low == pytest.approx(wilson.high - wilson.low)
    assert found.low <= found.estimate <= found.high


def test_a_perfect_top_rests_on_its_own_rows():
    perfect = Replicates(1.0, np.ones(100), None)
    found = robust_interval(perfect, read_metric("precision@k=10"), evidence(500, 500), 0.95)
    assert found.low == pytest.approx(stats.binomtest(10, 10).proportion_ci(method="wilson").low)


def test_an_unbounded_metric_at_its_bound_is_left_open():
    found = robust_interval(Replicates(0.0, np.zeros(100), None), read_metric("cost"), evidence(20, 20), 0.95)
    assert (found.low, found.high) == (0, np.inf)


def test_a_limit_beyond_the_data_leaves_the_worse_end_open():
    labels, scores = binormal(np.random.default_rng(3), 100, 100)
    assert fm.interval(labels, scores, "recall@fpr=1e-4", rng=0, **ROBUST).low == 0
    assert fm.interval(labels, scores, "fpr@tpr=0.999", rng=0, **ROBUST).high == 1


def test_with_many_cases_it_is_the_normal_interval():
    resampled = stats.norm.ppf((np.arange(2000) + 0.5) / 2000, 0.7, 0.005)
    found = robust_interval(Replicates(0.7, resampled, None), read_metric("f1"), evidence(5000, 5000), 0.95)
    assert (found.low, found.high) == pytest.approx(stats.norm.interval(0.95, 0.7, 0.005), abs=2e-4)


@pytest.mark.parametrize("name", ["average_precision", "ks"])
@pytest.mark.parametrize("cases", [3, 12, 500])
def test_the_interval_of_a_difference_agrees_with_its_p_value(name, cases):
    rng = np.random.default_rng(4)
    second = Replicates(0.5, np.full(2000, 0.5), None)
    noise = 0.01 * (rng.gamma(4, size=2000) - 3.5)
    verdicts = set()
    for gap in np.linspace(-0.2, 0.2, 41):
        first = Replicates(0.5 + gap, 0.5 + gap + noise, None)
        found, outcome = robust_contrast(first, second, read_metric(name), evidence(cases, 500), Question(), 0.95)
        assert (outcome.p_value < 0.05) == (found.low > 0 or found.high < 0)
        verdicts.add(bool(outcome.p_value < 0.05))
    assert verdicts == {True, False}


def test_the_floor_is_claimed_only_where_students_t_goes_below_it():
    first = Replicates(0.8, np.random.default_rng(5).normal(0.8, 0.03, 999), None)
    second = Replicates(0.5, np.full(999, 0.5), None)
    metric = read_metric("average_precision")
    _, of_many = robust_contrast(first, second, metric, evidence(500, 500), Question(), 0.95)
    assert of_many.is_at_floor
    assert of_many.p_value == pytest.approx(2 / 1000)
    _, of_three = robust_contrast(first, second, metric, evidence(3, 3), Question(), 0.95)
    assert not of_three.is_at_floor
    statistic = 0.3 / (first.resampled.std(ddof=1) * np.sqrt(3 / 2))
    assert of_three.p_value == pytest.approx(2 * stats.t.sf(statistic, 2))
