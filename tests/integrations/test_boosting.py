"""Real training runs that overfit, so that the best round is neither the first nor the last."""

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn import metrics as sk
from sklearn.datasets import make_classification

from fastmetrics.integrations import lightgbm as for_lightgbm
from fastmetrics.integrations import xgboost as for_xgboost

X, Y = make_classification(900, n_informative=8, flip_y=0.2, random_state=1)
TRAIN, VALID = (X[:500], Y[:500]), (X[500:], Y[500:])
PEERS = {"roc_auc": (sk.roc_auc_score, 1), "auprc": (sk.average_precision_score, 1), "brier": (sk.brier_score_loss, -1)}
pytestmark = [
    pytest.mark.parametrize("name", PEERS),
    pytest.mark.parametrize("weights", [None, np.arange(400) % 3 + 1.0], ids=["plain", "weighted"]),
    pytest.mark.parametrize("estimator", [False, True]),
]


def best_round(name, weights, predictions):
    peer, sign = PEERS[name]
    values = [sign * peer(VALID[1], each, sample_weight=weights) for each in predictions]
    assert 0 < np.argmax(values) < len(values) - 1
    return np.argmax(values)


def test_xgboost_stops_at_the_best_round(name, weights, estimator):
    metric, valid = for_xgboost.metric(name), xgboost.DMatrix(*VALID, weight=weights)
    if estimator:
        model = xgboost.XGBClassifier(n_estimators=300, eval_metric=metric, early_stopping_rounds=8, n_jobs=1)
        booster = model.fit(*TRAIN, eval_set=[VALID], sample_weight_eval_set=[weights], verbose=False).get_booster()
    else:
        options = {"evals": [(valid, "valid")], "custom_metric": metric, "early_stopping_rounds": 8, "verbose_eval": 0}
        booster = xgboost.train({"objective": "binary:logistic", "nthread": 1}, xgboost.DMatrix(*TRAIN), 300, **options)
    rounds = [booster.predict(valid, iteration_range=(0, n + 1)) for n in range(booster.num_boosted_rounds())]
    assert booster.best_iteration == best_round(name, weights, rounds)


@pytest.mark.filterwarnings("ignore:.*eval_set")
def test_lightgbm_stops_at_the_best_round(name, weights, estimator):
    metric, rounds = for_lightgbm.metric(name), []
    settings = {"objective": "binary", "metric": "None", "verbose": -1, "n_jobs": 1}
    callbacks = [lambda run: rounds.append(run.model.predict(VALID[0])), lightgbm.early_stopping(8, verbose=False)]
    if estimator:
        model = lightgbm.LGBMClassifier(n_estimators=300, **settings)
        options = {"eval_set": [VALID], "eval_sample_weight": [weights], "eval_metric": metric}
        booster = model.fit(*TRAIN, callbacks=callbacks, **options).booster_
    else:
        valid = [lightgbm.Dataset(*VALID, weight=weights)]
        booster = lightgbm.train(settings, lightgbm.Dataset(*TRAIN), 300, valid, feval=metric, callbacks=callbacks)
    assert booster.best_iteration == best_round(name, weights, rounds) + 1
