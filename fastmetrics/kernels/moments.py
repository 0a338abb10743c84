"""Sums of squares by class."""

from fastmetrics.kernels.compiler import Array, kernel, summing_helper


@summing_helper
def _sums(labels: Array, first: Array, second: Array | None, pos_mean: float, neg_mean: float) -> tuple[float, ...]:
    pos = neg = pos_squares = neg_squares = 0.0
    for i in range(len(labels)):
        value = first[i] if second is None else first[i] - second[i]
        positive = 1.0 if labels[i] else 0.0
        pos_gap = positive * (value - pos_mean)
        neg_gap = (1 - positive) * (value - neg_mean)
        pos += pos_gap
        neg += neg_gap
        pos_squares += pos_gap * pos_gap
        neg_squares += neg_gap * neg_gap
    return pos, neg, pos_squares, neg_squares


@kernel
def centred_sums(
    labels: Array, first: Array, second: Array | None, pos_mean: float, neg_mean: float
) -> tuple[float, ...]:
    """Of `first - second` about each class's mean: the sum over positives and over negatives, then those of squares."""
    return _sums(labels, first, second, pos_mean, neg_mean)
