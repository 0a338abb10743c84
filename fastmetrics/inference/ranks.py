"""Tests that use ranks alone: of models over many data sets (Demšar, 2006), and of markers against classes."""

import functools
import math

import numpy as np

from fastmetrics import threads
from fastmetrics.engine.arithmetic import share
from fastmetrics.engine.rank_sums import PairCounts, spread_of_tie
from fastmetrics.engine.rank_tails import Tails, tail_chances
from fastmetrics.inference.estimates import Outcome, adjusted_array
from fastmetrics.inference.rounding import tied_if_near
from fastmetrics.typing import Array

MOST_EXACT = 50
MOST_EXACT_WITH_TIES = 13
"""Data sets. Both limits are SciPy's, so that its `wilcoxon` gives the same p-values."""


def ranks_within_rows(merits: Array) -> Array:
    """1 for the highest. Ties share their mean rank."""
    from scipy.stats import rankdata

    return rankdata(-merits, axis=1)


def friedman(ranks: Array) -> Outcome:
    """That all models (columns) rank alike over the data sets (rows). Ties lower the variance of the ranks."""
    from scipy.special import chdtrc

    n_datasets, n_models = ranks.shape
    df = n_models - 1
    centred = ranks - (n_models + 1) / 2
    if n_datasets < 2:
        return Outcome(math.nan, math.nan, df)
    if not centred.any():
        return Outcome(0.0, 1.0, df)
    statistic = df * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum()
    return Outcome(float(statistic), float(chdtrc(df, statistic)), df)


def wilcoxon(differences: Array, slack: Array) -> Array:
    """The two-sided p-value of the signed-rank test for each row. Differences of zero are left out.

    Those whose sizes lie within their `slack` of each other tie, as 0.82 - 0.81 and 0.72 - 0.71 must.
    """
    from scipy import stats

    no_tie_with_zero = np.where(differences == 0, -np.inf, slack)
    differences = np.sign(differences) * tied_if_near(np.abs(differences), no_tie_with_zero)
    size = differences.shape[1]
    sizes = np.sort(np.abs(differences), axis=1)
    has_ties = (sizes[:, 0] == 0) | (sizes[:, 1:] == sizes[:, :-1]).any(axis=1)
    is_exact = size <= np.where(has_ties, MOST_EXACT_WITH_TIES, MOST_EXACT)
    differs = sizes[:, -1] > 0

    p_values = np.ones(len(differences))
    approximate = differs & ~is_exact
    if approximate.any():
        p_values[approximate] = stats.wilcoxon(differences[approximate], method="approx", axis=1).pvalue
    for row in np.flatnonzero(differs & is_exact):
        p_values[row] = _exact_wilcoxon(differences[row])
    return p_values


def _exact_wilcoxon(differences: Array) -> float:
    """SciPy tries all signs in turn where there are ties, which is too slow for thousands of pairs."""
    differences = differences[differences != 0]
    sizes = np.abs(differences)
    in_order = np.sort(sizes)
    doubled_ranks = in_order.searchsorted(sizes, "left") + in_order.searchsorted(sizes, "right") + 1
    smaller_sum = min(doubled_ranks[differences > 0].sum(), doubled_ranks[differences < 0].sum())
    return min(2 * float(_chance_of_each_sum(tuple(sorted(doubled_ranks.tolist())))[: smaller_sum + 1].sum()), 1.0)


@functools.lru_cache(64)
def _chance_of_each_sum(ranks: tuple[int, ...]) -> Array:
    """When each rank is counted on the toss of a coin."""
    chances = np.zeros(sum(ranks) + 1)
    chances[0] = 1
    for rank in ranks:
        chances = (chances + np.roll(chances, rank)) / 2
    return chances


def least_p_value(n_datasets: int) -> float:
    """Of Wilcoxon's test, when one model wins on every data set."""
    return min(2.0 ** (1 - n_datasets), 1.0)


CONTINUITY = 0.5
HEAVY_TIES = 0.1
"""The share of U's variance that ties must take away before the normal curve can be too light in its tails."""
MANY_UNTIED = 1000
"""A class that expects so many rows outside the largest tie has a normal U, as far out as a screen's verdicts lie."""
MANY_ON_THE_SMALLER_SIDE = 10
FAR_OUT = 50
"""In rows outside the tie. From either on, the smaller side of the tie is taken as normal."""


