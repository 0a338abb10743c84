"""Curves whose rows already stand together, such as a batch of a matrix's columns."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics import tuning
from fastmetrics.changeover import shortcut, taken_over
from fastmetrics.data.batches import Batch
from fastmetrics.data.columns import Columns
from fastmetrics.engine.plain import areas_of_blocks, cut_runs, rank_segments
from fastmetrics.engine.values import Areas, Blocks, Runs
from fastmetrics.samples.rows import RowSample, cells_by_owner
from fastmetrics.samples.sample import Loss
from fastmetrics.samples.steps import Cells
from fastmetrics.samples.whole import Whole, losses_of_rows
from fastmetrics.typing import Array

if TYPE_CHECKING:
    from fastmetrics.engine.compiled.rare import Slots
    from fastmetrics.engine.compiled.short_columns import RoundedRanking


class Segments(RowSample):
    """Curve `c` has the rows from `offsets[c]` up to `offsets[c + 1]`, which may be none."""

    def __init__(self, columns: Columns, offsets: Array, threshold: Any = 0.5) -> None:
        super().__init__(columns, len(offsets) - 1, threshold)
        self.offsets = offsets
        self._totals: Array | None = None

    @functools.cached_property
    def owners(self) -> Array:  # type: ignore[override]
        return np.arange(self.size, dtype=np.uint32).repeat(np.diff(self.offsets))

    def _cut(self) -> Blocks:
        return cut_runs(rank_segments(self.columns, self.offsets))

    def _rank_numbered(self) -> tuple[Runs, Array]:
        numbers = np.arange(len(self.columns.labels), dtype=np.uint32)
        runs = rank_segments(self.columns._replace(weights=numbers), self.offsets)  # which travel as weights do
        rows, weights = runs.weights, self.columns.weights
        assert rows is not None
        return runs._replace(weights=None if weights is None else weights[rows]), rows

    def slots(self) -> "Slots | None":
        return self._slots if self._blocks is None else None

    @functools.cached_property
    def _slots(self) -> "Slots | None":
        from fastmetrics.engine.compiled.rare import count_around

        return count_around(True, self.columns, self.offsets)

    @functools.cached_property
    def _rounded(self) -> "RoundedRanking | None":
        """Asked for only while the rows are unsorted."""
        from fastmetrics.engine.compiled.short_columns import rank_rounded

        ranking = rank_rounded(self.columns, self.offsets) if self._slots is None else None
        if ranking is not None:
            self._totals = ranking.totals()
        return ranking

    @property
    def _is_unsorted(self) -> bool:
        return self._areas is None and self._blocks is None

    def areas(self) -> Areas:
        if self._is_unsorted:
            self._areas = shortcut(self._areas_without_sort, super().areas)
        return super().areas()

    def _areas_without_sort(self) -> Areas | None:
        if self._slots is None:
            return None if self._rounded is None else self._rounded.areas()
        self._totals = self._slots.blocks.totals
        return areas_of_blocks(self._slots.blocks)

    def roc_area(self) -> Array:
        return shortcut(self._rounded_roc_area, super().roc_area)

    def _rounded_roc_area(self) -> Array | None:
        return self._rounded.roc_area() if self._is_unsorted and self._rounded is not None else None

    def totals(self) -> Array:
        if self._blocks is not None:
            return self._blocks.totals
        if self._totals is None:
            self._totals = self._count(self.columns.labels)[[0, 2]].T  # as TP and TN of the labels themselves
        return self._totals

    def cells_at(self, threshold: Any) -> Cells:
        owners = self.owners if np.ndim(threshold) else self.offsets
        return self.cells_of_calls(self.scale.called_by_owner(self.columns.scores, threshold, owners))

    def cells_of_calls(self, calls: Array) -> Cells:
        return Cells.of(*self._count(calls))

    def total_loss(self, loss: Loss) -> Array:
        return np.bincount(self.owners, losses_of_rows(self.columns, loss), self.size)

    def _count(self, calls: Array) -> Array:
        cells = np.empty((4, self.size), np.float64 if self.is_weighted else np.int64)
        _count_cells(calls, self.columns.labels, self.columns.weights, self.offsets, cells)
        return cells


@taken_over("segments")
def _count_cells(calls: Array, labels: Array, weights: Array | None, offsets: Array, cells: Array) -> None:
    """TP, FP, TN and FN of each segment, in the rows of `cells`."""
    size = len(offsets) - 1
    cells[:] = cells_by_owner(calls, labels, weights, np.arange(size).repeat(np.diff(offsets)), size)


def sample_of(batch: Batch) -> RowSample:
    """A column that fills a batch alone is long enough for the ways of one large data set."""
    if len(batch.offsets) == 2 and batch.offsets[1] >= tuning.TASK_ROWS:
        return Whole(batch.cells, np.asarray(batch.threshold).item())
    return Segments(batch.cells, batch.offsets, batch.threshold)
