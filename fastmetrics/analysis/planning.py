"""The size of a study that is to estimate a metric, to show it above a limit, or to tell two tests apart."""

import functools
import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import special

from fastmetrics.analysis.contrasting import contrast
from fastmetrics.analysis.curves import Curves
from fastmetrics.analysis.estimating import estimate
from fastmetrics.analysis.measuring import ROC_AUC
from fastmetrics.analysis.requests import read_request
from fastmetrics.data.columns import Columns
from fastmetrics.data.reading import Data
from fastmetrics.data.scores import read_number, scale_for
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, check_share, mention, warnings_held_back
from fastmetrics.inference import power as of_study
from fastmetrics.inference.plans import read_plan
from fastmetrics.inference.shortfalls import FEWEST_TO_TEST
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.results.sample_sizes import SampleSize
from fastmetrics.typing import Array

METRICS = ("sensitivity", "specificity", "roc_auc")
USUAL_POWER = 0.8
MOST_ROWS = 10**8
FEW_ERRORS = 15
"""The smaller class times the AUC's distance from 1. With fewer, the formulas miss the power by up to 13 points."""
FEW_CASES = 50
CORRECTIONS = 2
SIMULATED_STUDIES = (2000, 10_000)
SIMULATED_ROWS = 1_500_000
MOST_IMBALANCE = 5
"""Of the simulated classes, once past `ALWAYS_SIMULATED`. The formula allows for the rest of the larger."""
ALWAYS_SIMULATED = 1500
SLACK = 1e-9
"""So that 60 / 0.3 is 200, and not 201."""


class Aim(NamedTuple):
    metric: str
    expected: float
    kind: str
    """The argument that states it: width, above or versus."""
    value: float
    correlation: float
    prevalence: float
    power: float
    level: float

    def sizes(self, n_judged: int) -> of_study.Sizes:
        """From the size of the class that limits the study: a rate's own, or for an AUC the smaller."""
        are_cases = self.metric == "sensitivity" or (self.metric == "roc_auc" and self.prevalence <= 0.5)
        n_others = math.ceil(n_judged / (self.prevalence if are_cases else 1 - self.prevalence) - SLACK) - n_judged
        return (n_judged, n_others) if are_cases else (n_others, n_judged)

    def is_met(self, n: int) -> bool:
        if self.kind != "width":
            return self.power_at(self.sizes(n), n) >= self.power
        if self.metric == "roc_auc":
            return of_study.auc_width(self.expected, self.sizes(n), self.level) <= self.value
        return of_study.rate_width(self.expected, n, self.level) <= self.value

    def power_at(self, sizes: of_study.Sizes, n_judged: int) -> float:
        both = self.expected, self.value
        if self.metric == "roc_auc" and self.kind == "above":
            return of_study.auc_power(*both, sizes, self.level)
        if self.metric == "roc_auc":
            return of_study.paired_auc_power(*both, self.correlation, sizes, self.level)
        if self.kind == "above":
            return of_study.lasting_rate_power(*both, n_judged, self.level)
        return of_study.paired_rate_power(*both, self.correlation, n_judged, self.level)


def read_aim(
    metric: str,
    expected: float,
    aims: dict[str, float | None],
    correlation: float | None,
    prevalence: float,
    power: float | None,
    level: float,
) -> Aim:
    key = None
    with suppress(InputError):  # whose list of metrics would mislead
        key = next((name for name in METRICS if read_metric(name) == read_metric(metric)), None)
    if key is None:
        raise InputError(
            mention(
                "There is no sample size for {metric!r}; choose sensitivity, specificity or roc_auc.", metric=metric
            )
        )
    given = {kind: value for kind, value in aims.items() if value is not None}
    if len(given) != 1:
        raise InputError(mention("Pass one of {width}, {above} and {versus}: the study's aim."))
    ((kind, value),) = given.items()
    if power is not None and kind == "width":
        raise InputError(mention("{power} is that of a test, and {width} plans none; leave it out."))
    if correlation is not None and kind != "versus":
        raise InputError(mention("{correlation} is that of two tests; pass {versus}, or leave it out."))
    aim = Aim(
        key,
        _share("expected", expected),
        kind,
        _share(kind, value),
        0.0 if correlation is None else read_number(correlation, "correlation"),
        _share("prevalence", prevalence),
        USUAL_POWER if power is None else _share("power", power),
        _share("confidence_level", level),
    )
    _check(aim)
    return aim


def _share(name: str, value: float) -> float:
    check_share(name, read_number(value, name), example=0.9)
    return float(value)


