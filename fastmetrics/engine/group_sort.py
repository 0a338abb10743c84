"""A stable counting sort of rows by their group."""

from itertools import pairwise

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.kernels import grouping
from fastmetrics.kernels.compiler import Array


class GroupSort:
    """Counts the rows of each group at once, and moves them on request. `codes` number the groups from 0.

    `split` is a row before which the caller wants to know how many rows each group has.
    """

    def __init__(self, codes: Array, groups: int, split: int = 0) -> None:
        self._codes = codes
        self._tasks = tasks = _tasks(len(codes), groups, split)
        self._sizes = sizes = np.zeros((len(tasks), groups), np.uint32)
        threads.run(lambda task: grouping.histogram(codes[tasks[task]], sizes[task]), range(len(tasks)), len(codes))
        self.sizes = sizes.sum(axis=0, dtype=np.uint32)
        self.sizes_before_split = sizes[: sum(task.stop <= split for task in tasks)].sum(axis=0, dtype=np.uint32)
        self.starts = np.zeros(groups + 1, np.uint32)
        """Where each group begins among the moved rows, and last where they end."""
        self.sizes.cumsum(out=self.starts[1:])

    def moved(self, keys: Array, rows: Array | None = None) -> tuple[Array, Array | None]:
        """The keys by group, and their row numbers if they have any."""
        cursors = np.empty_like(self._sizes)
        cursors[:1] = self.starts[:-1]
        for task in range(1, len(cursors)):  # within a group the tasks follow in order, so the sort is stable
            np.add(cursors[task - 1], self._sizes[task - 1], out=cursors[task])
        moved_keys = np.empty_like(keys)
        moved_rows = None if rows is None else np.empty_like(rows)

        def scatter(task: int) -> None:
            some = self._tasks[task]
            its_rows = None if rows is None else rows[some]
            places = np.empty(grouping.STRIP, np.uint32)
            grouping.scatter(keys[some], self._codes[some], its_rows, cursors[task], places, moved_keys, moved_rows)

        threads.run(scatter, range(len(self._tasks)), len(keys))
        return moved_keys, moved_rows


def sides_in_groups(codes: Array, first_side: Array) -> Array:
    """Parts each group in two, as by class: twice each row's code, and one more unless it is on the first side."""
    codes, first_side = np.ascontiguousarray(codes, np.uint32), np.ascontiguousarray(first_side)
    sides = np.empty(len(codes), np.uint32)
    tasks = threads.slices(len(codes))
    threads.run(lambda rows: grouping.number_sides(codes[rows], first_side[rows], sides[rows]), tasks)
    return sides


def _tasks(length: int, groups: int, split: int) -> list[slice]:
    """None spans the split. Each has a cursor for every group, so many groups allow only few tasks."""
    parts = max(min(threads.thread_count(), length // tuning.TASK_ROWS, length // (2 * groups + 1)), 1)
    cuts = {length * part // parts for part in range(parts + 1)} | {split}
    return [slice(start, stop) for start, stop in pairwise(sorted(cuts))]
