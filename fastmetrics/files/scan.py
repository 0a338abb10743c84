"""One pass over a file's cells, which names the place of a bad one and counts the rows with a gap."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from fastmetrics.data.vectors import Vector
from fastmetrics.data.weights import Kept, WeightError, keep_rows
from fastmetrics.errors import InputError, Message, UnknownResultError, mention, rows_in_words
from fastmetrics.files.categories import saying
from fastmetrics.files.columnar import data_files
from fastmetrics.files.conditions import Condition
from fastmetrics.files.formats import open_requested, readable
from fastmetrics.files.joins import JoinedSource
from fastmetrics.files.numerals import NumberColumn
from fastmetrics.files.request import Request
from fastmetrics.files.source import CellError, Source, name_an_element
from fastmetrics.typing import Array

WRITTEN_AS_LIST = re.compile(r"\s*(\[.*\]|\([^,]*,.*\))\s*", re.DOTALL)

Cells = Mapping[str, Any]
"""A batch's Arrow columns, by name."""


class MissingValueError(InputError):
    """Rows have gaps, and are not to be omitted."""


class Column(Protocol):
    """Turns the cells of one column into values with gaps, batch by batch."""

    def read(self, cells: Any, start: int, source: Source) -> Vector:
        """`start` is the number of the batch's first row."""


class Gap(NamedTuple):
    row: int
    column: str
    value: Any


