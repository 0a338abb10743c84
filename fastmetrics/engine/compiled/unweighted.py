"""The areas and DeLong's placements straight from sorted keys without weights: the short way round `walk.py`.

Two keys have the same score if their XOR is at most 1, and also differ in label if it is exactly 1.
"""

from typing import Any

import numpy as np
from numpy import int32, int64, uint32, uint64

from fastmetrics.engine.compiled import walk
from fastmetrics.engine.compiled.compiler import Out, helper, kernel, summing_helper
from fastmetrics.engine.compiled.eights import EIGHT, eight_from, whole_eights
from fastmetrics.engine.compiled.hints import is_rare, prefetch
from fastmetrics.engine.compiled.walk import AHEAD, end_of_tie
from fastmetrics.engine.values import Blocks
from fastmetrics.typing import Array

ONE = uint64(1)
STRIP = 1024  # short enough for 32-bit sums of positions
LONGEST_LAG = 12
LEAP = uint64(64)  # keys that are taken at once if they are all equal
CACHE_LINE = 64  # bytes
LINES_PER_LAG = 16  # of the keys that follow, fetched while these are compared; more at once would stall

# A *tally* packs three counts of a strip's keys so far: those that end a run of positives, the positives, and all.
TALLIED = 1023
FIELD = uint32(TALLIED)
POSITIVES_AT = uint32(10)
KEYS_AT = uint32(20)


