"""Samples that hold their rows, and sort them when a question needs the order."""

import functools
from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.data.columns import Columns
from fastmetrics.engine.plain import areas_of_blocks, count, cut_finer, cut_runs, rank_numbered
from fastmetrics.engine.values import Areas, Blocks, Outside, Runs
from fastmetrics.samples.sample import Result, Sample, Within
from fastmetrics.samples.steps import Cells, Steps, Stretches
from fastmetrics.typing import Array

if TYPE_CHECKING:
    from fastmetrics.engine.compiled.rare import Slots

PARTS_OF_A_BLOCK = 8  # the tighter bounds of more parts would cost more than the steps that they spare


class RowSample(Sample):
    """A subclass says how its rows become blocks."""

    owners: Array | None
    """The curve of each row; `None` if there is one curve."""
    outside: Outside | None = None
    """The rows of that curve that are not among these."""

    def __init__(self, columns: Columns, size: int, threshold: Any) -> None:
        self.columns = columns
        self.size = size
        self.threshold = threshold
        self.scale = columns.scale
        self.is_weighted = columns.is_weighted
        self._blocks: Blocks | None = None
        self._rows: Array | None = None
        self._areas: Areas | None = None
        self._cells: Cells | None = None

    def _cut(self) -> Blocks:
        raise NotImplementedError

    def blocks(self) -> Blocks:
        if self._blocks is None:
            self._blocks = self._cut()
        return self._blocks

    def _rank_numbered(self) -> tuple[Runs, Array]:
        return rank_numbered(self.columns, self.owners, self.size)

    def numbered(self) -> tuple[Blocks, Array]:
        """Blocks with a key for every row, and each key's row number. Later questions share this sort."""
        if self._rows is None:
            runs, self._rows = self._rank_numbered()
            self._blocks = cut_runs(runs, self.outside)
        return self.blocks(), self._rows

    def expect_derivatives(self) -> None:
        """Before the first question, so that one sort serves it and them."""
        self.numbered()

    def slots(self) -> "Slots | None":
        """Where positives are rare: the rows counted around them, which serves both areas. For a `shortcut`."""
        return None

    def areas(self) -> Areas:
        if self._areas is None:
            self._areas = areas_of_blocks(self.blocks())
        return self._areas

    def walk(self, work: Callable[[Steps], Result], within: Within | None = None) -> list[Result]:
        return walk_blocks(self.blocks(), work, within)

    def score_range(self) -> Array:
        scores = self.columns.scores
        return np.array([scores.min(), scores.max()]) if len(scores) else np.zeros(2)

    def totals(self) -> Array:
        return self.blocks().totals

    def cells(self) -> Cells:
        if self._cells is None:
            calls = self.columns.calls
            self._cells = self.cells_at(self.threshold) if calls is None else self.cells_of_calls(calls)
        return self._cells

    def cells_of_calls(self, calls: Array) -> Cells:
        """The table when the flagged rows are called positive."""
        raise NotImplementedError

    def cells_when(self, called: Callable[[Columns, Any], Array]) -> Cells:
        """The same by a rule, which takes some rows and the curve of each."""
        return self.cells_of_calls(called(self.columns, 0 if self.owners is None else self.owners))

    def roc_area(self) -> Array:
        return self.areas().roc

    def precision_area(self) -> Array:
        return self.areas().precision


def cells_by_owner(calls: Array, labels: Array, weights: Array | None, owners: Array, size: int) -> Array:
    """A row each for TP, FP, TN and FN, with an entry for each of the `size` owners."""
    is_wrong = calls != labels
    cell = 2 * ~calls + is_wrong
    return np.bincount(4 * owners.astype(np.int64) + cell, weights, 4 * size).reshape(-1, 4).T


def walk_blocks(blocks: Blocks, work: Callable[[Steps], Result], within: Within | None) -> list[Result]:
    """Count only the blocks that matter, a chunk at a time, so that no whole curve is held."""
    if within is not None and len(blocks.starts) > 1:
        blocks = _narrowed(blocks, within)
    if not len(blocks.starts):
        return [work(BlockSteps(blocks))]
    steps = blocks.distinct.cumsum()
    chunks = chunks_of(steps)
    return threads.run(lambda chunk: work(BlockSteps(blocks.take(chunk))), chunks, int(steps[-1]))


