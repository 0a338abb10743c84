"""The table of `by_group` and `by_column`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics.errors import InputError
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

    try:
        column = pa.array(keys)
    except (pa.ArrowException, OverflowError):  # keys of mixed or foreign types
        column = pa.array(map(str, keys))
    for name, values in figures.items():
        if on_undefined == "raise" and np.isnan(values).any() and find(name).needs:
            group = column[int(np.isnan(values).argmax())].as_py()
            raise InputError(f"{name} is undefined for {group!r}. Drop such groups, or pass on_undefined='nan'.")
    return pa.table({"group": column, **figures}, metadata={"n_omitted": str(n_omitted)})
