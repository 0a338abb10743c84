"""The ROC area of one data set without weights, and the one place that chooses its route."""

from typing import Any, NamedTuple

import numpy as np

from fastmetrics import tuning
from fastmetrics.data.chunks import Chunks, unchecked_chunks, with_flags
from fastmetrics.data.columns import Columns, are_plain
from fastmetrics.data.labels import positive_bit
from fastmetrics.data.scores import Scale, scale_for
from fastmetrics.engine.areas import Areas, areas_of_blocks, misordered_in, share
from fastmetrics.engine.blocks import Blocks, cut
from fastmetrics.engine.ranking import Ranking, rank
from fastmetrics.engine.rare import count_around
from fastmetrics.engine.sorting import sort_each_side
from fastmetrics.engine.unscanned import holds_nan, needs_long_sort, rank_chunks
from fastmetrics.errors import InputError
from fastmetrics.kernels.compiler import Array
from fastmetrics.kernels.keys import IRREGULAR, check_and_pack
from fastmetrics.kernels.unweighted import misordered_pairs
from fastmetrics.options import DIRECTIONS

# By the scores' width and direction. Hashing a dtype would show in the time of a small call.
PLAIN_SCALES = {(size, way): scale_for(np.dtype(f"f{size}"), way, None) for size in (4, 8) for way in DIRECTIONS}
OPPOSITE = {"higher": "lower", "lower": "higher"}


class RocArea(NamedTuple):
    """The area and the class totals, then whatever the route made on its way that serves other questions too."""

    area: float
    positives: int
    negatives: int
    ranking: Ranking | None = None
    blocks: Blocks | None = None
    areas: Areas | None = None


def roc_area(columns: Columns, ranking: Ranking | None = None) -> RocArea:
    """By the cheapest route: the ranking at hand, a count around a rare class, a tally of few scores, or the sort."""
    if ranking is not None:
        return _of_ranking(ranking)
    for rare_label in (True, False):
        slots = count_around(rare_label, columns)
        if slots is not None:
            found = _of_blocks(slots)
            return found if rare_label else found._replace(areas=None)  # precision needs the order of the positives
    return _of_ranking(rank(columns))  # which tallies few scores


def _of_ranking(ranking: Ranking) -> RocArea:
    if ranking.weights is not None:  # the counts of a tally
        blocks = cut(ranking)
        return _of_blocks(blocks)._replace(ranking=ranking, blocks=blocks)
    positives, misordered = misordered_in(ranking)
    negatives = len(ranking.keys) - positives
    pairs = 2 * positives * negatives
    return RocArea(share(pairs - misordered, pairs), positives, negatives, ranking)


def _of_blocks(blocks: Blocks) -> RocArea:
    areas = areas_of_blocks(blocks)
    positives, negatives = blocks.totals[0].tolist()
    return RocArea(min(areas.roc.item(), 1.0), positives, negatives, areas=areas)


def unchecked_roc_area(labels: Any, scores: Any, pos_label: Any, direction: Any) -> float | None:
    """`roc_area` of NumPy vectors or Arrow columns as the user gave them, with the checks folded into the work.

    `None` means that they must be read in full: they fail a check, hold one class only, or are of another kind.
    """
    positive = 1 if pos_label is None else positive_bit(pos_label)
    if positive is None or direction not in DIRECTIONS:
        return None
    if not positive:  # swapping the classes is the same as reversing the scores
        direction = OPPOSITE[direction]
    if are_plain(labels, scores) and len(scores) < tuning.RARE_ROWS and len(scores) < tuning.TASK_ROWS:
        return _of_few_rows(labels, scores, PLAIN_SCALES[scores.itemsize, direction])
    chunks = unchecked_chunks(labels, scores, direction)
    found = None if chunks is None else _of_chunks(chunks)
    return found.area if found is not None and found.positives and found.negatives else None


def _of_few_rows(labels: Array, scores: Array, scale: Scale) -> float | None:
    """So few rows are always sorted. Each call from Python is a twentieth of the time, so this makes the fewest."""
    rows = len(scores)
    keys = np.empty(rows, scale.word)
    sign_boundary = check_and_pack(labels, scores, scale.encoding, keys)
    if sign_boundary == IRREGULAR:
        return None
    if 0 < sign_boundary < rows:
        sort_each_side(keys, sign_boundary)
        positives, misordered = misordered_in(Ranking(keys, sign_boundary, scale))
    else:
        keys.sort()
        positives, misordered = misordered_pairs(keys)
    pairs = 2 * positives * (rows - positives)
    return (pairs - misordered) / pairs if pairs else None


def _of_chunks(unchecked: Chunks) -> RocArea | None:
    """Only the labels are checked beforehand, since every route meets any NaN."""
    is_one_chunk = len(unchecked.scores) == 1
    chunks = with_flags(unchecked) if is_one_chunk or needs_long_sort(unchecked) else None  # only the sort takes more
    if chunks is None:
        return None
    try:
        found = roc_area(chunks.first()) if is_one_chunk else _of_ranking(rank_chunks(chunks))
    except InputError:  # the full reading will name the row
        return None
    return None if found.ranking is not None and holds_nan(found.ranking) else found
