"""Tables: their columns by name, and the row labels that pandas keeps beside them.

Foreign types are recognised through `sys.modules`: a library that was never imported made none of our input.
"""

import os
import sys
from collections import Counter
from collections.abc import Mapping
from typing import Any

from fastmetrics.errors import InputError, listing

PLANNED = (
    ("pyarrow.dataset", "Dataset"),
    ("polars", "LazyFrame"),
    ("duckdb", "DuckDBPyRelation"),
    ("dask.dataframe", "DataFrame"),
)


def is_instance(value: object, library: str, *names: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple([getattr(module, name, ()) for name in names]))


def column_names(table: Any) -> list[Any] | None:
    """The names of a table's columns; `None` if it is no table."""
    if is_instance(table, "pyarrow", "Table", "RecordBatch"):
        return list(table.column_names)
    if is_instance(table, "pandas", "DataFrame") or is_instance(table, "polars", "DataFrame"):
        return list(table.columns)
    is_like_a_dict = hasattr(table, "keys") and not hasattr(table, "dtype")  # a pandas series has both
    return list(table.keys()) if is_like_a_dict else None


def are_paths(data: object) -> bool:
    listed = data if isinstance(data, list | tuple) else [data]
    return bool(listed) and all(isinstance(each, str | os.PathLike) for each in listed)


def is_planned(data: object) -> bool:
    """Whether this is a query or a data set whose library can read some of its columns alone."""
    return any(is_instance(data, *kind) for kind in PLANNED)


def is_source(data: object) -> bool:
    """Whether `data` has yet to be read."""
    if hasattr(type(data), "keys") and not is_planned(data):
        return False
    if is_instance(data, "pyarrow", "Table", "RecordBatch") or is_instance(data, "polars", "DataFrame"):
        return False
    is_stream = hasattr(type(data), "__arrow_c_stream__") or is_instance(data, "pyarrow.dataset", "Scanner")
    return is_stream or is_planned(data) or are_paths(data)


def lists_columns(value: object, data: object) -> bool:
    """Whether this is a list of names of `data`'s columns."""
    if data is None or not (isinstance(value, list | tuple) and value):
        return False
    names = set(column_names(data) or ())
    has_text = any(isinstance(name, str) and name in names for name in value)
    is_wanted = has_text or (
        all(type(name) is int and name in names for name in value) and len(set(value)) == len(value)
    )
    return is_wanted and all(isinstance(name, str | int) for name in value)


class ColumnPicker:
    """Finds the columns of `data`, which may be `None`. The names are listed once, however many are picked."""

    def __init__(self, data: Any) -> None:
        self.data = data
        if data is None:
            return
        names = column_names(data)
        if names is None:
            raise InputError(
                f"data is a {type(data).__name__}; pass a table, a dict of columns, a path, or anything with "
                "__arrow_c_stream__."
            )
        self.names = names
        self.occurrences = Counter(names)

    def pick(self, column: Any, argument: str) -> Any:
        """The column that the argument names. An array passes through."""
        if self.data is None:
            if isinstance(column, str):
                raise InputError(
                    f"{argument} is the text {column!r}; pass an array, or the table that holds it as data=."
                )
            return column
        if not isinstance(column, str | int):
            return column
        if self.occurrences[column] != 1:
            problem = "more than one column" if self.occurrences[column] else "no column"
            raise InputError(
                f"{argument}: data has {problem} named {column!r}. Its columns are {listing(self.names, 30)}."
            )
        return self.data[column]


def check_aligned(arguments: Mapping[str, Any]) -> None:
    """Refuse two pandas arguments that label the same rows in different orders, as after sorting one of them."""
    pandas = sys.modules.get("pandas")
    kinds = (getattr(pandas, "Series", ()), getattr(pandas, "DataFrame", ()))
    indexes: dict[str, Any] = {}
    for name, value in arguments.items():
        if isinstance(value, kinds):
            indexes[name] = value.index
        elif isinstance(value, dict):
            indexes |= {f"{name}[{key!r}]": each.index for key, each in value.items() if isinstance(each, kinds)}
    if len(indexes) < 2:
        return
    first = next(iter(indexes.values()))
    if all(index.equals(first) for index in indexes.values()):
        return
    first_with_labels: dict[tuple[int, int], str] = {}
    for name, index in indexes.items():
        earlier = first_with_labels.setdefault(_fingerprint(index), name)
        if not index.equals(indexes[earlier]):
            raise InputError(
                f"{earlier} and {name} have the same pandas index in different orders. To pair the rows by index, "
                f"pass {name}.reindex({earlier}.index); to pair them by position, pass {name}.to_numpy()."
            )


def _fingerprint(index: Any) -> tuple[int, int]:
    """Equal for indexes of the same labels in any order. Hashing serves labels that repeat or cannot be sorted."""
    from pandas.util import hash_pandas_object

    return len(index), int(hash_pandas_object(index).to_numpy().sum())
