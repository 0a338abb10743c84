"""Turns rows into sort keys, and deals them into ranges of scores.

A score's *place* is an unsigned integer of the score's width that rises from the strictest score to the most
lenient. `code` is the pair (sign bit if the scores are floats, bits to flip) that defines it. A *key* is the place
shifted left, with the label in the lowest bit. The shift loses the top bit of the place, so keys are comparable only
inside one *half* of the places.
"""

from typing import Any

import numpy as np
from numpy import uint64

from fastmetrics.kernels.compiler import Array, Out, helper, kernel, prefetch

STRIP = 1024  # rows encoded with SIMD before a scalar loop deals them
AHEAD = uint64(24)
GOLDEN = uint64(0x9E3779B97F4A7C15)


@helper
def _fold(bits: Any, sign: Any) -> Any:
    """Sign and magnitude to two's complement, and back. Both zeros become 0."""
    return sign - bits if bits & sign else bits


@helper
def encode(bits: Array, code: Array, places: Out) -> None:
    sign, flip = code[0], code[1]
    for i in range(len(bits)):
        places[i] = _fold(bits[i], sign) ^ flip


@kernel
def prefix_groups(bits: Array, code: Array, groups: Array, out: Out) -> None:
    """A 32-bit score's place under its group's number."""
    sign, flip = code[0], code[1]
    for i in range(len(bits)):
        out[i] = uint64(groups[i]) << uint64(32) | uint64(np.uint32(_fold(bits[i], sign) ^ flip))


@kernel
def suffix_rows(bits: Array, labels: Array, code: Array, out: Out) -> None:
    """A 32-bit score's place, above its label and its row's number."""
    sign, flip = code[0], code[1]
    for i in range(len(bits)):
        place = uint64(np.uint32(_fold(bits[i], sign) ^ flip))
        out[i] = place << uint64(32) | uint64(labels[i]) << uint64(31) | uint64(i)


@kernel
def strip_rows(suffixed: Out, keys: Out) -> None:
    """Move the keys out, and leave the row numbers."""
    for i in range(len(keys)):
        keys[i] = np.uint32(suffixed[i] >> uint64(31))
        suffixed[i] &= uint64(0x7FFFFFFF)


@kernel
def decode(keys: Out, half: int, code: Array) -> None:
    """Turn keys back into the bits of their scores. The second half starts at `half`."""
    word = keys.dtype.type
    sign, flip, top = code[0], code[1], word(word(1) << word(8 * keys.itemsize - 1))
    for i in range(len(keys)):
        keys[i] = _fold(word((keys[i] >> word(1) | (word(0) if i < half else top)) ^ flip), sign)


@helper
def _deal_halves(bits: Array, labels: Array, code: Array, load: Array | None, keys: Out, loaded: Out | None) -> int:
    """Fill `keys` with the first half from the front and the second from the back. Returns where they meet."""
    word = keys.dtype.type
    sign, flip, top = code[0], code[1], word(8 * keys.itemsize - 1)
    second = uint64(0)
    for i in range(len(bits)):
        place = word(_fold(bits[i], sign) ^ flip)
        keys[i] = place << word(1) | word(labels[i])
        second += uint64(place >> top)
    if load is None and second == 0:
        return len(bits)
    front, back = uint64(0), uint64(len(bits)) - second
    for i in range(len(bits)):
        place = word(_fold(bits[i], sign) ^ flip)
        half = uint64(place >> top)
        at = front + (back - front) * half
        keys[at] = place << word(1) | word(labels[i])
        if load is not None and loaded is not None:
            loaded[at] = load[i]
        front += uint64(1) - half
        back += half
    return int(np.int64(front))


@kernel
def deal_halves(bits: Array, labels: Array, code: Array, load: Array | None, keys: Out, loaded: Out | None) -> int:
    return _deal_halves(bits, labels, code, load, keys, loaded)


@kernel
def screen_and_deal(labels: Array, scores: Array, code: Array, keys: Out) -> int:
    """`deal_halves` for unchecked floats. Returns -1 instead if a score is NaN or a label is neither 0 nor 1."""
    irregular = False
    for i in range(len(keys)):
        irregular |= (scores[i] != scores[i]) | ((labels[i] != 0) & (labels[i] != 1))
    return -1 if irregular else _deal_halves(scores.view(keys.dtype), labels, code, None, keys, None)


