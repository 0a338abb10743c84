"""A column of scores as a laboratory keeps it: numbers and limits, grades, qualitative results, or predicted labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fastmetrics.data.columns import Columns
from fastmetrics.data.lab_results import MEASURED, as_grades, rank_beyond_limits, words_of_grades
from fastmetrics.data.predictions import GLANCE_ROWS, Predicted, may_be_predicted
from fastmetrics.data.scores import read_scores
from fastmetrics.data.vectors import Vector
from fastmetrics.data.weights import Kept
from fastmetrics.errors import InputError, Option, listing, mention
from fastmetrics.files.arrow_types import is_ordered
from fastmetrics.files.categories import MOST_CLASSES, DistinctCells, LabelColumn, grade_key
from fastmetrics.files.grades import Grading, LabelWords, NamedResults
from fastmetrics.files.numerals import FIRST_LOOK_ROWS, NumberColumn
from fastmetrics.files.request import Request
from fastmetrics.files.source import CellError, Source
from fastmetrics.typing import Array

MOST_GRADES = 100
MOST_NUMBERED_RESULTS = 10
"""Among several scores, one with more distinct numbers is a measurement, which --test-positive leaves alone."""
DIFFERENT_ORDERS = mention("The parts of the file store different orders of grades; give the order with {levels}.")
FLAGS = {0, 1}


class ScoreColumn:
    """The first batch that has a value settles what the column holds."""

    def __init__(self, name: str, labels: LabelColumn, request: Request) -> None:
        self.name = name
        self.predictions = Predictions(name, labels, request)
        self.numbers = NumberColumn(takes_limits=True)
        self.levels = Grading(request.levels_of(name))
        self.has_own_levels = name in request.own_levels
        self.named = NamedResults(request.test_positive, request.test_negative, labels)
        self.is_only_score = len(request.scores) == 1
        self.label_words = LabelWords(labels)
        self.grading: Grading | None = self.levels if self.has_own_levels else None
        self.is_numeric = False
        self.direction = request.direction_of(name)
        self.are_logits = bool(request.options.from_logits)
        self.refuses_limits = False
        self.sides: dict[int, Array] = {}
        """For each batch that has limits, by its first row: on which side of its number each result lies."""

    def read(self, cells: Any, start: int, source: Source) -> Vector:
        """Each result's number, or the rank of its grade."""
        results = self._results(cells, start, source)
        if self.grading is None and self.numbers.sides is not None:
            if self.refuses_limits:
                self.numbers.refuse_limits(cells)
            self.sides[start] = self.numbers.sides
        return results

    def whole(self, labels: Array, results: Vector, kept: Kept, source: Source) -> Columns:
        """After the last row, given all results and the labels of those that are kept."""
        scores = self.with_grades(results.take(kept.rows))
        if self.sides:
            scores = self._with_limits(scores, len(results.values), kept, source)
        columns = self.beside(labels, scores)
        columns = columns._replace(scale=replace(columns.scale, decimal_mark=self.numbers.mark or "."))
        if scores.words:
            return columns
        self.predictions.see(columns.scores)
        self.predictions.settle()
        return self.predictions.read(columns)

    def beside(self, labels: Array, scores: Vector) -> Columns:
        """Of rows without a gap."""
        named = scores._replace(name=mention("Column {name!r}", name=self.name))
        return Columns(labels, *read_scores(named, self.direction, self.are_logits))

    def with_grades(self, scores: Vector) -> Vector:
        """After the last row, since any row may add to the words for a grade."""
        return scores if self.grading is None else as_grades(scores.name, scores.values, self.grading.grades)

    def _with_limits(self, scores: Vector, n_rows: int, kept: Kept, source: Source) -> Vector:
        sides = np.full(n_rows, MEASURED, np.int8)
        for start, of_batch in self.sides.items():
            sides[start : start + len(of_batch)] = of_batch
        sides = sides[kept.rows]
        if not sides.any():
            return scores

        def where(row: int) -> str:
            return source.where_cell(kept.given_row(row), self.name)

        return rank_beyond_limits(
            mention("column {name!r}", name=self.name), scores.values.astype(np.float64), sides, where
        )

    def _results(self, cells: Any, start: int, source: Source) -> Vector:
        holder, column = source.holder(self.name)
        has_lost_order = column in holder.lost_orders
        has_order = has_lost_order or is_ordered(cells.type)
        if self.grading is None and not self.is_numeric:
            self.grading = self._stated_grading(cells) or (self._grading_of_words(cells) if has_order else None)
        takes_stored_order = self.grading is None or isinstance(self.grading, _OrderedCategories)
        if has_lost_order and takes_stored_order:
            raise InputError(
                mention(
                    "Column {name!r} was saved as ordered categories, but the file does not keep their order; list "
                    "them, lowest first, with {levels}.",
                    name=self.name,
                ),
            )
        if self.grading is not None:
            return self.grading.read(cells, start)
        if has_order:
            raise InputError(DIFFERENT_ORDERS)
        if pa.types.is_boolean(cells.type) and not self.label_words.labels.are_booleans:
            self.predictions.is_possible = False  # they are flags
        try:
            numbers = self.numbers.read(cells, start)
        except CellError:
            self.grading = None if self.is_numeric else self._grading_of_words(cells)
            if self.grading is None:
                raise
            return self.grading.read(cells, start)
        if self.is_numeric or numbers.missing is None or not numbers.missing.all():
            self.is_numeric = True
        elif self.label_words.fits(_results_of(cells)):  # such as "-", where that is a label
            self.grading = self.label_words
            return self.grading.read(cells, start)
        return numbers

    def _stated_grading(self, cells: Any) -> Grading | None:
        """An option that suits the column even if its results could be read as numbers."""
        if not (self.levels.listed or self.named.listed):
            return None
        values = _results_of(cells)
        if self.levels.fits(values):
            return self.levels
        keys = {grade_key(value) for value in values if not self.named.is_missing(value)}
        if not (self.named.listed and keys and all(isinstance(key, int) or key == "-" for key in keys)):
            return None
        are_few = len(keys) <= MOST_NUMBERED_RESULTS or keys <= {*self.named.ranks, *self.named.labels.codes}
        holds_named = any(map(self.named.lists, values)) or keys == {"-"}
        return self.named if self.is_only_score or (are_few and holds_named) else None

    def _grading_of_words(self, cells: Any) -> Grading | None:
        """The likeliest one. If it does not suit every cell, reading with it names the first that is amiss."""
        values = _results_of(cells)
        has_measurements = any(_is_number(value) and not isinstance(grade_key(value), int) for value in values)
        if any(map(self.named.lists, values)) and not has_measurements:
            return self.named
        if self.label_words.fits(values) and not all(map(_is_number, values)):
            return self.label_words
        words = [value for value in values if not self.levels.is_missing(value) and not _is_number(value)]
        if any(map(self.levels.lists, words)):
            return self.levels
        if is_ordered(cells.type):
            return _OrderedCategories(cells.chunk(0).dictionary.to_pylist())
        if not words or any(map(_is_number, values)):
            return None
        if any(map(self.label_words.lists, words)):
            return self.label_words
        if self.named.listed:
            return self.named
        return self.levels if self.levels.listed else None


