"""From a file's stored columns to the wanted ones: repeated columns are compared, and elements are picked.

An element comes from a column of lists, of Spark ML vectors, or of lists written as text.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastmetrics.errors import InputError, joined, mention
from fastmetrics.files.arrow_types import SPARK_VECTOR_FIELDS, is_list, is_spark_vector, plain_column
from fastmetrics.files.numerals import MISSING, MISSING_NUMBER, is_text
from fastmetrics.files.source import CellError, Match
from fastmetrics.typing import Array

SPARK_SPARSE = 0
ITEM = r"[^\s,;\[\](){}]+"
WRITTEN_LIST = rf"^[\[({{]\s*({ITEM}((\s*,\s*{ITEM})*|(\s+{ITEM})*))?\s*[\])}}]$"
"""Items stand between commas or between spaces. A mixture would be decimal commas."""
NUMPY_SCALAR = r"np\.\w+\(([^()]*)\)"
NO_LIST = "is not a list such as [0.2, 0.8], so it has no elements"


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
            raise InputError(error.at(where(start + error.row), match.name)) from None
        for copy in copies[1:]:
            row = _first_difference(copies[0], copy)
            if row is not None:
                numbers = joined(" and ", [position + 1 for position in match.positions])
                raise InputError(
                    mention(
                        "Columns {numbers} are each named {name!r}, and differ at {place}; rename all but one.",
                        numbers=numbers,
                        name=match.name,
                        place=where(start + row),
                    )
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


def element(column: Any, index: int, name: str) -> Any:
    """The element at `index`, from 0. A missing list gives a missing value, and a short one a `CellError`."""
    parts = []
    start = 0
    for chunk in column.chunks:
        try:
            parts.append(_of_chunk(chunk, index))
        except CellError as error:
            raise CellError(start + error.row, chunk[error.row].as_py(), error.problem) from None
        start += len(chunk)
    if not parts:
        return column
    return plain_column(pa.chunked_array(parts), pa.field(name, parts[0].type))


def _of_chunk(cells: Any, index: int) -> Any:
    if isinstance(cells.type, pa.BaseExtensionType):
        return _of_chunk(cells.storage, index)
    if is_list(cells.type):
        return _of_lists(cells, index)
    if is_spark_vector(cells.type):
        return _of_spark_vectors(cells, index)
    if is_text(cells):
        return _of_lists(_parsed(cells.cast(pa.large_string())), index)
    _refuse(cells.is_valid(), NO_LIST)
    return cells


def _of_lists(lists: Any, index: int) -> Any:
    lengths = _lengths(lists)
    is_missing = lists.is_null().to_numpy(zero_copy_only=False)
    _refuse_short(~is_missing & (lengths <= index), index)
    values = lists.flatten()
    if pa.types.is_string_view(values.type):  # which Arrow cannot pick from
        values = values.cast(pa.large_string())
    return values.take(pa.array(_starts(lengths) + index, mask=is_missing))


def _of_spark_vectors(vectors: Any, index: int) -> Any:
    """A dense vector lists every value. A sparse one lists those that are not zero, with their indices."""
    kinds, sizes, indices, values = (pc.struct_field(vectors, name) for name in SPARK_VECTOR_FIELDS)
    is_missing = values.is_null().to_numpy(zero_copy_only=False)
    is_sparse = pc.equal(kinds, SPARK_SPARSE).fill_null(False).to_numpy(zero_copy_only=False)
    n_values = _lengths(values)
    n_indices = _lengths(indices)
    lengths = np.where(is_sparse, sizes.cast(pa.int64()).fill_null(0).to_numpy(), n_values)
    _refuse_short(~is_missing & (lengths <= index), index)
    _refuse(n_indices != np.where(is_sparse, n_values, 0), "is a damaged vector: its indices and values do not pair")

    offsets = np.full(len(vectors), index)
    is_zero = is_sparse & ~is_missing
    if n_indices.any():
        hits = np.flatnonzero(indices.flatten().to_numpy(zero_copy_only=False) == index)
        rows = np.searchsorted(np.cumsum(n_indices), hits, "right")
        offsets[rows] = hits - _starts(n_indices)[rows]
        is_zero[rows] = False
    positions = pa.array(_starts(n_values) + offsets, mask=is_missing | is_zero)
    return pc.if_else(is_zero, 0.0, values.flatten().cast(pa.float64()).take(positions))


def _parsed(cells: Any) -> Any:
    """Text such as "[0.2, 0.8]" or "[0.2 0.8]" as lists of text."""
    text = pc.utf8_trim_whitespace(cells)
    is_missing = pc.is_in(pc.ascii_lower(text), pa.array(MISSING + MISSING_NUMBER, text.type))
    text = pc.replace_substring_regex(pc.if_else(is_missing, None, text), NUMPY_SCALAR, r"\1")
    _refuse(pc.invert(pc.match_substring_regex(text, WRITTEN_LIST)).fill_null(False), NO_LIST)
    _refuse(pc.match_substring(text, "...").fill_null(False), "was cut short when it was saved; save every element")
    items = pc.ascii_trim_whitespace(pc.replace_substring(pc.ascii_trim(text, "[](){}"), ",", " "))
    _refuse(pc.equal(items, "").fill_null(False), "is an empty list")
    return pc.ascii_split_whitespace(items)


def _lengths(lists: Any) -> Array:
    if pa.types.is_null(lists.type):
        return np.zeros(len(lists), np.int64)
    return pc.list_value_length(lists).fill_null(0).to_numpy().astype(np.int64)


def _starts(lengths: Array) -> Array:
    return np.cumsum(lengths) - lengths


def _refuse_short(is_short: Array, index: int) -> None:
    _refuse(is_short, f"has no element [{index}]; elements are counted from 0")


def _refuse(mask: Any, problem: str) -> None:
    rows = np.flatnonzero(np.asarray(mask))
    if len(rows):
        raise CellError(rows[0], None, problem)
