"""Puts keys in order: by a bucket or a radix sort inside partitions that fit the cache, or by NumPy if quicker."""

from functools import partial
from itertools import pairwise

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.data.chunks import Chunks
from fastmetrics.data.columns import Columns
from fastmetrics.data.labels import UNSIGNED
from fastmetrics.data.scores import scale_for
from fastmetrics.engine.arithmetic import sort_on_threads
from fastmetrics.engine.compiled import bucket_sort, radix_sort
from fastmetrics.engine.compiled.compiler import has_lost_twins
from fastmetrics.engine.compiled.keys import CHANGED, pack, pack_segments
from fastmetrics.engine.compiled.partition import changed_error, partition
from fastmetrics.engine.plain import sort_each_side
from fastmetrics.engine.values import Runs, labels_of
from fastmetrics.typing import Array

FEW_LEFT = 0.4  # of a task's rows, as in the tails; NumPy sorts so few, to spare compiling the radix sort
MOST_DEPTH = 4  # partitions inside partitions, in case a sample keeps missing where the keys cluster


def pack_and_sort(columns: Columns, payload: Array | None) -> tuple[Array, int, Array | None]:
    keys = np.empty(len(columns.scores), columns.scale.word)
    moved = None if payload is None else np.empty_like(payload)
    sign_boundary = _sort_rows(columns, as_bits(payload), keys, as_bits(moved))
    return keys, sign_boundary, moved


def rank_segments(columns: Columns, offsets: Array) -> Runs:
    keys = np.empty(len(columns.scores), columns.scale.word)
    weights = None if columns.weights is None else np.empty_like(columns.weights)
    edges = _sort_segments(columns, offsets, as_bits(columns.weights), keys, as_bits(weights))
    return Runs(keys, edges, columns.scale, weights)


def as_bits(payload: Array | None) -> Array | None:
    """A payload is only moved, so one variant of each kernel serves all types of a width."""
    return None if payload is None else payload.view(UNSIGNED[payload.itemsize])


def _sort_rows(
    columns: Columns, payload: Array | None, keys: Array, moved: Array | None, depth_left: int = MOST_DEPTH
) -> int:
    """Fill `keys` in order, and `moved` with their payload. Returns the sign boundary."""
    if _is_worth_partitioning(keys, payload):
        if moved is None:
            return sort_chunks(Chunks.of(columns), keys)
        edges, sign_boundary = partition(Chunks.of(columns), payload, keys, moved)
        threads.run(partial(_sort_partitions, keys, moved, depth_left=depth_left - 1), _tasks(edges))
        return sign_boundary

    scale = columns.scale
    sign_boundary = pack(columns.scores.view(scale.word), columns.labels, scale.encoding, payload, keys, moved)
    if sign_boundary == CHANGED:
        raise changed_error()
    if moved is None:
        sort_each_side(keys, sign_boundary)
    else:
        _sort_partitions(keys, moved, np.array([0, sign_boundary, len(keys)]), depth_left=0)
    return sign_boundary


def sort_chunks(chunks: Chunks, keys: Array) -> int:
    """The same for rows that are worth partitioning, and have no payload."""
    edges, sign_boundary = partition(chunks, None, keys, None)
    threads.run(partial(_sort_narrow_partitions, keys), _tasks(edges))
    return sign_boundary


def _sort_segments(columns: Columns, offsets: Array, payload: Array | None, keys: Array, moved: Array | None) -> Array:
    """Fill `keys` with each segment of the rows in order, and `moved` with their payload. Returns their edges."""
    scale = columns.scale
    bits = columns.scores.view(scale.word)
    edges = np.zeros(2 * len(offsets) - 1, np.int64)
    if not len(bits):
        return edges
    if moved is None and np.diff(offsets).min() >= tuning.LONG_SEGMENT_ROWS:
        return _sort_long_segments(columns, offsets, keys)
    destination = moved
    if payload is not None and moved is not None and _is_all_on_first_side(columns):
        moved[:] = payload  # no row changes its place, and packing without a payload runs in SIMD lanes
        payload = destination = None
    if not pack_segments(bits, columns.labels, scale.encoding, payload, offsets, keys, destination, edges):
        raise changed_error()
    _sort_partitions(keys, moved, edges, depth_left=MOST_DEPTH)
    return edges


def _sort_long_segments(columns: Columns, offsets: Array, keys: Array) -> Array:
    edges = [0]
    for start, stop in pairwise(offsets.tolist()):
        sign_boundary = sort_chunks(Chunks.of(columns.take(slice(start, stop))), keys[start:stop])
        edges += [start + sign_boundary, stop]
    return np.array(edges)


def _is_all_on_first_side(columns: Columns) -> bool:
    scores, scale = columns.scores, columns.scale
    most_lenient = scores.min(keepdims=True) if scale.direction == "higher" else scores.max(keepdims=True)
    return scale.ordered_bits(most_lenient).item() < scale.top_bit


