"""The areas of many short columns of floats, from rounded keys that one call of NumPy's sort puts in order.

These keys are half as wide as a float64's and have no sign boundary. The areas depend only on where the positives
stand, so they are exact unless a positive is tied. The few columns with such a tie are *doubtful*, and sorted in full.
"""

from typing import NamedTuple

import numpy as np

from fastmetrics import tuning
from fastmetrics.data.columns import Columns
from fastmetrics.data.scores import scale_for
from fastmetrics.engine import auc
from fastmetrics.engine.areas import Areas, areas_of_blocks, share
from fastmetrics.engine.blocks import cut_runs
from fastmetrics.engine.ranking import Runs, rank_segments
from fastmetrics.kernels.compiler import Array
from fastmetrics.kernels.short_columns import pack_rounded, survey_sorted

KEY_SCALE = scale_for(np.dtype(np.uint32), "lower", None)
FEW_DOUBTFUL = 6  # columns, which are sooner sorted one by one
TRIED_COLUMNS = 8  # if most of the first few are doubtful, the scores have real ties and rounding would be wasted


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
            roc[column] = auc.roc_area(self.columns.take(slice(column * length, (column + 1) * length))).area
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
    pack_rounded(columns.scores, columns.labels, int(flip), keys)
    by_column = keys.reshape(-1, length)
    by_column.sort(axis=1)
    positives, misordered = np.empty((2, len(by_column)), np.int64)
    is_doubtful = np.empty(len(by_column), bool)
    survey_sorted(by_column, positives, misordered, is_doubtful)
    return RoundedRanking(columns, by_column, positives, misordered, is_doubtful)


def _offsets(width: int, length: int) -> Array:
    return np.arange(width + 1) * length
