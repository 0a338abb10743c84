"""`summary`: the usual table of a diagnostic study, with a row per marker."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastmetrics.api.intervals import intervals_of
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, check_on_undefined
from fastmetrics.inputs.columns import Columns, read_models
from fastmetrics.inputs.models import for_each_model, name_models
from fastmetrics.inputs.scores import read_fraction, threshold_on
from fastmetrics.inputs.tables import column_names
from fastmetrics.metrics.cutpoints import read_rule
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.results.intervals import Interval
from fastmetrics.results.short_thresholds import shortest_threshold
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Column, Direction, Label, ModelName, NanPolicy, OnUndefined, Seed, Table, Threshold
from fastmetrics.uncertainty import delong
from fastmetrics.uncertainty.auc_intervals import p_value_against_chance
from fastmetrics.uncertainty.bootstrap import Plan, read_plan
from fastmetrics.uncertainty.design import design_of

if TYPE_CHECKING:
    import pyarrow as pa

AT_THRESHOLD = ("youden", "sensitivity", "specificity", "ppv", "npv", "lr_pos", "lr_neg")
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
    confidence_level: float = 0.95,
    n_resamples: int = 2000,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = 0,
    progress: bool | None = None,
    data: Table | None = None,
    pos_label: Label | None = None,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "omit",
    on_undefined: OnUndefined = "warn",
) -> "pa.Table":
    """The usual table of a diagnostic study: a row per marker, each on its own complete rows, with robust intervals.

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
    {resampling}
    {data}
    {pos_label}
    {sample_weight}
    {frequency}
    nan_policy : {"omit", "raise"}, default "omit"
        Whether a row with a missing value is left out of that marker and counted, or is an error.
    {on_undefined}

    Returns
    -------
    pyarrow.Table
        `score`, `n_pos`, `n_neg`, `n_omitted`, `roc_auc`, `p_value` (against 0.5, in agreement with the interval),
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
    plan = read_plan(confidence_level, n_resamples, stratified, rng, progress)
    given = _name_markers(scores, data)
    names = list(given)
    thresholds = for_each_model(threshold, names, "threshold", None)
    directions = for_each_model(direction, names, "direction", "higher")
    markers = {}
    for name, its_threshold, way in zip(names, thresholds, directions):
        argument = {f"scores[{name!r}]": (given[name], way)}
        (columns,) = read_models(
            y_true, argument, data, pos_label, sample_weight, nan_policy, cluster=cluster, frequency=frequency
        )
        # A seed starts anew for each marker, so that its row does not depend on the others.
        plan = plan._replace(rng=np.random.default_rng(rng))
        markers[name] = judge_marker(name, columns, its_threshold, prevalence, plan, on_undefined)
    return summary_table(markers, prevalence, plan.level)


def _name_markers(scores: Any, data: Any) -> dict[ModelName, Any]:
    if isinstance(scores, str):
        return {scores: scores}
    lists_columns = data is not None and isinstance(scores, list | tuple) and all(isinstance(n, str) for n in scores)
    if lists_columns or column_names(scores) is not None:
        return name_models(scores, data, fewest=1)
    return {str(getattr(scores, "name", None) or "score"): scores}


def judge_marker(
    name: ModelName, columns: Columns, threshold: Any, prevalence: float | None, plan: Plan, on_undefined: OnUndefined
) -> Marker:
    design = design_of(columns, columns.labels)
    try:
        delong.require_variance(design)
        cutoff = marker_threshold(columns, threshold)
    except InputError as error:
        raise InputError(f"For {name!r}: {error}") from None
    is_chosen = threshold is None and not columns.scale.is_qualitative
    spellings = {name: name for name in ("roc_auc", *AT_THRESHOLD)}
    if is_chosen:
        spellings["youden"] = "youden@best"
    if prevalence is not None:
        share = read_fraction(prevalence, "prevalence")
        spellings |= {name: f"{name}:prevalence={share!r}" for name in ("ppv", "npv")}
    metrics = {name: read_metric(spelling) for name, spelling in spellings.items()}
    intervals = intervals_of(columns, metrics, cutoff, "robust", plan, on_undefined)
    return Marker(columns, cutoff, is_chosen, intervals, p_value_against_chance(delong.place(columns, design)).item())


def _strictest_of_two(columns: Columns) -> int:
    return 1 if columns.scale.direction == "higher" else 0


def marker_threshold(columns: Columns, given: Any) -> float:
    if given is not None:
        return threshold_on(columns.scale, given)
    if columns.scale.is_qualitative:
        return _strictest_of_two(columns)
    best = read_rule("youden", None, None).choose(Whole(columns)).thresholds[0]
    return float(str(best)) if isinstance(best, np.float32) else best.item()  # through text, a float32 0.1 stays 0.1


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
    is_only_positive = marker.columns.scale.is_qualitative and marker.threshold == _strictest_of_two(marker.columns)
    is_limit = not scale.is_graded and word.startswith(beyond)
    return word if is_only_positive or is_limit else sign + word
