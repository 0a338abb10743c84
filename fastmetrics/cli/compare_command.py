"""`fastmetrics compare`."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from typer import Option

from fastmetrics.analysis.contrasting import contrast
from fastmetrics.analysis.requests import read_request
from fastmetrics.cli import options, output
from fastmetrics.cli.cutoffs import cutoffs_for, spelled
from fastmetrics.cli.gates import check_margin, enforce, non_inferiority_gate
from fastmetrics.cli.notes import hint_if_backwards, hint_if_outside
from fastmetrics.cli.prevalence import TAKING_A_PREVALENCE, carried, in_population
from fastmetrics.cli.slices import where_worse, with_keys
from fastmetrics.cli.study import Models, read_file
from fastmetrics.data.columns import Columns
from fastmetrics.data.reading import Data
from fastmetrics.errors import InputError, Message, listing, rows_in_words, warn
from fastmetrics.inference.plans import read_plan
from fastmetrics.metrics.families.areas import RocAuc
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import read_metrics
from fastmetrics.present.describe import describe
from fastmetrics.results.comparisons import Comparison
from fastmetrics.results.display import Section
from fastmetrics.typing import Direction

EXAMPLE = "compare study.csv --label status --score old --score new --positive ill"
BY_HELP = "Compare within each group of this column; may be repeated."
METRIC_HELP = (
    "Such as f2 or recall@fpr=0.01; see fastmetrics explain. [default: roc_auc; for qualitative tests, sensitivity and "
    "specificity]"
)
METHOD_HELP = "For the tests: robust, classic (as R), delong, delong_t, mcnemar, bootstrap or bca. [default: robust]"
GATE_HELP = "Exit with status 1 unless the others are shown to be within this of --baseline, or of the first."
PREVALENCE_HELP = "Take a --metric such as ppv or npv in a population with this prevalence."


def compare(
    study: Models,
    score: options.Scores,
    metric: Annotated[str | None, Option(metavar="M", help=METRIC_HELP)] = None,
    threshold: options.Cutoffs = None,
    by: Annotated[list[str] | None, Option(metavar="COL", help=BY_HELP)] = None,
    baseline: Annotated[str | None, Option(metavar="NAME", help="Compare each model with this one only.")] = None,
    method: Annotated[str | None, Option(metavar="NAME", help=METHOD_HELP)] = None,
    cluster: options.Cluster = None,
    prevalence: Annotated[float | None, Option(metavar="P", help=PREVALENCE_HELP)] = None,
    fail_if_worse: Annotated[float | None, Option(metavar="MARGIN", help=GATE_HELP)] = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    direction: options.Directions = None,
) -> None:
    """Rank several scores on the same rows, and test their differences."""
    study, score = study.named(score, cluster, *(by or ()))
    baseline = study.model_called(baseline, score)
    if len(score) < 2:
        raise InputError("compare needs two scores or more; repeat --score, or give a file for each.")
    if baseline is not None and baseline not in score:
        raise InputError(
            f"--baseline is {baseline!r}; name one that is given as --score or as a file: {listing(score)}."
        )
    options.check_method(method)
    wanted = _read_metric("roc_auc" if metric is None else metric, prevalence)
    check_margin(fail_if_worse, wanted)
    typed = options.per_score("--threshold", threshold, score)

    slicing = {}
    metrics = {wanted.key: wanted}
    reader = study.reader(score, direction, by or (), cluster)
    with reader.scan.mentioning_omitted():
        models = read_file(reader).models
        common = rows_in_words(models[score[0]].n_people)
        if metric is None and all(columns.scale.is_qualitative for columns in models.values()):
            metrics = read_metrics(["sensitivity", "specificity"])
        leading = next(iter(metrics.values()))
        thresholds = _thresholds(typed, models, leading)
        if by:
            models, n_without_group = _in_slices(models, by)
            slicing = {"by": by, "n_without_group": n_without_group}
        data = Data(models, thresholds)
        plan = read_plan(rng=seed, method=method)
        results = {name: contrast(data, read_request(each, baseline), plan) for name, each in metrics.items()}
        gates = {
            name: non_inferiority_gate(data, each, fail_if_worse, baseline, plan)
            for name, each in metrics.items()
            if fail_if_worse is not None
        }
    if omission := reader.scan.omission():
        warn(Message(omission, f" The scores are compared on the {common} that they have in common."))

    directions = {name: columns.scale.direction for name, columns in models.items()}
    cutoffs = {name: spelled(value, models[name].scale) for name, value in thresholds.items()}
    rules = output.Part({"directions": directions, "thresholds": cutoffs} | slicing, [_rules(directions, cutoffs)])
    parts = {name: _part_of(result, metrics[name], by) for name, result in results.items()}
    verdicts = {name: gate.part() for name, gate in gates.items()}
    if len(metrics) > 1:
        parts = {name: _under(name, part, verdicts.pop(name, None)) for name, part in parts.items()}
    output.show_parts([*parts.values(), rules, *verdicts.values()], as_json)
    if leading == RocAuc():
        hint_if_backwards(_best_estimates(parts[leading.key]))
    enforce(list(gates.values()))


def _read_metric(spelling: str, prevalence: float | None) -> Metric:
    if prevalence is not None and carried(spelling, prevalence) == spelling:
        raise InputError(
            f"--prevalence has no effect on {spelling!r}; leave it out, or give --metric one of "
            f"{listing(TAKING_A_PREVALENCE)} without a prevalence of its own."
        )
    return in_population(spelling, prevalence)


def _thresholds(typed: Mapping[str, str], models: Mapping[str, Columns], metric: Metric) -> dict[str, float]:
    """Empty for a metric that takes none."""
    if not metric.uses_call_threshold:
        if typed:
            raise InputError(
                f"--threshold has no effect on {metric.key}; leave it out, or give --metric one that is taken at a "
                "threshold and has no @, such as sensitivity."
            )
        return {}
    thresholds = cutoffs_for(metric.key, typed, models)
    hint_if_outside(thresholds, models)
    return thresholds


def _best_estimates(comparison: output.Part) -> dict[str, float]:
    """Each model's over the slices, since one small slice may be backwards by chance."""
    best: dict[str, float] = {}
    for row in comparison.values["models"]:
        best[row["model"]] = np.fmax(best.get(row["model"], np.nan), row["estimate"])
    return best


