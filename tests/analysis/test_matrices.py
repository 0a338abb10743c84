"""Multilabel and multiclass input, against scikit-learn and against a loop over the columns."""

import threading
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from scipy import sparse, special
from sklearn import metrics as sk

import fastmetrics as fm
from fastmetrics.data import matrices
from fastmetrics.data.labelled import read_labelled, read_scored
from fastmetrics.data.shapes import Given
from fastmetrics.inference.averaged import units_of_matrix
from fastmetrics.inference.plans import read_plan
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.options import Options
from tests.metrics.test_every_route import SPELLINGS
from tests.reference import blocks

RNG = np.random.default_rng(0)
ROWS, WIDTH = 60, 5
CLASSES = np.arange(ROWS) % WIDTH
ONE_HOT = CLASSES[:, None] == np.arange(WIDTH)
LABELS = ((RNG.random((ROWS, WIDTH)) < 0.3) | ONE_HOT) & ~np.roll(ONE_HOT, 1, axis=1)  # both classes in every row
SCORES = special.expit(RNG.normal(size=(ROWS, WIDTH)) + LABELS).round(1)
SOFTMAX = special.softmax(RNG.normal(size=(ROWS, WIDTH)).round() + 1.5 * ONE_HOT, axis=1)
WEIGHTS = RNG.choice([0, 0.5, 1, 3], ROWS)
weighted = pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])


@pytest.fixture(autouse=True)
def several_batches(monkeypatch):
    monkeypatch.setattr(matrices, "BATCH_CELLS", 2 * ROWS)


@weighted
@pytest.mark.parametrize("average", ["macro", "weighted", "micro", "samples"])
@pytest.mark.parametrize("threshold", [0.3, [0.3, 0.1, 0.5, 0.4, 0.2]])
def test_multilabel(route, average, weights, threshold):
    options, called = {"average": average, "sample_weight": weights}, np.array(threshold) <= SCORES
    expected = {
        "roc_auc": sk.roc_auc_score(LABELS, SCORES, **options),
        "auprc": sk.average_precision_score(LABELS, SCORES, **options),
        "f2": sk.fbeta_score(LABELS, called, beta=2, **options),
        "precision": sk.precision_score(LABELS, called, **options),
        "recall@threshold=0.7": sk.recall_score(LABELS, SCORES >= 0.7, **options),
    }
    assert fm.measure(LABELS, SCORES, list(expected), threshold, **options) == approx(expected, rel=1e-12)


@weighted
@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
def test_multiclass(route, average, weights):
    by_weight, called = {"sample_weight": weights}, SOFTMAX.argmax(axis=1)
    options = by_weight | {"average": average}
    expected = {
        "roc_auc": sk.roc_auc_score(CLASSES, SOFTMAX, multi_class="ovr", **options),
        "auprc": sk.average_precision_score(ONE_HOT, SOFTMAX, **options),
        "f1": sk.f1_score(CLASSES, called, **options),
        "f1@threshold=0.2": sk.f1_score(ONE_HOT, SOFTMAX >= 0.2, **options),
    }
    without_average = {
        "accuracy": sk.accuracy_score(CLASSES, called, **by_weight),
        "balanced_accuracy": sk.balanced_accuracy_score(CLASSES, called, **by_weight),
        "mcc": sk.matthews_corrcoef(CLASSES, called, **by_weight),
        "kappa": sk.cohen_kappa_score(CLASSES, called, **by_weight),
        "log_loss": sk.log_loss(CLASSES, SOFTMAX, **by_weight),
        "brier": sk.brier_score_loss(CLASSES, SOFTMAX, **by_weight),
    }
    expected |= without_average
    assert fm.measure(CLASSES, SOFTMAX, list(expected), **options) == approx(expected, rel=1e-12)
    assert fm.measure(CLASSES, SOFTMAX, list(without_average), **by_weight) == approx(without_average, rel=1e-12)
    assert fm.measure(CLASSES, -SOFTMAX, "f1", direction="lower", **options) == approx(expected["f1"])
    table = fm.class_confusion(CLASSES, SOFTMAX, **by_weight).to_pandas().set_index("actual")
    assert table.to_numpy().tolist() == sk.confusion_matrix(CLASSES, called, **by_weight).tolist()


