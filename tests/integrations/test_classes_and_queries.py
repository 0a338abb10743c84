"""Scorers and boosting metrics beyond two classes."""

import pickle

import lightgbm
import numpy as np
import pytest
import xgboost
from pytest import approx
from sklearn import metrics as peer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.svm import SVC

import fastmetrics as fm
from fastmetrics.integrations import lightgbm as for_lightgbm
from fastmetrics.integrations import xgboost as for_xgboost
from fastmetrics.integrations.sklearn import scorer

RNG = np.random.default_rng(0)
X = RNG.normal(size=(240, 4))
NOISY = X[:, :3] + RNG.normal(size=(240, 3))
CLASSES, MANY = NOISY.argmax(1), (NOISY > 0).astype(int)
WORDS = np.array(["cat", "ant", "bee"])[CLASSES]


@pytest.mark.parametrize("labels", [CLASSES, WORDS, WORDS == "ant"], ids=["numbers", "words", "two"])
def test_scorers_of_classes_are_scikit_learns(labels):
    pairs = {
        "f1_macro": scorer("f1", average="macro"),
        "jaccard_weighted": scorer("iou", average="weighted"),
        "roc_auc_ovr": scorer("roc_auc", average="macro"),
        "neg_log_loss": scorer("log_loss"),
        "balanced_accuracy": scorer("balanced_accuracy"),
    }
    found = cross_validate(
        LogisticRegression(), X, labels, scoring=pickle.loads(pickle.dumps(pairs)), error_score="raise"
    )
    expected = cross_validate(LogisticRegression(), X, labels, scoring=list(pairs))
    for name in pairs:
        assert found[f"test_{name}"] == approx(expected[f"test_{name}"])


@pytest.mark.parametrize("width", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(5, random_state=0),
        OneVsRestClassifier(LogisticRegression()),
        MultiOutputClassifier(LogisticRegression()),
    ],
)
def test_scorers_of_many_labels(model, width):
    model.fit(X[::2], MANY[::2, :width])
    x, labels = X[1::2], MANY[1::2, :width]
    chances = model.predict_proba(x)
    chances = np.array(chances)[..., 1].T if isinstance(chances, list) else chances
    assert scorer("roc_auc", average="macro")(model, x, labels) == approx(peer.roc_auc_score(labels, chances))
    assert scorer("f1", average="micro")(model, x, labels) == approx(
        peer.f1_score(labels, model.predict(x), average="micro")
    )
    assert scorer("subset_accuracy")(model, x, labels) == approx(model.score(x, labels))


def test_a_class_that_a_fold_lacks_and_the_estimator_predicts_is_a_class():
    model, kept = LogisticRegression().fit(X, WORDS), WORDS != "bee"
    expected = peer.f1_score(WORDS[kept], model.predict(X[kept]), average="macro")
    assert scorer("f1", average="macro")(model, X[kept], WORDS[kept]) == approx(expected)


def test_decision_functions_and_threshold_tuning():
    model = SVC().fit(X, CLASSES)
    expected = peer.roc_auc_score(np.eye(3)[CLASSES], model.decision_function(X))
    assert scorer("roc_auc", average="macro")(model, X, CLASSES) == approx(expected)
    with pytest.raises(fm.InputError, match="each pair of classes"):
        scorer("roc_auc", average="macro")(model.set_params(decision_function_shape="ovo"), X, CLASSES)
    tuned = [
        TunedThresholdClassifierCV(LogisticRegression(), scoring=each).fit(X, MANY[:, 0])
        for each in (scorer("f1", average="macro"), "f1_macro")
    ]
    assert tuned[0].best_score_ == approx(tuned[1].best_score_)


@pytest.mark.parametrize(("name", "average"), [("f1", "macro"), ("roc_auc", "macro"), ("log_loss", None)])
def test_boosters_of_classes(name, average):
    of_peer = {
        "f1": lambda chances: peer.f1_score(CLASSES, chances.argmax(1), average="macro"),
        "roc_auc": lambda chances: peer.roc_auc_score(CLASSES, chances, multi_class="ovr"),
        "log_loss": lambda chances: peer.log_loss(CLASSES, chances),
    }[name]
    light = lightgbm.LGBMClassifier(n_estimators=3, verbose=-1)
    light.fit(X[::2], CLASSES[::2], eval_set=[(X, CLASSES)], eval_metric=for_lightgbm.metric(name, average=average))
    assert light.evals_result_["valid_0"][name][-1] == approx(of_peer(light.predict_proba(X)))
    extreme = xgboost.XGBClassifier(n_estimators=3, eval_metric=for_xgboost.metric(name, average=average))
    extreme.fit(X[::2], CLASSES[::2], eval_set=[(X, CLASSES)], verbose=False)
    *_, history = extreme.evals_result()["validation_0"].values()
    assert history[-1] == approx(of_peer(extreme.predict_proba(X)), abs=2e-6)


