"""A file's rows for an average: over classes, from predicted ones or a score for each, or over queries."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastmetrics.data.batches import Labelled
from fastmetrics.data.columns import check_size
from fastmetrics.data.keys import Keys
from fastmetrics.data.reading import Data, Models, read
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, mention
from fastmetrics.files.categories import (
    ABSENT,
    WRONG_COLUMN,
    CategoryColumn,
    GroupColumn,
    grade_key,
    is_boolean,
    meaning,
)
from fastmetrics.files.numerals import FIRST_LOOK_ROWS, NumberColumn
from fastmetrics.files.reader import Batch, header_of, joined_batches, weighed_batches
from fastmetrics.files.request import Request
from fastmetrics.files.scan import Column, Scan
from fastmetrics.files.source import Pattern, Source

MOST_CLASSES = 1_000_000
DIGITS = re.compile(r"[0-9]{1,20}")
FRACTION = re.compile(r"[-+]?(\d*[.,]\d+(e[-+]?\d+)?%?|\d+e-\d+)")


def columns_fitting(pattern: str, request: Request, piped: Any = None) -> list[str]:
    """The names of the file's columns, in its own order."""
    return list(filter(Pattern(pattern).fits, header_of(request, [Pattern(pattern)], piped)))


class ClassColumn(CategoryColumn):
    """Labels and predictions share one, so that a class is the same in each however it is spelt."""

    def __init__(self, listed: Sequence[str]) -> None:
        super().__init__()
        self._listed = set(map(grade_key, listed))
        self._digits: dict[int, str] = {}

    def _code(self, value: Any) -> int:
        """Codes such as 010 and 0010 may be two classes, or one whose zeros a spreadsheet dropped."""
        digits = str(value).strip()
        if DIGITS.fullmatch(digits) and (first := self._digits.setdefault(int(digits), digits)) != digits:
            raise InputError(f"{first} and {digits} may be one class or two. Write them alike, or add a letter.")
        return super()._code(value)

    def key(self, value: Any) -> Any:
        """A class that the user lists is never taken for a missing one."""
        return grade_key(value) if value is not None and grade_key(value) in self._listed else meaning(value)

    def spelling(self, value: Any) -> Any:
        key = self.key(value)
        if isinstance(key, str) and FRACTION.fullmatch(key) and key not in self._listed:
            raise InputError(
                f"{value!r} is no class. ",
                mention("With {average}, {y_score} names a column of predicted classes, or a column of scores for "),
                "each class by a pattern such as 'prob_*'.",
            )
        if len(self.codes) > MOST_CLASSES + 1:
            raise InputError(f"There are over {MOST_CLASSES:,} classes. ", WRONG_COLUMN)
        return key if isinstance(key, int) and not is_boolean(value) else super().spelling(value)

    def read(self, cells: Any, start: int, source: Source) -> Vector:
        self.encode(cells.slice(0, FIRST_LOOK_ROWS))  # refuses a column of scores before all of it is hashed
        codes = self.encode(cells)
        return Vector("", codes).with_missing(codes == ABSENT)

    def called(self, typed: Any) -> Any:
        """The class that the user means, as the file spells it."""
        return self.spellings[super()._code(typed)]

    def vector(self, codes: Vector) -> Vector:
        """After the last row."""
        return codes._replace(values=codes.values - 1, categories=self.spellings[1:])


