"""The rows of each class in buckets of neighbouring scores: a coarse curve from one pass, with no sort."""

from typing import NamedTuple

import numpy as np

from fastmetrics import threads
from fastmetrics.data.columns import Columns
from fastmetrics.engine.compiled.buckets import STRIP, histogram_by_class, select_rows
from fastmetrics.engine.compiled.partition import Grid, changed_error, lay_grid
from fastmetrics.typing import Array

MOST_BUCKETS = 4096  # their counts fit the L1 cache


class Histogram(NamedTuple):
    """Of rows without weights. Buckets stand strictest first, and may be empty."""

    columns: Columns
    grid: Grid
    tasks: list[slice]
    by_task: Array
    """The positives and the negatives of each task's rows in each bucket."""

    @property
    def totals(self) -> Array:
        """The positives and the negatives in each bucket."""
        return self.by_task.sum(axis=0, dtype=np.int64)

    def rows_in(self, first: int, last: int) -> Columns:
        """The rows of the buckets from `first` to `last`."""
        scale = self.columns.scale
        bits = self.columns.scores.view(scale.word)

        def select(task: int) -> Array:
            rows = self.tasks[task]
            found = np.empty(self.by_task[task, first : last + 1].sum(), np.int64)
            buckets = np.empty(STRIP, scale.word)
            size = select_rows(bits[rows], scale.encoding, self.grid.bounds, first, last, buckets, found)
            if size != len(found):
                raise changed_error()
            return found + rows.start

        return self.columns.take(np.concatenate(threads.run(select, range(len(self.tasks)))))


def histogram_of(columns: Columns) -> Histogram:
    """Count the rows, which must have no weights."""
    scale = columns.scale
    bits = columns.scores.view(scale.word)
    grid = lay_grid(columns.scores, scale, MOST_BUCKETS)
    tasks = threads.slices(len(bits))

    def count(rows: slice) -> Array:
        sizes = np.zeros(2 * grid.buckets, np.uint32)
        buckets = np.empty(STRIP, scale.word)
        histogram_by_class(bits[rows], columns.labels[rows], scale.encoding, grid.bounds, buckets, sizes)
        return sizes.reshape(-1, 2)[:, ::-1]  # positives first

    return Histogram(columns, grid, tasks, np.array(threads.run(count, tasks)))
