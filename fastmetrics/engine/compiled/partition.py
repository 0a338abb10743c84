"""Scatters the keys of a large input into partitions that fit the cache, so that each can be sorted alone.

A sample lays a fine grid of buckets over the scores. A histogram counts the rows in each bucket, and neighbouring
buckets are joined into partitions of even size. A poor sample costs balance, never correctness.
"""

import mmap
from typing import NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.data.chunks import Chunks
from fastmetrics.data.scores import Scale
from fastmetrics.engine.compiled.buckets import DECOYS, STRIP, histogram, scatter
from fastmetrics.errors import InputError
from fastmetrics.typing import Array

SAMPLE_ROWS = 2048
MOST_PARTITIONS = 512  # each is a stream of writes, and more of them fall out of the cache
SHORTER_WITH_PAYLOAD = 4  # times, so that the radix sort's writes stay in the L1 cache
BUCKETS_PER_PARTITION = 16
OUTLIERS = 128  # one sampled score in this many, at each end, does not stretch the grid


class Grid(NamedTuple):
    """Buckets of equal width in ordered bits. Scores beyond the grid fall in its end buckets.

    Each side of the sign boundary has a run of its own, since floats spend most bit patterns on the tiny magnitudes
    in between.
    """

    bounds: Array
    """For kernels, as signed: the shift from ordered bits to leading bits, then their range on each side."""
    first_side_buckets: int
    buckets: int


def partition(
    chunks: Chunks, payload: Array | None, keys: Array, moved: Array | None, destinations: Array | None = None
) -> tuple[Array, int]:
    """Fill `keys`, `moved` with their payload, and `destinations` with where each row went.

    Returns the partitions' edges, and the sign boundary among them.
    """
    scale = chunks.scale
    tasks = threads.slices(len(keys))
    are_keys_alone = moved is None and destinations is None
    wanted_rows = tuning.PARTITION_ROWS if are_keys_alone else tuning.PARTITION_ROWS // SHORTER_WITH_PAYLOAD + 1
    partitions = min(chunks.rows // wanted_rows + 1, MOST_PARTITIONS)
    partition_rows = chunks.rows // partitions + 1
    sample = chunks.every(chunks.rows // SAMPLE_ROWS | 1).first()
    grid = lay_grid(sample.scores, scale, partitions * BUCKETS_PER_PARTITION)

    def count(rows: slice) -> Array:
        _touch_pages(keys[rows])
        if moved is not None:
            _touch_pages(moved[rows])
        return _bucket_sizes(chunks, grid, rows)

    sizes_by_task = np.array(threads.run(count, tasks))
    partition_of = _join_buckets(sizes_by_task.sum(axis=0, dtype=np.uint32), partition_rows, grid.first_side_buckets)
    starts, stops = _stretches(sizes_by_task, partition_of)

    def write(task: int) -> None:
        scratch = np.empty((2, STRIP), scale.word)
        cursors = starts[task].astype(np.uint32)
        for rows, labels, scores in chunks.within(tasks[task]):
            bits = scores.view(scale.word)
            carried, noted = (None if each is None else each[rows] for each in (payload, destinations))
            layout = grid.bounds, partition_of
            scatter(bits, labels, scale.encoding, carried, *layout, scratch, cursors, keys, moved, noted)
        if not np.array_equal(cursors, stops[task]):
            raise changed_error()

    threads.run(write, range(len(tasks)))
    edges = np.append(starts[0], len(keys))
    sign_boundary = int(edges[partition_of[grid.first_side_buckets]])
    return edges, sign_boundary


def _bucket_sizes(chunks: Chunks, grid: Grid, rows: slice) -> Array:
    """How many of these rows fall in each bucket."""
    scale = chunks.scale
    sizes = np.zeros(grid.buckets + DECOYS, np.uint32)
    scratch = np.empty(STRIP, scale.word)
    for _, _, scores in chunks.within(rows):
        histogram(scores.view(scale.word), scale.encoding, grid.bounds, scratch, sizes)
    return sizes[: grid.buckets]


def _touch_pages(array: Array) -> None:
    """Threads that scatter into fresh memory all fault on the same huge pages, and each clears a copy of its own."""
    array[:: mmap.PAGESIZE // array.itemsize] = 0


def changed_error() -> InputError:
    """The error for two passes over the scores that disagree."""
    return InputError(
        "The scores changed while they were being read. Pass a copy, or stop the thread that writes them."
    )


def lay_grid(scores: Array, scale: Scale, most_buckets: int) -> Grid:
    """About `most_buckets` or fewer, over the scores that a sample finds."""
    stride = (len(scores) // SAMPLE_ROWS) | 1  # odd, lest it follow a pattern in the rows
    sample = np.sort(scale.ordered_bits(scores[::stride]))
    distinct = sample[np.append(True, sample[1:] != sample[:-1])]
    sign_boundary = distinct.searchsorted(scale.word(scale.top_bit))
    first_low, first_high = _trimmed_ends(distinct[:sign_boundary])
    second_low, second_high = _trimmed_ends(distinct[sign_boundary:])

    span = (first_high - first_low) + (second_high - second_low)
    shift = (span // most_buckets).bit_length()
    first_side_buckets = (first_high >> shift) - (first_low >> shift) + 1
    second_side_buckets = (second_high >> shift) - (second_low >> shift) + 1
    leading_bits = [end >> shift for end in (first_low, first_high, second_low, second_high)]
    bounds = np.array([shift, *leading_bits], scale.word)
    return Grid(bounds.view(f"i{bounds.itemsize}"), first_side_buckets, first_side_buckets + second_side_buckets)


def _trimmed_ends(sample: Array) -> tuple[int, int]:
    if len(sample) == 0:
        return 0, 0
    outliers = len(sample) // OUTLIERS
    return int(sample[outliers]), int(sample[-1 - outliers])


def _join_buckets(sizes: Array, partition_rows: int, first_side_buckets: int) -> Array:
    """Each bucket's partition. An oversized bucket stands alone, and no partition spans the sign boundary."""
    partitions_filled = sizes.cumsum() // partition_rows
    fills_one = partitions_filled[1:] > partitions_filled[:-1]
    follows_oversized = sizes[:-1] > partition_rows
    starts_partition = np.append(False, fills_one | follows_oversized)
    starts_partition[first_side_buckets] = True
    return starts_partition.cumsum(dtype=np.uint16)


def _stretches(sizes_by_task: Array, partition_of: Array) -> tuple[Array, Array]:
    """Where each task starts and stops writing in each partition. Tasks follow in order, so the sort is stable."""
    first_buckets = np.flatnonzero(np.diff(partition_of, prepend=-1))
    lengths = np.add.reduceat(sizes_by_task, first_buckets, axis=1, dtype=np.uint32)
    by_partition = lengths.T
    stops = by_partition.cumsum(dtype=np.int64).reshape(by_partition.shape).T
    return stops - lengths, stops
