"""A curve thinned to a few hundred points, and its resamples, which cost the same for any number of rows.

The points depend on the curve alone: each is the first to call as many rows as one of the *marks*. So every route keeps
the same ones.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from fastmetrics.data.scores import scale_for
from fastmetrics.engine.arithmetic import share
from fastmetrics.engine.plain import block_totals, totals_before
from fastmetrics.samples.counted import CountedSample, HeldCurve
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.steps import Cells, Steps, Stretches
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Array

EVEN = np.linspace(0, 1, 161)[1:]
SHARES = EVEN**2 / (EVEN**2 + (1 - EVEN) ** 2)
"""Of a class. They crowd at both ends, where strict limits and good markers have their thresholds."""
SHORT = 1 << 14
"""A curve with up to this many points is kept whole, and thinned only if it is ever resampled."""


class Pooled(NamedTuple):
    """TP and FP at some points of a curve, strictest first. The last calls every row. A point may repeat."""

    tp: Array
    fp: Array

    @classmethod
    def of_counts(cls, tp: Array, fp: Array) -> "Pooled":
        """Of all the points of a curve of whole counts. It never holds on to a long one."""
        if len(tp) <= SHORT:
            return cls(tp.copy(), fp.copy())
        # A bisection, since TP + FP of a long curve would cost more than the search for its best point.
        marks = np.ceil(_marks(tp.item(-1), fp.item(-1))).astype(np.int64)
        tied_rows = tp.item(-1) + fp.item(-1) - len(tp)
        points = np.maximum(marks - tied_rows - 2, -1)  # the last that are known to call too few
        for power in reversed(range(min(tied_rows + 1, len(tp)).bit_length())):
            further = points + (1 << power)
            points = np.where(tp.take(further, mode="clip") + fp.take(further, mode="clip") < marks, further, points)
        return cls(tp[points + 1], fp[points + 1])

    def thinned(self, kept: Cells) -> "Pooled":
        """Each point of the marks once, and that of this table."""
        points = (self.tp + self.fp).searchsorted(_marks(self.tp.item(-1), self.fp.item(-1)))
        points = points.clip(max=len(self.tp) - 1)
        tp, fp = np.append(self.tp[points], kept.tp), np.append(self.fp[points], kept.fp)
        _, distinct = np.unique(tp + fp, return_index=True)
        return Pooled(tp[distinct], fp[distinct])


def _marks(positives: float, negatives: float) -> Array:
    """Where a perfect marker's curve would reach the `SHARES` of either class."""
    return np.concatenate([SHARES * positives, positives + SHARES * negatives])


def pooled(sample: Sample) -> Pooled:
    """Of a sample with one curve of whole counts."""
    if isinstance(sample, HeldCurve):
        return Pooled.of_counts(sample.counts.tp, sample.counts.fp)
    if isinstance(sample, Whole) and sample.ranking().weights is None:
        return _of_keys(sample)
    return pooled_as(sample, np.ones(2))


def pooled_as(sample: Sample, worth: Array) -> Pooled:
    """With each class's counts or weights multiplied by its `worth`."""
    parts = sample.walk(partial(_points_at_marks, worth), partial(_hold_a_mark, worth))
    return Pooled(*np.concatenate([*parts, (sample.totals() * worth).T], axis=1))


def _hold_a_mark(worth: Array, stretches: Stretches) -> Array:
    """The totals are read from a table, since a stream may know them only after its pass."""
    first = stretches.end.take(slice(1))
    marks = _marks(first.positives.sum() * worth[0], first.negatives.sum() * worth[1])
    before, after = (marks.searchsorted(end.tp * worth[0] + end.fp * worth[1], "right") for end in stretches[1:])
    return before < after


def _points_at_marks(worth: Array, steps: Steps) -> Array:
    points = steps.after.take(_hold_a_mark(worth, Stretches(steps.owners, steps.before, steps.after)))
    return np.array([points.tp * worth[0], points.fp * worth[1]])


def _of_keys(sample: Whole) -> Pooled:
    """Where each key is a row, a mark is a place among the keys, and only part of its block need be counted."""
    keys, sign_boundary = sample.ranking()[:2]
    blocks = sample.blocks()
    places = np.maximum(np.ceil(_marks(*blocks.totals[0])).astype(np.int64) - 1, 0)
    as_positives = keys[places] | 1
    on_first_side = places.searchsorted(sign_boundary)
    stops = np.append(
        keys[:sign_boundary].searchsorted(as_positives[:on_first_side], "right"),
        keys[sign_boundary:].searchsorted(as_positives[on_first_side:], "right") + sign_boundary,
    )
    block = blocks.stops.searchsorted(stops)
    starts = np.maximum(blocks.starts[block], np.append(0, stops[:-1]))
    inside, _ = block_totals(keys, None, starts, stops)
    within_block, _ = totals_before(inside, block, np.zeros(2, inside.dtype), len(blocks.starts))
    return Pooled(*(blocks.before[block] + within_block + inside).T)


class Redrawn(CountedSample):
    """Curves of rows drawn from the bins between a pooled curve's points. A point's number serves as its score."""

    is_weighted = False
    scale = scale_for(np.dtype(float), "lower")

    def __init__(self, curve: Pooled, size: int, generator: np.random.Generator) -> None:
        self.size = size
        self.length = len(curve.tp)
        counts = np.pad(np.array(curve, float), ((0, 0), (1, 0)))
        self.rates = share(counts, counts[:, -1:])
        """The TPR and the FPR at each point, in the population that the rows are drawn from."""
        self._class_sizes = np.ceil(counts[:, -1].round(6))
        self._called = [_draw(rates, rows, size, generator) for rates, rows in zip(self.rates, self._class_sizes)]

    def cells_of_points(self, owners: Array, points: Array) -> Cells:
        tp, fp = (called[owners, points] for called in self._called)
        positives, negatives = self._class_sizes
        return Cells(tp, fp, negatives - fp, positives - tp)

    def scores_of_points(self, points: Array) -> Array:
        return points.astype(float)


def _draw(rates: Array, rows: float, size: int, generator: np.random.Generator) -> Array:
    """The rows of one class that each point calls, in each resample."""
    rises = np.diff(rates, prepend=0)
    is_filled = rises > 0
    called = np.zeros((size, np.count_nonzero(is_filled) + 1))
    if is_filled.any():
        chances = rises[is_filled] / rises[is_filled].sum()
        called[:, 1:] = generator.multinomial(int(rows), chances, size).cumsum(axis=1)
    return called.take(is_filled.cumsum(), axis=1)
