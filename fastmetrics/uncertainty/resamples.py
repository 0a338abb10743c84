"""Draws resamples. A *unit* is what is drawn: a row, or a cluster of rows."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.engine.ranking import rank_rows
from fastmetrics.inputs.columns import Columns
from fastmetrics.inputs.groups import group_codes
from fastmetrics.kernels import draws
from fastmetrics.kernels.compiler import Array
from fastmetrics.samples.resampled import SortedModel
from fastmetrics.uncertainty.inference import require_both_classes
from fastmetrics.uncertainty.progress import progress_bar

BATCH_CELLS = 1 << 20  # resamples x rows held at a time by each thread


class Units(NamedTuple):
    """Numbered with those of positives only first, then the mixed clusters, then those of negatives only."""

    of_row: Array
    kinds: Array
    """Where each of the three kinds starts, and the number of units."""
    strata: Array
    """The edges of the runs of units that keep their size in a resample."""
    tiles: Array
    """Finer edges. A stratum's draws are first shared among its tiles, so that each is drawn inside the L1 cache."""

    @property
    def size(self) -> int:
        return int(self.kinds[-1])

    def model_of(self, columns: Columns) -> SortedModel:
        """These rows, ready for resamples of these units."""
        return SortedModel(columns, self.of_row)

    def once_each(self) -> Array:
        return np.ones((1, self.size), np.uint8)

    def draw(self, seeds: Array) -> Array:
        """How often each unit is taken, in one resample per seed. One that lacks a class is drawn again."""
        rng = np.random.default_rng(seeds[0])
        draws_per_tile = self._share_among_tiles(rng, len(seeds))
        times = np.empty((len(seeds), self.size), np.uint8)
        scratch = np.empty(draws.STRIP, np.uint64)
        draws.draw(seeds, self.tiles, draws_per_tile, tuning.TILE_UNITS, scratch, times)

        _, first_mixed, first_all_negative, _ = self.kinds.tolist()
        lacking = np.empty(len(seeds), bool)
        draws.find_lacking(times, first_all_negative, first_mixed, lacking)
        if lacking.any():
            times[lacking] = self.draw(rng.integers(2**64, size=lacking.sum(), dtype=np.uint64))
        return times

    def _share_among_tiles(self, rng: np.random.Generator, resamples: int) -> Array:
        """How many of its stratum's draws fall in each tile, in a row per resample."""
        tile_sizes = self.tiles[1:] - self.tiles[:-1]
        draws_per_tile = np.empty((resamples, len(tile_sizes)), np.int64)
        for first, last in pairwise(self.tiles.searchsorted(self.strata).tolist()):
            units = self.tiles[last] - self.tiles[first]
            draws_per_tile[:, first:last] = rng.multinomial(units, tile_sizes[first:last] / units, resamples)
        return draws_per_tile


def in_order(columns: Columns) -> Columns:
    """The rows from the strictest score on, so that a resample of them is read straight through."""
    return columns.take(rank_rows(columns).rows)


def units_of(columns: Columns, stratified: bool) -> Units:
    """The units to draw: the clusters if there are any, and else the rows."""
    codes = unit_codes(columns)
    rows = np.bincount(codes)
    positives = np.bincount(codes, columns.labels)
    has_negatives = positives < rows
    lacks_positives = positives == 0
    kind = has_negatives.astype(np.uint8) + lacks_positives  # 0: all positive, 1: mixed, 2: all negative
    units_by_kind = np.bincount(kind, minlength=3)
    all_positive, mixed, all_negative = units_by_kind.tolist()
    unit = "rows" if columns.clusters is None else "clusters"
    require_both_classes(all_positive + mixed, mixed + all_negative, "The bootstrap", unit)

    kinds = np.append(0, units_by_kind.cumsum())
    return _numbered(codes, kind, kinds, np.unique(kinds) if stratified else kinds[[0, -1]])


def unit_codes(columns: Columns) -> Array:
    return np.arange(len(columns.labels)) if columns.clusters is None else group_codes(columns.clusters)[0]


def units_in_strata(codes: Array, stratum_of_code: Array) -> Units:
    """Units that may each hold any classes, so that no resample is drawn again."""
    size = len(stratum_of_code)
    strata = np.unique(np.append(0, np.bincount(stratum_of_code).cumsum()))
    return _numbered(codes, stratum_of_code, np.array([0, 0, size, size]), strata)


def _numbered(codes: Array, order_by: Array, kinds: Array, strata: Array) -> Units:
    number_of_code = np.empty(len(order_by), np.uint32)
    number_of_code[order_by.argsort(kind="stable")] = np.arange(len(order_by))
    tile_starts = [np.arange(start, stop, tuning.TILE_UNITS) for start, stop in pairwise(strata)]
    tiles = np.concatenate([*tile_starts, [len(order_by)]])
    return Units(of_row=number_of_code[codes], kinds=kinds, strata=strata, tiles=tiles)


def in_batches(work: Callable[[slice], Array], resamples: int, units: Units, progress: bool | None) -> Array:
    """Batches are short, so that memory is bounded and Ctrl-C is answered between two of them."""
    size = max(BATCH_CELLS // len(units.of_row), 1)
    with progress_bar(resamples, progress) as advance:

        def run(start: int) -> Array:
            done = work(slice(start, min(start + size, resamples)))
            advance(len(done))
            return done

        return np.concatenate(threads.run(run, range(0, resamples, size)))
