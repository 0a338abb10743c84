import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

import fastmetrics as fm
from fastmetrics.inference.estimates import adjusted
from tests.columns import read_columns
from tests.oracles import exact as oracle
from tests.oracles.bootstrap import SPELLINGS, drawn_rows, value_on
from tests.strategies import sample

LABELS, SCORES = sample(200)
NOISE = np.random.default_rng(1).random((2, 200))
MODELS = {"weak": (0.4 * SCORES + 0.6 * NOISE[0]).round(2), "good": SCORES, "fair": 0.7 * SCORES + 0.3 * NOISE[1]}


def test_delong_pairs_and_joint_test(route):
    aucs, covariance = oracle.delong(LABELS, list(MODELS.values()))
    result, contrasts = fm.compare(LABELS, MODELS, method="classic"), np.array([[1, -1, 0], [1, 0, -1]])
    gaps, variances = contrasts @ aucs, contrasts @ covariance @ contrasts.T
    statistic = gaps @ np.linalg.solve(variances, gaps)
    assert (result.omnibus.statistic, result.omnibus.df) == approx((statistic, 2))
    assert result.omnibus.p_value == approx(stats.chi2.sf(statistic, 2))
    assert result.pair("fair", "weak").statistic == approx(-gaps[1] / variances[1, 1] ** 0.5)
    assert result.models["model"].to_pylist() == ["good", "fair", "weak"]
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


@pytest.mark.filterwarnings("ignore:.*zero width")
@pytest.mark.parametrize("alternative", ["two-sided", "better"])
@pytest.mark.parametrize("options", [{}, {"metric": "accuracy"}, {"metric": "f1"}, {"method": "bca"}])
def test_identical_models(options, alternative):
    result = fm.compare(LABELS, {"a": SCORES, "b": SCORES}, alternative=alternative, n_resamples=20, **options)
    pair = result.pair("a", "b")
    assert (pair.difference, pair.standard_error, pair.statistic, pair.p_value) == (0, 0, 0, 1)
    assert result.omnibus is None or result.omnibus.p_value == 1


@pytest.mark.filterwarnings("ignore:.*zero width")
def test_a_repeated_model_adds_nothing_to_the_joint_test():
    again = fm.compare(LABELS, MODELS | {"copy": SCORES}).omnibus
    assert again.to_dict() == approx(fm.compare(LABELS, MODELS).omnibus.to_dict())


def test_adjustments():
    p_values = [0.01, 0.04, 0.03, 0.005, 0.7]
    assert adjusted(p_values, "holm") == approx([0.04, 0.09, 0.09, 0.025, 0.7])
    assert adjusted(p_values, "bh") == approx(stats.false_discovery_control(p_values))
    pairs = fm.compare(LABELS, MODELS, baseline="weak").pairs.to_pydict()
    assert (pairs["first"], pairs["second"]) == (["good", "fair"], ["weak", "weak"])
    assert min(pairs["p_adjusted"]) == 2 * min(pairs["p_value"])


@pytest.mark.parametrize(
    "options", [{}, {"metric": "accuracy"}, {"metric": "brier"}, {"metric": "brier", "method": "bca"}]
)
def test_alternatives_follow_the_better_direction(options):
    def p_value(first, second, alternative):
        return fm.compare(LABELS, MODELS, alternative=alternative, rng=0, **options).pair(first, second).p_value

    better = p_value("good", "weak", "better")
    assert 0 < better < 0.05 < 0.95 < p_value("good", "weak", "worse") <= 1
    assert p_value("weak", "good", "worse") == approx(better)
    assert p_value("weak", "good", "two-sided") == approx(2 * better)


@pytest.mark.parametrize("options", [{}, {"metric": "accuracy"}, {"metric": "brier"}, {"method": "bca"}])
def test_a_margin_at_the_end_of_the_interval_is_just_significant(options):
    pair = fm.compare(LABELS, MODELS, rng=0, **options).pair("fair", "good")
    margin = pair.high if options.get("metric") == "brier" else -pair.low
    result = fm.compare(LABELS, MODELS, alternative="better", margin=margin, rng=0, **options)
    assert result.pair("fair", "good").p_value == approx(0.025, abs=0.002)


@pytest.mark.parametrize(("first", "second", "rows"), [(9, 2, 40), (0, 0, 30), (0, 5, 12), (7, 0, 7)])
def test_tango_against_a_numerical_likelihood(first, second, rows):
    def score(difference):
        def loss(q):
            return -stats.multinomial.logpmf(counts, rows, [q + difference, q, 1 - 2 * q - difference])

        bounds = max(0, -difference), (1 - difference) / 2
        q = optimize.minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": 1e-11}).x
        return (first - second - rows * difference) / (rows * (2 * q + difference * (1 - difference))) ** 0.5

    counts = [first, second, rows - first - second]
    models = {"a": np.repeat([1, 0, 1], counts), "b": np.repeat([0, 1, 1], counts)}
    pair = fm.compare(np.ones(rows), models, "sensitivity").pair("a", "b")
    assert score(pair.low) == approx(1.959964, abs=1e-4)
    assert pair.high == 1 if first == rows else score(pair.high) == approx(-1.959964, abs=1e-4)
    assert pair.p_value == approx(stats.binomtest(first, first + second).pvalue if first + second else 1)


def test_a_missing_value_drops_the_row_for_all_models():
    holed = {"good": -SCORES, "weak": np.r_[np.nan, MODELS["weak"][1:]]}
    result = fm.compare(LABELS, holed, nan_policy="omit", direction={"good": "lower"})
    whole = fm.compare(LABELS[1:], {name: MODELS[name][1:] for name in holed})
    assert result.n_omitted == 1
    assert result.pairs.equals(whole.pairs)


