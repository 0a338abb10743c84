"""Takes plain input without a scan of its own. The checks ride in the packing, and a sort puts any NaN at an end."""

from typing import Any

import numpy as np

from fastmetrics import tuning
from fastmetrics.data.chunks import Chunks, unchecked_chunks, with_flags
from fastmetrics.data.columns import Columns, are_plain
from fastmetrics.data.labels import positive_bit
from fastmetrics.data.scores import Scale, scale_for
from fastmetrics.engine.auc import RocArea, area_if_defined, misordered_in, roc_area
from fastmetrics.engine.compiled.keys import IRREGULAR, check_and_pack, decode
from fastmetrics.engine.compiled.rare import looks_rare
from fastmetrics.engine.compiled.sorting import sort_chunks
from fastmetrics.engine.compiled.tally import has_many_repeats, tally_stride
from fastmetrics.engine.compiled.unweighted import misordered_pairs
from fastmetrics.engine.plain import sort_each_side
from fastmetrics.engine.values import Ranking
from fastmetrics.errors import InputError
from fastmetrics.options import DIRECTIONS
from fastmetrics.typing import Array, Direction

# By the scores' width and direction. Hashing a dtype would show in the time of a small call.
PLAIN_SCALES = {(size, way): scale_for(np.dtype(f"f{size}"), way, None) for size in (4, 8) for way in DIRECTIONS}


def roc_area_if_clean(labels: Any, scores: Any, direction: Direction) -> float | None:
    if are_plain(labels, scores) and len(scores) < tuning.RARE_ROWS and len(scores) < tuning.TASK_ROWS:
        return _of_few_rows(labels, scores, PLAIN_SCALES[scores.itemsize, direction])
    chunks = unchecked_chunks(labels, scores, direction)
    found = None if chunks is None else _of_chunks(chunks)
    return None if found is None else area_if_defined(found)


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
    chunks = with_flags(unchecked) if is_one_chunk or _needs_long_sort(unchecked) else None  # only the sort takes more
    if chunks is None:
        return None
    try:
        found = roc_area(chunks.first()) if is_one_chunk else roc_area(chunks.first(), _rank_chunks(chunks))
    except InputError:  # the full reading will name the row
        return None
    return None if found.ranking is not None and _holds_nan(found.ranking) else found


def read_and_rank(y_true: Any, y_score: Any, pos_label: Any, direction: Any) -> tuple[Columns, Ranking] | None:
    """Of long NumPy vectors that pass every check and need a sort; else `None`."""
    if direction not in DIRECTIONS:
        return None
    positive = 1 if pos_label is None else positive_bit(pos_label)
    unchecked = None if positive is None else unchecked_chunks(y_true, y_score, direction)
    chunks = with_flags(unchecked) if unchecked is not None and _needs_long_sort(unchecked) else None
    if chunks is None:
        return None
    columns = chunks.first()._replace(found=(0, 1))
    if not positive:
        columns = columns._replace(labels=~columns.labels)
    ranking = _rank_chunks(Chunks.of(columns))
    return None if _holds_nan(ranking) else (columns, ranking)


def _needs_long_sort(chunks: Chunks) -> bool:
    """Whether the rows are worth partitioning, and a sample finds neither few scores nor a rare class."""
    if chunks.rows * chunks.scale.dtype.itemsize < tuning.NUMPY_SORT_BYTES:
        return False
    sample = chunks.every(tally_stride(chunks.rows)).first()
    has_rare_class = looks_rare(True, sample.labels) or looks_rare(False, sample.labels)
    return not has_rare_class and not has_many_repeats(sample.scores.view(chunks.scale.word))


def _rank_chunks(chunks: Chunks) -> Ranking:
    keys = np.empty(chunks.rows, chunks.scale.word)
    return Ranking(keys, sort_chunks(chunks, keys), chunks.scale)


def _holds_nan(ranking: Ranking) -> bool:
    keys, sign_boundary, scale = ranking.keys, ranking.sign_boundary, ranking.scale
    ends = keys[[0, -1]]
    sides = np.array([sign_boundary == 0, sign_boundary < len(keys)], np.int64)
    decode(ends, np.ones(2, np.int64), sides, scale)
    return bool(np.isnan(ends.view(scale.dtype)).any())
