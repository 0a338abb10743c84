"""`fastmetrics evaluate`."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from fastmetrics.analysis.estimating import intervals
from fastmetrics.analysis.markers import REPORTED
from fastmetrics.analysis.measuring import evaluation, measure
from fastmetrics.analysis.streaming import evaluate_in_bins
from fastmetrics.cli import options, output
from fastmetrics.cli.averages import OF_QUERIES, Averaging, by_class, overall, usual_metrics
from fastmetrics.cli.cutoffs import position_among, read_cutoff, read_cutoff_number, spelled
from fastmetrics.cli.gates import enforce, gate_of, metrics_for, read_requirement, without_required
from fastmetrics.cli.notes import hint_if_backwards, hint_if_outside, noting_omitted
from fastmetrics.cli.output import Part
from fastmetrics.cli.paper_output import Destination, check_table_destination, deliver_parts, is_word, notes_on_rows
from fastmetrics.cli.prevalence import predictive_values, with_population
from fastmetrics.cli.slices import GROUP_METRICS, ForWord, slices_part, subgroups
from fastmetrics.cli.study import Study, file_within
from fastmetrics.data.columns import Columns
from fastmetrics.data.reading import Data
from fastmetrics.data.scores import Scale
from fastmetrics.data.sizes import read_bytes
from fastmetrics.errors import InputError, Worded, mention
from fastmetrics.inference.methods import refuse_if_unused
from fastmetrics.inference.plans import Plan, read_plan
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import read_metrics
from fastmetrics.present.evaluations import worded_evaluation
from fastmetrics.present.phrases import Units, say
from fastmetrics.results.display import Section, worded
from fastmetrics.results.evaluations import Evaluation
from fastmetrics.results.rounding import as_given, as_rule
from fastmetrics.samples.streamed import sample_of_rows

if TYPE_CHECKING:
    from fastmetrics.files.reader import Reader

EXAMPLE = "evaluate study.csv --label status --score risk --positive ill --ci"
NO_TABLE = "The scores are no probabilities, so the 2x2 table needs --threshold, or --from-logits for logits."
REQUIRE_HELP = "Exit with status 1 unless this holds, such as 'roc_auc>=0.9' in quotes; may be repeated."


def evaluate(
    study: Study,
    score: options.Score,
    threshold: options.Cutoff = None,
    metric: options.Metrics = None,
    by: options.By = None,
    average: options.Average = None,
    classes: options.Classes = None,
    per: options.Per = None,
    ci: Annotated[bool, Option("--ci", help="Add 95% confidence intervals.")] = False,
    method: options.Method = None,
    cluster: options.Cluster = None,
    prevalence: options.Prevalence = None,
    require: Annotated[list[str] | None, Option(metavar="RULE", help=REQUIRE_HELP)] = None,
    unit: options.Unit = None,
    lang: options.Lang = options.Language.EN,
    as_json: options.Json = False,
    destination: Destination = None,
    memory_limit: options.MemoryLimit = None,
    max_bins: options.MaxBins = None,
    seed: options.Seed = 0,
    direction: options.Direction = options.Way.HIGHER,
) -> None:
    """Show the areas, the best cut-points and, at a threshold, the confusion matrix and its metrics."""
    wanted = read_metrics(with_population(metric, prevalence))
    requirements = [read_requirement(each, prevalence) for each in require or ()]
    in_population = read_metrics(predictive_values(prevalence))
    asked_for = [*wanted, *(each.metric.key for each in requirements)]
    if not any("prevalence=" in key for key in asked_for):  # they are then all that --prevalence asks for
        wanted |= in_population
    measured = wanted | metrics_for(requirements)
    for flag, value in {"--method": method, "--cluster": cluster}.items():
        if value is not None and not ci:
            raise InputError(mention("{flag} changes only the intervals; add --ci, or leave it out.", flag=flag))
    options.check_method(method)
    plan = read_plan(rng=seed, method=method, for_table=True) if ci else None
    if max_bins is not None and (ci or by):
        raise InputError("--ci and --by need every row; leave them out, or pass --memory-limit in place of --max-bins.")
    if unit is not None and max_bins is not None:
        raise InputError("--unit counts the rows, which --max-bins does not keep; leave one out.")
    check_table_destination(destination, *study.inputs)

    for_word = ForWord((plan or read_plan(rng=seed, for_table=True)) if is_word(destination) else None, lang.value)
    averaging = Averaging(average, classes, per)
    required = {each.text: each.metric for each in requirements}
    if averaging.is_asked_for(wanted | required):
        if memory_limit is not None or max_bins is not None:
            raise InputError(
                "With --average or --per, the whole file is in memory; drop --memory-limit and --max-bins."
            )
        wanted = wanted or (OF_QUERIES if per else {})
        file = averaging.open(study, [score], [direction], by or (), cluster, wanted | required)
        typed = {} if threshold is None else {score: threshold}
        with noting_omitted(file.scan):
            data, _ = averaging.data(file, typed, ci)
            metrics = wanted if per else usual_metrics(data) | wanted
            parts = [overall(data, metrics, averaging, score), *([] if per else [by_class(data, metrics)])]
            if plan is not None:
                parts.append(_intervals(data, metrics, plan))
            if by:
                parts.append(slices_part(*averaging.data(file, typed, ci, by_slice=True), metrics, by, plan, for_word))
            gates = [gate_of(measure(data, required), requirements, bool(by), prevalence)] if requirements else []
            counts = notes_on_rows(data.rows, Units(unit, cluster), lang, destination)
        deliver_parts([*parts, *(gate.part() for gate in gates)], as_json, lang, destination, counts)
        enforce(gates)
        return

    extras = []
    reader = study.reader([score], [direction], by or (), cluster)
    with noting_omitted(reader.scan), ExitStack() as held:
        if max_bins is not None:
            result, columns = _in_bins(reader, measured, threshold, max_bins, memory_limit)
        else:
            with_intervals = wanted | in_population | read_metrics(REPORTED)
            columns = held.enter_context(file_within(memory_limit, reader, with_intervals, plan))[score]
            given = None if threshold is None else read_cutoff(threshold, columns, score)
            with output.busy("Evaluating"):
                result = evaluation(sample_of_rows(columns), given, measured, "warn")
        counts = notes_on_rows(columns, Units(unit, cluster), lang, destination, None if max_bins else reader)
        if result.threshold is not None:
            hint_if_outside({score: result.threshold}, {score: columns})
            result = _with_metrics(result, in_population)
        if plan is not None:
            metrics = _available(with_intervals, result)
            extras.append(_intervals(Data.of(columns._replace(groups=None), given), metrics, plan))
        if by:
            metrics = _available(GROUP_METRICS | wanted | in_population, result)
            for_word = for_word._replace(notes=_on_table(score, result, columns.scale, lang.value))
            extras.append(subgroups(columns, metrics, given, by, plan, for_word))

    gates = [gate_of(result, requirements, bool(by), prevalence)] if requirements else []
    of_all_rows = _overall(_in_words(without_required(result, requirements), columns.scale), score)
    parts = [of_all_rows, *extras, *(gate.part() for gate in gates)]
    deliver_parts(parts, as_json, lang, destination, counts)
    hint_if_backwards({score: result.roc_auc})
    enforce(gates)


def _in_bins(
    reader: "Reader", wanted: Mapping[str, Metric], text: str | None, max_bins: int, memory_limit: str | None
) -> tuple[Evaluation, Columns]:
    """The evaluation, and the least and the greatest score of each batch."""
    (score,) = reader.request.scores
    if memory_limit is not None:
        read_bytes(memory_limit, "memory_limit")  # which the bins meet anyway
    threshold = None if text is None else _cutoff_before_reading(text, reader.request.levels_of(score), score)
    with output.busy(f"Streaming {reader.request.path.name}"):
        result = evaluate_in_bins(reader, threshold, max_bins, wanted)
    ends = reader.ends[score]
    if text is not None and threshold is not None:
        meant = read_cutoff(text, ends, score)
        if ends.scale.cutoff(meant) != ends.scale.cutoff(threshold):
            raise InputError("With --max-bins, a grade in --threshold needs the grades in --levels.")
    return result, ends


def _cutoff_before_reading(text: str, levels: Sequence[str], name: str) -> float:
    rank = position_among(text, levels)
    return read_cutoff_number(text, name) if rank is None else rank


def _with_metrics(result: Evaluation, of_its_table: Mapping[str, Metric]) -> Evaluation:
    measured = dict(result._measured) | {key: result[metric] for key, metric in of_its_table.items()}
    return replace(result, _measured=tuple(measured.items()))


def _available(metrics: Mapping[str, Metric], result: Evaluation) -> dict[str, Metric]:
    """Without a threshold there is no 2x2 table, and none of its metrics."""
    has_table = result.confusion is not None
    return {key: metric for key, metric in metrics.items() if has_table or not metric.uses_call_threshold}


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


def _on_table(score: str, result: Evaluation, scale: Scale, lang: str) -> list[str]:
    if result.threshold is None:
        return []
    cutoff = as_given(spelled(result.threshold, scale))
    rule = (
        f"= {cutoff}"
        if scale.is_qualitative and cutoff == scale.words[-1][1] and scale.direction == "higher"
        else as_rule(cutoff, scale)
    )
    return [say("at_cutoff", lang, rule=f"{score} {rule}")]


def _overall(result: Evaluation, score: str) -> Part:
    overview, *rest = worded_evaluation(result)
    named = overview._replace(title=Worded("Evaluation of {score!r}", score=score))
    if result.confusion is None:
        rest[-1] = rest[-1]._replace(notes=[Worded(NO_TABLE)])
    return Part({"score": score} | result.to_dict(), [named, *rest])


def _intervals(data: Data, metrics: Mapping[str, Metric], plan: Plan) -> Part:
    if not data.is_averaged:
        refuse_if_unused(plan.method, data.rows, metrics.values())
    found = intervals(data, metrics, plan)
    rows = [(Worded(name), each.estimate, each.low, each.high, each.method) for name, each in found.items()]
    section = Section(Worded("95% intervals"), ("", *worded("estimate", "low", "high", "method")), rows)
    return Part({"intervals": {name: each.to_dict() for name, each in found.items()}}, [section])
