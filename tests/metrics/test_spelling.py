"""How metrics are written, and what results do with them. Their values are in test_every_route.py."""

import math
import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import interpolate, optimize
from sklearn import metrics as sk

import fastmetrics as fm
from tests.strategies import sample

LABELS, SCORES = sample(400)
CURVE = fm.curve(LABELS, SCORES)


def profit_of(tp, fp, tn, fn):
    return 40 * tp - 3 * fp


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("recal@fpr=0.01", "recall@fpr=0.01"),
        ("recall@fpt=0.01", "recall@fpr=0.01"),
        ("Recall @ FPR <= 1%", "recall@fpr=1e-2"),
        ("recall_at_fpr=0.1", "recall@fpr=0.1"),
        ("precision@10", "precision@k=10"),
        ("f1@bets", "f1@best"),
        ("dfc:prevalance=0.01@bst", "dcf:prevalence=0.01@best"),
        ("cost(fp=1,fn=9)", "cost:fp=1,fn=9"),
        ("pr_auc", "average_precision"),
        ("NDCG@10", "ndcg@k=10"),
        ("qwk", "kappa:weights=quadratic"),
        ("jaccard_score", "jaccard"),
        ("f1_score", "f1"),
    ],
)
def test_a_slip_is_answered_with_the_nearest_spelling(written, meant):
    with pytest.raises(fm.InputError, match=f"Did you mean '{meant}'"):
        fm.measure(LABELS, SCORES, written)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("", "no metric ''"),
        ("f1@", "no place"),
        ("f1@best@best", "one @"),
        ("f1@best=1", "no value"),
        ("f1:beta=2", "takes none"),
        ("f0", "beta is 0"),
        ("dcf", "needs the option prevalence"),
        ("dcf:prevalence=1", "between 0 and 1"),
        ("cost:fp=1,fp=2", "twice"),
        ("cost:fp=-1", "not negative"),
        ("cost:fp=nan", "needs a number"),
        ("cost:fp=1e999", "needs a number"),
        ("cost:fp=2*3", "needs a number"),
        ("cost:fp=__import__('os').getpid()", "needs a number"),
        ("recall@fpr", "needs a number"),
        ("recall@fpr=5", "runs from 0 to 1"),
        ("recall@roc_auc=0.5", "is no limit"),
        ("precision@k=0", "above 0"),
        ("lift@top=10", "up to 1"),
        ("eer@best", "takes no @"),
        ("roc_auc@k=3", "roc_auc@fpr=0.1"),
        ("roc_auc@fpr=0", "above 0"),
        ("net_benefit@best", "net_benefit@threshold"),
        ("net_benefit@threshold=1", r"\[0, 1\)"),
        ("x" * 10**6, "the most is"),
        pytest.param(np.mean, "threshold_metric", id="a bare function"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(written, message):
    with pytest.raises(fm.InputError, match=message):
        fm.measure(LABELS, SCORES, written)


def test_against_peers():
    fpr, tpr, _ = sk.roc_curve(LABELS, SCORES.round(1))
    expected = {
        "eer": optimize.brentq(lambda x: 1 - x - interpolate.interp1d(fpr, tpr)(x), 0, 1, xtol=1e-14),
        "f2": sk.fbeta_score(LABELS, SCORES.round(1) >= 0.5, beta=2),
        "roc_auc@fpr=0.2": sk.roc_auc_score(LABELS, SCORES.round(1), max_fpr=0.2),
        "recall@fpr=0.1": tpr[fpr <= 0.1].max(),
    }
    assert fm.measure(LABELS, SCORES.round(1), list(expected)) == approx(expected, rel=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [lambda s: s, lambda s: np.log(s / (1 - s)), lambda s: s.round(2), lambda s: s**40])
def test_one_operating_point_of_many_rows(dtype, shape):
    labels, scores = sample(400_000)
    scores = shape(scores).astype(dtype)
    fpr, tpr, _ = sk.roc_curve(labels, scores.astype(float), drop_intermediate=False)
    assert fm.measure(labels, scores, "recall@fpr=0.01") == approx(tpr[fpr <= 0.01].max(), rel=1e-12)
    assert fm.measure(labels, -scores, "fpr@tpr=0.95", direction="lower") == approx(fpr[tpr >= 0.95].min(), rel=1e-12)
    assert fm.measure(labels, scores, "youden@best") == approx(max(tpr - fpr), rel=1e-12)


def test_an_evaluation_holds_what_was_asked_for():
    result = fm.evaluate(LABELS, SCORES, 0.4, metrics=["eer", "recall@fpr=0.1"])
    assert result["eer"] == result.to_dict()["eer"] == pickle.loads(pickle.dumps(result))["eer"] == CURVE["eer"]
    assert "recall@fpr=0.1" in str(result)
    assert (result["auprc"], result["f2"]) == (result.auprc, approx(sk.fbeta_score(LABELS, SCORES >= 0.4, beta=2)))
    for name in ("f1@best", "roc_auc@fpr=0.1", "brier", "f1@threshold=0.1"):
        with pytest.raises(fm.InputError, match="pass metrics="):
            result[name]


def test_a_cutpoint_of_a_spelling_reproduces_its_value_as_a_threshold():
    chosen = CURVE.best("recall@fpr=0.1")
    assert chosen.value == CURVE["recall@fpr=0.1"] == fm.recall(LABELS, SCORES, chosen)
    assert chosen.confusion == CURVE.at(chosen) == fm.evaluate(LABELS, SCORES, chosen).confusion
    assert chosen.threshold == CURVE.best("recall", at_most={"fpr": 0.1}).threshold
    assert CURVE.best("precision@k=10").threshold == np.sort(SCORES)[-10]


def test_calling_no_row_is_a_choice():
    labels, scores = [0, 1, 0], [0.9, 0.5, 0.1]
    chosen = fm.curve(labels, scores).best("cost:fp=9,fn=1@best")
    assert (chosen.threshold, tuple(chosen.confusion), chosen.value) == (math.inf, (0, 0, 2, 1), approx(1 / 3))
    table = fm.by_group(labels, scores, [1, 1, 1], ["f1@best", "recall@fpr=0", "recall@precision=1", "eer"])
    assert table.drop_columns(["group", "n_pos", "n_neg"]).to_pylist()[0] == {
        "f1@best": 2 / 3,
        "f1@best_threshold": 0.5,
        "recall@fpr=0": 0,
        "recall@fpr=0_threshold": math.inf,
        "recall@precision=1": 0,
        "recall@precision=1_threshold": approx(math.nan, nan_ok=True),
        "eer": 0.5,
    }


def test_an_undefined_spelling_follows_the_rule():
    with pytest.warns(fm.UndefinedMetricWarning, match="recall@fpr=0.1 is undefined because there are no negative"):
        assert fm.measure([1, 1], [0.2, 0.3], "recall@fpr=0.1") == 0
    with pytest.raises(fm.InputError, match="eer is undefined"):
        fm.measure([1, 1], [0.2, 0.3], "eer", on_undefined="raise")


def test_gains():
    scores = SCORES.round(1)
    gains = fm.curve(LABELS, scores).gains(10).to_pydict()
    for name, metric in (("capture", "recall"), ("lift", "lift")):
        assert gains[name] == approx([fm.measure(LABELS, scores, f"{metric}@top={top}") for top in gains["top"]])
    by_tenth = LABELS[np.argsort(-SCORES)].reshape(10, 40).sum(axis=1)
    gains = CURVE.gains().to_pydict()
    assert (gains["rows"], gains["positives"]) == ([40] * 10, by_tenth.tolist())
    assert gains["part_lift"] == approx(by_tenth / 40 / LABELS.mean())
    assert gains["threshold"] == np.sort(SCORES)[::-1][39::40].tolist()


def test_net_benefit_at_a_prevalence():
    table = CURVE.at(0.2)
    expected = {"model": 0.05 * table.tpr - 0.95 * table.fpr / 4, "treat_all": 0.05 - 0.95 / 4, "treat_none": 0}
    assert CURVE.net_benefit([0.2], prevalence=0.05).to_pylist() == [approx(expected | {"threshold": 0.2})]


def test_a_metric_of_ones_own():
    profit = fm.threshold_metric(profit_of, name="profit")
    best = max(0, *(40 * CURVE.tp - 3 * CURVE.fp))
    assert fm.measure(LABELS, SCORES, pickle.loads(pickle.dumps(profit.at("best")))) == best
    assert fm.measure(LABELS, SCORES, profit.at("best"), sample_weight=np.ones(400)) == best
    assert b"fastmetrics." not in pickle.dumps(profit.at("best"))
    one_at_a_time = fm.threshold_metric(lambda tp, fp, tn, fn: tp / max(tp + fp, 1), name="mine")
    assert CURVE[one_at_a_time].tolist() == CURVE.ppv.tolist()
    for name in ("f1", "f2", "n_pos", "a@b", ""):
        with pytest.raises(fm.InputError, match="name is"):
            fm.threshold_metric(profit_of, name=name)
    with pytest.raises(fm.InputError, match="Two different metrics"):
        fm.measure(LABELS, SCORES, [profit, fm.threshold_metric(lambda tp, fp, tn, fn: tp, name="profit")])
    with pytest.raises(fm.InputError, match="must take tp, fp, tn, fn"):
        fm.threshold_metric(lambda tp: tp, name="short")


@pytest.mark.parametrize("written", ["map@k=10", "fdr", "rmse", "mce", "mae", "dcg", "wer", "cer", "map", "r2"])
def test_no_metric_is_suggested_unless_it_is_plainly_meant(written):
    with pytest.raises(fm.InputError, match="There is no metric") as caught:
        fm.measure(LABELS, SCORES, written)
    assert "Did you mean" not in str(caught.value)


@pytest.mark.parametrize(
    ("written", "usual"),
    [
        *[("AUC", "roc_auc"), ("auroc@FPR=0.5", "roc_auc@fpr=0.5"), ("AP", "average_precision"), ("F2", "f2")],
        *[("Dice", "f1"), ("TAR@FAR=0.3", "tpr@fpr=0.3"), ("frr", "fnr"), ("Cost:FP=2@Best", "cost:fp=2@best")],
    ],
)
def test_other_names_in_any_case_keep_their_key(written, usual):
    assert fm.measure(LABELS, SCORES, [written], 0.4) == {written: fm.measure(LABELS, SCORES, usual, 0.4)}


def test_a_dict_names_the_results():
    named = {"area": "roc_auc", "found": "recall@fpr=0.25"}
    expected = dict(zip(named, fm.measure(LABELS, SCORES, list(named.values())).values()))
    accumulator = fm.Accumulator()
    accumulator.update(LABELS, SCORES)
    row = fm.by_group(LABELS, SCORES, [0] * len(LABELS), named).to_pylist()[0]
    evaluations = fm.evaluate(LABELS, SCORES, metrics=named), accumulator.compute(metrics=named)
    for found in (fm.measure(LABELS, SCORES, named), row, *(each.to_dict() for each in evaluations)):
        assert {name: found[name] for name in named} == expected
    assert {name: each.estimate for name, each in fm.interval(LABELS, SCORES, named).items()} == expected
    assert fm.curve(LABELS, SCORES).table([0.5], {"found": "recall"}).column_names[-1] == "found"


@pytest.mark.parametrize("named", [{"n_pos": "f1"}, {1: "f1"}, {"a": "f1", "a_low": "ks"}, {"roc_auc": "ks"}])
def test_a_name_that_would_hide_another_figure_is_refused(named):
    with pytest.raises(fm.InputError, match="name"):
        fm.evaluate(LABELS, SCORES, 0.5, metrics=named)


def test_a_formula_may_bear_a_name_that_became_built_in():
    own = fm.threshold_metric(lambda tp, fp, tn, fn: 7 * tp, name="iou")
    assert fm.measure([1, 0], [0.9, 0.1], [own]) == {"iou": 7}
