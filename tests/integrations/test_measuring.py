"""Spellings and formulas of the user's own in scorers and boosting metrics: direction, names, options and pickles."""

import pickle
import pickletools

import lightgbm
import numpy as np
import pytest
import sklearn
import xgboost
from pytest import approx
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV, cross_validate
from sklearn.svm import SVC

import fastmetrics as fm
from fastmetrics.integrations.lightgbm import metric as lightgbm_metric
from fastmetrics.integrations.sklearn import scorer
from fastmetrics.integrations.xgboost import metric as xgboost_metric

X, Y = make_classification(400, n_informative=8, flip_y=0.2, random_state=1)
TRAIN = X[:200], Y[:200]
VALID = X[200:], Y[200:]
each_adapter = pytest.mark.parametrize("make", [scorer, xgboost_metric, lightgbm_metric])


def mistakes(tp, fp, tn, fn):
    return fp + 2 * fn


PREMIUM = fm.threshold_metric(mistakes, name="premium lost: a-b", better="lower")
LOGGED = [
    ("recall@fpr=1e-1", "prefer_high_recall@fpr=1e-1", np.argmax),
    ("cost:fp=1,fn=3@best", "cost_fp=1,fn=3@best", np.argmin),
    ("eer", "eer", np.argmin),
    (PREMIUM.at("best"), "minimize_premium_lost__a-b@best", np.argmin),
]


@pytest.mark.parametrize(("metric", "logged", "best"), LOGGED)
def test_xgboost_stops_in_the_right_direction(metric, logged, best):
    model = xgboost.XGBClassifier(eval_metric=xgboost_metric(metric), early_stopping_rounds=3, n_jobs=1, max_depth=2)
    model.fit(*TRAIN, eval_set=[VALID], verbose=False)
    history = model.evals_result()["validation_0"][logged]
    assert model.best_iteration == best(history) > 0
    assert model.best_score == approx(fm.measure(VALID[1], model.predict_proba(VALID[0])[:, 1], metric), abs=1e-6)

    settings = {"objective": "binary:logistic", "nthread": 1, "max_depth": 2}
    options = {"custom_metric": xgboost_metric(metric), "early_stopping_rounds": 2, "nfold": 2}
    means = xgboost.cv(settings, xgboost.DMatrix(X, Y), 100, **options)[f"test-{logged}-mean"]
    assert best(means) == len(means) - 1 > 0


@pytest.mark.parametrize(("metric", "logged", "best"), LOGGED)
def test_lightgbm_stops_in_the_right_direction(metric, logged, best):
    history = {}
    settings = {"objective": "binary", "metric": "None", "verbose": -1, "n_jobs": 1}
    callbacks = [lightgbm.record_evaluation(history), lightgbm.early_stopping(3, verbose=False)]
    options = {"valid_sets": [lightgbm.Dataset(*VALID)], "feval": lightgbm_metric(metric), "callbacks": callbacks}
    booster = lightgbm.train(settings, lightgbm.Dataset(*TRAIN), 100, **options)
    values = history["valid_0"][getattr(metric, "key", metric)]
    assert booster.best_iteration == best(values) + 1
    assert values[best(values)] == approx(fm.measure(VALID[1], booster.predict(VALID[0]), metric))


def test_a_querys_weight_does_not_change_its_top_rows():
    weights = np.arange(10.0)
    matrix = xgboost.DMatrix(X, Y, group=[40] * 10, weight=weights)
    top_rows = X[:, 0].reshape(10, 40).argsort()[:, -5:]
    precisions = np.take_along_axis(Y.reshape(10, 40), top_rows, axis=1).mean(axis=1)
    assert xgboost_metric("precision@k=5")(X[:, 0], matrix)[1] == approx(np.average(precisions, weights=weights))


@each_adapter
@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("roc_auc@fpr=0.1", {"max_fpr": 0.2}),
        ("recall@fpr=0.1", {"max_fpr": 0.2}),
        ("f1@threshold=0.3", {"at_least": {"recall": 0.5}}),
        ("precision@k=10", {"at_most": {"fpr": 0.5}}),
        ("f1@threshold=3", {"from_logits": True}),
    ],
)
def test_an_option_that_conflicts_with_the_at_is_refused(make, metric, options):
    with pytest.raises(fm.InputError):
        make(metric, **options)


def test_limits_add_to_the_one_after_the_at():
    labels = [1, 1, 0, 1, 0, 1, 0, 0]
    scores = np.arange(8.0)[::-1]
    assert xgboost_metric("recall@fpr=0.5")(labels, scores) == 1
    assert xgboost_metric("recall@fpr=0.5", at_least={"precision": 0.7})(labels, scores) == 0.75


def test_a_cutpoint_is_a_threshold():
    labels = [1, 1, 0, 0]
    scores = [0.9, 0.3, 0.2, 0.1]
    assert xgboost_metric("recall", threshold=fm.curve(labels, scores).best())(labels, scores) == 1


@each_adapter
@pytest.mark.parametrize("metric", ["cost:fp=1,fn=3@best", "f1", PREMIUM.at("best")])
def test_a_pickle_names_public_modules_only(make, metric):
    made = make(metric, pos_label=np.int64(0))
    stored = pickle.dumps(made)
    texts = {text for _, text, _ in pickletools.genops(stored) if isinstance(text, str)}
    assert {text for text in texts if text.startswith("fastmetrics.")} == {make.__module__}
    assert make.__module__.rpartition(".")[2] in ("sklearn", "xgboost", "lightgbm")
    model = LogisticRegression().fit(X, Y)
    arguments = (model, X, Y) if make is scorer else (Y, model.predict_proba(X)[:, 1])
    assert pickle.loads(stored)(*arguments) == made(*arguments)


def test_a_pickled_scorer_keeps_its_request_for_weights():
    weights = np.arange(len(Y)) % 3
    values = []
    with sklearn.config_context(enable_metadata_routing=True):
        for scoring in (scorer("f1"), sk.make_scorer(sk.f1_score)):
            scoring = pickle.loads(pickle.dumps(scoring.set_score_request(sample_weight=True)))
            model = LogisticRegression().set_fit_request(sample_weight=False)
            values.append(cross_validate(model, X, Y, scoring=scoring, cv=2, params={"sample_weight": weights}))
    assert values[0]["test_score"] == approx(values[1]["test_score"])


def test_a_scorer_reads_what_its_metric_needs():
    model = SVC().fit(X, Y)
    fpr, tpr, _ = sk.roc_curve(Y, model.decision_function(X), drop_intermediate=False)
    assert scorer("recall@fpr=0.01")(model, X, Y) == approx(tpr[fpr <= 0.01].max())
    for metric in ("f1@threshold=0.3", "net_benefit"):
        with pytest.raises(AttributeError, match="predict_proba"):
            scorer(metric)(model, X, Y)


def test_net_benefit_keeps_its_odds_in_threshold_tuning():
    def net_benefit(labels, called):
        _, fp, _, tp = sk.confusion_matrix(labels, called).ravel()
        return (tp - fp / 4) / len(labels)

    ours, theirs = (
        TunedThresholdClassifierCV(LogisticRegression(), scoring=scoring, cv=2, thresholds=9).fit(X, Y)
        for scoring in (scorer("net_benefit", threshold=0.2), sk.make_scorer(net_benefit))
    )
    assert ours.best_score_ == approx(theirs.best_score_)
    assert b"sklearn_scorer" not in pickle.dumps(ours)
