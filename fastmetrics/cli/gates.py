"""The gates of `evaluate --require` and `compare --fail-if-worse`: a verdict for reading, JSON and the exit status."""

import math
import operator
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, NamedTuple

from fastmetrics.analysis.comparing import compared, metric_of
from fastmetrics.analysis.requests import read_request
from fastmetrics.cli.output import FailedGateError, Part
from fastmetrics.cli.prevalence import in_population
from fastmetrics.data.reading import Data
from fastmetrics.errors import InputError, Worded, listing
from fastmetrics.inference.plans import Plan
from fastmetrics.metrics.metric import Metric, Reading
from fastmetrics.metrics.spelling import NUMBER
from fastmetrics.metrics.undefined import IN_TABLE
from fastmetrics.results.comparisons import PairTest, key_headings
from fastmetrics.results.differences import Difference
from fastmetrics.results.display import Section, Verbatim, worded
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
        title = Worded("Gate {verdict}: {demand}", verdict=_verdict(passed), demand=self.title)
        section = Section(title, (*self.header, Worded("verdict")), rows, self.n_keys)
        return Part({"gate": {"passed": passed, **self.settings, "checks": checks}}, [section])


def together(gates: Mapping[str, Gate]) -> Part:
    """For JSON: the gates of several metrics as one, so that a build reads the verdict where it reads that of one."""
    checks = [{"metric": key} | check for key, gate in gates.items() for check in gate.part().values["gate"]["checks"]]
    return Part({"gate": {"passed": all(check["passed"] for check in checks), "checks": checks}} if gates else {}, [])


def _verdict(passed: bool) -> str:
    return Worded("passed" if passed else "FAILED")


def enforce(gates: Iterable[Gate]) -> None:
    """The last step of a command, once its results are out."""
    failures = list(dict.fromkeys(failure for gate in gates for failure in gate.failures))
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
    result: Evaluation | Mapping[str, float],
    requirements: Sequence[Requirement],
    has_groups: bool,
    prevalence: float | None,
) -> Gate:
    """`result` has measured `metrics_for(requirements)`."""
    title = Worded(
        "requirements on all rows together{groups}{prevalence}",
        groups=Worded(", not on each group") if has_groups else "",
        prevalence="" if prevalence is None else Worded(", at a prevalence of {prevalence:g}", prevalence=prevalence),
    )
    checks = [_check(each, result) for each in requirements]
    return Gate(title, worded("requirement", "value", "short by"), 1, {"scope": "overall"}, checks)


def _check(requirement: Requirement, result: Evaluation | Mapping[str, float]) -> Check:
    text, metric, relation, limit = requirement
    value = result[text]
    binned = result if isinstance(result, Evaluation) and not result.exact else None
    judged = value if binned is None or math.isnan(value) else _least_favourable(requirement, binned)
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
        found = f"is {value:.6g}" if binned is None else f"may be {judged:.6g} under --max-bins"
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


def read_margins(given: Sequence[float] | None, metrics: Sequence[Metric]) -> dict[str, float]:
    """By metric. `--fail-if-worse` is given once for all, or once for each `--metric` in its order."""
    if not given:
        return {}
    margins = list(given[:1]) * len(metrics) if len(set(given)) == 1 else given
    if len(margins) != len(metrics):
        raise InputError(
            f"--fail-if-worse is given as {listing(given)} for {len(metrics)} metric(s); give it once, or once per "
            "--metric in the same order."
        )
    by_key: dict[str, float] = {}
    for margin, metric in zip(margins, metrics):
        _check_margin(margin, metric)
        by_key[metric.key] = min(margin, by_key.get(metric.key, margin))  # all must hold
    return by_key


def _check_margin(margin: float, metric: Metric) -> None:
    lowest, highest = metric.bounds
    if not 0 <= margin < highest - lowest:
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
        comparison = compared(replace(data, on_undefined=IN_TABLE if data.is_averaged else "nan"), request, one_sided)

    copies = {name for name in data.models if _are_identical(name, baseline, data)}
    verdicts = comparison._verdicts()
    names_metric = bool(comparison._unranked)
    checks = []
    for slice_, test in verdicts:
        judged = metric_of(test, metric)
        figures = {
            "model": test.first,
            "slice": slice_,
            "value": test.first_value,
            "baseline_value": test.second_value,
            "worse_by": judged.merit(test.second_value) - judged.merit(test.first_value),
            "worse_by_at_most": _greatest_loss(test.found, judged),
            "p_value": test.found.p_value,
            "identical": test.first in copies,
        }
        if names_metric:
            figures |= {"metric": test.metric, "at_specificity": test.at_specificity, "method": test.found.method}
        names = (*map(Verbatim, slice_.values()), test.first, *([test.judged_by] if names_metric else []))
        row = (*names, figures["worse_by"], figures["worse_by_at_most"], figures["p_value"])
        checks.append(Check(figures, row, _failure(figures, test.judged_by, margin, baseline)))

    tests = [test for _, test in verdicts]
    method = ", ".join(dict.fromkeys(test.found.method for test in tests))
    title = Worded(
        "{metric} within {margin:g} of {baseline!r}{slices} (one-sided at {alpha:.0%}, {method})",
        metric=_subject(tests, metric),
        margin=margin,
        baseline=baseline,
        slices=Worded(" in every slice") if slice_ else "",
        alpha=ALPHA,
        method=method,
    )
    header = (
        *key_headings(slice_),
        *worded("model", *(["metric"] if names_metric else []), "worse by", "at most", "p"),
    )
    settings = {"baseline": baseline, "margin": margin, "alpha": ALPHA, "method": method}
    return Gate(title, header, len(names), settings, checks)


def _subject(tests: Sequence[PairTest], metric: Metric) -> Worded:
    """What the margin is a loss in."""
    as_asked = [test.metric == metric.key for test in tests]
    if all(as_asked):
        return Worded(metric.key)
    rates = Worded("each rate at the yes/no model's operating point")
    return Worded("{metric}, or {rates},", metric=Worded(metric.key), rates=rates) if any(as_asked) else rates


def _are_identical(first: str, second: str, data: Data) -> bool:
    one, other = data.models[first], data.models[second]
    if data.is_matrix:
        return bool(one.names == other.names and one.direction == other.direction and one.scores.equals(other.scores))
    are_read_alike = one.scale == other.scale and data.thresholds.get(first) == data.thresholds.get(second)
    return are_read_alike and bool((one.scores == other.scores).all())


def _greatest_loss(found: Difference, metric: Metric) -> float:
    if metric.ideal is not None:  # the interval is of the difference, and the test of the distance from the ideal
        return math.nan
    return 0.0 - found.low if metric.better == "higher" else found.high


def _failure(figures: Mapping[str, Any], metric: str, margin: float, baseline: str) -> str | None:
    loss = figures["worse_by"]
    place = "".join(f", {key} {value!r}" for key, value in figures["slice"].items())
    subject = f"{figures['model']!r} against {baseline!r}{place}"
    if math.isnan(loss):
        return f"{subject}: {metric} is undefined."
    if figures["identical"] or figures["p_value"] < ALPHA:
        return None
    found = f"{subject}: {metric} is {'worse' if loss > 0 else 'better'} by {abs(loss):.3g}"
    if math.isnan(figures["p_value"]):
        return f"{found}, but these rows are too few or vary too little for a test."
    most = figures["worse_by_at_most"]
    if most > margin:
        found += f" and may be worse by {most:.3g}, which is {most - margin:.3g} past the margin of {margin:g}"
    else:
        found += f" and is not shown to be within {margin:g}"
    return f"{found} (p = {figures['p_value']:.3g})."
