import enum
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastmetrics as fm
from tests.api.test_known_pitfalls import LABELS, RANKS
from tests.columns import read_columns

SCORES, AUC = RANKS / 8, 11 / 16
WORDS = np.where(LABELS, "fraud", "legit")


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


CONTAINERS = {
    "list": lambda a: a.tolist(),
    "tuple": lambda a: tuple(a.tolist()),
    "column": lambda a: a[:, None],
    "nested list": lambda a: a[:, None].tolist(),
    "strided": lambda a: a.repeat(2)[::2],
    "read-only": read_only,
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "objects": lambda a: a.astype(object),
    "masked": np.ma.array,
    "arrow": pa.array,
    "arrow slice": lambda a: pa.array(np.concatenate([a[::-1][:3], a, a])).slice(3, 8),
    "arrow chunks": lambda a: pa.chunked_array([a[:3], a[:0], a[3:]]),
    "arrow dictionaries": lambda a: pa.chunked_array([pa.array(part).dictionary_encode() for part in (a[:1], a[1:])]),
    "pandas": lambda a: pd.Series(a, index=range(8, 0, -1)),
    "pandas nullable": lambda a: pd.Series(a).convert_dtypes(),
    "pandas arrow": lambda a: pd.Series(a).convert_dtypes(dtype_backend="pyarrow"),
    "pandas category": lambda a: pd.Series(a, dtype="category"),
    "pandas frame": pd.DataFrame,
    "polars": pl.Series,
    "polars frame": lambda a: pl.DataFrame({"x": a}),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_containers(container):
    wrap = CONTAINERS[container]
    for labels in (LABELS, LABELS == 1, LABELS * 2.0 - 1):
        assert fm.roc_auc(wrap(labels), wrap(SCORES), sample_weight=wrap(np.full(8, 2))) == AUC
    assert fm.roc_auc(wrap(WORDS), wrap(RANKS), pos_label="fraud") == AUC


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "u8", "f2", "f4", "g"])
def test_numeric_types(dtype):
    assert fm.roc_auc(LABELS.astype(dtype), RANKS.astype(dtype)) == AUC


def test_unusual_labels_and_scores():
    outcome = enum.Enum("outcome", "well ill")
    assert fm.roc_auc([outcome(label + 1) for label in LABELS], SCORES, pos_label=outcome.ill) == AUC
    assert fm.roc_auc(pl.Series(WORDS).cast(pl.Categorical), SCORES, pos_label="fraud") == AUC
    assert fm.roc_auc(pd.Categorical(WORDS, ["unused", "legit", "fraud"]), SCORES, pos_label="fraud") == AUC
    assert fm.roc_auc([0.0, -0.0, 1.0], [1, 2, 3]) == fm.roc_auc([0.0, -0.0, 1.0], [3, 2, 1], pos_label=0) == 1
    assert fm.roc_auc(LABELS, LABELS == 1) == 1
    assert fm.recall([1, 0], pa.array([Decimal("0.35"), Decimal("0.10")]), 0.35, direction="lower") == 1


@pytest.mark.parametrize("table", [dict, pa.table, pd.DataFrame, pl.DataFrame])
def test_columns_by_name(table):
    data = table({"y": LABELS, "s": SCORES, "w": np.ones(8)})
    assert fm.roc_auc("y", "s", data=data, sample_weight="w") == AUC
    with pytest.raises(fm.InputError, match="no column named 'risk'.*'y', 's', 'w'"):
        fm.roc_auc("y", "risk", data=data)


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    logits = torch.tensor(RANKS / 2 + 6, dtype=torch.bfloat16, requires_grad=True)
    assert fm.roc_auc(torch.tensor(LABELS), logits[:, None]) == AUC
    for dtype in (torch.bfloat16, torch.float16):
        scores = torch.linspace(0.2, 0.8, 600).to(dtype)
        for threshold in np.linspace(0.25, 0.75, 41).tolist():
            assert fm.confusion_matrix(np.ones(600), scores, threshold).tp == (scores >= threshold).sum()


def test_numbers_are_neither_copied_nor_changed():
    scores = SCORES.copy()
    for given in (scores, pa.array(scores), pd.Series(scores, copy=False)):
        assert np.shares_memory(read_columns(LABELS, given).scores, scores)
        fm.evaluate(LABELS, given, sample_weight=given)
    np.testing.assert_array_equal(scores, SCORES)


HOLES = [5 / 8, 2 / 8, 7 / 8, 4 / 8, 1 / 8, None, None, 0.0]


