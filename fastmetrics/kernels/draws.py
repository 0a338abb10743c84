"""Bootstrap draws, as the number of times each unit is taken, and sums under them."""

from typing import Any

import numpy as np
from numpy import uint64

from fastmetrics.kernels.compiler import Array, Out, helper, kernel
from fastmetrics.kernels.eights import count_each

STRIP = 1024
ONE, LOW, HALF = uint64(1), uint64(0xFFFFFFFF), uint64(32)
QUARTER = uint64(0xFFFF)
GAMMA, FIRST_MIX, SECOND_MIX = uint64(0x9E3779B97F4A7C15), uint64(0xBF58476D1CE4E5B9), uint64(0x94D049BB133111EB)


@helper
def _splitmix(state: np.uint64) -> np.uint64:
    """SplitMix64 (Steele, Lea and Flood, 2014). Its state is a counter, so draws run in SIMD lanes."""
    state = (state ^ state >> uint64(30)) * FIRST_MIX
    state = (state ^ state >> uint64(27)) * SECOND_MIX
    return state ^ state >> uint64(31)


@helper
def _any(times: Array, start: int, stop: int) -> bool:
    while start < stop and times[start] == 0:
        start += 1
    return start < stop


@helper
def _draw_any(state: Any, wanted: int, words: Out, taken: Out) -> None:
    """Two draws from each word, by a multiplication."""
    picks, span = words.view(np.uint32), uint64(np.uint32(len(taken)))
    for i in range((wanted + 1) // 2):
        bits = _splitmix(state + uint64(i) * GAMMA)
        words[i] = (bits & LOW) * span >> HALF | (bits >> HALF) * span & ~LOW
    count_each(picks, wanted, taken)


@helper
def _draw_tile(state: Any, wanted: int, taken: Out) -> None:
    """Four draws from each word, by a mask. The multiplications run while the processor waits for the counts."""
    mask = uint64(len(taken) - 1) * uint64(0x0001000100010001)
    word = _splitmix(state) & mask
    for _ in range(wanted // 4):
        state += GAMMA
        following = _splitmix(state) & mask
        for quarter in range(4):
            taken[word >> uint64(16 * quarter) & QUARTER] += np.uint8(1)
        word = following
    for quarter in range(wanted % 4):
        taken[word >> uint64(16 * quarter) & QUARTER] += np.uint8(1)


@kernel
def draw(seeds: Array, edges: Array, wanted: Array, tile: int, words: Out, times: Out) -> None:
    """One row of `times` per seed: `wanted[row, j]` draws, with replacement, from the units between two edges.

    `tile` is a power of two up to 2**16. A byte is enough: the chance of one unit coming 256 times is below 1 / 256!.
    """
    for row in range(len(seeds)):
        state = seeds[row]
        for part in range(len(edges) - 1):
            taken = times[row, edges[part] : edges[part + 1]]
            for unit in range(len(taken)):
                taken[unit] = 0
            for left in range(wanted[row, part], 0, -STRIP):
                if len(taken) == tile:
                    _draw_tile(state, min(left, STRIP), taken)
                else:
                    _draw_any(state, min(left, STRIP), words, taken)
                state += uint64(STRIP) * GAMMA


@kernel
def find_lacking(times: Array, with_pos: int, without_neg: int, lacking: Out) -> None:
    """Flag the rows that took no unit before `with_pos`, or none from `without_neg` on."""
    for row in range(len(times)):
        lacking[row] = not (_any(times[row], 0, with_pos) and _any(times[row], without_neg, times.shape[1]))


@kernel
def pair_totals(times: Array, neg_units: Array, pos_units: Array, ties: Array, running: Out, out: Out) -> None:
    """For each row of `times`: the positives, the negatives, and twice the pairs whose negative is stricter.

    The sorted negatives from `ties[i, 0]` up to `ties[i, 1]` tie with positive `i`, and count half. Two rows go at
    once, each in a half of the words of `running`, so that the units and the ties are read half as often.
    """
    for row in range(0, len(times), 2):
        next_row = min(row + 1, len(times) - 1)
        first, second = times[row], times[next_row]
        negatives = positives = first_pairs = second_pairs = uint64(0)
        running[0] = 0
        for i in range(len(neg_units)):
            unit = neg_units[i]
            negatives += uint64(first[unit]) | uint64(second[unit]) << HALF
            running[uint64(i) + ONE] = negatives
        for i in range(len(pos_units)):
            unit = pos_units[i]
            in_first, in_second = uint64(first[unit]), uint64(second[unit])
            before, reached = running[ties[i, 0]], running[ties[i, 1]]
            positives += in_first | in_second << HALF
            first_pairs += in_first * ((before & LOW) + (reached & LOW))
            second_pairs += in_second * ((before >> HALF) + (reached >> HALF))
        out[row, 0], out[row, 1], out[row, 2] = positives & LOW, negatives & LOW, first_pairs
        out[next_row, 0], out[next_row, 1], out[next_row, 2] = positives >> HALF, negatives >> HALF, second_pairs


@kernel
def running_totals(times: Array, units: Array, weights: Array | None, running: Out) -> None:
    """For each row of `times`: the total of the first 0, 1, 2, ... sorted rows, each taken as often as its unit."""
    count = running.dtype.type
    for row in range(len(times)):
        taken, totals = times[row], running[row]
        total = count(0)
        totals[0] = 0
        for i in range(len(units)):
            total += count(taken[units[i]]) if weights is None else taken[units[i]] * weights[i]
            totals[uint64(i) + ONE] = total


@kernel
def weighted_totals(times: Array, units: Array, weights: Array | None, totals: Out) -> None:
    """The last of `running_totals` alone."""
    count = totals.dtype.type
    for row in range(len(times)):
        taken = times[row]
        total = count(0)
        for i in range(len(units)):
            total += count(taken[units[i]]) if weights is None else taken[units[i]] * weights[i]
        totals[row] = total
