"""Wald intervals for the calibration of one data set."""

from functools import partial

import numpy as np

from fastmetrics.inputs.columns import Columns
from fastmetrics.inputs.scores import Scale
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.logistic_fits import Fit, cross_products
from fastmetrics.metrics.logit_rows import LogitRows, rates_of, sum_over_logits
from fastmetrics.samples.whole import Whole
from fastmetrics.uncertainty.inference import Estimate, critical_value


class Spread:
    """Counted rows have the model's own variance. Weighted ones have a sandwich, which their scale does not change."""

    def __init__(self, columns: Columns, level: float) -> None:
        self._is_weighted = columns.is_weighted
        self._z = critical_value(level)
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
        if not self._is_weighted:
            return inverse
        return np.asarray(inverse @ sum_over_logits(self._squared, partial(_squared_scores, fit))[0] @ inverse)

    def of_last_coefficient(self, value: float, fit: Fit, per: float = 1.0) -> Estimate:
        """`value` is that coefficient divided by `per`."""
        error = np.nan if np.isnan(value) else np.sqrt(self.covariance(fit)[-1, -1]) / per
        return Estimate(value, value - self._z * error, value + self._z * error, error)

    def of_ratio(self, ratio: float, observed: float) -> Estimate:
        """Observed over expected, by the delta method on its logarithm. Both vary from sample to sample."""
        if not 0 < ratio < np.inf:
            return Estimate(ratio, np.nan, np.nan, np.nan)
        squares = self._squared.total_loss(partial(_squared_excess, ratio)).item()
        log_error = np.sqrt(squares) / (observed / self._unit)
        factor = np.exp(self._z * log_error)
        return Estimate(ratio, ratio / factor, ratio * factor, ratio * log_error)

    def band(self, fit: Fit, logits: Array) -> tuple[Array, Array, Array]:
        """The fitted rates at these logits, and the ends of their pointwise intervals."""
        terms = fit.model.terms_at(logits[None])[0]
        log_odds = terms @ fit.coefficients[0]
        variances = (terms @ self.covariance(fit) * terms).sum(axis=1)
        reach = self._z * np.sqrt(np.maximum(variances, 0))
        return rates_of(log_odds), rates_of(log_odds - reach), rates_of(log_odds + reach)


def _squared_scores(fit: Fit, rows: LogitRows) -> Array:
    rates = fit.rates(rows)
    squared_residuals = rows.positives * (1 - rates) ** 2 + rows.negatives * rates**2
    return cross_products(fit.model.terms(rows), rows, squared_residuals)


def _squared_excess(ratio: float, scores: Array, scale: Scale) -> tuple[Array, Array]:
    expected = ratio * scale.probabilities(scores)
    return (1 - expected) ** 2, expected**2
