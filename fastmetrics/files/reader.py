"""A file's labels and scores: whole as `Data`, or as a stream of `Columns`."""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.cohorts import Cohort, no_shared_rows
from fastmetrics.data.columns import Columns, check_size
from fastmetrics.data.groups import combine_keys
from fastmetrics.data.reading import Data
from fastmetrics.data.scores import read_scores, with_nan
from fastmetrics.data.vectors import Vector, join
from fastmetrics.data.weights import Kept, absent_rows, check_people, keep_rows, people_by_row
from fastmetrics.data.widening import common_scale
from fastmetrics.errors import InputError, Message, listing, mention, warn
from fastmetrics.files.categories import GroupColumn, LabelColumn, are_among, grade_key, saying
from fastmetrics.files.formats import open_requested, readable
from fastmetrics.files.grades import check_words
from fastmetrics.files.numerals import NumberColumn
from fastmetrics.files.origins import runs_of
from fastmetrics.files.request import Request
from fastmetrics.files.scan import Cells, Column, Scan, emptied
from fastmetrics.files.score_column import ScoreColumn, check_options_suit
from fastmetrics.files.source import Source, fold
from fastmetrics.typing import Array


class Batch(NamedTuple):
    """Typed values with their gaps, by argument."""

    vectors: dict[str, Vector]
    absent: Array | None


def _indeterminate(argument: str) -> str:
    """Among a batch's vectors, the name of that which flags a score's indeterminate results. They are gaps in it."""
    return f"indeterminate {argument}"


