"""Folders, Arrow types, and what is said of files that cannot be read."""

import gzip
import io
import pickle
import subprocess
import sys
import tarfile
import tracemalloc
import uuid
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import fastmetrics as fm
from tests.files.reading import read_rows, source_of

LABELS = [True, False, True, False]
RISK = [0.875, 0.35, 0.07, 0.5]
TABLE = pa.table({"y": LABELS, "risk": RISK})
CSV = b"y,risk\n1,0.875\n0,0.35\n"
WRITERS = pytest.mark.parametrize("write", [pq.write_table, feather.write_feather])


def read(path, **options):
    columns = read_rows(path, "y", "risk", **options)
    return columns


def assert_the_study(columns):
    assert sorted(zip(columns.scores.tolist(), columns.labels.tolist())) == sorted(zip(RISK, LABELS))


def keys_of(path):
    source = source_of(path, ["key"])
    return [key for (cells,) in source.batches(whole=True) for key in cells.to_pylist()]


@pytest.mark.parametrize("asked", ["", "table", "table/data", "table/data/site=a"])
@pytest.mark.parametrize(
    ("marker", "name"),
    [
        ("_delta_log/00000000000000000000.json", "Delta Lake"),
        ("metadata/v2.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("snapshot/snapshot-1", "Paimon"),
        ("_spark_metadata/0", "Structured Streaming"),
    ],
)
def test_a_table_format_is_refused(tmp_path, marker, name, asked):
    part = tmp_path / "table/data/site=a/part.parquet"
    for path in (part, tmp_path / "table" / marker):
        path.parent.mkdir(parents=True)
        path.touch()
    pq.write_table(TABLE, part)
    with pytest.raises(fm.InputError, match=f"{name}.*Read the table with"):
        read(tmp_path / asked)


@pytest.mark.parametrize("key", [["a/b", "c d", None, "007"], [1, 2, None, 1], LABELS, [0.5, 1.0, 0.5, 1.0]])
def test_a_polars_partitioned_folder(tmp_path, key):
    pl.from_arrow(TABLE).with_columns(key=pl.Series(key)).write_parquet(tmp_path, partition_by=["key", "y"])
    assert_the_study(read(tmp_path))
    assert sorted(keys_of(tmp_path), key=str) == sorted(key, key=str)


@pytest.mark.parametrize("key", [["a/b", "7", None, "007"], ["7", "007", "7", "1"], [10, -2, None, 10]])
def test_keys_that_only_the_paths_hold(tmp_path, key):
    pq.write_to_dataset(TABLE.append_column("key", [key]), tmp_path, ["key"])
    (tmp_path / "_SUCCESS").touch()
    assert sorted(keys_of(tmp_path), key=str) == sorted(key, key=str)
    (tmp_path / "notes.txt").write_text("Exported on Monday")
    with pytest.raises(fm.InputError, match="notes.txt is not Parquet"):
        read(tmp_path)


@pytest.mark.parametrize("write", ["write_ipc", "write_ipc_stream", "write_parquet"])
@pytest.mark.parametrize("kind", [pl.Categorical, pl.Enum(["well", "ill"]), pl.String, pl.Binary])
def test_polars_text(tmp_path, write, kind):
    frame = pl.DataFrame({"y": pl.Series(["ill", "well", "ill", "well"]).cast(kind), "risk": RISK})
    getattr(frame, write)(tmp_path / "study")
    assert_the_study(read(tmp_path / "study", pos_label="ill"))


def decimals(values, kind):
    return pa.array([Decimal(str(value)) for value in values], kind)


@WRITERS
@pytest.mark.parametrize(
    "labels",
    [
        pa.ExtensionArray.from_storage(pa.bool8(), pa.array([1, 0, -3, 0], pa.int8())),
        pa.ExtensionArray.from_storage(pa.opaque(pa.int8(), "flag", "maker"), pa.array([1, 0, 1, 0], pa.int8())),
        decimals([1, 0, 1, 0], pa.decimal128(38, 10)),
        decimals([1, 0, 1, 0], pa.decimal256(50, 18)),
        pa.array([b"1", b"0", b"1", b"0"], pa.binary(1)),
    ],
    ids=lambda labels: str(labels.type),
)
def test_labels_of_unusual_types(tmp_path, write, labels):
    write(pa.table({"y": labels, "risk": decimals(RISK, pa.decimal128(4, 3))}), tmp_path / "study")
    assert_the_study(read(tmp_path / "study"))


def test_run_end_encoded_labels(tmp_path):
    labels = pa.RunEndEncodedArray.from_arrays([1, 2, 3, 4], LABELS)
    feather.write_feather(pa.table({"y": labels, "risk": RISK}), tmp_path / "study")
    assert_the_study(read(tmp_path / "study"))


@WRITERS
def test_uuid_and_period_keys(tmp_path, write):
    ids = [uuid.UUID(int=number << 100) for number in (1, 2, 2, 1)]
    keys = pa.array([each.bytes for each in ids], pa.binary(16)).cast(pa.uuid())
    write(TABLE.append_column("key", keys), tmp_path / "ids")
    assert keys_of(tmp_path / "ids") == list(map(str, ids))
    assert_the_study(read(tmp_path / "ids", by=["key"]))
    write(pa.table(pd.DataFrame({"key": pd.period_range("2024-01", periods=2, freq="M")})), tmp_path / "months")
    assert keys_of(tmp_path / "months") == ["2024-01", "2024-02"]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"type": 1, "size": 2, "indices": [0], "values": [0.3, 0.7]}, "'risk' is a Spark ML vector.*vector_to_array"),
        ([0.3, 0.7], "'risk' has the nested type list"),
    ],
)
def test_a_nested_column_is_named(tmp_path, value, message):
    pq.write_table(pa.table({"y": [1], "risk": [value]}), tmp_path / "study")
    with pytest.raises(fm.InputError, match=message):
        read(tmp_path / "study")


