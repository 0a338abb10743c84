"""Arrow's many column types, reduced to booleans, numbers, times and text."""

import json
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastmetrics.data.arrow_arrays import FLOAT_DIGITS, decimals_as_floats
from fastmetrics.errors import InputError
from fastmetrics.files.orders import with_stated_order
from fastmetrics.files.source import name_an_element

SPARK_VECTOR_FIELDS = ["type", "size", "indices", "values"]


def plain_column(column: Any, field: Any) -> Any:
    """The same values in a type that every Arrow kernel takes. A column of lists or structs is refused by name."""
    chunks = [_plain(chunk, field) for chunk in column.chunks]
    if not chunks:
        return column
    if any(chunk.type != chunks[0].type for chunk in chunks):  # only some dictionaries are in rising order
        raise InputError(f"The parts of column {field.name!r} store different orders of grades; save it with one.")
    if pa.types.is_decimal(chunks[0].type):
        return _from_decimals(pa.chunked_array(chunks))
    return pa.chunked_array(chunks)


def _plain(array: Any, field: Any) -> Any:
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return _from_extension(array.storage, kind.extension_name, getattr(kind, "freq", None), field)
    metadata = field.metadata or {}
    if kind == field.type and b"ARROW:extension:name" in metadata:  # an extension that is not registered
        name = metadata[b"ARROW:extension:name"].decode()
        frequency = json.loads(metadata[b"ARROW:extension:metadata"])["freq"] if name == "pandas.period" else None
        return _from_extension(array, name, frequency, field.remove_metadata())
    if pa.types.is_dictionary(kind):
        values = _plain(array.dictionary, field)
        array = with_stated_order(pa.DictionaryArray.from_arrays(array.indices, values, ordered=kind.ordered), field)
        is_text = pa.types.is_string(values.type) or pa.types.is_large_string(values.type)
        return array if is_text or array.type.ordered else values.take(array.indices)
    if pa.types.is_run_end_encoded(kind):
        return _plain(pc.run_end_decode(array), field)
    if pa.types.is_nested(kind):
        raise _not_single_values(field.name, kind)
    if kind == pa.time64("ns"):  # Python's times of day end at microseconds, and would merge keys
        return pc.replace_substring_regex(array.cast(pa.large_string()), r"\.0+$", "")
    if getattr(kind, "unit", None) == "ns":
        array[:0].to_pandas()  # pyarrow gives nanoseconds only through pandas, which a command has not loaded yet
    if pa.types.is_string_view(kind):
        return array.cast(pa.large_string())
    if _is_bytes(kind):
        return _spelled(array.cast(pa.large_binary()), _bytes_as_text)
    return array


def _from_extension(storage: Any, name: str, frequency: str | None, field: Any) -> Any:
    if name == "arrow.bool8":
        return pc.not_equal(storage, 0)
    if name == "arrow.uuid":
        return _spelled(storage, lambda value: str(uuid.UUID(bytes=value)))
    if name == "pandas.period":
        import pandas as pd

        return _spelled(storage, lambda ordinal: str(pd.Period(ordinal=ordinal, freq=frequency)))
    return _plain(storage, field)


def _is_bytes(kind: Any) -> bool:
    types = pa.types
    tests = (types.is_binary, types.is_large_binary, types.is_binary_view, types.is_fixed_size_binary)
    return any(test(kind) for test in tests)


def _bytes_as_text(value: bytes) -> str:
    """Some writers store text as bytes. Other bytes become hex, so that no two keys differ only by case."""
    with suppress(UnicodeDecodeError):
        text = value.decode()
        if text.isprintable():
            return text
    return "0x" + value.hex()


def _spelled(array: Any, spell: Callable[[Any], str]) -> Any:
    """Each value as text, with one call for each distinct value."""
    coded = array.dictionary_encode()
    return pa.array(map(spell, coded.dictionary.to_pylist()), pa.large_string()).take(coded.indices)


def _from_decimals(column: Any) -> Any:
    kind = column.type
    if kind.bit_width < 128:
        column = column.cast(pa.decimal128(kind.precision, kind.scale))
    with suppress(pa.ArrowInvalid):
        return column.cast(pa.int64())
    if kind.precision > FLOAT_DIGITS:
        return column
    return decimals_as_floats(column)


def is_list(kind: Any) -> bool:
    types = pa.types
    tests = (types.is_list, types.is_large_list, types.is_fixed_size_list, types.is_list_view, types.is_large_list_view)
    return any(test(kind) for test in tests)


def is_spark_vector(kind: Any) -> bool:
    return pa.types.is_struct(kind) and sorted(field.name for field in kind) == sorted(SPARK_VECTOR_FIELDS)


def _not_single_values(name: str, kind: Any) -> InputError:
    if is_spark_vector(kind):
        return InputError(
            f"Column {name!r} is a Spark ML vector, with one value for each class; {name_an_element(name)}. "
            "That is the value that Spark's vector_to_array gives at this index."
        )
    if is_list(kind):
        return InputError(f"Column {name!r} has the nested type {kind}; {name_an_element(name)}.")
    return InputError(
        f"Column {name!r} has the nested type {kind}, which is not a single value in each row; "
        "save the value to use as a column of its own."
    )
