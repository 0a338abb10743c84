"""The gate of `evaluate --require`."""

import math
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import NamedTuple

from fastmetrics.cli.gates import Check, Gate
from fastmetrics.cli.prevalence import in_population
from fastmetrics.errors import InputError
from fastmetrics.metrics.metric import Metric, Reading
from fastmetrics.metrics.spelling import NUMBER
from fastmetrics.results.display import Verbatim
from fastmetrics.results.evaluations import Evaluation
from fastmetrics.samples.sample import Sample

RELATIONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
FORM = re.compile(r"(?P<metric>[^<>]*[^<>=])(?P<relation>[<>]=?)(?P<limit>[^<>]+)")
ROUNDING = 1e-14
"""A value this near its limit equals it, as 0.7 + 0.6 - 1 does 0.3."""


class Requirement(NamedTuple):
    text: str
    metric: Metric
    relation: str
    limit: float

    def is_met_by(self, value: float) -> bool:
        is_at_limit = math.isclose(value, self.limit, rel_tol=ROUNDING, abs_tol=ROUNDING)
        return RELATIONS[self.relation](self.limit if is_at_limit else value, self.limit)


@dataclass(frozen=True)
class _NanIfUndefined(Metric):
    """So that a conventional value, such as the AUC of 0.5 for one class, never passes."""

    metric: Metric = field(kw_only=True)

    def read(self, sample: Sample) -> Reading:
        return Reading(self.metric.read(sample).or_nan(), gaps={})

    @property
    def uses_call_threshold(self) -> bool:
        return self.metric.uses_call_threshold


def read_requirement(given: str, prevalence: float | None) -> Requirement:
    """With a prevalence, it is a requirement on that population."""
    text = re.sub(r" ?([<>=@:,%]) ?", r"\1", " ".join(given.replace("≥", ">=").replace("≤", "<=").split()))
    parts = FORM.fullmatch(text)
    if parts is None:
        raise InputError(
            f"--require is {given!r}; write a metric, one of >=, <=, > and <, and a number, as in 'roc_auc>=0.9'. "
            "Keep the quotes, or the shell takes > and < for itself."
        )
    metric = in_population(parts["metric"], prevalence)
    number = parts["limit"].removesuffix("%")
    if not NUMBER.fullmatch(number) or not math.isfinite(float(number)):
        raise InputError(f"--require is {given!r}; end it in a number such as 0.9 or 90%, with a decimal point.")
    limit = float(Decimal(number) / 100 if text.endswith("%") else number)
    lowest, highest = metric.bounds
    if not lowest <= limit <= highest:
        raise InputError(
            f"--require is {given!r}, but {metric.key} lies between {lowest:g} and {highest:g}, so the data could not "
            "change the verdict. If it is a percentage, add the % sign."
        )
    return Requirement(text, metric, parts["relation"], limit)


def metrics_for(requirements: Sequence[Requirement]) -> dict[str, Metric]:
    """To be measured with the others, since a stream is read only once. No metric is spelt like these keys."""
    return {each.text: _NanIfUndefined(metric=each.metric) for each in requirements}


def without_required(result: Evaluation, requirements: Sequence[Requirement]) -> Evaluation:
    keys = {each.text for each in requirements}
    return replace(result, _measured=tuple((key, value) for key, value in result._measured if key not in keys))


def gate_of(
    result: Evaluation, requirements: Sequence[Requirement], has_groups: bool, prevalence: float | None
) -> Gate:
    """`result` has measured `metrics_for(requirements)`."""
    title = "requirements on all rows together" + (", not on each group" if has_groups else "")
    if prevalence is not None:
        title += f", at a prevalence of {prevalence:g}"
    checks = [_check(each, result) for each in requirements]
    return Gate(title, ("requirement", "value", "short by"), 1, {"scope": "overall"}, checks)


def _check(requirement: Requirement, result: Evaluation) -> Check:
    text, metric, relation, limit = requirement
    value = result[text]
    judged = value if result.exact or math.isnan(value) else _least_favourable(requirement, result)
    is_met = requirement.is_met_by(judged)
    shortfall = 0.0 if is_met else abs(judged - limit)
    if is_met:
        failure = None
    elif math.isnan(value):
        failure = f"{metric.key} is undefined on these rows, so {text} is not met."
    elif math.isnan(judged):
        failure = (
            f"{metric.key} is about {value:.6g}, but --max-bins gives it no bounds, so {text} is not shown. "
            "--memory-limit in its place is exact."
        )
    else:
        found = f"is {value:.6g}" if result.exact else f"may be {judged:.6g} under --max-bins"
        failure = f"{metric.key} {found}, which misses {text} by {shortfall:.3g}."
    values = {"requirement": text, "metric": metric.key, "relation": relation, "limit": limit}
    values |= {"value": value, "shortfall": shortfall}
    return Check(values, (Verbatim(text), value, None if is_met else shortfall), failure)


def _least_favourable(requirement: Requirement, result: Evaluation) -> float:
    """Of the values that bins leave possible. They bound the AUC alone, so it is NaN for all else."""
    if not requirement.metric.is_auc:
        return math.nan
    low, high = (float(requirement.metric.of_auc(end)) for end in result.roc_auc_bounds)
    return low if requirement.relation.startswith(">") else high