@pytest.mark.parametrize(
    "scores",
    [
        HOLES,
        np.array(HOLES, float),
        np.ma.array(SCORES, mask=[hole is None for hole in HOLES]),
        pa.array(HOLES),
        pa.array(HOLES).dictionary_encode(),
        pa.array(HOLES).dictionary_encode(null_encoding="encode"),
        pd.Series(HOLES, dtype="Float64"),
        pl.Series(HOLES),
    ],
)
def test_missing_scores(scores):
    with pytest.raises(fm.InputError, match="y_score has 2 missing values .*NaN.* row 5 .*nan_policy='omit'"):
        fm.roc_auc(LABELS, scores)
    result = fm.evaluate(LABELS, scores, nan_policy="omit")
    assert (result.roc_auc, result.n_omitted) == (7 / 8, 2)


@pytest.mark.parametrize("wrap", [list, pd.Categorical, lambda words: pd.Series(words, dtype=object)])
def test_missing_text_is_no_label(wrap):
    labels = wrap(["a", float("nan"), "b", "a"])
    assert fm.curve(labels, [3, 9, 1, 2], pos_label="a", nan_policy="omit").n_omitted == 1


@pytest.mark.parametrize("function", [fm.roc_auc, fm.average_precision, fm.evaluate, fm.curve, fm.confusion_matrix])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y_true": np.r_[LABELS[:7], 2]}, r"3 labels \(0, 1, 2\)"),
        ({"y_true": np.r_[LABELS[:7], -1]}, "3 labels"),
        ({"y_true": SCORES, "y_score": LABELS}, "swapped"),
        ({"y_true": np.r_[LABELS[:7], np.nan]}, "y_true has 1 missing value"),
        ({"y_true": LABELS + 1}, "labels 1, 2; pass pos_label"),
        ({"y_true": pd.Categorical(WORDS)}, "'fraud', 'legit'; pass pos_label"),
        ({"y_true": WORDS, "pos_label": "Fraud"}, "pass one of them"),
        ({"pos_label": 256}, "pass one of them"),
        ({"pos_label": [1]}, "one label"),
        ({"y_true": LABELS[:7]}, "7 rows but y_score has 8"),
        ({"y_true": [], "y_score": []}, "no rows"),
        ({"y_true": LABELS[:0], "y_score": SCORES[:0]}, "no rows"),
        ({"y_score": [None] * 8, "nan_policy": "omit"}, "no rows left"),
        ({"y_score": SCORES.astype(str)}, "text such as '0.625'"),
        ({"y_score": SCORES + 1j}, "real numbers"),
        ({"y_score": 0.5}, "single float"),
        ({"y_score": "risk"}, "data="),
        ({"y_score": [[1], [1, 2]]}, "one value per row"),
        ({"y_score": [2**60 + 1, *[0.5] * 7]}, "exactly"),
        ({"y_score": np.c_[1 - SCORES, SCORES]}, r"\[:, 1\]"),
        ({"y_score": pd.DataFrame(np.c_[1 - SCORES, SCORES])}, r"\[:, 1\]"),
        ({"sample_weight": [1, 1, 3, 1, -2, 1, 1, 1]}, "negative .* -2"),
        ({"sample_weight": [np.nan] + [1] * 7}, "sample_weight has 1 missing value .*NaN"),
        ({"sample_weight": [np.inf] + [1] * 7}, "infinite"),
        ({"sample_weight": [1e308] * 8}, "rescale"),
        ({"sample_weight": [0] * 8}, "zero everywhere"),
        ({"sample_weight": [1]}, "sample_weight has 1"),
        ({"direction": "auto"}, "'higher', 'lower'"),
        ({"nan_policy": "drop"}, "'raise', 'omit'"),
        ({"on_undefined": 0}, "'warn', 'nan', 'raise'"),
    ],
)
def test_bad_input(function, arguments, message):
    with pytest.raises(fm.InputError, match=message):
        function(**{"y_true": LABELS, "y_score": SCORES} | arguments)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i8"])
def test_one_bad_row_among_few_distinct_scores_is_found(route, dtype):
    labels, scores = (np.arange(90) % 3 == 0).astype(dtype), np.arange(90.0) % 2
    for row in (0, 41, 89):
        here = np.arange(90) == row
        with pytest.raises(fm.InputError, match=f"missing value.* row {row} "):
            fm.roc_auc(labels, np.where(here, np.nan, scores))
        for third in (2, -1):
            with pytest.raises(fm.InputError, match="3 labels"):
                fm.roc_auc(np.where(here, third, labels.astype(int)).astype(dtype), scores)


@pytest.mark.parametrize("threshold", [np.nan, "0.5", [0.5]])
def test_bad_threshold(threshold):
    for function in (fm.evaluate, fm.f1, lambda y, s, t: fm.curve(y, s).at(t)):
        with pytest.raises(fm.InputError, match="threshold"):
            function(LABELS, SCORES, threshold)