def _narrowed(blocks: Blocks, within: Within) -> Blocks:
    """The blocks that matter. A long curve is narrowed in three rounds: by strides, by blocks, and by parts of them."""
    is_long = len(blocks.totals) == 1 and len(blocks.starts) >= tuning.SEARCH_STRIDE**2
    if is_long:
        blocks = _chosen(blocks, within(_strides_of(blocks)).repeat(tuning.SEARCH_STRIDE)[: len(blocks.starts)])
    blocks = _chosen(blocks, within(stretches_of(blocks)))
    is_worth_parting = is_long and blocks.weights is None and len(blocks.starts) < tuning.SEARCH_STRIDE**2
    if is_worth_parting:
        blocks = cut_finer(blocks, tuning.BLOCK_ROWS // PARTS_OF_A_BLOCK + 1)
        blocks = _chosen(blocks, within(stretches_of(blocks)))
    return blocks


def _chosen(blocks: Blocks, flags: Array) -> Blocks:
    """A walk needs at least one block."""
    return blocks.take(np.flatnonzero(flags) if flags.any() else slice(1))


def _strides_of(blocks: Blocks) -> Stretches:
    size = len(blocks.starts)
    firsts = np.arange(0, size, tuning.SEARCH_STRIDE)
    lasts = np.minimum(firsts + tuning.SEARCH_STRIDE, size) - 1
    return stretches_of(blocks.take(firsts))._replace(end=stretches_of(blocks.take(lasts)).end)


def chunks_of(steps_so_far: Array) -> list[slice]:
    """Runs of stretches with about `CHUNK_STEPS` steps, given the running total of the stretches' steps."""
    if steps_so_far[-1] <= tuning.CHUNK_STEPS:
        return [slice(0, len(steps_so_far))]
    marks = np.arange(tuning.CHUNK_STEPS, steps_so_far[-1], tuning.CHUNK_STEPS)
    edges = np.unique([0, *steps_so_far.searchsorted(marks, "right"), len(steps_so_far)])
    return [slice(start, stop) for start, stop in pairwise(edges.tolist())]


def stretches_of(blocks: Blocks) -> Stretches:
    after = blocks.after
    start = Cells.between(blocks.before, after + blocks.inside)
    end = Cells.between(blocks.before + blocks.inside, after)
    return Stretches(blocks.owners, start, end)


class BlockSteps(Steps):
    def __init__(self, blocks: Blocks) -> None:
        self.scale = blocks.scale
        self.owners = blocks.owners.repeat(blocks.distinct)
        self._blocks = blocks
        self._counts = count(blocks)

    @functools.cached_property
    def scores(self) -> Array:
        return self._counts.thresholds

    @functools.cached_property
    def after(self) -> Cells:
        _, tp, fp, sums = self._counts
        if sums is not None:
            return Cells(tp, fp, sums.tn, sums.fn)
        tp, fp = tp.astype(float), fp.astype(float)
        blocks = self._blocks
        if len(blocks.totals) == 1:
            positives, negatives = blocks.totals[0].astype(float)
        else:
            positives, negatives = blocks.totals[blocks.owners].T.astype(float).repeat(blocks.distinct, axis=1)
        return Cells(tp, fp, negatives - fp, positives - tp)

    @functools.cached_property
    def before(self) -> Cells:
        return Cells(*map(self._shifted, self.after, stretches_of(self._blocks).start))

    def _shifted(self, after: Array, at_block_starts: Array) -> Array:
        distinct = self._blocks.distinct
        before = np.empty_like(after)
        before[1:] = after[:-1]
        before[distinct.cumsum() - distinct] = at_block_starts
        return before

    def _rises(self, counted: Array, at_block_starts: Array) -> Array:
        return (counted - self._shifted(counted, at_block_starts)).astype(float)

    @functools.cached_property
    def positives(self) -> Array:
        sums = self._counts.weight_sums
        return self._rises(self._counts.tp, self._blocks.before[:, 0]) if sums is None else sums.positives

    @functools.cached_property
    def negatives(self) -> Array:
        sums = self._counts.weight_sums
        return self._rises(self._counts.fp, self._blocks.before[:, 1]) if sums is None else sums.negatives
