"""Cells as grades or qualitative results, whatever their case or padding."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, Option, Worded, listing, mention
from fastmetrics.files.categories import DistinctCells, LabelColumn, grade_key, is_boolean, meaning
from fastmetrics.files.request import Request
from fastmetrics.files.source import CellError
from fastmetrics.typing import Array

NO_RESULT = -1
TEST_POSITIVE = Option("test_positive")
TEST_NEGATIVE = Option("test_negative")
INDETERMINATE = Option("indeterminate")
DASHES = ("-", "--", "–", "—")


def check_listed(option: Option, grades: Sequence[Any], fewest: int) -> None:
    """Of an option that lists grades, if it is given."""
    keys = [grade_key(grade) for grade in grades]
    if keys and ("" in keys or len(set(keys)) < max(len(keys), fewest)):
        raise InputError(
            option,
            mention(
                " is {grades}; list {fewest} or more, each once and none empty.",
                grades=listing(list(grades)),
                fewest=fewest,
            ),
        )


def check_words(request: Request) -> None:
    """Before the file is read: the lists of grades, and that no word means both a result and the lack of one."""
    for levels in (request.levels, *request.own_levels.values()):
        check_listed(Option("levels"), levels, fewest=2)
    indeterminate = [word for words in request.indeterminate.values() for word in words]
    results: dict[Option, Sequence[Any]] = {TEST_POSITIVE: request.test_positive, TEST_NEGATIVE: request.test_negative}
    values: dict[Option, Sequence[Any]] = results | {
        Option("levels"): [word for score in request.scores for word in request.levels_of(score)],
        Option("pos_label"): [request.options.pos_label or 1],
        INDETERMINATE: indeterminate,
    }
    for option, words, others in (
        (Option("missing"), request.missing, values),
        (INDETERMINATE, indeterminate, results),
    ):
        keyed = _by_key(option, words)
        for other, its_words in others.items():
            _refuse_shared(keyed, set(map(grade_key, its_words)), option, other)


def _refuse_shared(words: Mapping[Any, Any], keys: Container[Any], first: Option, second: Option) -> None:
    if shared := [word for key, word in words.items() if key in keys]:
        both = {"words": listing(shared), "first": first, "second": second}
        raise InputError(mention("{words} is in both {first} and {second}; keep it in one.", **both))


class Grading:
    """Gives each result its rank, from 0."""

    def __init__(self, listed: Sequence[Any]) -> None:
        self.listed = list(listed)
        self.ranks = {grade_key(grade): rank for rank, grade in enumerate(listed)}
        self.has_signs = any("+" in str(key) for key in self.ranks)
        self.n_rows: Counter[Any] = Counter()
        """Of each spelling."""
        self.first_rows: dict[Any, int] = {}

    @property
    def grades(self) -> list[Any]:
        """The text of each rank."""
        return self.listed

    def lists(self, value: Any) -> bool:
        return grade_key(value) in self.ranks

    def is_missing(self, value: Any) -> bool:
        """Beside plus signs, a dash is a negative result."""
        if self.lists(value):
            return False
        key = meaning(value)
        return key is None or key == "/" or (key in DASHES and not self.has_signs)

    def fits(self, values: Iterable[Any]) -> bool:
        """Whether there are results, and all are listed."""
        results = [value for value in values if not self.is_missing(value)]
        return bool(results) and all(map(self.lists, results))

    def rank(self, value: Any) -> int | None:
        """`None` for a result that does not belong."""
        return self.ranks.get(grade_key(value))

    def problem(self) -> str:
        """What is wrong with such a result."""
        return mention(
            "is not among the grades {listed}; correct it, or list it in {levels}", listed=listing(self.listed, 20)
        )

    def finish(self, column: str) -> None:
        """After the last row. A `CellError` then counts rows from the file's first."""

    def read(self, cells: Any, start: int) -> Vector:
        """`start` is the number of the batch's first row."""
        distinct = DistinctCells()
        codes = distinct.encode(cells)
        self._count(distinct.spellings, codes, start)
        ranks = [NO_RESULT]
        for code, value in enumerate(distinct.spellings[1:], start=1):
            rank = NO_RESULT if self.is_missing(value) else self.rank(value)
            if rank is None:
                raise CellError(int((codes == code).argmax()), value, self.problem())
            ranks.append(rank)
        positions = np.array(ranks, np.int32)[codes]
        return Vector("", positions).with_missing(positions == NO_RESULT)

    def _count(self, spellings: list[Any], codes: Array, start: int) -> None:
        first_rows = np.full(len(spellings), len(codes))
        if not self.first_rows.keys() >= set(spellings):
            np.minimum.at(first_rows, codes, np.arange(len(codes)))
        self.first_rows = dict(zip(spellings, (start + first_rows).tolist())) | self.first_rows
        self.n_rows.update(dict(zip(spellings, np.bincount(codes).tolist())))

    def rarest(self, values: Iterable[Any], problem: str) -> CellError:
        """The likeliest slip among these results."""
        value = min(values, key=lambda each: (self.n_rows[each], -self.first_rows[each]))
        return CellError(self.first_rows[value], value, problem)


