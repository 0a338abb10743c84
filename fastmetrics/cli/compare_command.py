"""`fastmetrics compare`."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from typer import Option

from fastmetrics.analysis.comparing import RATES, compared
from fastmetrics.analysis.requests import read_request
from fastmetrics.analysis.subgroups import with_keys
from fastmetrics.cli import options, output
from fastmetrics.cli.averages import Averaging
from fastmetrics.cli.cutoffs import cutoffs_for, spelled
from fastmetrics.cli.gates import Gate, enforce, non_inferiority_gate, read_margins, together
from fastmetrics.cli.notes import hint_if_backwards, hint_if_outside
from fastmetrics.cli.paper_output import Destination, check_table_destination, deliver_parts, is_word, notes_on_rows
from fastmetrics.cli.prevalence import TAKING_A_PREVALENCE, carried, in_population
from fastmetrics.cli.slices import where_worse
from fastmetrics.cli.study import Models, file_within
from fastmetrics.data.columns import Columns
from fastmetrics.data.reading import Data
from fastmetrics.errors import InputError, Message, Worded, listing, mention, rows_in_words, warn
from fastmetrics.inference.plans import read_plan
from fastmetrics.metrics.families.areas import RocAuc
from fastmetrics.metrics.metric import Metric, needing_threshold
from fastmetrics.present.describe import Medium, describe
from fastmetrics.present.paper_comparisons import comparison_sections
from fastmetrics.present.phrases import Units
from fastmetrics.results.comparisons import Comparison
from fastmetrics.results.display import DIGITS, Section, worded
from fastmetrics.results.rounding import PAPER_DIGITS, as_given

EXAMPLE = "compare study.csv --label status --score old --score new --positive ill"
BY_HELP = "Compare within each group of this column; may be repeated."
METRIC_HELP = (
    "Such as f2 or recall@fpr=0.01; may be repeated. See fastmetrics explain. [default: roc_auc; for qualitative "
    "tests, sensitivity and specificity; with --average, f1; with --per, ndcg]"
)
METHOD_HELP = (
    "For the tests: robust, classic (as R), influence, delong, delong_t, mcnemar, bootstrap or bca. [default: robust]"
)
GATE_HELP = (
    "Exit with status 1 unless the others are shown to be within this of --baseline, or of the first: once, or once "
    "per --metric."
)
PREVALENCE_HELP = "Take a --metric such as ppv or npv in a population with this prevalence."


def compare(
    study: Models,
    score: options.Scores,
    metric: Annotated[list[str] | None, Option(metavar="M", help=METRIC_HELP)] = None,
    threshold: options.Cutoffs = None,
    by: Annotated[list[str] | None, Option(metavar="COL", help=BY_HELP)] = None,
    average: options.Average = None,
    classes: options.Classes = None,
    per: options.Per = None,
    baseline: Annotated[str | None, Option(metavar="NAME", help="Compare each model with this one only.")] = None,
    method: Annotated[str | None, Option(metavar="NAME", help=METHOD_HELP)] = None,
    cluster: options.Cluster = None,
    prevalence: Annotated[float | None, Option(metavar="P", help=PREVALENCE_HELP)] = None,
    fail_if_worse: Annotated[list[float] | None, Option(metavar="MARGIN", help=GATE_HELP)] = None,
    unit: options.Unit = None,
    lang: options.Lang = options.Language.EN,
    as_json: options.Json = False,
    destination: Destination = None,
    memory_limit: options.MemoryLimit = None,
    seed: options.Seed = 0,
    direction: options.Directions = None,
) -> None:
    """Rank several scores on the same rows, and test their differences."""
    study, score = study.named(score, cluster, per, *(by or ()))
    baseline = study.model_called(baseline, score)
    if len(score) < 2:
        raise InputError("compare needs two scores or more; repeat --score, or give a file for each.")
    if baseline is not None and baseline not in score:
        raise InputError(
            mention(
                "--baseline is {baseline!r}; name one that is given as --score or as a file: {score}.",
                baseline=baseline,
                score=listing(score),
            )
        )
    options.check_method(method)
    wanted = _read_metrics(metric or ["f1" if average and not per else "ndcg" if per else "roc_auc"], prevalence)
    margins = read_margins(fail_if_worse, wanted)
    typed = options.per_score("--threshold", threshold, score)
    check_table_destination(destination, *study.inputs)

    metrics = {each.key: each for each in wanted}
    averaging = Averaging(average, classes, per)
    is_averaged = averaging.is_asked_for(metrics)
    plan = read_plan(rng=seed, method=method)
    if is_averaged:
        if memory_limit is not None:
            raise InputError("With --average or --per, the whole file is in memory; leave out --memory-limit.")
        file = averaging.open(study, score, direction, by or (), cluster, metrics)
        scan = file.scan
    else:
        reader = study.reader(score, direction, by or (), cluster)
        scan = reader.scan
    with scan.mentioning_omitted(), ExitStack() as held:
        if is_averaged:
            data, n_without_group = averaging.data(file, typed, for_inference=True, by_slice=bool(by))
            rules = output.Part(
                averaging.settings(),
                [Section(Worded("How each score is read"), (), [(averaging.title(name),) for name in score])],
            )
        else:
            models = held.enter_context(file_within(memory_limit, reader, metrics, plan))
            if not metric and all(columns.scale.is_qualitative for columns in models.values()):
                metrics = RATES
                margins = read_margins(fail_if_worse, list(RATES.values()))
            thresholds = _thresholds(typed, models, metrics)
            models, n_without_group = with_keys(models) if by else (models, 0)
            data, rules = Data(models, thresholds), _rules(models, thresholds)
        if by:
            rules.values.update(by=by, n_without_group=n_without_group)
        if n_without_group:
            warn(mention("The slices leave out {rows} with a missing --by value.", rows=rows_in_words(n_without_group)))
        results, gates = {}, {}
        for key, each in metrics.items():
            own = data if each.uses_call_threshold else replace(data, thresholds={})
            results[key] = compared(own, read_request(each, baseline), plan)
            if margins:
                gates[key] = non_inferiority_gate(own, each, margins[key], baseline, plan)
        if omission := scan.omission():
            common = rows_in_words(data.rows.n_people + n_without_group)
            warn(
                Message(
                    omission,
                    mention(" The scores are compared on the {common} that they have in common.", common=common),
                )
            )
        counts = notes_on_rows(data.rows, Units(unit, cluster), lang, destination, None if is_averaged else reader)

    if len(metrics) > 1:
        parts = [*_of_several(results, metrics, gates, lang), rules, together(gates)]
    else:
        (key,) = metrics
        parts = [_of_one(results[key], metrics[key]), rules, *(gate.part() for gate in gates.values())]
    in_word = []
    if is_word(destination):
        in_word = comparison_sections(results, lang.value, PAPER_DIGITS, by or ())
        in_word += [each for part in (rules, *(gate.part() for gate in gates.values())) for each in part.sections]
    deliver_parts(parts, as_json, lang, destination, counts, in_word)
    for key, each in metrics.items():
        if each == RocAuc():
            hint_if_backwards(_best_estimates(results[key]))
    enforce(gates.values())


def _read_metrics(spellings: Sequence[str], prevalence: float | None) -> list[Metric]:
    if prevalence is not None and all(carried(each, prevalence) == each for each in spellings):
        raise InputError(
            mention(
                "--prevalence has no effect on {spellings}; leave it out, or give --metric one of "
                "{taking_a_prevalence} without a prevalence of its own.",
                spellings=listing(spellings),
                taking_a_prevalence=listing(TAKING_A_PREVALENCE),
            )
        )
    return [in_population(each, prevalence) for each in spellings]


def _thresholds(
    typed: Mapping[str, str], models: Mapping[str, Columns], metrics: Mapping[str, Metric]
) -> dict[str, float]:
    """Empty if no metric takes one."""
    needed_by = needing_threshold(metrics)
    if needed_by is None:
        if typed:
            raise InputError(
                mention(
                    "--threshold has no effect on {metrics}; leave it out, or give --metric one that is taken at a "
                    "threshold and has no @, such as sensitivity.",
                    metrics=", ".join(metrics),
                )
            )
        return {}
    thresholds = cutoffs_for(needed_by, typed, models)
    hint_if_outside(thresholds, models)
    return thresholds


def _best_estimates(result: Comparison) -> dict[str, float]:
    """Each model's over the slices, since one small slice may be backwards by chance."""
    best: dict[str, float] = {}
    for row in result._model_rows():
        best[row["model"]] = np.fmax(best.get(row["model"], np.nan), row["estimate"])
    return best


