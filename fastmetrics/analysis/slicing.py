"""Work on some slices at a time. They are taken as if they were all, under the defaults that all settle."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np

from fastmetrics.analysis.curves import Scope
from fastmetrics.analysis.measuring import scope_of
from fastmetrics.data import held
from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import Slices, key_columns_of, keys_between
from fastmetrics.data.reading import Data
from fastmetrics.data.regrouping import KeyRange, regrouped
from fastmetrics.errors import InputError, Warnings, warn, warnings_held_back
from fastmetrics.inference.plans import Plan
from fastmetrics.inference.progress import progress_bar
from fastmetrics.metrics.metric import Metric, needing_threshold
from fastmetrics.metrics.undefined import IN_TABLE
from fastmetrics.results.group_tables import Figures
from fastmetrics.typing import Array

Result = TypeVar("Result")

MOST_SLICES = 100_000
ROWS_PER_SLICE = 16
"""The figures of a slice take about as much memory as so many rows."""


def in_each_slice(
    data: Data,
    metrics: Mapping[str, Metric],
    work: Callable[[Scope], Result],
    for_inference: bool = False,
    progress: bool | None = False,
) -> list[Result]:
    """Of an average. An error names its slice. Each kind of warning comes once, for the first slice that has it."""
    _check_number(data)
    rule = IN_TABLE if data.on_undefined == "warn" else data.on_undefined
    whole = scope_of(replace(data, on_undefined=rule), metrics, for_inference)
    results = []
    warned: dict[type[Warning], dict[int, str]] = {}
    scopes = [whole] if data.slices.codes is None else map(whole.within, data.slices.rows())
    with progress_bar(len(data.rows.labels), progress) as advance:
        for index, scope in enumerate(scopes):
            with warnings_held_back() as caught:
                try:
                    results.append(work(scope))
                except InputError as error:
                    error._add_context(before=f"In the slice {_name_of(data, index)}: ")
                    raise
            for message, category in caught:
                warned.setdefault(category, {}).setdefault(index, message)
            advance(len(scope.data.rows.labels))
    for category, by_slice in warned.items():
        index, message = next(iter(by_slice.items()))
        others = f" and {len(by_slice) - 1:,} more" if len(by_slice) > 1 else ""
        warn(f"In the slice {_name_of(data, index)}{others}: {message}", category)
    return results


def _check_number(data: Data) -> None:
    if data.is_averaged and data.slices.size > MOST_SLICES:
        raise InputError(f"There are {data.slices.size:,} slices; the most for an average is {MOST_SLICES:,}.")


def in_each_part(
    data: Data, metrics: Mapping[str, Metric], plan: Plan | None, work: Callable[[Data, Any], Result]
) -> list[Result]:
    """`work` on all slices at once or, if they are held, on as many at a time as fit in memory; in their order.

    A slice that does not fit stays held, and comes by itself.
    """
    codes, size, keys = data.slices
    if codes is None or not held.is_held(codes):
        return [work(data, plan)]
    _check_number(data)
    n_rows = len(codes)
    if plan is not None:
        plan = (plan if data.is_per else plan.for_rows(n_rows))._replace(progress=False)
    thresholds = {name: data.threshold_of(name, needing_threshold(metrics)) for name in data.models}
    settings = replace(data, models={}, thresholds=thresholds, n_rows_in_all=None if data.is_per else n_rows)
    on_part = functools.partial(_on_some_slices, work, settings, plan)

    without_keys = {"slices" if data.is_per else "groups": None}
    models = {name: model._replace(**without_keys) for name, model in data.models.items()}
    most_slices = max(cast(Any, codes).layout.shelf.part_rows // ROWS_PER_SLICE, 1)
    (models, codes), ranges = regrouped((models, codes), codes, cuts=range(most_slices, size, most_slices))

    def keys_of(own: KeyRange) -> tuple[int, Any]:
        start = int(own.start or 0)
        return start, keys_between(keys, start, size if own.stop is None else min(int(own.stop), size))

    fitting = [own for own in ranges if not own.is_long]
    arrays = held.some_parts((models, codes), [own.parts[0] for own in fitting])
    their_keys = held.Parts(list(map(keys_of, fitting)))
    of_fitting = iter(held.each(on_part, *arrays, their_keys, fills_memory=True) if fitting else ())
    found = [
        on_part(held.some_parts(models, own.parts), None, keys_of(own)) if own.is_long else next(of_fitting)
        for own in ranges
    ]
    for message, category in dict.fromkeys(warning for _, caught in found for warning in caught):
        warn(message, category)
    return [result for result, _ in found]


def _on_some_slices(
    work: Callable[[Data, Any], Result],
    settings: Data,
    plan: Plan | None,
    models: Mapping[Any, Columns],
    codes: Array | None,
    own: tuple[int, Any],
) -> tuple[Result, Warnings]:
    start, keys = own
    data = replace(settings, models=models)
    data.slices = Slices(None if codes is None else codes - start, len(keys), keys)
    with warnings_held_back() as caught:
        return work(data, plan), caught


def _name_of(data: Data, index: int) -> str:
    return ", ".join(repr(column[index].as_py()) for column in key_columns_of(data.slices.keys).values())


def figures_by_slice(
    data: Data, metrics: Mapping[str, Metric], values: list[dict[str, float]] | None = None
) -> Figures:
    """The sizes of each slice and its `values`, unless those are yet to be found. An average of nothing is NaN."""
    rows, slices = data.rows, data.slices
    if values is None:
        values = in_each_slice(data, metrics, lambda scope: scope.values())
    sides = {"n_pos": rows.labels, "n_neg": ~rows.labels} if data.is_per else {"n_rows": rows.labels | True}
    sizes = {name: slices.total(flags, rows.weights) for name, flags in sides.items()}
    if not rows.is_weighted:
        sizes = {name: size.astype(np.int64) for name, size in sizes.items()}
    columns = {key: np.array([of_slice[key] for of_slice in values]) for key in metrics}
    return Figures(sizes | columns, {key: np.isnan(column) for key, column in columns.items()})
