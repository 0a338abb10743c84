"""What is to be read from a file, or from several that are joined."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from fastmetrics.data.lab_results import NUMBER
from fastmetrics.data.weights import WEIGHING
from fastmetrics.options import Options
from fastmetrics.typing import Direction


def is_number(word: str) -> bool:
    return re.fullmatch(NUMBER, word.strip()) is not None


class Place(NamedTuple):
    """Where a model's scores are."""

    path: Path
    column: str


@dataclass(frozen=True)
class Join:
    scores: Mapping[str, Place]
    """By their names in the request."""
    label: str
    """As the files name it, which may be how they name the scores too."""
    labels: Path | None
    on: Sequence[str]
    """The columns that together are the id. Without any, rows pair by position."""

    @property
    def paths(self) -> list[Path]:
        """The rows take the order of the first."""
        paths = list(dict.fromkeys(place.path for place in self.scores.values()))
        return paths if self.labels is None else [*paths, self.labels]


@dataclass(frozen=True)
class Request:
    path: Path
    label: str
    scores: Sequence[str]
    options: Options
    """Its `sample_weight` and `frequency` are the names of columns."""
    by: Sequence[str] = ()
    needs_keys: bool = False
    """Whether a gap in `by` counts as any other. If not, the row stays and is in no group."""
    cluster: str | None = None
    join: Join | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    no_header: bool = False
    rest: bool = False
    levels: Sequence[str] = ()
    """Grades in rising order, for the scores that hold them."""
    own_levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Those of one score alone, by its name."""
    test_positive: Sequence[str] = ()
    """The results of a qualitative test that are positive."""
    test_negative: Sequence[str] = ()
    indeterminate: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By score, the results that are neither positive nor negative."""
    missing: Sequence[str] = ()
    """More words for a missing value."""
    own_missing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    ignore: Sequence[Any] = ()
    """The labels whose rows are absent."""
    classes: Sequence[Any] = ()
    """As the user lists them."""
    where: Sequence[tuple[str, str]] = ()
    """Columns, each with the value that a row must have there."""
    takes_vectors: bool = False
    """Whether a column of lists is given as it is."""
    prefers_codes: bool = False
    """Whether the labelled scores of SPSS and Stata stay numbers, which a threshold that is a number then means."""
    folder_keys: Mapping[str, Any] = field(default_factory=dict)
    """The columns that the names of its folders give a file that is one of several."""

    @property
    def weighing(self) -> dict[str, str]:
        """The columns of weights and of frequencies, by argument."""
        return {argument: name for argument in WEIGHING if (name := getattr(self.options, argument)) is not None}

    @property
    def omits_gaps(self) -> bool:
        return self.options.nan_policy == "omit"

    def levels_of(self, score: str) -> Sequence[str]:
        return self.own_levels.get(score, self.levels)

    def missing_in(self, column: str) -> list[str]:
        """A code such as 9 is for the label and the scores. As a key or a weight it may well be a true one."""
        takes_codes = column in (self.label, *self.scores)
        return [
            *(word for word in self.missing if takes_codes or not is_number(word)),
            *self.own_missing.get(column, ()),
        ]

    def direction_of(self, score: str) -> Direction:
        given = self.options.direction
        direction: Direction = given.get(score, "higher") if isinstance(given, Mapping) else given
        return direction
