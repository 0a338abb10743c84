"""Proportions with weights or clusters, as the counts of independent people that would tell as much."""

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import Slices
from fastmetrics.data.held import mapped
from fastmetrics.engine.arithmetic import share
from fastmetrics.inference.design import Clusters, Design, design_of
from fastmetrics.inference.discordance import Discordance
from fastmetrics.inference.estimates import Estimate, Estimates, critical_value
from fastmetrics.inference.proportions import wilson
from fastmetrics.metrics.cell_metric import Proportion
from fastmetrics.samples.steps import Cells
from fastmetrics.typing import Array

ROUNDING = 1e-28
"""A smaller variance of weighted means between 0 and 1 is rounding alone."""


def hits_and_judged(columns: Columns, metric: Proportion, threshold: float) -> tuple[Array, Array]:
    """Which rows are in the proportion's numerator, and which in its denominator."""
    actual = columns.labels
    called = columns.calls
    if called is None or not metric.uses_call_threshold:
        called = mapped(columns.scale.called, columns.scores, metric.fixed_threshold(threshold))
    hits, misses = metric.hits_and_misses(Cells(called & actual, called > actual, ~(called | actual), called < actual))
    return hits, hits | misses


def effective_wilson(columns: Columns, slices: Slices, metric: Proportion, threshold: float, level: float) -> Estimates:
    """Wilson's interval on the effective rows, fewer still where clusters are few (Korn and Graubard, 1998)."""
    hits, judged = hits_and_judged(columns, metric, threshold)
    design = design_of(columns, judged, slices)
    value = _proportion(design, hits)
    rows, df = _effective_rows(design, hits.astype(float), value * (1 - value))
    with np.errstate(invalid="ignore"):
        error = np.sqrt(value * (1 - value) / rows)
    if df is not None:
        rows = rows * (critical_value(level) / critical_value(level, df)) ** 2
    low, high = np.where(np.isnan(rows + value), np.nan, wilson(rows * value, rows * (1 - value), level))
    return Estimates.by("effective_wilson", Estimate(value, low, high, error), df)


def effective_discordance(design: Design, first_hits: Array, second_hits: Array) -> Discordance:
    only_first = _proportion(design, first_hits > second_hits)
    only_second = _proportion(design, first_hits < second_hits)
    variance_of_a_row = only_first + only_second - (only_first - only_second) ** 2
    rows, df = _effective_rows(design, first_hits.astype(float) - second_hits, variance_of_a_row)
    return Discordance(only_first * rows, only_second * rows, rows, df)


def _proportion(design: Design, flags: Array) -> Array:
    found = np.minimum(design.summarise(flags.astype(float)).means[:, 0], 1.0)
    return np.where(design.totals[:, 0] > 0, found, np.nan)


def _effective_rows(design: Design, values: Array, variance_of_a_row: Array) -> tuple[Array, Array | None]:
    """As many independent rows would give the mean the same variance. They are never more than Kish's count."""
    variance, df = design.spread(design.summarise(values)._replace(scales=share([1.0, 0.0], design.totals)))
    variance = np.where(variance < ROUNDING, 0.0, variance)
    most = design.effective_people[:, 0]
    if not isinstance(design, Clusters):
        people = design.people[:, 0]
        uncorrected = variance * share(people - 1, people)  # so that equal weights give the rows themselves
        return np.where(variance > 0, np.minimum(share(variance_of_a_row, uncorrected), most), most), None
    rows = np.where(variance == 0, most, np.minimum(share(variance_of_a_row, variance), most))
    # Where all rows agree, nothing shows how alike a cluster's rows are, so each cluster counts as one.
    all_agree = variance_of_a_row < 1e-15
    return np.where(all_agree, design.effective_units[:, 0], rows), np.where(all_agree, np.inf, df)
