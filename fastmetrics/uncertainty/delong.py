"""The variance of an AUC and of differences of AUCs (DeLong, DeLong and Clarke-Pearson, 1988), from one sort each."""

import math
from typing import NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.engine.blocks import cut
from fastmetrics.engine.ranking import rank_rows
from fastmetrics.inputs.columns import Columns
from fastmetrics.kernels.compiler import Array
from fastmetrics.kernels.moments import centred_sums
from fastmetrics.kernels.walk import place_rows
from fastmetrics.uncertainty.inference import Estimate, Outcome, require_both_classes, wald_interval


class Placements(NamedTuple):
    """For each row, twice the rows of the other class that are stricter than it: whole numbers, so exact."""

    labels: Array
    stricter: Array
    n_pos: int
    n_neg: int
    means: Array
    """Of `stricter`, over the positives and over the negatives."""
    auc: float


class _Sums(NamedTuple):
    """Over each class: the deviations from a mean, and their squares."""

    of_positives: float
    of_negatives: float
    squares_of_positives: float
    squares_of_negatives: float


def _sums(labels: Array, first: Array, second: Array | None, means: Array) -> _Sums:
    """Of `first`, or of `first - second`, around each class's mean."""
    pos_mean, neg_mean = means.tolist()

    def add_up(start: int) -> tuple[float, ...]:
        rows = slice(start, start + tuning.TASK_ROWS)
        subtracted = None if second is None else second[rows]
        return centred_sums(labels[rows], first[rows], subtracted, pos_mean, neg_mean)

    by_task = threads.run(add_up, range(0, len(labels), tuning.TASK_ROWS))
    return _Sums._make(np.sum(by_task, axis=0))


def place(columns: Columns) -> Placements:
    ranking = rank_rows(columns)
    blocks = cut(ranking)
    rows = ranking.rows
    assert rows is not None
    n_pos, n_neg = blocks.totals[0].tolist()
    require_both_classes(n_pos, n_neg, "DeLong's method")
    stricter = np.empty(len(rows), np.int32 if len(rows) < 2**30 else np.int64)

    def walk(some: slice) -> None:
        part = blocks.take(some)
        place_rows(ranking.keys, rows, part.starts, part.stops, part.before, *part.scratch(), stricter)

    threads.run(walk, blocks.tasks())
    sums = _sums(columns.labels, stricter, None, means=np.zeros(2))
    means = np.array([sums.of_positives / n_pos, sums.of_negatives / n_neg])
    auc = min(float(sums.of_negatives / (2 * n_pos * n_neg)), 1.0)
    return Placements(labels=columns.labels, stricter=stricter, n_pos=n_pos, n_neg=n_neg, means=means, auc=auc)


def variance(first: Placements, second: Placements | None = None) -> float:
    """Of an AUC, or of a difference: taken row by row, since var + var - 2 cov cancels for similar models."""
    if second is None:
        sums = _sums(first.labels, first.stricter, None, first.means)
    else:
        sums = _sums(first.labels, first.stricter, second.stricter, first.means - second.means)
    n_pos, n_neg = first.n_pos, first.n_neg
    from_positives = sums.squares_of_positives / (n_neg**2 * n_pos * (n_pos - 1.0))
    from_negatives = sums.squares_of_negatives / (n_pos**2 * n_neg * (n_neg - 1.0))
    return float((from_positives + from_negatives) / 4)  # the placements are doubled


def auc_interval(placements: Placements, level: float) -> Estimate:
    unclipped = wald_interval(placements.auc, math.sqrt(variance(placements)), level)
    return unclipped._replace(low=max(unclipped.low, 0.0), high=min(unclipped.high, 1.0))


def joint_test(aucs: Array, variances: Array) -> Outcome:
    """The chi-square test that all AUCs are equal. `variances[i, j]` is that of model i minus model j.

    Models that repeat each other lower the degrees of freedom.
    """
    from scipy import special

    gaps = aucs[1:] - aucs[0]
    covariance = (variances[1:, :1] + variances[:1, 1:] - variances[1:, 1:]) / 2
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    varies = eigenvalues > 1e-12 * eigenvalues.max()
    df = int(varies.sum())
    differs_for_certain = (variances == 0) & (aucs[:, None] != aucs)
    if differs_for_certain.any():
        return Outcome(math.inf, 0.0, df)
    rotated_gaps = gaps @ eigenvectors
    statistic = float((rotated_gaps[varies] ** 2 / eigenvalues[varies]).sum())
    p_value = float(special.chdtrc(df, statistic)) if df else 1.0
    return Outcome(statistic, p_value, df)


def unpaired(first: Placements, second: Placements) -> tuple[float, float]:
    """The standard error of the difference, and Welch's degrees of freedom, as pROC takes them."""
    first_variance, second_variance = variance(first), variance(second)
    first_df, second_df = len(first.labels) - 1, len(second.labels) - 1
    total = first_variance + second_variance
    if not total:
        return 0.0, first_df + second_df
    welch_df = total**2 / (first_variance**2 / first_df + second_variance**2 / second_df)
    return math.sqrt(total), welch_df
