"""An average in each slice of the rows. Each is taken as if it were all, under the defaults that all settle."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fastmetrics.analysis.curves import Scope
from fastmetrics.analysis.measuring import scope_of
from fastmetrics.data.reading import Data
from fastmetrics.errors import InputError, warn
from fastmetrics.inference.progress import progress_bar
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.undefined import IN_TABLE
from fastmetrics.results.group_tables import Figures, key_columns_of

Result = TypeVar("Result")

MOST_SLICES = 100_000


def in_each_slice(
    data: Data,
    metrics: Mapping[str, Metric],
    work: Callable[[Scope], Result],
    for_inference: bool = False,
    progress: bool | None = False,
) -> list[Result]:
    """An error names its slice. Each kind of warning comes once, for the first slice that has it."""
    if data.slices.size > MOST_SLICES:
        raise InputError(f"There are {data.slices.size:,} slices; the most for an average is {MOST_SLICES:,}.")
    rule = IN_TABLE if data.on_undefined == "warn" else data.on_undefined
    whole = scope_of(replace(data, on_undefined=rule), metrics, for_inference)
    results = []
    warned: dict[type[Warning], dict[int, Warning | str]] = {}
    with progress_bar(len(data.rows.labels), progress) as advance:
        for index, rows in enumerate(data.slices.rows()):
            with warnings.catch_warnings(record=True, action="always") as caught:
                try:
                    results.append(work(whole.within(rows)))
                except InputError as error:
                    error._add_context(before=f"In the slice {_name_of(data, index)}: ")
                    raise
            for each in caught:
                warned.setdefault(each.category, {}).setdefault(index, each.message)
            advance(len(rows))
    for category, by_slice in warned.items():
        index, message = next(iter(by_slice.items()))
        others = f" and {len(by_slice) - 1:,} more" if len(by_slice) > 1 else ""
        warn(f"In the slice {_name_of(data, index)}{others}: {message}", category)
    return results


def _name_of(data: Data, index: int) -> str:
    return ", ".join(repr(column[index].as_py()) for column in key_columns_of(data.slices.keys).values())


def figures_by_slice(
    data: Data, metrics: Mapping[str, Metric], values: list[dict[str, float]] | None = None
) -> Figures:
    """The sizes of each slice and its `values`, unless those are yet to be found. An average of nothing is NaN."""
    rows, slices = data.rows, data.slices
    if values is None:
        values = in_each_slice(data, metrics, lambda scope: scope.values())
    sides = (
        {"n_pos": rows.labels, "n_neg": ~rows.labels} if data.is_per else {"n_rows": np.ones(len(rows.labels), bool)}
    )
    sizes = {name: slices.total(flags, rows.weights) for name, flags in sides.items()}
    if not rows.is_weighted:
        sizes = {name: size.astype(np.int64) for name, size in sizes.items()}
    columns = {key: np.array([of_slice[key] for of_slice in values]) for key in metrics}
    return Figures(sizes | columns, {key: np.isnan(column) for key, column in columns.items()})
