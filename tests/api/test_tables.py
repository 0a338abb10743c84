import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from pytest import approx
from sklearn import metrics as sk

import fastmetrics as fm
from fastmetrics.data import matrices
from tests.oracles import exact as oracle
from tests.reference import blocks
from tests.strategies import cases, sample


def assert_groups(table, case, groups, threshold):
    kept = groups if case.weights is None else groups[case.weights > 0]
    assert table["group"].to_pylist() == sorted(set(kept.tolist()))
    for found in table.to_pylist():
        inside = groups == found["group"]
        weights = None if case.weights is None else case.weights[inside]
        rows = oracle.rows_of(case.labels[inside], case.scores[inside], weights, case.direction)
        tp, fp, tn, fn = oracle.cells(rows, case.sign * threshold)
        both = tp + fn and tn + fp
        expected = {
            "n_pos": tp + fn,
            "n_neg": tn + fp,
            "roc_auc": oracle.roc_auc(rows) if both else np.nan,
            "ks": oracle.ks(rows) if both else np.nan,
            "auprc": oracle.average_precision(rows) if tp + fn else np.nan,
            "precision": tp / (tp + fp) if tp + fp else np.nan,
            "tnr": tn / (tn + fp) if tn + fp else np.nan,
        }
        assert [found[name] for name in expected] == approx([*map(float, expected.values())], abs=1e-14, nan_ok=True)


NAMES = ["roc_auc", "ks", "auprc", "precision", "tnr"]


@given(cases(both_classes=False))
def test_groups_equal_a_loop(route, case):
    groups, threshold = np.random.default_rng(0).integers(-2, 3, len(case.labels)), case.scores[0].item()
    assert_groups(fm.by_group(*case[:2], groups, NAMES, threshold, **case.options), case, groups, threshold)


LABELS, SCORES = sample(90)
CODES = np.arange(90) % 3


@pytest.mark.parametrize(
    "keys",
    [["c", "a", "乙"], [10**15, -4, 7], [2**64 - 1, 2**64 - 3, 2**64 - 2], [0.5, 0.0, -1.0], [127, -128, 0]],
)
@pytest.mark.parametrize("wrap", [np.array, pd.Categorical, list])
def test_kinds_of_key(keys, wrap):
    table = fm.by_group(LABELS, SCORES, wrap([keys[code] for code in CODES]), ["brier", "log_loss"])
    assert table["group"].to_pylist() == sorted(keys)
    for row in table.to_pylist():
        rows = (array[keys.index(row["group"]) == CODES] for array in (LABELS, SCORES))
        labels, scores = rows
        assert (row["brier"], row["log_loss"]) == approx(
            (sk.brier_score_loss(labels, scores), sk.log_loss(labels, scores))
        )


def test_group_auc_leaves_out_groups_of_one_class():
    labels, scores, groups = [1, 0, 1, 1, 0, 0, 1], [2, 1, 1, 3, 2, 4, 9], list("aabbbbc")
    for weighting, expected in (("rows", (2 + 4 / 4) / 6), ("positives", (1 + 2 / 4) / 3), ("uniform", 1.25 / 2)):
        assert fm.group_auc(labels, scores, groups, weighting) == approx(expected)
    with pytest.warns(fm.UndefinedMetricWarning, match="no group"):
        assert fm.group_auc(labels, scores, labels) == 0.5
    with pytest.raises(fm.InputError, match="undefined for 'c'"):
        fm.by_group(labels, scores, groups, on_undefined="raise")
    with pytest.raises(fm.InputError, match="groups has 1 missing"):
        fm.by_group(labels, scores, [None, *groups[1:]])


@pytest.mark.parametrize("wrap", [np.array, pd.DataFrame, lambda m: pa.table(list(m.T), list("abcdefg"))])
def test_by_column(wrap, monkeypatch):
    monkeypatch.setattr(matrices, "BATCH_CELLS", 200)
    matrix, weights = np.random.default_rng(0).random((90, 7)).round(1), CODES
    matrix[5:7, 1] = matrix[:, 2:5] = np.nan
    with pytest.raises(fm.InputError, match="column (1|'b') has 2 missing .* row 5"):
        fm.by_column(LABELS, wrap(matrix))
    table = fm.by_column(LABELS, wrap(matrix), sample_weight=weights, nan_policy="omit")
    expected = [
        sk.roc_auc_score(LABELS[kept], column[kept], sample_weight=weights[kept]) if kept.any() else np.nan
        for column, kept in zip(matrix.T, ~np.isnan(matrix.T))
    ]
    assert table["roc_auc"].to_pylist() == approx(expected, nan_ok=True)


def test_columns_keep_their_own_types():
    data = {"y": [1, 0], "big": np.array([2**60 + 1, 2**60]), "small": np.array([0.7, 0.8], "f4")}
    table = fm.by_column("y", ["big", "small"], ["roc_auc", "recall"], 0.7, data=data)
    assert table.drop_columns(["n_pos", "n_neg"]).to_pydict() == {
        "group": ["big", "small"],
        "roc_auc": [1, 0],
        "recall": [1, 1],
    }


@blocks("group_auc")
def test_reference(block):
    data = block.all_data
    rows = fm.by_group("y", block.scores[0], block.params["by"], data=data).to_pylist()
    (row,) = (row for row in rows if row["group"] == block.params["group"])
    block.check(auc=row["roc_auc"], n_pos=row["n_pos"], n_neg=row["n_neg"])


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "i8", "u8"])
def test_integer_keys_at_the_ends_of_their_type(dtype):
    limits = np.iinfo(dtype)
    for distinct in ([limits.min, limits.min + 200], [limits.max - 200, limits.max]):
        keys = np.array(distinct * 60, dtype)
        assert fm.by_group([1, 1, 0, 0] * 30, range(120), keys)["group"].to_pylist() == distinct
