"""Numbers groups, and parts sorted keys by group, keeping their order."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy import add, int64, uint32, uint64

from fastmetrics import threads, tuning
from fastmetrics.engine.compiled.compiler import Out, kernel
from fastmetrics.engine.compiled.eights import advance, count_each
from fastmetrics.engine.compiled.hints import prefetch
from fastmetrics.engine.values import Ranking, Runs
from fastmetrics.typing import Array

ONE = uint64(1)
STRIP = 64
BISECTED_AT_ONCE = 1024
PAIRS_AHEAD = 256
ROWS_AHEAD = uint64(48)  # how early a row's value is prefetched


def part_by_group(ranking: Ranking, codes: Array, groups: int) -> tuple[Runs, Array | None]:
    by_group = GroupSort(codes, groups, split=ranking.sign_boundary)
    edges = np.empty(2 * groups + 1, np.int64)
    edges[::2] = by_group.starts
    edges[1::2] = by_group.starts[:-1] + by_group.sizes_before_split
    keys, rows = by_group.moved(ranking.keys, ranking.rows)
    return Runs(keys, edges, ranking.scale), rows


class GroupSort:
    """A stable counting sort by group. It counts the rows of each at once, and moves them on request.

    `codes` number the groups from 0. `split` is a row before which the caller wants to know each group's rows.
    """

    def __init__(self, codes: Array, groups: int, split: int = 0) -> None:
        self._codes = codes
        self._tasks = tasks = _group_tasks(len(codes), groups, split)
        self._sizes = sizes = np.zeros((len(tasks), groups), np.uint32)
        threads.run(lambda task: _histogram(codes[tasks[task]], sizes[task]), range(len(tasks)), len(codes))
        self.sizes = sizes.sum(axis=0, dtype=np.uint32)
        self.sizes_before_split = sizes[: sum(task.stop <= split for task in tasks)].sum(axis=0, dtype=np.uint32)
        self.starts = np.zeros(groups + 1, np.uint32)
        """Where each group begins among the moved rows, and last where they end."""
        self.sizes.cumsum(out=self.starts[1:])

    def moved(self, keys: Array, rows: Array | None = None) -> tuple[Array, Array | None]:
        """The keys by group, and their row numbers if they have any."""
        cursors = self._cursors()
        moved_keys = np.empty_like(keys)
        moved_rows = None if rows is None else np.empty_like(rows)

        def scatter(task: int) -> None:
            some = self._tasks[task]
            its_rows = None if rows is None else rows[some]
            places = np.empty(STRIP, np.uint32)
            _scatter(keys[some], self._codes[some], its_rows, cursors[task], places, moved_keys, moved_rows)

        threads.run(scatter, range(len(self._tasks)), len(keys))
        return moved_keys, moved_rows

    def moved_back(self, moved: Array) -> Array:
        cursors, keys = self._cursors(), np.empty_like(moved)

        def fetch(task: int) -> None:
            some = self._tasks[task]
            _fetch_in_turn(moved, self._codes[some], cursors[task].copy(), keys[some])

        threads.run(fetch, range(len(self._tasks)), len(keys))
        return keys

    def _cursors(self) -> Array:
        """Where each task's first row of each group stands."""
        cursors = np.empty_like(self._sizes)
        cursors[:1] = self.starts[:-1]
        for task in range(1, len(cursors)):  # within a group the tasks follow in order, so the sort is stable
            np.add(cursors[task - 1], self._sizes[task - 1], out=cursors[task])
        return cursors


def sides_in_groups(codes: Array, first_side: Array) -> Array:
    codes, first_side = np.ascontiguousarray(codes, np.uint32), np.ascontiguousarray(first_side)
    sides = np.empty(len(codes), np.uint32)
    tasks = threads.slices(len(codes))
    threads.run(lambda rows: _number_sides(codes[rows], first_side[rows], sides[rows]), tasks)
    return sides


