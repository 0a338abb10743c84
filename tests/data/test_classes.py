"""Which column is which class, and what the scores of classes mean."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from scipy import sparse
from scipy.special import log_softmax, softmax
from sklearn import metrics as sk

import fastmetrics as fm

RNG = np.random.default_rng(1)
CODES = RNG.integers(3, size=150)
ONE_HOT = np.eye(3, dtype=int)[CODES]
LOGITS = RNG.normal(size=(150, 3)) + 1.5 * ONE_HOT + 4 * RNG.normal(size=(150, 1))
CHANCES = softmax(LOGITS, axis=1)
ACCURACY = sk.accuracy_score(CODES, CHANCES.argmax(1))
AUC = sk.roc_auc_score(CODES, CHANCES, multi_class="ovr")


def table(names, scores=CHANCES):
    return dict(zip(names, scores.T))


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    ("classes", "names"),
    [
        (["low", "medium", "high"], ["prob_low", "prob_medium", "prob_high"]),
        (["low", "medium", "high"], ["Low", "Medium", "High"]),
        (["low", "medium", "high"], ["P(LOW)", "P(MEDIUM)", "P(HIGH)"]),
        (["low", "very high", "high"], ["low_score", "very_high_score", "high_score"]),
        (["cow", "cat", "camel"], ["p_cow", "p_cat", "p_camel"]),
        (["Iris-virginica", "Iris-setosa", "Iris-versicolor"], ["p_virginica", "p_setosa", "p_versicolor"]),
        (["低", "中", "高"], ["概率低", "概率中", "概率高"]),
        (["a", "A", "b"], ["p_a", "p_A", "p_b"]),
        ([1, 10, 2], ["1", "10", "2"]),
        ([2, 0, 1], ["class_2", "class_0", "class_1"]),
        ([2.0, 0.0, 1.0], ["p2", "p0", "p1"]),
        ([1, -1, 0], ["p_1", "p_-1", "p_0"]),
        (["2", "0", "1"], ["2.0", "0.0", "1.0"]),
    ],
)
def test_names_say_which_column_is_which_class(classes, names, container):
    labels, scores = np.array(classes)[CODES], container(table(names))
    assert fm.measure(labels, scores, ["accuracy", "roc_auc"], average="macro") == approx(
        {"accuracy": ACCURACY, "roc_auc": AUC}
    )
    assert fm.by_class(labels, scores)["group"].to_pylist() == classes


def test_a_class_without_rows_keeps_its_column():
    kept = CODES != 1
    labels = np.array(["low", "medium", "high"])[CODES[kept]]
    scores = table(["prob_low", "prob_medium", "prob_high"], CHANCES[kept])
    assert fm.measure(labels, scores, "accuracy") == approx(sk.accuracy_score(CODES[kept], CHANCES[kept].argmax(1)))
    assert fm.class_confusion(labels, scores)["actual"].to_pylist() == ["low", "medium", "high"]


@pytest.mark.parametrize(
    ("classes", "names"),
    [
        (["low", "medium", "high"], ["prob_low", "prob_mid", "prob_high"]),
        (["low", "medium", "high"], ["L", "M", "H"]),
        ([0, 1, 2], ["p1", "p2", "p4"]),
    ],
)
def test_names_that_match_in_part_are_refused(classes, names):
    labels = np.array(classes)[CODES]
    with pytest.raises(fm.InputError, match="classes="):
        fm.measure(labels, table(names), "accuracy")
    assert fm.measure(labels, table(names), "accuracy", classes=classes) == approx(ACCURACY)


@pytest.mark.parametrize(
    ("classes", "scores"),
    [
        ([0, 1, 2], table(["dog", "cat", "bee"])),
        (["ant", "bee", "cat"], table(["p0", "p1", "p2"])),
        ([1, 2, 3], pd.DataFrame(CHANCES)),
        ([1, 2, 3], pl.DataFrame(CHANCES)),
        ([-1, 0, 1], CHANCES),
        ([0, 5, 10], CHANCES),
    ],
)
def test_without_telling_names_the_classes_are_in_sorted_order(classes, scores):
    assert fm.measure(np.array(classes)[CODES], scores, "accuracy") == approx(ACCURACY)


@pytest.mark.parametrize("scores", [np.eye(3)[[0, 1, 0, 1]], pd.DataFrame(np.eye(3)[[0, 1, 0, 1]])])
@pytest.mark.parametrize(
    "labels",
    [
        [1, 2, 1, 2],
        [-100, 0, 1, 1],
        [0, 1, 255, 1],
        ["1", "2", "10", "2"],
        pd.Categorical(["low", "mid", "high", "mid"], ["low", "mid", "high"], ordered=True),
        pd.Series(pd.Categorical(["low", "mid", "high", "mid"], ["low", "mid", "high"])),
        pd.Categorical([2, 1, 0, 1], [2, 1, 0], ordered=True),
        pl.Series(["low", "mid", "high", "mid"], dtype=pl.Enum(["low", "mid", "high"])),
    ],
)
def test_unnamed_columns_that_could_be_read_two_ways_are_refused(labels, scores):
    with pytest.raises(fm.InputError, match="classes="):
        fm.measure(labels, scores, "accuracy")


MULTI = (RNG.random((150, 3)) < [0.2, 0.5, 0.7]).astype(int)
RISKS = 1 / (1 + np.exp(1 - RNG.normal(size=(150, 3)) - 2 * MULTI))


@pytest.mark.parametrize("label_names", [["a", "b", "c"], ["true_A", "true_B", "true_C"]])
def test_names_pair_the_columns_of_many_labels(label_names):
    labels, scores = table(label_names, MULTI), table(["prob_c", "prob_b", "prob_a"], RISKS[:, ::-1])
    expected = approx(sk.roc_auc_score(MULTI, RISKS))
    assert fm.measure(labels, scores, "roc_auc", average="macro") == expected
    assert fm.measure(list(labels), list(scores), "roc_auc", average="macro", data=labels | scores) == expected


def test_labels_may_have_further_columns():
    labels = pd.DataFrame({"id": np.arange(150)} | table("abc", MULTI))
    found = fm.by_column(labels, table(["p_c", "p_a"], RISKS[:, [2, 0]]), "roc_auc")["roc_auc"].to_pylist()
    assert found == approx(sk.roc_auc_score(MULTI, RISKS, average=None)[[2, 0]].tolist())
    with pytest.raises(fm.InputError, match="but not 'p_x'"):
        fm.by_column(labels[["a", "b", "c"]], table(["p_c", "p_x", "p_a"], RISKS))


def estimates(comparison):
    return comparison.models["estimate"].to_pylist()


@pytest.mark.parametrize("nan_policy", ["raise", "omit"])
def test_models_may_order_their_columns_differently(nan_policy):
    options = {"average": "macro", "n_resamples": 20, "nan_policy": nan_policy}
    models = {"old": table(["p_x", "p_y", "p_z"]), "new": table("ZYX", CHANCES[:, ::-1])}
    assert estimates(fm.compare(np.array(list("xyz"))[CODES], models, **options)) == approx([AUC, AUC])

    risks = RISKS.copy()
    risks[:30, 0] = np.nan if nan_policy == "omit" else risks[:30, 0]
    models = {"old": table(["old_a", "old_b", "old_c"], risks), "new": pd.DataFrame(table("cba", RISKS[:, ::-1]))}
    expected = np.mean([sk.roc_auc_score(y[s == s], s[s == s]) for y, s in zip(MULTI.T, risks.T)])
    assert estimates(fm.compare(table("abc", MULTI), models, **options)) == approx([expected, expected])


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, lambda scores: table(["p0", "p1", "p2"], scores)])
@pytest.mark.parametrize("labels", [CODES, ONE_HOT])
def test_logits_of_classes_go_through_a_softmax(labels, container):
    logits = container(LOGITS)
    with pytest.raises(fm.InputError, match="softmax would change roc_auc.*from_logits=True.*from_logits=False"):
        fm.measure(labels, logits, ["f1", "roc_auc"], average="macro")
    expected = {
        "roc_auc": AUC,
        "average_precision": sk.average_precision_score(ONE_HOT, CHANCES),
        "log_loss": sk.log_loss(CODES, CHANCES),
        "brier": sk.brier_score_loss(CODES, CHANCES),
        "f1@threshold=0.3": sk.f1_score(ONE_HOT, CHANCES >= 0.3, average="macro"),
        "accuracy": ACCURACY,
    }
    assert fm.measure(labels, logits, list(expected), average="macro", from_logits=True) == approx(expected)
    assert np.mean(fm.by_class(labels, logits, from_logits=True)["roc_auc"]) == approx(AUC)
    assert fm.interval(labels, logits, average="macro", from_logits=True, n_resamples=20).estimate == approx(AUC)
    as_they_are = fm.measure(labels, logits, "roc_auc", average="macro", from_logits=False)
    assert as_they_are == approx(sk.roc_auc_score(ONE_HOT, LOGITS))
    assert fm.measure(labels, logits, "accuracy") == approx(ACCURACY)


def test_confident_masked_and_tied_logits():
    logits = np.array([[100, 0, -np.inf], [90, 0, 0], [80, 80, 0], [0, 200, 1], [-np.inf, -np.inf, 3], [1, 1, 1]])
    labels = [0, 1, 1, 0, 2, 2]
    expected = -log_softmax(logits, axis=1)[np.arange(6), labels].mean()
    assert fm.measure(labels, logits, "log_loss", from_logits=True) == approx(expected)
    # Both rows give class 0 a probability that rounds to 1.
    assert fm.by_class([0, 1], logits[:2], "roc_auc", from_logits=True)["roc_auc"][0].as_py() == 1
    with pytest.raises(fm.InputError, match="Row 0 of y_score has no softmax"):
        fm.measure([0, 1], [[-np.inf, -np.inf], [0, 1]], "log_loss", from_logits=True)


def test_a_missing_logit_drops_its_row():
    logits = LOGITS.copy()
    logits[0, 1] = np.nan
    with pytest.raises(fm.InputError, match="column 1 has 1 missing"):
        fm.measure(CODES, logits, "log_loss", from_logits=True)
    for labels in (CODES, ONE_HOT):
        found = fm.measure(labels, logits, "log_loss", from_logits=True, nan_policy="omit")
        assert found == approx(sk.log_loss(CODES[1:], CHANCES[1:]))


@pytest.mark.parametrize("call", [fm.roc_auc, lambda y, s: fm.measure(y, s, "roc_auc")])
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, np.ndarray.tolist])
def test_the_advice_for_two_logits_is_their_difference(call, container):
    with pytest.raises(fm.InputError, match=r"y_score\[:, 1\] - y_score\[:, 0\]"):
        call(CODES % 2, container(LOGITS[:, :2]))


@pytest.mark.parametrize("labels", [ONE_HOT, ONE_HOT == 1, sparse.csr_array(ONE_HOT), pd.DataFrame(ONE_HOT)])
def test_one_hot_labels_with_rows_that_sum_to_one_are_classes(labels):
    called = CHANCES.argmax(1)
    expected = {"f1": sk.f1_score(CODES, called, average="macro"), "log_loss": sk.log_loss(CODES, CHANCES)}
    assert fm.measure(labels, CHANCES, list(expected), average="macro") == approx(expected)
    assert np.mean(fm.by_column(labels, CHANCES, "f1")["f1"]) == approx(expected["f1"])
    counts = fm.class_confusion(labels, CHANCES, classes=list("xyz")).to_pandas().set_index("actual")
    assert counts.to_numpy().tolist() == sk.confusion_matrix(CODES, called).tolist()


def test_one_hot_labels_stay_labels_beside_a_threshold_or_sigmoids():
    assert fm.measure(ONE_HOT, CHANCES, "f1", 0.5, average="macro") == approx(
        sk.f1_score(ONE_HOT, CHANCES >= 0.5, average="macro")
    )
    assert fm.measure(ONE_HOT, RISKS, "f1", average="macro") == approx(
        sk.f1_score(ONE_HOT, RISKS >= 0.5, average="macro")
    )
    by_row = fm.measure(ONE_HOT, CHANCES, "average_precision", average="samples")
    assert by_row == approx(sk.label_ranking_average_precision_score(ONE_HOT, CHANCES))


@pytest.mark.parametrize("weights", [None, RNG.random(150)])
@pytest.mark.parametrize("scores", [LOGITS, table(["p0", "p1", "p2"]), sparse.csr_array(CHANCES)])
def test_accuracy_at_k_of_classes_is_top_k_accuracy(scores, weights):
    expected = sk.top_k_accuracy_score(CODES, CHANCES, k=2, sample_weight=weights)
    found = fm.measure(CODES, scores, ["accuracy@k=2", "accuracy@k=3"], sample_weight=weights)
    assert list(found.values()) == approx([expected, 1])
    assert fm.measure(CODES, scores, "accuracy@k=2", average="macro", sample_weight=weights) == approx(expected)
    interval = fm.interval(CODES, scores, "accuracy@k=2", sample_weight=weights, n_resamples=200)
    assert interval.low < interval.estimate == approx(expected)
    assert 0.03 < interval.high - interval.low < 0.2


def test_top_k_takes_ties_pro_rata():
    scores = np.array([[3, 1, 1, 1], [2, 2, 2, 0], [5, 4, 1, 1]])
    assert fm.measure([1, 0, 2], scores, "accuracy@k=2", classes=range(4)) == approx((1 / 3 + 2 / 3 + 0) / 3)
    assert fm.measure([1, 0, 2], -scores, "accuracy@k=2", classes=range(4), direction="lower") == approx(1 / 3)
    with pytest.raises(fm.InputError, match="whole number"):
        fm.measure(CODES, CHANCES, "accuracy@k=1.5")
    with pytest.raises(fm.InputError, match="fm.measure"):
        fm.by_class(CODES, CHANCES, "accuracy@k=2")


@pytest.mark.parametrize("metric", ["log_loss", "brier"])
def test_a_loss_of_classes_needs_rows_that_sum_to_one(metric):
    with pytest.raises(fm.InputError, match="150 of the rows do not sum to 1"):
        fm.measure(CODES, np.full((150, 3), 0.99), metric)
    printed = fm.measure([0, 1, 2], np.full((3, 3), 0.33), metric)
    assert printed == approx(-np.log(0.33) if metric == "log_loss" else 0.67**2 + 2 * 0.33**2)


@pytest.mark.parametrize(
    "call",
    [
        lambda y, s: fm.interval(y, s, average="micro"),
        lambda y, s: fm.interval(y, s, average="macro"),
        lambda y, s: fm.measure(y, s, "roc_auc", average="samples"),
        lambda y, s: fm.measure(y, s, "roc_auc", average="micro", sample_weight=np.ones(200_000)),
        lambda y, s: fm.by_column(y, s, sample_weight=np.ones(200_000)),
    ],
)
def test_a_vast_sparse_matrix_is_not_filled_in(call):
    cells = np.arange(0, 200_000, 100), np.arange(2000) * 15
    scores = sparse.csr_array((np.full(2000, 0.7), cells), shape=(200_000, 30_000))
    with pytest.raises(fm.InputError, match="sparse, with 6,000,000,000 cells"):
        call(scores > 0, scores)


def test_several_columns_are_not_counted_as_rows():
    data = {"y": CODES % 2} | table("abc")
    for scores in (["a", "b", "c"], table("abc")):
        with pytest.raises(fm.InputError, match="3 columns 'a', 'b', 'c', but this function takes one"):
            fm.group_auc("y", scores, CODES, data=data)
