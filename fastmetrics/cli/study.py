"""The files that a command reads, and the options that say how."""

import os
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastmetrics.cli import options, output
from fastmetrics.cli.destinations import check_standard_output
from fastmetrics.data.cohorts import Cohort
from fastmetrics.data.columns import Columns
from fastmetrics.data.reading import Data
from fastmetrics.errors import InputError, listing, mention
from fastmetrics.files.request import Join, Place, Request, is_number
from fastmetrics.files.source import fold
from fastmetrics.inference.plans import Plan
from fastmetrics.metrics.metric import Metric
from fastmetrics.options import Options

if TYPE_CHECKING:
    from fastmetrics.files.reader import Reader

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".lz4")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How a file is read. Each field, here or in a subclass, is an option of a command whose `study` has that class."""

    positive: options.Positive = None
    weight: options.Weight = None
    frequency: options.Frequency = None
    where: options.Where = None
    drop_missing: options.DropMissing = False
    encoding: options.Encoding = "utf-8"
    sheet: options.Sheet = None
    no_header: options.NoHeader = False
    rest: options.Rest = False
    ignore: options.Ignore = None
    from_logits: options.FromLogits = False
    levels: options.Levels = None
    test_positive: options.TestPositive = None
    test_negative: options.TestNegative = None
    indeterminate: options.Indeterminate = None
    missing: options.Missing = None

    def request(self, file: Path, label: str, scores: Sequence[str], ways: Sequence[options.Way] | None) -> Request:
        directions = {name: str(way) for name, way in options.per_score("--direction", ways, scores).items()}
        usual = Options(
            pos_label=self.positive,
            direction=directions,
            from_logits=self.from_logits,
            sample_weight=self.weight,
            frequency=self.frequency,
            nan_policy="omit" if self.drop_missing else "raise",
        )
        levels, own_levels = options.listed_by_score("--levels", self.levels, scores)
        missing, own_missing = options.listed_by_score("--missing", self.missing, [*scores, label])
        return Request(
            file,
            label,
            scores,
            usual,
            encoding=self.encoding,
            sheet=self.sheet,
            no_header=self.no_header,
            rest=self.rest,
            ignore=self.ignore or (),
            where=list(map(_condition_of, self.where or ())),
            levels=levels,
            own_levels=own_levels,
            test_positive=options.listed(self.test_positive),
            test_negative=options.listed(self.test_negative),
            indeterminate=self._indeterminate_of(scores),
            missing=missing,
            own_missing=own_missing,
        )

    def _indeterminate_of(self, scores: Sequence[str]) -> dict[str, list[str]]:
        of_all, own = options.listed_by_score("--indeterminate", self.indeterminate, scores)
        if len(scores) > 1 and (numbers := list(filter(is_number, of_all))):
            raise InputError(
                mention(
                    "--indeterminate holds the number {number}, which may be a measurement of another score; say "
                    "whose it is, as in --indeterminate {example}.",
                    number=numbers[0],
                    example=shlex.quote(f"{scores[0]}={numbers[0]}"),
                )
            )
        return {score: words for score in scores if (words := [*of_all, *own.get(score, ())])}


@dataclass(frozen=True)
class Study(Reading):
    """For a command that reads labels and scores."""

    file: options.File
    label: options.Label
    labels: options.Labels = None
    on: options.On = None

    @property
    def inputs(self) -> list[Path]:
        """Every file that is read, and that no output may replace."""
        return [self.file] if self.labels is None else [self.file, self.labels]

    def reader(
        self,
        scores: Sequence[str],
        ways: Sequence[options.Way] | None,
        by: Sequence[str] = (),
        cluster: str | None = None,
    ) -> "Reader":
        from fastmetrics.files.reader import Reader

        return Reader(self._request(dict(zip(scores, self._score_columns(scores))), scores, ways, by, cluster))

    def _request(
        self,
        places: Mapping[str, Place],
        scores: Sequence[str],
        ways: Sequence[options.Way] | None,
        by: Sequence[str],
        cluster: str | None,
    ) -> Request:
        """`places` are the columns of the `scores`, by the names that they get in the request."""
        _check_distinct("--score", scores)
        _check_distinct("--by", by)
        _check_distinct("--on", self.on or ())
        check_standard_output(*self.inputs)
        request = replace(
            self.request(self.file, self.label, scores, ways), scores=list(places), by=by, cluster=cluster
        )
        if len(self.inputs) > 1:
            return self._as_joined(request, places)
        if self.on:
            raise InputError("--on joins files, and there is only one; add --labels FILE, or leave it out.")
        return request

    def with_patterns(
        self,
        scores: Sequence[str],
        ways: Sequence[options.Way] | None,
        by: Sequence[str],
        cluster: str | None,
        per: str | None,
    ) -> tuple[Request, dict[str, str | dict[str, str]], Any]:
        """The request where a score may be a pattern, each score's columns in it, and what a pipe has given."""
        from fastmetrics.files.averaged import columns_fitting
        from fastmetrics.files.formats import piped_bytes, readable

        is_joined = len(self.inputs) > 1
        with readable(self.file):
            piped = None if is_joined else piped_bytes(self.file)
        others = {
            fold(name) for name in (self.label, self.weight, self.frequency, cluster, *by, *(self.on or ())) if name
        }
        places: dict[str, Place] = {}
        models: dict[str, str | dict[str, str]] = {}
        for score, place in zip(scores, self._score_columns(scores)):
            if "*" not in place.column or per is not None:
                places[score], models[score] = place, score
                continue
            if is_joined and (str(place.path) == "-" or place.path.is_fifo()):
                raise InputError(
                    "A pattern needs a file's header first, and a pipe is read only once; save it as a file."
                )
            fitting = columns_fitting(place.column, self.request(place.path, self.label, [], None), piped)
            own = {
                column: f"{score}: {column}" if is_joined else column
                for column in fitting
                if fold(column) not in others
            }
            if len(own) < 2:
                raise InputError(
                    mention(
                        "{column!r} fits {own}; it needs a column for each class.",
                        column=place.column,
                        own=listing(own) or "no scores",
                    )
                )
            places |= {name: Place(place.path, column) for column, name in own.items()}
            models[score] = own
        return self._request(places, scores, ways, by, cluster), models, piped

    @contextmanager
    def on_own_rows(
        self,
        scores: Sequence[str],
        ways: Sequence[options.Way] | None,
        by: Sequence[str] = (),
        cluster: str | None = None,
    ) -> Iterator[Cohort]:
        """Each score on its own complete rows, for a command that needs no --drop-missing and counts them itself."""
        reader = replace(self, drop_missing=True).reader(scores, ways, by, cluster)
        try:
            yield read_cohort(reader)
        except InputError as error:
            if reader.scan.n_omitted:  # the scan's own sentence would name a flag that was not given
                error._add_context(
                    after=mention(" Rows omitted for a missing value: {n_omitted:,}.", n_omitted=reader.scan.n_omitted)
                )
            raise

    def _score_columns(self, scores: Sequence[str]) -> list[Place]:
        return [Place(self.file, column) for column in scores]

    def _as_joined(self, request: Request, places: Mapping[str, Place]) -> Request:
        """The joined table is named after all its files, and no two of its columns may share a name."""
        join = Join(places, self.label, self.labels, self.on or ())
        if self.labels is not None and self.label in request.scores:
            request = replace(request, label=f"{self.label} of {self.labels.name}")
        return replace(request, path=Path(" + ".join(path.name for path in self.inputs)), join=join)


