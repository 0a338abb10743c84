"""What `summary`, the commands and the report share: the public functions, on columns that are read already."""

import math
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from fastmetrics.api.comparisons import read_pairs, read_question
from fastmetrics.api.contests import Request
from fastmetrics.api.curves import curve_of_columns
from fastmetrics.api.groups import table_with_intervals
from fastmetrics.api.intervals import intervals_of
from fastmetrics.api.paired_models import compare_slices, compare_whole
from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import Combinations
from fastmetrics.data.scores import threshold_on
from fastmetrics.data.thresholds import NO_THRESHOLD, threshold_for
from fastmetrics.errors import InputError, listing, warn
from fastmetrics.inference.bootstrap import Plan, read_plan
from fastmetrics.inference.methods import choose_method
from fastmetrics.metrics.cutpoints import read_rule
from fastmetrics.metrics.metric import Metric
from fastmetrics.results.calibrations import Calibration
from fastmetrics.results.comparisons import Comparison
from fastmetrics.results.intervals import Interval
from fastmetrics.results.two_by_two import cutpoint_of
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Adjustment, Alternative, OnUndefined

if TYPE_CHECKING:
    import pyarrow as pa

REPORTED = (
    "roc_auc",
    "average_precision",
    "sensitivity",
    "specificity",
    "ppv",
    "npv",
    "accuracy",
    "f1",
    "youden",
    "lr_pos",
    "lr_neg",
)
BACKWARDS_AUC = 0.4
LEVEL = 0.95

Name = TypeVar("Name")
Result = TypeVar("Result")


def plan_with(seed: int, level: float = LEVEL) -> Plan:
    """The library's defaults, so that a command gives the library's answer."""
    return read_plan(level, n_resamples=None, stratified=False, rng=seed, progress=None)


def for_each_score(names: Collection[Name], work: Callable[[Name], Result]) -> dict[Name, Result]:
    """The work's result by score. An error names its score; a warning comes once, with the scores that it concerns."""
    results = {}
    concerned: dict[tuple[str, type[Warning]], dict[Name, None]] = {}
    for name in names:
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                results[name] = work(name)
            except InputError as error:
                if repr(name) not in str(error):
                    error.args = (f"For {name!r}: {error}",)
                raise
        for each in caught:
            concerned.setdefault((str(each.message), each.category), {})[name] = None
    for (message, category), scores in concerned.items():
        subject = f"For {listing(scores, len(scores))}: " if len(scores) < len(names) else ""
        warn(subject + message, category)
    return results


def has_two_results(columns: Columns) -> bool:
    """Whether the test says only yes or no, in words or in numbers, which leaves no cut-off to choose."""
    if columns.scale.words or columns.scale.logits:
        return columns.scale.is_qualitative
    scores = columns.scores
    are_flags = scores.min() == 0 and scores.max() == 1 and np.isin(scores, (0, 1)).all()
    return bool(are_flags) or columns.predicted is not None


def study_cutoff(columns: Columns) -> float:
    """Where a study cuts a marker unless it is told: at the positive of two results, or else at Youden's best."""
    if columns.predicted is not None:
        return threshold_for(columns, None, needed_by="sensitivity")
    if has_two_results(columns):
        return 1 if columns.scale.direction == "higher" else 0
    rule = read_rule("youden", None, None)
    sample = Whole(columns)
    best = cutpoint_of(rule.choose(sample), rule.metric, sample, columns.n_omitted, "nan")
    if columns.scale.dtype == np.float32 and not columns.scale.logits:
        return float(str(np.float32(best.threshold)))  # through text, a float32 0.1 stays 0.1
    return threshold_on(columns.scale, best)


def method_for(asked: str | None, metric: Metric, columns: Columns, paired: bool = False) -> str | None:
    """The method that was asked for, or "robust" if it cannot serve this metric."""
    try:
        choose_method(asked, metric, columns, paired)
    except InputError:
        return "robust"
    return asked


