"""One data set whose rows are held. Where a question needs their order, they are regrouped into ranges of scores."""

import functools
from collections.abc import Callable, Sequence
from itertools import chain, compress
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from fastmetrics import threads
from fastmetrics.data import held
from fastmetrics.data.columns import Columns
from fastmetrics.data.regrouping import KeyRange, by_score
from fastmetrics.engine.values import Outside
from fastmetrics.samples.rows import RowSample
from fastmetrics.samples.sample import Loss, Result, Term, Within
from fastmetrics.samples.steps import Cells, Steps, Stretches
from fastmetrics.samples.whole import Range, Whole, class_totals
from fastmetrics.typing import Array


class Question(NamedTuple):
    ask: Callable[[Whole], Any]
    needs_order: bool
    within: Within | None = None


class _Unanswered(BaseException):
    """Stops a computation until the next pass. Like `GeneratorExit`, it is no error, and no handler should take it."""

    def __init__(self, question: Question) -> None:
        self.question = question


class _Place(NamedTuple):
    """Where a range stands in the curve."""

    outside: Outside
    tie: Columns | None
    """For one score that fills several parts, a row for each class that weighs as all of its rows do."""


class _Ranges(NamedTuple):
    """Strictest first."""

    rows: Columns
    put_back: Callable[[Any], Any] | None
    parts: list[range]
    places: list[_Place]
    stretches: Stretches


class Streamed(RowSample):
    """Each question goes to every part, and the answers are added up or put end to end.

    `is_derived` says that values will be wanted `by_row`.
    """

    owners = None

    def __init__(self, columns: Columns, threshold: float = 0.5, is_derived: bool = False) -> None:
        super().__init__(columns, 1, threshold)
        self._bare = Columns(columns.labels, columns.scores, columns.scale, columns.weights)
        self._is_derived = is_derived
        self._known: list[list[Any]] | None = None
        """While `together` runs a computation: the answers to its next questions, in the order that it asks them."""

    def __getstate__(self) -> dict[str, Any]:
        """A question may refer to its sample, and so carry it to a worker, which needs only the facts."""
        return {name: value for name, value in vars(self).items() if name not in ("columns", "_ranges", "_known")}

    @functools.cached_property
    def _ranges(self) -> _Ranges:
        rows, ranges, put_back = by_score(self._bare, self._bare.scores, self._is_derived)
        ranges = ranges[:: -1 if self.scale.direction == "higher" else 1]
        by_part = np.array(held.each(class_totals, _unscored(rows)))
        inside = np.array([by_part[each.parts].sum(axis=0) for each in ranges])
        nothing = np.zeros_like(inside[:1])
        before = np.concatenate([nothing, inside[:-1]]).cumsum(axis=0)
        after = np.concatenate([nothing, inside[:0:-1]]).cumsum(axis=0)[::-1]
        places = list(map(_Place, map(Outside, before, after), map(self._tie_of, ranges, inside)))
        ends = Cells.between(before, after + inside), Cells.between(before + inside, after)
        stretches = Stretches(np.zeros(len(ranges), int), *ends)
        return _Ranges(rows, put_back, [each.parts for each in ranges], places, stretches)

    def _tie_of(self, scores: KeyRange, totals: Array) -> Columns | None:
        if not scores.is_long:
            return None
        labels = np.array([True, False])[totals > 0]
        return Columns(labels, np.full(len(labels), scores.start), self.scale, totals[totals > 0])

    def together(self, computations: Sequence[Callable[[], Result]]) -> list[Result]:
        """A pass is dear, so each computation runs up to its first open question, and one pass answers all of those.

        The computations then run again from their start, with the answers so far. Most need only one pass.
        """
        answers: dict[int, list[list[Any]]] = {index: [] for index in range(len(computations))}
        results: dict[int, Result] = {}
        while len(results) < len(computations):
            open_questions = {}
            for index, compute in enumerate(computations):
                if index in results:
                    continue
                self._known = list(answers[index])
                try:
                    results[index] = compute()
                except _Unanswered as stop:
                    open_questions[index] = stop.question
                finally:
                    self._known = None
            for index, answer in zip(open_questions, self._answer(list(open_questions.values()))):
                answers[index].append(answer)
        return [results[index] for index in range(len(computations))]

    def _answer(self, questions: Sequence[Question]) -> list[list[Any]]:
        """For each question, what every part that it concerns has to say."""
        if not any(question.needs_order for question in questions):
            ask = functools.partial(_ask_part, [question.ask for question in questions], self.threshold)
            return list(map(list, zip(*held.each(ask, self._bare, fills_memory=True)))) if questions else []
        ranges = self._ranges
        concerns = np.array([_concerned(question.within, ranges.stretches) for question in questions]).T
        visited = np.flatnonzero(concerns.any(axis=1))
        by_range = held.each(
            functools.partial(_ask_range, [question.ask for question in questions], self.threshold),
            held.some_parts(ranges.rows, [ranges.parts[index][0] for index in visited]),
            held.Parts([ranges.places[index] for index in visited]),
            held.Parts(concerns[visited]),
            fills_memory=True,
        )
        return [list(compress(answers, flags)) for answers, flags in zip(zip(*by_range), concerns[visited].T)]

    def _ask(self, method: str, *arguments: Any, needs_order: bool = True, within: Within | None = None) -> list[Any]:
        question = Question(methodcaller(method, *arguments), needs_order, within)
        if self._known is None:
            return self._answer([question])[0]
        if not self._known:
            raise _Unanswered(question)
        return self._known.pop(0)

    def in_each_range(self, work: Callable[[Whole], Result]) -> list[Result]:
        """Strictest first."""
        return self._answer([Question(work, needs_order=True)])[0]

    def by_row(self, work: Callable[[Range], Array], offsets: Array | None = None, fills_memory: bool = True) -> Any:
        """The value that `work` gives each row of its range, plus that range's offset for the row's class."""
        ranges = self._ranges
        assert ranges.put_back is not None
        owners = [index for _, index in sorted((part, index) for index, own in enumerate(ranges.parts) for part in own)]
        places = held.Parts([ranges.places[index] for index in owners])
        own_offsets = None if offsets is None else held.Parts(offsets[owners])
        of_rows = functools.partial(_of_rows, work)
        return ranges.put_back(held.mapped(of_rows, ranges.rows, places, own_offsets, fills_memory=fills_memory))

    def expect_derivatives(self) -> None:
        assert self._is_derived

    def walk(self, work: Callable[[Steps], Result], within: Within | None = None) -> list[Result]:
        return list(chain.from_iterable(self._ask("walk", work, within, within=within)))

    def scan(self, work: Callable[[Steps], Result]) -> list[Result]:
        return list(chain.from_iterable(self._ask("scan", work, needs_order=False)))

    def score_range(self) -> Array:
        return np.array([self._bare.scores.min(), self._bare.scores.max()])

    @functools.cached_property
    def _totals(self) -> Array:
        return np.asarray(held.summed(class_totals, _unscored(self._bare))[None])

    def totals(self) -> Array:
        return self._totals

    def sum_over_steps(self, term: Term, within: Within | None = None) -> Array:
        return np.sum(self._ask("sum_over_steps", term, within, within=within), axis=0)

    def cells(self) -> Cells:
        """Not kept, since `together` counts on each question being asked again."""
        return self.cells_at(self.threshold)

    def cells_at(self, threshold: Any) -> Cells:
        return Cells(*np.sum(self._ask("cells_at", threshold, needs_order=False), axis=0))

    def cells_when(self, called: Callable[[Columns, Any], Array]) -> Cells:
        return Cells(*np.sum(self._ask("cells_when", called, needs_order=False), axis=0))

    def roc_area(self) -> Array:
        return np.sum(self._ask("roc_area"), axis=0)

    def precision_area(self) -> Array:
        return np.sum(self._ask("precision_area"), axis=0)

    def total_loss(self, loss: Loss) -> Array:
        return np.sum(self._ask("total_loss", loss, needs_order=False), axis=0)