@dataclass(frozen=True)
class Models(Study):
    """For a command that takes several models: the `--score` columns of one file, or one file each."""

    other_files: options.OtherFiles = None

    @property
    def files(self) -> list[Path]:
        return [self.file, *(self.other_files or ())]

    @property
    def inputs(self) -> list[Path]:
        return self.files if self.labels is None else [*self.files, self.labels]

    def named(self, score: Sequence[str], *keys: str | None) -> tuple["Models", list[str]]:
        """The study to open, and its models' names, which stand for the scores from here on. No name is a key's."""
        if not self.other_files:
            return self, list(score)
        if len(score) not in (1, len(self.files)):
            raise InputError(
                mention(
                    "--score is given {count} times for {files} files; give it once, or once per file in the "
                    "same order.",
                    count=len(score),
                    files=len(self.files),
                )
            )
        columns = list(score) * len(self.files) if len(score) == 1 else list(score)
        names = model_names(self.files, taken={self.label, self.weight, self.frequency, *keys})
        return _FilePerModel(**vars(self), columns=columns), names

    def model_called(self, name: str | None, models: Sequence[str]) -> str | None:
        """The model that `--baseline` means, by its own name, its file's or its path. Any other name is kept."""
        if name is None or name in models or not self.other_files:
            return name
        meant = [model for model, file in zip(models, self.files) if is_named(file, name)]
        return meant[0] if len(meant) == 1 else name


