"""Draws resamples and sums under them: the compiled form of `resampling.py`."""

from typing import Any

import numpy as np
from numpy import uint64

from fastmetrics.engine.compiled.compiler import Out, helper, kernel
from fastmetrics.engine.compiled.eights import count_each
from fastmetrics.engine.resampling import GAMMA, STRIP, splitmix
from fastmetrics.typing import Array

ONE, LOW, HALF = uint64(1), uint64(0xFFFFFFFF), uint64(32)
QUARTER = uint64(0xFFFF)

helper(splitmix)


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
        bits = splitmix(state)
        state += GAMMA
        words[i] = (bits & LOW) * span >> HALF | (bits >> HALF) * span & ~LOW
    count_each(picks, wanted, taken)


@helper
def _draw_tile(state: Any, wanted: int, taken: Out) -> None:
    """Four draws from each word, by a mask. The multiplications run while the processor waits for the counts."""
    mask = uint64(len(taken) - 1) * uint64(0x0001000100010001)
    word = splitmix(state) & mask
    for _ in range(wanted // 4):
        state += GAMMA
        following = splitmix(state) & mask
        for quarter in range(4):
            taken[word >> uint64(16 * quarter) & QUARTER] += np.uint8(1)
        word = following
    for quarter in range(wanted % 4):
        taken[word >> uint64(16 * quarter) & QUARTER] += np.uint8(1)


def draw(seeds: Array, edges: Array, wanted: Array, tile: int, times: Array) -> None:
    _draw(seeds, edges, wanted, tile, np.empty(STRIP, np.uint64), times)


@kernel
def _draw(seeds: Array, edges: Array, wanted: Array, tile: int, words: Out, times: Out) -> None:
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
    for row in range(len(times)):
        lacking[row] = not (_any(times[row], 0, with_pos) and _any(times[row], without_neg, times.shape[1]))


@kernel
def running_totals(times: Array, units: Array, weights: Array | None, running: Out) -> None:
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
    count = totals.dtype.type
    for row in range(len(times)):
        taken = times[row]
        total = count(0)
        for i in range(len(units)):
            total += count(taken[units[i]]) if weights is None else taken[units[i]] * weights[i]
        totals[row] = total
