"""Averages over a matrix in each resample. A resample draws rows, the same for every column."""

from collections.abc import Callable, Mapping
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from fastmetrics.data.batches import Batch, Labelled
from fastmetrics.data.columns import Columns
from fastmetrics.data.decisions import Decisions
from fastmetrics.data.groups import group_codes
from fastmetrics.engine.arithmetic import share
from fastmetrics.errors import InputError
from fastmetrics.inference.bootstrap import Trial
from fastmetrics.inference.estimates import TooFewUnits
from fastmetrics.inference.resamples import BATCH_CELLS, Units, people_to_draw, unit_codes, units_in_strata
from fastmetrics.metrics.averages import Averaging, Terms
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.multiclass import weighted_kappa
from fastmetrics.samples.goals import WEIGHT_SLACK
from fastmetrics.samples.resampled import Resampled, SortedModel
from fastmetrics.typing import Array


class SortedColumn(NamedTuple):
    model: SortedModel
    threshold: float


def strata_of_matrix(labelled: Labelled, stratified: bool) -> Array | None:
    """Each row's class, if each class keeps its rows. Refuses rows that are too few for an interval."""
    rows = labelled.rows
    n_units = rows.n_people if rows.clusters is None else len(group_codes(rows.clusters)[1])
    if n_units < 2:
        raise TooFewUnits("An interval needs at least 2 rows or clusters; collect more.")
    if not stratified:
        return None
    if not isinstance(labelled.labels, np.ndarray) or rows.clusters is not None:
        raise InputError("stratified keeps the size of each class, so each row or cluster must have just one class.")
    return labelled.labels[rows.scores]


def units_of_matrix(labelled: Labelled, stratified: bool) -> Units:
    strata = strata_of_matrix(labelled, stratified)
    codes = unit_codes(labelled.rows)
    in_one = np.zeros(codes.max() + 1, np.int64)
    return units_in_strata(codes, in_one if strata is None else strata, people_to_draw(labelled.rows))


def sorted_columns(labelled: Labelled, unit_of_row: Array) -> list[SortedColumn]:
    """Each column that has rows, ready for any resample."""

    def sort_each(batch: Batch) -> list[SortedColumn]:
        units = unit_of_row[batch.row_numbers()]
        thresholds = np.broadcast_to(batch.threshold, len(batch.offsets) - 1).tolist()
        spans = [slice(*ends) for ends in pairwise(batch.offsets)]
        return [
            SortedColumn(SortedModel(batch.cells.take(span), units[span]), threshold)
            for span, threshold in zip(spans, thresholds)
            if span.start < span.stop
        ]

    return list(chain.from_iterable(labelled.map(sort_each)))


class CurvesTrial(NamedTuple):
    """An average over the columns."""

    columns: list[SortedColumn]
    averaging: Averaging
    metrics: Mapping[str, Metric]

    def measure(self, times: Array) -> list[Array]:
        by_column = [self.averaging.parts(Resampled(model, times, at), self.metrics) for model, at in self.columns]
        return [
            self.averaging.combine(metric, np.stack([parts[key] for parts in by_column], axis=-1))
            for key, metric in self.metrics.items()
        ]


class PooledTrial(Trial):
    """All cells as one curve."""

    def measure(self, times: Array) -> list[Array]:
        return in_steps(super().measure, times, self.model.size)


class DrawnSums:
    """Sums of the rows' weights by some code, such as their class, in each resample."""

    def __init__(self, codes: Array, size: int, weights: Array, units: Array) -> None:
        from scipy import sparse

        self._by_unit = sparse.csr_array((weights.astype(float), (codes, units)), shape=(size, units.max() + 1))

    def of(self, times: Array) -> Array:
        """A row per resample."""
        return np.asarray(self._by_unit @ times.T).T


class DecisionsTrial:
    """Metrics of the classes' 2x2 tables. `of_tables` takes those of several resamples, with the classes last."""

    def __init__(
        self,
        decisions: Decisions,
        units: Array,
        metrics: Mapping[str, Metric],
        of_tables: Callable[[Array], list[Array]],
    ) -> None:
        self.metrics = metrics
        self._of_tables = of_tables
        actual, called, self._size = decisions.actual, decisions.called, decisions.size
        self._slack = WEIGHT_SLACK if decisions.rows.is_weighted else 0
        weights = weights_of(decisions.rows)
        is_wrong = actual != called
        cells = np.append(actual + 2 * self._size * is_wrong, called[is_wrong] + self._size)  # TP or FN, and FP
        self._sums = DrawnSums(
            cells, 3 * self._size, np.append(weights, weights[is_wrong]), np.append(units, units[is_wrong])
        )

    def measure(self, times: Array) -> list[Array]:
        return in_steps(self._measure, times, self._size)

    def _measure(self, times: Array) -> list[Array]:
        tp, fp, fn = self._sums.of(times).reshape(len(times), 3, -1).swapaxes(0, 1)
        total = (tp + fn).sum(axis=1, keepdims=True)
        tn = total - tp - fp - fn
        return self._of_tables(np.array([tp, fp, np.where(tn > self._slack * total, tn, 0), fn]))


class KappaTrial:
    """Weighted kappas, from the place of each row's class and of its call."""

    def __init__(
        self, actual: Array, called: Array, rows: Columns, units: Array, metrics: Mapping[str, Metric]
    ) -> None:
        self.metrics = metrics
        self._size = int(max(actual.max(), called.max())) + 1
        codes = actual, called, np.abs(actual - called)
        self._sums = [DrawnSums(each, self._size, weights_of(rows), units) for each in codes]

    def measure(self, times: Array) -> list[Array]:
        return in_steps(self._measure, times, self._size)

    def _measure(self, times: Array) -> list[Array]:
        sums = [each.of(times) for each in self._sums]
        return [weighted_kappa(*sums, power=metric.power_of_distance or 1) for metric in self.metrics.values()]


def weights_of(rows: Columns) -> Array:
    return np.ones(len(rows.scores)) if rows.weights is None else rows.weights.astype(float)


def in_steps(measure: Callable[[Array], list[Array]], times: Array, size: int) -> list[Array]:
    """For work that takes so many cells for each resample, fewer are taken at a time."""
    step = max(BATCH_CELLS // size, 1)
    parts = [measure(times[start : start + step]) for start in range(0, len(times), step)]
    return [np.concatenate(values) for values in zip(*parts)]


class MeanTrial:
    """A weighted mean of values that resampling does not change, since each belongs to one unit as a whole."""

    def __init__(self, terms: Mapping[str, Terms], units: Array, metrics: Mapping[str, Metric]) -> None:
        self.metrics = metrics
        self._sums = []
        for key in metrics:
            values, weights, _, is_left_out = terms[key]
            weights = np.where(is_left_out, 0, share(weights, weights.max()))
            weighted = weights * np.where(weights > 0, values, 0)
            self._sums.append(np.stack([np.bincount(units, weighted), np.bincount(units, weights)]))

    def measure(self, times: Array) -> list[Array]:
        with np.errstate(invalid="ignore"):  # NaN where no usable unit was drawn
            totals = [np.einsum("ru,su->sr", times, sums) for sums in self._sums]
            return [weighted / weights for weighted, weights in totals]
