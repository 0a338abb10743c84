"""`Columns` to `Ranking`: the one sort. `kernels/split.py` defines places, keys and halves."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.engine.sorting import sort_halves, sort_rows
from fastmetrics.inputs.columns import Columns, are_plain
from fastmetrics.inputs.scores import Scale, scale_for
from fastmetrics.kernels import hashing, radix, split
from fastmetrics.kernels.compiler import Array

PLAIN_SCALES = {size: scale_for(np.dtype(f"f{size}"), "higher", None) for size in (4, 8)}


class Ranking(NamedTuple):
    """Sorted keys, strictest score first. In a tie the negatives stand before the positives."""

    keys: Array
    half: int
    """Where the second half of the places starts."""
    scale: Scale
    weights: Array | None = None
    """Each key's weight, where the rows have any."""
    rows: Array | None = None
    """Each key's row number, where it was asked for."""

    def parts(self) -> list[slice]:
        """The keys as tasks for threads. None is empty, parts a tie or spans both halves."""
        keys, half = self.keys, self.half
        edges = {0, half, len(keys)}
        for task in threads.slices(len(keys))[1:]:
            start, stop = (0, half) if task.start < half else (half, len(keys))
            edges.add(start + int(keys[start:stop].searchsorted(keys[task.start] | 1, "right")))
        return [slice(*ends) for ends in pairwise(sorted(edges))]

    def called(self, threshold: float) -> int:
        """How many keys the threshold calls positive."""
        cutoff = self.scale.cutoff(threshold)
        if cutoff is None:
            return 0
        second, place = divmod(self.scale.places(np.array([cutoff])).item(), self.scale.top)
        start, stop = (self.half, len(self.keys)) if second else (0, self.half)
        return start + int(self.keys[start:stop].searchsorted(self.scale.word(2 * place + 1), "right"))


def rank(columns: Columns) -> Ranking:
    """Rank the rows with their weights. Rows with few distinct scores are counted first."""
    if columns.weights is None and len(columns.scores) >= tuning.TASK_ROWS:
        columns = _tallied(columns) or columns
    keys, half, weights = _sorted(columns, columns.weights)
    return Ranking(keys, half, columns.scale, weights=weights)


def rank_plain(labels: Any, scores: Any) -> Ranking | None:
    """`rank(read_columns(labels, scores))` with the checks folded in, for few rows or few distinct scores.

    `None` for any other input, and for one that fails a check.
    """
    if not are_plain(labels, scores):
        return None
    scale = PLAIN_SCALES[scores.itemsize]
    if len(labels) >= tuning.TASK_ROWS:
        counted = _tallied(Columns(labels.view(bool), scores, scale)) if labels.itemsize == 1 else None
        if counted is None or labels.view(np.uint8).max() > 1 or np.isnan(counted.scores).any():
            return None
        return rank(counted)
    keys = np.empty(len(labels), scale.word)
    half = split.screen_and_deal(labels, scores, scale.code, keys)
    if half < 0:
        return None
    sort_halves(keys, half)
    return Ranking(keys, half, scale)


def rank_rows(columns: Columns) -> Ranking:
    """A ranking with one key per row, and each key's row number. The weights are left out."""
    keys, half, rows = _sorted(columns, np.arange(len(columns.scores), dtype=np.uint32))
    return Ranking(keys, half, columns.scale, rows=rows)


class Runs(NamedTuple):
    """Several rankings end to end. Ranking `r` starts at `edges[2 * r]`, and its second half at `edges[2 * r + 1]`."""

    keys: Array
    edges: Array
    scale: Scale
    weights: Array | None = None


def rank_in_groups(columns: Columns, codes: Array, groups: int) -> Runs:
    """A ranking for each group, from one sort of all the rows. `codes` number the groups from 0."""
    codes = codes.astype(np.uint32, copy=False)
    if columns.weights is None:
        keys, half, sorted_codes = _sorted(columns, codes)
        weights = None
    else:
        keys, half, _, _, rows = rank_rows(columns)
        sorted_codes = codes[rows]
        weights = columns.weights[rows]
    assert sorted_codes is not None
    grouped = Runs(
        keys=np.empty_like(keys),
        edges=np.empty(2 * groups + 1, np.int64),
        scale=columns.scale,
        weights=None if weights is None else np.empty_like(weights),
    )
    cursors = np.zeros(groups, np.uint32)
    radix.regroup(keys, half, sorted_codes, weights, cursors, grouped.edges, grouped.keys, grouped.weights)
    return grouped


def _sorted(columns: Columns, payload: Array | None) -> tuple[Array, int, Array | None]:
    """The sorted keys, where their second half starts, and the payload in their order."""
    keys = np.empty(len(columns.scores), columns.scale.word)
    carried = None if payload is None else np.empty_like(payload)
    half = sort_rows(columns, payload, keys, carried)
    return keys, half, carried


def _tallied(columns: Columns) -> Columns | None:
    """One row per score and label with its count as the weight; `None` if too many scores are distinct."""
    scale = columns.scale
    bits, most = columns.scores.view(scale.word), tuning.TALLY_SCORES

    def count(rows: slice) -> tuple[Array, Array, Array] | None:
        seen, counts = np.zeros(most + 1, scale.word), np.zeros(2 * most + 2, np.int64)
        if not hashing.tally(bits[rows], columns.labels[rows], most, np.zeros(hashing.SLOTS, np.uint16), seen, counts):
            return None
        (filled,) = counts.nonzero()
        return filled % 2 == 1, seen[filled // 2], counts[filled]

    sample = np.sort(bits[:: len(bits) // tuning.TALLY_SCORES * 4 | 1])
    if np.count_nonzero(sample[1:] != sample[:-1]) > 0.92 * len(sample):  # a sample of few scores has more repeats
        return None
    parts = threads.run(count, threads.slices(len(bits)))
    if any(part is None for part in parts):
        return None
    labels, seen, counts = map(np.concatenate, zip(*filter(None, parts)))
    return columns._replace(labels=labels, scores=seen.view(scale.dtype), weights=counts)
