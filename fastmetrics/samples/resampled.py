"""Resamples as counts of how often each *unit* was drawn, applied to rows that were sorted once.

A unit is a row, or a cluster of rows. `times` has a row per resample and a column per unit. It is bytes, unless
the rows have weights, which are summed as floats: then it may hold any numbers.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastmetrics import tuning
from fastmetrics.changeover import shortcut
from fastmetrics.data.columns import Columns
from fastmetrics.engine import resampling
from fastmetrics.engine.arithmetic import share
from fastmetrics.engine.plain import areas_of_counts, count, cut, rank_rows
from fastmetrics.engine.resampling import by_resample
from fastmetrics.engine.values import Areas, Ranking, scores_called, scores_reaching
from fastmetrics.samples.counted import CountedSample
from fastmetrics.samples.sample import Loss
from fastmetrics.samples.steps import Cells
from fastmetrics.typing import Array

if TYPE_CHECKING:
    from fastmetrics.engine.compiled.resample_lanes import PairCounter


class SortedClass(NamedTuple):
    """The rows of one class, strictest score first."""

    units: Array
    weights: Array | None
    scores: Array

    def take(self, rows: slice | Array) -> "SortedClass":
        weights = None if self.weights is None else np.ascontiguousarray(self.weights[rows])
        return SortedClass(np.ascontiguousarray(self.units[rows]), weights, self.scores[rows])

    def total(self, times: Array) -> Array:
        """The rows, or their weight, in each resample."""
        totals = np.empty(len(times), np.int64 if self.weights is None else np.float64)
        resampling.weighted_totals(times, self.units, self.weights, totals)
        return totals

    def running_totals(self, times: Array) -> Array:
        """In each resample, the total of the first 0, 1, 2, ... rows."""
        running = np.empty((len(times), len(self.units) + 1), np.uint32 if self.weights is None else np.float64)
        resampling.running_totals(times, self.units, self.weights, running)
        return running


class SortedModel:
    """One model's scores, ready for any resample. What resamples share is worked out once, here."""

    def __init__(self, columns: Columns, unit_of_row: Array, ranking: Ranking | None = None) -> None:
        ranking = ranking or rank_rows(columns)
        assert ranking.rows is not None
        self.scale = columns.scale
        self.is_weighted = columns.is_weighted
        counts = count(cut(ranking))
        self.scores = counts.thresholds
        self.positives_called = np.append(0, counts.tp)
        """At each point of the curve, how many of the sorted positives are called."""
        self.negatives_called = np.append(0, counts.fp)
        is_positive = (ranking.keys & 1).astype(bool)
        self.positives = _sorted_class(columns, unit_of_row, ranking.rows.compress(is_positive))
        self.negatives = _sorted_class(columns, unit_of_row, ranking.rows.compress(~is_positive))
        self.size = len(columns.labels)
        self.by_cell: list[SortedClass] | None = None
        """Where the rows carry their decisions: those of TP, FP, TN and FN."""
        if columns.calls is not None:
            calls = columns.calls[ranking.rows]
            of_positives, of_negatives = calls[is_positive], calls[~is_positive]
            self.by_cell = [
                self.positives.take(of_positives),
                self.negatives.take(of_negatives),
                self.negatives.take(~of_negatives),
                self.positives.take(~of_positives),
            ]
        self._losses: dict[Loss, tuple[SortedClass, SortedClass]] = {}

    @functools.cached_property
    def bends(self) -> Array:
        """The points at which the curve may turn. A run of negatives is one straight step."""
        rises = np.diff(self.positives_called) > 0
        return np.flatnonzero(np.concatenate([[True], rises | np.append(rises[1:], True)]))

    @functools.cached_property
    def pair_counter(self) -> "PairCounter":
        from fastmetrics.engine.compiled.resample_lanes import PairCounter

        point_before = np.arange(len(self.scores)).repeat(np.diff(self.positives_called))  # for each positive
        before, reached = self.negatives_called[point_before], self.negatives_called[point_before + 1]
        return PairCounter(self.negatives.units, self.positives.units, before, reached)

    def points_of(self, scores: Array) -> Array:
        """The point of the curve at each of these observed scores."""
        return scores_reaching(self.scores, scores, self.scale)

    def weighted_by(self, loss: Loss) -> tuple[SortedClass, SortedClass]:
        """The two classes, with each row's loss in its weight."""
        if loss not in self._losses:
            of_positives = loss(self.positives.scores, self.scale)[0]
            of_negatives = loss(self.negatives.scores, self.scale)[1]
            self._losses[loss] = _reweighted(self.positives, of_positives), _reweighted(self.negatives, of_negatives)
        return self._losses[loss]


def _sorted_class(columns: Columns, unit_of_row: Array, rows: Array) -> SortedClass:
    weights = None if columns.weights is None else columns.weights[rows].astype(np.float64, copy=False)
    return SortedClass(unit_of_row.take(rows), weights, columns.scores.take(rows))


def _reweighted(rows: SortedClass, factors: Array) -> SortedClass:
    return rows._replace(weights=factors if rows.weights is None else factors * rows.weights)