class Reader:
    """Reads a file once. Each column becomes a vector with gaps, and `keep_rows` says which rows count."""

    def __init__(self, request: Request, source: Source | None = None) -> None:
        named = [request.label, *request.scores, *request.weighing.values()]
        if not all(isinstance(name, str) for name in named):
            raise InputError(
                "The columns of a file are given by name; pass text for label, score and weight or frequency."
            )
        self.request = request
        self.scan = Scan(request, source)
        self.labels = LabelColumn(request.label, request.options.pos_label, request.rest)
        check_words(request)
        if self.labels.positive in map(grade_key, request.ignore):
            raise InputError(
                mention(
                    "{ignore_index} names the positive label, {positive!r}; name another with {pos_label}.",
                    positive=self.labels.positive,
                ),
            )
        self.scores = {f"y_score[{name!r}]": ScoreColumn(name, self.labels, request) for name in request.scores}
        self.weighing = {argument: NumberColumn() for argument in request.weighing}
        self.groups = {f"by[{name!r}]": GroupColumn(name) for name in request.by}
        self.clusters = {} if request.cluster is None else {"cluster": GroupColumn(request.cluster, holds_ids=True)}
        self.keys = self.groups | self.clusters
        self.wanted = [*named, *(key.name for key in self.keys.values())]
        self.n_indeterminate = {name: np.zeros(2, np.int64) for name in request.indeterminate}
        """By score, the cases and the controls."""

    def read(self) -> Data:
        """The rows that all scores have."""
        return self._whole(list(self._batches(whole=True)))

    def _whole(self, batches: list[Batch]) -> Data:
        vectors, absent = self._joined(batches)
        kept = self._keep_shared(vectors, absent, start=0)
        self._finish()
        return Data(self._models(vectors, list(self.scores), kept), on_undefined=self.request.options.on_undefined)

    def read_cohort(self) -> Cohort:
        """Each score on its own rows."""
        vectors, absent = self._joined(list(self._batches(whole=True)))
        flags = self._indeterminate_in(vectors)
        needed = self._needed(vectors, [] if self.request.omits_gaps else list(self.scores))
        for argument in flags.keys() & needed.keys():  # such a result is no gap to refuse
            if (gaps := needed[argument].missing) is not None:
                needed[argument] = needed[argument]._replace(missing=None).with_missing(gaps & ~flags[argument])
        enrolled = self.scan.keep(needed, absent, start=0)
        self._finish()

        labels = vectors["y_true"].values
        models: dict[str, Columns] = {}
        rows_of = {}
        for argument, column in self.scores.items():
            own = keep_rows(self._needed(vectors, [argument]), _either(absent, flags.get(argument)))
            if own.is_empty:
                raise no_shared_rows([column.name])
            models |= self._models(vectors, [argument], own)
            rows_of[column.name] = own.flags(len(labels))
        by = {key.name: key.vector(vectors[argument].values) for argument, key in self.groups.items()}
        return Cohort(
            models,
            on_undefined="nan",
            people=people_by_row(vectors, absent),
            rows_of=rows_of,
            groups=combine_keys(by, "by") if by else None,
            indeterminate_rows={self.scores[argument].name: rows for argument, rows in flags.items()},
            weight_by_outcome=_weight_by_outcome(labels, enrolled) if flags else None,
        )

    def _joined(self, batches: list[Batch]) -> Batch:
        whole = joined_batches(batches)
        batches.clear()
        check_size(self.scan.start, str(self.request.path))
        return whole

    def _indeterminate_in(self, vectors: Mapping[str, Vector]) -> dict[str, Array]:
        return {each: vectors[_indeterminate(each)].values for each in self.scores if _indeterminate(each) in vectors}

    def _keep_shared(self, vectors: Mapping[str, Vector], absent: Array | None, start: int) -> Kept:
        left_out = _either(absent, *self._indeterminate_in(vectors).values())
        return self.scan.keep(self._needed(vectors, list(self.scores)), left_out, start)

    def within(self, n_rows: int) -> Data | Iterator[list[Columns]]:
        """All rows if they are no more than these, and otherwise a `stream` of about so many at a time."""
        runs = self._runs(n_rows)
        batches, are_all = next(runs)
        return self._whole(batches) if are_all else self._stream(chain([(batches, False)], runs))

    def stream(self) -> Iterator[list[Columns]]:
        """Each score, in batches that have rows. A key of `by` is its code, which `keys_of` turns back.

        Afterwards, `ends` holds each one's least and greatest score.
        """
        return self._stream(self._runs(0))

    def keys_of(self, name: str, codes: Any) -> Vector:
        (column,) = (key for key in self.groups.values() if name == key.name or len(self.groups) == 1)
        return column.vector(codes.to_numpy())

    def _stream(self, runs: Iterable[tuple[list[Batch], bool]]) -> Iterator[list[Columns]]:
        columns = list(self.scores.values())
        ends: list[list[Vector]] = []
        n_people = 0
        for models in self._models_of(runs):
            if not ends:
                self._read_ahead(models)
            models = [column.predictions.read(model) for column, model in zip(columns, models)]
            ends.append(list(map(_ends_of, models)))
            n_people += models[0].n_people
            check_people(n_people)
            if self.request.omits_gaps or not self.scan.n_omitted:
                yield models
            del models  # before the next are read
        self._finish()
        self.ends = {}
        for column, own_ends in zip(columns, zip(*ends)):
            scores = column.with_grades(joined_vectors(own_ends))
            labels = np.ones(len(scores.values), bool)
            self.ends[column.name] = column.predictions.described(column.beside(labels, scores))

    def _runs(self, n_rows: int) -> Iterator[tuple[list[Batch], bool]]:
        for column in self.scores.values():
            column.refuses_limits = True
        return runs_of(self._batches(whole=False), n_rows, lambda batch: len(batch.vectors["y_true"].values))

    def _batches(self, whole: bool) -> Iterator[Batch]:
        scan = self.scan
        for cells, weighing, absent in weighed_batches(scan, self.wanted, self.weighing, whole, self.request.rest):
            vectors = {"y_true": scan.read(self.labels.name, self.labels, cells)}
            flags = {}
            for argument, column in self.scores.items():
                with scan.locating(column.name, scan.start):
                    flags[argument] = saying(cells[column.name], self.request.indeterminate.get(column.name, ()))
                own = emptied({column.name: cells[column.name]}, flags[argument])
                vectors[argument] = scan.read(column.name, column, own)
            vectors |= weighing
            vectors |= {argument: scan.read(key.name, key, cells) for argument, key in self.keys.items()}
            absent = scan.with_blank_rows(vectors, absent)
            yield Batch(vectors | self._counted(flags, vectors), absent)

    def _counted(self, flags: Mapping[str, Array | None], vectors: Mapping[str, Vector]) -> dict[str, Vector]:
        """The indeterminate results of rows that are otherwise complete, which are added to their count."""
        labels = vectors["y_true"].values
        found = {}
        for argument, column in self.scores.items():
            if column.name in self.n_indeterminate:
                rows = np.zeros(len(labels), bool) if (own := flags[argument]) is None else own
                if (gaps := _either(*(each.missing for each in self._needed(vectors, []).values()))) is not None:
                    rows = rows & ~gaps
                people = people_by_row(vectors, ~rows)
                self.n_indeterminate[column.name] += people[labels].sum(), people[~labels].sum()
                found[_indeterminate(argument)] = Vector(column.name, rows)
        return found

    @property
    def _needed_keys(self) -> Mapping[str, GroupColumn]:
        return self.keys if self.request.needs_keys else self.clusters

    def _needed(self, vectors: Mapping[str, Vector], scores: Sequence[str]) -> dict[str, Vector]:
        """Those that a row must have."""
        return {argument: vectors[argument] for argument in ("y_true", *scores, *self.weighing, *self._needed_keys)}

    def _models(self, vectors: Mapping[str, Vector], scores: Sequence[str], kept: Kept) -> dict[str, Columns]:
        """These scores on these rows of the whole file."""
        labels = vectors["y_true"].values[kept.rows]
        keys = {argument: key.vector(vectors[argument].values[kept.rows]) for argument, key in self.keys.items()}
        by = {key.name: keys[argument] for argument, key in self.groups.items()}
        groups = combine_keys(by, "by") if by else None
        models = {}
        for argument in scores:
            column = self.scores[argument]
            columns = column.whole(labels, vectors[argument], kept, self.scan.source)
            models[column.name] = _weighed(columns, kept)._replace(
                groups=groups, clusters=keys.get("cluster"), n_omitted=kept.n_omitted
            )
        return models

    def _models_of(self, runs: Iterable[tuple[list[Batch], bool]]) -> Iterator[list[Columns]]:
        start = 0
        for batches, _ in runs:
            vectors, absent = joined_batches(batches)
            batches.clear()
            kept = self._keep_shared(vectors, absent, start)
            start += len(vectors["y_true"].values)
            vectors = {argument: vector.take(kept.rows)._replace(missing=None) for argument, vector in vectors.items()}
            labels = vectors["y_true"].values
            if len(labels):
                by = {key.name: vectors[argument] for argument, key in self.groups.items()}
                groups = combine_keys(by, "by") if by else None
                clusters = self.clusters["cluster"].so_far(vectors["cluster"]) if self.clusters else None
                scored = (column.beside(labels, vectors[argument]) for argument, column in self.scores.items())
                yield [_weighed(model, kept)._replace(groups=groups, clusters=clusters) for model in scored]

    def _read_ahead(self, first: Sequence[Columns]) -> None:
        """Whether whole numbers are predicted labels shows only in all rows, so a stream of them is read twice."""
        for column, model in zip(self.scores.values(), first):
            column.predictions.see(model.scores)
        in_doubt = [each for each in self.scores.values() if each.grading is None and each.predictions.is_possible]
        if not in_doubt:
            return
        ahead = Reader(self.request, self.scan.source)
        seen = {column.name: column.predictions for column in ahead.scores.values()}
        for models in ahead._models_of(ahead._runs(0)):
            for predictions, model in zip(seen.values(), models):
                predictions.see(model.scores)
            if not any(seen[column.name].is_possible for column in in_doubt):
                break
        for column in in_doubt:
            seen[column.name].settle()
            column.predictions = seen[column.name]

    def _finish(self) -> None:
        """What shows only after the last row."""
        request = self.request
        for key in self._needed_keys.values():
            if key.is_empty and not self.labels.is_empty:
                raise InputError(mention("No row has a value in {name!r}; choose another column.", name=key.name))
        scores = list(self.scores.values())
        numbers = {column.name: column.numbers for column in scores if column.grading is None}
        self.scan.finish(numbers | {name: self.weighing[argument] for argument, name in request.weighing.items()})
        if not self.scan.has_rows:
            problem = "{path} has no rows to evaluate: all are ignored, or have a missing value or no weight."
            raise InputError(mention(problem, path=request.path))
        self.labels.check_positive_found()
        for column in scores:
            if column.grading is not None:
                with self.scan.locating(column.name):
                    column.grading.finish(column.name)
        check_options_suit(scores, request.levels)
        if request.indeterminate and not self.indeterminate_notes():
            warn(mention("No score holds a result of {indeterminate}; check its spelling."))
        for note in self.indeterminate_notes():
            warn(note)

    def indeterminate_notes(self) -> list[Message]:
        """After the last row."""
        note = "Indeterminate results of {name!r} are left out: {cases:,} with the condition and {controls:,} without."
        counts = {name: each.tolist() for name, each in self.n_indeterminate.items() if each.any()}
        return [mention(note, name=name, cases=cases, controls=controls) for name, (cases, controls) in counts.items()]


