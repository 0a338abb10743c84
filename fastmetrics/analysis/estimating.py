"""`estimate`: an interval for each metric in every slice. The one place that gives each its method."""

import math
from collections.abc import Mapping

import numpy as np

from fastmetrics.analysis.curves import Curves, Scope
from fastmetrics.analysis.measuring import scope_of
from fastmetrics.data.columns import Columns
from fastmetrics.data.reading import Data
from fastmetrics.errors import SmallSampleWarning, warn
from fastmetrics.inference import delong
from fastmetrics.inference.calibration_spread import Calibrated
from fastmetrics.inference.delong import auc_estimates
from fastmetrics.inference.design import Design
from fastmetrics.inference.draws import in_each_slice
from fastmetrics.inference.effective import effective_wilson
from fastmetrics.inference.estimates import NO_ESTIMATE, Estimate, Estimates, stacked, unstacked
from fastmetrics.inference.methods import RESAMPLING, WALD, choose_method, choose_resampling, is_robust, serves
from fastmetrics.inference.plans import Plan
from fastmetrics.inference.proportions import table_interval
from fastmetrics.inference.shortfalls import Finding
from fastmetrics.metrics.cell_metric import CellMetric, Proportion
from fastmetrics.metrics.metric import Metric
from fastmetrics.results.intervals import Interval, warn_if_degenerate
from fastmetrics.results.table_intervals import TABLE_METHODS, notes_on_width
from fastmetrics.samples.rows import RowSample


def estimate(scope: Scope, plan: Plan) -> dict[str, Estimates]:
    """Of the first model. A slice that has too few units gets NaN for its ends."""
    found = estimates_of(scope, 0, plan)
    if not isinstance(scope, Curves):
        return found
    found = {key: each._replace(estimate=scope.settled(each.estimate, key)) for key, each in found.items()}
    scope.warn_of_doubts(
        Finding(metric, found[key].methods[0], found[key].estimate.value.item())
        for key, metric in scope.metrics.items()
        if is_robust(asked_method(scope, metric, plan))
    )
    return found


def intervals(data: Data, metrics: Mapping[str, Metric], plan: Plan) -> dict[str, Interval]:
    """`estimate` for data that are one slice."""
    scope = scope_of(data, metrics, for_inference=True)
    return as_intervals(estimate(scope, plan), scope, plan)


def as_intervals(found: Mapping[str, Estimates], scope: Scope, plan: Plan) -> dict[str, Interval]:
    by_key = {}
    for key, (estimate, (method,), _, n_groups) in found.items():
        value, low, high, error = (float(each.item()) for each in estimate)
        is_of_table = method in TABLE_METHODS and isinstance(scope.metrics[key], CellMetric)
        if not is_of_table:  # which has notes of its own
            warn_if_degenerate(key, low, high)
        if plan.for_table and math.isnan(value):
            low = high = math.nan
        by_key[key] = Interval(
            estimate=value,
            low=low,
            high=high,
            standard_error=error,
            method=method,
            metric=scope.metrics[key].key,
            confidence_level=plan.level,
            n_omitted=scope.data.rows.n_omitted,
            n_groups=n_groups,
        )
    return by_key


def asked_method(scope: Scope, metric: Metric, plan: Plan, paired: bool = False) -> str | None:
    is_passed_over = plan.for_table and not serves(plan.method, metric, scope.data.rows, paired)
    return "robust" if is_passed_over else plan.method


def method_of(scope: Scope, metric: Metric, plan: Plan, paired: bool = False) -> str:
    if not isinstance(scope, Curves):
        return choose_resampling(plan.method)
    return choose_method(asked_method(scope, metric, plan, paired), metric, scope.data.rows, paired)


def estimates_of(scope: Scope, model: int, plan: Plan) -> dict[str, Estimates]:
    """As the methods give them: with NaN for a value that is undefined, or has too little to go on."""
    metrics = scope.metrics
    methods = {key: method_of(scope, metric, plan) for key, metric in metrics.items()}
    resampled = {key: metric for key, metric in metrics.items() if methods[key] in RESAMPLING}
    if not isinstance(scope, Curves):
        draws = scope.resample(resampled, plan)
        return {key: draws[key].estimates(model, methods[key], plan.level) for key in metrics}
    draws = scope.resample(resampled, plan, alone=model) if resampled else {}
    return {
        key: draws[key].estimates(0, method, plan.level)
        if key in draws
        else _closed_form(scope, model, metrics[key], method, plan)
        for key, method in methods.items()
    }


def _closed_form(scope: Curves, model: int, metric: Metric, method: str, plan: Plan) -> Estimates:
    """All slices at once."""
    rows = scope.models[model]
    if metric.is_auc:
        design = scope.design
        delong.require_variance(design)
        placements = delong.place_groups(scope.sample(model), design) if scope.is_sliced else delong.place(rows, design)
        return auc_estimates(placements, metric, method, plan.level)
    if method == WALD:
        return _of_calibration(rows, scope.design, metric, plan)
    if method == "effective_wilson":
        assert isinstance(metric, Proportion)
        return effective_wilson(rows, scope.slices, metric, scope.thresholds[model], plan.level)
    assert isinstance(metric, CellMetric)
    return _of_table(scope.sample(model), metric, method, plan.level, may_warn=plan.warns and not scope.is_sliced)


def _of_table(sample: RowSample, metric: CellMetric, method: str, level: float, may_warn: bool) -> Estimates:
    cells = sample.cells() if metric.uses_call_threshold else sample.cells_at(metric.fixed_threshold(sample.threshold))
    found = table_interval(metric, cells, method, level)
    reading = metric.read_cells(cells)
    if may_warn and not reading.is_undefined.item():
        for note in notes_on_width(metric, unstacked(found)[0], method):
            warn(note, SmallSampleWarning)
    return Estimates.by(method, found._replace(value=np.where(reading.is_undefined, np.nan, found.value)))


def _of_calibration(columns: Columns, design: Design, metric: Metric, plan: Plan) -> Estimates:
    """As `calibration` gives them, with a fit for each slice."""

    def fit(rows: Columns) -> tuple[Estimate, str, float]:
        model = Calibrated(rows, plan.level)
        _, estimate, method = model.interval(metric)
        return estimate, method, model.spread.df

    if design.slices.codes is None:
        by_slice: list[tuple[Estimate, str, float] | None] = [fit(columns)]
    else:
        by_slice = in_each_slice(design, design.has_variance, plan, lambda rows, _: fit(columns.take(rows)))
    method = next((found[1] for found in by_slice if found), WALD)
    estimates, _, df = zip(*(found or (NO_ESTIMATE, method, np.inf) for found in by_slice))
    return Estimates.by(method, stacked(estimates), np.array(df))
