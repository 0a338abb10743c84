"""The ROC area of many 64-bit scores. Without sorted keys, each score crosses from memory twice and to it once."""

from typing import NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.data.chunks import Chunks
from fastmetrics.engine.areas import join_pairs, roc_area_of_pairs
from fastmetrics.engine.partition import Grid, bucket_sizes, join_buckets, plan_partitions
from fastmetrics.engine.ranking import changes_of_score
from fastmetrics.engine.sorting import FEW_LEFT, sort_alone
from fastmetrics.kernels import piles as kernels
from fastmetrics.kernels.buckets import STRIP
from fastmetrics.kernels.compiler import Array
from fastmetrics.kernels.level_index import WINDOW
from fastmetrics.kernels.piles import PAGE
from fastmetrics.kernels.unweighted_areas import misordered_pairs

MOST_PARTITIONS = 128  # each is two streams of writes
SAMPLED_PER_PARTITION = 16  # rows at the least, so that the sizes vary by no more than about a quarter
OVERSIZED = 4  # times a partition's rows, in one bucket
MOST_OVERSIZED = 1 / 16  # of the rows; such buckets may have to be sorted in a copy
ROWS_PER_SPARE_LEVEL = 8  # at the least, since each task leaves a page of each pile unfinished


class Piles(NamedTuple):
    """`kernels/piles.py` explains these. The last two have a row for each task."""

    levels: Array
    earlier: Array
    cursors: Array
    full_pages: Array


def is_worth_piling(scores: Array, rows: int) -> bool:
    return scores.itemsize == 8 and rows >= tuning.PILED_ROWS


def roc_area_from_piles(chunks: Chunks) -> tuple[float, int, int] | None:
    """The ROC area, the positives and the negatives of unweighted rows; `None` for ties, clusters or a NaN."""
    grid, partition_rows = plan_partitions(chunks, tuning.PARTITION_ROWS, MOST_PARTITIONS)
    stride = tuning.PARTITION_ROWS // SAMPLED_PER_PARTITION | 1
    sample = chunks.every(stride)
    if _rows_per_score(sample.scores[0], stride) > WINDOW:
        return None
    expected = bucket_sizes(sample, grid) * np.int64(stride)
    if expected[expected > OVERSIZED * partition_rows].sum() > MOST_OVERSIZED * chunks.rows:
        return None
    piles = _deal(chunks, grid, join_buckets(expected, partition_rows, grid.first_side_buckets))
    if piles is None:
        return None
    sizes = (piles.full_pages * PAGE + piles.cursors % PAGE).sum(axis=0, dtype=np.int64).reshape(-1, 2)
    counts = zip(sizes[:, 1].tolist(), _misordered(piles, sizes).tolist())
    return roc_area_of_pairs(*join_pairs(sizes.sum(axis=1).tolist(), counts), chunks.rows)


def _rows_per_score(sample: Array, stride: int) -> float:
    """About how many rows tie with each. Any of a sampled row's equals is sampled too with a chance of 1 / `stride`."""
    repeats = len(sample) - 1 - changes_of_score(sample)
    return 1 + 2 * repeats * stride / len(sample)


def _deal(chunks: Chunks, grid: Grid, partition_of: Array) -> Piles | None:
    count = 2 * (int(partition_of[-1]) + 1)
    most_tasks = chunks.rows // (ROWS_PER_SPARE_LEVEL * count * PAGE)
    tasks = threads.slices(chunks.rows, min(chunks.rows, most_tasks * tuning.TASK_ROWS))
    first_pages = np.cumsum([0] + [(rows.stop - rows.start) // PAGE + count for rows in tasks])
    cursors = (PAGE * (first_pages[:-1, None] + np.arange(count))).astype(np.uint32)
    levels = np.empty(first_pages[-1] * PAGE, np.int64)
    piles = Piles(levels, np.zeros(first_pages[-1], np.uint32), cursors, np.zeros_like(cursors))

    def deal(task: int) -> bool:
        layout = chunks.scale.encoding, grid.bounds, partition_of, np.empty((2, STRIP), np.uint64)
        own = piles.levels, piles.earlier, piles.cursors[task], piles.full_pages[task]
        free = int(first_pages[task]) + count
        for _, labels, scores in chunks.within(tasks[task]):
            free, has_nan = kernels.deal(scores, labels, *layout, *own, free)
            if has_nan:
                return False
        return True

    return piles if all(threads.run(deal, range(len(tasks)))) else None


def _misordered(piles: Piles, sizes: Array) -> Array:
    """Twice the misordered pairs inside each partition, given its negatives and its positives."""
    misordered = np.zeros(len(sizes), np.int64)
    mixed = np.flatnonzero(sizes.all(axis=1))

    def count(some: slice) -> None:
        own = mixed[some]
        smaller = sizes[own].min(axis=1)
        longest = max(int(smaller.max(initial=0, where=smaller <= tuning.INDEXED_ROWS)), PAGE)
        pages = np.empty((sizes[own].max(initial=0) // PAGE + len(piles.cursors) + 1, 2), np.int64)
        collected, indexed = np.empty((2, longest + WINDOW), np.int64)
        entries, buckets = np.empty((2, longest + WINDOW), np.uint32)
        scratch = pages, collected[:longest], indexed, entries, buckets
        kernels.misordered_in_partitions(*piles, sizes, own, *scratch, misordered)
        left = own[misordered[own] == kernels.LEFT]
        are_few_left = sizes[left].sum() <= FEW_LEFT * sizes[own].sum()
        for partition in left.tolist():
            keys = _keys_of(partition, piles, sizes, pages)
            sort_alone(keys, slice(None), may_use_radix=not are_few_left)
            _, misordered[partition] = misordered_pairs(keys)

    threads.run(count, threads.slices(len(mixed), int(sizes.sum())))
    return misordered


def _keys_of(partition: int, piles: Piles, sizes: Array, pages: Array) -> Array:
    negatives = sizes[partition, 0]
    levels = np.empty(sizes[partition].sum(), np.int64)
    kernels.collect(*piles, 2 * partition, pages, levels[:negatives])
    kernels.collect(*piles, 2 * partition + 1, pages, levels[negatives:])
    keys = levels.view(np.uint64)
    keys <<= 1
    keys[negatives:] |= 1
    return keys
