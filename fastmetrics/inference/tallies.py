"""Rows that a metric cannot tell apart, as one row with a frequency. A resample then costs less than the rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import combine_keys, group_codes
from fastmetrics.data.vectors import Vector
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.logit_rows import logits_of
from fastmetrics.metrics.metric import Metric
from fastmetrics.typing import Array

FEWEST_ROWS = 10_000
ROWS_PER_KIND = 16
"""At the least, since drawing the people of one row takes as long as drawing that many rows."""
PROBED_ROWS = 4096


class Likeness(NamedTuple):
    """What makes two rows of one label alike. By default, equal scores."""

    thresholds: tuple[float, ...] | None = None
    """Or equal calls at each model's threshold."""
    pools: int | None = None
    """Or neighbouring scores, in so many pools. That keeps a metric's spread, but not quite its value."""


def likeness_for(metric: Metric, models: Sequence[Columns], thresholds: Sequence[float], may_pool: bool) -> Likeness:
    if not _can_be_tallied(models[0]):
        return Likeness()
    if isinstance(metric, CellMetric) and metric.is_at_fixed_threshold and not metric.needs_probabilities:
        return Likeness(thresholds=tuple(map(metric.fixed_threshold, thresholds)))
    return Likeness(pools=metric.pools if may_pool and len(models) == 1 else None)


def _can_be_tallied(rows: Columns) -> bool:
    return len(rows.labels) >= FEWEST_ROWS and rows.clusters is None and rows.calls is None and not rows.is_weighted


def tallied(models: Sequence[Columns], likeness: Likeness) -> list[Columns] | None:
    """`None` where too few rows are alike."""
    rows = models[0]
    keys = _keys_of(models, likeness) if _can_be_tallied(rows) else None
    if keys is None:
        return None
    vectors = {str(index): Vector("key", key) for index, key in enumerate([rows.labels.view(np.uint8), *keys])}
    codes, kinds = group_codes(combine_keys(vectors, "key"))
    if len(kinds) * ROWS_PER_KIND > len(codes):
        return None
    people = np.bincount(codes, rows.weights).astype(np.int64)
    one_of_each = np.empty(len(kinds), np.intp)
    one_of_each[codes] = np.arange(len(codes))
    found = [model.take(one_of_each)._replace(weights=people, frequencies=people) for model in models]
    if likeness.pools is None:
        return found
    sums = np.bincount(codes, rows.scores if rows.weights is None else rows.scores * rows.weights)
    return [found[0]._replace(scores=(sums / people).astype(rows.scores.dtype))]


def _keys_of(models: Sequence[Columns], likeness: Likeness) -> list[Array] | None:
    if likeness.thresholds is not None:
        return [model.scale.called(model.scores, at).view(np.uint8) for model, at in zip(models, likeness.thresholds)]
    if likeness.pools is not None:
        scores = models[0].scores
        edges = np.sort(scores)[:: len(scores) // likeness.pools + 1]
        return [edges.searchsorted(scores), np.isfinite(logits_of(scores, models[0].scale)).view(np.uint8)]
    probes = [model.scores[:: len(model.scores) // PROBED_ROWS] for model in models]
    have_ties = all(len(np.unique(probe)) < 0.99 * len(probe) for probe in probes)
    return [model.scores for model in models] if have_ties else None
