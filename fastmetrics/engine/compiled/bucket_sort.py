"""Sorts a partition of evenly spread keys, without a payload, in one scatter and with no count before it.

Its range is cut into buckets of equal width that expect `FILL` keys each. A bucket is a column in a *tile*. Keys that
tie or cluster overfill a bucket, and their partition is left as it was.

A tile's columns are sorted at once, each in a SIMD lane, by Batcher's odd-even merge *network*. Numba cannot express
the transposition that this ends with, so `sort_columns` has a twin in LLVM's own vectors.
"""

from collections.abc import Callable
from typing import Any

from numpy import float32, int32, right_shift, uint32, uint64

from fastmetrics.engine.compiled.compiler import Out, emitted_by, helper, kernel
from fastmetrics.engine.compiled.eights import EIGHT, advance, advance_eight, eight_from, whole_eights
from fastmetrics.engine.compiled.emitting import Buffer, splat
from fastmetrics.engine.compiled.hints import prefetch
from fastmetrics.engine.compiled.radix_sort import bit_length, extremes
from fastmetrics.typing import Array

ZERO = uint64(0)
ONE = uint64(1)

DEPTH = 24  # the keys of a column that the network sorts
LANES = 8  # the columns that one call sorts
VECTOR_BITS = 256
LEAST_NORMAL_DOUBLE = 1 << 52  # as bits; a processor may be set to read lesser ones as 0
INFINITE_DOUBLE = 0x7FF << 52
MOST_SPAN = INFINITE_DOUBLE - LEAST_NORMAL_DOUBLE

FILL = 16  # then one bucket in 45 is deeper than the network sorts
TILE_DEPTH = 50  # an odd number of cache lines, so that the tiles spread over the cache's sets
TILE = TILE_DEPTH * LANES
MOST_INSERTED = 16  # past one key in so many, inserting those below the network's depth costs too much
DENSE_SPAN = 2  # keys that span less than so many times their number are sooner counted
SKIPPED = 3  # partitions after two crowded ones in a row, since ties seldom stop there
STRIP = 512
STEP_BITS = uint64(24)  # what a float32 holds exactly

Exchange = Callable[[Any, Any], tuple[Any, Any]]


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


def merge_sorted(places: range, value_at: Callable[[int], Any], in_order: Exchange) -> list[Any]:
    """The values in order, by exchanges that do not depend on them. Depth first, so that few registers are in use."""
    if len(places) == 1:
        return [value_at(places[0])]
    half = len(places) // 2
    upper, lower = (merge_sorted(part, value_at, in_order) for part in (places[:half], places[half:]))
    return _merged(upper, lower, in_order)


def _merged(one: list[Any], other: list[Any], in_order: Exchange) -> list[Any]:
    if not one or not other:
        return one + other
    if len(one) == len(other) == 1:
        return list(in_order(one[0], other[0]))
    least, *evens = _merged(one[::2], other[::2], in_order)
    odds = _merged(one[1::2], other[1::2], in_order)
    merged = [least]
    for even, odd in zip(evens, odds):
        merged += in_order(even, odd)
    return merged + evens[len(odds) :] + odds[len(evens) :]


def _emit_sorted(builder: Any, row_at: Callable[[int], Any], sizes: Any, low: Any) -> list[Any]:
    """AVX2 has a minimum of doubles but none of 64-bit integers, and positive doubles sort as their bits do."""
    from llvmlite import ir

    vector = sizes.type
    are_doubles = vector.element.width == 64
    compared = ir.VectorType(ir.DoubleType(), vector.count) if are_doubles else vector
    compare = builder.fcmp_ordered if are_doubles else builder.icmp_unsigned
    origin = builder.sub(low, low.type(LEAST_NORMAL_DOUBLE)) if are_doubles else builder.trunc(low, vector.element)
    origins = splat(builder, origin, vector.count)
    padding = vector([INFINITE_DOUBLE if are_doubles else -1] * vector.count)

    def value_at(depth: int) -> Any:
        is_filled = builder.icmp_signed(">", sizes, vector([depth] * vector.count))
        return builder.bitcast(builder.select(is_filled, builder.sub(row_at(depth), origins), padding), compared)

    def in_order(one: Any, other: Any) -> tuple[Any, Any]:
        lesser = builder.select(compare("<", one, other), one, other)
        greater = builder.select(compare(">", one, other), one, other)
        return lesser, greater

    values = merge_sorted(range(DEPTH), value_at, in_order)
    return [builder.add(builder.bitcast(row, vector), origins) for row in values]


def _emit_transposed(builder: Any, square: list[Any]) -> list[Any]:
    """Swap ever larger blocks across the diagonal."""
    from llvmlite import ir

    lanes = len(square)
    order = ir.VectorType(ir.IntType(32), lanes)
    block = 1
    while block < lanes:
        upper = [lane + lanes - block if lane & block else lane for lane in range(lanes)]
        lower = [place + block for place in upper]
        for row in range(lanes):
            if not row & block:
                pair = square[row], square[row + block]
                square[row] = builder.shuffle_vector(*pair, order(upper))
                square[row + block] = builder.shuffle_vector(*pair, order(lower))
        block *= 2
    return square


def _emit_sort_columns(
    builder: Any, table: Buffer, corner: Any, low: Any, starts: Buffer, first: Any, keys: Buffer
) -> None:
    from llvmlite import ir

    lanes = VECTOR_BITS // table.element.width
    vector = ir.VectorType(table.element, lanes)
    bounds = ir.VectorType(starts.element, lanes)

    def sort_from(column: int) -> None:
        def row_at(depth: int) -> Any:
            return table.load(vector, corner, depth * LANES + column)

        sizes = builder.sub(starts.load(bounds, first, column + 1), starts.load(bounds, first, column))
        rows = _emit_sorted(builder, row_at, builder.zext(sizes, vector), low)
        # From the bottom up, so that each column's keys are written after the padding of those before it.
        for depth in reversed(range(0, DEPTH, lanes)):
            for lane, keys_of_column in enumerate(_emit_transposed(builder, rows[depth : depth + lanes])):
                start = starts.load(starts.element, first, column + lane)
                keys.store(keys_of_column, builder.zext(start, first.type), depth)

    for column in range(0, LANES, lanes):
        sort_from(column)


@emitted_by(_emit_sort_columns)
def sort_columns(table: Array, corner: Any, low: Any, starts: Array, first: Any, keys: Out) -> None:
    """Sort the top `DEPTH` rows of a table that is `LANES` wide and begins at `corner`, column by column.

    A column's keys belong between two of the `starts`, from `first` on. Each column is written `DEPTH` long, and the
    next overwrites its padding. No key may lie below `low`, or over `MOST_SPAN` above it.
    """
    padding = ~keys.dtype.type(0)
    for lane in range(uint64(LANES)):
        start = uint64(starts[first + lane])
        size = starts[first + lane + uint64(1)] - start
        for depth in range(uint64(DEPTH)):
            keys[start + depth] = table[corner + depth * uint64(LANES) + lane] if depth < size else padding
            insert(keys, start, start + depth)


@helper
def insert(keys: Out, start: Any, at: Any) -> None:
    """Move the key at `at` down to its place among the sorted keys from `start` up to it."""
    key = keys[at]
    while at > start and keys[at - uint64(1)] > key:
        keys[at] = keys[at - uint64(1)]
        at -= uint64(1)
    keys[at] = key
