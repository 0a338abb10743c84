"""Percentile and BCa intervals, and the tests that go with them."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.errors import mention, warn
from fastmetrics.inference.ends import TIE
from fastmetrics.inference.estimates import Estimate, Outcome, Question, standardised
from fastmetrics.inference.methods import is_robust
from fastmetrics.inference.plans import Plan
from fastmetrics.inference.resamples import Units, in_batches, in_order, jackknife, units_of
from fastmetrics.inference.tallies import Likeness, likeness_for, tallied
from fastmetrics.metrics.metric import Metric, read_all
from fastmetrics.samples.resampled import Resampled, SortedModel
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Array

ROUNDING = 1e-14
"""Two models' values that differ by less than this share of the metric do not differ."""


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


def replicate(trials: Sequence[Resampling], units: Units, plan: Plan) -> list[Replicates]:
    """Each metric of each trial in turn, all on the same resamples."""
    bca = plan.method == "bca"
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
            warn(
                mention(
                    "{name} is undefined in {n_undefined:,} of {count:,} resamples, which are left out.",
                    name=name,
                    n_undefined=found.n_undefined,
                    count=len(seeds),
                )
            )
        replicates.append(found)
    return replicates


def replicate_models(
    models: Sequence[Columns], thresholds: Sequence[float], metrics: Mapping[str, Metric], plan: Plan
) -> list[Replicates]:
    """Each metric of each model in turn. Metrics that tell the same rows apart share their resamples."""
    by_likeness = defaultdict[Likeness, dict[str, Metric]](dict)
    for key, metric in metrics.items():
        by_likeness[likeness_for(metric, models, thresholds, may_pool=is_robust(plan.method))][key] = metric
    found: dict[tuple[int, str], Replicates] = {}
    for likeness, alike in by_likeness.items():
        replicates = _replicate_alike(models, thresholds, alike, likeness, plan)
        found |= dict(zip(product(range(len(models)), alike), replicates))
    return [found[model_and_key] for model_and_key in product(range(len(models)), metrics)]


def _replicate_alike(
    models: Sequence[Columns],
    thresholds: Sequence[float],
    metrics: Mapping[str, Metric],
    likeness: Likeness,
    plan: Plan,
) -> list[Replicates]:
    """A lone model is resampled in the order of its scores, not of its rows."""
    tallies, ranking = tallied(models, likeness), None
    drawn = tallies or models
    if tallies is None and len(models) == 1:
        rows, ranking = in_order(models[0])
        drawn = [rows]
    units = units_of(drawn[0], plan.stratified)
    trials = [Trial(units.model_of(model, ranking), at, metrics) for model, at in zip(drawn, thresholds)]
    replicates = replicate(trials, units, plan.for_rows(len(models[0].labels)))
    if tallies is None or likeness.pools is None:
        return replicates
    values = [reading.or_nan().item() for reading in read_all(Whole(models[0], thresholds[0]), metrics).values()]
    return [
        Replicates(value, pooled.resampled + (value - pooled.value), None) for value, pooled in zip(values, replicates)
    ]
