"""Wald intervals for the calibration of one data set."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import group_codes
from fastmetrics.data.scores import Scale
from fastmetrics.engine.logistic import rates_of
from fastmetrics.inference.design import design_of
from fastmetrics.inference.estimates import Estimate, critical_value, require_both_classes
from fastmetrics.inference.evidence import evidence_of
from fastmetrics.inference.robust_bootstrap import degrees_of_freedom
from fastmetrics.metrics.families.calibrations import CalibrationIntercept, CalibrationSlope
from fastmetrics.metrics.logistic_fits import Fit, cross_products, fit_intercept, fit_line
from fastmetrics.metrics.logit_rows import LogitRows, Survey, logits_of, on_logit_scale, sum_over_logits, survey_of
from fastmetrics.metrics.metric import Metric, Reading
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Array


class WaldInterval(NamedTuple):
    reading: Reading
    estimate: Estimate
    """NaN where the metric is undefined."""
    method: str


class Calibrated:
    """One model's probabilities, and what the intervals of their calibration share."""

    def __init__(self, columns: Columns, level: float) -> None:
        self.sample = Whole(columns)
        self.spread = (Spread if columns.clusters is None else ClusterSpread)(columns, level)

    @cached_property
    def logits(self) -> Whole:
        return Whole(on_logit_scale(self.sample.columns))

    @cached_property
    def survey(self) -> Survey:
        return survey_of(self.logits)

    def interval(self, metric: Metric) -> WaldInterval:
        """Of the intercept, the slope, or observed over expected."""
        metric.check_scores(self.sample)
        if not isinstance(metric, CalibrationIntercept | CalibrationSlope):
            reading = metric.read(self.sample)
            ratio = self.spread.of_ratio(reading.or_nan().item(), observed=self.sample.totals()[0, 0])
            return WaldInterval(reading, ratio, "log")
        is_slope = isinstance(metric, CalibrationSlope)
        fit = (fit_line if is_slope else fit_intercept)(self.logits, self.survey)
        reading = metric.of_fit(fit, self.survey)
        per = np.ptp(fit.model.knots) if is_slope else 1.0
        return WaldInterval(
            reading, self.spread.of_last_coefficient(reading.values.item(), fit, per), self.spread.method
        )


class Spread:
    """Counted rows have the model's own variance. Weighted ones have a sandwich, which their scale does not change."""

    def __init__(self, columns: Columns, level: float) -> None:
        self._is_weighted = columns.is_weighted
        self._z = critical_value(level)
        self.df = np.inf
        self._unit = 1.0
        if columns.weights is not None and columns.is_weighted:
            self._unit = float(columns.weights.max())
            people = 1 if columns.frequencies is None else columns.frequencies
            columns = columns._replace(weights=(columns.weights / self._unit) ** 2 / people)
        self._squared = Whole(columns)
        """The rows, each with the sum of its people's squared weights."""

    @property
    def method(self) -> str:
        return "sandwich" if self._is_weighted else "wald"

    def covariance(self, fit: Fit) -> Array:
        inverse = np.linalg.inv(fit.information[0] / self._unit)
        return inverse if self.method == "wald" else np.asarray(inverse @ self._variance_of_scores(fit) @ inverse)

    def _variance_of_scores(self, fit: Fit) -> Array:
        return np.asarray(sum_over_logits(self._squared, partial(_squared_scores, fit))[0])

    def _variance_of_excess(self, ratio: float) -> float:
        """Of the observed positives less `ratio` times the expected."""
        return float(self._squared.total_loss(partial(_squared_excess, ratio)).item())

    def of_last_coefficient(self, value: float, fit: Fit, per: float = 1.0) -> Estimate:
        """`value` is that coefficient divided by `per`."""
        error = np.nan if np.isnan(value) else np.sqrt(self.covariance(fit)[-1, -1]) / per
        return Estimate(value, value - self._z * error, value + self._z * error, error)

    def of_ratio(self, ratio: float, observed: float) -> Estimate:
        """Observed over expected, by the delta method on its logarithm. Both vary from sample to sample."""
        if not 0 < ratio < np.inf:
            return Estimate(ratio, np.nan, np.nan, np.nan)
        log_error = np.sqrt(self._variance_of_excess(ratio)) / (observed / self._unit)
        factor = np.exp(self._z * log_error)
        return Estimate(ratio, ratio / factor, ratio * factor, ratio * log_error)

    def band(self, fit: Fit, logits: Array) -> tuple[Array, Array, Array]:
        """The fitted rates at these logits, and the ends of their pointwise intervals."""
        terms = fit.model.terms_at(logits[None])[0]
        log_odds = terms @ fit.coefficients[0]
        variances = (terms @ self.covariance(fit) * terms).sum(axis=1)
        reach = self._z * np.sqrt(np.maximum(variances, 0))
        return rates_of(log_odds), rates_of(log_odds - reach), rates_of(log_odds + reach)


class ClusterSpread(Spread):
    """Residuals are summed by cluster before they are squared, and Student's t allows for few clusters."""

    def __init__(self, columns: Columns, level: float) -> None:
        super().__init__(columns, level)
        assert columns.clusters is not None
        design = design_of(columns, columns.labels)
        positives, negatives = design.units[0].astype(np.int64).tolist()
        require_both_classes(positives, negatives, "An interval of calibration", "clusters")
        self.df = degrees_of_freedom(evidence_of(design))
        self._z = critical_value(level, self.df)
        self._columns = columns
        self._clusters, keys = group_codes(columns.clusters)
        self._n_clusters = len(keys)

    @property
    def method(self) -> str:
        return "sandwich"

    def _variance_of_scores(self, fit: Fit) -> Array:
        logits = logits_of(self._columns.scores, self._columns.scale)
        has_logit = np.isfinite(logits)
        logits = np.where(has_logit, logits, 0.0)
        terms = fit.model.terms_at(logits[None])[0]
        log_odds = terms @ fit.coefficients[0] + fit.model.has_offset * logits
        residuals = (self._columns.labels - rates_of(log_odds)) * has_logit
        return self._covariance_of_sums(terms.T * residuals)

    def _variance_of_excess(self, ratio: float) -> float:
        expected = ratio * self._columns.scale.probabilities(self._columns.scores)
        return float(self._covariance_of_sums((self._columns.labels - expected)[None]).item())

    def _covariance_of_sums(self, by_row: Array) -> Array:
        """Each row of `by_row` has a weighted sum of 0."""
        weights = 1.0 if self._columns.weights is None else self._columns.weights / self._unit
        by_cluster = np.array([np.bincount(self._clusters, each * weights) for each in by_row])
        return np.asarray(by_cluster @ by_cluster.T * self._n_clusters / (self._n_clusters - 1))


def _squared_scores(fit: Fit, rows: LogitRows) -> Array:
    rates = fit.rates(rows)
    squared_residuals = rows.positives * (1 - rates) ** 2 + rows.negatives * rates**2
    return cross_products(fit.model.terms(rows), rows, squared_residuals)


def _squared_excess(ratio: float, scores: Array, scale: Scale) -> tuple[Array, Array]:
    expected = ratio * scale.probabilities(scores)
    return (1 - expected) ** 2, expected**2
