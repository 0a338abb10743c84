"""The `groups` argument: one key per row, or several keys as a list, a dict or a table."""

import math
from collections.abc import Sized
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.arrays import to_vector
from fastmetrics.data.columns import check_size
from fastmetrics.data.groups import combine_keys
from fastmetrics.data.masks import is_mask, shape_of, to_cells
from fastmetrics.data.tables import ColumnPicker, check_aligned, column_names
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, listing


class Keys(NamedTuple):
    """An argument that holds keys, such as `by` or `per`."""

    argument: str
    given: Any
    combinations: Any = None
    """Once several keys have become one: what each of its codes stands for."""

    @classmethod
    def if_given(cls, argument: str, given: Any) -> "Keys | None":
        return None if given is None else cls(argument, given)

    def as_one(self, y_true: Any, data: Any, of_cells: bool = False) -> "Keys":
        """One key per row. Several become the codes of their combinations.

        `of_cells` says that each cell of the labels is a row, even if they have just two axes.
        """
        argument = self.argument
        picker = ColumnPicker(data)
        labels = picker.pick(y_true, "y_true")
        given = _named_keys(self.given, labels, data)
        if len(given) == 1:
            return Keys(argument, *given.values())
        arrays = {f"{argument}[{name!r}]": picker.pick(key, argument) for name, key in given.items()}
        check_aligned({"y_true": labels} | arrays)
        shape = shape_of(labels)
        if of_cells or is_mask(shape):
            check_size(math.prod(shape), "y_true")
            vectors = [to_cells(array, name, shape) for name, array in arrays.items()]
        else:
            vectors = [to_vector(array, name) for name, array in arrays.items()]
            _check_lengths(vectors)
            shape = vectors[0].values.shape
        combined = combine_keys(dict(zip(given, vectors)), argument)
        codes = combined.values.reshape(shape)
        if combined.missing is None:
            return Keys(argument, codes, combined.categories)
        with_gaps = " or ".join(key.name for key in vectors if key.missing is not None)
        return Keys(with_gaps, np.ma.MaskedArray(codes, combined.missing.reshape(shape)), combined.categories)

    def described(self, codes: Vector) -> Vector:
        """The vector that was read from `as_one`, with its combinations."""
        return codes if self.combinations is None else codes._replace(categories=self.combinations)


def _named_keys(groups: Any, labels: Any, data: Any) -> dict[str, Any]:
    """Each key's array, or its column of `data`, by the name that it will have in a table."""
    columns = column_names(groups)
    if columns is not None:
        names = [str(column) for column in columns]
        _check_names(names)
        return {name: groups[column] for name, column in zip(names, columns)}
    if _lists_keys(groups, labels, data):
        names = [_name_of(key, number) for number, key in enumerate(groups, start=1)]
        _check_names(names)
        return dict(zip(names, groups))
    return {"group": groups}


def _lists_keys(groups: Any, labels: Any, data: Any) -> bool:
    """Whether this is a list of columns, and not a list of the rows' own keys."""
    if not isinstance(groups, list | tuple) or isinstance(groups, Vector) or not groups:
        return False
    label_shape = shape_of(labels)
    axes = len(shape_of(groups))
    if is_mask(label_shape) and axes > 1:
        is_one_per_image = shape_of(groups) == (label_shape[0], 1)
        return axes != len(label_shape) and not is_one_per_image
    may_be_a_key_per_row = not isinstance(labels, Sized) or len(groups) == len(labels)
    if may_be_a_key_per_row:
        return False
    may_name_columns = len(groups) <= len(column_names(data) or ())

    def is_column(key: Any) -> bool:
        if isinstance(key, str | int):
            return may_name_columns
        return isinstance(key, Sized) and not isinstance(key, bytes)

    return all(map(is_column, groups))


def _name_of(key: Any, number: int) -> str:
    name = key if isinstance(key, str | int) else getattr(key, "name", None)
    return f"group_{number}" if name in (None, "") else str(name)


def _check_names(names: list[str]) -> None:
    if not names or len(set(names)) < len(names):
        raise InputError(f"The keys in groups are {listing(names) or 'none'}; pass one or more, each named once.")


def _check_lengths(keys: list[Vector]) -> None:
    first = keys[0]
    for key in keys[1:]:
        if len(key.values) != len(first.values):
            raise InputError(
                f"{first.name} has {len(first.values):,} rows but {key.name} has {len(key.values):,}; "
                "pass arrays of equal length."
            )