def test_two_columns_have_the_binary_brier_score():
    probabilities = np.c_[1 - SCORES[:, 0], SCORES[:, 0]]
    assert fm.measure(LABELS[:, 0], probabilities, "brier") == approx(sk.brier_score_loss(LABELS[:, 0], probabilities))


@blocks("multiclass_auc", "multiclass_ap", "multiclass_probability")
def test_reference(block):
    rows = block.data[block.study["label"]], block.data[block.scores]
    if block.kind == "multiclass_probability":
        block.check(**fm.measure(*rows, ["brier", "log_loss"]))
    elif block.kind == "multiclass_ap":
        block.check(average_precision=fm.measure(*rows, "auprc", average=block.params["average"]))
    elif block.params["scheme"] == "ovr":
        block.check(auc=fm.measure(*rows, "roc_auc", average=block.params["average"]))
    else:
        pytest.skip("one against one is the drop-in's alone")


NAMES = list("abcde")
CONTAINERS = {
    "column-major": np.asfortranarray,
    "strided": lambda matrix: matrix.repeat(2, axis=1)[:, ::2],
    "big-endian": lambda matrix: matrix.astype(">f8"),
    "half": lambda matrix: matrix.astype(np.float16),
    "lists": np.ndarray.tolist,
    "pandas": lambda matrix: pd.DataFrame(matrix, columns=NAMES),
    "mixed pandas": lambda matrix: pd.DataFrame(matrix, columns=NAMES).convert_dtypes(),
    "polars": lambda matrix: pl.DataFrame(matrix, NAMES),
    "arrow": lambda matrix: pa.table(list(matrix.T), NAMES),
    "csr": sparse.csr_matrix,
    "coo": sparse.coo_array,
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_containers(container):
    wrap = CONTAINERS[container]
    expected = sk.roc_auc_score(LABELS, SCORES, average=None)
    assert fm.by_column(wrap(LABELS), wrap(SCORES))["roc_auc"].to_pylist() == approx(expected)
    assert fm.measure(wrap(LABELS), wrap(SCORES), "roc_auc", average="macro") == approx(expected.mean())
    assert fm.measure(CLASSES, wrap(SCORES), "accuracy") == approx(np.mean(SCORES.argmax(axis=1) == CLASSES))


def test_tables_are_paired_by_name():
    labels, scores = (pd.DataFrame(matrix, columns=NAMES) for matrix in (np.where(LABELS, "yes", "no"), SCORES))
    table = fm.by_column(labels[NAMES[::-1]], scores, pos_label="yes")
    assert table["group"].to_pylist() == NAMES
    assert table["roc_auc"].to_pylist() == approx(sk.roc_auc_score(LABELS, SCORES, average=None))
    data = pd.concat([labels.add_prefix("is_"), scores], axis=1)
    assert fm.by_column([f"is_{name}" for name in NAMES], NAMES, data=data, pos_label="yes").equals(table)


def test_listed_labels_may_be_spelled_like_columns():
    data, words = pd.DataFrame(SOFTMAX, columns=NAMES), [NAMES[code] for code in CLASSES]
    assert fm.measure(words, NAMES, "accuracy", data=data) == approx(np.mean(SOFTMAX.argmax(axis=1) == CLASSES))
    two_words = ["a" if flag else "rest" for flag in ONE_HOT[:, 0]]
    table = fm.by_column(two_words, ["a"], data=data, pos_label="a")
    assert table["roc_auc"].to_pylist() == approx([sk.roc_auc_score(ONE_HOT[:, 0], SOFTMAX[:, 0])])
    assert fm.by_column([0, 1], [0, 1], data=pd.DataFrame([[1, 2], [3, 1]]))["roc_auc"].to_pylist() == [1, 0]


@pytest.mark.parametrize("average", ["macro", "weighted", "micro", "samples"])
def test_every_spelling_with_every_average(average):
    labels, scores = LABELS[:12], np.clip(SCORES[:12], 0.05, 0.95)
    curves = {"micro": [(labels.ravel(), scores.ravel())], "samples": list(zip(labels, scores))}
    curves = curves.get(average, list(zip(labels.T, scores.T)))
    each = pd.DataFrame([fm.measure(*curve, SPELLINGS, on_undefined="nan") for curve in curves])
    shares = each.notna().mul(labels.sum(axis=0) if average == "weighted" else 1, axis=0)
    of_whole_rows = {
        "subset_accuracy": ((scores >= 0.5) == labels).all(axis=1).mean(),
        "subset_accuracy@threshold=0.625": ((scores >= 0.625) == labels).all(axis=1).mean(),
    }
    expected = approx(((each * shares).sum() / shares.sum()).to_dict() | of_whole_rows, nan_ok=True)
    assert fm.measure(labels, scores, SPELLINGS, average=average, on_undefined="nan") == expected
    with warnings.catch_warnings(action="ignore"):
        found = fm.interval(labels, scores, SPELLINGS, average=average, n_resamples=5, rng=0, on_undefined="nan")
    assert {key: interval.estimate for key, interval in found.items()} == expected


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
def test_every_spelling_with_an_at_takes_classes_as_labels(average):
    placed = [spelling for spelling in SPELLINGS if "@" in read_metric(spelling).key]
    as_labels = fm.measure(ONE_HOT, SOFTMAX, placed, average=average, on_undefined="nan")
    assert fm.measure(CLASSES, SOFTMAX, placed, average=average, on_undefined="nan") == approx(as_labels, nan_ok=True)


def test_every_spelling_at_the_best_class():
    plain = [each for each in SPELLINGS if read_metric(each).uses_call_threshold and not read_metric(each).over_classes]
    plain = [each for each in plain if not read_metric(each).needs_probabilities]
    called = SOFTMAX.argmax(axis=1)[:, None] == np.arange(WIDTH)
    for average in ("macro", "weighted", "micro"):
        options = {"average": average, "on_undefined": "nan"}
        assert fm.measure(CLASSES, SOFTMAX, plain, **options) == approx(fm.measure(ONE_HOT, called, plain, **options))


def test_a_tall_matrix_is_read_a_column_at_a_time(monkeypatch):
    monkeypatch.setattr(matrices, "BATCH_CELLS", ROWS)
    workers = read_labelled(LABELS, SCORES, Options(), vector_kind="shared").map(
        lambda batch: threading.current_thread()
    )
    assert workers == [threading.current_thread()] * WIDTH


def test_which_column_is_which_class():
    expected = sk.roc_auc_score(ONE_HOT, SOFTMAX, average=None)
    words, backwards = np.array(NAMES)[CLASSES], SOFTMAX[:, ::-1]
    for table in (
        fm.by_class(words, SOFTMAX),
        fm.by_class(words, backwards, classes=NAMES[::-1]).sort_by("group"),
        fm.by_class(words, pd.DataFrame(backwards, columns=NAMES[::-1])).sort_by("group"),
        fm.by_class(CLASSES + 1, SOFTMAX),
    ):
        assert table["roc_auc"].to_pylist() == approx(expected)
    present = CLASSES != 1
    table = fm.by_class(CLASSES[present], SOFTMAX[present], "roc_auc")
    assert table["n_pos"].to_pylist() == [12, 0, 12, 12, 12]


@pytest.mark.parametrize("names", [np.arange(1, 6), np.array(NAMES)], ids=["from 1", "words"])
def test_a_class_without_weight_keeps_its_column(names):
    weights = CLASSES != 4
    expected = sk.accuracy_score(CLASSES, SOFTMAX.argmax(axis=1), sample_weight=weights)
    assert fm.measure(names[CLASSES], SOFTMAX, "accuracy", sample_weight=weights) == approx(expected)
    with pytest.raises(fm.InputError, match="-1 only in rows that do not count"):
        fm.measure(CLASSES - 1, SOFTMAX, "accuracy", sample_weight=CLASSES != 0)


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("container", ["column-major", "lists", "polars", "csr"])
@pytest.mark.parametrize("levels", [2**62 + np.arange(3), np.array([-np.inf, 0, np.inf])], ids=["huge", "infinite"])
def test_the_best_class_of_extreme_scores(levels, container, direction):
    ranks = np.random.default_rng(0).integers(3, size=(ROWS, WIDTH))
    ranks[:2] = [[0], [2]]
    best = ranks.argmax(axis=1) if direction == "higher" else ranks.argmin(axis=1)
    assert fm.measure(best, CONTAINERS[container](levels[ranks]), "accuracy", direction=direction) == 1


def test_huge_integers_beside_floats_are_not_rounded():
    rows = [[2**53 + 1, 2.0**53], [2**53, 0.5]]
    assert fm.by_column([1, 0], rows, "roc_auc")["roc_auc"].to_pylist() == [1, 1]
    assert fm.measure([1, 1], [row[::-1] for row in rows], "accuracy", classes=[0, 1]) == 1


def test_decisions_alone_give_the_same_values():
    names = ["f1", "specificity", "npv", "mcc", "kappa", "balanced_accuracy", "cost:fp=1,fn=3"]
    beside_an_area = fm.measure(CLASSES, SOFTMAX, [*names, "roc_auc"], average="weighted")
    alone = fm.measure(CLASSES, SOFTMAX, names, average="weighted")
    assert alone == approx({name: beside_an_area[name] for name in names})
    assert alone["f1"] == approx(sk.f1_score(CLASSES, SOFTMAX.argmax(axis=1), average="weighted"))


@pytest.mark.parametrize("labels", [LABELS, sparse.csr_array(LABELS)], ids=["dense", "sparse"])
@pytest.mark.parametrize("average", [None, "macro"])
def test_a_matrix_of_labels_beside_one_score(labels, average):
    with pytest.raises(fm.InputError, match=r"y_true has shape \(60, 5\).*a column of scores for each"):
        fm.measure(labels, SCORES[:, 0], "roc_auc", average=average)


def test_a_label_of_one_class_is_left_out_with_one_warning():
    labels = LABELS.copy()
    labels[:, 0], labels[:, 3] = False, True
    others = labels[:, [1, 2, 4]], SCORES[:, [1, 2, 4]]
    for name, peer in (("roc_auc", sk.roc_auc_score), ("auprc", sk.average_precision_score)):
        with pytest.warns(fm.UndefinedMetricWarning, match="2 of 5 labels.*left out") as caught:
            assert fm.measure(labels, SCORES, name, average="macro") == approx(peer(*others))
        assert len(caught) == 1
    with pytest.raises(fm.InputError, match="2 of 5"):
        fm.measure(labels, SCORES, "roc_auc", average="macro", on_undefined="raise")
    for on_undefined, stand_in in (("warn", 0), ("nan", np.nan)):
        expected = sk.recall_score(labels, SCORES >= 0.5, average="macro", zero_division=stand_in)
        with warnings.catch_warnings(action="ignore"):
            assert fm.measure(labels, SCORES, "recall", average="macro", on_undefined=on_undefined) == approx(expected)


def test_a_class_that_is_neither_present_nor_called_does_not_count():
    scores, called = np.c_[SOFTMAX, np.zeros(ROWS)], SOFTMAX.argmax(axis=1)
    assert fm.measure(CLASSES, scores, "f1", average="macro") == approx(sk.f1_score(CLASSES, called, average="macro"))


@weighted
def test_a_missing_cell_is_dropped_from_its_own_label_only(route, weights):
    labels, scores = LABELS.astype(float), SCORES.copy()
    labels[3:9, 1] = scores[20:25, 4] = scores[4, 1] = np.nan
    kept = ~np.isnan(labels + scores)
    ones = np.ones(ROWS) if weights is None else weights
    expected = [sk.roc_auc_score(y[k], s[k], sample_weight=ones[k]) for y, s, k in zip(labels.T, scores.T, kept.T)]
    options = {"nan_policy": "omit", "sample_weight": weights}
    assert fm.by_column(labels, scores, **options)["roc_auc"].to_pylist() == approx(expected)
    pooled = sk.roc_auc_score(labels[kept], scores[kept], sample_weight=ones[kept.nonzero()[0]])
    assert fm.measure(labels, scores, "roc_auc", average="micro", **options) == approx(pooled)
    with pytest.raises(fm.InputError, match="y_true, column 1 has 6 missing .* row 3"):
        fm.by_column(labels, scores)


def test_a_missing_score_drops_a_multiclass_row():
    scores = SOFTMAX.copy()
    scores[0, 3] = np.nan
    result = fm.interval(CLASSES, scores, "accuracy", nan_policy="omit", n_resamples=20)
    assert (result.estimate, result.n_omitted) == (approx(np.mean(SOFTMAX.argmax(axis=1)[1:] == CLASSES[1:])), 1)
    for call in (fm.by_class, fm.class_confusion):
        with pytest.raises(fm.InputError, match="column 3 has 1 missing"):
            call(CLASSES, scores)


@pytest.mark.parametrize(
    ("labels", "scores", "metric", "average", "options"),
    [
        (LABELS, SCORES, "auprc", "macro", {}),
        (LABELS, SCORES, "f1", "weighted", {"threshold": [0.3, 0.1, 0.5, 0.4, 0.2]}),
        (LABELS, SCORES, "f1@best", "micro", {"sample_weight": WEIGHTS + 1}),
        (LABELS, SCORES, "roc_auc", "samples", {"sample_weight": WEIGHTS + 1}),
        (CLASSES, SOFTMAX, "mcc", None, {}),
        (CLASSES, SOFTMAX, "recall", "micro", {}),
        (CLASSES, SOFTMAX, "log_loss", None, {"sample_weight": WEIGHTS + 1}),
    ],
)
@pytest.mark.parametrize("cluster", [None, np.arange(ROWS) // 3], ids=["rows", "clusters"])
def test_a_resample_draws_rows_the_same_for_every_label(labels, scores, metric, average, options, cluster):
    given = Given(labels, {"y_score": scores}, Options(), cluster=cluster)
    units = units_of_matrix(read_scored(given, "y_score"), False)
    times = units.draw(read_plan(0.95, 12, False, 0, False).seeds())[:, units.of_row]
    weights = options.get("sample_weight", 1)

    def in_resamples(matrix):
        each = (options | {"sample_weight": weights * taken, "average": average} for taken in times)
        return np.array([fm.measure(labels, matrix, metric, on_undefined="nan", **given) for given in each])

    resampling = options | {"average": average, "n_resamples": 12, "rng": 0, "cluster": cluster, "method": "bootstrap"}
    found, other = fm.interval(labels, scores, metric, **resampling), np.roll(scores, 1, axis=0)
    assert found.estimate == fm.measure(labels, scores, metric, average=average, **options)
    assert [found.low, found.high] == approx(np.quantile(in_resamples(scores), [0.025, 0.975]))
    pair = fm.compare(labels, {"a": scores, "b": other}, metric, **resampling).pair("a", "b")
    assert [pair.low, pair.high] == approx(np.quantile(in_resamples(scores) - in_resamples(other), [0.025, 0.975]))


def test_a_cell_that_one_model_lacks_is_dropped_for_both():
    holed = np.where(np.eye(ROWS, WIDTH, dtype=bool), np.nan, SCORES)
    with pytest.warns(UserWarning, match="zero width"):
        result = fm.compare(LABELS, {"a": SCORES, "b": holed}, average="macro", nan_policy="omit", n_resamples=9)
    assert result.pair("a", "b").difference == 0


def test_stratified_resamples_keep_each_class():
    units = units_of_matrix(read_labelled(CLASSES, SOFTMAX, Options(), vector_kind="multiclass"), True)
    assert (units.draw(np.arange(9, dtype=np.uint64))[:, units.of_row] @ ONE_HOT.astype(int) == 12).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"average": None}, "'macro' or 'weighted' or 'micro' or 'samples'.*by_column"),
        ({"average": None}, r"single 2-D mask, pass y_true.ravel\(\)"),
        ({"average": None, "y_true": CLASSES}, "'macro' or 'weighted' or 'micro', or use fm.by_class"),
        ({"average": None, "y_true": LABELS[:, 0], "y_score": SCORES[:, :2]}, r"\[:, 1\]"),
        ({"average": "samples", "y_true": CLASSES}, "choose one of"),
        ({"y_score": SCORES.T}, "transposed"),
        ({"y_true": CLASSES, "y_score": SCORES.T}, "transposed"),
        ({"y_score": SCORES[:, :4]}, r"shape \(60, 5\), but y_score has shape \(60, 4\)"),
        ({"y_true": np.r_[CLASSES[1:], 5]}, "6 labels .* 5 columns"),
        ({"y_true": CLASSES, "classes": [0, 1, 2, 3, 9]}, "holds 4, but the classes"),
        ({"y_true": CLASSES, "classes": [0, 1, 2, 3]}, "name the class of each"),
        ({"y_true": CLASSES, "pos_label": 1}, "leave it out"),
        ({"y_true": CLASSES, "threshold": 0.3}, "f1@threshold=0.3"),
        ({"y_true": CLASSES, "metrics": "net_benefit"}, "net_benefit@threshold"),
        ({"y_true": LABELS * np.arange(1, 6)}, "labels"),
        ({"y_true": np.where(LABELS, 1, [0, 0, 0, 0, -1])}, "3 labels"),
        ({"classes": range(5)}, "a class per row"),
        ({"threshold": [0.5, 0.5]}, "2 values for 5 columns"),
        ({"y_true": LABELS[:, 0], "y_score": SCORES[:, 0]}, "average is for a matrix"),
        ({"sample_weight": WEIGHTS[1:]}, "60 rows"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(fm.InputError, match=message):
        fm.measure(**{"y_true": LABELS, "y_score": SCORES, "metrics": "roc_auc", "average": "macro"} | changes)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "shape",
    [lambda z: z, special.expit, lambda z: z.round(3), lambda z: np.maximum(z, 0), lambda z: special.expit(9 * z - 30)],
    ids=["logits", "probabilities", "tied", "half zeros", "tiny"],
)
def test_rare_positives(dtype, shape, monkeypatch):
    monkeypatch.setattr(matrices, "BATCH_CELLS", 1 << 18)
    rng = np.random.default_rng(1)
    labels = rng.random((30_000, 10)) < np.linspace(0.0002, 0.01, 10)
    scores = shape(rng.normal(size=labels.shape) + 2 * labels).astype(dtype)
    for name, peer in (("roc_auc", sk.roc_auc_score), ("auprc", sk.average_precision_score)):
        expected = peer(labels, scores.astype(float), average=None)
        assert fm.by_column(labels, scores, name)[name].to_pylist() == approx(expected, rel=1e-12)
        pooled = fm.measure(labels.ravel(), -scores.ravel(), name, direction="lower")
        assert pooled == approx(peer(labels.ravel(), scores.ravel().astype(float)), rel=1e-12)


@pytest.mark.parametrize("shape", [lambda z: z, special.expit, lambda z: z.round(4)], ids=["logits", "risks", "tied"])
def test_rare_negatives(shape):
    rng = np.random.default_rng(2)
    labels = rng.random(300_000) > 0.004
    scores = shape(rng.normal(size=len(labels)) + 2 * labels)
    found = fm.measure(labels, scores, ["roc_auc", "auprc"])
    assert found["roc_auc"] == approx(sk.roc_auc_score(labels, scores), rel=1e-12)
    assert found["auprc"] == approx(sk.average_precision_score(labels, scores), rel=1e-12)
    assert fm.roc_auc(labels, -scores, direction="lower") == approx(found["roc_auc"], rel=1e-12)


def test_no_value_depends_on_the_threads(monkeypatch):
    """Positives are about as rare as the rare route asks, so other batches would take other routes."""
    monkeypatch.setattr(matrices, "BATCH_CELLS", 1 << 16)
    rng = np.random.default_rng(0)
    labels = rng.random((40_000, 64)) < rng.choice([0.002, 0.018], 64)
    scores = rng.random(labels.shape, np.float32)
    try:
        fm.set_num_threads(1)
        alone = fm.by_column(labels, scores)
        fm.set_num_threads(8)
        assert fm.by_column(labels, scores).equals(alone)
    finally:
        fm.set_num_threads(None)


def named(matrix):
    return {f"c{column}": values for column, values in enumerate(np.ascontiguousarray(matrix.T))}


def in_chunks(columns):
    table = pa.table(columns)
    return pa.concat_tables([table[:7], table[7:]])


@pytest.mark.parametrize("table", [pa.table, pa.record_batch, in_chunks, pl.DataFrame])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i1"])
def test_a_table_of_one_type_is_read_as_its_array(table, dtype):
    scores = (10 * SCORES).astype(dtype)
    found = fm.by_column(table(named(LABELS)), table(named(scores)), "roc_auc")
    assert found["group"].to_pylist() == list(named(scores))
    assert found["roc_auc"].to_pylist() == approx(sk.roc_auc_score(LABELS, scores, average=None))


def test_a_null_in_a_table_of_one_type_belongs_to_its_own_column():
    is_null = np.arange(ROWS) == 3
    labels = pa.table(named(LABELS) | {"c1": pa.array(LABELS[:, 1], mask=is_null)})
    scores = pa.table(named(SCORES) | {"c2": pa.array(SCORES[:, 2], mask=is_null)})
    with pytest.raises(fm.InputError, match=r"column 'c1' has 1 missing value .* row 3"):
        fm.by_column(labels, scores)
    expected = sk.roc_auc_score(LABELS, SCORES, average=None)
    expected[1:3] = sk.roc_auc_score(LABELS[~is_null, 1:3], SCORES[~is_null, 1:3], average=None)
    assert fm.by_column(labels, scores, nan_policy="omit")["roc_auc"].to_pylist() == approx(expected)


def test_each_column_of_a_table_spells_its_labels_in_its_own_way():
    labels = named(LABELS.astype(int)) | {"c1": np.where(LABELS[:, 1], 1, -1)}
    found = fm.measure(pa.table(labels), SCORES, "roc_auc", average="macro")
    assert found == approx(sk.roc_auc_score(LABELS, SCORES))
    with pytest.raises(fm.InputError, match="column 'c3' holds"):
        fm.measure(pa.table(labels | {"c3": np.arange(ROWS)}), SCORES, "roc_auc", average="macro")


def test_a_series_of_thresholds_is_paired_by_its_index():
    scores = pd.DataFrame(named(SCORES))
    thresholds = pd.Series([0.2, 0.4, 0.5, 0.6, 0.9], scores.columns)
    expected = sk.recall_score(LABELS, thresholds.to_numpy() <= SCORES, average=None)
    for given in (thresholds[::-1], thresholds.reset_index(drop=True)):
        assert fm.by_column(LABELS, scores, "recall", given)["recall"].to_pylist() == approx(expected)


def test_classes_of_mixed_types_have_a_confusion_table():
    table = fm.class_confusion(["a", "a"], [[0.9, 0.1], [0.2, 0.8]], classes=["a", 1])
    assert table.to_pydict() == {"actual": ["a", "1"], "a": [1, 0], "1": [1, 0]}


@pytest.mark.skipif(not hasattr(pl, "Int128"), reason="this Polars has no 128-bit integers")
def test_integers_of_128_bits():
    scores = (10 * SCORES).astype(int)
    frame = pl.DataFrame(named(scores)).cast(pl.Int128)
    expected = sk.roc_auc_score(LABELS, scores, average=None)
    assert fm.by_column(LABELS, frame)["roc_auc"].to_pylist() == approx(expected)
    assert fm.roc_auc(LABELS[:, 0], frame["c0"]) == approx(expected[0])
