"""The files of a join, each read whole. Ids that they share say whether they can be paired by position."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastmetrics.errors import InputError, Option, mention
from fastmetrics.files.arrow_types import is_ordered
from fastmetrics.files.formats import open_requested, piped_bytes, readable
from fastmetrics.files.ids import Ids, are_among_ids, first_mismatch, read_ids
from fastmetrics.files.numerals import FIRST_LOOK_ROWS, is_text
from fastmetrics.files.request import Request
from fastmetrics.files.source import UnknownColumnsError, fold
from fastmetrics.typing import Array

NO_ROW = -1
NAMES_AN_ID = re.compile(r"(?:^|[\W_])(?i:ids?|uuid|key)$|[a-z](?:Id|ID)$|^(?i:id)_|编号")
NAMES_A_RANK = re.compile(r"(?i)rank|排名")
"""Each model's ranks are the same numbers in an order of its own."""
FRACTION = r"^\s*[+-]?\d*[.,]\d*[1-9]"
MOST_OTHER_COLUMNS = 8
"""Of the shared columns whose names say nothing, the first so many are tried as ids."""


class Member:
    """The needed columns of the requested file, and those of the optional ones that it has."""

    def __init__(self, request: Request, needed: Sequence[str], optional: Sequence[str]) -> None:
        self.name = "standard input" if str(request.path) == "-" else str(request.path)
        self.request = request
        self.rows: Array | None = None
        """The file's row behind each row of `columns`, or `None` while they are the same."""
        with readable(request.path):
            try:
                self._piped = piped_bytes(request.path)  # finding out which columns it has may take two readings
                self._read(needed, optional)
            except InputError as error:
                error._add_context(before=mention("{name}: ", name=self.name))
                raise

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def _read(self, needed: Sequence[str], optional: Sequence[str]) -> None:
        wanted = list(dict.fromkeys([*needed, *optional]))
        try:
            self.source = open_requested(self.request, wanted, self._piped)
            batches = [cells for cells in self.source.batches(whole=True) if len(cells[0])]
        except UnknownColumnsError as error:
            if not optional:
                raise
            present = [name for name in optional if name not in error.absent]
            return self._read(needed, present if len(present) < len(optional) else [])
        if not batches:
            raise InputError("The file has no rows to evaluate: there is only the header.")
        self.columns: dict[str, Any] = {name: _one_column(parts) for name, parts in zip(wanted, zip(*batches))}
        self.source.lost_orders |= {name for name, parts in zip(wanted, zip(*batches)) if _orders_clash(parts)}

    def further(self, names: Sequence[str]) -> list[Any]:
        """Columns that were not asked for, read from the file again and put in the order of the others."""
        with readable(self.request.path):  # the first columns find the same sheet and header again
            batches = open_requested(self.request, [*self.columns, *names], self._piped).batches(whole=True)
            columns = [_one_column(parts) for parts in list(zip(*batches))[len(self.columns) :]]
        return columns if self.rows is None else [column.take(_indices(self.rows)) for column in columns]

    def take(self, rows: Array) -> None:
        """Keep these rows, in this order. `NO_ROW` makes a row of missing values."""
        is_gap = rows == NO_ROW
        indices = _indices(rows)
        self.columns = {name: column.take(indices) for name, column in self.columns.items()}
        self.rows = rows if self.rows is None else np.where(is_gap, NO_ROW, self.rows[rows])

    def where(self, row: int) -> str:
        own = row if self.rows is None else int(self.rows[row])
        return mention("row {row}", row=row + 1) if own == NO_ROW else self.source.where(own)

    def quote(self, cell: str, row: int) -> str:
        return mention("{cell} at {place} of {file}", cell=cell, place=self.where(row), file=self.name)

    def blank(self, rows: Array) -> Array:
        """Which of these rows have nothing in any cell."""
        own = rows if self.rows is None else self.rows[rows]
        blank = own == NO_ROW
        blank[~blank] = self.source.blank(own[~blank])
        return blank

    def ids(self, column: str, drops_missing: bool, is_typed: bool) -> Ids:
        """Blank rows are no rows, and are removed. Any other row must have an id."""
        values = read_ids(self.columns[column], column, self.name, is_typed)
        if values.null_count:
            is_missing = values.is_null().to_numpy()
            rows = np.flatnonzero(is_missing)
            self._refuse_missing_ids(column, rows[~self.blank(rows)], drops_missing)
            if is_missing.all():
                raise InputError(mention("{name} has no rows to evaluate: all are blank.", name=self.name))
            self.take(np.flatnonzero(~is_missing))
        return Ids(values.drop_null(), column, self.name, self.where)

    def _refuse_missing_ids(self, column: str, rows: Array, drops_missing: bool) -> None:
        if len(rows):
            count = mention("1 row has") if len(rows) == 1 else mention("{count:,} rows have", count=len(rows))
            despite = mention(", even with {nan_policy='omit'}") if drops_missing else ""
            raise InputError(
                mention(
                    "{count} a missing id in column {column!r} of {name}, the first at {place}. A row without an id "
                    "cannot be joined",
                    count=count,
                    column=column,
                    name=self.name,
                    place=self.where(int(rows[0])),
                ),
                despite,
                "; fill it in or remove the row.",
            )

    def restore_empty_lines(self) -> None:
        """In a file of one column an empty line is a missing value, and skipping it would shift the later rows."""
        places = self.source.places_among_empty_lines()
        if places is not None:
            rows = np.full(places[-1] + 1, NO_ROW)
            rows[places] = np.arange(len(places))
            self.take(rows)

    def n_filled(self) -> int:
        """The number of rows, without the blank ones at the end."""
        is_empty = np.logical_and.reduce([_is_empty(column) for column in self.columns.values()])
        rows = np.flatnonzero(is_empty)
        if len(rows):
            is_empty[rows] = self.blank(rows)
        filled = np.flatnonzero(~is_empty)
        return int(filled[-1]) + 1 if len(filled) else 0