def sample_of_rows(columns: Columns, threshold: float = 0.5, for_inference: bool = False) -> RowSample:
    """All of them as one curve, wherever they are."""
    return Streamed(columns, threshold, for_inference) if held.is_held(columns.labels) else Whole(columns, threshold)


def _unscored(rows: Columns) -> Columns:
    """So that the scores are not read."""
    return rows._replace(scores=rows.labels)


def _concerned(within: Within | None, stretches: Stretches) -> Array:
    """A walk needs at least one range."""
    flags = np.ones(len(stretches.owners), bool) if within is None else np.array(within(stretches))
    flags[0] |= not flags.any()
    return flags


class _Part(Whole):
    def scan(self, work: Callable[[Steps], Result]) -> list[Result]:
        """By halves, since the arrays of a fit take more memory than a part has for each row."""
        length = len(self.columns.labels)
        halves = map(self.columns.take, threads.evenly(length, min(length, 2)))
        return [result for half in halves for result in Whole(half).scan(work)]


def _ask_part(asks: list[Callable[[Whole], Any]], threshold: float, rows: Columns) -> list[Any]:
    sample = _Part(rows, threshold)
    return [ask(sample) for ask in asks]


def _ask_range(
    asks: list[Callable[[Whole], Any]], threshold: float, rows: Columns, place: _Place, concerns: Array
) -> list[Any]:
    sample = Range(place.tie or rows, place.outside, threshold)
    return [ask(sample) if is_concerned else None for ask, is_concerned in zip(asks, concerns)]


def _of_rows(work: Callable[[Range], Array], rows: Columns, place: _Place, offsets: Array | None) -> Array:
    values = work(Range(place.tie or rows, place.outside))
    if place.tie is not None:
        values = np.where(rows.labels, values[0], values[-1])
    return values if offsets is None else values + offsets.take(~rows.labels)
