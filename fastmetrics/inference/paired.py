"""Several models on the same rows: an estimate for each, and a difference and a test for any two, in every slice."""

import functools
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fastmetrics import threads
from fastmetrics.data.columns import Columns
from fastmetrics.errors import InputError
from fastmetrics.inference import delong
from fastmetrics.inference.auc_intervals import auc_estimates, slope_of
from fastmetrics.inference.bootstrap import ROUNDING, Plan, Replicates, Trial, replicate
from fastmetrics.inference.design import Design, Slices, Spread, design_of
from fastmetrics.inference.discordance import Discordance
from fastmetrics.inference.effective import effective_discordance, effective_wilson, hits_and_judged
from fastmetrics.inference.estimates import (
    NO_ESTIMATE,
    NO_OUTCOME,
    Estimate,
    Outcome,
    Question,
    stacked,
    wald_interval,
    wald_test,
)
from fastmetrics.inference.estimation import (
    calibration_estimates,
    in_each_slice,
    name_of,
    replicate_metrics,
    resampled_interval,
    table_estimates,
    warn_of_undefined_resamples,
)
from fastmetrics.inference.evidence import Evidence, evidence_of
from fastmetrics.inference.methods import RESAMPLING, ROBUST_BOOTSTRAP, WALD
from fastmetrics.inference.proportions import proportion_interval
from fastmetrics.inference.resamples import units_of
from fastmetrics.inference.robust_bootstrap import robust_contrast
from fastmetrics.inference.shortfalls import FEWEST_TO_TEST
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.cell_metric import Proportion
from fastmetrics.metrics.metric import Metric
from fastmetrics.samples.grouped import Grouped
from fastmetrics.samples.whole import Whole

BySlice = Sequence[Sequence[Replicates] | None]
"""For each slice, each model's replicates, or `None` if it was not resampled."""


class Contrast(NamedTuple):
    """One model minus another. Each figure is an array with an entry per slice."""

    estimate: Estimate
    outcome: Outcome
    lacks_variance: Array | bool = False
    """Where the test divides by an observed variance of zero."""
    discordance: Discordance | None = None


class Contest(NamedTuple):
    """What one method knows of the models. Each figure is an array with an entry per slice."""

    method: str
    estimates: list[Estimate]
    contrast: Callable[[int, int, Question], Contrast]
    """One model minus another, by position."""
    joint: Outcome | None = None
    """For a single slice, the test that all models are equal, if the method has one."""


def by_delong(models: Sequence[Columns], design: Design, metric: Metric, method: str, level: float) -> Contest:
    """`method` is "delong", or "delong_t" for Student's t and logit intervals."""
    is_single = design.slices.codes is None
    if is_single:
        delong.require_variance(design)
    rows = len(design.first_side)
    own_method = "delong" if method == "delong" else "logit"

    def judge(model: Columns) -> tuple[delong.Placements, Estimate]:
        placements = delong.place(model, design)
        return placements, auc_estimates(placements, metric, own_method, level).estimate

    # Side by side, one model's serial steps overlap another's.
    placed, estimates = zip(*threads.run(judge, models, rows))
    slope = slope_of(metric)

    def spread(i: int, j: int) -> Spread:
        return spread_in_order(min(i, j), max(i, j))

    @functools.cache
    def spread_in_order(i: int, j: int) -> Spread:
        variance, df = placed[i].spread(minus=placed[j])
        # So few rows may agree by chance, and Welch's rule would then take all its degrees from the other class.
        fewest = design.people.min(axis=1)
        return Spread(variance, np.where(fewest < FEWEST_TO_TEST, np.minimum(df, np.maximum(fewest - 1, 1)), df))

    def contrast(i: int, j: int, question: Question) -> Contrast:
        difference = slope * placed[i].difference(placed[j])
        error = slope * np.sqrt(spread(i, j).variance)
        df = None if method == "delong" else spread(i, j).df
        estimate = wald_interval(difference, error, level, df)
        return Contrast(estimate, wald_test(difference, error, question, df), lacks_variance=error == 0)

    def joint() -> Outcome:
        variances = np.zeros((len(placed), len(placed)))
        pairs = list(combinations(range(len(placed)), 2))
        for i, j in pairs:
            variances[i, j] = variances[j, i] = spread(i, j).variance.item()
        least_df = min((spread(i, j).df.item() for i, j in pairs if variances[i, j]), default=None)
        aucs = np.concatenate([each.auc for each in placed])
        return delong.joint_test(aucs, variances, None if method == "delong" else least_df)

    return Contest(method, list(estimates), contrast, joint() if is_single else None)


def by_discordance(
    models: Sequence[Columns],
    slices: Slices,
    metric: Proportion,
    thresholds: Sequence[float],
    method: str,
    level: float,
) -> Contest:
    """`method` is "mcnemar", or "effective_tango" for weights and clusters."""
    hits, judged_by_model = zip(*(hits_and_judged(model, metric, at) for model, at in zip(models, thresholds)))
    judged = judged_by_model[0]  # the labels alone decide which rows count
    if slices.codes is None and not judged.any():
        raise InputError(f"Models cannot be compared by {metric.name}: {metric.needs[0].empty}. Check pos_label.")

    if method == "effective_tango":
        design = design_of(models[0], judged, slices)

        def effective_contrast(i: int, j: int, question: Question) -> Contrast:
            discordance = effective_discordance(design, hits[i], hits[j])
            return Contrast(discordance.interval(level), discordance.score_test(question))

        found = [effective_wilson(model, slices, metric, at, level).estimate for model, at in zip(models, thresholds)]
        return Contest(method, found, effective_contrast)

    def people(flags: Array) -> Array:
        return slices.total(flags, models[0].frequencies).astype(float)

    rows = people(judged)
    only_in = functools.cache(lambda i, j: people(hits[i] > hits[j]))

    def contrast(i: int, j: int, question: Question) -> Contrast:
        discordance = Discordance(only_in(i, j), only_in(j, i), rows)
        outcome = discordance.score_test(question) if question.margin else discordance.exact_test(question)
        return Contrast(discordance.interval(level), outcome, discordance=discordance)

    found = [proportion_interval(each, rows - each, "wilson", level) for each in map(people, hits)]
    return Contest(method, [each.where(rows > 0) for each in found], contrast)