def header_of(request: Request, known: Sequence[str], piped: Any = None) -> list[str]:
    """The names in the header that holds the known ones, in the file's own order."""
    with readable(request.path):
        source = open_requested(request, known, piped)
        next(source.batches(whole=False), None)
    return [name.strip() for name in dict.fromkeys(source.names)]


def other_columns(request: Request, known: Sequence[str], piped: Any = None) -> list[str]:
    """All but the known ones, and any that have no name."""
    taken = {"", *map(fold, known)}
    return [name for name in header_of(request, known, piped) if fold(name) not in taken]


def read_figures(scan: Scan) -> tuple[list[Vector], list[Array]]:
    """A file without labels: the keys of `by`, and each score as a figure, which is never a limit or a grade.

    Where gaps are omitted, a row that has its keys stays with a figure of NaN, so that a result can name it.
    """
    request = scan.request
    numbers = {name: NumberColumn() for name in request.scores}
    keys = [GroupColumn(key) for key in request.by]
    figures = []
    codes = []
    for cells in scan.batches([*numbers, *request.by], whole=True):
        read = {f"value[{name!r}]": scan.read(name, column, cells) for name, column in numbers.items()}
        vectors = {f"by[{key.name!r}]": scan.read(key.name, key, cells) for key in keys}
        needed = vectors if request.omits_gaps else read | vectors
        kept = scan.keep(needed, scan.with_blank_rows(read | vectors), scan.start)
        figures.append([with_nan(figure)[kept.rows] for figure in read.values()])
        codes.append([vector.values[kept.rows] for vector in vectors.values()])
    scan.finish(numbers)
    if not scan.has_rows:
        raise InputError(
            mention("{path} has no complete row; it needs one for each model on each data set.", path=request.path)
        )
    vectors_of_keys = [key.vector(join(list(parts))) for key, parts in zip(keys, zip(*codes))]
    return vectors_of_keys, [join(list(parts)) for parts in zip(*figures)]


