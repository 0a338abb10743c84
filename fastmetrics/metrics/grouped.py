"""Metrics of many groups at once. One sort serves them all."""

import functools

import numpy as np

from fastmetrics.counts import Blocks, count, segment_totals
from fastmetrics.inputs.columns import Columns
from fastmetrics.inputs.scores import check_probabilities
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.areas import area, gap, losses, sums_of_blocks
from fastmetrics.metrics.catalog import KS, LOSSES
from fastmetrics.metrics.definition import Metric
from fastmetrics.ranking import rank_in_groups


class Groups:
    """`codes` number the groups from 0, and each has at least one row. What is not asked for is not computed."""

    def __init__(self, columns: Columns, codes: Array, threshold: float) -> None:
        self.columns, self.codes, self.threshold = columns, codes, threshold
        ranking, offsets = rank_in_groups(columns, codes)
        self.totals, distinct = segment_totals(ranking, offsets)
        self.blocks = Blocks(ranking, offsets, np.zeros((len(offsets), 2), self.totals.dtype), distinct, self.totals)

    def values(self, metric: Metric) -> Array:
        """NaN where the metric is undefined."""
        if metric.formula is not None:
            return metric(*self._cells, on_undefined="nan")
        if metric in LOSSES:
            return self._mean_loss(metric)
        values = self._ks() if metric is KS else area(metric, self._sums, self.totals)
        return np.where(metric.undefined(self.totals[:, 0], self.totals[:, 1], 0, 0), np.nan, values)

    @functools.cached_property
    def _sums(self) -> Array:
        return sums_of_blocks(self.blocks, self.totals)

    @functools.cached_property
    def _cells(self) -> Array:
        labels, scores, scale, weights = self.columns[:4]
        called = scale.called(scores, self.threshold)
        cell = 4 * self.codes.astype(np.int64) + 2 * ~called + (called != labels)  # tp, fp, tn, fn
        return np.bincount(cell, weights, 4 * len(self.totals)).reshape(-1, 4).T

    def _ks(self) -> Array:
        counts, distinct = count(self.blocks), self.blocks.distinct
        gaps = gap(counts.tp, counts.fp, *self.totals.repeat(distinct, axis=0).T)
        return np.maximum.reduceat(gaps, distinct.cumsum() - distinct)

    def _mean_loss(self, metric: Metric) -> Array:
        labels, scores, scale, weights = self.columns[:4]
        check_probabilities(scores, scale, metric.name)
        lost = np.where(labels, *losses(metric, scores, scale))
        return np.bincount(self.codes, lost if weights is None else lost * weights) / self.totals.sum(axis=1)
