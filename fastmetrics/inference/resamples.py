"""Draws resamples, and leaves units out in turn for BCa. A *unit* is a row, or a cluster of rows.

Units are drawn whole, unless they are rows with frequencies: then their people are drawn, and counted by row.
"""

from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.changeover import foresee
from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import group_codes
from fastmetrics.engine import resampling
from fastmetrics.engine.plain import rank_rows
from fastmetrics.engine.values import Ranking
from fastmetrics.inference.estimates import require_both_classes
from fastmetrics.inference.progress import progress_bar
from fastmetrics.samples.resampled import SortedModel
from fastmetrics.typing import Array

BATCH_CELLS = 1 << 20  # resamples x rows drawn at a time; what a seed draws depends on it
TASK_RESAMPLES = 40  # together where memory allows: a search takes as many NumPy calls for few as for many
MOST_BATCHES_IN_A_TASK = 4


class Units(NamedTuple):
    """Numbered with those of positives only first, then the mixed clusters, then those of negatives only."""

    of_row: Array
    kinds: Array
    """Where each of the three kinds starts, and the number of units."""
    strata: Array
    """The edges of the runs of units that keep their size in a resample."""
    tiles: Array
    """Finer edges. A stratum's draws are first shared among its tiles, so that each is drawn inside the L1 cache."""
    people: Array | None = None
    """Where people are drawn: how many each unit has."""

    @property
    def size(self) -> int:
        return int(self.kinds[-1])

    def model_of(self, columns: Columns, ranking: Ranking | None = None) -> SortedModel:
        """These rows, ready for resamples of these units."""
        return SortedModel(self.as_drawn(columns), self.of_row, ranking)

    def as_drawn(self, columns: Columns) -> Columns:
        """Each row with the weight that one draw of its unit brings."""
        return columns if self.people is None else columns.one_person_each()

    def once_each(self) -> Array:
        """The data themselves, as a resample."""
        return np.ones((1, self.size), np.uint8) if self.people is None else self.people[None]

    def left_out_of(self, times: Array) -> Array:
        """What each resample did not draw. Which of a row's people were drawn is not known, so this is their mean."""
        if self.people is None:
            return (times == 0).view(np.uint8)
        from scipy.special import xlog1py

        chance_of_no_draw = np.exp(xlog1py(times, -1 / self.people))
        return np.asarray(self.people * chance_of_no_draw)

    def draw(self, seeds: Array) -> Array:
        """How often each unit is taken, in one resample per seed. One that lacks a class is drawn again."""
        size = batch_size(self)
        batches = [slice(start, start + size) for start in range(0, len(seeds), size)]
        rngs = [np.random.default_rng(seeds[batch.start]) for batch in batches]
        times = np.empty((len(seeds), self.size), np.uint8 if self.people is None else np.int64)
        if self.people is None:
            shares = [self._share_among_tiles(rng, len(seeds[batch])) for rng, batch in zip(rngs, batches)]
            resampling.draw(seeds, self.tiles, np.concatenate(shares), tuning.TILE_UNITS, times)
        else:
            for rng, batch in zip(rngs, batches):
                _draw_people(self.people, self.strata, rng, times[batch])

        lacking = self._lack_a_class(times)
        for rng, batch in zip(rngs, batches):
            again = batch.start + np.flatnonzero(lacking[batch])
            if len(again):
                times[again] = self.draw(rng.integers(2**64, size=len(again), dtype=np.uint64))
        return times

    def _lack_a_class(self, times: Array) -> Array:
        _, first_mixed, first_all_negative, _ = self.kinds.tolist()
        lacking = np.empty(len(times), bool)
        resampling.find_lacking(times, first_all_negative, first_mixed, lacking)
        return lacking

    def _share_among_tiles(self, rng: np.random.Generator, resamples: int) -> Array:
        """How many of its stratum's draws fall in each tile, in a row per resample."""
        tile_sizes = self.tiles[1:] - self.tiles[:-1]
        draws_per_tile = np.empty((resamples, len(tile_sizes)), np.int64)
        for first, last in pairwise(self.tiles.searchsorted(self.strata).tolist()):
            units = self.tiles[last] - self.tiles[first]
            draws_per_tile[:, first:last] = rng.multinomial(units, tile_sizes[first:last] / units, resamples)
        return draws_per_tile


