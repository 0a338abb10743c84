"""The bins of a calibration table, which `ece` shares. They include their upper edge and never part a tie."""

from typing import Any

import numpy as np

from fastmetrics.data.scores import Scale
from fastmetrics.engine.arithmetic import share
from fastmetrics.typing import Array

MOST_BINS = 1_000_000
STRATEGIES = ("quantile", "uniform")
ROUNDING = 1e-12


def uniform_bins(scores: Array, scale: Scale, bins: int) -> Array:
    """The bin of each score, from 0. The edges are rounded as the scores were, so a float32 0.3 lies on one."""
    edges = np.arange(1, bins) / bins
    if scale.logits:
        return edges.searchsorted(scale.probabilities(scores))
    return edges.astype(scores.dtype if scores.dtype.kind == "f" else float).searchsorted(scores)


def quantile_bins(below: Array, total: Any, are_whole: Any, bins: int) -> Array:
    """The bin of each distinct score, given the rows `below` it. Whole weights are repeated rows."""
    found = np.ceil(share(below * bins, total - 1.0)) - 1
    if not np.all(are_whole):
        found = np.where(are_whole, found, np.floor(share(below, total) * bins * (1 + ROUNDING)))
    return found.clip(0, bins - 1).astype(np.int64)