def zipped():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("study.csv", CSV)
    return buffer.getvalue()


def tarred():
    member = tarfile.TarInfo("study.csv")
    member.size = len(CSV)
    return gzip.compress(member.tobuf() + CSV.ljust(1536, b"\0"))


REFUSED = {
    "Feather version 1": b"FEA1\0\0\0\0" + np.array(RISK).tobytes(),
    "zip archive of 'study.csv'; unzip": zipped(),
    "tar archive": tarred(),
    "compressed with gzip.*not text": gzip.compress(zipped()),
    "pickle": pickle.dumps(RISK),
    "header is at line 1501.*1,000 rows": b"A note\n" * 1500 + CSV,
    "header is at line 21.*1 MB": (b"x" * 60_000 + b"\n") * 20 + CSV,
    "header is at line 1,.*1 MB": b"y,risk," + b"column," * 200_000 + b"z\n1,0.5\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_its_cause(tmp_path, message):
    (tmp_path / "study").write_bytes(REFUSED[message])
    with pytest.raises(fm.InputError, match=message):
        read(tmp_path / "study")


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("<LOD", "limit"),
        ("≥ 9 mg", "limit"),
        ("+", "a grade"),
        ("2+", "a grade"),
        ("high", "grades"),
        ("5 mg", "units"),
    ],
)
def test_no_advice_to_drop_a_result(tmp_path, cell, cause):
    (tmp_path / "study").write_bytes(CSV + f"1,{cell}\n".encode())
    with pytest.raises(fm.InputError, match=f"line 4.*{cause}") as caught:
        read(tmp_path / "study")
    assert "drop-missing" not in str(caught.value)


def test_asking_for_blank_rows_does_not_copy_all_of_them(tmp_path):
    (tmp_path / "study").write_bytes(b"y,risk\n" + b"1,0.5\n,\n" * 200_000)
    source = source_of(tmp_path / "study", ["y", "risk"])
    rows = np.arange(399_000, 400_000)
    source.blank(rows)
    tracemalloc.start()
    blank = source.blank(rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert blank.tolist() == [False, True] * 500
    assert peak < 100_000


def test_python_waits_at_exit_for_what_a_thread_still_holds():
    """As Arrow's threads hold the handler of ragged rows. One that outlives Python aborts the process."""
    program = """
import os, threading, time
from fastmetrics.files import lending

def hold(handler):
    time.sleep(0.2)
    os.write(1, b"returned")

lending.LONGEST_WAIT = 60
threading.Thread(target=hold, args=[lending.lent(lambda: None)], daemon=True).start()
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout == b"returned"
