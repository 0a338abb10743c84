"""Influence values: the derivative of a metric by each row's weight, from the questions that it asks its sample.

Each kind of answer knows its own derivative. The metric is a plain function of its answers, and its slope in each is
found by computing it again with that answer nudged. The chain rule joins the two, so a metric needs no code for this.
"""

import functools
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.changeover import shortcut
from fastmetrics.data.columns import Columns
from fastmetrics.engine.values import Blocks
from fastmetrics.inference import delong
from fastmetrics.inference.design import Design, Influence, SortedKeys, in_chunks
from fastmetrics.inference.operating_points import Moves, at_best, at_crossing, cells_by_curve
from fastmetrics.inference.slopes import NUDGE, nudges_of_cells, slopes_of
from fastmetrics.metrics.metric import Metric, RowInfluence
from fastmetrics.samples.derivatives import derivative_of_precision, derivative_of_sum
from fastmetrics.samples.goals import Goal
from fastmetrics.samples.rows import RowSample
from fastmetrics.samples.sample import Loss, Result, Sample, Term, Within
from fastmetrics.samples.steps import Cells, Points, Steps
from fastmetrics.samples.whole import Whole, by_label
from fastmetrics.typing import Array

UNEVEN_NUDGE = np.array([[1 + NUDGE], [1 + np.pi * NUDGE]])


class NoDerivative(Exception):
    """The metric reads the steps itself, so its questions do not show how it depends on the rows."""


class Derived(NamedTuple):
    """One metric of one model. Each figure has an entry per slice."""

    value: Array
    """NaN where it is undefined."""
    influence: Influence
    bias: Array
    """By how much the sample is expected to overstate the value."""
    jumps: Array
    """How far below and above the value ties may make it jump, which no derivative shows; in two rows."""
    slight_biases: Any = 0.0
    """Two more, signed as `bias`, that count only in a mean of many curves: the most that it is flattered, and the most
    that it falls short."""


class Part(NamedTuple):
    """What one answer brings to a `Derived`."""

    influence: Influence | RowInfluence
    bias: Any = 0.0
    jumps: Any = 0.0
    slight_biases: Any = 0.0


class Answer(NamedTuple):
    arguments: tuple[Any, ...]
    figures: Array
    """A row for each figure of the answer, and an entry per curve."""
    nudges: Array
    """How far to move each figure down, and how far up."""
    part: Callable[[Array], Part]
    """From the slopes in the figures."""
    points: Points | None = None
    """Those whose cells the figures are."""


def derive(sample: RowSample, design: Design, metric: Metric, alone: bool = False) -> Derived:
    """`alone` says that it will not be set against another model's."""
    may_keep_only_squares = alone and metric.is_one_area
    blocks = _keys_for_rows(sample) if may_keep_only_squares else None
    if blocks is not None:
        keys = SortedKeys(sample.columns, blocks)
        derived = derive(sample, keys, metric)
        return derived._replace(influence=keys.as_squares(derived.influence))

    trace = Trace(sample, design, metric, may_keep_only_squares)
    own = metric.own_influence(sample)
    if own is not None:
        reading, influence = own
        return trace.joined(reading.or_nan(), [Part(influence)])
    reading = metric.read(trace)
    return trace.joined(reading.or_nan(), trace.parts(lambda: metric.read(trace).values, reading.values))


def _keys_for_rows(sample: RowSample) -> Blocks | None:
    """Where keys tell all that the variance of an area needs: slots, which spare the sort, or else the sorted keys."""
    columns = sample.columns
    if columns.clusters is not None or (columns.frequencies is not None and sample.is_weighted):
        return None

    def around_positives() -> Blocks | None:
        slots = sample.slots()
        return None if slots is None else slots.blocks

    return shortcut(around_positives, lambda: sample.blocks() if isinstance(sample, Whole) else None)


