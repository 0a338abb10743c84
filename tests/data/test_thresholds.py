"""Which threshold a call without one takes, and what `from_logits` means."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse
from scipy.special import expit, log_expit
from sklearn import metrics as sk

import fastmetrics as fm

RNG = np.random.default_rng(0)
LABELS = (RNG.random(120) < 0.4).astype(int)
LOGITS = RNG.normal(size=120) + 1.5 * LABELS - 1
RISKS = expit(LOGITS)
GROUPS = np.arange(120) % 2


def accumulated(y_true, y_score, metric, max_bins=None, **options):
    accumulator = fm.Accumulator(max_bins, **options)
    for part in np.array_split(np.arange(len(y_true)), 3):
        accumulator.update(y_true[part], y_score[part])
    restored = fm.Accumulator()
    restored.load_state_dict(pickle.loads(pickle.dumps(accumulator)).state_dict())
    return restored.compute(metrics=[metric])[metric]


def twice(values):
    return np.c_[values, values]


ROUTES = {
    "measure": fm.measure,
    "evaluate": lambda y, s, metric, **options: fm.evaluate(y, s, metrics=[metric], **options)[metric],
    "accumulator": accumulated,
    "bins": lambda y, s, metric, **options: accumulated(y, s, metric, 500, **options),
    "per": lambda y, s, metric, **options: fm.measure(y, s, metric, per=0 * GROUPS, **options),
    "by_group": lambda y, s, metric, **options: fm.by_group(y, s, 0 * GROUPS, metric, **options)[metric][0].as_py(),
    "by_column": lambda y, s, metric, **options: fm.by_column(y, twice(s), metric, **options)[metric][1].as_py(),
    "table": lambda y, s, metric, **options: fm.by_column(y, {"s": s}, metric, **options)[metric][0].as_py(),
    "sparse": lambda y, s, metric, **options: fm.by_column(y, sparse.csc_array(twice(s)), metric, **options)[metric][
        0
    ].as_py(),
    "macro": lambda y, s, metric, **options: fm.measure(twice(y), twice(s), metric, average="macro", **options),
    "micro": lambda y, s, metric, **options: fm.measure(twice(y), twice(s), metric, average="micro", **options),
    "interval": lambda y, s, metric, **options: fm.interval(y, s, metric, n_resamples=20, **options).estimate,
    "compare": lambda y, s, metric, **options: (
        fm.compare(y, {"a": s, "b": s}, metric, n_resamples=20, **options).models["estimate"][0].as_py()
    ),
}
on_every_route = pytest.mark.parametrize("value_of", ROUTES.values(), ids=list(ROUTES))


@on_every_route
@pytest.mark.parametrize("scores", [LOGITS, 7 + 21 * RISKS, RISKS - 1, (100 * RISKS).astype(int)])
def test_scores_that_are_no_probabilities_have_no_default_threshold(value_of, scores):
    with pytest.raises(fm.InputError, match="recall needs a threshold.*from_logits=True"):
        value_of(LABELS, scores, "recall")
    assert value_of(LABELS, scores, "roc_auc") == approx(sk.roc_auc_score(LABELS, scores))


@on_every_route
def test_logits_are_judged_by_their_probabilities(value_of):
    expected = {
        "recall": sk.recall_score(LABELS, RISKS >= 0.5),
        "f1@threshold=0.3": sk.f1_score(LABELS, RISKS >= 0.3),
        "brier": sk.brier_score_loss(LABELS, RISKS),
        "log_loss": sk.log_loss(LABELS, RISKS),
    }
    assert {metric: value_of(LABELS, LOGITS, metric, from_logits=True) for metric in expected} == approx(expected)


@pytest.mark.parametrize("function", [fm.recall, fm.accuracy, fm.npv, fm.confusion_matrix])
def test_the_functions_of_one_threshold(function):
    with pytest.raises(fm.InputError, match="needs a threshold"):
        function(LABELS, LOGITS)
    assert function(LABELS, LOGITS, from_logits=True) == function(LABELS, LOGITS, 0) == function(LABELS, LOGITS >= 0)
    with pytest.raises(fm.InputError, match=r"probability in \[0, 1\]"):
        function(LABELS, LOGITS, 1.5, from_logits=True)


def test_only_rows_that_count_tell_whether_the_scores_are_probabilities():
    labels, scores = np.r_[1, 1, LABELS], np.r_[-999, np.nan, RISKS]
    scores[2] = -0.0
    options = {"sample_weight": np.r_[0, np.ones(121)], "nan_policy": "omit"}
    expected = sk.recall_score(LABELS, scores[2:] >= 0.5)
    assert fm.recall(labels, scores, **options) == approx(expected)
    assert fm.by_column(labels, twice(scores), "recall", **options)["recall"].to_pylist() == approx([expected] * 2)


def test_a_bin_does_not_hide_a_score_above_one():
    with pytest.raises(fm.InputError, match="needs a threshold"):
        accumulated(LABELS, np.r_[1.01, RISKS[1:]], "recall", max_bins=2)


@pytest.mark.parametrize("weights", [None, np.ones(120)])
def test_an_evaluation_without_a_threshold_has_no_table(weights):
    result = fm.evaluate(LABELS, LOGITS, sample_weight=weights)
    fpr, tpr, _ = sk.roc_curve(LABELS, LOGITS)
    assert (result.roc_auc, result.best_youden.value) == approx((sk.auc(fpr, tpr), max(tpr - fpr)))
    assert (result.threshold, result.confusion) == (None, None)
    plain = pickle.loads(pickle.dumps(result)).to_dict()
    assert list(plain) == list(fm.evaluate(LABELS, RISKS).to_dict())
    assert (plain["tp"], plain["sensitivity"], plain["threshold"], plain["n_omitted"]) == (None, None, None, 0)
    assert "Predicted positive" not in str(result)
    with pytest.raises(fm.InputError, match="sensitivity needs a threshold"):
        _ = result.sensitivity


@pytest.mark.parametrize("options", [{}, {"memory_limit": 1}, {"max_bins": 500}])
def test_a_file(tmp_path, options):
    pd.DataFrame({"y": LABELS, "logit": LOGITS, "risk": RISKS}).to_parquet(path := tmp_path / "scores.parquet")
    expected = sk.recall_score(LABELS, RISKS >= 0.5)
    assert fm.evaluate_file(path, "y", "logit", **options).confusion is None
    assert fm.evaluate_file(path, "y", "risk", **options).recall == approx(expected)
    assert fm.evaluate_file(path, "y", "logit", from_logits=True, **options).recall == approx(expected)


def test_more_than_two_grades_have_no_default():
    grades = pd.Categorical(["low", "mid", "mid", "low"], ["low", "mid", "high"], ordered=True)
    with pytest.raises(fm.InputError, match="one of the grades 'low', 'mid', 'high'"):
        fm.recall([0, 1, 1, 1], grades)
    assert fm.recall([0, 1, 1, 1], grades.remove_unused_categories()) == approx(2 / 3)


def test_youden_index_takes_probabilities():
    with pytest.raises(fm.InputError, match="from 0 to 1"):
        fm.youden_index(LABELS, 7 + RISKS)


@pytest.mark.parametrize("step", [5, None])
def test_youden_index_takes_logits(step):
    table, *_, auc = fm.youden_index(LABELS, LOGITS, step=step, from_logits=True)
    expected = [sk.recall_score(LABELS, threshold <= RISKS) for threshold in table["Thr"]]
    assert table["Sens(Rec/TPR)"].tolist() == approx(expected)
    assert table["Thr"].between(0, 1).all()
    assert auc == approx(sk.roc_auc_score(LABELS, RISKS))


@pytest.mark.filterwarnings("ignore:In y_score")
@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_a_threshold_beyond_a_limit_is_refused(direction):
    labels, results = [0, 0, 1, 1, 1], ["<0.6", "<0.6", "0.7", "0.8", ">0.9"]
    curve = fm.curve(labels, results, direction=direction)
    for threshold in (0.25, 0.95):
        for call in (
            lambda at: fm.recall(labels, results, at, direction=direction),
            lambda at: fm.measure(labels, results, f"recall@threshold={at}", direction=direction),
            lambda at: curve.table([at]),
            curve.at,
        ):
            with pytest.raises(fm.InputError, match="beyond the limit"):
                call(threshold)
    assert fm.evaluate(labels, results, direction=direction).confusion is None
    assert tuple(curve.at(0.6)) == ((3, 0, 2, 0) if direction == "higher" else (0, 2, 0, 3))
    assert len(curve.table(curve.thresholds)) == 4


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_threshold_reported_for_logits_is_a_probability_that_gives_its_counts(dtype, direction):
    logits = (3 * LOGITS).astype(dtype)
    options = {"from_logits": True, "direction": direction}
    curve = pickle.loads(pickle.dumps(fm.curve(LABELS, logits, **options)))
    assert np.sort(curve.thresholds) == approx(np.sort(expit(logits.astype(float))))
    assert curve.table(curve.thresholds)["tp"].to_pylist() == curve.tp.tolist()
    assert curve.table()["threshold"].to_pylist() == curve.thresholds.tolist()
    for cutpoint in (curve.best("f1"), curve.best("precision@k=9"), fm.evaluate(LABELS, logits, **options).best_youden):
        assert tuple(fm.confusion_matrix(LABELS, logits, cutpoint.threshold, **options)) == tuple(cutpoint.confusion)
    chosen = fm.by_group(LABELS, logits, 0 * GROUPS, "f1@best", **options)["f1@best_threshold"][0].as_py()
    assert chosen == curve.best("f1").threshold


def test_a_cutpoint_tells_apart_logits_whose_probabilities_round_to_one():
    labels, logits = [0, 0, 1, 1], [40.0, 50.0, 60.0, 70.0]
    cutpoint = fm.curve(labels, logits, from_logits=True).best()
    assert fm.accuracy(labels, logits, pickle.loads(pickle.dumps(cutpoint)), from_logits=True) == 1


@on_every_route
def test_the_log_loss_of_logits_is_not_clipped(value_of):
    logits = np.r_[np.where(LABELS[:2], -100, 100), np.where(LABELS[2:4], np.inf, -np.inf), LOGITS[4:]]
    expected = -log_expit(np.where(LABELS, logits, -logits)).mean()
    assert value_of(LABELS, logits, "log_loss", from_logits=True) == approx(expected)


def test_half_floats_are_not_clipped_at_their_own_epsilon():
    risks = np.array([1e-4, 1e-4, 0.5], np.float16)
    assert fm.measure([1, 0, 1], risks, "log_loss") == approx(sk.log_loss([1, 0, 1], risks.astype(float)))


PREDICTED = (LOGITS >= 0).astype(int)


@on_every_route
@pytest.mark.parametrize(("low", "high", "positive"), [(1, 2, 1), (1, 2, 2), (-1, 1, -1), (-1, 1, None), (0, 255, 255)])
@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float64])
def test_predicted_labels_are_read_as_such(value_of, low, high, positive, dtype):
    labels, predicted = (np.where(each, high, low).astype(dtype) for each in (LABELS, PREDICTED))
    expected = sk.f1_score(labels, predicted, pos_label=positive or 1)
    assert value_of(labels, predicted, "f1", pos_label=positive) == approx(expected)
    assert value_of(labels, predicted == (positive or 1), "f1", pos_label=positive) == approx(expected)
    assert value_of(labels, predicted, "roc_auc", pos_label=positive) == approx(sk.roc_auc_score(LABELS, PREDICTED))


@on_every_route
@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.float32])
def test_zeros_and_ones_beside_a_positive_label_of_zero_could_be_labels_or_flags(value_of, dtype):
    predicted = PREDICTED.astype(dtype)
    with pytest.raises(fm.InputError, match="predicted label or a flag.*direction='lower'"):
        value_of(LABELS, predicted, "f1", pos_label=0)
    expected = sk.f1_score(LABELS, PREDICTED, pos_label=0)
    assert value_of(LABELS, predicted, "f1", pos_label=0, direction="lower") == approx(expected)
    assert value_of(LABELS, predicted == 0, "f1", pos_label=0) == approx(expected)


def test_scores_of_two_values_that_are_not_the_labels_stay_scores():
    hard_risks = 1.0 - PREDICTED
    assert fm.roc_auc(LABELS, hard_risks, pos_label=0) == approx(sk.roc_auc_score(LABELS, PREDICTED))
    assert fm.f1(LABELS, hard_risks, 0.5, pos_label=0) == approx(sk.f1_score(LABELS, PREDICTED, pos_label=0))
    assert fm.f1(LABELS + 1, PREDICTED, pos_label=2) == approx(sk.f1_score(LABELS, PREDICTED))
    ratings = twice(PREDICTED + 1)
    assert fm.measure(twice(LABELS), ratings, "roc_auc", average="macro") == approx(sk.roc_auc_score(LABELS, PREDICTED))
    with pytest.raises(fm.InputError, match="predicted label or a flag"):
        fm.f1(LABELS == 1, PREDICTED == 1, pos_label=False)


@pytest.mark.filterwarnings("ignore::fastmetrics.UndefinedMetricWarning")
def test_a_threshold_is_chosen_from_one_class_alone():
    scores = np.arange(1, 11)
    normals = fm.curve(np.zeros(10, int), scores)
    assert normals.best("recall@fpr=0.2").threshold == normals.best("recall", at_most={"fpr": 0.2}).threshold == 9
    assert normals.best("fnr@specificity=0.9").threshold == 10
    assert fm.curve(np.ones(10, int), scores).best("specificity@recall=0.8").threshold == 3
    with pytest.raises(fm.InputError, match="There are no positives"):
        normals.best("youden@fpr=0.2")


@pytest.mark.parametrize("recall", [fm.recall, lambda y, s, at, **options: fm.measure(y, s, "recall", at, **options)])
def test_a_cutpoint_of_logits_does_not_cut_them_as_a_probability(recall):
    labels, logits = [0, 0, 1, 1], np.array([-4.0, -3, -2, 1])
    cutpoint = fm.curve(labels, logits, from_logits=True).best()
    with pytest.raises(fm.InputError, match="from_logits=True here too"):
        recall(labels, logits, cutpoint)
    expected = sk.recall_score(labels, logits >= -2)
    assert (
        recall(labels, logits, cutpoint, from_logits=True) == recall(labels, expit(logits + 1e-9), cutpoint) == expected
    )
