"""Sheets of an xlsx workbook.

calamine reads the cells, but it lays out a sheet's whole rectangle and gives errors and uncalculated formulas as
empty. So it is handed a copy of the sheet without the unused rows and columns, and with those cells as text.
"""

import io
import re
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook

from fastmetrics.errors import InputError
from fastmetrics.files.sheets import (
    MOST_BYTES,
    MOST_CELLS,
    UNCALCULATED,
    Book,
    Merge,
    Sheet,
    SheetTooLargeError,
    cell_text,
    filled_rows,
    members_of,
    parts_by_link,
)
from fastmetrics.files.source import HEADER_ROWS, fold

SMALL_RECTANGLE = 1_000_000
"""Cells that cost too little to be worth leaving out."""
SPARSEST = 200
"""Past the small size, the most cells of the rectangle for each that is filled."""
DENSE = 4
"""Up to this many cells of the rectangle for each that is filled, packing is not worth its time."""
MOST_COLUMNS = 1 << 14
HEAD_BYTES = 8 << 20
SHARED_PARTS = re.compile(r"(?i)\[content_types\]\.xml|_rels/\.rels|xl/(_rels/)?[^/]*(workbook|styles|strings)[^/]*")
EMPTY_SHEET = b"<worksheet><sheetData></sheetData></worksheet>"

FILLED_CELL = re.compile(
    rb"""(?P<lead><(?:\w+:)?c\s(?:[^>]*?\s)??r=["'])(?P<column>[A-Z]+)(?P<row>\d+)(?=[^>/]*>(?!</))"""
)
UNNUMBERED_CELL = re.compile(rb"<(?:\w+:)?c(?=[\s>])(?![^>]*\sr=)")
ROW_NUMBER = re.compile(rb"""row\s(?:[^>]*?\s)??r=["'](\d+)[^>/]*>""")
ROW_END = re.compile(rb"</(?P<prefix>\w+:)?row>")
MERGED_RANGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+)(\d+):([A-Z]+)(\d+)""")
ERROR_TYPE = re.compile(rb""" t=["']e["'](?=[^<>]*>)""")
NO_RESULT = re.compile(rb"<c (?![^>]*t=.str)(r=.\w+.)[^>/]*><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>")
FORMULA_RESULT = re.compile(
    rb"(?P<formula><c r=.(?P<column>[A-Z]+)[^>/]*><f(?:[^>]*/>|[^>]*>[^<]*</f>))<v>(?P<result>[^<]+)</v>"
)


class Packed(NamedTuple):
    """A sheet's XML for calamine, and the sheet's own number for each of its rows and columns."""

    xml: bytes
    rows: Sequence[int]
    columns: Sequence[int]


class Xlsx(Book):
    """Reads only the sheets that are asked for."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.members = members_of(archive)
        self.shared = [member for name, member in self.members.items() if SHARED_PARTS.fullmatch(name)]
        if sum(member.file_size for member in self.shared) > MOST_BYTES:
            raise InputError("The workbook's text and styles are over 1 GB unpacked; save the sheet as CSV.")
        workbook = ElementTree.fromstring(archive.read(self.members["xl/workbook.xml"]))
        self.parts = self._sheet_parts(workbook)
        self.names = list(self.parts)
        self.awaits_calculation = any(map(_awaits_calculation, workbook.iterfind("{*}calcPr")))

    def _sheet_parts(self, workbook: ElementTree.Element) -> dict[str, zipfile.ZipInfo | None]:
        linked = parts_by_link(self.archive, self.members["xl/_rels/workbook.xml.rels"])
        parts = {}
        for sheet in workbook.iterfind("{*}sheets/{*}sheet"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), "")
            parts[sheet.attrib["name"]] = linked.get(link)
        return parts

    def candidates(self, names: Sequence[str], wanted: Sequence[str]) -> list[str]:
        if len(names) == 1:
            return list(names)
        heads = {}
        for name in names:
            try:
                heads[name] = _pack(self._head(name), name).xml
            except SheetTooLargeError:
                heads[name] = _pack(_first_rows(self._head(name), HEADER_ROWS // 20), name).xml
        book = self._with_sheets(heads)
        folded = set(map(fold, wanted))
        return [name for name in names if folded <= _texts(_cells_of(book, name))]

    def sheet(self, name: str) -> Sheet:
        part = self.parts[name]
        if part is None:
            return Sheet({}, [])
        if part.file_size > MOST_BYTES:
            raise SheetTooLargeError(name)
        xml = self.archive.read(part)
        packed = _pack(_without_placeholders(xml) if self.awaits_calculation else xml, name)
        rows = filled_rows(_cells_of(self._with_sheets({name: packed.xml}), name))
        return Sheet({packed.rows[number]: cells for number, cells in rows.items()}, _merges(packed))

    def _head(self, name: str) -> bytes:
        """A sheet's XML as far as its header may be."""
        part = self.parts[name]
        if part is None:
            return EMPTY_SHEET
        with self.archive.open(part) as file:
            return _first_rows(file.read(HEAD_BYTES), HEADER_ROWS)

    def _with_sheets(self, sheets: dict[str, bytes]) -> Any:
        """The workbook with this XML for these sheets, and the others empty."""
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as archive:
            for member in self.shared:
                archive.writestr(member.filename, self.archive.read(member))
            for name, part in self.parts.items():
                if part is not None:
                    archive.writestr(part.filename, sheets.get(name, EMPTY_SHEET))
        copy.seek(0)
        return CalamineWorkbook.from_filelike(copy)


def _cells_of(book: Any, name: str) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=False)  # `_merges` reads those