class Trace(Sample):
    """Stands in for a sample, and keeps its answers."""

    def __init__(self, sample: RowSample, design: Design, metric: Metric, may_keep_only_squares: bool = False) -> None:
        self.size, self.scale, self.threshold = sample.size, sample.scale, sample.threshold
        self.is_weighted = sample.is_weighted
        self._sample = sample
        self._design = design
        self._is_smooth = metric.is_smooth
        self._may_keep_only_squares = may_keep_only_squares
        self._answers: dict[Hashable, Answer] = {}
        self._asked = 0
        self._nudged: tuple[Hashable, Array] | None = None

    def parts(self, compute: Callable[[], Array], values: Array) -> list[Part]:
        """`compute` asks the questions, and has given these values, one for each curve."""

        def with_answer(key: Hashable, figures: Array) -> Array:
            self._asked, self._nudged = 0, (key, figures)
            return compute()

        parts = []
        for key, answer in self._answers.items():
            formula = functools.partial(with_answer, key)
            if key == "_totals" and np.array_equal(formula(answer.figures * UNEVEN_NUDGE), values, equal_nan=True):
                continue  # most metrics ask for them only to see that both classes are there
            slopes = slopes_of(formula, answer.figures, answer.nudges)
            if slopes.any() or answer.points is not None:  # a curve without a point may yet have one in truth
                parts.append(answer.part(slopes))
        self._answers.clear()  # they refer back here, so the sorted rows would wait for the cycle collector
        return parts

    def joined(self, value: Array, parts: list[Part]) -> Derived:
        design = self._design
        influences = [part.influence for part in parts if isinstance(part.influence, Influence)]
        of_rows = [part.influence for part in parts if not isinstance(part.influence, Influence)]
        with np.errstate(all="ignore"):  # a curve without a value has no derivative either
            if of_rows or not influences:
                summed = in_chunks(functools.partial(_sum_of, of_rows), self._sample.columns, self._sample.owners)
                influences.append(_scaled(design, design.summarise_computed(summed)))
            influence = functools.reduce(design.sum_of, influences)
        bias = sum((part.bias for part in parts), np.zeros(self.size))
        jumps = sum((part.jumps for part in parts), np.zeros((2, self.size)))
        slight_biases = sum((part.slight_biases for part in parts), np.zeros((2, self.size)))
        return Derived(value, influence, bias, jumps, slight_biases)

    @functools.cached_property
    def _row_weights(self) -> Array:
        """By curve and class, the weight of one of as many equal rows as would tell as much."""
        design = self._design
        return np.asarray(design.totals / design.weight_unit / np.maximum(design.effective_people, 1))

    def _ask(self, answer: Callable[..., Answer], *arguments: Any) -> Answer:
        """A question with arguments is known by its turn. If they come from a nudged answer, it is asked anew."""
        key: Hashable = answer.__name__
        if arguments:
            self._asked += 1
            key = self._asked
        if key not in self._answers:
            self._answers[key] = answer(*arguments)
        kept = found = self._answers[key]
        if not all(now is then or np.all(now == then) for now, then in zip(arguments, kept.arguments)):
            found = answer(*arguments)
        if self._nudged is not None and self._nudged[0] == key:
            return found._replace(figures=self._nudged[1] + (found.figures - kept.figures))
        return found

    # The questions

    def walk(self, work: Callable[[Steps], Result], within: Within | None = None) -> list[Result]:
        raise NoDerivative

    def score_range(self) -> Array:
        return self._score_range

    @functools.cached_property
    def _score_range(self) -> Array:
        return self._sample.score_range()

    def totals(self) -> Array:
        return self._ask(self._totals).figures.T

    def cells(self) -> Cells:
        return Cells(*self._ask(self._cells).figures)

    def cells_at(self, threshold: Any) -> Cells:
        return Cells(*self._ask(self._cells_at, threshold).figures)

    def total_loss(self, loss: Loss) -> Array:
        return np.asarray(self._ask(self._total_loss, loss).figures[0])

    def sum_over_steps(self, term: Term, within: Within | None = None) -> Array:
        figures = self._ask(self._sum_over_steps, term, within).figures
        return figures[0] if len(figures) == 1 else figures

    def roc_area(self) -> Array:
        return np.asarray(self._ask(self._roc_area).figures[0])

    def precision_area(self) -> Array:
        return np.asarray(self._ask(self._precision_area).figures[0])

    def best(self, goal: Goal, *, or_none: bool = False) -> Points:
        return _points_of(self._ask(self._best, goal, or_none))

    def crossing(self, rising: Callable[[Cells], Array], levels: Array | None = None) -> Points:
        return _points_of(self._ask(self._crossing, rising, levels))

    # Their answers, each with its derivative

    def _totals(self) -> Answer:
        totals = self._design.totals.T / self._design.weight_unit

        def part(slopes: Array) -> Part:
            return Part(lambda rows, owners: np.where(rows.labels, slopes[0, owners], slopes[1, owners]))

        return Answer((), totals, NUDGE * np.array([totals, totals]), part)

    def _cells(self) -> Answer:
        if self._sample.columns.calls is None:
            return self._cells_at(self.threshold)
        return self._of_cells(
            (), self._sample.cells(), lambda slopes: Part(_in_cells(slopes, lambda rows, _: rows.calls))
        )

    def _cells_at(self, threshold: Any) -> Answer:
        def called(rows: Columns, owners: Any) -> Array:
            return self.scale.called_by_owner(rows.scores, threshold, owners)

        cells = self._sample.cells_at(threshold)
        return self._of_cells((threshold,), cells, lambda slopes: Part(_in_cells(slopes, called)))

    def _of_cells(self, arguments: tuple[Any, ...], cells: Any, part: Callable[[Array], Part]) -> Answer:
        figures = np.array(cells, float)
        return Answer(arguments, figures, nudges_of_cells(figures, self._row_weights, self._is_smooth), part)

    def _best(self, goal: Goal, or_none: bool) -> Answer:
        points = self._sample.best(goal, or_none=or_none).first_of_each()
        return self._of_points((goal, or_none), points, functools.partial(at_best, goal, or_none))

    def _crossing(self, rising: Callable[[Cells], Array], levels: Array | None) -> Answer:
        points = self._sample.crossing(rising, levels)
        return self._of_points((rising, levels), points, functools.partial(at_crossing, rising))

    def _of_points(self, arguments: tuple[Any, ...], points: Points, moves_of: Callable[..., Moves]) -> Answer:
        def part(slopes: Array) -> Part:
            with np.errstate(all="ignore"):
                moves = moves_of(self._sample, points, slopes, self._row_weights)
            return Part(_in_cells(moves.slopes, moves.called), moves.bias, moves.jumps, moves.slight_biases)

        return self._of_cells(arguments, cells_by_curve(points, self.size), part)._replace(points=points)

    def _total_loss(self, loss: Loss) -> Answer:
        def part(slopes: Array) -> Part:
            return Part(lambda rows, owners: slopes[0, owners] * by_label(rows.labels, *loss(rows.scores, rows.scale)))

        return _of_sums((loss,), self._sample.total_loss(loss), part)

    def _sum_over_steps(self, term: Term, within: Within | None) -> Answer:
        def part(slopes: Array) -> Part:
            def weighted(steps: Steps) -> Array:
                return np.asarray((slopes[:, steps.owners] * term(steps)).sum(axis=0))

            values = derivative_of_sum(self._sample, weighted, within)
            return Part(_scaled(self._design, self._design.summarise(values)))

        self._sample.expect_derivatives()
        return _of_sums((term, within), self._sample.sum_over_steps(term, within), part)

    def _roc_area(self) -> Answer:
        auc, influence = delong.place(self._sample, self._design, self._may_keep_only_squares)
        return _of_area(auc, lambda slopes: Part(influence._replace(scales=influence.scales * slopes.T)))

    def _precision_area(self) -> Answer:
        sample, design = self._sample, self._design
        if design.blocks is None:
            sample.expect_derivatives()
        area = sample.precision_area()

        def part(slopes: Array) -> Part:
            values, bias = derivative_of_precision(sample, self._row_weights[:, 0].copy(), design.blocks)
            positives = design.totals[:, 0] / design.weight_unit  # the same for all models, to the last bit
            per_positive = slopes[0] / np.where(positives > 0, positives, np.inf)
            influence = _scaled(design, design.summarise(values), per_positive, np.outer(area, [1, 0]))
            return Part(influence, bias * per_positive)

        return _of_area(area, part)


