"""Passes over sorted keys (score above, label in the lowest bit) and over the counts that come from them.

Block `b` is `keys[starts[b]:stops[b]]`. It is never empty and never parts a tie. `weights` is `None` for one per row.
Arrays of class totals have a row per block: positives, then negatives.
"""

from typing import Any

import numpy as np
from numpy import int64, uint64

from fastmetrics.engine import arithmetic
from fastmetrics.engine.arithmetic import share
from fastmetrics.engine.compiled.compiler import Out, helper, kernel, summing_helper
from fastmetrics.engine.compiled.hints import prefetch
from fastmetrics.engine.compiled.keys import decode
from fastmetrics.engine.plain import areas_of_step
from fastmetrics.engine.values import Blocks, Counts
from fastmetrics.typing import Array

ONE = uint64(1)
AHEAD = uint64(24)
STRIP = uint64(arithmetic.STRIP)

helper(share)
helper(areas_of_step)


@helper
def end_of_tie(keys: Array, at: int, limit: int) -> int:
    """Where the tie of `keys[at - 1]` ends. Steps double and then halve, so a long tie costs its logarithm."""
    last_key = keys[at - 1] | keys.dtype.type(1)
    step = 1
    while step:
        if at + step <= limit and keys[at + step - 1] <= last_key:
            at += step
            step *= 2
        else:
            step //= 2
    return at


def cut_every(rows: int, keys: Array, run_starts: Array, run_stops: Array) -> tuple[Array, Array, Array]:
    most = int((run_stops - run_starts).sum()) // rows + len(run_starts)
    starts, stops, runs = np.empty((3, most), np.int64)
    size = _cut_blocks(keys, run_starts, run_stops, rows, starts, stops, runs)
    return starts[:size], stops[:size], runs[:size]


@kernel
def _cut_blocks(keys: Array, run_starts: Array, run_stops: Array, rows: int, starts: Out, stops: Out, runs: Out) -> int:
    """Cut each run of the keys about every `rows` keys. Notes each block's run, and returns their number."""
    blocks = 0
    for run in range(len(run_starts)):
        at = run_starts[run]
        limit = run_stops[run]
        while at < limit:
            starts[blocks] = at
            mark = at + rows - (at - run_starts[run]) % rows
            at = end_of_tie(keys, mark, limit) if mark < limit else limit
            stops[blocks] = at
            runs[blocks] = run
            blocks += 1
    return blocks


@kernel
def add_up_blocks(keys: Array, weights: Array | None, starts: Array, stops: Array, totals: Out, distinct: Out) -> None:
    """Adds in the very order of `cumulate_block`, so that a block's last count is the next one's start."""
    word = keys.dtype.type
    count = totals.dtype.type
    for block in range(len(starts)):
        start, stop = uint64(starts[block]), uint64(stops[block])
        scores = word(start < stop)  # counts as wide as the keys fill the SIMD lanes
        positives = word(keys[start] & word(1)) if start < stop else word(0)
        for i in range(start + ONE, stop):
            scores = word(scores + word(word(keys[i] ^ keys[i - ONE]) > word(1)))
            positives = word(positives + word(keys[i] & word(1)))
        distinct[block] = scores
        if weights is None:
            totals[block, 0] = positives
            totals[block, 1] = stop - start - positives
            continue
        pos_total = neg_total = count(0)
        for strip in range(start, stop, STRIP):
            pos = neg = count(0)
            for i in range(uint64(strip), min(uint64(strip) + STRIP, stop)):
                positive_weight = weights[i] * count(keys[i] & word(1))
                pos += positive_weight
                neg += weights[i] - positive_weight
            pos_total += pos
            neg_total += neg
        totals[block, 0] = pos_total
        totals[block, 1] = neg_total


def totals_before(inside: Array, owners: Array, outside: Array, curves: int) -> tuple[Array, Array]:
    before = np.empty_like(inside)
    totals = np.zeros((curves, 2), inside.dtype)
    _running_totals(inside, owners, outside, before, totals)
    return before, totals


@kernel
def _running_totals(totals: Array, owners: Array, outside: Array, before: Out, whole: Out) -> None:
    pos, neg = outside[0], outside[1]
    for block in range(len(owners)):
        if block > 0 and owners[block] != owners[block - 1]:
            pos, neg = outside[0], outside[1]
        before[block, 0] = pos
        before[block, 1] = neg
        pos += totals[block, 0]
        neg += totals[block, 1]
        whole[owners[block], 0] = pos
        whole[owners[block], 1] = neg


