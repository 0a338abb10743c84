"""Differences between models."""

import math
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from fastmetrics.api.intervals import settled
from fastmetrics.errors import InputError, check_choice, check_on_undefined, listing
from fastmetrics.inputs.columns import read_columns, read_models
from fastmetrics.inputs.models import for_each_model, name_models
from fastmetrics.inputs.predictions import warn_if_predicted_labels
from fastmetrics.inputs.scores import read_fraction, read_number, read_numbers, read_threshold
from fastmetrics.inputs.tables import warn_if_misaligned
from fastmetrics.metrics.cell_metric import Proportion
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import MetricLike, read_metric
from fastmetrics.results.comparisons import Comparison, Difference, Omnibus, difference_of
from fastmetrics.results.intervals import warn_if_degenerate
from fastmetrics.typing import Alternative, Direction, NanPolicy, OnUndefined
from fastmetrics.uncertainty import delong, paired
from fastmetrics.uncertainty.bootstrap import read_plan
from fastmetrics.uncertainty.inference import Question, adjusted, wald_interval, wald_test
from fastmetrics.uncertainty.methods import choose_method


def compare(
    y_true: Any,
    y_score: Any,
    metric: MetricLike = "roc_auc",
    *,
    method: str | None = None,
    adjust: str | None = "holm",
    baseline: Any = None,
    alternative: Alternative = "two-sided",
    margin: float = 0.0,
    threshold: float | Mapping[Any, float] = 0.5,
    confidence_level: float = 0.95,
    n_resamples: int = 2000,
    stratified: bool = False,
    cluster: Any = None,
    rng: Any = None,
    progress: bool = False,
    data: Any = None,
    pos_label: Any = None,
    direction: Direction | Mapping[Any, Direction] = "higher",
    sample_weight: Any = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> Comparison:
    """Rank models on the same rows and test their differences.

    `y_score` maps names to scores, or lists columns of `data`. `alternative` speaks of the first model of each pair;
    with `"better"`, a `margin` tests that it is not worse by that much.
    """
    check_on_undefined(on_undefined)
    plan = read_plan(confidence_level, n_resamples, stratified, rng, progress)
    check_choice("adjust", adjust, ("holm", "bh", None))
    found, scores = read_metric(metric), name_models(y_score, data)
    question, names = _read_question(alternative, margin, found), list(scores)
    pairs = _pairs(names, baseline)
    thresholds = [read_threshold(each) for each in for_each_model(threshold, names, "threshold", 0.5)]
    given = zip(names, for_each_model(direction, names, "direction", "higher"))
    arguments = {f"y_score[{name!r}]": (scores[name], way) for name, way in given}
    models = read_models(y_true, arguments, data, pos_label, sample_weight, nan_policy, cluster=cluster)
    if found.uses_call_threshold:
        for argument, model, model_threshold in zip(arguments, models, thresholds):
            warn_if_predicted_labels(model, model_threshold, pos_label, argument)
    method, n_omitted = choose_method(method, found, models[0], paired=True), models[0].n_omitted
    if method == "delong":
        contest = paired.by_delong(models, plan.level)
    elif method == "mcnemar":
        assert isinstance(found, Proportion)
        contest, method = paired.by_mcnemar(models, found, thresholds, plan.level), "tango" if margin else method
    else:
        contest = paired.by_bootstrap(models, found, thresholds, plan, method == "bca")

    def family(members: list[tuple[int, int]]) -> tuple[tuple[Any, Any, Difference], ...]:
        tested = [contest.contrast(i, j, question) for i, j in members]
        p_values = adjusted([outcome.p_value for _, outcome in tested], adjust)
        differences = [difference_of(*each, p, method, n_omitted) for each, p in zip(tested, p_values)]
        return tuple((names[i], names[j], each) for (i, j), each in zip(members, differences))

    estimates = [settled(e, found, m, t, on_undefined) for e, m, t in zip(contest.estimates, models, thresholds)]
    order = np.argsort([-found.sign * each.value for each in estimates], kind="stable")
    forward, joint = family(pairs), contest.joint
    for name, each in zip(names, estimates):
        warn_if_degenerate(repr(name), each.low, each.high)
    for first, second, difference in forward:
        warn_if_degenerate(f"{first!r} minus {second!r}", difference.low, difference.high)
    return Comparison(
        *(found.key, method, plan.level, alternative, question.margin, adjust, n_omitted),
        omnibus=Omnibus(joint.statistic, joint.df, joint.p_value) if joint else None,
        _leaderboard=tuple((names[index], estimates[index]) for index in order),
        _pairs=forward,
        _reversed_pairs=family([(j, i) for i, j in pairs]),
    )


def _read_question(alternative: Alternative, margin: float, metric: Metric) -> Question:
    check_choice("alternative", alternative, ("two-sided", "better", "worse"))
    span = metric.bounds[1] - metric.bounds[0]
    if not 0 <= read_number(margin, "margin") < span:
        raise InputError(f"margin is {margin!r}; pass a difference in {metric.name} from 0 to below {span:g}.")
    if margin and alternative != "better":
        raise InputError("margin tests non-inferiority, which is one-sided; pass alternative='better' with it.")
    return Question(alternative, float(margin), metric.sign)


def _pairs(names: list[Any], baseline: Any) -> list[tuple[int, int]]:
    """In the order given, never the leaderboard's: a one-sided test must not be chosen by its result."""
    if baseline is None:
        return list(combinations(range(len(names)), 2))
    if baseline not in names:
        raise InputError(f"baseline is {baseline!r}; name one of the models {listing(names)}.")
    return [(index, names.index(baseline)) for index, name in enumerate(names) if name != baseline]


def compare_independent(
    first: tuple[Any, Any],
    second: tuple[Any, Any],
    *,
    confidence_level: float = 0.95,
    data: Any = None,
    pos_label: Any = None,
    direction: Direction = "higher",
    sample_weight: Any = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> Difference:
    """The difference of two AUCs taken on different people, each given as `(y_true, y_score)`: unpaired DeLong."""
    check_on_undefined(on_undefined)
    if sample_weight is not None:
        raise InputError("DeLong's test cannot take sample_weight; use fm.interval's 'bootstrap' on each sample.")
    if not all(isinstance(each, tuple | list) and len(each) == 2 for each in (first, second)):
        raise InputError("first and second must each be a pair; pass (y_true, y_score) for each sample.")
    samples = [read_columns(y, scores, data, pos_label, direction, None, nan_policy) for y, scores in (first, second)]
    a, b = map(delong.place, samples)
    n_omitted = sum(each.n_omitted for each in samples)
    return _student(a.auc - b.auc, *delong.unpaired(a, b), confidence_level, "delong", n_omitted)


def compare_folds(a: Any, b: Any, *, test_fraction: float | None = None, confidence_level: float = 0.95) -> Difference:
    """A paired t-test of per-fold values.

    `test_fraction`, the share of the rows in each test fold, applies Nadeau and Bengio's correction for the
    overlap of the training sets.
    """
    first, second = (read_numbers(values, name).astype(float) for values, name in ((a, "a"), (b, "b")))
    if len(first) != len(second) or len(first) < 2 or not np.isfinite([*first, *second]).all():
        raise InputError(f"a has {len(first)} values and b {len(second)}; pass a finite one for each of 2+ folds.")
    warn_if_misaligned({"a": a, "b": b})
    fraction = 0 if test_fraction is None else read_fraction(test_fraction, "test_fraction")
    gaps = first - second
    error = math.sqrt(gaps.var(ddof=1) * (1 / len(gaps) + fraction / (1 - fraction)))
    method = "nadeau_bengio" if fraction else "paired_t"
    return _student(float(gaps.mean()), error, len(gaps) - 1, confidence_level, method, 0)


def _student(difference: float, error: float, df: float, level: float, method: str, n_omitted: int) -> Difference:
    estimate = wald_interval(difference, error, read_fraction(level, "confidence_level"), df)
    outcome = wald_test(difference, error, Question(), df)
    warn_if_degenerate("the difference", estimate.low, estimate.high)
    return difference_of(estimate, outcome, outcome.p_value, method, n_omitted)
