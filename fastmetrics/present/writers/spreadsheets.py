"""CSV and Excel: numbers in full, and text that no spreadsheet takes for a formula."""

import codecs
import csv
import io
import math
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from fastmetrics.errors import InputError, needs
from fastmetrics.results.display import Figure, Section, Verbatim, format_cell, screen_width, visible

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
MOST_EXCEL_ROWS = 1_048_576
MOST_EXCEL_COLUMNS = 16_384
MOST_EXCEL_LETTERS = 32_767
EXCEL_DIGITS = 15
GENERAL_LETTERS = 11  # of a number, past which the format General rounds it
CELL_WHITESPACE = "\t\n\r"
WIDEST_COLUMN = 60
WIDEST_UPRIGHT_PAGE = 110
ROWS_MEASURED = 200
LINE_HEIGHT = 15  # points


def write_csv(sections: Sequence[Section], file: BinaryIO, digits: int) -> None:
    """One table is written alone. Several stand under their titles, and all lines are equally wide."""
    width = max(section.width for section in sections)
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file))  # without the mark, Excel misreads Chinese
    for line in _lines(sections):
        cells = [_csv_cell(_plain(cell, digits)) for cell in line]
        writer.writerow(cells + [""] * (width - len(cells)))


def _lines(sections: Sequence[Section]) -> Iterator[Sequence[Any]]:
    for position, section in enumerate(sections):
        if position:
            yield ()
        if section.title and len(sections) > 1:
            yield (section.title,)
        if section.header:
            yield section.header
        yield from section.rows
        if len(sections) > 1:
            yield from ((note,) for note in section.notes)


def _plain(cell: Any, digits: int) -> Any:
    """A number, text, or `None` for a gap."""
    value = cell.for_spreadsheet(digits) if isinstance(cell, Figure) else cell
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    return value if isinstance(value, int | float) else visible(str(value), keep=CELL_WHITESPACE)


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
    archive = io.BytesIO()  # XlsxWriter would turn a full disk into an error of its own
    with xlsxwriter.Workbook(archive, {"in_memory": True}) as workbook:
        for number, section in enumerate(sections, start=1):
            _Sheet(workbook, f"Table {number}", section, digits).write()
    file.write(archive.getvalue())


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
            self._write_text(top, 0, visible(section.title), self._format(bold=True))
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
        if section.notes:
            self._write_note(first + len(section.rows), sum(widths))

    def _write_note(self, row: int, room: int) -> None:
        """Wrapped under the table, or a long note would run off the page."""
        note = visible(" ".join(self.section.notes))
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
        elif not _fits_a_number(value, exactly=isinstance(cell, Verbatim)):
            self._write_text(row, column, str(value), self._format(**style))
        else:
            if isinstance(cell, float):
                is_tiny = 0 < abs(cell) < 10.0**-self.digits
                style["num_format"] = "0.00E+00" if is_tiny else "0." + "0" * self.digits
            elif isinstance(cell, Verbatim) and len(str(value)) > GENERAL_LETTERS:
                style["num_format"] = _format_in_full(value)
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


def _fits_a_number(value: Any, exactly: bool) -> bool:
    """Excel has no infinity. It would round a long id, and a long threshold, which then calls other rows."""
    if isinstance(value, float):
        is_kept = not exactly or float(f"{value:.{EXCEL_DIGITS}g}") == value
        return math.isfinite(value) and is_kept
    return type(value) is int and abs(value) < 10**EXCEL_DIGITS


def _format_in_full(number: float) -> str:
    """Excel's number format that shows every digit."""
    mantissa, has_exponent, _ = str(number).removesuffix(".0").partition("e")
    decimals = len(mantissa.partition(".")[2])
    return ("0." + "0" * decimals).removesuffix(".") + ("E+00" if has_exponent else "")
