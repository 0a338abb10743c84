"""`estimate`: an interval for each metric in every slice. The one place that gives each its method."""

import functools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fastmetrics.analysis.curves import Curves, Scope
from fastmetrics.analysis.measuring import scope_of
from fastmetrics.data.reading import Data
from fastmetrics.errors import InputError, SmallSampleWarning, mention, warn
from fastmetrics.inference.calibration_spread import Calibrated
from fastmetrics.inference.derivations import Derivation, require_variance
from fastmetrics.inference.effective import effective_wilson
from fastmetrics.inference.estimates import Estimates, unstacked
from fastmetrics.inference.influence import NoDerivative
from fastmetrics.inference.methods import (
    INFLUENCE,
    RESAMPLING,
    ROBUST_BOOTSTRAP,
    WALD,
    choose_for_average,
    choose_method,
    is_cheap_and_small,
    is_robust,
    serves,
)
from fastmetrics.inference.plans import Plan
from fastmetrics.inference.proportions import table_interval
from fastmetrics.inference.shortfalls import Finding
from fastmetrics.metrics.cell_metric import CellMetric, Proportion
from fastmetrics.metrics.metric import Metric
from fastmetrics.results.intervals import Interval, warn_if_degenerate
from fastmetrics.results.table_intervals import TABLE_METHODS, notes_on_width
from fastmetrics.samples.rows import RowSample
from fastmetrics.typing import Array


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
        return choose_for_average(plan.method)
    return choose_method(asked_method(scope, metric, plan, paired), metric, scope.data.rows, paired)


ALL_SLICES, NO_SLICES = np.array(True), np.array(False)


class Approach(NamedTuple):
    """How one metric gets its intervals or its tests."""

    method: str
    derivation: Derivation | None = None
    is_resampled: Array = NO_SLICES
    """By slice, or one flag for all."""

    @property
    def resampling(self) -> str:
        """The method of the slices that are resampled."""
        return self.method if self.method in RESAMPLING else ROBUST_BOOTSTRAP


def approach_of(scope: Scope, key: str, plan: Plan, paired: bool = False) -> Approach:
    """The robust method resamples only what has no derivative, and small samples where that is cheap."""
    metric = scope.metrics[key]
    method = method_of(scope, metric, plan, paired)
    if method in RESAMPLING:
        return Approach(method, is_resampled=ALL_SLICES)
    if method != INFLUENCE and not metric.is_auc:
        return Approach(method)
    if isinstance(scope, Curves):
        require_variance(scope.design, "DeLong's method" if metric.is_auc else "An interval")
    may_resample = method == INFLUENCE and is_robust(asked_method(scope, metric, plan, paired))
    try:
        derivation = scope.derive(key, plan)
    except NoDerivative:
        if not may_resample:
            raise InputError(mention(f"{metric.name} has no influence values; use {{method='robust'}}.")) from None
        return Approach(ROBUST_BOOTSTRAP, is_resampled=ALL_SLICES)
    if scope.is_held:
        if may_resample and derivation.lacks_derivative.any():
            warn(
                mention(f"{metric.name} has no standard error on these rows, and {{memory_limit}} allows no resamples.")
            )
        return Approach(method, derivation)
    chosen = derivation.lacks_derivative | is_cheap_and_small(
        derivation.evidence, derivation.has_variance, scope.n_scores
    )
    if not (may_resample and chosen.any()):
        return Approach(method, derivation)
    is_mixed = (derivation.has_variance & ~chosen).any()
    return Approach(method, derivation if is_mixed else None, chosen)


def estimates_of(
    scope: Scope, model: int, plan: Plan, approaches: Mapping[str, Approach] | None = None
) -> dict[str, Estimates]:
    """As the methods give them: with NaN for a value that is undefined, or has too little to go on."""
    metrics = scope.metrics
    found: dict[str, Estimates] = {}
    resampled: dict[str, Approach] = {}
    for key, metric in metrics.items():
        approach = approach_of(scope, key, plan) if approaches is None else approaches[key]
        if approach.derivation is not None:
            found[key] = approach.derivation.estimates(model, approach.method, plan.level)
        elif not approach.is_resampled.any():
            assert isinstance(scope, Curves)
            found[key] = _closed_form(scope, model, metric, approach.method, plan)
        if approach.is_resampled.any():
            resampled[key] = approach._replace(derivation=None)  # which holds a value for each row
    if not resampled:
        return found

    wanted = {key: metrics[key] for key in resampled}
    if isinstance(scope, Curves):
        chosen = functools.reduce(np.logical_or, (each.is_resampled for each in resampled.values()))
        draws, model = scope.resample(wanted, plan, alone=model, chosen=chosen), 0
    else:
        draws = scope.resample(wanted, plan)
    for key, approach in resampled.items():
        drawn = draws[key].estimates(model, approach.resampling, plan.level)
        found[key] = found[key].replaced(approach.is_resampled, drawn) if key in found else drawn
    return {key: found[key] for key in metrics}


def _closed_form(scope: Curves, model: int, metric: Metric, method: str, plan: Plan) -> Estimates:
    """All slices at once."""
    rows = scope.models[model]
    if method == WALD:
        found = Calibrated(rows, plan.level, scope.slices, plan.method == "classic").interval(metric).estimates
        has_variance = scope.design.has_variance | (not scope.is_sliced)
        return found._replace(estimate=found.estimate.where(has_variance))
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
