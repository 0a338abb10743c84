"""Sums the ranks of each class in sorted keys, whose payload is the class. Ranks are doubled, to stay whole."""

from typing import Any

import numpy as np
from numpy import int64, uint64

from fastmetrics.engine.compiled.compiler import Out, helper, kernel
from fastmetrics.engine.rank_sums import TIE_FIELDS, doubled_midrank, key_of_zero, spread_of_tie
from fastmetrics.engine.values import Runs
from fastmetrics.typing import Array

ONE = uint64(1)
TIED, BEFORE, SPREAD_BEFORE, SPREAD = range(len(TIE_FIELDS))

helper(doubled_midrank)
helper(spread_of_tie)


def sum_ranks(runs: Runs, sizes: Array) -> tuple[Array, Array]:
    keys, edges, scale, codes = runs
    assert codes is not None
    zero_side, zero_key = key_of_zero(scale)
    zero_keys = np.array([zero_key, zero_key + 1], scale.word)
    width, classes = sizes.shape
    sums = np.zeros((width, classes), np.int64)
    ties = np.zeros((width, len(TIE_FIELDS)))
    _sum_ranks(keys, codes, edges, zero_keys, zero_side, sizes, np.empty(classes, np.int64), sums, ties)
    return sums, ties


@helper
def _note_tie(before: Any, tied: Any, spread: Any, tie: Out) -> None:
    if tied > tie[TIED]:
        tie[TIED] = tied
        tie[BEFORE] = before
        tie[SPREAD_BEFORE] = spread


@helper
def _walk(keys: Array, classes: Array, start: Any, stop: Any, before: Any, counts: Out, sums: Out, tie: Out) -> None:
    """Rank the keys from `start` to `stop`, after `before` other rows."""
    spread = tie[SPREAD]
    if start < stop:
        _note_tie(before, 1, spread, tie)  # which stands for all the lone keys
    first = uint64(start)
    while first < uint64(stop):
        end = first + ONE
        if end < uint64(stop) and keys[end] != keys[first]:  # a lone key is spared the set-up of two loops
            counts[classes[first]] += 1
            sums[classes[first]] += doubled_midrank(before, 1)
            spread += spread_of_tie(before, 1)
            before += 1
            first = end
            continue
        while end < uint64(stop) and keys[end] == keys[first]:
            end += ONE
        tied = int64(end - first)
        midrank = doubled_midrank(before, tied)
        for i in range(first, end):
            counts[classes[i]] += 1
            sums[classes[i]] += midrank
        _note_tie(before, tied, spread, tie)
        spread += spread_of_tie(before, tied)
        before += tied
        first = end
    tie[SPREAD] = spread


@helper
def _first_from(keys: Array, start: Any, stop: Any, key: Any) -> Any:
    """The first position whose key is this one or greater."""
    while start < stop:
        middle = (start + stop) // 2
        if keys[middle] < key:
            start = middle + 1
        else:
            stop = middle
    return start


@kernel
def _sum_ranks(
    keys: Array,
    classes: Array,
    edges: Array,
    zero_keys: Array,
    zero_side: int,
    sizes: Array,
    counts: Out,
    sums: Out,
    ties: Out,
) -> None:
    """Write each column's doubled rank sums by class, and `TIE_FIELDS`. Both come as zeros, and `counts` is scratch.

    `sizes` has each column's rows by class. Those without a key are zeros, and make one tie with the keys that lie
    from `zero_keys[0]` up to `zero_keys[1]` on `zero_side` of the sign boundary.
    """
    for column in range(len(ties)):
        own_sums = sums[column]
        tie = ties[column]
        rows = 0
        for code in range(len(counts)):
            counts[code] = 0
            rows += sizes[column, code]

        start = edges[2 * column]
        unstored = rows - (edges[2 * column + 2] - start)
        side_stop = edges[2 * column + zero_side + 1]
        zeros_start = _first_from(keys, edges[2 * column + zero_side], side_stop, zero_keys[0])
        zeros_stop = _first_from(keys, zeros_start, side_stop, zero_keys[1])

        before = zeros_start - start
        zeros = zeros_stop - zeros_start + unstored
        for side in range(2):
            low = edges[2 * column + side]
            high = edges[2 * column + side + 1]
            stricter_stop = high if high < zeros_start else zeros_start
            _walk(keys, classes, low, stricter_stop, low - start, counts, own_sums, tie)
            if side == zero_side:
                _note_tie(before, zeros, tie[SPREAD], tie)
                tie[SPREAD] += spread_of_tie(before, zeros)
            lenient_start = low if low > zeros_stop else zeros_stop
            _walk(keys, classes, lenient_start, high, lenient_start - start + unstored, counts, own_sums, tie)

        for code in range(len(counts)):
            own_sums[code] += (sizes[column, code] - counts[code]) * doubled_midrank(before, zeros)
