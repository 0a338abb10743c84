"""Tables of a curve's rows in bins."""

import numpy as np

from fastmetrics.engine.counts import Counts
from fastmetrics.kernels.compiler import Array
from fastmetrics.results.attributes import STANDARD
from fastmetrics.results.two_by_two import without_warning
from fastmetrics.samples.goals import WEIGHT_SLACK
from fastmetrics.samples.steps import Cells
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


def calibration_columns(counts: Counts, bins: int, strategy: str, level: float) -> dict[str, Array]:
    """Bins include their upper edge and never part a tie; empty ones are left out."""
    scores = counts.thresholds[::-1].astype(np.float64)
    positives, negatives = (rows[::-1] for rows in counts.steps())
    rows = positives + negatives
    shares = np.arange(1, bins + 1)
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
