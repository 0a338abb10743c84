"""Telling a quoted cell of several lines from the rows that lie between two stray quotes."""

import io
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from fastmetrics.files.lines import NEWLINE
from fastmetrics.files.numerals import MISSING
from fastmetrics.typing import Array

LINE_BREAK = re.compile(r"\r\n?|\n")
LIKE_A_NUMBER = re.compile(r"[\s\"<>≤≥=+-]*[.,]?\d[\d.,]*(e[+-]?\d+)?[\s\"%]*", re.IGNORECASE)


class LineCount:
    """Counts lines as the parser reads them. Only a file with quotes and more lines than rows needs a second look."""

    def __init__(self) -> None:
        self.has_quotes = False
        self.n_breaks = 0
        self.ends_a_line = True

    @property
    def n_lines(self) -> int:
        return self.n_breaks + (not self.ends_a_line)

    def add(self, block: bytes) -> None:
        self.has_quotes = self.has_quotes or b'"' in block
        self.n_breaks += int(np.count_nonzero(np.frombuffer(block, np.uint8) == NEWLINE)) or block.count(b"\r")
        self.ends_a_line = block.endswith((b"\n", b"\r"))


class Counted(io.RawIOBase):
    """A file whose lines are counted as they pass."""

    def __init__(self, file: Any, count: LineCount) -> None:
        self.file = file
        self.count = count

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        block = self.file.read(size)
        if block:
            self.count.add(block)
        return block


def first_holding_rows(table: Any, separator: str, wanted: Sequence[int]) -> int | None:
    """The first row whose lines are rows of their own: as wide as it is, and with such values in the wanted columns."""
    suspects = np.flatnonzero(_may_hold_rows(table, separator))
    if not len(suspects):
        return None
    known = {position: set(table.column(position).unique().to_pylist()) - {""} for position in wanted}
    for row, named in zip(suspects.tolist(), table.take(suspects).to_pylist()):
        cells = list(named.values())
        lines = [line for line in _lines_of(cells, separator) if len(line) == len(cells)]
        numeric = [position for position in wanted if LIKE_A_NUMBER.fullmatch(cells[position])]
        if numeric:
            n_rows = sum(_has_numbers([line[position] for position in numeric]) for line in lines)
        else:
            n_rows = sum(any(line[position] in known[position] for position in wanted) for line in lines)
        if n_rows > 1:
            return row
    return None


def header_holds_rows(names: Sequence[str], separator: str) -> bool:
    lines = _lines_of(names, separator)
    return len(lines) > 1 and len(names) > 1 and all(len(line) == len(names) for line in lines)


def _may_hold_rows(table: Any, separator: str) -> Array:
    """The rows with a cell that holds a line break, and the separators of one whole row."""
    found = np.zeros(len(table), bool)
    for cells in table.columns:
        has_break = pc.or_(pc.match_substring(cells, "\n"), pc.match_substring(cells, "\r")).to_numpy()
        if has_break.any():
            found |= has_break & (pc.count_substring(cells, separator).to_numpy() >= table.num_columns - 1)
    return found


def _lines_of(cells: Sequence[str], separator: str) -> list[list[str]]:
    """The cells of each line of a row, if the quotes around its line breaks meant nothing."""
    text = separator.join(cell if LINE_BREAK.search(cell) else cell.replace(separator, "") for cell in cells)
    return [line.split(separator) for line in LINE_BREAK.split(text) if line.strip()]


def _has_numbers(cells: list[str]) -> bool:
    present = [cell for cell in cells if cell.strip().lower() not in MISSING]
    return bool(present) and all(map(LIKE_A_NUMBER.fullmatch, present))
