"""DeLong's placements in a partition of unsorted keys, from a radix sort whose last pass need not move anything.

A score's *cell* is its leading bits, as two digits. The rows are visited in the order of the lower digit. Each upper
digit has a *slot* for either class, with that class's weight before it so far, and a row reads the other class's.
That takes the earlier rows of its own cell to be stricter, which is mended for the few that share one.
"""

from typing import Any

from numpy import bitwise_and, bitwise_or, left_shift, right_shift, uint32, uint64

from fastmetrics.kernels.compiler import Array, Out, helper, is_rare, kernel
from fastmetrics.kernels.radix_sort import bit_length, extremes

ZERO = uint64(0)
ONE = uint64(1)
DIGIT_BITS = 11  # the widest whose counts stay in the L1 cache
DIGITS = 1 << DIGIT_BITS
SLOTS = 2 * DIGITS
SPARE_BITS = uint64(6)  # in a cell, beyond those that count the rows
SLOT_SHIFT = uint32(16)  # a row's *code* has its slot above this bit, and its lower digit below
LOWER_MASK = uint32((1 << 16) - 1)
MOST_MENDED = 2  # pairs for each row; beyond that, a sort is quicker
MOST_SUMMED = 2048  # weights in one slot, lest their rounding pile up


@kernel
def place_partitions(
    keys: Array,
    weights: Array | None,
    edges: Array,
    before: Array,
    by_row: Out,
    by_digit: Out,
    sums: Out,
    found: Out,
    placed: Out,
) -> int:
    """Place the partitions between two edges until one is too long, or ties too much. Returns how many were placed.

    `placed` may overwrite the keys or the weights. The rest is scratch space: `by_row` has three rows as long as
    `found`, and `by_digit` two as long as `sums`, which has `SLOTS`.
    """
    codes, order, links = by_row[0], by_row[1], by_row[2]
    starts, latest = by_digit[0], by_digit[1]
    for index in range(len(edges) - 1):
        first, rows = uint64(edges[index]), uint64(edges[index + 1] - edges[index])
        if rows > uint64(len(found)):
            return index
        digits = _write_codes(keys, first, rows, codes)
        if weights is not None and _fullest_slot(codes, rows, digits, latest) > MOST_SUMMED:
            return index
        _count(codes, weights, first, rows, digits, starts, sums)
        _accumulate(before[index], digits, starts, sums, latest)
        _order_by_lower_digit(codes, rows, starts, order)
        if not _visit(keys, weights, first, rows, (codes, order, links, starts, latest), sums, found):
            return index
        for row in range(rows):
            placed[first + row] = found[row]
    return len(edges) - 1


@helper
def _write_codes(keys: Array, first: Any, rows: Any, codes: Out) -> Any:
    """Returns how many values a digit has."""
    word = keys.dtype.type
    low, high = extremes(keys, first, first + rows)
    origin = low & ~ONE
    varying_bits = bit_length((high - origin) >> ONE)
    width = uint32(min((bit_length(rows) + SPARE_BITS + ONE) >> ONE, uint64(DIGIT_BITS)))
    shift = word(varying_bits + ONE - min(varying_bits, uint64(width + width)))
    mask = uint32((ONE << width) - ONE)
    for row in range(rows):
        key = keys[first + row]
        cell = uint32(right_shift(word(key - word(origin)), shift))
        slot = bitwise_or(left_shift(right_shift(cell, width), uint32(1)), uint32(key & word(1)))
        codes[row] = bitwise_or(left_shift(slot, SLOT_SHIFT), bitwise_and(cell, mask))
    return ONE << width


@helper
def _fullest_slot(codes: Array, rows: Any, digits: Any, sizes: Out) -> Any:
    for slot in range(digits + digits):
        sizes[slot] = 0
    for row in range(rows):
        sizes[uint64(codes[row] >> SLOT_SHIFT)] += uint32(1)
    return extremes(sizes, ZERO, digits + digits)[1]


@helper
def _weight(weights: Array | None, row: Any, like: Array) -> Any:
    return like.dtype.type(1) if weights is None else like.dtype.type(weights[row])


@helper
def _count(codes: Array, weights: Array | None, first: Any, rows: Any, digits: Any, starts: Out, sums: Out) -> None:
    for digit in range(digits):
        starts[digit] = 0
    for slot in range(digits + digits):
        sums[slot] = 0
    for row in range(rows):
        code = codes[row]
        starts[uint64(code & LOWER_MASK)] += uint32(1)
        sums[uint64(code >> SLOT_SHIFT)] += _weight(weights, first + row, sums)


@helper
def _accumulate(before: Array, digits: Any, starts: Out, sums: Out, latest: Out) -> None:
    """Counts become where each lower digit ends, and sums the weight before each slot."""
    total = sums.dtype.type
    positives_before, negatives_before = total(before[0]), total(before[1])
    positives = negatives = total(0)
    rows = uint32(0)
    for digit in range(digits):
        rows = uint32(rows + starts[digit])
        starts[digit] = rows
        slot = uint64(digit + digit)
        own_negatives, own_positives = sums[slot], sums[slot + ONE]
        sums[slot], sums[slot + ONE] = negatives_before + negatives, positives_before + positives
        negatives, positives = total(negatives + own_negatives), total(positives + own_positives)
    for each in range(digits + digits):
        latest[each] = 0


@helper
def _order_by_lower_digit(codes: Array, rows: Any, starts: Out, order: Out) -> None:
    """Each digit's rows are filled in from its end, which leaves `starts` at its start."""
    for row in range(rows):
        digit = uint64(codes[row] & LOWER_MASK)
        at = uint64(starts[digit]) - ONE
        starts[digit] = at
        order[at] = row


@helper
def _visit(keys: Array, weights: Array | None, first: Any, rows: Any, lists: Any, sums: Out, found: Out) -> bool:
    """False if too many pairs share a cell. A slot's visits are linked from its `latest` back, and count from 1."""
    codes, order, links, starts, latest = lists
    left_to_mend = MOST_MENDED * int(rows)
    for visit in range(rows):
        row = uint64(order[visit])
        slot, start = uint64(codes[row] >> SLOT_SHIFT), starts[uint64(codes[row] & LOWER_MASK)]
        stricter, earlier = sums[slot ^ ONE], latest[slot ^ ONE]
        weight = _weight(weights, first + row, sums)
        found[row] = stricter + stricter
        sums[slot] += weight
        links[visit] = latest[slot]
        latest[slot] = visit + ONE
        if is_rare(earlier > start):
            while earlier > start:
                other = uint64(order[uint64(earlier) - ONE])
                score, others_score = keys[first + row] >> ONE, keys[first + other] >> ONE
                halves = found.dtype.type(uint32(others_score >= score) + uint32(others_score > score))
                found[row] -= halves * _weight(weights, first + other, sums)
                found[other] += halves * weight
                earlier = links[uint64(earlier) - ONE]
                left_to_mend -= 1
            if left_to_mend < 0:
                return False
    return True