def _of_one(result: Comparison, metric: Metric) -> output.Part:
    return output.Part(_values_of(result), [*describe(result, "terminal"), *_where_worse(result, metric)])


def _of_several(
    results: Mapping[str, Comparison], metrics: Mapping[str, Metric], gates: Mapping[str, Gate], lang: options.Language
) -> list[output.Part]:
    """One leaderboard, and then each metric's tests and gate, which have a key of their own in JSON."""

    def leaderboard(medium: Medium) -> list[Section]:
        return describe(results, medium, lang.value, DIGITS)

    parts = [output.Part({}, leaderboard("terminal"), leaderboard)]
    for key, result in results.items():
        verdict = gates[key].part() if gates else output.Part({}, [])
        sections = [*result._test_sections(), *_where_worse(result, metrics[key])]
        named = [each._replace(title=_under(key, each.title)) for each in sections]
        parts.append(output.Part({key: _values_of(result) | verdict.values}, [*named, *verdict.sections]))
    return parts


def _under(metric: str, title: str) -> Worded:
    return Worded("{subject}: {note}", subject=Worded(metric), note=title)


def _where_worse(result: Comparison, metric: Metric) -> list[Section]:
    return [] if result._slices is None else [where_worse(result, metric)]


def _values_of(result: Comparison) -> dict[str, Any]:
    """A number in JSON cannot carry the < of the printout, so a key does."""
    values = result.to_dict()
    for row, (_, _, found) in zip(values["pairs"], result._pairs):
        if found.p_is_upper_bound:
            row["p_is_upper_bound"] = True
    return values


def _rules(models: Mapping[str, Columns], thresholds: Mapping[str, float]) -> output.Part:
    """Shows which option went with which score."""
    directions = {name: columns.scale.direction for name, columns in models.items()}
    cutoffs = {name: spelled(value, models[name].scale) for name, value in thresholds.items()}
    header = worded("score", "direction", *(["threshold"] if cutoffs else []))
    rows = [(name, Worded(way), *([as_given(cutoffs[name])] if cutoffs else [])) for name, way in directions.items()]
    section = Section(Worded("How each score is read"), header, rows)
    return output.Part({"directions": directions, "thresholds": cutoffs}, [section])
