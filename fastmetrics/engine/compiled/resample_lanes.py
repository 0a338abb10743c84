"""Running totals and pairs of sorted rows without weights, in eight resamples at once, each in a SIMD lane.

A unit's *word* holds how often each of the eight drew it, in a byte each. `words` is scratch space with one
for each unit, and a class is given as the units of its sorted rows.
"""

import math
from typing import Any

import numpy as np
from numpy import uint32, uint64

from fastmetrics.engine.compiled.compiler import Out, emitted_by, helper, kernel
from fastmetrics.engine.compiled.emitting import Buffer, loop
from fastmetrics.engine.resampling import by_resample
from fastmetrics.typing import Array

LANES = 8
STRIP = 512
LEAST_RESAMPLES = LANES // 2  # for running totals, whose idle lanes take memory too


def running_in_lanes(times: Array, positives: Array, negatives: Array) -> tuple[Array, Array]:
    """For the units of either class: the total of the first 0, 1, 2, ... rows, by eight resamples, rows and lane."""
    eights, words = _eights_and_words(times)
    # In one piece: malloc keeps twice its largest for the next call, and would give several smaller ones back.
    both = np.empty((eights * (len(positives) + len(negatives) + 2), LANES), np.uint32)
    split = eights * (len(positives) + 1)
    of_positives, of_negatives = (part.reshape(eights, -1, LANES) for part in (both[:split], both[split:]))
    _running_totals(times, positives, negatives, words, of_positives, of_negatives)
    return of_positives, of_negatives


def _eights_and_words(times: Array) -> tuple[int, Array]:
    resamples, units = times.shape
    return math.ceil(resamples / LANES), np.empty(units, np.uint64)


