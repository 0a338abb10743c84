"""The closed forms of `method="robust"`, with weights and clusters, and tests that have nothing to go on."""

import io
import math
import pickle
import warnings

import numpy as np
import pytest
from pytest import approx
from statsmodels.stats.proportion import proportion_confint

import fastmetrics as fm
from fastmetrics.inference import progress
from tests.oracles import delong as oracle_delong

RNG = np.random.default_rng(13)
LABELS = (RNG.random(240) < 0.35).astype(int)
MODELS = {name: (RNG.normal(size=240) + shift * LABELS).round(1) for name, shift in zip("abc", (1.4, 0.9, 1.1))}
TWO = {name: MODELS[name] for name in "ab"}
WEIGHTS = RNG.lognormal(size=240)
HOSPITALS = RNG.integers(6, size=240)
PATIENTS = 2 * RNG.integers(30, size=240) + LABELS
DESIGNS = [(None, None), (WEIGHTS, None), (None, HOSPITALS), (None, PATIENTS), (WEIGHTS, HOSPITALS)]


def ends(found):
    return found.estimate, found.low, found.high


@pytest.mark.parametrize(("weights", "clusters"), DESIGNS)
def test_logit_interval_matches_the_oracle(weights, clusters):
    found = fm.interval(LABELS, MODELS["a"], method="robust", sample_weight=weights, cluster=clusters)
    assert found.method == "logit"
    assert ends(found) == approx(oracle_delong.logit_interval(LABELS, MODELS["a"], weights, clusters), rel=1e-9)


@pytest.mark.parametrize(("weights", "clusters"), DESIGNS)
def test_difference_matches_the_oracle(weights, clusters):
    options = {"sample_weight": weights, "cluster": clusters}
    expected = oracle_delong.t_test(LABELS, *TWO.values(), weights, clusters)
    result = fm.compare(LABELS, TWO, method="robust", **options)
    found = result.pair("a", "b")
    assert (found.difference, found.standard_error, found.df, found.p_value) == approx(expected, rel=1e-9)
    assert result.omnibus.p_value == approx(found.p_value)
    classic = fm.compare(LABELS, TWO, method="delong", **options).pair("a", "b")
    assert (classic.standard_error, classic.df) == (approx(expected[1]), None)


@pytest.mark.parametrize("clustered", [False, True])
def test_variance_matches_the_bootstrap(clustered):
    rng = np.random.default_rng(1)
    clusters = rng.integers(300, size=3000)
    labels = rng.random(3000) < 0.3
    scores = rng.normal(size=3000) + labels * (1 + rng.normal(size=300)[clusters])
    options = {"sample_weight": rng.uniform(0.2, 3, 3000), "cluster": clusters if clustered else None}
    resampled = fm.interval(labels, scores, method="bootstrap", rng=0, **options)
    assert fm.interval(labels, scores, method="delong", **options).standard_error == approx(
        resampled.standard_error, rel=0.06
    )


@pytest.mark.parametrize("metric", ["roc_auc", "sensitivity", "ppv"])
@pytest.mark.parametrize("scale", [1e-200, 1.0, 1e200])
def test_equal_weights_of_any_size_change_nothing(metric, scale):
    weighted = fm.interval(LABELS, MODELS["a"], metric, threshold=0.5, sample_weight=np.full(240, scale))
    assert ends(weighted) == approx(ends(fm.interval(LABELS, MODELS["a"], metric, threshold=0.5)))


@pytest.mark.parametrize("weights", [None, np.full(52, 0.1)])
def test_a_perfect_marker_gets_newcombes_interval(weights):
    labels = np.arange(52) >= 40
    found = fm.interval(labels, np.arange(52.0), method="robust", sample_weight=weights)
    low = oracle_delong.newcombe_low(1.0, 12, 40)
    assert (found.method, ends(found)) == ("newcombe", approx((1, low, 1)))
    assert ends(fm.interval(labels, -np.arange(52.0), method="robust")) == approx((0, 0, 1 - low))


def test_gini_follows_the_auc():
    found = fm.interval(LABELS, MODELS["a"], "gini", method="robust")
    assert ends(found) == approx(2 * np.array(oracle_delong.logit_interval(LABELS, MODELS["a"])) - 1)