@dataclass(frozen=True)
class _FilePerModel(Models):
    columns: Sequence[str] = ()
    """Each file's column of scores."""

    def _score_columns(self, scores: Sequence[str]) -> list[Place]:
        return list(map(Place, self.files, self.columns))


def read_file(reader: "Reader") -> Data:
    with _reading(reader):
        return reader.read()


def read_cohort(reader: "Reader") -> Cohort:
    with _reading(reader):
        return reader.read_cohort()


def _reading(reader: "Reader") -> Any:
    return output.busy(f"Reading {reader.request.path.name}")


@contextmanager
def file_within(
    memory_limit: str | None, reader: "Reader", metrics: Mapping[str, Metric], plan: Plan | None
) -> Iterator[Mapping[str, Columns]]:
    """Each score's rows, which are held if they pass the limit."""
    if memory_limit is None:
        yield read_file(reader).models
        return
    from fastmetrics.analysis.holding import Inquiry, read_file_within

    inquiry = Inquiry(metrics, plan, is_paired=len(reader.request.scores) > 1)
    with ExitStack() as held:
        with _reading(reader):
            models = held.enter_context(read_file_within(memory_limit, inquiry, reader))
        yield models


def _condition_of(text: str) -> tuple[str, str]:
    column, equals, value = text.replace("＝", "=", "=" not in text).partition("=")
    if not (equals and column.strip()) or column.endswith(("!", "<", ">")) or value.startswith("="):
        raise InputError(
            mention("--where is {text!r}; write a column, one = and a value, as in --where site=north.", text=text)
        )
    return column.strip(), value


def _check_distinct(flag: str, names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        raise InputError(mention("A {flag} is given twice; name each column once.", flag=flag))


def model_names(files: Sequence[Path], taken: Collection[str | None]) -> list[str]:
    """Each file's stem, or as much more of its path as tells it from the other files and the `taken` column names."""
    choices = [_names_of(file, files, taken) for file in files]
    while True:
        names = [candidates[0] for candidates in choices]
        uses = Counter([*names, *taken])
        clashing = [candidates for candidates in choices if uses[candidates[0]] > 1]
        if not clashing:
            return names
        if all(len(candidates) == 1 for candidates in clashing):
            raise InputError(
                mention("The file {clashing} is given twice; give each model's file once.", clashing=clashing[0][0])
            )
        for candidates in clashing:
            if len(candidates) > 1:
                del candidates[0]


def _names_of(file: Path, files: Sequence[Path], taken: Collection[str | None]) -> list[str]:
    """From the shortest to the whole path."""
    if str(file) == "-":
        return ["stdin", "-"]
    path = Path(os.path.abspath(file))
    unpacked = path.with_suffix("") if path.suffix.lower() in COMPRESSION_SUFFIXES else path
    stem = path.name if path.is_dir() else unpacked.stem
    has_namesake_beside = sum(each.absolute().with_suffix("") == path.with_suffix("") for each in files) > 1
    last = path.name if has_namesake_beside or stem in taken else stem
    folders = path.parent.parts[1:]
    longer = ["/".join([*folders[start:], last]) for start in reversed(range(len(folders)))]
    return [last, *longer, str(path)]


def is_named(file: Path, name: str) -> bool:
    """Whether this is the file's own name, with or without its suffix, or a path to it."""
    return name in (file.name, file.stem) or Path(name).resolve() == file.resolve()
