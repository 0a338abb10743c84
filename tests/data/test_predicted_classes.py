"""A predicted class for each row, against scikit-learn."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from sklearn import metrics as peer

import fastmetrics as fm
from fastmetrics import tuning

AVERAGED = {
    "f1": peer.f1_score,
    "dice": peer.f1_score,
    "precision": peer.precision_score,
    "recall": peer.recall_score,
    "iou": peer.jaccard_score,
    "f2": partial(peer.fbeta_score, beta=2),
}
OF_ALL = {
    "accuracy": peer.accuracy_score,
    "subset_accuracy": peer.accuracy_score,
    "balanced_accuracy": peer.balanced_accuracy_score,
    "mcc": peer.matthews_corrcoef,
    "kappa": peer.cohen_kappa_score,
    "kappa:weights=linear": partial(peer.cohen_kappa_score, weights="linear"),
    "kappa:weights=quadratic": partial(peer.cohen_kappa_score, weights="quadratic"),
}
WORDS = np.array(["ant", "bee", "cat", "dog", "eel"])
pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")


def classes(n=200, k=5, seed=0, right=0.5):
    rng = np.random.default_rng(seed)
    actual = rng.integers(0, k, n)
    return actual, np.where(rng.random(n) < right, actual, rng.integers(0, k, n))


def expected_of(actual, called, average, **options):
    averaged = {name: function(actual, called, average=average, **options) for name, function in AVERAGED.items()}
    return averaged | {name: function(actual, called, **options) for name, function in OF_ALL.items()}


@pytest.mark.filterwarnings("ignore::fastmetrics.UndefinedMetricWarning")
@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("n", "k", "step"), [(200, 5, 1), (12, 9, 1), (50, 2, 1), (90, 6, 1000)])
def test_scikit_learns_values(n, k, step, is_weighted, average, engine):
    actual, called = (step * each for each in classes(n, k))
    weights = np.random.default_rng(1).random(n) if is_weighted else None
    expected = expected_of(actual, called, average, sample_weight=weights)
    assert fm.measure(actual, called, list(expected), average=average, sample_weight=weights) == approx(expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64])
@pytest.mark.parametrize("rare", [None, 120])
def test_many_rows_are_tallied_alike(dtype, rare, engine):
    actual, called = (each.astype(dtype) + 1 for each in classes(2 * tuning.TASK_ROWS + 3))
    actual[::7] = 0
    if rare:  # in a row that no sample of them sees
        actual[1] = called[1] = rare
    kept = actual != 0
    names = ["f1", "mcc", "kappa:weights=quadratic"]
    expected = [peer.f1_score(actual[kept], called[kept], average="macro")]
    expected += [OF_ALL[name](actual[kept], called[kept]) for name in names[1:]]
    assert list(fm.measure(actual, called, names, average="macro", ignore_index=0).values()) == approx(expected)


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array])
@pytest.mark.parametrize("names", [WORDS, np.arange(5.0), np.arange(5) - 2])
def test_any_container_and_any_names(container, names):
    actual, called = classes()
    found = fm.measure(container(names[actual].tolist()), container(names[called].tolist()), "f1", average="macro")
    assert found == approx(peer.f1_score(actual, called, average="macro"))


def test_three_classes_need_no_average_to_be_known():
    actual, called = classes(k=3)
    assert fm.measure("y", "p", "accuracy", data={"y": WORDS[actual], "p": WORDS[called]}) == np.mean(actual == called)
    with pytest.raises(fm.InputError, match="f1 has a value for each of the classes 0, 1, 2. Pass average="):
        fm.measure(actual, called, "f1")


@pytest.mark.parametrize(("names", "refusal"), [(WORDS, "I cannot say"), (np.arange(5), -1), (np.arange(5), "refused")])
def test_a_prediction_that_is_no_class_is_wrong(names, refusal):
    actual, called = classes()
    called[::9] = 5
    labels, predictions = names[actual], [[*names.tolist(), refusal][each] for each in called]
    expected = {
        "f1": peer.f1_score(actual, called, labels=range(5), average="macro"),
        "accuracy": np.mean(actual == called),
    }
    with pytest.warns(UserWarning, match="count as wrong"):
        assert fm.measure(labels, predictions, list(expected), average="macro") == approx(expected)
    assert fm.measure(labels, predictions, list(expected), average="macro", classes=names) == approx(expected)
    table = fm.class_confusion(labels, predictions, classes=names)
    assert table.column_names == ["actual", *map(str, names), str(refusal)]
    assert np.array(table.columns[1:]).T.tolist() == peer.confusion_matrix(actual, called)[:5].tolist()


@pytest.mark.filterwarnings("ignore::fastmetrics.UndefinedMetricWarning")
@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
@pytest.mark.parametrize("named", [[3, 1], [0, 1, 2, 3, 4, 7]])
def test_classes_are_scikit_learns_labels(named, average):
    actual, called = classes()
    expected = {name: function(actual, called, average=average, labels=named) for name, function in AVERAGED.items()}
    assert fm.measure(actual, called, list(expected), average=average, classes=named) == approx(expected)
    assert fm.by_class(actual, called, "recall", classes=named)["group"].to_pylist() == named


@pytest.mark.parametrize("as_scores", [False, True])
@pytest.mark.parametrize("average", ["macro", "micro"])
@pytest.mark.parametrize("names", [np.arange(5), WORDS])
@pytest.mark.parametrize("ignored", [0, 2])
def test_an_ignored_class_is_absent_and_wrong_to_call(ignored, names, average, as_scores):
    actual, called = classes()
    second = np.eye(5)[called] if as_scores else names[called]
    kept, others = actual != ignored, [each for each in range(5) if each != ignored]
    expected = peer.jaccard_score(actual[kept], called[kept], labels=others, average=average)
    assert fm.measure(names[actual], second, "iou", average=average, ignore_index=names[ignored]) == approx(expected)
    assert fm.by_class(names[actual], second, "iou", ignore_index=names[ignored])["group"].to_pylist() == list(
        names[others]
    )


def test_weighted_kappa_takes_the_stated_order():
    actual, called = classes(k=3)
    grades = np.array(["low", "medium", "high"])
    expected = peer.cohen_kappa_score(actual, called, weights="quadratic")
    kappa = partial(fm.measure, metrics="kappa:weights=quadratic")
    assert kappa(grades[actual], grades[called], classes=grades) == approx(expected)
    assert kappa(pd.Categorical(grades[actual], grades, ordered=True), grades[called]) == approx(expected)
    assert kappa(actual, np.eye(3)[called][:, [2, 0, 1]], classes=[2, 0, 1]) == approx(expected)
    with pytest.raises(fm.InputError, match="needs the order"):
        kappa(grades[actual], grades[called])


def test_missing_values_follow_the_policy():
    actual, called = classes()
    with_gaps = np.where(np.arange(200) % 10 == 3, np.nan, called)
    with pytest.raises(fm.InputError, match="y_score has 20 missing values .* row 3"):
        fm.measure(actual, with_gaps, "f1", average="macro")
    found, kept = fm.interval(actual, with_gaps, "f1", average="macro", nan_policy="omit"), ~np.isnan(with_gaps)
    assert (found.estimate, found.n_omitted) == approx((peer.f1_score(actual[kept], called[kept], average="macro"), 20))


def test_a_small_weight_is_not_lost_beside_large_ones():
    found = fm.by_class([0, 0, 1, 2], [0, 1, 0, 2], "specificity", sample_weight=[1e20, 1e20, 3, 1])
    assert found["specificity"][0].as_py() == 0.25


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
@pytest.mark.parametrize("named", [None, [1, 3]])
def test_standard_errors_are_those_of_scikit_learns_derivatives(average, named):
    actual, called = classes(n=256, k=4)  # a power of two, at which scaling changes its unit
    pairs, row_of_pair = np.unique(np.c_[actual, called], axis=0, return_inverse=True)
    counts = np.bincount(row_of_pair.ravel()).astype(float)
    functions = {name: partial(AVERAGED[name], average=average, labels=named) for name in ("f1", "precision", "iou")}
    for name, function in (functions | ({} if named else OF_ALL)).items():
        rises = [
            [function(*pairs.T, sample_weight=counts + step * one) for step in (1e-4, -1e-4)]
            for one in np.eye(len(counts))
        ]
        error = np.sqrt(counts @ (np.subtract(*np.transpose(rises)) / 2e-4) ** 2 * 256 / 255)
        found = fm.interval(actual, called, name, average=average, classes=named, method="influence")
        is_mean_of_curves = name in AVERAGED and average != "micro"  # each of which allows for its few rows
        assert found.standard_error == approx(error, rel=0.02 if is_mean_of_curves else 1e-5), name
        drawn = fm.interval(actual, called, name, average=average, classes=named, method="bootstrap", n_resamples=1000)
        assert (drawn.estimate, drawn.standard_error) == (found.estimate, approx(error, rel=0.1)), name


@pytest.mark.parametrize(
    "options", [{}, {"cluster": np.arange(200) // 4}, {"sample_weight": 1 + np.arange(200) % 3 / 7}]
)
def test_each_class_has_the_interval_that_it_has_alone(options):
    actual, called = classes(k=3)
    table = fm.by_class(actual, called, ["recall", "f1"], intervals=True, **options).to_pylist()
    for row in table:
        for name, alone in fm.interval(
            actual == row["group"], called == row["group"], ["recall", "f1"], **options
        ).items():
            assert (row[name], row[f"{name}_low"], row[f"{name}_high"]) == approx(
                (alone.estimate, alone.low, alone.high)
            )


def test_predicted_classes_are_compared_with_each_other_and_with_scores():
    actual, called = classes(n=400)
    _, better = classes(n=400, right=0.8)
    found = fm.compare(actual, {"old": called, "new": better}, "f1", average="macro").pair("new", "old")
    mixed = fm.compare(actual, {"old": called, "new": np.eye(5)[better]}, "f1", average="macro").pair("new", "old")
    gain = peer.f1_score(actual, better, average="macro") - peer.f1_score(actual, called, average="macro")
    assert found.difference == approx(gain) and found.low > 0 and mixed.p_value == approx(found.p_value)


def test_memory_follows_the_classes_and_not_their_square():
    rng = np.random.default_rng(0)
    actual = rng.permutation(1_000_000)
    called = np.where(actual % 2, actual, actual[::-1])
    tracemalloc.start()
    try:
        found = fm.measure(actual, called, ["recall", "accuracy", "mcc", "kappa:weights=quadratic"], average="macro")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found["recall"] == approx(np.mean(actual == called)) and peak < 600e6
    with pytest.raises(fm.InputError, match="Use by_class"):
        fm.class_confusion(actual[:20_000], called[:20_000])


ACTUAL, CALLED = classes(k=3)


@pytest.mark.parametrize(
    ("second", "metric", "options", "problem"),
    [
        (CALLED, "roc_auc", {"average": "macro"}, "roc_auc needs scores"),
        (CALLED, "log_loss", {}, "log_loss needs scores"),
        (CALLED, "accuracy@k=2", {}, "accuracy@k=2 needs scores"),
        (CALLED, "f1@best", {"average": "macro"}, "f1@best needs scores"),
        (CALLED / 3, "f1", {"average": "macro"}, "holds scores such as"),
        (CALLED / 3, "accuracy", {}, "holds 3 labels"),
        (WORDS[CALLED], "f1", {"average": "macro"}, "Write the classes alike"),
        (CALLED > 0, "f1", {"average": "macro"}, "holds flags"),
        (CALLED, "f1", {"average": "macro", "threshold": 1}, "threshold has no meaning"),
        (CALLED, "f1", {"average": "macro", "pos_label": 1}, "pos_label has no meaning"),
        (CALLED, "f1", {"average": "samples"}, "choose one of"),
        (CALLED, "f1", {"average": "macro", "classes": ["0", "1"]}, "classes must name"),
        (CALLED, "kappa:weights=linear", {"classes": [0, 1]}, "2 has no place"),
        (CALLED[1:], "f1", {"average": "macro"}, "equal length"),
    ],
)
def test_refusals(second, metric, options, problem):
    with pytest.raises(fm.InputError, match=problem):
        fm.measure(ACTUAL, second, metric, **options)


def test_padding_is_not_taken_for_a_class():
    with pytest.raises(fm.InputError, match="holds -100, .* ignore_index"):
        fm.measure([0, 1, -100, 1], [0, 1, 1, 0], "accuracy")


def test_flags_are_the_classes_of_zeros_and_ones_alone():
    actual, called = classes(k=2)
    assert fm.measure(actual, called > 0, "f1", average="macro") == approx(
        peer.f1_score(actual, called, average="macro")
    )
    for labels in (2 * actual - 1, actual + 1):
        with pytest.raises(fm.InputError, match="holds flags"):
            fm.measure(labels, called > 0, "f1", average="macro")


@pytest.mark.parametrize("dtype", [int, float, bool])
def test_a_lone_column_of_decisions_is_not_averaged_as_one_label(dtype):
    actual, called = (each[:, None].astype(dtype) for each in classes(k=2))
    with pytest.raises(fm.InputError, match="two classes or one label"):
        fm.measure(actual, called, "f1", average="macro")
    assert fm.measure(actual, called, "f1") == approx(peer.f1_score(actual, called))
    assert fm.measure(actual, called, "f1", 0.5, average="macro") == approx(peer.f1_score(actual, called))


def test_two_stated_orders_must_agree_for_weighted_kappa():
    grades = np.array(["low", "medium", "high"])
    labels = pd.Categorical(grades[ACTUAL], grades, ordered=True)
    with pytest.raises(fm.InputError, match="state different ones"):
        fm.measure(labels, grades[CALLED], "kappa:weights=linear", classes=sorted(grades))
    for name, named, weights in (("kappa", sorted(grades), None), ("kappa:weights=linear", grades[::-1], "linear")):
        expected = peer.cohen_kappa_score(ACTUAL, CALLED, weights=weights)
        assert fm.measure(labels, grades[CALLED], name, classes=named) == approx(expected)
