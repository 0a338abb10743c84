"""One renderer for every result: plain text for a terminal, HTML for a notebook."""

import html
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple


class Section(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]


def format_cell(value: Any) -> str:
    if isinstance(value, float):
        return _format_float(value)
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    text = "" if value is None else str(value)
    return text if text.isprintable() else repr(text)[1:-1]  # a name must not steer the terminal


def _format_float(value: float) -> str:
    if value == 0 or 1e-3 <= abs(value) < 1e3:
        return f"{value:.4f}"
    if 1e3 <= abs(value) < 1e12:
        return f"{value:,.1f}"
    return f"{value:.3g}"


def _width(text: str) -> int:
    """In a terminal, where a Chinese character takes two columns."""
    return sum(2 if unicodedata.east_asian_width(letter) in ("W", "F") else 1 for letter in text)


def as_text(sections: Sequence[Section]) -> str:
    return "\n\n".join(map(_section_as_text, sections))


def _section_as_text(section: Section) -> str:
    rows = [section.header, *section.rows] if section.header else section.rows
    table = [[format_cell(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*table)]
    lines = [section.title] if section.title else []
    lines += [_aligned(row, widths) for row in table]
    return "\n".join(lines)


def _aligned(row: list[str], widths: list[int]) -> str:
    """The first cell names the row and stands to the left. The others stand to the right."""
    line = ""
    for position, (cell, width) in enumerate(zip(row, widths)):
        padding = " " * (width - _width(cell))
        line += "  " + (cell + padding if position == 0 else padding + cell)
    return line.rstrip()


def as_html(sections: Sequence[Section]) -> str:
    def line(tag: str, cells: Sequence[Any]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(format_cell(cell))}</{tag}>" for cell in cells) + "</tr>"

    def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
        return "<table>" + line("th", header) + "".join(line("td", row) for row in rows) + "</table>"

    return "".join(f"<p><b>{html.escape(title)}</b></p>{table(header, rows)}" for title, header, rows in sections)


class Displayed:
    """A result that prints as tables. A subclass gives `_sections`."""

    def _sections(self) -> list[Section]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self._sections())

    def _repr_html_(self) -> str:
        return as_html(self._sections())