def _draw_people(people: Array, strata: Array, rng: np.random.Generator, times: Array) -> None:
    """A multinomial over each stratum's rows, whose time does not grow with the number of people."""
    for start, stop in pairwise(strata.tolist()):
        # NumPy takes each chance from what the earlier ones left, which would lose a small one after a large one.
        smallest_first = start + people[start:stop].argsort(kind="stable")
        total = people[start:stop].sum()
        times[:, smallest_first] = rng.multinomial(total, people[smallest_first] / total, len(times))


def in_order(columns: Columns) -> tuple[Columns, Ranking]:
    """The rows from the strictest score on, so that a resample of them is read straight through; and their ranking."""
    ranking = rank_rows(columns)
    return columns.take(ranking.rows), ranking._replace(rows=np.arange(len(ranking.keys), dtype=np.uint32))


def units_of(columns: Columns, stratified: bool) -> Units:
    """The units to draw: the clusters if there are any, and else the rows or their people."""
    codes = unit_codes(columns)
    has_negatives = lacks_positives = ~columns.labels
    if columns.clusters is not None:
        positives = np.bincount(codes, columns.labels)
        has_negatives = positives < np.bincount(codes)
        lacks_positives = positives == 0
    kind = has_negatives.astype(np.uint8) + lacks_positives  # 0: all positive, 1: mixed, 2: all negative
    units_by_kind = np.array([np.count_nonzero(kind == each) for each in range(3)])
    people = people_to_draw(columns)
    drawn_by_kind = units_by_kind if people is None else np.bincount(kind, people, minlength=3)
    all_positive, mixed, all_negative = drawn_by_kind.astype(np.int64).tolist()
    unit = "rows" if columns.clusters is None else "clusters"
    require_both_classes(all_positive + mixed, mixed + all_negative, "The bootstrap", unit)

    kinds = np.append(0, units_by_kind.cumsum())
    return _numbered(codes, kind, kinds, np.unique(kinds) if stratified else kinds[[0, -1]], people)


def unit_codes(columns: Columns) -> Array:
    return np.arange(len(columns.labels)) if columns.clusters is None else group_codes(columns.clusters)[0]


def people_to_draw(columns: Columns) -> Array | None:
    """For each row. A cluster is drawn with all its people."""
    return columns.frequencies if columns.clusters is None else None


def units_in_strata(codes: Array, stratum_of_code: Array, people: Array | None = None) -> Units:
    """Units that may each hold any classes, so that no resample is drawn again."""
    size = len(stratum_of_code)
    strata = np.unique(np.append(0, np.bincount(stratum_of_code).cumsum()))
    return _numbered(codes, stratum_of_code, np.array([0, 0, size, size]), strata, people)


def _numbered(codes: Array, order_by: Array, kinds: Array, strata: Array, people: Array | None) -> Units:
    code_of_number = order_by.argsort(kind="stable")
    number_of_code = np.empty(len(order_by), np.uint32)
    number_of_code[code_of_number] = np.arange(len(order_by))
    tile_starts = [np.arange(start, stop, tuning.TILE_UNITS) for start, stop in pairwise(strata)]
    tiles = np.concatenate([*tile_starts, [len(order_by)]])
    people_of_unit = None if people is None else people[code_of_number]
    return Units(of_row=number_of_code[codes], kinds=kinds, strata=strata, tiles=tiles, people=people_of_unit)


def batch_size(units: Units) -> int:
    """The resamples that are drawn at a time."""
    return max(BATCH_CELLS // len(units.of_row), 1)


def _task_size(units: Units) -> int:
    """The resamples that a thread holds at a time: whole batches."""
    size = batch_size(units)
    fitting = MOST_BATCHES_IN_A_TASK * BATCH_CELLS // len(units.of_row)
    return size * max(min(TASK_RESAMPLES, fitting) // size, 1)


def in_batches(work: Callable[[slice], Array], resamples: int, units: Units, progress: bool | None) -> Array:
    """Batches are short, so that memory is bounded and Ctrl-C is answered between two of them."""
    foresee(resamples * len(units.of_row))
    size = _task_size(units)
    with progress_bar(resamples, progress) as advance:

        def run(start: int) -> Array:
            done = work(slice(start, min(start + size, resamples)))
            advance(len(done))
            return done

        return np.concatenate(threads.run(run, range(0, resamples, size)))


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
