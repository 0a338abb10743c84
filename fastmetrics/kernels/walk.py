"""Passes over sorted keys (score above, label in the lowest bit) and over the counts that come from them.

`offsets` cut the keys into segments that never part a tie. `weights` is `None` for one per row. Arrays of class
totals have a row per segment: positives, then negatives.
"""

from typing import Any

from numpy import int64, uint64

from fastmetrics.kernels.compiler import Array, Out, helper, kernel, prefetch, summing_helper

ONE, AHEAD = uint64(1), uint64(24)
STRIP = uint64(2048)  # weights are summed a strip at a time, lest rounding pile up over a tie of millions


@kernel
def cut_blocks(keys: Array, half: int, rows: int, offsets: Out) -> int:
    """Cut about every `rows` keys, and between the halves. Returns the number of blocks."""
    word = keys.dtype.type
    blocks, at = 0, 0
    offsets[0] = 0
    while at < len(keys):
        limit = half if at < half else len(keys)
        at = at + rows if at + rows < limit else limit
        last, step = keys[at - 1] | word(1), 1
        while step:  # gallop to the end of the tie
            if at + step <= limit and keys[at + step - 1] <= last:
                at, step = at + step, 2 * step
            else:
                step //= 2
        blocks += 1
        offsets[blocks] = at
    return blocks


@kernel
def segment_totals(keys: Array, weights: Array | None, offsets: Array, totals: Out, distinct: Out) -> None:
    """Adds in the very order of `_cumulate`, so that a segment's last count is the next one's start."""
    word, count = keys.dtype.type, totals.dtype.type
    for segment in range(len(offsets) - 1):
        start, stop = uint64(offsets[segment]), uint64(offsets[segment + 1])
        pos_total = neg_total = count(0)
        for strip in range(start, stop, STRIP):
            pos = neg = count(0)
            for i in range(uint64(strip), min(uint64(strip) + STRIP, stop)):
                weight = count(1) if weights is None else weights[i]
                positive = weight * count(keys[i] & word(1))
                pos, neg = pos + positive, neg + (weight - positive)
            pos_total, neg_total = pos_total + pos, neg_total + neg
        changes = int64(start < stop)
        for i in range(start + ONE, stop):
            changes += int64(word(keys[i] ^ keys[i - ONE]) > word(1))
        totals[segment, 0], totals[segment, 1], distinct[segment] = pos_total, neg_total, changes


@helper
def _cumulate(
    keys: Array,
    weights: Array | None,
    offsets: Array,
    before: Array,
    segment: int,
    at: Any,
    tp: Out,
    fp: Out,
    levels: Any,
) -> Any:
    """Write TP and FP after each distinct score of a segment, from `at` on. Returns where the next would go.

    Every key writes and only a new score advances, which leaves no branch to mispredict.
    """
    word, count = keys.dtype.type, tp.dtype.type
    start, stop = uint64(offsets[segment]), uint64(offsets[segment + 1])
    tp_before, fp_before = before[segment, 0], before[segment, 1]
    pos_total = neg_total = count(0)
    previous = keys[start]
    for strip in range(start, stop, STRIP):
        pos = neg = count(0)
        for i in range(uint64(strip), min(uint64(strip) + STRIP, stop)):
            key = keys[i]
            at += uint64(word(key ^ previous) > word(1))
            previous = key
            weight = count(1) if weights is None else weights[i]
            positive = weight * count(key & word(1))
            pos, neg = pos + positive, neg + (weight - positive)
            tp[at], fp[at] = tp_before + (pos_total + pos), fp_before + (neg_total + neg)
            if levels is not None:
                levels[at] = key
        pos_total, neg_total = pos_total + pos, neg_total + neg
    return at + ONE


@kernel
def cumulate(keys: Array, weights: Array | None, offsets: Array, before: Array, tp: Out, fp: Out, levels: Out) -> None:
    """The counts of consecutive segments, one after another, and a key of each distinct score."""
    at = uint64(0)
    for segment in range(len(offsets) - 1):
        at = _cumulate(keys, weights, offsets, before, segment, at, tp, fp, levels)


@summing_helper
def _areas(tp: Array, fp: Array, first: Any, stop: Any, pos_unit: float, neg_unit: float) -> tuple[float, float]:
    """Over the steps from point `first` on: twice the area under them, and their rises times the precision reached."""
    pairs = precision = 0.0
    for i in range(first + ONE, stop):
        tp_from, fp_from, tp_to, fp_to = float(tp[i - ONE]), float(fp[i - ONE]), float(tp[i]), float(fp[i])
        called = tp_to + fp_to
        pairs += (fp_to - fp_from) * neg_unit * (tp_to * pos_unit + tp_from * pos_unit)
        precision += (tp_to - tp_from) * pos_unit * (tp_to / (called if called else 1.0))
    return pairs, precision


@kernel
def areas_of_counts(tp: Array, fp: Array, units: Array, sums: Out) -> None:
    """The sums of each of several equally long curves that start at the origin, with counts taken in `units`."""
    points = uint64(len(tp) // len(sums))
    for row in range(len(sums)):
        first = uint64(row) * points
        sums[row, 0], sums[row, 1] = _areas(tp, fp, first, first + points, units[row, 0], units[row, 1])


@kernel
def areas_of_keys(
    keys: Array, weights: Array | None, offsets: Array, before: Array, units: Array, tp: Out, fp: Out, sums: Out
) -> None:
    """The same sums for each segment, whose counts pass through the scratch arrays `tp` and `fp`."""
    for segment in range(len(offsets) - 1):
        if offsets[segment] < offsets[segment + 1]:
            tp[0], fp[0] = before[segment, 0], before[segment, 1]
            stop = _cumulate(keys, weights, offsets, before, segment, ONE, tp, fp, None)
            sums[segment, 0], sums[segment, 1] = _areas(tp, fp, uint64(0), stop, units[segment, 0], units[segment, 1])


@kernel
def place_rows(keys: Array, rows: Array, offsets: Array, before: Array, tp: Out, fp: Out, out: Out) -> None:
    """For each row, twice the rows of the other class that are stricter than it, a tie counting half."""
    word, last = keys.dtype.type, uint64(len(rows) - 1)
    for segment in range(len(offsets) - 1):
        tp[0], fp[0] = before[segment, 0], before[segment, 1]
        _cumulate(keys, None, offsets, before, segment, ONE, tp, fp, None)
        at, previous = ONE, keys[offsets[segment]]
        for i in range(uint64(offsets[segment]), uint64(offsets[segment + 1])):
            at += uint64(word(keys[i] ^ previous) > word(1))
            previous = keys[i]
            prefetch(out, rows[min(i + AHEAD, last)])
            positives, negatives = tp[at - ONE] + tp[at], fp[at - ONE] + fp[at]
            out[uint64(rows[i])] = positives + (negatives - positives) * int64(keys[i] & word(1))
