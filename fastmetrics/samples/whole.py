"""One data set in memory, or one range of the scores of a larger one."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.changeover import shortcut
from fastmetrics.data.columns import Columns
from fastmetrics.engine import auc
from fastmetrics.engine.plain import areas_of_blocks, block_totals, cut, rank
from fastmetrics.engine.values import Areas, Blocks, Outside, Ranking, Runs
from fastmetrics.samples.rows import RowSample, walk_blocks
from fastmetrics.samples.sample import Loss, Result, Within
from fastmetrics.samples.steps import Cells, Steps, Stretches
from fastmetrics.typing import Array

if TYPE_CHECKING:
    from fastmetrics.engine.compiled.histogram import Histogram
    from fastmetrics.engine.compiled.rare import Slots

MOST_SELECTED = 0.25  # of the rows; selecting more of them to sort costs about as much as sorting all
CHUNKS_PER_SCAN = 4  # a scan's work is many short calls, between which threads queue for the GIL


class Whole(RowSample):
    """Each question takes the cheapest way: none sorts that need not, and the rows are sorted at most once."""

    owners = None

    def __init__(self, columns: Columns, threshold: float = 0.5, ranking: Ranking | None = None) -> None:
        super().__init__(columns, 1, threshold)
        self._ranking = ranking
        self._histogram: Histogram | None = None
        self._slots: Slots | None = None
        self._totals: Array | None = None

    def ranking(self) -> Ranking:
        if self._ranking is None:
            self._ranking = rank(self.columns)
        return self._ranking

    def _cut(self) -> Blocks:
        return cut(self.ranking())

    def _rank_numbered(self) -> tuple[Runs, Array]:
        runs, rows = super()._rank_numbered()
        self._ranking = Ranking(runs.keys, int(runs.edges[1]), self.scale, runs.weights)
        return runs, rows

    def totals(self) -> Array:
        if self._blocks is not None:
            return self._blocks.totals
        if self._totals is None:
            self._totals = class_totals(self.columns)[None]
        return self._totals

    def areas(self) -> Areas:
        if self._areas is None and self._may_skip_sort:
            self._areas = shortcut(self._areas_around_positives, super().areas)
        return super().areas()

    def _areas_around_positives(self) -> Areas | None:
        slots = self.slots()
        if slots is None:
            return None
        self._totals = slots.blocks.totals
        return areas_of_blocks(slots.blocks)

    def slots(self) -> "Slots | None":
        from fastmetrics.engine.compiled.rare import count_around

        if self._slots is None and self._may_skip_sort:
            self._slots = count_around(True, self.columns)
        return self._slots

    @property
    def _may_skip_sort(self) -> bool:
        return self._ranking is None

    def roc_area(self) -> Array:
        if self._areas is not None or self.columns.weights is not None:
            return super().roc_area()
        found = auc.roc_area(self.columns, self._ranking)
        self._ranking, self._areas = found.ranking, found.areas
        self._blocks = self._blocks or found.blocks
        self._totals = np.array([[found.positives, found.negatives]])
        return np.array([found.area])

    def cells_at(self, threshold: Any) -> Cells:
        if self._blocks is None:
            cells = self._sum_over_rows(lambda rows: _cells_of_rows(rows, self.scale.called(rows.scores, threshold)))
            return Cells.of(*cells[:, None])
        return _cells_of_blocks(self._blocks, self.ranking().called(threshold))

    def cells_of_calls(self, calls: Array) -> Cells:
        decided = Whole(self.columns._replace(calls=calls, clusters=None))
        return Cells.of(*decided._sum_over_rows(lambda rows: _cells_of_rows(rows, rows.calls))[:, None])

    def total_loss(self, loss: Loss) -> Array:
        return self._sum_over_rows(lambda rows: [losses_of_rows(rows, loss).sum()], tuning.CHUNK_STEPS)

    def _sum_over_rows(self, add_up: Callable[[Columns], list[Any]], size: int | None = None) -> Array:
        size = size or tuning.TASK_ROWS
        length = len(self.columns.labels)
        parts = threads.run(lambda at: add_up(self.columns.take(slice(at, at + size))), range(0, length, size), length)
        return np.array(parts).T.copy().sum(axis=1)  # NumPy sums pairwise only along contiguous rows

    def walk(self, work: Callable[[Steps], Result], within: Within | None = None) -> list[Result]:
        if within is not None and self._is_worth_a_histogram():
            return walk_blocks(shortcut(partial(self._sorted_within, within), self.blocks), work, within)
        return super().walk(work, within)

    def scan(self, work: Callable[[Steps], Result]) -> list[Result]:
        length = len(self.columns.labels)
        has_few_steps = self._blocks is not None and self._blocks.distinct.sum() < length // 2
        if has_few_steps or not length:
            return self.walk(work)
        size = CHUNKS_PER_SCAN * tuning.CHUNK_STEPS
        chunks = [slice(start, start + size) for start in range(0, length, size)]
        return threads.run(lambda chunk: work(RowSteps(self.columns.take(chunk))), chunks, length)

    def _is_worth_a_histogram(self) -> bool:
        is_large = len(self.columns.labels) >= tuning.HISTOGRAM_ROWS
        return is_large and self._may_skip_sort and self.columns.weights is None

    def _sorted_within(self, within: Within) -> Blocks | None:
        """The blocks of only the range of scores that matters; `None` if that is much of the rows."""
        from fastmetrics.engine.compiled.histogram import histogram_of

        if self._histogram is None:
            self._histogram = histogram_of(self.columns)
        inside = self._histogram.totals
        reached = inside.cumsum(axis=0)
        before, after = reached - inside, reached[-1] - reached
        self._totals = reached[-1:]
        buckets = Stretches(
            np.zeros(len(inside), int), Cells.between(before, after + inside), Cells.between(reached, after)
        )
        chosen = np.flatnonzero(within(buckets) & inside.any(axis=1))
        if not len(chosen):
            chosen = np.flatnonzero(inside.any(axis=1))[:1]
        first, last = int(chosen[0]), int(chosen[-1])
        if inside[first : last + 1].sum() > MOST_SELECTED * len(self.columns.labels):
            return None
        return cut(rank(self._histogram.rows_in(first, last)), Outside(before[first], after[last]))


class RowSteps(Steps):
    """Unsorted rows, each a step of its own."""

    def __init__(self, rows: Columns) -> None:
        self.scale = rows.scale
        self.owners = np.broadcast_to(0, len(rows.labels))
        self.scores = rows.scores
        self.positives = rows.labels.astype(np.float64)
        if rows.weights is not None:
            self.positives *= rows.weights
        self.negatives = (1 if rows.weights is None else rows.weights) - self.positives


class Range(Whole):
    """The rows of one range of scores. Sums over it are its share of the sums over the whole curve."""

    def __init__(self, columns: Columns, outside: Outside, threshold: float = 0.5) -> None:
        super().__init__(columns, threshold)
        self.outside = outside

    def _cut(self) -> Blocks:
        return cut(self.ranking(), self.outside)

    def roc_area(self) -> Array:
        return self.areas().roc

    @property
    def _may_skip_sort(self) -> bool:
        return False


def class_totals(columns: Columns) -> Array:
    """The positives and the negatives."""
    if columns.weights is None:
        positives = np.count_nonzero(columns.labels)
        return np.array([positives, len(columns.labels) - positives])
    return np.array([(columns.weights * rows).sum() for rows in (columns.labels, ~columns.labels)])


def losses_of_rows(rows: Columns, loss: Loss) -> Array:
    of_a_positive, of_a_negative = loss(rows.scores, rows.scale)
    lost = of_a_positive if of_a_positive is of_a_negative else by_label(rows.labels, of_a_positive, of_a_negative)
    return lost if rows.weights is None else lost * rows.weights


def by_label(labels: Array, of_a_positive: Array, of_a_negative: Array) -> Array:
    """`np.where`, but on the bits: its branch on each label is mispredicted, and takes three times as long."""
    positive_bits, negative_bits = (np.asarray(each, float).view(np.uint64) for each in (of_a_positive, of_a_negative))
    bits = (positive_bits ^ negative_bits) * labels
    bits ^= negative_bits
    return bits.view(float)


def _cells_of_rows(rows: Columns, called: Any) -> list[Any]:
    actual = rows.labels
    cells = called & actual, called > actual, ~(called | actual), called < actual
    if rows.weights is None:
        return [np.count_nonzero(cell) for cell in cells]
    return [(rows.weights * cell).sum() for cell in cells]


def _cells_of_blocks(blocks: Blocks, called: int) -> Cells:
    """The table of the blocks' own rows when the first `called` keys are positive. Only one block is read."""
    block = int(blocks.starts.searchsorted(called, "right")) - 1
    starts = np.array([blocks.starts[block], called])
    stops = np.array([called, blocks.stops[block]])
    (above, below), _ = block_totals(blocks.keys, blocks.weights, starts, stops)
    by_class = blocks.inside.T.copy()
    above += by_class[:, :block].sum(axis=1)
    below += by_class[:, block + 1 :].sum(axis=1)
    return Cells.between(above[None], below[None])
