import inspect
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold

import fastmetrics as fm
from fastmetrics.integrations import sklearn as ours
from tests.reference import blocks

CURVES = ["roc_curve", "precision_recall_curve", "det_curve"]
AREAS = ["roc_auc_score", "average_precision_score"]
CODINGS = [[0, 1, 2], [-1, 1, 0], [1, 2, 3], [0.0, 1.0, 2.0], [0.5, 1.0, 2.0], ["b", "a", "c"], [False, True, True]]
# Without weights, scikit-learn 1.10 rounds its counts to the scores' float type. We do not follow it there.
ROUNDS_COUNTS = float(sk.precision_recall_curve([1, 0, 0], np.float32([1, 2, 3]))[0][0]) != 1 / 3


def outcome(function, *arguments, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            return function(*arguments, **options), {warning.category for warning in caught}
        except Exception as error:
            return None, type(error)


def assert_same(name, *arguments, **options):
    (found, said), (expected, should) = (outcome(getattr(each, name), *arguments, **options) for each in (ours, sk))
    assert isinstance(found, type(expected)) and said == should
    if expected is not None:
        for mine, theirs in zip(*(each if name in CURVES else [each] for each in (found, expected))):
            assert (np.shape(mine), np.asarray(mine).dtype) == (np.shape(theirs), np.asarray(theirs).dtype)
            np.testing.assert_allclose(np.asarray(mine, float), np.asarray(theirs, float), rtol=1e-12, atol=1e-15)


def draw_weights(rng, size):
    return [None, None, rng.integers(0, 4, size), rng.integers(1, 9, size) / 4, rng.integers(-1, 9, size)][
        rng.integers(5)
    ]


@pytest.mark.parametrize("name", CURVES + AREAS)
def test_signatures(name):
    def shape(function):
        return [(each.name, each.kind, each.default) for each in inspect.signature(function).parameters.values()]

    assert shape(getattr(ours, name)) == shape(getattr(sk, name))


@pytest.mark.parametrize("name", CURVES + AREAS)
@settings(max_examples=250)
@given(seed=st.integers(0, 2**32))
def test_binary(name, seed):
    rng = np.random.default_rng(seed)
    size, coding = rng.integers(1, 25), CODINGS[rng.integers(len(CODINGS)) * rng.integers(2)]
    labels = np.array(coding)[rng.integers(rng.choice([2] * 9 + [3]), size=size)]
    scores = (rng.random(size) * 9).round(rng.integers(2)).astype(rng.choice(["f2", "f4", "f8", "i8", "u1", "?"]))
    if rng.random() < 0.05:
        scores = np.append(scores[1:], rng.choice([np.nan, np.inf]))
    options = {"sample_weight": draw_weights(rng, size)}
    if ROUNDS_COUNTS and scores.dtype in ("f2", "f4") and options["sample_weight"] is None:
        options["sample_weight"] = np.ones(size)
    if name == "roc_auc_score":
        options["max_fpr"] = [None, None, 1, 0.3, 2][rng.integers(5)]
    elif rng.random() < 0.5:
        options["pos_label"] = coding[rng.integers(3)]
    if name in CURVES:
        options["drop_intermediate"] = bool(rng.integers(2))
    wrap = [np.asarray, np.ndarray.tolist, pd.Series, np.asarray, lambda array: array[:, None]]
    assert_same(name, wrap[rng.integers(5)](labels), wrap[rng.integers(5)](scores), **options)


@pytest.mark.parametrize("name", AREAS)
@settings(max_examples=250)
@given(seed=st.integers(0, 2**32))
def test_multiclass_and_multilabel(name, seed):
    rng = np.random.default_rng(seed)
    size, width = rng.integers(5, 25), rng.integers(2, 5)
    scores = rng.multinomial(8, np.ones(width) / width, size) / rng.choice([8] * 9 + [9])
    options = {"sample_weight": draw_weights(rng, size), "average": [*ours.AVERAGES, "macro", "bad"][rng.integers(7)]}
    labels = np.array([list("wxyz"), range(4)][rng.integers(2)])[rng.integers(width, size=size)]
    if rng.random() < 0.4:
        labels = rng.permuted(np.tile(np.arange(width) % 2, (size, 1)), axis=1)
    if name == "roc_auc_score":
        options |= {"multi_class": str(rng.choice(["ovr", "ovo", "raise"])), "max_fpr": [None, 0.5][rng.random() < 0.2]}
        options["labels"] = np.unique(labels)[:: rng.choice([1, -1])] if rng.random() < 0.3 else None
    assert_same(name, labels, scores, **options)


@pytest.mark.parametrize("name", AREAS)
@pytest.mark.parametrize("average", [None, "macro", "weighted", "samples"])
@pytest.mark.parametrize("weights", [None, np.arange(12) % 3], ids=["plain", "weighted"])
@pytest.mark.parametrize("dtype", ["?", "i1", "f4"])
def test_only_a_label_of_one_class_reaches_scikit_learn(name, average, weights, dtype, monkeypatch):
    rng = np.random.default_rng(0)
    labels = (rng.random((12, 7)) < 0.4).astype(dtype)
    labels[:, [1, 4]] = 0
    labels[:, 2] = np.arange(12) == 0  # its one positive may weigh nothing
    if average == "samples":
        labels[3:5] = 0
    else:
        labels[:, 5] = 1

    def of_vectors(y_true, y_score, **options):
        assert y_score.ndim == 1
        return getattr(sk, name)(y_true, y_score, **options)

    monkeypatch.setattr(ours, "original", SimpleNamespace(**{name: of_vectors}))
    assert_same(name, labels, rng.random(labels.shape).round(1), average=average, sample_weight=weights)


@pytest.mark.parametrize("name", AREAS)
@pytest.mark.parametrize("labels", [[[1, -1], [-1, 1], [1, 1]], [[1, 0], [0, 1], [0.5, 1]], [[1, 0], [0, 1], [2, 1]]])
def test_a_matrix_of_other_labels(name, labels):
    assert_same(name, np.array(labels), np.eye(3, 2), average="weighted", sample_weight=[1, 2, 0])


def test_narrow_scores_keep_full_precision():
    assert ours.precision_recall_curve([1, 0, 0], np.float16([1, 2, 3]))[0].tolist() == [1 / 3, 0, 0, 1]


def test_ordinary_input_never_reaches_scikit_learn(monkeypatch):
    monkeypatch.setattr(ours, "original", None)
    for name in CURVES + AREAS:
        assert getattr(ours, name)([0, 1, 1], [0.1, 0.3, 0.2], sample_weight=[1, 2, 0]) is not None
    assert ours.roc_auc_score(["a", "b"], [1, 2]) == 1
    for average in ours.AVERAGES:
        assert np.all(ours.average_precision_score(np.eye(3), np.eye(3), average=average) == 1)
    assert [ours.roc_auc_score([0, 1, 2], np.eye(3), multi_class=scheme) for scheme in ("ovr", "ovo")] == [1, 1]


@blocks("multiclass_auc", "multiclass_ap")
def test_reference(block, monkeypatch):
    monkeypatch.setattr(ours, "original", None)
    rows, average = (block.data[block.study["label"]], block.data[block.scores]), block.params["average"]
    if block.kind == "multiclass_ap":
        block.check(average_precision=ours.average_precision_score(*rows, average=average))
    else:
        block.check(auc=ours.roc_auc_score(*rows, average=average, multi_class=block.params["scheme"]))


def recall_at_precision(labels, scores, sample_weight=None):
    precision, recall, _ = sk.precision_recall_curve(labels, scores, sample_weight=sample_weight)
    return recall[precision >= 0.9].max()


def test_scorers_in_a_parallel_weighted_search():
    features, labels = make_classification(300, flip_y=0.2, random_state=0)
    scoring = {name: ours.scorer(name) for name in ("roc_auc", "f1", "brier")}
    scoring["limited"] = ours.scorer("recall", at_least={"precision": 0.9})
    theirs = {"roc_auc": "roc_auc", "f1": "f1", "brier": "neg_brier_score"}
    theirs["limited"] = sk.make_scorer(recall_at_precision, response_method="predict_proba")
    results = [
        GridSearchCV(
            LogisticRegression(), {"C": [0.01, 1]}, scoring=each, refit=False, n_jobs=jobs, cv=StratifiedKFold(3)
        )
        .fit(features, labels, sample_weight=np.arange(300) % 4)
        .cv_results_
        for each, jobs in ((scoring, 2), (theirs, 1))
    ]
    for name in scoring:
        assert results[0][f"mean_test_{name}"] == pytest.approx(results[1][f"mean_test_{name}"], rel=1e-12)


def test_a_scorer_follows_pos_label_and_refuses_early():
    features, labels = make_classification(100, random_state=0)
    words = np.where(labels, "ill", "well")
    model = LogisticRegression().fit(features, words)
    expected = sk.average_precision_score(labels, model.predict_proba(features)[:, 0])
    assert ours.scorer("auprc", pos_label="ill")(model, features, words) == pytest.approx(expected)
    assert ours.scorer("recall", pos_label="ill", at_least={"ppv": 2})(model, features, words) == 0
    with pytest.raises(fm.InputError, match="Did you mean"):
        ours.scorer("recall", at_least={"precison": 0.9})
