"""Intervals for calibration: Wald's where the fitted model describes the rows, and otherwise the sandwich's."""

from functools import cached_property, partial
from typing import NamedTuple, cast

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import ALL_ROWS, Slices
from fastmetrics.data.scores import Scale
from fastmetrics.engine.logistic import rates_of
from fastmetrics.inference.derivations import require_variance
from fastmetrics.inference.design import Clusters, design_of, in_chunks
from fastmetrics.inference.estimates import Estimate, Estimates, critical_value
from fastmetrics.inference.evidence import evidence_by_slice
from fastmetrics.inference.robust_bootstrap import degrees_of_freedom
from fastmetrics.metrics.families.calibrations import Coefficient
from fastmetrics.metrics.logistic_fits import Fit, cross_products
from fastmetrics.metrics.logit_rows import LogitRows, Survey, on_logit_scale, sum_over_logits, survey_of
from fastmetrics.metrics.metric import Metric, Reading
from fastmetrics.samples.grouped import Grouped
from fastmetrics.samples.rows import RowSample
from fastmetrics.samples.streamed import Streamed, sample_of_rows
from fastmetrics.typing import Array

MOST_MISMATCH = 1.08
"""Of Wald's standard error and the sandwich's. Within it, Wald's 95% interval covers 93 to 97%."""
FEWEST_FOR_A_SANDWICH = 100
"""Rows of each class, below which the sandwich is too noisy to overrule the model."""


class CalibrationInterval(NamedTuple):
    reading: Reading
    estimates: Estimates
    """NaN where the metric is undefined."""


