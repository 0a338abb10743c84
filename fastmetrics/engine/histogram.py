"""The rows of each class in buckets of neighbouring scores: a coarse curve from one pass, with no sort."""

from typing import NamedTuple

import numpy as np

from fastmetrics import threads
from fastmetrics.engine.partition import changed_error, lay_grid
from fastmetrics.inputs.columns import Columns
from fastmetrics.kernels import split
from fastmetrics.kernels.compiler import Array

MOST_BUCKETS = 4096  # their counts fit the L1 cache


class Histogram(NamedTuple):
    """Of rows without weights. Buckets stand strictest first, and may be empty."""

    columns: Columns
    grid: Array
    tasks: list[slice]
    by_task: Array
    """The positives and the negatives of each task's rows in each bucket."""

    @property
    def totals(self) -> Array:
        """The positives and the negatives in each bucket."""
        return self.by_task.sum(axis=0, dtype=np.int64)

    def rows_in(self, first: int, last: int) -> Columns:
        """The rows of the buckets from `first` to `last`."""
        labels, scale = self.columns.labels, self.columns.scale
        bits = self.columns.scores.view(scale.word)

        def select(task: int) -> Array:
            rows = self.tasks[task]
            found = np.empty(self.by_task[task, first : last + 1].sum(), np.int64)
            keys, buckets = np.empty((2, split.STRIP), scale.word)
            size = split.select_rows(bits[rows], labels[rows], scale.code, self.grid, first, last, keys, buckets, found)
            if size != len(found):
                raise changed_error()
            return found + rows.start

        return self.columns.take(np.concatenate(threads.run(select, range(len(self.tasks)))))


def histogram_of(columns: Columns) -> Histogram:
    scale = columns.scale
    bits = columns.scores.view(scale.word)
    grid, in_first_half, in_second_half = lay_grid(columns, MOST_BUCKETS)
    tasks = threads.slices(len(bits))

    def count(rows: slice) -> Array:
        sizes = np.zeros(2 * (in_first_half + in_second_half), np.uint32)
        keys, buckets = np.empty((2, split.STRIP), scale.word)
        split.count_by_class(bits[rows], columns.labels[rows], scale.code, grid, keys, buckets, sizes)
        return sizes.reshape(-1, 2)[:, ::-1]

    return Histogram(columns, grid, tasks, np.array(threads.run(count, tasks)))
