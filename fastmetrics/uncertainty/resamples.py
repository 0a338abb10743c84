"""Resamples as weights on rows that are sorted once. A *unit* is what is drawn: a row, or a cluster of rows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.counts import Counts, count, cut
from fastmetrics.inputs.columns import Columns
from fastmetrics.inputs.groups import group_codes
from fastmetrics.inputs.scores import check_probabilities
from fastmetrics.kernels import draws
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.areas import losses, over_curves
from fastmetrics.metrics.catalog import LOSSES, ROC_AUC
from fastmetrics.metrics.definition import Metric
from fastmetrics.ranking import rank_rows
from fastmetrics.uncertainty.inference import require_both_classes

BATCH_CELLS = 1 << 20  # resamples x rows held at a time by each thread

Statistic = Callable[[Array], Array]
"""From a matrix of how often each unit is taken, one row per resample, to a result per resample."""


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

    def once_each(self) -> Array:
        return np.ones((1, self.size), np.uint8)

    def draw(self, seeds: Array) -> Array:
        """How often each unit is taken, in one resample per seed. One that lacks a class is drawn again."""
        rng, sizes = np.random.default_rng(seeds[0]), self.tiles[1:] - self.tiles[:-1]
        wanted = np.empty((len(seeds), len(sizes)), np.int64)
        for first, last in pairwise(self.tiles.searchsorted(self.strata).tolist()):
            units = self.tiles[last] - self.tiles[first]
            wanted[:, first:last] = rng.multinomial(units, sizes[first:last] / units, len(seeds))
        times, lacking = np.empty((len(seeds), self.size), np.uint8), np.empty(len(seeds), bool)
        draws.draw(seeds, self.tiles, wanted, tuning.TILE_UNITS, np.empty(draws.STRIP, np.uint64), times)
        draws.find_lacking(times, int(self.kinds[2]), int(self.kinds[1]), lacking)
        if lacking.any():
            times[lacking] = self.draw(rng.integers(2**64, size=lacking.sum(), dtype=np.uint64))
        return times


def in_order(columns: Columns) -> Columns:
    """The rows from the strictest score on, so that a resample of them is read straight through."""
    return columns.take(rank_rows(columns).load)


def units_of(columns: Columns, stratified: bool) -> Units:
    codes = np.arange(len(columns.labels)) if columns.groups is None else group_codes(columns.groups)[0]
    rows, positives = np.bincount(codes), np.bincount(codes, columns.labels)
    kind = (positives < rows).astype(np.uint8) + (positives == 0)
    kinds = np.append(0, np.bincount(kind, minlength=3).cumsum())
    require_both_classes(kinds[2], kinds[3] - kinds[1], "The bootstrap", "clusters" if columns.groups else "rows")
    numbers = np.empty(len(kind), np.uint32)
    numbers[kind.argsort(kind="stable")] = np.arange(len(kind))
    strata = np.unique(kinds) if stratified else kinds[[0, -1]]
    tiles = [np.arange(start, stop, tuning.TILE_UNITS) for start, stop in pairwise(strata)]
    return Units(numbers[codes], kinds, strata, np.concatenate([*tiles, kinds[-1:]]))


class SortedClass(NamedTuple):
    """The rows of one class, strictest score first."""

    units: Array
    weights: Array | None
    scores: Array

    def totals(self, times: Array, reads: Any) -> Array:
        """For each resample, the total of the first `reads[j]` rows."""
        dtype = np.int64 if self.weights is None else np.float64
        out, running = np.empty((len(times), len(reads)), dtype), np.empty(len(self.units) + 1, dtype)
        draws.running_totals(times, self.units, self.weights, np.asarray(reads, np.uint32), running, out)
        return out


class SortedModel:
    """One model's scores, ready for any resample of the units."""

    def __init__(self, columns: Columns, units: Units) -> None:
        ranking = rank_rows(columns)
        assert ranking.load is not None
        positive, weights = (ranking.keys & 1).astype(bool), columns.weights
        self.scale = columns.scale
        self.counts: Counts = count(cut(ranking._replace(load=None)))
        self.pos, self.neg = (
            SortedClass(units.of_row[rows], None if weights is None else weights[rows], columns.scores[rows])
            for rows in (ranking.load[positive], ranking.load[~positive])
        )

    def cells(self, times: Array, tp: int, fp: int) -> tuple[Array, Array, Array, Array]:
        """The 2x2 table of each resample, at the threshold that calls `tp` and `fp` of the original rows."""
        pos, neg = self.pos.totals(times, [tp, len(self.pos.units)]), self.neg.totals(times, [fp, len(self.neg.units)])
        return pos[:, 0], neg[:, 0], neg[:, 1] - neg[:, 0], pos[:, 1] - pos[:, 0]

    def statistic(self, metric: Metric, threshold: float) -> Statistic:
        if metric.formula is not None:
            tp, fp = self.counts.at([threshold], self.scale)
            return lambda times: metric(*self.cells(times, tp[0], fp[0]), on_undefined="nan")
        if metric in LOSSES:
            return self._mean_loss(metric)
        if metric is ROC_AUC and self.pos.weights is None:
            return self._auc()
        rises = self.counts.steps()[0] > 0
        bends = rises | np.append(rises[1:], True)  # a run of negatives is one straight step
        tp, fp = (np.append(0, rows[bends]).astype(np.uint32) for rows in self.counts[1:])
        return lambda times: over_curves(metric, self.pos.totals(times, tp), self.neg.totals(times, fp))

    def _auc(self) -> Statistic:
        """The same AUC without a curve per resample, in half the time."""
        (positives, negatives), fp = self.counts.steps(), self.counts.fp
        ties = np.stack([fp - negatives, fp], axis=1).astype(np.uint32).repeat(positives, axis=0)

        def auc(times: Array) -> Array:
            out, running = np.empty((len(times), 3), np.int64), np.empty(len(self.neg.units) + 1, np.uint32)
            draws.pair_totals(times, self.neg.units, self.pos.units, ties, running, out)
            pairs = 2 * out[:, 0] * out[:, 1]
            return (pairs - out[:, 2]) / pairs

        return auc

    def _mean_loss(self, metric: Metric) -> Statistic:
        check_probabilities(self.counts.thresholds, self.scale, metric.name)
        plain = self.pos, self.neg
        lost = [
            rows._replace(
                weights=losses(metric, rows.scores, self.scale)[side] * (1 if rows.weights is None else rows.weights)
            )
            for side, rows in enumerate(plain)
        ]

        def total(classes: Any, times: Array) -> Any:
            return sum(rows.totals(times, [len(rows.units)])[:, 0] for rows in classes)

        return lambda times: total(lost, times) / total(plain, times)


def in_batches(work: Callable[[slice], Array], resamples: int, units: Units, progress: bool) -> Array:
    """Batches are short, so that memory is bounded and Ctrl-C is answered between two of them."""
    size = max(BATCH_CELLS // len(units.of_row), 1)
    with _progress_bar(resamples, progress) as advance:

        def run(start: int) -> Array:
            done = work(slice(start, min(start + size, resamples)))
            advance(len(done))
            return done

        return np.concatenate(threads.run(run, range(0, resamples, size)))


@contextmanager
def _progress_bar(total: int, shown: bool) -> Iterator[Callable[[int], None]]:
    if not shown:
        yield lambda steps: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("Resampling", total=total)
        yield lambda steps: bar.advance(task, steps)