def by_bootstrap(
    models: Sequence[Columns],
    design: Design,
    metric: Metric,
    thresholds: Sequence[float],
    method: str,
    own_method: str,
    plan: Plan,
) -> Contest:
    """The differences come from resamples that the models share. Each model has the interval that it has alone."""
    metrics = {metric.key: metric}

    def together(of_models: Sequence[Columns], plan: Plan) -> list[Replicates]:
        units = units_of(of_models[0], plan.stratified)
        trials = [Trial(units.model_of(model), at, metrics) for model, at in zip(of_models, thresholds)]
        return replicate(trials, units, plan, bca=method == "bca")

    def alone(of_models: Sequence[Columns], plan: Plan) -> list[Replicates]:
        quiet = plan._replace(warns=False)
        return [replicate_metrics(model, metrics, at, quiet, own_method)[0] for model, at in zip(of_models, thresholds)]

    def by_slice(resample: Callable[[Sequence[Columns], Plan], list[Replicates]]) -> BySlice:
        if design.slices.codes is None:
            return [resample(models, plan)]
        return in_each_slice(
            design, design.has_variance, plan, lambda rows, plan: resample([m.take(rows) for m in models], plan)
        )

    shared = by_slice(together)
    if design.slices.codes is not None:
        worst = [max(each, key=lambda one: one.n_undefined) if each else None for each in shared]
        warn_of_undefined_resamples(metric.key, worst)
    evidence = [evidence_of(design, index) for index in range(design.slices.size)]
    if own_method in RESAMPLING:
        estimates = _resampled_estimates(by_slice(alone), len(models), metric, own_method, evidence, plan.level)
    elif own_method == WALD:
        estimates = [calibration_estimates(model, design, metric, plan).estimate for model in models]
    else:
        estimates = [
            _table_estimate(model, design.slices, metric, at, own_method, plan.level)
            for model, at in zip(models, thresholds)
        ]
    return Contest(name_of(method, metric), estimates, _contrast_of(shared, metric, method, evidence, plan.level))


def _table_estimate(
    model: Columns, slices: Slices, metric: Metric, threshold: float, method: str, level: float
) -> Estimate:
    """With NaN for the value where the metric is undefined, as resampling has it."""
    sample = Whole(model, threshold) if slices.codes is None else Grouped(model, slices.codes, slices.size, threshold)
    return table_estimates(sample, slices, metric, method, level).estimate._replace(value=metric.read(sample).or_nan())


def of_replicates(
    by_slice: BySlice,
    n_models: int,
    metric: Metric,
    method: str,
    evidence: Sequence[Evidence],
    level: float,
) -> Contest:
    """For an average, whose resamples are the same for a model alone as beside others."""
    estimates = _resampled_estimates(by_slice, n_models, metric, method, evidence, level)
    return Contest(name_of(method, metric), estimates, _contrast_of(by_slice, metric, method, evidence, level))


def _resampled_estimates(
    by_slice: BySlice, n_models: int, metric: Metric, method: str, evidence: Sequence[Evidence], level: float
) -> list[Estimate]:
    def estimates_of(model: int) -> Estimate:
        return stacked(
            [
                resampled_interval(replicates[model], metric, method, its_evidence, level)
                if replicates
                else NO_ESTIMATE
                for replicates, its_evidence in zip(by_slice, evidence)
            ]
        )

    return list(map(estimates_of, range(n_models)))


def _contrast_of(
    by_slice: BySlice, metric: Metric, method: str, evidence: Sequence[Evidence], level: float
) -> Callable[[int, int, Question], Contrast]:
    def contrast(i: int, j: int, question: Question) -> Contrast:
        found = [
            _resampled_contrast(replicates[i], replicates[j], metric, method, its_evidence, question, level)
            if replicates
            else Contrast(NO_ESTIMATE, NO_OUTCOME)
            for replicates, its_evidence in zip(by_slice, evidence)
        ]
        lacks_variance = np.array([each.lacks_variance for each in found])
        return Contrast(
            stacked([each.estimate for each in found]), stacked([each.outcome for each in found]), lacks_variance
        )

    return contrast


def _resampled_contrast(
    first: Replicates,
    second: Replicates,
    metric: Metric,
    method: str,
    evidence: Evidence,
    question: Question,
    level: float,
) -> Contrast:
    def contrast_of(first: Replicates, second: Replicates) -> tuple[Estimate, Outcome]:
        if method == ROBUST_BOOTSTRAP:
            return robust_contrast(first, second, metric, evidence, question, level)
        difference = first.minus(second)
        return difference.interval(level), difference.test(question)

    estimate, outcome = contrast_of(first, second)
    if metric.ideal is not None and question.alternative != "two-sided":  # "better" then means nearer
        _, outcome = contrast_of(first.distance_from(metric.ideal), second.distance_from(metric.ideal))
    lacks_variance = first.minus(second).error() <= ROUNDING * max(abs(first.value), abs(second.value))
    return Contrast(estimate, outcome, lacks_variance)
