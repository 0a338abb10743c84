"""Every usual option reaches every function, also past the routes that skip the reading."""

import inspect

import numpy as np
import pytest
from sklearn import metrics as peer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.multiclass import OneVsRestClassifier

import fastmetrics as fm
from fastmetrics.integrations.sklearn import scorer
from fastmetrics.options import Options, UsualOptions

RNG = np.random.default_rng(0)
LABELS, SCORES, COUNTS = RNG.integers(0, 2, 300), RNG.normal(size=300), RNG.integers(0, 4, 300)
# Each option, and the labels, scores and weights that scikit-learn needs for the same answer.
CASES = {
    "data": ({"y": LABELS}, LABELS, SCORES, None),
    "pos_label": (0, 1 - LABELS, SCORES, None),
    "direction": ("lower", LABELS, -SCORES, None),
    "from_logits": (True, LABELS, SCORES, None),
    "sample_weight": (COUNTS / 2, LABELS, SCORES, COUNTS),
    "frequency": (COUNTS, LABELS, SCORES, COUNTS),
    "nan_policy": ("omit", LABELS, SCORES, None),
    "on_undefined": ("raise", LABELS, SCORES, None),
    "ignore_index": (-100, LABELS, SCORES, None),
}
CALLS = {
    "roc_auc": lambda **options: fm.roc_auc(LABELS, SCORES, **options),
    "measure": lambda **options: fm.measure(LABELS, SCORES, "roc_auc", **options),
    "evaluate": lambda **options: fm.evaluate(LABELS, SCORES, **options).roc_auc,
    "interval": lambda **options: fm.interval(LABELS, SCORES, **options).estimate,
    "by_column": lambda **options: fm.by_column(LABELS, SCORES[:, None], **options)["roc_auc"][0].as_py(),
}
WITH_OWN_OPTIONS = {"compare_folds", "evaluate_file", "screen", "youden_index"}
WITHOUT_ROWS = {"sample_size", "set_num_threads", "show", "threshold_metric", "warmup"}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("option", Options._fields)
def test_each_option_has_its_effect(option, call):
    value, labels, scores, weights = CASES[option]
    assert CALLS[call](**{option: value}) == pytest.approx(peer.roc_auc_score(labels, scores, sample_weight=weights))


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("option", ["data", "direction", "nan_policy", "on_undefined"])
def test_a_bad_option_is_refused_beside_clean_arrays(option, call):
    with pytest.raises(fm.InputError, match=option):
        CALLS[call](**{option: "neither"})


@pytest.mark.parametrize("call", CALLS)
def test_an_ignored_label_is_absent_whatever_its_score(call, monkeypatch):
    expected = peer.roc_auc_score(LABELS[COUNTS > 0], SCORES[COUNTS > 0])
    monkeypatch.setitem(globals(), "SCORES", np.where(COUNTS > 0, SCORES, np.nan))
    monkeypatch.setitem(globals(), "LABELS", np.where(COUNTS > 0, LABELS, -1))
    assert CALLS[call](ignore_index=-1) == pytest.approx(expected)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("ignored", "problem"), [(1, "positive label"), ("-1", "holds numbers"), ([-1, 2], "one label")]
)
def test_an_ignore_index_that_cannot_be_meant_is_refused(call, ignored, problem):
    with pytest.raises(fm.InputError, match=problem):
        CALLS[call](ignore_index=ignored)


@pytest.mark.parametrize("name", sorted(set(fm.__all__) - WITH_OWN_OPTIONS - WITHOUT_ROWS))
def test_each_function_takes_them_all(name):
    function = getattr(fm, name)
    assert inspect.isclass(function) or set(Options._fields) <= set(inspect.signature(function).parameters)


def test_the_overloads_know_them_all():
    assert tuple(UsualOptions.__annotations__) == Options._fields


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_a_cutpoint_is_refused_in_the_other_direction(direction):
    labels, scores = np.array([1, 1, 0, 0]), np.array([0.9, 0.6, 0.4, 0.1])
    scores, other = (scores, "lower") if direction == "higher" else (1 - scores, "higher")
    cut = fm.curve(labels, scores, direction=direction).best()
    calls = [
        lambda way: fm.recall(labels, scores, cut, direction=way),
        lambda way: fm.evaluate(labels, scores, cut, direction=way).recall,
        lambda way: fm.curve(labels, scores, direction=way).at(cut).recall,
        lambda way: fm.by_column(labels, scores[:, None], "recall", [cut], direction=way)["recall"][0].as_py(),
    ]
    for call in calls:
        assert call(direction) == 1
        with pytest.raises(fm.InputError, match=f"chosen with direction='{direction}'"):
            call(other)


def test_a_cutpoint_of_logits_is_refused_by_evaluate_unless_they_are_stated():
    labels, logits = [1, 1, 0, 0], [2.0, 0.3, -0.5, -3.0]
    cut = fm.curve(labels, logits, from_logits=True).best()
    assert fm.evaluate(labels, logits, cut, from_logits=True).recall == 1
    with pytest.raises(fm.InputError, match="chosen on logits"):
        fm.evaluate(labels, logits, cut)


@pytest.mark.parametrize(
    "call",
    [
        lambda **options: fm.measure([0, 1], [0.2, 0.7], "log_loss", **options),
        lambda **options: fm.youden_index([0, 1], [0.2, 0.7], **options),
        lambda **options: scorer("log_loss", **options),
        fm.Accumulator,
    ],
)
def test_from_logits_is_no_text(call):
    with pytest.raises(fm.InputError, match="pass True or False"):
        call(from_logits="False")


def test_a_multilabel_scorer_takes_no_softmax_of_rows_that_happen_to_be_one_hot():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(400, 3))
    labels = rng.normal(features) > 0.5
    model = OneVsRestClassifier(LogisticRegression()).fit(features, labels)
    fold = labels.sum(axis=1) == 1
    found = scorer("roc_auc", average="macro", from_logits=True)(model, features[fold], labels[fold])
    assert found == pytest.approx(roc_auc_score(labels[fold], model.decision_function(features[fold])))
