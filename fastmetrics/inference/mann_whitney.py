"""Mann and Whitney's test for many pairs of a class and a column, and the false discovery rate among them."""

import numpy as np

from fastmetrics import threads
from fastmetrics.engine.rank_sums import PairCounts
from fastmetrics.inference.estimates import adjusted_array
from fastmetrics.kernels.compiler import Array

CONTINUITY = 0.5


def areas_and_p_values(counts: PairCounts) -> tuple[Array, Array]:
    """The p-values are two-sided, from the normal approximation. Both are NaN without pairs."""
    from scipy.special import ndtr

    distance = np.abs(counts.doubled_wins - counts.pairs) / 2 - CONTINUITY
    with np.errstate(divide="ignore", invalid="ignore"):
        areas = counts.doubled_wins / (2 * counts.pairs)
        z = distance / np.sqrt(counts.variances)  # minus infinity for a constant column, whose p is then 1
    return areas, np.where(counts.pairs > 0, np.minimum(2 * ndtr(-z), 1), np.nan)


def benjamini_hochberg(p_values: Array) -> Array:
    """Each row is a family of tests. A NaN is no test, and stays NaN."""
    adjusted = np.empty_like(p_values)

    def adjust(family: int) -> None:
        adjusted[family] = adjusted_array(p_values[family], "bh")

    threads.run(adjust, range(len(p_values)), p_values.size)
    return adjusted
