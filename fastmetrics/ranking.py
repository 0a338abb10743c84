"""`Columns` to `Ranking`: the one sort. `kernels/split.py` defines places, keys and halves."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.inputs.columns import Columns, are_plain
from fastmetrics.inputs.scores import Scale, scale_for
from fastmetrics.kernels import hashing, radix, split
from fastmetrics.kernels.compiler import Array
from fastmetrics.sorting import sort_halves, sort_rows

RANKS = scale_for(np.dtype(np.uint32), "lower", None)
PLAIN_SCALES = {size: scale_for(np.dtype(f"f{size}"), "higher", None) for size in (4, 8)}


class Ranking(NamedTuple):
    """Sorted keys, strictest score first. In a tie the negatives stand before the positives."""

    keys: Array
    load: Array | None
    """What each row carried through the sort: its weight, or its row number."""
    half: int
    """Where the second half of the places starts."""
    scale: Scale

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
    return _ranking(columns, columns.weights)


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
    return Ranking(keys, None, half, scale)


def rank_rows(columns: Columns) -> Ranking:
    """A ranking with one key per row, whose load is the row's number."""
    return _ranking(columns, np.arange(len(columns.scores), dtype=np.uint32))


def rank_in_groups(columns: Columns, codes: Array) -> tuple[Ranking, Array]:
    """One key per row, by group and then by score, and the groups' offsets. The keys no longer tell the scores."""
    codes, weights = codes.astype(np.uint32, copy=False), columns.weights
    keys, load, half, _ = _ranking(columns, codes) if weights is None else rank_rows(columns)
    assert load is not None
    if weights is not None:
        load, weights = codes[load], weights[load]
    offsets, ranks = np.zeros(int(codes.max()) + 2, np.int64), np.empty(len(keys), np.uint32)
    regrouped = None if weights is None else np.empty_like(weights)
    radix.regroup(keys, half, load, weights, offsets, ranks, regrouped)
    return Ranking(ranks, regrouped, len(ranks), RANKS), offsets


def _ranking(columns: Columns, load: Array | None) -> Ranking:
    keys, loaded = np.empty(len(columns.scores), columns.scale.word), None if load is None else np.empty_like(load)
    return Ranking(keys, loaded, sort_rows(columns, load, keys, loaded), columns.scale)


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