def check_options_suit(scores: Sequence[ScoreColumn], levels: Sequence[str]) -> None:
    """After the last row. An option that suits no score is probably mistyped."""
    names = listing([column.name for column in scores])
    if levels and not any(column.grading is column.levels and not column.has_own_levels for column in scores):
        raise InputError(
            mention(
                "{levels} suits none of {names}; spell the results as the file does and list them all, or leave it "
                "out.",
                names=names,
            )
        )
    named = scores[0].named
    if named.listed and not any(column.grading is column.named for column in scores):
        raise InputError(
            mention(
                "{option} suits none of {names}; spell the results as the file does, or leave it out. It applies "
                "neither to measurements nor to grades of {levels}.",
                option=named.option,
                names=names,
            )
        )


class _OrderedCategories(Grading):
    """The order that a Parquet or Arrow file stores. Its categories are typed, and may differ in case alone."""

    def __init__(self, listed: list[Any]) -> None:
        super().__init__(listed)
        self.positions = {grade: position for position, grade in enumerate(listed)}

    def read(self, cells: Any, start: int) -> Vector:
        if cells.null_count < len(cells) and not self._is_order_of(cells):
            raise InputError(DIFFERENT_ORDERS)
        return super().read(cells, start)

    def _is_order_of(self, cells: Any) -> bool:
        return is_ordered(cells.type) and all(chunk.dictionary.to_pylist() == self.listed for chunk in cells.chunks)

    def rank(self, value: Any) -> int | None:
        return self.positions.get(value, super().rank(value))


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


