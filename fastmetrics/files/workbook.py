"""The table in a workbook: its sheet, its header, and its rows with merged cells filled in."""

import io
import struct
import zipfile
import zlib
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError

from fastmetrics.errors import InputError, listing, mention
from fastmetrics.files.binary_books import Xls, Xlsb
from fastmetrics.files.ods import Ods
from fastmetrics.files.selection import positions_of, select
from fastmetrics.files.sheets import (
    MOST_BYTES,
    UNCALCULATED,
    Book,
    Merge,
    Sheet,
    SheetTooLargeError,
    cell_text,
    members_of,
)
from fastmetrics.files.source import (
    HEADER_ROWS,
    Match,
    Source,
    find_columns,
    fold,
    late_header,
    numbered_columns,
    unknown_columns,
)
from fastmetrics.files.xlsx import Xlsx
from fastmetrics.typing import Array

DAMAGED_PARTS = (zipfile.BadZipFile, zlib.error, struct.error, ParseError)
UNREADABLE = (CalamineError, *DAMAGED_PARTS, KeyError, ValueError, RuntimeError, EOFError)
LAST_ROW = (1 << 20) - 1


class Table(NamedTuple):
    """A sheet, the row of its header (-1 if it has none) and the wanted columns."""

    sheet: Sheet
    header: int
    matches: list[Match]

    @property
    def positions(self) -> list[int]:
        return positions_of(self.matches)


class Workbook(Source):
    """Without `sheet`, the one sheet that holds the wanted columns."""

    def __init__(self, data: bytes, wanted: Sequence[str], sheet: str | None, no_header: bool = False) -> None:
        try:
            book = _open_book(data)
            find = _headless_table if no_header else _find_table
            self.sheet, table = find(book, _chosen(book.names, sheet), wanted)
        except InputError:
            raise
        except UNREADABLE as error:
            raise InputError(
                mention("The file is no readable workbook ({error}); save it again as xlsx or CSV.", error=error)
            ) from None
        body = _Body(table)
        self.numbers = body.numbers
        self.first_number = table.header + 1
        self.has_one_column = all(len(row) - row.count("") == 1 for row in table.sheet.rows.values())
        self.matches = table.matches
        header = table.sheet.rows.get(table.header, [])
        self.names = [text for text in map(cell_text, header) if text]
        names = {position: match.name for match in table.matches for position in match.positions}
        self.columns = {position: body.under_heading(position, name) for position, name in names.items()}
        for name, cells in zip(names.values(), self.columns.values()):
            if UNCALCULATED in cells:
                raise InputError(
                    mention(
                        "{place}, column {name!r} is a formula that was saved without its result; open the workbook "
                        "in a spreadsheet program and save it again.",
                        place=self.where(cells.index(UNCALCULATED)),
                        name=name,
                    )
                )

    def batches(self, whole: bool) -> Iterator[list[Any]]:
        stored = {position: pa.chunked_array([cells], pa.string()) for position, cells in self.columns.items()}
        yield select(self.matches, stored, self.where, 0)

    def where(self, row: int) -> str:
        return _line_of(self.numbers[row], self.sheet)

    def places_among_empty_lines(self) -> Array | None:
        return np.array(self.numbers) - self.first_number if self.has_one_column else None


def _open_book(data: bytes) -> Book:
    if not data.startswith(b"PK"):
        return Xls(data)
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = members_of(archive)
    if "xl/workbook.xml" in names:
        return Xlsx(archive)
    if "content.xml" in names:
        return Ods(archive)
    if "xl/workbook.bin" not in names:
        files = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        raise InputError(
            mention("The file is a zip archive of {files}; unzip it, and pass the table inside.", files=listing(files))
        )
    if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
        raise InputError("The workbook is over 1 GB unpacked; save the sheet as CSV.")
    return Xlsb(data, archive)


def _chosen(names: list[str], sheet: str | None) -> list[str]:
    if sheet is None:
        return names
    named = [name for name in names if fold(name) == fold(sheet)]
    if named:
        return named
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return [names[int(sheet) - 1]]
    raise InputError(
        mention(
            "There is no sheet {given!r}; pass {sheet=} one of {names}, or its number.",
            given=sheet,
            names=listing(names, 40),
        )
    )


def _find_table(book: Book, names: list[str], wanted: Sequence[str]) -> tuple[str, Table]:
    tables = {}
    heads: list[list[str]] = []
    refusals: list[InputError] = []
    candidates = book.candidates(names, wanted)
    for name in candidates or names:  # without a candidate, all are read to say why
        try:
            sheet = book.sheet(name)
        except SheetTooLargeError as error:
            if candidates:
                raise
            refusals.append(error)
            continue
        head = _head(sheet)
        header = next((number for number, row in head.items() if find_columns(row, wanted)), None)
        if header is not None:
            tables[name] = Table(sheet, header, find_columns(head[header], wanted) or [])
            continue
        heads += head.values()
        late = _late_header_row(sheet, wanted)
        if late is not None:
            refusals.insert(0, late_header(_line_of(late, name)))
    if len(tables) > 1:
        raise InputError(
            mention("The sheets {tables} each hold these columns; choose one with {sheet=}.", tables=listing(tables))
        )
    if not tables:
        raise refusals[0] if refusals else unknown_columns(heads, wanted)
    return tables.popitem()


