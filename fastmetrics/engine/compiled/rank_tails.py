"""Sums each test's terms in turn, with each chance from the one before."""

import math
from typing import Any

import numpy as np

from fastmetrics.engine.compiled.compiler import Out, helper, kernel
from fastmetrics.engine.rank_tails import ROUNDING, Tails, margin_of, shift_of
from fastmetrics.typing import Array

FAINT = 1e-280
"""A smaller chance may have lost digits, so the next is computed anew."""
CERTAIN = 6.0
"""From here on, erfc is within a rounding of 0 and of 2."""
SLIGHT = 1e4
"""Times the sum so far. What so faint a tail takes of a smaller chance is lost in the sum's roundings."""

helper(margin_of)
helper(shift_of)


def tail_chances(tails: Tails) -> Array:
    chances = np.empty(len(tails.drawn))
    drawn, distances, sizes, variances, margins, windows = map(np.ascontiguousarray, tails)
    _tail_chances(drawn, distances, sizes, variances, margins, windows, chances)
    return chances


@helper
def _log_ways(size: Any, count: Any) -> Any:
    return math.lgamma(size + 1.0) - math.lgamma(count + 1.0) - math.lgamma(size - count + 1.0)


@helper
def _beyond(shift: Any, distance: Any, variance: Any, is_slight: Any) -> Any:
    """The chance that a normal variable is at least this far from 0. A slight term needs no far tail."""
    near = distance - abs(shift)
    if near * near > 2 * variance * CERTAIN**2 and (near < 0 or is_slight):
        return 1.0 if near < 0 else 0.0
    unit = 1 / (math.sqrt(2 * variance) + 1e-100)
    far = (distance + abs(shift)) * unit
    return (math.erfc(near * unit) + (math.erfc(far) if far < abs(near) * unit + CERTAIN else 0.0)) / 2


@kernel
def _tail_chances(
    drawn: Array, distances: Array, sizes: Array, variances: Array, margins: Array, windows: Array, chances: Out
) -> None:
    for test in range(len(chances)):
        parts = (sizes[test, 0], sizes[test, 1], sizes[test, 2])
        all_ways = _log_ways(parts[0] + parts[1] + parts[2], drawn[test])
        total = 0.0
        for smaller in range(windows[test, 2] + 1):
            chance = 0.0
            for larger in range(windows[test, 1], windows[test, 0] - 1, -1):  # the long tail first
                counts = (float(larger), float(smaller), drawn[test] - larger - smaller)
                if not 0 <= counts[2] <= parts[2]:
                    continue
                if chance > FAINT:
                    chance *= (larger + 1) * (parts[2] - counts[2] + 1) / ((parts[0] - larger) * counts[2])
                else:
                    ways = _log_ways(parts[0], larger) + _log_ways(parts[1], smaller) + _log_ways(parts[2], counts[2])
                    chance = math.exp(ways - all_ways)

                variance = 0.0
                margin = 0.0
                for part in range(3):
                    own = counts[part] * (parts[part] - counts[part]) * variances[test, part]
                    if own > 0:
                        variance += own
                        lasting, fading = margins[test, part, 0], margins[test, part, 1]
                        margin = max(margin, margin_of(counts[part], lasting, fading))
                distance = max(distances[test] - ROUNDING - margin, 0.0)
                shift = shift_of(larger, smaller, drawn[test], parts)
                total += chance * _beyond(shift, distance, variance, chance < SLIGHT * total)
        chances[test] = total
