"""Several metrics in one comparison, and a yes/no model beside scored ones."""

import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn import metrics as sk

import fastmetrics as fm
from fastmetrics.data.reading import read
from fastmetrics.inference.estimates import Question
from fastmetrics.inference.matched_specificity import match
from fastmetrics.options import Options


def study(rows=2000, seed=0):
    """The point of `rapid` lies above both curves, and its AUC below both."""
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.4
    a, b, rapid, strip = rng.normal(size=(4, rows)) + np.outer([1.6, 1.5, 2.2, 1.0], y)
    return y, {"a": stats.norm.cdf(a - 0.8), "rapid": (rapid > 1.6) * 1, "b": stats.norm.cdf(b - 0.8)}, (strip > 1) * 1


Y, MODELS, STRIP = study()
SITE = np.arange(len(Y)) % 2


def sensitivity_at(y, scores, says_yes, weights=None):
    """From scikit-learn's curve, joined by straight lines."""
    fpr, tpr, _ = sk.roc_curve(y, scores, sample_weight=weights, drop_intermediate=False)
    own = 1 - sk.recall_score(~y, says_yes == 0, sample_weight=weights)
    return np.interp(own + 1e-12, fpr, tpr)


def point_of(y, models, **options):
    (row,) = fm.compare(y, models, **options).operating_points.to_pylist()
    return row


