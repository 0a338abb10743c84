"""One data set that is held elsewhere as ranges of scores: in spill files, or on a cluster."""

from collections.abc import Callable, Sequence
from itertools import chain
from operator import methodcaller
from typing import Any

import numpy as np

from fastmetrics.data.scores import Scale
from fastmetrics.samples.sample import Loss, Result, Sample, Term, Within
from fastmetrics.samples.steps import Cells, Steps
from fastmetrics.samples.whole import Range
from fastmetrics.typing import Array

Question = Callable[[Range], Any]
Visit = Callable[[Sequence[Question]], list[list[Any]]]
"""One pass over the data: for each range that has rows, strictest first, its answers to the questions."""


class _Unanswered(BaseException):
    """Stops a computation until the next pass. Like `GeneratorExit`, it is no error, and no handler should take it."""

    def __init__(self, question: Question) -> None:
        self.question = question


class Streamed(Sample):
    """Each question goes to every range, and the answers are added up or put end to end."""

    size = 1

    def __init__(self, visit: Visit, scale: Scale, totals: Array, score_range: Array, threshold: float) -> None:
        self.scale = scale
        self.threshold = threshold
        self.is_weighted = totals.dtype.kind == "f"
        self._visit = visit
        self._totals = totals[None]
        self._score_range = score_range
        self._known: list[list[Any]] | None = None
        """While `together` runs a computation: the answers to its next questions, in the order that it asks them."""

    def __getstate__(self) -> dict[str, Any]:
        """A question may refer to its sample, and so carry it to a worker, which needs only the facts."""
        return self.__dict__ | {"_visit": None, "_known": None}

    def together(self, computations: Sequence[Callable[[], Result]]) -> list[Result]:
        """A pass is dear, so each computation runs up to its first open question, and one pass answers all of those.

        The computations then run again from their start, with the answers so far. Most need only one pass.
        """
        answers: dict[int, list[list[Any]]] = {index: [] for index in range(len(computations))}
        results: dict[int, Result] = {}
        while True:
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
            if not open_questions:
                return [results[index] for index in range(len(computations))]
            by_range = self._visit(list(open_questions.values()))
            for index, by_question in zip(open_questions, zip(*by_range)):
                answers[index].append(list(by_question))

    def _ask(self, method: str, *arguments: Any) -> list[Any]:
        question = methodcaller(method, *arguments)
        if self._known is None:
            return [answer for (answer,) in self._visit([question])]
        if not self._known:
            raise _Unanswered(question)
        return self._known.pop(0)

    def _add_up(self, method: str, *arguments: Any) -> Array:
        return np.sum(self._ask(method, *arguments), axis=0)

    def walk(self, work: Callable[[Steps], Result], within: Within | None = None) -> list[Result]:
        return list(chain.from_iterable(self._ask("walk", work, within)))

    def score_range(self) -> Array:
        return self._score_range

    def totals(self) -> Array:
        return self._totals

    def sum_over_steps(self, term: Term, within: Within | None = None) -> Array:
        return self._add_up("sum_over_steps", term, within)

    def cells_at(self, threshold: Any) -> Cells:
        return Cells(*self._add_up("cells_at", threshold))

    def roc_area(self) -> Array:
        return self._add_up("roc_area")

    def precision_area(self) -> Array:
        return self._add_up("precision_area")

    def total_loss(self, loss: Loss) -> Array:
        return self._add_up("total_loss", loss)
