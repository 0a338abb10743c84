"""`Columns` to `Ranking`: the one sort. `kernels/split.py` defines places, keys and halves."""

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.inputs.columns import Columns, are_plain
from fastmetrics.inputs.scores import Scale, scale_for
from fastmetrics.kernels import split
from fastmetrics.kernels.compiler import Array

SAMPLES_PER_RANGE = 512
MOST_RANGES = 64
SMALL_SCALES = {size: scale_for(np.dtype(f"f{size}"), "higher", None) for size in (4, 8)}


class Ranking(NamedTuple):
    """Sorted keys, strictest score first. In a tie the negatives stand before the positives."""

    keys: Array
    load: Array | None
    """What each row carried through the sort: its weight, or its row number."""
    ranges: list[slice]
    """The ranges of scores that were sorted apart. No tie spans two."""
    half: int
    """Where the second half of the places starts."""
    scale: Scale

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
    return None if half < 0 else Ranking(keys, None, _sort_halves(keys, None, half), half, scale)


def rank_rows(columns: Columns) -> Ranking:
    """A ranking with one key per row, whose load is the row's number."""
    scale, rows = columns.scale, len(columns.scores)
    if scale.dtype.itemsize > 4 or rows >= tuning.DEAL_ROWS:
        return sort_rows(columns, np.arange(rows, dtype=np.int64))
    # With the row's number inside the key there is nothing to deal or fetch.
    suffixed, keys = np.empty(rows, np.uint64), np.empty(rows, np.uint32)
    split.suffix_rows(columns.scores.view(np.uint32), columns.labels, scale.code, suffixed)
    _sort_in_parts(suffixed)
    half = int(suffixed.searchsorted(np.uint64(1 << 63)))
    split.strip_rows(suffixed, keys)
    return Ranking(keys, suffixed.view(np.int64), _halves(half, rows), half, scale)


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
    keys, rows, _, half, _ = rank_rows(columns)
    rises, ranks = np.append(False, keys[1:] ^ keys[:-1] > 1), np.empty(len(keys), np.uint32)
    rises[half : half + 1] = True
    ranks[rows] = rises.cumsum(dtype=np.uint32)
    return ranks


def sort_rows(columns: Columns, load: Array | None) -> Ranking:
    scale, rows = columns.scale, len(columns.scores)
    keys = np.empty(rows, scale.word)
    carried, loaded = (None, None) if load is None else (load.view(np.uint64), np.empty(rows, np.uint64))
    if rows < (tuning.DEAL_ROWS if load is None else 2 * tuning.TASK_ROWS):
        half = split.deal_halves(columns.scores.view(scale.word), columns.labels, scale.code, carried, keys, loaded)
        ranges = _sort_halves(keys, loaded, half)
    else:
        ranges, half = _deal_ranges(columns, carried, keys, loaded)
        threads.run(partial(_sort_range, keys, loaded), sorted(ranges, key=lambda part: part.start - part.stop))
    return Ranking(keys, None if load is None or loaded is None else loaded.view(load.dtype), ranges, half, scale)


def _halves(half: int, rows: int) -> list[slice]:
    return [slice(0, half), slice(half, rows)] if 0 < half < rows else [slice(0, rows)]


def _sort_halves(keys: Array, load: Array | None, half: int) -> list[slice]:
    ranges = _halves(half, len(keys))
    for part in ranges:
        if load is None:
            _sort_in_parts(keys[part])
        else:
            _sort_range(keys, load, part)
    return ranges


def _sort_in_parts(keys: Array, workers: int = 0) -> None:
    """Halve at the median until each thread (by default, of them all) has a part."""
    if len(keys) < 2 * tuning.TASK_ROWS or (workers := workers or threads.thread_count()) == 1:
        keys.sort()
    else:
        keys.partition(len(keys) // 2)
        threads.run(partial(_sort_in_parts, workers=(workers + 1) // 2), np.split(keys, [len(keys) // 2]))


def _sort_range(keys: Array, load: Array | None, part: slice) -> None:
    if load is None:
        keys[part].sort()
    else:
        _sort_loaded(keys[part], load[part])


def _sort_loaded(keys: Array, load: Array) -> None:
    """Sort values with their positions inside, which is many times faster than `argsort`."""
    numbered = np.empty(len(keys), np.uint64)
    low, width, cut = split.number_keys(keys, numbered)
    numbered.sort()
    split.follow_numbers(numbered, keys.dtype.type(low), int(width), keys.copy() if cut else None, keys, load)
    if cut and not split.mend_order(keys, load):
        order = keys.argsort(kind="stable")
        keys[:], load[:] = keys[order], load[order]


def _pivots(columns: Columns, loaded: bool) -> Array:
    """The places at which ranges start: quantiles of a sample, and the start of the second half.

    A poor sample costs balance, never correctness.
    """
    scale, rows = columns.scale, len(columns.scores)
    wanted = max(tuning.LOADED_RANGES if loaded else tuning.RANGES, min(2 * threads.thread_count(), MOST_RANGES))
    wanted += -wanted % 4
    sample = np.sort(columns.scores[:: rows // (wanted * SAMPLES_PER_RANGE) | 1])
    quantiles = scale.places(sample[np.arange(1, wanted) * len(sample) // wanted])
    return np.sort(np.append(quantiles, scale.word(scale.top)))


def _deal_ranges(columns: Columns, load: Array | None, keys: Array, loaded: Array | None) -> tuple[list[slice], int]:
    """Each task counts its rows per range, and then writes them to a stretch of its own inside each range."""
    scale = columns.scale
    bits, tasks = columns.scores.view(scale.word), threads.slices(len(keys))
    pivots = _pivots(columns, load is not None)

    def count(rows: slice) -> Array:
        past = np.zeros(len(pivots), np.uint64)
        split.count_past(bits[rows], scale.code, pivots, np.empty(split.STRIP, scale.word), past)
        return -np.diff(past.astype(np.int64), prepend=rows.stop - rows.start, append=0)

    sizes = np.stack(threads.run(count, tasks), axis=1)
    starts = sizes.cumsum().reshape(sizes.shape) - sizes

    def deal(task: int) -> None:
        rows, scratch = tasks[task], np.empty((2, split.STRIP), scale.word)
        source = bits[rows], columns.labels[rows], scale.code, None if load is None else load[rows]
        split.deal_ranges(*source, pivots, scratch, starts[:, task].astype(np.uint64), keys, loaded)

    threads.run(deal, range(len(tasks)))
    second = pivots.searchsorted(scale.word(scale.top), "right")
    edges = sorted({*starts[:, 0].tolist(), len(keys)})
    return [slice(*ends) for ends in pairwise(edges)], int(starts[second, 0])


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
