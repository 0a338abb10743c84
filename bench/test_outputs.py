"""Predicted classes, queries, and our AUC inside the boosters."""

import lightgbm
import numpy as np
import polars as pl
import pytest
import pytrec_eval
import xgboost
from sklearn import metrics as sklearn

import fastmetrics as fm
from bench import by_hand
from bench.data import MILLION, rows, scaled
from fastmetrics.integrations import lightgbm as for_lightgbm
from fastmetrics.integrations import xgboost as for_xgboost


def test_macro_f1_predicted(race):
    rng = np.random.default_rng(0)
    actual, guesses = rng.integers(100, size=(2, scaled(10 * MILLION)))
    called = np.where(rng.random(len(actual)) < 0.7, actual, guesses)
    race.rivals(
        "Macro F1 of predicted classes, 10M int64, 100 classes",
        lambda: fm.measure(actual, called, "f1", average="macro"),
        {"NumPy": lambda: by_hand.macro_f1(actual, called, 100)},
        {"scikit-learn": lambda: sklearn.f1_score(actual, called, average="macro")},
        turns=9,
        calls=2,
    )


@pytest.mark.parametrize("row", ["ndcg_of_queries", "ndcg_of_queries_shuffled"])
def test_ndcg(race, row):
    rng = np.random.default_rng(0)
    query = np.arange(scaled(100_000)).repeat(20)
    is_shuffled = row.endswith("shuffled")
    query = rng.permutation(query) if is_shuffled else query
    gains = rng.choice(4, len(query), p=[0.6, 0.2, 0.12, 0.08])
    scores = (gains / 2 + rng.normal(size=len(query))).astype(np.float32)
    frame = pl.DataFrame({"gain": gains, "score": scores, "query": query})
    judged, run = {}, {}
    for item, (gain, score, name) in enumerate(frame.cast({"query": pl.String}).iter_rows()):
        run.setdefault(name, {})[str(item)] = score
        if gain:
            judged.setdefault(name, {})[str(item)] = gain
    evaluator = pytrec_eval.RelevanceEvaluator(judged, {"ndcg_cut_10"})
    race.rivals(
        f"`ndcg@k=10`, 2M rows, 100,000 queries{', shuffled' if is_shuffled else ''}",
        lambda: fm.measure(gains, scores, "ndcg@k=10", per=query),
        {"Polars": lambda: by_hand.mean_ndcg(frame, 10)},
        {"pytrec_eval": lambda: np.mean([each["ndcg_cut_10"] for each in evaluator.evaluate(run).values()])},
        turns=7,
        calls=2,
    )


def features():
    """Several weak ones, so that a few trees give mostly distinct scores."""
    labels, _ = rows(scaled(MILLION))
    return np.random.default_rng(1).normal(size=(len(labels), 8)).astype(np.float32) + 0.3 * labels[:, None], labels


def test_auc_in_lightgbm(race):
    x, labels = features()

    def booster(metric):
        train = lightgbm.Dataset(x[::10], labels[::10])
        settings = {"objective": "binary", "metric": metric, "verbose": -1}
        valid = [lightgbm.Dataset(x, labels, reference=train)]
        return lightgbm.train(settings, train, 30, valid_sets=valid, keep_training_booster=True)

    with_ours, built_in, metric = booster("None"), booster("auc"), for_lightgbm.metric("roc_auc")

    def ours():
        with_ours._Booster__is_predicted_cur_iter[1] = False  # as after a round, so that it fetches the scores again
        return with_ours.eval_valid(metric)[0][2]

    race.rivals(
        "One evaluation of the AUC in LightGBM, 1M rows",
        ours,
        {},
        {"its own": lambda: built_in.eval_valid()[0][2]},
        quick=["its own"],
        turns=9,
        calls=2,
    )


def test_auc_in_xgboost(race):
    x, labels = features()
    train, valid = xgboost.DMatrix(x[::10], labels[::10]), [(xgboost.DMatrix(x, labels), "valid")]

    def evaluation(settings, metric=None):
        booster = xgboost.Booster({"objective": "binary:logistic"} | settings, [train, valid[0][0]])
        for number in range(30):
            booster.update(train, number)
        return lambda: float(booster.eval_set(valid, feval=metric, output_margin=False).rpartition(":")[2])

    race.rivals(
        "One evaluation of the AUC in XGBoost, 1M rows",
        evaluation({"disable_default_eval_metric": True}, for_xgboost.metric("roc_auc")),
        {},
        {"its own": evaluation({"eval_metric": "auc"})},
        quick=["its own"],
        turns=9,
        calls=2,
    )
