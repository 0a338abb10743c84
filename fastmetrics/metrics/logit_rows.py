"""A sample's rows on the logit scale. Probabilities of exactly 0 or 1 have no logit, and are counted apart."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.data.columns import Columns
from fastmetrics.data.scores import Scale
from fastmetrics.engine import logistic
from fastmetrics.samples.goals import WEIGHT_SLACK
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.steps import Cells, Steps, Stretches, owner_starts
from fastmetrics.typing import Array

POOLED_FROM = 1 << 16
"""From this many entries on, a fit is sooner found by starting from one on bins."""
POOL_BINS = 1 << 13
POOL_REACH = 12.0
"""Logits further from 0 share the outer bins."""


class LogitRows(NamedTuple):
    """A chunk of finite logits. Curve `curves[c]` has those from `edges[c]` up to `edges[c + 1]`."""

    curves: Array
    edges: Array
    logits: Array
    positives: Array
    negatives: Array


def logits_of(scores: Array, scale: Scale) -> Array:
    values = np.ascontiguousarray(scores, np.float64)
    if scale.logits:
        return values
    with np.errstate(divide="ignore"):
        return np.log(values / (1 - values))


def on_logit_scale(columns: Columns) -> Columns:
    """For many passes over the same rows, in each of which the logarithm would take a good part of the time."""
    length = len(columns.scores)
    logits = np.empty(length)

    def fill(start: int) -> None:
        chunk = slice(start, start + tuning.CHUNK_STEPS)
        logits[chunk] = logits_of(columns.scores[chunk], columns.scale)

    threads.run(fill, range(0, length, tuning.CHUNK_STEPS), length)
    return columns._replace(scores=logits, scale=Scale(logits.dtype, "higher", logits=True))


def curve_edges(owners: Array) -> tuple[Array, Array]:
    """The curves of a chunk, and where their entries start and end."""
    is_one_curve = len(owners) > 0 and owners[0] == owners[-1]
    starts = np.zeros(1, np.int64) if is_one_curve else owner_starts(owners)
    return owners[starts], np.append(starts, len(owners))


def logit_rows(steps: Steps, wanted: Array | None = None) -> LogitRows:
    """`wanted` flags the curves to keep."""
    logits = logits_of(steps.scores, steps.scale)
    kept = np.isfinite(logits)
    if wanted is not None and not wanted.all():
        kept &= wanted[steps.owners]
    chosen = slice(None) if kept.all() else kept
    positives, negatives = (np.ascontiguousarray(rows[chosen], float) for rows in (steps.positives, steps.negatives))
    return LogitRows(*curve_edges(steps.owners[chosen]), logits[chosen], positives, negatives)


def sum_over_logits(sample: Sample, add_up: Callable[[LogitRows], Array], wanted: Array | None = None) -> Array:
    """`add_up` gives its sums for each curve of a chunk, along the first axis."""
    parts = sample.scan(partial(_sums_of_chunk, add_up, wanted))
    totals = np.zeros((sample.size, *parts[0][1].shape[1:]))
    for curves, sums in parts:
        totals[curves] += sums
    return totals


def _sums_of_chunk(add_up: Callable[[LogitRows], Array], wanted: Array | None, steps: Steps) -> tuple[Array, Array]:
    rows = logit_rows(steps, wanted)
    return rows.curves, add_up(rows)


class Survey(NamedTuple):
    """What decides whether a fit exists. Arrays have a row per curve, and positives and negatives as columns."""

    totals: Array
    """The rows with a finite logit, to which `lowest`, `highest` and `lightest` refer too."""
    lowest: Array
    highest: Array
    lightest: Array
    at_zero: Array
    at_one: Array
    pooled: LogitRows | None
    """For one long curve, its rows in narrow bins."""

    @property
    def span(self) -> Array:
        """The least and the greatest finite logit."""
        return np.stack([self.lowest.min(axis=1), self.highest.max(axis=1)], axis=1)

    @property
    def has_both_classes(self) -> Array:
        return np.asarray((self.totals > 0).all(axis=1))

    @property
    def is_constant(self) -> Array:
        return np.asarray(self.span[:, 0] == self.span[:, 1])

    @property
    def is_separated(self) -> Array:
        """Whether the classes share at most one score at their border, so that the best slope is infinite."""
        apart = (self.lowest >= self.highest[:, ::-1]).any(axis=1)
        return np.asarray(apart & self.has_both_classes & ~self.is_constant)

    @property
    def certain_and_wrong(self) -> Array:
        return self.at_zero[:, 0] + self.at_one[:, 1]

    @property
    def has_certain_rows(self) -> Array:
        return np.asarray((self.at_zero + self.at_one).any(axis=1))


def survey_of(sample: Sample) -> Survey:
    shape = sample.size, 2
    lowest = np.full(shape, np.inf)
    highest = np.full(shape, -np.inf)
    lightest = np.full(shape, np.inf)
    totals, at_zero, at_one = np.zeros((3, *shape))
    entries = 0
    for curves, length, part in sample.scan(_survey_of_chunk):
        entries += length
        totals[curves] += part.totals
        at_zero[curves] += part.at_zero
        at_one[curves] += part.at_one
        lowest[curves] = np.minimum(lowest[curves], part.lowest)
        highest[curves] = np.maximum(highest[curves], part.highest)
        lightest[curves] = np.minimum(lightest[curves], part.lightest)
    reach = float(np.clip(max(-lowest.min(), highest.max()), 1, POOL_REACH))
    pooled = _pooled(sample, reach) if sample.size == 1 and entries >= POOLED_FROM and totals.any() else None
    return Survey(totals, lowest, highest, lightest, at_zero, at_one, pooled)


def _survey_of_chunk(steps: Steps) -> tuple[Array, int, Survey]:
    curves, edges = curve_edges(steps.owners)
    logits = logits_of(steps.scores, steps.scale)
    is_finite = np.isfinite(logits)
    lowest, highest, lightest, totals, at_zero, at_one = np.zeros((6, 2, len(curves)))
    for kind, rows in enumerate((steps.positives, steps.negatives)):
        rows = np.ascontiguousarray(rows, float)
        if not is_finite.all():
            at_zero[kind] = np.add.reduceat(rows * (logits == -np.inf), edges[:-1])
            at_one[kind] = np.add.reduceat(rows * (logits == np.inf), edges[:-1])
            rows = rows * is_finite
        totals[kind] = np.add.reduceat(rows, edges[:-1])
        lowest[kind], highest[kind], lightest[kind] = logistic.survey_class(logits, edges, rows)
    return curves, len(logits), Survey(totals.T, lowest.T, highest.T, lightest.T, at_zero.T, at_one.T, None)


def _pooled(sample: Sample, reach: float) -> LogitRows:
    """Each class of each bin stands at its own mean, which leaves only an error of the second order."""
    sums = sum_over_logits(sample, partial(_pool_chunk, reach))[0]
    weights = sums[:, :2].ravel()
    filled = np.flatnonzero(weights)
    weights = weights[filled]
    logits = sums[:, 2:].ravel()[filled] / weights
    is_negative = filled % 2
    edges = np.array([0, len(filled)])
    return LogitRows(np.zeros(1, int), edges, logits, weights * (1 - is_negative), weights * is_negative)


def _pool_chunk(reach: float, rows: LogitRows) -> Array:
    sums = np.zeros((POOL_BINS, 4))
    logistic.pool_logits(rows.logits, rows.positives, rows.negatives, reach, sums)
    return sums[None][: len(rows.curves)]


def logit_quantiles(sample: Sample, survey: Survey, shares: tuple[float, ...]) -> Array:
    """R's and NumPy's default quantiles of each curve's finite logits.

    With weights, the least weight that a class has at any score counts as one row, so their scale does not matter.
    """
    one_row = survey.lightest.min(axis=1, keepdims=True) if sample.is_weighted else 1.0
    below = survey.at_zero.sum(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        starts = below + (survey.totals.sum(axis=1, keepdims=True) - one_row) * np.array(shares)
        ranks = np.hstack([starts, starts + one_row])
    found = np.full((2, *ranks.shape), np.inf)
    for curves, part in sample.walk(partial(_first_beyond, ranks), partial(_may_hold, ranks)):
        found[:, curves] = np.minimum(found[:, curves], part)
    lower, upper = np.hsplit(found[0], 2)
    reached = found[1, :, : len(shares)]
    with np.errstate(invalid="ignore"):
        share_of_upper = np.clip((starts - reached) / one_row + 1, 0, 1)
        return np.where(share_of_upper > 0, lower + share_of_upper * (upper - lower), lower)


def rows_below(cells: Cells) -> Array:
    return np.asarray(cells.fn + cells.tn)


def _may_hold(ranks: Array, stretches: Stretches) -> Array:
    wanted = ranks[stretches.owners]
    starts_before = rows_below(stretches.end)[:, None] <= wanted * (1 + WEIGHT_SLACK)
    ends_after = rows_below(stretches.start)[:, None] >= wanted * (1 - WEIGHT_SLACK)
    return np.asarray((starts_before & ends_after).any(axis=1))


def _first_beyond(ranks: Array, steps: Steps) -> tuple[Array, Array]:
    """For each curve and rank: the least logit with more rows than that up to it, and those rows."""
    curves, edges = curve_edges(steps.owners)
    reached = rows_below(steps.before)
    is_beyond = (reached[:, None] > ranks[steps.owners]) & (steps.positives + steps.negatives > 0)[:, None]
    values = np.stack([logits_of(steps.scores, steps.scale), reached])
    return curves, np.minimum.reduceat(np.where(is_beyond, values[..., None], np.inf), edges[:-1], axis=1)
