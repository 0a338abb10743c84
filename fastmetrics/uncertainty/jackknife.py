"""Metrics with units left out in turn, from which BCa takes its acceleration."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from fastmetrics.kernels.compiler import Array
from fastmetrics.uncertainty.resamples import Units, in_batches

JACKKNIFE_GROUPS = 1000
"""Per stratum. Larger strata leave out random groups in place of single units, so the cost stays linear."""

Measure = Callable[[Array], Array]


def jackknife(measure: Measure, units: Units, rng: np.random.Generator, progress: bool | None) -> list[Array]:
    """For each stratum, a row of the metrics for each group of its units that is left out."""
    return [_of_stratum(measure, units, start, stop, rng, progress) for start, stop in pairwise(units.strata)]


def _of_stratum(
    measure: Measure, units: Units, start: int, stop: int, rng: np.random.Generator, progress: bool | None
) -> Array:
    """The metrics with each group of one stratum's units left out in turn."""
    group_of_unit = _jackknife_groups(units, start, stop, rng)

    def leave_out(some: slice) -> Array:
        groups = np.arange(some.start, some.stop, dtype=np.int16)
        is_kept = group_of_unit != groups[:, None]
        return measure(is_kept.view(np.uint8))

    return in_batches(leave_out, int(group_of_unit.max()) + 1, units, progress)


def _jackknife_groups(units: Units, start: int, stop: int, rng: np.random.Generator) -> Array:
    """Each unit's group inside one stratum, and -1 outside it."""
    groups = np.full(units.size, -1, np.int16)
    groups[start:stop] = rng.permutation(stop - start) % JACKKNIFE_GROUPS
    return groups
