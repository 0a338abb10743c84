"""The options that commands share."""

import re
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TypeVar

from typer import Argument, Option

from fastmetrics.errors import InputError

Value = TypeVar("Value")


class Way(StrEnum):
    HIGHER = "higher"
    LOWER = "lower"


class Language(StrEnum):
    EN = "en"
    ZH = "zh"


File = Annotated[
    Path, Argument(help="CSV, TSV, JSON Lines, Parquet (file or folder), Arrow or xlsx; - for standard input.")
]
OtherFiles = Annotated[
    list[Path] | None, Argument(metavar="file", help="More files; each is then one model, named by the file.")
]
Labels = Annotated[Path | None, Option(metavar="FILE", help="A file that holds the outcomes apart from the scores.")]
On = Annotated[str | None, Option(metavar="COL", help="Join the files by this column of ids. [default: by position]")]
Label = Annotated[str, Option(metavar="COL", help="The column of outcomes.")]
Score = Annotated[str, Option(metavar="COL", help="The column of scores.")]
Scores = Annotated[list[str], Option(metavar="COL", help="A column of scores; repeat for each.")]
Cutoff = Annotated[
    str | None,
    Option(metavar="T", help="A score or grade of T or more is positive (or less, if lower). [default: 0.5]"),
]
Cutoffs = Annotated[
    list[str] | None, Option(metavar="T", help="A number or a grade: once, or once per --score. [default: 0.5]")
]
Positive = Annotated[str | None, Option(metavar="VALUE", help="The outcome that is positive, unless 1 or true.")]
Direction = Annotated[Way, Option(help="Which scores point to a positive.")]
Directions = Annotated[
    list[Way] | None,
    Option(
        metavar="higher|lower", help="Which scores point to a positive: once, or once per --score. [default: higher]"
    ),
]
By = Annotated[
    list[str] | None, Option(metavar="COL", help="Also evaluate each group of this column; may be repeated.")
]
Metrics = Annotated[
    list[str] | None,
    Option(metavar="M", help="Add a metric, such as eer or recall@fpr=0.01; may be repeated. See fastmetrics explain."),
]
Weight = Annotated[str | None, Option(metavar="COL", help="A column of weights.")]
Frequency = Annotated[str | None, Option(metavar="COL", help="A column of how many people each row stands for.")]
Cluster = Annotated[
    str | None, Option(metavar="COL", help="A column, such as the patient, whose rows are not independent.")
]
Method = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="For the intervals: robust, delong, logit, wilson, exact, log, score, bootstrap or bca. A metric that it "
        "cannot serve gets robust.",
    ),
]
Prevalence = Annotated[
    float | None, Option(metavar="P", help="Add PPV and NPV in a population with this prevalence, such as 0.02.")
]
DropMissing = Annotated[
    bool, Option("--drop-missing", help="Leave out rows with a missing value; summary and plot always do.")
]
Encoding = Annotated[str, Option(metavar="NAME", help="The text's encoding, such as gbk or utf-16.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet, by name or number.")]
NoHeader = Annotated[bool, Option("--no-header", help="The file has no header; its columns are named 1, 2, ...")]
Rest = Annotated[bool, Option("--rest", help="Take every outcome but --positive as negative.")]
Levels = Annotated[
    str | None, Option(metavar="A,B,C", help="The grades that a score holds, lowest first, such as low,medium,high.")
]
TestPositive = Annotated[
    str | None, Option(metavar="A,B", help="The results of a qualitative test that are positive; others are negative.")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="The seed for resampling.")]
MemoryLimit = Annotated[str | None, Option(metavar="SIZE", help="Spill to disk past this, such as 256MB; still exact.")]
MaxBins = Annotated[int | None, Option(metavar="N", help="Keep at most N bins of scores, and bound the AUC.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Lang = Annotated[Language, Option(help="English or Chinese.")]


def listed(text: str | None) -> list[str]:
    """The items of an option such as --levels, between commas of any width."""
    return [] if text is None else [item.strip() for item in re.split("[,，、]", text)]


def per_score(flag: str, values: Sequence[Value] | None, scores: Sequence[str]) -> dict[str, Value]:
    """An option's value for each score, if it was given: once for all, or once for each in their order."""
    if not values:
        return {}
    if len(values) == 1:
        return dict.fromkeys(scores, values[0])
    if len(values) != len(scores):
        raise InputError(
            f"{flag} is given {len(values)} times for {len(scores)} --score; give it once, or once per --score in the "
            "same order."
        )
    return dict(zip(scores, values))
