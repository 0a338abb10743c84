"""The `groups` argument: one key per row, or several keys as a list, a dict or a table."""

import math
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np

from fastmetrics.data.arrays import to_vector
from fastmetrics.data.columns import Columns, check_size, read_models
from fastmetrics.data.groups import combine_keys
from fastmetrics.data.masks import is_mask, shape_of, to_cells
from fastmetrics.data.tables import ColumnPicker, check_aligned, column_names
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, listing
from fastmetrics.typing import Direction, NanPolicy


def read_grouped(
    y_true: Any,
    y_score: Any,
    groups: Any,
    data: Any,
    pos_label: Any,
    direction: Direction,
    sample_weight: Any,
    nan_policy: NanPolicy,
    cluster: Any = None,
    frequency: Any = None,
    argument: str = "groups",
    from_logits: bool | None = False,
) -> Columns:
    """`read_columns` with groups."""
    model = {"y_score": (y_score, direction)}
    return read_grouped_models(
        y_true, model, groups, data, pos_label, sample_weight, nan_policy, cluster, frequency, argument, from_logits
    )[0]


def read_grouped_models(
    y_true: Any,
    models: Mapping[str, tuple[Any, Direction]],
    groups: Any,
    data: Any,
    pos_label: Any,
    sample_weight: Any,
    nan_policy: NanPolicy,
    cluster: Any = None,
    frequency: Any = None,
    argument: str = "groups",
    from_logits: bool | None = False,
) -> list[Columns]:
    """`read_models` with groups. Several keys become one vector, whose categories are their combinations."""

    def read(name: str, key: Any) -> list[Columns]:
        return read_models(
            y_true,
            models,
            data=data,
            pos_label=pos_label,
            sample_weight=sample_weight,
            nan_policy=nan_policy,
            groups=(name, key),
            cluster=cluster,
            frequency=frequency,
            from_logits=from_logits,
        )

    picker = ColumnPicker(data)
    labels = picker.pick(y_true, "y_true")
    given = _named_keys(groups, labels, data)
    if len(given) == 1:
        (only_key,) = given.values()
        return read(argument, only_key)
    arrays = {f"{argument}[{name!r}]": picker.pick(key, argument) for name, key in given.items()}
    check_aligned({"y_true": labels} | arrays)
    shape = shape_of(labels)
    if is_mask(shape):
        check_size(math.prod(shape), "y_true")
        vectors = [to_cells(array, name, shape) for name, array in arrays.items()]
    else:
        vectors = [to_vector(array, name) for name, array in arrays.items()]
        _check_lengths(vectors)
        shape = vectors[0].values.shape
    combined = combine_keys(dict(zip(given, vectors)), argument)
    codes = combined.values.reshape(shape)
    if combined.missing is None:
        found = read(argument, codes)
    else:
        with_gaps = " or ".join(key.name for key in vectors if key.missing is not None)
        found = read(with_gaps, np.ma.MaskedArray(codes, combined.missing.reshape(shape)))
    assert found[0].groups is not None
    keys = found[0].groups._replace(categories=combined.categories)
    return [columns._replace(groups=keys) for columns in found]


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
    if not isinstance(groups, list | tuple) or not groups:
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
