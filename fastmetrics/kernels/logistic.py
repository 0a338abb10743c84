"""The sums behind logistic fits. Curve `c` of a chunk has the entries from `edges[c]` up to `edges[c + 1]`."""

import math
from decimal import Context, Decimal

import numpy as np

from fastmetrics.kernels.compiler import Array, Out, helper, in_order, kernel, summing_helper
from fastmetrics.kernels.interpreter import MOST_ITEMS

OUT_OF_REACH = np.array([np.inf, 0.0])
"""What is added to an absent entry, and to a present one."""

LEAST_EXPONENT = -746.0  # whose exponential rounds to 0
ROUNDER = 1.5 * 2.0**52  # adding it rounds to a whole number, which then stands in the lowest bits
LN2_LEADING = math.ldexp(round(math.ldexp(math.log(2), 32)), -32)  # short enough to multiply exactly
LN2_REST = float(Decimal(2).ln(Context(prec=40)) - Decimal(LN2_LEADING))
EXPONENTIAL_SERIES = tuple((1 / math.factorial(power), 1 / math.factorial(power + 1)) for power in range(12, -1, -2))


@kernel
def lesser_odds(log_odds: Array, odds: Out) -> None:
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


@kernel
def rates(log_odds: Array, odds: Out) -> None:
    """Turn the lesser odds into the rates."""
    for i in range(len(log_odds)):
        odds[i] = (1.0 if log_odds[i] > 0 else odds[i]) / (1 + odds[i])


@helper
def _cube_above_zero(value: float) -> float:
    above = value if value > 0 else 0.0
    return above * above * above


@kernel
def spline_terms(logits: Array, edges: Array, knots: Array, terms: Out) -> None:
    """Harrell's restricted cubic spline, a row per term, on a scale where each curve's outer knots are 0 and 1."""
    count = knots.shape[1]
    terms[0, :] = 1.0
    if count == 1:
        return
    for curve in range(len(knots)):
        first = knots[curve, 0]
        per_span = 1 / (knots[curve, count - 1] - first)
        given = logits[edges[curve] : edges[curve + 1]]
        linear = terms[1, edges[curve] : edges[curve + 1]]
        for i in range(len(given)):
            linear[i] = (given[i] - first) * per_span
        last_inner = (knots[curve, count - 2] - first) * per_span
        for term in range(2, count):
            knot = (knots[curve, term - 2] - first) * per_span
            of_inner = (1 - knot) / (1 - last_inner)
            cubic = terms[term, edges[curve] : edges[curve + 1]]
            for i in range(len(linear)):
                # Beyond the last knot the cubes would cancel, so the straight line is written out.
                inside = linear[i] if linear[i] < 1 else 1.0
                bend = _cube_above_zero(inside - knot) - of_inner * _cube_above_zero(inside - last_inner)
                cubic[i] = bend + 3 * (1 - knot) * (last_inner - knot) * (linear[i] - inside)


@kernel
def add_predictions(terms: Array, edges: Array, coefficients: Array, log_odds: Out) -> None:
    for curve in range(len(coefficients)):
        sums = log_odds[edges[curve] : edges[curve + 1]]
        for term in range(len(terms)):
            values = terms[term, edges[curve] : edges[curve + 1]]
            coefficient = coefficients[curve, term]
            for i in range(len(sums)):
                sums[i] += coefficient * values[i]


@kernel
def likelihood_parts(
    log_odds: Array, lesser_odds: Array, positives: Array, negatives: Array, losses: Out, residuals: Out, variances: Out
) -> None:
    """`lesser_odds` is exp(-|log odds|), and `losses` comes in as log(1 + that). Both tails keep their precision."""
    for i in range(len(log_odds)):
        likelier = 1 / (1 + lesser_odds[i])
        rarer = lesser_odds[i] * likelier
        is_likely = log_odds[i] > 0
        rate = likelier if is_likely else rarer
        complement = rarer if is_likely else likelier
        surprising = negatives[i] if is_likely else positives[i]
        rows = positives[i] + negatives[i]
        losses[i] = rows * losses[i] + surprising * abs(log_odds[i])
        residuals[i] = positives[i] * complement - negatives[i] * rate
        variances[i] = rows * likelier * rarer


@summing_helper
def _sum_of_products(first: Array, second: Array, third: Array) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i] * third[i]
    return total


_sum_of_products_in_order = in_order(_sum_of_products)


@kernel
def cross_products(terms: Array, edges: Array, weights: Array, sums: Out) -> None:
    """For each curve, the weighted sums of products of two terms, in as many first rows as `sums` has."""
    for curve in range(len(sums)):
        start = edges[curve]
        stop = edges[curve + 1]
        for row in range(sums.shape[1]):
            for column in range(row, len(terms)):
                factors = terms[row, start:stop], terms[column, start:stop], weights[start:stop]
                total = _sum_of_products_in_order(*factors) if terms.size <= MOST_ITEMS else _sum_of_products(*factors)
                sums[curve, row, column] = total
                if column < sums.shape[1]:
                    sums[curve, column, row] = total


@kernel
def survey_classes(logits: Array, edges: Array, weights: Array, lowest: Out, highest: Out, lightest: Out) -> None:
    """For each curve, the extreme logits and the least weight among the entries that weigh anything."""
    for curve in range(len(lowest)):
        low = lowest[curve]
        high = highest[curve]
        light = lightest[curve]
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
    """In even bins from `-reach` to `reach`: the positives, the negatives, and the sum of the logits of each."""
    last = len(sums) - 1
    for i in range(len(logits)):
        place = (logits[i] + reach) * (last / (2 * reach))
        place = place if place > 0 else 0.0
        at = int(place if place < last else last)
        sums[at, 0] += positives[i]
        sums[at, 1] += negatives[i]
        sums[at, 2] += positives[i] * logits[i]
        sums[at, 3] += negatives[i] * logits[i]
