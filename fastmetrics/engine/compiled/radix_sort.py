"""A stable radix sort for partitions of keys that fit the processor's cache. A key's payload moves with it.

One *round* sorts by two digits of `width` bits each, which lie above the lowest `shift` bits of the key.
"""

from typing import Any

from numpy import uint32, uint64

from fastmetrics.engine.compiled.compiler import Out, helper, kernel
from fastmetrics.engine.compiled.eights import EIGHT, eight_from, fill_eight, whole_eights
from fastmetrics.typing import Array

ZERO = uint64(0)
ONE = uint64(1)
TOP_BIT = uint64(63)
DIGIT_BITS = uint64(11)  # the widest digit whose counts stay in the L1 cache
UPPER = ONE << DIGIT_BITS  # where the upper digit's counts start
COUNTS = 2 * int(UPPER)  # the length of the scratch array `counts`
ONE_ROUND_SPAN = 1 << (2 * int(DIGIT_BITS) - 1)  # keys that span less are sorted in one round
SPARE_BITS = uint64(6)  # sorted beyond those that count the keys, which leaves about one key in a hundred out of order


@kernel
def sort_partitions(
    keys: Out, payload: Out | None, edges: Array, counts: Out, spare: Out, spare_payload: Out | None
) -> None:
    """Sort each partition between two edges, unless it is longer than `spare`."""
    for index in range(len(edges) - 1):
        start = uint64(edges[index])
        stop = uint64(edges[index + 1])
        rows = stop - start
        if rows <= ONE or rows > uint64(len(spare)):
            continue
        if _is_in_order(keys, start, stop):
            continue
        low, high = extremes(keys, start, stop)
        shift, width = _choose_digits(low, high, rows)
        scratch = (counts, spare)
        if shift > ZERO and _sort_leading_bits(keys, payload, start, stop, low, shift, width, scratch, spare_payload):
            continue
        _sort_all_bits(keys, payload, start, stop, low, high, width, scratch, spare_payload)


@helper
def _is_in_order(keys: Array, start: Any, stop: Any) -> bool:
    at = start + ONE
    while at < stop and keys[at - ONE] <= keys[at]:
        at += ONE
    return bool(at == stop)


@helper
def extremes(keys: Array, start: Any, stop: Any) -> tuple[Any, Any]:
    low = high = keys[start]
    for i in range(start, stop):
        key = keys[i]
        low = key if key < low else low
        high = key if key > high else high
    return uint64(low), uint64(high)


@helper
def bit_length(value: Any) -> Any:
    bits = ZERO
    while value:
        value >>= ONE
        bits += ONE
    return bits


@helper
def _reaches_top(low: Any, high: Any, shift: Any, width: Any) -> bool:
    """Whether the upper digit has a value of its own for every step from `low` to `high`."""
    steps = (high >> shift >> width) - (low >> shift >> width)
    return steps < ONE << width


@helper
def _choose_digits(low: Any, high: Any, rows: Any) -> tuple[Any, Any]:
    """The shift and the width of a round that tells nearly all the keys apart. Wider digits would cost more counts."""
    varying_bits = bit_length(high - low)
    enough_bits = bit_length(rows) + SPARE_BITS
    sorted_bits = varying_bits if varying_bits < enough_bits else enough_bits
    width = (sorted_bits >> ONE) + ONE
    width = width if width < DIGIT_BITS else DIGIT_BITS
    round_bits = width + width
    shift = varying_bits - round_bits if varying_bits > round_bits else ZERO
    if not _reaches_top(low, high, shift, width):  # `low` need not start a digit, so the keys may straddle one more
        shift += ONE
    return shift, width


@helper
def _sort_leading_bits(
    keys: Out,
    payload: Out | None,
    start: Any,
    stop: Any,
    low: Any,
    shift: Any,
    width: Any,
    scratch: Any,
    spare_payload: Out | None,
) -> bool:
    """One round and an insertion sort, so that 64 bits cost little more than 32. False if the keys cluster too much."""
    first_upper = low >> shift >> width
    label_mask = ONE  # with the label in the lower digit, a long tie leaves the insertion sort nothing to move
    _sort_round(keys, payload, start, stop, (shift, width, first_upper, label_mask), scratch, spare_payload)
    return _insertion_sort(keys, payload, start, stop)


