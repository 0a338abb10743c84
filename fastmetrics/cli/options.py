"""The options that commands share."""

import re
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TypeVar

from typer import Argument, Option

from fastmetrics.errors import InputError, check_choice, listing, mention
from fastmetrics.files.source import fold
from fastmetrics.inference.methods import METHODS

Value = TypeVar("Value")


class Way(StrEnum):
    HIGHER = "higher"
    LOWER = "lower"


class Language(StrEnum):
    EN = "en"
    ZH = "zh"


class Mean(StrEnum):
    MACRO = "macro"
    WEIGHTED = "weighted"
    MICRO = "micro"
    ROWS = "rows"


File = Annotated[
    Path,
    Argument(help="CSV, TSV, JSON, Parquet (file or folder), Arrow, xlsx, .npy, SPSS or Stata; - for standard input."),
]
OtherFiles = Annotated[
    list[Path] | None, Argument(metavar="file", help="More files; each is then one model, named by the file.")
]
Labels = Annotated[Path | None, Option(metavar="FILE", help="A file that holds the outcomes apart from the scores.")]
On = Annotated[
    list[str] | None,
    Option(metavar="COL", help="Join the files by this column of ids; repeat for several. [default: by position]"),
]
Where = Annotated[
    list[str] | None,
    Option(metavar="COL=VALUE", help="Keep only the rows that match. If repeated, all must match."),
]
Label = Annotated[str, Option(metavar="COL", help="The column of outcomes.")]
Score = Annotated[str, Option(metavar="COL", help="The column of scores.")]
Scores = Annotated[list[str], Option(metavar="COL", help="A column of scores; repeat for each.")]
CUTOFF_DEFAULT = "[default: 0.5 for scores within 0 to 1 and with --from-logits; otherwise none]"
Cutoff = Annotated[
    str | None,
    Option(metavar="T", help=f"A score or grade of T or more is positive (or less, if lower). {CUTOFF_DEFAULT}"),
]
Cutoffs = Annotated[
    list[str] | None, Option(metavar="T", help=f"A number or a grade: once, or once per --score. {CUTOFF_DEFAULT}")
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
Average = Annotated[
    Mean | None,
    Option(
        metavar="macro|weighted|micro",
        help="Average over classes. --score is then a column of predicted classes, or a pattern such as 'prob_*' for a "
        "column of scores per class. With --per: macro, weighted or rows.",
    ),
]
Classes = Annotated[
    list[str] | None,
    Option(metavar="A,B,C", help="The predicted classes that are averaged, or the class of each column of a pattern."),
]
Per = Annotated[
    str | None, Option(metavar="COL", help="Take each metric within each group of this column, such as the query.")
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
        help="For the intervals: robust, influence, delong, logit, wilson, exact, log, score, bootstrap, bca, or "
        "classic, which picks R's for each metric. A metric that it cannot serve gets robust. [default: robust]",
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
Ignore = Annotated[
    list[str] | None, Option(metavar="VALUE", help="Leave out the rows with this outcome, such as -1; may be repeated.")
]
FromLogits = Annotated[
    bool, Option("--from-logits", help="The scores are log odds. Thresholds are still probabilities.")
]
Levels = Annotated[
    list[str] | None,
    Option(
        metavar="A,B,C",
        help="The grades that a score holds, lowest first, such as low,medium,high; for one score, CT=none,mild.",
    ),
]
TestPositive = Annotated[
    list[str] | None, Option(metavar="A,B", help="The results of a qualitative test that are positive.")
]
TestNegative = Annotated[
    list[str] | None, Option(metavar="A,B", help="Those that are negative, if more than one result is not positive.")
]
Indeterminate = Annotated[
    list[str] | None,
    Option(
        metavar="A,B",
        help="Results that are neither positive nor negative; for one score, MRI=3. They are left out and counted.",
    ),
]
Missing = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="More words for a missing value, such as haemolysed; for one score, CRP=999."),
]
Unit = Annotated[str | None, Option(metavar="WORD", help="What the rows are, such as lesions. [default: people]")]
DeriveOn = Annotated[
    str | None,
    Option(metavar="VALUE", help="Choose the cut-offs in this group of --by alone, and apply them to the others."),
]
Combine = Annotated[
    list[str] | None,
    Option(
        metavar="series|parallel", help="Add the test that is positive if all are (series), or if any is (parallel)."
    ),
]
Seed = Annotated[int, Option(min=0, metavar="N", help="The seed for resampling.")]
MemoryLimit = Annotated[str | None, Option(metavar="SIZE", help="Spill to disk past this, such as 256MB; still exact.")]
MaxBins = Annotated[int | None, Option(metavar="N", help="Keep at most N bins of scores, and bound the AUC.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Lang = Annotated[Language, Option(help="English or Chinese.")]


def listed(texts: Sequence[str] | None) -> list[str]:
    """The items of an option such as --levels, between commas of any width. Each new text adds its own."""
    return [item.strip() for text in dict.fromkeys(texts or ()) for item in re.split("[,，、]", text)]


def listed_by_score(
    flag: str, texts: Sequence[str] | None, scores: Sequence[str]
) -> tuple[list[str], dict[str, list[str]]]:
    """The items for any score, and by score those that follow its name, as in CT=none,mild."""
    by_score: dict[str | None, list[str]] = {None: []}
    for text in texts or ():
        splits = [(text[: sign.start()].strip(), text[sign.end() :]) for sign in re.finditer("[=＝]", text)]
        named = [(score, items) for name, items in splits for score in scores if fold(score) == fold(name)]
        if not named and len(splits) == 1 and re.fullmatch("[^,，、<>!＜＞]+", splits[0][0]):
            found = {"flag": flag, "name": splits[0][0], "scores": listing(scores)}
            raise InputError(mention("{flag} names {name!r} before its =, which is none of {scores}.", **found))
        exact = [each for each in named if each in splits]
        score, items = (exact or named)[0] if named else (None, text)
        by_score.setdefault(score, []).append(items)
    return listed(by_score[None]), {score: listed(items) for score, items in by_score.items() if score is not None}


def per_score(flag: str, values: Sequence[Value] | None, scores: Sequence[str]) -> dict[str, Value]:
    """An option's value for each score, if it was given: once for all, or once for each in their order."""
    if not values:
        return {}
    if len(values) == 1:
        return dict.fromkeys(scores, values[0])
    if len(values) != len(scores):
        raise InputError(
            mention(
                "{flag} is given {count} times for {scores} --score; give it once, or once per --score in the "
                "same order.",
                flag=flag,
                count=len(values),
                scores=len(scores),
            )
        )
    return dict(zip(scores, values))


def check_method(method: str | None) -> None:
    """Before the file is read."""
    if method is not None:
        check_choice("--method", method, METHODS)
