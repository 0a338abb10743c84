"""The intervals that a `Confusion` offers, and what the user is told of them."""

import json
import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastmetrics.errors import (
    InputError,
    Message,
    Option,
    SmallSampleWarning,
    Worded,
    check_choice,
    mention,
    named_metrics,
    warn,
)
from fastmetrics.inference.estimates import NO_ESTIMATE, Estimate
from fastmetrics.inference.methods import FAMILIES, is_robust
from fastmetrics.inference.optimism import SHIFTED, Optimism
from fastmetrics.inference.proportions import table_interval
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.families.proportions import PredictiveValue
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.undefined import settle_undefined
from fastmetrics.results.attributes import STANDARD
from fastmetrics.results.intervals import Interval
from fastmetrics.samples.steps import Cells
from fastmetrics.typing import OnUndefined

if TYPE_CHECKING:
    import pyarrow as pa

TABLE_METHODS = ("wilson", "exact", "log", "logit", "score")
TABLE_SETTINGS = b"fastmetrics.intervals"
"""In the metadata of a table of all intervals, as JSON: what its layout for a paper needs."""


class Chosen(NamedTuple):
    """What a table knows of how its threshold was chosen on its own rows."""

    optimism: Optimism | None
    """`None` where the curve is not known, as in an old pickle."""
    remedy: str
    """For the warning on an interval that ignores the choice."""


def at_prevalence(metric: Metric, prevalence: float) -> PredictiveValue:
    if not isinstance(metric, PredictiveValue) or metric.prevalence is not None:
        raise InputError(f"prevalence applies to 'ppv' and 'npv', not to {metric.key!r}; leave it out.")
    return replace(metric, prevalence=prevalence)


def _choose_method(method: str | None, metric: CellMetric) -> str:
    robust = metric.robust_table_interval
    assert robust is not None
    if method == "classic" and metric.table_intervals:
        return metric.table_intervals[0]
    if method is None or method in FAMILIES:
        return robust
    check_choice(Option("method"), method, tuple(dict.fromkeys((*metric.table_intervals, robust, *FAMILIES))))
    return method


def one_interval(
    metric: CellMetric,
    cells: Cells,
    *,
    asked: str | None,
    level: float,
    n_omitted: int,
    on_undefined: OnUndefined,
    chosen: Chosen | None,
) -> Interval:
    estimate, method = _estimate(metric, cells, asked, level, chosen)
    reading = metric.read_cells(cells)
    if reading.is_undefined:
        estimate = estimate._replace(value=reading.settled(metric.key, on_undefined))
    notes = _notes_on_choice(chosen, [method])
    if not reading.is_undefined:
        notes += notes_on_width(metric, estimate, method)
    if notes:
        warn(" ".join(notes), SmallSampleWarning)
    return Interval(*estimate, method, metric=metric.key, confidence_level=level, n_omitted=n_omitted)


def all_intervals(
    cells: Cells,
    *,
    asked: str | None,
    prevalence: float | None,
    level: float,
    on_undefined: OnUndefined,
    chosen: Chosen | None,
) -> "pa.Table":
    import pyarrow as pa

    check_choice(Option("method"), asked, (None, *FAMILIES, *TABLE_METHODS))
    optimism = chosen and chosen.optimism
    rows: list[dict[str, Any]] = []
    undefined = []
    for name, metric in STANDARD.items():
        if prevalence is not None and isinstance(metric, PredictiveValue):
            metric = at_prevalence(metric, prevalence)
        is_served = asked in (*FAMILIES, *metric.table_intervals, metric.robust_table_interval)
        found, method = _estimate(metric, cells, asked if is_served else None, level, chosen)
        if np.isnan(metric.of_cells_or_nan(cells)):
            undefined.append(name)
            found = NO_ESTIMATE
        rows.append({"metric": name, "estimate": found.value, "low": found.low, "high": found.high, "method": method})
        if optimism is not None:
            rows[-1]["optimism"] = optimism.of(metric, cells)

    notes = _notes_on_choice(chosen, [row["method"] for row in rows])
    if undefined:
        problem = mention(
            "A row or column of the 2x2 table is empty, which leaves {metrics} undefined",
            metrics=named_metrics(undefined),
        )
        if notes and on_undefined == "warn":
            notes.append(f"{problem}.")
        else:
            settle_undefined(problem, math.nan, on_undefined)
    if notes:
        warn(" ".join(notes), SmallSampleWarning)
    settings = {
        "columns": list(rows[0]),
        "rows": list(STANDARD),
        "cells": {name: int(getattr(cells, name)) for name in ("tp", "fp", "tn", "fn")},
        "confidence_level": level,
        "prevalence": prevalence,
        "optimism": optimism and optimism._asdict(),
    }
    return pa.Table.from_pylist(rows, metadata={TABLE_SETTINGS: json.dumps(settings)})


def _estimate(
    metric: CellMetric, cells: Cells, asked: str | None, level: float, chosen: Chosen | None
) -> tuple[Estimate, str]:
    """With the method that gave it. Only the robust one allows for a choice."""
    method = _choose_method(asked, metric)
    found = Estimate._make(map(float, table_interval(metric, cells, method, level)))
    if chosen is None or chosen.optimism is None or not is_robust(asked):
        return found, method
    return chosen.optimism.shifted(found, metric, cells, level), SHIFTED + method


def _notes_on_choice(chosen: Chosen | None, methods: list[str]) -> list[str]:
    if chosen is None or all(method.startswith(SHIFTED) for method in methods):
        return []
    return [
        "This table is at a threshold chosen on the same rows. Its intervals ignore the choice of threshold, and are "
        f"too confident. {chosen.remedy}"
    ]


def notes_on_width(metric: CellMetric, estimate: Estimate, method: str) -> list[str]:
    """The textbook's intervals of ratios say nothing at an empty cell."""
    if method in ("log", "logit") and (estimate.low, estimate.high) == metric.bounds:
        problem = mention(
            "The {name} interval of {metric} is its whole range, because a cell of the 2x2 table is empty.",
            name=method,
            metric=Worded(metric.key),
        )
        return [Message(problem, mention(' Pass {method="robust"}, which allows for that.'))]
    return []