class PairCounter:
    """`negatives` and `positives` are the units of the sorted rows.

    The negatives that tie with a positive stand from its place in `before` up to its place in `reached`. The positives
    make three lists: those without a tie, those with one at its start, and the same again at its end.
    """

    def __init__(self, negatives: Array, positives: Array, before: Array, reached: Array) -> None:
        is_tied = before < reached
        places = before[~is_tied], before[is_tied], reached[is_tied]
        list_starts = np.cumsum([0, *map(len, places)])
        strip_edges = STRIP * np.arange(len(negatives) // STRIP + 2)
        self._negatives = negatives
        self._positives = np.concatenate([positives[~is_tied], positives[is_tied], positives[is_tied]])
        self._places = (np.concatenate(places) % STRIP).astype(np.uint16)
        self._edges = np.stack([start + each.searchsorted(strip_edges) for start, each in zip(list_starts, places)])

    def count(self, times: Array) -> tuple[Array, Array, Array]:
        """In each resample: the positives, the negatives, and twice the pairs whose negative is the stricter."""
        eights, words = _eights_and_words(times)
        running = np.empty((STRIP + 1, LANES), np.uint32)
        negatives = np.zeros((eights, LANES), np.uint32)
        sums = np.zeros((eights, len(self._edges), 2, LANES), np.uint64)
        lists = self._positives, self._places, self._edges
        _pair_totals(times, self._negatives, lists, words, running, negatives, sums)

        figures = by_resample(sums.reshape(eights, -1, LANES), len(times)).astype(np.int64).T
        untied, pairs_of_untied, tied, pairs_before_ties, _, pairs_through_ties = figures
        misordered = 2 * pairs_of_untied + pairs_before_ties + pairs_through_ties
        return untied + tied, negatives.ravel()[: len(times)].astype(np.int64), misordered


@kernel
def _running_totals(
    times: Array, positives: Array, negatives: Array, words: Out, of_positives: Out, of_negatives: Out
) -> None:
    """For every eight rows of `times`, in each lane: the total of a class's first 0, 1, 2, ... rows."""
    for eight in range(len(of_positives)):
        _interleave(times[eight * LANES :], words)
        for lane in range(LANES):
            of_positives[eight, 0, lane] = of_negatives[eight, 0, lane] = 0
        _run_through(words, positives, len(positives), of_positives[eight])
        _run_through(words, negatives, len(negatives), of_negatives[eight])


@kernel
def _pair_totals(times: Array, negatives: Array, lists: Any, words: Out, running: Out, totals: Out, sums: Out) -> None:
    """For every eight rows of `times`: add up the negatives in `totals`, and two `sums` for each list of positives.

    Those are the list's total, and its pairs with the negatives before each positive's place. The negatives are taken
    a *strip* at a time, so that their `running` totals stay in the L1 cache. Places count from the start of their
    strip, and a row of edges parts a list by strip.
    """
    positives, places, edges = lists
    for eight in range(len(totals)):
        _interleave(times[eight * LANES :], words)
        for strip in range(edges.shape[1] - 1):
            units = negatives[strip * STRIP : (strip + 1) * STRIP]
            for lane in range(LANES):
                running[0, lane] = totals[eight, lane]
            _run_through(words, units, len(units), running)
            for lane in range(LANES):
                totals[eight, lane] = running[len(units), lane]
            for listed in range(len(edges)):
                start, stop = edges[listed, strip], edges[listed, strip + 1]
                _add_pairs(words, positives[start:], places[start:], stop - start, running, sums[eight, listed])


@helper
def _interleave(times: Array, words: Out) -> None:
    """Of the first eight rows. Fewer are repeated."""
    rows = len(times)
    a, b, c, d = times[0], times[1 % rows], times[2 % rows], times[3 % rows]
    e, f, g, h = times[4 % rows], times[5 % rows], times[6 % rows], times[7 % rows]
    for i in range(len(words)):
        lower = _bytes_to_half(a[i], b[i], c[i], d[i])
        upper = _bytes_to_half(e[i], f[i], g[i], h[i])
        words[i] = lower | upper << uint64(32)


@helper
def _bytes_to_half(first: Any, second: Any, third: Any, fourth: Any) -> Any:
    return uint64(first) | uint64(second) << uint64(8) | uint64(third) << uint64(16) | uint64(fourth) << uint64(24)


@helper
def _in_lane(word: Any, lane: int) -> Any:
    return word >> uint64(8 * lane) & uint64(0xFF)


def _emit_times(builder: Any, words: Buffer, units: Buffer, index: Any, vector: Any) -> Any:
    from llvmlite import ir

    unit = builder.zext(units.load(units.element, index), index.type)
    return builder.zext(words.load(ir.VectorType(ir.IntType(8), LANES), unit), vector)


def _emit_run_through(builder: Any, words: Buffer, units: Buffer, rows: Any, running: Buffer) -> None:
    from llvmlite import ir

    vector = ir.VectorType(running.element, LANES)

    def turn(row: Any, before: Any) -> list[Any]:
        reached = builder.add(before, _emit_times(builder, words, units, row, vector))
        running.store(reached, builder.mul(row, row.type(LANES)), LANES)
        return [reached]

    loop(builder, rows, [running.load(vector, rows.type(0))], turn)


@emitted_by(_emit_run_through)
def _run_through(words: Array, units: Array, rows: int, running: Out) -> None:
    """Go on from the totals in the first row of `running`, and write those after each of so many rows."""
    for row in range(rows):
        word = words[units[row]]
        for lane in range(LANES):
            running[row + 1, lane] = running[row, lane] + uint32(_in_lane(word, lane))


def _emit_add_pairs(
    builder: Any, words: Buffer, units: Buffer, places: Buffer, rows: Any, running: Buffer, sums: Buffer
) -> None:
    from llvmlite import ir

    narrow, wide = (ir.VectorType(each.element, LANES) for each in (running, sums))
    zero, lanes = rows.type(0), rows.type(LANES)

    def turn(row: Any, positives: Any, pairs: Any) -> list[Any]:
        times = _emit_times(builder, words, units, row, wide)
        place = builder.zext(places.load(places.element, row), row.type)
        negatives = builder.zext(running.load(narrow, builder.mul(place, lanes)), wide)
        return [builder.add(positives, times), builder.add(pairs, builder.mul(times, negatives))]

    positives, pairs = loop(builder, rows, [sums.load(wide, zero), sums.load(wide, lanes)], turn)
    sums.store(positives, zero)
    sums.store(pairs, lanes)


@emitted_by(_emit_add_pairs)
def _add_pairs(words: Array, units: Array, places: Array, rows: int, running: Array, sums: Out) -> None:
    """Add so many positives to the first row of `sums`, and their pairs with the running negatives to the second."""
    for lane in range(LANES):
        for row in range(rows):
            times = _in_lane(words[units[row]], lane)
            sums[0, lane] += times
            sums[1, lane] += times * uint64(running[places[row], lane])
