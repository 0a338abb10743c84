"""Arrow arrays as vectors, without a copy where their memory will do."""

from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any, cast

import numpy as np

from fastmetrics.data.periods import from_periods_or_intervals
from fastmetrics.data.text_keys import number_many_texts
from fastmetrics.data.vectors import Vector, from_numbers, join
from fastmetrics.errors import InputError
from fastmetrics.typing import Array

FLOAT_DIGITS = 15
"""Decimals of up to this many digits stay distinct as float64."""


def from_arrow(value: Any, name: str) -> Vector:
    """An Arrow array, chunked or not, or anything that exports one."""
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        column = pa.chunked_array([value] if isinstance(value, pa.Array) else value)
    except pa.ArrowException as error:
        raise InputError(f"{name} has a type that Arrow cannot read ({error}); cast it to Float64.") from None
    kind = column.type
    if len(column) == 0:
        return Vector(name, np.empty(0))
    if pa.types.is_null(kind):
        return Vector(name, np.zeros(len(column)), missing=np.ones(len(column), bool))
    if isinstance(kind, pa.BaseExtensionType):
        return _from_extension(column, name)
    if pa.types.is_dictionary(kind):
        return _from_dictionary(column, name)
    if pa.types.is_run_end_encoded(kind):
        return from_arrow(pc.run_end_decode(column), name)
    if pa.types.is_nested(kind):
        raise InputError(f"{name} has the nested type {kind}; pass one plain value per row.")
    if pa.types.is_decimal(kind):
        return _from_decimals(column, name)
    vector = from_numbers(join(_buffers_of(column)), name) if _holds_numbers(kind) else _as_categories(column, name)
    return vector.with_missing(column.is_null().to_numpy()) if column.null_count else vector


def number_chunks(column: Any, most: int) -> list[Array]:
    """The memory of each chunk that has rows. There is none unless they are so few, and hold numbers without a null."""
    import pyarrow as pa

    column = pa.chunked_array([column] if isinstance(column, pa.Array) else column)
    if not _holds_numbers(column.type) or column.null_count or column.num_chunks > most:
        return []
    return _buffers_of(column)