def _check(aim: Aim) -> None:
    if aim.kind == "above" and aim.value >= aim.expected:
        raise InputError(
            mention("{above} must be less than {expected}: no study can show a test to be better than it is.")
        )
    if aim.kind == "versus" and aim.value == aim.expected:
        raise InputError(mention("{versus} equals {expected}, which leaves no difference to find."))
    if aim.power < 0.5:
        raise InputError(mention("{power} is under 0.5, so the study would more likely fail than not; 0.8 is usual."))
    if aim.level < 0.5:
        raise InputError(mention("{confidence_level} is under 0.5; for a test at 5%, pass 0.95."))
    lowest, highest = (-1.0, 1.0) if aim.metric == "roc_auc" else _correlations_of_rates(aim.expected, aim.value)
    if aim.kind == "versus" and not lowest < aim.correlation < highest:
        ends = {"low": math.ceil(100 * lowest) / 100, "high": math.floor(100 * highest) / 100}
        raise InputError(mention("For these two tests, {correlation} must lie between {low:g} and {high:g}.", **ends))


def _correlations_of_rates(first: float, second: float) -> tuple[float, float]:
    """Beyond these, a cell of the two tests' table would be negative."""
    spread = math.sqrt(first * (1 - first) * second * (1 - second))
    fewest_both, most_both = max(first + second - 1, 0), min(first, second)
    return (fewest_both - first * second) / spread, (most_both - first * second) / spread


def planned(aim: Aim) -> SampleSize:
    n = _least_size(aim)
    is_test_of_areas = aim.metric == "roc_auc" and aim.kind != "width"
    if is_test_of_areas and n * (1 - max(aim.expected, aim.value)) < FEW_ERRORS:
        n = _corrected_by_simulation(aim, n)
    cases, controls = aim.sizes(n)
    return SampleSize(cases, controls, cases + controls, aim._asdict())


def _least_size(aim: Aim) -> int:
    n = of_study.least_size(aim.is_met, FEWEST_TO_TEST, MOST_ROWS)
    if n is None:
        raise InputError(
            mention("That would take over {most:,} of a class; plan for a larger effect or width.", most=MOST_ROWS)
        )
    return n


def _corrected_by_simulation(aim: Aim, n: int) -> int:
    """The formula's power is moved, in normal deviates, by as much as it misses that of simulated studies."""

    def deviate(power: float) -> float:
        return float(special.ndtri(np.clip(power, 0.001, 0.999)))

    @functools.cache
    def error_at(n: int) -> float:
        cases, controls = (min(size, max(MOST_IMBALANCE * n, ALWAYS_SIMULATED)) for size in aim.sizes(n))
        return deviate(_simulated_power(aim, cases, controls)) - deviate(aim.power_at((cases, controls), n))

    for _ in range(CORRECTIONS):
        n = _least_size(aim._replace(power=float(special.ndtr(deviate(aim.power) - error_at(n)))))

    def suffices(n: int) -> bool:
        return deviate(aim.power_at(aim.sizes(n), n)) + error_at(n) >= deviate(aim.power - 0.005)

    # Among a dozen cases, one more adds several points.
    while FEWEST_TO_TEST < n < FEW_CASES and suffices(n - 1):
        n -= 1
    while n < FEW_CASES and not suffices(n):
        n += 1
    return n


def _simulated_power(aim: Aim, cases: int, controls: int) -> float:
    """Each study is a slice, and gets the default interval or test."""
    n_studies = int(np.clip(SIMULATED_ROWS // (cases + controls), *SIMULATED_STUDIES))
    labels = np.tile(np.arange(cases + controls) < cases, n_studies)
    studies = Vector("study", np.arange(n_studies, dtype=np.uint32).repeat(cases + controls))
    noise, other_noise = np.random.default_rng(0).standard_normal((2, len(labels)), np.float32)

    def marker(auc: float, noise: Array) -> Columns:
        scores = noise + labels * np.float32(math.sqrt(2) * special.ndtri(auc))
        return Columns(labels, scores, scale_for(scores.dtype, "higher", None, False), groups=studies)

    plan = read_plan()._replace(level=aim.level)
    first = marker(aim.expected, noise)
    with warnings_held_back():  # of the few studies that show no variance, and so fail
        if aim.kind == "above":
            (found,) = estimate(Curves(Data.of(first), {"roc_auc": ROC_AUC}, for_inference=True), plan).values()
            return float(np.mean(found.estimate.low > aim.value))
        second = marker(aim.value, aim.correlation * noise + math.sqrt(1 - aim.correlation**2) * other_noise)
        pairs = contrast(Data({"first": first, "second": second}), read_request(ROC_AUC), plan)._pairs
    return float(np.mean([found.p_value < 1 - aim.level for _, _, found in pairs]))
