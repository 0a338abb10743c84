"""`Columns` to `Ranking`: the one sort. `kernels/split.py` defines places, keys and halves."""

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.dealing import deal
from fastmetrics.inputs.columns import Columns, are_plain
from fastmetrics.inputs.scores import Scale, scale_for
from fastmetrics.kernels import radix, split
from fastmetrics.kernels.compiler import Array

SMALL_SCALES = {size: scale_for(np.dtype(f"f{size}"), "higher", None) for size in (4, 8)}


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
        parts = []
        for start, stop in ((0, self.half), (self.half, len(self.keys))):
            keys = self.keys[start:stop]
            ends = {
                int(keys.searchsorted(keys[task.stop - 1] | 1, "right"))
                for task in threads.slices(len(keys))
                if len(keys)
            }
            parts += [slice(start + first, start + last) for first, last in pairwise([0, *sorted(ends)])]
        return parts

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
    return sort_rows(columns, columns.weights)


def rank_small(labels: Any, scores: Any) -> Ranking | None:
    """`rank(read_columns(labels, scores))` with less overhead, for small and plain input. `None` for any other."""
    if not are_plain(labels, scores) or len(labels) >= tuning.TASK_ROWS:
        return None
    scale = SMALL_SCALES[scores.itemsize]
    keys = np.empty(len(labels), scale.word)
    half = split.screen_and_deal(labels, scores, scale.code, keys)
    if half < 0:
        return None
    _sort_halves(keys, half)
    return Ranking(keys, None, half, scale)


def rank_rows(columns: Columns) -> Ranking:
    """A ranking with one key per row, whose load is the row's number."""
    return sort_rows(columns, np.arange(len(columns.scores), dtype=np.uint32))


def rank_in_groups(columns: Columns, codes: Array) -> tuple[Ranking, Array]:
    """One key per row, by group and then by score, and the groups' offsets. The keys no longer tell the scores."""
    scores, scale = columns.scores, columns.scale
    if scores.itemsize > 4:  # no room beside the group's number, but there is for the score's rank
        scores, scale = _dense_ranks(columns), scale_for(np.dtype(np.uint32), "lower", None)
    combined = np.empty(len(scores), np.uint64)
    split.prefix_groups(scores.view(np.uint32), scale.code, codes.astype(np.uint32, copy=False), combined)
    ranking = sort_rows(Columns(columns.labels, combined, scale_for(combined.dtype, "lower", None)), columns.weights)
    first_keys = np.arange((ranking.keys[-1] >> 33) + 1, dtype=np.uint64) << 33
    return ranking, np.append(ranking.keys.searchsorted(first_keys), len(scores))


def _dense_ranks(columns: Columns) -> Array:
    keys, rows, half, _ = rank_rows(columns)
    rises, ranks = np.append(False, keys[1:] ^ keys[:-1] > 1), np.empty(len(keys), np.uint32)
    rises[half : half + 1] = True
    ranks[rows] = rises.cumsum(dtype=np.uint32)
    return ranks


def sort_rows(columns: Columns, load: Array | None) -> Ranking:
    scale, rows = columns.scale, len(columns.scores)
    keys, loaded = np.empty(rows, scale.word), None if load is None else np.empty_like(load)
    if rows >= (tuning.DEAL_BYTES // keys.itemsize if load is None else 2 * tuning.TASK_ROWS):
        edges, half = deal(columns, load, keys, loaded)
        tasks = threads.slices(len(edges) - 1, rows)
        threads.run(lambda some: _sort_ranges(keys, loaded, edges[some.start : some.stop + 1]), tasks)
    else:
        half = split.deal_halves(columns.scores.view(scale.word), columns.labels, scale.code, load, keys, loaded)
        if loaded is None:
            _sort_halves(keys, half)
        else:
            _sort_ranges(keys, loaded, np.array([0, half, rows]))
    return Ranking(keys, loaded, half, scale)


def _sort_halves(keys: Array, half: int) -> None:
    if 0 < half < len(keys):
        _sort_in_parts(keys[:half])
        _sort_in_parts(keys[half:])
    else:
        _sort_in_parts(keys)


def _sort_ranges(keys: Array, load: Array | None, edges: Array) -> None:
    """Ranges too long for the cache go to NumPy, which needs no spare memory but can carry no load."""
    lengths = np.diff(edges)
    room = int(lengths.max() if load is not None else min(lengths.max(), tuning.CACHED_ROWS))
    spare_load = None if load is None else np.empty(room, load.dtype)
    radix.sort_ranges(keys, load, edges, np.empty(radix.COUNTS, np.uint32), np.empty(room, keys.dtype), spare_load)
    for long in np.flatnonzero(lengths > room):
        _sort_in_parts(keys[edges[long] : edges[long + 1]])


def _sort_in_parts(keys: Array, workers: int = 0) -> None:
    """Halve at the median until each thread (by default, of them all) has a part."""
    if len(keys) < 2 * tuning.TASK_ROWS or (workers := workers or threads.thread_count()) == 1:
        keys.sort()
    else:
        keys.partition(len(keys) // 2)
        threads.run(partial(_sort_in_parts, workers=(workers + 1) // 2), np.split(keys, [len(keys) // 2]))


def _tallied(columns: Columns) -> Columns | None:
    """One row per score and label with its count as the weight; `None` if too many scores are distinct."""
    scale = columns.scale
    bits, most = columns.scores.view(scale.word), tuning.TALLY_SCORES

    def count(rows: slice) -> tuple[Array, Array, Array] | None:
        seen, counts = np.zeros(most + 1, scale.word), np.zeros(2 * most + 2, np.int64)
        if not split.tally(bits[rows], columns.labels[rows], most, np.zeros(16 * most, np.uint16), seen, counts):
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
