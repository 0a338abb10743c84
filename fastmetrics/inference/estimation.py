"""Intervals for one model, in every slice. Closed forms serve all slices at once."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.errors import warn
from fastmetrics.inference import delong, robust_bootstrap
from fastmetrics.inference.auc_intervals import auc_estimates
from fastmetrics.inference.bootstrap import Plan, Replicates, Trial, replicate
from fastmetrics.inference.calibration_spread import Calibrated
from fastmetrics.inference.design import Design, Slices, design_of
from fastmetrics.inference.effective import effective_wilson
from fastmetrics.inference.estimates import NO_ESTIMATE, Estimate, Estimates, stacked
from fastmetrics.inference.evidence import Evidence, evidence_of
from fastmetrics.inference.limits import check_resampled_values
from fastmetrics.inference.methods import RESAMPLING, ROBUST_BOOTSTRAP, WALD, choose_method
from fastmetrics.inference.progress import progress_bar
from fastmetrics.inference.proportions import table_interval
from fastmetrics.inference.resamples import in_order, units_of
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.cell_metric import CellMetric, Proportion
from fastmetrics.metrics.metric import Metric
from fastmetrics.samples.grouped import Grouped, NumberedGroups
from fastmetrics.samples.whole import Whole

Result = TypeVar("Result")


def replicate_metrics(
    columns: Columns, metrics: Mapping[str, Metric], threshold: float, plan: Plan, method: str
) -> list[Replicates]:
    columns, ranking = in_order(columns)
    units = units_of(columns, plan.stratified)
    trial = Trial(units.model_of(columns, ranking), threshold, metrics)
    return replicate([trial], units, plan, bca=method == "bca")


def resampled_interval(
    replicates: Replicates, metric: Metric, method: str, evidence: Evidence, level: float
) -> Estimate:
    if method == ROBUST_BOOTSTRAP:
        return robust_bootstrap.robust_interval(replicates, metric, evidence, level)
    return replicates.interval(level)


def name_of(method: str, metric: Metric) -> str:
    """As a result gives it."""
    return robust_bootstrap.name_for(metric) if method == ROBUST_BOOTSTRAP else method


def in_each_slice(
    design: Design, chosen: Array, plan: Plan, work: Callable[[Array, Plan], Result]
) -> list[Result | None]:
    """`work` on the rows of each chosen slice, which is resampled as if it were all the data; else `None`."""
    quiet = plan.for_rows(len(design.first_side))._replace(progress=False, warns=False)
    results: list[Result | None] = []
    with progress_bar(len(design.first_side), plan.progress) as advance:
        for rows, is_chosen in zip(design.slices.rows(), chosen):
            results.append(work(rows, quiet) if is_chosen else None)
            advance(len(rows))
    return results


def warn_of_undefined_resamples(key: str, by_slice: Sequence[Replicates | None]) -> None:
    affected = sum(1 for each in by_slice if each is not None and each.n_undefined)
    if affected:
        warn(f"{key} is undefined in some resamples of {affected:,} of {len(by_slice):,} groups; those are left out.")


def estimate_groups(
    sample: NumberedGroups, metrics: Mapping[str, Metric], method: str | None, plan: Plan
) -> dict[str, Estimates]:
    """NaN for the ends where a group has too few units."""
    columns = sample.columns
    design = design_of(columns, columns.labels, Slices(sample.codes, sample.size))
    methods = {key: choose_method(method, metric, columns) for key, metric in metrics.items()}
    resampled = {key: metric for key, metric in metrics.items() if methods[key] in RESAMPLING}
    found = {}
    if resampled:
        found = _resample_groups(sample, design, resampled, methods[next(iter(resampled))], plan)
    for key, metric in metrics.items():
        if key not in resampled:
            found[key] = _closed_form(sample, design, metric, methods[key], plan)
    return {key: found[key] for key in metrics}


def _closed_form(sample: NumberedGroups, design: Design, metric: Metric, method: str, plan: Plan) -> Estimates:
    if metric.is_auc:
        return auc_estimates(delong.place_groups(sample, design), metric, method, plan.level)
    if method == WALD:
        return calibration_estimates(sample.columns, design, metric, plan)
    return table_estimates(sample, design.slices, metric, method, plan.level)


def calibration_estimates(columns: Columns, design: Design, metric: Metric, plan: Plan) -> Estimates:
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


def table_estimates(sample: Whole | Grouped, slices: Slices, metric: Metric, method: str, level: float) -> Estimates:
    """Of a metric at a given threshold, by a closed form."""
    if method == "effective_wilson":
        assert isinstance(metric, Proportion)
        return effective_wilson(sample.columns, slices, metric, sample.threshold, level)
    assert isinstance(metric, CellMetric)
    cells = sample.cells() if metric.uses_call_threshold else sample.cells_at(metric.fixed_threshold(sample.threshold))
    return Estimates.by(method, table_interval(metric, cells, method, level))


def _resample_groups(
    sample: Grouped, design: Design, metrics: Mapping[str, Metric], method: str, plan: Plan
) -> dict[str, Estimates]:
    def resample(rows: Array, plan: Plan) -> list[Replicates]:
        return replicate_metrics(sample.columns.take(rows), metrics, sample.threshold, plan, method)

    check_resampled_values(design, len(metrics), "metrics", plan)
    by_group = in_each_slice(design, design.has_variance, plan, resample)
    evidence = [evidence_of(design, group) for group in range(sample.size)]
    df = np.array([robust_bootstrap.degrees_of_freedom(each) for each in evidence])
    found = {}
    for position, (key, metric) in enumerate(metrics.items()):
        replicates = [None if of_group is None else of_group[position] for of_group in by_group]
        warn_of_undefined_resamples(key, replicates)
        estimates = [
            NO_ESTIMATE if each is None else resampled_interval(each, metric, method, its_evidence, plan.level)
            for each, its_evidence in zip(replicates, evidence)
        ]
        found[key] = Estimates.by(name_of(method, metric), stacked(estimates), df)
    return found
