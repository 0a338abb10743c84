"""What the influence values of one metric give: each model's interval, and the test of any two, in every slice."""

import functools
import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from fastmetrics.inference import delong, ends
from fastmetrics.inference.design import Clusters, Design, Influence, Spread
from fastmetrics.inference.estimates import (
    Estimate,
    Estimates,
    Outcome,
    Question,
    critical_value,
    require_both_classes,
    standardised,
    wald_interval,
    wald_test,
)
from fastmetrics.inference.evidence import Evidence
from fastmetrics.inference.influence import Derived
from fastmetrics.inference.paired import Contrast
from fastmetrics.inference.shortfalls import FEWEST_TO_TEST
from fastmetrics.metrics.metric import Metric
from fastmetrics.samples.goals import WEIGHT_SLACK
from fastmetrics.typing import Array

ROUNDING = 1e-14
NOISE_OF_SLOPES = 1e-11
"""Of a metric's size. A smaller standard error comes from its finite differences alone."""
LEAST_BIAS_OF_A_MAXIMUM = 0.4
MOST_BIAS = 1.2
"""Both in times the estimated bias. Set by the coverage study."""


class Derivation:
    """The models of one metric on one design."""

    def __init__(
        self,
        metric: Metric,
        models: Sequence[Derived],
        design: Design,
        evidence: Evidence,
        stratified: bool = False,
        n_groups: int | None = None,
    ) -> None:
        self.metric = metric
        self.models = models
        self.design = design
        self.evidence = evidence
        self.n_groups = n_groups
        self._stratified = stratified
        self._values = np.array([model.value for model in models])
        self._own = Spread(*np.stack([self._spread(model.influence) for model in models], axis=1))
        self._unbiased_ends: dict[tuple[int, float], Array] = {}
        self._of_pairs: dict[tuple[int, int], Spread] = {}

    @property
    def has_variance(self) -> Array:
        """The slices with two units wherever the method needs them."""
        return self.design.has_variance if self.evidence.knows_classes else self.design.units[:, 0] >= 2

    @property
    def lacks_derivative(self) -> Array:
        """The slices where some model has a value, and enough units, but no influence values."""
        slack = np.array([each.bias + each.jumps.sum(axis=0) for each in self.models])
        with np.errstate(invalid="ignore"):
            is_finite = np.isfinite(self._values + self._own.variance + slack)
        return np.asarray(self.has_variance & (~np.isnan(self._values) & ~is_finite).any(axis=0))

    def _spread(self, influence: Influence) -> Spread:
        with np.errstate(all="ignore"):
            variance, df = self.design.spread(influence, self._stratified)
            if isinstance(self.design, Clusters) and not self.is_delong:
                variance = variance * self.design.leverage
                df = 1 / (1 / df + 1 / (self.evidence.rows_past_limit(self.metric) + 1))  # the slope is estimated too
            return Spread(np.where(np.sqrt(variance) < self._rounding, 0.0, variance), df)

    @functools.cached_property
    def _rounding(self) -> Array:
        """How far rounding alone may move a value, or a row's share of it."""
        design = self.design
        size = np.ptp(self.metric.bounds) if ends.is_bounded(self.metric) else np.abs(self._values).max(axis=0)
        if not self.metric.is_auc:
            return np.asarray(size * NOISE_OF_SLOPES)
        # With a hundred million plain rows, one misordered pair gives a true error below `ROUNDING`.
        is_plain = design.weights is None and not isinstance(design, Clusters)
        return np.asarray(size * (WEIGHT_SLACK if design.is_weighted else 0.0 if is_plain else ROUNDING))

    # One model

    def estimates(self, model: int, method: str, level: float) -> Estimates:
        """`method` is "influence" or, for an AUC, "logit" or "delong"."""
        value, _, bias, jumps, _ = self.models[model]
        error, df = np.sqrt(self._own.variance[model]), self._own.df[model]
        if method == "delong":
            wald = wald_interval(value, error, level)
            low, high = np.clip([wald.low, wald.high], *self.metric.bounds)
            return Estimates.by(method, Estimate(value, low, high, error))

        metric, (below, above) = self.metric, jumps
        with np.errstate(all="ignore"):
            centres = value - np.outer(_range_of_bias(metric), bias)
            lowest, highest = centres.min(axis=0) - below, centres.max(axis=0) + above
            if bias.any() or jumps.any():
                found = np.array([self._ends(lowest, error, df, level)[0], self._ends(highest, error, df, level)[1]])
            else:
                found = self._ends_at_value(model, level)
            low, high = np.where(np.isnan(lowest + error), np.nan, ends.around(value, found, metric, self.evidence))
        estimates = Estimates.by(method, Estimate(value, low, high, error), df)._replace(n_groups=self.n_groups)
        if self.is_delong:
            estimates.methods[_is_flat(value, error, metric)] = "newcombe"
        return estimates

    @property
    def is_delong(self) -> bool:
        return self.metric.is_auc and self.evidence.knows_classes

    def _ends_at_value(self, model: int, level: float) -> Array:
        """With no allowance for bias or jumps."""
        if (model, level) not in self._unbiased_ends:
            error, df = np.sqrt(self._own.variance[model]), self._own.df[model]
            self._unbiased_ends[model, level] = self._ends(self._values[model], error, df, level)
        return self._unbiased_ends[model, level]

    def _ends(self, centre: Array, error: Array, df: Array, level: float) -> Array:
        """Student's or, where the rows show no variance, a score interval from the size of the sample alone."""
        metric, evidence = self.metric, self.evidence
        scale = metric.maximum_of or metric
        reaches = np.tile(critical_value(level, df) * error, (2, 1))
        df_of_tail = ends.df_of_tail(metric, evidence)
        if np.any(df_of_tail < df):
            reaches[0 if metric.sign > 0 else 1] = critical_value(level, np.clip(df_of_tail, 1, df)) * error
        found = ends.with_hard_cases(ends.student_ends(centre, reaches, scale), centre, metric, evidence, level)
        if metric.chooses_cutpoint and ends.is_bounded(scale):
            found = ends.beside_a_bound(found, centre, error, scale, level)
        is_flat = _is_flat(centre, error, scale)
        if not (is_flat.any() and ends.is_bounded(scale)):
            return found
        if not self.is_delong:
            return np.where(is_flat, ends.wilson_ends(centre, 0.0, scale, evidence, level), found)
        auc, class_sizes = metric.as_share(centre[is_flat]), self.design.effective_units[is_flat]
        found[:, is_flat] = metric.of_share(np.array(delong.newcombe(auc, class_sizes, level)))
        return found

    # Two models

    def _spreads(self, first: Array, second: Array) -> Spread:
        """Of each difference, with a row per pair."""
        pairs = [(min(pair), max(pair)) for pair in zip(first.tolist(), second.tolist())]
        for pair in pairs:
            if pair not in self._of_pairs:
                one, other = (self.models[model].influence for model in pair)
                with np.errstate(all="ignore"):
                    self._of_pairs[pair] = self._spread(self.design.sum_of(one, other, sign=-1))
        variance, df = np.stack([self._of_pairs[pair] for pair in pairs], axis=1)
        if not self.evidence.knows_classes:
            return Spread(variance, df)
        # So few rows may agree by chance, and Welch's rule would then take all its degrees from the other class.
        fewest = np.minimum(*self.design.people.T)
        df = np.where(fewest < FEWEST_TO_TEST, np.minimum(df, np.maximum(fewest - 1, 1)), df)
        # A limit that allows no mistake sets each threshold by a single row.
        return Spread(variance, np.where(self.evidence.rows_past_limit(self.metric) < 1, 1.0, df))

    def contrast(self, first: Array, second: Array, question: Question, method: str, level: float) -> Contrast:
        """`method` is "influence" or, for an AUC, "delong_t" or "delong"."""
        with np.errstate(all="ignore"):
            difference = self._values[first] - self._values[second]
            difference = np.where(np.abs(difference) < np.minimum(self._rounding, WEIGHT_SLACK), 0.0, difference)
            variance, df = self._spreads(first, second)
            error = np.sqrt(variance)
            if method == "delong":
                return Contrast(
                    wald_interval(difference, error, level), wald_test(difference, error, question), error == 0
                )

            slack = self._slack(first, second)
            errors = np.fmax(error, self._recovered_errors(first, second, variance, df, level) * (error > 0))
            critical = critical_value(level, df)
            wald_low, wald_high = difference - slack[0] - critical * error, difference + slack[1] + critical * error
            # Equal models lie equally near a bound, so whether they differ at all is left to Student's t.
            low = np.where(wald_low > 0, wald_low, difference - slack[0] - critical * errors[0])
            high = np.where(wald_high < 0, wald_high, difference + slack[1] + critical * errors[1])
            span = np.ptp(self.metric.bounds)
            estimate = Estimate(difference, np.maximum(low, -span), np.minimum(high, span), error)
            if self.metric.ideal is not None and question.alternative != "two-sided":
                outcome = self._test_of_nearness(first, second, variance, df, question)
            else:
                outcome = _test(difference, error, errors, slack, df, question)
        return Contrast(estimate, outcome, lacks_variance=(error == 0) & ((difference == 0) | ~slack.any(axis=0)))

    def _slack(self, first: Array, second: Array) -> Array:
        """How far below and above itself each difference may truly lie, for bias and for jumps.

        The biases may differ, but their difference is known too poorly to rely on it.
        """
        biases = np.array([model.bias for model in self.models])
        below, above = np.stack([model.jumps for model in self.models], axis=1)
        overstated = biases[first] - biases[second]
        return np.array(
            [
                np.maximum(overstated, 0) + np.hypot(below[first], above[second]),
                np.maximum(-overstated, 0) + np.hypot(above[first], below[second]),
            ]
        )

    def _recovered_errors(self, first: Array, second: Array, variance: Array, df: Array, level: float) -> Array:
        """Below and above each difference, from the models' own intervals."""
        own_ends = np.stack([self._ends_at_value(model, level) for model in range(len(self.models))], axis=1)
        own = np.abs(own_ends - self._values)
        reaches = ends.of_difference(own[:, first], own[:, second], self._own.variance[[first, second]], variance)
        return np.asarray(reaches / critical_value(level, df))

    def _test_of_nearness(self, first: Array, second: Array, variance: Array, df: Array, question: Question) -> Outcome:
        """For a metric with an ideal, "better" means nearer. Models on either side of it have opposite slopes."""
        gaps = self._values - self.metric.ideal
        of_the_sum = 2 * (self._own.variance[first] + self._own.variance[second]) - variance
        error = np.sqrt(np.where(gaps[first] * gaps[second] < 0, np.maximum(of_the_sum, 0), variance))
        return wald_test(np.abs(gaps[first]) - np.abs(gaps[second]), error, question, df)

    def joint_test(self, method: str) -> Outcome:
        """That all models of a single slice are equal: by chi-square for "delong", and else by Hotelling's F.

        Models that repeat each other lower the degrees of freedom.
        """
        from scipy import special

        size = len(self.models)
        first, second = np.transpose(list(combinations(range(size), 2)))
        variance, df_of_pairs = np.array(self._spreads(first, second))[..., 0]
        variances = np.zeros((size, size))
        variances[first, second] = variances[second, first] = variance
        covariance = (variances[1:, :1] + variances[:1, 1:] - variances[1:, 1:]) / 2
        eigenvalues, eigenvectors = np.linalg.eigh(covariance)
        varies = eigenvalues > 1e-12 * eigenvalues.max()
        df = int(varies.sum())
        rotated_gaps = (self._values[1:, 0] - self._values[0, 0]) @ eigenvectors
        statistic = float((rotated_gaps[varies] ** 2 / eigenvalues[varies]).sum())
        if not df:
            return Outcome(statistic, 1.0, df)
        if method == "delong":
            return Outcome(statistic, float(special.chdtrc(df, statistic)), df)
        least_df = float(df_of_pairs[variance > 0].min())
        denominator_df = least_df - df + 1
        f = statistic * denominator_df / (df * least_df)
        return Outcome(statistic, float(special.fdtrc(df, denominator_df, f)) if denominator_df > 0 else math.nan, df)


