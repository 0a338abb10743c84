"""Logistic regressions of the outcome on the logit of the score, by Newton's method, for all curves at once."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.engine import logistic
from fastmetrics.metrics.logit_rows import LogitRows, Survey, logit_quantiles, logits_of, sum_over_logits
from fastmetrics.samples.sample import Sample
from fastmetrics.typing import Array

KNOT_SHARES = ((0.05, 0.275, 0.5, 0.725, 0.95), (0.05, 0.35, 0.65, 0.95), (0.1, 0.5, 0.9))
"""Harrell's quantiles for five, four and three knots."""
LEAST_KNOT_GAP = 1e-6  # of the distance between the outer knots
MOST_STEPS = 60
LAST_STEP = 3e-6
"""In log odds. The error left after a step is about its square."""
LONGEST_STEP = 10.0
"""In log odds, beyond doubling those reached so far."""
SINGULAR = 1e-12
LOSS_SLACK = 1e-10

SumOver = Callable[[Callable[[LogitRows], Array], Array], Array]


class Model(NamedTuple):
    """A restricted cubic spline per curve, with as many terms as knots: two give a line, and one a constant."""

    knots: Array
    has_offset: bool = False
    """Whether the logit itself is added."""

    def terms(self, rows: LogitRows) -> Array:
        return logistic.spline_terms(rows.logits, rows.edges, self.knots[rows.curves])

    def of_chunk(self, coefficients: Array, rows: LogitRows) -> tuple[Array, Array, Array, bool]:
        """The edges, the knots and the coefficients of these rows' curves, and the offset."""
        return rows.edges, self.knots[rows.curves], coefficients[rows.curves], self.has_offset

    def terms_at(self, logits: Array) -> Array:
        """For a row of logits per curve: an array by curve, logit and term."""
        size, length = logits.shape
        terms = logistic.spline_terms(logits.ravel(), np.arange(size + 1) * length, self.knots)
        return terms.T.reshape(size, length, -1)


class Fit(NamedTuple):
    model: Model
    coefficients: Array
    information: Array
    converged: Array
    """For the other curves, the coefficients mean nothing."""

    def rates(self, rows: LogitRows) -> Array:
        return logistic.fitted_rates(rows.logits, *self.model.of_chunk(self.coefficients, rows))

    def scores(self, rows: Columns, owners: Any) -> Array:
        """Each row's pull on the coefficients of its curve: a row for each term, times the residual."""
        logits = logits_of(rows.scores, rows.scale)
        has_logit = np.isfinite(logits)
        logits = np.where(has_logit, logits, 0.0)
        edges = np.arange(len(logits) + 1) if np.ndim(owners) else np.array([0, len(logits)])
        as_curves = LogitRows(np.atleast_1d(owners), edges, logits, rows.labels, ~rows.labels)
        return np.asarray(self.model.terms(as_curves) * ((rows.labels - self.rates(as_curves)) * has_logit))

    def inverse_information(self, unit: float = 1.0) -> Array:
        """With the weights taken in this unit. NaN for a curve that has not converged."""
        inverse = np.full(self.information.shape, np.nan)
        inverse[self.converged] = np.linalg.inv(self.information[self.converged] / unit)
        return inverse

    def distances(self, rows: LogitRows) -> Array:
        """For each curve, the sum over its rows of the distance between the fitted rate and the probability."""
        gaps = np.abs(self.rates(rows) - logistic.rates_of(rows.logits))
        return np.add.reduceat(gaps * (rows.positives + rows.negatives), rows.edges[:-1])


def fit_intercept(sample: Sample, survey: Survey) -> Fit:
    """With the logit as an offset."""
    model = Model(np.zeros((sample.size, 1)), has_offset=True)
    return _fit(sample, survey, model, survey.has_both_classes & (survey.certain_and_wrong == 0))


def fit_line(sample: Sample, survey: Survey, wanted: Array | bool = True) -> Fit:
    return _fit(sample, survey, Model(survey.span), _has_a_line(survey) & wanted)


def fit_smooth(sample: Sample, survey: Survey, to_sort: Sample | None = None) -> list[Fit]:
    """Each curve has converged in at most one of these: that with the most knots that its rows can carry.

    `to_sort` holds the same rows on a scale that is quicker to sort.
    """
    fits = []
    waiting = _has_a_line(survey)
    for shares in KNOT_SHARES:
        if not waiting.any():
            break
        knots = logit_quantiles(to_sort or sample, survey, shares)
        with np.errstate(invalid="ignore"):
            are_apart = np.diff(knots).min(axis=1) > LEAST_KNOT_GAP * np.ptp(knots, axis=1)
        fits.append(_fit(sample, survey, Model(knots), waiting & are_apart))
        waiting = waiting & ~fits[-1].converged
    fits.append(fit_line(sample, survey, waiting))
    fits.append(_fit(sample, survey, Model(np.zeros((sample.size, 1))), survey.has_both_classes & survey.is_constant))
    return [fit for fit in fits if fit.converged.any()]


