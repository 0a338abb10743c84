"""`screen` against scikit-learn and SciPy, and sparse scores against the same scores made dense."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse, stats
from sklearn.metrics import roc_auc_score

import fastmetrics as fm
from fastmetrics import tuning
from fastmetrics.data import classified, matrices
from fastmetrics.data import sparse as sparse_input
from fastmetrics.engine.compiled import transposition
from tests.oracles.rank_sums import is_summed, permutation_p_value, screen_p_value

FIGURES = ("roc_auc", "p_value", "p_adjusted")


@pytest.fixture(autouse=True)
def many_batches(monkeypatch):
    monkeypatch.setattr(sparse_input, "BATCH_ENTRIES", 70)
    monkeypatch.setattr(transposition, "ENTRIES_PER_COUNT", 1)
    monkeypatch.setattr(classified, "BATCH_ENTRIES", 130)
    monkeypatch.setattr(matrices, "BATCH_CELLS", 300)
    monkeypatch.setattr(tuning, "TASK_ROWS", 32)


def markers(dtype="f8"):
    """Ties and both signs, with columns that are empty, constant and full."""
    rng = np.random.default_rng(0)
    matrix = rng.normal(0, 3, (60, 11)).round(1) * (rng.random((60, 11)) < 0.4)
    matrix[:, [0, 5, 10]] = 0
    matrix[:, 3] = 2
    matrix[:, 4] = rng.normal(0, 9, 60)
    if np.dtype(dtype).kind in "ub":
        matrix = np.abs(matrix)
    return rng.integers(3, size=60), matrix.astype(dtype)


def by_peers(classes, matrix):
    tables = []
    for label in np.unique(classes):
        rows = []
        for column in matrix.astype(float).T:
            scores = column[~np.isnan(column)]
            inside = classes[~np.isnan(column)] == label
            rows.append((roc_auc_score(inside, scores), screen_p_value(inside, scores)))
        areas, p_values = np.transpose(rows)
        tables.append([areas, p_values, stats.false_discovery_control(p_values)])
    return np.concatenate(tables, axis=1)


def figures(table):
    return np.array([table[name].to_numpy() for name in FIGURES])


def untidy(matrix, kind):
    """Unsorted, with int64 indices, stored zeros of both signs, and every cell split in two entries."""
    lines = matrix if kind is sparse.csr_array else matrix.T
    rng = np.random.default_rng(1)
    indices = [rng.permutation(np.tile(np.flatnonzero((x != 0) | (rng.random(len(x)) < 0.3)), 2)) for x in lines]
    values = np.concatenate([line[at] / 2 for line, at in zip(lines, indices)])
    result = kind((values, np.concatenate(indices), np.cumsum([0, *map(len, indices)])), shape=matrix.shape)
    for array in (result.data, result.indices, result.indptr):
        array.flags.writeable = False
    return result


CONTAINERS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "pandas": pd.DataFrame,
    "arrow": lambda matrix: pa.table({str(index): column for index, column in enumerate(matrix.T)}),
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
    "coo": sparse.coo_array,
    "lil": sparse.lil_matrix,
    "untidy csr": lambda matrix: untidy(matrix, sparse.csr_array),
    "untidy csc": lambda matrix: untidy(matrix, sparse.csc_array),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_matches_the_peers_with_and_without_gaps(container):
    classes, matrix = markers()
    np.testing.assert_allclose(figures(fm.screen(classes, CONTAINERS[container](matrix))), by_peers(classes, matrix))
    matrix[[7, 9, 30], [6, 6, 8]] = np.nan
    given = CONTAINERS[container](matrix)
    with pytest.raises(fm.InputError, match="column '?6'? has 2 missing values.*row 7"):
        fm.screen(classes, given)
    table = fm.screen(np.ma.MaskedArray(classes, np.arange(60) < 8), given, nan_policy="omit")
    np.testing.assert_allclose(figures(table), by_peers(classes[8:], matrix[8:]))
    assert table.schema.metadata[b"n_omitted"] == b"8"


@pytest.mark.parametrize("dtype", ["f4", "i1", "i8", "u4", "u8", "?"])
@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.long(keep=3)
def test_types_and_directions(dtype, direction):
    classes, matrix = markers(dtype)
    expected = by_peers(classes, matrix.astype(float) * (1 if direction == "higher" else -1))
    for given in (matrix, sparse.csr_matrix(matrix)):
        np.testing.assert_allclose(figures(fm.screen(classes, given, direction=direction)), expected, atol=1e-14)


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("sign", [1, -1])
def test_values_of_one_sign(direction, sign):
    classes, matrix = markers()
    matrix = sign * np.abs(matrix)
    expected = by_peers(classes, matrix if direction == "higher" else -matrix)
    np.testing.assert_allclose(figures(fm.screen(classes, sparse.csc_array(matrix), direction=direction)), expected)


@pytest.mark.parametrize("container", ["rows", "csr"])
@pytest.mark.parametrize("values", [(1, 1, 1), (1, 2, 3), (-1, -2, -3)])
def test_one_of_three_cells_in_a_small_class(container, values, engine):
    column = np.zeros((5000, 1))
    column[[0, 100, 200], 0] = values
    table = fm.screen(np.arange(5000) < 50, CONTAINERS[container](column))
    np.testing.assert_allclose(table["p_value"], stats.hypergeom.sf(0, 5000, 3, 50), rtol=1e-3)


UNTIED = {
    "flags": lambda rng, shape: np.ones(shape),
    "counts": lambda rng, shape: rng.geometric(0.7, shape),
    "measurements": lambda rng, shape: -rng.random(shape),
    "signs": lambda rng, shape: rng.choice([-1, 1], shape),
    "both sides": lambda rng, shape: rng.normal(size=shape),
}


@pytest.mark.parametrize("kind", UNTIED)
@pytest.mark.parametrize("tie", [0, 7.5])
def test_tails_against_all_shuffles(kind, tie, engine):
    rng = np.random.default_rng(4)
    inside = np.arange(150) < 12
    shape = (150, 25)
    filled = rng.random(shape) < np.where(inside[:, None], rng.random(25), rng.random(25) * 0.3)
    matrix = tie + filled * UNTIED[kind](rng, shape)
    summed = [is_summed(inside, column) for column in matrix.T]
    found = fm.screen(inside, matrix, pos_label=True)["p_value"].to_numpy()
    np.testing.assert_allclose(found, [screen_p_value(inside, column) for column in matrix.T], rtol=1e-4)
    ratios = found[summed] / [permutation_p_value(inside, column) for column in matrix.T[summed]]
    assert len(ratios) > 5
    if kind in ("flags", "signs"):
        np.testing.assert_allclose(ratios, 1, rtol=1e-4)
    assert ratios.min() > 0.8
    assert np.median(ratios) < 3


@pytest.mark.parametrize("kind", UNTIED)
def test_large_classes_and_strong_markers(kind, engine):
    rng = np.random.default_rng(5)
    inside = np.arange(3000) < 300
    shape = (3000, 6)
    filled = rng.random(shape) < np.where(inside[:, None], [0, 0.02, 0.15, 0.5, 0.9, 1], [0.3, 0.2, 0.05, 0.1, 0.02, 0])
    matrix = filled * (UNTIED[kind](rng, shape) + inside[:, None] * (kind == "both sides"))
    found = fm.screen(inside, sparse.csc_array(matrix), pos_label=True)["p_value"]
    np.testing.assert_allclose(found, [screen_p_value(inside, each) for each in matrix.T], rtol=1e-4, atol=1e-290)


@pytest.mark.parametrize("kind", UNTIED)
def test_noise_makes_no_more_discoveries_than_it_may(kind, monkeypatch):
    monkeypatch.undo()  # batches of the usual size
    rng = np.random.default_rng(6)
    classes = np.repeat(np.arange(5), [3, 20, 100, 877, 1000])
    families = []
    for filled in (0.001, 0.005, 0.03, 0.2):
        matrix = (rng.random((2000, 1000)) < filled) * UNTIED[kind](rng, (2000, 1000))
        _, p_values, adjusted = figures(fm.screen(classes, sparse.csc_array(matrix))).reshape(3, 5, -1)
        assert np.mean(p_values <= 0.01) <= 0.015
        families += list(adjusted.min(axis=1) <= 0.05)
    assert sum(families) <= 3


def test_tensors():
    torch = pytest.importorskip("torch")
    classes, matrix = markers("f4")
    table = fm.screen(torch.from_numpy(classes), torch.from_numpy(matrix).requires_grad_())
    np.testing.assert_allclose(figures(table), by_peers(classes, matrix))


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
def test_a_matrix_without_entries(kind):
    assert figures(fm.screen([0, 1, 1], kind((3, 2)))).tolist() == [[0.5] * 4, [1] * 4, [1] * 4]
    assert fm.by_column([0, 1, 1], kind((3, 2)), "roc_auc")["roc_auc"].to_pylist() == [0.5, 0.5]


def test_more_classes_than_a_byte_holds():
    classes = np.arange(600) % 300
    scores = np.random.default_rng(2).permutation(600)
    rank_sums = np.bincount(classes, scores + 1)
    np.testing.assert_allclose(fm.screen(classes, scores[:, None])["roc_auc"], (rank_sums - 3) / (2 * 598))


def test_names_order_and_one_class():
    data = {"kind": ["T", "B", "T", "NK"], "a": [1, 2, 3, 4], "b": [0.5, 0.1, 0.7, 0.2]}
    table = fm.screen("kind", ["b", "a"], data=data)
    assert table.column_names == ["class", "column", *FIGURES]
    assert table["class"].to_pylist() == ["B", "B", "NK", "NK", "T", "T"]
    assert table["column"].to_pylist() == ["b", "a"] * 3
    assert fm.screen("kind", ["b", "a"], data=data, pos_label="T").equals(table.slice(4))
    assert fm.screen("kind", ["b", "a"], data=data, names=["x", "x"])["column"].to_pylist() == ["x"] * 6


def test_an_undefined_test_is_left_out_of_its_family():
    matrix = np.array([[1, np.nan], [2, np.nan], [3, 1], [4, 2]])
    with pytest.warns(fm.UndefinedMetricWarning, match="2 of 4 tests"):
        table = fm.screen([0, 0, 1, 1], matrix, nan_policy="omit")
    p_value = stats.mannwhitneyu([1, 2], [3, 4], method="asymptotic").pvalue
    np.testing.assert_allclose(table["p_adjusted"], [p_value, np.nan] * 2)
    assert np.isnan(figures(fm.screen([0] * 4, matrix[:, :1], on_undefined="nan"))).all()
    with pytest.raises(fm.InputError, match="class 0 in column 1"):
        fm.screen([0, 0, 1, 1], matrix, nan_policy="omit", on_undefined="raise")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"classes": [0, 1]}, "transposed"),
        ({"classes": [0, None, 1]}, "classes has 1 missing"),
        ({"classes": [None] * 3, "nan_policy": "omit"}, "no rows left"),
        ({"names": ["a"]}, "names has 1"),
        ({"pos_label": 5}, "pos_label is 5"),
        ({"sample_weight": [1, 2, 3]}, "counts rows"),
        ({"direction": "up"}, "direction"),
        ({"matrix": [1, 2, 3]}, "shape"),
        ({"matrix": [["a"], ["b"], ["c"]]}, "numbers are needed"),
        ({"matrix": sparse.csr_array(np.ones((3, 2), complex))}, "real numbers"),
        ({"matrix": sparse.csr_array(([1.0], [2], [0, 1, 1, 1]), shape=(3, 2))}, "do not fit"),
        ({"matrix": sparse.csc_array(([1.0], [3], [0, 1, 1]), shape=(3, 2))}, "do not fit"),
        ({"classes": np.arange(20_000), "matrix": sparse.csr_array((20_000, 20_000))}, "the most in one table"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(fm.InputError, match=message):
        fm.screen(**{"classes": [0, 1, 1], "matrix": np.ones((3, 2))} | change)


METRICS = ["roc_auc", "average_precision", "f1", "ks", "eer", "f1@best", "precision@k=20", "recall@fpr=0.3"]


def assert_same_tables(first, second):
    assert first.schema == second.schema
    np.testing.assert_allclose(first.to_pandas(), second.to_pandas(), atol=1e-12)


@pytest.mark.parametrize("container", ["csr", "csc", "untidy csr"])
@pytest.mark.parametrize("labels", ["shared", "dense", "sparse", "zero is positive", "multiclass"])
def test_sparse_scores_equal_dense_ones_and_are_not_filled_in(container, labels, monkeypatch):
    classes, scores = markers()
    flags = (np.random.default_rng(3).random(scores.shape) < 0.3).astype(float)
    gap = np.arange(60) == 5
    truth, options = {
        "shared": (np.ma.MaskedArray(classes == 1, gap), {"nan_policy": "omit", "direction": "lower", "threshold": 0}),
        "dense": (flags, {"threshold": np.linspace(-1, 1, 11)}),
        "sparse": (untidy(flags, sparse.csc_array), {"threshold": 0.5}),
        "zero is positive": (sparse.csr_array(flags), {"pos_label": 0, "threshold": 1.5}),
        "multiclass": (np.arange(60) % 11, {"from_logits": False}),
    }[labels]
    metrics = [name for name in METRICS if name != "f1" or labels != "multiclass"]
    tabulate = fm.by_class if labels == "multiclass" else fm.by_column
    averages = [] if labels == "shared" else ["macro", "weighted", "micro"]

    def results(matrix):
        means = [fm.measure(truth, matrix, metrics, average=each, on_undefined="nan", **options) for each in averages]
        return tabulate(truth, matrix, metrics, **options), means

    table, means = results(scores)
    monkeypatch.delattr(matrices.SparseMatrix, "read")
    sparse_table, sparse_means = results(CONTAINERS[container](scores))
    assert_same_tables(sparse_table, table)
    assert sparse_means == [pytest.approx(each) for each in means]


@pytest.mark.parametrize("weights", [None, np.linspace(0, 2, 60)])
def test_sparse_probabilities_with_gaps_and_weights(weights):
    _, scores = markers()
    scores = np.abs(scores) / 50
    scores[3, 6] = np.nan
    flags = np.random.default_rng(3).random(scores.shape) < 0.3
    metrics = ["roc_auc", "brier", "log_loss", "accuracy"]
    options = {"threshold": 0.02, "nan_policy": "omit", "sample_weight": weights}
    given = sparse.csr_array(scores)
    assert_same_tables(fm.by_column(flags, given, metrics, **options), fm.by_column(flags, scores, metrics, **options))
    expected = fm.measure(flags, scores, metrics, average="micro", **options)
    assert fm.measure(flags, given, metrics, average="micro", **options) == pytest.approx(expected)
    with pytest.raises(fm.InputError, match="column 6 has 1 missing value.*row 3"):
        fm.by_column(flags, given)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, sparse.csc_array])
def test_an_ignored_class_is_neither_screened_nor_among_the_rest(container):
    rng = np.random.default_rng(0)
    classes, matrix = rng.choice(["B", "T", "NK", "doublet"], 80), rng.poisson(1.0, (80, 3)).astype(float)
    table = fm.screen(classes, container(matrix), ignore_index="doublet").to_pydict()
    kept = classes != "doublet"
    assert sorted(set(table["class"])) == ["B", "NK", "T"]
    expected = [roc_auc_score(classes[kept] == c, matrix[kept, j]) for c, j in zip(table["class"], table["column"])]
    assert table["roc_auc"] == pytest.approx(expected)
