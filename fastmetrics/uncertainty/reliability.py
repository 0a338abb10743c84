"""Whether probabilities mean what they say, and whether acting on them pays."""

import numpy as np

from fastmetrics.counts import Counts
from fastmetrics.kernels.compiler import Array
from fastmetrics.uncertainty.proportions import wilson


def calibration_columns(counts: Counts, bins: int, strategy: str, level: float) -> dict[str, Array]:
    """Bins include their upper edge and never part a tie; empty ones are left out."""
    scores = counts.thresholds[::-1].astype(np.float64)
    positives, negatives = (rows[::-1] for rows in counts.steps())
    rows, shares = positives + negatives, np.arange(1, bins + 1)
    if strategy == "uniform":
        edges = (shares / bins).astype(counts.thresholds.dtype if counts.thresholds.dtype.kind == "f" else float)
        ends = scores.searchsorted(edges, "right")
    else:
        reached = rows.cumsum()
        one_row = 1 if np.all(rows == np.floor(rows)) else 0  # whole weights are repeated rows
        ends = reached.searchsorted(shares * float(reached[-1] - one_row) / bins, "right" if one_row else "left") + 1
    starts = np.unique(np.append(0, ends[:-1]))
    starts = starts[starts < len(scores)]
    hits, size, total = (np.add.reduceat(values, starts) for values in (positives, rows, rows * scores))
    low, high = wilson(hits, size - hits, level) if rows.dtype.kind == "i" else np.full((2, len(size)), np.nan)
    return {"mean_score": total / size, "observed_rate": hits / size, "low": low, "high": high, "count": size}


def net_benefit(tp: Array, fp: Array, rows: float, thresholds: Array) -> Array:
    """True positives per person, less false ones at the exchange rate that the threshold implies (Vickers, 2006)."""
    return (tp - fp * (thresholds / (1 - thresholds))) / rows