@pytest.mark.parametrize("options", [{}, {"by": SITE}, {"cluster": np.arange(len(Y)) // 5}])
def test_each_metric_gets_what_it_gets_alone(options):
    metrics = ["roc_auc", "recall@fpr=0.1", "brier", "sensitivity"]
    together = fm.compare(Y, MODELS, metrics, n_resamples=50, rng=np.random.default_rng(1), **options)
    assert list(together) == metrics
    for metric, found in together.items():
        alone = fm.compare(Y, MODELS, metric, n_resamples=50, rng=np.random.default_rng(1), **options)
        np.testing.assert_equal(found.to_dict(), alone.to_dict())


def test_margins_by_metric():
    margins = {"roc_auc": 0.02, "accuracy": 0.05}
    found = fm.compare(Y, MODELS, list(margins), alternative="better", margin=margins)
    assert {key: each.margin for key, each in found.items()} == margins
    with pytest.raises(fm.InputError, match="one for each of 'roc_auc', 'accuracy'"):
        fm.compare(Y, MODELS, list(margins), alternative="better", margin={"roc_auc": 0.02})
    with pytest.raises(fm.InputError, match="empty list"):
        fm.compare(Y, MODELS, [])


@pytest.mark.parametrize("metric", ["roc_auc", "gini", "average_precision", "eer", "roc_auc@fpr=0.2"])
def test_a_yes_no_model_is_not_ranked_by_an_area(metric):
    result = fm.compare(Y, MODELS, metric, n_resamples=50)
    ranking, unranked, differences, at_point = str(result).split("\n\n")
    assert "rapid" not in ranking + differences and "rapid" in unranked and "rapid - b" in at_point
    assert {row["model"] for row in result.models.to_pylist() if not row["ranked"]} == {"rapid"}


def test_it_wins_at_its_own_point_though_its_auc_is_the_least():
    result = fm.compare(Y, MODELS, baseline="rapid")
    last = result.models.to_pylist()[-1]
    assert (last["model"], last["estimate"]) == ("rapid", approx(sk.roc_auc_score(Y, MODELS["rapid"])))
    for row in result.operating_points.to_pylist():
        assert row["first_value"] == approx(sensitivity_at(Y, MODELS[row["first"]], MODELS["rapid"]))
        assert row["second_value"] == approx(sk.recall_score(Y, MODELS["rapid"]))
        assert row["at_specificity"] == approx(sk.recall_score(~Y, MODELS["rapid"] == 0))
        assert row["low"] < row["difference"] < row["high"] < 0 and row["p_adjusted"] < 0.01
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    assert b"PairTest" not in pickle.dumps(result)


def test_nothing_changes_without_a_mix():
    scored = {"a": MODELS["a"], "chance": np.zeros(len(Y))}
    for models, metric in [(scored, "roc_auc"), ({"r": MODELS["rapid"], "s": STRIP}, "roc_auc"), (MODELS, "accuracy")]:
        result = fm.compare(Y, models, metric)
        assert result.operating_points is None and "ranked" not in result.models.column_names


def test_any_two_values_in_either_direction_and_order():
    plain = point_of(Y, {"rapid": MODELS["rapid"], "a": MODELS["a"]})
    coded = {"rapid": np.where(MODELS["rapid"], -3.5, 7), "a": -MODELS["a"]}
    assert point_of(Y, coded, direction="lower") == approx(plain)
    turned = point_of(Y, {"a": MODELS["a"], "rapid": MODELS["rapid"]})
    assert (-turned["high"], -turned["low"], turned["p_value"]) == approx(
        (plain["low"], plain["high"], plain["p_value"])
    )


def test_ties_weights_and_frequencies():
    counts = np.random.default_rng(0).integers(1, 4, len(Y))
    models = {"grade": MODELS["a"].round(1), "rapid": MODELS["rapid"]}
    weighted = point_of(Y, models, sample_weight=counts * 0.3)
    assert weighted["first_value"] == approx(sensitivity_at(Y, *models.values(), weights=counts))
    repeated = point_of(Y.repeat(counts), {name: scores.repeat(counts) for name, scores in models.items()})
    assert point_of(Y, models, frequency=counts) == approx(repeated)


def test_the_test_at_a_margin_inverts_the_interval():
    models = {"a": MODELS["a"], "rapid": MODELS["rapid"]}
    loss = -point_of(Y, models, confidence_level=0.9)["low"]
    assert point_of(Y, models, alternative="better", margin=loss)["p_value"] == approx(0.05)


def test_two_yes_no_models_and_one_family_of_tests():
    result = fm.compare(Y, MODELS | {"strip": STRIP})
    rows = result.operating_points.to_pylist()
    for row, cases in zip([row for row in rows if row["at_specificity"] is None], (Y, ~Y), strict=True):
        disagree = (MODELS["rapid"] != STRIP) & cases
        assert row["p_value"] == approx(stats.binomtest(STRIP[disagree].sum(), disagree.sum()).pvalue)
    family = [*rows, result.pair("a", "b").to_dict()]
    least = min(family, key=lambda row: row["p_value"])
    assert least["p_adjusted"] / least["p_value"] == approx(7)


def test_each_slice_is_as_it_is_alone_and_a_tiny_one_is_not_tested():
    site = np.where(np.arange(len(Y)) < 6, 2, SITE)
    site[np.flatnonzero(Y)[-3:]] = 3
    models = {name: MODELS[name] for name in ("a", "rapid")}
    with pytest.warns(fm.SmallSampleWarning):
        rows = fm.compare(Y, models, by=site, on_undefined="nan").operating_points.to_pylist()
    for row in rows[:2]:
        own = site == row["group"]
        alone = point_of(Y[own], {name: scores[own] for name, scores in models.items()})
        assert (row["low"], row["p_value"]) == approx((alone["low"], alone["p_value"]))
    assert np.isnan([row["p_value"] for row in rows[2:]]).all() and len(rows) == 4


def test_an_average_leaves_it_unranked():
    in_groups = fm.compare(Y, MODELS, per=np.arange(len(Y)) % 20, n_resamples=20)
    matrices = {name: scores.reshape(-1, 4) for name, scores in MODELS.items()}
    of_labels = fm.compare(Y.reshape(-1, 4), matrices, average="macro", n_resamples=20)
    for result in (in_groups, of_labels):
        assert "rapid" not in str(result).split("\n\n")[0] and result.operating_points is None


def test_the_interval_has_the_width_of_the_binormal_delta_method():
    """The slope of the curve carries the error of both specificities into the sensitivity."""
    rng = np.random.default_rng(0)
    size, cut, shift = 200_000, 1.3, 1.5
    y = np.arange(2 * size) < size
    score, latent = rng.normal(size=(2, 2 * size)) + shift * y
    tpr, fpr = stats.norm.sf([cut - shift, cut])
    slope = stats.norm.pdf(cut - shift) / stats.norm.pdf(cut)
    error = np.sqrt(2 * (tpr * (1 - tpr) + slope**2 * fpr * (1 - fpr)) / size)
    row = point_of(y, {"score": score, "rapid": latent > cut})
    assert row["high"] - row["low"] == approx(2 * 1.96 * error, rel=0.1)


def test_copies_of_a_row_in_its_cluster_add_nothing():
    models = {name: MODELS[name] for name in ("a", "rapid")}
    copied = {name: scores.repeat(3) for name, scores in models.items()}
    found, plain = point_of(Y.repeat(3), copied, cluster=np.arange(len(Y)).repeat(3)), point_of(Y, models)
    assert (found["low"], found["high"]) == approx((plain["low"], plain["high"]), abs=1e-3)


def test_coverage_where_the_point_is_on_the_curve():
    rng = np.random.default_rng(0)
    y = np.arange(300) < 100
    covered = []
    for score, latent in rng.normal(size=(300, 2, len(y))) + 1.5 * y:
        found = match(latent > 1.2, read(y, score, Options()).rows, Question(), 0.95).estimate
        covered.append(found.low <= 0 <= found.high)
    assert 0.92 <= np.mean(covered) <= 0.985
