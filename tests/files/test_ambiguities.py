"""Files that could be read in two ways are read in the right one, or refused with the cause."""

import csv
import gzip

import pandas as pd
import pytest

import fastmetrics as fm
from tests.files.reading import read_rows, reader_of

N_ROWS = 1200
"""More than are searched for the layout."""
LABELS = [row % 2 for row in range(N_ROWS)]
SCORES = [row / 2048 for row in range(N_ROWS)]


def read(tmp_path, content, **options):
    path = tmp_path / "table.txt"
    path.write_text(content)
    columns = read_rows(path, "y", "p", **options)
    return columns


def as_r_writes(separator, quote, noted_rows):
    """`write.table(na = "")` of a table whose labels follow another column of zeros and ones."""
    lines = [separator.join(f"{quote}{name}{quote}" for name in ("sex", "y", "p", "note"))]
    for row, (label, score) in enumerate(zip(LABELS, SCORES)):
        note = f"{quote}seen{quote}" if row in noted_rows else ""
        lines.append(separator.join(map(str, [f"{quote}{row + 1}{quote}", row // 3 % 2, label, score, note])))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("quote", ['"', ""])
@pytest.mark.parametrize("noted_rows", [(), (5, 50), range(1100, N_ROWS)])
def test_row_names_beside_an_empty_last_column_are_not_read_shifted(tmp_path, separator, quote, noted_rows):
    content = as_r_writes(separator, quote, noted_rows)
    with pytest.raises(fm.InputError, match="row name, as R writes"):
        read(tmp_path, content)
    if separator != " ":  # between spaces, no cell may be empty
        columns = read(tmp_path, f"row{separator}{content}")
        assert (columns.labels.tolist(), columns.scores.tolist()) == (LABELS, SCORES)


def test_a_wanted_last_column_that_fills_late_names_the_row_names(tmp_path):
    with pytest.raises(fm.InputError, match="line 1102 .* row name, as R writes"):
        read(tmp_path, as_r_writes(",", '"', [1100]), by=["note"])


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("names", [("id", "y", "p", "site"), ("id", "y", "site", "p"), ("site", "y", "p", "id")])
def test_a_separator_at_the_end_of_each_row_is_no_sign_of_row_names(tmp_path, separator, names):
    table = {"id": range(1, N_ROWS + 1), "y": LABELS, "p": SCORES, "site": [row // 600 for row in range(N_ROWS)]}
    rows = [separator.join(map(str, [*cells, "\n"])) for cells in zip(*(table[name] for name in names))]
    columns = read(tmp_path, separator.join(names) + "\n" + "".join(rows))
    assert (columns.labels.tolist(), columns.scores.tolist()) == (LABELS, SCORES)


@pytest.mark.parametrize(
    "content, column",
    [("y;p;w\n1;0,75;3\n0;0,5;1.200\n", "w"), ("y;p;w\n1;350;0,5\n0;1.200;2\n", "p")],
)
def test_a_point_beside_decimal_commas_may_group_thousands(tmp_path, content, column):
    with pytest.raises(fm.InputError, match=f"line 3, column '{column}': '1.200' .* thousands separator"):
        read(tmp_path, content, sample_weight="w")


@pytest.mark.parametrize(
    "content, weights",
    [
        ("y;p;w\n1;0,75;3\n0;0,5;1200\n", [3, 1200]),
        ("y;p;w\n1;0,75;0.5\n0;0,5;1.200\n", [0.5, 1.2]),
        ("y;p;w\n1;0.75;3\n0;0.5;1.200\n", [3, 1.2]),
    ],
)
def test_a_column_that_shows_its_own_decimal_mark_is_read(tmp_path, content, weights):
    assert read(tmp_path, content, sample_weight="w").weights.tolist() == weights


def test_text_above_json_lines_is_named(tmp_path):
    with pytest.raises(fm.InputError, match="JSON Lines, but other text comes first"):
        read(tmp_path, '# made by a model\n{"y": 1, "p": 0.5}\n')


def test_a_kept_row_is_found_past_those_left_out(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("y,p\n,1\n\n0,<0.5\n1,\n1,0.2\n")
    with pytest.raises(fm.InputError, match=r"order is unknown: line 6 \(0.2\)"):
        read_rows(path, "y", "p", nan_policy="omit")


def scores_by(route_name, path, **options):
    reader = reader_of(path, "y", ["p"], **options)
    batches = [reader.read().rows] if route_name == "whole" else (batch for (batch,) in reader.stream())
    return [score for columns in batches for score in columns.scores.tolist()]


each_route = pytest.mark.parametrize("route_name", ["whole", "streamed"])


@each_route
@pytest.mark.parametrize("separator", [",", "\t", ";"])
@pytest.mark.parametrize("names", [("y", "p", "note"), ("note", "y", "p"), ("y", "note", "p")])
@pytest.mark.parametrize("notes", [{3: '"see chart', 700: '"repeat'}, {3: '"open', 4: 'a 5"'}], ids=["far", "near"])
def test_rows_between_stray_quotes_do_not_vanish(tmp_path, route_name, separator, names, notes):
    table = {"y": LABELS, "p": SCORES, "note": [notes.get(row, "fine") for row in range(N_ROWS)]}
    lines = [separator.join(map(str, cells)) for cells in [names, *zip(*(table[name] for name in names))]]
    path = tmp_path / "table.gz"
    path.write_bytes(gzip.compress("\r\n".join(lines).encode()))
    with pytest.raises(fm.InputError, match="line 5 opens a quote"):
        scores_by(route_name, path)


@pytest.mark.parametrize(
    ("content", "place"),
    [
        ('y,p,"note\n1,0.5,a\n0,0.2,b"\n1,0.7,c\n', "The header"),
        ('y,p,note\r1,0.5,"a\r0,0.2,b"\r1,0.7,c\r', "line 2"),
        ('y,p,note\nill,ill,"a\nwell,ill,"b\nwell,well,c\n', "line 2"),
    ],
)
def test_stray_quotes_in_other_places(tmp_path, content, place):
    with pytest.raises(fm.InputError, match=f"{place} opens a quote"):
        read(tmp_path, content, pos_label="ill" if "ill" in content else None)


@each_route
@pytest.mark.parametrize("names", [("y", "p", "note"), ("note", "y", "p"), ("y", "note", "p")])
def test_text_of_several_lines_is_one_cell(tmp_path, route_name, names):
    notes = ["seen\nwell, calm, awake", 'he said, "no", twice\n\nthen left', "a, b, c\nd, e, f\ng"]
    frame = pd.DataFrame({"y": LABELS, "p": SCORES, "note": notes * (N_ROWS // 3)})
    frame[list(names)].to_csv(tmp_path / "table.csv", index=False, quoting=csv.QUOTE_NONNUMERIC)
    assert scores_by(route_name, tmp_path / "table.csv") == SCORES


@each_route
@pytest.mark.parametrize(
    "content",
    [
        "y;p;bmi\n1;1.825;20,5\n0;2.415;21,5\n",
        "y;p\n1;1.825\n0;240\n",
        "y\tp\n1\t1.820\n0\t40\n",
        "y;p;note\n1;1.825;\n" + f"0;7;{'x' * 5000}\n" * 300 + "0;7;20,5\n",
    ],
    ids=["another column", "hundreds", "a last zero", "another column, late"],
)
def test_a_point_that_may_group_thousands_is_refused(tmp_path, route_name, content):
    (tmp_path / "table.csv").write_text(content)
    with pytest.raises(fm.InputError, match="line 2, column 'p': '1.82.' .* thousands separator"):
        scores_by(route_name, tmp_path / "table.csv")


@each_route
@pytest.mark.parametrize(
    ("content", "second"),
    [("y,p\n1,1.820\n0,240\n", 240), ("y;p;bmi\n1;1.820;20.5\n0;240;21\n", 240), ("y;p\n1;1.820\n0;2.400\n", 2.4)],
)
def test_a_point_is_a_decimal_where_nothing_says_otherwise(tmp_path, route_name, content, second):
    (tmp_path / "table.csv").write_text(content)
    assert scores_by(route_name, tmp_path / "table.csv") == [1.82, second]


def test_a_decimal_comma_past_the_first_batch_changes_no_earlier_number_unseen(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("y;p;note\n1;1.820;\n" + f"0;240;{'x' * 5000}\n" * 300 + "0;240,5;\n")
    assert scores_by("whole", path)[:2] == [1820, 240]
    with pytest.raises(fm.InputError, match="line 2, column 'p': '1.820' .* thousands separator"):
        scores_by("streamed", path)


@each_route
@pytest.mark.parametrize("parts", [(["90%"], ["80"]), (["80"], ["90%"]), ([80.0], ["90%"]), (["90%"], [80])])
def test_percent_signs_in_only_some_parts_are_refused(tmp_path, route_name, parts):
    for number, scores in enumerate(parts):
        pd.DataFrame({"y": [number], "p": scores}).to_parquet(tmp_path / f"{number}.parquet")
    with pytest.raises(fm.InputError, match="row 1 of .*80.* has no % sign"):
        scores_by(route_name, tmp_path)


def test_an_absent_column_is_named_once(tmp_path):
    with pytest.raises(fm.InputError, match=r"There is no column 'task'\."):
        read(tmp_path, "y,p\n1,0.5\n", by=["task"], sample_weight="task")