class NamedResults(Grading):
    """Results that are listed as positive or as negative. A side that is not listed may hold one result."""

    def __init__(self, positives: Sequence[Any], negatives: Sequence[Any], labels: LabelColumn) -> None:
        super().__init__([*negatives, *positives])
        self.sides = (_by_key(TEST_NEGATIVE, negatives), _by_key(TEST_POSITIVE, positives))
        """By rank."""
        _refuse_shared(*self.sides, TEST_POSITIVE, TEST_NEGATIVE)
        self.labels = labels
        self.option = TEST_POSITIVE if positives else TEST_NEGATIVE
        self.unlisted_rank = 0 if positives else 1
        self.unlisted: dict[Any, Any] = {}
        self.keys_found: set[Any] = set()

    @property
    def grades(self) -> list[Any]:
        sides = [dict(side) for side in self.sides]
        sides[self.unlisted_rank] |= self.unlisted
        return [",".join(map(str, side.values())) or word for side, word in zip(sides, ("negative", "positive"))]

    def rank(self, value: Any) -> int:
        key = grade_key(value)
        self.keys_found.add(key)
        if self.lists(value):
            return int(key in self.sides[1])
        self.unlisted.setdefault(key, value)
        return self.unlisted_rank

    def finish(self, column: str) -> None:
        negatives, positives = self.sides
        named = positives or negatives
        # Against the rest, a result that is one of the other labels is negative, as that label is.
        classes = self.labels.negatives if self.labels.rest and self.labels.positive in positives else set()
        strays = [value for key, value in self.unlisted.items() if key not in classes]
        if strays and self.keys_found.isdisjoint({*self.ranks, *classes}):
            found = listing(list(self.unlisted.values()), 20)
            raise InputError(
                self.option,
                mention(
                    " is {values}, but column {column!r} holds {found}.",
                    values=listing(list(named.values())),
                    column=column,
                    found=found,
                ),
            )
        if strays and negatives and positives:
            raise self.rarest(
                strays, mention("is in neither {test_positive} nor {test_negative}; correct it, or list it")
            )
        if strays and len(self.unlisted) > 1:
            side, other = ("positive", "negative") if positives else ("negative", "positive")
            problem = mention(
                "is one of several results that are not {side} ({values}). List the {other} ones with {option}, and "
                "correct or empty the cells that hold no result",
                side=Worded(side),
                values=listing(list(self.unlisted.values()), 20),
                other=Worded(other),
                option=Option(f"test_{other}"),
            )
            raise self.rarest(strays, problem)


def _by_key(option: Option, results: Sequence[Any]) -> dict[Any, Any]:
    keyed = {grade_key(result): result for result in results}
    if "" in keyed:
        raise InputError(
            option, mention(" is {results}; list one result or more, and none empty.", results=listing(list(results)))
        )
    return keyed


class LabelWords(Grading):
    """Results in the words of the labels, of which later batches may show more."""

    def __init__(self, labels: LabelColumn) -> None:
        super().__init__([1 if labels.pos_label is None else labels.pos_label])
        self.labels = labels
        self.negatives: dict[Any, Any] = {}

    @property
    def grades(self) -> list[Any]:
        labels = self.labels
        spelled = {key: labels.spellings[code] for key, code in labels.codes.items() if key is not None}
        positive = spelled.pop(labels.positive, self.listed[0])
        negatives = list((spelled or self.negatives).values())
        return [negatives[0] if len(negatives) == 1 else "negative", positive]

    def lists(self, value: Any) -> bool:
        key = self.labels.key(value)
        return key is not None and (key == self.labels.positive or key in self.labels.codes)

    def rank(self, value: Any) -> int | None:
        key = self.labels.key(value)
        if key == self.labels.positive:
            return 1
        awaits_negative_label = not self.labels.negatives and self.negatives.keys() <= {key}
        if not (self.lists(value) or awaits_negative_label or self.labels.rest):
            return None
        self.negatives.setdefault(key, value)
        return 0

    def problem(self) -> str:
        return mention(
            "is not one of the labels, as other results are; correct it, or list the results with {test_positive} and "
            "{test_negative}, or with {levels}"
        )

    def finish(self, column: str) -> None:
        strays = [value for value in self.negatives.values() if not self.lists(value)]
        if strays and (self.labels.negatives or len(strays) > 1):
            raise self.rarest(strays, self.problem())
        if self.labels.positive == 0 and not self.labels.are_booleans and any(map(is_boolean, self.n_rows)):
            raise InputError(
                mention(
                    "Column {column!r} holds true and false, and the positive label is 0; say which of them is a "
                    "positive result with {test_positive}.",
                    column=column,
                ),
            )
