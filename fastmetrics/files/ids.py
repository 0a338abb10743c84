"""The ids by which the rows of two files are paired."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastmetrics import threads
from fastmetrics.errors import InputError, joined, mention
from fastmetrics.files.numerals import MISSING_IDS, is_text
from fastmetrics.typing import Array

UNMATCHED = -1
MOST_SLOTS_PER_ID = 4
"""Whole numbers that lie at least this close together are looked up in a table, without hashing."""
LOOSE_WHOLE_NUMBER = r"(^|⟨)\+?0*(\d+)(?:[.,]0{1,2}|\.0+)?($|⟩)"
"""An id, or a part of one of `combined_ids`."""


class Ids(NamedTuple):
    """One file's ids, as `read_ids` gives them and with none missing."""

    values: Any
    column: str
    file: str
    where: Callable[[int], str]


def read_ids(cells: Any, column: str, file: str, is_typed: bool) -> Any:
    """Ids as int64 where that keeps every character, and otherwise as text. A missing one is null.

    Where text `is_typed`, a word such as NA is an id.
    """
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_floating(cells.type):
        cells = _exact_floats(cells, column, file)
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.int64())
    text = cells if pa.types.is_string(cells.type) else cells.cast(pa.large_string())
    if _are_plain_integers(text):
        with suppress(pa.ArrowInvalid):
            return text.cast(pa.int64())
    missing_ids = pa.array([""] if is_typed else sorted(MISSING_IDS), text.type)
    return pa.chunked_array(threads.run(partial(_tidied, missing_ids), text.chunks, len(text)), text.type)


def combined_ids(parts: Sequence[Any]) -> Any:
    """An id of several columns as one text, such as ⟨7⟩⟨left⟩. It is missing if any part is."""
    texts = [pc.replace_substring(part.cast(pa.string()), "⟩", "⟩⟩") for part in parts]
    return pc.binary_join_element_wise("⟨", pc.binary_join_element_wise(*texts, "⟩⟨"), "⟩", "")


def _tidied(missing_ids: Any, text: Any) -> Any:
    text = pc.utf8_trim_whitespace(text)
    missing = pc.is_in(text, missing_ids)
    return pc.if_else(missing, None, text) if pc.any(missing).as_py() else text


def _exact_floats(cells: Any, column: str, file: str) -> Any:
    values = cells.to_numpy()
    first_rounded = 2.0 ** (np.finfo(values.dtype).nmant + 1)
    if (np.abs(values) >= first_rounded).any():
        raise InputError(
            mention(
                "Column {column!r} of {file} holds ids as floats too long to keep all their digits; save them as "
                "integers or text.",
                column=column,
                file=file,
            )
        )
    return pa.chunked_array([pa.array(values, mask=np.isnan(values))])


def _are_plain_integers(text: Any) -> bool:
    """Only digits, and no leading zero, so that 007 stays apart from 7."""
    if not all(pc.all(pc.ascii_is_decimal(chunk)).as_py() for chunk in text.chunks):
        return False
    from_zero = text.filter(pc.starts_with(text, "0"))
    return not pc.any(pc.not_equal(from_zero, "0")).as_py()


def pair_rows(first: Ids, other: Ids) -> Array:
    """For each row of the first file, its row in the other. Every id must be in each file exactly once."""
    rows = _one_to_one(first.values, other.values)
    if rows is not None:
        return rows
    _refuse_repeats(first)
    _refuse_repeats(other)
    gaps = []
    if is_text(first.values) or is_text(other.values):
        loose_first = _loosened(first.values)
        loose_other = _loosened(other.values)
        rows = _one_to_one(loose_first, loose_other)
        if rows is not None:
            return rows
        gaps = _unmatched(first, other, loose_first, loose_other)  # ids that no spelling would match
    gaps = gaps or _unmatched(first, other, first.values, other.values)
    raise InputError(joined(" ", gaps), mention(" Every id of {on} must be in every file; add or remove those rows."))


