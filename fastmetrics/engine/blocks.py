"""`Ranking` to `Blocks`: stretches of sorted keys that know the totals on either side, and so can be walked alone."""

from typing import NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.data.scores import Scale
from fastmetrics.engine.ranking import Ranking, Runs
from fastmetrics.kernels import walk
from fastmetrics.kernels.compiler import Array


class Outside(NamedTuple):
    """The positives and the negatives that are held elsewhere, when the keys are only one range of the scores."""

    stricter: Array
    more_lenient: Array


class Blocks(NamedTuple):
    """Blocks of one curve or of several, by curve and then from the strictest score on. None parts a tie.

    They do not depend on the number of threads, so neither do the results. Class totals have two columns, positives
    and negatives: int64, or float64 for weights.
    """

    keys: Array
    weights: Array | None
    scale: Scale
    totals: Array
    """The class totals of each curve."""
    starts: Array
    stops: Array
    owners: Array
    """The curve of each block."""
    sides: Array
    """The side of the sign boundary that each block's keys come from, 0 or 1."""
    distinct: Array
    """The distinct scores in each block."""
    before: Array
    inside: Array
    summed_after: Array | None
    """For float weights, the class totals after each block. See `after`."""

    @property
    def after(self) -> Array:
        """Whole counts can be subtracted. Weights cannot: a difference of large sums would lose a small remainder."""
        if self.summed_after is not None:
            return self.summed_after
        return self.totals[self.owners] - self.before - self.inside

    def take(self, chosen: slice | Array) -> "Blocks":
        return self._replace(
            starts=self.starts[chosen],
            stops=self.stops[chosen],
            owners=self.owners[chosen],
            sides=self.sides[chosen],
            distinct=self.distinct[chosen],
            before=self.before[chosen],
            inside=self.inside[chosen],
            summed_after=None if self.summed_after is None else self.summed_after[chosen],
        )

    def scratch(self) -> tuple[Array, Array]:
        """Room for the TP and FP of any one block, and of the point before it."""
        tp, fp = np.empty((2, self.distinct.max() + 1), self.before.dtype)
        return tp, fp

    def tasks(self) -> list[slice]:
        """The blocks as even tasks for threads."""
        return threads.slices(len(self.starts), int(self.stops[-1] - self.starts[0]))


def cut(ranking: Ranking, outside: Outside | None = None) -> Blocks:
    """The blocks of one curve."""
    edges = np.array([0, ranking.sign_boundary, len(ranking.keys)])
    return cut_runs(Runs(ranking.keys, edges, ranking.scale, ranking.weights), outside)


def cut_runs(runs: Runs, outside: Outside | None = None) -> Blocks:
    """The blocks of a curve per ranking. A ranking without rows has none."""
    keys, edges, scale, weights = runs
    starts, stops, run_of_block = _cut_every(tuning.BLOCK_ROWS, keys, edges[:-1], edges[1:])
    owners = run_of_block >> 1
    sides = run_of_block & 1
    inside, distinct = block_totals(keys, weights, starts, stops)

    stricter, more_lenient = np.zeros((2, 2), inside.dtype) if outside is None else np.array(outside, inside.dtype)
    curves = len(edges) // 2
    before, totals = _running_totals(inside, owners, stricter, curves)
    summed_after = None
    if inside.dtype.kind == "f":
        from_the_end, _ = _running_totals(inside[::-1].copy(), owners[::-1].copy(), more_lenient, curves)
        summed_after = from_the_end[::-1].copy()
    totals += more_lenient
    return Blocks(keys, weights, scale, totals, starts, stops, owners, sides, distinct, before, inside, summed_after)


def totals_before(keys: Array, weights: Array | None, edges: Array) -> Array:
    """The class totals before each stretch between two edges, within which the keys need not be sorted."""
    inside, _ = block_totals(keys, weights, edges[:-1], edges[1:])
    return _running_totals(inside, np.zeros(len(inside), np.int64), np.zeros(2, inside.dtype), 1)[0]


def cut_finer(blocks: Blocks, rows: int) -> Blocks:
    """The same keys, which must have no weights, in blocks of about so many rows."""
    starts, stops, parents = _cut_every(rows, blocks.keys, blocks.starts, blocks.stops)
    inside, distinct = block_totals(blocks.keys, None, starts, stops)
    within_parent, _ = _running_totals(inside, parents, np.zeros(2, inside.dtype), len(blocks.starts))
    finer = blocks.take(parents)
    before = finer.before + within_parent
    return finer._replace(starts=starts, stops=stops, distinct=distinct, before=before, inside=inside)


def _cut_every(rows: int, keys: Array, run_starts: Array, run_stops: Array) -> tuple[Array, Array, Array]:
    """The start, the stop and the run of each block."""
    most = int((run_stops - run_starts).sum()) // rows + len(run_starts)
    starts, stops, runs = np.empty((3, most), np.int64)
    size = walk.cut_blocks(keys, run_starts, run_stops, rows, starts, stops, runs)
    return starts[:size], stops[:size], runs[:size]


def block_totals(keys: Array, weights: Array | None, starts: Array, stops: Array) -> tuple[Array, Array]:
    """The class totals of each stretch of the keys, and its distinct scores."""
    totals = np.empty((len(starts), 2), np.int64 if weights is None else weights.dtype)
    distinct = np.empty(len(starts), np.int64)

    def add_up(some: slice) -> None:
        walk.block_totals(keys, weights, starts[some], stops[some], totals[some], distinct[some])

    threads.run(add_up, threads.slices(len(starts), int((stops - starts).sum())))
    return totals, distinct


def _running_totals(inside: Array, owners: Array, outside: Array, curves: int) -> tuple[Array, Array]:
    before = np.empty_like(inside)
    totals = np.zeros((curves, 2), inside.dtype)
    walk.running_totals(inside, owners, outside, before, totals)
    return before, totals