def cross_products(terms: Array, rows: LogitRows, weights: Array) -> Array:
    return logistic.cross_products(terms, rows.edges, weights)


def _has_a_line(survey: Survey) -> Array:
    return survey.has_both_classes & ~survey.is_constant & ~survey.is_separated


def _fit(sample: Sample, survey: Survey, model: Model, wanted: Array) -> Fit:
    start = np.zeros(model.knots.shape)
    positives, negatives = survey.totals[wanted].T
    start[wanted, 0] = np.log(positives) - np.log(negatives)
    if model.has_offset:  # none, unless even the extreme logit could not give the observed rate without one
        level = start[wanted, 0]
        start[wanted, 0] = level - np.clip(level, *survey.span[wanted].T)
    pooled = survey.pooled
    if pooled is not None:
        rough = _newton(lambda add_up, _: add_up(pooled), model, start, wanted)
        if rough.converged.all():
            return _newton(partial(sum_over_logits, sample), model, rough.coefficients, wanted, is_close=True)
    return _newton(partial(sum_over_logits, sample), model, start, wanted)


def _newton(sum_over: SumOver, model: Model, start: Array, wanted: Array, is_close: bool = False) -> Fit:
    """One pass per step. A step that loses likelihood is halved, and a curve drops out once it settles or cannot.

    From a start that `is_close`, the first step is usually the last, and is spared the logarithms of the loss.
    """
    size, count = start.shape
    accepted = start.copy()
    steps = np.zeros_like(start)
    least_loss = np.full(size, np.inf)
    information = np.full((size, count, count), np.nan)
    converged = np.zeros(size, bool)
    is_near = np.full(size, is_close)
    active = wanted.copy()
    at_knots = model.terms_at(model.knots)
    for taken in range(MOST_STEPS):
        if not active.any():
            break
        trial = accepted + steps
        with_loss = taken > 0 or not is_close
        sums = sum_over(partial(_likelihood_sums, model, trial, with_loss), active.copy())
        loss = sums[:, -1, 0] if with_loss else np.full(size, np.inf)
        has_gained = active & (loss <= least_loss * (1 + LOSS_SLACK))
        steps[active & ~has_gained] /= 2

        moved = np.flatnonzero(has_gained)
        accepted[moved] = trial[moved]
        least_loss[moved] = loss[moved]
        information[moved] = sums[moved, :count]
        full_steps, is_solvable = _solve(information[moved], sums[moved, count])
        length = _largest_log_odds(at_knots[moved], full_steps)
        longest = LONGEST_STEP + _largest_log_odds(at_knots[moved], accepted[moved])
        steps[moved] = full_steps * (longest / np.maximum(length, longest))[:, None]
        # The information is that before the last step, so a fit from afar takes one more, to have it as precisely.
        converged[moved] = is_solvable & (length < LAST_STEP) & is_near[moved]
        is_near[moved] |= length < LAST_STEP
        active[moved] = is_solvable & ~converged[moved]
    return Fit(model, accepted + steps, information, converged)


def _largest_log_odds(at_knots: Array, coefficients: Array) -> Array:
    return np.asarray(np.abs(at_knots @ coefficients[..., None]).max(axis=(1, 2)))


def _solve(information: Array, gradient: Array) -> tuple[Array, Array]:
    """Newton's steps, and whether the rows determine them."""
    with np.errstate(all="ignore"):
        spread = np.sqrt(np.diagonal(information, axis1=1, axis2=2))
        correlation = information / spread[:, :, None] / spread[:, None, :]
        scaled_gradient = gradient / spread
    is_solvable = np.isfinite(correlation).all(axis=(1, 2)) & np.isfinite(scaled_gradient).all(axis=1)
    is_solvable[is_solvable] = np.linalg.eigvalsh(correlation[is_solvable])[:, 0] > SINGULAR
    steps = np.zeros_like(gradient)
    scaled_steps = np.linalg.solve(correlation[is_solvable], scaled_gradient[is_solvable, :, None])
    steps[is_solvable] = scaled_steps[..., 0] / spread[is_solvable]
    return steps, is_solvable


def _likelihood_sums(model: Model, coefficients: Array, with_loss: bool, rows: LogitRows) -> Array:
    """For each curve: the rows of the information matrix, then the gradient, then a row that starts with the loss."""
    of_chunk = model.of_chunk(coefficients, rows)
    sums, lesser_odds = logistic.likelihood_sums(rows.logits, rows.positives, rows.negatives, *of_chunk)
    if with_loss:
        sums[:, -1, 0] += np.add.reduceat(np.log1p(lesser_odds) * (rows.positives + rows.negatives), rows.edges[:-1])
    return sums
