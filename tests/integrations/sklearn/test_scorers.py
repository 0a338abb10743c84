"""Scorers inside scikit-learn's own tools, against its own scorers."""

import pickle

import numpy as np
import pytest
import sklearn
from pytest import approx
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import fastmetrics as fm
from fastmetrics.integrations.sklearn import scorer

X, Y = make_classification(150, flip_y=0.2, weights=[0.65], random_state=0)
CODINGS = [(0, 1), (1, 2), (-1, 1), ("ill", "well"), (False, True), (0.0, 1.0)]
each_class = pytest.mark.parametrize(("coding", "pos_label"), [(pair, label) for pair in CODINGS for label in pair])


@each_class
def test_threshold_tuning(coding, pos_label):
    labels = np.array(coding)[Y]
    ours, theirs = (
        TunedThresholdClassifierCV(LogisticRegression(), scoring=scoring, cv=2, thresholds=9).fit(X, labels)
        for scoring in (scorer("f1", pos_label=pos_label), sk.make_scorer(sk.f1_score, pos_label=pos_label))
    )
    assert ours.best_score_ == approx(theirs.best_score_)
    assert ours.best_threshold_ == theirs.best_threshold_
    assert np.array_equal(pickle.loads(pickle.dumps(ours)).predict(X), theirs.predict(X))


@each_class
def test_an_estimators_own_decisions(coding, pos_label):
    labels = np.array(coding)[Y]
    theirs = sk.make_scorer(sk.recall_score, pos_label=pos_label)
    for model in (
        make_pipeline(StandardScaler(), SVC()),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.8),
        TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=9),
        KNeighborsClassifier(2),  # which gives a tie to the first class
        DecisionTreeClassifier(random_state=0),
    ):
        model.fit(X[:90], labels[:90])
        ours = scorer("recall", pos_label=pos_label)
        assert ours(model, X[90:], labels[90:]) == approx(theirs(model, X[90:], labels[90:]))


def test_a_written_threshold_cuts_the_probabilities():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.8).fit(X, Y)
    expected = sk.recall_score(Y, model.predict_proba(X)[:, 1] >= 0.5)
    assert scorer("recall", threshold=0.5)(model, X, Y) == approx(expected)
    assert scorer("recall@threshold=0.5")(model, X, Y) == approx(expected)


@pytest.mark.parametrize("name", ["roc_auc", "f1"])
def test_probabilities_of_zero_and_one_are_no_predicted_labels(name):
    model = DecisionTreeClassifier(random_state=0).fit(X[:90], Y[:90])
    expected = sk.get_scorer(name)._score_func(Y == 0, model.predict_proba(X)[:, 0])
    assert scorer(name, pos_label=0, response_method="predict_proba")(model, X, Y) == approx(expected)


def test_scorers_for_different_classes_do_not_share_predictions():
    scoring = {label: scorer("recall", pos_label=int(label)) for label in "01"}
    scoring["brier"] = "neg_brier_score"
    together = cross_validate(LogisticRegression(), X, Y, scoring=scoring, cv=2)
    alone = {label: sk.make_scorer(sk.recall_score, pos_label=int(label)) for label in "01"}
    alone["brier"] = "neg_brier_score"
    expected = cross_validate(LogisticRegression(), X, Y, scoring=alone, cv=2)
    for name in scoring:
        assert together[f"test_{name}"] == approx(expected[f"test_{name}"])


@pytest.mark.parametrize("name", ["roc_auc", "accuracy", "balanced_accuracy"])
@pytest.mark.parametrize("coding", [(1, 2), ("ill", "well")])
def test_a_metric_that_treats_the_classes_alike_needs_no_pos_label(name, coding):
    ours, theirs = (
        GridSearchCV(SVC(), {"C": [0.5, 5]}, scoring=scoring, cv=2).fit(X, np.array(coding)[Y]).cv_results_
        for scoring in (scorer(name), name)
    )
    assert ours["mean_test_score"] == approx(theirs["mean_test_score"])


def test_routed_weights():
    weights = np.arange(len(Y)) % 3
    values = []
    with sklearn.config_context(enable_metadata_routing=True):
        for scoring in (scorer("f1", pos_label=0), sk.make_scorer(sk.f1_score, pos_label=0)):
            model = LogisticRegression().set_fit_request(sample_weight=False)
            scoring.set_score_request(sample_weight=True)
            tuned = TunedThresholdClassifierCV(model, scoring=scoring, cv=2, thresholds=9)
            values.append(tuned.fit(X, Y, sample_weight=weights).best_score_)
    assert values[0] == approx(values[1])


def test_a_regressors_predictions_are_scores():
    model = LinearRegression().fit(X, Y)
    assert scorer("roc_auc", response_method="predict")(model, X, Y) == approx(sk.roc_auc_score(Y, model.predict(X)))


def test_logits():
    model = LogisticRegression().fit(X, Y)
    assert scorer("log_loss", from_logits=True)(model, X, Y) == approx(-sk.log_loss(Y, model.predict_proba(X)))
    with pytest.raises(fm.InputError, match="needs a threshold.*from_logits=True"):
        scorer("recall", response_method="decision_function")(model, X, Y)
    for options in ({"from_logits": True}, {"threshold": 0}):
        on_margins = scorer("recall", response_method="decision_function", **options)
        assert on_margins(model, X, Y) == approx(sk.recall_score(Y, model.predict(X)))


def test_no_option_is_dropped_in_silence():
    model = SVC().fit(X, Y)
    with pytest.raises(AttributeError, match="predict_proba"):
        scorer("recall", threshold=0.3)(model, X, Y)
    with pytest.raises(fm.InputError, match="is given predicted labels"):
        scorer("recall", threshold=0.3, response_method="predict")(model, X, Y)
    with pytest.raises(fm.InputError, match="pos_label"):
        scorer("recall")(SVC().fit(X, Y + 1), X, Y + 1)
