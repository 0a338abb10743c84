"""A column of scores as a laboratory keeps it: numbers and limits, grades, or qualitative results."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from fastmetrics.errors import InputError
from fastmetrics.inputs.files.categories import FIRST_LOOK_ROWS, LabelColumn
from fastmetrics.inputs.files.grades import DistinctCells, Grading, LabelWords, NamedPositives, grade_key
from fastmetrics.inputs.files.numerals import NumberColumn
from fastmetrics.inputs.files.source import CellError
from fastmetrics.inputs.vectors import Vector
from fastmetrics.kernels.compiler import Array

MOST_GRADES = 100
MOST_NUMBERED_RESULTS = 10
"""A column with more distinct numbers is a measurement, which --test-positive leaves alone."""


class ScoreColumn:
    """The first batch that has a value settles what the column holds."""

    def __init__(self, labels: LabelColumn, levels: Sequence[Any], test_positive: Sequence[Any]) -> None:
        self.numbers = NumberColumn(takes_limits=True)
        self.levels = Grading(levels)
        self.positives = NamedPositives(test_positive)
        self.label_words = LabelWords(labels)
        self.grading: Grading | None = None
        self.is_numeric = False

    @property
    def sides(self) -> Array | None:
        """If the last batch had limits: on which side of its number each result lies."""
        return self.numbers.sides if self.grading is None else None

    def read(self, cells: Any) -> Vector:
        if self.grading is None and not self.is_numeric:
            self.grading = self._stated_grading(cells)
        if self.grading is not None:
            return self.grading.read(cells)
        try:
            numbers = self.numbers.read(cells)
        except CellError:
            self.grading = None if self.is_numeric else self._grading_of_words(cells)
            if self.grading is None:
                raise
            return self.grading.read(cells)
        if self.is_numeric or numbers.missing is None or not numbers.missing.all():
            self.is_numeric = True
        elif self.label_words.fits(_results_of(cells)):  # such as "-", where that is a label
            self.grading = self.label_words
            return self.grading.read(cells)
        return numbers

    def _stated_grading(self, cells: Any) -> Grading | None:
        """An option that suits the column even if its results could be read as numbers."""
        if not (self.levels.listed or self.positives.listed):
            return None
        values = _results_of(cells)
        if self.levels.fits(values):
            return self.levels
        keys = {grade_key(value) for value in values if not self.positives.is_missing(value)}
        are_codes = len(keys) <= MOST_NUMBERED_RESULTS and all(isinstance(key, int) or key == "-" for key in keys)
        if are_codes and (any(map(self.positives.lists, values)) or keys == {"-"}):
            return self.positives
        return None

    def _grading_of_words(self, cells: Any) -> Grading | None:
        """The likeliest one. If it does not suit every cell, reading with it names the first that is amiss."""
        values = _results_of(cells)
        has_measurements = any(_is_number(value) and not isinstance(grade_key(value), int) for value in values)
        if any(map(self.positives.lists, values)) and not has_measurements:
            return self.positives
        if self.label_words.fits(values):
            return self.label_words
        words = [value for value in values if not self.levels.is_missing(value) and not _is_number(value)]
        if any(map(self.levels.lists, words)):
            return self.levels
        if _is_ordered(cells):
            return _OrderedCategories(cells.chunk(0).dictionary.to_pylist())
        if not words or any(map(_is_number, values)):
            return None
        if any(map(self.label_words.lists, words)):
            return self.label_words
        if self.positives.listed:
            return self.positives
        return self.levels if self.levels.listed else None


class _OrderedCategories(Grading):
    """The order that a Parquet or Arrow file stores."""

    def read(self, cells: Any) -> Vector:
        if not _is_ordered(cells) or any(chunk.dictionary.to_pylist() != self.listed for chunk in cells.chunks):
            raise InputError("The parts of the file store different orders of grades; give the order with --levels.")
        return super().read(cells)


def _is_ordered(cells: Any) -> bool:
    return bool(pa.types.is_dictionary(cells.type) and cells.type.ordered)


def _is_number(value: Any) -> bool:
    try:
        return NumberColumn().read(pa.chunked_array([[str(value)]])).missing is None
    except CellError:
        return False


def _results_of(cells: Any) -> list[Any]:
    """The distinct cells, or none if they are too many to be grades."""
    distinct = DistinctCells()
    for part in (cells.slice(0, FIRST_LOOK_ROWS), cells):  # the first look spares hashing a column of measurements
        distinct.encode(part)
        if len(distinct.spellings) > MOST_GRADES:
            return []
    return distinct.spellings[1:]
