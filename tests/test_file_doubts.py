"""Files that could be read in two ways are read in the right one, or refused with the cause."""

import pytest

import fastmetrics as fm
from fastmetrics.inputs.files.reader import Reader, Request

N_ROWS = 1200
"""More than are searched for the layout."""
LABELS = [row % 2 for row in range(N_ROWS)]
SCORES = [row / 2048 for row in range(N_ROWS)]


def read(tmp_path, content, **options):
    path = tmp_path / "table.txt"
    path.write_text(content)
    (columns,) = Reader(Request(path, "y", ["p"], **options)).whole()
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
        read(tmp_path, as_r_writes(",", '"', [1100]), by="note")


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
        read(tmp_path, content, weight="w")


@pytest.mark.parametrize(
    "content, weights",
    [
        ("y;p;w\n1;0,75;3\n0;0,5;1200\n", [3, 1200]),
        ("y;p;w\n1;0,75;0.5\n0;0,5;1.200\n", [0.5, 1.2]),
        ("y;p;w\n1;0.75;3\n0;0.5;1.200\n", [3, 1.2]),
    ],
)
def test_a_column_that_shows_its_own_decimal_mark_is_read(tmp_path, content, weights):
    assert read(tmp_path, content, weight="w").weights.tolist() == weights


def test_text_above_json_lines_is_named(tmp_path):
    with pytest.raises(fm.InputError, match="JSON Lines, but other text comes first"):
        read(tmp_path, '# made by a model\n{"y": 1, "p": 0.5}\n')


def test_a_kept_row_is_found_past_those_left_out(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("y,p,site\n1,,a\n\n0,0.5,a\n1,0.7,\n")
    reader = Reader(Request(path, "y", ["p"], by="site", nan_policy="omit"))
    reader.whole()
    assert [reader.where_kept(row, "site") for row in (0, 1)] == ["line 4", "line 5"]
