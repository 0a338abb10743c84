"""Sorts ranges of keys that fit the processor's cache, by counting. What a key carries moves with it."""

from typing import Any

from numpy import int64, uint32, uint64

from fastmetrics.kernels.compiler import Array, Out, helper, kernel, prefetch

ONE, AHEAD, TOP_BIT = uint64(1), uint64(4), uint64(63)
DIGIT_BITS = uint64(11)
UPPER = ONE << DIGIT_BITS  # where the upper digit's counts start
COUNTS = 2 * int(UPPER)  # the length of the scratch array `counts`
ONE_ROUND = 1 << 2 * int(DIGIT_BITS) - 1  # keys that span less are sorted in two passes
SPARE_BITS = uint64(6)  # sorted beyond those that count the keys, so that about one key in a hundred is left to mend


@helper
def _bit_length(value: Any) -> Any:
    bits = uint64(0)
    while value:
        value, bits = value >> ONE, bits + ONE
    return bits


@helper
def _sort_by_digits(
    keys: Out, load: Out | None, start: Any, rows: Any, digits: Any, counts: Out, spare: Out, spare_load: Out | None
) -> None:
    """A stable sort by the two digits of `width` bits above the last `cut`. The upper one wraps round from `first`.

    If `label` is 1, the label stands in for the lowest bit, which puts a tie in order however many bits are cut.
    """
    cut, width, first, label = digits
    mask, upper_cut = (ONE << width) - ONE, cut + width if cut + width < TOP_BIT else TOP_BIT
    for digit in range(mask + ONE):
        counts[digit] = counts[UPPER + digit] = 0
    for i in range(start, start + rows):
        key = uint64(keys[i])
        counts[key >> cut & (mask - label) | key & label] += uint32(1)
        counts[UPPER + (key >> upper_cut & mask)] += uint32(1)
    lower_start, upper_start = uint64(0), start
    for digit in range(mask + ONE):
        wrapped = UPPER + ((first + digit) & mask)
        counts[digit], lower_start = lower_start, lower_start + counts[digit]
        counts[wrapped], upper_start = upper_start, upper_start + counts[wrapped]
    for i in range(start, start + rows):
        key = uint64(keys[i])
        digit = key >> cut & (mask - label) | key & label
        at = counts[digit]
        counts[digit], spare[at] = at + uint32(1), key
        if load is not None and spare_load is not None:
            spare_load[at] = load[i]
    for i in range(rows):
        key = uint64(spare[i])
        digit = UPPER + (key >> upper_cut & mask)
        at = counts[digit]
        counts[digit], keys[at] = at + uint32(1), key
        if load is not None and spare_load is not None:
            load[at] = spare_load[i]


@helper
def _mend(keys: Out, load: Out | None, start: Any, rows: Any) -> bool:
    """Insertion sort, for keys that only shared their leading bits. Gives up after one move per key."""
    moves = uint64(0)
    for i in range(start + ONE, start + rows):
        at = uint64(i)
        while keys[at] < keys[at - ONE]:
            keys[at], keys[at - ONE] = keys[at - ONE], keys[at]
            if load is not None:
                load[at], load[at - ONE] = load[at - ONE], load[at]
            at, moves = at - ONE, moves + ONE
            if moves > rows:
                return False
            if at == start:
                break
    return True


@kernel
def sort_ranges(keys: Out, load: Out | None, edges: Array, counts: Out, spare: Out, spare_load: Out | None) -> None:
    """Sort each range between two edges, unless it is longer than `spare`.

    A first try on the leading bits nearly always settles the order. Only where keys huddle are all the bits sorted.
    """
    for index in range(len(edges) - 1):
        start, rows = uint64(edges[index]), uint64(edges[index + 1] - edges[index])
        if not ONE < rows <= uint64(len(spare)):
            continue
        least = most = keys[start]
        for i in range(start, start + rows):
            key = keys[i]
            least, most = key if key < least else least, key if key > most else most
        low, high = uint64(least), uint64(most)
        bits, enough = _bit_length(high - low), _bit_length(rows) + SPARE_BITS
        width = ((bits if bits < enough else enough) >> ONE) + ONE
        width = width if width < DIGIT_BITS else DIGIT_BITS
        cut = bits - width - width if bits > width + width else uint64(0)
        cut += uint64((high >> cut >> width) - (low >> cut >> width) >> width > 0)
        trying, done = uint64(cut > 0), low == high
        while not done:
            first = low >> cut >> width
            done = (high >> cut >> width) - first >> width == 0  # the upper digit holds the keys' whole span
            digits = cut, width, first * uint64(done), trying
            _sort_by_digits(keys, load, start, rows, digits, counts, spare, spare_load)
            if trying:
                done, cut, trying = _mend(keys, load, start, rows), uint64(0), uint64(0)
            else:
                cut += width + width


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
    keys: Array,
    half: int,
    groups: Array,
    weights: Array | None,
    cursors: Out,
    edges: Out,
    grouped_keys: Out,
    grouped_weights: Out | None,
) -> None:
    """Part sorted keys by group, keeping their order. `cursors` come as zeros, one per group.

    Group `g` then starts at `edges[2 * g]`, and its second half at `edges[2 * g + 1]`.
    """
    for i in range(len(keys)):
        cursors[groups[i]] += uint32(1)
    start = 0
    for group in range(len(cursors)):
        size = cursors[group]
        cursors[group] = start
        edges[2 * group] = start
        start += size
    edges[2 * len(cursors)] = start
    _move_to_groups(keys, groups, weights, 0, half, cursors, grouped_keys, grouped_weights)
    for group in range(len(cursors)):
        edges[2 * group + 1] = cursors[group]
    _move_to_groups(keys, groups, weights, half, len(keys), cursors, grouped_keys, grouped_weights)


@helper
def _move_to_groups(
    keys: Array,
    groups: Array,
    weights: Array | None,
    start: int,
    stop: int,
    cursors: Out,
    grouped_keys: Out,
    grouped_weights: Out | None,
) -> None:
    for i in range(uint64(start), uint64(stop)):
        prefetch(cursors, groups[min(i + uint64(32), uint64(stop - 1))])
        at = uint64(cursors[groups[i]])
        cursors[groups[i]] = at + ONE
        grouped_keys[at] = keys[i]
        prefetch(grouped_keys, at + AHEAD)
        if weights is not None and grouped_weights is not None:
            grouped_weights[at] = weights[i]
            prefetch(grouped_weights, at + AHEAD)
