import bz2
import gzip
import lzma
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import fastmetrics as fm
from fastmetrics.data.reading import Models
from fastmetrics.data.reading import read as read_arrays
from fastmetrics.options import Options
from tests.files.reading import reader_of

STATUS, RISK = ["ill", "well", "ill", "well"], [0.875, 0.35, 0.07, 0.5]
CLEAN = "id,status,risk\na,ill,0.875\nb,well,0.35\nc,ill,0.07\nd,well,0.5\n"
TABLE = pa.table({"status": STATUS, "risk": RISK})


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = content if isinstance(content, Path) else tmp_path / "study"
        if path is not content:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        options = {"label": "status", "scores": ["risk"], "pos_label": "ill"} | options
        columns = reader_of(path, **options).read().rows
        streamed = np.concatenate([batch.scores for (batch,) in reader_of(path, **options).stream()])
        assert streamed.tolist() == columns.scores.tolist()
        return columns

    return read


def assert_the_study(columns, n_omitted=0):
    assert (columns.labels.tolist(), columns.scores.tolist()) == ([True, False, True, False], RISK)
    assert columns.n_omitted == n_omitted


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR alone, no last newline": CLEAN.strip().replace("\n", "\r"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'status,risk\nill,"0,875"\nwell,"0,35"\nill,"0,07"\nwell,"5,0E-01"\n',
    "titles": 'Pilot; status and risk\n"two\nlines",,\n\n,,\n' + CLEAN,
    "empty rows": CLEAN.replace("b,", '\n,,\n  \n , ,\n,\n"","",""\nb,') + ",,\n\n",
    "case and padding": ' ID , Status,"RISK "\na, ILL ,\xa00.875\nb,Well, 0.35 \nc, "Ill",.07\nd,WELL\u3000,０.５\n',
    "percent": "status,risk\nill,87.5%\nwell,35 %\nill,7%\nwell,50％\n",
    "line breaks in cells": CLEAN.replace("b,", '"b,\n""x""\n",'),
    "separators end the rows": CLEAN.replace("\n", ",\n").replace("risk,", "risk"),
    "separators end the header": CLEAN.replace("risk", "risk,,"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("form", SAVED)
def test_text_as_people_save_it(read, form):
    assert_the_study(read(SAVED[form]))


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig"])
def test_encodings(read, encoding):
    data = CLEAN.replace("ill", "阳性").replace("status", "诊断").encode(encoding)
    assert_the_study(read(data, label="诊断", pos_label="阳性", encoding=encoding))
    if encoding != "utf-8-sig":
        with pytest.raises(fm.InputError, match="encoding="):
            read(data, label="诊断")


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("1.0", "-1.0"), ("TRUE", "false"), ("+1", "0")])
def test_labels_that_need_no_positive(read, yes, no):
    assert_the_study(read(CLEAN.replace("ill", yes).replace("well", no), pos_label=None))


@pytest.mark.parametrize("no", ["-", "none"])
def test_a_dash_can_be_a_label(read, no):
    assert_the_study(read(CLEAN.replace("ill", "+").replace("well", no), pos_label="+"))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "2,000", "0.5"], [1234.5, 2000, 0.5]),
        (["1.234,5", "2.000", "1 000,25"], [1234.5, 2000, 1000.25]),
        (["1,234", "0,5", "−7"], [1.234, 0.5, -7]),
        (["1,234,567", "1,234", "850"], [1234567, 1234, 850]),
        ([2**60 + 1, 2**60, 3], [2**60 + 1, 2**60, 3]),
        (["inf", "-Infinity", "1e-3"], [np.inf, -np.inf, 0.001]),
    ],
)
def test_numbers(read, cells, numbers):
    assert read("status;risk\n" + "".join(f"ill;{cell}\n" for cell in cells)).scores.tolist() == numbers


def test_missing_values(read):
    text = CLEAN + "\n,,\ne,ill,NA\nf,,0.3\ng,well,#N/A\nh,,\ni,ill,-\nj,ill,NaN\n"
    with pytest.raises(fm.InputError, match="6 rows .* line 8, column 'risk' .'NA'.*nan_policy=.omit"):
        read(text)
    assert_the_study(read(text, nan_policy="omit"), n_omitted=6)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (SAVED["line breaks in cells"] + "\ne,well,0.05 mg\n", {}, "line 9, column 'risk': '0.05 mg' is not a number"),
        (CLEAN + "Total,4,1.8\n", {}, "line 6, column 'status': '4' is a third label"),
        (CLEAN.replace("a,ill", "a,wel") + "e,well,1\n", {}, "line 2, column 'status': 'wel'"),
        (CLEAN + "e,none,1\n", {"nan_policy": "omit"}, "'none' is a third label"),
        (CLEAN + "e,ill,0,3\n", {}, "line 6 has 4 cell"),
        (CLEAN + "Source: the lab\n", {}, "line 6 has 1 cell"),
        (SAVED["separators end the rows"] + "e,ill,0,3\n", {}, "line 6 has 4 cell"),
        ('status,risk,note\nill,1,"open\nwell,0,x\n', {}, "line 2 opens a quote"),
        ("status;risk\nill;1,234\nwell;2\n", {}, "line 2.*'1,234'.*decimal or a thousands"),
        ("status;risk\nill;0.5\nwell;1,234\n", {}, "line 3.*decimal or a thousands"),
        ("status;risk\nill;0,5\nill;0,6\nwell;0.2\n", {}, "line 4.*decimal mark"),
        ("status,risk\nill,50%\nwell,20\n", {}, "line 3.*no % sign"),
        ("status,risk,w\nill,1,-2\n", {"sample_weight": "w"}, "line 2, column 'w': -2"),
        ("Pilot study\n" + CLEAN, {"scores": ["score"]}, "no column 'score'.*'id', 'status', 'risk'"),
        (CLEAN.replace("id", "risk"), {}, "each named 'risk'"),
        (CLEAN, {"pos_label": None}, "'ill', 'well'.*pos_label"),
        (CLEAN, {"pos_label": "sick"}, "'sick'.*'ill', 'well'"),
        (CLEAN, {"encoding": "nope"}, "unknown"),
        ("status,risk\n", {}, "no rows"),
        ("", {}, "empty"),
        (SAVED["gzip"][:-12], {}, "damaged"),
    ],
)
def test_errors_name_their_cause(read, text, options, message):
    with pytest.raises(fm.InputError, match=message):
        read(text, **options)


