"""The bands of the ROC and precision-recall curves, against the delta method and simulated populations."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import fastmetrics as fm
from bench.coverage_guarantees import SKEWED, TIED
from fastmetrics import plots
from fastmetrics.inference.bands import precision_band, roc_band
from tests.strategies import sample

RATES = np.array([0.1, 0.5, 0.8])
Z = stats.norm.isf(0.025)


def test_a_large_sample_has_the_widths_of_the_delta_method():
    positives, negatives = 20_000, 60_000
    quantiles = [stats.norm.ppf((np.arange(size) + 0.5) / size) for size in (positives, negatives)]
    counts = fm.curve(np.arange(80_000) < positives, np.append(quantiles[0] + 1, quantiles[1]))._counts

    threshold = stats.norm.isf(RATES)
    tpr, slope = stats.norm.sf(threshold, 1), stats.norm.pdf(threshold, 1) / stats.norm.pdf(threshold)
    error = np.sqrt(tpr * (1 - tpr) / positives + slope**2 * RATES * (1 - RATES) / negatives)  # Hsieh and Turnbull
    low, high = roc_band(counts, RATES, 0.95)
    np.testing.assert_allclose(high - low, 2 * Z * error, rtol=0.03)

    threshold = stats.norm.isf(RATES, 1)
    fpr, slope = stats.norm.sf(threshold), stats.norm.pdf(threshold) / stats.norm.pdf(threshold, 1)
    of_log_odds = 1 / (fpr * negatives) + 1 / positives + (slope / fpr) ** 2 * RATES * (1 - RATES) / positives
    precision = RATES * positives / (RATES * positives + fpr * negatives)
    low, high = precision_band(counts, RATES, 0.95)
    np.testing.assert_allclose(high - low, 2 * Z * precision * (1 - precision) * np.sqrt(of_log_odds), rtol=0.03)


def test_inside_a_tie_the_precision_has_about_wilsons_interval():
    counts = fm.curve([1, 0, 1, 0], [1, 1, 0, 0], frequency=[600, 200, 400, 1800])._counts
    expected = [stats.binomtest(hits, rows).proportion_ci(method="wilson") for hits, rows in ((600, 800), (1000, 3000))]
    np.testing.assert_allclose(np.transpose(precision_band(counts, RATES[[0, 2]], 0.95)), expected, atol=0.002)


@pytest.mark.parametrize("population", [SKEWED, TIED], ids=["skewed", "tied"])
def test_coverage(population):
    whole = population.whole_curve()
    sensitivity = np.interp(RATES / 4, 1 - whole["specificity"], whole["recall"])
    precision = whole["precision"][whole["recall"].searchsorted(RATES)]
    covered = []
    for curve in population.curves(1000, 500, np.random.default_rng(0)):
        low, high = np.hstack([roc_band(curve._counts, RATES / 4, 0.95), precision_band(curve._counts, RATES, 0.95)])
        truth = np.append(sensitivity, precision)
        covered.append((low <= truth) & (truth <= high))
    assert np.mean(covered, axis=0).min() >= 0.93
    assert np.mean(covered) <= 0.98


def test_a_tie_that_happens_to_hold_every_positive():
    curve = fm.curve([1, 0, 0], [1, 1, 0], frequency=[20, 50_000, 50_000])
    low, _ = roc_band(curve._counts, np.array([0.25]), 0.95)
    assert low <= 0.5 * 0.05 ** (1 / 20)  # a sensitivity at which 20 of 20 is not yet rare


@pytest.mark.parametrize("seed", range(20))
def test_a_band_holds_its_own_curve(seed):
    rng = np.random.default_rng(seed)
    labels = np.append([0, 1], rng.random(rng.integers(40)) < 0.5)
    curve = fm.curve(labels, rng.integers(rng.integers(1, 30), size=len(labels)) + rng.integers(9) * labels)
    rates = np.append(rng.random(200), [1e-9, 1 - 1e-9])
    drawn = np.interp(rates, np.append(0, curve.fpr), np.append(0, curve.tpr)), curve.ppv[curve.tpr.searchsorted(rates)]
    for band_of, line in zip((roc_band, precision_band), drawn):
        low, high = band_of(curve._counts, rates, 0.95)
        assert np.all((low >= 0) & (low <= line + 1e-9) & (line <= high + 1e-9) & (high <= 1))


@pytest.mark.parametrize("draw", [plots.roc, plots.precision_recall])
def test_each_curve_gets_a_band_of_its_colour(draw):
    labels, scores = sample(200)
    twice = fm.curve(labels, -scores, direction="lower", frequency=np.full(200, 2))
    ax = draw({"a": fm.curve(np.tile(labels, 2), np.tile(scores, 2)), "b": twice}, Figure().subplots(), band=True)
    first, second = ax.collections
    np.testing.assert_array_equal(first.get_paths()[0].vertices, second.get_paths()[0].vertices)
    assert np.any(first.get_facecolor() != second.get_facecolor())
    assert not draw(twice, Figure().subplots()).collections

    ax = Figure().subplots()
    with pytest.raises(fm.InputError, match="has weights"):
        draw({"a": twice, "b": fm.curve(labels, scores, sample_weight=scores)}, ax, band=True)
    with pytest.raises(fm.InputError, match="pass True"):
        draw(twice, ax, band=0.9)
    with pytest.raises(fm.InputError, match="both classes"):
        draw(fm.curve([1, 1], [1, 2], on_undefined="nan"), ax, band=True)
    assert not ax.lines
