"""The commands."""

import io
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import fastmetrics
from fastmetrics.api.curves import curve_of_columns, evaluate_columns
from fastmetrics.api.studies import compare_models
from fastmetrics.cli import evaluating, options, output
from fastmetrics.cli.explanations import explanation
from fastmetrics.errors import InputError
from fastmetrics.inputs.columns import Columns
from fastmetrics.inputs.scores import read_number
from fastmetrics.metrics.catalog import find

if TYPE_CHECKING:
    from fastmetrics.inputs.files.reader import Request

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, no_args_is_help=True, rich_markup_mode=None)

SHOWN_METRICS = ("sensitivity", "specificity", "ppv", "npv", "accuracy", "f1", "youden")
MOST_SHOWN_ROWS, MOST_REPORTED_SCORES = 2000, 10


def _example(command: str) -> str:
    return f"\b\nExample:\n  fastmetrics {command}"


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fastmetrics {fastmetrics.__version__}")
        raise typer.Exit


@app.callback(epilog=_example("evaluate study.csv --label status --score risk --positive ill"))
def overview(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Judge a binary classifier or a diagnostic test from a file of outcomes and scores."""


def _request(context: typer.Context) -> "Request":
    """What the options that every command shares say about the file."""
    from fastmetrics.inputs.files.reader import Request

    given = context.params
    scores = [given["score"]] if isinstance(given["score"], str) else list(given["score"])
    if len(set(scores)) < len(scores):
        raise InputError("A --score is given twice; name each column once.")
    if given.get("threshold") is not None:
        read_number(given["threshold"], "--threshold")
    if given.get("destination") is not None:
        output.check_destination(Path(given["destination"]), Path(given["file"]))
    return Request(
        *(Path(given["file"]), given["label"], scores),
        weight=given["weight"],
        by=given.get("by"),
        pos_label=given["positive"],
        direction="higher" if given["direction"] == "higher" else "lower",
        nan_policy="omit" if given["drop_missing"] else "raise",
        encoding=given["encoding"],
        sheet=given["sheet"],
    )


def _read(request: "Request", threshold: float | None = None) -> dict[str, Columns]:
    from fastmetrics.inputs.files.reader import read_whole

    with output.busy(f"Reading {request.path.name}"):
        models = dict(zip(request.scores, read_whole(request)))
    if threshold is not None:
        for name, columns in models.items():
            evaluating.hint_if_outside(threshold, columns, name)
    return models


@app.command(epilog=_example("evaluate study.csv --label status --score risk --positive ill --ci"))
def evaluate(
    context: typer.Context,
    file: options.File,
    label: options.Label,
    score: options.Score,
    threshold: options.Threshold = 0.5,
    by: Annotated[str | None, typer.Option(metavar="COL", help="Also evaluate each group of this column.")] = None,
    ci: Annotated[bool, typer.Option("--ci", help="Add 95% confidence intervals.")] = False,
    as_json: options.Json = False,
    memory_limit: options.MemoryLimit = None,
    max_bins: options.MaxBins = None,
    seed: options.Seed = 0,
    positive: options.Positive = None,
    direction: options.Direction = options.Way.HIGHER,
    weight: options.Weight = None,
    drop_missing: options.DropMissing = False,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """Show the confusion matrix, the metrics and the best cut-points."""
    with output.plain_messages():
        request = _request(context)
        if memory_limit is None and max_bins is None:
            columns = _read(request, threshold)[score]
            with output.busy("Evaluating"):
                result = evaluate_columns(columns, threshold, "warn")
            values, sections = evaluating.extras(columns, threshold, ci, seed)
        elif ci or by is not None:
            raise InputError("--ci and --by need all rows in memory; leave them out, or --memory-limit and --max-bins.")
        else:
            with output.busy(f"Streaming {file.name}"):
                result, values, sections = evaluating.streamed(request, threshold, max_bins, memory_limit), {}, []
        if as_json:
            output.show_json(result.to_dict() | values)
        else:
            output.show(result._sections() + sections)
        evaluating.hint_if_backwards(result.roc_auc, score)


@app.command(epilog=_example("table study.csv --label status --score risk --positive ill --step 0.05 -o table.csv"))
def table(
    context: typer.Context,
    file: options.File,
    label: options.Label,
    score: options.Score,
    step: Annotated[float | None, typer.Option(help="The spacing of the thresholds. [default: every score]")] = None,
    destination: Annotated[Path | None, typer.Option("--output", "-o", help="A .csv or .parquet to write.")] = None,
    positive: options.Positive = None,
    direction: options.Direction = options.Way.HIGHER,
    weight: options.Weight = None,
    drop_missing: options.DropMissing = False,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """List the counts and metrics at each threshold. In a pipe, as CSV."""
    from pyarrow import csv, parquet

    with output.plain_messages():
        if destination and destination.suffix.lower() not in (".csv", ".parquet"):
            raise InputError(f"The output {destination} must end in .csv or .parquet.")
        curve = curve_of_columns(_read(_request(context))[score], "warn")
        levels = None if step is None else evaluating.steps_over(curve, step)
        if destination:
            with output.writing(destination) as opened, output.busy("Writing"):
                (csv.write_csv if destination.suffix.lower() == ".csv" else parquet.write_table)(
                    curve.table(levels), opened
                )
        elif not sys.stdout.isatty():
            csv.write_csv(curve.table(levels), sys.stdout.buffer)
        elif len(levels or curve) > MOST_SHOWN_ROWS:
            raise InputError(f"The table has over {MOST_SHOWN_ROWS:,} rows; pass a wide --step, or write it with -o.")
        else:
            section = evaluating.table_section("", curve.table(levels, SHOWN_METRICS))
            output.show([section._replace(rows=[(repr(row[0]), *row[1:]) for row in section.rows])])
        if curve.n_omitted:
            output.note(f"Note: {curve.n_omitted:,} rows with a missing value were omitted.")
        evaluating.hint_if_backwards(curve.roc_auc, score)


@app.command(epilog=_example("compare study.csv --label status --score old --score new --positive ill"))
def compare(
    context: typer.Context,
    file: options.File,
    label: options.Label,
    score: options.Scores,
    metric: Annotated[str, typer.Option(metavar="NAME", help="See fastmetrics explain.")] = "roc_auc",
    threshold: options.Threshold = 0.5,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    positive: options.Positive = None,
    direction: options.Direction = options.Way.HIGHER,
    weight: options.Weight = None,
    drop_missing: options.DropMissing = False,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """Rank several scores on the same rows, and test their differences."""
    with output.plain_messages():
        if len(score) < 2:
            raise InputError("compare needs two scores or more; repeat --score.")
        models = _read(_request(context), threshold if find(metric).formula else None)
        result = compare_models(models, metric, threshold, seed, sys.stderr.isatty())
        if as_json:
            output.show_json(result.to_dict())
        else:
            output.show(result._sections())
        for row in result.to_dict()["models"] if metric == "roc_auc" else ():
            evaluating.hint_if_backwards(row["estimate"], row["model"])


@app.command(epilog=_example("report study.csv --label status --score risk --positive ill -o report.html --lang zh"))
def report(
    context: typer.Context,
    file: options.File,
    label: options.Label,
    score: options.Scores,
    destination: Annotated[Path, typer.Option("--output", "-o", help="The HTML file to write.")],
    threshold: Annotated[
        float | None, typer.Option(metavar="T", help="[default: 0.5 for scores in [0, 1], else Youden's best]")
    ] = None,
    lang: options.Lang = options.Language.EN,
    seed: options.Seed = 0,
    positive: options.Positive = None,
    direction: options.Direction = options.Way.HIGHER,
    weight: options.Weight = None,
    drop_missing: options.DropMissing = False,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """Write a self-contained HTML report in plain words."""
    with output.plain_messages():
        from fastmetrics.report.page import render

        if len(score) > MOST_REPORTED_SCORES:
            raise InputError(f"A report holds up to {MOST_REPORTED_SCORES} scores; use compare for more.")
        request = _request(context)
        page = render(request, _read(request, threshold), threshold, lang.value, seed, sys.stderr.isatty())
        with output.writing(destination) as opened:
            opened.write(page.encode(errors="replace"))


@app.command(epilog=_example("explain ppv --lang zh"))
def explain(
    metric: Annotated[str | None, typer.Argument(help="Any name of a metric. [default: all]")] = None,
    lang: options.Lang = options.Language.EN,
) -> None:
    """Say what a metric means, with its formula, other names and relations."""
    with output.plain_messages():
        print(explanation(metric, lang.value))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console can show Chinese
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a spill or a half-written file is removed
    app(prog_name="fastmetrics")
