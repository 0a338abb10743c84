"""`fastmetrics table`."""

import math
import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from fastmetrics.analysis.measuring import curve_of
from fastmetrics.cli import options, output
from fastmetrics.cli.cutoffs import with_spelled_thresholds
from fastmetrics.cli.destinations import check_destination, writing
from fastmetrics.cli.notes import hint_if_backwards, noting_omitted
from fastmetrics.cli.prevalence import predictive_values, with_population
from fastmetrics.cli.study import Study, read_file
from fastmetrics.data.scores import Scale
from fastmetrics.errors import InputError, warn
from fastmetrics.metrics.spelling import read_cell_metric
from fastmetrics.results.attributes import STANDARD
from fastmetrics.results.curves import Curve
from fastmetrics.results.display import section_of_table, visible

if TYPE_CHECKING:
    import pyarrow as pa

FORMULA = re.compile(r"[=@]|[-+].*\w", re.DOTALL)
EXAMPLE = "table study.csv --label status --score risk --positive ill --step 0.05 -o table.csv"
SHOWN_METRICS = ("sensitivity", "specificity", "ppv", "npv", "accuracy", "f1", "youden")
MOST_SHOWN_ROWS = 2000
MOST_STEPS = 100_000
METRIC_HELP = "Add a column for a threshold metric, such as f2 or cost:fp=1,fn=5; may be repeated."


def table(
    study: Study,
    score: options.Score,
    step: Annotated[float | None, Option(help="The spacing of the thresholds. [default: every score]")] = None,
    metric: Annotated[list[str] | None, Option(metavar="M", help=METRIC_HELP)] = None,
    prevalence: options.Prevalence = None,
    destination: Annotated[Path | None, Option("--output", "-o", help="A .csv or .parquet to write.")] = None,
    direction: options.Direction = options.Way.HIGHER,
) -> None:
    """List the counts and metrics at each threshold. In a pipe, as CSV."""
    from pyarrow import csv, parquet

    spellings = dict.fromkeys([*with_population(metric, prevalence), *predictive_values(prevalence)])
    added = [read_cell_metric(each) for each in spellings]
    writers = {".csv": csv.write_csv, ".parquet": parquet.write_table}
    if destination is not None:
        if destination.suffix.lower() not in writers:
            raise InputError(f"The output {destination} must end in .csv or .parquet.")
        check_destination(destination, *study.inputs)
    reader = study.reader([score], [direction])
    with noting_omitted(reader.scan):
        columns = read_file(reader).rows
        curve = curve_of(columns, "warn")
    if step is not None and columns.scale.is_graded:
        raise InputError(f"--step spaces numbers, but {score!r} holds grades; leave it out to list each grade.")

    levels = None
    if step is not None:  # beyond a limit such as <0.5, the counts are unknown
        levels = [level for level in _steps_over(curve, step) if columns.scale.limit_hiding(level) is None]
    if any(each.needs_probabilities for each in added):
        levels = _below_certainty(curve.thresholds.tolist() if levels is None else levels)

    def rows(metrics: Iterable[Any], is_csv: bool = False) -> "pa.Table":
        scale = _as_spreadsheet_text(columns.scale) if is_csv else columns.scale
        return with_spelled_thresholds(curve.table(levels, [*metrics, *added]), scale)

    if destination is not None:
        write = writers[destination.suffix.lower()]
        with writing(destination) as file, output.busy("Writing"):
            write(rows(STANDARD, is_csv=write is csv.write_csv), file)
    elif not sys.stdout.isatty():
        csv.write_csv(rows(STANDARD, is_csv=True), sys.stdout.buffer)
    elif len(curve if levels is None else levels) > MOST_SHOWN_ROWS:
        raise InputError(f"The table has over {MOST_SHOWN_ROWS:,} rows; pass a wide --step, or write it with -o.")
    else:
        shown = rows(SHOWN_METRICS)
        output.show([section_of_table(f"Thresholds of {score!r}", shown, n_keys=1)], flag_for_all="-o")
    hint_if_backwards({score: curve.roc_auc})


def _as_spreadsheet_text(scale: Scale) -> Scale:
    """A grade that a spreadsheet would run as a formula gets an apostrophe."""
    words = tuple((score, visible(f"'{word}" if FORMULA.match(word) else word)) for score, word in scale.words)
    return replace(scale, words=words)


def _below_certainty(levels: list[float]) -> list[float]:
    """For a metric that reads the threshold as a risk, whose odds at 1 are infinite."""
    risks = [level for level in levels if level < 1]
    if len(risks) < len(levels):
        warn("The table leaves out thresholds of 1 or more, at whose odds a --metric has no value.")
    return risks


def _steps_over(curve: Curve, step: float) -> list[float]:
    """The multiples of `step` that span the scores, or 0 to 1 if they lie within that, as exact decimals."""
    finite = curve.thresholds[abs(curve.thresholds) < math.inf]
    if not len(finite) or 0 <= finite.min() <= finite.max() <= 1:
        low, high = 0.0, 1.0
    else:
        low, high = float(str(finite.min())), float(str(finite.max()))  # through text, a float32 0.1 stays 0.1
    if not 0 < step < math.inf or (high - low) / step > MOST_STEPS:
        raise InputError(
            f"--step is {step:g}; pass one above 0 that spans {low:g} to {high:g} in {MOST_STEPS:,} steps or fewer."
        )
    size = Decimal(repr(step))
    first = math.floor(Decimal(repr(low)) / size)
    last = math.ceil(Decimal(repr(high)) / size)
    return [float(index * size) for index in range(first, last + 1)]
