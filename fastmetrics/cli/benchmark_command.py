"""`fastmetrics benchmark`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fastmetrics.analysis.benchmarks import benchmark_of, metric_of_figures
from fastmetrics.analysis.runs import (
    Runs,
    check_models,
    models_among,
    one_under_another,
    runs_of_figures,
    runs_of_predictions,
)
from fastmetrics.cli import options, output
from fastmetrics.cli.cutoffs import read_cutoff
from fastmetrics.cli.destinations import check_destination, check_standard_output, writing
from fastmetrics.cli.notes import hint_if_outside, noting_omitted
from fastmetrics.cli.paper_output import check_table_destination
from fastmetrics.cli.study import Reading, read_file
from fastmetrics.data.groups import as_column
from fastmetrics.data.reading import Data
from fastmetrics.data.thresholds import threshold_for
from fastmetrics.errors import InputError, listing, warn
from fastmetrics.files.request import Request
from fastmetrics.metrics.metric import Metric, needing_threshold
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.present.describe import describe
from fastmetrics.present.showing import format_of, write_table
from fastmetrics.results.benchmarks import Benchmark
from fastmetrics.typing import ModelName, OnUndefined

EXAMPLE = "benchmark results.csv --model model --dataset task --run seed --value roc_auc -o table.tex"
ROLES = ("dataset", "model", "run")
"""What the keys of the request are, in their order."""
PLOT_SUFFIXES = (".png", ".pdf", ".svg")
PLOT_DPI = 300
WIDE_ADVICE = " Without --model and --value, each of --models is a column of figures, and by default all others are."
MODELS_HELP = "Without --model: a column of figures for each model. [default: all other columns]"
METRIC_HELP = "Any metric; with --value, what the values are. [default: roc_auc]"
BETTER_HELP = "For --value, unless --metric or the column has a usual name, such as RMSE, val_loss or top1_acc."
THRESHOLD_HELP = "For a threshold metric. [default: 0.5, for probabilities and logits]"
OUTPUT_HELP = "Also write the tables to a .tex, .md, .html, .csv, .xlsx or .docx."
PLOT_HELP = "Draw the critical-difference plot to a .png, .pdf or .svg."


def benchmark(
    file: options.File,
    dataset: Annotated[str, Option(metavar="COL", help="The column that names the data set.")],
    model: Annotated[str | None, Option(metavar="COL", help="The column that names the model.")] = None,
    models: Annotated[list[str] | None, Option(metavar="A,B,C", help=MODELS_HELP)] = None,
    run: Annotated[str | None, Option(metavar="COL", help="The column of seeds or folds.")] = None,
    value: Annotated[str | None, Option(metavar="COL", help="The column of figures, if a row is a run.")] = None,
    label: Annotated[
        str | None, Option(metavar="COL", help="The column of outcomes, if a row is a prediction.")
    ] = None,
    score: Annotated[str | None, Option(metavar="COL", help="The column of scores, with --label.")] = None,
    metric: Annotated[str | None, Option(metavar="M", help=METRIC_HELP)] = None,
    better: Annotated[options.Way | None, Option(help=BETTER_HELP)] = None,
    baseline: Annotated[str | None, Option(metavar="NAME", help="Compare each model with this one only.")] = None,
    as_json: options.Json = False,
    destination: Annotated[Path | None, Option("--output", "-o", help=OUTPUT_HELP)] = None,
    plot: Annotated[Path | None, Option(help=PLOT_HELP)] = None,
    threshold: Annotated[str | None, Option(metavar="T", help=THRESHOLD_HELP)] = None,
    direction: Annotated[options.Way | None, Option(help="Which scores point to a positive. [default: higher]")] = None,
    *,
    study: Reading,
) -> None:
    """Rank several models over several data sets, and test their differences."""
    if model is None and any(each is not None for each in (value, label, score)):
        raise InputError("Pass --model, the column that names each row's model; or --models, with a column for each.")
    if model is not None and models:
        raise InputError("--models is for a table with a column for each model; leave it out, or --model.")
    has_figures = value is not None or model is None
    if has_figures:
        _refuse_beside_value(
            {
                "--label": label,
                "--score": score,
                "--threshold": threshold,
                "--direction": direction,
                "--positive": study.positive,
                "--weight": study.weight,
                "--frequency": study.frequency,
                "--rest": study.rest or None,
                "--ignore": study.ignore or None,
                "--from-logits": study.from_logits or None,
                "--levels": study.levels or None,
                "--test-positive": study.test_positive or None,
                "--test-negative": study.test_negative or None,
                "--indeterminate": study.indeterminate or None,
            }
        )
        numbers = value or "value"
    elif label is not None and score is not None:
        numbers = score
    else:
        raise InputError("Pass --label and --score for predictions, or --value for figures that are already computed.")
    keys = [key for key in (dataset, model, run) if key is not None]
    columns = options.listed(models) if model is None else [numbers]
    if len({*keys, *columns}) < len(keys) + len(columns):
        raise InputError("--model, --dataset, --run and --value or --score must each name a column of its own.")
    if has_figures:
        wanted = metric_of_figures(numbers, metric, None if better is None else better.value)
    else:
        wanted = _metric_of_predictions(metric, better, threshold)
    _check_outputs(file, destination, plot)

    request = study.request(file, numbers if label is None else label, columns, [direction or options.Way.HIGHER])
    request = replace(request, by=keys, needs_keys=True)
    on_undefined: OnUndefined = "raise" if has_figures and not study.drop_missing else "warn"
    reading = (
        _runs_of_figures(request, model is None) if has_figures else _runs_of_predictions(request, wanted, threshold)
    )
    with reading as runs:
        result = benchmark_of(runs, wanted, _model_named(baseline, runs), request.options.nan_policy, on_undefined)

    if destination is not None:
        with writing(destination) as written:
            write_table(result, written, format_of(destination))
    if plot is not None:
        _draw(result, plot)
    if as_json:
        output.show_json(result.to_dict())
    else:
        output.show(describe(result, "terminal"))


@contextmanager
def _runs_of_predictions(request: Request, metric: Metric, typed: str | None) -> Iterator[Runs]:
    from fastmetrics.files.reader import Reader

    reader = Reader(request)
    with noting_omitted(reader.scan):
        data = read_file(reader)
        if typed is None:
            threshold = threshold_for(data.rows, None, needing_threshold({metric.key: metric}))
        else:
            threshold = read_cutoff(typed, data.rows, request.scores[0])
        if metric.uses_call_threshold:
            hint_if_outside(dict.fromkeys(data.models, threshold), data.models)
        yield runs_of_predictions(Data.of(data.rows, threshold), metric)


@contextmanager
def _runs_of_figures(request: Request, is_wide: bool) -> Iterator[Runs]:
    from fastmetrics.files.formats import piped_bytes, readable
    from fastmetrics.files.reader import other_columns, read_figures
    from fastmetrics.files.scan import Scan

    with readable(request.path):
        piped = piped_bytes(request.path)
    if not request.scores:
        known = [*request.by, *(column for column, _ in request.where)]
        request = replace(request, scores=models_among(other_columns(request, known, piped)))
    if is_wide:
        check_models(request.scores)
    scan = Scan(request, piped=piped)
    with noting_omitted(scan):
        try:
            vectors, figures = read_figures(scan)
        except InputError as error:
            error._add_context(after=WIDE_ADVICE if is_wide else "")
            raise
        roles = [role for role in ROLES if role != "model" or not is_wide]
        keys: dict[str, Any] = {role: as_column(key.categories).take(key.values) for role, key in zip(roles, vectors)}
        values: Any = figures[0]
        if is_wide:
            keys, values = one_under_another(keys, dict(zip(request.scores, figures)))
        yield runs_of_figures(keys, values, request.options.nan_policy)._replace(n_omitted=scan.n_omitted)


def _refuse_beside_value(of_predictions: Mapping[str, object]) -> None:
    for flag, given in of_predictions.items():
        if given is not None:
            advice = " To say which values are better, use --better." if flag == "--direction" else ""
            raise InputError(f"{flag} is for predictions, and --value holds figures; leave one of them out.{advice}")


def _metric_of_predictions(metric: str | None, better: options.Way | None, threshold: str | None) -> Metric:
    wanted = read_metric("roc_auc" if metric is None else metric)
    if better not in (None, wanted.better):
        raise InputError(f"--better is for --value; for {wanted.key}, {wanted.better} is better. Leave it out.")
    if threshold is not None and not wanted.uses_call_threshold:
        warn(f"--threshold has no effect on {wanted.key}; name a threshold metric without an @ with --metric.")
    return wanted


def _check_outputs(source: Path, destination: Path | None, plot: Path | None) -> None:
    """Before the work, so that a wrong name or a missing library wastes none of it."""
    check_standard_output(source)
    check_table_destination(destination, source)
    if plot is not None:
        if plot.suffix.lower() not in PLOT_SUFFIXES:
            raise InputError(f"--plot is {plot}; it must end in one of {listing(PLOT_SUFFIXES)}.")
        check_destination(plot, source)
        import fastmetrics.plots  # noqa: F401


def _model_named(baseline: str | None, runs: Runs) -> ModelName | None:
    """A flag is text, while the file's models may be numbers."""
    if baseline is None:
        return None
    models = {str(name): name for name in as_column(runs.keys.levels[1]).to_pylist()}
    if baseline not in models:
        raise InputError(f"--baseline is {baseline!r}; name one of the models {listing(list(models))}.")
    return models[baseline]


def _draw(result: Benchmark, destination: Path) -> None:
    import matplotlib

    matplotlib.use("agg")  # no window
    from matplotlib import pyplot

    from fastmetrics import plots

    plots.critical_difference(result)
    figure = pyplot.gcf()
    with writing(destination) as file:
        figure.savefig(file, format=destination.suffix[1:].lower(), dpi=PLOT_DPI, bbox_inches="tight")
    pyplot.close(figure)
