"""Percentile and BCa intervals, and the tests that go with them."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.errors import InputError, warn
from fastmetrics.inputs.scores import read_fraction
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.metric import Metric, read_all
from fastmetrics.samples.resampled import Resampled, SortedModel
from fastmetrics.uncertainty.inference import Estimate, Outcome, Question, standardised
from fastmetrics.uncertainty.resamples import Units, in_batches

MOST_RESAMPLES = 1_000_000
JACKKNIFE_GROUPS = 1000
"""Per stratum. Larger strata leave out random groups in place of single units, so the cost stays linear."""
TIE = 1e-12


class Plan(NamedTuple):
    level: float
    n_resamples: int
    stratified: bool
    rng: Any
    progress: bool

    def seeds(self) -> Array:
        """One stream per resample, so that threads change nothing."""
        return self.rng.integers(2**64, size=self.n_resamples, dtype=np.uint64)


def read_plan(confidence_level: float, n_resamples: int, stratified: bool, rng: Any, progress: bool) -> Plan:
    if not (isinstance(n_resamples, Integral) and 2 <= n_resamples <= MOST_RESAMPLES):
        raise InputError(f"n_resamples is {n_resamples!r}; pass a whole number from 2 to {MOST_RESAMPLES:,}.")
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(f"rng is {rng!r}; pass a seed that is not negative, a NumPy Generator, or None.") from None
    return Plan(read_fraction(confidence_level, "confidence_level"), int(n_resamples), stratified, generator, progress)


class Replicates(NamedTuple):
    """A statistic on the data, on each resample and, for BCa, with each unit of each stratum left out."""

    value: float
    resampled: Array
    left_out: list[Array] | None

    def minus(self, other: "Replicates") -> "Replicates":
        def gap(first: Any, second: Any) -> Any:
            with np.errstate(invalid="ignore"):
                return np.where(first == second, 0.0, first - second)  # equal infinities too

        left_out = None if self.left_out is None else list(map(gap, self.left_out, other.left_out or []))
        return Replicates(float(gap(self.value, other.value)), gap(self.resampled, other.resampled), left_out)

    def _defined(self) -> Array:
        return self.resampled[~np.isnan(self.resampled)]

    def _error(self) -> float:
        values = self._defined()
        return float(values.std(ddof=1)) if len(values) > 1 and np.isfinite(values).all() else math.nan

    def _bias_and_acceleration(self) -> tuple[float, float]:
        from scipy.special import ndtri

        values, slack = self._defined(), TIE * min(abs(self.value), 1e300)
        below = (np.sum(values < self.value - slack) + np.sum(values <= self.value + slack)) / (2 * len(values))
        finite = [part[np.isfinite(part)] for part in self.left_out or []]
        pulls = np.concatenate([[0], *((part.mean() - part) * (1 - 1 / len(part)) for part in finite if len(part))])
        spread = (pulls**2).sum() ** 1.5
        edge = 0.5 / len(values)
        return float(ndtri(np.clip(below, edge, 1 - edge))), float((pulls**3).sum() / (6 * spread)) if spread else 0.0

    def interval(self, level: float) -> Estimate:
        from scipy.special import ndtr, ndtri

        values = self._defined()
        if math.isnan(self.value) or not len(values):
            return Estimate(self.value, math.nan, math.nan, math.nan)
        tails = np.array([1 - level, 1 + level]) / 2
        if self.left_out is not None:
            bias, acceleration = self._bias_and_acceleration()
            z = bias + ndtri(tails)
            tails = ndtr(bias + z / np.maximum(1 - acceleration * z, TIE))
        low, high = np.quantile(values, tails, method="linear" if np.isfinite(values).all() else "inverted_cdf")
        return Estimate(self.value, float(low), float(high), self._error())

    def test(self, question: Question) -> Outcome:
        """The level at which the interval would just reach the null; at least 1 / (resamples + 1)."""
        from scipy.special import ndtr, ndtri

        gaps = self._defined() - question.null
        if math.isnan(self.value) or not len(gaps):
            return Outcome(math.nan, math.nan)
        tails = (1 + np.array([np.sum(gaps >= -TIE), np.sum(gaps <= TIE)])) / (len(gaps) + 1)
        if self.left_out is not None:
            bias, acceleration = np.outer(self._bias_and_acceleration(), (-1, 1))
            z = ndtri(np.minimum(tails, 1 - TIE)) - bias
            corrected = ndtr(z / np.maximum(1 + acceleration * z, TIE) - bias)
            tails = np.where(tails == 1, 1, np.maximum(corrected, 1 / (len(gaps) + 1)))
        return Outcome(standardised(self.value - question.null, self._error()), question.p_value(*tails))


class Trial(NamedTuple):
    """Metrics of one model, to be taken in every resample."""

    model: SortedModel
    threshold: float
    metrics: Mapping[str, Metric]

    def measure(self, times: Array) -> list[Array]:
        """For each metric, its value in each resample; NaN where it is undefined."""
        readings = read_all(Resampled(self.model, times, self.threshold), self.metrics)
        return [reading.or_nan() for reading in readings.values()]


def replicate(trials: Sequence[Trial], units: Units, plan: Plan, bca: bool) -> list[Replicates]:
    """Each metric of each trial in turn, all on the same resamples."""
    names = [key for trial in trials for key in trial.metrics]

    def measure(times: Array) -> Array:
        return np.stack([values for trial in trials for values in trial.measure(times)], axis=1)

    def leave_out(groups: Array) -> Array:
        def batch(some: slice) -> Array:
            return measure((groups != np.arange(some.start, some.stop, dtype=np.int16)[:, None]).view(np.uint8))

        return in_batches(batch, int(groups.max()) + 1, units, plan.progress)

    seeds, values = plan.seeds(), measure(units.once_each())[0].tolist()
    resampled = in_batches(lambda some: measure(units.draw(seeds[some])), len(seeds), units, plan.progress)
    left_out = [leave_out(_jackknife_groups(units, *ends, plan.rng)) for ends in pairwise(units.strata) if bca]
    for name, value, failures in zip(names, values, np.isnan(resampled).sum(axis=0)):
        if failures and not math.isnan(value):
            warn(f"{name} is undefined in {failures:,} of {len(seeds):,} resamples, which are left out.")
    return [
        Replicates(value, resampled[:, index], [part[:, index] for part in left_out] if bca else None)
        for index, value in enumerate(values)
    ]


def _jackknife_groups(units: Units, start: int, stop: int, rng: Any) -> Array:
    """Each unit's group inside one stratum, and -1 outside it."""
    groups = np.full(units.size, -1, np.int16)
    groups[start:stop] = rng.permutation(stop - start) % JACKKNIFE_GROUPS
    return groups
