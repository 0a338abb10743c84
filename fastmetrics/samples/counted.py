"""Samples whose counts are at hand, so that any point of a curve can be looked up."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.data.scores import Scale
from fastmetrics.engine.plain import areas_of_counts
from fastmetrics.engine.values import Areas, Counts, scores_called
from fastmetrics.samples.rows import chunks_of
from fastmetrics.samples.sample import Result, Sample, Within
from fastmetrics.samples.steps import Cells, Steps, Stretches
from fastmetrics.typing import Array

FAN_OUT = 12  # parts that each remaining stretch is cut into, in each round of narrowing


class CountedSample(Sample):
    """Curves over the same `length` distinct scores. Point `p` of a curve calls the first `p` of them positive."""

    length: int

    def cells_of_points(self, owners: Array, points: Array) -> Cells:
        raise NotImplementedError

    def scores_of_points(self, points: Array) -> Array:
        """The last score that each point calls."""
        raise NotImplementedError

    def steps(self, owners: Array, points: Array) -> Steps:
        """The steps that lead to these points."""
        return PointSteps(self, owners, points)

    def totals(self) -> Array:
        ends = self.cells_of_points(np.arange(self.size), np.full(self.size, self.length))
        totals = np.stack([ends.tp, ends.fp], axis=1)
        return totals if self.is_weighted else totals.astype(np.int64)

    def walk(self, work: Callable[[Steps], Result], within: Within | None = None) -> list[Result]:
        owners, starts, stops = self._stretches(within)
        lengths = stops - starts

        def walk_chunk(chunk: slice) -> Result:
            sizes = lengths[chunk]
            first_points = starts[chunk] + 1 - (sizes.cumsum() - sizes)
            points = first_points.repeat(sizes) + np.arange(sizes.sum())
            return work(self.steps(owners[chunk].repeat(sizes), points))

        steps = lengths.cumsum()
        return threads.run(walk_chunk, chunks_of(steps), int(steps[-1]))

    def _stretches(self, within: Within | None) -> tuple[Array, Array, Array]:
        """The curve and the end points of each stretch to walk. Those that matter are cut finer, round by round."""
        owners = np.arange(self.size)
        starts = np.zeros(self.size, np.int64)
        stops = np.full(self.size, self.length)
        while True:
            longest = (stops - starts).max()
            is_worth_narrowing = longest > FAN_OUT and len(owners) * FAN_OUT <= 4 * tuning.CHUNK_STEPS
            hint = within if is_worth_narrowing else None
            if hint is None and longest <= tuning.CHUNK_STEPS:
                return owners, starts, stops
            owners, starts, stops = self._cut_finer(owners, starts, stops, hint)

    def _cut_finer(self, owners: Array, starts: Array, stops: Array, hint: Within | None) -> tuple[Array, Array, Array]:
        """The parts of the stretches that matter. Each edge is looked up once, for the parts on both of its sides."""
        edges = (starts[:, None] + (stops - starts)[:, None] * np.arange(FAN_OUT + 1) // FAN_OUT).ravel()
        owners = owners.repeat(FAN_OUT + 1)
        kept = edges[:-1] < edges[1:]
        kept[FAN_OUT :: FAN_OUT + 1] = False  # from one stretch's last edge to the next one's first
        if hint is not None:
            cells = self.cells_of_points(owners, edges)
            kept &= hint(Stretches(owners[1:], cells.take(slice(-1)), cells.take(slice(1, None))))
        chosen = np.flatnonzero(kept) if kept.any() else np.array([FAN_OUT - 1])  # the last part is never empty
        return owners[chosen], edges[chosen], edges[chosen + 1]


class PointSteps(Steps):
    def __init__(self, sample: CountedSample, owners: Array, points: Array) -> None:
        self.scale = sample.scale
        self.owners = owners
        self._sample = sample
        self._points = points

    @functools.cached_property
    def scores(self) -> Array:
        return self._sample.scores_of_points(self._points)

    @functools.cached_property
    def before(self) -> Cells:
        return self._sample.cells_of_points(self.owners, self._points - 1)

    @functools.cached_property
    def after(self) -> Cells:
        return self._sample.cells_of_points(self.owners, self._points)


class HeldCurve(CountedSample):
    """The one curve that a `Curve` holds."""

    size = 1

    def __init__(self, counts: Counts, scale: Scale, threshold: float = 0.5) -> None:
        self.counts = counts
        self.scale = scale
        self.threshold = threshold
        self.length = len(counts.thresholds)
        self.is_weighted = counts.tp.dtype.kind == "f"

    def cells_of_points(self, owners: Array, points: Array) -> Cells:
        totals = self.counts.totals
        origin = Cells.between(np.zeros(2), totals)
        found = self.cells_of_scores(np.maximum(points - 1, 0))
        return found if points.all() else Cells(*map(functools.partial(np.where, points > 0), found, origin))

    def cells_of_scores(self, chosen: slice | Array) -> Cells:
        """The tables at some of the distinct scores."""
        counts = self.counts
        tp = np.asarray(counts.tp[chosen], float)
        fp = np.asarray(counts.fp[chosen], float)
        if counts.weight_sums is not None:
            return Cells(tp, fp, counts.weight_sums.tn[chosen], counts.weight_sums.fn[chosen])
        return Cells(tp, fp, float(counts.fp[-1]) - fp, float(counts.tp[-1]) - tp)

    def scores_of_points(self, points: Array) -> Array:
        return self.counts.thresholds[points - 1]

    def steps(self, owners: Array, points: Array) -> Steps:
        steps = PointSteps(self, owners, points)
        if self.counts.weight_sums is not None:
            steps.positives = self.counts.weight_sums.positives[points - 1]
            steps.negatives = self.counts.weight_sums.negatives[points - 1]
        return steps

    def score_range(self) -> Array:
        return np.sort(self.counts.thresholds[[0, -1]])

    def cells_at(self, threshold: Any) -> Cells:
        return self.cells_at_each([threshold])

    def cells_at_each(self, thresholds: list[float]) -> Cells:
        points = scores_called(self.counts.thresholds, thresholds, self.scale)
        return self.cells_of_points(np.zeros_like(points), points)

    def roc_area(self) -> Array:
        return self._areas.roc

    def precision_area(self) -> Array:
        return self._areas.precision

    @functools.cached_property
    def _areas(self) -> Areas:
        return areas_of_counts(np.append(0, self.counts.tp)[None], np.append(0, self.counts.fp)[None])


class Decided(Sample):
    """Given 2x2 tables, for metrics that need no score once each row's class is called."""

    threshold = np.nan

    def __init__(self, tables: Array, is_weighted: bool) -> None:
        """`tables` has a row for each of the four cells. Its further axes are laid end to end."""
        self._cells = Cells.of(*tables.reshape(4, -1))
        self.size = len(self._cells.tp)
        self.is_weighted = is_weighted

    def cells(self) -> Cells:
        return self._cells

    def totals(self) -> Array:
        return np.stack([self._cells.positives, self._cells.negatives], axis=1)
