"""Differences between independent samples: the groups of some rows, two data sets, or the folds of a validation."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.analysis.curves import Curves
from fastmetrics.analysis.estimating import estimate
from fastmetrics.analysis.measuring import ROC_AUC
from fastmetrics.analysis.requests import Findings, Pair, Request, Test, read_pairs, read_request
from fastmetrics.data.groups import group_codes, key_columns_of, outer_of_each
from fastmetrics.data.reading import Data
from fastmetrics.errors import InputError, SmallSampleWarning, listing, mention, warn
from fastmetrics.inference.design import Clusters, design_of
from fastmetrics.inference.effective import hits_and_judged
from fastmetrics.inference.estimates import (
    NO_OUTCOME,
    Estimate,
    Estimates,
    Outcome,
    Question,
    unstacked,
    wald_interval,
    wald_test,
    welch_df,
)
from fastmetrics.inference.independent import Logits, Proportions, TwoSidedErrors, can_be_tested
from fastmetrics.inference.methods import choose_method, is_robust
from fastmetrics.inference.plans import Plan
from fastmetrics.inference.rounding import rounding_of
from fastmetrics.inference.shortfalls import FEWEST_TO_TEST
from fastmetrics.metrics.cell_metric import Proportion
from fastmetrics.metrics.metric import Metric
from fastmetrics.results.comparisons import is_named
from fastmetrics.results.differences import Difference, difference_of, warn_of_no_variance
from fastmetrics.results.intervals import warn_if_degenerate
from fastmetrics.typing import Array, ModelName

MOST_GROUPS_IN_ALL_PAIRS = 200


def between_groups(curves: Curves, request: Request, plan: Plan) -> Findings:
    metric = request.metric
    names, pairs = _names_and_pairs(curves.slices.keys, request.baseline)
    _refuse_shared_clusters(curves.data)
    method = plan.method
    if method == "classic" and choose_method(method, metric, curves.data.rows) == "delong":
        method = "delong"
    curves.figures()  # first, since the intervals can share their work
    (found,) = estimate(curves, plan._replace(method="robust" if method == "delong_t" else method)).values()
    judged = _judge(curves, metric, found, method, plan.level)
    _warn_of_untested(names, judged.is_tested)
    can_test_all = np.count_nonzero(judged.is_tested) >= 2
    first, second = np.transpose(pairs)
    return Findings(
        method=judged.method,
        names=names,
        estimates=Estimate(*(each[None] for each in found.estimate)),
        tests=_tests(judged, found.estimate, first, second, request, plan.level),
        reversed_tests=_tests(judged, found.estimate, second, first, request, plan.level),
        joint=judged.groups.omnibus(judged.is_tested) if can_test_all else NO_OUTCOME,
    )


def between_samples(samples: Sequence[Data], plan: Plan) -> Difference:
    """Of the AUCs of two data sets."""
    request = read_request(ROC_AUC)
    scopes = [Curves(sample, {ROC_AUC.key: ROC_AUC}, for_inference=True) for sample in samples]
    method = "logit" if is_robust(plan.method) else "delong"
    found = Estimates.joined([estimate(scope, plan._replace(method=method))[ROC_AUC.key] for scope in scopes])
    n_omitted = sum(sample.rows.n_omitted for sample in samples)
    if method == "delong":  # as pROC has it
        first_df, second_df = (int(scope.design.all_units.item()) - 1 for scope in scopes)
        (first, second), _, _, (first_error, second_error) = np.array(found.estimate).tolist()
        error = math.hypot(first_error, second_error)
        df = float(welch_df(first_error, first_df, second_error, second_df)) if error else first_df + second_df
        return _student(first - second, error, df, plan.level, method, n_omitted, is_testable=error > 0)

    is_tested = can_be_tested(found, np.concatenate([scope.design.people for scope in scopes]))
    if not is_tested.all():
        warn(
            f"The difference cannot be tested, so its p is NaN: a sample has fewer than {FEWEST_TO_TEST} rows of a "
            "class, or shows no variance. Collect more rows.",
            SmallSampleWarning,
        )
    judged = _Judged(method, Logits.of_aucs(found.estimate.where(is_tested), found.df, ROC_AUC), is_tested)
    (test,) = _tests(judged, found.estimate, np.array([0]), np.array([1]), request, plan.level)
    return difference_of(test.estimate, test.outcome, test.outcome.p_value, method, n_omitted)


def between_folds(first: Array, second: Array, test_fraction: float, level: float) -> Difference:
    folds = len(first)
    difference, variance = _mean_and_variance_of_gaps(first, second)
    test_to_training = test_fraction / (1 - test_fraction)
    error = math.sqrt(variance * (1 / folds + test_to_training))
    method = "nadeau_bengio" if test_fraction else "paired_t"
    is_testable = variance > 0 or difference == 0
    return _student(difference, error, folds - 1, level, method, n_omitted=0, is_testable=is_testable)


def _names_and_pairs(keys: Any, baseline: ModelName | None) -> tuple[list[ModelName], list[Pair]]:
    size = len(keys)
    if size < 2:
        raise InputError("groups holds a single group; pass two or more, or use fm.interval for one.")
    if baseline is None and size > MOST_GROUPS_IN_ALL_PAIRS:
        raise InputError(
            f"{size:,} groups make {size * (size - 1) // 2:,} pairs; all pairs are compared for at most "
            f"{MOST_GROUPS_IN_ALL_PAIRS} groups. Pass baseline= to compare each with one, or use fm.by_group."
        )
    by_key = [column.to_pylist() for column in key_columns_of(keys).values()]
    names: list[Any] = by_key[0] if len(by_key) == 1 else list(zip(*by_key))
    shown = names
    if len({type(values[0]) for values in by_key}) > 1:  # a column of a table holds one type
        shown = [tuple(map(str, name)) for name in names]
    if baseline is None:
        return shown, read_pairs(shown, None)
    for name, as_shown in zip(names, shown):
        if is_named(name, baseline) or is_named(as_shown, baseline):
            return shown, read_pairs(shown, as_shown)
    raise InputError(f"baseline is {baseline!r}; name one of the groups {listing(names)}.")


def _refuse_shared_clusters(data: Data) -> None:
    if data.rows.clusters is None or data.slices.codes is None:
        return
    codes, keys = group_codes(data.rows.clusters)
    _, n_shared = outer_of_each(codes, len(keys), data.slices.codes)
    if n_shared and data.has_images:
        raise InputError(
            f"{n_shared:,} of {len(keys):,} images have cells in more than one group, so the groups are not "
            "independent. Pass one group for each image, or use fm.by_group for each group's own interval."
        )
    if n_shared:
        raise InputError(
            mention(
                "{shared:,} of {count:,} clusters have rows in more than one group, so the groups are not "
                "independent. Keep each cluster in one group. If the groups reuse each other's ids, make those "
                "distinct.",
                shared=n_shared,
                count=len(keys),
            )
        )


class _Judged(NamedTuple):
    method: str
    groups: Logits | Proportions | TwoSidedErrors
    is_tested: Array


def _judge(curves: Curves, metric: Metric, found: Estimates, method: str | None, level: float) -> _Judged:
    own_method = found.methods[0]
    if own_method in ("wilson", "effective_wilson"):
        assert isinstance(metric, Proportion)
        return _judge_proportions(curves, metric, found)
    design = curves.design
    is_tested = can_be_tested(found, design.people)
    estimate = found.estimate.where(is_tested)
    value, error = estimate.value, estimate.standard_error
    if method in ("delong", "delong_t"):
        df = design.all_units - 1.0 if method == "delong" else found.df
        return _Judged(method, TwoSidedErrors(value, error, error, df), is_tested)
    if metric.is_auc and is_robust(method):
        return _Judged("logit", Logits.of_aucs(estimate, found.df, metric), is_tested)
    return _Judged(f"{own_method}_mover", TwoSidedErrors.recovered_from(estimate, found.df, level), is_tested)


def _judge_proportions(curves: Curves, metric: Proportion, found: Estimates) -> _Judged:
    _, in_denominator = hits_and_judged(curves.data.rows, metric, curves.thresholds[0])
    design = design_of(curves.data.rows, in_denominator, curves.slices)
    is_tested = (design.people[:, 0] >= FEWEST_TO_TEST) & (design.units[:, 0] >= 2) & ~np.isnan(found.estimate.low)
    value, _, _, error = found.estimate.where(is_tested)
    units = design.effective_units[:, 0]
    with np.errstate(invalid="ignore", divide="ignore"):
        rows = np.where(error > 0, value * (1 - value) / error**2, units)
    df = np.minimum(found.df, np.maximum(units - 1, 1)) if isinstance(design, Clusters) else found.df
    return _Judged("miettinen_nurminen", Proportions(value, np.where(is_tested, rows, np.nan), df), is_tested)


def _warn_of_untested(names: list[ModelName], is_tested: Array) -> None:
    untested = [names[index] for index in np.flatnonzero(~is_tested)]
    if untested:
        warn(
            mention(
                "{untested:,} of {count:,} groups cannot be tested, so their p is NaN: {names}. They have fewer than "
                "{fewest} rows of a class, or show no variance. Merge them with others.",
                untested=len(untested),
                count=len(names),
                names=listing(untested),
                fewest=FEWEST_TO_TEST,
            ),
            SmallSampleWarning,
        )


def _tests(
    judged: _Judged, estimate: Estimate, first: Array, second: Array, request: Request, level: float
) -> list[Test]:
    groups, question, ideal = judged.groups, request.question, request.metric.ideal
    low, high, outcome = groups.contrast(first, second, question, level)
    if ideal is not None and question.alternative != "two-sided":  # "better" then means nearer
        assert isinstance(groups, TwoSidedErrors)
        _, _, outcome = groups.distance_from(ideal).contrast(first, second, question, level)
    is_tested = judged.is_tested[first] & judged.is_tested[second]
    with np.errstate(invalid="ignore"):
        difference = estimate.value[first] - estimate.value[second]
    error = np.hypot(estimate.standard_error[first], estimate.standard_error[second])
    gaps = Estimate(difference, low, high, error).where(is_tested)._replace(value=difference)
    df = np.where(is_tested & np.isfinite(outcome.df), outcome.df, None)
    tests = Outcome(outcome.statistic, outcome.p_value, df).where(is_tested)
    return list(map(Test, zip(first.tolist(), second.tolist()), unstacked(gaps), unstacked(tests)))


def _mean_and_variance_of_gaps(first: Array, second: Array) -> tuple[float, float]:
    """Each is 0 where it comes from rounding alone."""
    gaps = first - second
    slack = max(rounding_of(first), rounding_of(second)) * np.abs([first, second]).max()
    if np.abs(gaps).max() <= slack:
        return 0.0, 0.0
    return float(gaps.mean()), float(gaps.var(ddof=1)) if np.ptp(gaps) > 2 * slack else 0.0


def _student(
    difference: float, error: float, df: float, level: float, method: str, n_omitted: int, is_testable: bool
) -> Difference:
    estimate = wald_interval(difference, error, level, df)
    if is_testable:
        outcome = wald_test(difference, error, Question(), df)
        warn_if_degenerate("the difference", estimate.low, estimate.high)
    else:
        outcome = NO_OUTCOME._replace(df=df)
        warn_of_no_variance(["the difference"])
    return difference_of(estimate, outcome, outcome.p_value, method, n_omitted)
