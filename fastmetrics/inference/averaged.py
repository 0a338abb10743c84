"""Averages over a matrix in each resample. A resample draws rows, the same for every column."""

from collections.abc import Mapping
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from fastmetrics.data.batches import Batch, Labelled
from fastmetrics.data.groups import group_codes
from fastmetrics.engine.arithmetic import share
from fastmetrics.errors import InputError
from fastmetrics.inference.bootstrap import Trial
from fastmetrics.inference.resamples import BATCH_CELLS, Units, people_to_draw, unit_codes, units_in_strata
from fastmetrics.metrics.averages import Averaging, Terms
from fastmetrics.metrics.metric import Metric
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
        raise InputError("An interval needs at least 2 rows or clusters; collect more.")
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
    """All cells as one curve. There are many cells to a row, so fewer resamples are taken at a time."""

    def measure(self, times: Array) -> list[Array]:
        step = max(BATCH_CELLS // self.model.size, 1)
        parts = [Trial.measure(self, times[start : start + step]) for start in range(0, len(times), step)]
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
