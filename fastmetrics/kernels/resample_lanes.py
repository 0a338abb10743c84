"""Sums over rows without weights in eight resamples at once, each in a SIMD lane.

A unit's *word* holds how often each of the eight drew it, in a byte each. `words` is scratch space with one
for each unit, and a class is given as the units of its sorted rows.
"""

from typing import Any

from numpy import uint32, uint64

from fastmetrics.kernels.compiler import Array, Out, emitted_by, helper, kernel
from fastmetrics.kernels.emitting import Buffer, loop

LANES = 8
STRIP = 512


@kernel
def running_totals(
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
def pair_totals(times: Array, negatives: Array, lists: Any, words: Out, running: Out, totals: Out, sums: Out) -> None:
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
