"""`summary`: the usual table of a diagnostic study, with a row per marker."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from fastmetrics.api.studies import for_each_score, has_two_results, refuse_if_unused, study_cutoff, study_intervals
from fastmetrics.data.columns import Columns, read_models
from fastmetrics.data.images import cluster_or_images
from fastmetrics.data.models import for_each_model, name_models
from fastmetrics.data.scores import read_fraction, threshold_on
from fastmetrics.data.tables import column_names
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import UndefinedMetricWarning, check_choice, check_on_undefined, warn
from fastmetrics.inference import delong
from fastmetrics.inference.auc_intervals import p_value_against_chance
from fastmetrics.inference.bootstrap import Plan, read_plan
from fastmetrics.inference.design import Design, design_of
from fastmetrics.inference.estimates import Question, wald_test
from fastmetrics.inference.methods import METHODS
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.results.intervals import Interval
from fastmetrics.results.rounding import shortest_threshold
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import (
    Column,
    Direction,
    IntervalMethod,
    Label,
    ModelName,
    NanPolicy,
    OnUndefined,
    Seed,
    Table,
    Threshold,
)

if TYPE_CHECKING:
    import pyarrow as pa

AT_THRESHOLD = ("youden", "sensitivity", "specificity", "ppv", "npv", "lr_pos", "lr_neg")
ROBUST_FOR_AN_AUC = ("logit", "newcombe")
SETTINGS = b"fastmetrics.summary"
"""In the table's metadata, as JSON: what its notes must say."""


class Marker(NamedTuple):
    """One row of the summary."""

    columns: Columns
    threshold: float
    is_chosen: bool
    """Whether the threshold is Youden's, from these rows."""
    intervals: dict[str, Interval]
    p_value: float

    def row(self) -> dict[str, Any]:
        positives, negatives = Whole(self.columns).totals()[0].tolist()
        row = {"n_pos": positives, "n_neg": negatives, "n_omitted": self.columns.n_omitted}
        row |= self._with_ends("roc_auc")
        row |= {"p_value": self.p_value, "threshold": self.columns.scale.spelled(self.threshold)}
        for name in AT_THRESHOLD:
            row |= self._with_ends(name)
        return row

    def _with_ends(self, name: str) -> dict[str, float]:
        found = self.intervals[name]
        return {name: found.estimate, f"{name}_low": found.low, f"{name}_high": found.high}


@with_shared_parameters
def summary(
    y_true: Column,
    scores: Table | Sequence[str] | Column,
    threshold: Threshold | Mapping[Any, Threshold | None] | None = None,
    direction: Direction | Mapping[Any, Direction] = "higher",
    *,
    prevalence: float | None = None,
    method: IntervalMethod | None = None,
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = 0,
    progress: bool | None = None,
    data: Table | None = None,
    pos_label: Label | None = None,
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "omit",
    on_undefined: OnUndefined = "warn",
) -> "pa.Table":
    """The usual table of a diagnostic study: a row per marker, each on its own complete rows, with intervals.

    Where the threshold is chosen here, the interval of Youden's index allows for that. The others take it as given, as
    papers do, and so flatter the marker somewhat.

    Parameters
    ----------
    {y_true}
    scores : dict, table, list of column names, or one marker
        Each marker's results: numbers, limits such as ``"<0.5"`` among them, an ordered categorical of grades, or
        results in the labels' own words.
    threshold : float, grade, Cutpoint or dict, optional
        One for all markers, or a dict by marker. By default the one with the best Youden's index.
    direction : {"higher", "lower"} or dict, default "higher"
        Which results point to the positive class: the same for all markers, or a dict by marker.
    prevalence : float, optional
        PPV and NPV are then those in a population with this prevalence, and not in the sample.
    method : str, default "robust"
        Any of `interval`'s, such as "classic" for R's. A metric that it cannot serve gets the robust one.
    {resampling}
    {data}
    {pos_label}
    {from_logits}
    {sample_weight}
    {frequency}
    nan_policy : {"omit", "raise"}, default "omit"
        Whether a row with a missing value is left out of that marker and counted, or is an error.
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        A figure without a denominator, such as the NPV where no result is negative, is NaN and has no interval. This
        says whether it also warns, or is an error.

    Returns
    -------
    pyarrow.Table
        `score`, `n_pos`, `n_neg`, `n_omitted`, `roc_auc`, `p_value` (against 0.5, by the interval's own variance),
        `threshold`, `youden`, `sensitivity`, `specificity`, `ppv`, `npv`, `lr_pos` and `lr_neg`; each estimate with
        `_low` and `_high`. If any threshold is a grade, that column is text. `fm.show` lays it out for a paper.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> table = fm.summary([1, 1, 1, 0, 0, 0] * 10, {"crp": [9, 7, 3, 6, 2, 1] * 10}, n_resamples=200)
    >>> table.select(["score", "threshold", "specificity"]).to_pylist()
    [{'score': 'crp', 'threshold': 7.0, 'specificity': 1.0}]
    """
    check_on_undefined(on_undefined)
    check_choice("method", method, (None, *METHODS))
    plan = read_plan(confidence_level, n_resamples, stratified, rng, progress)
    given = _name_markers(scores, data)
    names = list(given)
    thresholds = dict(zip(names, for_each_model(threshold, names, "threshold", None)))
    directions = for_each_model(direction, names, "direction", "higher")
    units = cluster_or_images(cluster, y_true, data)
    models = {}
    for name, way in zip(names, directions):
        (models[name],) = read_models(
            y_true,
            {f"scores[{name!r}]": (given[name], way)},
            data,
            pos_label,
            sample_weight,
            nan_policy,
            cluster=units,
            frequency=frequency,
            from_logits=from_logits,
        )
    stated = [name for name in names if thresholds[name] is not None]
    cutoffs = for_each_score(stated, lambda name: threshold_on(models[name].scale, thresholds[name]))
    return summary_table(judge_markers(models, cutoffs, prevalence, method, plan, on_undefined), prevalence, plan.level)