def _indices(rows: Array) -> Any:
    is_gap = rows == NO_ROW
    return pa.array(rows, mask=is_gap if is_gap.any() else None)


def _orders_clash(parts: Sequence[Any]) -> bool:
    """Whether some parts are ordered categories, and not all the same ones."""
    if not any(is_ordered(part.type) for part in parts):
        return False
    first, *others = (chunk for part in parts for chunk in part.chunks)
    return any(chunk.type != first.type or not chunk.dictionary.equals(first.dictionary) for chunk in others)


def _one_column(parts: Sequence[Any]) -> Any:
    """Parts of different types, as in a Parquet folder, take the wider type if it holds them, and otherwise text."""
    if any(is_ordered(part.type) for part in parts) and not _orders_clash(parts):
        return pa.chunked_array([chunk for part in parts for chunk in part.chunks])
    parts = [part.cast(part.type.value_type) if pa.types.is_dictionary(part.type) else part for part in parts]
    try:
        table = pa.concat_tables([pa.table({"cells": part}) for part in parts], promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        table = pa.concat_tables([pa.table({"cells": part.cast(pa.large_string())}) for part in parts])
    return table["cells"]


def _is_empty(cells: Any) -> Array:
    if not is_text(cells):
        return cells.is_null().to_numpy()
    return pc.equal(pc.utf8_trim_whitespace(cells), "").fill_null(True).to_numpy()


class SharedIds(NamedTuple):
    member: Member
    column: str
    values: Any

    def quoted(self, row: int) -> str:
        return self.member.quote(repr(str(self.values[row].as_py())[:80]), row)


def pairs_with_same_ids(members: Sequence[Member]) -> list[tuple[Member, Member]]:
    """The files whose ids agree row by row. Raises if two have mostly the same ids in different orders."""
    ids = {member: _ids_of(member, _shared_names(member, members)) for member in members}
    pairs = []
    for first, other in combinations(members, 2):
        agreements = [_agree(ours, ids[other][name]) for name, ours in ids[first].items() if name in ids[other]]
        if any(agreements):
            pairs.append((first, other))
    return pairs


def _shared_names(member: Member, members: Sequence[Member]) -> list[str]:
    """Of columns that another file has too, and that are not read for anything else."""
    elsewhere = {fold(name) for other in members if other is not member for name in other.source.names}
    unread = elsewhere - set(map(fold, member.columns))
    names = list(member.source.names)
    shared = [name for name in names if fold(name) in unread and not NAMES_A_RANK.search(name)]
    likeliest = dict.fromkeys([*filter(NAMES_AN_ID.search, shared), *shared[:MOST_OTHER_COLUMNS]])
    return [name for name in likeliest if names.count(name) == 1]


def _ids_of(member: Member, names: Sequence[str]) -> dict[str, SharedIds]:
    """By their folded names. A column that cannot be read as ids is none, and nobody has asked for it."""
    try:
        columns = member.further(names) if names else []
    except InputError:
        return {key: ids for name in names if len(names) > 1 for key, ids in _ids_of(member, [name]).items()}
    found = {}
    for name, cells in zip(names, columns):
        with suppress(InputError, pa.ArrowException):
            if NAMES_AN_ID.search(name) or _start_like_ids(cells):
                found[fold(name)] = SharedIds(member, name, read_ids(cells, name, member.name, is_typed=False))
    return found


def _start_like_ids(cells: Any) -> bool:
    text = cells.slice(0, FIRST_LOOK_ROWS).cast(pa.large_string())
    has_fractions = pc.any(pc.match_substring_regex(text, FRACTION)).as_py()
    return not has_fractions and _are_distinct(text.filter(pc.not_equal(text, "")))


def _are_distinct(values: Any) -> bool:
    present = values.drop_null()
    return 1 < len(present) == len(present.unique())


def _agree(first: SharedIds, other: SharedIds) -> bool:
    row = first_mismatch(first.values, other.values)
    if row is None:
        return _are_distinct(first.values)
    is_shared = are_among_ids(first.values, other.values)
    if 2 * np.count_nonzero(is_shared) <= len(is_shared):  # each file numbers its rows in a way of its own
        return False
    raise InputError(
        mention(
            "The files hold column {column!r} in different orders, such as {row} and {other_row}, so their rows "
            "cannot be paired by position. Join them with ",
            column=first.column,
            row=first.quoted(row),
            other_row=other.quoted(row),
        ),
        Option("on", first.column),
        "; or, if that column is no id, remove it from one file.",
    )
