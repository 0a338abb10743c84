"""The options that commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Way(StrEnum):
    HIGHER = "higher"
    LOWER = "lower"


class Language(StrEnum):
    EN = "en"
    ZH = "zh"


File = Annotated[Path, Argument(help="CSV, TSV, Parquet (file or folder), Arrow or xlsx; - for standard input.")]
Label = Annotated[str, Option(metavar="COL", help="The column of outcomes.")]
Score = Annotated[str, Option(metavar="COL", help="The column of scores.")]
Scores = Annotated[list[str], Option(metavar="COL", help="A column of scores; repeat for each.")]
Threshold = Annotated[float, Option(metavar="T", help="A score of T or more is positive (or less, if lower).")]
Positive = Annotated[str | None, Option(metavar="VALUE", help="The outcome that is positive, unless 1 or true.")]
Direction = Annotated[Way, Option(help="Which scores point to a positive.")]
Weight = Annotated[str | None, Option(metavar="COL", help="A column of weights.")]
DropMissing = Annotated[bool, Option("--drop-missing", help="Leave out rows with a missing value.")]
Encoding = Annotated[str, Option(metavar="NAME", help="The text's encoding, such as gbk or utf-16.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet, by name or number.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="The seed for resampling.")]
MemoryLimit = Annotated[str | None, Option(metavar="SIZE", help="Spill to disk past this, such as 256MB; still exact.")]
MaxBins = Annotated[int | None, Option(metavar="N", help="Keep at most N bins of scores, and bound the AUC.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Lang = Annotated[Language, Option(help="English or Chinese.")]
