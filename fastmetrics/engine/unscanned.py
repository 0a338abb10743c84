"""Ranks large plain input without first scanning it for NaN, which a sort puts at either end in any case."""

from typing import Any

import numpy as np

from fastmetrics import tuning
from fastmetrics.data.chunks import Chunks, unchecked_chunks, with_flags
from fastmetrics.data.columns import Columns
from fastmetrics.data.labels import positive_bit
from fastmetrics.engine.ranking import Ranking, has_many_repeats, tally_stride
from fastmetrics.engine.rare import looks_rare
from fastmetrics.engine.sorting import sort_chunks
from fastmetrics.kernels.keys import decode
from fastmetrics.options import DIRECTIONS


def read_and_rank(y_true: Any, y_score: Any, pos_label: Any, direction: Any) -> tuple[Columns, Ranking] | None:
    """Of long NumPy vectors that pass every check and need a sort; else `None`."""
    is_long = type(y_score) is np.ndarray and y_score.nbytes >= tuning.NUMPY_SORT_BYTES
    if not is_long or direction not in DIRECTIONS:
        return None
    positive = 1 if pos_label is None else positive_bit(pos_label)
    unchecked = None if positive is None else unchecked_chunks(y_true, y_score, direction)
    chunks = with_flags(unchecked) if unchecked is not None and needs_long_sort(unchecked) else None
    if chunks is None:
        return None
    columns = chunks.first()._replace(found=(0, 1))
    if not positive:
        columns = columns._replace(labels=~columns.labels)
    ranking = rank_chunks(Chunks.of(columns))
    return None if holds_nan(ranking) else (columns, ranking)


def needs_long_sort(chunks: Chunks) -> bool:
    """Whether the rows are worth partitioning, and a sample finds neither few scores nor a rare class."""
    if chunks.rows * chunks.scale.dtype.itemsize < tuning.NUMPY_SORT_BYTES:
        return False
    sample = chunks.every(tally_stride(chunks.rows)).first()
    has_rare_class = looks_rare(True, sample.labels) or looks_rare(False, sample.labels)
    return not has_rare_class and not has_many_repeats(sample.scores.view(chunks.scale.word))


def rank_chunks(chunks: Chunks) -> Ranking:
    keys = np.empty(chunks.rows, chunks.scale.word)
    return Ranking(keys, sort_chunks(chunks, keys), chunks.scale)


def holds_nan(ranking: Ranking) -> bool:
    keys, sign_boundary, scale = ranking.keys, ranking.sign_boundary, ranking.scale
    ends = keys[[0, -1]]
    sides = np.array([sign_boundary == 0, sign_boundary < len(keys)], np.int64)
    decode(ends, np.ones(2, np.int64), sides, scale.encoding)
    return bool(np.isnan(ends.view(scale.dtype)).any())
