"""Resamples, as the number of `times` that each unit is drawn, and sums of sorted rows under them."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy import uint64

from fastmetrics.changeover import taken_over
from fastmetrics.typing import Array

STRIP = 1024
"""Draws that start from one state of the generator. The next strip starts as many states on."""
GAMMA, FIRST_MIX, SECOND_MIX = uint64(0x9E3779B97F4A7C15), uint64(0xBF58476D1CE4E5B9), uint64(0x94D049BB133111EB)


def splitmix(state: Any) -> Any:
    """SplitMix64 (Steele, Lea and Flood, 2014). Its state is a counter, so draws need no order. Kernels call it."""
    state = (state ^ state >> uint64(30)) * FIRST_MIX
    state = (state ^ state >> uint64(27)) * SECOND_MIX
    return state ^ state >> uint64(31)


@taken_over("draws")
def draw(seeds: Array, edges: Array, wanted: Array, tile: int, times: Array) -> None:
    """One row of `times` per seed: `wanted[row, j]` draws, with replacement, from the units between two edges.

    `tile` is a power of two up to 2**16. A byte is enough: the chance of one unit coming 256 times is below 1 / 256!.
    """
    strips = -(-wanted // STRIP)
    first_states = seeds[:, None] + (STRIP * (strips.cumsum(axis=1) - strips)).astype(uint64) * GAMMA
    for part, (start, stop) in enumerate(pairwise(edges.tolist())):
        units = stop - start
        picks = _picks(first_states[:, part], int(wanted[:, part].max()), units, tile)
        is_wanted = np.arange(picks.shape[1]) < wanted[:, part, None]
        cells = picks + units * np.arange(len(seeds))[:, None]
        times[:, start:stop] = np.bincount(cells[is_wanted], minlength=units * len(seeds)).reshape(-1, units)


def _picks(first_states: Array, draws: int, units: int, tile: int) -> Array:
    """At least so many draws from each state: four from each word by a mask in a whole tile, and else two."""
    per_word = 4 if units == tile else 2
    strip, word_in_strip = np.divmod(np.arange(-(-draws // per_word), dtype=uint64), uint64(STRIP // per_word))
    words = splitmix(first_states[:, None] + (strip * uint64(STRIP) + word_in_strip) * GAMMA)
    if units == tile:
        return words.view(np.uint16) & (tile - 1)
    return words.view(np.uint32) * np.int64(units) >> 32


@taken_over("draws")
def find_lacking(times: Array, with_pos: int, without_neg: int, lacking: Array) -> None:
    """Flag the rows that took no unit before `with_pos`, or none from `without_neg` on."""
    lacking[:] = ~(times[:, :with_pos].any(axis=1) & times[:, without_neg:].any(axis=1))


@taken_over("draws")
def running_totals(times: Array, units: Array, weights: Array | None, running: Array) -> None:
    """For each row of `times`: the total of the first 0, 1, 2, ... sorted rows, each taken as often as its unit."""
    running[:, 0] = 0
    _taken(times, units, weights).cumsum(axis=1, dtype=running.dtype, out=running[:, 1:])


@taken_over("draws")
def weighted_totals(times: Array, units: Array, weights: Array | None, totals: Array) -> None:
    """The last of `running_totals` alone."""
    _taken(times, units, weights).sum(axis=1, dtype=totals.dtype, out=totals)


def _taken(times: Array, units: Array, weights: Array | None) -> Array:
    taken = times.take(units, axis=1)
    return taken if weights is None else taken * weights


def by_resample(in_lanes: Array, resamples: int) -> Array:
    """From an array by run of resamples, figure and lane, a row of figures for each resample."""
    figures = in_lanes.shape[1]
    return np.ascontiguousarray(in_lanes.swapaxes(1, 2).reshape(-1, figures)[:resamples])