def _holds_numbers(kind: Any) -> bool:
    import pyarrow as pa

    return bool(pa.types.is_boolean(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _buffers_of(column: Any) -> list[Array]:
    return [_buffer_values(chunk) for chunk in column.chunks if len(chunk)]


def decimals_as_floats(column: Any) -> Any:
    """Through text, since a direct cast makes 0.35 into 0.35000000000000003."""
    import pyarrow as pa

    return column.cast(pa.string()).cast(pa.float64())


def _from_decimals(column: Any, name: str) -> Vector:
    floats = decimals_as_floats(column)
    if column.type.precision > FLOAT_DIGITS and len(floats.unique()) < len(column.unique()):
        raise InputError(f"{name} holds decimals that float64 cannot tell apart; round them or use their ranks.")
    return from_arrow(floats, name)


def _as_categories(column: Any, name: str) -> Vector:
    """Text, bytes or times."""
    import pyarrow as pa

    many = number_many_texts(column)
    if many is not None:
        codes, texts = many
        return Vector(name, codes, categories=cast(list[Any], texts))
    without_views = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    coded = column.cast(without_views.get(column.type, column.type)).dictionary_encode()
    codes = join([_buffer_values(chunk.indices.fill_null(0)) for chunk in coded.chunks if len(chunk)])
    categories = _python_values(coded.chunks[-1].dictionary)
    return Vector(name, codes, categories=categories or [None])


def _python_values(array: Any) -> list[Any]:
    """Distinct values stay distinct: Python's times of day end at microseconds, so finer ones become text."""
    import pyarrow as pa

    if array.type == pa.time64("ns") and any((value or 0) % 1000 for value in array.cast(pa.int64()).to_pylist()):
        array = array.cast(pa.string())
    return array.to_pylist()


def arrow_array_of(values: Any, from_pandas: bool = False) -> Any:
    """As `pa.array`, which would cut pandas' timestamps and durations to microseconds, and so merge them."""
    import pyarrow as pa

    array = pa.array(values, from_pandas=from_pandas)
    kind = array.type
    if getattr(kind, "unit", None) != "us" or getattr(values, "dtype", object) != np.dtype(object):
        return array
    if pa.types.is_timestamp(kind) and any(getattr(value, "nanosecond", 0) > 0 for value in values):
        return pa.array(values, pa.timestamp("ns", kind.tz), from_pandas=from_pandas)
    if pa.types.is_duration(kind) and any(getattr(value, "nanoseconds", 0) > 0 for value in values):
        return pa.array(values, pa.duration("ns"), from_pandas=from_pandas)
    return array


def _from_extension(column: Any, name: str) -> Vector:
    """An extension type is read as what it stores, unless its values are known to mean something else."""
    import pyarrow as pa

    kind = column.type
    if kind.extension_name in ("pandas.period", "pandas.interval"):
        return from_periods_or_intervals(column.to_pandas(), name)
    storage = pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
    if kind.extension_name == "arrow.bool8":
        return from_arrow(storage.cast(pa.bool_()), name)
    vector = from_arrow(storage, name)
    if kind.extension_name == "arrow.uuid" and vector.categories is not None:
        from uuid import UUID

        uuids = [None if raw is None else UUID(bytes=raw) for raw in vector.categories]
        return vector._replace(categories=uuids)
    return vector


def _from_dictionary(column: Any, name: str) -> Vector:
    """Chunks may carry different dictionaries, and a dictionary may hold nulls and repeats.

    So the dictionaries are put end to end and read as a column, and each row takes its entry from that.
    """
    import pyarrow as pa

    dictionaries = [pa.nulls(1, column.type.value_type)]  # entry 0 serves null indices
    n_entries = 1
    first_entry = 0
    entry_of_rows = []
    for chunk in column.chunks:
        is_first_chunk = len(dictionaries) == 1
        if is_first_chunk or not chunk.dictionary.equals(dictionaries[-1]):
            dictionaries.append(chunk.dictionary)
            first_entry = n_entries
            n_entries += len(chunk.dictionary)
        indices = chunk.indices.cast(pa.int64()).fill_null(-first_entry)
        entry_of_rows.append(indices.to_numpy() + first_entry)
    entries = from_arrow(pa.chunked_array(dictionaries), name)
    if column.type.ordered:
        entries = _in_one_order(entries, list(map(len, dictionaries)))
    vector = entries.take(join(entry_of_rows))
    assert vector.missing is not None
    return vector if vector.missing.any() else vector._replace(missing=None)


def _in_one_order(entries: Vector, lengths: list[int]) -> Vector:
    """Each dictionary orders the grades that it holds. Together they may settle the order of all, or not.

    Numbers that are listed in rising order stay numbers.
    """
    assert entries.missing is not None
    ends = np.cumsum(lengths)[:-1]
    steps: set[tuple[int, int]] = set()
    for codes, is_null in zip(np.split(entries.values, ends), np.split(entries.missing, ends)):
        steps.update(pairwise(dict.fromkeys(codes[~is_null].tolist())))
    if entries.categories is None:
        if all(lower < higher for lower, higher in steps):
            return entries
        return _in_one_order(_numbers_as_categories(entries), lengths)
    sorter: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(range(len(entries.categories)), ()))
    for lower, higher in steps:
        sorter.add(higher, lower)
    try:
        order = list(sorter.static_order())
    except CycleError:
        return entries._replace(has_unsettled_order=True)
    if not steps.issuperset(pairwise(order)):
        return entries._replace(has_unsettled_order=True)
    grades = [entries.categories[code] for code in order]
    return entries._replace(values=np.argsort(order)[entries.values], categories=grades, is_ordered=True)


def _numbers_as_categories(numbers: Vector) -> Vector:
    assert numbers.missing is not None
    distinct = np.unique(numbers.values[~numbers.missing])
    codes = np.where(numbers.missing, 0, distinct.searchsorted(numbers.values))
    return Vector(numbers.name, codes, numbers.missing, distinct.tolist())


def _buffer_values(chunk: Any) -> Array:
    """A primitive array's own memory, whatever stands in its null slots."""
    import pyarrow as pa

    _, data = chunk.buffers()
    start = chunk.offset
    stop = start + len(chunk)
    if pa.types.is_boolean(chunk.type):
        first_byte, first_bit = divmod(start, 8)
        packed = np.frombuffer(data, np.uint8)[first_byte : (stop + 7) // 8]
        bits = np.unpackbits(packed, bitorder="little")
        return bits[first_bit : first_bit + len(chunk)].view(bool)
    if pa.types.is_floating(chunk.type):
        kind = "f"
    elif pa.types.is_signed_integer(chunk.type):
        kind = "i"
    else:
        kind = "u"
    return np.frombuffer(data, f"{kind}{chunk.type.byte_width}", count=stop)[start:]
