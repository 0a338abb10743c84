"""All that `evaluate` needs of a few rows. At this size each NumPy call costs as much as the sort, so kernels do it."""

from typing import Any, NamedTuple

import numpy as np
from numpy import int64, uint64

from fastmetrics.engine.compiled.compiler import Out, helper, kernel
from fastmetrics.engine.compiled.keys import decode
from fastmetrics.engine.values import Ranking
from fastmetrics.typing import Array

BOTH_SIDES = np.array([0, 1])
ONE = uint64(1)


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
    points = _count(keys, ranking.sign_boundary, levels, tp, fp, points_by_side)
    if not (tp[points] and fp[points]):
        return None
    decode(levels, points_by_side, BOTH_SIDES, scale)
    tp, fp = tp[: points + 1], fp[: points + 1]
    roc_auc, average_precision, ks, youden_found, f1_found = _summarise(tp, fp, youden_ties, f1_ties)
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


@helper
def _wide(count: Any) -> Any:
    """Products of counts need 64 bits."""
    return int64(count)


@helper
def _count_side(keys: Array, start: int, stop: int, points: int, levels: Out, tp: Out, fp: Out) -> int:
    """Add a point for each distinct score. Point 0 is the origin, and point `p` has its key in `levels[p - 1]`."""
    if start == stop:
        return points
    word = keys.dtype.type
    found = uint64(tp[points])
    at = uint64(points) + ONE
    previous = keys[start]
    for i in range(uint64(start), uint64(stop)):
        key = keys[i]
        at += uint64(word(key ^ previous) > word(1))
        previous = key
        found += uint64(key & word(1))
        levels[at - ONE] = key
        tp[at] = found
        fp[at] = uint64(i) + ONE - found
    return _wide(at)


@kernel
def _count(keys: Array, sign_boundary: int, levels: Out, tp: Out, fp: Out, points_by_side: Out) -> int:
    """The counts from the origin on, and a key of each distinct score. Returns the number of scores."""
    tp[0] = fp[0] = 0
    on_first_side = _count_side(keys, 0, sign_boundary, 0, levels, tp, fp)
    points = _count_side(keys, sign_boundary, len(keys), on_first_side, levels, tp, fp)
    points_by_side[0] = on_first_side
    points_by_side[1] = points - on_first_side
    return points


@kernel
def _summarise(tp: Array, fp: Array, youden_ties: Out, f1_ties: Out) -> tuple[float, float, float, int, int]:
    """Of counts with both classes: the AUC, average precision and KS, and how many points tie for each cut-point.

    Youden's index is compared as TP x negatives - FP x positives, and F1 by multiplying out its fractions.
    """
    positives, negatives = _wide(tp[-1]), _wide(fp[-1])
    twice_the_pairs, precision = 0, 0.0
    highest, lowest, youden_found = -positives * negatives - 1, 0, 0
    f1_hits, f1_base, f1_found = 0, 1, 0
    for point in range(ONE, uint64(len(tp))):
        hits, false_alarms = _wide(tp[point]), _wide(fp[point])
        hits_before = _wide(tp[point - ONE])
        twice_the_pairs += (false_alarms - _wide(fp[point - ONE])) * (hits + hits_before)
        precision += (hits - hits_before) * (hits / (hits + false_alarms))

        youden = hits * negatives - false_alarms * positives
        lowest = youden if youden < lowest else lowest
        if youden >= highest:
            youden_found = 0 if youden > highest else youden_found
            highest = youden
            youden_ties[youden_found] = point
            youden_found += 1

        base = hits + false_alarms + positives
        if hits * f1_base >= f1_hits * base:
            f1_found = 0 if hits * f1_base > f1_hits * base else f1_found
            f1_hits, f1_base = hits, base
            f1_ties[f1_found] = point
            f1_found += 1
    pairs = positives * negatives
    widest = highest if highest > -lowest else -lowest
    return twice_the_pairs / (2 * pairs), precision / positives, widest / pairs, youden_found, f1_found