def test_rankers():
    sizes, expected = [12] * 20, lambda scores: peer.ndcg_score(CLASSES.reshape(20, 12), scores.reshape(20, 12), k=5)
    light = lightgbm.LGBMRanker(n_estimators=3, verbose=-1)
    light.fit(
        X,
        CLASSES,
        group=sizes,
        eval_set=[(X, CLASSES)],
        eval_group=[sizes],
        eval_metric=for_lightgbm.metric("ndcg@k=5"),
    )
    (history,) = light.evals_result_.values()
    assert history["ndcg@k=5"][-1] == approx(expected(light.predict(X)))
    rows, log = xgboost.DMatrix(X, CLASSES, group=sizes), {}
    options = {"evals": [(rows, "all")], "evals_result": log, "verbose_eval": False}
    booster = xgboost.train(
        {"objective": "rank:ndcg"}, rows, 3, custom_metric=for_xgboost.metric("ndcg@k=5"), **options
    )
    assert log["all"]["prefer_high_ndcg@k=5"][-1] == approx(expected(booster.predict(rows)), abs=1e-6)


def test_a_metric_of_queries_is_refused_without_any():
    with pytest.raises(fm.InputError, match="mrr judges"):
        for_lightgbm.metric("mrr")([0, 1], [0.2, 0.8])


@pytest.mark.parametrize(("values", "positive"), [([1, 2], 2), (["no", "yes"], "yes"), ([1, 0], 0)])
def test_scorers_of_many_labels_score_the_positive_value(values, positive):
    labels = np.array(values)[MANY]
    model = MultiOutputClassifier(LogisticRegression()).fit(X, labels)
    chances = np.array(model.predict_proba(X))[..., sorted(values).index(positive)].T
    found = scorer("average_precision", average="macro", pos_label=positive)(model, X, labels)
    assert found == approx(peer.average_precision_score(MANY, chances))


def test_the_scores_of_ones_do_not_stand_for_zeros():
    judge = scorer("roc_auc", average="macro", pos_label=0)
    with pytest.raises(fm.InputError, match="scores the value 1"):
        judge(OneVsRestClassifier(LogisticRegression()).fit(X, MANY), X, MANY)
    metric = for_xgboost.metric("average_precision", average="macro", pos_label=0)
    model = xgboost.XGBClassifier(n_estimators=3, eval_metric=metric)
    *_, history = (
        model.fit(X[::2], MANY[::2], eval_set=[(X, MANY)], verbose=False).evals_result()["validation_0"].values()
    )
    assert history[-1] == approx(peer.average_precision_score(1 - MANY, -model.predict_proba(X)), abs=2e-6)


@pytest.mark.parametrize(("labels", "ignored"), [(CLASSES + 1, 1), (CLASSES - 1, -1), (CLASSES + 1, 0), (WORDS, "bee")])
def test_lightgbms_classifier_ignores_the_users_own_label(labels, ignored):
    metric = for_lightgbm.metric("f1", average="macro", ignore_index=ignored)
    model = lightgbm.LGBMClassifier(n_estimators=3, verbose=-1)
    model.fit(X[::2], labels[::2], eval_set=[(X, labels)], eval_metric=metric)
    kept = labels != ignored
    expected = peer.f1_score(labels[kept], model.predict(X)[kept], labels=np.unique(labels[kept]), average="macro")
    assert model.evals_result_["valid_0"]["f1"][-1] == approx(expected)


def test_lightgbms_codes_give_words_no_order():
    model, metric = lightgbm.LGBMClassifier(n_estimators=1, verbose=-1), for_lightgbm.metric("kappa:weights=linear")
    with pytest.raises(fm.InputError, match="needs the order"):
        model.fit(X[::2], WORDS[::2], eval_set=[(X, WORDS)], eval_metric=metric)
