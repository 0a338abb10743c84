"""Several models on the same rows: an estimate for each, and a difference and a test for any two."""

import functools
import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fastmetrics.errors import InputError
from fastmetrics.inputs.columns import Columns
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.cell_metric import Proportion
from fastmetrics.metrics.metric import Metric
from fastmetrics.samples.resampled import SortedModel
from fastmetrics.samples.steps import Cells
from fastmetrics.uncertainty import delong
from fastmetrics.uncertainty.bootstrap import Plan, Replicates, Trial, replicate
from fastmetrics.uncertainty.inference import Estimate, Outcome, Question, wald_interval, wald_test
from fastmetrics.uncertainty.proportions import Discordance, proportion_interval
from fastmetrics.uncertainty.resamples import units_of


class Contest(NamedTuple):
    """What one method knows of the models."""

    estimates: list[Estimate]
    contrast: Callable[[int, int, Question], tuple[Estimate, Outcome]]
    """One model minus another, by position."""
    joint: Outcome | None = None
    """The test that all models are equal, if the method has one."""


def by_delong(models: Sequence[Columns], level: float) -> Contest:
    placed = list(map(delong.place, models))
    aucs = np.array([each.auc for each in placed])
    variances = np.zeros((len(placed), len(placed)))
    for i, j in combinations(range(len(placed)), 2):
        variances[i, j] = variances[j, i] = delong.variance(placed[i], placed[j])

    def contrast(i: int, j: int, question: Question) -> tuple[Estimate, Outcome]:
        difference = float(aucs[i] - aucs[j])
        error = math.sqrt(variances[i, j])
        return wald_interval(difference, error, level), wald_test(difference, error, question)

    estimates = [delong.auc_interval(each, level) for each in placed]
    return Contest(estimates, contrast, joint=delong.joint_test(aucs, variances))


def by_mcnemar(models: Sequence[Columns], metric: Proportion, thresholds: Sequence[float], level: float) -> Contest:
    labels = models[0].labels
    judged = _rows_judged_by(metric, labels)
    calls = [
        model.scale.called(model.scores, metric.fixed_threshold(threshold))
        for model, threshold in zip(models, thresholds)
    ]
    right = [(called == labels)[judged] for called in calls]
    rows = len(right[0])
    if not rows:
        raise InputError(f"Models cannot be compared by {metric.name}: {metric.needs[0].empty}. Check pos_label.")

    @functools.cache
    def right_only_in(i: int, j: int) -> int:
        return int(np.count_nonzero(right[i] > right[j]))

    def contrast(i: int, j: int, question: Question) -> tuple[Estimate, Outcome]:
        discordance = Discordance(first=right_only_in(i, j), second=right_only_in(j, i), rows=rows)
        return discordance.interval(level), discordance.test(question)

    hits = [int(np.count_nonzero(each)) for each in right]
    return Contest([proportion_interval(each, rows - each, "wilson", level) for each in hits], contrast)


def _rows_judged_by(metric: Proportion, labels: Array) -> Array:
    """Sensitivity counts the positives, specificity the negatives, and accuracy both."""
    judges_positives = any(metric.hits_and_misses(Cells(tp=1, fp=0, tn=0, fn=0)))
    judges_negatives = any(metric.hits_and_misses(Cells(tp=0, fp=0, tn=1, fn=0)))
    return np.where(labels, judges_positives, judges_negatives)


def by_bootstrap(
    models: Sequence[Columns], metric: Metric, thresholds: Sequence[float], plan: Plan, bca: bool
) -> Contest:
    units = units_of(models[0], plan.stratified)
    trials = [
        Trial(SortedModel(model, units.of_row), threshold, {metric.key: metric})
        for model, threshold in zip(models, thresholds)
    ]
    return of_replicates(replicate(trials, units, plan, bca), plan.level)


def of_replicates(replicates: Sequence[Replicates], level: float) -> Contest:
    def contrast(i: int, j: int, question: Question) -> tuple[Estimate, Outcome]:
        difference = replicates[i].minus(replicates[j])
        return difference.interval(level), difference.test(question)

    return Contest([each.interval(level) for each in replicates], contrast)
