"""CSV and Excel: numbers in full, and text that no spreadsheet takes for a formula."""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from fastmetrics.errors import InputError, needs
from fastmetrics.results.display import Figure, Section, format_cell, screen_width

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
MOST_EXCEL_ROWS = 1_048_576
MOST_EXCEL_COLUMNS = 16_384
MOST_EXCEL_LETTERS = 32_767
EXACT_IN_EXCEL = 10**15
WIDEST_COLUMN = 60
WIDEST_UPRIGHT_PAGE = 110
ROWS_MEASURED = 200
LINE_HEIGHT = 15  # points


def write_csv(sections: Sequence[Section], file: BinaryIO, digits: int) -> None:
    """One table is written alone. Several stand under their titles, and all lines are equally wide."""
    width = max(section.width for section in sections)
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")  # without the mark, Excel misreads Chinese
    writer = csv.writer(text)
    for line in _lines(sections):
        cells = [_csv_cell(_plain(cell, digits)) for cell in line]
        writer.writerow(cells + [""] * (width - len(cells)))
    text.detach()


def _lines(sections: Sequence[Section]) -> Iterator[Sequence[Any]]:
    for position, section in enumerate(sections):
        if position:
            yield ()
        if section.title and len(sections) > 1:
            yield (section.title,)
        if section.header:
            yield section.header
        yield from section.rows
        if section.note and len(sections) > 1:
            yield (section.note,)


def _plain(cell: Any, digits: int) -> Any:
    """A number, text, or `None` for a gap."""
    value = cell.for_spreadsheet(digits) if isinstance(cell, Figure) else cell
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    return value if isinstance(value, int | float) else str(value)


def _csv_cell(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS) else value


def write_excel(sections: Sequence[Section], file: BinaryIO, digits: int) -> None:
    """A sheet for each table, with a rule above, below, and under the header."""
    with needs("XlsxWriter"):
        import xlsxwriter

    for section in sections:
        if len(section.rows) + 3 > MOST_EXCEL_ROWS or section.width > MOST_EXCEL_COLUMNS:
            size = f"{len(section.rows):,} rows and {section.width:,} columns"
            raise InputError(f"The table has {size}, more than an Excel sheet holds; save it as .csv.")
    with xlsxwriter.Workbook(file, {"in_memory": True}) as workbook:
        for number, section in enumerate(sections, start=1):
            _Sheet(workbook, f"Table {number}", section, digits).write()


class _Sheet:
    def __init__(self, workbook: Any, name: str, section: Section, digits: int) -> None:
        self.workbook = workbook
        self.sheet = workbook.add_worksheet(name)
        self.section = section
        self.digits = digits
        self._formats: dict[frozenset[Any], Any] = {}

    def write(self) -> None:
        section = self.section
        self.sheet.hide_gridlines(2)
        top = 0
        if section.title:
            self._write_text(top, 0, section.title, self._format(bold=True))
            top += 1
        for column, name in enumerate(section.header):
            self._write_cell(top, column, name, top=2, bottom=1, bold=True)
        first = top + bool(section.header)
        self.sheet.fit_to_pages(1, 0)  # printed one page wide
        if section.header:
            self.sheet.freeze_panes(first, 0)
            self.sheet.repeat_rows(top)
        for row, cells in enumerate(section.rows):
            rules = {"top": 2 if first + row == top else 0, "bottom": 2 if row == len(section.rows) - 1 else 0}
            for column, cell in enumerate(cells):
                self._write_cell(first + row, column, cell, bold=(row, column) in section.best, **rules)
        widths = self._fit_columns()
        if section.note:
            self._write_note(first + len(section.rows), sum(widths))

    def _write_note(self, row: int, room: int) -> None:
        """Wrapped under the table, or a long note would run off the page."""
        note = self.section.note
        style = self._format(italic=True, text_wrap=True, valign="top")
        if self.section.width > 1:
            self.sheet.merge_range(row, 0, row, self.section.width - 1, "", style)
        self.sheet.set_row(row, LINE_HEIGHT * (1 + math.ceil(screen_width(note) / room)))
        self._write_text(row, 0, note, style)

    def _write_cell(self, row: int, column: int, cell: Any, **style: Any) -> None:
        value = _plain(cell, self.digits)
        style["align"] = "left" if column < self.section.n_keys else "right"
        if value is None:
            self.sheet.write_blank(row, column, None, self._format(**style))
        elif not _fits_a_number(value):
            self._write_text(row, column, str(value), self._format(**style))
        else:
            if isinstance(cell, float):
                is_tiny = 0 < abs(cell) < 10.0**-self.digits
                style["num_format"] = "0.00E+00" if is_tiny else "0." + "0" * self.digits
            self.sheet.write_number(row, column, value, self._format(**style))

    def _write_text(self, row: int, column: int, text: str, style: Any) -> None:
        if len(text) > MOST_EXCEL_LETTERS:
            raise InputError(f"A cell has {len(text):,} characters, more than Excel holds; save the table as .csv.")
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own rich-text XML
            text += " "
        self.sheet.write_string(row, column, text, style)

    def _format(self, **style: Any) -> Any:
        key = frozenset(style.items())
        if key not in self._formats:
            self._formats[key] = self.workbook.add_format(style)
        return self._formats[key]

    def _fit_columns(self) -> list[int]:
        rows = filter(None, [self.section.header, *self.section.rows[:ROWS_MEASURED]])
        widest = [max(screen_width(format_cell(cell, self.digits)) for cell in cells) for cells in zip(*rows)]
        widths = [min(letters + 3, WIDEST_COLUMN) for letters in widest]
        for column, width in enumerate(widths):
            self.sheet.set_column(column, column, width)
        if sum(widths) > WIDEST_UPRIGHT_PAGE:
            self.sheet.set_landscape()
        return widths


def _fits_a_number(value: Any) -> bool:
    """Excel has no infinity, and would round a long id."""
    if isinstance(value, float):
        return math.isfinite(value)
    return type(value) is int and abs(value) < EXACT_IN_EXCEL