def _ends_of(model: Columns) -> Vector:
    return Vector("", np.array([model.scores.min(), model.scores.max()]), half=model.scale.half)


def _weighed(columns: Columns, kept: Kept) -> Columns:
    return columns._replace(weights=kept.weights, frequencies=kept.frequencies)


def _either(*flags: Array | None) -> Array | None:
    given = [each for each in flags if each is not None]
    return functools.reduce(np.logical_or, given) if given else None


def _weight_by_outcome(labels: Array, kept: Kept) -> Array:
    weights = np.zeros(len(labels), np.int64 if kept.weights is None else kept.weights.dtype)
    weights[kept.rows] = 1 if kept.weights is None else kept.weights
    return np.column_stack([weights * labels, weights * ~labels])


class Weighed(NamedTuple):
    cells: Cells
    """With nothing in the rows that are absent."""
    weighing: dict[str, Vector]
    absent: Array | None


def weighed_batches(
    scan: Scan, wanted: Sequence[str], weighing: Mapping[str, Column], whole: bool, takes_any_label: bool
) -> Iterator[Weighed]:
    """A row is absent if its label is ignored or it weighs nothing, so those are read first.

    Where the reader `takes_any_label`, nothing but a check here would show a slip in one that is to be ignored.
    """
    request = scan.request
    ignoring = _Ignoring(request.ignore)
    for cells in scan.batches(wanted, whole):
        with scan.locating(request.label, scan.start):
            ignored = ignoring.rows_among(cells[request.label])
        cells = emptied(cells, ignored)
        weights = {argument: scan.read(name, weighing[argument], cells) for argument, name in request.weighing.items()}
        absent = absent_rows(weights, ignored)
        yield Weighed(emptied(cells, absent if weights else None), weights, absent)
    if not scan.start:
        raise InputError(mention("{path} has no rows to evaluate: there is only the header.", path=request.path))
    if takes_any_label:
        ignoring.check_found()


