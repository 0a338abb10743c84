"""Passes over sorted keys (score above, label in the lowest bit) and over the counts that come from them.

`offsets` cut the keys into segments that never part a tie. `weights` is `None` for one per row. Arrays of class
totals have a row per segment: positives, then negatives.
"""

from typing import Any

import numpy as np
from numpy import int64, uint64

from fastmetrics.kernels.compiler import Array, Out, helper, kernel, summing_helper


@kernel
def cut_blocks(keys: Array, half: int, rows: int, offsets: Out) -> int:
    """Cut about every `rows` keys, and between the halves. Returns the number of blocks."""
    word = keys.dtype.type
    blocks, at = 0, 0
    offsets[0] = 0
    while at < len(keys):
        limit = half if at < half else len(keys)
        at = min(at + rows, limit)
        last, step = keys[at - 1] | word(1), 1
        while step:  # gallop to the end of the tie
            if at + step <= limit and keys[at + step - 1] <= last:
                at, step = at + step, 2 * step
            else:
                step //= 2
        blocks += 1
        offsets[blocks] = at
    return blocks


@helper
def _add(total: Any, lost: Any, value: Any) -> tuple[Any, Any]:
    """A sum that keeps what rounding loses (Knuth's two-sum). For integers it compiles to the plain sum."""
    result = total + value
    share = result - total
    return result, lost + ((total - (result - share)) + (value - share))


@kernel
def segment_totals(keys: Array, weights: Array | None, offsets: Array, totals: Out, distinct: Out) -> None:
    word, count = keys.dtype.type, totals.dtype.type
    for segment in range(len(offsets) - 1):
        start = offsets[segment]
        part = keys[start : offsets[segment + 1]]
        pos = pos_lost = neg = neg_lost = count(0)
        for i in range(len(part)):
            weight = count(1) if weights is None else weights[uint64(start + i)]
            positive = weight * count(part[i] & word(1))
            pos, pos_lost = _add(pos, pos_lost, positive)
            neg, neg_lost = _add(neg, neg_lost, weight - positive)
        changes = min(len(part), 1)
        for i in range(len(part) - 1):
            changes += int64(word(part[i] ^ part[uint64(i + 1)]) > word(1))  # type: ignore[assignment]
        totals[segment, 0], totals[segment, 1], distinct[segment] = pos + pos_lost, neg + neg_lost, changes


@helper
def _cumulate(
    keys: Array, weights: Array | None, start: int, stop: int, before: Array, tp: Out, fp: Out, levels: Out | None
) -> Any:
    """TP and FP after each distinct score of `keys[start:stop]`. Every key writes; only a new score advances."""
    word, count = keys.dtype.type, tp.dtype.type
    pos = pos_lost = neg = neg_lost = count(0)
    tp_before, fp_before = before[0], before[1]
    at, previous = uint64(0), keys[start]
    for i in range(uint64(start), uint64(stop)):
        key = keys[i]
        at += uint64(word(key ^ previous) > word(1))
        previous = key
        weight = count(1) if weights is None else weights[i]
        positive = weight * count(key & word(1))
        pos, pos_lost = _add(pos, pos_lost, positive)
        neg, neg_lost = _add(neg, neg_lost, weight - positive)
        tp[at], fp[at] = tp_before + (pos + pos_lost), fp_before + (neg + neg_lost)
        if levels is not None:
            levels[at] = key
    return int64(at) + 1


@kernel
def cumulate(keys: Array, weights: Array | None, offsets: Array, before: Array, tp: Out, fp: Out, levels: Out) -> None:
    """The counts of consecutive segments, one after another, and a key of each distinct score."""
    at = 0
    for segment in range(len(offsets) - 1):
        start, stop = offsets[segment], offsets[segment + 1]
        at += _cumulate(keys, weights, start, stop, before[segment], tp[at:], fp[at:], levels[at:])


@helper
def _step(tp_from: float, fp_from: float, tp: float, fp: float, pos_unit: float, neg_unit: float) -> Any:
    """One step of the curve: twice the area under it, and its rise times the precision it reaches."""
    rise, called = (tp - tp_from) * pos_unit, tp + fp
    return (fp - fp_from) * neg_unit * (tp * pos_unit + tp_from * pos_unit), rise * (tp / (called + (called == 0)))


@summing_helper
def _areas(tp: Array, fp: Array, before: Array, units: Array, sums: Out) -> None:
    pos_unit, neg_unit = units[0], units[1]
    pairs, precision = _step(float(before[0]), float(before[1]), float(tp[0]), float(fp[0]), pos_unit, neg_unit)
    for i in range(len(tp) - 1):
        to = uint64(i + 1)
        area, rise = _step(float(tp[i]), float(fp[i]), float(tp[to]), float(fp[to]), pos_unit, neg_unit)
        pairs += area
        precision += rise
    sums[0], sums[1] = pairs, precision


@kernel
def areas_of_counts(tp: Array, fp: Array, units: Array, sums: Out) -> None:
    """For each row of the matrices, a whole curve: the sums of its steps, with counts taken in `units`."""
    origin = np.zeros(2)
    for row in range(len(tp)):
        _areas(tp[row], fp[row], origin, units[row], sums[row])


@kernel
def areas_of_keys(
    keys: Array, weights: Array | None, offsets: Array, before: Array, units: Array, tp: Out, fp: Out, sums: Out
) -> None:
    """The same sums for each segment, whose counts pass through the scratch arrays `tp` and `fp`."""
    for segment in range(len(offsets) - 1):
        start, stop = offsets[segment], offsets[segment + 1]
        if start < stop:
            points = _cumulate(keys, weights, start, stop, before[segment], tp, fp, None)
            _areas(tp[:points], fp[:points], before[segment], units[segment], sums[segment])
