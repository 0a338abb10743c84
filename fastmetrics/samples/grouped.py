"""Many groups of rows at once. One sort serves them all."""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics.changeover import shortcut
from fastmetrics.data.columns import Columns
from fastmetrics.engine.arithmetic import share
from fastmetrics.engine.plain import cut_runs, rank_in_groups, sides_in_groups
from fastmetrics.engine.values import Blocks, PlacementSums
from fastmetrics.samples.queries import Queries
from fastmetrics.samples.rows import RowSample, cells_by_owner
from fastmetrics.samples.sample import Loss, Result
from fastmetrics.samples.steps import Cells
from fastmetrics.samples.whole import losses_of_rows
from fastmetrics.typing import Array

if TYPE_CHECKING:
    from fastmetrics.engine.compiled.small_groups import SmallGroups


class Grouped(RowSample):
    """`codes` number the `size` groups from 0. A group may have no rows."""

    owners: Array

    def __init__(self, columns: Columns, codes: Array, size: int, threshold: Any = 0.5) -> None:
        super().__init__(columns, size, threshold)
        self.owners = codes
        self._totals: Array | None = None
        self._may_skip_sort = True

    def _cut(self) -> Blocks:
        return cut_runs(rank_in_groups(self.columns, self.owners, self.size))

    @functools.cached_property
    def queries(self) -> Queries:
        """Each group as a ranked list."""
        return Queries(self.columns, self.owners, self.size, functools.partial(Grouped, size=self.size))

    def totals(self) -> Array:
        if self._blocks is not None:
            return self._blocks.totals
        if self._totals is None:
            sides = sides_in_groups(self.owners, self.columns.labels)
            totals = np.bincount(sides, self.columns.weights, 2 * self.size).reshape(-1, 2)
            self._totals = totals if self.is_weighted else totals.astype(np.int64, copy=False)
        return self._totals

    def together(self, computations: Sequence[Callable[[], Result]]) -> list[Result]:
        self._may_skip_sort = len(computations) == 1  # another metric would most likely need the sort after all
        return super().together(computations)

    def roc_area(self) -> Array:
        return shortcut(self._roc_area_of_pairs, super().roc_area)

    def _roc_area_of_pairs(self) -> Array | None:
        small = self._as_small_groups()
        return None if small is None else small.roc_areas()

    def _as_small_groups(self) -> "SmallGroups | None":
        from fastmetrics.engine.compiled.small_groups import as_small_groups

        if not self._may_skip_sort or self._blocks is not None:
            return None
        small = as_small_groups(self.columns, self.owners, self.size)
        if small is not None:
            self._totals = small.totals
        return small

    def cells_at(self, threshold: Any) -> Cells:
        return self.cells_of_calls(self.scale.called_by_owner(self.columns.scores, threshold, self.owners))

    def cells_of_calls(self, calls: Array) -> Cells:
        return Cells.of(*cells_by_owner(calls, self.columns.labels, self.columns.weights, self.owners, self.size))

    def total_loss(self, loss: Loss) -> Array:
        return np.bincount(self.owners, losses_of_rows(self.columns, loss), self.size)


class NumberedGroups(Grouped):
    """Groups whose sorted keys remember their rows, as influence values need them."""

    def _cut(self) -> Blocks:
        return self.numbered()[0]

    @functools.cached_property
    def placement_sums(self) -> PlacementSums | None:
        """All that an AUC's variance needs of independent rows, if it is found sooner without the sort."""
        return shortcut(self._placement_sums_of_pairs, self._sort_instead)

    def _sort_instead(self) -> None:
        self.blocks()

    def _placement_sums_of_pairs(self) -> PlacementSums | None:
        small = self._as_small_groups() if self.columns.clusters is None else None
        return None if small is None else small.placement_sums()

    def roc_area(self) -> Array:
        if self.placement_sums is None:
            return self.areas().roc
        positives, negatives = self.totals().T
        return share(self.placement_sums.sums[:, 1], 2 * positives * negatives)
