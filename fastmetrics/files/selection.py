"""From a file's stored columns to the wanted ones: repeated columns are compared, and elements are picked."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastmetrics.errors import InputError
from fastmetrics.files.elements import element
from fastmetrics.files.source import CellError, Match


def positions_of(matches: Sequence[Match]) -> list[int]:
    """The stored columns that must be read."""
    return sorted({position for match in matches for position in match.positions})


def select(matches: Sequence[Match], stored: Mapping[int, Any], where: Callable[[int], str], start: int) -> list[Any]:
    """The wanted columns of a batch, given the stored ones by position and the number of its first row."""
    columns = []
    for match in matches:
        try:
            copies = [_values(stored[position], match) for position in match.positions]
        except CellError as error:
            raise error.at(where(start + error.row), match.name) from None
        for copy in copies[1:]:
            row = _first_difference(copies[0], copy)
            if row is not None:
                numbers = " and ".join(str(position + 1) for position in match.positions)
                raise InputError(
                    f"Columns {numbers} are each named {match.name!r}, and differ at {where(start + row)}; "
                    "rename all but one."
                )
        columns.append(copies[0])
    return columns


def _values(column: Any, match: Match) -> Any:
    return column if match.element is None else element(column, match.element, match.name)


def _first_difference(first: Any, second: Any) -> int | None:
    if first.equals(second):
        return None
    left = _as_text(first)
    right = _as_text(second)
    rows = pc.indices_nonzero(pc.not_equal(left, right))
    for row in rows:
        if not _are_one_number(left[row.as_py()].as_py(), right[row.as_py()].as_py()):
            return int(row.as_py())
    return None


def _as_text(column: Any) -> Any:
    return pc.utf8_trim_whitespace(column.cast(pa.large_string()).fill_null("")).combine_chunks()


def _are_one_number(left: str, right: str) -> bool:
    """As 0.5 and 0.50 are."""
    with suppress(ArithmeticError):
        return Decimal(left) == Decimal(right)
    return False
