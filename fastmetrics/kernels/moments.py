"""Sums and sums of squares, by class or by bin."""

from fastmetrics.kernels.compiler import Array, Out, in_order, kernel, summing_helper
from fastmetrics.kernels.interpreter import MOST_ITEMS


@summing_helper
def _sums(labels: Array, values: Array, pos_mean: float, neg_mean: float) -> tuple[float, ...]:
    pos = neg = pos_squares = neg_squares = 0.0
    for i in range(len(labels)):
        value = float(values[i])
        pos_gap = value - pos_mean if labels[i] else 0.0
        neg_gap = 0.0 if labels[i] else value - neg_mean
        pos += pos_gap
        neg += neg_gap
        pos_squares += pos_gap * pos_gap
        neg_squares += neg_gap * neg_gap
    return pos, neg, pos_squares, neg_squares


_sums_in_order = in_order(_sums)


@kernel
def centred_sums(labels: Array, values: Array, pos_mean: float, neg_mean: float) -> tuple[float, ...]:
    """About each class's mean: the sum over positives and over negatives, then those of squares."""
    if len(labels) <= MOST_ITEMS:
        return _sums_in_order(labels, values, pos_mean, neg_mean)
    return _sums(labels, values, pos_mean, neg_mean)


@kernel
def add_by_bin(bins: Array, values: Array | None, weights: Array | None, sums: Out) -> None:
    """Add each row's weighted value to the sum of its bin. Either may be `None` for ones."""
    for i in range(len(bins)):
        value = 1.0 if values is None else float(values[i])
        sums[bins[i]] += value if weights is None else value * weights[i]


@kernel
def add_squares_by_bin(
    bins: Array, values: Array | None, weights: Array | None, centres: Array, scales: Array, sums: Out
) -> None:
    """The same for the square of each weighted value, taken about its bin's centre and on its bin's scale."""
    for i in range(len(bins)):
        at = bins[i]
        value = 1.0 if values is None else float(values[i])
        deviation = (value - centres[at]) * scales[at]
        if weights is not None:
            deviation *= weights[i]
        sums[at] += deviation * deviation
