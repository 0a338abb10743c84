"""Whether predicted probabilities can be taken at their word."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.data.scores import Scale
from fastmetrics.engine.arithmetic import share
from fastmetrics.errors import Message
from fastmetrics.metrics.families.losses import Brier
from fastmetrics.metrics.logistic_fits import Fit, fit_intercept, fit_line, fit_smooth
from fastmetrics.metrics.logit_rows import Survey, rows_below, sum_over_logits, survey_of
from fastmetrics.metrics.metric import Gaps, Metric, Reading, RowInfluence, require
from fastmetrics.metrics.score_bins import MOST_BINS, STRATEGIES, quantile_bins, uniform_bins
from fastmetrics.metrics.undefined import BOTH_CLASSES, NEGATIVES, POSITIVES
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.steps import Steps, owner_starts
from fastmetrics.typing import Array

CLIP_ADVICE = " (clip the probabilities if they were rounded)"
SEPARATED = "the scores separate the classes, so the best slope is infinite"
UNSETTLED = "its logistic fit does not converge"
POOLS = 1000


class ObservedOverExpected(Metric):
    name = "oe_ratio"
    bounds = (0.0, math.inf)
    better = "nearer"
    ideal = 1.0
    needs_probabilities = True

    def read(self, sample: Sample) -> Reading:
        self.check_scores(sample)
        expected = sample.total_loss(_probability)
        with np.errstate(divide="ignore", invalid="ignore"):
            return Reading(sample.totals()[:, 0] / expected, {"every probability is 0": expected == 0})


class ScaledBrier(Metric):
    name = "scaled_brier"
    bounds = (-math.inf, 1.0)
    needs = BOTH_CLASSES
    needs_probabilities = True
    is_symmetric = True

    def compute(self, sample: Sample) -> Array:
        positives, negatives = sample.totals().T
        rows = positives + negatives
        of_the_prevalence = share(positives, rows) * share(negatives, rows)
        return np.where(of_the_prevalence > 0, 1 - share(Brier().compute(sample), of_the_prevalence), np.nan)


class Fitted(Metric):
    """A metric of a logistic fit. It has no conventional value, and is NaN where it is undefined."""

    needs = BOTH_CLASSES
    needs_probabilities = True

    def read(self, sample: Sample) -> Reading:
        self.check_scores(sample)
        return self.read_surveyed(sample, survey_of(sample))

    def read_surveyed(self, sample: Sample, survey: Survey) -> Reading:
        raise NotImplementedError


class Coefficient(Fitted):
    """The last coefficient of a fit, divided by its `span`."""

    bounds = (-math.inf, math.inf)
    better = "nearer"

    def fit(self, sample: Sample, survey: Survey) -> Fit:
        raise NotImplementedError

    def of_fit(self, fit: Fit, survey: Survey) -> Reading:
        raise NotImplementedError

    def span(self, fit: Fit) -> Array:
        return np.ones(len(fit.coefficients))

    def read_surveyed(self, sample: Sample, survey: Survey) -> Reading:
        return self.of_fit(self.fit(sample, survey), survey)

    def own_influence(self, sample: Sample) -> tuple[Reading, RowInfluence]:
        self.check_scores(sample)
        survey = survey_of(sample)
        fit = self.fit(sample, survey)
        levers = fit.inverse_information()[:, -1] / self.span(fit)[:, None]

        def influence(rows: Columns, owners: Any) -> Array:
            return np.asarray((fit.scores(rows, owners).T * levers[owners]).sum(axis=1))

        return self.of_fit(fit, survey), influence


class CalibrationIntercept(Coefficient):
    name = "calibration_intercept"
    ideal = 0.0

    def fit(self, sample: Sample, survey: Survey) -> Fit:
        return fit_intercept(sample, survey)

    def of_fit(self, fit: Fit, survey: Survey) -> Reading:
        gaps = _class_gaps(survey) | _certainty_gaps(survey) | {UNSETTLED: ~fit.converged}
        return _nan_where_undefined(fit.coefficients[:, 0], gaps)


class CalibrationSlope(Coefficient):
    name = "calibration_slope"
    ideal = 1.0
    is_ratio = True
    is_symmetric = True

    def fit(self, sample: Sample, survey: Survey) -> Fit:
        return fit_line(sample, survey)

    def span(self, fit: Fit) -> Array:
        return np.asarray(np.ptp(fit.model.knots, axis=1))

    def of_fit(self, fit: Fit, survey: Survey) -> Reading:
        """Under a rising line, a row that is certain and right adds nothing to the likelihood. Otherwise it ends it."""
        with np.errstate(divide="ignore", invalid="ignore"):
            slopes = fit.coefficients[:, 1] / self.span(fit)
        falls_to_certain_rows = survey.has_certain_rows & (slopes <= 0)
        gaps = _class_gaps(survey) | _certainty_gaps(survey)
        gaps["the scores between 0 and 1 are all the same"] = survey.is_constant
        gaps[SEPARATED] = survey.is_separated
        gaps[UNSETTLED] = ~fit.converged
        gaps[Message("probabilities of exactly 0 or 1 contradict the trend of the others", CLIP_ADVICE)] = (
            falls_to_certain_rows
        )
        return _nan_where_undefined(slopes, gaps)


class IntegratedCalibrationIndex(Fitted):
    name = "ici"
    better = "lower"
    grows_with_noise = True
    is_symmetric = True

    @property
    def pools(self) -> int:
        return POOLS

    def read_surveyed(self, sample: Sample, survey: Survey) -> Reading:
        return self.of_fits(fit_smooth(sample, survey), sample, survey)

    def of_fits(self, fits: list[Fit], sample: Sample, survey: Survey) -> Reading:
        """The curve does not reach probabilities of exactly 0 and 1, so their own observed rates stand in."""
        distance = survey.certain_and_wrong
        is_fitted = np.zeros(sample.size, bool)
        for fit in fits:
            distance = distance + sum_over_logits(sample, fit.distances, fit.converged)
            is_fitted |= fit.converged
        gaps = _class_gaps(survey) | {SEPARATED: survey.is_separated, UNSETTLED: ~is_fitted}
        return _nan_where_undefined(share(distance, sample.totals().sum(axis=1)), gaps)


@dataclass(frozen=True)
class ExpectedCalibrationError(Metric):
    name = "ece"
    better = "lower"
    grows_with_noise = True
    needs_probabilities = True
    judges_top_label = True

    bins: int = 10
    strategy: str = "quantile"

    def __post_init__(self) -> None:
        require(self, "bins", 1 <= self.bins <= MOST_BINS, f"a whole number from 1 to {MOST_BINS:,}")
        require(self, "strategy", self.strategy in STRATEGIES, " or ".join(STRATEGIES))

    @property
    def pools(self) -> int | None:
        """Even bins may hold few rows, whose pools would straddle their edges."""
        return max(POOLS, 50 * self.bins) if self.strategy == "quantile" else None

    def compute(self, sample: Sample) -> Array:
        rows = sample.totals().sum(axis=1)
        are_whole = np.ones(sample.size, bool)
        if sample.is_weighted and self.strategy == "quantile":
            are_whole = sample.sum_over_steps(_has_a_fraction) == 0
        parts = sample.walk(partial(self._excess_by_bin, rows, are_whole))
        keys, excess = _sum_runs(*map(np.concatenate, zip(*parts)))
        return share(np.bincount(keys // self.bins, np.abs(excess), sample.size), rows)

    def _excess_by_bin(self, rows: Array, are_whole: Array, steps: Steps) -> tuple[Array, Array]:
        """The observed less the expected positives of each bin in a chunk, with a key for its curve and bin."""
        excess = steps.positives - (steps.positives + steps.negatives) * steps.probabilities
        ends = self._keys(rows, are_whole, steps, np.array([0, -1] if len(excess) else [], int))
        if len(ends) and ends[0] == ends[1]:  # most chunks of a long curve lie in one bin
            return ends[:1], excess.sum(keepdims=True)
        return _sum_runs(self._keys(rows, are_whole, steps, slice(None)), excess)

    def _keys(self, rows: Array, are_whole: Array, steps: Steps, chosen: slice | Array) -> Array:
        owners = steps.owners[chosen].astype(np.int64, copy=False)
        if self.strategy == "uniform":
            bins = uniform_bins(steps.scores[chosen], steps.scale, self.bins)
        else:
            bins = quantile_bins(rows_below(steps.after.take(chosen)), rows[owners], are_whole[owners], self.bins)
        return owners * self.bins + bins


def _sum_runs(keys: Array, values: Array) -> tuple[Array, Array]:
    starts = owner_starts(keys)
    return keys[starts], np.add.reduceat(values, starts)


def _has_a_fraction(steps: Steps) -> Array:
    return np.asarray((steps.positives + steps.negatives) % 1 != 0)


def _probability(scores: Array, scale: Scale) -> tuple[Array, Array]:
    probabilities = scale.probabilities(scores)
    return probabilities, probabilities


def _class_gaps(survey: Survey) -> Gaps:
    positives, negatives = (survey.totals + survey.at_zero + survey.at_one).T
    return {
        POSITIVES.empty: positives == 0,
        NEGATIVES.empty: negatives == 0,
        Message("a class has only probabilities of exactly 0 or 1", CLIP_ADVICE): ~survey.has_both_classes,
    }


def _certainty_gaps(survey: Survey) -> Gaps:
    return {
        Message("a probability of exactly 0 or 1 has the opposite outcome", CLIP_ADVICE): survey.certain_and_wrong > 0
    }


def _nan_where_undefined(values: Array, gaps: Gaps) -> Reading:
    return Reading(Reading(values, gaps).or_nan(), gaps)
