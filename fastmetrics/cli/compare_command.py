"""`fastmetrics compare`."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from typer import Option

from fastmetrics.api.studies import compare_models
from fastmetrics.cli import options, output
from fastmetrics.cli.gates import enforce
from fastmetrics.cli.hints import hint_if_backwards, hint_if_outside
from fastmetrics.cli.methods import read_method
from fastmetrics.cli.non_inferiority import check_margin, non_inferiority_gate
from fastmetrics.cli.prevalence import in_population
from fastmetrics.cli.slices import rows_in_words, where_worse, with_keys
from fastmetrics.cli.study import Models, read_scores
from fastmetrics.errors import InputError, listing, warn
from fastmetrics.inputs.columns import Columns
from fastmetrics.metrics.families.areas import RocAuc
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.results.comparisons import Comparison
from fastmetrics.results.display import Section
from fastmetrics.typing import Direction

EXAMPLE = "compare study.csv --label status --score old --score new --positive ill"
BY_HELP = "Compare within each group of this column; may be repeated."
METHOD_HELP = "For the tests: robust, delong, delong_t, mcnemar, bootstrap or bca."
GATE_HELP = "Exit with status 1 unless the others are shown to be within this of --baseline, or of the first."
PREVALENCE_HELP = "Take a --metric such as ppv or npv in a population with this prevalence."


def compare(
    study: Models,
    score: options.Scores,
    metric: Annotated[
        str, Option(metavar="M", help="Such as f2 or recall@fpr=0.01; see fastmetrics explain.")
    ] = "roc_auc",
    threshold: options.Thresholds = None,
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
        raise InputError(f"--baseline is {baseline!r}; name one that is given as --score or as a file: {listing(score)}.")
    gate_method = read_method(method, robust_by_default=True)
    method = read_method(method, robust_by_default=bool(by) or cluster is not None)
    if prevalence is not None:
        metric = in_population(metric, prevalence)
    wanted = read_metric(metric)
    check_margin(fail_if_worse, wanted)
    thresholds = options.thresholds_per_score(threshold or [0.5], score)
    if not wanted.uses_call_threshold:
        thresholds = {}
        if threshold:
            warn(f"--threshold has no effect on {metric}; name a threshold metric without an @ with --metric.")

    slicing = {}
    with study.opened(score, direction, by or (), cluster) as reader:
        models = read_scores(reader)
        hint_if_outside(thresholds, models)
        if by:
            models, n_without_group = _in_slices(models, by)
            slicing = {"by": by, "n_without_group": n_without_group}
        result = compare_models(models, metric, thresholds, method, seed, baseline)
        gates = []
        if fail_if_worse is not None:
            gates.append(non_inferiority_gate(models, wanted, fail_if_worse, thresholds, gate_method, seed, baseline))

    directions = {name: columns.scale.direction for name, columns in models.items()}
    values = _values_of(result)
    worse = [where_worse(result, wanted, len(by))] if by else []
    comparison = output.Part(
        values | {"directions": directions, "thresholds": thresholds} | slicing,
        [*result._sections(), *worse, _rules(directions, thresholds)],
    )
    output.show_parts([comparison, *(gate.part() for gate in gates)], as_json)
    if wanted == RocAuc():
        for name in score:
            aucs = [row["estimate"] for row in values["models"] if row["model"] == name]
            hint_if_backwards(np.fmax.reduce(aucs), name)  # one small slice may be backwards by chance
    enforce(gates)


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


def _rules(directions: Mapping[str, Direction], thresholds: Mapping[str, float]) -> Section:
    """Shows which option went with which score."""
    title = "How each score is read"
    if not thresholds:
        return Section(title, ("score", "direction"), list(directions.items()))
    rows = [(name, direction, str(thresholds[name])) for name, direction in directions.items()]
    return Section(title, ("score", "direction", "threshold"), rows)
