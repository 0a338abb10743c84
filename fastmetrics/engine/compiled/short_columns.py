"""The areas of many short columns of floats, from rounded keys that one call of NumPy's sort puts in order.

A *rounded key* is a score's leading bits as a float32, with the label in the lowest bit, so it is half as wide as a
float64's and has no sign boundary. Rounding never swaps two scores, but it can tie them. The areas depend only on where
the positives stand, so they are exact unless a positive is tied. The few columns with such a tie are *doubtful*, and
sorted in full.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int64, uint32, uint64

from fastmetrics import tuning
from fastmetrics.data.columns import Columns
from fastmetrics.data.scores import scale_for
from fastmetrics.engine.arithmetic import share
from fastmetrics.engine.auc import roc_area
from fastmetrics.engine.compiled.compiler import Out, kernel
from fastmetrics.engine.plain import areas_of_blocks, cut_runs, rank_segments
from fastmetrics.engine.values import Areas, Runs
from fastmetrics.typing import Array

KEY_SCALE = scale_for(np.dtype(np.uint32), "lower", None)
FEW_DOUBTFUL = 6  # columns, which are sooner sorted one by one
TRIED_COLUMNS = 8  # if most of the first few are doubtful, the scores have real ties and rounding would be wasted
ONE = uint32(1)
SIGN = uint32(1 << 31)


class RoundedRanking(NamedTuple):
    columns: Columns
    keys: Array
    """A sorted row for each column."""
    positives: Array
    misordered: Array
    is_doubtful: Array

    def totals(self) -> Array:
        return np.stack([self.positives, self.keys.shape[1] - self.positives], axis=1)

    def roc_area(self) -> Array:
        pairs = self.positives * (self.keys.shape[1] - self.positives)
        roc = share(pairs - self.misordered, pairs)
        doubtful = np.flatnonzero(self.is_doubtful).tolist()
        if len(doubtful) > FEW_DOUBTFUL:
            roc[doubtful] = self._areas_of_doubtful().roc
            return roc
        length = self.keys.shape[1]
        for column in doubtful:
            roc[column] = roc_area(self.columns.take(slice(column * length, (column + 1) * length))).area
        return roc

    def areas(self) -> Areas:
        width, length = self.keys.shape
        edges = _offsets(width, length).repeat(2)[1:]  # no key is past a sign boundary
        areas = areas_of_blocks(cut_runs(Runs(self.keys.reshape(-1), edges, KEY_SCALE)))
        if self.is_doubtful.any():
            for area, exact in zip(areas, self._areas_of_doubtful()):
                area[self.is_doubtful] = exact
        return areas

    def _areas_of_doubtful(self) -> Areas:
        labels = self.columns.labels.reshape(self.keys.shape)[self.is_doubtful]
        scores = self.columns.scores.reshape(self.keys.shape)[self.is_doubtful]
        cells = Columns(labels.reshape(-1), scores.reshape(-1), self.columns.scale)
        return areas_of_blocks(cut_runs(rank_segments(cells, _offsets(*scores.shape))))


def rank_rounded(columns: Columns, offsets: Array) -> RoundedRanking | None:
    """`None` unless the segments are many, short and of one length, and rounding ties few of their scores."""
    width = len(offsets) - 1
    length = int(offsets[1])
    is_plain = columns.weights is None and columns.scores.dtype.kind == "f"
    is_many_and_short = width >= tuning.MANY_COLUMNS and 0 < length <= tuning.SHORT_COLUMN_ROWS
    if not (is_plain and is_many_and_short and np.array_equal(offsets, _offsets(width, length))):
        return None
    tried = _sorted(columns.take(slice(TRIED_COLUMNS * length)), length)
    if 2 * np.count_nonzero(tried.is_doubtful) > TRIED_COLUMNS:
        return None
    return _sorted(columns, length)


def _sorted(columns: Columns, length: int) -> RoundedRanking:
    _, flip = scale_for(np.dtype(np.float32), columns.scale.direction, None).encoding
    keys = np.empty(len(columns.scores), np.uint32)
    _pack_rounded(columns.scores, columns.labels, int(flip), keys)
    by_column = keys.reshape(-1, length)
    by_column.sort(axis=1)
    positives, misordered = np.empty((2, len(by_column)), np.int64)
    is_doubtful = np.empty(len(by_column), bool)
    _survey_sorted(by_column, positives, misordered, is_doubtful)
    return RoundedRanking(columns, by_column, positives, misordered, is_doubtful)


def _offsets(width: int, length: int) -> Array:
    return np.arange(width + 1) * length


@kernel
def _pack_rounded(scores: Array, labels: Array, flip: int, keys: Out) -> None:
    """Write each row's rounded key. `flip` is that of the float32 encoding."""
    for i in range(len(keys)):
        bits = float32(scores[i]).view(uint32)
        twos_complement = uint32(SIGN - bits) if bits & SIGN else bits
        ordered = uint32(twos_complement ^ uint32(flip))
        keys[i] = uint32(ordered & ~ONE) | uint32(labels[i])


@kernel
def _survey_sorted(keys: Array, positives: Out, misordered: Out, is_doubtful: Out) -> None:
    """For each row of `keys`: its positives, the pairs whose negative comes first, and whether a positive is tied."""
    length = uint64(keys.shape[1])
    for column in range(len(keys)):
        own = keys[column]
        found = uint32(own[0] & ONE)
        positions = tied = uint32(0)
        for i in range(uint64(1), length):
            label = uint32(own[i] & ONE)
            is_tied = uint32(own[i] ^ own[uint64(i) - uint64(1)]) <= ONE
            found = uint32(found + label)
            positions = uint32(positions + uint32(uint32(i) * label))
            tied = uint32(tied | uint32(label & uint32(is_tied)))  # positives stand last in a tie
        positives[column] = found
        misordered[column] = int64(positions) - int64(found) * (int64(found) - 1) // 2
        is_doubtful[column] = tied != 0
