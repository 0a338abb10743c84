"""How a chosen threshold varies between samples, and how it does on rows that had no say in it."""

from typing import NamedTuple

import numpy as np

from fastmetrics.errors import warn
from fastmetrics.inference.plans import Plan
from fastmetrics.inference.resamples import Units, in_batches
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.cutpoints import CutpointRule
from fastmetrics.metrics.families.proportions import Sensitivity, Specificity
from fastmetrics.samples.resampled import Resampled, SortedModel
from fastmetrics.samples.steps import Cells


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
