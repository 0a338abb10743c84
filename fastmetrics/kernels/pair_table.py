"""Counts the pairs behind the AUC without a sort, for float32 scores whose table fits the cache.

The rows of the smaller class are *tabled*: a bucket is one SIMD vector, with an *entry* and then `SLOTS` for the lowest
ordered bits of its scores. The entry tells a row of the other class how many rows lie in the buckets up to its own,
and one comparison with all the slots takes off the more lenient. Pairs are counted twice, so that a tie can count once.

`pair_places.py` explains ranges and their rules. Ranges far from any sampled score *share* one bucket. A row *spills*
into a list if its bucket is full, or is a shared one, where the lowest bits would not tell the order.
"""

from typing import Any

from numpy import bitwise_and, int64, right_shift, uint16, uint32, uint64

from fastmetrics.kernels.compiler import Array, Out, helper, is_rare, kernel
from fastmetrics.kernels.eights import EIGHT, advance_eight, eight_from, whole_eights
from fastmetrics.kernels.keys import to_ordered
from fastmetrics.kernels.lanes import HALVES, SET_BITS_FIRST, WORDS, compare_eight, items_to_skip, part_eight
from fastmetrics.kernels.pair_places import (
    DOUBLED,
    MOST_SHIFT,
    PLACES,
    RANGE_BITS,
    RANGES,
    RULES,
    SHIFT_BITS,
    SHIFT_MASK,
    STRIP,
    place_eight,
)

ZERO = uint64(0)
ONE = uint64(1)
LEAD = uint64(64)  # rows are placed so far ahead, which keeps the processor busy while it waits for the table
FIRST_SLOT = 2  # after the two halves of the entry, which comes with its slots in one read from the cache
SLOTS = HALVES - FIRST_SLOT
PADDING = RANGES  # the range of the rows that pad the last eight, whose bucket stays empty
SAMPLED = 12  # one tabled row in so many
REACH = 5  # ranges on either side of a sampled score that get buckets of their own
FULLEST = 7  # rows expected in a bucket, at the most; then one in 700 spills
SHARED = uint32(1 << 31)  # in a bucket's size
HAS_SPILLED = uint32(1 << 27)  # in a bucket's entry: above the sum of any eight, yet eight such fit a word
MOST_SPILLED = 1024
MOST_COMPARISONS = 16  # with spilled rows, for each row; beyond that, a sort is quicker
LEAST_CHARGE = 64  # comparisons that a row in a bucket with spills is worth, before the first is made
MOST_OTHERS = 24  # for each tabled row; a sample of fewer would miss ranges that many others lie in
FIRST_ROWS = 8192
MOST_REPEATS = 4  # of those, that equal the one before; more tell of ties that would overfill a bucket
GAVE_UP = -1
MAGNITUDE = uint32(0x7FFFFFFF)
INFINITY = uint32(0x7F800000)  # the bits of any NaN are more

# The later parts of the scratch space.
SPILLED_PLACES = RULES + RANGES + WORDS
SPILLED_SCORES = SPILLED_PLACES + MOST_SPILLED
SUMS = SPILLED_SCORES + MOST_SPILLED
LARGEST = SUMS + WORDS  # the bits of the largest magnitude so far
TABLE = LARGEST + WORDS


@kernel
def misordered_pairs(bits: Array, labels: Array, encoding: Array, parted: Out, scratch: Out) -> Any:
    """The positives, and twice the pairs whose negative is the stricter, or else `GAVE_UP`, as for a NaN.

    `parted` has room for the rows. `scratch` has `WORDS` past `TABLE` for each bucket that is allowed.
    """
    positives = _part_by_class(bits, labels, parted)
    negatives = len(bits) - positives
    are_positives_tabled = positives <= negatives
    tabled = parted[:positives] if are_positives_tabled else parted[positives:]
    others = parted[positives:] if are_positives_tabled else parted[:positives]

    if len(others) > MOST_OTHERS * max(len(tabled), 1) or _early_repeats(tabled) > MOST_REPEATS:
        return positives, GAVE_UP

    scratch = scratch[items_to_skip(scratch) :]
    buckets = _make_rules(tabled, encoding, scratch[RULES:SPILLED_PLACES])
    if TABLE + WORDS * buckets > len(scratch):
        return positives, GAVE_UP
    scratch = scratch[: TABLE + WORDS * buckets]
    scratch[LARGEST] = 0
    spilled = _fill(tabled, encoding, scratch)
    are_spills_costly = spilled * (spilled + LEAST_CHARGE) > MOST_COMPARISONS * max(len(tabled), MOST_SPILLED)
    if spilled > MOST_SPILLED or are_spills_costly:
        return positives, GAVE_UP
    _sizes_to_entries(scratch[TABLE:], scratch[SPILLED_PLACES : SPILLED_PLACES + spilled])
    tabled_first = _look_up(others, encoding, scratch, spilled)
    if tabled_first == GAVE_UP or scratch[LARGEST] > INFINITY:
        return positives, GAVE_UP
    return positives, 2 * positives * negatives - tabled_first if are_positives_tabled else tabled_first


