"""The order of grades that a Parquet or Arrow file states, and where Parquet has lost it."""

import base64
from itertools import pairwise
from typing import Any

import pyarrow as pa

POLARS_ENUM_KEYS = (b"_PL_ENUM_VALUES2", b"_PL_ENUM_VALUES")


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
