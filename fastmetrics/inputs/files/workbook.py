"""Excel workbooks, through python-calamine."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from fastmetrics.errors import InputError, listing
from fastmetrics.inputs.files.source import HEADER_ROWS, Source, find_columns, fold, unknown_columns

MOST_BYTES, MOST_CELLS = 1 << 30, 50_000_000
TOO_LARGE = f"The workbook is over 1 GB unpacked, or a sheet spans over {MOST_CELLS:,} cells; save the sheet as CSV."


class Workbook(Source):
    """Without `sheet`, the one sheet that holds the wanted columns."""

    def __init__(self, data: bytes, wanted: Sequence[str], sheet: str | None) -> None:
        try:
            _check_size(data)
            book = CalamineWorkbook.from_filelike(io.BytesIO(data))
            sheets = {
                name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in _chosen(book, sheet)
            }
        except InputError:
            raise
        except (CalamineError, zipfile.BadZipFile, zlib.error, ValueError, RuntimeError, EOFError) as error:
            raise InputError(f"The file is no readable workbook ({error}); save it again as xlsx or CSV.") from None
        heads = {name: [list(map(_text, row)) for row in rows[:HEADER_ROWS]] for name, rows in sheets.items()}
        headers = {
            name: next((n for n, row in enumerate(rows) if find_columns(row, wanted)), None)
            for name, rows in heads.items()
        }
        holding = {name: header for name, header in headers.items() if header is not None}
        if not holding:
            raise unknown_columns((row for rows in heads.values() for row in rows), wanted)
        if len(holding) > 1:
            raise InputError(f"The sheets {listing(holding)} each hold these columns; choose one with --sheet.")
        ((self.sheet, header),) = holding.items()
        rows, positions = sheets[self.sheet], find_columns(heads[self.sheet][header], wanted) or []
        self.numbers = [n for n in range(header + 1, len(rows)) if any(str(cell).strip() for cell in rows[n])]
        self.columns = [[_text(rows[n][position]) for n in self.numbers] for position in positions]

    def batches(self, whole: bool) -> Iterator[list[Any]]:
        yield [pa.chunked_array([cells], pa.string()) for cells in self.columns]

    def where(self, row: int) -> str:
        return f"line {self.numbers[row] + 1} of sheet {self.sheet!r}"


def _text(cell: Any) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _chosen(book: Any, sheet: str | None) -> list[str]:
    names: list[str] = book.sheet_names
    if sheet is None:
        return names
    named = [name for name in names if fold(name) == fold(sheet)]
    if not named and not (sheet.isdecimal() and 1 <= int(sheet) <= len(names)):
        raise InputError(f"There is no sheet {sheet!r}; pass --sheet one of {listing(names, 40)}, or its number.")
    return named or [names[int(sheet) - 1]]


def _check_size(data: bytes) -> None:
    """calamine lays out a sheet's whole rectangle, so one far cell could exhaust the memory."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise InputError(TOO_LARGE)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                xml = archive.read(name)
                letters = set(re.findall(rb' r="([A-Z]+)\d+"[^>/]*>', xml))
                rows = max(map(int, re.findall(rb'row r="(\d+)"[^>/]*>', xml)), default=0)
                columns = max((sum((c - 64) * 26**n for n, c in enumerate(each[::-1])) for each in letters), default=0)
                if rows * columns > MOST_CELLS:
                    raise InputError(TOO_LARGE)
