"""Merged cells, stray cells, error cells and other sheets."""

import struct
import tracemalloc
import zipfile

import openpyxl
import pytest
import xlsxwriter
import xlwt
from openpyxl.chart import BarChart

import fastmetrics as fm
from fastmetrics.files import xlsx
from tests.files.reading import read_rows, source_of

HEADER = ["ward", "y", "risk"]
ROWS = [["A", 1, 0.9], ["A", 0, 0.2], ["B", 0, 0.4], ["B", 1, 0.7]]
TEXTS = [list(map(str, row)) for row in ROWS]


@pytest.fixture
def save(tmp_path):
    def save(rows, merges=(), cells=None, other=None):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for merge in merges:
            book.active.merge_cells(merge)
        for place, value in (cells or {}).items():
            book.active[place] = value
        if other:
            sheet = book.create_sheet("other", 0)
            for place, value in other.items():
                sheet.cell(*place, value)
            book.create_chartsheet("chart").add_chart(BarChart())
        book.save(tmp_path / "study.xlsx")
        return tmp_path / "study.xlsx"

    return save


def table(path, wanted=HEADER):
    (columns,) = source_of(path, wanted).batches(whole=True)
    return [list(row) for row in zip(*(column.to_pylist() for column in columns))]


MERGED = {
    "groups and labels": ([HEADER, *ROWS], ["A2:A3", "A4:A5", "B3:B4"]),
    "past the last row": ([HEADER, *ROWS], ["A4:A50"]),
    "a title and a tall header": ([["risk"], HEADER, [], *ROWS], ["A1:C1", "A2:A3", "B2:B3", "C2:C3"]),
    "a header of two levels": ([["ward", "Results"], [None, "y", "risk"], *ROWS], ["A1:A2", "B1:C1"]),
    "a wide column": ([HEADER, *ROWS], [f"C{n}:D{n}" for n in range(1, 6)] + ["A2:A3"]),
    "cases drawn tall": (
        [HEADER, *(each for row in ROWS for each in (row, []))],
        [f"{column}{n}:{column}{n + 1}" for column in "BC" for n in (2, 4, 6, 8)] + ["A2:A5", "A6:A9"],
    ),
}


@pytest.mark.parametrize("stray", [None, {"AU1048576": " "}])
@pytest.mark.parametrize("layout", MERGED)
def test_a_merged_value_holds_for_its_range(save, layout, stray):
    assert table(save(*MERGED[layout], cells=stray)) == TEXTS


def test_a_row_made_only_of_merged_values(save):
    path = save([["y", "risk"], [1, 0.9], [1, 0.7], [1, 0.7]], ["A2:A4", "B3:B4"])
    assert table(path, ["y", "risk"]) == [["1", "0.9"], ["1", "0.7"], ["1", "0.7"]]


def test_a_note_across_the_table_is_no_value(save):
    assert table(save([HEADER, *ROWS, ["Source: the lab"]], ["A6:C6"]), ["y", "risk"])[-1] == ["", ""]


def test_a_heading_over_two_columns_is_ambiguous(save):
    with pytest.raises(fm.InputError, match="'risk' is merged across columns"):
        table(save([HEADER, ["A", 1, 0.9, 0.3]], ["C1:D1"]))


def test_a_table_away_from_the_corner(save):
    path = save([[], [], *([None, None, *row] for row in [HEADER, *ROWS])], ["C4:C5"])
    assert table(path) == TEXTS
    assert source_of(path, HEADER).where(0) == "line 4 of sheet 'Sheet'"


@pytest.mark.parametrize("place", ["AU1048576", "XFD1048576"])
def test_a_stray_cell_costs_nothing(save, place):
    path = save([HEADER, *ROWS], cells={place: "x"})
    tracemalloc.start()
    source = source_of(path, HEADER)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20_000_000
    assert source.where(4) == "line 1048576 of sheet 'Sheet'"
    assert table(path) == [*TEXTS, ["", "", ""]]


def test_other_sheets_do_not_count(save, monkeypatch):
    diagonal = {(n * 100, n): n for n in range(1, 3000)}
    path = save([HEADER, *ROWS], other=diagonal)
    assert table(path) == TEXTS
    with pytest.raises(fm.InputError, match="Sheet 'other'.*nearly all empty"):
        source_of(path, HEADER, "other")
    monkeypatch.setattr(xlsx, "MOST_BYTES", 50_000)
    assert table(path) == TEXTS


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#VALUE!", "#REF!"])
def test_an_error_cell_is_quoted(save, error):
    path = save([HEADER, *ROWS, ["B", 1, error]])
    with pytest.raises(fm.InputError, match=f"line 6.*'{error}'"):
        read_rows(path, "y", "risk")
    assert read_rows(path, "y", "risk", nan_policy="omit").n_omitted == 1


def test_a_formula_without_a_result(save):
    with pytest.raises(fm.InputError, match="line 6.*'risk' is a formula"):
        table(save([HEADER, *ROWS, ["B", 1, "=C2/2"]]))


@pytest.mark.parametrize("other", [None, {(1, 1): "Notes"}])
def test_a_header_past_the_limit(save, other):
    with pytest.raises(fm.InputError, match="header is at line 1201.*1,000 rows"):
        table(save([["A note"]] * 1200 + [HEADER, *ROWS], other=other))


