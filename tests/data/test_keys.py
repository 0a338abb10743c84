"""Several keys at once, and the types that keys and labels have in files."""

import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather
from pytest import approx
from sklearn.metrics import roc_auc_score

import fastmetrics as fm
from fastmetrics.analysis.tabulating import tabulate
from fastmetrics.data.reading import Data
from fastmetrics.metrics.spelling import read_metrics
from tests.files.reading import read_rows

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "y": RNG.integers(0, 2, 600),
        "s": RNG.random(600).round(2),
        "w": RNG.integers(0, 3, 600),
        "segment": RNG.choice(["new", "loyal", "back"], 600),
        "week": RNG.choice([-3, 7, 10**12], 600),
        "day": pd.to_datetime(RNG.choice(["2024-03-01", "2023-12-31"], 600)),
    }
)
KEYS = ["segment", "week", "day"]
SCORES = [0.9, 0.4, 0.3, 0.1]


def assert_equals_a_loop(table, frame):
    expected = [
        (*key, approx(roc_auc_score(rows["y"], rows["s"], sample_weight=rows["w"])))
        for key, rows in frame.groupby(KEYS)
    ]
    assert table.column_names == [*KEYS, "n_pos", "n_neg", "roc_auc"]
    assert [tuple(row.values()) for row in table.select([*KEYS, "roc_auc"]).to_pylist()] == expected


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, pa.table, dict])
def test_several_keys_equal_a_loop(container):
    data = container(FRAME)
    for groups in (KEYS, container(FRAME[KEYS]), [FRAME[key] for key in KEYS]):
        assert_equals_a_loop(fm.by_group("y", "s", groups, "roc_auc", data=data, sample_weight="w"), FRAME)


def test_group_auc_takes_several_keys():
    aucs = [roc_auc_score(rows["y"], rows["s"]) for _, rows in FRAME.groupby(KEYS)]
    assert fm.group_auc("y", "s", KEYS, "uniform", data=FRAME) == approx(np.mean(aucs))


def test_a_row_that_lacks_any_key_is_missing():
    gaps = FRAME.assign(segment=FRAME["segment"].mask(FRAME.index < 5), week=FRAME["week"].mask(FRAME.index > 596))
    with pytest.raises(fm.InputError, match=r"groups\['segment'\] or groups\['week'\] has 8 missing"):
        fm.by_group("y", "s", KEYS, data=gaps)
    table = fm.by_group("y", "s", KEYS, "roc_auc", data=gaps, sample_weight="w", nan_policy="omit")
    assert_equals_a_loop(table, gaps.dropna())
    with pytest.raises(fm.InputError, match="no rows left"):
        fm.by_group("y", "s", KEYS, data=FRAME.assign(week=None), nan_policy="omit")


def test_keys_in_another_order_than_the_labels_are_refused():
    with pytest.raises(fm.InputError, match="different orders"):
        fm.by_group(FRAME["y"], FRAME["s"], FRAME[KEYS].sort_values("week"))


def test_predicted_labels_are_read_in_each_group():
    table = fm.by_group([1, 2, 1, 2], [2, 2, 1, 2], list("aabb"), "precision", pos_label=2)
    assert table["precision"].to_pylist() == [0.5, 1]


TICKS = np.repeat([1, 2], 4)
NANOSECONDS = {
    "timestamps in a list": [pd.Timestamp(tick) for tick in TICKS.tolist()],
    "durations": TICKS.astype("m8[ns]"),
    "durations as objects": pd.Series([pd.Timedelta(tick) for tick in TICKS.tolist()], dtype=object),
    "times of day": pa.array(TICKS).cast(pa.time64("ns")),
}


@pytest.mark.parametrize("keys", NANOSECONDS.values(), ids=NANOSECONDS)
def test_keys_a_nanosecond_apart_keep_their_own_names(keys):
    labels, scores = [0, 1] * 4, [1, 2, 3, 4, 4, 3, 2, 1]
    table = fm.by_group(labels, scores, keys, "roc_auc")
    assert table["roc_auc"].to_pylist() == [0.75, 0.25]
    assert len(set(map(str, table["group"].to_pylist()))) == 2
    first, second, *_ = fm.compare_groups(labels, scores, keys).pairs.to_pylist()[0].values()
    assert str(first) != str(second)


