"""The sums behind logistic fits. Curve `c` of a chunk has the entries from `edges[c]` up to `edges[c + 1]`.

The formulas at the top take arrays here, and single numbers in a kernel.
"""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from fastmetrics.changeover import taken_over
from fastmetrics.typing import Array


def choose(condition: Any, if_true: Any, if_false: Any) -> Any:
    return np.where(condition, if_true, if_false)


def cube_above_zero(value: Any) -> Any:
    above = choose(value > 0, value, 0.0)
    return above * above * above


def cubic_term(linear: Any, low: Any, middle: Any, high: Any) -> Any:
    """Of a restricted cubic spline, on three neighbouring knots.

    Harrell's terms give the same curves, but all end on the last two knots. So they are nearly collinear, which
    magnifies the rounding of sums.
    """
    inside = choose(linear < high, linear, high)  # beyond that knot the cubes would cancel, so the line is written out
    of_middle = (high - low) / (high - middle)
    bend = cube_above_zero(inside - low) - of_middle * cube_above_zero(inside - middle)
    return bend + 3 * (high - low) * (middle - low) * (linear - inside)


def rate_of(log_odds: Any, lesser_odds: Any) -> Any:
    """The *lesser odds* are exp(-|log odds|), from which both tails keep their precision."""
    return choose(log_odds > 0, 1.0, lesser_odds) / (1 + lesser_odds)


def likelihood_parts(log_odds: Any, lesser_odds: Any, positives: Any, negatives: Any) -> tuple[Any, Any, Any]:
    """An entry's loss but for log(1 + lesser odds) a row, its residual, and its variance."""
    likelier = 1 / (1 + lesser_odds)
    rarer = lesser_odds * likelier
    is_likely = log_odds > 0
    rate = choose(is_likely, likelier, rarer)
    complement = choose(is_likely, rarer, likelier)
    loss = choose(is_likely, negatives, positives) * abs(log_odds)
    return loss, positives * complement - negatives * rate, (positives + negatives) * likelier * rarer


@taken_over("logistic")
def spline_terms(logits: Array, edges: Array, knots: Array) -> Array:
    """A row for each term, of which there are as many as a curve has knots: a constant, a line, and cubics."""
    terms = np.ones((knots.shape[1], len(logits)))
    if len(terms) > 1:
        first, per_span = knots[:, :1], 1 / (knots[:, -1:] - knots[:, :1])
        scaled_knots = _by_entry((knots - first) * per_span, edges)
        terms[1] = (logits - _by_entry(first, edges)) * _by_entry(per_span, edges)
        for term in range(2, len(terms)):
            terms[term] = cubic_term(terms[1], *scaled_knots[term - 2 : term + 1])
    return terms


def _by_entry(of_curves: Array, edges: Array) -> Array:
    """From a row of figures for each curve, a row for each figure that broadcasts over the entries."""
    return of_curves.T if len(of_curves) == 1 else of_curves.T.repeat(np.diff(edges), axis=1)


def _predicted(logits: Array, edges: Array, terms: Array, coefficients: Array, has_offset: bool) -> Array:
    log_odds = logits.copy() if has_offset else np.zeros(len(logits))
    for coefficient, term in zip(_by_entry(coefficients, edges), terms):
        log_odds += coefficient * term
    return log_odds


@taken_over("logistic")
def rates_of(log_odds: Array) -> Array:
    return rate_of(log_odds, np.exp(-np.abs(log_odds)))


@taken_over("logistic")
def fitted_rates(logits: Array, edges: Array, knots: Array, coefficients: Array, has_offset: bool) -> Array:
    return rates_of(_predicted(logits, edges, spline_terms(logits, edges, knots), coefficients, has_offset))


@taken_over("logistic")
def likelihood_sums(
    logits: Array, positives: Array, negatives: Array, edges: Array, knots: Array, coefficients: Array, has_offset: bool
) -> tuple[Array, Array]:
    """For each curve: the rows of the information matrix, the gradient, and a row that starts with a part of the loss.

    Also each entry's lesser odds, from which the rest of the loss follows.
    """
    terms = spline_terms(logits, edges, knots)
    log_odds = _predicted(logits, edges, terms, coefficients, has_offset)
    lesser_odds = np.exp(-np.abs(log_odds))
    losses, residuals, variances = likelihood_parts(log_odds, lesser_odds, positives, negatives)
    sums = np.zeros((len(knots), len(terms) + 2, len(terms)))
    sums[:, :-2] = cross_products(terms, edges, variances)
    sums[:, -2] = np.add.reduceat(terms * residuals, edges[:-1], axis=1).T
    sums[:, -1, 0] = np.add.reduceat(losses, edges[:-1])
    return sums, lesser_odds


@taken_over("logistic")
def cross_products(terms: Array, edges: Array, weights: Array) -> Array:
    """For each curve, the weighted sums of the products of two terms."""
    sums = np.empty((len(edges) - 1, len(terms), len(terms)))
    for row, column in combinations_with_replacement(range(len(terms)), 2):
        sums[:, row, column] = sums[:, column, row] = np.add.reduceat(terms[row] * terms[column] * weights, edges[:-1])
    return sums


@taken_over("logistic")
def survey_class(logits: Array, edges: Array, weights: Array) -> Array:
    """For each curve, the lowest and the highest logit and the least weight among the entries that weigh anything."""
    is_present = weights > 0
    lowest, negated_highest, lightest = (
        np.minimum.reduceat(np.where(is_present, values, np.inf), edges[:-1]) for values in (logits, -logits, weights)
    )
    return np.stack([lowest, -negated_highest, lightest])


@taken_over("logistic")
def pool_logits(logits: Array, positives: Array, negatives: Array, reach: float, sums: Array) -> None:
    """Add up in even bins from `-reach` to `reach`: the positives, the negatives, and the logits of each."""
    last = len(sums) - 1
    bins = ((logits + reach) * (last / (2 * reach))).clip(0, last).astype(np.intp)
    for column, values in zip(sums.T, (positives, negatives, positives * logits, negatives * logits)):
        column += np.bincount(bins, values, len(sums))
