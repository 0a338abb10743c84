"""How a chosen threshold varies between samples, and how it does on rows that had no say in it."""

import math
from typing import NamedTuple

import numpy as np

from fastmetrics.analysis.measuring import curve_of
from fastmetrics.data.reading import Data
from fastmetrics.errors import warn
from fastmetrics.inference.design import design_of
from fastmetrics.inference.evidence import evidence_of
from fastmetrics.inference.methods import is_robust
from fastmetrics.inference.plans import Plan
from fastmetrics.inference.resamples import Units, in_batches, in_order, units_of
from fastmetrics.inference.robust_bootstrap import widened_tail
from fastmetrics.inference.shortfalls import warn_if_cutpoint_has_few_cases
from fastmetrics.metrics.cutpoints import CutpointRule
from fastmetrics.metrics.families.proportions import Sensitivity, Specificity
from fastmetrics.results.intervals import CutpointInterval, warn_if_degenerate
from fastmetrics.samples.resampled import Resampled, SortedModel
from fastmetrics.samples.steps import Cells
from fastmetrics.typing import Array


class Spread(NamedTuple):
    thresholds: Array
    """The one chosen in each resample."""
    sensitivity: float
    """The mean over the resamples, on the rows that each left out."""
    specificity: float


def choose_in_resamples(model: SortedModel, units: Units, rule: CutpointRule, plan: Plan) -> Spread:
    seeds = plan.for_rows(len(units.of_row)).seeds()

    def choose(some: slice) -> Array:
        """For each resample: the point chosen, and the table out of bag. NaN if no threshold qualifies."""
        times = units.draw(seeds[some])
        chosen = rule.choose(Resampled(model, times)).first_of_each()
        points = np.where(chosen.cells.called > 0, model.points_of(chosen.thresholds), 0)
        out_of_bag = Resampled(model, units.left_out_of(times))
        found = np.full((len(times), 5), np.nan)
        found[chosen.owners] = np.column_stack([points, *out_of_bag.cells_of_points(chosen.owners, points)])
        return found

    found = in_batches(choose, len(seeds), units, plan.progress)
    found = found[~np.isnan(found[:, 0])]
    if not len(found):
        raise rule.unmet()
    if len(found) < len(seeds):
        warn(f"No threshold meets the limits in {len(seeds) - len(found):,} resamples, which are left out.")
    points = found[:, 0].astype(int)  # point 0 calls no row, and point i the first i scores
    thresholds = model.scale.as_thresholds(model.scores[points - 1])
    if not points.all():
        thresholds = np.where(points > 0, thresholds, model.scale.calling_none)
    _, tp, fp, tn, fn = found.T
    out_of_bag = Cells(tp, fp, tn, fn)
    return Spread(
        thresholds=thresholds,
        sensitivity=_mean(Sensitivity().of_cells_or_nan(out_of_bag)),
        specificity=_mean(Specificity().of_cells_or_nan(out_of_bag)),
    )


def _mean(rates: Array) -> float:
    return float(np.nanmean(rates)) if np.isfinite(rates).any() else np.nan


def threshold_interval(data: Data, rule: CutpointRule, plan: Plan) -> CutpointInterval:
    columns, ranking = in_order(data.rows)
    units = units_of(columns, plan.stratified)
    best = curve_of(columns, data.on_undefined)._best(rule)
    spread = choose_in_resamples(units.model_of(columns, ranking), units, rule, plan)
    evidence = evidence_of(design_of(columns, columns.labels))
    tail = widened_tail(evidence, plan.level) if is_robust(plan.method) else (1 - plan.level) / 2
    if is_robust(plan.method):
        warn_if_cutpoint_has_few_cases(evidence)
    low, high = np.quantile(spread.thresholds, [tail, 1 - tail], method="inverted_cdf").tolist()
    warn_if_degenerate("the threshold", low, high)
    with np.errstate(all="ignore"):
        error = float(spread.thresholds.astype(float).std(ddof=1)) if len(spread.thresholds) > 1 else math.nan
    found = CutpointInterval(
        estimate=best.threshold,
        low=low,
        high=high,
        standard_error=error,
        method="widened_bootstrap" if is_robust(plan.method) else "bootstrap",
        metric=f"threshold of best {rule.metric.key}",
        confidence_level=plan.level,
        n_omitted=columns.n_omitted,
        oob_sensitivity=spread.sensitivity,
        oob_specificity=spread.specificity,
    )
    vars(found).update(_logit=best._logit, _direction=best._direction)  # so that it serves as the cut-point does
    return found