class Scan:
    def __init__(self, request: Request, source: Source | None = None, piped: Any = None) -> None:
        """`source` is the file, if another scan has opened it; and `piped` is from `piped_bytes`."""
        self._piped = piped
        self.request = request
        self._opened = source
        self.start = 0
        """The number of the batch's first row."""
        self._excluded: Array | None = None
        self.has_rows = False
        self.n_omitted = 0
        self.first_gap: Gap | None = None
        self._with_gaps: dict[str, dict[int, Any]] = {}
        """Until `keep` has judged them: each column's batches that have gaps, by first row, for a refusal to quote."""

    def batches(self, wanted: Sequence[str], whole: bool) -> Iterator[Cells]:
        """The rows that fail a condition have nothing in them, and `with_blank_rows` tells which they are."""
        request = self.request
        conditions = [Condition(*each) for each in request.where]
        wanted = [*wanted, *(each.column for each in conditions if each.column not in wanted)]
        with readable(request.path):
            before = _last_changes(request.path)
            self.source = self._opened or _open(request, wanted, self._piped)
            for columns in self.source.batches(whole):
                if len(columns[0]):
                    cells = dict(zip(wanted, columns))
                    self._excluded = self._failing(conditions, cells)
                    yield emptied(cells, self._excluded)
                self.start += len(columns[0])
            if _last_changes(request.path) != before:
                raise InputError(
                    mention("{path} changed while it was being read. Wait until it is written.", path=request.path)
                )
        for position, condition in enumerate(conditions):
            condition.check_met(conditions[:position])

    def _failing(self, conditions: Sequence[Condition], cells: Cells) -> Array | None:
        meet_all = None
        for each in conditions:
            with self.locating(each.column, self.start):
                meet_all = each.is_met(cells[each.column], self.source.holder(each.column)[0], meet_all)
        return None if meet_all is None or meet_all.all() else ~meet_all

    def read(self, name: str, column: Column, cells: Cells) -> Vector:
        """The vector has the column's name."""
        with self.locating(name, self.start):
            own = emptied({name: cells[name]}, saying(cells[name], self.request.missing_in(name)))
            vector = column.read(own[name], self.start, self.source)
        if vector.missing is not None and not self.request.omits_gaps:
            self._with_gaps.setdefault(name, {})[self.start] = cells[name]
        return vector._replace(name=name)

    @contextmanager
    def locating(self, name: str, start: int = 0) -> Iterator[None]:
        """A bad cell is refused with its place, given the number of the row that it is counted from."""
        try:
            yield
        except CellError as error:
            if isinstance(error.value, str) and WRITTEN_AS_LIST.fullmatch(error.value):
                error.problem = mention("is a list, not a single value; {advice}", advice=name_an_element(name))
            is_word = isinstance(error.value, str) and error.value.replace(" ", "").isalpha()
            kind = UnknownResultError if is_word and name in self.request.scores else InputError
            raise kind(error.at(self.source.where_cell(start + error.row, name), name)) from None

    def with_blank_rows(self, vectors: Mapping[str, Vector], absent: Array | None = None) -> Array | None:
        """A blank row is absent too. Only rows that lack every wanted value are looked up, which may read again."""
        if self._excluded is not None:
            absent = self._excluded if absent is None else absent | self._excluded
        gaps = [vector.missing for vector in vectors.values() if vector.missing is not None]
        if len(gaps) < len(vectors):
            return absent
        blank: Array = np.logical_and.reduce(gaps if absent is None else [*gaps, ~absent])
        if blank.any():
            blank[blank] = self.source.blank(self.start + np.flatnonzero(blank))
        return blank if absent is None else blank | absent

    def keep(self, vectors: Mapping[str, Vector], absent: Array | None, start: int) -> Kept:
        """Which rows count, from row `start` on. Gaps are refused only by `finish`, when all have been counted."""
        try:
            kept = keep_rows(vectors, absent)
        except WeightError as error:
            weights = vectors[error.argument]
            with self.locating(weights.name, start):
                raise CellError(error.row, weights.values[error.row].item(), error.problem) from None
        self.has_rows |= not kept.is_empty
        self.n_omitted += kept.n_omitted
        if kept.gaps and self.first_gap is None and not self.request.omits_gaps:
            argument = min(kept.gaps, key=lambda each: kept.gaps[each].argmax())
            self.first_gap = self._gap_at(start + int(kept.gaps[argument].argmax()), vectors[argument].name)
        self._with_gaps.clear()
        return kept

    def _gap_at(self, row: int, name: str) -> Gap:
        start = max(start for start in self._with_gaps[name] if start <= row)
        return Gap(row, name, self._with_gaps[name][start][row - start].as_py())

    def finish(self, numbers: Mapping[str, NumberColumn]) -> None:
        """After the last row, given the columns of numbers, whose decimal marks bear on each other."""
        shown = {column.mark for column in numbers.values() if column.mark is not None}

        def marks_beside(name: str) -> set[str]:
            holder, _ = self.source.holder(name)
            return holder.decimal_marks() | (shown if holder is self.source else set())

        for name, column in numbers.items():
            with self.locating(name):
                column.finish(partial(marks_beside, name))
        if self.first_gap is not None:
            raise self._missing_error(self.first_gap)

    def omission(self) -> str:
        """A sentence on the rows that have been left out; empty if there are none."""
        if not (self.n_omitted and self.request.omits_gaps):
            return ""
        return mention(
            "{rows} with a missing value {verb} omitted by {nan_policy='omit'}.",
            rows=rows_in_words(self.n_omitted),
            verb="was" if self.n_omitted == 1 else "were",
        )

    @contextmanager
    def mentioning_omitted(self) -> Iterator[None]:
        """An error says how many rows were left out before it, since they may be its cause."""
        try:
            yield
        except InputError as error:
            if omission := self.omission():
                error._add_context(after=Message(" ", omission))
            raise

    def _missing_error(self, first: Gap) -> InputError:
        verb = "has" if self.n_omitted == 1 else "have"
        value = repr(first.value) if first.value else mention("empty")
        place = self.source.where_cell(first.row, first.column)
        return MissingValueError(
            mention(
                "{rows} {verb} a missing value, the first at {place}, column {column!r} ({value}). Fill them in, or "
                "leave them out with {nan_policy='omit'}.",
                rows=rows_in_words(self.n_omitted),
                verb=verb,
                place=place,
                column=first.column,
                value=value,
            ),
        )


def _open(request: Request, wanted: Sequence[str], piped: Any) -> Source:
    if request.join is None:
        return open_requested(request, wanted, piped)
    return JoinedSource(request.join, request, wanted)


def emptied(cells: Cells, rows: Array | None) -> Cells:
    """With nulls in these rows, so that nothing in them is judged and the others keep their numbers."""
    if rows is None:
        return cells
    indices = pa.array(np.arange(len(rows)), mask=rows)
    return {name: _pickable(column).take(indices) for name, column in cells.items()}


def _pickable(cells: Any) -> Any:
    return cells.cast(pa.large_string()) if pa.types.is_string_view(cells.type) else cells


def _last_changes(path: Path) -> list[tuple[Path, int, int]]:
    """The size and the time of a file, or of each in a folder."""
    files = list(data_files(path)) if path.is_dir() else [path] if path.is_file() else []
    return sorted((file, (found := file.stat()).st_size, found.st_mtime_ns) for file in files)