@helper
def _tied_pairs_by_lags(keys: Array) -> tuple[bool, Any]:
    """Compare keys 1, 2, ... apart, with SIMD. Returns whether that reached the end of every tie, and the pairs."""
    word = keys.dtype.type
    pairs = uint64(0)
    for lag in range(1, LONGEST_LAG):
        for line in range((lag - 1) * LINES_PER_LAG, lag * LINES_PER_LAG):
            prefetch(keys, len(keys) + line * (CACHE_LINE // keys.itemsize))
        later = keys[lag:]
        found = word(0)
        for i in range(len(later)):
            found = word(found + word(word(keys[i] ^ later[i]) == word(1)))
        if found == 0:  # a tie that has such a pair further apart has one at every lesser lag
            return True, pairs
        if lag == 2 and uint64(found) > pairs + pairs // uint64(2):  # the ties are long, so more lags would be wasted
            break
        pairs += uint64(found)
    return False, pairs


@helper
def _tied_pairs_by_runs(keys: Array) -> Any:
    word = keys.dtype.type
    pairs = negatives_in_tie = uint64(0)
    previous = keys[0]
    length = uint64(len(keys))
    for start in range(uint64(0), length, LEAP):
        stop = start + LEAP if start + LEAP < length else length
        are_all_equal = keys[start] == keys[stop - ONE]
        repeats = stop - start if are_all_equal else ONE
        for i in range(start, start + ONE if are_all_equal else stop):
            positives = repeats * uint64(keys[i] & word(1))
            same_score = word(keys[i] ^ previous) <= word(1)
            negatives_in_tie = negatives_in_tie if same_score else uint64(0)
            negatives_in_tie += repeats - positives
            pairs += negatives_in_tie * positives
            previous = keys[i]
    return pairs


@helper
def _tied_pairs(keys: Array) -> Any:
    """The pairs of a positive and a negative with the same score."""
    if len(keys) < 2 * STRIP:
        is_complete, pairs = _tied_pairs_by_lags(keys)
        if is_complete:
            return pairs
    return _tied_pairs_by_runs(keys)


@kernel
def misordered_pairs(keys: Array) -> tuple[Any, Any]:
    word = keys.dtype.type
    positives = positions = tied = uint64(0)
    ties_counted_to = 0
    for start in range(0, len(keys), STRIP):
        strip = keys[start : start + STRIP]
        strip_positives = strip_positions = word(0)
        for i in range(len(strip)):
            label = word(strip[i] & word(1))
            mask_if_positive = word(word(0) - label)
            strip_positives = word(strip_positives + label)
            strip_positions = word(strip_positions + word(word(i) & mask_if_positive))
        positives += uint64(strip_positives)
        positions += uint64(strip_positives) * uint64(start) + uint64(strip_positions)

        stop = start + len(strip)
        if ties_counted_to < stop:
            stop = end_of_tie(keys, stop, len(keys))
            tied += _tied_pairs(keys[ties_counted_to:stop])
            ties_counted_to = stop
    twice_the_pairs_of_positives = positives * (positives - ONE)
    return positives, uint64(2) * positions - twice_the_pairs_of_positives - tied


@helper
def _list_runs(keys: Array, start: Any, rows: Any, tallies: Out) -> Any:
    """Write the tally at the end of each run of equal positives in a strip, and last at its end. Returns the runs.

    Every key writes and only the end of a run advances, which leaves no branch to mispredict.
    """
    word = keys.dtype.type
    steps, kept = tallies[0], tallies[1]
    is_last_strip = start + rows == uint64(len(keys))
    for i in range(rows - uint64(is_last_strip)):
        label = uint32(keys[start + i] & word(1))
        ends_run = label if keys[start + i] != keys[start + i + ONE] else uint32(0)
        steps[i] = _tally(label, ends_run)
    if is_last_strip:
        label = uint32(keys[start + rows - ONE] & word(1))
        steps[rows - ONE] = _tally(label, label)

    tally = uint64(0)
    for first in range(uint64(0), whole_eights(rows), EIGHT):
        prefetch(keys, start + uint64(STRIP) + first)
        for step in eight_from(steps, first):
            kept[tally & FIELD] = tally + step
            tally += step
    for i in range(whole_eights(rows), rows):
        kept[tally & FIELD] = tally + steps[i]
        tally += steps[i]
    return tally


@helper
def _tally(label: Any, ends_run: Any) -> Any:
    return uint32(1) << KEYS_AT | label << POSITIVES_AT | ends_run


@summing_helper
def _areas(tp: Array, called: Array, runs: Any, tp_before: float, called_before: float) -> tuple[float, float]:
    """Summed over the positives: the negatives before each or tied with it, and the precision at each."""
    negatives = precision = 0.0
    for i in range(runs):
        tp_to, called_to = float(tp[i + ONE]), float(called[i])
        positives = tp_to - float(tp[i])
        negatives += positives * (called_to - tp_to)
        precision += positives * ((tp_before + tp_to) / (called_before + called_to))
    return negatives, precision


def sum_areas(blocks: Blocks, units: Array | None, sums: Array) -> None:
    where = blocks.starts, blocks.stops, blocks.before
    room = 2, blocks.distinct.max() + 1  # for the counts of any one block, and of the point before it
    if blocks.weights is None or units is None:
        tp, called = np.empty(room, np.int32)
        _areas_of_keys(blocks.keys, *where, np.empty((2, TALLIED), np.uint32), tp, called, sums)
    else:
        tp, fp = np.empty(room, blocks.before.dtype)
        walk.areas_of_keys(blocks.keys, blocks.weights, *where, units[blocks.owners], tp, fp, sums)


@kernel
def _areas_of_keys(
    keys: Array, starts: Array, stops: Array, before: Array, tallies: Out, tp: Out, called: Out, sums: Out
) -> None:
    """`walk.areas_of_keys` in units of one row. Only the end of each run of equal positives adds to the areas.

    `tp` and `called` are scratch space for the counts at a block's runs, and `tallies` for two strips.
    """
    tp[0] = 0
    for block in range(len(starts)):
        own_keys = keys[starts[block] : stops[block]]
        length = uint64(len(own_keys))
        found = runs = uint64(0)
        for start in range(uint64(0), length, uint64(TALLIED)):
            rows = length - start if length - start < uint64(TALLIED) else uint64(TALLIED)
            total = _list_runs(own_keys, uint64(start), rows, tallies)
            for i in range(total & FIELD):
                tp[runs + i + ONE] = int32(found) + int32(tallies[1, i] >> POSITIVES_AT & FIELD)
                called[runs + i] = int32(start) + int32(tallies[1, i] >> KEYS_AT)
            found += total >> POSITIVES_AT & FIELD
            runs += total & FIELD

        positives = float(found)
        negatives = length - positives
        tp_before, fp_before = float(before[block, 0]), float(before[block, 1])
        not_behind, precision = _areas(tp, called, runs, tp_before, tp_before + fp_before)
        misordered = 2 * not_behind - float(_tied_pairs(own_keys))
        sums[block, 0] = 2 * negatives * (tp_before + positives) - misordered
        sums[block, 1] = precision


@kernel
def place_whole_rows(keys: Array, rows: Array, starts: Array, stops: Array, before: Array, out: Out) -> None:
    """Each row is placed as if nothing tied. That is wrong only where a tie holds both classes, and is mended there."""
    word = keys.dtype.type
    last = uint64(len(rows) - 1)
    for block in range(len(starts)):
        start, stop = uint64(starts[block]), uint64(stops[block])
        twice_tp, twice_fp = 2 * before[block, 0], 2 * before[block, 1]
        at = start
        previous = keys[start]
        while at < stop:
            key = keys[at]
            if is_rare(word(key ^ previous) == word(1)):
                negatives, positives = _run_lengths(keys, start, at, stop)
                _fill(rows, at - negatives, at, twice_tp + int64(positives), out)
                _fill(rows, at, at + positives, twice_fp - int64(negatives), out)
                twice_tp += 2 * int64(positives)
                at += positives
            else:
                prefetch(out, rows[min(at + AHEAD, last)])
                twice_if_positive = 2 * int64(key & word(1))
                out[uint64(rows[at])] = twice_fp if twice_if_positive else twice_tp
                twice_tp += twice_if_positive
                twice_fp += 2 - twice_if_positive
                at += ONE
            previous = key


@helper
def _run_lengths(keys: Array, start: Any, at: Any, stop: Any) -> tuple[Any, Any]:
    """Of the equal keys that end before `at`, and of those that begin there."""
    first, end = at - ONE, at + ONE
    while first > start and keys[first - ONE] == keys[first]:
        first -= ONE
    while end < stop and keys[end] == keys[at]:
        end += ONE
    return at - first, end - at


@helper
def _fill(rows: Array, start: Any, stop: Any, value: Any, out: Out) -> None:
    at = start
    while at < stop:
        out[uint64(rows[at])] = value
        at += ONE
