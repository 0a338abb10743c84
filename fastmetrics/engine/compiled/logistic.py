"""The compiled form of `engine/logistic.py`, with its formulas.

The steps of a fit take a *strip* of entries at a time, in `scratch` rows that stay in the L1 cache.
"""

import math
from decimal import Context, Decimal

import numpy as np

from fastmetrics.engine.compiled.compiler import Out, helper, in_place_of, kernel, summing_helper
from fastmetrics.engine.logistic import choose, cube_above_zero, cubic_term, likelihood_parts, rate_of
from fastmetrics.typing import Array

OUT_OF_REACH = np.array([np.inf, 0.0])
"""What is added to an absent entry, and to a present one."""

STRIP = 320
SPARE_ROWS = 3  # of the scratch space, after one for each term

LEAST_EXPONENT = -746.0  # whose exponential rounds to 0
ROUNDER = 1.5 * 2.0**52  # adding it rounds to a whole number, which then stands in the lowest bits
LN2_LEADING = math.ldexp(round(math.ldexp(math.log(2), 32)), -32)  # short enough to multiply exactly
LN2_REST = float(Decimal(2).ln(Context(prec=40)) - Decimal(LN2_LEADING))
EXPONENTIAL_SERIES = tuple((1 / math.factorial(power), 1 / math.factorial(power + 1)) for power in range(12, -1, -2))


helper(cube_above_zero)
helper(cubic_term)
helper(rate_of)
helper(likelihood_parts)


@in_place_of(choose)
def _choose(condition: bool, if_true: float, if_false: float) -> float:
    return if_true if condition else if_false


@helper
def _write_terms(logits: Array, knots: Array, terms: Out, at: int) -> None:
    count = len(knots)
    constant = terms[0, at:]
    for i in range(len(logits)):
        constant[i] = 1.0
    if count == 1:
        return
    first = knots[0]
    per_span = 1 / (knots[count - 1] - first)
    linear = terms[1, at:]
    for i in range(len(logits)):
        linear[i] = (logits[i] - first) * per_span
    for term in range(2, count):
        low = (knots[term - 2] - first) * per_span
        middle = (knots[term - 1] - first) * per_span
        high = (knots[term] - first) * per_span
        cubic = terms[term, at:]
        for i in range(len(logits)):
            cubic[i] = cubic_term(linear[i], low, middle, high)


def spline_terms(logits: Array, edges: Array, knots: Array) -> Array:
    terms = np.empty((knots.shape[1], len(logits)))
    _spline_terms(logits, edges, np.ascontiguousarray(knots), terms)
    return terms


@kernel
def _spline_terms(logits: Array, edges: Array, knots: Array, terms: Out) -> None:
    for curve in range(len(knots)):
        _write_terms(logits[edges[curve] : edges[curve + 1]], knots[curve], terms, edges[curve])


@helper
def _predict(logits: Array, knots: Array, coefficients: Array, has_offset: bool, scratch: Out) -> None:
    """Write a strip's terms, and its log odds in the row after them."""
    _write_terms(logits, knots, scratch, 0)
    log_odds = scratch[len(knots), : len(logits)]
    for i in range(len(logits)):
        log_odds[i] = logits[i] if has_offset else 0.0
    for term in range(len(knots)):
        values, coefficient = scratch[term], coefficients[term]
        for i in range(len(logits)):
            log_odds[i] += coefficient * values[i]


@helper
def _strip_at(start: int, end: int) -> slice:
    return slice(start, start + STRIP if start + STRIP < end else end)


def _scratch_for(knots: Array) -> Array:
    return np.empty((knots.shape[1] + SPARE_ROWS, STRIP))


def fitted_rates(logits: Array, edges: Array, knots: Array, coefficients: Array, has_offset: bool) -> Array:
    rates = np.empty(len(logits))
    _fitted_rates(logits, edges, knots, coefficients, has_offset, _scratch_for(knots), rates)
    return rates


@kernel
def _fitted_rates(
    logits: Array, edges: Array, knots: Array, coefficients: Array, has_offset: bool, scratch: Out, rates: Out
) -> None:
    for curve in range(len(knots)):
        for start in range(edges[curve], edges[curve + 1], STRIP):
            strip = _strip_at(start, edges[curve + 1])
            _predict(logits[strip], knots[curve], coefficients[curve], has_offset, scratch)
            _write_rates(scratch[knots.shape[1], : strip.stop - start], rates[strip])


def likelihood_sums(
    logits: Array, positives: Array, negatives: Array, edges: Array, knots: Array, coefficients: Array, has_offset: bool
) -> tuple[Array, Array]:
    curves, count = knots.shape
    sums = np.zeros((curves, count + 2, count))
    lesser_odds = np.empty(len(logits))
    model = knots, coefficients, has_offset
    _likelihood_sums(logits, positives, negatives, edges, *model, _scratch_for(knots), lesser_odds, sums)
    return sums, lesser_odds


