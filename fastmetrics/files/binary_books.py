"""Sheets of xls and xlsb workbooks. calamine gives their error cells as empty, and does not see the merges of xlsb."""

import io
import struct
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

from python_calamine import CalamineWorkbook

from fastmetrics.files.sheets import Book, Merge, Sheet, filled_rows, members_of, parts_by_link

ERRORS = {0x00: "#NULL!", 0x07: "#DIV/0!", 0x0F: "#VALUE!", 0x17: "#REF!", 0x1D: "#NAME?", 0x24: "#NUM!", 0x2A: "#N/A"}
# The numbers of these records in [MS-XLSB]: BrtRowHdr, BrtCellError, BrtFmlaError, BrtBundleSh and BrtMergeCell.
ROW, ERROR_CELL, ERROR_FORMULA, SHEET, MERGE = 0, 3, 11, 156, 176

ErrorCell = tuple[int, int, int]
"""Its row, its column and its code."""


class _BinaryBook(Book):
    def __init__(self, data: bytes) -> None:
        self.book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        self.names = self.book.sheet_names

    def _with_errors(self, name: str, errors: Sequence[ErrorCell]) -> Sheet:
        sheet = self.book.get_sheet_by_name(name, load_merged_cells=True)
        rows = filled_rows(sheet)
        for number, column, code in errors:
            row = rows.setdefault(number, [])
            row += [""] * (column + 1 - len(row))
            row[column] = ERRORS.get(code, "#N/A")
        ranges = sheet.merged_cell_ranges or []
        return Sheet(dict(sorted(rows.items())), [Merge(*first, *last) for first, last in ranges])


class Xls(_BinaryBook):
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.data = data

    def sheet(self, name: str) -> Sheet:
        import xlrd

        options: dict[str, Any] = {"on_demand": True, "ragged_rows": True, "ignore_workbook_corruption": True}
        try:
            book = xlrd.open_workbook(file_contents=self.data, logfile=io.StringIO(), **options)
            if name not in book.sheet_names():  # a chart
                return Sheet({}, [])
            sheet = book.sheet_by_name(name)
        except (xlrd.XLRDError, xlrd.compdoc.CompDocError, AssertionError, IndexError) as error:
            raise ValueError(error) from None
        errors = [
            (row, column, sheet.cell_value(row, column))
            for row in range(sheet.nrows)
            for column, kind in enumerate(sheet.row_types(row))
            if kind == xlrd.XL_CELL_ERROR
        ]
        return self._with_errors(name, errors)


class Xlsb(_BinaryBook):
    def __init__(self, data: bytes, archive: zipfile.ZipFile) -> None:
        super().__init__(data)
        self.archive = archive
        members = members_of(archive)
        parts = parts_by_link(archive, members["xl/_rels/workbook.bin.rels"])
        self.parts = {}
        for kind, content in _records(archive.read(members["xl/workbook.bin"])):
            if kind == SHEET:
                link, rest = _text(content[8:])
                name, _ = _text(rest)
                self.parts[name] = parts.get(link)

    def sheet(self, name: str) -> Sheet:
        part = self.parts.get(name)
        errors = []
        merges = []
        row = 0
        for kind, content in _records(b"" if part is None else self.archive.read(part)):
            if kind == ROW:
                (row,) = struct.unpack_from("<I", content)
            elif kind in (ERROR_CELL, ERROR_FORMULA):
                column, code = struct.unpack_from("<H6xB", content)
                errors.append((row, column, code))
            elif kind == MERGE:
                top, bottom, left, right = struct.unpack_from("<4I", content)
                merges.append(Merge(top, left, bottom, right))
        return self._with_errors(name, errors)._replace(merges=merges)


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Each record's type and content."""
    stream = io.BytesIO(data)
    while stream.tell() < len(data):
        kind = _number(stream)
        yield kind, stream.read(_number(stream))


def _number(stream: io.BytesIO) -> int:
    """Seven bits to a byte, lowest first. The eighth says that another byte follows."""
    number = 0
    for shift in range(0, 28, 7):
        (byte,) = stream.read(1)
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return number


def _text(content: bytes) -> tuple[str, bytes]:
    """A length and that many UTF-16 units; and what follows them."""
    (length,) = struct.unpack_from("<i", content)
    end = 4 + 2 * max(length, 0)  # -1 stands for no text
    return content[4:end].decode("utf-16-le"), content[end:]
