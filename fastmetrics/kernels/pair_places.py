"""Finds a score's bucket in the table of `pair_table.py`.

Each quarter of a power of two is a *range*, which is cut into as many buckets as a sample calls for. A range's *rule*
holds its first bucket, and below that the shift that cuts it.
"""

from typing import Any

from numpy import uint32

from fastmetrics.kernels.compiler import Out, emitted_by
from fastmetrics.kernels.eights import EIGHT
from fastmetrics.kernels.emitting import Buffer
from fastmetrics.kernels.lanes import WORDS

RANGE_BITS = 21
RANGES = 1 << (32 - RANGE_BITS)
RANGE_MASK = (1 << RANGE_BITS) - 1
SHIFT_BITS = 5  # in a rule
SHIFT_MASK = (1 << SHIFT_BITS) - 1
MOST_SHIFT = 15  # a slot holds 1 more than these bits, so that a tie lies 1 above them and an empty slot nowhere
LOWEST_MASK = (1 << MOST_SHIFT) - 1
HALF_BITS = 16
STRIP = 512  # rows taken at a time

# The first parts of the scratch space, which lie at fixed distances so that one register points to them all.
PLACES = 0
DOUBLED = STRIP
RULES = 2 * STRIP


def _emit_place_eight(builder: Any, scratch: Buffer, first: Any) -> None:
    from llvmlite import ir

    vector = ir.VectorType(scratch.element, int(EIGHT))

    def in_every_lane(value: int) -> Any:
        return vector([value] * vector.count)

    rule = vector(None)
    for lane in range(vector.count):
        index = builder.zext(scratch.load(scratch.element, first, PLACES + lane), first.type)
        rule = builder.insert_element(rule, scratch.load(scratch.element, index, RULES), ir.IntType(32)(lane))
    ordered = scratch.load(vector, first, DOUBLED)
    first_bucket = builder.lshr(rule, in_every_lane(SHIFT_BITS))
    shift = builder.and_(rule, in_every_lane(SHIFT_MASK))
    bucket = builder.add(first_bucket, builder.lshr(builder.and_(ordered, in_every_lane(RANGE_MASK)), shift))
    scratch.store(builder.mul(bucket, in_every_lane(WORDS)), first, PLACES)
    lowest = builder.and_(ordered, in_every_lane(LOWEST_MASK))
    scratch.store(builder.or_(lowest, builder.shl(lowest, in_every_lane(HALF_BITS))), first, DOUBLED)


@emitted_by(_emit_place_eight)
def place_eight(scratch: Out, first: Any) -> None:
    """Replace eight rows' ranges by the places of their buckets, and their ordered bits by the lowest, twice over."""
    places, doubled, rules = scratch[PLACES:], scratch[DOUBLED:], scratch[RULES:]
    for i in range(first, first + EIGHT):
        rule, ordered = rules[places[i]], doubled[i]
        first_bucket = rule >> uint32(SHIFT_BITS)
        shift = rule & uint32(SHIFT_MASK)
        bucket = first_bucket + ((ordered & uint32(RANGE_MASK)) >> shift)
        places[i] = bucket * uint32(WORDS)
        lowest = ordered & uint32(LOWEST_MASK)
        doubled[i] = lowest | lowest << uint32(HALF_BITS)
