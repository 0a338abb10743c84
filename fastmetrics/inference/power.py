"""What a study of a given size can expect of the default intervals and tests.

Rates are counted exactly. For an AUC the scores are normal in each class with equal variances, after any rising
transformation; its estimate then has the variance of a U-statistic, and about the shape of a beta distribution.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import integrate, special, stats

from fastmetrics.inference.estimates import critical_value, furthest_inside, welch_df
from fastmetrics.inference.proportions import wilson

Sizes = tuple[int, int]
"""The cases and the controls."""


def least_size(suffices: Callable[[int], bool], fewest: int, most: int) -> int | None:
    """By bisection; `None` if even the most will not do."""
    too_few, enough = fewest - 1, fewest
    while not suffices(enough):
        if enough == most:
            return None
        too_few, enough = enough, min(2 * enough, most)
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if suffices(middle) else (middle, enough)
    return enough


# Rates


def rate_width(rate: float, n: int, level: float) -> float:
    low, high = wilson(rate * n, (1 - rate) * n, level)
    return float(high - low)


def rate_power(rate: float, limit: float, n: Any, level: float) -> Any:
    """The chance that Wilson's interval lies above the limit, which is that of the score test."""
    most_without = np.floor(n * limit + critical_value(level) * np.sqrt(n * limit * (1 - limit)))
    return stats.binom.sf(most_without, n, rate)


def lasting_rate_power(rate: float, limit: float, n: int, level: float) -> float:
    """The least from this size on. Counts are whole, so the power falls back each time that one more hit is needed."""
    tooth = math.ceil(2 / min(limit, 1 - limit))
    return float(rate_power(rate, limit, np.arange(n, n + min(tooth, 100_000) + 1), level).min())


def discordant_shares(first: float, second: float, correlation: float) -> tuple[float, float]:
    """The chances that only the first test is right, and only the second."""
    both = first * second + correlation * math.sqrt(first * (1 - first) * second * (1 - second))
    return first - both, second - both


def paired_rate_power(first: float, second: float, correlation: float, n: int, level: float) -> float:
    """Of McNemar's exact test, summed over the likely numbers of discordant rows."""
    fewer, more = sorted(discordant_shares(first, second, correlation))
    counts = stats.binom(n, min(fewer + more, 1))
    discordant = np.arange(counts.ppf(1e-9), counts.isf(1e-9) + 1)
    fewest_allowed = stats.binom.ppf((1 - level) / 2, discordant, 0.5)
    return float(
        counts.pmf(discordant) @ stats.binom.cdf(fewest_allowed - 1, discordant, max(fewer, 0) / (fewer + more))
    )


# Areas


def _covariance_of_wins(first: float, second: float, correlation: float) -> float:
    """Of two events with these chances, each that a normal variable is low; from Plackett's (1954) identity."""
    one, other = special.ndtri([first, second])

    def density(angle: float) -> float:
        return math.exp(-(one**2 - 2 * one * other * math.sin(angle) + other**2) / (2 * math.cos(angle) ** 2))

    return float(integrate.quad(density, 0, math.asin(correlation))[0] / (2 * math.pi))


def _auc_covariance(first: float, second: float, correlation: float, sizes: Sizes) -> float:
    """Two pairs of a case and a control covary if they share both, or one of them."""
    cases, controls = sizes
    same_pair, one_shared = (_covariance_of_wins(first, second, correlation * part) for part in (1, 0.5))
    return (same_pair + (cases + controls - 2) * one_shared) / (cases * controls)


def _auc_variance(auc: float, sizes: Sizes) -> float:
    return _auc_covariance(auc, auc, 1, sizes)


def _degrees_of_freedom(sizes: Sizes) -> float:
    cases, controls = sizes
    return float(welch_df(cases**-0.5, cases - 1, controls**-0.5, controls - 1))


def _auc_ends(auc: float, sizes: Sizes, level: float) -> Any:
    """Of the interval on the logit scale, in a sample that shows this AUC."""
    reach = critical_value(level, _degrees_of_freedom(sizes)) * math.sqrt(_auc_variance(auc, sizes)) / (auc * (1 - auc))
    return special.expit(special.logit(auc) + np.array([-reach, reach]))


def auc_width(auc: float, sizes: Sizes, level: float) -> float:
    return float(np.ptp(_auc_ends(auc, sizes, level)))


def auc_power(auc: float, limit: float, sizes: Sizes, level: float) -> float:
    """The chance of an estimate so high that its interval lies above the limit."""

    def falls_short(seen: Any) -> Any:
        return _auc_ends(float(seen), sizes, level)[0] <= limit

    # Close to 1 the interval opens wide again, so the search starts from the first estimate that is high enough.
    candidates = 1 - (1 - limit) * np.geomspace(1, 1e-3, 30)
    enough = next((seen for seen in candidates if not falls_short(seen)), None)
    if enough is None:
        return 0.0
    needed = furthest_inside(falls_short, np.array(limit), enough)
    worth = auc * (1 - auc) / _auc_variance(auc, sizes) - 1
    return float(stats.beta.sf(needed, auc * worth, (1 - auc) * worth))


def paired_auc_power(first: float, second: float, correlation: float, sizes: Sizes, level: float) -> float:
    """Of DeLong's test with Student's t."""
    variance = (
        _auc_variance(first, sizes)
        + _auc_variance(second, sizes)
        - 2 * _auc_covariance(first, second, correlation, sizes)
    )
    df = _degrees_of_freedom(sizes)
    return float(stats.nct.sf(critical_value(level, df), df, abs(first - second) / math.sqrt(variance)))