@helper
def cumulate_block(
    keys: Array, weights: Array | None, start: Any, stop: Any, before: Any, at: Any, tp: Out, fp: Out, levels: Any
) -> Any:
    """Write TP and FP after each distinct score of a block, from `at` on. Returns where the next would go.

    Every key writes and only a new score advances, which leaves no branch to mispredict.
    """
    word = keys.dtype.type
    count = tp.dtype.type
    tp_before, fp_before = count(before[0]), count(before[1])
    pos_total = neg_total = count(0)
    previous = keys[start]
    for strip in range(start, stop, STRIP):
        pos = neg = count(0)
        for i in range(uint64(strip), min(uint64(strip) + STRIP, stop)):
            key = keys[i]
            at += uint64(word(key ^ previous) > word(1))
            previous = key
            weight = count(1) if weights is None else weights[i]
            positive_weight = weight * count(key & word(1))
            pos += positive_weight
            neg += weight - positive_weight
            tp[at] = tp_before + (pos_total + pos)
            fp[at] = fp_before + (neg_total + neg)
            if levels is not None:
                levels[at] = key
        pos_total += pos
        neg_total += neg
    return at + ONE


def cumulate(blocks: Blocks, counts: Counts) -> None:
    where = blocks.keys, blocks.weights, blocks.starts, blocks.stops
    levels = counts.thresholds.view(blocks.scale.word)
    _cumulate_blocks(*where, blocks.before, counts.tp, counts.fp, levels)
    decode(levels, blocks.distinct, blocks.sides, blocks.scale)
    if counts.weight_sums is not None:
        assert blocks.weights is not None
        _weigh(blocks.keys, blocks.weights, blocks.starts, blocks.stops, blocks.after, *counts.weight_sums)


@kernel
def _cumulate_blocks(
    keys: Array, weights: Array | None, starts: Array, stops: Array, before: Array, tp: Out, fp: Out, levels: Out
) -> None:
    """The counts of the blocks, one after another, and a key of each distinct score."""
    at = uint64(0)
    for block in range(len(starts)):
        totals_before = before[block, 0], before[block, 1]
        at = cumulate_block(
            keys, weights, uint64(starts[block]), uint64(stops[block]), totals_before, at, tp, fp, levels
        )


@helper
def _weigh_scores(keys: Array, weights: Array, start: Any, stop: Any, at: Any, positives: Out, negatives: Out) -> Any:
    """Write each class's weight at each distinct score of a block, from `at` on. Returns where the next would go."""
    word = keys.dtype.type
    previous = keys[start]
    positives[at] = negatives[at] = 0.0
    for strip in range(start, stop, STRIP):
        pos = neg = 0.0
        for i in range(uint64(strip), min(uint64(strip) + STRIP, stop)):
            if word(keys[i] ^ previous) > word(1):
                positives[at] += pos
                negatives[at] += neg
                at += ONE
                positives[at] = negatives[at] = pos = neg = 0.0
            previous = keys[i]
            positive_weight = weights[i] * float(keys[i] & word(1))
            pos += positive_weight
            neg += weights[i] - positive_weight
        positives[at] += pos
        negatives[at] += neg
    return at + ONE


@kernel
def _weigh(
    keys: Array,
    weights: Array,
    starts: Array,
    stops: Array,
    after: Array,
    positives: Out,
    negatives: Out,
    fn: Out,
    tn: Out,
) -> None:
    """The weights at each distinct score, and FN and TN summed from the lenient end."""
    at = uint64(0)
    for block in range(len(starts)):
        first = at
        at = _weigh_scores(keys, weights, uint64(starts[block]), uint64(stops[block]), at, positives, negatives)
        pos = neg = 0.0
        for point in range(int64(at) - 1, int64(first) - 1, -1):
            fn[point] = after[block, 0] + pos
            tn[point] = after[block, 1] + neg
            pos += positives[point]
            neg += negatives[point]


def kish_sizes(blocks: Blocks, positives: Array, negatives: Array, sizes: Array) -> None:
    assert blocks.weights is not None
    _kish_sizes(blocks.keys, blocks.weights, blocks.starts, blocks.stops, positives, negatives, sizes)


