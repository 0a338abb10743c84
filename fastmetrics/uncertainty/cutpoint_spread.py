"""How a chosen threshold varies between samples, and how it does on rows that had no say in it."""

import numpy as np

from fastmetrics.counts import Counts
from fastmetrics.errors import warn
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.at_threshold import AT_THRESHOLD
from fastmetrics.metrics.cutpoints import Goal, best_rows
from fastmetrics.uncertainty.bootstrap import Plan
from fastmetrics.uncertainty.resamples import SortedModel, Units, in_batches

JUDGED = (AT_THRESHOLD["sensitivity"], AT_THRESHOLD["specificity"])


def choose_in_resamples(model: SortedModel, units: Units, goal: Goal, plan: Plan) -> tuple[Array, list[float]]:
    """The threshold chosen in each resample, and the mean sensitivity and specificity out of bag."""
    counts, seeds = model.counts, plan.seeds()
    positions, pos_reads, neg_reads = np.arange(len(counts.tp)), counts.tp.astype("u4"), counts.fp.astype("u4")

    def choose(some: slice) -> Array:
        times = units.draw(seeds[some])
        cells = np.full((len(times), 5), np.nan)
        for row, curve in enumerate(zip(model.pos.totals(times, pos_reads), model.neg.totals(times, neg_reads))):
            drawn = Counts(positions, *curve)
            first = min(int(rows.searchsorted(0, "right")) for rows in curve)  # stricter scores were not drawn
            for at in best_rows(drawn.take(slice(first, None)), drawn.totals, goal).thresholds[:1]:
                unseen = (times[row : row + 1] == 0).view(np.uint8)
                cells[row] = at, *np.concatenate(model.cells(unseen, counts.tp[at], counts.fp[at]))
        return cells

    found = in_batches(choose, len(seeds), units, plan.progress)
    found = found[~np.isnan(found[:, 0])]
    if not len(found):
        raise goal.unmet()
    if len(found) < len(seeds):
        warn(f"No threshold meets the limits in {len(seeds) - len(found):,} resamples, which are left out.")
    rates = [metric(*found.T[1:], on_undefined="nan") for metric in JUDGED]
    means = [float(np.nanmean(rate)) if np.isfinite(rate).any() else np.nan for rate in rates]
    return counts.thresholds[found[:, 0].astype(int)], means
