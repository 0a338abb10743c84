"""Score intervals of 2x2 tables: the values that Pearson's chi-squared test does not reject.

An empty cell leaves them informative. Each function takes arrays of counts and the normal quantile `z`, and gives the
two ends. Callers silence NumPy's warnings, since empty cells divide by zero on the way.
"""

from typing import Any

import numpy as np

from fastmetrics.engine.arithmetic import share
from fastmetrics.inference.estimates import furthest_inside
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.samples.steps import Cells
from fastmetrics.typing import Array

Ends = tuple[Array, Array]
Counts = tuple[Any, Any]
"""Hits and misses."""

WIDEST_LOG = 100.0  # beyond the logarithm of any ratio of counts


def koopman(first: Counts, second: Counts, z: float) -> Ends:
    """For the first share divided by the second (Koopman, 1984)."""
    return _lowest_ratio(first, second, z), 1 / _lowest_ratio(second, first, z)


def _lowest_ratio(first: Counts, second: Counts, z: float) -> Array:
    first_hits, second_hits = first[0], second[0]
    first_rows, second_rows = sum(first), sum(second)
    hits = first_hits + second_hits

    def is_rejected(log_ratio: Array) -> Array:
        ratio = np.exp(log_ratio)
        # The likeliest second share under this ratio is the smaller root of a quadratic.
        from_first = ratio * (first_rows + second_hits)
        from_second = second_rows + first_hits
        discriminant = (from_first - from_second) ** 2 + 4 * ratio * first[1] * second[1]
        second_share = 2 * hits / (from_first + from_second + np.sqrt(discriminant))
        statistic = _chi_squared(first, ratio * second_share) + _chi_squared(second, second_share)
        is_below_estimate = ratio * second_hits * first_rows < first_hits * second_rows
        return is_below_estimate & (statistic > z * z)

    log_ratio = furthest_inside(is_rejected, np.full(np.shape(hits), -WIDEST_LOG), WIDEST_LOG)
    return np.where((first_hits > 0) & (second_rows > 0), np.exp(log_ratio), 0.0)


def _chi_squared(counts: Counts, expected_share: Array) -> Array:
    hits, misses = counts
    rows = hits + misses
    expected = np.minimum(expected_share, 1.0)
    return share((hits - rows * expected) ** 2, rows * expected * (1 - expected))


def cornfield(cells: Cells, z: float) -> Ends:
    """For the odds ratio, without a continuity correction (Cornfield, 1956)."""
    opposite = Cells(tp=cells.fn, fp=cells.tn, tn=cells.fp, fn=cells.tp)
    return _lowest_odds_ratio(cells, z), 1 / _lowest_odds_ratio(opposite, z)


def _lowest_odds_ratio(cells: Cells, z: float) -> Array:
    def expected(moved: Array) -> Cells:
        """The table with the same margins, and this many fewer in each cell of right calls."""
        return Cells(cells.tp - moved, cells.fp + moved, cells.tn - moved, cells.fn + moved)

    def is_accepted(moved: Array) -> Array:
        return np.asarray(moved * moved * sum(1 / cell for cell in expected(moved)) <= z * z)

    most = np.minimum(cells.tp, cells.tn)
    tp, fp, tn, fn = expected(furthest_inside(is_accepted, np.zeros_like(most), most))
    return np.where(most > 0, tp * tn / (fp * fn), 0.0)


def miettinen_nurminen(metric: CellMetric, cells: Cells, z: float) -> Ends:
    """For a metric that rises with sensitivity plus specificity (Miettinen and Nurminen, 1985)."""
    limit = z * z * share(cells.rows, cells.rows - 1)
    sensitivity, specificity = _lowest_sum((cells.tp, cells.fn), (cells.tn, cells.fp), limit)
    fnr, fpr = _lowest_sum((cells.fn, cells.tp), (cells.fp, cells.tn), limit)
    worst = Cells(tp=sensitivity, fp=1 - specificity, tn=specificity, fn=1 - sensitivity)
    best = Cells(tp=1 - fnr, fp=fpr, tn=1 - fpr, fn=fnr)
    return metric.of_cells(worst), metric.of_cells(best)


def _lowest_sum(first: Counts, second: Counts, limit: Array) -> Ends:
    """The likeliest shares with a given sum have one Lagrange multiplier, so the search runs over that."""

    def is_accepted(log_multiplier: Array) -> Array:
        multiplier = np.exp(log_multiplier)
        statistic = sum(_chi_squared(counts, _pulled_down(counts, multiplier)) for counts in (first, second))
        return np.asarray(statistic <= limit)

    multiplier = np.exp(furthest_inside(is_accepted, np.full(np.shape(limit), -WIDEST_LOG), WIDEST_LOG))
    return _pulled_down(first, multiplier), _pulled_down(second, multiplier)


def _pulled_down(counts: Counts, multiplier: Array) -> Array:
    """The share p at which `hits - rows * p` equals `multiplier * p * (1 - p)`."""
    hits, misses = counts
    rows = hits + misses
    discriminant = (rows - multiplier) ** 2 + 4 * multiplier * misses
    return np.minimum(2 * hits / (rows + multiplier + np.sqrt(discriminant)), 1.0)


def wilson_end(hits: Any, misses: Any, z: Any) -> Array:
    """The upper end of Wilson's interval, or the lower end for a negative `z`. Without rows it is 1 or 0."""
    rows = hits + misses
    centre = hits + z * z / 2
    reach = z * np.sqrt(share(1.0 * hits * misses, rows) + z * z / 4)
    return np.clip(share(centre + reach, rows + z * z), 0.0, 1.0)
