"""The usual figures of a few rows. At this size each NumPy call costs as much as the sort, so kernels do it all."""

from typing import NamedTuple

import numpy as np

from fastmetrics.engine.ranking import Ranking
from fastmetrics.kernels import small
from fastmetrics.kernels.compiler import Array
from fastmetrics.kernels.keys import decode

BOTH_SIDES = np.array([0, 1])


class SmallSummary(NamedTuple):
    """Point `p` of the curve calls the first `p` scores positive."""

    scores: Array
    tp: Array
    fp: Array
    roc_auc: float
    average_precision: float
    ks: float
    youden_points: list[int]
    f1_points: list[int]


def summarise_small(ranking: Ranking) -> SmallSummary | None:
    """Of a ranking without weights; `None` if it holds one class only."""
    keys, scale = ranking.keys, ranking.scale
    scratch = np.empty((4, len(keys) + 1), np.int32)
    tp, fp, youden_ties, f1_ties = scratch[0], scratch[1], scratch[2], scratch[3]
    levels = np.empty_like(keys)
    points_by_side = np.empty(2, np.int64)
    points = small.count(keys, ranking.sign_boundary, levels, tp, fp, points_by_side)
    if not (tp[points] and fp[points]):
        return None
    decode(levels, points_by_side, BOTH_SIDES, scale.encoding)
    tp, fp = tp[: points + 1], fp[: points + 1]
    roc_auc, average_precision, ks, youden_found, f1_found = small.summarise(tp, fp, youden_ties, f1_ties)
    return SmallSummary(
        levels[:points].view(scale.dtype),
        tp,
        fp,
        float(roc_auc),
        min(float(average_precision), 1.0),
        float(ks),
        youden_ties[:youden_found].tolist(),
        f1_ties[:f1_found].tolist(),
    )
