"""Tests and intervals."""

import math

import numpy as np
import pytest
import rapidstats
from MLstatkit import Delong_test
from scipy.stats import ks_2samp

import fastmetrics as fm
from bench import by_hand
from bench.data import MILLION, draw, multilabel, scaled, score

RESAMPLES = 1000


def test_paired_delong(race):
    labels, first = draw(scaled(MILLION))
    second = score(labels, np.random.default_rng(1)).astype(np.float32)
    race.rivals(
        "Paired DeLong test, 2 models, 1M",
        lambda: fm.compare(labels, {"a": first, "b": second}, method="delong").pair("a", "b").p_value,
        {"NumPy": lambda: by_hand.delong_p_value(labels, first, second)},
        {"MLstatkit": lambda: Delong_test(labels, first, second)[1]},
        agree=lambda ours, theirs: math.isclose(ours, theirs, abs_tol=1e-6),
        turns=21,
        calls=3,
    )


def clustered_pair():
    labels, first = draw(scaled(MILLION))
    rng = np.random.default_rng(1)
    models = {"a": first, "b": score(labels, rng).astype(np.float32)}
    design = {
        "sample_weight": rng.uniform(0.5, 2, len(labels)),
        "cluster": rng.integers(len(labels) // 10, size=len(labels)),
    }
    return labels, models, design


def test_clustered_delong(race):
    labels, models, design = clustered_pair()
    race.relative(
        "Paired DeLong test, 1M, weights and 100,000 clusters",
        lambda: fm.compare(labels, models, method="robust", **design),
        "without them",
        lambda: fm.compare(labels, models, method="delong"),
        turns=9,
    )


def test_group_intervals(race):
    labels, scores = draw(scaled(MILLION))
    groups = np.random.default_rng(1).integers(len(labels) // 100, size=len(labels))
    race.relative(
        "`by_group` with AUC intervals, 1M rows, 10,000 groups",
        lambda: fm.by_group(labels, scores, groups, "roc_auc", intervals=True),
        "without them",
        lambda: fm.by_group(labels, scores, groups, "roc_auc"),
        turns=9,
    )


@pytest.mark.parametrize(
    "metric", ["average_precision", "recall@fpr=0.01"], ids=["influence_average_precision", "influence_recall_at_fpr"]
)
def test_influence(race, metric):
    labels, scores = draw(scaled(MILLION))
    assert fm.interval(labels, scores, metric).estimate == pytest.approx(fm.measure(labels, scores, metric))
    race.relative(
        f"Interval of `{metric}`, 1M",
        lambda: fm.interval(labels, scores, metric),
        "`average_precision`",
        lambda: fm.average_precision(labels, scores),
    )


@pytest.mark.parametrize("prevalence", [0.3, 0.001], ids=["influence_auc", "influence_rare_auc"])
def test_influence_of_auc(race, prevalence):
    labels, scores = draw(scaled(10 * MILLION), prevalence=prevalence)
    race.relative(
        f"Interval of `roc_auc`, 10M, {100 * prevalence:g}% positives",
        lambda: fm.interval(labels, scores),
        "`roc_auc`",
        lambda: fm.roc_auc(labels, scores),
        turns=9,
    )


def test_influence_clustered_pair(race):
    labels, models, design = clustered_pair()
    race.relative(
        "Comparison of two average precisions, 1M, weights and 100,000 clusters",
        lambda: fm.compare(labels, models, "average_precision", **design),
        "DeLong's test",
        lambda: fm.compare(labels, models, method="delong", **design),
        turns=9,
    )


def test_influence_groups(race):
    labels, scores = draw(scaled(MILLION))
    groups = np.random.default_rng(1).integers(200, size=len(labels))
    race.relative(
        "`by_group` with intervals of both areas, 1M rows, 200 groups",
        lambda: fm.by_group(labels, scores, groups, intervals=True),
        "without them",
        lambda: fm.by_group(labels, scores, groups),
        turns=9,
    )


def test_influence_macro_ap(race):
    labels, scores = multilabel(scaled(20_000), 527)
    race.relative(
        "Interval of macro average precision, 20,000 x 527",
        lambda: fm.interval(labels, scores, "average_precision", average="macro"),
        "its estimate",
        lambda: fm.measure(labels, scores, "average_precision", average="macro"),
        turns=7,
    )


def test_accuracy_of_models(race):
    labels, _ = draw(scaled(10_000))
    rng = np.random.default_rng(1)
    models = {f"model {index}": score(labels, rng).astype(np.float32) for index in range(50)}
    race.relative(
        "Comparison of 50 models by accuracy, 10,000 rows",
        lambda: fm.compare(labels, models, "accuracy"),
        "by AUC",
        lambda: fm.compare(labels, models),
        turns=7,
    )


def test_tallied_bootstrap(race):
    labels, scores = draw(scaled(MILLION))
    race.relative(
        "Bootstrap of `mcc`, 1M rows, 1,000 resamples",
        lambda: bootstrap(labels, scores, "mcc"),
        "`average_precision`",
        lambda: fm.average_precision(labels, scores),
        turns=9,
    )


def bootstrap(labels, scores, metric):
    return fm.interval(labels, scores, metric, method="bootstrap", n_resamples=RESAMPLES, rng=0)


def test_bootstrap_auc(race):
    labels, scores = draw(scaled(100_000))
    race.rivals(
        "Bootstrap AUC, 100,000 rows, 1,000 resamples",
        lambda: bootstrap(labels, scores, "roc_auc"),
        {"NumPy": lambda: by_hand.bootstrap_auc(labels, scores, RESAMPLES)},
        {"rapidstats": lambda: rapidstats.Bootstrap(iterations=RESAMPLES, seed=0).roc_auc(labels, scores)[::2]},
        agree=lambda ours, theirs: np.allclose([ours.low, ours.high], theirs, atol=ours.standard_error / 2, rtol=0),
        turns=15,
    )


@pytest.mark.parametrize("metric", ["ks", "youden@best"], ids=["bootstrap_ks", "bootstrap_best_youden"])
def test_maximum(race, metric):
    labels, scores = draw(scaled(100_000))
    gap = ks_2samp(scores[labels == 1], scores[labels == 0], method="asymp").statistic
    assert bootstrap(labels, scores, metric).estimate == pytest.approx(gap)
    race.relative(
        f"Bootstrap of `{metric}`, 100,000 rows, 1,000 resamples",
        lambda: bootstrap(labels, scores, metric),
        "of the AUC",
        lambda: bootstrap(labels, scores, "roc_auc"),
        turns=9,
    )
