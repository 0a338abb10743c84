"""Inputs that are easy to misread: predicted labels, shuffled indexes, absent rows and unusual types."""

import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastmetrics as fm
from tests.api.test_known_pitfalls import LABELS, RANKS

pytestmark = pytest.mark.filterwarnings("ignore:The interval")
SCORES, AUC = RANKS / 8, 11 / 16


def accumulated(y_true, y_score, pos_label=None, **options):
    accumulator = fm.Accumulator(pos_label=pos_label)
    accumulator.update(y_true, y_score, **options)
    return accumulator.compute()


@pytest.mark.parametrize(
    "index", [range(8), list("abcdefgh"), [1, "a"] * 4, pd.MultiIndex.from_product([[1, 2], range(4)])]
)
def test_one_index_in_two_orders_is_refused(index):
    frame = pd.DataFrame({"y": LABELS, "s": SCORES, "w": 1}, index)
    turned = frame[::-1]
    for call in (
        lambda: fm.roc_auc(frame.y, turned.s),
        lambda: fm.roc_auc(frame[["y"]], turned[["s"]]),
        lambda: fm.roc_auc(LABELS, frame.s, sample_weight=turned.w),
        lambda: fm.roc_auc("y", turned.s, data=frame),
        lambda: fm.by_group(frame.y, frame.s, turned.w),
        lambda: fm.by_column(frame.y, turned[["s", "w"]]),
        lambda: fm.by_column(LABELS, {"a": frame.s, "b": turned.s}),
        lambda: fm.by_column(frame.y, {"a": turned.s, "b": turned.w}),
        lambda: fm.measure(
            ["y", "w"], turned[["s", "s"]].set_axis(["y", "w"], axis=1), "ks", data=frame, average="macro"
        ),
        lambda: fm.screen(frame.y, turned[["s"]]),
        lambda: fm.compare(frame.y, turned[["s", "w"]]),
        lambda: accumulated(frame.y, turned.s),
    ):
        with pytest.raises(fm.InputError, match=r"same pandas index in different orders.*reindex.*to_numpy"):
            call()
    assert fm.roc_auc(frame.y, frame.s) == fm.roc_auc(frame.y, pd.Series(SCORES, range(50, 58))) == AUC


@pytest.mark.parametrize("nan_policy", ["raise", "omit"])
@pytest.mark.parametrize(("label", "score", "key"), [(-100, 0.5, 2), (None, np.nan, None), ("?", "n/a", "?")])
def test_a_zero_weight_is_an_absent_row(label, score, key, nan_policy):
    labels, scores = [label, *LABELS.tolist()], [score, *SCORES.tolist()]
    options = {"sample_weight": [0] + [1] * 8, "nan_policy": nan_policy}
    result = fm.evaluate(labels, scores, **options)
    assert (result.roc_auc, result.n_omitted) == (AUC, 0)
    assert fm.by_group(labels, scores, [key] + [1] * 8, **options)["roc_auc"].to_pylist() == [AUC]
    assert fm.by_column(labels, {"s": [np.nan, *SCORES]}, **options)["roc_auc"].to_pylist() == [AUC]


def test_a_gap_in_a_row_that_counts_is_still_reported():
    with pytest.raises(fm.InputError, match="y_score has 1 missing value .* row 2 "):
        fm.roc_auc([0, 1, 0, 1], [None, 1, None, 2], sample_weight=[0, 1, 1, 1])
    with pytest.raises(fm.InputError, match="sample_weight has 1 missing value"):
        fm.roc_auc([0, 1, 0], [1, 2, 3], sample_weight=pa.array([1, 1, None]))


IDS = [uuid.UUID(int=label) for label in LABELS.tolist()]
ARROW_IDS = pa.array([each.bytes for each in IDS], pa.uuid())
MONTHS = pd.Series(pd.period_range("2024-09", periods=2, freq="M")[LABELS])
RANGES = pd.Series(pd.interval_range(8, 12, 2)[LABELS])
TIMES = pd.Series(pd.date_range("2024-01-01", periods=2, tz="Asia/Tokyo")[LABELS])


@pytest.mark.parametrize(
    ("values", "positive"),
    [
        (IDS, uuid.UUID(int=1)),
        (ARROW_IDS, uuid.UUID(int=1)),
        (pd.Series(ARROW_IDS, dtype=pd.ArrowDtype(pa.uuid())), uuid.UUID(int=1)),
        (pl.Series(IDS, dtype=pl.Object), uuid.UUID(int=1)),
        (pa.ExtensionArray.from_storage(pa.bool8(), pa.array(LABELS * np.arange(1, 9), pa.int8())), None),
        (pa.ExtensionArray.from_storage(pa.opaque(pa.int64(), "flag", "vendor"), pa.array(LABELS)), None),
        (pa.array([Decimal(label) for label in LABELS.tolist()]), None),
        (pa.array([Decimal(label) / 10 for label in LABELS.tolist()]), Decimal("0.1")),
        *[
            (wrap(keys), keys.max())
            for keys in (MONTHS, RANGES, TIMES)
            for wrap in (pd.Series, pd.Categorical, pd.Index, pa.array)
        ],
    ],
)
def test_unusual_types_as_labels_and_keys(values, positive):
    assert fm.roc_auc(values, SCORES, pos_label=positive) == AUC
    assert fm.by_group(LABELS, SCORES, values)["n_pos"].to_pylist() == [0, 4]


@pytest.mark.parametrize("keys", [MONTHS, RANGES])
def test_missing_periods_and_intervals(keys):
    table = fm.by_group(LABELS, SCORES, keys.where(LABELS == 1), nan_policy="omit")
    assert (table["n_pos"].to_pylist(), table["group"].to_pylist()) == ([4], [str(keys.where(LABELS == 1).max())])


def test_columns_are_listed_once_however_many_are_picked():
    class Table(dict):
        listings = 0

        def keys(self):
            self.listings += 1
            return super().keys()

    names = [f"s{number}" for number in range(20)]
    data = Table(dict.fromkeys(names, SCORES), y=LABELS)
    assert fm.by_column("y", names, data=data)["roc_auc"].to_pylist() == [AUC] * 20
    fm.compare("y", names, data=data, baseline="s0")
    assert data.listings < 10


def test_a_mixed_list_blames_its_text():
    mixed = [0.1, 0.9, "n/a"]
    for call in (
        lambda: fm.roc_auc([0, 1, 1], mixed),
        lambda: fm.roc_auc([0, 1, 1], [1, 2, 3], sample_weight=mixed),
        lambda: fm.by_column([0, 1, 1], {"s": mixed}),
        lambda: fm.by_column([0, 1, 1], [[each, 0.5] for each in mixed]),
    ):
        with pytest.raises(fm.InputError, match="text such as 'n/a' among its numbers, in 1 of"):
            call()


def test_an_unknown_option_blames_the_function_called():
    with pytest.raises(TypeError, match=r"^f1\(\) .*'average'"):
        fm.f1(LABELS, SCORES, average="macro")


@pytest.mark.parametrize("keys", [MONTHS, RANGES])
def test_periods_and_intervals_do_not_become_an_object_per_row(keys, monkeypatch):
    lengths, kind = [], type(keys.array)
    to_objects = kind.__array__

    def counting(array, *arguments, **options):
        lengths.append(len(array))
        return to_objects(array, *arguments, **options)

    monkeypatch.setattr(kind, "__array__", counting)
    assert fm.by_group(LABELS, SCORES, keys)["n_pos"].to_pylist() == [0, 4]
    assert len(keys) not in lengths
