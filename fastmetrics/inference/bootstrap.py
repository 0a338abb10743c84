"""Percentile and BCa intervals, and the tests that go with them."""

import copy
import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastmetrics.data.scores import read_fraction
from fastmetrics.errors import InputError, warn
from fastmetrics.inference.estimates import Estimate, Outcome, Question, standardised
from fastmetrics.inference.jackknife import jackknife
from fastmetrics.inference.resamples import Units, in_batches
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.metric import Metric, read_all
from fastmetrics.samples.resampled import Resampled, SortedModel
from fastmetrics.typing import Seed

DEFAULT_SEED = 0
USUAL_RESAMPLES = 2000
FEWEST_USUAL_RESAMPLES = 200
MOST_DRAWN_ROWS = 500_000_000
MOST_RESAMPLES = 1_000_000
ROUNDING = 1e-14
"""Two models' values that differ by less than this share of the metric do not differ."""
TIE = 1e-12
"""Values this close differ by rounding alone."""


def resamples_for(rows: int) -> int:
    """The default: 2,000, falling to 200 for millions of rows, where intervals are narrow and resamples are slow."""
    affordable = MOST_DRAWN_ROWS // max(rows, 1)
    in_whole_hundreds = affordable - affordable % 100
    return min(max(in_whole_hundreds, FEWEST_USUAL_RESAMPLES), USUAL_RESAMPLES)


class Plan(NamedTuple):
    """The user's options for intervals and resampling, checked. Every use of a plan draws the same resamples."""

    level: float
    n_resamples: int | None
    """`None` until `for_rows` has chosen."""
    stratified: bool
    rng: np.random.Generator
    """Never drawn from: `generator` gives a copy."""
    progress: bool | None
    warns: bool = True
    """Whether each metric that is undefined in some resamples gets a warning of its own."""

    def for_rows(self, rows: int) -> "Plan":
        return self._replace(n_resamples=self.n_resamples or resamples_for(rows))

    def generator(self) -> np.random.Generator:
        return copy.deepcopy(self.rng)

    def seeds(self) -> Array:
        """One stream per resample, so that threads change nothing."""
        assert self.n_resamples is not None
        return _draw_seeds(self.generator(), self.n_resamples)


def _draw_seeds(generator: np.random.Generator, n_resamples: int) -> Array:
    return generator.integers(2**64, size=n_resamples, dtype=np.uint64)


def read_plan(
    confidence_level: float, n_resamples: int | None, stratified: bool, rng: Seed, progress: bool | None
) -> Plan:
    if n_resamples is not None:
        if not (isinstance(n_resamples, Integral) and 2 <= n_resamples <= MOST_RESAMPLES):
            raise InputError(f"n_resamples is {n_resamples!r}; pass a whole number from 2 to {MOST_RESAMPLES:,}.")
        n_resamples = int(n_resamples)
    generator = _read_rng(rng, n_resamples or USUAL_RESAMPLES)
    return Plan(read_fraction(confidence_level, "confidence_level"), n_resamples, stratified, generator, progress)


def _read_rng(rng: Seed, n_resamples: int) -> np.random.Generator:
    """The plan keeps a copy of a generator. The user's own moves on, so that its next call draws other resamples."""
    try:
        generator = np.random.default_rng(DEFAULT_SEED if rng is None else rng)
    except (TypeError, ValueError):
        raise InputError(f"rng is {rng!r}; pass a seed that is not negative, or a NumPy Generator.") from None
    if generator is not rng:
        return generator
    start = copy.deepcopy(generator)
    _draw_seeds(generator, n_resamples)
    return start


