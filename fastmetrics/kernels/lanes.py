"""Small steps that one SIMD instruction does, but that Numba would do an item at a time. Each has a twin in LLVM."""

from typing import Any

import numpy as np
from numpy import uint64

from fastmetrics.kernels.compiler import Array, Out, emitted_by
from fastmetrics.kernels.eights import EIGHT
from fastmetrics.kernels.emitting import Buffer, splat

CACHE_LINE = 64
WORDS = 8  # of 32 bits, in a vector
HALVES = 2 * WORDS
_BITS_OF_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
SET_BITS_FIRST = np.argsort(1 - _BITS_OF_BYTES, axis=1, kind="stable").astype(np.uint8).ravel()
"""For each byte, its eight places, with those of its set bits first."""


def _emit_items_to_skip(builder: Any, array: Buffer) -> Any:
    from llvmlite import ir

    whole = ir.IntType(64)
    bytes_to_skip = builder.and_(builder.neg(builder.ptrtoint(array.data, whole)), whole(CACHE_LINE - 1))
    return builder.udiv(bytes_to_skip, whole(array.element.width // 8))


@emitted_by(_emit_items_to_skip)
def items_to_skip(array: Array) -> Any:
    """Those before a whole cache line, since NumPy aligns so little that every other vector would span two.

    Only SIMD gains from that, so without the twin none is skipped.
    """
    return uint64(0)


def _emit_fill_eight(builder: Any, values: Buffer, at: Any, value: Any) -> None:
    values.store(splat(builder, builder.trunc(value, values.element), int(EIGHT)), at)


@emitted_by(_emit_fill_eight)
def fill_eight(values: Out, at: Any, value: Any) -> None:
    for i in range(EIGHT):
        values[at + i] = value


def _emit_part_eight(
    builder: Any, values: Buffer, labels: Buffer, start: Any, orders: Buffer, parted: Buffer, front: Any, back: Any
) -> Any:
    from llvmlite import ir

    lanes = int(EIGHT)
    eight_bytes = ir.VectorType(ir.IntType(8), lanes)
    is_positive = builder.icmp_unsigned("!=", labels.load(eight_bytes, start), eight_bytes(None))
    mask = builder.zext(builder.bitcast(is_positive, ir.IntType(lanes)), start.type)
    given = values.load(ir.VectorType(values.element, lanes), start)
    order = builder.zext(orders.load(eight_bytes, builder.mul(mask, mask.type(lanes))), given.type)
    permuted = given.type(None)
    for lane in map(ir.IntType(32), range(lanes)):  # LLVM makes one permutation of these
        chosen = builder.extract_element(given, builder.extract_element(order, lane))
        permuted = builder.insert_element(permuted, chosen, lane)
    parted.store(permuted, front)
    parted.store(permuted, back, -lanes)
    return builder.ctpop(mask)


@emitted_by(_emit_part_eight)
def part_eight(values: Array, labels: Array, start: Any, orders: Array, parted: Out, front: Any, back: Any) -> Any:
    """Of eight values, write the positives' from `front` on and the others' up to `back`. Returns the positives.

    Eight places are written at either end, which must not overlap. `orders` is `SET_BITS_FIRST`.
    """
    positives = uint64(0)
    for i in range(start, start + EIGHT):
        if labels[i]:
            parted[front + positives] = values[i]
            positives += uint64(1)
        else:
            back -= uint64(1)
            parted[back] = values[i]
    return positives


def _emit_compare_eight(builder: Any, table: Buffer, places: Buffer, doubled: Buffer, start: Any, sums: Buffer) -> Any:
    from llvmlite import ir

    vector = ir.VectorType(sums.element, HALVES)
    name = f"llvm.usub.sat.v{HALVES}i16"
    subtract_to_zero = builder.module.declare_intrinsic(name, fnty=ir.FunctionType(vector, [vector, vector]))
    twos = vector([2] * HALVES)
    summed = sums.load(vector, start.type(0))
    words = ir.VectorType(table.element, WORDS)
    totals = words(None)
    for i in range(int(EIGHT)):
        place = builder.zext(places.load(places.element, start, i), start.type)
        halves = table.load(vector, place)
        value = builder.bitcast(splat(builder, doubled.load(doubled.element, start, i), WORDS), vector)
        excess = builder.call(subtract_to_zero, [halves, value])
        summed = builder.add(summed, builder.select(builder.icmp_unsigned("<", excess, twos), excess, twos))
        totals = builder.add(totals, builder.bitcast(halves, words))
    sums.store(summed, start.type(0))
    return builder.zext(builder.extract_element(totals, ir.IntType(32)(0)), start.type)


@emitted_by(_emit_compare_eight)
def compare_eight(table: Array, places: Array, doubled: Array, start: Any, sums: Out) -> Any:
    """Compare eight values each with the `WORDS` words at its place in a table, taken as `HALVES` of uint16.

    Each half adds to its own sum how far it lies above the value, but 2 at the most. `doubled` holds each value in
    both halves of a word. Returns the sum of the first word at each place, which must fit a word.
    """
    halves = table.view(np.uint16)
    total = uint64(0)
    for i in range(start, start + EIGHT):
        value = int(doubled[i]) & 0xFFFF
        total += table[places[i]]
        for half in range(HALVES):
            excess = int(halves[2 * int(places[i]) + half]) - value
            sums[half] += int(excess > 0) + int(excess > 1)
    return total
