"""`per=`, against a loop over the groups."""

import numpy as np
import pytest
from scipy import stats

import fastmetrics as fm

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def clicks():
    rng = np.random.default_rng(1)
    user = np.repeat(np.arange(300), rng.integers(4, 12, 300))
    y = rng.random(len(user)) < 0.25
    return y, rng.normal(size=len(y)) + y, user


def slow_terms(y, score, user, metric="roc_auc", average="rows"):
    terms = []
    for key in np.unique(user):
        labels, scores = y[user == key], score[user == key]
        weight = {"rows": len(labels), "macro": 1, "weighted": labels.sum()}[average]
        if metric == "precision@k=3":
            terms.append((labels[np.argsort(-scores)[:3]].mean(), weight))
        elif 0 < labels.sum() < len(labels):
            terms.append(((scores[labels][:, None] > scores[~labels]).mean(), weight))
    return np.transpose([term for term in terms if term[1]])


def error_of_mean(values, weights):
    return np.linalg.norm(weights * (values - np.average(values, weights=weights))) / weights.sum()


@pytest.mark.parametrize("average", ["rows", "macro", "weighted"])
@pytest.mark.parametrize("metric", ["roc_auc", "precision@k=3"])
def test_the_mean_and_its_error(clicks, metric, average):
    y, score, user = clicks
    values, weights = slow_terms(*clicks, metric, average)
    expected = np.average(values, weights=weights)
    assert fm.measure(y, score, metric, per=user, average=average) == pytest.approx(expected)
    found = fm.interval(y, score, metric, per=user, average=average, rng=0)
    assert (found.estimate, found.n_groups) == pytest.approx((expected, len(values)))
    assert found.standard_error == pytest.approx(error_of_mean(values, weights), rel=0.08)
    assert found.high - found.low == pytest.approx(3.92 * error_of_mean(values, weights), rel=0.12)


def test_the_default_is_group_auc(clicks):
    y, score, user = clicks
    data = {"y": y, "s": score, "tens": user // 10, "ones": user % 10}
    assert fm.measure("y", "s", "roc_auc", per=["tens", "ones"], data=data) == pytest.approx(fm.group_auc(*clicks))


def test_a_comparison_is_paired_by_group(clicks):
    y, score, user = clicks
    other = score + np.random.default_rng(2).normal(size=len(y)) * 0.4
    mine, theirs = (slow_terms(y, each, user)[0] for each in (score, other))
    result = fm.compare(y, {"a": score, "b": other}, per=user, average="macro", rng=0)
    pair = result.pair("a", "b")
    assert (pair.difference, result.n_groups) == pytest.approx((np.mean(mine - theirs), len(mine)))
    assert pair.standard_error == pytest.approx(stats.sem(mine - theirs), rel=0.08)


def test_models_are_compared_on_the_groups_that_all_can_use(clicks):
    y, score, user = clicks
    result = fm.compare(y, {"a": score, "b": score - 1}, "precision", threshold=0.5, per=user, average="macro")
    common = np.unique(user[score >= 1.5])
    expected = np.mean([y[(user == key) & (score >= 0.5)].mean() for key in common])
    assert result.n_groups == len(common)
    assert {row["model"]: row["estimate"] for row in result.models.to_pylist()}["a"] == pytest.approx(expected)


def test_copies_of_a_group_in_one_cluster_add_nothing(clicks):
    y, score, user = clicks
    found = fm.interval(np.tile(y, 2), np.tile(score, 2), per=np.r_[user, user + 300], cluster=np.tile(user, 2), rng=0)
    assert found.standard_error == pytest.approx(error_of_mean(*slow_terms(*clicks)), rel=0.08)


def test_no_usable_group():
    with pytest.warns(fm.UndefinedMetricWarning, match="all 2 groups"):
        fm.measure([1, 0], [0.2, 0.4], "roc_auc", per=["a", "b"])
    with pytest.raises(fm.InputError, match="0 of 2 groups"):
        fm.interval([1, 0], [0.2, 0.4], per=["a", "b"])


def test_refusals(clicks):
    y, score, user = clicks
    refused = {
        "per=": lambda: fm.measure(y, score, "roc_auc", average="rows"),
        "With per, average": lambda: fm.measure(y, score, "roc_auc", per=user, average="micro"),
        "no matrix": lambda: fm.measure(y, np.c_[score, score], "roc_auc", per=user, average="macro"),
        "more than one cluster": lambda: fm.interval(y, score, per=user, cluster=np.arange(len(y)) % 9),
        "stratified": lambda: fm.interval(y, score, per=user, stratified=True),
    }
    for message, call in refused.items():
        with pytest.raises(fm.InputError, match=message):
            call()
