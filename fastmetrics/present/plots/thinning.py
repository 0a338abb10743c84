"""A few thousand points of a long curve, which draw the same picture as all of them."""

from itertools import pairwise
from typing import Any

import numpy as np

from fastmetrics.typing import Array

STRIPS = 1500  # across a plot, finer than a printed figure's dots
POINTS_PER_STRIP = 4


def thinned(x: Array, y: Array) -> tuple[Array, Array]:
    """The first, last, lowest and highest point in each strip of a monotone `x`.

    The caller may yet make an axis logarithmic, so the strips are narrow on linear, log and logit scales alike.
    """
    most_points = POINTS_PER_STRIP * STRIPS
    if len(x) <= most_points:
        return x, y
    y_is_monotone = bool((y[1:] >= y[:-1]).all() or (y[1:] <= y[:-1]).all())
    strips = STRIPS
    while True:
        starts = [_linear_starts(x, strips), _logarithmic_starts(x, strips // 2), _gap_edges(y, strips)]
        if y_is_monotone:
            starts.append(_logarithmic_starts(y, strips // 2))
        edges = np.unique(np.concatenate([[0, len(x)], *starts]))
        kept = np.unique([_outline(y, start, stop) for start, stop in pairwise(edges)])
        if len(kept) <= most_points:
            return x[kept], y[kept]
        strips = int(0.98 * strips * most_points / len(kept))


def _outline(y: Array, start: int, stop: int) -> tuple[int, int, int, int]:
    strip = y[start:stop]
    return start, start + int(strip.argmin()), start + int(strip.argmax()), stop - 1


def _gap_edges(y: Array, most: int) -> Array:
    """Values that cannot be drawn get strips of their own, lest they pass for a strip's lowest or highest."""
    is_drawn = np.isfinite(y)
    edges = np.flatnonzero(is_drawn[1:] != is_drawn[:-1]) + 1
    return edges[:most]


def _linear_starts(values: Array, strips: int) -> Array:
    return _positions(values, np.linspace(values[0], values[-1], strips))


def _logarithmic_starts(values: Array, strips: int) -> Array:
    """Strips that narrow towards 0 from either side and, for rates and probabilities, towards 1."""
    finite = values[np.isfinite(values)]
    bounds: list[Any] = [[0.0], _geometric_steps(finite, strips), -_geometric_steps(-finite, strips)]
    if np.all(finite <= 1):
        bounds += [[1.0], 1 - _geometric_steps(1 - finite[finite >= 0], strips)]
    return _positions(values, np.concatenate(bounds))


def _geometric_steps(distances: Array, count: int) -> Array:
    positive = distances[distances > 0]
    return np.geomspace(positive.min(), positive.max(), count) if len(positive) else positive


def _positions(values: Array, bounds: Array) -> Array:
    """Where monotone values cross the bounds."""
    if values[0] <= values[-1]:
        return values.searchsorted(bounds)
    return len(values) - values[::-1].searchsorted(bounds)
