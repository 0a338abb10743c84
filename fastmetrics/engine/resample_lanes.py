"""Running totals and pairs of sorted rows without weights, in eight resamples at once."""

import math

import numpy as np

from fastmetrics.kernels import resample_lanes
from fastmetrics.kernels.compiler import Array
from fastmetrics.kernels.resample_lanes import LANES, STRIP

LEAST_RESAMPLES = LANES // 2  # for running totals, whose idle lanes take memory too


def by_resample(in_lanes: Array, resamples: int) -> Array:
    """From an array by run of resamples, figure and lane, a row of figures for each resample."""
    figures = in_lanes.shape[1]
    return np.ascontiguousarray(in_lanes.swapaxes(1, 2).reshape(-1, figures)[:resamples])


def running_in_lanes(times: Array, positives: Array, negatives: Array) -> tuple[Array, Array]:
    """For the units of either class: the total of the first 0, 1, 2, ... rows, by eight resamples, rows and lane."""
    eights, words = _eights_and_words(times)
    # In one piece: malloc keeps twice its largest for the next call, and would give several smaller ones back.
    both = np.empty((eights * (len(positives) + len(negatives) + 2), LANES), np.uint32)
    split = eights * (len(positives) + 1)
    of_positives, of_negatives = (part.reshape(eights, -1, LANES) for part in (both[:split], both[split:]))
    resample_lanes.running_totals(times, positives, negatives, words, of_positives, of_negatives)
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
        resample_lanes.pair_totals(times, self._negatives, lists, words, running, negatives, sums)

        figures = by_resample(sums.reshape(eights, -1, LANES), len(times)).astype(np.int64).T
        untied, pairs_of_untied, tied, pairs_before_ties, _, pairs_through_ties = figures
        misordered = 2 * pairs_of_untied + pairs_before_ties + pairs_through_ties
        return untied + tied, negatives.ravel()[: len(times)].astype(np.int64), misordered