def test_an_opendocument_workbook(tmp_path):
    def text(value, attributes=""):
        return f'<table:table-cell office:value-type="string" {attributes}><text:p>{value}</text:p></table:table-cell>'

    def number(value):
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    rows = [
        "".join(map(text, HEADER)),
        text("A", 'table:number-rows-spanned="2"') + number(1) + number(0.9),
        "<table:covered-table-cell/>" + number(0) + text("#DIV/0!", 'table:formula="of:=1/0"'),
    ]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    content = f'<office:document-content {spaces}><table:table table:name="S">{body}</table:table>'
    with zipfile.ZipFile(tmp_path / "study.ods", "w") as archive:
        archive.writestr("content.xml", content + "</office:document-content>")
    assert table(tmp_path / "study.ods") == [["A", "1", "0.9"], ["A", "0", "#DIV/0!"]]


def by_xlsxwriter(path, results, **options):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        book.set_calc_mode(options.get("mode", "auto"))
        sheet.write_row(0, 0, HEADER)
        for number, (row, result) in enumerate(zip(ROWS, results), start=1):
            sheet.write_row(number, 0, row[:2])
            sheet.write_formula(number, 2, f"=B{number + 1}/2", None, result)
    return path


@pytest.mark.parametrize("mode", ["auto", "manual"])
def test_the_zeros_that_xlsxwriter_saves_are_no_results(tmp_path, mode):
    path = by_xlsxwriter(tmp_path / "study.xlsx", [0] * 4, mode=mode)
    with pytest.raises(fm.InputError, match="line 2.*'risk' is a formula"):
        table(path)
    assert table(path, HEADER[:2]) == [row[:2] for row in TEXTS]


def test_results_that_xlsxwriter_was_given_are_read(tmp_path):
    path = by_xlsxwriter(tmp_path / "study.xlsx", [0.5, 0, 0, 0.5])
    assert table(path, ["risk"]) == [["0.5"], ["0"], ["0"], ["0.5"]]


def test_a_row_of_errors_in_xls_is_missing_and_counted(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for number, row in zip((0, 1, 2, 4, 5), [HEADER, *ROWS]):
        for column, cell in enumerate(row):
            sheet.write(number, column, cell)
    for column in range(3):
        sheet.row(3).set_cell_error(column, "#DIV/0!")
    path = tmp_path / "study.xls"
    book.save(path)
    assert table(path) == [*TEXTS[:2], ["#DIV/0!"] * 3, *TEXTS[2:]]
    assert read_rows(path, "y", "risk", nan_policy="omit").n_omitted == 1


def test_xls_has_its_merges(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    sheet.write_merge(1, 2, 0, 0, "east")
    for number, row in enumerate([HEADER, [None, 1, 0.9], [None, 0, 0.2]]):
        for column, cell in enumerate(row):
            if cell is not None:
                sheet.write(number, column, cell)
    book.save(tmp_path / "study.xls")
    assert table(tmp_path / "study.xls") == [["east", "1", "0.9"], ["east", "0", "0.2"]]


def save_xlsb(path, rows, merges):
    """The fewest records of [MS-XLSB] that make a workbook. A cell of bytes is an error's code."""

    def record(kind, content=b""):
        return bytes([kind] if kind < 128 else [kind % 128 + 128, kind // 128]) + bytes([len(content)]) + content

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    def cell(column, value):
        place = struct.pack("<II", column, 0)
        if isinstance(value, bytes):
            return record(3, place + value)
        return record(6, place + text(value)) if isinstance(value, str) else record(5, place + struct.pack("<d", value))

    sheet = record(129) + record(148, struct.pack("<4I", 0, len(rows) - 1, 0, 2)) + record(145)
    for number, row in enumerate(rows):
        sheet += record(0, struct.pack("<I13x", number))
        sheet += b"".join(cell(column, value) for column, value in enumerate(row) if value is not None)
    sheet += record(146) + record(177, struct.pack("<I", len(merges)))
    sheet += b"".join(record(176, struct.pack("<4I", *merge)) for merge in merges) + record(178) + record(130)
    listed = record(143) + record(156, struct.pack("<II", 0, 1) + text("rId1") + text("data")) + record(144)
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet"
    link = f'<Relationship Id="rId1" Type="{kind}" Target="worksheets/sheet1.bin"/>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/workbook.bin", record(131) + listed + record(157, bytes(26)) + record(132))
        archive.writestr("xl/_rels/workbook.bin.rels", f"<Relationships>{link}</Relationships>")
        archive.writestr("xl/worksheets/sheet1.bin", sheet)
    return path


def test_xlsb_has_its_merges_and_errors(tmp_path):
    rows = [HEADER, ROWS[0], [None, 0, 0.2], ROWS[2], [None, 1, 0.7], [b"\x2a"] * 3]
    path = save_xlsb(tmp_path / "study.xlsb", rows, merges=[(1, 2, 0, 0), (3, 4, 0, 0)])
    assert table(path) == [*TEXTS, ["#N/A"] * 3]
