"""Each job in a few lines of NumPy or Polars, with no checks on the input. Labels are 0 and 1.

These are exact with ties, except `column_aucs`. `compress` stands in for a boolean index, which is slower.
"""

import math

import numpy as np
import polars as pl


def below_and_up_to(ordered, values):
    """How many of `ordered` are below each value, and how many are not above it. Both arrays are sorted."""
    below = ordered.searchsorted(values)
    if len(values) < 1000:
        return below, ordered.searchsorted(values, "right")
    tied = np.flatnonzero(ordered.take(below, mode="clip") == values)  # only these need the second search
    up_to = below.copy()
    up_to[tied] = ordered.searchsorted(values[tied], "right")
    return below, up_to


def sorted_class(members, scores):
    chosen = scores.compress(members)
    chosen.sort()
    return chosen


def roc_auc(labels, scores):
    positive = labels == 1
    positives = sorted_class(positive, scores)
    negatives = sorted_class(~positive, scores)
    below, up_to = below_and_up_to(negatives, positives)
    return (below.sum() + up_to.sum()) / (2 * len(positives) * len(negatives))


def roc_auc_from_ranks(labels, scores):
    """Sorts all scores rather than pick out the negatives, which pays when positives are rare."""
    positives = sorted_class(labels == 1, scores)
    ordered = np.sort(scores)
    twice_ranks = ordered.searchsorted(positives).sum() + ordered.searchsorted(positives, "right").sum()
    n_pos = len(positives)
    return (twice_ranks - n_pos**2) / (2 * n_pos * (len(scores) - n_pos))


def weighted_roc_auc(labels, scores, weights):
    def ordered(members):
        chosen = scores.compress(members)
        order = chosen.argsort()
        return chosen[order], weights.compress(members)[order]

    positives, positive_weights = ordered(labels == 1)
    negatives, negative_weights = ordered(labels == 0)
    mass = np.cumulative_sum(negative_weights, include_initial=True)
    below, up_to = below_and_up_to(negatives, positives)
    return positive_weights @ (mass[below] + mass[up_to]) / (2 * positive_weights.sum() * mass[-1])


def average_precision(labels, scores):
    positives = sorted_class(labels == 1, scores)
    called = len(scores) - np.sort(scores).searchsorted(positives)
    hits = len(positives) - positives.searchsorted(positives)
    return (hits / called).mean()


def macro_average_precision(labels, scores):
    columns = zip(np.ascontiguousarray(labels.T), np.ascontiguousarray(scores.T))
    return np.mean([average_precision(*column) for column in columns])


def macro_auc_of_classes(classes, scores):
    columns = enumerate(np.ascontiguousarray(scores.T))
    return np.mean([roc_auc_from_ranks(classes == code, column) for code, column in columns])


def curve(labels, scores):
    """The thresholds, TPR and FPR at every distinct score, strictest first."""
    ordered = np.sort(scores)
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
    thresholds = ordered[starts]
    positives = sorted_class(labels == 1, scores)
    tp = np.bincount(thresholds.searchsorted(positives), minlength=len(thresholds))[::-1].cumsum()
    fp = len(scores) - starts[::-1] - tp
    return thresholds[::-1], tp / tp[-1], fp / fp[-1]


def recall_at_fpr(labels, scores, fpr):
    """Only the negatives above one order statistic may be called, so only the positives above it can be."""
    positive = labels == 1
    negatives = scores.compress(~positive)
    first_spared = len(negatives) - int(fpr * len(negatives)) - 1
    negatives.partition(first_spared)
    return np.count_nonzero((scores > negatives[first_spared]) & positive) / np.count_nonzero(positive)


def placements(positive, scores):
    """For each positive, the share of negatives that it beats; for each negative, the share that it beats."""
    positives = scores.compress(positive)
    negatives = scores.compress(~positive)
    positive_order = positives.argsort()
    negative_order = negatives.argsort()
    below, up_to = below_and_up_to(negatives[negative_order], positives[positive_order])
    passed = np.bincount(np.concatenate([below, up_to]), minlength=len(negatives) + 1)[:-1].cumsum()

    of_positives = np.empty(len(positives))
    of_positives[positive_order] = (below + up_to) / (2 * len(negatives))
    of_negatives = np.empty(len(negatives))
    of_negatives[negative_order] = passed / (2 * len(positives))
    return of_positives, of_negatives


def delong_p_value(labels, first, second):
    positive = labels == 1
    gaps = [one - other for one, other in zip(placements(positive, first), placements(positive, second))]
    variance = sum(gap.var(ddof=1) / len(gap) for gap in gaps)
    return math.erfc(abs(gaps[0].mean()) / math.sqrt(2 * variance))


def bootstrap_auc(labels, scores, resamples):
    """The ends of the 95% percentile interval."""
    rng = np.random.default_rng(0)
    positives = sorted_class(labels == 1, scores)
    below, up_to = below_and_up_to(sorted_class(labels == 0, scores), positives)
    size = len(scores)
    n_pos = len(positives)
    mass = np.zeros(size - n_pos + 1, np.int64)
    areas = np.empty(resamples)
    for resample in range(resamples):
        draws = np.bincount(rng.integers(size, size=size), minlength=size)  # the positives, then the negatives
        draws[n_pos:].cumsum(out=mass[1:])
        areas[resample] = draws[:n_pos] @ (mass[below] + mass[up_to]) / (2 * (size - mass[-1]) * mass[-1])
    return np.quantile(areas, [0.025, 0.975])


def column_aucs(labels, matrix):
    """Ignores ties."""
    order = np.ascontiguousarray(matrix.T).argsort(axis=1)
    rank_sums = labels.astype(np.float32).take(order) @ np.arange(len(labels), dtype=np.float32)  # exact below 2**24
    n_pos = int(labels.sum())
    return (rank_sums.astype(float) - n_pos * (n_pos - 1) / 2) / (n_pos * (len(labels) - n_pos))


def group_aucs(frame):
    """A lazy frame of g, rows and auc, from a frame of boolean y, s and g. Groups of one class are left out."""
    rank_sum = (pl.col("s").rank() * pl.col("y")).sum()
    sums = frame.lazy().group_by("g").agg(rank_sum=rank_sum, n_pos=pl.col("y").sum(), rows=pl.len())
    n_pos = pl.col("n_pos").cast(pl.Float64)
    pairs = n_pos * (pl.col("rows") - n_pos)
    return sums.filter(pairs > 0).select("g", "rows", auc=(pl.col("rank_sum") - n_pos * (n_pos + 1) / 2) / pairs)


def mean_by_rows(groups):
    return groups.select((pl.col("auc") * pl.col("rows")).sum() / pl.col("rows").sum()).collect().item()


def macro_f1(actual, called, classes):
    table = np.bincount(actual * classes + called, minlength=classes * classes).reshape(classes, classes)
    return np.mean(2 * table.diagonal() / (table.sum(axis=0) + table.sum(axis=1)))


def mean_ndcg(frame, k):
    """From a frame of gain, score and query. It breaks ties by the order of the rows."""

    def discounted(column):
        ranks = pl.col(column).rank("ordinal", descending=True)
        return (pl.col("gain") * (ranks <= k) / (ranks + 1).log(2)).sum()

    sums = frame.lazy().group_by("query").agg(gained=discounted("score"), ideal=discounted("gain"))
    return sums.filter(pl.col("ideal") > 0).select((pl.col("gained") / pl.col("ideal")).mean()).collect().item()
