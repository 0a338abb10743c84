"""Files as programs publish them: spaced, headless, JSON Lines, with repeated columns or lists."""

import gzip
import io
import json
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import fastmetrics as fm
from tests.files.reading import read_rows

LABELS = [1, 0, 1, 0]
SCORES = [1, 0.25, 0.125, 0]
ROWS = list(zip("abcd", LABELS, SCORES))
FRAME = pd.DataFrame({"y": LABELS, "p": SCORES})
LINES = FRAME.to_json(orient="records", lines=True)


def text(header, row):
    return header + "".join(row.format(id=name, y=label, p=score, q=1 - score) for name, label, score in ROWS)


def saved(tmp_path, content):
    path = tmp_path / "table"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def check(path, label="y", score="p", **options):
    columns = read_rows(path, label, score, **options)
    assert columns.labels.tolist() == LABELS
    assert columns.scores.tolist() == SCORES


def savetxt(**options):
    file = io.StringIO()
    np.savetxt(file, FRAME.to_numpy(), **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        text("id y p\n", "{id} {y} {p}\n"),
        text("\ufeff  id   y  p \r\n\r\n", "   {id} \t {y}    {p}  \r\n  \r\n"),
        text("A table of y and p\nid y p\n", "{id} {y} {p}\n"),
        text('"full name" "y" "p"\n', '"{id}" "J.  \\"Jo\\" Doe, jr" {y} {p}\n'),
        text('"y"\t"p"\n', '"{id}"\t{y}\t{p}\n'),
        text("y\tp\t\n", "{id}\t{y}\t{p}\t\n"),
        text('"y","p"\n', '"{id}",{y},{p}\n'),
        text('"","y","p"\n', '"{id}",{y},{p}\n'),
        text("y;p\n", "{id};{y};{p}\n").replace(".", ","),
        FRAME.to_string(),
        savetxt(header="y p"),
        savetxt(header="made by a model\ny,p", delimiter=","),
        gzip.compress(savetxt(header="y p").encode(), mtime=0),
        text("y,p,y,p\n", "{y},{p},{y},{p:.4f}\n"),
        LINES,
        gzip.compress(LINES.encode(), mtime=0),
        "\ufeff\r\n" + LINES.replace("\n", "\r\n \r\n").rstrip(),
        text("", '{{"meta": {{"a": [{p}, "x"]}}, "p": {p}, "y": {y}}}\n'),
        '{"y":true,"p":1}\n{"y":0,"p":"0.25"}\n{"y":"1","p":0.125}\n{"y":false,"p":0}',
    ],
)
def test_each_form_gives_the_same_columns(tmp_path, content):
    check(saved(tmp_path, content))


@pytest.mark.parametrize("content", [LINES, FRAME.to_string()])
def test_other_encodings_and_standard_input(tmp_path, monkeypatch, content):
    check(saved(tmp_path, content.encode("utf-16")), encoding="utf-16")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert fm.evaluate_file("-", "y", "p").roc_auc == 0.75


@pytest.mark.parametrize(
    "content",
    [
        text("\ufeff", "{y},{p}\n"),
        text("", "{y}, {p}\n"),
        text("", "{y};{p}\n").replace(".", ","),
        text("\n", "{y}\t{p}\ttwo words\n"),
        text("", "  {y}   {p}\n"),
        savetxt(header="a comment"),
    ],
)
def test_no_header(tmp_path, content):
    path = saved(tmp_path, content)
    check(path, "1", "2", no_header=True)
    with pytest.raises(fm.InputError, match="no_header=True"):
        fm.evaluate_file(path, "1", "2")


def test_a_workbook_without_a_header_or_with_a_column_twice(tmp_path):
    path = tmp_path / "table.xlsx"
    FRAME.to_excel(path, header=False, index=False)
    check(path, "1", "2", no_header=True)
    FRAME[["y", "p", "p"]].to_excel(path, index=False)
    check(path)


@pytest.mark.parametrize(
    "cell", ['"[{q}, {p}]"', "[{q} {p} ]", '"({q},{p})"', '"[np.float64({q}), np.float64({p})]"', '"[{q}\n {p}]"']
)
def test_an_element_of_a_list_in_text(tmp_path, cell):
    path = saved(tmp_path, text("y,p\n", "{y}," + cell + "\n"))
    check(path, score="p[1]")
    with pytest.raises(fm.InputError, match=r"'p\[1\]'"):
        fm.evaluate_file(path, "y", "p")


@pytest.mark.parametrize("kind", [pa.list_(pa.float64()), pa.large_list(pa.float32()), pa.list_(pa.float64(), 2)])
def test_an_element_of_an_arrow_list(tmp_path, kind):
    lists = pa.array([None, *([1 - score, score] for score in SCORES)], kind)
    table = pa.table([[1, *LABELS], lists, [1, *LABELS]], names=["y", "p", "y"])
    pq.write_table(table, tmp_path / "parquet")
    with pa.ipc.new_file(tmp_path / "arrow", table.schema) as writer:
        writer.write(table)
    try:
        pq.ParquetFile(tmp_path / "parquet").read()
    except pa.ArrowInvalid:
        pytest.skip("this pyarrow cannot read a null among lists of a fixed size")
    for name in ("parquet", "arrow"):
        check(tmp_path / name, score="p[1]", nan_policy="omit")
        with pytest.raises(fm.InputError, match=r"row 2.*no element \[2\]"):
            fm.evaluate_file(tmp_path / name, "y", "p[2]")