def test_repeating_the_rows_of_each_patient_adds_nothing_to_a_proportion():
    called = MODELS["a"][LABELS == 1] >= 0.5
    expected = proportion_confint(called.sum(), len(called), method="wilson")
    rows = np.arange(240).repeat(4)
    found = fm.interval(LABELS[rows], MODELS["a"][rows], "recall", threshold=0.5, cluster=rows)
    assert (found.method, (found.low, found.high)) == ("effective_wilson", approx(expected, abs=0.004))

    plain = fm.compare(LABELS, TWO, "accuracy", threshold=0.5).pair("a", "b")
    repeated = {name: scores[rows] for name, scores in TWO.items()}
    clustered = fm.compare(LABELS[rows], repeated, "accuracy", threshold=0.5, cluster=rows).pair("a", "b")
    assert (clustered.low, clustered.high) == approx((plain.low, plain.high), abs=0.001)


def test_discordant_counts():
    found_by = {name: scores[LABELS == 1] >= 0.5 for name, scores in TWO.items()}
    only_a, only_b = (found_by["a"] & ~found_by["b"]).sum(), (found_by["b"] & ~found_by["a"]).sum()
    result = fm.compare(LABELS, TWO, "sensitivity", threshold=0.5)
    assert (result.pair("a", "b").only_first, result.pair("a", "b").only_second) == (only_a, only_b)
    assert result.pairs["only_second"].to_pylist() == [only_b]
    misses = fm.compare(LABELS, TWO, "fnr", threshold=0.5).pair("a", "b")
    assert (misses.only_first, misses.p_value) == (only_b, approx(result.pair("a", "b").p_value))


PERFECT_LABELS = np.arange(30) >= 20
PERFECT = {"a": np.arange(30.0), "b": np.arange(30.0) ** 2}


@pytest.mark.parametrize("method", [None, "robust", "bootstrap"])
@pytest.mark.parametrize("question", [{}, {"alternative": "better", "margin": 0.001}])
def test_two_perfect_markers_have_no_test(method, question):
    with pytest.warns(UserWarning) as caught:
        result = fm.compare(PERFECT_LABELS, PERFECT, method=method, n_resamples=50, rng=0, **question)
    assert any("no variance" in str(each.message) for each in caught)
    assert math.isnan(result.pair("a", "b").p_value) and math.isnan(result.pair("b", "a").p_adjusted)


@pytest.mark.filterwarnings("ignore:The interval")
@pytest.mark.parametrize("method", [None, "robust", "bootstrap"])
def test_identical_models_do_not_differ(method):
    models = {"a": MODELS["a"], "recalibrated": np.exp(MODELS["a"])}
    assert fm.compare(LABELS, models, method=method, n_resamples=50, rng=0).pairs["p_value"].to_pylist() == [1.0]
    within = fm.compare(LABELS, models, method=method, n_resamples=50, rng=0, alternative="better", margin=0.01)
    assert within.pair("a", "recalibrated").p_value < 0.05


def test_folds_with_a_constant_difference_have_no_test():
    with pytest.warns(fm.SmallSampleWarning, match="no variance"):
        assert math.isnan(fm.compare_folds([0.8, 0.7, 0.9], [0.7, 0.6, 0.8], test_fraction=0).p_value)


@pytest.mark.filterwarnings("ignore:The interval")
def test_two_positives_prove_nothing():
    labels = np.arange(202) < 2
    first = np.r_[300, 301, np.arange(200.0)]
    second = np.r_[150.5, 151.5, np.arange(200.0)]
    assert fm.compare(labels, {"a": first, "b": second}, method="delong").pair("a", "b").p_value < 1e-10
    assert fm.compare(labels, {"a": first, "b": second}, method="robust").pair("a", "b").p_value > 0.05


def test_a_p_value_at_the_floor_prints_as_a_bound():
    result = fm.compare(LABELS, {"a": MODELS["a"], "b": -MODELS["b"]}, method="bootstrap", n_resamples=199, rng=0)
    assert result.pair("a", "b").p_value == approx(2 / 200)
    assert "<0.01" in repr(result) and "<0.01" in repr(pickle.loads(pickle.dumps(result.pair("a", "b"))))
    assert "<" not in repr(fm.compare(LABELS, TWO))


def test_nothing_warns_with_ample_rows():
    with warnings.catch_warnings(action="error"):
        result = fm.compare(LABELS, MODELS, method="robust", sample_weight=WEIGHTS)
    assert result.omnibus.df == 2


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "patience", "asked", "shows"),
    [
        (Terminal, 0, None, True),
        (Terminal, 1e9, None, False),
        (Terminal, 0, False, False),
        (io.StringIO, 0, None, False),
    ],
)
def test_a_terminal_shows_long_resampling(monkeypatch, stream, patience, asked, shows):
    errors = stream()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", errors)
    monkeypatch.setattr(progress, "PATIENCE", patience)
    fm.interval(LABELS, MODELS["a"], method="bootstrap", n_resamples=20, progress=asked)
    assert ("Resampling" in errors.getvalue()) == shows
