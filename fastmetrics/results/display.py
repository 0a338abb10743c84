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
        if value == 0 or 1e-3 <= abs(value) < 1e3:
            return f"{value:.4f}"
        return f"{value:,.1f}" if 1e3 <= abs(value) < 1e12 else f"{value:.3g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    text = "" if value is None else str(value)
    return text if text.isprintable() else repr(text)[1:-1]  # a name must not steer the terminal


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def as_text(sections: Sequence[Section]) -> str:
    parts = []
    for title, header, rows in sections:
        table = [[format_cell(cell) for cell in row] for row in ([header] if header else []) + list(rows)]
        widths = [max(map(_width, column)) for column in zip(*table)]
        lines = [title] if title else []
        for row in table:
            padding = [" " * (width - _width(cell)) for cell, width in zip(row, widths)]
            cells = [row[0] + padding[0], *(pad + cell for pad, cell in zip(padding[1:], row[1:]))]
            lines.append(("  " + "  ".join(cells)).rstrip())
        parts.append("\n".join(lines))
    return "\n\n".join(parts)


def as_html(sections: Sequence[Section]) -> str:
    def line(tag: str, cells: Sequence[Any]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(format_cell(cell))}</{tag}>" for cell in cells) + "</tr>"

    def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
        return "<table>" + line("th", header) + "".join(line("td", row) for row in rows) + "</table>"

    return "".join(f"<p><b>{html.escape(title)}</b></p>{table(header, rows)}" for title, header, rows in sections)


class Displayed:
    def _sections(self) -> list[Section]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self._sections())

    def _repr_html_(self) -> str:
        return as_html(self._sections())