class _Ignoring:
    """A label may hold a comma, so unlike the other lists of the commands, this one is never split."""

    def __init__(self, labels: Sequence[Any]) -> None:
        self._labels = labels
        self._parts = {label: re.split("[,，、]", str(label)) for label in labels}
        self._unseen = {*labels, *chain.from_iterable(self._parts.values())}

    def rows_among(self, cells: Any) -> Array | None:
        """If there are any."""
        if not self._labels:
            return None
        self._unseen = {each for each in self._unseen if not are_among(cells, [each]).any()}
        ignored = are_among(cells, self._labels)
        return ignored if ignored.any() else None

    def check_found(self) -> None:
        lacking = [label for label in self._labels if label in self._unseen]
        for label in lacking:
            if not self._unseen.issuperset(self._parts[label]):
                problem = "No row has the label {label!r}. To leave out several, repeat {ignore_index} for each."
                raise InputError(mention(problem, label=label))
        if lacking:
            advice = mention(" of {ignore_index}; check its spelling.")
            warn(Message(mention("No row has the label {ignore}", ignore=listing(lacking)), advice))


def joined_batches(batches: Sequence[Batch]) -> Batch:
    vectors = {
        argument: joined_vectors([batch.vectors[argument] for batch in batches]) for argument in batches[0].vectors
    }
    absent = _joined_flags([batch.absent for batch in batches], [batch.vectors["y_true"] for batch in batches])
    return Batch(vectors, absent)


def joined_vectors(parts: Sequence[Vector]) -> Vector:
    """One column's batches, in a type that holds them all. A batch of nothing but gaps has no say in that."""
    first = parts[0]
    missing = _joined_flags([part.missing for part in parts], parts)
    if all((part.values.dtype, part.half) == (first.values.dtype, first.half) for part in parts):
        return first._replace(values=join([part.values for part in parts]), missing=missing)
    filled = [part for part in parts if part.missing is None or not part.missing.all()] or [first]
    arrays, scales = zip(*(read_scores(part, "higher") for part in filled))
    scale = common_scale(scales, arrays)
    with np.errstate(invalid="ignore"):  # a gap may hold NaN
        values = join([part.values.astype(scale.dtype, copy=False) for part in parts])
    return Vector(first.name, values, missing, half=scale.half)


def _joined_flags(flags: Sequence[Array | None], parts: Sequence[Vector]) -> Array | None:
    """`None` stands for a batch in which no row is flagged."""
    if all(each is None for each in flags):
        return None
    return join([np.zeros(len(part.values), bool) if each is None else each for each, part in zip(flags, parts)])
