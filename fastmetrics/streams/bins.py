"""A summary of bounded size: the rows of each class in bins of neighbouring scores.

A bin is the scores whose keys share their leading bits. The *coarseness* is the least that leaves few enough bins.
Bins nest as it grows, so the result depends on the set of rows alone, never on how they were batched or merged.
Stored states rely on these very bins: changing them needs a new format version.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.data.scores import Scale
from fastmetrics.engine.plain import count, cut, rank
from fastmetrics.typing import Array

EXACT = -1
"""The coarseness at which only equal scores share a bin."""
COARSEST = 126
"""Two steps of coarseness drop one bit of a key, and here only its sign is left."""
OCTAVE_BITS = 51
"""The bits of a key that lie inside one power of two."""
NEAR_AN_END = 1 / 16
"""Within this distance of 0, or of 1 from below, a score loses each bit one step early."""

# A plain key is a float64's bits less the last, which leaves room for the keys that folding adds.
PLAIN_KEY_OF_HALF = np.float64(0.5).view(np.int64) >> 1
PLAIN_KEY_OF_ONE = np.float64(1.0).view(np.int64) >> 1
END_OF_FOLD = 2 * PLAIN_KEY_OF_HALF
"""The scores in (0.5, 1] take as many keys as those in [0, 0.5), and end just below this one."""
SHIFT_ABOVE_ONE = END_OF_FOLD - PLAIN_KEY_OF_ONE + (1 << OCTAVE_BITS)
"""Puts the scores above 1 past the fold. It is whole octaves, so that their bins still end at powers of two."""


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
        labels = np.arange(len(weights)) < len(scores)
        rows = Columns(labels, np.tile(scores.astype(scale.dtype), 2), scale, weights)
        return rows.take(weights > 0)

    def doubt(self) -> float:
        """The most by which the AUC can differ from that of the bins: half of the pairs whose order was lost."""
        all_positives = self.positives.sum()
        all_negatives = self.negatives.sum()
        if not (all_positives and all_negatives):
            return 0.0
        is_wide = self.low < self.high
        positive_shares = self.positives[is_wide] / all_positives
        negative_shares = self.negatives[is_wide] / all_negatives
        return float((positive_shares * negative_shares).sum()) / 2


def bins_of(columns: Columns) -> Bins:
    """A bin for each distinct score, strictest first, for `merged` to put in order."""
    counts = count(cut(rank(columns)))
    positives, negatives = counts.steps()
    return Bins(counts.thresholds, counts.thresholds, positives, negatives, EXACT)


def merged(parts: Sequence[Bins], scale: Scale, most: int) -> Bins:
    """At most `most` bins that hold the rows of all the parts."""
    low = np.concatenate([part.low for part in parts], dtype=scale.dtype, casting="unsafe")
    high = np.concatenate([part.high for part in parts], dtype=scale.dtype, casting="unsafe")
    order = low.argsort(kind="stable")  # a merge sort, which finds the parts' own order
    low = low[order]
    high = high[order]

    keys = _keys_of(low)
    coarseness = _least_coarseness(keys, most, at_least=max(part.coarseness for part in parts))
    starts = np.flatnonzero(np.append(True, keys.boundaries(coarseness)))

    def total_per_bin(counts: list[Array]) -> Array:
        return np.add.reduceat(np.concatenate(counts)[order], starts)

    return Bins(
        low=low[starts],
        high=np.maximum.reduceat(high, starts),
        positives=total_per_bin([part.positives for part in parts]),
        negatives=total_per_bin([part.negatives for part in parts]),
        coarseness=coarseness,
    )


class _Keys(NamedTuple):
    """Ascending scores, and the rising integers that say which of them share a bin."""

    scores: Array
    keys: Array
    near_an_end: Array
    """1 or 0, so that it masks a key's last bit."""

    def boundaries(self, coarseness: int) -> Array:
        """For each score but the first, whether it starts a new bin.

        An odd coarseness drops one more bit near 0 and 1 only. That stops the many thin octaves there from halving
        the resolution of logits.
        """
        if coarseness == EXACT:
            return self.scores[1:] != self.scores[:-1]
        dropped_bits, is_odd = divmod(coarseness, 2)
        leading = self.keys >> dropped_bits
        if is_odd and dropped_bits < OCTAVE_BITS - 1:
            leading &= ~self.near_an_end
        return leading[1:] != leading[:-1]


def _keys_of(scores: Array) -> _Keys:
    """Plain float bits would lump overconfident probabilities, so those in (0.5, 1] go by their distance from 1."""
    values = scores.astype(np.float64)
    is_folded = (values > 0.5) & (values <= 1)
    distance = np.abs(np.where(is_folded, 1 - values, values))
    plain_keys = distance.view(np.int64) >> 1

    # Below 0 and in the fold, the distance falls as the score rises, so those keys count downwards.
    negative_keys = ~plain_keys
    folded_keys = END_OF_FOLD - 1 - plain_keys
    keys_above_one = plain_keys + SHIFT_ABOVE_ONE
    keys = np.select([values < 0, is_folded, values > 1], [negative_keys, folded_keys, keys_above_one], plain_keys)
    return _Keys(scores, keys, near_an_end=(distance < NEAR_AN_END).astype(np.int64))


def _least_coarseness(keys: _Keys, most_bins: int, at_least: int) -> int:
    def fits(coarseness: int) -> bool:
        n_bins = int(np.count_nonzero(keys.boundaries(coarseness))) + 1
        return n_bins <= most_bins

    if fits(at_least):  # as it mostly does once a stream has settled, which saves the search
        return at_least
    candidates = range(at_least, COARSEST + 1)
    return candidates[bisect_left(candidates, True, key=fits)]