def _name_markers(scores: Any, data: Any) -> dict[ModelName, Any]:
    if isinstance(scores, str):
        return {scores: scores}
    lists_columns = data is not None and isinstance(scores, list | tuple) and all(isinstance(n, str) for n in scores)
    if lists_columns or column_names(scores) is not None:
        return name_models(scores, data, fewest=1)
    return {str(getattr(scores, "name", None) or "score"): scores}


def judge_markers(
    models: Mapping[Any, Columns],
    cutoffs: Mapping[Any, float],
    prevalence: float | None,
    method: str | None,
    plan: Plan,
    on_undefined: OnUndefined,
) -> dict[Any, Marker]:
    """A marker without an entry in `cutoffs` gets the `study_cutoff`."""
    metrics = _metrics(prevalence)
    refuse_if_unused(method, next(iter(models.values())), metrics.values())
    return for_each_score(
        models, lambda name: _judge(models[name], cutoffs.get(name), metrics, method, plan, on_undefined)
    )


def _metrics(prevalence: float | None) -> dict[str, Metric]:
    spellings = {name: name for name in ("roc_auc", *AT_THRESHOLD)}
    if prevalence is not None:
        share = read_fraction(prevalence, "prevalence")
        spellings |= {name: f"{name}:prevalence={share!r}" for name in ("ppv", "npv")}
    return {name: read_metric(spelling) for name, spelling in spellings.items()}


def _judge(
    columns: Columns,
    given: float | None,
    metrics: dict[str, Metric],
    method: str | None,
    plan: Plan,
    on_undefined: OnUndefined,
) -> Marker:
    design = design_of(columns, columns.labels)
    delong.require_variance(design)
    cutoff = study_cutoff(columns) if given is None else given
    is_chosen = given is None and not has_two_results(columns)
    if is_chosen:
        metrics = metrics | {"youden": read_metric("youden@best")}
    # A paper's table has no place for a conventional value.
    intervals = study_intervals(columns, metrics, cutoff, method, plan, "raise" if on_undefined == "raise" else "nan")
    undefined = [name for name, found in intervals.items() if math.isnan(found.estimate)]
    if undefined and on_undefined == "warn":
        warn(f"Every row gets the same result, which leaves {', '.join(undefined)} undefined.", UndefinedMetricWarning)
    auc = intervals["roc_auc"]
    return Marker(columns, cutoff, is_chosen, intervals, _p_against_chance(auc, columns, design))


def _p_against_chance(auc: Interval, columns: Columns, design: Design) -> float:
    """The textbook's z test goes with a textbook interval, as long as that has a variance to go on."""
    if auc.method not in ROBUST_FOR_AN_AUC and auc.standard_error > 0:
        return float(wald_test(auc.estimate - 0.5, auc.standard_error, Question()).p_value)
    return p_value_against_chance(delong.place(columns, design)).item()


def summary_table(markers: Mapping[Any, Marker], prevalence: float | None, level: float) -> "pa.Table":
    import pyarrow as pa

    rows: list[dict[str, Any]] = [{"score": name} | marker.row() for name, marker in markers.items()]
    has_words = any(isinstance(row["threshold"], str) for row in rows)
    for row in rows:
        row["threshold"] = str(row["threshold"]) if has_words else float(row["threshold"])
    settings = {
        "columns": list(rows[0]),
        "rows": {str(name): _described(marker) for name, marker in markers.items()},
        "confidence_level": level,
        "prevalence": None if prevalence is None else float(prevalence),
        "clustered": any(marker.columns.clusters is not None for marker in markers.values()),
        "weighted": any(isinstance(row["n_pos"], float) for row in rows),
    }
    return pa.Table.from_pylist(rows, metadata={SETTINGS: json.dumps(settings)})


def _described(marker: Marker) -> dict[str, Any]:
    methods = {name: interval.method for name, interval in marker.intervals.items()}
    return {"rule": _rule_of(marker), "is_chosen": marker.is_chosen, "methods": methods}


def _rule_of(marker: Marker) -> str:
    """Which results are positive, as a paper writes it."""
    scale = marker.columns.scale
    sign, beyond = ("≥", ">") if scale.direction == "higher" else ("≤", "<")
    word = scale.spelled(marker.threshold)
    if not isinstance(word, str):
        number = marker.threshold
        if marker.is_chosen:
            number = shortest_threshold(number, marker.columns.scores, marker.columns.scale)
        return sign + str(number).removesuffix(".0")
    is_only_positive = marker.columns.scale.is_qualitative and marker.threshold == study_cutoff(marker.columns)
    is_limit = not scale.is_graded and word.startswith(beyond)
    return word if is_only_positive or is_limit else sign + word