def _group_tasks(length: int, groups: int, split: int) -> list[slice]:
    """None spans the split. Each has a cursor for every group, so many groups allow only few tasks."""
    parts = max(min(threads.thread_count(), length // tuning.TASK_ROWS, length // (2 * groups + 1)), 1)
    cuts = {length * part // parts for part in range(parts + 1)} | {split}
    return [slice(start, stop) for start, stop in pairwise(sorted(cuts))]


def gathered(values: Array, rows: Array) -> Array:
    """On threads and without widening the row numbers first."""
    found = np.empty(len(rows), values.dtype)
    values = np.ascontiguousarray(values)
    threads.run(lambda some: gather(values, rows[some], found[some]), threads.slices(len(rows)))
    return found


def in_order_of_codes(arrays: list[Array], codes: Array, size: int) -> tuple[list[Array], Array]:
    by_code = GroupSort(codes.astype(np.uint32, copy=False), size)
    moved = [by_code.moved(_bits_of(array))[0].view(array.dtype) for array in arrays]
    return moved, by_code.sizes.astype(np.int64)


def _bits_of(array: Array) -> Array:
    """So that one kernel serves all types of a width."""
    return np.ascontiguousarray(array).view(f"u{array.itemsize}")


def as_before_sorting(values: Array, codes: Array, size: int) -> Array:
    return GroupSort(codes.astype(np.uint32, copy=False), size).moved_back(_bits_of(values)).view(values.dtype)


def ranges_of(keys: Array, pivots: Array) -> Array:
    ranges = np.zeros(len(keys), np.uint32)
    if len(pivots):
        keys = np.ascontiguousarray(keys)
        threads.run(lambda rows: _bisect(keys[rows], pivots, ranges[rows]), threads.slices(len(keys)))
    return ranges


@kernel
def _bisect(keys: Array, pivots: Array, ranges: Out) -> None:
    """A strip of rows takes each halving together and without a branch, so that none waits for its own last one."""
    for start in range(0, len(keys), BISECTED_AT_ONCE):
        strip, found = keys[start : start + BISECTED_AT_ONCE], ranges[start : start + BISECTED_AT_ONCE]
        left = uint32(len(pivots))
        while left:
            half = uint32((left + uint32(1)) >> uint32(1))
            for i in range(len(strip)):
                found[i] += uint32(pivots[uint64(found[i]) + uint64(half) - ONE] <= strip[i]) * half
            left = uint32(left - half)


def count_pairs(first: Array, second: Array, low: int, side: int) -> Array | None:
    counts = np.zeros(side * side, np.uint32)
    return counts if _count_in_square(first, second, low, side, counts) else None


@kernel
def _count_in_square(first: Array, second: Array, low: int, side: int, counts: Out) -> bool:
    for i in range(len(first)):
        prefetch(first, i + PAIRS_AHEAD)
        prefetch(second, i + PAIRS_AHEAD)
        row, column = uint64(int64(first[i]) - low), uint64(int64(second[i]) - low)
        if (row | column) >= uint64(side):
            return False
        counts[row * uint64(side) + column] += uint32(1)
    return True


@kernel
def mark_keys(keys: Array, low: Any, present: Out, offsets: Out) -> bool:
    for i in range(len(keys)):
        offset = uint64(int64(keys[i]) - int64(low))
        if offset >= uint64(len(present)):
            return False
        offsets[i] = offset
        if not present[offset]:  # a write would take the cache line from the other threads
            present[offset] = True
    return True


@kernel
def _number_sides(groups: Array, is_first: Array, sides: Out) -> None:
    """Each group's first side gets one number, and its other side the next."""
    for i in range(len(groups)):
        sides[i] = add(groups[i], groups[i]) + uint32(1) - uint32(is_first[i])


@kernel
def _fetch_in_turn(moved: Array, groups: Array, cursors: Out, keys: Out) -> None:
    for i in range(len(groups)):
        place = advance(cursors, groups[i], ONE)
        prefetch(moved, place + ROWS_AHEAD)
        keys[i] = moved[place]


@kernel
def _histogram(groups: Array, sizes: Out) -> None:
    """Add each row to `sizes[group]`."""
    count_each(groups, len(groups), sizes)


@kernel
def _scatter(
    keys: Array,
    groups: Array,
    row_numbers: Array | None,
    cursors: Out,
    places: Out,
    grouped_keys: Out,
    grouped_rows: Out | None,
) -> None:
    """Write each key, and its row number, at the cursor of its group. `places` is scratch space for one strip.

    With many groups both the cursor and its place miss the cache, so each is fetched a strip before it is needed.
    """
    length = uint64(len(keys))
    strip = uint64(STRIP)
    for start in range(uint64(0), length, strip):
        rows = min(length - start, strip)
        for row in range(start + rows, min(start + rows + strip, length)):
            prefetch(cursors, groups[row])
        for i in range(rows):
            at = advance(cursors, groups[start + i], ONE)
            places[i] = at
            prefetch(grouped_keys, at)
            if grouped_rows is not None:
                prefetch(grouped_rows, at)
        for i in range(rows):
            grouped_keys[places[i]] = keys[start + i]
            if row_numbers is not None and grouped_rows is not None:
                grouped_rows[places[i]] = row_numbers[start + i]


@kernel
def gather(values: Array, rows: Array, gathered: Out) -> None:
    length = uint64(len(rows))
    for i in range(length):
        if i + ROWS_AHEAD < length:
            prefetch(values, rows[i + ROWS_AHEAD])
        gathered[i] = values[rows[i]]
