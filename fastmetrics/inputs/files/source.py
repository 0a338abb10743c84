"""What every file format offers, and how the user's names find their columns."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from fastmetrics.errors import InputError, listing
from fastmetrics.kernels.compiler import Array

HEADER_ROWS = 1000
"""The header must be among this many first rows."""


class Source:
    """Rows are numbered from 0, from the one after the header."""

    def batches(self, whole: bool) -> Iterator[list[Any]]:
        """The wanted columns as Arrow chunked arrays: in small batches, or if `whole` in as few as can be."""
        raise NotImplementedError

    def where(self, row: int) -> str:
        """A row as the user would find it."""
        raise NotImplementedError

    def blank(self, rows: Array) -> Array:
        """Which of these rows have nothing in any cell, wanted or not."""
        return np.zeros(len(rows), bool)


class CellError(Exception):
    """A bad cell, by its row in the batch. The reader adds the place and the column."""

    def __init__(self, row: int, value: Any, problem: str) -> None:
        self.row = int(row)
        self.value = value
        self.problem = problem


def fold(text: str) -> str:
    """Without case, padding, invisible marks or full-width forms."""
    visible = unicodedata.normalize("NFKC", text).replace("\ufeff", "").replace("\u200b", "").replace("−", "-")
    return " ".join(visible.casefold().split()).strip('"')


def find_columns(header: Sequence[str], wanted: Sequence[str]) -> list[int] | None:
    """The position of each wanted name, if the row holds them all. An exact match wins over a loose one."""
    folded = [fold(cell) for cell in header]
    if not all(fold(name) in folded for name in wanted):
        return None
    positions = []
    for name in wanted:
        exact = [index for index, cell in enumerate(header) if cell.strip() == name]
        matches = exact or [index for index, cell in enumerate(folded) if cell == fold(name)]
        if len(matches) > 1:
            numbers = " and ".join(str(index + 1) for index in matches)
            raise InputError(f"Columns {numbers} are each named {name!r}; rename all but one.")
        positions.append(matches[0])
    return positions


def late_header(place: str) -> InputError:
    """For a header that was found, but past the limit."""
    return InputError(
        f"The header is at {place}, but it must end within the first {HEADER_ROWS:,} rows, and in a text file within "
        "the first 1 MB. Remove the rows above it or, if it is that wide, save the table as Parquet."
    )


def unknown_columns(rows: Iterable[Sequence[str]], wanted: Sequence[str], advice: str = "") -> InputError:
    """Lists the row that is likeliest to be the header: the first with the most wanted names, then the most cells."""
    names = set(map(fold, wanted))
    filled = ([cell.strip() for cell in row if cell.strip()] for row in rows)

    def likeness(row: list[str]) -> tuple[int, int]:
        n_wanted = len(names & set(map(fold, row)))
        return n_wanted, len(row)

    header = max(filled, key=likeness, default=[])
    if not header:
        return InputError("The file is empty; it needs a header row and rows of data.")
    absent = [name for name in wanted if fold(name) not in map(fold, header)]
    return InputError(f"There is no column {listing(absent)}. The columns found are {listing(header, 40)}.{advice}")
