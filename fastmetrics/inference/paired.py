"""Several models on the same rows: an estimate for each, and a difference and a test for any two, in every slice."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import Slices
from fastmetrics.errors import InputError, mention
from fastmetrics.inference.design import design_of
from fastmetrics.inference.discordance import Discordance
from fastmetrics.inference.effective import effective_discordance, effective_wilson, hits_and_judged
from fastmetrics.inference.estimates import Estimate, Outcome, Question, either
from fastmetrics.inference.proportions import proportion_interval
from fastmetrics.metrics.cell_metric import Proportion
from fastmetrics.typing import Array


class Contrast(NamedTuple):
    """One model minus another. Each figure is an array with a row per pair, and an entry per slice."""

    estimate: Estimate
    outcome: Outcome
    lacks_variance: Array | bool = False
    """Where the test divides by an observed variance of zero."""
    discordance: Discordance | None = None

    def replaced(self, chosen: Array, by: "Contrast") -> "Contrast":
        """In the chosen slices."""
        lacks_variance = np.where(chosen, by.lacks_variance, self.lacks_variance)
        return Contrast(
            either(chosen, by.estimate, self.estimate), either(chosen, by.outcome, self.outcome), lacks_variance
        )


class Contest(NamedTuple):
    """What one method knows of the models. Each figure is an array with an entry per slice."""

    method: str
    estimates: list[Estimate]
    contrast: Callable[[Array, Array, Question], Contrast]
    """The first models minus the second ones, by position."""
    joint: Outcome | None = None
    """For a single slice, the test that all models are equal, if the method has one."""
    n_groups: int | None = None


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
    if not slices.are_named and not judged.any():
        raise InputError(
            mention(
                "Models cannot be compared by {name}: {empty}. Check {pos_label}.",
                name=metric.name,
                empty=mention(metric.needs[0].empty),
            )
        )

    if method == "effective_tango":
        design = design_of(models[0], judged, slices)

        @functools.cache
        def of_pair(one: int, other: int) -> Discordance:
            if one > other:
                return of_pair(other, one).reversed()
            return effective_discordance(design, hits[one], hits[other])

        def effective_contrast(first: Array, second: Array, question: Question) -> Contrast:
            only_first, only_second, rows, df = zip(*map(of_pair, first.tolist(), second.tolist()))
            counts = np.array(only_first), np.array(only_second), np.array(rows)
            discordance = Discordance(*counts, None if df[0] is None else np.array(df))
            return Contrast(discordance.interval(level), discordance.score_test(question))

        found = [effective_wilson(model, slices, metric, at, level).estimate for model, at in zip(models, thresholds)]
        return Contest(method, found, effective_contrast)

    def people(flags: Array) -> Array:
        return slices.total(flags, models[0].frequencies).astype(float)

    rows = people(judged)
    hits_by_model = np.array([people(each) for each in hits])
    in_both = functools.cache(lambda one, other: people(hits[one] & hits[other]))

    def contrast(first: Array, second: Array, question: Question) -> Contrast:
        both = np.array([in_both(*sorted(pair)) for pair in zip(first.tolist(), second.tolist())])
        discordance = Discordance(hits_by_model[first] - both, hits_by_model[second] - both, rows)
        outcome = discordance.score_test(question) if question.margin else discordance.exact_test(question)
        return Contrast(discordance.interval(level), outcome, discordance=discordance)

    found = [proportion_interval(each, rows - each, "wilson", level) for each in hits_by_model]
    return Contest(method, [each.where(rows > 0) for each in found], contrast)