def _is_worth_partitioning(keys: Array, payload: Array | None) -> bool:
    if payload is None:
        return keys.nbytes >= tuning.NUMPY_SORT_BYTES
    return are_many_with_payload(len(keys))


def are_many_with_payload(rows: int) -> bool:
    """Whether so many rows are partitioned before they are sorted with a payload."""
    return rows >= 2 * min(tuning.TASK_ROWS, 2 * tuning.PARTITION_ROWS)


def _tasks(edges: Array) -> list[Array]:
    """The edges of runs of partitions with about equal rows, the longest first. An oversized one is a task alone."""
    even_stops = [task.stop for task in threads.slices(int(edges[-1]))]
    edge_after = edges.searchsorted(even_stops)
    edge_before = edges.searchsorted(even_stops, "right") - 1
    cuts = np.unique([0, *edge_before, *edge_after])
    tasks = [edges[first : last + 1] for first, last in pairwise(cuts)]
    return sorted(tasks, key=lambda task: task[-1] - task[0], reverse=True)


def sort_numbered(keys: Array, edges: Array) -> Array:
    """Sort each partition between two edges. Returns where each key stood."""
    places = np.arange(len(keys), dtype=np.uint32)
    _sort_partitions(keys, places, edges, depth_left=MOST_DEPTH - 1)
    return places


def _sort_narrow_partitions(keys: Array, edges: Array) -> None:
    """Each holds so narrow a range of the scores that its keys are most likely spread evenly."""
    if has_lost_twins():  # without its SIMD network, the bucket sort takes three times as long as the radix sort
        _sort_partitions(keys, None, edges, depth_left=0)
        return
    lengths = np.diff(edges)
    longest = int(lengths.max(initial=0, where=lengths <= tuning.BUCKETED_ROWS))
    table = np.empty(bucket_sort.table_length(longest), keys.dtype)
    cursors = np.empty(bucket_sort.tiles_for(longest) * bucket_sort.LANES + 1, np.uint32)
    strip = np.empty(bucket_sort.STRIP, np.uint32)
    is_left = np.empty(len(lengths), bool)
    bucket_sort.sort_partitions(keys, edges, longest, table, cursors, strip, is_left)
    are_few_left = lengths[is_left].sum() <= FEW_LEFT * lengths.sum()
    for index in np.flatnonzero(is_left):
        _sort_alone(keys, slice(edges[index], edges[index + 1]), may_use_radix=not are_few_left)


def _sort_partitions(keys: Array, payload: Array | None, edges: Array, depth_left: int) -> None:
    lengths = np.diff(edges)
    room = int(lengths.max())
    has_other_way = payload is None or depth_left > 0
    if has_other_way:
        room = min(room, tuning.CACHED_ROWS)
    counts = np.empty(radix_sort.COUNTS, np.uint32)
    spare = np.empty(room, keys.dtype)
    spare_payload = None if payload is None else np.empty(room, payload.dtype)
    radix_sort.sort_partitions(keys, payload, edges, counts, spare, spare_payload)

    for index in np.flatnonzero(lengths > room):
        oversized = slice(edges[index], edges[index + 1])
        if payload is None:
            _sort_alone(keys, oversized, may_use_radix=False)
        else:
            _sort_oversized_with_payload(keys[oversized], payload[oversized], depth_left)


def _sort_alone(all_keys: Array, part: slice, may_use_radix: bool) -> None:
    """Sort a partition that the kernels left. One too long for the cache takes at most a byte a row of spare memory."""
    keys = all_keys[part]
    low = keys.min()
    span = int(keys.max() - low) + 1
    most_counts = max(len(keys) // 4, bucket_sort.DENSE_SPAN * min(len(keys), tuning.BUCKETED_ROWS))
    if span <= most_counts:
        radix_sort.counting_sort(keys, low, np.zeros(span, np.uint32))
    elif may_use_radix and len(keys) <= tuning.CACHED_ROWS:
        _sort_partitions(keys, None, np.array([0, len(keys)]), depth_left=0)
    else:
        share_of_threads = round(threads.thread_count() * len(keys) / len(all_keys))
        sort_on_threads(keys, max(share_of_threads, 1))


def _sort_oversized_with_payload(keys: Array, payload: Array, depth_left: int) -> None:
    """NumPy could move a payload only by `argsort`, which is many times slower than partitioning again."""
    if int(keys.max() - keys.min()) < radix_sort.ONE_ROUND_SPAN:
        _sort_partitions(keys, payload, np.array([0, len(keys)]), depth_left=0)
        return
    # Unsigned scores that rise are their own ordered bits, so these rows pack into the same keys.
    rows = Columns(labels_of(keys), keys >> 1, scale_for(keys.dtype, "lower", None))
    _sort_rows(rows, payload.copy(), keys, payload, depth_left)