class Predictions:
    """Numbers that are the labels' own values are predicted labels. It sees all of a column, and then settles that."""

    def __init__(self, name: str, labels: LabelColumn, request: Request) -> None:
        self.name = name
        self.labels = labels
        self.ignored = set(map(grade_key, request.ignore))
        self.is_higher = request.direction_of(name) == "higher"
        self.is_possible = isinstance(labels.positive, int) and not request.options.from_logits
        self.values: set[int] = set()
        self.two_labels: Predicted | None = None
        self.are_classes = False

    def see(self, scores: Array) -> None:
        """Rules out predicted labels as soon as it can, since a stream is read ahead until then."""
        labels = self.labels
        are_plain_labels = labels.positive == 1 and labels.negatives == {0} and not (labels.rest or self.ignored)
        self.is_possible = self.is_possible and not are_plain_labels and _are_whole(scores[:GLANCE_ROWS])
        if self.is_possible:
            distinct = pa.array(scores).unique().to_numpy()
            most = MOST_CLASSES if labels.rest else len(FLAGS) + len(self.ignored)
            self.is_possible = len(distinct) <= most and _are_whole(distinct)
        if self.is_possible:
            self.values.update(map(int, distinct))

    def settle(self) -> None:
        if not self.is_possible:
            return
        found = {self.labels.positive, *self.labels.negatives}
        if len(found) > 2:
            self.are_classes = self.is_higher and self._are_classes(found | self.ignored)
        elif self.values <= found:
            self.two_labels = may_be_predicted(found, self.labels.positive)
            if self.two_labels is not None and self.two_labels.could_be_flags and self.is_higher:
                raise self._labels_or_flags()
        elif self.values <= found | self.ignored and not self.values <= FLAGS and self.is_higher:
            raise self._labels_or_ratings(self.values - found, mention("the rows of {ignore_index} have"))

    def _are_classes(self, classes: set[Any]) -> bool:
        strays = self.values - classes
        if self.values <= FLAGS:
            if self.labels.positive == 0 or (self.labels.positive != 1 and not strays):
                raise self._labels_or_flags()
            return False
        if 0 < len(strays) < len(self.values) / 2:
            raise self._labels_or_ratings(strays, mention("no row has"))
        return not strays

    def _labels_or_flags(self) -> InputError:
        positive = self.labels.positive
        return InputError(
            mention(
                "Column {name!r} holds only 0 and 1, and the positive label is {positive}, so 1 may be a predicted "
                "label or a flag for positive. For predicted labels, pass ",
                name=self.name,
                positive=positive,
            ),
            Option("test_positive", positive),
            mention("; for flags, {test_positive=1}."),
        )

    def _labels_or_ratings(self, strays: set[int], holders: str) -> InputError:
        return InputError(
            mention(
                "Column {name!r} looks like predicted labels, but also holds {strays}, which {holders} as a label. "
                "For predicted labels, list them with {test_positive} and {test_negative}; for ratings, with {levels}.",
                name=self.name,
                strays=listing(sorted(strays)),
                holders=holders,
            )
        )

    def read(self, columns: Columns) -> Columns:
        """The rows as it was settled. A predicted class scores 1 if it is the positive one, and otherwise 0."""
        if self.are_classes:
            columns = columns._replace(scores=(columns.scores == self.labels.positive).astype(np.int32))
        return self.described(columns)

    def described(self, columns: Columns) -> Columns:
        """For scores that `read` has given, once they are joined."""
        if not self.are_classes:
            return columns.predicting(self.two_labels)
        words = words_of_grades(["negative", self.labels.positive])
        return columns._replace(scale=replace(columns.scale, dtype=np.dtype(np.int32), half=None, words=words))


def _are_whole(numbers: Array) -> bool:
    return bool((np.isfinite(numbers) & (numbers == np.round(numbers))).all())
