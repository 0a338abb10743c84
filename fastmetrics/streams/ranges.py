"""Rows divided by score range, for spill files and cluster workers alike."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.engine.plain import decode, rank
from fastmetrics.engine.values import Outside, labels_of
from fastmetrics.typing import Array

TIE_PROBES = 1024


def ordered(columns: Columns) -> Columns:
    """Strictest score first. If any tie is long, each score and label becomes one row that weighs as they all did."""
    ranking = rank(columns)
    if _has_long_tie(ranking.keys) or _are_counts(ranking.weights):
        ranking = ranking.collapsed()
    keys, sign_boundary, scale, weights, _ = ranking
    labels = labels_of(keys)
    decode(keys, np.array([sign_boundary, len(keys) - sign_boundary]), np.array([0, 1]), scale)
    return Columns(labels, keys.view(scale.dtype), scale, weights)


def _has_long_tie(sorted_keys: Array) -> bool:
    """A tie that is worth collapsing covers two neighbouring probes, so the keys between them need no look."""
    probes = sorted_keys[:: max(len(sorted_keys) // TIE_PROBES, 1)]
    return bool(np.any(probes[1:] == probes[:-1]))


def _are_counts(weights: Array | None) -> bool:
    """Whether the rows have been collapsed before."""
    return weights is not None and weights.dtype.kind == "i"


def pivots_of(sample: Array, ranges: int, weights: Array | None = None) -> Array:
    """Rising scores that part the sample evenly. Each starts a range."""
    shares = np.arange(1, ranges) / ranges
    return np.unique(np.quantile(sample, shares, method="inverted_cdf", weights=weights))


def divide(rows: Columns, pivots: Array) -> list[Columns]:
    """Ordered rows as one piece per range, strictest first. Pieces may be empty."""
    if rows.scale.direction == "higher":
        rising = rows.scores[::-1]  # NumPy's own search would copy this reversed view
        cuts = [len(rising) - bisect_left(rising, pivot) for pivot in pivots[::-1]]
    else:
        cuts = rows.scores.searchsorted(pivots).tolist()
    edges = [0, *cuts, len(rows.scores)]
    return [rows.take(slice(start, stop)) for start, stop in pairwise(edges)]


def outside_each(totals: Sequence[Array]) -> list[Outside]:
    """Given the class totals of consecutive ranges, those on either side of each."""
    nothing = np.zeros_like(totals[0])
    stricter = np.cumsum([nothing, *totals[:-1]], axis=0)
    more_lenient = np.cumsum([nothing, *totals[:0:-1]], axis=0)[::-1]
    return list(map(Outside, stricter, more_lenient))
