"""Classes, custom objectives, names and queries, inside XGBoost and LightGBM."""

import lightgbm
import numpy as np
import pytest
import xgboost
from pytest import approx
from scipy.special import expit
from sklearn import metrics as sk
from sklearn.datasets import make_classification

import fastmetrics as fm
from fastmetrics.integrations.lightgbm import metric as lightgbm_metric
from fastmetrics.integrations.xgboost import metric as xgboost_metric

pytestmark = pytest.mark.filterwarnings("ignore:.*eval_set")
X, Y = make_classification(300, flip_y=0.3, weights=[0.6], random_state=1)
QUIET = {"verbose": -1, "n_jobs": 1}
PEERS = {
    "average_precision": sk.average_precision_score,
    "log_loss": sk.log_loss,
    "f1": lambda labels, probabilities: sk.f1_score(labels, probabilities >= 0.5),
}


def logistic(labels, margins):
    probabilities = expit(margins)
    return probabilities - labels, probabilities * (1 - probabilities)


def native_logistic(margins, data):
    return logistic(data.get_label(), margins)


def last(history):
    *_, values = history.values()
    return values[-1]


def xgboost_train(name, custom, **options):
    matrix = xgboost.DMatrix(X, Y)
    history = {}
    booster = xgboost.train(
        {"objective": "binary:logistic", "nthread": 1, "max_depth": 2},
        matrix,
        4,
        evals=[(matrix, "all")],
        obj=native_logistic if custom else None,
        custom_metric=xgboost_metric(name, **options),
        evals_result=history,
        verbose_eval=False,
    )
    return last(history["all"]), booster.predict(matrix, output_margin=True)


def xgboost_estimator(name, custom, **options):
    objective = logistic if custom else "binary:logistic"
    metric = xgboost_metric(name, **options)
    model = xgboost.XGBClassifier(n_estimators=4, max_depth=2, n_jobs=1, objective=objective, eval_metric=metric)
    model.fit(X, Y, eval_set=[(X, Y)], verbose=False)
    return last(model.evals_result()["validation_0"]), model.predict(X, output_margin=True)


def lightgbm_history(feval, settings, group=None):
    data = lightgbm.Dataset(X, Y, group=group)
    history = {}
    callbacks = [lightgbm.record_evaluation(history)]
    booster = lightgbm.train(settings | QUIET, data, 4, [data], ["all"], feval=feval, callbacks=callbacks)
    return history["all"], booster.predict(X, raw_score=True)


def lightgbm_train(name, custom, **options):
    settings = {"objective": native_logistic if custom else "binary"}
    history, margins = lightgbm_history(lightgbm_metric(name, **options), settings)
    return last(history), margins


def lightgbm_estimator(name, custom, labels=Y, **options):
    model = lightgbm.LGBMClassifier(n_estimators=4, objective=logistic if custom else "binary", **QUIET)
    model.fit(X, labels, eval_set=[(X.copy(), labels)], eval_metric=lightgbm_metric(name, **options))
    return last(model.evals_result_["valid_0"]), model.predict(X, raw_score=True)


each_host = pytest.mark.parametrize("host", [xgboost_train, xgboost_estimator, lightgbm_train, lightgbm_estimator])


@each_host
@pytest.mark.parametrize("name", PEERS)
@pytest.mark.parametrize("pos_label", [0, 1])
@pytest.mark.parametrize("custom", [False, True])
def test_each_class_is_judged_by_its_own_probability(host, name, pos_label, custom):
    value, margins = host(name, custom, pos_label=pos_label, from_logits=custom)
    probabilities = expit(margins if pos_label else -margins)
    assert value == approx(PEERS[name](np.equal(Y, pos_label), probabilities), abs=1e-5)


@each_host
def test_direction_lower_describes_the_boosters_scores(host):
    value, margins = host("average_precision", False, pos_label=0, direction="lower")
    assert value == approx(sk.average_precision_score(1 - Y, -margins), abs=1e-5)


@each_host
@pytest.mark.parametrize("pos_label", [0, 1])
def test_margins_have_no_default_threshold(host, pos_label):
    with pytest.raises(fm.InputError, match="from_logits=True"):
        host("f1", True, pos_label=pos_label)


@each_host
def test_margins_take_a_written_threshold(host):
    value, margins = host("f1", True, threshold=0.11, on_undefined="nan")
    assert value == approx(sk.f1_score(Y, margins >= 0.11), abs=1e-5)


@pytest.mark.parametrize("coding", [(1, 2), (-1, 1), (-1, 0), ("ill", "well"), (False, True)])
@pytest.mark.parametrize("code", [0, 1])
def test_a_lightgbm_classifier_recodes_its_labels(coding, code):
    value, margins = lightgbm_estimator("average_precision", False, np.array(coding)[Y], pos_label=coding[code])
    assert value == approx(sk.average_precision_score(np.equal(Y, code), margins if code else -margins))


def test_a_class_that_cannot_be_known_is_refused():
    with pytest.raises(fm.InputError, match="classes are 0, 1"):
        lightgbm_estimator("f1", False, pos_label="ill")
    with pytest.raises(fm.InputError, match="cannot be known"):
        xgboost_train("f1", False, pos_label="ill")


