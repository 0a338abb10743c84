"""Metrics with units left out in turn, from which BCa takes its acceleration."""

from collections.abc import Callable, Iterator
from itertools import islice, pairwise

import numpy as np

from fastmetrics.inference.progress import progress_bar
from fastmetrics.inference.resamples import Units, batch_size, in_batches
from fastmetrics.kernels.compiler import Array

JACKKNIFE_GROUPS = 1000
"""Per stratum. Larger strata leave out random groups in place of single units, so the cost stays linear."""
HYPERGEOMETRIC_LIMIT = 10**9
"""NumPy's. Groups of unequal size add skew of their own, but that vanishes among so many people."""

Measure = Callable[[Array], Array]


def jackknife(measure: Measure, units: Units, rng: np.random.Generator, progress: bool | None) -> list[Array]:
    """For each stratum, a row of the metrics for each group of its units, or of its people, that is left out."""
    of_stratum = _of_stratum if units.people is None else _of_people
    return [of_stratum(measure, units, start, stop, rng, progress) for start, stop in pairwise(units.strata)]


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


def _of_people(
    measure: Measure, units: Units, start: int, stop: int, rng: np.random.Generator, progress: bool | None
) -> Array:
    """The metrics with each group of one stratum's people left out in turn."""
    everyone = units.once_each()
    people = everyone[0, start:stop]
    groups = _groups_of_people(people, rng)
    found = []
    with progress_bar(min(int(people.sum()), JACKKNIFE_GROUPS), progress) as advance:
        while batch := list(islice(groups, batch_size(units))):
            times = everyone.repeat(len(batch), axis=0)
            times[:, start:stop] -= np.array(batch)
            found.append(measure(times))
            advance(len(batch))
    return np.concatenate(found)


def _groups_of_people(people: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Each random group's people, counted by row. Everyone is in one group, and alone if there are few."""
    ungrouped = people
    for groups_left in range(min(int(people.sum()), JACKKNIFE_GROUPS), 0, -1):
        total = int(ungrouped.sum())
        if total < HYPERGEOMETRIC_LIMIT:
            group = rng.multivariate_hypergeometric(ungrouped, total // groups_left)
        else:
            group = rng.binomial(ungrouped, 1 / groups_left)
        ungrouped = ungrouped - group
        yield group
