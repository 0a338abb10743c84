"""`fastmetrics evaluate`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Option

from fastmetrics.api.curves import evaluate_columns
from fastmetrics.api.files import evaluate_stream
from fastmetrics.api.groups import table_of_columns
from fastmetrics.api.studies import reported_intervals
from fastmetrics.cli import options, output
from fastmetrics.cli.hints import hint_if_backwards, hint_if_outside
from fastmetrics.cli.study import Study, read_scores
from fastmetrics.errors import InputError, listing, warn
from fastmetrics.inputs.columns import Columns
from fastmetrics.inputs.scores import read_number
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import read_metrics
from fastmetrics.results.display import Section
from fastmetrics.results.evaluations import Evaluation

if TYPE_CHECKING:
    from fastmetrics.inputs.files.reader import Reader

EXAMPLE = "evaluate study.csv --label status --score risk --positive ill --ci"
GROUP_METRICS = read_metrics(["roc_auc", "average_precision", "sensitivity", "specificity", "ppv", "npv"])


class Part(NamedTuple):
    """A part of the result, for JSON and for reading."""

    values: dict[str, Any]
    sections: list[Section]


def evaluate(
    study: Study,
    score: options.Score,
    threshold: options.Threshold = 0.5,
    metric: options.Metrics = None,
    by: options.By = None,
    ci: Annotated[bool, Option("--ci", help="Add 95% confidence intervals.")] = False,
    as_json: options.Json = False,
    memory_limit: options.MemoryLimit = None,
    max_bins: options.MaxBins = None,
    seed: options.Seed = 0,
    direction: options.Direction = options.Way.HIGHER,
) -> None:
    """Show the confusion matrix, the metrics and the best cut-points."""
    read_number(threshold, "--threshold")
    wanted = read_metrics(metric or ())
    streams = memory_limit is not None or max_bins is not None
    if streams and (ci or by):
        raise InputError("--ci and --by need all rows in memory; leave them out, or --memory-limit and --max-bins.")

    extras = []
    with study.opened([score], [direction], by or ()) as reader:
        if streams:
            result = _streamed(reader, wanted, threshold, max_bins, memory_limit)
        else:
            models = read_scores(reader)
            hint_if_outside({score: threshold}, models)
            with output.busy("Evaluating"):
                result = evaluate_columns(models[score], threshold, "warn", wanted)
            if ci:
                extras.append(_intervals(models[score], wanted, threshold, seed))
            if by:
                extras.append(_groups(models[score], wanted, threshold, by))

    parts = [_overall(result, score), *extras]
    if as_json:
        output.show_json({key: value for part in parts for key, value in part.values.items()})
    else:
        output.show([section for part in parts for section in part.sections])
    hint_if_backwards(result.roc_auc, score)


def _streamed(
    reader: "Reader", wanted: Mapping[str, Metric], threshold: float, max_bins: int | None, memory_limit: str | None
) -> Evaluation:
    from fastmetrics.inputs.files.reader import joined

    if max_bins is not None and memory_limit is not None:
        warn("--memory-limit has no effect beside --max-bins, whose bins bound the memory.")
    with output.busy(f"Streaming {reader.request.path.name}"):
        result = evaluate_stream(reader, threshold, max_bins, memory_limit, "warn", wanted)
    (score,) = reader.request.scores
    hint_if_outside({score: threshold}, {score: joined(reader.ends)})
    return result


def _overall(result: Evaluation, score: str) -> Part:
    overview, *rest = result._sections()
    named = overview._replace(title=f"{overview.title} of {score!r}")
    return Part({"score": score} | result.to_dict(), [named, *rest])


def _intervals(columns: Columns, wanted: Mapping[str, Metric], threshold: float, seed: int) -> Part:
    found = reported_intervals(columns, threshold, seed, output.shows_progress(), also=wanted.values())
    rows = [(name, each.estimate, each.low, each.high, each.method) for name, each in found.items()]
    section = Section("95% intervals", ("", "estimate", "low", "high", "method"), rows)
    return Part({"intervals": {name: each.to_dict() for name, each in found.items()}}, [section])


def _groups(columns: Columns, wanted: Mapping[str, Metric], threshold: float, by: list[str]) -> Part:
    """Rows that lack a key count in the overall result, and are left out only here."""
    assert columns.groups is not None
    lacking = columns.groups.missing
    grouped = columns if lacking is None else columns.take(~lacking)
    n_without_group = len(columns.labels) - len(grouped.labels)
    if not len(grouped.labels):
        raise InputError(f"No row has a value in {' and '.join(map(repr, by))}; choose another --by.")

    title = f"By group of {listing(by, len(by))}"
    if n_without_group:
        rows = "1 row" if n_without_group == 1 else f"{n_without_group:,} rows"
        title += f", leaving out {rows} with a missing group"
        warn(f"The groups leave out {rows} with a missing --by value, which the overall result includes.")
    table = table_of_columns(grouped, GROUP_METRICS | dict(wanted), threshold, "nan")
    values = {"by": by, "groups": table.to_pylist(), "n_without_group": n_without_group}
    return Part(values, [output.table_section(title, table, n_keys=len(by))])