def test_many_keys_do_not_overflow():
    keys = {f"key{number}": RNG.permutation(600) for number in range(9)}
    table = fm.by_group(FRAME["y"], FRAME["s"], keys, "accuracy")
    assert table.select(list(keys)).to_pydict() == pd.DataFrame(keys).sort_values("key0").to_dict("list")


def test_a_single_key_is_called_group():
    for groups in ("segment", ["segment"], FRAME[["segment"]], FRAME["segment"].tolist()):
        assert fm.by_group("y", "s", groups, data=FRAME)["group"].to_pylist() == ["back", "loyal", "new"]


def test_a_list_as_long_as_the_rows_holds_their_keys():
    data = {"y": [1, 0], "s": [0.9, 0.1], "a": [1, 1], "b": [2, 2]}
    assert fm.by_group("y", "s", ["a", "b"], data=data)["group"].to_pylist() == ["a", "b"]


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (["segment", "weak"], "no column named 'weak'"),
        (["week", "week"], "each named once"),
        ({}, "one or more"),
        ({"a": FRAME["week"], "b": [1, 2]}, "equal length"),
        ({"n_pos": "week", "b": "segment"}, "rename"),
    ],
)
def test_bad_keys(groups, message):
    with pytest.raises(fm.InputError, match=message):
        fm.by_group("y", "s", groups, data=FRAME)


def decimals(kind):
    return pa.array([Decimal(label) for label in "1010"], kind)


LABELS = {
    "two places": decimals(pa.decimal128(5, 2)),
    "many places": decimals(pa.decimal128(38, 18)),
    "bool8": pa.ExtensionArray.from_storage(pa.bool8(), pa.array([1, 0, 2, 0], pa.int8())),
    "unused categories": pa.DictionaryArray.from_arrays([2, 0, 2, 0], ["0", "unknown", "1"]),
    "half floats": pa.array(np.float16([1, 0, 1, 0])),
}
if hasattr(pa, "decimal32"):
    LABELS["narrow decimals"] = decimals(pa.decimal32(5, 2))


@pytest.mark.parametrize("kind", LABELS)
def test_label_types_in_files(tmp_path, kind):
    feather.write_feather(pa.table({"y": LABELS[kind], "s": SCORES}), tmp_path / "study")
    assert fm.evaluate_file(tmp_path / "study", "y", "s").roc_auc == 0.75


def test_uuid_keys_in_files(tmp_path):
    ids = [uuid.UUID(int=number) for number in (7, 7, 3, 3)]
    keys = pa.ExtensionArray.from_storage(pa.uuid(), pa.array([each.bytes for each in ids], pa.binary(16)))
    pq.write_table(pa.table({"y": [1, 0, 1, 0], "s": SCORES, "id": keys}), tmp_path / "study")
    columns = read_rows(tmp_path / "study", "y", "s", by=["id"])
    assert tabulate(Data.of(columns), read_metrics(["roc_auc"])).table["group"].to_pylist() == [
        str(ids[2]),
        str(ids[0]),
    ]


@pytest.mark.parametrize("ordinary_rows", [0, 5000])
def test_an_id_as_the_label_is_refused(tmp_path, ordinary_rows):
    labels = np.concatenate([np.zeros(ordinary_rows, int), np.arange(5000)])
    pq.write_table(pa.table({"id": labels, "s": labels / 5000}), tmp_path / "study")
    with pytest.raises(fm.InputError, match="'id' holds over 100 different values"):
        fm.evaluate_file(tmp_path / "study", "id", "s")


def test_a_row_of_no_weight_in_a_file_is_absent(tmp_path):
    (tmp_path / "study").write_text("y,s,w\n0,0.1,1\n-100,0.5,0\n1,,0\n1,0.9,2\n")
    result = fm.evaluate_file(tmp_path / "study", "y", "s", weight="w")
    assert (result.roc_auc, result.n_pos, result.n_neg, result.n_omitted) == (1, 2, 1, 0)


def test_times_a_nanosecond_apart_stay_distinct_in_the_table():
    times = np.array([1, 1, 2, 2], "datetime64[ns]")
    table = fm.by_group([1, 0, 1, 0], [0.9, 0.2, 0.3, 0.6], times, "roc_auc")
    assert np.array_equal(table["group"].to_numpy(), times[::2])