def areas_and_p_values(counts: PairCounts) -> tuple[Array, Array]:
    """The p-values are two-sided, from the normal approximation where it holds. Both are NaN without pairs."""
    from scipy.special import ndtr

    distances = np.abs(counts.doubled_wins - counts.pairs) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        areas = counts.doubled_wins / (2 * counts.pairs)
        z = (distances - CONTINUITY) / np.sqrt(counts.variances)  # minus infinity for a constant column: p is 1
    p_values = np.where(counts.pairs > 0, np.minimum(2 * ndtr(-z), 1), np.nan)

    tests = _beyond_the_normal_curve(counts, z)
    if len(tests[0]):
        p_values[tests] = np.minimum(tail_chances(_tails(counts, tests, distances[tests])), 1)
    return areas, p_values


def _beyond_the_normal_curve(counts: PairCounts, z: Array) -> tuple[Array, ...]:
    """The more rows a class expects outside a large tie, the farther out the curve holds: to their fourth root."""
    rows = counts.sizes.sum(axis=1, keepdims=True, dtype=float)
    tied, spread = counts.ties[:, :1], counts.ties[:, -1:]
    is_heavily_tied = spread < (1 - HEAVY_TIES) / 3 * rows * (rows * rows - 1)
    untied = np.minimum(counts.sizes, rows - counts.sizes) * (1 - share(tied, rows))
    return np.nonzero((z > np.sqrt(np.sqrt(untied))) & (untied < MANY_UNTIED) & is_heavily_tied)


def _tails(counts: PairCounts, tests: tuple[Array, ...], distances: Array) -> Tails:
    columns, _ = tests
    rows = counts.sizes.sum(axis=1, dtype=float)[columns]
    drawn = np.minimum(counts.sizes[tests], rows - counts.sizes[tests])  # a class and the rest have the same test
    tied, before, spread_before, spread = counts.ties.T.take(columns, axis=1)
    after = rows - before - tied
    spread_after = spread - spread_before - spread_of_tie(before, tied) - spread_of_tie(before + tied, after)
    larger, smaller = np.maximum(before, after), np.minimum(before, after)
    larger_spread, smaller_spread = np.where(
        before >= after, (spread_before, spread_after), (spread_after, spread_before)
    )

    # A second sum multiplies the terms. Where they would be many, the smaller side can go with the tie.
    steps = 2 * distances / (tied + smaller)
    joins = (drawn * smaller / rows >= MANY_ON_THE_SMALLER_SIDE) | (steps >= FAR_OUT)
    rest_spread = joins * (smaller_spread + spread_of_tie(smaller, tied))
    sizes = np.array([larger, smaller * ~joins, tied + smaller * joins])
    spreads = np.array([larger_spread, smaller_spread * ~joins, rest_spread])
    variances = (spreads > 1) * share(spreads, 4 * sizes * (sizes - 1))  # a spread under 2 is a rounding of 0

    # A continuity correction, of half the way from a part's largest tie to its neighbour.
    lasting = np.cbrt(np.maximum(sizes * sizes * sizes - 3 * spreads, 0)) / 4
    # One or two ranks are far from normal. In a small part their order hardly counts, so all orders may reach the tail.
    fading = sizes * np.maximum(1 - 2 * sizes / rows, 0) ** 2

    expected = drawn * sizes[:2] / rows
    reach = steps + 4 * np.sqrt(expected) + 5  # past which the terms add under a ten-thousandth
    most = np.minimum(expected + reach, np.minimum(sizes[:2], drawn))
    windows = np.array([np.maximum(expected - reach, 0)[0], *most], np.int64)
    return Tails(drawn, distances, sizes.T, variances.T, np.array([lasting, fading]).T, windows.T)


def benjamini_hochberg(p_values: Array) -> Array:
    """Each row is a family of tests. A NaN is no test, and stays NaN."""
    adjusted = np.empty_like(p_values)

    def adjust(family: int) -> None:
        adjusted[family] = adjusted_array(p_values[family], "bh")

    threads.run(adjust, range(len(p_values)), p_values.size)
    return adjusted
