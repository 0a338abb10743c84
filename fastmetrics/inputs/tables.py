"""Tables: their columns by name, and the row labels that pandas keeps beside them.

Foreign types are recognised through `sys.modules`: a library that was never imported made none of our input.
"""

import sys
from collections import Counter
from collections.abc import Mapping
from typing import Any

from fastmetrics.errors import InputError, listing, warn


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


class ColumnPicker:
    """Finds the columns of `data`, which may be `None`. The names are listed once, however many are picked."""

    def __init__(self, data: Any) -> None:
        self.data = data
        if data is None:
            return
        names = column_names(data)
        if names is None:
            raise InputError(
                f"data is a {type(data).__name__}; pass an Arrow table, a pandas or Polars frame or a dict."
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


def warn_if_misaligned(arguments: Mapping[str, Any]) -> None:
    """Warn if two pandas arguments label the same rows in different orders, as after sorting one of them."""
    pandas = sys.modules.get("pandas")
    kinds = (getattr(pandas, "Series", ()), getattr(pandas, "DataFrame", ()))
    indexes: dict[str, Any] = {name: value.index for name, value in arguments.items() if isinstance(value, kinds)}
    if len(indexes) < 2:
        return
    first = next(iter(indexes.values()))
    if all(index.equals(first) for index in indexes.values()):
        return
    first_with_labels: dict[tuple[int, int], str] = {}
    for name, index in indexes.items():
        earlier = first_with_labels.setdefault(_fingerprint(index), name)
        if not index.equals(indexes[earlier]):
            warn(
                f"{earlier} and {name} have the same pandas index in different orders, but rows are paired by "
                f"position. To pair them by index, pass {name}.reindex({earlier}.index); to keep the positions, "
                f"pass {name}.to_numpy()."
            )
            return


def _fingerprint(index: Any) -> tuple[int, int]:
    """Equal for indexes of the same labels in any order. Hashing serves labels that repeat or cannot be sorted."""
    from pandas.util import hash_pandas_object

    return len(index), int(hash_pandas_object(index).to_numpy().sum())
