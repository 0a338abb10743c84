"""Sorts a partition of evenly spread keys, without a payload, in one scatter and with no count before it.

Its range is cut into buckets of equal width that expect `FILL` keys each. A bucket is a column in a *tile*: a table
that `network.py` sorts with SIMD. Keys that tie or cluster overfill a bucket, and their partition is left as it was.
"""

from typing import Any

from numpy import float32, int32, right_shift, uint32, uint64

from fastmetrics.kernels.compiler import Array, Out, helper, kernel, prefetch
from fastmetrics.kernels.eights import EIGHT, advance, advance_eight, eight_from, whole_eights
from fastmetrics.kernels.network import DEPTH, LANES, MOST_SPAN, insert, sort_columns
from fastmetrics.kernels.radix_sort import bit_length, extremes

ZERO = uint64(0)
ONE = uint64(1)
FILL = 16  # then one bucket in 45 is deeper than the network sorts
TILE_DEPTH = 50  # an odd number of cache lines, so that the tiles spread over the cache's sets
TILE = TILE_DEPTH * LANES
MOST_INSERTED = 16  # past one key in so many, inserting those below the network's depth costs too much
DENSE_SPAN = 2  # keys that span less than so many times their number are sooner counted
SKIPPED = 3  # partitions after two crowded ones in a row, since ties seldom stop there
STRIP = 512
STEP_BITS = uint64(24)  # what a float32 holds exactly


@helper
def tiles_for(rows: int) -> int:
    return rows // (FILL * LANES) + 1


def table_length(rows: int) -> int:
    """A bucket that overflows runs on through the later tiles, so there is room for all rows below the last."""
    return tiles_for(rows) * TILE + rows * LANES


@kernel
def sort_partitions(keys: Out, edges: Array, longest: int, table: Out, cursors: Out, strip: Out, is_left: Out) -> None:
    """Sort the partitions between two edges, of up to `longest` rows. Flags those that are left unsorted."""
    crowded_in_a_row = 0
    for index in range(len(edges) - 1):
        part = keys[edges[index] : edges[index + 1]]
        is_left[index] = len(part) > 1
        if not 1 < len(part) <= longest:
            continue
        if crowded_in_a_row >= 2:
            crowded_in_a_row = crowded_in_a_row + 1 if crowded_in_a_row <= SKIPPED else 1
            continue
        low, high = extremes(part, ZERO, uint64(len(part)))
        if not uint64(DENSE_SPAN * len(part)) <= high - low <= uint64(MOST_SPAN):
            is_left[index] = low < high
            continue
        buckets = uint64(tiles_for(len(part)) * LANES)
        _scatter(part, low, high, buckets, table, cursors, strip)
        if _cursors_to_starts(cursors, buckets, len(part)):
            _gather(part, low, buckets, table, cursors)
            is_left[index] = False
            crowded_in_a_row = 0
        else:
            crowded_in_a_row += 1


@helper
def _top_of(bucket: Any) -> Any:
    """Where a bucket's column begins in the table."""
    return bucket // uint64(LANES) * uint64(TILE) + bucket % uint64(LANES)


@helper
def _scatter(keys: Array, low: Any, high: Any, buckets: Any, table: Out, cursors: Out, strip: Out) -> None:
    word = keys.dtype.type
    for bucket in range(buckets):
        cursors[bucket] = _top_of(uint64(bucket))
    span_bits = bit_length(high - low)
    shift = span_bits - STEP_BITS if span_bits > STEP_BITS else ZERO
    buckets_per_step = float32((buckets - 0.5) / (((high - low) >> shift) + 1.0))  # the half is for rounding
    length = uint64(len(keys))
    for start in range(ZERO, length, uint64(STRIP)):
        rows = length - start if length - start < uint64(STRIP) else uint64(STRIP)
        for i in range(rows):
            steps = right_shift(word(keys[start + i] - word(low)), word(shift))
            strip[i] = int32(float32(int32(steps)) * buckets_per_step)
        for first in range(ZERO, whole_eights(rows), EIGHT):
            row = uint64(start + first)
            prefetch(keys, row + length)  # the next partition
            for place in advance_eight(cursors, eight_from(strip, first), uint64(LANES)):
                table[place] = keys[row]
                row += ONE
        for i in range(whole_eights(rows), rows):
            table[advance(cursors, strip[i], uint64(LANES))] = keys[start + i]


@helper
def _cursors_to_starts(cursors: Out, buckets: Any, rows: int) -> bool:
    """Replace each cursor by where its bucket starts among the sorted keys. False if the buckets are too crowded."""
    deepest = inserted = uint32(0)
    for bucket in range(buckets):
        size = uint32(uint32(cursors[bucket] - uint32(_top_of(uint64(bucket)))) // uint32(LANES))
        cursors[bucket] = size
        deepest = size if size > deepest else deepest
        inserted = uint32(inserted + (uint32(size - uint32(DEPTH)) if size > uint32(DEPTH) else uint32(0)))
    reached = ZERO
    for bucket in range(buckets + ONE):
        size = cursors[bucket]
        cursors[bucket] = reached
        reached += size
    return bool(deepest <= TILE_DEPTH and inserted <= rows // MOST_INSERTED)


@helper
def _gather(keys: Out, low: Any, buckets: Any, table: Out, starts: Array) -> None:
    """Write the buckets back in order. Near the end, the network's padding would run into the next partition."""
    for first in range(ZERO, buckets, uint64(LANES)):
        sorted_depth = ZERO
        if starts[first + uint64(LANES - 1)] + DEPTH <= len(keys):
            sort_columns(table, _top_of(first), low, starts, first, keys)
            sorted_depth = uint64(DEPTH)
        for bucket in range(first, first + uint64(LANES)):
            start = uint64(starts[bucket])
            for depth in range(sorted_depth, starts[bucket + ONE] - start):
                keys[start + depth] = table[_top_of(uint64(bucket)) + depth * uint64(LANES)]
                insert(keys, start, start + depth)