def _one_to_one(wanted: Any, among: Any) -> Array | None:
    if len(wanted) != len(among):
        return None
    rows = _look_up(wanted, among)
    if rows.min() == UNMATCHED:
        return None
    is_taken = np.zeros(len(among), bool)  # a repeat on either side leaves a row untaken
    is_taken[rows] = True
    return rows if is_taken.all() else None


def _look_up(wanted: Any, among: Any) -> Array:
    """A row of `among` for each wanted id. Unlike a general join, it cannot multiply rows whose ids repeat."""
    if wanted.type != among.type:
        wanted = wanted.cast(pa.large_string())
        among = among.cast(pa.large_string())
    if pa.types.is_integer(among.type):
        ends = pc.min_max(pa.chunked_array([*wanted.chunks, *among.chunks])).as_py()
        n_slots = ends["max"] - ends["min"] + 1
        if n_slots <= MOST_SLOTS_PER_ID * len(among):
            row_of_id = np.full(n_slots, UNMATCHED, np.min_scalar_type(-len(among)))
            row_of_id[among.to_numpy() - ends["min"]] = np.arange(len(among), dtype=row_of_id.dtype)
            return row_of_id.take(wanted.to_numpy() - ends["min"])
    return pc.index_in(wanted, among).fill_null(UNMATCHED).to_numpy()


def _loosened(values: Any) -> Any:
    """Whole numbers without the zeros that a spreadsheet strips and a column of floats adds."""
    return pc.replace_substring_regex(values.cast(pa.large_string()), LOOSE_WHOLE_NUMBER, r"\1\2\3")


def are_among_ids(values: Any, among: Any) -> Array:
    """Which ids are also among those, in any spelling that would pair them."""
    return pc.is_in(_loosened(values), _loosened(among).combine_chunks(), skip_nulls=True).to_numpy()


def first_mismatch(values: Any, others: Any) -> int | None:
    """The first row at which two columns of ids differ in more than their spelling."""
    if values.equals(others):
        return None
    row = pc.index(pc.equal(_loosened(values), _loosened(others)), False).as_py()
    return None if row < 0 else row


def _refuse_repeats(ids: Ids) -> None:
    n_rows_of_id = np.bincount(_look_up(ids.values, ids.values))
    repeated = np.flatnonzero(n_rows_of_id > 1)
    if len(repeated):
        example = ids.values[int(repeated[0])]
        first_row = pc.index(ids.values, example).as_py()
        second_row = pc.index(ids.values, example, start=first_row + 1).as_py()
        raise InputError(
            mention(
                "{count} repeated in column {column!r} of {file}, such as {example!r} at {place} and {other_place}. "
                "{on} needs a column that tells every row apart; repeat it for an id of several.",
                count=_ids_are(len(repeated)),
                column=ids.column,
                file=ids.file,
                example=str(example.as_py())[:80],
                place=ids.where(first_row),
                other_place=ids.where(second_row),
            ),
        )


def _unmatched(first: Ids, other: Ids, first_keys: Any, other_keys: Any) -> list[str]:
    """A sentence for each file that has ids which the other lacks."""
    sentences: list[str] = []
    for ids, lacking, wanted, among in ((first, other, first_keys, other_keys), (other, first, other_keys, first_keys)):
        rows = np.flatnonzero(_look_up(wanted, among) == UNMATCHED)
        if len(rows):
            row = int(rows[0])
            sentences.append(
                mention(
                    "{count} in {file} but not in {other}, such as {example!r} at {place}.",
                    count=_ids_are(len(rows)),
                    file=ids.file,
                    other=lacking.file,
                    example=str(ids.values[row].as_py())[:80],
                    place=ids.where(row),
                )
            )
    return sentences


def _ids_are(count: int) -> str:
    return mention("1 id is") if count == 1 else mention("{count:,} ids are", count=count)
