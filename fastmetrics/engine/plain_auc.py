"""The AUC of NumPy vectors, with the checks folded in, at sizes where the general route costs as much as the work."""

from typing import Any

import numpy as np

from fastmetrics import tuning
from fastmetrics.engine.areas import roc_area_of_keys, roc_area_of_pairs
from fastmetrics.engine.pair_table import fits_a_table, roc_area_from_table
from fastmetrics.engine.ranking import Ranking, rank, tallied
from fastmetrics.engine.sorting import sort_each_side
from fastmetrics.inputs.columns import Columns, are_plain
from fastmetrics.inputs.scores import Scale, scale_for
from fastmetrics.kernels.compiler import Array
from fastmetrics.kernels.input_checks import SAW_IRREGULAR, screen
from fastmetrics.kernels.keys import check_and_pack
from fastmetrics.kernels.unweighted_areas import misordered_pairs

PLAIN_SCALES = {size: scale_for(np.dtype(f"f{size}"), "higher", None) for size in (4, 8)}


def plain_roc_area(labels: Any, scores: Any) -> tuple[float, int, int] | None:
    """The ROC area, the positives and the negatives, of few rows or few distinct scores.

    `None` for any other input, and for one that fails a check.
    """
    if not are_plain(labels, scores):
        return None
    rows = len(labels)
    scale = PLAIN_SCALES[scores.itemsize]
    if rows >= tuning.TASK_ROWS:
        return _from_tally(labels, scores, scale)
    if rows >= tuning.TABLE_ROWS and fits_a_table(scores):
        found = _from_table(labels, scores, scale)
        if found is not None:
            return found

    keys = np.empty(rows, scale.word)
    sign_boundary = check_and_pack(labels, scores, scale.encoding, keys)
    if sign_boundary == rows:  # as for probabilities; each call that this spares is a twentieth of the time
        keys.sort()
        positives, misordered = misordered_pairs(keys)
        return roc_area_of_pairs(positives, misordered, rows)
    if sign_boundary < 0:
        return None
    sort_each_side(keys, sign_boundary)
    return roc_area_of_keys(Ranking(keys, sign_boundary, scale))


def _from_table(labels: Array, scores: Array, scale: Scale) -> tuple[float, int, int] | None:
    flags = None if labels.itemsize == 1 else np.empty(len(labels), bool)
    if screen(labels, scores, flags) & SAW_IRREGULAR:
        return None
    return roc_area_from_table(labels.view(bool) if flags is None else flags, scores, scale)


def _from_tally(labels: Array, scores: Array, scale: Scale) -> tuple[float, int, int] | None:
    """Once the rows are counted, only their few distinct scores need the check for NaN."""
    if labels.itemsize != 1:
        return None
    counted = tallied(Columns(labels.view(bool), scores, scale))
    if counted is None or labels.view(np.uint8).max() > 1 or np.isnan(counted.scores).any():
        return None
    return roc_area_of_keys(rank(counted))