def _sum_of(influences: list[RowInfluence], rows: Columns, owners: Any) -> Array:
    values = np.zeros(len(rows.labels))
    for influence in influences:
        values += influence(rows, owners)
    return values


def _scaled(design: Design, summary: Influence, scales: Any = 1.0, centres: Any = 0.0) -> Influence:
    """`scales` are by curve, and for the user's weights."""
    by_side = np.ones((design.slices.size, 2))
    scales = np.reshape(scales, (-1, 1)) / design.weight_unit
    return summary._replace(centres=centres * by_side, scales=scales * by_side)


def _of_sums(arguments: tuple[Any, ...], sums: Array, part: Callable[[Array], Part]) -> Answer:
    figures = np.atleast_2d(sums)
    nudges = NUDGE * np.where(figures == 0, 1.0, np.abs(figures))
    return Answer(arguments, figures, np.array([nudges, nudges]), part)


def _of_area(area: Array, part: Callable[[Array], Part]) -> Answer:
    """It is nudged only down, since a metric clips it at 1."""
    return Answer((), np.minimum(area, 1.0)[None], np.array([NUDGE, 0.0])[:, None, None], part)


def _points_of(answer: Answer) -> Points:
    assert answer.points is not None
    return answer.points._replace(cells=Cells(*answer.figures[:, answer.points.owners]))


def _in_cells(slopes: Array, called: Callable[[Columns, Any], Any]) -> RowInfluence:
    """A row has the slope of its cell. `called` gives flags, or for a tie that is cut, the share of each row."""
    cells = Cells(*slopes)
    table = np.stack([cells.tn, cells.fn, cells.fp, cells.tp], axis=1).ravel()

    def influence(rows: Columns, owners: Any) -> Array:
        shares, if_not_called = called(rows, owners), 4 * owners + rows.labels.view(np.uint8)
        if shares.dtype == bool:
            return table.take(if_not_called + 2 * shares.view(np.uint8))
        return np.asarray(table.take(if_not_called) * (1 - shares) + table.take(if_not_called + 2) * shares)

    return influence