@kernel
def _kish_sizes(
    keys: Array, weights: Array, starts: Array, stops: Array, positives: Array, negatives: Array, sizes: Out
) -> None:
    """At each distinct score, 1 over the sum of the rows' squared shares in the weight of both classes there."""
    word = keys.dtype.type
    at = uint64(0)
    for block in range(len(starts)):
        previous = keys[starts[block]]
        squares = 0.0
        for i in range(uint64(starts[block]), uint64(stops[block])):
            is_new = word(keys[i] ^ previous) > word(1)
            previous = keys[i]
            at += uint64(is_new)
            part = weights[i] / (positives[at] + negatives[at])
            squares = (0.0 if is_new else squares) + part * part
            sizes[at] = 1.0 / squares if squares < 1.0 else 1.0
        at += ONE


@summing_helper
def _areas_of_steps(tp: Array, fp: Array, first: Any, stop: Any, units: Array) -> tuple[float, float]:
    """Summed over the steps from point `first` on."""
    pos_unit, neg_unit = units[0], units[1]
    pairs = precision = 0.0
    for i in range(first + ONE, stop):
        areas = areas_of_step(float(tp[i - ONE]), float(tp[i]), float(fp[i - ONE]), float(fp[i]), pos_unit, neg_unit)
        pairs += areas[0]
        precision += areas[1]
    return pairs, precision


def sum_areas_of_counts(tp: Array, fp: Array, units: Array) -> tuple[Array, Array]:
    sums = np.empty((len(tp), 2))
    _areas_of_counts(tp.ravel(), fp.ravel(), units, sums)
    return sums[:, 0], sums[:, 1]


@kernel
def _areas_of_counts(tp: Array, fp: Array, units: Array, sums: Out) -> None:
    """The sums of each of several equally long curves that start at the origin, with counts taken in `units`."""
    points = uint64(len(tp) // len(sums))
    for curve in range(len(sums)):
        first = uint64(curve) * points
        sums[curve, 0], sums[curve, 1] = _areas_of_steps(tp, fp, first, first + points, units[curve])


@kernel
def areas_of_keys(
    keys: Array, weights: Array, starts: Array, stops: Array, before: Array, units: Array, tp: Out, fp: Out, sums: Out
) -> None:
    """The same sums for each block, whose counts pass through the scratch arrays `tp` and `fp`."""
    for block in range(len(starts)):
        tp[0], fp[0] = before[block, 0], before[block, 1]
        stop = cumulate_block(
            keys, weights, uint64(starts[block]), uint64(stops[block]), (tp[0], fp[0]), ONE, tp, fp, None
        )
        sums[block, 0], sums[block, 1] = _areas_of_steps(tp, fp, uint64(0), stop, units[block])


@kernel
def place_rows(
    keys: Array, weights: Array, rows: Array, starts: Array, stops: Array, before: Array, tp: Out, fp: Out, out: Out
) -> None:
    """For each row, twice the weight of the other class that is stricter than it, a tie counting half."""
    word = keys.dtype.type
    last = uint64(len(rows) - 1)
    for block in range(len(starts)):
        start, stop = uint64(starts[block]), uint64(stops[block])
        tp[0], fp[0] = before[block, 0], before[block, 1]
        cumulate_block(keys, weights, start, stop, (tp[0], fp[0]), ONE, tp, fp, None)
        point = ONE
        previous = keys[start]
        for i in range(start, stop):
            point += uint64(word(keys[i] ^ previous) > word(1))
            previous = keys[i]
            prefetch(out, rows[min(i + AHEAD, last)])
            positives = tp[point - ONE] + tp[point]
            negatives = fp[point - ONE] + fp[point]
            is_positive = int64(keys[i] & word(1))
            out[uint64(rows[i])] = positives * (1 - is_positive) + negatives * is_positive


@kernel
def linear_shares(tp: Array, fp: Array, part: Array, whole: Array, shares: Out) -> None:
    """A proportion along a whole curve in one pass, where NumPy would take nine. A share of nothing is 0.

    `part` and `whole` each give a count as a constant, a factor of TP and one of FP.
    """
    part_at_origin, part_per_tp, part_per_fp = part[0], part[1], part[2]
    whole_at_origin, whole_per_tp, whole_per_fp = whole[0], whole[1], whole[2]
    for i in range(len(shares)):
        hits = part_at_origin + part_per_tp * tp[i] + part_per_fp * fp[i]
        trials = whole_at_origin + whole_per_tp * tp[i] + whole_per_fp * fp[i]
        shares[i] = hits / trials if trials else 0.0
