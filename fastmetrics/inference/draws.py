"""What the resamples of one metric give: each model's interval, and the test of any two, in every slice."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from fastmetrics.inference import robust_bootstrap
from fastmetrics.inference.bootstrap import ROUNDING, Replicates
from fastmetrics.inference.design import Design
from fastmetrics.inference.estimates import NO_ESTIMATE, NO_OUTCOME, Estimate, Estimates, Outcome, Question, stacked
from fastmetrics.inference.evidence import Evidence
from fastmetrics.inference.methods import ROBUST_BOOTSTRAP
from fastmetrics.inference.paired import Contrast
from fastmetrics.inference.plans import Plan
from fastmetrics.inference.progress import progress_bar
from fastmetrics.metrics.metric import Metric
from fastmetrics.typing import Array

Result = TypeVar("Result")


class Draws(NamedTuple):
    metric: Metric
    by_slice: Sequence[Sequence[Replicates] | None]
    """Each model's replicates, or `None` for a slice that was not resampled."""
    evidence: Evidence
    """By slice."""
    n_groups: int | None = None

    def estimates(self, model: int, method: str, level: float) -> Estimates:
        def interval(replicates: Replicates, evidence: Evidence) -> Estimate:
            if method == ROBUST_BOOTSTRAP:
                return robust_bootstrap.robust_interval(replicates, self.metric, evidence, level)
            return replicates.interval(level)

        found = [
            interval(models[model], self.evidence.of_slice(index)) if models else NO_ESTIMATE
            for index, models in enumerate(self.by_slice)
        ]
        df = robust_bootstrap.degrees_of_freedom(self.evidence)
        return Estimates.by(self.name_of(method), stacked(found), df)._replace(n_groups=self.n_groups)

    def contrast(self, first: Array, second: Array, question: Question, method: str, level: float) -> Contrast:
        found = [
            _contrast(models[one], models[other], self.metric, method, self.evidence.of_slice(index), question, level)
            if models
            else Contrast(NO_ESTIMATE, NO_OUTCOME)
            for one, other in zip(first.tolist(), second.tolist())
            for index, models in enumerate(self.by_slice)
        ]
        estimates, outcomes, lacks_variance, _ = zip(*found)
        shape = len(first), len(self.by_slice)
        return Contrast(stacked(estimates, shape), stacked(outcomes, shape), np.reshape(lacks_variance, shape))

    def name_of(self, method: str) -> str:
        """As a result gives it."""
        return robust_bootstrap.name_for(self.metric) if method == ROBUST_BOOTSTRAP else method


def _contrast(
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
            return robust_bootstrap.robust_contrast(first, second, metric, evidence, question, level)
        difference = first.minus(second)
        return difference.interval(level), difference.test(question)

    estimate, outcome = contrast_of(first, second)
    if metric.ideal is not None and question.alternative != "two-sided":  # "better" then means nearer
        _, outcome = contrast_of(first.distance_from(metric.ideal), second.distance_from(metric.ideal))
    lacks_variance = first.minus(second).error() <= ROUNDING * max(abs(first.value), abs(second.value))
    return Contrast(estimate, outcome, lacks_variance)


def in_each_slice(
    design: Design, chosen: Array, plan: Plan, work: Callable[[Array, Plan], Result]
) -> list[Result | None]:
    """`work` on the rows of each chosen slice, which is resampled as if it were all the data; else `None`."""
    quiet = plan.for_rows(len(design.first_side))._replace(progress=False, warns=False)
    results: list[Result | None] = []
    with progress_bar(len(design.first_side), plan.progress) as advance:
        for rows, is_chosen in zip(design.slices.rows(), chosen):
            results.append(work(rows, quiet) if is_chosen else None)
            advance(len(rows))
    return results
