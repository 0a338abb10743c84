"""A diagnostic study: its cohorts, where each one's cut-offs come from, and its markers alone and combined."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastmetrics.analysis.markers import (
    COMBINATIONS,
    Cutoff,
    Marker,
    Origin,
    has_two_results,
    judge_at,
    study_cutoff,
    youden_cutoff,
)
from fastmetrics.data.cohorts import Cohort
from fastmetrics.data.columns import Columns
from fastmetrics.data.lab_results import words_of_grades
from fastmetrics.data.reading import Data
from fastmetrics.data.scores import Scale
from fastmetrics.data.vectors import Vector
from fastmetrics.engine.arithmetic import share
from fastmetrics.errors import (
    InputError,
    Message,
    Option,
    UndefinedMetricWarning,
    check_choice,
    for_each_score,
    listing,
    mention,
    named_metrics,
    naming,
    warn,
)
from fastmetrics.files.categories import grade_key
from fastmetrics.inference.derivations import require_variance
from fastmetrics.inference.design import design_of
from fastmetrics.inference.estimates import require_both_classes
from fastmetrics.inference.optimism import SHIFTED, Optimism
from fastmetrics.inference.plans import Plan
from fastmetrics.metrics.metric import Metric
from fastmetrics.results.rounding import count
from fastmetrics.typing import Array, OnUndefined

Result = TypeVar("Result")

YES_OR_NO = Scale(np.dtype(np.int32), "higher", words=words_of_grades(["negative", "positive"]))


class CutCohort(NamedTuple):
    cohort: Cohort
    cutoffs: dict[Any, Cutoff]
    """Of each marker that has rows in it."""


def cohorts_of(whole: Cohort, derive_on: Any = None) -> list[Cohort]:
    """A cohort for each group, if there are groups; first the one that the cut-offs are derived on."""
    if whole.groups is None:
        if derive_on is not None:
            raise InputError(mention("{derive_on} names one of the groups of {by}; pass both."))
        return [whole]
    cohorts = whole.by_group()
    if whole.n_without_group:
        warn(mention("Left out for lack of a value in {by}: {count:,}.", count=whole.n_without_group))
    warn_of_lacking(cohorts)
    if derive_on is not None:
        cohorts.insert(0, cohorts.pop(_position_of(derive_on, cohorts)))
        _refuse_shared_clusters(cohorts)
    return cohorts


def lacking_in(cohorts: Sequence[Cohort]) -> list[tuple[Any, float]]:
    """Each marker that has no usable result in a group, with how many are indeterminate there."""
    return [
        (cohort.label_of(name), sum(cohort.indeterminate([name]) or ()))
        for cohort in cohorts
        for name, columns in cohort.models.items()
        if not len(columns.labels)
    ]


def warn_of_lacking(cohorts: Sequence[Cohort]) -> None:
    for label, n_indeterminate in lacking_in(cohorts):
        warn(lack_of(label, n_indeterminate))


def lack_of(label: Any, n_indeterminate: float) -> Message:
    if not n_indeterminate:
        return mention("There is no result of {name!r}.", name=label)
    return mention("All {count} results of {name!r} are indeterminate.", count=count(n_indeterminate), name=label)


def _position_of(derive_on: Any, cohorts: Sequence[Cohort]) -> int:
    """By its key or, as people type it, in any letter case."""
    if len(cohorts[0].keys) > 1:
        raise InputError(mention("{derive_on} takes a single {by}, which is the column of the cohorts."))
    keys = [key for cohort in cohorts for key in cohort.keys.values()]
    texts = [str(key).removesuffix(" 00:00:00") for key in keys]  # of a date
    exact = [key for key in keys if isinstance(derive_on, Hashable) and key == derive_on]
    alike = exact or [key for key, text in zip(keys, texts) if grade_key(text) == grade_key(derive_on)]
    if len(alike) != 1:
        found = {"given": derive_on, "groups": listing(texts, 20)}
        raise InputError(mention("{derive_on} is {given!r}; name one of the groups {groups}.", **found))
    if len(keys) == 1:
        raise InputError(mention("{by} holds only {group!r}, which leaves no cohort to validate on.", group=keys[0]))
    return keys.index(alike[0])


def _refuse_shared_clusters(cohorts: Sequence[Cohort]) -> None:
    derivation, *others = cohorts

    def clusters_of(cohort: Cohort) -> Array:
        return np.concatenate([own.clusters.values for own in cohort.models.values()])

    if derivation.rows.clusters is not None:
        n_shared = len(np.intersect1d(clusters_of(derivation), np.concatenate(list(map(clusters_of, others)))))
        if n_shared:
            raise InputError(
                mention(
                    "{count:,} clusters have rows both in {group!r} and in another cohort, so that would be no "
                    "validation. Keep each in one cohort. If the cohorts reuse each other's ids, make those distinct.",
                    count=n_shared,
                    group=derivation.name,
                )
            )


def cut(whole: Cohort, derive_on: Any = None) -> list[CutCohort]:
    """A marker without a stated threshold gets the `study_cutoff` of each cohort, or of the one to derive on."""
    cohorts = cohorts_of(whole, derive_on)

    def chosen_in(cohort: Cohort) -> dict[Any, Cutoff]:
        names = [name for name, own in cohort.models.items() if len(own.labels) or derive_on is not None]
        return {name: _cutoff(whole, cohort, name) for name in names}

    if derive_on is None:
        return [CutCohort(cohort, chosen_in(cohort)) for cohort in cohorts]
    chosen = chosen_in(cohorts[0])
    if not any(own.origin == "youden" for own in chosen.values()):
        warn(mention("{derive_on} has no cut-off to choose: each is given, or belongs to a test with two results."))
    applied = {name: own._replace(origin="derived") if own.origin == "youden" else own for name, own in chosen.items()}
    return [
        CutCohort(cohort, {name: own for name, own in cutoffs.items() if len(cohort.models[name].labels)})
        for cohort, cutoffs in zip(cohorts, [chosen, *[applied] * (len(cohorts) - 1)])
    ]


def _cutoff(whole: Cohort, cohort: Cohort, name: Any) -> Cutoff:
    everywhere, own = whole.models[name], cohort.models[name]
    if name in whole.thresholds:
        return Cutoff.on(everywhere, whole.thresholds[name], "given")
    if has_two_results(everywhere):
        return Cutoff.on(everywhere, study_cutoff(everywhere), "qualitative")
    with naming(cohort.label_of(name)):
        require_cases_and_controls(own, "The choice of a cut-off")
    return Cutoff.on(everywhere, youden_cutoff(own), "youden")


def require_cases_and_controls(columns: Columns, needed_by: str) -> None:
    cases = columns.take(columns.labels).n_people
    try:
        require_both_classes(cases, columns.n_people - cases, needed_by)
    except InputError as error:
        if columns.n_omitted:
            error._add_context(
                after=mention(" For it, {count:,} rows with a missing value were omitted.", count=columns.n_omitted)
            )
        raise


def read_combinations(combine: str | Iterable[str] | None, markers: Iterable[Any]) -> list[Origin]:
    ways: list[Any] = list(combine) if isinstance(combine, list | tuple | set) else [] if combine is None else [combine]
    names = list(markers)
    for way in ways:
        check_choice(Option("combine"), way, COMBINATIONS)
        if way in names:
            raise InputError(mention("A marker is called {name!r}, as a row of {combine} is; rename it.", name=way))
    if ways and len(names) < 2:
        raise InputError(mention("{combine} needs two markers or more."))
    return list(dict.fromkeys(ways))


def rows_of_table(study: CutCohort, ways: Sequence[Origin]) -> list[Any]:
    """Each marker of a cohort and then, if it has them all, each way to combine them."""
    return [*study.cutoffs, *(ways if len(study.cutoffs) == len(study.cohort.models) else ())]


def for_each_in(cohort: Cohort, names: Iterable[Any], work: Callable[[Any], Result]) -> dict[Any, Result]:
    """`for_each_score`, whose messages name the cohort too."""
    by_label = {cohort.label_of(name): name for name in names}
    return dict(zip(by_label.values(), for_each_score(by_label, lambda label: work(by_label[label])).values()))


def judge_markers(
    study: CutCohort, metrics: Mapping[str, Metric], plan: Plan, ways: Sequence[Origin]
) -> dict[Any, Marker]:
    markers: dict[Any, Marker] = {}

    def judge(name: Any) -> Marker:
        return markers.setdefault(name, judge_one(study, name, markers, metrics, plan))

    return for_each_in(study.cohort, rows_of_table(study, ways), judge)


def judge_one(
    study: CutCohort, name: Any, markers: Mapping[Any, Marker], metrics: Mapping[str, Metric], plan: Plan
) -> Marker:
    """A marker, or a combination of the `markers` that were judged before it."""
    cohort, cutoffs = study
    if name not in cutoffs:
        return _combination(cohort, name, markers, metrics, plan)
    marker = _judge(cohort, cohort.models[name], cutoffs[name], metrics, plan)
    return marker._replace(indeterminate=cohort.indeterminate([name]))


def _judge(
    cohort: Cohort,
    columns: Columns,
    cutoff: Cutoff,
    metrics: Mapping[str, Metric],
    plan: Plan,
    inherited: Optimism | None = None,
) -> Marker:
    columns = columns._replace(groups=None)
    design = design_of(columns, columns.labels)
    # A paper's table has no place for a conventional value.
    on_undefined: OnUndefined = "raise" if cohort.on_undefined == "raise" else "nan"
    if design.has_variance.all() or not cohort.keys or cutoff.origin == "youden":
        require_variance(design)
        marker = judge_at(Data.of(columns, None, on_undefined), cutoff, metrics, plan, inherited)
        undefined = [key for key, interval in marker.intervals.items() if math.isnan(interval.estimate)]
        if undefined and cohort.on_undefined == "warn":
            problem = "Every row gets the same result, which leaves {metrics} undefined."
            warn(mention(problem, metrics=named_metrics(undefined)), UndefinedMetricWarning)
        return marker
    warn(mention("There are too few cases or controls for some figures."), UndefinedMetricWarning)
    as_a_slice = columns._replace(groups=Vector("by", np.zeros(len(columns.labels), np.int32)))  # which may have gaps
    return judge_at(Data.of(as_a_slice, None, on_undefined), cutoff, metrics, plan)._replace(columns=columns)


def _combination(
    cohort: Cohort, way: Origin, markers: Mapping[Any, Marker], metrics: Mapping[str, Metric], plan: Plan
) -> Marker:
    """In series all markers must be positive, and in parallel any; on the rows that have them all."""
    names = list(cohort.models)
    common = cohort.common(names)

    def calls_of(models: Mapping[Any, Columns]) -> dict[Any, Array]:
        return {name: own.scale.called(own.scores, markers[name].cutoff.value) for name, own in models.items()}

    def combined(calls: Array) -> Array:
        return np.asarray(calls.all(axis=0) if way == "series" else calls.any(axis=0))

    calls = np.array(list(calls_of(common).values()))
    columns = common[names[0]]._replace(scores=combined(calls).astype(np.int32), scale=YES_OR_NO, predicted=None)
    inherited = _inherited_optimism(calls if way == "series" else ~calls, columns, [markers[name] for name in names])
    marker = _judge(cohort, columns, Cutoff(1, way, ""), metrics, plan, inherited)
    right_at_worst = cohort.right_at_worst(calls_of(cohort.models), combined)
    marker = marker._replace(indeterminate=cohort.indeterminate(names), right_at_worst=right_at_worst)
    return marker if marker.optimism is None else _with_chosen_area(marker)


def _inherited_optimism(pass_on: Array, rows: Columns, markers: Sequence[Marker]) -> Optimism | None:
    """Each marker's counts for the share of a class in which the others `pass_on` the decision to it.

    The rows near its cut-off are those that matter, so that share is the mean of those on either side.
    """
    if all(marker.optimism is None for marker in markers):
        return None
    weights = np.ones(len(rows.labels)) if rows.weights is None else rows.weights
    total = np.zeros(2)
    for position, marker in enumerate(markers):
        decides = np.asarray(np.delete(pass_on, position, axis=0).all(axis=0))
        for rate, in_class in enumerate((rows.labels, ~rows.labels)):
            sides = [side for side in (in_class & pass_on[position], in_class & ~pass_on[position]) if side.any()]
            shares = [np.average(decides[side], weights=weights[side]) for side in sides]
            total[rate] += (marker.optimism or Optimism())[rate] * share(sum(shares), len(shares))
    return Optimism(*total.tolist())


def _with_chosen_area(marker: Marker) -> Marker:
    """A combination's AUC is half of 1 plus Youden's index, so the choice flatters it too, and its test cannot hold."""
    auc, youden = marker.intervals["roc_auc"], marker.intervals["youden"]
    if youden.method.startswith(SHIFTED):
        auc = replace(auc, low=(1 + youden.low) / 2, high=(1 + youden.high) / 2, method=youden.method)
    return marker._replace(intervals=marker.intervals | {"roc_auc": auc}, p_value=math.nan)