def _part_of(result: Comparison, metric: Metric, by: list[str] | None) -> output.Part:
    worse = [where_worse(result, metric, len(by))] if by else []
    return output.Part(_values_of(result), [*describe(result, "terminal"), *worse])


def _under(metric: str, comparison: output.Part, verdict: output.Part | None) -> output.Part:
    """Where several metrics are compared, each has a key of its own in JSON."""
    verdict = verdict or output.Part({}, [])
    return output.Part({metric: comparison.values | verdict.values}, [*comparison.sections, *verdict.sections])


def _in_slices(models: Mapping[str, Columns], by: list[str]) -> tuple[dict[str, Columns], int]:
    sliced = {}
    for name, columns in models.items():
        sliced[name], n_without_group = with_keys(columns, by)
    if n_without_group:
        warn(f"The slices leave out {rows_in_words(n_without_group)} with a missing --by value.")
    return sliced, n_without_group


def _values_of(result: Comparison) -> dict[str, Any]:
    """A number in JSON cannot carry the < of the printout, so a key does."""
    values = result.to_dict()
    for row, (_, _, found) in zip(values["pairs"], result._pairs):
        if found.p_is_upper_bound:
            row["p_is_upper_bound"] = True
    return values


def _rules(directions: Mapping[str, Direction], thresholds: Mapping[str, float | str]) -> Section:
    """Shows which option went with which score."""
    title = "How each score is read"
    if not thresholds:
        return Section(title, ("score", "direction"), list(directions.items()))
    rows = [(name, direction, str(thresholds[name])) for name, direction in directions.items()]
    return Section(title, ("score", "direction", "threshold"), rows)