class _Running:
    """One class in each resample: the total before any of its sorted rows, and from it on.

    `called` holds the former, by run of resamples, number of rows, and resample of the run.
    """

    def __init__(self, rows: SortedClass, times: Array, called: Array) -> None:
        self._rows = rows
        self._times = times
        self._called = called
        _, width, self._lanes = called.shape
        run, lane = np.divmod(np.arange(len(times)), self._lanes)
        self._starts = run * width * self._lanes + lane
        self.totals = called[:, -1].ravel()[: len(times)].astype(float)

    @functools.cached_property
    def _from_the_end(self) -> Array:
        return self._rows.take(slice(None, None, -1)).running_totals(self._times)

    def curves(self, rows_called: Array) -> Iterator[Array]:
        """For as many resamples at a time as fit the cache, a row with the total of each of these numbers of rows."""
        runs = tuning.TASK_ROWS // (len(rows_called) * self._lanes) + 1
        for first in range(0, len(self._called), runs):
            totals = self._called[first : first + runs].take(rows_called, axis=1)
            yield by_resample(totals, len(self._times) - first * self._lanes)

    def split(self, owners: Array, rows_called: Array) -> tuple[Array, Array]:
        """Weights are summed from either end, since a difference of large sums would lose a small one."""
        starts = self._starts[owners]
        called = self._called.ravel()[starts + rows_called * self._lanes].astype(float, copy=False)
        if self._rows.weights is None:
            return called, self.totals[owners] - called
        return called, self._from_the_end.take(starts + len(self._rows.units) - rows_called)


class Resampled(CountedSample):
    """A curve per row of `times`."""

    def __init__(self, model: SortedModel, times: Array, threshold: float = 0.5) -> None:
        self.model = model
        self.times = times
        self.threshold = threshold
        self.size = len(times)
        self.scale = model.scale
        self.length = len(model.scores)
        self.is_weighted = model.is_weighted
        self._totals: Array | None = None
        self._cells: dict[float, Cells] = {}

    @functools.cached_property
    def _running(self) -> tuple[_Running, _Running]:
        classes = self.model.positives, self.model.negatives
        called = shortcut(
            self._running_in_lanes, lambda: [rows.running_totals(self.times)[..., None] for rows in classes]
        )
        positives, negatives = (_Running(rows, self.times, its) for rows, its in zip(classes, called))
        self._totals = np.stack([positives.totals, negatives.totals], axis=1)
        return positives, negatives

    def _running_in_lanes(self) -> Sequence[Array] | None:
        from fastmetrics.engine.compiled.resample_lanes import LEAST_RESAMPLES, running_in_lanes

        if self.model.positives.weights is not None or self.size < LEAST_RESAMPLES:
            return None
        return running_in_lanes(self.times, self.model.positives.units, self.model.negatives.units)

    def cells_of_points(self, owners: Array, points: Array) -> Cells:
        positives, negatives = self._running
        tp, fn = positives.split(owners, self.model.positives_called[points])
        fp, tn = negatives.split(owners, self.model.negatives_called[points])
        return Cells(tp, fp, tn, fn)

    def scores_of_points(self, points: Array) -> Array:
        return self.model.scores[points - 1]

    def score_range(self) -> Array:
        return np.sort(self.model.scores[[0, -1]])

    def totals(self) -> Array:
        if self._totals is None:
            classes = self.model.positives, self.model.negatives
            self._totals = np.stack([rows.total(self.times) for rows in classes], axis=1)
        return self._totals

    def cells(self) -> Cells:
        if self.model.by_cell is None:
            return super().cells()
        return Cells.of(*(rows.total(self.times) for rows in self.model.by_cell))

    def cells_at(self, threshold: Any) -> Cells:
        if threshold not in self._cells:
            model = self.model
            (point,) = scores_called(model.scores, [threshold], self.scale)
            tp, fn = self._either_side(model.positives, model.positives_called[point])
            fp, tn = self._either_side(model.negatives, model.negatives_called[point])
            self._cells[threshold] = Cells.of(tp, fp, tn, fn)
        return self._cells[threshold]

    def _either_side(self, rows: SortedClass, called: int) -> tuple[Array, Array]:
        return rows.take(slice(called)).total(self.times), rows.take(slice(called, None)).total(self.times)

    def total_loss(self, loss: Loss) -> Array:
        positives, negatives = self.model.weighted_by(loss)
        return positives.total(self.times) + negatives.total(self.times)

    def roc_area(self) -> Array:
        return shortcut(self._roc_area_of_pairs, lambda: self._areas.roc)

    def _roc_area_of_pairs(self) -> Array | None:
        """Without weights, pairs are counted with no curve per resample."""
        if self.model.positives.weights is not None:
            return None
        positives, negatives, misordered = self.model.pair_counter.count(self.times)
        self._totals = np.stack([positives, negatives], axis=1)
        pairs = 2 * positives * negatives
        return share(pairs - misordered, pairs)

    def precision_area(self) -> Array:
        return self._areas.precision

    @functools.cached_property
    def _areas(self) -> Areas:
        model = self.model
        positives, negatives = self._running
        tp = positives.curves(model.positives_called[model.bends])
        fp = negatives.curves(model.negatives_called[model.bends])
        return Areas(*map(np.concatenate, zip(*map(areas_of_counts, tp, fp))))
