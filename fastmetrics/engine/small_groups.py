"""The ROC areas of small groups and what their variances need, without a sort of the scores."""

from typing import NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.data.columns import Columns
from fastmetrics.engine.areas import share
from fastmetrics.engine.sorting import GroupSort, sides_in_groups
from fastmetrics.kernels import small_groups
from fastmetrics.kernels.compiler import Array


class PlacementSums(NamedTuple):
    """By group and class, of DeLong's placements as `placements.py` defines them."""

    sums: Array
    squares: Array
    """About their mean."""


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
            small_groups.net_wins(self.scores, self.starts[2 * some.start :], wins[some])

        threads.run(compare, self._tasks())
        return share(self._pairs() + self.stricter_sign * wins, 2 * self._pairs())

    def placement_sums(self) -> PlacementSums:
        wins, squares = np.empty_like(self.totals), np.empty(self.totals.shape)

        def compare(some: slice) -> None:
            starts = self.starts[2 * some.start :]
            small_groups.net_wins_by_class(self.scores, starts, wins[some].ravel(), squares[some].ravel())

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