def test_an_element_of_spark_vectors(tmp_path):
    vectors = [
        {"type": 0, "size": 3, "indices": [1], "values": [1.0]},
        {"type": 1, "size": None, "indices": None, "values": [0.75, 0.25, 0.0]},
        None,
        {"type": 0, "size": 3, "indices": [0, 1], "values": [0.875, 0.125]},
        {"type": 0, "size": 3, "indices": [0, 2], "values": [0.5, 0.5]},
    ]
    pq.write_table(pa.table({"y": [1, 0, 0, 1, 0], "p": vectors}), tmp_path / "table")
    check(tmp_path / "table", score="p[1]", nan_policy="omit")


def test_an_element_of_a_json_array_and_a_column_really_so_named(tmp_path):
    check(saved(tmp_path, text("", '{{"y": {y}, "p": [{q}, {p}]}}\n')), score="p[1]")
    check(saved(tmp_path, text("y,p,p[1]\n", "{y},[5 5],{p}\n")), score="p[1]")


@pytest.mark.parametrize(
    "content, score, message",
    [
        ("y p\n\n1  0.5\n0   low\n", "p", "line 4, column 'p'"),
        ("id y p\na 1 0.5\nb   0.5\nc 0 0.1\n", "p", "line 3 has 2 cell"),
        ("id y risk\na 1 0.5\n", "p", "no column 'p'.*'id', 'y', 'risk'"),
        ("id,y,p\na,1,0,91\nb,0,0,12\n", "p", "line 2 has 4 cell"),
        ("p,y\n12,5,1\n13,7,0\n", "p", "line 2 has 3 cell"),
        ("y,p,p\n1,0.5,0.5\n0,0.2,0.3\n", "p", "each named 'p', and differ at line 3"),
        ("y,p\n1,0.5\n0,0.2\n2,0.1\n", "p", "third label.*rest=True"),
        (FRAME.to_json(orient="values"), "p", "JSON array of values that have no names"),
        (FRAME.to_json(orient="records")[:-1], "p", "starts as a JSON array, but is not one"),
        (FRAME.to_json(), "p", "is an object.*JSON Lines"),
        (LINES + '\n{"y": 1, "p"', "p", "line 6 is not one whole JSON object"),
        (LINES + '\n{"y": 1}\n{"y": 1, "p": null}', "p", "2 rows have a missing value, the first at line 6"),
        ('{"y": 1, "p": 0.1, "p": 0.2}', "p", "key 'p' twice"),
        ('{"y": 1, "p": [0.1, 0.9]}', "p", r"'p\[1\]'"),
        ('y,p\n1,"[0,2 0,8]"\n', "p[0]", "line 2.*is not a list"),
        ("y,p\n1,[0.1 ... 0.2]\n", "p[2]", "cut short"),
        ('y,p\n1,"(2,[1],[0.8])"\n', "p[1]", "is not a list"),
    ],
)
def test_a_message_names_the_cause(tmp_path, content, score, message):
    with pytest.raises(fm.InputError, match=message):
        fm.evaluate_file(saved(tmp_path, content), "y", score)


def test_a_row_amid_the_data_is_no_header(tmp_path):
    with pytest.raises(fm.InputError, match="no_header=True"):
        fm.evaluate_file(saved(tmp_path, "0,1\n1,2\n0,3\n1,4\n"), "1", "2")


@pytest.mark.parametrize("header, row", [("", '{{"y": {}, "p": {}}}\n'), ("y p\n", "  {}   {}\n")])
def test_many_blocks_keep_every_row_and_line(tmp_path, monkeypatch, header, row):
    monkeypatch.setattr("fastmetrics.files.lines.LONGEST_ROW", 1000)
    labels = [number % 2 for number in range(500)]
    scores = [*range(250), *(number / 7 for number in range(250))]
    content = header + "".join(map(row.format, labels, scores))
    columns = read_rows(saved(tmp_path, content), "y", "p")
    assert columns.labels.tolist() == labels
    assert columns.scores.tolist() == scores
    with pytest.raises(fm.InputError, match=f"line {len(content.splitlines()) + 1}, column 'p'"):
        fm.evaluate_file(saved(tmp_path, content + row.format(1, '"low"')), "y", "p", max_bins=100)


def test_long_json_integers_stay_distinct(tmp_path):
    content = "".join(json.dumps({"y": label, "p": 2**63 + label}) + "\n" for label in LABELS)
    assert fm.evaluate_file(saved(tmp_path, content), "y", "p").roc_auc == 1


def test_one_class_against_the_rest(tmp_path):
    path = saved(tmp_path, "y,p\ncat,1\ndog,0.25\nCat,0.125\nNA,0.5\nbird,0\n")
    check(path, pos_label="cat", rest=True, nan_policy="omit")
    with pytest.raises(fm.InputError, match="pos_label is 'cow'"):
        fm.evaluate_file(path, "y", "p", pos_label="cow", rest=True, nan_policy="omit")
    with pytest.raises(fm.InputError, match="rest=True.*pos_label"):
        fm.evaluate_file(path, "y", "p", rest=True)


def test_the_flags_reach_the_reader(tmp_path):
    from fastmetrics.cli.app import app

    path = saved(tmp_path, "cat 1\ndog 0.25\ncat 0.125\nbird 0\n")
    flags = ["--no-header", "--label", "1", "--score", "2", "--positive", "cat", "--rest", "--json"]
    assert json.loads(CliRunner().invoke(app, ["evaluate", str(path), *flags]).stdout)["roc_auc"] == 0.75
