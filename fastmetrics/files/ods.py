"""Sheets of an OpenDocument workbook, read here because calamine gives neither their merges nor their errors."""

import zipfile
from typing import Any
from xml.etree.ElementTree import Element, iterparse

from fastmetrics.errors import InputError
from fastmetrics.files.sheets import (
    MOST_BYTES,
    MOST_CELLS,
    UNCALCULATED,
    Book,
    Merge,
    Sheet,
    SheetTooLargeError,
    is_filled,
)

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"


class Ods(Book):
    """All sheets share one XML part, which is read once."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        if archive.getinfo("content.xml").file_size > MOST_BYTES:
            raise InputError("The workbook is over 1 GB unpacked; save the sheet as CSV.")
        self.sheets: dict[str, Sheet | None] = {}
        builder = _SheetBuilder()
        with archive.open("content.xml") as content:
            for _, element in iterparse(content):
                if element.tag == TABLE + "table-row":
                    builder.add(element)
                    element.clear()
                elif element.tag == TABLE + "table":
                    fits = builder.n_cells <= MOST_CELLS
                    self.sheets[element.get(TABLE + "name", "")] = builder.sheet if fits else None
                    builder = _SheetBuilder()
        self.names = list(self.sheets)

    def sheet(self, name: str) -> Sheet:
        sheet = self.sheets[name]
        if sheet is None:
            raise SheetTooLargeError(name)
        return sheet


class _SheetBuilder:
    def __init__(self) -> None:
        self.sheet = Sheet({}, [])
        self.n_rows = 0
        self.n_cells = 0

    def add(self, row: Element) -> None:
        repeats = _count(row, "rows-repeated")
        numbers = range(self.n_rows, self.n_rows + repeats)
        self.n_rows += repeats
        cells: list[Any] = []
        spans = []
        column = 0
        for cell in row:
            value = _value(cell)
            copies = _count(cell, "columns-repeated")
            if value != "":
                self.n_cells += (column + copies - len(cells)) * repeats
                if self.n_cells > MOST_CELLS:
                    return
                cells += [""] * (column - len(cells)) + [value] * copies
                spans.append((column, _count(cell, "rows-spanned"), _count(cell, "columns-spanned")))
            column += copies
        if is_filled(cells):
            self.sheet.rows.update(dict.fromkeys(numbers, cells))
        for left, height, width in spans:
            if height * width > 1:
                self.sheet.merges.extend(Merge(top, left, top + height - 1, left + width - 1) for top in numbers)


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{TABLE}number-{what}", 1))


def _value(cell: Element) -> str | float | bool:
    kind = cell.get(OFFICE + "value-type")
    shown = "\n".join(map(_paragraph, cell.iterfind(TEXT + "p")))
    is_error = TABLE + "formula" in cell.attrib and shown.startswith(("#", "Err:"))
    if is_error:
        return shown
    if TABLE + "formula" in cell.attrib and kind is None and cell.find(TEXT + "p") is None:
        return UNCALCULATED
    if kind in ("float", "percentage", "currency"):
        return float(cell.attrib[OFFICE + "value"])
    if kind == "boolean":
        return cell.attrib[OFFICE + "boolean-value"].lower() == "true"
    if kind == "date":
        return cell.attrib[OFFICE + "date-value"].replace("T", " ")
    return cell.get(OFFICE + "string-value") or shown


def _paragraph(element: Element) -> str:
    if element.tag in (TEXT + "s", TEXT + "tab", TEXT + "line-break"):
        return " "
    return (element.text or "") + "".join(_paragraph(child) + (child.tail or "") for child in element)
