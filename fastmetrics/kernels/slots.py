"""Counts rows around the few scores of a rare class, without sorting them."""

from typing import Any

from numpy import int64, uint32, uint64

from fastmetrics.kernels.buckets import STRIP, encode_strip
from fastmetrics.kernels.compiler import Array, Out, helper, kernel, prefetch
from fastmetrics.kernels.eights import EIGHT, eight_from, whole_eights
from fastmetrics.kernels.input_checks import any_nan
from fastmetrics.kernels.keys import to_ordered

ONE = uint64(1)
NEAR = 3  # levels compared with a score at once
FLAG_BIT = uint32(31)  # in a bucket's entry, whose count or level stays below it
FLAG = uint32(1 << 31)


@helper
def _flag_buckets(levels: Array, encoding: Array, grid: Array, buckets: Out, entries: Out, ordered: Out) -> None:
    """A bucket's entry becomes 0, or the flag and its first level. `ordered` takes the levels, and then end marks."""
    word = levels.dtype.type
    for bucket in range(len(entries)):
        entries[bucket] = 0
    for start in range(uint64(0), uint64(len(levels)), uint64(STRIP)):
        for i in range(encode_strip(levels, None, start, encoding, grid, None, buckets)):
            ordered[start + i] = to_ordered(levels[start + i], encoding[0], encoding[1])
            if entries[buckets[i]] == 0:
                entries[buckets[i]] = FLAG + uint32(start + i)
    for i in range(len(levels), len(levels) + NEAR + 1):
        ordered[i] = ~word(0)


@helper
def _slot_of(score: Any, ordered: Array, first: Any, levels: Any) -> Any:
    """A score's slot among the levels from `first` on. It is nearly always among the next few, with no branch."""
    level = first
    for ahead in range(NEAR):
        level += uint64(ordered[first + uint64(ahead)] < score)
    if ordered[level] < score:
        step = ONE
        while step:  # steps double and then halve, so many levels in one bucket cost their logarithm
            if level + step <= levels and ordered[level + step - ONE] < score:
                level += step
                step += step
            else:
                step >>= ONE
    is_tied = (ordered[level] == score) & (level < levels)
    return level + level + uint64(is_tied)


@helper
def _count_or_list(row: Any, bucket: Any, entries: Out, flagged_rows: Out, flagged: Any) -> Any:
    """Count a row in its bucket, or list it if that has a level. Returns how many are listed."""
    entry = entries[bucket]
    is_flagged = entry >> FLAG_BIT
    entries[bucket] = entry + uint32(1) - is_flagged
    flagged_rows[flagged] = row  # every row writes and only a flagged one advances, so there is no branch
    return flagged + uint64(is_flagged)


@helper
def _count_into_slots(
    scores: Array, levels: Array, encoding: Array, grid: Array, scratch: Out, entries: Out, ordered: Out, slots: Out
) -> bool:
    bits = scores.view(levels.dtype)
    word = bits.dtype.type
    sign, flip = encoding[0], encoding[1]
    buckets, flagged_rows = scratch[0], scratch[1]
    _flag_buckets(levels, encoding, grid, buckets, entries, ordered)
    strip = uint64(STRIP)
    for start in range(uint64(0), uint64(len(bits)), strip):
        if any_nan(scores[start : start + strip]):
            return False
        flagged = uint64(0)
        rows = encode_strip(bits, None, start, encoding, grid, None, buckets)
        for first in range(uint64(0), whole_eights(rows), EIGHT):
            row = uint64(first)
            prefetch(bits, start + strip + row)
            for bucket in eight_from(buckets, row):
                flagged = _count_or_list(row, bucket, entries, flagged_rows, flagged)
                row += ONE
        for last in range(whole_eights(rows), rows):
            flagged = _count_or_list(uint64(last), buckets[last], entries, flagged_rows, flagged)
        for index in range(flagged):
            row = uint64(flagged_rows[index])
            score = word(to_ordered(bits[start + row], sign, flip))
            flagged_rows[index] = _slot_of(score, ordered, uint64(entries[buckets[row]] - FLAG), uint64(len(levels)))
        for index in range(flagged):
            slots[flagged_rows[index]] += 1

    # A bucket without a level lies wholly before the next level.
    between = uint64(0)
    for bucket in range(len(entries)):
        entry = entries[bucket]
        if entry >= FLAG:
            slots[uint64(2) * uint64(entry - FLAG)] += int64(between)
            between = uint64(0)
        else:
            between += uint64(entry)
    slots[2 * len(levels)] += int64(between)
    return True


@kernel
def count_into_slots(
    scores: Array,
    offsets: Array,
    levels: Array,
    level_offsets: Array,
    encoding: Array,
    grid: Array,
    scratch: Out,
    entries: Out,
    ordered: Out,
    slots: Out,
) -> bool:
    """Count each segment's rows around its own *levels*: a few distinct scores, strictest first. False at a NaN.

    A segment with L levels has 2 L + 1 slots: before the first level, tied with it, before the second, and so on. Rows
    are counted by bucket, and only those that share a bucket with a level are looked at one by one.
    """
    for segment in range(len(offsets) - 1):
        first, stop = level_offsets[segment], level_offsets[segment + 1]
        rows = scores[offsets[segment] : offsets[segment + 1]]
        own_slots = slots[2 * first + segment :]
        if not _count_into_slots(rows, levels[first:stop], encoding, grid, scratch, entries, ordered, own_slots):
            return False
    return True