class Replicates(NamedTuple):
    """A statistic on the data, on each resample and, for BCa, with each unit of each stratum left out."""

    value: float
    resampled: Array
    left_out: list[Array] | None

    def minus(self, other: "Replicates") -> "Replicates":
        left_out = None
        if self.left_out is not None and other.left_out is not None:
            left_out = [_gap(mine, theirs) for mine, theirs in zip(self.left_out, other.left_out)]
        return Replicates(float(_gap(self.value, other.value)), _gap(self.resampled, other.resampled), left_out)

    def distance_from(self, ideal: float) -> "Replicates":
        left_out = None if self.left_out is None else [abs(stratum - ideal) for stratum in self.left_out]
        return Replicates(abs(self.value - ideal), abs(self.resampled - ideal), left_out)

    @property
    def n_undefined(self) -> int:
        """The resamples that have no value, although the data have one."""
        return 0 if math.isnan(self.value) else int(np.isnan(self.resampled).sum())

    def _defined(self) -> Array:
        return self.resampled[~np.isnan(self.resampled)]

    def error(self) -> float:
        values = self._defined()
        return float(values.std(ddof=1)) if len(values) > 1 and np.isfinite(values).all() else math.nan

    def _bias(self) -> float:
        """BCa's z0: the normal quantile of the share of resamples below the value, a tie counting half."""
        from scipy.special import ndtri

        values = self._defined()
        slack = TIE * min(abs(self.value), 1e300)  # finite, even beside an infinite value
        below = np.sum(values < self.value - slack)
        below_or_tied = np.sum(values <= self.value + slack)
        share_below = (below + below_or_tied) / (2 * len(values))
        half_a_resample = 0.5 / len(values)
        return float(ndtri(np.clip(share_below, half_a_resample, 1 - half_a_resample)))

    def _acceleration(self) -> float:
        """BCa's a: a sixth of the skewness of the units' influence, as the jackknife estimates it."""
        by_stratum = [np.zeros(1)]  # so that there is something to join, even if no value is finite
        for stratum in self.left_out or []:
            finite = stratum[np.isfinite(stratum)]
            if len(finite):
                by_stratum.append((finite.mean() - finite) * (1 - 1 / len(finite)))
        influence = np.concatenate(by_stratum)
        spread = (influence**2).sum() ** 1.5
        return float((influence**3).sum() / (6 * spread)) if spread else 0.0

    def interval(self, level: float) -> Estimate:
        from scipy.special import ndtr, ndtri

        values = self._defined()
        if math.isnan(self.value) or not len(values):
            return Estimate(self.value, math.nan, math.nan, math.nan)
        tails = np.array([1 - level, 1 + level]) / 2
        if self.left_out is not None:
            bias = self._bias()
            z = bias + ndtri(tails)
            tails = ndtr(bias + z / np.maximum(1 - self._acceleration() * z, TIE))
        can_interpolate = np.isfinite(values).all()
        low, high = np.quantile(values, tails, method="linear" if can_interpolate else "inverted_cdf")
        return Estimate(self.value, float(low), float(high), self.error())

    def test(self, question: Question) -> Outcome:
        """The level at which the interval would just reach the null; at least 1 / (resamples + 1)."""
        gaps = self._defined() - question.null
        if math.isnan(self.value) or not len(gaps):
            return Outcome(math.nan, math.nan)
        not_below_null = np.sum(gaps >= -TIE)
        not_above_null = np.sum(gaps <= TIE)
        tails = (1 + np.array([not_below_null, not_above_null])) / (len(gaps) + 1)
        if self.left_out is not None:
            tails = self._bca_tails(tails, least=1 / (len(gaps) + 1))
        if_lower, if_higher = tails
        p_value = question.p_value(if_lower, if_higher)
        floor = question.p_value(1 / (len(gaps) + 1), 1 / (len(gaps) + 1))
        statistic = standardised(self.value - question.null, self.error())
        return Outcome(statistic, p_value, is_at_floor=p_value <= floor)

    def _bca_tails(self, tails: Array, least: float) -> Array:
        """Undo the shift that `interval` gives the percentiles. The upper tail is the lower one mirrored."""
        from scipy.special import ndtr, ndtri

        mirror = np.array([-1, 1])
        bias = mirror * self._bias()
        acceleration = mirror * self._acceleration()
        z = ndtri(np.minimum(tails, 1 - TIE)) - bias
        corrected = ndtr(z / np.maximum(1 + acceleration * z, TIE) - bias)
        return np.where(tails == 1, 1, np.maximum(corrected, least))


def _gap(first: Any, second: Any) -> Any:
    """First minus second, where equal infinities differ by 0, and so do values that are equal but for rounding."""
    with np.errstate(invalid="ignore"):
        return np.where(np.isclose(first, second, rtol=ROUNDING, atol=0), 0.0, first - second)


class Resampling(Protocol):
    """Anything that gives metrics for each resample."""

    @property
    def metrics(self) -> Mapping[str, Metric]: ...

    def measure(self, times: Array) -> list[Array]: ...


class Trial(NamedTuple):
    """Metrics of one model, to be taken in every resample."""

    model: SortedModel
    threshold: float
    metrics: Mapping[str, Metric]

    def measure(self, times: Array) -> list[Array]:
        """For each metric, its value in each resample; NaN where it is undefined."""
        readings = read_all(Resampled(self.model, times, self.threshold), self.metrics)
        return [reading.or_nan() for reading in readings.values()]


def replicate(trials: Sequence[Resampling], units: Units, plan: Plan, bca: bool) -> list[Replicates]:
    """Each metric of each trial in turn, all on the same resamples."""
    names = [key for trial in trials for key in trial.metrics]

    def measure(times: Array) -> Array:
        return np.stack([values for trial in trials for values in trial.measure(times)], axis=1)

    seeds = plan.for_rows(len(units.of_row)).seeds()
    values = measure(units.once_each())[0].tolist()
    resampled = in_batches(lambda some: measure(units.draw(seeds[some])), len(seeds), units, plan.progress)
    strata = jackknife(measure, units, plan.generator(), plan.progress) if bca else []

    replicates = []
    for index, (name, value) in enumerate(zip(names, values)):
        left_out = [stratum[:, index] for stratum in strata] if bca else None
        found = Replicates(value, resampled[:, index], left_out)
        if found.n_undefined and plan.warns:
            warn(f"{name} is undefined in {found.n_undefined:,} of {len(seeds):,} resamples, which are left out.")
        replicates.append(found)
    return replicates