def refuse_if_unused(method: str | None, columns: Columns, metrics: Collection[Metric]) -> None:
    """A method must serve one of these metrics."""
    if all(method_for(method, metric, columns) != method for metric in metrics):
        is_counted = columns.clusters is None and not columns.is_weighted
        obstacle = "" if is_counted else " with weights or clusters"
        raise InputError(
            f"method {method!r} gives none of these intervals{obstacle}; use robust, classic, bootstrap or bca."
        )


def _by_method(asked: str | None, metrics: Mapping[str, Metric], columns: Columns) -> dict[Any, dict[str, Metric]]:
    shares: dict[str | None, dict[str, Metric]] = {}
    for key, metric in metrics.items():
        shares.setdefault(method_for(asked, metric, columns), {})[key] = metric
    return shares


def study_intervals(
    columns: Columns,
    metrics: Mapping[str, Metric],
    threshold: float,
    method: str | None,
    plan: Plan,
    on_undefined: OnUndefined,
) -> dict[str, Interval]:
    """Each metric's interval by this method or, where that cannot serve it, by the robust one."""
    found: dict[str, Interval] = {}
    for its_method, served in _by_method(method, metrics, columns).items():
        found |= intervals_of(columns, served, threshold, its_method, plan, on_undefined)
    return {key: _without_ends_if_undefined(found[key]) for key in metrics}


def _without_ends_if_undefined(found: Interval) -> Interval:
    return replace(found, low=math.nan, high=math.nan) if math.isnan(found.estimate) else found


class GroupIntervals(NamedTuple):
    ends: dict[str, "pa.ChunkedArray"]
    """The columns `<metric>_low` and `<metric>_high`, with the groups in the order of their keys."""
    methods: dict[str, str]


def group_intervals(
    columns: Columns, metrics: Mapping[str, Metric], threshold: float, method: str | None, seed: int
) -> GroupIntervals:
    found = GroupIntervals({}, {})
    for its_method, served in _by_method(method, metrics, columns).items():
        table = table_with_intervals(columns, served, threshold, its_method, plan_with(seed), "nan")
        for key in served:
            found.ends.update({name: table[name] for name in (f"{key}_low", f"{key}_high")})
            found.methods[key] = table.schema.metadata[f"{key}_method".encode()].decode()
    return found


def observed_rates(found: Calibration, columns: Columns) -> "pa.Table":
    """What a calibration plot draws: the smooth curve or, where the rows give none, bins."""
    import pyarrow as pa

    if found.smooth.num_rows:
        return found.smooth
    bins = curve_of_columns(columns, "nan").calibration()
    if columns.clusters is None:
        return bins
    blank = pa.array(np.full(bins.num_rows, np.nan))  # a bin's interval takes its rows to be independent
    return bins.drop_columns(["low", "high"]).append_column("low", blank).append_column("high", blank)


def key_names(columns: Columns) -> list[str]:
    """The columns that tell the slices of a comparison apart."""
    if columns.groups is None:
        return []
    combinations = columns.groups.categories
    return list(combinations.names) if isinstance(combinations, Combinations) else ["group"]


def compare_models(
    models: Mapping[str, Columns],
    metric: Metric,
    thresholds: Mapping[str, float],
    method: str | None,
    seed: int,
    baseline: str | None = None,
    *,
    alternative: Alternative = "two-sided",
    margin: float = 0.0,
    adjust: Adjustment | None = "holm",
    confidence_level: float = LEVEL,
    on_undefined: OnUndefined = "warn",
) -> Comparison:
    """In each group, if there are groups. Each model keeps its own direction, and its threshold if it has one."""
    names: list[Any] = list(models)
    question = read_question(alternative, margin, metric)
    request = Request(metric, names, read_pairs(names, baseline), question, adjust, confidence_level)
    cutoffs = [thresholds.get(name, NO_THRESHOLD) for name in names]
    compare = compare_whole if models[names[0]].groups is None else compare_slices
    return compare(list(models.values()), cutoffs, request, method, plan_with(seed, confidence_level), on_undefined)
