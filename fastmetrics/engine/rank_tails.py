"""The tail of a class's rank sum, in a column where many rows share one value.

There the sum hangs on how many of the class's rows lie outside that tie, and it is far from normal if few are
expected to. Those counts are multivariate hypergeometric, and are summed over exactly. Only the order within each
part, which matters much less, is taken as normal.
"""

from typing import Any, NamedTuple

import numpy as np

from fastmetrics.changeover import taken_over
from fastmetrics.typing import Array

MOST_TERMS = 2**18
"""Held at one time."""
ROUNDING = 0.25
"""Rank sums are multiples of a half, so this decides a tie between two of them."""


class Tails(NamedTuple):
    """Each row is a test. The column has three parts: the larger side of the tie, the smaller side, and the rest."""

    drawn: Array
    """The rows of the class."""
    distances: Array
    """Of its rank sum from the mean."""
    sizes: Array
    """The rows of each part, in floats."""
    variances: Array
    """Of each part: that of the sum of some of its ranks, per pair of a row that is drawn and one that is not."""
    margins: Array
    """Of each part, for the normal curve's error in it: one that always holds, and one that fades with the count."""
    windows: Array
    """The counts to sum over: the least and the most in the larger side, and the most in the smaller side."""


def shift_of(larger: Any, smaller: Any, drawn: Any, sizes: tuple[Any, Any, Any]) -> Any:
    """How far the rank sum is expected from its mean, given the counts on the two sides. Kernels call it too."""
    drawn_share = drawn / (sizes[0] + sizes[1] + sizes[2])
    up = (larger - drawn_share * sizes[0]) * (sizes[0] + sizes[2])
    down = (smaller - drawn_share * sizes[1]) * (sizes[1] + sizes[2])
    return (up - down) / 2


def margin_of(count: Any, lasting: Any, fading: Any) -> Any:
    return lasting + fading / (count * count + (count == 0))


@taken_over("rank_tails")
def tail_chances(tails: Tails) -> Array:
    """The chance of a rank sum so far from its mean or farther, on either side."""
    least, most, most_smaller = tails.windows.T
    pieces = ((most - least + 1) * (most_smaller + 1)).cumsum() // MOST_TERMS
    some_tests = np.split(np.arange(len(pieces)), np.flatnonzero(np.diff(pieces)) + 1)
    return np.concatenate([_summed(Tails(*(field[some] for field in tails))) for some in some_tests])


def _summed(tails: Tails) -> Array:
    from scipy.special import gammaln, ndtr

    def log_ways(size: Array, count: Array) -> Array:
        return gammaln(size + 1) - gammaln(count + 1) - gammaln(size - count + 1)

    least, most, most_smaller = tails.windows.T
    lengths = most - least + 1
    terms = lengths * (most_smaller + 1)
    test = np.arange(len(terms)).repeat(terms)
    smaller, larger = np.divmod(np.arange(len(test)) - (terms.cumsum() - terms)[test], lengths[test])
    larger += least[test]
    drawn, sizes = tails.drawn[test], tails.sizes.T[:, test]
    counts = np.stack([larger, smaller, drawn - larger - smaller])
    all_ways = log_ways(tails.sizes.sum(axis=1), tails.drawn)[test]
    chances = np.exp(log_ways(sizes, counts).sum(axis=0) - all_ways)  # 0 for a count that cannot be

    variances = np.maximum(counts * (sizes - counts), 0) * tails.variances.T[:, test]
    margins = (variances > 0) * margin_of(counts, *tails.margins.T[..., test])
    distance = np.maximum(tails.distances[test] - ROUNDING - margins.max(axis=0), 0)
    shift = shift_of(larger, smaller, drawn, tuple(sizes))
    deviation = np.sqrt(variances.sum(axis=0)) + 1e-100
    beyond = ndtr((shift - distance) / deviation) + ndtr((-shift - distance) / deviation)
    return np.bincount(test, chances * beyond, len(terms))