@kernel
def _likelihood_sums(
    logits: Array,
    positives: Array,
    negatives: Array,
    edges: Array,
    knots: Array,
    coefficients: Array,
    has_offset: bool,
    scratch: Out,
    lesser_odds: Out,
    sums: Out,
) -> None:
    count = knots.shape[1]
    residuals, variances = scratch[count + 1], scratch[count + 2]
    for curve in range(len(knots)):
        own = sums[curve]
        for start in range(edges[curve], edges[curve + 1], STRIP):
            strip = _strip_at(start, edges[curve + 1])
            rows = strip.stop - start
            _predict(logits[strip], knots[curve], coefficients[curve], has_offset, scratch)
            log_odds = scratch[count, :rows]
            write_lesser_odds(log_odds, lesser_odds[strip])
            _write_likelihood_parts(
                log_odds, lesser_odds[strip], positives[strip], negatives[strip], residuals, variances
            )
            _add_products(scratch[:count], 0, variances[:rows], own[:count])
            _add_products(scratch[:count], 0, residuals[:rows], own[count : count + 1])
            _add_products(scratch[:1], 0, log_odds, own[count + 1 :])


@helper
def _write_likelihood_parts(
    log_odds: Out, lesser_odds: Array, positives: Array, negatives: Array, residuals: Out, variances: Out
) -> None:
    """The log odds make way for their part of the loss."""
    for i in range(len(log_odds)):
        log_odds[i], residuals[i], variances[i] = likelihood_parts(
            log_odds[i], lesser_odds[i], positives[i], negatives[i]
        )


@summing_helper
def _sum_of_products(first: Array, second: Array, weights: Array) -> float:
    total = 0.0
    for i in range(len(weights)):
        total += first[i] * second[i] * weights[i]
    return total


@helper
def _add_products(terms: Array, at: int, weights: Array, sums: Out) -> None:
    """The weighted sums of products of two terms, from `at` on, in as many first rows as `sums` has."""
    for row in range(len(sums)):
        for column in range(row, len(terms)):
            sums[row, column] += _sum_of_products(terms[row, at:], terms[column, at:], weights)
            if column < len(sums):
                sums[column, row] = sums[row, column]


def cross_products(terms: Array, edges: Array, weights: Array) -> Array:
    sums = np.zeros((len(edges) - 1, len(terms), len(terms)))
    _cross_products(terms, edges, weights, sums)
    return sums


@kernel
def _cross_products(terms: Array, edges: Array, weights: Array, sums: Out) -> None:
    for curve in range(len(sums)):
        own_weights = weights[edges[curve] : edges[curve + 1]]
        _add_products(terms, edges[curve], own_weights, sums[curve])


def survey_class(logits: Array, edges: Array, weights: Array) -> Array:
    found = np.empty((3, len(edges) - 1))
    _survey_class(logits, edges, weights, *found)
    return found


@kernel
def _survey_class(logits: Array, edges: Array, weights: Array, lowest: Out, highest: Out, lightest: Out) -> None:
    for curve in range(len(lowest)):
        low = light = np.inf
        high = -np.inf
        for i in range(edges[curve], edges[curve + 1]):
            # A branch on the class would be mispredicted half the time, so absent entries are moved out of reach.
            away = OUT_OF_REACH[int(weights[i] > 0)]
            for_low = logits[i] + away
            for_high = logits[i] - away
            for_light = weights[i] + away
            low = for_low if for_low < low else low
            high = for_high if for_high > high else high
            light = for_light if for_light < light else light
        lowest[curve] = low
        highest[curve] = high
        lightest[curve] = light


@kernel
def pool_logits(logits: Array, positives: Array, negatives: Array, reach: float, sums: Out) -> None:
    last = len(sums) - 1
    for i in range(len(logits)):
        logit, positive, negative = logits[i], positives[i], negatives[i]
        place = (logit + reach) * (last / (2 * reach))
        place = place if place > 0 else 0.0
        own = sums[np.uint32(place if place < last else last)]
        own[0] += positive
        own[1] += negative
        own[2] += positive * logit
        own[3] += negative * logit


@helper
def write_lesser_odds(log_odds: Array, odds: Out) -> None:
    """exp(-|log odds|), to the last digit but one. Without AVX-512, NumPy's `exp` takes one number at a time."""
    for i in range(len(log_odds)):
        exponent = -abs(log_odds[i])
        exponent = LEAST_EXPONENT if exponent < LEAST_EXPONENT else exponent
        rounded = exponent * (1 / math.log(2)) + ROUNDER
        halvings = rounded - ROUNDER
        rest = exponent - halvings * LN2_LEADING - halvings * LN2_REST
        even = odd = 0.0  # two series, since each step of one waits for the step before
        for of_even, of_odd in EXPONENTIAL_SERIES:
            even = even * (rest * rest) + of_even
            odd = odd * (rest * rest) + of_odd
        total = even + rest * odd
        # The power of two is made 2**100 too large, since the least ones have no exponent bits of their own.
        power = np.int64((np.float64(rounded).view(np.int64) + 1123) << 52).view(np.float64)
        odds[i] = total * power * 2.0**-100


@helper
def _write_rates(log_odds: Array, found: Out) -> None:
    write_lesser_odds(log_odds, found)
    for i in range(len(log_odds)):
        found[i] = rate_of(log_odds[i], found[i])


def rates_of(log_odds: Array) -> Array:
    rates = np.empty(log_odds.shape)
    _rates_of(log_odds.ravel(), rates.ravel())
    return rates


@kernel
def _rates_of(log_odds: Array, found: Out) -> None:
    _write_rates(log_odds, found)