def _awaits_calculation(settings: ElementTree.Element) -> bool:
    """A library that cannot calculate leaves that to the program that opens the workbook."""
    return settings.get("fullCalcOnLoad") in ("1", "true") or settings.get("calcOnSave") in ("0", "false")


def _without_placeholders(xml: bytes) -> bytes:
    """XlsxWriter saves 0 unless it is given a formula's result. So 0 is a result only in a column that has others."""
    if b"<f" not in xml:
        return xml
    calculated = {cell["column"] for cell in FORMULA_RESULT.finditer(xml) if cell["result"] != b"0"}
    return FORMULA_RESULT.sub(lambda cell: cell[0] if cell["column"] in calculated else cell["formula"], xml)


def _texts(sheet: Any) -> set[str]:
    distinct = {cell for row in filled_rows(sheet).values() for cell in row}
    return {fold(cell_text(cell)) for cell in distinct}


def _first_rows(xml: bytes, most: int) -> bytes:
    ends = list(islice(ROW_END.finditer(xml), most))
    if not ends:
        return EMPTY_SHEET
    last_end = ends[-1]
    prefix = last_end["prefix"] or b""
    return xml[: last_end.end()] + b"</%ssheetData></%sworksheet>" % (prefix, prefix)


@cache
def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number - 1


@cache
def _column_letters(number: int) -> bytes:
    higher, last = divmod(number, 26)
    return (_column_letters(higher - 1) if higher else b"") + bytes([ord("A") + last])


def _pack(xml: bytes, name: str) -> Packed:
    xml = ERROR_TYPE.sub(b' t="str"', xml)
    if b"<f" in xml:
        xml = NO_RESULT.sub(rb'<c \1 t="str"><v>%s</v></c>' % UNCALCULATED.encode(), xml)
    if UNNUMBERED_CELL.search(xml):
        return _as_it_is(xml, name)
    row_names = set()
    column_names = set()
    filled = 0
    for cell in FILLED_CELL.finditer(xml):
        _, column_name, row_name = cell.groups()
        column_names.add(column_name)
        row_names.add(row_name)
        filled += 1
    rows = sorted({int(row) - 1 for row in row_names})
    columns = sorted(map(_column_number, column_names))
    if not filled:
        return Packed(EMPTY_SHEET, [], [])
    rectangle = (rows[-1] + 1) * (columns[-1] + 1)
    if rectangle <= _most_cells(DENSE * filled):
        return Packed(xml, range(rows[-1] + 1), range(columns[-1] + 1))
    if len(rows) * len(columns) > _most_cells(SPARSEST * filled):
        raise SheetTooLargeError(name)

    def renumbered(cell: re.Match[bytes]) -> bytes:
        column = bisect_left(columns, _column_number(cell["column"]))
        row = bisect_left(rows, int(cell["row"]) - 1)
        return b"%s%s%d" % (cell["lead"], _column_letters(column), row + 1)

    return Packed(FILLED_CELL.sub(renumbered, xml), rows, columns)


def _most_cells(in_proportion: int) -> int:
    return min(max(SMALL_RECTANGLE, in_proportion), MOST_CELLS)


def _as_it_is(xml: bytes, name: str) -> Packed:
    """Cells without a reference stand where they are counted, so nothing can be left out around them."""
    rows = re.split(rb"<(?:\w+:)?row\b", xml)
    height = len(rows) + max(map(int, ROW_NUMBER.findall(xml)), default=0)
    width = max(len(UNNUMBERED_CELL.findall(row)) for row in rows)
    width += max((_column_number(cell["column"]) + 1 for cell in FILLED_CELL.finditer(xml)), default=0)
    if height * width > min(max(SMALL_RECTANGLE, len(xml)), 2 * MOST_CELLS):
        raise SheetTooLargeError(name)
    return Packed(xml, range(height), range(max(width, MOST_COLUMNS)))


def _merges(packed: Packed) -> list[Merge]:
    """By the sheet's own rows and the packed columns. A range that starts in an unused column is empty."""
    merges = []
    for first, top, last, bottom in MERGED_RANGE.findall(packed.xml):
        if _is_among(_column_number(first), packed.columns):
            left = bisect_left(packed.columns, _column_number(first))
            right = bisect_right(packed.columns, _column_number(last)) - 1
            merges.append(Merge(int(top) - 1, left, int(bottom) - 1, right))
    return merges


def _is_among(number: int, ascending: Sequence[int]) -> bool:
    return bisect_left(ascending, number) < bisect_right(ascending, number)
