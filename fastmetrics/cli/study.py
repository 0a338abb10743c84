"""The file that a command reads, and the options that say how."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fastmetrics.cli import options, output
from fastmetrics.cli.destinations import check_standard_output
from fastmetrics.errors import InputError, warn
from fastmetrics.inputs.columns import Columns
from fastmetrics.typing import Direction

if TYPE_CHECKING:
    from fastmetrics.inputs.files.reader import Reader


@dataclass(frozen=True)
class Study:
    """Each field is an option of every command that has a parameter `study`."""

    file: options.File
    label: options.Label
    positive: options.Positive = None
    weight: options.Weight = None
    frequency: options.Frequency = None
    drop_missing: options.DropMissing = False
    encoding: options.Encoding = "utf-8"
    sheet: options.Sheet = None
    no_header: options.NoHeader = False
    rest: options.Rest = False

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
        from fastmetrics.inputs.files.reader import Reader, Request

        _check_distinct("--score", scores)
        _check_distinct("--by", by)
        check_standard_output(self.file)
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
        )
        reader = Reader(request) if cluster is None else ClusteredReader(request, cluster)
        with reader.mentioning_omitted():
            yield reader
        if reader.n_omitted:
            warn(reader.omission())


def read_scores(reader: "Reader") -> dict[str, Columns]:
    """All rows, by the name of the score."""
    with output.busy(f"Reading {reader.request.path.name}"):
        return dict(zip(reader.request.scores, reader.whole()))


def _check_distinct(flag: str, names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        raise InputError(f"A {flag} is given twice; name each column once.")
