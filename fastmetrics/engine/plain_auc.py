"""The AUC of plain vectors, with the checks folded into the work."""

from typing import Any

import numpy as np

from fastmetrics import tuning
from fastmetrics.data.columns import Columns, are_plain
from fastmetrics.data.scores import Scale, scale_for
from fastmetrics.engine.areas import roc_area_of_keys, roc_area_of_pairs
from fastmetrics.engine.pair_table import fits_a_table, roc_area_from_table
from fastmetrics.engine.piles import is_worth_piling, roc_area_from_piles
from fastmetrics.engine.ranking import Ranking, rank, tallied
from fastmetrics.engine.rare import areas_around, rare_rows
from fastmetrics.engine.sorting import sort_each_side
from fastmetrics.engine.unscanned import chunks_to_sort, rank_chunks
from fastmetrics.errors import InputError
from fastmetrics.kernels.compiler import Array
from fastmetrics.kernels.input_checks import SAW_IRREGULAR, screen
from fastmetrics.kernels.keys import check_and_pack
from fastmetrics.kernels.unweighted_areas import misordered_pairs

PLAIN_SCALES = {size: scale_for(np.dtype(f"f{size}"), "higher", None) for size in (4, 8)}


def plain_roc_area(labels: Any, scores: Any) -> tuple[float, int, int] | None:
    """The ROC area, the positives and the negatives.

    `None` for input that the general route serves as well, and for one that fails a check.
    """
    if not are_plain(labels, scores):
        return _from_chunks(labels, scores)
    rows = len(labels)
    scale = PLAIN_SCALES[scores.itemsize]
    if rows >= tuning.TASK_ROWS:
        found = _from_chunks(labels, scores)
        if found is None and labels.itemsize == 1:
            return _from_tally(labels, scores, scale) or _from_slots(labels, scores, scale)
        return found
    if fits_a_table(scores):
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


def _from_chunks(labels: Any, scores: Any) -> tuple[float, int, int] | None:
    chunks = chunks_to_sort(labels, scores)
    if chunks is None:
        return None
    found = roc_area_from_piles(chunks) if is_worth_piling(chunks.scores[0], chunks.rows) else None
    if found is not None:
        return found
    ranking = rank_chunks(chunks)
    return None if ranking is None else roc_area_of_keys(ranking)


def _from_table(labels: Array, scores: Array, scale: Scale) -> tuple[float, int, int] | None:
    flags = None if labels.itemsize == 1 else np.empty(len(labels), bool)
    if screen(labels, scores[:0], flags) & SAW_IRREGULAR:  # the table meets any NaN
        return None
    return roc_area_from_table(labels.view(bool) if flags is None else flags, scores, scale)


def _from_slots(labels: Array, scores: Array, scale: Scale) -> tuple[float, int, int] | None:
    """For rare positives. Only the labels that are not 0 need a check, and the count meets any NaN."""
    columns = Columns(labels.view(bool), scores, scale)
    positive_rows = rare_rows(True, columns, 1)
    if positive_rows is None or (labels[positive_rows] != 1).any():
        return None
    try:
        areas, totals = areas_around(True, positive_rows, columns, np.array([0, len(labels)]))
    except InputError:  # the general route will name the row
        return None
    positives, negatives = totals[0].tolist()
    return min(areas.roc.item(), 1.0), positives, negatives


def _from_tally(labels: Array, scores: Array, scale: Scale) -> tuple[float, int, int] | None:
    """Once the rows are counted, only their few distinct scores need the check for NaN."""
    counted = tallied(Columns(labels.view(bool), scores, scale))
    if counted is None or labels.view(np.uint8).max() > 1 or np.isnan(counted.scores).any():
        return None
    return roc_area_of_keys(rank(counted))
