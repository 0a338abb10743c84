"""Sorts ranges of keys that fit the processor's cache, by counting. What a key carries moves with it."""

from typing import Any

from numpy import int64, uint32, uint64

from fastmetrics.kernels.compiler import Array, Out, helper, kernel, prefetch

ONE, AHEAD = uint64(1), uint64(4)
DIGIT_BITS = uint64(11)
COUNTS = (2, 1 << int(DIGIT_BITS))  # the shape of the scratch array `counts`
ONE_ROUND = 1 << 2 * int(DIGIT_BITS) - 1  # keys that span less are sorted in two passes
SPARE_BITS = uint64(6)  # sorted beyond those that count the keys, so that about one key in a hundred is left to mend


@helper
def _bit_length(value: Any) -> Any:
    bits = uint64(0)
    while value:
        value, bits = value >> ONE, bits + ONE
    return bits


@helper
def _lower_digit(key: Any, cut: Any, mask: Any, label: Any) -> Any:
    """If `label` is given, it stands in for the lowest bit, which puts a tie in order however many bits are cut."""
    return key >> cut & mask if label is None else key >> cut & (mask - label) | key & label


@helper
def _sort_by_digits(
    keys: Out, load: Out | None, digits: Any, label: Any, counts: Out, spare: Out, spare_load: Out | None
) -> None:
    """A stable sort by the two digits of `width` bits above the last `cut`. The upper one wraps round from `first`."""
    cut, width, first = digits
    mask, lower, upper, upper_cut = (ONE << width) - ONE, counts[0], counts[1], min(cut + width, uint64(63))
    for digit in range(mask + ONE):
        lower[digit] = upper[digit] = 0
    for i in range(len(keys)):
        key = uint64(keys[i])
        lower[_lower_digit(key, cut, mask, label)] += uint32(1)
        upper[key >> upper_cut & mask] += uint32(1)
    lower_start = upper_start = uint32(0)
    for digit in range(mask + ONE):
        wrapped = (first + uint64(digit)) & mask
        lower[digit], lower_start = lower_start, uint32(lower_start + lower[digit])
        upper[wrapped], upper_start = upper_start, uint32(upper_start + upper[wrapped])
    for i in range(len(keys)):
        key = uint64(keys[i])
        digit = _lower_digit(key, cut, mask, label)
        at = lower[digit]
        lower[digit], spare[at] = at + uint32(1), key
        if load is not None and spare_load is not None:
            spare_load[at] = load[i]
    for i in range(len(keys)):
        key = uint64(spare[i])
        digit = key >> upper_cut & mask
        at = upper[digit]
        upper[digit], keys[at] = at + uint32(1), key
        if load is not None and spare_load is not None:
            load[at] = spare_load[i]


@helper
def _mend(keys: Out, load: Out | None) -> bool:
    """Insertion sort, for keys that only shared their leading bits. Gives up after one move per key."""
    moves = uint64(0)
    for i in range(ONE, uint64(len(keys))):
        if keys[i] < keys[i - ONE]:
            at = uint64(i)
            while at and keys[at] < keys[at - ONE]:
                keys[at], keys[at - ONE] = keys[at - ONE], keys[at]
                if load is not None:
                    load[at], load[at - ONE] = load[at - ONE], load[at]
                at -= ONE
            moves += i - at
            if moves > uint64(len(keys)):
                return False
    return True


@helper
def _sort(keys: Out, load: Out | None, counts: Out, spare: Out, spare_load: Out | None) -> None:
    """The leading bits nearly always settle the order. Only where keys huddle are all the bits sorted."""
    least, most = keys[0], keys[0]
    for i in range(len(keys)):
        least, most = min(least, keys[i]), max(most, keys[i])
    low, high = uint64(least), uint64(most)
    bits = _bit_length(high - low)
    width = min((min(bits, _bit_length(uint64(len(keys))) + SPARE_BITS) >> ONE) + ONE, DIGIT_BITS)
    cut = bits - min(bits, width + width)
    cut += uint64((high >> cut >> width) - (low >> cut >> width) >> width > 0)
    if cut:
        _sort_by_digits(keys, load, (cut, width, low >> cut >> width), ONE, counts, spare, spare_load)
        if _mend(keys, load):
            return
        cut = uint64(0)
    while low < high:  # the last round's upper digit holds the keys' whole span
        last = (high >> cut >> width) - (low >> cut >> width) >> width == 0
        _sort_by_digits(keys, load, (cut, width, (low >> cut >> width) * uint64(last)), None, counts, spare, spare_load)
        if last:
            return
        cut += width + width


@kernel
def sort_ranges(keys: Out, load: Out | None, edges: Array, counts: Out, spare: Out, spare_load: Out | None) -> None:
    """Sort each range between two edges, unless it is longer than `spare`."""
    for index in range(len(edges) - 1):
        start, stop = edges[index], edges[index + 1]
        if 1 < stop - start <= len(spare):
            if load is None:
                _sort(keys[start:stop], None, counts, spare, None)
            else:
                _sort(keys[start:stop], load[start:stop], counts, spare, spare_load)


@kernel
def recount(keys: Out, low: Any, counts: Out) -> None:
    """Sort keys of few values, from `low` on, by writing each as often as it came. `counts` come as zeros."""
    for i in range(len(keys)):
        counts[uint64(keys[i] - low)] += uint32(1)
    at = 0
    for value in range(len(counts)):
        run = keys[at : at + int64(counts[value])]
        for i in range(len(run)):
            run[i] = uint64(low) + uint64(value)
        at += len(run)


@kernel
def regroup(
    keys: Array, half: int, groups: Array, weights: Array | None, offsets: Out, ranks: Out, regrouped: Out | None
) -> None:
    """Part sorted keys by group, keeping their order. A score's rank replaces it, so that the halves can meet.

    `offsets` come as zeros. Each group's cursor ends where the next group starts.
    """
    cursors, start = offsets[1:], 0
    for i in range(len(keys)):
        cursors[groups[i]] += 1
    for group in range(len(cursors)):
        cursors[group], start = start, start + cursors[group]
    level, previous = uint64(0), uint64(keys[0])
    for i in range(len(keys)):
        prefetch(cursors, groups[min(i + 32, len(keys) - 1)])
        key, at = uint64(keys[i]), uint64(cursors[groups[i]])
        level += uint64((key ^ previous > ONE) | (i == half))
        cursors[groups[i]], ranks[at], previous = at + ONE, level << ONE | key & ONE, key
        prefetch(ranks, at + AHEAD)
        if weights is not None and regrouped is not None:
            regrouped[at] = weights[i]
            prefetch(regrouped, at + AHEAD)
