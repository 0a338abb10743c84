"""A call warns once where its method falls short in the coverage study, and is silent where it holds."""

import warnings

import numpy as np
import pytest
from scipy import special

import fastmetrics as fm


def sample(cases, controls, auc):
    """Normal quantiles, so that the observed AUC is near the one asked for."""

    def quantiles(size):
        return special.ndtri((np.arange(size) + 0.5) / size)

    latent = np.append(quantiles(cases) + np.sqrt(2) * special.ndtri(auc), quantiles(controls))
    return np.arange(cases + controls) < cases, special.expit(latent - 0.5)


def messages(call, *arguments, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        call(*arguments, n_resamples=50, rng=0, **options)
    return [str(each.message) for each in caught if each.category is fm.SmallSampleWarning]


@pytest.mark.parametrize(
    ("sizes", "metric", "options"),
    [
        ((12, 40, 0.95), "roc_auc", {}),
        ((100, 100, 0.99), "gini", {}),
        ((20, 60, 0.8), ["average_precision", "roc_auc", "f1"], {}),
        ((300, 300, 0.8), "ks", {}),
        ((90, 90, 0.8), "roc_auc", {"cluster": np.arange(180) % 3}),
        ((40, 40, 0.7), "roc_auc", {"sample_weight": np.tile([0.1, 0.1, 0.1, 9.5], 20)}),
    ],
)
def test_silence_where_only_the_classic_method_falls_short(sizes, metric, options):
    assert not messages(fm.interval, *sample(*sizes), metric, **options)


@pytest.mark.parametrize(
    ("sizes", "metric"),
    [
        ((41, 72, 0.73), "roc_auc"),
        ((41, 72, 0.82), "roc_auc"),
        ((300, 300, 0.99), "roc_auc"),
        ((300, 300, 0.9), ["average_precision", "f1", "brier", "log_loss"]),
        ((10, 40, 0.8), ["sensitivity", "specificity", "ppv"]),
        ((50, 100, 0.8), ["recall@fpr=0.05", "f1@best", "precision@k=10"]),
    ],
)
def test_silence_where_the_default_holds(sizes, metric):
    assert not messages(fm.interval, *sample(*sizes), metric)


@pytest.mark.parametrize("method", ["classic", "delong", "bootstrap", "bca"])
def test_a_method_asked_for_by_name_is_not_questioned(method):
    assert not messages(fm.interval, *sample(12, 40, 0.95), method=method)


def test_a_comparison_warns_once_for_all_its_models():
    labels, scores = sample(4, 40, 0.7)
    noise = np.random.default_rng(0).normal(0, 0.2, (3, 44))
    (message,) = messages(fm.compare, labels, dict(zip("abc", scores + noise)))
    assert "rests on 4 rows" in message


@pytest.mark.parametrize(
    ("sizes", "metric", "reason"),
    [
        ((3, 40, 0.8), "roc_auc", "rests on 3 rows"),
        ((100, 1000, 0.9), "recall@fpr=1e-4", "allows 0.1 mistakes"),
        ((10, 200, 0.98), "roc_auc", "tail of hard ones"),
        ((10, 40, 0.97), "roc_auc", "tail of hard ones"),
        ((30, 60, 0.985), "roc_auc", "tail of hard ones"),
        ((50, 50, 0.992), "roc_auc", "tail of hard ones"),
    ],
)
def test_the_robust_method_warns_where_nothing_holds(sizes, metric, reason):
    (message,) = messages(fm.interval, *sample(*sizes), metric, method="robust")
    assert reason in message


def test_a_high_auc_of_few_rows_has_a_wide_interval_and_no_warning():
    assert not messages(fm.interval, *sample(15, 15, 0.97), method="robust")


@pytest.mark.parametrize(("cases", "controls", "auc"), [(10, 40, 0.9), (30, 60, 0.95)])
def test_the_robust_interval_seldom_misses_a_high_auc_in_silence(cases, controls, auc):
    """Cases that spread twice as wide as the controls make it miss in one study of ten."""
    labels = np.arange(cases + controls) < cases
    noise = np.random.default_rng(0).normal(size=(400, len(labels)))
    silent_misses = 0
    for scores in np.where(labels, 2 * noise + np.sqrt(5) * special.ndtri(auc), noise):
        with warnings.catch_warnings(record=True, action="always") as caught:
            found = fm.interval(labels, scores, method="robust")
        silent_misses += not (caught or found.low <= auc <= found.high)
    assert silent_misses / len(noise) < 0.05


def test_counts_given_as_weights_get_a_hint():
    (message,) = messages(fm.interval, [1, 1, 0, 0], [0.9, 0.1, 0.9, 0.1], sample_weight=[45, 5, 10, 90])
    assert "frequency=" in message


def test_a_sample_without_variance_is_not_tested_against_another():
    with pytest.warns(fm.SmallSampleWarning, match="cannot be tested"):
        found = fm.compare_independent(([1, 0] * 9, [1, 0] * 9), sample(20, 20, 0.7))
    assert found.difference > 0 and np.isnan(found.p_value)


def test_a_cutpoint_warns_of_few_cases():
    labels, scores = [1, 1, 1, 0, 0, 0] * 4, [9, 7, 3, 6, 2, 1] * 4
    with pytest.warns(fm.SmallSampleWarning, match="cut-point is too confident"):
        fm.cutpoint_interval(labels, scores, n_resamples=50, rng=0)
