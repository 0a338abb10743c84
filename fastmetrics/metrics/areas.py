"""The metrics over all thresholds. With one class only they take their conventional values, in silence."""

from typing import Any

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.counts import Blocks, Counts, cut
from fastmetrics.inputs.scores import Scale
from fastmetrics.kernels import unweighted, walk
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.at_threshold import AT_THRESHOLD, share
from fastmetrics.metrics.catalog import AVERAGE_PRECISION, BRIER, GINI, KS, ROC_AUC
from fastmetrics.metrics.definition import Metric, unit_of
from fastmetrics.ranking import Ranking


def sums_of_blocks(blocks: Blocks, totals: Array) -> Array:
    """Each block's share of the two areas, as `area` takes them. `totals` are those of the curve, or one per block."""
    keys, weights = blocks.ranking.keys, blocks.ranking.load
    sums = np.zeros((len(blocks.distinct), 2))
    units = sums + unit_of(totals)

    def add_up(some: slice) -> None:
        part = blocks.take(some)
        if weights is not None:
            walk.areas_of_keys(keys, weights, part.offsets, part.before, units[some], *part.scratch(), sums[some])
        else:
            tp, opened, called = np.empty((3, part.distinct.max() + 1), np.int32)
            unweighted.areas_of_keys(keys, part.offsets, part.before, tp, opened, called, sums[some])
            sums[some, 0] *= units[some, 0] * units[some, 1]
            sums[some, 1] *= units[some, 0]

    threads.run(add_up, blocks.tasks())
    return sums


def add_shares(sums: Array) -> Array:
    return sums.T.copy().sum(axis=1)  # NumPy sums pairwise only along contiguous rows


def area(metric: Metric, sums: Array, totals: Array) -> Array:
    """AUC, Gini or average precision. The last axis of `totals` holds the positives and the negatives."""
    positives, negatives = (totals * unit_of(totals)).T
    if metric is AVERAGE_PRECISION:
        return np.minimum(share(sums.T[1], positives), 1.0)
    pairs = 2 * positives * negatives
    auc = np.minimum(share(sums.T[0], pairs), 1.0) + 0.5 * (pairs == 0)
    return 2 * auc - 1 if metric is GINI else auc


def area_of_ranking(metric: Metric, ranking: Ranking) -> tuple[float, Any]:
    """The area, and the class totals."""
    if metric is ROC_AUC and ranking.load is None:
        return _auc_of_keys(ranking)
    blocks = cut(ranking)
    totals = blocks.before[-1]
    return float(area(metric, add_shares(sums_of_blocks(blocks, totals)), totals)), totals


def _auc_of_keys(ranking: Ranking) -> tuple[float, tuple[int, int]]:
    """The same AUC for a ranking without weights, in a quarter of the time and exact at any size."""
    keys = ranking.keys
    if len(keys) < tuning.TASK_ROWS and ranking.half in (0, len(keys)):
        positives, misordered = map(int, unweighted.misordered_pairs(keys))
    else:
        parts = ranking.parts()
        positives = misordered = 0  # Python integers, since pairs pass 64 bits
        walked = threads.run(lambda part: unweighted.misordered_pairs(keys[part]), parts, len(keys))
        for part, (found, inside) in zip(parts, walked):
            misordered += int(inside) + 2 * int(found) * (part.start - positives)
            positives += int(found)
    pairs = 2 * positives * (len(keys) - positives)
    return (pairs - misordered) / pairs if pairs else 0.5, (positives, len(keys) - positives)


def gap(tp: Array, fp: Array, positives: Any, negatives: Any) -> Array:
    """|TPR - FPR| at each point. Its maximum is KS."""
    youden = AT_THRESHOLD["youden"](tp, fp, negatives - fp, positives - tp)
    return np.abs(youden) * ((positives > 0) & (negatives > 0))


def over_curves(metric: Metric, tp: Array, fp: Array) -> Array:
    """A ranking metric for each row of the matrices: a curve from the origin to the totals."""
    if metric is KS:
        return gap(tp, fp, tp[:, -1:], fp[:, -1:]).max(axis=1)
    totals, sums = np.stack([tp[:, -1], fp[:, -1]], axis=1), np.empty((len(tp), 2))
    walk.areas_of_counts(tp.ravel(), fp.ravel(), unit_of(totals), sums)
    return area(metric, sums, totals)


def losses(metric: Metric, scores: Array, scale: Scale) -> tuple[Array, Array]:
    """What a positive and a negative row lose at each of these scores."""
    probabilities = scale.probabilities(scores)
    if metric is BRIER:
        return (1 - probabilities) ** 2, probabilities**2
    floor = scale.epsilon  # as in scikit-learn
    return -np.log(probabilities.clip(floor, 1 - floor)), -np.log((1 - probabilities).clip(floor, 1 - floor))


def mean_loss(metric: Metric, counts: Counts, scale: Scale) -> float:
    lost = sum((rows * loss).sum() for rows, loss in zip(counts.steps(), losses(metric, counts.thresholds, scale)))
    return float(lost / counts.totals.sum())


def partial_area(counts: Counts, totals: Array, along: str, low: float, high: float, standardize: bool) -> float:
    """The area under the ROC curve while FPR (`along="fpr"`) or TPR lies between `low` and `high`."""
    width = high - low
    chance = width * ((low + high) / 2 if along == "fpr" else 1 - (low + high) / 2)
    found = chance
    if totals.all():
        tpr, fpr = (np.append(0.0, rows / total) for rows, total in zip((counts.tp, counts.fp), totals))
        x, y = (fpr, tpr) if along == "fpr" else (tpr, 1 - fpr)
        near = slice(max(int(x.searchsorted(low)) - 1, 0), x.searchsorted(high) + 1)
        x, y, inside = x[near], y[near], x[near].clip(low, high)
        middle = share(((inside[:-1] + inside[1:]) / 2 - x[:-1]), np.diff(x)).clip(0, 1)
        found = float((np.diff(inside) * (y[:-1] + middle * np.diff(y))).sum())
    return (1 + (found - chance) / (width - chance)) / 2 if standardize else found


def corners(tp: Array, fp: Array) -> Array:
    """The points that scikit-learn's `drop_intermediate` keeps: the ends, and those between unequal steps."""
    kept = np.ones(len(tp), bool)
    kept[1:-1] = (np.diff(tp, 2) != 0) | (np.diff(fp, 2) != 0)
    return kept
