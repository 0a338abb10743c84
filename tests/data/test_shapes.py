"""Columns of vectors, one-hot labels, tokens and pixels."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from scipy import sparse, special
from sklearn import metrics as peer

import fastmetrics as fm
from tests.oracles import calibration as oracle

RNG = np.random.default_rng(0)
TOKENS = RNG.integers(0, 4, (30, 6))
LOGITS = RNG.normal(size=(30, 6, 4)) + 1.5 * np.eye(4)[TOKENS]
LABELS, SCORES = TOKENS.ravel(), special.softmax(LOGITS, axis=-1).reshape(-1, 4)
AUC = peer.roc_auc_score(LABELS, SCORES, multi_class="ovr")
COLUMNS = {
    "pandas arrays": lambda rows: pd.Series(list(rows), dtype=object),
    "pandas lists": lambda rows: pd.Series(rows.tolist()),
    "pandas arrow": lambda rows: pd.Series(rows.tolist(), dtype=pd.ArrowDtype(pa.list_(pa.float64()))),
    "polars list": lambda rows: pl.Series(rows.tolist()),
    "polars array": pl.Series,
    "arrow chunks": lambda rows: pa.chunked_array([pa.array(rows.tolist())[:7], pa.array(rows.tolist())[7:]]),
    "arrow fixed": lambda rows: pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1]),
    "matrix": np.asarray,
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_column_of_vectors_is_a_matrix(kind):
    column = COLUMNS[kind](SCORES)
    assert fm.measure(LABELS, column, "roc_auc", average="macro") == approx(AUC)
    data = {"y": LABELS, "p": column, "hot": COLUMNS[kind](np.eye(4)[LABELS])}
    assert fm.measure("y", "p", "roc_auc", average="macro", data=data) == approx(AUC)
    assert fm.measure("hot", "p", "log_loss", data=data) == approx(peer.log_loss(LABELS, SCORES))
    assert np.mean(fm.by_class("y", "p", data=data)["roc_auc"]) == approx(AUC)


@pytest.mark.parametrize("gap", [None, [0.5, None, 0.25, 0.25]])
@pytest.mark.parametrize("container", [pd.Series, pa.array, pl.Series])
def test_a_missing_vector_is_a_missing_row(gap, container):
    column = container([gap, *SCORES[1:].tolist()])
    found = fm.interval(LABELS, column, "log_loss", nan_policy="omit")
    assert (found.estimate, found.n_omitted) == approx((peer.log_loss(LABELS[1:], SCORES[1:]), 1))
    with pytest.raises(fm.InputError, match="missing"):
        fm.measure(LABELS, column, "accuracy")


def test_vectors_are_checked():
    with pytest.raises(fm.InputError, match=r"lengths \[2, 3\]"):
        fm.measure([0, 1], pd.Series([[0.5, 0.5], [0.2, 0.3, 0.5]]), "accuracy")
    with pytest.raises(fm.InputError, match="different orders"):
        fm.measure(pd.Series(LABELS), pd.Series(list(SCORES))[::-1], "accuracy")


@pytest.mark.parametrize("shape", [(30, 6), (30, 2, 3), (30, 1, 2, 3)])
@pytest.mark.parametrize("axis", [1, -1])
def test_each_token_or_pixel_is_a_row(shape, axis):
    labels, logits = TOKENS.reshape(shape), np.moveaxis(LOGITS.reshape(*shape, 4), -1, axis)
    found = fm.measure(labels, logits, ["roc_auc", "f1"], average="macro", from_logits=True)
    assert found == approx({"roc_auc": AUC, "f1": peer.f1_score(LABELS, SCORES.argmax(1), average="macro")})
    counts = peer.confusion_matrix(LABELS, SCORES.argmax(1))
    assert np.array(fm.class_confusion(labels.tolist(), logits.tolist()).columns[1:]).T.tolist() == counts.tolist()


def test_an_axis_that_is_in_doubt_must_be_named():
    labels, logits = TOKENS[:, :4], LOGITS[:, :4]
    with pytest.raises(fm.InputError, match="class_axis=1 or class_axis=-1"):
        fm.measure(labels, logits, "accuracy")
    for axis in (1, -1):
        assert fm.measure(labels, logits, "accuracy", class_axis=axis) == approx(np.mean(logits.argmax(axis) == labels))
    for axis in (0, 1, 3, "last"):
        with pytest.raises(fm.InputError, match="class_axis is"):
            fm.measure(TOKENS, LOGITS, "accuracy", class_axis=axis)


def test_padding_weights_and_keys_of_tokens():
    labels = np.where(np.arange(6) < RNG.integers(2, 7, (30, 1)), TOKENS, -100)
    kept, weights, site = labels.ravel() >= 0, RNG.random(30), np.arange(30) % 2
    logits = np.where(labels[..., None] < 0, np.nan, LOGITS)
    flat = {"sample_weight": weights.repeat(6)[kept], "cluster": np.arange(30).repeat(6)[kept]}
    expected = fm.interval(LABELS[kept], SCORES[kept], "f1", average="macro", **flat)
    for given in (weights, weights[:, None], np.tile(weights, (6, 1)).T):
        assert fm.interval(labels, logits, "f1", average="macro", ignore_index=-100, sample_weight=given) == expected
    table = fm.by_group(
        labels, logits, {"site": site, "first": np.tile(np.arange(6) == 0, (30, 1))}, "accuracy", ignore_index=-100
    )
    assert table.to_pylist()[-1] == {
        "site": 1,
        "first": True,
        "n_rows": 15,
        "accuracy": np.mean(LOGITS[1::2, 0].argmax(1) == TOKENS[1::2, 0]),
    }
    with pytest.raises(fm.InputError, match="-100"):
        fm.measure(labels, LOGITS, "accuracy")


def test_tokens_number_their_classes_from_zero():
    labels = np.maximum(TOKENS, 1)
    assert fm.measure(labels, LOGITS, "accuracy") == approx(np.mean(LOGITS.argmax(-1) == labels))


def test_a_mask_of_predicted_classes():
    labels, called = TOKENS.reshape(30, 2, 3), LOGITS.argmax(-1).reshape(30, 2, 3)
    assert fm.measure(labels, called, "iou", average="macro") == approx(
        peer.jaccard_score(LABELS, called.ravel(), average="macro")
    )
    by_image = fm.interval(LABELS, called.ravel(), "accuracy", cluster=np.arange(30).repeat(6))
    assert fm.interval(labels, called, "accuracy") == by_image
    assert fm.interval(labels, called, "accuracy", average="macro") == by_image


def test_a_sequence_of_predicted_tokens_is_not_many_labels():
    called = LOGITS.argmax(-1)
    assert fm.measure(TOKENS, called, "f1", average="macro") == approx(
        peer.f1_score(LABELS, called.ravel(), average="macro")
    )


def test_an_ignored_class_among_one_hot_labels():
    expected = peer.recall_score(LABELS[LABELS != 1], SCORES[LABELS != 1].argmax(1), labels=[0, 2, 3], average="macro")
    for one_hot in (np.eye(4)[LABELS], pd.DataFrame(np.eye(4)[LABELS])):
        assert fm.measure(one_hot, SCORES, "recall", average="macro", ignore_index=1) == approx(expected)


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_ignored_cells_of_many_labels(container):
    labels = np.random.default_rng(1).integers(-1, 2, SCORES.shape)
    areas = [peer.roc_auc_score(own[own >= 0], scores[own >= 0]) for own, scores in zip(labels.T, SCORES.T)]
    assert fm.by_column(container(labels), SCORES, ignore_index=-1)["roc_auc"].to_pylist() == approx(areas)
    pooled = peer.roc_auc_score(labels[labels >= 0], SCORES[labels >= 0])
    assert fm.measure(container(labels), SCORES, "roc_auc", average="micro", ignore_index=-1) == approx(pooled)


@pytest.mark.parametrize("weights", [None, RNG.random(180)])
def test_subset_accuracy_of_many_labels(weights):
    labels = SCORES + np.random.default_rng(2).normal(0, 0.1, SCORES.shape) > 0.3
    expected = peer.accuracy_score(labels, SCORES >= 0.3, sample_weight=weights)
    for options in ({}, {"average": "macro"}, {"average": "micro"}):
        assert fm.measure(labels, SCORES, "subset_accuracy", 0.3, sample_weight=weights, **options) == approx(expected)
    found = fm.interval(labels, SCORES, "subset_accuracy@threshold=0.3", sample_weight=weights)
    assert found.low < found.estimate == approx(expected)
    with pytest.raises(fm.InputError, match="subset_accuracy is one figure"):
        fm.by_column(labels, SCORES, "subset_accuracy")


def test_top_label_calibration_and_normalised_entropy():
    rows = [(int(label == scores.argmax()), scores.max(), 1) for label, scores in zip(LABELS, SCORES)]
    expected = {"ece": float(oracle.ece(rows)), "ece:bins=15,strategy=uniform": float(oracle.ece(rows, 15, "uniform"))}
    guessed = np.tile(np.bincount(LABELS) / len(LABELS), (len(LABELS), 1))
    expected["normalized_entropy"] = peer.log_loss(LABELS, SCORES) / peer.log_loss(LABELS, guessed)
    assert fm.measure(LABELS, SCORES, list(expected)) == approx(expected)
    assert fm.measure(TOKENS, LOGITS, list(expected), from_logits=True) == approx(expected)
    for name, found in fm.interval(LABELS, SCORES, list(expected), n_resamples=200).items():
        assert found.low <= expected[name] <= found.high and found.estimate == approx(expected[name])
    with pytest.raises(fm.InputError, match="do not sum to 1"):
        fm.measure(LABELS, SCORES / 2, "ece")


def test_one_hot_rows_beside_ignored_ones():
    labels = np.vstack([np.eye(3, dtype=int), np.full(3, -100)])
    scores = [[0.4, 0.3, 0.3], [0.3, 0.4, 0.3], [0.3, 0.3, 0.4], [0.9, 0.9, 0.9]]
    assert fm.measure(labels, scores, "f1", average="macro", ignore_index=-100) == 1


@pytest.mark.parametrize("axis", [1, -1])
def test_one_hot_tokens_along_a_stated_axis(axis):
    rng = np.random.default_rng(0)
    classes, chances = rng.integers(3, size=(6, 5)), rng.dirichlet(np.ones(3), (6, 5))
    labels, scores = (np.moveaxis(each, -1, axis) for each in (np.eye(3)[classes], chances))
    found = fm.interval(labels, scores, "f1", average="macro", class_axis=axis)
    assert found.estimate == pytest.approx(peer.f1_score(classes.ravel(), chances.argmax(-1).ravel(), average="macro"))
    assert found.low == pytest.approx(fm.interval(classes, chances, "f1", average="macro").low)


@pytest.mark.parametrize(("tags", "classes"), [([[0, 1, 2], [2, 1, 0]], [0, 1, 2]), ([[0, 1, 1], [1, 0, 0]], [0, 1])])
def test_classes_say_that_integers_are_predicted_tokens(tags, classes):
    called = [[0, 1, 0], [1, 1, 0]]
    expected = peer.recall_score(np.ravel(tags), np.ravel(called), average="macro")
    assert fm.measure(tags, called, "recall", average="macro", classes=classes) == pytest.approx(expected)


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize(("scores", "options"), [(SCORES, {}), (LOGITS.reshape(-1, 4), {"from_logits": True})])
def test_one_hot_labels_stay_classes_beside_a_metric_of_queries(container, scores, options):
    hot, called = np.eye(4, dtype=int)[LABELS], SCORES.argmax(axis=1)
    found = fm.measure(container(hot), scores, ["accuracy", "f1", "log_loss", "ndcg"], average="macro", **options)
    assert found == approx(
        {
            "accuracy": peer.accuracy_score(LABELS, called),
            "f1": peer.f1_score(LABELS, called, average="macro"),
            "log_loss": peer.log_loss(LABELS, SCORES),
            "ndcg": peer.ndcg_score(hot, SCORES),
        }
    )
    assert fm.measure(container(hot), scores, "ndcg", **options) == approx(found["ndcg"])
    graded = fm.measure(container(2 * hot), SCORES, ["roc_auc", "ndcg"], average="macro")
    assert graded == approx({"roc_auc": AUC, "ndcg": found["ndcg"]})


@pytest.mark.parametrize("ignored", [2, -100])
def test_one_hot_rows_are_ignored_beside_a_metric_of_queries(ignored):
    hot, kept = np.eye(4, dtype=int)[LABELS], LABELS != 2
    labels = hot if ignored == 2 else np.where(kept[:, None], hot, ignored)
    found = fm.measure(labels, SCORES, ["accuracy", "ndcg"], ignore_index=ignored)
    assert found["accuracy"] == approx(peer.accuracy_score(LABELS[kept], SCORES.argmax(axis=1)[kept]))
    assert found["ndcg"] == approx(peer.ndcg_score(hot[kept], SCORES[kept]))


def test_an_ignored_class_keeps_its_place_in_a_rows_ranking():
    kept = LABELS != 0
    expected = peer.top_k_accuracy_score(LABELS[kept], SCORES[kept], k=2, labels=range(4))
    found = fm.measure(LABELS, SCORES, ["accuracy@k=2", "hit_rate@k=2"], ignore_index=0)
    assert list(found.values()) == approx([expected] * 2)


@pytest.mark.parametrize("axis", [1, -1])
@pytest.mark.parametrize("container", [np.asarray, np.ndarray.tolist])
@pytest.mark.parametrize(
    ("scores", "options"),
    [
        (special.softmax(LOGITS, axis=-1), {}),
        (LOGITS, {"from_logits": True}),
        (np.eye(4, dtype=int)[LOGITS.argmax(-1)], {"average": "macro"}),
    ],
)
def test_one_hot_tokens_are_not_taken_for_masks(axis, container, scores, options):
    labels, scores = (container(np.moveaxis(each, -1, axis)) for each in (np.eye(4, dtype=int)[TOKENS], scores))
    with pytest.raises(fm.InputError, match=f"class_axis={axis}"):
        fm.measure(labels, scores, "accuracy", **options)
    expected = peer.accuracy_score(LABELS, SCORES.argmax(1))
    assert fm.measure(labels, scores, "accuracy", class_axis=axis, **options) == approx(expected)


def test_one_hot_masks_beside_a_threshold_or_scores_of_their_own_stay_masks():
    labels, apart = np.eye(4, dtype=int)[TOKENS], special.expit(LOGITS)
    assert fm.measure(labels, apart, "f1") == approx(peer.f1_score(labels.ravel(), apart.ravel() >= 0.5))
    expected = peer.f1_score(labels.ravel(), SCORES.ravel() >= 0.3)
    assert fm.measure(labels, SCORES.reshape(labels.shape), "f1", 0.3) == approx(expected)


@pytest.mark.parametrize("prefix", ["", "prob_"])
def test_classes_may_not_contradict_the_columns_names(prefix):
    names, expected = np.array(["none", "mild", "moderate", "severe"]), peer.accuracy_score(LABELS, SCORES.argmax(1))
    table = pd.DataFrame(SCORES, columns=[prefix + name for name in names])
    with pytest.raises(fm.InputError, match="so that the names decide"):
        fm.measure(names[LABELS], table, "accuracy", classes=sorted(names))
    assert fm.measure(names[LABELS], table, "accuracy", classes=names) == approx(expected)
    order = [2, 0, 3, 1]
    assert fm.measure(LABELS, pd.DataFrame(SCORES[:, order]), "accuracy", classes=order) == approx(expected)


def test_an_average_of_flags_with_four_axes_must_say_what_it_is_over():
    labels, called = LOGITS > 0.5, LOGITS + np.random.default_rng(0).normal(size=LOGITS.shape) > 0.5
    masks = [np.moveaxis(each.reshape(30, 2, 3, 4), -1, 1) for each in (labels, called)]
    with pytest.raises(fm.InputError, match="To average over channels"):
        fm.measure(*masks, "dice", average="macro")
    by_channel = peer.f1_score(labels.reshape(-1, 4), called.reshape(-1, 4), average="macro")
    assert fm.measure(*masks, "dice", average="macro", class_axis=1) == approx(by_channel)
    by_class = peer.f1_score(labels.ravel(), called.ravel(), average="macro")
    assert fm.measure(*masks, "dice", average="macro", classes=[0, 1]) == approx(by_class)
    assert fm.measure(labels[:, None], called[:, None], "dice", average="macro") == approx(by_class)