@helper
def _part_by_class(bits: Array, labels: Array, parted: Out) -> int:
    """Write the positives' scores first and the negatives' last. Returns the number of positives."""
    length = uint64(len(bits))
    front, back = ZERO, length
    rest = whole_eights(length - EIGHT) if length > EIGHT else ZERO  # the two ends stay 16 places apart
    for start in range(ZERO, rest, EIGHT):
        positives = part_eight(bits, labels, uint64(start), SET_BITS_FIRST, parted, front, back)
        front += positives
        back -= EIGHT - positives
    for i in range(rest, length):
        is_positive = uint64(labels[i])
        back -= ONE - is_positive
        parted[front if is_positive else back] = bits[i]
        front += is_positive
    return int(int64(front))


@helper
def _early_repeats(tabled: Array) -> int:
    later = tabled[1 : FIRST_ROWS + 1]
    repeats = uint32(0)
    for i in range(len(later)):
        repeats = uint32(repeats + uint32(later[i] == tabled[i]))
    return int(repeats)


@helper
def _make_rules(tabled: Array, encoding: Array, rules: Out) -> int:
    """Returns the number of buckets."""
    sign, flip = encoding[0], encoding[1]
    for index in range(RANGES):
        rules[index] = 0
    for i in range(ZERO, uint64(len(tabled)), uint64(SAMPLED)):
        rules[to_ordered(tabled[i], sign, flip) >> uint32(RANGE_BITS)] += uint32(SAMPLED)

    buckets = 1
    own_until = -1
    for index in range(-REACH, RANGES):
        if index + REACH < RANGES and rules[uint64(index + REACH)]:
            own_until = index + 2 * REACH
        if index < 0:
            continue
        if index > own_until:
            rules[uint64(index)] = (buckets - 1) << SHIFT_BITS | RANGE_BITS
            continue
        expected_rows = int64(rules[uint64(index)])
        shift = MOST_SHIFT
        while shift and expected_rows > FULLEST << (RANGE_BITS - shift):
            shift -= 1
        rules[uint64(index)] = buckets << SHIFT_BITS | shift
        buckets += 1 << (RANGE_BITS - shift)
        if index == own_until:
            buckets += 1  # for the ranges after it to share
    rules[PADDING] = buckets << SHIFT_BITS
    return buckets + 1


@helper
def _begin_strip(bits: Array, start: Any, encoding: Array, scratch: Out) -> Any:
    """Write each row's range and ordered bits, padded to whole eights, and place the first few. Returns the rows."""
    sign, flip = encoding[0], encoding[1]
    places, doubled = scratch[PLACES:], scratch[DOUBLED:]
    rows = min(uint64(len(bits)) - start, uint64(STRIP))
    largest = scratch[LARGEST]
    for i in range(rows):
        magnitude = bitwise_and(bits[start + i], MAGNITUDE)
        largest = magnitude if magnitude > largest else largest
        ordered = to_ordered(bits[start + i], sign, flip)
        doubled[i] = ordered
        places[i] = right_shift(ordered, uint32(RANGE_BITS))
    scratch[LARGEST] = largest
    for i in range(rows, whole_eights(rows + EIGHT - ONE)):
        doubled[i] = 0
        places[i] = PADDING
    for first in range(ZERO, LEAD, EIGHT):
        _place_if_any(uint64(first), rows, scratch)
    return rows


@helper
def _place_if_any(first: Any, rows: Any, scratch: Out) -> None:
    if first < rows:
        place_eight(scratch, first)


