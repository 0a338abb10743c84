"""The ROC areas of small groups and their variances, from all pairs, which SIMD compares sooner than it sorts."""

from typing import Any, NamedTuple

import numpy as np
from numpy import int32, int64, uint64

from fastmetrics import threads, tuning
from fastmetrics.data.columns import Columns
from fastmetrics.engine.arithmetic import share
from fastmetrics.engine.compiled.compiler import Out, helper, kernel
from fastmetrics.engine.compiled.grouping import GroupSort, sides_in_groups
from fastmetrics.engine.values import PlacementSums
from fastmetrics.typing import Array

STRIDE = 32  # scores that one turn of a SIMD loop takes; it would take a remainder one by one
FEW = 12  # scores that are sooner taken so


class SmallGroups(NamedTuple):
    """The scores by group, with each group's positives first."""

    scores: Array
    starts: Array
    totals: Array
    stricter_sign: int
    """1 if a higher score is the stricter, and else -1."""

    def roc_areas(self) -> Array:
        wins = np.empty(len(self.totals), np.int64)

        def compare(some: slice) -> None:
            _net_wins_by_group(self.scores, self.starts[2 * some.start :], wins[some])

        threads.run(compare, self._tasks())
        return share(self._pairs() + self.stricter_sign * wins, 2 * self._pairs())

    def placement_sums(self) -> PlacementSums:
        wins, squares = np.empty_like(self.totals), np.empty(self.totals.shape)

        def compare(some: slice) -> None:
            starts = self.starts[2 * some.start :]
            _net_wins_by_class(self.scores, starts, wins[some].ravel(), squares[some].ravel())

        threads.run(compare, self._tasks())
        return PlacementSums(self._pairs()[:, None] - self.stricter_sign * wins, squares)

    def _pairs(self) -> Array:
        return self.totals[:, 0] * self.totals[:, 1]

    def _tasks(self) -> list[slice]:
        return threads.slices(len(self.totals), len(self.scores))


def as_small_groups(columns: Columns, codes: Array, groups: int) -> SmallGroups | None:
    """`None` for weights, for few rows, and where the pairs are too many."""
    rows = len(codes)
    most_rows = 8 * tuning.MOST_PAIRS_PER_ROW * groups  # larger groups have too many pairs, unless a class is rare
    if columns.weights is not None or not tuning.PAIRED_ROWS <= rows <= most_rows:
        return None
    by_class = GroupSort(sides_in_groups(codes, columns.labels), 2 * groups)
    totals = by_class.sizes.astype(np.int64).reshape(groups, 2)
    if totals[:, 0] @ totals[:, 1] > tuning.MOST_PAIRS_PER_ROW * rows:
        return None
    bits, _ = by_class.moved(columns.scores.view(columns.scale.word))
    stricter_sign = 1 if columns.scale.direction == "higher" else -1
    return SmallGroups(bits.view(columns.scores.dtype), by_class.starts, totals, stricter_sign)


@kernel
def _net_wins_by_group(scores: Array, starts: Array, wins: Out) -> None:
    """For each group, the pairs whose positive has the higher score, less those whose negative has.

    The scores stand by group with its positives first, and each class begins at one of the `starts`.
    """
    for group in range(len(wins)):
        start, middle, stop = uint64(starts[2 * group]), uint64(starts[2 * group + 1]), uint64(starts[2 * group + 2])
        if middle - start <= stop - middle:
            wins[group] = _net_wins(scores, start, middle, middle, stop)
        else:
            wins[group] = -_net_wins(scores, middle, stop, start, middle)


@kernel
def _net_wins_by_class(scores: Array, starts: Array, sums: Out, squares: Out) -> None:
    """Each row has net wins over the other class of its group. For each class: their sum, and their centred squares."""
    for own in range(len(sums)):
        start, stop = uint64(starts[own]), uint64(starts[own + 1])
        others_start, others_stop = uint64(starts[own ^ 1]), uint64(starts[(own ^ 1) + 1])
        read = scores_to_read(scores, others_start, others_stop)
        first = total = int64(0)
        squared = 0.0
        for row in range(start, stop):
            wins = _net_wins_of(scores[row], scores, others_start, others_stop, read)
            first = wins if row == start else first  # about one of the values, the squares hardly cancel
            total += wins - first
            squared += float((wins - first) * (wins - first))
        rows = int64(stop - start)
        sums[own] = total + rows * first
        squares[own] = squared - float(total) * (total / rows) if rows else 0.0


@helper
def _net_wins(scores: Array, start: Any, stop: Any, others_start: Any, others_stop: Any) -> Any:
    read = scores_to_read(scores, others_start, others_stop)
    total = int64(0)
    for row in range(start, stop):
        total += _net_wins_of(scores[row], scores, others_start, others_stop, read)
    return total


@helper
def scores_to_read(scores: Array, start: Any, stop: Any) -> Any:
    """Those of a class, and mostly some after them, which do not count."""
    length = stop - start
    padded = (length + uint64(STRIDE - 1)) // uint64(STRIDE) * uint64(STRIDE)
    return padded if length > FEW and start + padded <= len(scores) else length


@helper
def _net_wins_of(score: Any, scores: Array, start: Any, stop: Any, read: Any) -> Any:
    wins = int32(0)
    for i in range(read):
        other = scores[start + i]
        sign = int32(int32(score > other) - int32(score < other))
        wins = int32(wins + (sign if int32(i) < int32(stop - start) else int32(0)))
    return int64(wins)
