"""The table of `by_group` and `by_column`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics.errors import InputError
from fastmetrics.inputs.groups import Combinations
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.catalog import find
from fastmetrics.metrics.definition import OnUndefined
from fastmetrics.metrics.grouped import Groups

if TYPE_CHECKING:
    import pyarrow as pa


def figures_of(groups: Groups, names: Sequence[str]) -> dict[str, Array]:
    totals = {"n_pos": groups.totals[:, 0], "n_neg": groups.totals[:, 1]}
    return totals | {name: groups.values(find(name)) for name in names}


def group_table(keys: Any, figures: dict[str, Array], n_omitted: int, on_undefined: OnUndefined) -> "pa.Table":
    import pyarrow as pa

    key_columns = _key_columns(keys)
    for name, values in figures.items():
        if name in key_columns:
            raise InputError(f"The key {name!r} has the name of a column of the result; rename the key.")
        if on_undefined == "raise" and np.isnan(values).any() and find(name).needs:
            row = int(np.isnan(values).argmax())
            group = ", ".join(repr(column[row].as_py()) for column in key_columns.values())
            raise InputError(f"{name} is undefined for {group}. Drop such groups, or pass on_undefined='nan'.")
    return pa.table(key_columns | figures, metadata={"n_omitted": str(n_omitted)})


def _key_columns(keys: Any) -> dict[str, "pa.Array"]:
    if not isinstance(keys, Combinations):
        return {"group": _as_column(keys)}
    each_key = zip(keys.names, keys.levels, keys.positions)
    return {name: _as_column(levels).take(positions) for name, levels, positions in each_key}


def _as_column(keys: Any) -> "pa.Array":
    import pyarrow as pa

    try:
        return pa.array(keys)
    except (pa.ArrowException, OverflowError):  # keys of mixed or foreign types
        return pa.array(map(str, keys))
