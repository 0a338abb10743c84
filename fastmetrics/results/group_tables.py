"""The table of `by_group` and `by_column`."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastmetrics.data.groups import key_columns_of
from fastmetrics.errors import InputError
from fastmetrics.inference.estimates import Estimates
from fastmetrics.metrics.metric import Metric, read_all
from fastmetrics.samples.sample import Sample
from fastmetrics.typing import Array, OnUndefined

if TYPE_CHECKING:
    import pyarrow as pa


class Figures(NamedTuple):
    """The columns of a table, with a row per curve."""

    columns: dict[str, Array]
    undefined: dict[str, Array]
    """For each metric, the curves on which it is undefined."""

    def take(self, curves: Array) -> "Figures":
        return Figures(*({name: values[curves] for name, values in part.items()} for part in self))


def figures_of(sample: Sample, metrics: Mapping[str, Metric]) -> Figures:
    readings = read_all(sample, metrics)
    totals = sample.totals()
    has_no_rows = ~totals.any(axis=1)
    figures = Figures({"n_pos": totals[:, 0], "n_neg": totals[:, 1]}, {})
    for key, reading in readings.items():
        figures.undefined[key] = reading.is_undefined | has_no_rows
        figures.columns[key] = np.where(figures.undefined[key], np.nan, reading.values)
        if reading.thresholds is not None:
            figures.columns[f"{key}_threshold"] = np.where(figures.undefined[key], np.nan, reading.thresholds)
    return figures


def with_intervals(figures: Figures, estimates: Mapping[str, Estimates]) -> Figures:
    """The ends of each metric's interval, right after its column."""
    columns = {}
    for name, values in figures.columns.items():
        columns[name] = values
        if name in estimates:
            found = estimates[name].estimate.where(~figures.undefined[name])
            columns[f"{name}_low"] = found.low
            columns[f"{name}_high"] = found.high
    return figures._replace(columns=columns)


def join_figures(parts: Sequence[Figures]) -> Figures:
    def joined(tables: Sequence[dict[str, Array]]) -> dict[str, Array]:
        return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}

    if len(parts) == 1:
        return parts[0]
    return Figures(joined([part.columns for part in parts]), joined([part.undefined for part in parts]))


def group_table(keys: Any, figures: Figures, n_omitted: int, on_undefined: OnUndefined) -> "pa.Table":
    import pyarrow as pa

    key_columns = key_columns_of(keys)
    refuse_taken_names(key_columns, figures.columns)
    if on_undefined == "raise":
        refuse_undefined(figures, key_columns)
    return pa.table(key_columns | figures.columns, metadata={"n_omitted": str(n_omitted)})


def refuse_taken_names(key_names: Iterable[str], result_columns: Container[str]) -> None:
    for name in key_names:
        if name in result_columns:
            raise InputError(f"The key {name!r} has the name of a column of the result; rename the key.")


def refuse_undefined(figures: Figures, key_columns: dict[str, "pa.Array"]) -> None:
    for name, undefined in figures.undefined.items():
        if undefined.any():
            first = int(undefined.argmax())
            group = ", ".join(repr(column[first].as_py()) for column in key_columns.values())
            raise InputError(f"{name} is undefined for {group}. Drop such groups, or pass on_undefined='nan'.")
