"""Several models on the same rows: an estimate for each, and a difference and a test for any two."""

import functools
import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fastmetrics.errors import InputError
from fastmetrics.inputs.columns import Columns
from fastmetrics.metrics.cell_metric import Proportion
from fastmetrics.metrics.metric import Metric
from fastmetrics.samples.resampled import SortedModel
from fastmetrics.samples.steps import Cells
from fastmetrics.uncertainty import delong
from fastmetrics.uncertainty.bootstrap import Plan, Trial, replicate
from fastmetrics.uncertainty.inference import Estimate, Outcome, Question, wald_interval, wald_test
from fastmetrics.uncertainty.proportions import Discordance, proportion_interval
from fastmetrics.uncertainty.resamples import units_of


class Contest(NamedTuple):
    estimates: list[Estimate]
    contrast: Callable[[int, int, Question], tuple[Estimate, Outcome]]
    """One model minus another, by position."""
    joint: Outcome | None = None


def by_delong(models: Sequence[Columns], level: float) -> Contest:
    placed = list(map(delong.place, models))
    aucs, variances = np.array([each.auc for each in placed]), np.zeros((len(placed), len(placed)))
    for i, j in combinations(range(len(placed)), 2):
        variances[i, j] = variances[j, i] = delong.variance(placed[i], placed[j])

    def contrast(i: int, j: int, question: Question) -> tuple[Estimate, Outcome]:
        difference, error = float(aucs[i] - aucs[j]), math.sqrt(variances[i, j])
        return wald_interval(difference, error, level), wald_test(difference, error, question)

    return Contest([delong.auc_interval(each, level) for each in placed], contrast, delong.joint_test(aucs, variances))


def by_mcnemar(models: Sequence[Columns], metric: Proportion, thresholds: Sequence[float], level: float) -> Contest:
    labels = models[0].labels
    judges_positives = any(metric.hits_and_misses(Cells(tp=1, fp=0, tn=0, fn=0)))
    judges_negatives = any(metric.hits_and_misses(Cells(tp=0, fp=0, tn=1, fn=0)))
    judged = np.where(labels, judges_positives, judges_negatives)
    calls = [model.scale.called(model.scores, metric.fixed_threshold(at)) for model, at in zip(models, thresholds)]
    right = [(called == labels)[judged] for called in calls]
    rows = len(right[0])
    if not rows:
        raise InputError(f"Models cannot be compared by {metric.name}: {metric.needs[0].empty}. Check pos_label.")

    @functools.cache
    def only(i: int, j: int) -> int:
        return int(np.count_nonzero(right[i] > right[j]))

    def contrast(i: int, j: int, question: Question) -> tuple[Estimate, Outcome]:
        discordance = Discordance(only(i, j), only(j, i), rows)
        return discordance.interval(level), discordance.test(question)

    hits = [int(np.count_nonzero(each)) for each in right]
    return Contest([proportion_interval(each, rows - each, "wilson", level) for each in hits], contrast)


def by_bootstrap(
    models: Sequence[Columns], metric: Metric, thresholds: Sequence[float], plan: Plan, bca: bool
) -> Contest:
    units = units_of(models[0], plan.stratified)
    trials = [Trial(SortedModel(each, units.of_row), at, {metric.key: metric}) for each, at in zip(models, thresholds)]
    replicates = replicate(trials, units, plan, bca)

    def contrast(i: int, j: int, question: Question) -> tuple[Estimate, Outcome]:
        difference = replicates[i].minus(replicates[j])
        return difference.interval(plan.level), difference.test(question)

    return Contest([each.interval(plan.level) for each in replicates], contrast)