def test_from_logits_is_not_taken_by_model():
    with pytest.raises(fm.InputError, match="holds for all models"):
        fm.compare(LABELS, MODELS, "brier", from_logits={"good": False})


def test_folds_must_say_how_much_they_overlap():
    with pytest.raises(fm.InputError, match="needs test_fraction"):
        fm.compare_folds([0.8, 0.83, 0.79], [0.78, 0.8, 0.8])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_folds_that_differ_by_rounding_alone_are_equal(dtype):
    tenths = np.array([0.1, 0.2, 0.6, 0.7, 0.8], dtype)
    with pytest.warns(UserWarning, match="zero width"):
        same = fm.compare_folds(np.nextafter(tenths, dtype(1)), tenths, test_fraction=0.2)
    assert (same.difference, same.p_value) == (0, 1)
    with pytest.warns(fm.SmallSampleWarning, match="no variance"):
        assert np.isnan(fm.compare_folds(tenths + dtype(0.1), tenths, test_fraction=0.2).p_value)


def test_models_that_differ_by_rounding_alone_are_equal():
    with pytest.warns(UserWarning, match="zero width"):
        result = fm.compare(LABELS, {"a": SCORES, "b": SCORES / 3 * 3 + 1e-16}, "brier", n_resamples=20)
    assert (result.pair("a", "b").difference, result.pair("a", "b").p_value) == (0, 1)


def test_nadeau_and_bengio():
    a, b = [0.8, 0.83, 0.79, 0.85, 0.81], [0.78, 0.8, 0.8, 0.81, 0.79]
    plain = stats.ttest_rel(a, b)
    assert fm.compare_folds(a, b, test_fraction=0).p_value == approx(plain.pvalue)
    assert fm.compare_folds(a, b, test_fraction=0.2).statistic == approx(plain.statistic / (1 + 5 / 4) ** 0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y_score": {"a": SCORES}}, "pass 2 to"),
        ({"y_score": [SCORES, SCORES]}, "dict of scores"),
        ({"y_score": {"a": SCORES, "b": SCORES[1:]}}, r"y_score\['b'\] has 199"),
        ({"baseline": "best"}, "name one of"),
        ({"margin": 0.1}, "alternative='better'"),
        ({"margin": -0.1, "alternative": "better"}, "from 0"),
        ({"method": "mcnemar", "metric": "ppv"}, "use 'bootstrap'"),
        ({"threshold": {"god": 0.3}}, "the models are"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(fm.InputError, match=message):
        fm.compare(**{"y_true": LABELS, "y_score": MODELS} | options)


@pytest.mark.parametrize("metric", SPELLINGS, ids=str)
def test_any_metric_matches_a_plain_loop_over_the_same_resamples(metric):
    def gap(rows):
        good, weak = (value_on(LABELS[rows], MODELS[name][rows], metric) for name in ("good", "weak"))
        return good - weak

    gaps = [gap(rows) for rows in drawn_rows(read_columns(LABELS, SCORES), 25, seed=3)]
    pair = fm.compare(LABELS, MODELS, metric, method="bootstrap", n_resamples=25, rng=3).pair("good", "weak")
    assert pair.difference == approx(gap(slice(None)))
    assert (pair.low, pair.high) == approx(np.quantile(gaps, [0.025, 0.975]))
    assert pair.standard_error == approx(np.std(gaps, ddof=1))


def test_a_threshold_in_the_name_gets_mcnemar_there():
    good, weak = (MODELS[name][LABELS == 1] >= 0.3 for name in ("good", "weak"))
    expected = stats.binomtest(int((good & ~weak).sum()), int((good != weak).sum()))
    pair = fm.compare(LABELS, MODELS, "recall@threshold=0.3", threshold=0.8).pair("good", "weak")
    assert pair.method == "mcnemar"
    assert (pair.difference, pair.p_value) == approx((good.mean() - weak.mean(), expected.pvalue))


@pytest.mark.parametrize("metric", ["accuracy@best", "recall@fpr=0.1", "recall@k=40"])
def test_a_chosen_cutpoint_gets_no_closed_form(metric):
    few = {name: scores[:60] for name, scores in MODELS.items()}
    assert fm.compare(LABELS[:60], few, metric, n_resamples=20, rng=0).method.endswith("_bootstrap")
    assert fm.compare(LABELS, MODELS, metric).method == "influence"
    with pytest.raises(fm.InputError, match="use 'bootstrap'"):
        fm.compare(LABELS, MODELS, metric, method="mcnemar")


def test_cutpoints_serve_as_thresholds():
    cutpoints = {name: fm.curve(LABELS, scores).best("youden") for name, scores in MODELS.items()}
    expected = {name: ((MODELS[name] >= cutpoints[name].threshold) == LABELS).mean() for name in MODELS}
    rows = fm.compare(LABELS, MODELS, "accuracy", threshold=cutpoints).models.to_pylist()
    assert {row["model"]: row["estimate"] for row in rows} == approx(expected)


def test_a_metric_of_ones_own_ranks_in_its_own_direction():
    mistakes = fm.threshold_metric(lambda tp, fp, tn, fn: fp + fn, name="mistakes", better="lower")
    result = fm.compare(LABELS, MODELS, mistakes, n_resamples=20, rng=0)
    expected = sorted(((scores >= 0.5) != LABELS).sum() for scores in MODELS.values())
    assert (result.metric, result.models["estimate"].to_pylist()) == ("mistakes", expected)
