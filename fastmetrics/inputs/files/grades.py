"""Cells as grades or qualitative results, whatever their case or padding."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fastmetrics.errors import InputError, listing, warn
from fastmetrics.inputs.files.categories import CategoryColumn, LabelColumn, meaning
from fastmetrics.inputs.files.source import CellError, fold
from fastmetrics.inputs.lab_results import as_grades
from fastmetrics.inputs.vectors import Vector

NO_RESULT = -1
DASHES = ("-", "--", "–", "—")


def grade_key(value: Any) -> Any:
    """What makes two spellings one grade. A word for a missing value has a key too, since it may be listed."""
    found = meaning(value)
    return fold(str(value)) if found is None else found


def check_listed(flag: str, grades: Sequence[Any], fewest: int) -> None:
    """Of an option that lists grades, if it is given."""
    keys = [grade_key(grade) for grade in grades]
    if keys and ("" in keys or len(set(keys)) < max(len(keys), fewest)):
        raise InputError(f"{flag} is {listing(list(grades))}; list {fewest} or more, each once and none empty.")


class DistinctCells(CategoryColumn):
    """Keeps every spelling apart."""

    def key(self, value: Any) -> Any:
        return value if value == value else None  # NaN is missing


class Grading:
    """Gives each result its rank, from 0."""

    def __init__(self, listed: Sequence[Any]) -> None:
        self.listed = list(listed)
        self.ranks = {grade_key(grade): rank for rank, grade in enumerate(listed)}
        self.has_signs = any("+" in str(key) for key in self.ranks)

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
        return f"is not among the grades {listing(self.listed, 20)}; correct it, or list it in --levels"

    def finish(self, column: str) -> None:
        """After the last row."""

    def read(self, cells: Any) -> Vector:
        distinct = DistinctCells()
        codes = distinct.encode(cells)
        ranks = [NO_RESULT]
        for code, value in enumerate(distinct.spellings[1:], start=1):
            rank = NO_RESULT if self.is_missing(value) else self.rank(value)
            if rank is None:
                raise CellError(int((codes == code).argmax()), value, self.problem())
            ranks.append(rank)
        positions = np.array(ranks)[codes]
        return as_grades("", positions, self.grades).with_missing(positions == NO_RESULT)


class NamedPositives(Grading):
    """The listed results are positive, and all others negative."""

    def __init__(self, listed: Sequence[Any]) -> None:
        super().__init__(listed)
        self.negatives: dict[Any, Any] = {}
        self.has_positives = False

    @property
    def grades(self) -> list[Any]:
        negatives = list(self.negatives.values()) or ["negative"]
        return [",".join(map(str, results)) for results in (negatives, self.listed)]

    def rank(self, value: Any) -> int:
        if self.lists(value):
            self.has_positives = True
            return 1
        self.negatives.setdefault(grade_key(value), value)
        return 0

    def finish(self, column: str) -> None:
        negatives = listing(list(self.negatives.values()), 20)
        if not self.has_positives:
            raise InputError(f"--test-positive is {listing(self.listed)}, but column {column!r} holds {negatives}.")
        if len(self.negatives) > 1:
            warn(f"In column {column!r}, these results all count as negative: {negatives}.")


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
        awaits_negative_label = self.labels.codes.keys() <= {None, self.labels.positive}
        if not (self.lists(value) or (awaits_negative_label and self.negatives.keys() <= {key})):
            return None
        self.negatives.setdefault(key, value)
        return 0

    def problem(self) -> str:
        return "is not one of the labels, as other results are; correct it, or pass --test-positive or --levels"

    def finish(self, column: str) -> None:
        has_negative_label = bool(self.labels.codes.keys() - {None, self.labels.positive})
        for value in self.negatives.values():
            if has_negative_label and not self.lists(value):
                raise InputError(f"In column {column!r}, {value!r} {self.problem()}.")