@helper
def _fill(tabled: Array, encoding: Array, scratch: Out) -> int:
    """Table or spill each row, and count those of each bucket in its entry. Returns the number spilled."""
    places, doubled, table = scratch[PLACES:], scratch[DOUBLED:], scratch[TABLE:]
    slots = table.view(uint16)[FIRST_SLOT:]
    for word in range(len(table)):
        table[word] = 0
    for rule in scratch[RULES : RULES + RANGES]:
        if rule & SHIFT_MASK == RANGE_BITS:
            table[WORDS * (rule >> uint32(SHIFT_BITS))] = SHARED  # as if it were full

    spilled = 0
    for start in range(ZERO, uint64(len(tabled)), uint64(STRIP)):
        strip = tabled[start:]
        rows = _begin_strip(tabled, start, encoding, scratch)
        for first in range(ZERO, whole_eights(rows), EIGHT):
            i = uint64(first)
            _place_if_any(i + LEAD, rows, scratch)
            for depth in advance_eight(table, eight_from(places, i), ONE):
                if is_rare(depth >= SLOTS):
                    spilled = _spill(places[i], to_ordered(strip[i], encoding[0], encoding[1]), scratch, spilled)
                else:
                    slots[uint64(2) * places[i] + depth] = uint16(doubled[i] + uint32(1))
                i += ONE
        for last in range(whole_eights(rows), rows):  # too few to need a way of their own into the slots
            table[places[last]] += uint32(1)
            spilled = _spill(places[last], to_ordered(strip[last], encoding[0], encoding[1]), scratch, spilled)
        if spilled > MOST_SPILLED:
            break
    return spilled


@helper
def _spill(place: Any, ordered: Any, scratch: Out, spilled: int) -> int:
    """Past `MOST_SPILLED`, rows overwrite each other."""
    at = uint64(spilled) % uint64(MOST_SPILLED)
    scratch[uint64(SPILLED_PLACES) + at] = place
    scratch[uint64(SPILLED_SCORES) + at] = ordered
    return spilled + 1


@helper
def _sizes_to_entries(table: Out, spilled_places: Array) -> None:
    """A bucket's entry is twice the rows in it and in those before."""
    entry = uint32(0)
    for place in range(ZERO, uint64(len(table)), uint64(WORDS)):
        size = table[place]
        entry = uint32(entry + size + size)  # doubling drops the mark of a shared bucket
        table[place] = entry
    table[-WORDS] = 0
    for place in spilled_places:
        table[place] |= HAS_SPILLED


@helper
def _look_up(others: Array, encoding: Array, scratch: Out, spilled: int) -> Any:
    """Twice the pairs whose tabled row is the stricter, or `GAVE_UP`."""
    places, doubled, table = scratch[PLACES:], scratch[DOUBLED:], scratch[TABLE:]
    sums = scratch[SUMS:LARGEST].view(uint16)
    comparisons_left = MOST_COMPARISONS * max(len(others), MOST_SPILLED)
    pairs = int64(0)
    for start in range(ZERO, uint64(len(others)), uint64(STRIP)):
        rows = _begin_strip(others, start, encoding, scratch)
        for half in range(HALVES):
            sums[half] = 0
        for first in range(ZERO, rows, EIGHT):
            _place_if_any(uint64(first) + LEAD, rows, scratch)
            total = compare_eight(table, places, doubled, uint64(first), sums)
            pairs += int64(total % uint64(HAS_SPILLED))
            if is_rare(total >= HAS_SPILLED):
                for i in range(first, first + EIGHT):  # the padding's bucket has not spilled
                    if table[places[i]] >= HAS_SPILLED:
                        ordered = to_ordered(others[start + i], encoding[0], encoding[1])
                        pairs -= _more_lenient_spills(ordered, places[i], scratch, spilled)
                        comparisons_left -= spilled + LEAST_CHARGE
        if comparisons_left < 0:
            return GAVE_UP
        for half in range(FIRST_SLOT, HALVES):
            pairs -= int64(sums[half])
    return pairs


@helper
def _more_lenient_spills(ordered: Any, place: Any, scratch: Array, spilled: int) -> Any:
    """Twice the bucket's spilled rows that are more lenient than this one, a tie counting half."""
    places, scores = scratch[SPILLED_PLACES:], scratch[SPILLED_SCORES:]
    pairs = uint32(0)
    for i in range(spilled):
        twice = uint32(scores[i] > ordered) + uint32(scores[i] >= ordered)
        pairs = uint32(pairs + (twice if places[i] == place else uint32(0)))
    return int64(pairs)
