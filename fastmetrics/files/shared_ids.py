"""Files that are to be paired by position may share a column of ids, which then says whether they can be."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastmetrics.errors import InputError, Option
from fastmetrics.files.ids import are_among_ids, first_mismatch, read_ids
from fastmetrics.files.members import Member
from fastmetrics.files.numerals import FIRST_LOOK_ROWS
from fastmetrics.files.source import fold

NAMES_AN_ID = re.compile(r"(?:^|[\W_])(?i:ids?|uuid|key)$|[a-z](?:Id|ID)$|^(?i:id)_|编号")
NAMES_A_RANK = re.compile(r"(?i)rank|排名")
"""Each model's ranks are the same numbers in an order of its own."""
FRACTION = r"^\s*[+-]?\d*[.,]\d*[1-9]"
MOST_OTHER_COLUMNS = 8
"""Of the shared columns whose names say nothing, the first so many are tried as ids."""


class SharedIds(NamedTuple):
    member: Member
    column: str
    values: Any

    def quoted(self, row: int) -> str:
        return f"{str(self.values[row].as_py())[:80]!r} at {self.member.where(row)} of {self.member.name}"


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
        f"The files hold column {first.column!r} in different orders, such as {first.quoted(row)} and "
        f"{other.quoted(row)}, so their rows cannot be paired by position. Join them with ",
        Option("on", first.column),
        "; or, if that column is no id, remove it from one file.",
    )