@kernel
def count_past(bits: Array, code: Array, pivots: Array, places: Out, past: Out) -> None:
    """How many places are at or past each pivot. A SIMD pass per pivot beats one scalar histogram."""
    word = bits.dtype.type
    for start in range(0, len(bits), STRIP):
        strip = bits[start : start + STRIP]
        encode(strip, code, places)
        for index in range(len(pivots)):
            pivot, found = pivots[index], word(0)
            for i in range(len(strip)):
                found = word(found + word(places[i] >= pivot))
            past[index] += found


@kernel
def deal_ranges(
    bits: Array,
    labels: Array,
    code: Array,
    load: Array | None,
    pivots: Array,
    scratch: Out,
    cursors: Out,
    keys: Out,
    loaded: Out | None,
) -> None:
    """Write each row's key, and what it carries, at the cursor of its range. Pivots come in fours."""
    word = keys.dtype.type
    places, targets = scratch[0], scratch[1]
    for start in range(0, len(bits), STRIP):
        strip, flags = bits[start : start + STRIP], labels[start : start + STRIP]
        encode(strip, code, places)
        for first in range(0, len(pivots), 4):
            a, b, c, d = pivots[first], pivots[first + 1], pivots[first + 2], pivots[first + 3]
            for i in range(len(strip)):
                place, earlier = places[i], targets[i] if first else word(0)
                targets[i] = earlier + word(place >= a) + word(place >= b) + word(place >= c) + word(place >= d)
        for i in range(len(strip)):
            places[i] = places[i] << word(1) | word(flags[i])
        for i in range(len(strip)):
            target = targets[i]
            at = cursors[target]
            cursors[target] = at + uint64(1)
            keys[at] = places[i]
            if load is not None and loaded is not None:
                loaded[at] = load[uint64(start + i)]
                prefetch(keys, at + AHEAD)  # twice the streams are more than the processor follows by itself
                prefetch(loaded, at + AHEAD)


@kernel
def number_keys(keys: Array, numbered: Out) -> tuple[Any, Any, Any]:
    """Put each key's position under its distance from the lowest key, cut to its leading bits if both do not fit.

    Returns the lowest key, the position's width and the number of bits cut.
    """
    low, high = keys[0], keys[0]
    for i in range(len(keys)):
        low, high = min(low, keys[i]), max(high, keys[i])
    width, cut = uint64(1), uint64(0)
    while uint64(len(keys)) >> width:
        width += uint64(1)
    while uint64(high - low) >> cut >> (uint64(64) - width):
        cut += uint64(1)
    for i in range(len(keys)):
        numbered[i] = uint64(keys[i] - low) >> cut << width | uint64(i)
    return low, width, cut


@kernel
def follow_numbers(numbered: Out, low: Any, width: int, unsorted: Array | None, keys: Out, load: Out) -> None:
    """Put `keys` and `load` in the order of `numbered`, which is used up. Keys that were cut come from `unsorted`."""
    mask = (uint64(1) << uint64(width)) - uint64(1)
    for i in range(len(keys)):
        keys[i] = low + (numbered[i] >> uint64(width)) if unsorted is None else unsorted[numbered[i] & mask]
    for i in range(len(keys)):
        numbered[i] = load[numbered[i] & mask]
    for i in range(len(keys)):
        load[i] = numbered[i]


@kernel
def mend_order(keys: Out, load: Out) -> bool:
    """Insertion sort, for keys that only shared their leading bits. Gives up after one move per key."""
    moves = 0
    for i in range(1, len(keys)):
        at = i
        while at and keys[at] < keys[at - 1]:
            keys[at], keys[at - 1] = keys[at - 1], keys[at]
            load[at], load[at - 1] = load[at - 1], load[at]
            at, moves = at - 1, moves + 1
        if moves > len(keys):
            return False
    return True


@kernel
def tally(bits: Array, labels: Array, most: int, slots: Out, seen: Out, counts: Out) -> int:
    """Count rows by score and label. Returns the number of distinct scores, or 0 as soon as there are over `most`.

    `slots` is a sparse hash table of small numbers, whose size is a power of two. They point into `seen` and `counts`,
    which are dense and so stay in the L1 cache; entry 0 marks a free slot.
    """
    mask, distinct = uint64(len(slots) - 1), 0
    for i in range(len(bits)):
        value = bits[i]
        slot = ((uint64(value) ^ uint64(value) >> uint64(32)) * GOLDEN) >> uint64(40) & mask
        entry = slots[slot]
        while seen[entry] != value or entry == 0:
            if entry == 0:
                if distinct == most:
                    return 0
                distinct += 1
                slots[slot], seen[distinct] = distinct, value
            else:
                slot = (slot + uint64(1)) & mask
            entry = slots[slot]
        counts[uint64(2) * uint64(entry) + uint64(labels[i])] += 1
    return distinct
