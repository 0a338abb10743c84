"""The files that a command reads, and the options that say how."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fastmetrics.cli import options, output
from fastmetrics.cli.destinations import check_standard_output
from fastmetrics.cli.model_files import is_named, model_names
from fastmetrics.cli.notes import note_omitted
from fastmetrics.data.columns import Columns
from fastmetrics.errors import InputError, warn
from fastmetrics.typing import Direction

if TYPE_CHECKING:
    from fastmetrics.files.joins import Join
    from fastmetrics.files.markers import Markers
    from fastmetrics.files.reader import Reader, Request


@dataclass(frozen=True)
class Study:
    """Each field is an option of every command that has a parameter `study`."""

    file: options.File
    label: options.Label
    positive: options.Positive = None
    labels: options.Labels = None
    on: options.On = None
    weight: options.Weight = None
    frequency: options.Frequency = None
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

    @property
    def inputs(self) -> list[Path]:
        """Every file that is read, and that no output may replace."""
        return [self.file] if self.labels is None else [self.file, self.labels]

    @contextmanager
    def opened(
        self,
        scores: Sequence[str],
        ways: Sequence[options.Way] | None,
        by: Sequence[str] = (),
        cluster: str | None = None,
    ) -> Iterator["Reader"]:
        """A reader of these columns. However the work inside ends, the rows that were left out are mentioned."""
        from fastmetrics.cli.clusters import ClusteredReader
        from fastmetrics.files.joins import JoinedSource
        from fastmetrics.files.reader import Opener, Reader, Request, open_requested

        _check_distinct("--score", scores)
        _check_distinct("--by", by)
        check_standard_output(*self.inputs)
        given = options.per_score("--direction", ways, scores)
        directions: list[Direction] = ["lower" if given.get(name) == "lower" else "higher" for name in scores]
        request = Request(
            self.file,
            self.label,
            scores,
            weight=self.weight,
            frequency=self.frequency,
            by=by,
            pos_label=self.positive,
            direction=directions,
            nan_policy="omit" if self.drop_missing else "raise",
            encoding=self.encoding,
            sheet=self.sheet,
            no_header=self.no_header,
            rest=self.rest,
            ignore=self.ignore or (),
            from_logits=self.from_logits,
            levels=options.listed(self.levels),
            test_positive=options.listed(self.test_positive),
            test_negative=options.listed(self.test_negative),
        )
        opener: Opener = open_requested
        spools = ExitStack()
        if len(self.inputs) > 1:
            opener = partial(JoinedSource, self._join(scores), spools)
            request = self._as_joined(request)
        elif self.on is not None:
            raise InputError("--on joins files, and there is only one; add --labels FILE, or leave it out.")
        reader = Reader(request, opener) if cluster is None else ClusteredReader(request, cluster, opener)
        with spools, reader.mentioning_omitted():
            yield reader
        if reader.n_omitted > reader.n_mentioned:
            warn(reader.omission())

    @contextmanager
    def opened_with_gaps(
        self,
        scores: Sequence[str],
        ways: Sequence[options.Way] | None,
        by: Sequence[str] = (),
        cluster: str | None = None,
    ) -> Iterator["Markers"]:
        """Each score on its own complete rows, for a command that needs no --drop-missing and counts them itself."""
        with replace(self, drop_missing=True).opened(scores, ways, by, cluster) as reader:
            try:
                with output.busy(f"Reading {self.file.name}"):
                    markers = reader.each()
                yield markers
            except InputError as error:
                if reader.n_omitted:
                    error.add_context(after=f" Rows omitted for a missing value: {reader.n_omitted:,}.")
                raise
            finally:
                reader.n_omitted = 0  # the reader's own mention would name a flag that was not given

    def _score_columns(self, scores: Sequence[str]) -> list[tuple[Path, str]]:
        return [(self.file, column) for column in scores]

    def _join(self, scores: Sequence[str]) -> "Join":
        from fastmetrics.files.joins import Join, Place

        places = {name: Place(*place) for name, place in zip(scores, self._score_columns(scores))}
        return Join(places, self.label, self.labels, self.on)

    def _as_joined(self, request: "Request") -> "Request":
        """The joined table is named after all its files, and no two of its columns may share a name."""
        if self.labels is not None and self.label in request.scores:
            request = replace(request, label=f"{self.label} of {self.labels.name}")
        return replace(request, path=Path(" + ".join(path.name for path in self.inputs)))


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
                f"--score is given {len(score)} times for {len(self.files)} files; give it once, or once per file in "
                "the same order."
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

    def _score_columns(self, scores: Sequence[str]) -> list[tuple[Path, str]]:
        return list(zip(self.files, self.columns))


def read_scores(reader: "Reader") -> dict[str, Columns]:
    """All rows, by the name of the score."""
    with output.busy(f"Reading {reader.request.path.name}"):
        return dict(zip(reader.request.scores, reader.whole()))


def read_each(reader: "Reader") -> "Markers":
    """A `dict[str, Columns]`: each score on its own complete rows, with its own `n_omitted`.

    Its method `common(names)` gives any of the scores on the rows that they share, as another such dict. Rows without
    a label are omitted for all. A gap is an error without --drop-missing.
    """
    from fastmetrics.files.reader import MissingValueError

    try:
        with output.busy(f"Reading {reader.request.path.name}"):
            markers = reader.each()
    except MissingValueError as error:
        error.add_context(after=" Each score then uses its own complete rows, as summary and plot do unasked.")
        raise
    note_omitted(markers)
    reader.n_mentioned = reader.n_omitted
    return markers


def _check_distinct(flag: str, names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        raise InputError(f"A {flag} is given twice; name each column once.")