def test_lightgbm_metrics_of_one_name_keep_their_own_histories():
    metrics = [lightgbm_metric("recall", threshold=0.3), lightgbm_metric("recall", threshold=0.45)]
    metrics.append(lightgbm_metric("average_precision", pos_label=0))
    settings = {"objective": "binary", "metric": "average_precision"}
    history, margins = lightgbm_history(metrics, settings)
    expected = {
        "average_precision": sk.average_precision_score(Y, margins),
        "recall": sk.recall_score(Y, expit(margins) >= 0.3),
        "recall(threshold=0.45)": sk.recall_score(Y, expit(margins) >= 0.45),
        "average_precision(pos_label=0)": sk.average_precision_score(1 - Y, -margins),
    }
    assert {name: values[3] for name, values in history.items()} == approx(expected)
    folds = lightgbm.cv(settings | QUIET, lightgbm.Dataset(X, Y), 2, nfold=2, feval=metrics)
    assert {f"valid {name}-mean" for name in expected} <= set(folds)


def test_xgboost_cv_agrees_with_its_own_loss():
    metric = xgboost_metric("log_loss", pos_label=0)
    settings = {"objective": "binary:logistic", "nthread": 1}
    folds = xgboost.cv(settings, xgboost.DMatrix(X, Y), 2, nfold=2, custom_metric=metric, as_pandas=False)
    assert folds["test-log_loss-mean"] == approx(folds["test-logloss-mean"], abs=1e-5)


def query_aucs(labels, scores):
    return [sk.roc_auc_score(*query) for query in zip(labels.reshape(-1, 30), scores.reshape(-1, 30))]


@pytest.mark.parametrize("weights", [None, np.arange(10.0)])
def test_xgboost_queries(weights):
    matrix = xgboost.DMatrix(X, Y, qid=np.arange(300) // 30, weight=weights)
    history = {}
    options = {"evals": [(matrix, "all")], "evals_result": history, "verbose_eval": False}
    settings = {"objective": "rank:pairwise", "nthread": 1, "max_depth": 2}
    booster = xgboost.train(settings, matrix, 2, custom_metric=xgboost_metric("roc_auc"), **options)
    expected = np.average(query_aucs(Y, booster.predict(matrix)), weights=weights)
    assert last(history["all"]) == approx(expected, abs=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
def test_a_query_of_one_class_is_left_out(name, label):
    matrix = xgboost.DMatrix(X, np.append(np.full(30, label), Y[30:]), group=[30] * 10)
    peer = getattr(sk, f"{name}_score")
    expected = np.mean([peer(*query) for query in zip(Y[30:].reshape(-1, 30), X[30:, 0].reshape(-1, 30))])
    assert xgboost_metric(name)(X[:, 0], matrix)[1] == approx(expected)
    with pytest.raises(fm.InputError, match="1 of 10 queries"):
        xgboost_metric(name, on_undefined="raise")(X[:, 0], matrix)


def fitted_ranker(labels, sizes):
    queries = np.arange(len(sizes)).repeat(sizes)
    ranker = xgboost.XGBRanker(n_estimators=3, max_depth=2, n_jobs=2, eval_metric=xgboost_metric("roc_auc"))
    return ranker.fit(X, labels, qid=queries, eval_set=[(X, labels)], eval_qid=[queries], verbose=False), queries


def test_a_ranker_takes_the_mean_over_usable_queries():
    labels = np.append(np.zeros(100), Y[100:])
    ranker, queries = fitted_ranker(labels, [60, 40, 20, 30, 150])
    expected = []
    for rounds in (1, 2, 3):
        scores = ranker.predict(X, iteration_range=(0, rounds))
        expected.append(np.mean([sk.roc_auc_score(Y[queries == at], scores[queries == at]) for at in (2, 3, 4)]))
    assert ranker.evals_result()["validation_0"]["prefer_high_roc_auc"] == approx(expected, abs=1e-6)


def test_a_ranker_that_would_score_single_rows_itself_is_refused():
    with pytest.raises(fm.InputError, match="1 of the 3 queries have one row"):
        fitted_ranker(Y, [1, 149, 150])


def test_lightgbm_queries():
    metrics = [lightgbm_metric("roc_auc"), lightgbm_metric("roc_auc", per_query=False)]
    history, scores = lightgbm_history(metrics, {"objective": "lambdarank", "metric": "auc"}, [30] * 10)
    assert history["roc_auc"][-1] == approx(np.mean(query_aucs(Y, scores)))
    assert history["roc_auc(per_query=False)"] == approx(history["auc"])
    ranker = lightgbm.LGBMRanker(n_estimators=2, **QUIET)
    ranker.fit(X, Y, group=[30] * 10, eval_set=[(X.copy(), Y)], eval_group=[[30] * 10], eval_metric=metrics[0])
    assert ranker.evals_result_["valid_0"]["roc_auc"][-1] == approx(np.mean(query_aucs(Y, ranker.predict(X))))


@pytest.mark.parametrize("weights", [None, np.arange(1.0, 11)])
def test_lightgbm_counts_the_top_rows_of_each_query(weights):
    top_rows = X[:, 0].reshape(10, 30).argsort()[:, -3:]
    precisions = np.take_along_axis(Y.reshape(10, 30), top_rows, axis=1).mean(axis=1)
    row_weights = None if weights is None else weights.repeat(30)
    _, value, _ = lightgbm_metric("precision@k=3")(Y, X[:, 0], row_weights, [30] * 10)
    assert value == approx(np.average(precisions, weights=weights))


def test_a_loss_is_a_mean_over_rows_whatever_the_queries():
    risks = expit(X[:, 0])
    assert lightgbm_metric("log_loss")(Y, risks, None, [20, 280])[1] == approx(sk.log_loss(Y, risks))
