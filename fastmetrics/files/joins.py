"""Several files as one table, whose rows are paired by an id or by position. No row is dropped or repeated."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastmetrics.errors import InputError, Option, joined, listing, mention, rows_in_words, warn
from fastmetrics.files.categories import ABSENT, CategoryColumn, LabelColumn, are_among, grade_key
from fastmetrics.files.conditions import Condition
from fastmetrics.files.ids import are_among_ids, combined_ids, pair_rows, read_ids
from fastmetrics.files.members import Member, pairs_with_same_ids
from fastmetrics.files.numerals import NumberColumn
from fastmetrics.files.request import Join, Request
from fastmetrics.files.source import CellError, Source, fold
from fastmetrics.typing import Array

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
WEIGHT_TOLERANCE = 2e-7
"""A weight that one file rounds to float32 is still the same weight."""


class Copy(NamedTuple):
    """A column as one file has it."""

    member: Member
    column: str

    @property
    def cells(self) -> Any:
        return self.member.columns[self.column]

    def quoted(self, row: int) -> str:
        return self.member.quote(repr(self.cells[row].as_py())[:80], row)


class JoinedSource(Source):
    """A score comes from its own file. Any other column may be in several, and must then be the same in each."""

    def __init__(self, join: Join, request: Request, wanted: Sequence[str]) -> None:
        self.join = join
        self.request = request
        self.wanted = wanted
        self.members: dict[Path, Member] = {}
        self.copies: dict[str, list[Copy]] = {}
        self.gaps: dict[str, list[Array]] = {}
        """For a column whose copies differ, the rows that each of them lacks."""

    def batches(self, whole: bool) -> Iterator[list[Any]]:
        if not whole:
            raise InputError(
                mention("{labels} needs all rows in memory; leave it out, or {memory_limit} and {max_bins}.")
            )
        self._read_files()
        if self.join.on:
            self._pair_by_id(self._id_column())
        else:
            self._pair_by_position()
        yield [self._agreed(name) for name in self.wanted]

    def where(self, row: int) -> str:
        return self.where_cell(row, self.request.label)

    def where_cell(self, row: int, name: str) -> str:
        lacking = [copy for copy, gap in zip(self.copies[name], self.gaps.get(name, ())) if gap[row]]
        member = (lacking or self.copies[name])[0].member
        return mention("{place} of {file}", place=member.where(row), file=member.name)

    def holder(self, name: str) -> tuple[Source, str]:
        copy = self.copies[name][0]
        return copy.member.source, copy.column

    def blank(self, rows: Array) -> Array:
        return np.logical_and.reduce([member.blank(rows) for member in self.members.values()])

    def _read_files(self) -> None:
        scores = self.join.scores
        shared = {name: name for name in self.wanted if name not in scores} | {self.request.label: self.join.label}
        self.members = {path: self._read(path, list(shared.values())) for path in self.join.paths}
        self.copies = {name: self._copies_of(column) for name, column in shared.items()}
        self.copies |= {name: [Copy(self.members[path], column)] for name, (path, column) in scores.items()}

    def _read(self, path: Path, shared: Sequence[str]) -> Member:
        own_scores = self._scores_in(path)
        needed = own_scores.copy()
        if path == self.join.labels:
            needed.append(self.join.label)
        needed += self.join.on
        optional = [column for column in shared if self._may_hold(path, column)]
        request = replace(self.request, path=path, sheet=self._sheet_of(path), label=self.join.label, scores=own_scores)
        return Member(request, needed, optional)

    def _may_hold(self, path: Path, column: str) -> bool:
        if path == self.join.labels:
            return True
        is_numbered = self.request.no_header or (column.isdecimal() and path.suffix.lower() == ".npy")
        if self.join.labels is not None and is_numbered:  # a number means another column in each file
            return False
        return column != self.join.label or fold(column) not in map(fold, self._scores_in(path))

    def _scores_in(self, path: Path) -> list[str]:
        return [place.column for place in self.join.scores.values() if place.path == path]

    def _sheet_of(self, path: Path) -> str | None:
        workbooks = [each for each in self.join.paths if each.suffix.lower() in WORKBOOK_SUFFIXES]
        return self.request.sheet if path in workbooks or not workbooks else None

    def _copies_of(self, column: str) -> list[Copy]:
        paths = sorted(self.members, key=lambda path: path != self.join.labels)
        holders = [self.members[path] for path in paths if self._may_hold(path, column)]
        copies = [Copy(member, column) for member in holders if column in member.columns]
        if not copies:
            names = [member.name for member in holders or self.members.values()]
            is_label = column == self.join.label
            advice = mention(" If the labels are in another file, pass it as {labels}.") if is_label else ""
            raise InputError(
                mention("There is no column {column!r} in any of {names}.", column=column, names=listing(names)), advice
            )
        return copies[:1] if column in self.join.on else copies

    def _id_column(self) -> str:
        """Several become one more."""
        name = " + ".join(self.join.on)
        for member in self.members.values() if len(self.join.on) > 1 else ():
            member.columns[name] = combined_ids([self._ids_in(member, column) for column in self.join.on])
        return name

    def _ids_in(self, member: Member, column: str) -> Any:
        return read_ids(member.columns[column], column, member.name, self._has_typed_text)

    def _keep_matching(self, condition: Condition, on: str) -> None:
        """Before the pairing, since an id may repeat among the other rows. Their partners go with them."""
        holders = [copy.member for copy in self.copies[condition.column]]
        is_met = {member: condition.is_met(member.columns[condition.column], member.source) for member in holders}
        condition.check_met()
        ids = {member: self._ids_in(member, on) for member in self.members.values()}
        kept, dropped = (ids[holders[0]].filter(flags) for flags in (is_met[holders[0]], ~is_met[holders[0]]))
        for member, own in ids.items():
            flags = is_met[member] if member in is_met else are_among_ids(own, kept) | ~are_among_ids(own, dropped)
            if not flags.any():
                raise InputError(
                    mention("No row of {name} is left by ", name=member.name), Option("where", condition.text), "."
                )
            member.take(np.flatnonzero(flags))

    def _pair_by_id(self, on: str) -> None:
        first, *others = self.members.values()
        drops_missing = self.request.omits_gaps
        for column, value in self.request.where:
            self._keep_matching(Condition(column, value), on)
        if self.request.ignore:
            self._drop_unpaired_ignored_rows(on)
        first_ids = first.ids(on, drops_missing, self._has_typed_text)
        for other in others:
            rows = pair_rows(first_ids, other.ids(on, drops_missing, self._has_typed_text))
            if not any(Copy(other, on) in copies for copies in self.copies.values()):
                del other.columns[on]  # no longer needed, and text is slow to put in order
            if not (rows[1:] > rows[:-1]).all():
                other.take(rows)

    @property
    def _has_typed_text(self) -> bool:
        """If one file has a word such as NA for an id, it is that id in the others too."""
        return any(member.source.has_typed_text for member in self.members.values())

    def _drop_unpaired_ignored_rows(self, on: str) -> None:
        """An ignored row is absent, so it needs no id and no partner. The labels of paired ones must still agree."""
        members = self.members.values()
        ids = {member: self._ids_in(member, on) for member in members}
        dropped = {member: np.zeros(len(member), bool) for member in members}
        for copy in self.copies[self.request.label]:
            rows = np.flatnonzero(are_among(copy.cells, self.request.ignore))
            ignored = ids[copy.member].take(rows)
            is_unpaired = ~np.logical_and.reduce([are_among_ids(ignored, ids[member]) for member in members])
            dropped[copy.member][rows[is_unpaired]] = True
            for member in members:
                dropped[member] |= are_among_ids(ids[member], ignored.filter(is_unpaired))
        for member, is_dropped in dropped.items():
            if is_dropped.any() and not is_dropped.all():
                member.take(np.flatnonzero(~is_dropped))

    def _pair_by_position(self) -> None:
        members = list(self.members.values())
        for member in members:
            member.restore_empty_lines()
        if len({len(member) for member in members}) > 1:
            self._trim_blank_ends(members)
        confirmed = {copy.member for copy in self.copies[self.request.label]}
        for pair in pairs_with_same_ids(members):
            if confirmed.intersection(pair):
                confirmed.update(pair)
        if len(confirmed) < len(members):
            warn(
                mention(
                    "Rows are paired by position, so every file must be in the same order; {on} joins them by an id."
                )
            )

    def _trim_blank_ends(self, members: Sequence[Member]) -> None:
        n_filled = [member.n_filled() for member in members]
        n_rows = max(n_filled)
        if any(len(member) < n_rows for member in members):
            lengths = joined(
                ", ", (mention("{file} has {count:,}", file=each.name, count=n) for each, n in zip(members, n_filled))
            )
            raise InputError(
                mention(
                    "The files have different numbers of rows: {lengths}. Without {on}, rows are paired by position, "
                    "blank ones too; name a column of ids with {on}, or give every file the same rows.",
                    lengths=lengths,
                ),
            )
        for member in members:
            member.take(np.arange(n_rows))

    def _agreed(self, name: str) -> Any:
        """The column's first copy, without the values that any copy lacks."""
        first, *others = copies = self.copies[name]
        if all(first.cells.equals(other.cells) for other in others):
            return first.cells
        is_weight = name in self.request.weighing.values()
        is_label = name == self.request.label
        is_typed_key = not is_label and any(copy.member.source.has_typed_text for copy in copies)
        categories = _Meanings(self.request.options.pos_label if is_label else None, self.request.ignore, is_typed_key)
        values = [_as_numbers(copy) if is_weight else categories.numbered(copy.cells) for copy in copies]
        self.gaps[name] = [np.isnan(each) for each in values]
        tolerance = WEIGHT_TOLERANCE if name == self.request.options.sample_weight else 0
        for index, later in enumerate(values):
            for earlier in range(index):  # each pair, since the first copy may lack the value
                same = np.isclose(values[earlier], later, rtol=tolerance, atol=0)
                differ = ~(same | self.gaps[name][earlier] | self.gaps[name][index])
                if differ.any():
                    raise self._disagreement(copies[earlier], copies[index], np.flatnonzero(differ))
        missing = np.logical_or.reduce(self.gaps[name])
        return first.cells.take(pa.array(np.arange(len(missing)), mask=missing))

    def _disagreement(self, first: Copy, other: Copy, rows: Array) -> InputError:
        count = rows_in_words(len(rows))
        is_label = first.column == self.join.label
        subject = mention("The labels in {column!r}" if is_label else "The {column!r} values", column=first.column)
        advice = "Correct them, or keep the column in one file only."
        if not self.join.on:
            advice = mention(
                "Rows are paired by position; if the files are in different orders, join them by an id with {on}."
            )
        row = int(rows[0])
        return InputError(
            mention(
                "{subject} disagree in {count}, such as {row} and {other_row}. ",
                subject=subject,
                count=count,
                row=first.quoted(row),
                other_row=other.quoted(row),
            ),
            advice,
        )


class _Meanings(CategoryColumn):
    """Numbers the cells of several files alike, however each file spells them."""

    def __init__(self, pos_label: Any, ignored: Sequence[Any], is_typed_key: bool) -> None:
        super().__init__()
        self.labels = LabelColumn("", pos_label)
        self.ignored = set(map(grade_key, ignored))
        self.is_typed_key = is_typed_key

    def key(self, value: Any) -> Any:
        """A word for a missing value is kept where the reader will take it at its word."""
        is_typed_word = self.is_typed_key and isinstance(value, str) and value != ""
        return self.labels.key(value, literal=is_typed_word or grade_key(value) in self.ignored)

    def numbered(self, cells: Any) -> Array:
        """NaN where the value is missing."""
        codes = self.encode(cells)
        return np.where(codes == ABSENT, np.nan, codes)


def _as_numbers(copy: Copy) -> Array:
    """NaN where the value is missing."""
    try:
        vector = NumberColumn().read(copy.cells)
    except CellError as error:
        raise InputError(
            mention("Column {column!r}: {row} ", column=copy.column, row=copy.quoted(error.row)), error.problem, "."
        ) from None
    values = vector.values.astype(np.float64)
    return values if vector.missing is None else np.where(vector.missing, np.nan, values)
