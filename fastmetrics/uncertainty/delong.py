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


def _sums(labels: Array, first: Array, second: Array | None, means: Array) -> Array:
    def add_up(start: int) -> tuple[float, ...]:
        rows = slice(start, start + tuning.TASK_ROWS)
        return centred_sums(labels[rows], first[rows], second if second is None else second[rows], *means.tolist())

    return np.sum(threads.run(add_up, range(0, len(labels), tuning.TASK_ROWS)), axis=0)


def place(columns: Columns) -> Placements:
    ranking = rank_rows(columns)
    blocks, rows = cut(ranking), ranking.rows
    assert rows is not None
    n_pos, n_neg = blocks.totals[0].tolist()
    require_both_classes(n_pos, n_neg, "DeLong's method")
    stricter = np.empty(len(rows), np.int32 if len(rows) < 2**30 else np.int64)

    def walk(some: slice) -> None:
        part = blocks.take(some)
        place_rows(ranking.keys, rows, part.starts, part.stops, part.before, *part.scratch(), stricter)

    threads.run(walk, blocks.tasks())
    pos_sum, neg_sum = _sums(columns.labels, stricter, None, np.zeros(2))[:2]
    means = np.array([pos_sum / n_pos, neg_sum / n_neg])
    return Placements(columns.labels, stricter, n_pos, n_neg, means, min(float(neg_sum / (2 * n_pos * n_neg)), 1.0))


def variance(first: Placements, second: Placements | None = None) -> float:
    """Of an AUC, or of a difference: taken row by row, since var + var - 2 cov cancels for similar models."""
    other, means = (None, first.means) if second is None else (second.stricter, first.means - second.means)
    pos_squares, neg_squares = _sums(first.labels, first.stricter, other, means)[2:]
    n_pos, n_neg = first.n_pos, first.n_neg
    squares = pos_squares / (n_neg**2 * n_pos * (n_pos - 1.0)) + neg_squares / (n_pos**2 * n_neg * (n_neg - 1.0))
    return float(squares / 4)


def auc_interval(placements: Placements, level: float) -> Estimate:
    auc, low, high, error = wald_interval(placements.auc, math.sqrt(variance(placements)), level)
    return Estimate(auc, max(low, 0.0), min(high, 1.0), error)


def joint_test(aucs: Array, variances: Array) -> Outcome:
    """The chi-square test that all AUCs are equal. `variances[i, j]` is that of model i minus model j.

    Models that repeat each other lower the degrees of freedom.
    """
    from scipy import special

    gaps = aucs[1:] - aucs[0]
    covariance = (variances[1:, :1] + variances[:1, 1:] - variances[1:, 1:]) / 2
    sizes, axes = np.linalg.eigh(covariance)
    varying, along = sizes > 1e-12 * sizes.max(), gaps @ axes
    df = int(varying.sum())
    if np.any((variances == 0) & (aucs[:, None] != aucs)):  # a difference that no sample would change
        return Outcome(math.inf, 0.0, df)
    statistic = float((along[varying] ** 2 / sizes[varying]).sum())
    return Outcome(statistic, float(special.chdtrc(df, statistic)) if df else 1.0, df)


def unpaired(first: Placements, second: Placements) -> tuple[float, float]:
    """The standard error of the difference, and Welch's degrees of freedom, as pROC takes them."""
    parts = [(variance(each), len(each.labels) - 1) for each in (first, second)]
    total = sum(part for part, _ in parts)
    df = total**2 / sum(part**2 / rows for part, rows in parts) if total else sum(rows for _, rows in parts)
    return math.sqrt(total), df
