"""`Columns` to `Ranking`: the one sort. `kernels/keys.py` defines ordered bits, keys and the sign boundary."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.data.columns import Columns
from fastmetrics.data.scores import Scale
from fastmetrics.engine.sorting import GroupSort, sort_rows, sort_segments
from fastmetrics.kernels import grouping, hash_count
from fastmetrics.kernels.compiler import Array

MOST_DISTINCT_IN_SAMPLE = 0.92  # a sample from `TALLY_SCORES` scores or fewer has more repeats than this leaves


class Ranking(NamedTuple):
    """Sorted keys, strictest score first. In a tie the negatives stand before the positives."""

    keys: Array
    sign_boundary: int
    """Where the top bit of the ordered bits turns to 1. Keys lack that bit, so they rise on each side separately."""
    scale: Scale
    weights: Array | None = None
    """Each key's weight, where the rows have any."""
    rows: Array | None = None
    """Each key's row number, where it was asked for."""

    def parts(self) -> list[slice]:
        """The keys as tasks for threads. None is empty, parts a tie or spans the sign boundary."""
        edges = {0, self.sign_boundary, len(self.keys)}
        for task in threads.slices(len(self.keys))[1:]:
            side = int(task.start >= self.sign_boundary)
            edges.add(self._end_of_tie(self.keys[task.start], side))
        return [slice(start, stop) for start, stop in pairwise(sorted(edges))]

    def called(self, threshold: float) -> int:
        """How many keys the threshold calls positive."""
        cutoff = self.scale.cutoff(threshold)
        if cutoff is None:
            return 0
        ordered_bits = self.scale.ordered_bits(np.array([cutoff])).item()
        side, lower_bits = divmod(ordered_bits, self.scale.top_bit)
        return self._end_of_tie(self.scale.word(lower_bits << 1), side)

    def _end_of_tie(self, key: Any, side: int) -> int:
        """The position after all keys whose score is this key's or stricter."""
        start, stop = (self.sign_boundary, len(self.keys)) if side else (0, self.sign_boundary)
        as_positive = key | 1
        return start + int(self.keys[start:stop].searchsorted(as_positive, "right"))


def rank(columns: Columns) -> Ranking:
    """Rank the rows with their weights. Rows with few distinct scores are counted first."""
    if columns.weights is None and len(columns.scores) >= tuning.TASK_ROWS:
        columns = _tallied(columns) or columns
    keys, sign_boundary, weights = _sorted(columns, columns.weights)
    return Ranking(keys, sign_boundary, columns.scale, weights=weights)


def rank_rows(columns: Columns) -> Ranking:
    """A ranking with one key per row, and each key's row number. The weights are left out."""
    keys, sign_boundary, rows = _sorted(columns, np.arange(len(columns.scores), dtype=np.uint32))
    return Ranking(keys, sign_boundary, columns.scale, rows=rows)


class Runs(NamedTuple):
    """Several rankings end to end. Ranking `r` starts at `edges[2 * r]`, and changes sign at `edges[2 * r + 1]`."""

    keys: Array
    edges: Array
    scale: Scale
    weights: Array | None = None


def rank_segments(columns: Columns, offsets: Array) -> Runs:
    """A ranking for each run of rows between two offsets."""
    keys = np.empty(len(columns.scores), columns.scale.word)
    weights = None if columns.weights is None else np.empty_like(columns.weights)
    edges = sort_segments(columns, offsets, columns.weights, keys, weights)
    return Runs(keys, edges, columns.scale, weights)


def rank_in_groups(columns: Columns, codes: Array, groups: int) -> Runs:
    """A ranking for each group, from one sort of all the rows. `codes` number the groups from 0."""
    codes = codes.astype(np.uint32, copy=False)
    if columns.weights is not None:
        return rank_numbered(columns, codes, groups)[0]
    keys, sign_boundary, sorted_codes = _sorted(columns, codes)
    assert sorted_codes is not None
    return _part_by_group(Ranking(keys, sign_boundary, columns.scale), sorted_codes, groups)[0]


def rank_numbered(columns: Columns, codes: Array | None, groups: int) -> tuple[Runs, Array]:
    """The same, and each key's row number. Without `codes`, all rows are one group."""
    ranking = rank_rows(columns)
    rows = ranking.rows
    assert rows is not None
    if codes is None:
        runs = Runs(ranking.keys, np.array([0, ranking.sign_boundary, len(rows)]), columns.scale)
    else:
        runs, rows = _part_by_group(ranking, gathered(codes.astype(np.uint32, copy=False), rows), groups)
        assert rows is not None
    weights = None if columns.weights is None else gathered(columns.weights, rows)
    return runs._replace(weights=weights), rows


def gathered(values: Array, rows: Array) -> Array:
    """`values[rows]`, on threads and without widening the row numbers first."""
    found = np.empty(len(rows), values.dtype)
    values = np.ascontiguousarray(values)
    threads.run(lambda some: grouping.gather(values, rows[some], found[some]), threads.slices(len(rows)))
    return found


def _part_by_group(ranking: Ranking, codes: Array, groups: int) -> tuple[Runs, Array | None]:
    """`codes` are those of the sorted keys. Their row numbers, if they have any, move with them."""
    by_group = GroupSort(codes, groups, split=ranking.sign_boundary)
    edges = np.empty(2 * groups + 1, np.int64)
    edges[::2] = by_group.starts
    edges[1::2] = by_group.starts[:-1] + by_group.sizes_before_split
    keys, rows = by_group.moved(ranking.keys, ranking.rows)
    return Runs(keys, edges, ranking.scale), rows


def _sorted(columns: Columns, payload: Array | None) -> tuple[Array, int, Array | None]:
    """The sorted keys, their sign boundary, and the payload in their order."""
    keys = np.empty(len(columns.scores), columns.scale.word)
    moved = None if payload is None else np.empty_like(payload)
    sign_boundary = sort_rows(columns, payload, keys, moved)
    return keys, sign_boundary, moved


def _tallied(columns: Columns) -> Columns | None:
    """One row per score and label with its count as the weight; `None` if too many scores are distinct."""
    scale = columns.scale
    bits = columns.scores.view(scale.word)
    most = tuning.TALLY_SCORES
    if not has_many_repeats(bits[:: tally_stride(len(bits))]):
        return None

    def count(rows: slice) -> tuple[Array, Array, Array] | None:
        slots = np.zeros(hash_count.SLOTS, np.uint16)
        scores = np.zeros(most + 1, scale.word)
        counts = np.zeros(2 * len(scores), np.int64)
        if not hash_count.tally(bits[rows], columns.labels[rows], most, slots, scores, counts):
            return None
        (filled,) = counts.nonzero()
        return filled % 2 == 1, scores[filled // 2], counts[filled]

    parts = threads.run(count, threads.slices(len(bits)))
    if any(part is None for part in parts):
        return None
    labels, scores, counts = map(np.concatenate, zip(*filter(None, parts)))
    return columns._replace(labels=labels, scores=scores.view(scale.dtype), weights=counts)


def tally_stride(rows: int) -> int:
    """For a sample of about a quarter of `TALLY_SCORES`."""
    return (rows // tuning.TALLY_SCORES * 4) | 1


def has_many_repeats(sampled_bits: Array) -> bool:
    in_order = np.sort(sampled_bits)
    changes = int(np.count_nonzero(in_order[1:] != in_order[:-1]))
    return changes <= MOST_DISTINCT_IN_SAMPLE * len(sampled_bits)