def _headless_table(book: Book, names: list[str], wanted: Sequence[str]) -> tuple[str, Table]:
    """The one sheet that holds anything. Column A is 1."""
    sheets = {name: book.sheet(name) for name in names}
    filled = [name for name, sheet in sheets.items() if sheet.rows] or names[:1]
    if len(filled) > 1:
        raise InputError(
            mention("The sheets {filled} each hold rows; choose one with {sheet=}.", filled=listing(filled))
        )
    sheet = sheets[filled[0]]
    width = max(map(len, sheet.rows.values()), default=0)
    return filled[0], Table(sheet, -1, numbered_columns(width, wanted))


def _head(sheet: Sheet) -> dict[int, list[str]]:
    """The rows that may be the header. A heading that is merged downwards stands in each of its rows."""
    head = {number: list(map(cell_text, row)) for number, row in sheet.rows.items() if number < HEADER_ROWS}
    for merge in sheet.merges:
        for number in range(merge.top + 1, min(merge.bottom + 1, HEADER_ROWS)):
            if number in head:
                row = head[number]
                row += [""] * (merge.left + 1 - len(row))
                row[merge.left] = sheet.text(merge.top, merge.left)
    return head


def _late_header_row(sheet: Sheet, wanted: Sequence[str]) -> int | None:
    names = set(map(fold, wanted))
    for number, row in sheet.rows.items():
        texts = [cell for cell in row if isinstance(cell, str) and cell]
        if number >= HEADER_ROWS and len(texts) >= len(names) and names <= set(map(fold, texts)):
            return number
    return None


class _Body:
    """The rows below a header."""

    def __init__(self, table: Table) -> None:
        self.sheet = table.sheet
        at_header = [merge for merge in self.sheet.merges if merge.top <= table.header <= merge.bottom]
        self.headings = {merge.left: merge for merge in at_header if merge.left in table.positions}
        header_end = max([table.header, *(merge.bottom for merge in self.headings.values())])
        headed = [column for column, cell in enumerate(self.sheet.rows.get(table.header, [])) if cell != ""]
        headed += table.positions
        self.edges = (min(headed), max(headed))
        self.merges = [merge for merge in self.sheet.merges if merge.top > header_end and not self._is_banner(merge)]
        filled = {number for number in self.sheet.rows if number > header_end}
        self.numbers = sorted(filled | self._wholly_merged_rows(table.positions))

    def _is_banner(self, merge: Merge) -> bool:
        """A title or note across the whole table is a value of none of its columns."""
        first, last = self.edges
        return merge.left <= first < last <= merge.right

    def _wholly_merged_rows(self, positions: list[int]) -> set[int]:
        """Rows whose wanted values all come from merges, less the lower rows of a case that is merely drawn tall.

        A case is drawn tall when two or more of its cells are merged over the same rows, and none over fewer.
        """
        tall = [merge for merge in self.merges if merge.bottom > merge.top and self.sheet.text(merge.top, merge.left)]
        covered = [{row for merge in _crossing(tall, column) for row in _lower_rows(merge)} for column in positions]
        rows = set.intersection(*covered)
        if not rows:
            return rows
        spans = Counter(_lower_rows(merge) for merge in tall)
        cells_in_narrowest = {row: spans[span] for span in sorted(spans, key=len, reverse=True) for row in span}
        return {row for row in rows if cells_in_narrowest[row] == 1}

    def under_heading(self, position: int, name: str) -> list[str]:
        """The cells of a column. Under a heading merged across columns, they must say one thing in each row."""
        cells = self._column(position)
        last = self.headings[position].right if position in self.headings else position
        for other in map(self._column, range(position + 1, last + 1)):
            if any(left and right and left != right for left, right in zip(cells, other)):
                raise InputError(
                    mention(
                        "The heading {name!r} is merged across columns that hold different values; name the heading "
                        "of one column, or give each its own.",
                        name=name,
                    )
                )
            cells = [left or right for left, right in zip(cells, other)]
        return cells

    def _column(self, column: int) -> list[str]:
        cells = [self.sheet.text(number, column) for number in self.numbers]
        for merge in _crossing(self.merges, column):
            start = bisect_left(self.numbers, merge.top)
            stop = bisect_right(self.numbers, merge.bottom)
            cells[start:stop] = [self.sheet.text(merge.top, merge.left)] * (stop - start)
        return cells


def _crossing(merges: list[Merge], column: int) -> list[Merge]:
    return [merge for merge in merges if merge.left <= column <= merge.right]


def _lower_rows(merge: Merge) -> range:
    return range(merge.top + 1, min(merge.bottom, LAST_ROW) + 1)


def _line_of(row: int, sheet: str) -> str:
    return mention("line {line} of sheet {sheet!r}", line=row + 1, sheet=sheet)
