"""What every file format offers, and how the user's names find their columns."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.errors import InputError, Message, listing, mention
from fastmetrics.typing import Array

HEADER_ROWS = 1000
"""The header must be among this many first rows."""
ELEMENT = re.compile(r"(?P<column>.+)\[\s*(?P<index>[0-9]{1,9})\s*\]\s*")
WITHOUT_HEADER = mention("With {no_header=True}")


class Match(NamedTuple):
    """A wanted name, each column that has it, and the index if it names an element of a list."""

    name: str
    positions: list[int]
    element: int | None = None


class Pattern(str):
    """A wanted name in which * stands for any text. A source finds the first column that it fits."""

    def fits(self, name: str) -> bool:
        return re.fullmatch(".*".join(map(re.escape, fold(self).split("*"))), fold(name)) is not None


class Source:
    """Rows are numbered from 0, from the one after the header."""

    has_typed_text = False
    """Whether the format tells text from a missing value, so that every text is meant as it stands."""
    has_typed_numbers = False
    """Whether numbers are given as numbers, and not as their text."""
    is_typed = False
    """Whether each column has one type, as a table in memory has."""
    names: Sequence[str] = ()
    """Once it has been read: the names of its columns of single values, wanted or not."""
    lost_orders: frozenset[str] = frozenset()
    """The wanted columns, so far, that were saved as ordered categories and do not keep their order."""

    def holder(self, name: str) -> tuple["Source", str]:
        """The file that a wanted column comes from, and its name there. They differ if several files are joined."""
        return self, name

    def decimal_marks(self) -> set[str]:
        """Those that the file's numbers show, in any column."""
        return {"."}

    def batches(self, whole: bool) -> Iterator[list[Any]]:
        """The wanted columns as Arrow chunked arrays: in small batches, or if `whole` in as few as can be."""
        raise NotImplementedError

    def where(self, row: int) -> str:
        """A row as the user would find it."""
        raise NotImplementedError

    def where_cell(self, row: int, name: str) -> str:
        """The row that holds this cell, which depends on the column only if several files are joined."""
        return self.where(row)

    def places_among_empty_lines(self) -> Array | None:
        """For a table of one column with empty lines that `batches` skips: each row's number if those counted."""
        return None

    def blank(self, rows: Array) -> Array:
        """Which of these rows have nothing in any cell, wanted or not."""
        return np.zeros(len(rows), bool)


class UnknownColumnsError(InputError):
    """The file lacks some of the wanted columns."""

    absent: Sequence[str] = ()


class CellError(Exception):
    """A bad cell, by its row in the batch. The reader adds the place and the column."""

    def __init__(self, row: int, value: Any, problem: str) -> None:
        self.row = int(row)
        self.value = value
        self.problem = problem

    def at(self, place: str, column: str) -> Message:
        return mention(
            "{place}, column {column!r}: {value} {problem}.",
            place=place,
            column=column,
            value=repr(self.value)[:80],
            problem=Message(self.problem),
        )


def name_an_element(column: str) -> str:
    """Advice for a column of lists."""
    example = f"{column}[1]"
    return mention("name one element, counted from 0, as in {example!r}", example=example)


def fold(text: str) -> str:
    """Without case, padding, invisible marks or full-width forms."""
    visible = unicodedata.normalize("NFKC", text).replace("\ufeff", "").replace("\u200b", "").replace("−", "-")
    return " ".join(visible.casefold().split()).strip('"')


def has_text(cells: Sequence[str]) -> bool:
    return bool("".join(cells).strip())


def find_columns(header: Sequence[str], wanted: Sequence[str]) -> list[Match] | None:
    """Where each wanted name is, if the row holds them all."""
    folded = [fold(cell) for cell in header]
    matches = []
    for name in wanted:
        match = _match(header, folded, name)
        if not match.positions:
            return None
        matches.append(match)
    return matches


def _match(header: Sequence[str], folded: list[str], name: str) -> Match:
    """An exact match wins over a loose one, and a column named `p[1]` over an element of `p`."""

    def positions(column: str) -> list[int]:
        loose = fold(column)
        if loose not in folded:
            return []
        exact = [index for index, cell in enumerate(header) if cell.strip() == column]
        return exact or [index for index, cell in enumerate(folded) if cell == loose]

    named = positions(name)
    if isinstance(name, Pattern):
        return Match(name, [index for index, cell in enumerate(header) if name.fits(cell)][:1])
    element = None if named else ELEMENT.fullmatch(name)
    if element is None:
        return Match(name, named)
    return Match(name, positions(element["column"]), int(element["index"]))


def numbered_columns(width: int, wanted: Sequence[str], when: str = WITHOUT_HEADER) -> list[Match]:
    """The wanted columns of a table without a header."""
    if not width:
        raise InputError("The file is empty; it needs rows of data.")
    names = [str(number) for number in range(1, width + 1)]
    matches = find_columns(names, wanted)
    if matches is None:
        absent = _absent(names, wanted)
        raise InputError(
            mention(
                "There is no column {absent}. {when}, the columns are named 1 to {width}.",
                absent=listing(absent),
                when=when,
                width=width,
            )
        )
    return matches


def _absent(header: Sequence[str], wanted: Sequence[str]) -> list[str]:
    return [name for name in dict.fromkeys(wanted) if not find_columns(header, [name])]


def late_header(place: str) -> InputError:
    """For a header that was found, but past the limit."""
    return InputError(
        mention(
            "The header is at {place}, but it must end within the first {header_rows:,} rows, and in a text file "
            "within the first 1 MB. Remove the rows above it or, if it is that wide, save the table as Parquet.",
            place=place,
            header_rows=HEADER_ROWS,
        )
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
    absent = _absent(header, wanted)
    holds_numbers = any(re.fullmatch(r"[-+]?[\d.,]*\d(e[-+]?\d+)?%?", cell) for cell in header)
    if holds_numbers or any(name.isdecimal() for name in absent):
        advice = Message(
            advice, mention(" If the file has no header, pass {no_header=True}, and name the columns 1, 2, ...")
        )
    if any("*" in name and not isinstance(name, Pattern) for name in absent):
        advice = Message(advice, " With --average, evaluate and compare take a pattern for a column of each class.")
    error = UnknownColumnsError(
        mention(
            "There is no column {absent}. The columns found are {found}.",
            absent=listing(absent),
            found=listing(header, 40),
        ),
        advice,
    )
    error.absent = absent
    return error
