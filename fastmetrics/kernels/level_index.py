"""Tells how many of some evenly spread levels lie before each of many others, with no sort. Levels are int64, from 0.

The range of the *indexed* levels is cut into buckets of equal width, and they are moved into the order of the buckets.
Another level is compared at once with a *window* of eight, from the start of its bucket on. The buckets before that
hold only lesser levels, and those after it only greater ones.
"""

from typing import Any

from numpy import int64, uint32, uint64

from fastmetrics.kernels.compiler import Array, Out, emitted_by, helper, is_rare, prefetch
from fastmetrics.kernels.eights import EIGHT, advance, advance_eight, count_each, eight_from, whole_eights
from fastmetrics.kernels.emitting import Buffer, splat
from fastmetrics.kernels.radix_sort import bit_length, extremes

ZERO = uint64(0)
ONE = uint64(1)
WINDOW = 8
DEEPEST = 128  # levels in a bucket; with more, a sort is sooner done than comparing them one by one
NO_WINDOW = 1 << 31  # in the *entry* of a bucket that no window covers, above where the bucket starts


@helper
def _find_buckets(levels: Array, spacing: Any, buckets: Out) -> None:
    low, high, shift = spacing
    for i in range(len(levels)):
        level = high if levels[i] > high else levels[i]
        buckets[i] = (level - low if level > low else 0) >> (shift & 63)


@helper
def write_index(levels: Array, indexed: Out, entries: Out, buckets: Out) -> tuple[bool, Any]:
    """Returns whether the levels are spread widely enough, and their *spacing*: their extremes and the buckets' shift.

    `buckets` is scratch space as long as the levels, and `entries` and `indexed` are a window longer.
    """
    rows = uint64(len(levels))
    low, high = extremes(levels, ZERO, rows)
    shift = int64(bit_length((high - low) // rows))  # for one to two levels in a bucket
    spacing = int64(low), int64(high), shift
    count = uint64((high - low) >> uint64(shift)) + ONE
    _find_buckets(levels, spacing, buckets)

    cursors = entries[1:]  # each ends where the next bucket starts
    for bucket in range(count + ONE):
        entries[bucket] = 0
    count_each(buckets, rows, cursors)
    reached = deepest = ZERO
    for bucket in range(count):
        size = uint64(cursors[bucket])
        cursors[bucket] = reached
        reached += size
        deepest = size if size > deepest else deepest
    if deepest > DEEPEST:
        return False, spacing

    for first in range(ZERO, whole_eights(rows), EIGHT):
        row = uint64(first)
        for at in advance_eight(cursors, eight_from(buckets, row), ONE):
            indexed[at] = levels[row]
            row += ONE
    for last in range(whole_eights(rows), rows):
        indexed[advance(cursors, buckets[last], ONE)] = levels[last]
    for bucket in range(count):
        start, stop = entries[bucket], entries[bucket + ONE]
        window_stop = uint32(start + uint32(WINDOW))
        is_covered = (stop <= window_stop) & (window_stop <= uint32(rows))
        entries[bucket] = start if is_covered else start | uint32(NO_WINDOW)
    return True, spacing


def _emit_compare_windows(
    builder: Any, others: Buffer, buckets: Buffer, first: Any, indexed: Buffer, entries: Buffer
) -> Any:
    from llvmlite import ir

    whole = first.type
    vector = ir.VectorType(indexed.element, WINDOW)
    signs = vector(None)
    starts = whole(0)
    for i in range(int(EIGHT)):
        entry = builder.zext(
            entries.load(entries.element, builder.zext(buckets.load(buckets.element, first, i), whole)), whole
        )
        starts = builder.add(starts, entry)
        window = indexed.load(vector, builder.and_(entry, whole(NO_WINDOW - 1)))
        level = splat(builder, others.load(others.element, first, i), WINDOW)
        is_before, is_after = (builder.sext(builder.icmp_signed(sign, window, level), vector) for sign in "<>")
        signs = builder.add(signs, builder.sub(is_after, is_before))  # true is -1
    add_lanes = builder.module.declare_intrinsic(
        f"llvm.vector.reduce.add.v{WINDOW}i64", fnty=ir.FunctionType(whole, [vector])
    )
    in_windows = builder.add(builder.call(add_lanes, [signs]), whole(WINDOW * int(EIGHT)))
    return builder.add(builder.add(starts, starts), in_windows)


@emitted_by(_emit_compare_windows)
def _compare_windows(others: Array, buckets: Array, first: Any, indexed: Array, entries: Array) -> Any:
    """`pairs_before` for eight levels. It comes to `NO_WINDOW` or more if one's bucket has none."""
    pairs = ZERO
    for i in range(first, first + EIGHT):
        entry = uint64(entries[buckets[i]])
        start = entry % uint64(NO_WINDOW)
        pairs += entry + entry + _pairs_among(indexed, start, start + uint64(WINDOW), others[i])
    return pairs


@helper
def _pairs_among(indexed: Array, start: Any, stop: Any, level: Any) -> Any:
    pairs = ZERO
    for i in range(start, stop):
        pairs += uint64(indexed[i] < level) + uint64(indexed[i] <= level)
    return pairs


@helper
def _one_by_one(others: Array, buckets: Array, first: Any, last: Any, indexed: Array, entries: Array) -> Any:
    pairs = ZERO
    for i in range(first, last):
        bucket = uint64(buckets[i])
        start = uint64(entries[bucket]) % uint64(NO_WINDOW)
        stop = uint64(entries[bucket + ONE]) % uint64(NO_WINDOW)
        pairs += start + start + _pairs_among(indexed, start, stop, others[i])
    return pairs


@helper
def pairs_before(others: Array, upcoming: Array, spacing: Any, indexed: Array, entries: Array, buckets: Out) -> int:
    """Twice the pairs whose indexed level is the lesser, a tie counting half. Fetches as many of `upcoming`."""
    _find_buckets(others, spacing, buckets)
    rows = uint64(len(others))
    pairs = _one_by_one(others, buckets, whole_eights(rows), rows, indexed, entries)
    for start in range(ZERO, whole_eights(rows), EIGHT):
        first = uint64(start)
        prefetch(upcoming, first)
        found = _compare_windows(others, buckets, first, indexed, entries)
        if is_rare(found >= NO_WINDOW):
            found = _one_by_one(others, buckets, first, first + EIGHT, indexed, entries)
        pairs += found
    return int(int64(pairs))
