"""The counts behind scikit-learn's curves, with its conventions."""

from typing import Any

import numpy as np

from fastmetrics.engine.blocks import cut
from fastmetrics.engine.counts import Counts, count
from fastmetrics.engine.ranking import rank
from fastmetrics.integrations.sklearn.inputs import LABEL_KINDS, as_array, binary_columns, expect


def threshold_counts(y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any, drop_intermediate: Any) -> Counts:
    """With float64 counts, and thresholds in the scores' own dtype."""
    expect(isinstance(drop_intermediate, bool | np.bool_) and not hasattr(getattr(y_score, "dtype", None), "na_value"))
    truth = as_array(y_true, LABEL_KINDS)
    scores = as_array(y_score, "biuf")
    expect(truth.ndim == scores.ndim == 1)
    blocks = cut(rank(binary_columns(truth, scores, pos_label, sample_weight)))
    counts = count(blocks._replace(summed_after=None))  # scikit-learn gets FN and TN by subtraction
    thresholds = counts.thresholds.astype(scores.dtype, copy=False)
    return Counts(thresholds, np.asarray(counts.tp, float), np.asarray(counts.fp, float))


def from_origin(counts: Counts) -> Counts:
    return Counts(np.append(np.inf, counts.thresholds), np.append(0.0, counts.tp), np.append(0.0, counts.fp))


def without_level_runs(counts: Counts) -> Counts:
    """Drop the points that have the same TP as both their neighbours."""
    rises = np.diff(counts.tp) != 0
    kept = np.ones(len(counts.tp), bool)
    kept[1:-1] = rises[:-1] | rises[1:]
    return counts.take(kept)
