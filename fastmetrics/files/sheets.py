"""A sheet's cells, whatever the workbook's format."""

import posixpath
import zipfile
from collections.abc import Sequence
from typing import Any, NamedTuple
from xml.etree import ElementTree

from fastmetrics.errors import InputError, mention

MOST_BYTES = 1 << 30
MOST_CELLS = 50_000_000
UNCALCULATED = "\ue000formula"
"""Stands for a formula that was saved without its result. The first character is for private use."""


class Merge(NamedTuple):
    """A merged range, counted from 0 and with both ends included."""

    top: int
    left: int
    bottom: int
    right: int


class Sheet(NamedTuple):
    """The rows that hold anything, by their numbers from 0, and the merged ranges."""

    rows: dict[int, list[Any]]
    merges: list[Merge]

    def text(self, row: int, column: int) -> str:
        """What one cell itself holds."""
        cells = self.rows.get(row, ())
        return cell_text(cells[column]) if column < len(cells) else ""


class Book:
    """What every format of workbook offers."""

    names: list[str]

    def candidates(self, names: Sequence[str], wanted: Sequence[str]) -> list[str]:
        """The sheets that may hold the wanted columns, as far as can be told without reading them whole."""
        return list(names)

    def sheet(self, name: str) -> Sheet:
        """One whole sheet."""
        raise NotImplementedError


def members_of(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """By their paths in lower case, which is how a workbook's parts are compared."""
    return {member.filename.lower().replace("\\", "/"): member for member in archive.infolist()}


def parts_by_link(archive: zipfile.ZipFile, links: zipfile.ZipInfo) -> dict[str, zipfile.ZipInfo | None]:
    """The parts that an xlsx or xlsb workbook links to, by the id of the link."""
    members = members_of(archive)
    parts = {}
    for link in ElementTree.fromstring(archive.read(links)):
        path = posixpath.normpath(posixpath.join("/xl", link.attrib["Target"])).lstrip("/").lower()
        parts[link.attrib["Id"]] = members.get(path) or members.get(path.removeprefix("xl/"))
    return parts


def filled_rows(sheet: Any) -> dict[int, list[Any]]:
    """The rows of a calamine sheet that hold anything."""
    if sheet.start is None:
        return {}
    margin = [""] * sheet.start[1]  # calamine gives every row from the first, but columns only from the first used
    return {number: margin + row for number, row in enumerate(sheet.iter_rows()) if is_filled(row)}


def is_filled(row: list[Any]) -> bool:
    """Whether a row holds more than spaces."""
    return row.count("") < len(row) and any(str(cell).strip() for cell in row)


def cell_text(cell: Any) -> str:
    """A cell as it would stand in a CSV file, with every digit."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


class SheetTooLargeError(InputError):
    """A sheet is past a limit, which matters only if it is the one to read."""

    def __init__(self, name: str) -> None:
        super().__init__(
            mention(
                "Sheet {name!r} is over 1 GB unpacked, or its used rows and columns span over {most_cells:,} cells or "
                "are nearly all empty. Save the table alone as CSV, or choose another sheet with {sheet=}.",
                name=name,
                most_cells=MOST_CELLS,
            ),
        )
