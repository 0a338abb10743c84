"""`fastmetrics benchmark`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Option

from fastmetrics.analysis.benchmarks import Runs, benchmark_of, metric_of_figures
from fastmetrics.cli import options, output
from fastmetrics.cli.destinations import check_destination, check_standard_output, writing
from fastmetrics.data.scores import read_number
from fastmetrics.errors import InputError, listing, warn
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.present.describe import describe
from fastmetrics.present.showing import check_writer, format_of, write_table
from fastmetrics.results.benchmarks import Benchmark
from fastmetrics.results.group_tables import as_column
from fastmetrics.typing import ModelName, OnUndefined

EXAMPLE = "benchmark results.csv --model model --dataset task --run seed --value roc_auc -o table.tex"
PLOT_SUFFIXES = (".png", ".pdf", ".svg")
PLOT_DPI = 300
METRIC_HELP = "Any metric; with --value, what the values are. [default: roc_auc]"
BETTER_HELP = "For --value, unless --metric or the column has a usual name, such as RMSE, val_loss or top1_acc."
THRESHOLD_HELP = "For a threshold metric. [default: 0.5, for probabilities and logits]"
OUTPUT_HELP = "Also write the tables to a .tex, .md, .html, .csv, .xlsx or .docx."
PLOT_HELP = "Draw the critical-difference plot to a .png, .pdf or .svg."


def benchmark(
    file: options.File,
    model: Annotated[str, Option(metavar="COL", help="The column that names the model.")],
    dataset: Annotated[str, Option(metavar="COL", help="The column that names the data set.")],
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
    threshold: Annotated[float | None, Option(metavar="T", help=THRESHOLD_HELP)] = None,
    direction: Annotated[options.Way | None, Option(help="Which scores point to a positive. [default: higher]")] = None,
    positive: options.Positive = None,
    weight: options.Weight = None,
    frequency: options.Frequency = None,
    drop_missing: options.DropMissing = False,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
    no_header: options.NoHeader = False,
    rest: options.Rest = False,
    ignore: options.Ignore = None,
    from_logits: options.FromLogits = False,
    levels: options.Levels = None,
    test_positive: options.TestPositive = None,
    test_negative: options.TestNegative = None,
) -> None:
    """Rank several models over several data sets, and test their differences."""
    from fastmetrics.cli.benchmark_files import FigureReader, PredictionReader
    from fastmetrics.files.reader import Request

    if value is not None:
        _refuse_beside_value(
            {
                "--label": label,
                "--score": score,
                "--threshold": threshold,
                "--direction": direction,
                "--positive": positive,
                "--weight": weight,
                "--frequency": frequency,
                "--rest": rest or None,
                "--ignore": ignore or None,
                "--from-logits": from_logits or None,
                "--levels": levels or None,
                "--test-positive": test_positive or None,
                "--test-negative": test_negative or None,
            }
        )
        numbers = value
    elif label is not None and score is not None:
        numbers = score
    else:
        raise InputError("Pass --label and --score for predictions, or --value for figures that are already computed.")
    keys = [dataset, model] if run is None else [dataset, model, run]
    if len({*keys, numbers}) <= len(keys):
        raise InputError("--model, --dataset, --run and --value or --score must each name a column of its own.")
    if value is None:
        wanted = _metric_of_predictions(metric, better, threshold)
    else:
        wanted = metric_of_figures(value, metric, None if better is None else better.value)
    _check_outputs(file, destination, plot)

    request = Request(
        file,
        numbers if label is None else label,
        [numbers],
        weight=weight,
        frequency=frequency,
        by=keys,
        pos_label=positive,
        direction="lower" if direction == "lower" else "higher",
        nan_policy="omit" if drop_missing else "raise",
        encoding=encoding,
        sheet=sheet,
        no_header=no_header,
        rest=rest,
        ignore=ignore or (),
        from_logits=from_logits,
        levels=options.listed(levels),
        test_positive=options.listed(test_positive),
        test_negative=options.listed(test_negative),
    )
    on_undefined: OnUndefined = "warn" if value is None or drop_missing else "raise"
    reader = PredictionReader(request) if value is None else FigureReader(request)
    with reader.mentioning_omitted():
        runs = reader.runs() if isinstance(reader, FigureReader) else reader.runs(wanted, threshold)
        result = benchmark_of(runs, wanted, _model_named(baseline, runs), request.nan_policy, on_undefined)
    if reader.n_omitted:
        warn(reader.omission())

    if destination is not None:
        with writing(destination) as written:
            write_table(result, written, format_of(destination))
    if plot is not None:
        _draw(result, plot)
    if as_json:
        output.show_json(result.to_dict())
    else:
        output.show(describe(result, "terminal"))


def _refuse_beside_value(of_predictions: Mapping[str, object]) -> None:
    for flag, given in of_predictions.items():
        if given is not None:
            advice = " To say which values are better, use --better." if flag == "--direction" else ""
            raise InputError(f"{flag} is for predictions, and --value holds figures; leave one of them out.{advice}")


def _metric_of_predictions(metric: str | None, better: options.Way | None, threshold: float | None) -> Metric:
    wanted = read_metric("roc_auc" if metric is None else metric)
    if better not in (None, wanted.better):
        raise InputError(f"--better is for --value; for {wanted.key}, {wanted.better} is better. Leave it out.")
    if threshold is not None:
        read_number(threshold, "--threshold")
        if not wanted.uses_call_threshold:
            warn(f"--threshold has no effect on {wanted.key}; name a threshold metric without an @ with --metric.")
    return wanted


def _check_outputs(source: Path, destination: Path | None, plot: Path | None) -> None:
    """Before the work, so that a wrong name or a missing library wastes none of it."""
    check_standard_output(source)
    if destination is not None:
        check_writer(destination)
        check_destination(destination, source)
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
