"""The areas under the ROC and the precision-recall curve, by kernels that keep no curve."""

from typing import Any, NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.engine.blocks import Blocks
from fastmetrics.engine.ranking import Ranking
from fastmetrics.kernels import unweighted, walk
from fastmetrics.kernels.compiler import Array


class Areas(NamedTuple):
    """One value per curve; 0 where a class that it needs is absent. The areas of ranges of one curve add up."""

    roc: Array
    precision: Array


def share(part: Any, whole: Any) -> Any:
    """`part / whole`, and 0 where `whole` is 0 (as `part` then is)."""
    return part / (whole + (whole == 0))


def unit_of(total: Any) -> Any:
    """The power of two that scales a total into [0.5, 1). Scaling by it is exact, and keeps products in range."""
    return np.ldexp(1.0, -np.maximum(np.frexp(total)[1], -1000))


def areas_of_blocks(blocks: Blocks) -> Areas:
    curves = len(blocks.totals)
    if not len(blocks.starts):
        return Areas(np.zeros(curves), np.zeros(curves))
    sums = np.empty((len(blocks.starts), 2))
    is_weighted = blocks.weights is not None
    units = unit_of(blocks.totals) if is_weighted else np.ones((1, 2))

    def add_up(some: slice) -> None:
        part = blocks.take(some)
        where = part.starts, part.stops, part.before
        if part.weights is None:
            tallies = np.empty((2, unweighted.TALLIED), np.uint32)
            tp, called = np.empty((2, part.distinct.max() + 1), np.int32)
            unweighted.areas_of_keys(part.keys, *where, tallies, tp, called, sums[some])
        else:
            walk.areas_of_keys(part.keys, part.weights, *where, units[part.owners], *part.scratch(), sums[some])

    threads.run(add_up, blocks.tasks())
    pairs, precision = (_sum_by_owner(column, blocks.owners, curves) for column in sums.T)
    return _normalised(pairs, precision, blocks.totals * units)


def areas_of_counts(tp: Array, fp: Array) -> Areas:
    """Each row of the matrices is a curve from the origin to the totals."""
    totals = np.stack([tp[:, -1], fp[:, -1]], axis=1)
    units = unit_of(totals)
    sums = np.empty((len(tp), 2))
    walk.areas_of_counts(tp.ravel(), fp.ravel(), units, sums)
    return _normalised(sums[:, 0], sums[:, 1], totals * units)


def _normalised(twice_the_pairs: Array, precision: Array, totals: Array) -> Areas:
    positives, negatives = totals.T
    return Areas(share(twice_the_pairs, 2 * positives * negatives), share(precision, positives))


def _sum_by_owner(values: Array, owners: Array, curves: int) -> Array:
    if curves == 1:
        return np.array([values.sum()])  # pairwise, and so more accurate than bincount
    return np.bincount(owners, values, curves)


def misordered_in(ranking: Ranking) -> tuple[int, int]:
    """Without weights: the positives, and twice the pairs whose negative is stricter, a tie counting half.

    It takes a quarter of the time of `areas_of_blocks`, and is exact at any size.
    """
    keys = ranking.keys
    if len(keys) < tuning.TASK_ROWS and ranking.sign_boundary in (0, len(keys)):
        found, inside = unweighted.misordered_pairs(keys)
        return int(found), int(inside)
    parts = ranking.parts()
    walked = threads.run(lambda part: unweighted.misordered_pairs(keys[part]), parts, len(keys))
    positives = negatives = misordered = 0  # Python integers, since pairs pass 64 bits
    for part, (found, inside) in zip(parts, walked):
        misordered += int(inside) + 2 * int(found) * negatives
        positives += int(found)
        negatives += part.stop - part.start - int(found)
    return positives, misordered