@helper
def _sort_all_bits(
    keys: Out,
    payload: Out | None,
    start: Any,
    stop: Any,
    low: Any,
    high: Any,
    width: Any,
    scratch: Any,
    spare_payload: Out | None,
) -> None:
    """Rounds from the lowest bit up, whose cost does not depend on how the keys cluster."""
    shift = ZERO
    label_mask = ZERO  # the first round sorts the label like any other bit
    is_last = False
    while not is_last:
        is_last = _reaches_top(low, high, shift, width)
        first_upper = low >> shift >> width if is_last else ZERO
        _sort_round(keys, payload, start, stop, (shift, width, first_upper, label_mask), scratch, spare_payload)
        shift += width + width


@helper
def _sort_round(
    keys: Out, payload: Out | None, start: Any, stop: Any, digits: Any, scratch: Any, spare_payload: Out | None
) -> None:
    """Count both digits, scatter by the lower one into the spare arrays, and scatter back by the upper one.

    The upper digit wraps round from `first_upper`, which spares a subtraction per key. If `label_mask` is 1, the label
    stands in for the lowest bit of the lower digit.
    """
    shift, width, first_upper, label_mask = digits
    counts, spare = scratch
    mask = (ONE << width) - ONE
    lower_mask = mask - label_mask
    upper_shift = shift + width if shift + width < TOP_BIT else TOP_BIT

    for digit in range(mask + ONE):
        counts[digit] = 0
        counts[UPPER + digit] = 0
    for i in range(start, stop):
        key = uint64(keys[i])
        counts[_lower_digit(key, shift, lower_mask, label_mask)] += uint32(1)
        counts[UPPER + ((key >> upper_shift) & mask)] += uint32(1)
    _counts_to_cursors(counts, mask, first_upper, start)

    for i in range(start, stop):
        key = uint64(keys[i])
        digit = _lower_digit(key, shift, lower_mask, label_mask)
        at = counts[digit]
        counts[digit] = at + uint32(1)
        spare[at] = key
        if payload is not None and spare_payload is not None:
            spare_payload[at] = payload[i]

    for i in range(stop - start):
        key = uint64(spare[i])
        digit = UPPER + ((key >> upper_shift) & mask)
        at = counts[digit]
        counts[digit] = at + uint32(1)
        keys[at] = key
        if payload is not None and spare_payload is not None:
            payload[at] = spare_payload[i]


@helper
def _lower_digit(key: Any, shift: Any, mask: Any, label_mask: Any) -> Any:
    return ((key >> shift) & mask) | (key & label_mask)


@helper
def _counts_to_cursors(counts: Out, mask: Any, first_upper: Any, start: Any) -> None:
    """Replace each count by where its keys go: in the spare array for the lower digit, from `start` for the upper."""
    lower_cursor = ZERO
    upper_cursor = start
    for digit in range(mask + ONE):
        lower_count = counts[digit]
        counts[digit] = lower_cursor
        lower_cursor += lower_count

        upper = UPPER + ((first_upper + digit) & mask)
        upper_count = counts[upper]
        counts[upper] = upper_cursor
        upper_cursor += upper_count


@helper
def _insertion_sort(keys: Out, payload: Out | None, start: Any, stop: Any) -> bool:
    """Gives up, and returns False, after one move per key: beyond that it could take quadratic time."""
    moves = ZERO
    for i in range(start + ONE, stop):
        at = uint64(i)
        while keys[at] < keys[at - ONE]:
            keys[at], keys[at - ONE] = keys[at - ONE], keys[at]
            if payload is not None:
                payload[at], payload[at - ONE] = payload[at - ONE], payload[at]
            at -= ONE
            moves += ONE
            if moves > stop - start:
                return False
            if at == start:
                break
    return True


@kernel
def counting_sort(keys: Out, low: Any, counts: Out) -> None:
    """Sort keys of few values, from `low` on, by writing each as often as it came. `counts` come as zeros."""
    for first in range(ZERO, whole_eights(len(keys)), EIGHT):
        for key in eight_from(keys, first):
            counts[uint64(key - low)] += uint32(1)
    for i in range(whole_eights(len(keys)), uint64(len(keys))):
        counts[uint64(keys[i] - low)] += uint32(1)
    at = ZERO
    for value in range(len(counts)):
        key = uint64(low) + uint64(value)
        stop = at + counts[value]
        if at + EIGHT <= uint64(len(keys)):
            # One SIMD store, whose surplus the next value overwrites, spares a mispredicted branch on the count.
            fill_eight(keys, at, key)
            at += EIGHT
        for i in range(at, stop):
            keys[i] = key
        at = stop