def _range_of_bias(metric: Metric) -> tuple[float, float]:
    """The least and the most that the true bias is taken to be, in times the estimated one."""
    if metric.maximum_of:
        return LEAST_BIAS_OF_A_MAXIMUM, MOST_BIAS
    return (0.0, MOST_BIAS) if metric.is_ratio or metric.chooses_cutpoint else (1.0, 1.0)


def _is_flat(value: Array, error: Array, metric: Metric) -> Array:
    """Where the rows show no variance, or a value at its bound shows some by rounding alone."""
    lowest, highest = metric.bounds
    return np.asarray((error == 0) | (((value <= lowest) | (value >= highest)) & (error > 0)))


def _test(difference: Array, error: Array, errors: Array, slack: Array, df: Array, question: Question) -> Outcome:
    """The level at which the interval would just reach the null. `errors` and `slack` are below and above."""

    def statistic_at(null: float, errors: Array) -> Array:
        gap = difference - null
        beyond_slack = np.maximum(gap - slack[0], 0) + np.minimum(gap + slack[1], 0)
        return np.asarray(standardised(beyond_slack, np.where(gap > 0, *errors)))

    statistic = statistic_at(0.0, np.array([error, error]))
    if question.margin:  # a model that is shown to be better is also shown not to be worse
        at_margin = statistic_at(question.null, errors)
        statistic = question.sign * np.maximum(question.sign * at_margin, question.sign * statistic)
    unit_error = np.where((error == 0) & (statistic == 0), 0.0, 1.0)
    return wald_test(statistic, unit_error, question._replace(margin=0.0), df)


def require_variance(design: Design, method: str = "DeLong's method") -> None:
    """Refuse a single sample that has too few units for one. Among several slices, such a one gets NaN."""
    if not design.slices.are_named:
        positives, negatives = design.units[0].astype(np.int64).tolist()
        require_both_classes(positives, negatives, method, "clusters" if isinstance(design, Clusters) else "rows")
