"""Counts the pairs behind the AUC in eight resamples at once, each in a SIMD lane.

A unit's *word* holds how often each of the eight drew it, in a byte each. The sorted negatives are taken a *strip* at
a time, so that their running totals stay in the L1 cache while the positives among them read those.
"""

from typing import Any

from numpy import uint32, uint64

from fastmetrics.kernels.compiler import Array, Out, emitted_by, helper, kernel
from fastmetrics.kernels.emitting import Buffer, loop

LANES = 8
STRIP = 512


@kernel
def pair_totals(
    times: Array, negatives: Array, positives: Array, places: Array, edges: Array, words: Out, running: Out, sums: Out
) -> None:
    """For each row of `times`: the negatives, twice the positives, and twice the pairs whose negative is stricter.

    `negatives` and `positives` are the units of the sorted rows. Each positive counts once with the negatives before
    its tie and once with those up to its end, and `places` and `edges` have a row for either. `edges` parts the
    positives by the strip in which that place lies. `sums` come as zeros, by eight resamples, figure and lane.
    """
    for eight in range(len(sums)):
        _interleave(times[eight * LANES :], words)
        for strip in range(edges.shape[1] - 1):
            units = negatives[strip * STRIP : (strip + 1) * STRIP]
            _run_through(words, units, len(units), running, sums[eight, 0])
            for end in range(2):
                start, stop = edges[end, strip], edges[end, strip + 1]
                _add_pairs(words, positives[start:], places[end, start:], stop - start, running, sums[eight, 1:])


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


def _emit_run_through(builder: Any, words: Buffer, units: Buffer, rows: Any, running: Buffer, totals: Buffer) -> None:
    from llvmlite import ir

    narrow, wide = (ir.VectorType(each.element, LANES) for each in (running, totals))
    zero, lanes = rows.type(0), rows.type(LANES)

    def turn(row: Any, reached: Any) -> list[Any]:
        running.store(reached, builder.mul(row, lanes))
        return [builder.add(reached, _emit_times(builder, words, units, row, narrow))]

    (reached,) = loop(builder, rows, [builder.trunc(totals.load(wide, zero), narrow)], turn)
    running.store(reached, builder.mul(rows, lanes))
    totals.store(builder.zext(reached, wide), zero)


@emitted_by(_emit_run_through)
def _run_through(words: Array, units: Array, rows: int, running: Out, totals: Out) -> None:
    """Add so many rows to the `totals`, and write what those were before each row and after the last."""
    for lane in range(LANES):
        for row in range(rows):
            running[row, lane] = uint32(totals[lane])
            totals[lane] += _in_lane(words[units[row]], lane)
        running[rows, lane] = uint32(totals[lane])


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
