"""Tables of a curve's rows in bins."""

import numpy as np

from fastmetrics.engine.counts import Counts
from fastmetrics.inputs.scores import Scale
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.score_bins import quantile_bins, uniform_bins
from fastmetrics.results.attributes import STANDARD
from fastmetrics.results.two_by_two import without_warning
from fastmetrics.samples.goals import WEIGHT_SLACK
from fastmetrics.samples.steps import Cells, owner_starts
from fastmetrics.typing import OnUndefined
from fastmetrics.uncertainty.proportions import wilson


def gains_columns(counts: Counts, parts: int, on_undefined: OnUndefined) -> dict[str, Array]:
    positives, negatives = counts.totals.astype(float)
    called = counts.tp + counts.fp
    top = np.arange(1, parts + 1) / parts
    ends = np.arange(1, parts + 1) * (positives + negatives) / parts
    found = np.interp(ends, np.append(0, called), np.append(0, counts.tp))
    last_scores = called[:-1].searchsorted(ends * (1 - WEIGHT_SLACK))

    def when_called(rows: Array, tp: Array, metric: str) -> Array:
        cells = Cells(tp, rows - tp, negatives - (rows - tp), positives - tp)
        return without_warning(STANDARD[metric], cells, on_undefined)

    rows_in_part, found_in_part = np.diff(ends, prepend=0), np.diff(found, prepend=0)
    return {
        "top": top,
        "threshold": counts.thresholds[last_scores],
        "rows": rows_in_part,
        "positives": found_in_part,
        "capture": when_called(ends, found, "sensitivity"),
        "lift": when_called(ends, found, "lift"),
        "part_lift": when_called(rows_in_part, found_in_part, "lift"),
    }


def calibration_columns(counts: Counts, scale: Scale, bins: int, strategy: str, level: float) -> dict[str, Array]:
    """Empty bins are left out."""
    scores = counts.thresholds[::-1]
    positives, negatives = (rows[::-1] for rows in counts.steps())
    rows = positives + negatives
    if strategy == "uniform":
        bin_of_score = uniform_bins(scores, scale, bins)
    else:
        reached = rows.cumsum(dtype=float)
        bin_of_score = quantile_bins(np.append(0, reached[:-1]), reached[-1], np.all(rows % 1 == 0), bins)
    starts = owner_starts(bin_of_score)
    hits = np.add.reduceat(positives, starts)
    size = np.add.reduceat(rows, starts)
    expected = np.add.reduceat(rows * scale.probabilities(scores), starts)
    rate = hits / size
    if rows.dtype.kind == "i":
        low, high = wilson(hits, size - hits, level)
    else:
        # Kish's effective size. A curve has merged the tied rows of a class, which can only make it smaller.
        size_of_bin = size.repeat(np.diff(starts, append=len(scores)))
        effective = 1 / np.add.reduceat((positives / size_of_bin) ** 2 + (negatives / size_of_bin) ** 2, starts)
        low, high = wilson(effective * rate, effective * (1 - rate), level)
    return {"mean_score": expected / size, "observed_rate": rate, "low": low, "high": high, "count": size}