class AveragedFile:
    """`models` has for each model its one column, or its column for each class by that one's own name."""

    def __init__(
        self,
        request: Request,
        models: Mapping[str, str | Mapping[str, str]],
        classes: Sequence[str],
        per: str | None,
        ranked_by: str | None,
        piped: Any = None,
    ) -> None:
        self.request = request
        self._models = models
        self._per = per
        self._ranked_by = ranked_by
        positive = request.options.pos_label
        self._classes = ClassColumn([*classes, *([] if positive is None else [positive])])
        self._named_classes = classes
        self._keys = {name: GroupColumn(name) for name in request.by}
        self._ids = {name: GroupColumn(name, holds_ids=True) for name in (request.cluster, per) if name is not None}

        predicted = [] if per else [column for column in models.values() if isinstance(column, str)]
        self._columns: dict[str, Column] = {
            name: self._classes if name in predicted else NumberColumn()
            for name in (*request.scores, *request.weighing.values())
        }
        self._columns[request.label] = NumberColumn() if ranked_by and per and positive is None else self._classes
        wanted = list(dict.fromkeys([*self._columns, *self._keys, *self._ids]))
        self.scan = Scan(replace(request, classes=classes), piped=piped)
        self._read(wanted)

    def _read(self, wanted: list[str]) -> None:
        request, scan = self.request, self.scan
        arguments = {"y_true": (request.label, self._columns[request.label])}
        arguments |= {f"column {name}": (name, self._columns[name]) for name in request.scores}
        weighing = {argument: self._columns[name] for argument, name in request.weighing.items()}
        ids = {f"id {name}": (name, column) for name, column in self._ids.items()}
        keys = {f"key {name}": (name, column) for name, column in self._keys.items()}
        others = arguments | ids | keys

        batches = []
        for cells, vectors, absent in weighed_batches(scan, wanted, weighing, whole=True, takes_any_label=True):
            vectors |= {argument: scan.read(name, column, cells) for argument, (name, column) in others.items()}
            batches.append(Batch(vectors, scan.with_blank_rows(vectors, absent)))
        check_size(scan.start, str(request.path))
        vectors, absent = joined_batches(batches)
        kept = scan.keep({argument: each for argument, each in vectors.items() if argument not in keys}, absent, 0)
        scan.finish({name: column for name, column in self._columns.items() if isinstance(column, NumberColumn)})
        if not scan.has_rows:
            raise InputError(f"{request.path} has no rows to evaluate: all are ignored, or lack a value or a weight.")
        self._vectors = {argument: each.take(kept.rows)._replace(missing=None) for argument, each in vectors.items()}

    def data(
        self, average: str | None, threshold: Any, for_inference: bool, by_slice: bool = False
    ) -> tuple[Data, int]:
        """Also how many people the slices leave out, for lack of a key."""
        request, classes = self.request, self._classes
        keys = {name: column.vector(self._vectors[f"key {name}"].values) for name, column in self._keys.items()}
        gaps = [key.missing for key in keys.values() if by_slice and key.missing is not None]
        rows: Any = ~np.logical_or.reduce(gaps) if gaps else slice(None)
        if gaps and not np.any(rows):
            raise InputError(
                f"No row has a value in {' and '.join(map(repr, keys))}; ", mention("choose another {by}.")
            )

        named = [classes.called(each) for each in self._named_classes] or None
        positive = None if request.options.pos_label is None else classes.called(request.options.pos_label)
        ignored = [classes.called(each) for each in request.ignore if meaning(each) is not None and not self._per]

        def vector(argument: str) -> Vector:
            found = self._vectors[argument].take(rows)
            return classes.vector(found) if self._columns[found.name] is classes else found

        def ids(name: str | None) -> Vector | None:
            return None if name is None else self._ids[name].vector(self._vectors[f"id {name}"].values[rows])

        def scores(columns: str | Mapping[str, str]) -> Any:
            if isinstance(columns, str):
                return vector(f"column {columns}")
            return {own: vector(f"column {name}") for own, name in columns.items()}

        options = request.options._replace(
            pos_label=positive,
            from_logits=request.options.from_logits or None,
            ignore_index=ignored[0] if ignored else None,
            sample_weight=vector("sample_weight") if "sample_weight" in request.weighing else None,
            frequency=vector("frequency") if "frequency" in request.weighing else None,
        )
        by = {name: key.take(rows)._replace(missing=None) for name, key in keys.items()}
        data = read(
            vector("y_true"),
            Models(((name, scores(columns)) for name, columns in self._models.items()), "score"),
            options,
            threshold=threshold,
            by=Keys("by", by) if by_slice else None,
            per=Keys.if_given("per", ids(self._per)),
            matrix="allowed",
            average=average,
            classes=named,
            cluster=ids(request.cluster),
            ranked_by=self._ranked_by,
            for_inference=for_inference,
        )
        counted = {name: self._completed(model) for name, model in data.models.items()}
        people = self._vectors.get("frequency")
        n_people = len(self._vectors["y_true"].values) if people is None else int(people.values.sum())
        return replace(data, models=counted), n_people - data.rows.n_people

    def _completed(self, model: Any) -> Any:
        """With what only the file knows: the rows that it omitted, and that several classes may be ignored."""
        if not isinstance(model, Labelled):
            return model._replace(n_omitted=self.scan.n_omitted)
        judged = model.judged
        if ignored := set(map(grade_key, self.request.ignore)):
            is_kept = np.array([grade_key(name) not in ignored for name in model.names])
            judged = is_kept if judged is None else judged & is_kept
        return replace(model, rows=self._completed(model.rows), judged=judged)
