"""Bootstrap draws, as the number of times each unit is taken, and sums under them."""

import numpy as np
from numpy import uint64

from fastmetrics.kernels.compiler import Array, Out, helper, kernel

STRIP = 512
ONE, LOW, HALF = uint64(1), uint64(0xFFFFFFFF), uint64(32)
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


@kernel
def draw(seeds: Array, strata: Array, with_pos: int, without_neg: int, picks: Out, times: Out) -> None:
    """One row of `times` per seed: each stratum is drawn to its own size, with replacement.

    The units before `with_pos` hold a positive, and those from `without_neg` on a negative. A draw that lacks
    either is made again. A byte is enough: the chance of one unit coming 256 times is below 1 / 256!.
    """
    for row in range(len(seeds)):
        state, taken, whole = seeds[row], times[row], False
        while not whole:
            for unit in range(len(taken)):
                taken[unit] = 0
            for stratum in range(len(strata) - 1):
                first, size = uint64(strata[stratum]), strata[stratum + 1] - strata[stratum]
                for done in range(0, size, STRIP):
                    wanted = min(STRIP, size - done)
                    pairs, span = (wanted + 1) // 2, uint64(np.uint32(size))
                    others = picks[pairs:]
                    for i in range(pairs):
                        bits = _splitmix(state + uint64(i) * GAMMA)
                        picks[i] = first + ((bits & LOW) * span >> HALF)
                        others[i] = first + ((bits >> HALF) * span >> HALF)
                    state += uint64(STRIP) * GAMMA
                    for i in range(wanted):
                        taken[picks[i]] += np.uint8(1)
            whole = _any(taken, 0, with_pos) and _any(taken, without_neg, len(taken))


@kernel
def pair_totals(times: Array, neg_units: Array, pos_units: Array, ties: Array, running: Out, out: Out) -> None:
    """For each row of `times`: the positives, the negatives, and twice the pairs whose negative is stricter.

    The sorted negatives from `ties[i, 0]` up to `ties[i, 1]` tie with positive `i`, and count half.
    """
    for row in range(len(times)):
        taken, positives, negatives, pairs = times[row], uint64(0), uint64(0), uint64(0)
        running[0] = 0
        for i in range(len(neg_units)):
            negatives += uint64(taken[neg_units[i]])
            running[uint64(i) + ONE] = negatives
        for i in range(len(pos_units)):
            drawn = uint64(taken[pos_units[i]])
            positives += drawn
            pairs += drawn * (uint64(running[ties[i, 0]]) + uint64(running[ties[i, 1]]))
        out[row, 0], out[row, 1], out[row, 2] = positives, negatives, pairs


@kernel
def running_totals(times: Array, units: Array, weights: Array | None, reads: Array, running: Out, out: Out) -> None:
    """For each row of `times`: the total of the first `reads[j]` sorted rows, each taken as often as its unit."""
    count = running.dtype.type
    for row in range(len(times)):
        taken, total = times[row], count(0)
        running[0] = 0
        for i in range(len(units)):
            total += count(taken[units[i]]) if weights is None else taken[units[i]] * weights[i]
            running[uint64(i) + ONE] = total
        for j in range(len(reads)):
            out[row, j] = running[reads[j]]