def test_trouble_late_in_a_large_file(read):
    text = "status,risk\n" + "ill,1\nwell,0\n" * 200_000
    assert read(text + ",\nwell,0.5\n").scores[-2:].tolist() == [0, 0.5]
    with pytest.raises(fm.InputError, match="line 400002, column 'risk': 'high'"):
        read(text + "ill,high\n")


def test_columnar_formats(read, tmp_path):
    coded = TABLE.set_column(0, "Status", TABLE["status"].dictionary_encode())
    pq.write_table(coded, tmp_path / "a")
    feather.write_feather(coded, tmp_path / "b", chunksize=3)
    with pa.ipc.new_stream(tmp_path / "c", TABLE.schema) as stream:
        stream.write(TABLE)
    for name in "abc":
        assert_the_study(read(tmp_path / name))


def test_a_folder_keeps_each_files_type_and_partition(read, tmp_path):
    for status, risk in (("ill", np.float32([0.5])), ("well", [0.1, None])):
        (tmp_path / f"status={status}").mkdir()
        pq.write_table(pa.table({"risk": risk}), tmp_path / f"status={status}" / "part.parquet")
    columns = read(tmp_path, nan_policy="omit")
    assert (columns.labels.tolist(), columns.scores.tolist()) == ([True, False], [0.5, 0.1])
    with pytest.raises(fm.InputError, match="row 2 of .*status=well"):
        read(tmp_path)


def test_workbooks(read, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "study.xlsx"
    book.active.append(["Notes"])
    for row in [["Pilot"], [], [None, "Status", "risk"], *([None, *row] for row in zip(STATUS, RISK))]:
        (book["data"] if "data" in book else book.create_sheet("data")).append(row)
    book.save(path)
    assert_the_study(read(path))
    book.copy_worksheet(book["data"])["C5"] = "high"
    book.save(path)
    assert_the_study(read(path, sheet="Data"))
    for sheet, message in ((None, "sheet="), ("3", "line 5 of sheet 'data Copy'.*'high'"), ("x", "no sheet 'x'")):
        with pytest.raises(fm.InputError, match=message):
            read(path, sheet=sheet)
    book["data"]["XFD1000000"] = 1
    book.save(path)
    assert_the_study(read(path, sheet="data", nan_policy="omit"), n_omitted=1)


@pytest.mark.parametrize("own_rows", [False, True])
def test_a_file_keeps_the_rows_that_arrays_do(tmp_path, own_rows):
    """Row 1 is absent. Rows 2 and 6 lack a score, 3 its cluster, 4 its frequency and 5 its label."""
    table = pa.table(
        {
            "y": [1, None, 0, 1, 0, None, 1, 0],
            "a": [0.9, None, None, 0.6, 0.5, 0.4, None, 0.2],
            "b": [0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1],
            "w": [2, 0, 1, 1, 1, 1, 1, 0.5],
            "n": [1, 9, 2, 4, None, 8, 16, 3],
            "id": ["p", "q", "q", None, "r", "r", "s", "s"],
        }
    )
    for part, rows in enumerate([table[:3], table[3:]]):
        pq.write_table(rows, tmp_path / f"{part}.parquet")
    given = {"sample_weight": "w", "frequency": "n", "nan_policy": "omit"}
    reader = reader_of(tmp_path, "y", ["a", "b"], cluster="id", **given)
    of_file = reader.read_cohort() if own_rows else reader.read()
    models = Models.named_in(["a", "b"], table)
    of_arrays = read_arrays("y", models, Options(data=table, **given), cluster="id", own_rows=own_rows)
    shared = ([0.8, 0.1], [2, 1.5], ["p", "s"], 31)
    own = ([0.8, 0.6, 0.2, 0.1], [2, 2, 16, 1.5], ["p", "q", "s", "s"], 13)
    for data in (of_file, of_arrays):
        b = data.models["b"]
        assert (b.scores.tolist(), b.weights.tolist(), b.clusters.to_list(), b.n_omitted) == (
            own if own_rows else shared
        )
