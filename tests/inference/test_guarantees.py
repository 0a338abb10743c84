"""Thresholds with a guarantee, against tests taken one by one, published sample sizes, and simulated populations."""

import re

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import fastmetrics as fm
from bench.coverage_guarantees import OUTLIERS, SKEWED, TIED, USELESS, chosen_thresholds, keeps


def study(seed, rows=1500, decimals=2):
    rng = np.random.default_rng(seed)
    labels = rng.random(rows) < 0.4
    return labels, np.round(rng.normal(2 * labels) * np.where(rng.random(rows) < 0.03, -2, 1), decimals)


def by_fixed_sequences(hits, rows, least, risk):
    """Each step in turn. The starts allow 1, 3, 7, ... misses, and share the risk as 1, 1/2, 1/3, ... do."""
    doubling = [round((2**power - 1) * max(1 / least - 1, 1)) for power in range(1, 20)]
    allowed = [k for k in doubling if stats.binom.sf(hits[-1] - 1, hits[-1] + k, least) <= risk] or [0]
    shares = 1 / np.arange(1, len(allowed) + 1)
    risks = risk * shares / shares.sum()
    starts = [stats.nbinom.isf(own, k + 1, 1 - least) + k + 1 for k, own in zip(allowed, risks)]
    waiting, held, passed = list(zip(starts, risks)), 0, []
    for p_value, size in zip(stats.binom.sf(hits - 1, rows, least), rows):
        while waiting and waiting[0][0] <= size:
            held += waiting.pop(0)[1]
        passed.append(0 < held >= p_value)
        held *= passed[-1]
    return np.array(passed)


def promised(curve, name, side, bound, risk):
    tp, fp, tn, fn = curve.tp, curve.fp, curve.tn, curve.fn
    pairs = {"ppv": (tp, fp), "npv": (tn, fn), "recall": (tp, fn), "fnr": (fn, tp), "tnr": (tn, fp), "fpr": (fp, tn)}
    hits, misses = pairs[name][::side]
    least = bound if side > 0 else 1 - bound
    if name == "ppv":
        return by_fixed_sequences(hits, hits + misses, least, risk)
    if name == "npv":
        ends = [(curve.n_neg, curve.n_pos)[::side][0]], [curve.n_neg + curve.n_pos]
        steps = np.append(hits[::-1], ends[0]), np.append((hits + misses)[::-1], ends[1])
        return by_fixed_sequences(*steps, least, risk)[-2::-1]
    return stats.binom.sf(hits - 1, hits + misses, least) <= risk


@pytest.mark.parametrize(
    ("metric", "at_least", "at_most"),
    [
        ("recall", {"ppv": 0.8}, {}),
        ("recall", {"ppv": 0.42}, {}),
        ("tnr", {"npv": 0.85}, {}),
        ("tnr", {"recall": 0.9}, {}),
        ("tnr", {}, {"fnr": 0.05}),
        ("recall", {"tnr": 0.9}, {}),
        ("recall", {}, {"fpr": 0.05}),
        ("youden", {}, {"ppv": 0.6}),
        ("youden", {"fpr": 0.4}, {}),
        ("f1", {"ppv": 0.7, "npv": 0.8}, {"fpr": 0.12}),
    ],
)
@pytest.mark.parametrize(("seed", "decimals"), [(0, 9), (1, 2), (2, 1)])
def test_the_best_of_the_thresholds_that_pass(metric, at_least, at_most, seed, decimals):
    curve = fm.curve(*study(seed, decimals=decimals))
    limits = [(name, side, bound) for side, given in ((1, at_least), (-1, at_most)) for name, bound in given.items()]
    passes = np.all([promised(curve, *limit, 0.1 / len(limits)) for limit in limits], axis=0)
    chosen = curve.best(metric, at_least=at_least, at_most=at_most, confidence_level=0.9)
    assert chosen.threshold in curve.thresholds[passes]
    assert chosen.value == pytest.approx(curve[metric][passes].max())


def test_spelling_direction_frequencies_and_bins_change_nothing():
    labels, scores = study(3, decimals=1)
    expected = fm.curve(labels, scores).best("recall", at_least={"precision": 0.8}, confidence_level=0.95)
    (kinds, levels), people = np.unique([labels, scores], axis=1, return_counts=True)
    accumulator = fm.Accumulator(max_bins=4096)
    accumulator.update(labels, scores)
    curves = (
        fm.curve(kinds, levels, frequency=people),
        fm.curve(labels, -scores, direction="lower"),
        accumulator.curve(),
    )
    for curve in curves:
        assert tuple(curve.best("recall@precision=0.8", confidence_level=0.95).confusion) == tuple(expected.confusion)


