"""Arrow's many column types, reduced to booleans, numbers, times, text, and grades in the order that a file states."""

import base64
import json
import uuid
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastmetrics.data.arrow_arrays import FLOAT_DIGITS, decimals_as_floats
from fastmetrics.errors import InputError
from fastmetrics.files.source import name_an_element

SPARK_VECTOR_FIELDS = ["type", "size", "indices", "values"]
POLARS_ENUM_KEYS = (b"_PL_ENUM_VALUES2", b"_PL_ENUM_VALUES")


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


def is_ordered(kind: Any) -> bool:
    return bool(pa.types.is_dictionary(kind) and kind.ordered)


def with_stated_order(array: Any, field: Any) -> Any:
    """A dictionary array of plain values. It is ordered if the file says more of their order than their numbers do."""
    grades = _polars_grades(field)
    if grades is not None:
        positions = pa.array([grades.index(value) for value in array.dictionary.to_pylist()], pa.int32())
        array = pa.DictionaryArray.from_arrays(positions.take(array.indices), pa.array(grades), ordered=True)
    if array.type.ordered and _are_rising_numbers(array.dictionary):
        return pa.DictionaryArray.from_arrays(array.indices, array.dictionary)
    return array


def _polars_grades(field: Any) -> list[str] | None:
    """Polars lists the values of an `Enum` in the field's metadata, each as its length in bytes, ";" and its text."""
    metadata = field.metadata or {}
    listed = next((metadata[key] for key in POLARS_ENUM_KEYS if key in metadata), None)
    if listed is None:
        return None
    grades = []
    while listed:
        length, _, listed = listed.partition(b";")
        grades.append(listed[: int(length)].decode())
        listed = listed[int(length) :]
    return grades


def _are_rising_numbers(values: Any) -> bool:
    try:
        numbers = values.cast(pa.float64(), safe=False).drop_null().to_pylist()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return False
    return bool(numbers) and all(lower < higher for lower, higher in pairwise(numbers))


def lost_orders(file: Any) -> set[str]:
    """The columns of a Parquet file that were saved as ordered categories, and are read without that order."""
    written = (file.metadata.metadata or {}).get(b"ARROW:schema")
    fields = [] if written is None else pa.ipc.read_schema(pa.py_buffer(base64.b64decode(written)))
    ordered = {field.name for field in fields if is_ordered(field.type)}
    for column in (file.schema_arrow.pandas_metadata or {}).get("columns", ()):
        if (column.get("metadata") or {}).get("ordered"):
            ordered.add(column.get("field_name", column["name"]))
    return {field.name for field in file.schema_arrow if field.name in ordered and not _keeps_order(file, field)}


def _keeps_order(file: Any, field: Any) -> bool:
    """Parquet itself stores no order. Arrow's C++ writer leaves that of text in the dictionary page, if it has one."""
    if not pa.types.is_dictionary(field.type):
        return False
    if _polars_grades(field) is not None:
        return True
    metadata = file.metadata
    leaf = [column.path for column in file.schema].index(field.name)
    chunks = (metadata.row_group(group).column(leaf) for group in range(metadata.num_row_groups))
    has_pages = all(chunk.has_dictionary_page for chunk in chunks if chunk.num_values)
    return field.type.ordered and has_pages and metadata.created_by.startswith("parquet-cpp")
