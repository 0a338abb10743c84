"""A summary of bounded size: the rows of each class in bins of neighbouring scores.

A bin is the scores whose keys share their leading bits. The *coarseness* is the least that leaves few enough bins.
Bins nest as it grows, so the result depends on the set of rows alone, never on how they were batched or merged.
Stored states rely on these very bins: changing them needs a new format version.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastmetrics.engine.counts import count_columns
from fastmetrics.inputs.columns import Columns
from fastmetrics.inputs.scores import Scale
from fastmetrics.kernels.compiler import Array

EXACT, COARSEST = -1, 126
HALF_BITS, ONE_BITS = np.array([0.5, 1.0]).view(np.int64)
OCTAVE = 51  # bits of a key that lie inside one power of two


class Bins(NamedTuple):
    """Ascending. `low` and `high` are each bin's least and greatest score."""

    low: Array
    high: Array
    positives: Array
    negatives: Array
    coarseness: int

    def as_columns(self, scale: Scale) -> Columns:
        """Two weighted rows per bin, at its most lenient score, where the counts are those of the real rows."""
        scores = self.low if scale.direction == "higher" else self.high
        weights = np.concatenate([self.positives, self.negatives])
        rows = Columns(np.arange(len(weights)) < len(scores), np.tile(scores.astype(scale.dtype), 2), scale, weights)
        return rows.take(weights > 0)

    def doubt(self) -> float:
        """The most by which the AUC can differ from that of the bins: half of the pairs whose order was lost."""
        totals, wide = (self.positives.sum(), self.negatives.sum()), self.low < self.high
        if not all(totals):
            return 0.0
        return float((self.positives[wide] / totals[0] * (self.negatives[wide] / totals[1])).sum()) / 2


def bins_of(columns: Columns) -> Bins:
    counts = count_columns(columns)
    return Bins(counts.thresholds, counts.thresholds, *counts.steps(), EXACT)


def merged(parts: Sequence[Bins], scale: Scale, most: int) -> Bins:
    low, high = (np.concatenate([part[end] for part in parts], dtype=scale.dtype, casting="unsafe") for end in (0, 1))
    order = low.argsort(kind="stable")  # a merge sort, which finds the parts' own order
    low, high = low[order], high[order]
    keys, minor = _keys(low)

    def changes(coarseness: int) -> Array:
        if coarseness == EXACT:
            return low[1:] != low[:-1]
        dropped, half_step = divmod(coarseness, 2)
        leading = keys >> dropped
        if half_step and dropped < OCTAVE - 1:
            leading &= ~minor
        return leading[1:] != leading[:-1]

    def fits(coarseness: int) -> bool:
        return bool(np.count_nonzero(changes(coarseness)) < most)

    steps = range(max(part.coarseness for part in parts), COARSEST + 1)
    coarseness = steps[0] if fits(steps[0]) else steps[bisect_left(steps, True, key=fits)]
    starts = np.flatnonzero(np.append(True, changes(coarseness)))
    rows = (np.add.reduceat(np.concatenate([part[side] for part in parts])[order], starts) for side in (2, 3))
    return Bins(low[starts], np.maximum.reduceat(high, starts), next(rows), next(rows), coarseness)


def _keys(scores: Array) -> tuple[Array, Array]:
    """Rising integers, and 1 for the scores near 0 or just below 1, which lose each bit half a step earlier.

    Plain float bits would lump overconfident probabilities, so those in (0.5, 1] go by their distance from 1. The
    half steps stop the many thin octaves near 0 and 1 from halving the resolution of logits.
    """
    values = scores.astype(np.float64)
    folded = (values > 0.5) & (values <= 1)
    distance = np.abs(np.where(folded, 1 - values, values))
    bits = distance.view(np.int64) >> 1
    beyond = bits + (HALF_BITS - ONE_BITS // 2 + (1 << OCTAVE))
    keys = np.select([values < 0, folded, values > 1], [~bits, HALF_BITS - bits - 1, beyond], bits)
    return keys, (distance < 1 / 16).astype(np.int64)
