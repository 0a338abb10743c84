"""Ranks large plain input without first scanning it for NaN, which a sort puts at either end in any case."""

from typing import Any

import numpy as np

from fastmetrics import tuning
from fastmetrics.data.chunks import Chunks, unchecked_chunks, with_flags
from fastmetrics.data.columns import Columns
from fastmetrics.engine.ranking import Ranking, has_many_repeats, tally_stride
from fastmetrics.engine.rare import looks_rare
from fastmetrics.engine.sorting import sort_chunks
from fastmetrics.kernels.keys import decode


def chunks_to_sort(y_true: Any, y_score: Any) -> Chunks | None:
    """Checked labels and unchecked scores. `None` for other input, and where a route without a sort may serve."""
    chunks = unchecked_chunks(y_true, y_score)
    if chunks is None or chunks.rows * chunks.scale.dtype.itemsize < tuning.NUMPY_SORT_BYTES:
        return None
    sample = chunks.every(tally_stride(chunks.rows))
    (labels,), (scores,) = sample.labels, sample.scores
    if has_many_repeats(scores.view(chunks.scale.word)) or looks_rare(True, labels) or looks_rare(False, labels):
        return None
    return with_flags(chunks)


def rank_chunks(chunks: Chunks) -> Ranking | None:
    """`None` if a score is NaN."""
    scale = chunks.scale
    keys = np.empty(chunks.rows, scale.word)
    sign_boundary = sort_chunks(chunks, keys)
    ends = keys[[0, -1]]
    sides = np.array([sign_boundary == 0, sign_boundary < len(keys)], np.int64)
    decode(ends, np.ones(2, np.int64), sides, scale.encoding)
    return None if np.isnan(ends.view(scale.dtype)).any() else Ranking(keys, sign_boundary, scale)


def read_and_rank(y_true: Any, y_score: Any) -> tuple[Columns, Ranking] | None:
    """Of long NumPy vectors that pass every check and need a sort; else `None`."""
    is_long = type(y_score) is np.ndarray and y_score.nbytes >= tuning.NUMPY_SORT_BYTES
    chunks = chunks_to_sort(y_true, y_score) if is_long else None
    ranking = None if chunks is None else rank_chunks(chunks)
    if chunks is None or ranking is None:
        return None
    return Columns(chunks.labels[0], chunks.scores[0], chunks.scale, found=(0, 1)), ranking
