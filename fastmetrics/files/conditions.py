"""`--where`: the rows that hold a value in a column. Cells are alike as they are for a group."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa

from fastmetrics.errors import InputError, Option, joined, listing, mention
from fastmetrics.files.categories import DistinctCells, GroupColumn, grade_key, one_group_or_two, without_zero_decimal
from fastmetrics.files.source import Source
from fastmetrics.typing import Array

MOST_LISTED = 20


class Condition:
    def __init__(self, column: str, value: str) -> None:
        self.column = column
        self.value = value
        self._is_ever_met = False
        self._is_spelt_otherwise = False
        self._seen: dict[Any, None] = {}

    def is_met(self, cells: Any, source: Source, among: Array | None = None) -> Array:
        """By which of these cells, or of the flagged ones."""
        distinct, groups = DistinctCells(), GroupColumn(self.column)
        groups.source = source
        if cells.type == pa.float32():  # as its digits are shown
            cells = cells.cast(pa.string()).cast(pa.float64())
        codes = distinct.encode(cells)
        flags: Array = np.array([self._is_value(cell, groups) for cell in distinct.spellings])[codes]
        if among is not None:
            flags, codes = flags & among, codes[among]
        self._is_ever_met |= bool(flags.any())
        if not source.has_typed_text:
            self._is_spelt_otherwise |= any(map(self._is_other_spelling, distinct.spellings))
        if not self._is_ever_met and len(self._seen) <= MOST_LISTED:
            found = (distinct.spellings[code] for code in np.unique(codes)[: MOST_LISTED + 1])
            self._seen |= dict.fromkeys("" if cell is None else str(cell) for cell in found)
        return flags

    def _is_value(self, cell: Any, groups: GroupColumn) -> bool:
        if cell is None:
            return not self.value or groups.key(self.value) is None
        with suppress(ValueError):
            if isinstance(cell, float):
                return cell == float(self.value)
            if isinstance(cell, datetime):
                return cell == datetime.fromisoformat(self.value)
        if isinstance(cell, str):
            return bool(groups.key(cell) == groups.key(self.value))
        return bool(grade_key(cell) == grade_key(self.value))

    def _is_other_spelling(self, cell: Any) -> bool:
        """As 7.0 is of 7."""
        texts = {str(cell).strip(), self.value.strip()}
        return len(set(map(without_zero_decimal, texts))) < len(texts) and isinstance(cell, str)

    def check_met(self, earlier: Sequence["Condition"] = ()) -> None:
        """After the last row."""
        if self._is_ever_met and self._is_spelt_otherwise:
            raise one_group_or_two(self.column, without_zero_decimal(self.value.strip()))
        if self._is_ever_met or not self._seen:
            return
        values = listing(sorted(self._seen)[:MOST_LISTED], MOST_LISTED)
        if len(self._seen) > MOST_LISTED:
            values = mention("{values} and more", values=values)
        found = {"column": self.column, "values": values, "others": joined(" and ", [each.text for each in earlier])}
        template = (
            "Where {others}, column {column!r} holds {values}." if earlier else "Column {column!r} holds {values}."
        )
        raise InputError(
            mention("No row matches {option}. ", option=Option("where", self.text)), mention(template, **found)
        )

    @property
    def text(self) -> str:
        return f"{self.column}={self.value}"