@pytest.mark.parametrize(("share", "level", "rows"), [(0.95, 0.95, 59), (0.99, 0.95, 299), (0.9, 0.9, 22)])
@pytest.mark.parametrize("spelling", ["recall@precision", "recall@specificity", "tnr@recall", "tnr@npv"])
def test_a_perfect_model_needs_the_rows_of_wilks_table(share, level, rows, spelling):
    def best(size):
        return fm.curve([1, 0], [1, 0], frequency=[size, size]).best(f"{spelling}={share}", confidence_level=level)

    assert best(rows).value == 1
    with pytest.raises(fm.InputError, match="No threshold can promise"):
        best(rows - 1)


def test_the_rows_that_the_refusal_names_would_do():
    def best(times):
        curve = fm.curve([1, 0, 1, 0], [1, 1, 0, 0], frequency=np.array([19, 1, 5, 25]) * times)
        return curve.best("recall@precision=0.92", confidence_level=0.95)

    with pytest.raises(fm.InputError, match="ppv >= 0.92 with 95% confidence from 50 rows") as refusal:
        best(1)
    times = int(re.search(r"About ([\d,]+) rows", str(refusal.value))[1].replace(",", "")) // 50
    assert best(times + 1).threshold == 1
    with pytest.raises(fm.InputError):
        best(int(0.8 * times))


@pytest.mark.parametrize(
    ("population", "rows", "limits", "least_recall"),
    [
        (SKEWED, 1000, {"precision": 0.8}, 0.75),
        (TIED, 1000, {"precision": 0.895}, 0.55),
        (OUTLIERS, 3000, {"precision": 0.85}, 0.7),
        (USELESS, 500, {"precision": 0.8}, 0),
        (SKEWED, 500, {"specificity": 0.9, "recall": 0.6}, 0.7),
    ],
)
@pytest.mark.long(keep=2)
def test_the_limits_hold_in_the_population(population, rows, limits, least_recall):
    _, chosen = chosen_thresholds(population.curves(rows, 300, np.random.default_rng(0)), "recall", limits)
    truth = population.metrics(chosen)
    broken = ~np.isnan(chosen) & ~keeps(truth, limits)
    assert stats.binomtest(broken.sum(), len(broken), 0.05, "greater").pvalue > 0.01
    assert np.nan_to_num(truth["recall"]).mean() >= least_recall


def test_negatives_alone_and_a_limit_that_binds_nothing():
    curve = fm.curve(np.zeros(1000), np.arange(1000), on_undefined="nan")
    allowed = stats.binom.ppf(0.05, 1000, 0.1) - 1
    assert curve.best("recall@fpr=0.1", confidence_level=0.95).confusion.fp == allowed
    assert fm.curve([1, 0, 1], [3, 2, 1]).best("recall@fpr=1", confidence_level=0.95).value == 1


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        ("youden", {}, "there is none"),
        ("precision@k=10", {}, "there is none"),
        ("recall@f1=0.5", {}, "f1 cannot be promised"),
        ("recall", {"at_least": {"ppv:prevalence=0.1": 0.5}}, "prevalence=0.1 cannot be promised"),
        ("recall@fpr=0", {}, "No number of rows"),
        ("recall@precision=1", {}, "No number of rows"),
        ("youden", {"at_least": {"recall": 0.99, "specificity": 0.99}}, "368 positives and 368 negatives"),
        ("recall@fpr=0.1", {"confidence_level": 95}, "confidence_level"),
    ],
)
def test_refusals(metric, options, message):
    with pytest.raises(fm.InputError, match=message):
        fm.curve(*study(0)).best(metric, **{"confidence_level": 0.95} | options)


def test_weights_are_refused():
    with pytest.raises(fm.InputError, match="has weights.*frequency"):
        fm.curve(*study(0), sample_weight=np.full(1500, 2)).best("recall@fpr=0.1", confidence_level=0.95)


def risks_and_outcomes(seed, size=500):
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-0.5, 1.3, size)
    return rng.random(size) < expit(log_odds), log_odds


@pytest.mark.parametrize("metric", ["ece", "ici"])
def test_the_interval_of_a_calibrated_model_reaches_0(metric):
    samples = map(risks_and_outcomes, range(20))
    lows = [fm.interval(labels, expit(log_odds), metric, n_resamples=100).low for labels, log_odds in samples]
    assert lows.count(0) >= 17


def test_a_difference_of_calibration_errors_allows_for_their_unlike_biases():
    _, log_odds = risks_and_outcomes(0, 100_000)
    truth = np.abs((expit(2 * log_odds) - expit(log_odds))[log_odds.argsort()].reshape(10, -1).mean(axis=1)).mean()
    n_covered = 0
    for labels, log_odds in map(risks_and_outcomes, range(20)):
        models = {"bold": expit(2 * log_odds), "true": expit(log_odds)}
        found = fm.compare(labels, models, "ece", n_resamples=200).pair("bold", "true")
        n_covered += found.low <= truth <= found.high
        assert (found.p_value < 0.05) == (found.low > 0)
    assert n_covered >= 18