class Calibrated:
    """One model's probabilities in each slice, and what the intervals of their calibration share.

    The sandwich is the sum of the squared influence values: of rows, whatever their weights' scale, or of clusters.
    """

    def __init__(self, columns: Columns, level: float, slices: Slices = ALL_ROWS, trusts_model: bool = False) -> None:
        self._slices = slices
        self._trusts_model = trusts_model
        self.sample = self._sample_of(columns)
        self._clusters = None
        self._unit = float(columns.weights.max()) if columns.weights is not None and columns.is_weighted else 1.0
        self._df = np.full(slices.size, np.inf)
        if columns.clusters is not None:
            self._clusters = cast(Clusters, design_of(columns, columns.labels, slices))
            require_variance(self._clusters, "An interval of calibration")
            self._df = degrees_of_freedom(evidence_by_slice(self._clusters))
        self._critical = critical_value(level) if self._clusters is None else critical_value(level, self._df)

    def _sample_of(self, columns: Columns) -> RowSample:
        codes, size, _ = self._slices
        return sample_of_rows(columns) if codes is None else Grouped(columns, codes, size)

    @cached_property
    def logits(self) -> RowSample:
        if isinstance(self.sample, Streamed):  # each pass would take the logarithms anew all the same
            return self.sample
        return self._sample_of(on_logit_scale(self.sample.columns))

    @cached_property
    def survey(self) -> Survey:
        return survey_of(self.logits)

    @cached_property
    def _squared(self) -> RowSample:
        """The rows, each with the sum of its people's squared weights."""
        columns = self.sample.columns
        if columns.weights is None or not columns.is_weighted:
            return self.sample
        people = 1 if columns.frequencies is None else columns.frequencies
        return self._sample_of(columns._replace(weights=(columns.weights / self._unit) ** 2 / people))

    def interval(self, metric: Metric) -> CalibrationInterval:
        """Of the intercept, the slope, or observed over expected."""
        metric.check_scores(self.sample)
        if not isinstance(metric, Coefficient):
            reading = metric.read(self.sample)
            return CalibrationInterval(reading, Estimates.by("log", self._of_ratio(reading.or_nan()), self._df))
        fit = metric.fit(self.logits, self.survey)
        reading = metric.of_fit(fit, self.survey)
        covariance, is_wald = self._covariance(fit)
        value = reading.values
        with np.errstate(invalid="ignore", divide="ignore"):
            error = np.where(np.isnan(value), np.nan, np.sqrt(covariance[:, -1, -1]) / metric.span(fit))
        estimate = Estimate(value, value - self._critical * error, value + self._critical * error, error)
        found = Estimates.by("sandwich", estimate, self._df)
        found.methods[is_wald] = "wald"
        return CalibrationInterval(reading, found)

    def _covariance(self, fit: Fit) -> tuple[Array, Array]:
        """Of each slice's coefficients, and whether it is the model's own."""
        inverse = fit.inverse_information(self._unit)
        is_counted = self._clusters is None and not self.sample.is_weighted
        is_wald = is_counted & (self._trusts_model | (self.survey.totals.min(axis=1) < FEWEST_FOR_A_SANDWICH))
        if is_wald.all():
            return inverse, is_wald
        with np.errstate(all="ignore"):  # in a slice that has no fit
            sandwich = inverse @ self._variance_of_scores(fit) @ inverse
            mismatch = np.abs(np.log(sandwich[:, -1, -1] / inverse[:, -1, -1])) / 2
        is_wald |= is_counted & ~(mismatch > np.log(MOST_MISMATCH))
        return np.where(is_wald[:, None, None], inverse, sandwich), is_wald

    def _variance_of_scores(self, fit: Fit) -> Array:
        if self._clusters is not None:
            scores = in_chunks(fit.scores, self.sample.columns, self._slices.codes)
            return self._clusters.covariances(scores, fit.coefficients.shape[1], self._unit)
        if self.survey.pooled is not None and not self.sample.is_weighted:
            return _squared_scores(fit, self.survey.pooled)
        return sum_over_logits(self._squared, partial(_squared_scores, fit))

    def _of_ratio(self, ratio: Array) -> Estimate:
        """Observed over expected, by the delta method on its logarithm. Both vary from sample to sample."""
        observed = self.sample.totals()[:, 0] / self._unit
        with np.errstate(all="ignore"):
            log_error = np.where(
                (ratio > 0) & (ratio < np.inf), np.sqrt(self._variance_of_excess(ratio)) / observed, np.nan
            )
            factor = np.exp(self._critical * log_error)
            return Estimate(ratio, ratio / factor, ratio * factor, ratio * log_error)

    def _variance_of_excess(self, ratio: Array) -> Array:
        """Of the observed positives less `ratio` times the expected."""

        def excess(rows: Columns, owners: Array | int) -> Array:
            return np.asarray(rows.labels - ratio[owners] * rows.scale.probabilities(rows.scores))

        codes, size, _ = self._slices
        if self._clusters is not None:
            return self._clusters.covariances(in_chunks(excess, self.sample.columns, codes), 1, self._unit)[:, 0, 0]
        if codes is None:
            return self._squared.total_loss(partial(_squared_excess, ratio[0]))
        weights = self._squared.columns.weights
        return np.bincount(codes, excess(self.sample.columns, codes) ** 2 * (1 if weights is None else weights), size)

    def band(self, fit: Fit, logits: Array) -> tuple[Array, Array, Array]:
        """For a single slice, the fitted rates at these logits, and the ends of their pointwise intervals."""
        terms = fit.model.terms_at(logits[None])[0]
        log_odds = terms @ fit.coefficients[0]
        variances = (terms @ self._covariance(fit)[0][0] * terms).sum(axis=1)
        reach = self._critical * np.sqrt(np.maximum(variances, 0))
        return rates_of(log_odds), rates_of(log_odds - reach), rates_of(log_odds + reach)


def _squared_scores(fit: Fit, rows: LogitRows) -> Array:
    rates = fit.rates(rows)
    squared_residuals = rows.positives * (1 - rates) ** 2 + rows.negatives * rates**2
    return cross_products(fit.model.terms(rows), rows, squared_residuals)


def _squared_excess(ratio: float, scores: Array, scale: Scale) -> tuple[Array, Array]:
    expected = ratio * scale.probabilities(scores)
    return (1 - expected) ** 2, expected**2
