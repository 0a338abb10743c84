"""The gates of `evaluate --require` and `compare --fail-if-worse`: a verdict for reading, JSON and the exit status."""

import math
import operator
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.analysis.contrasting import contrast
from fastmetrics.analysis.requests import read_request
from fastmetrics.cli.output import FailedGateError, Part
from fastmetrics.cli.prevalence import in_population
from fastmetrics.data.reading import Data
from fastmetrics.errors import InputError
from fastmetrics.inference.plans import Plan
from fastmetrics.metrics.metric import Metric, Reading
from fastmetrics.metrics.spelling import NUMBER
from fastmetrics.results.display import Section, Verbatim
from fastmetrics.results.evaluations import Evaluation
from fastmetrics.samples.sample import Sample

MOST_NAMED = 10
RELATIONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
FORM = re.compile(r"(?P<metric>[^<>]*[^<>=])(?P<relation>[<>]=?)(?P<limit>[^<>]+)")
ROUNDING = 1e-14
"""A value this near its limit equals it, as 0.7 + 0.6 - 1 does 0.3."""
ALPHA = 0.05


class Check(NamedTuple):
    """One thing that a gate demands."""

    values: dict[str, Any]
    """For JSON."""
    row: tuple[Any, ...]
    """For the table."""
    failure: str | None
    """A sentence on why it fails, and by how much."""


class Gate(NamedTuple):
    """It passes if all its checks do."""

    title: str
    header: Sequence[str]
    n_keys: int
    settings: dict[str, Any]
    checks: Sequence[Check]

    @property
    def failures(self) -> list[str]:
        return [check.failure for check in self.checks if check.failure is not None]

    def part(self) -> Part:
        passed = not self.failures
        checks = [check.values | {"passed": check.failure is None, "reason": check.failure} for check in self.checks]
        failed_first = sorted(self.checks, key=lambda check: check.failure is None)  # a screen cuts a long table
        rows = [(*check.row, _verdict(check.failure is None)) for check in failed_first]
        section = Section(f"Gate {_verdict(passed)}: {self.title}", (*self.header, "verdict"), rows, self.n_keys)
        return Part({"gate": {"passed": passed, **self.settings, "checks": checks}}, [section])


def _verdict(passed: bool) -> str:
    return "passed" if passed else "FAILED"


def enforce(gates: Iterable[Gate]) -> None:
    """The last step of a command, once its results are out."""
    failures = [failure for gate in gates for failure in gate.failures]
    if len(failures) > MOST_NAMED:
        failures[MOST_NAMED:] = [f"{len(failures) - MOST_NAMED:,} more; --json has them all."]
    if failures:
        raise FailedGateError(*failures)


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
    low, high = (float(requirement.metric.of_share(end)) for end in result.roc_auc_bounds)
    return low if requirement.relation.startswith(">") else high


def check_margin(margin: float | None, metric: Metric) -> None:
    lowest, highest = metric.bounds
    if margin is not None and not 0 <= margin < highest - lowest:
        raise InputError(
            f"--fail-if-worse is {margin:g}; pass the loss in {metric.key} that you can accept, from 0 to below "
            f"{highest - lowest:g}, such as 0.005."
        )


def non_inferiority_gate(data: Data, metric: Metric, margin: float, baseline: str | None, plan: Plan) -> Gate:
    """Each other model, in each slice, must be shown to be less than `margin` worse than the baseline."""
    baseline = next(iter(data.models)) if baseline is None else baseline
    # All tests must pass, so without adjustment a worse model gets through with a chance of ALPHA at most.
    request = read_request(metric, baseline, "better", margin, adjust=None)
    one_sided = plan._replace(level=1 - 2 * ALPHA)  # each end is then the bound of a one-sided test
    with warnings.catch_warnings(action="ignore"):  # the comparison beside the gate has given them all
        comparison = contrast(replace(data, on_undefined="nan"), request, one_sided)

    result = comparison.to_dict()
    keys = [] if comparison._slices is None else comparison._slices.column_names
    estimates = {(*map(row.get, keys), row["model"]): row["estimate"] for row in result["models"]}
    copies = {name for name in data.models if _are_identical(name, baseline, data)}
    checks = []
    for pair in result["pairs"]:
        slice_ = {key: pair[key] for key in keys}
        model = pair["first"]
        value = estimates[*slice_.values(), model]
        baseline_value = estimates[*slice_.values(), baseline]
        figures = {
            "model": model,
            "slice": slice_,
            "value": value,
            "baseline_value": baseline_value,
            "worse_by": metric.merit(baseline_value) - metric.merit(value),
            "worse_by_at_most": _greatest_loss(pair, metric),
            "p_value": pair["p_value"],
            "identical": model in copies,
        }
        row = (
            *map(Verbatim, slice_.values()),
            model,
            figures["worse_by"],
            figures["worse_by_at_most"],
            pair["p_value"],
        )
        checks.append(Check(figures, row, _failure(figures, metric, margin, baseline)))

    title = f"{metric.key} within {margin:g} of {baseline!r}" + (" in every slice" if keys else "")
    title += f" (one-sided at {ALPHA:.0%}, {result['method']})"
    settings = {"baseline": baseline, "margin": margin, "alpha": ALPHA, "method": result["method"]}
    return Gate(title, (*keys, "model", "worse by", "at most", "p"), len(keys) + 1, settings, checks)


def _are_identical(first: str, second: str, data: Data) -> bool:
    one, other = data.models[first], data.models[second]
    are_read_alike = one.scale == other.scale and data.thresholds.get(first) == data.thresholds.get(second)
    return are_read_alike and np.array_equal(one.scores, other.scores)


def _greatest_loss(pair: Mapping[str, Any], metric: Metric) -> float:
    if metric.ideal is not None:  # the interval is of the difference, and the test of the distance from the ideal
        return math.nan
    return 0.0 - pair["low"] if metric.better == "higher" else pair["high"]


def _failure(figures: Mapping[str, Any], metric: Metric, margin: float, baseline: str) -> str | None:
    loss = figures["worse_by"]
    place = "".join(f", {key} {value!r}" for key, value in figures["slice"].items())
    subject = f"{figures['model']!r} against {baseline!r}{place}"
    if math.isnan(loss):
        return f"{subject}: {metric.key} is undefined."
    if figures["identical"] or figures["p_value"] < ALPHA:
        return None
    found = f"{subject}: {metric.key} is {'worse' if loss > 0 else 'better'} by {abs(loss):.3g}"
    if math.isnan(figures["p_value"]):
        return f"{found}, but these rows are too few or vary too little for a test."
    most = figures["worse_by_at_most"]
    if most > margin:
        found += f" and may be worse by {most:.3g}, which is {most - margin:.3g} past the margin of {margin:g}"
    else:
        found += f" and is not shown to be within {margin:g}"
    return f"{found} (p = {figures['p_value']:.3g})."
