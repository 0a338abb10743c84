"""Several models on the same rows: an estimate for each, and a difference and a test for any two, in every slice."""

import functools
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fastmetrics import threads
from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import Slices
from fastmetrics.errors import InputError, mention
from fastmetrics.inference import delong
from fastmetrics.inference.delong import auc_estimates, slope_of
from fastmetrics.inference.design import Design, Spread, design_of
from fastmetrics.inference.discordance import Discordance
from fastmetrics.inference.effective import effective_discordance, effective_wilson, hits_and_judged
from fastmetrics.inference.estimates import (
    Estimate,
    Outcome,
    Question,
    wald_interval,
    wald_test,
)
from fastmetrics.inference.proportions import proportion_interval
from fastmetrics.inference.shortfalls import FEWEST_TO_TEST
from fastmetrics.metrics.cell_metric import Proportion
from fastmetrics.metrics.metric import Metric
from fastmetrics.typing import Array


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
    n_groups: int | None = None


def by_delong(models: Sequence[Columns], design: Design, metric: Metric, method: str, level: float) -> Contest:
    """`method` is "delong", or "delong_t" for Student's t and logit intervals."""
    is_single = design.slices.codes is None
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
        raise InputError(
            f"Models cannot be compared by {metric.name}: {metric.needs[0].empty}. ", mention("Check {pos_label}.")
        )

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
