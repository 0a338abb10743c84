"""Sorts several short columns at once, each in a SIMD lane, by Batcher's odd-even merge network.

Numba cannot express the transposition that this ends with, so `sort_columns` has a twin in LLVM's own vectors, which
compile for any processor.
"""

from collections.abc import Callable
from typing import Any

from numpy import uint64

from fastmetrics.kernels.compiler import Array, Out, emitted_by, helper
from fastmetrics.kernels.emitting import Buffer, splat

Exchange = Callable[[Any, Any], tuple[Any, Any]]

DEPTH = 24  # the keys of a column that the network sorts
LANES = 8  # the columns that one call sorts
VECTOR_BITS = 256
LEAST_NORMAL_DOUBLE = 1 << 52  # as bits; a processor may be set to read lesser ones as 0
INFINITE_DOUBLE = 0x7FF << 52
MOST_SPAN = INFINITE_DOUBLE - LEAST_NORMAL_DOUBLE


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
