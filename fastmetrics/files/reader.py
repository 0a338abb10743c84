"""A file's wanted columns as `Columns`, in batches or whole."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastmetrics.data.checking import read_columns
from fastmetrics.data.columns import Columns, join_columns
from fastmetrics.data.groups import combine_keys
from fastmetrics.data.lab_results import words_of_grades
from fastmetrics.data.options import Options
from fastmetrics.data.vectors import Vector, join
from fastmetrics.data.weights import check_people, count_people
from fastmetrics.data.widening import common_scale
from fastmetrics.errors import InputError, Message, Option, listing, mention, warn
from fastmetrics.files.categories import GroupColumn, LabelColumn, are_among, grade_key
from fastmetrics.files.grades import check_listed
from fastmetrics.files.limits import KeptRows, with_limits_ranked
from fastmetrics.files.markers import Markers
from fastmetrics.files.numerals import NumberColumn
from fastmetrics.files.request import Opener, Request, open_requested, readable
from fastmetrics.files.score_column import ScoreColumn
from fastmetrics.files.source import CellError, name_an_element
from fastmetrics.files.weighing import absent_rows, check_frequencies, check_weights, emptied
from fastmetrics.kernels.compiler import Array

__all__ = ["Opener", "Reader", "Request", "joined", "open_requested", "read_whole"]

Result = TypeVar("Result")
WRITTEN_AS_LIST = re.compile(r"\s*(\[.*\]|\([^,]*,.*\))\s*", re.DOTALL)


class MissingValueError(InputError):
    """Rows have gaps, and are not to be omitted."""


class MissingCell(NamedTuple):
    row: int
    column: str
    value: Any


def read_whole(request: Request) -> list[Columns]:
    """One `Columns` per score."""
    return Reader(request).whole()


def joined(parts: Sequence[Columns]) -> Columns:
    return join_columns(parts, common_scale([part.scale for part in parts], [part.scores for part in parts]))


class Reader:
    """Reads a file once. A row that lacks its label, a score or its weight is omitted; one that lacks a key is not."""

    def __init__(self, request: Request, opener: Opener = open_requested) -> None:
        self.request = request
        self.opener = opener
        weighing = [name for name in (request.weight, request.frequency) if name is not None]
        self.required = [request.label, *request.scores, *weighing]
        if not all(isinstance(name, str) for name in self.required):
            raise InputError(
                "The columns of a file are given by name; pass text for label, score and weight or frequency."
            )
        self.labels = LabelColumn(request.label, request.pos_label, request.rest)
        check_listed(Option("levels"), request.levels, fewest=2)
        if self.labels.positive in map(grade_key, request.ignore):
            raise InputError(
                Option("ignore_index"),
                f" names the positive label, {self.labels.positive!r}; ",
                mention("name another with {pos_label}."),
            )
        self.ignores_rows = False
        self.scores = [ScoreColumn(name, self.labels, request) for name in request.scores]
        self.kept_rows: list[KeptRows] = []
        self.weights = NumberColumn()
        self.frequencies = NumberColumn()
        self.n_people = 0
        self.by = request.keys
        self.keys = [GroupColumn(name) for name in self.by]
        self.key_codes: list[list[Array]] = [[] for _ in self.keys]
        """For each key, the codes of each batch's kept rows."""
        self.start = 0
        self.n_omitted = 0
        self.n_mentioned = 0
        """Of those, how many a command has already told the user of."""
        self.ends: list[Columns] = []
        """While streaming: each batch's least and greatest score."""
        self.first_missing: MissingCell | None = None
        self.streams = False
        self.keeps_gaps = False
        """Whether a row that lacks a score stays, for the other scores."""
        self.score_gaps: list[list[Array]] = [[] for _ in request.scores]
        """If so: for each score, which of each batch's kept rows lack it."""

    def each(self) -> Markers:
        """Each score on its own complete rows."""
        self.keeps_gaps = self.request.nan_policy == "omit"
        names = self.request.scores
        models = self.whole()
        gaps = [join(parts) if parts else np.zeros(len(models[0].labels), bool) for parts in self.score_gaps]
        return Markers(dict(zip(names, models)), dict(zip(names, gaps)))

    def whole(self) -> list[Columns]:
        """One `Columns` per score. Their `groups` marks as missing the rows that lack a key."""
        batches = list(self.batches(whole=True))
        keys = {name: key.vector(join(codes)) for name, key, codes in zip(self.by, self.keys, self.key_codes)}
        groups = combine_keys(keys, "by") if keys else None
        models = [self._ranked(index, joined(parts)) for index, parts in enumerate(zip(*batches))]
        return [columns._replace(groups=groups, n_omitted=self.n_omitted) for columns in models]

    def where_kept(self, row: int, name: str) -> str:
        """The place in the file of a row of `whole`."""
        row_numbers = np.concatenate([batch.row_numbers() for batch in self.kept_rows])
        return self.source.where_cell(int(row_numbers[row]), name)

    def with_grades(self, index: int, columns: Columns) -> Columns:
        """After the last row: a score's rows with the words for its grades, or as predicted labels if they are."""
        grading = self.scores[index].grading
        if grading is None:
            return self.scores[index].predictions.described(columns)
        scale = replace(columns.scale, dtype=np.dtype(np.int32), words=words_of_grades(grading.grades))
        return columns._replace(scores=columns.scores.astype(np.int32, copy=False), scale=scale)

    def _has_limits(self, index: int) -> bool:
        return any(batch.sides[index] is not None for batch in self.kept_rows)

    def _ranked(self, index: int, columns: Columns) -> Columns:
        column = self.scores[index]
        if column.grading is not None:
            return self.with_grades(index, columns)
        name = column.name
        gaps = join(self.score_gaps[index]) if self.keeps_gaps else None
        if not self._has_limits(index):
            column.predictions.see(columns.scores if gaps is None else columns.scores[~gaps])
            column.predictions.settle()
            return column.predictions.read(columns)
        return with_limits_ranked(
            columns, name, self.kept_rows, index, gaps, lambda row: self.source.where_cell(row, name)
        )

    def _finish_gradings(self) -> None:
        """An option that suits no score is probably mistyped."""
        request = self.request
        for index, (name, column) in enumerate(zip(request.scores, self.scores)):
            if column.grading is not None:
                with self._locating(name, start=0):
                    column.grading.finish(name)
            if request.from_logits and (column.grading is not None or self._has_limits(index)):
                raise InputError(
                    f"Column {name!r}",
                    mention(" holds grades or limits, which are no logits; leave out {from_logits=True}."),
                )
        advice = f"suits none of {listing(list(request.scores))}; spell the results as the file does"
        if request.levels and not any(column.grading is column.levels for column in self.scores):
            raise InputError(Option("levels"), f" {advice} and list them all, or leave it out.")
        named = self.scores[0].named
        if named.listed and not any(column.grading is column.named for column in self.scores):
            raise InputError(
                named.option,
                f" {advice}, or leave it out. ",
                mention("It applies neither to measurements nor to grades of {levels}."),
            )

    def batches(self, whole: bool = False) -> Iterator[list[Columns]]:
        """Batches that have rows. Missing values are reported at the end, when they have been counted."""
        self.streams = not whole
        any_rows = False
        for models in self._converted(whole):
            if not len(models[0].labels):
                continue
            if not whole:
                if not any_rows:
                    self._read_ahead(models[0])
                models = [self.scores[0].predictions.read(models[0]), *models[1:]]
                self.ends.append(_ends_of(models[0]))
            any_rows = True
            if self.request.nan_policy == "omit" or not self.n_omitted:
                yield models
        self._finish_numbers()
        if self.first_missing is not None and self.request.nan_policy == "raise":
            raise self._missing_error(self.first_missing)
        if not any_rows:
            why = "all are ignored, or have a missing value or no weight" if self.start else "there is only the header"
            raise InputError(f"{self.request.path} has no rows to evaluate: {why}.")
        self.labels.check_positive_found()
        if self.request.ignore and self.request.rest and not self.ignores_rows:  # nothing else would show a slip
            warn(
                Message(
                    f"No row has the label {listing(self.request.ignore)}",
                    mention(" of {ignore_index}; check its spelling."),
                )
            )
        self._finish_gradings()

    def _read_ahead(self, first: Columns) -> None:
        """Whether whole numbers are predicted labels shows only in all rows, so a stream of them is read twice."""
        column = self.scores[0]
        column.predictions.see(first.scores)
        if column.grading is not None or not column.predictions.is_possible:
            return
        ahead = Reader(self.request, lambda *_: self.source)
        ahead.streams = True
        predictions = ahead.scores[0].predictions
        for columns, *_ in ahead._converted(whole=False):
            predictions.see(columns.scores)
            if not predictions.is_possible:
                break
        predictions.settle()
        column.predictions = predictions

    def omission(self) -> str:
        """A sentence on the rows that have been left out; empty if there are none."""
        if not self.n_omitted or self.request.nan_policy != "omit":
            return ""
        rows = "1 row" if self.n_omitted == 1 else f"{self.n_omitted:,} rows"
        verb = "was" if self.n_omitted == 1 else "were"
        return Message(f"{rows} with a missing value {verb} omitted by ", Option("nan_policy", "omit"), ".")

    @contextmanager
    def mentioning_omitted(self) -> Iterator[None]:
        """An error says how many rows were left out before it, since they may be its cause."""
        try:
            yield
        except InputError as error:
            if omission := self.omission():
                error.add_context(after=Message(" ", omission))
            raise

    def _converted(self, whole: bool) -> Iterator[list[Columns]]:
        request = self.request
        with readable(request.path):
            self.source = self.opener(request, self.required + request.keys)
            for cells in self.source.batches(whole):
                if len(cells[0]):
                    yield self._convert(dict(zip(self.required + request.keys, cells)))
                self.start += len(cells[0])

    def _missing_error(self, first: MissingCell) -> InputError:
        rows = "1 row has" if self.n_omitted == 1 else f"{self.n_omitted:,} rows have"
        value = repr(first.value) if first.value else "empty"
        place = self.source.where_cell(first.row, first.column)
        return MissingValueError(
            f"{rows} a missing value, the first at {place}, column {first.column!r} ({value}). ",
            mention("Fill them in, or leave them out with {nan_policy='omit'}."),
        )

    def _located(self, name: str, read: Callable[[Any], Result], cells: Any) -> Result:
        with self._locating(name, self.start):
            return read(cells)

    @contextmanager
    def _locating(self, name: str, start: int) -> Iterator[None]:
        """A bad cell is refused with its place, given the number of the row that it is counted from."""
        try:
            yield
        except CellError as error:
            if isinstance(error.value, str) and WRITTEN_AS_LIST.fullmatch(error.value):
                error.problem = f"is a list, not a single value; {name_an_element(name)}"
            raise error.at(self.source.where_cell(start + error.row, name), name) from None

    def _convert(self, cells: dict[str, Any]) -> list[Columns]:
        request = self.request
        ignored = self._ignored(cells[request.label])
        cells = _without(cells, ignored)
        weights = None
        frequencies = None
        if request.weight is not None:
            weights = self._numbers_of(request.weight, self.weights, cells)
            self._located(request.weight, check_weights, weights)
        if request.frequency is not None:
            frequencies = self._numbers_of(request.frequency, self.frequencies, cells)
            self._located(request.frequency, check_frequencies, frequencies)
        weighing = [vector for vector in (weights, frequencies) if vector is not None]
        absent = absent_rows(weighing, ignored)
        cells = _without(cells, absent if weighing else None)

        flags, no_label = self._located(request.label, self.labels.read, cells[request.label])
        scores = [
            self._located(name, partial(column.read, start=self.start, source=self.source), cells[name])
            for name, column in zip(request.scores, self.scores)
        ]
        gaps = [no_label, *(vector.missing for vector in scores + weighing)]
        kept = self._complete_rows(gaps, absent, cells, frequencies)
        sides = [column.sides for column in self.scores]
        if not self.streams:
            self.kept_rows.append(KeptRows(self.start, len(flags), kept, sides))
        elif sides[0] is not None:
            self._located(request.scores[0], partial(_refuse_limits, sides[0]), cells[request.scores[0]])
        if self.keeps_gaps:
            scores = [self._gaps_filled(vector, kept, parts) for vector, parts in zip(scores, self.score_gaps)]
        for key, codes in zip(self.keys, self.key_codes):
            codes.append(self._codes_of(key, cells)[kept])

        options = Options(
            from_logits=request.from_logits,
            sample_weight=None if weights is None else weights.values[kept],
            frequency=None if frequencies is None else frequencies.values[kept],
        )
        named = {f"Column {name!r}": vector.values[kept] for name, vector in zip(request.scores, scores)}
        models = read_columns(
            flags[kept], named, options, directions=request.directions, is_batch=True, are_scores=True
        )
        self.n_people += models[0].n_people
        check_people(self.n_people)
        return [model._replace(scale=replace(model.scale, half=vector.half)) for model, vector in zip(models, scores)]

    def _numbers_of(self, name: str, column: NumberColumn, cells: dict[str, Any]) -> Vector:
        return self._located(name, partial(column.read, start=self.start), cells[name])

    def _codes_of(self, key: GroupColumn, cells: dict[str, Any]) -> Array:
        return self._located(key.name, partial(key.read, source=self.source), cells[key.name])

    def _ignored(self, labels: Any) -> Array | None:
        """The rows whose label is ignored, if there are any."""
        if not self.request.ignore:
            return None
        ignored = self._located(self.request.label, partial(are_among, listed=self.request.ignore), labels)
        self.ignores_rows |= bool(ignored.any())
        return ignored if ignored.any() else None

    def _number_columns(self) -> dict[str, NumberColumn]:
        weighing = {self.request.weight: self.weights, self.request.frequency: self.frequencies}
        scores = {score.name: score.numbers for score in self.scores if score.grading is None}
        return scores | {name: column for name, column in weighing.items() if name is not None}

    def _finish_numbers(self) -> None:
        columns = self._number_columns()
        shown = {column.mark for column in columns.values() if column.mark is not None}

        def marks_beside(name: str) -> set[str]:
            holder, _ = self.source.holder(name)
            return holder.decimal_marks() | (shown if holder is self.source else set())

        for name, column in columns.items():
            with self._locating(name, start=0):
                column.finish(partial(marks_beside, name))

    @staticmethod
    def _gaps_filled(scores: Vector, kept: Any, gaps: list[Array]) -> Vector:
        """Adds the kept rows' gaps to `gaps`."""
        if scores.missing is None:
            gaps.append(np.zeros(len(scores.values), bool)[kept])
            return scores
        gaps.append(scores.missing[kept])
        return scores._replace(values=np.where(scores.missing, scores.values.dtype.type(0), scores.values))

    def _complete_rows(
        self, gaps: list[Array | None], absent: Array | None, cells: dict[str, Any], frequencies: Vector | None
    ) -> Any:
        """The rows to keep. Blank rows and absent ones are no rows; the others with a gap are counted."""
        no_label, *others = gaps
        deciding = [no_label, *others[len(self.scores) :]] if self.keeps_gaps else gaps
        missing = np.logical_or.reduce([gap for gap in deciding if gap is not None])
        if not missing.any():
            return slice(None)
        rows = np.flatnonzero(missing if absent is None else missing & ~absent)
        rows = rows[~self._are_blank(rows, gaps)]
        self.n_omitted += count_people(rows, frequencies)
        if len(rows) and self.first_missing is None:
            row = int(rows[0])
            name = next(name for name, gap in zip(self.required, gaps) if gap is not None and gap[row])
            self.first_missing = MissingCell(self.start + row, name, cells[name][row].as_py())
        return ~missing

    def _are_blank(self, rows: Array, gaps: list[Array | None]) -> Array:
        """Only rows that lack every wanted value are looked up in the source, which may read the file again."""
        blank = np.logical_and.reduce([np.zeros(len(rows), bool) if gap is None else gap[rows] for gap in gaps])
        if blank.any():
            blank[blank] = self.source.blank(self.start + rows[blank])
        return blank


def _ends_of(columns: Columns) -> Columns:
    ends = np.array([columns.scores.min(), columns.scores.max()])
    return Columns(np.ones(2, bool), ends, columns.scale)


def _without(cells: dict[str, Any], rows: Array | None) -> dict[str, Any]:
    return cells if rows is None else {name: emptied(column, rows) for name, column in cells.items()}


def _refuse_limits(sides: Array, cells: Any) -> None:
    row = int(np.flatnonzero(sides)[0])
    problem = mention("is a limit, and ranking it needs all rows in memory; leave out {memory_limit} and {max_bins}")
    raise CellError(row, cells[row].as_py(), problem)
