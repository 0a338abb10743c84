"""`fastmetrics evaluate`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from fastmetrics.api.curves import evaluate_columns
from fastmetrics.api.files import evaluate_stream
from fastmetrics.api.studies import reported_intervals
from fastmetrics.cli import options, output
from fastmetrics.cli.cutoffs import DEFAULT_THRESHOLD, position_among, read_cutoff, read_cutoff_number, spelled
from fastmetrics.cli.gates import enforce
from fastmetrics.cli.hints import hint_if_backwards, hint_if_outside
from fastmetrics.cli.methods import read_method, refuse_if_unused
from fastmetrics.cli.output import Part
from fastmetrics.cli.prevalence import with_population
from fastmetrics.cli.requirements import gate_of, metrics_for, read_requirement, takes_own_prevalence, without_required
from fastmetrics.cli.slices import subgroups
from fastmetrics.cli.study import Study, read_scores
from fastmetrics.errors import InputError, warn
from fastmetrics.inputs.columns import Columns
from fastmetrics.inputs.scores import Scale
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import read_metrics
from fastmetrics.results.display import Section
from fastmetrics.results.evaluations import Evaluation

if TYPE_CHECKING:
    from fastmetrics.inputs.files.reader import Reader

EXAMPLE = "evaluate study.csv --label status --score risk --positive ill --ci"
REQUIRE_HELP = "Exit with status 1 unless this holds over all rows, such as 'roc_auc>=0.9' in quotes; may be repeated."


def evaluate(
    study: Study,
    score: options.Score,
    threshold: options.Cutoff = None,
    metric: options.Metrics = None,
    by: options.By = None,
    ci: Annotated[bool, Option("--ci", help="Add 95% confidence intervals.")] = False,
    method: options.Method = None,
    cluster: options.Cluster = None,
    prevalence: options.Prevalence = None,
    require: Annotated[list[str] | None, Option(metavar="RULE", help=REQUIRE_HELP)] = None,
    as_json: options.Json = False,
    memory_limit: options.MemoryLimit = None,
    max_bins: options.MaxBins = None,
    seed: options.Seed = 0,
    direction: options.Direction = options.Way.HIGHER,
) -> None:
    """Show the confusion matrix, the metrics and the best cut-points."""
    wanted = read_metrics(with_population(metric, prevalence))
    requirements = [read_requirement(each) for each in require or ()]
    measured = wanted | metrics_for(requirements)
    if prevalence is not None and any(map(takes_own_prevalence, requirements)):
        warn(f"--prevalence does not change --require; for that, write a metric such as ppv:prevalence={prevalence:g}.")
    for flag, value in {"--method": method, "--cluster": cluster}.items():
        if value is not None and not ci:
            raise InputError(f"{flag} changes only the intervals; add --ci, or leave it out.")
    method = read_method(method, robust_by_default=cluster is not None)
    streams = memory_limit is not None or max_bins is not None
    if streams and (ci or by):
        raise InputError("--ci and --by need all rows in memory; leave them out, or --memory-limit and --max-bins.")

    extras = []
    with study.opened([score], [direction], by or (), cluster) as reader:
        if streams:
            result, scale = _streamed(reader, measured, threshold, max_bins, memory_limit)
        else:
            models = read_scores(reader)
            scale = models[score].scale
            cutoff = read_cutoff(threshold, scale, score)
            hint_if_outside({score: cutoff}, models)
            with output.busy("Evaluating"):
                result = evaluate_columns(models[score], cutoff, "warn", measured)
            if ci:
                extras.append(_intervals(models[score], wanted, cutoff, method, seed))
            if by:
                extras.append(subgroups(models[score], wanted, cutoff, by, ci, method, seed))

    gates = [gate_of(result, requirements, has_groups=bool(by))] if requirements else []
    overall = _overall(_in_words(without_required(result, requirements), scale), score)
    output.show_parts([overall, *extras, *(gate.part() for gate in gates)], as_json)
    hint_if_backwards(result.roc_auc, score)
    enforce(gates)


def _streamed(
    reader: "Reader", wanted: Mapping[str, Metric], text: str | None, max_bins: int | None, memory_limit: str | None
) -> tuple[Evaluation, Scale]:
    from fastmetrics.inputs.files.reader import joined

    if max_bins is not None and memory_limit is not None:
        warn("--memory-limit has no effect beside --max-bins, whose bins bound the memory.")
    (score,) = reader.request.scores
    threshold = _cutoff_before_reading(text, reader.request.levels, score)
    with output.busy(f"Streaming {reader.request.path.name}"):
        result = evaluate_stream(reader, threshold, max_bins, memory_limit, "warn", wanted)
    ends = reader.with_grades(0, joined(reader.ends))
    if read_cutoff(text, ends.scale, score) != threshold:
        raise InputError("With --memory-limit or --max-bins, a grade in --threshold needs the grades in --levels.")
    hint_if_outside({score: threshold}, {score: ends})
    return result, ends.scale


def _cutoff_before_reading(text: str | None, levels: Sequence[str], name: str) -> float:
    if text is None:
        return DEFAULT_THRESHOLD
    rank = position_among(text, levels)
    return read_cutoff_number(text, name) if rank is None else rank


def _in_words(result: Evaluation, scale: Scale) -> Evaluation:
    """For showing only: each threshold as its grade or limit."""
    if not scale.words:
        return result

    def cutpoint(found: Any) -> Any:
        ties = tuple(spelled(tie, scale) for tie in found.ties)
        return replace(found, threshold=spelled(found.threshold, scale), ties=ties)

    return replace(
        result,
        threshold=spelled(result.threshold, scale),
        best_youden=cutpoint(result.best_youden),
        best_f1=cutpoint(result.best_f1),
    )


def _overall(result: Evaluation, score: str) -> Part:
    overview, *rest = result._sections()
    named = overview._replace(title=f"{overview.title} of {score!r}")
    return Part({"score": score} | result.to_dict(), [named, *rest])


def _intervals(columns: Columns, wanted: Mapping[str, Metric], threshold: float, method: str | None, seed: int) -> Part:
    refuse_if_unused(method, columns, wanted.values())
    found = reported_intervals(columns, threshold, method, seed, also=wanted.values())
    rows = [(name, each.estimate, each.low, each.high, each.method) for name, each in found.items()]
    section = Section("95% intervals", ("", "estimate", "low", "high", "method"), rows)
    return Part({"intervals": {name: each.to_dict() for name, each in found.items()}}, [section])
