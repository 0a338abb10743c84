"""The sums behind logistic fits. Curve `c` of a chunk has the entries from `edges[c]` up to `edges[c + 1]`.

The steps of a fit take a *strip* of entries at a time, in `scratch` rows that stay in the L1 cache.
"""

import math
from decimal import Context, Decimal

import numpy as np

from fastmetrics.kernels.compiler import Array, Out, helper, kernel, summing_helper
from fastmetrics.kernels.interpreter import MOST_ITEMS

OUT_OF_REACH = np.array([np.inf, 0.0])
"""What is added to an absent entry, and to a present one."""

STRIP = 320
SPARE_ROWS = 3  # of the scratch space, after one for each term

LEAST_EXPONENT = -746.0  # whose exponential rounds to 0
ROUNDER = 1.5 * 2.0**52  # adding it rounds to a whole number, which then stands in the lowest bits
LN2_LEADING = math.ldexp(round(math.ldexp(math.log(2), 32)), -32)  # short enough to multiply exactly
LN2_REST = float(Decimal(2).ln(Context(prec=40)) - Decimal(LN2_LEADING))
EXPONENTIAL_SERIES = tuple((1 / math.factorial(power), 1 / math.factorial(power + 1)) for power in range(12, -1, -2))


@helper
def _cube_above_zero(value: float) -> float:
    above = value if value > 0 else 0.0
    return above * above * above


@helper
def _write_terms(logits: Array, knots: Array, terms: Out, at: int) -> None:
    """Harrell's restricted cubic spline, a row per term, on a scale where the outer knots are 0 and 1."""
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
    last_inner = (knots[count - 2] - first) * per_span
    for term in range(2, count):
        knot = (knots[term - 2] - first) * per_span
        of_inner = (1 - knot) / (1 - last_inner)
        cubic = terms[term, at:]
        for i in range(len(logits)):
            # Beyond the last knot the cubes would cancel, so the straight line is written out.
            inside = linear[i] if linear[i] < 1 else 1.0
            bend = _cube_above_zero(inside - knot) - of_inner * _cube_above_zero(inside - last_inner)
            cubic[i] = bend + 3 * (1 - knot) * (last_inner - knot) * (linear[i] - inside)


@kernel
def spline_terms(logits: Array, edges: Array, knots: Array, terms: Out) -> None:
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


@kernel
def fitted_rates(
    logits: Array, edges: Array, knots: Array, coefficients: Array, has_offset: bool, scratch: Out, rates: Out
) -> None:
    for curve in range(len(knots)):
        for start in range(edges[curve], edges[curve + 1], STRIP):
            strip = _strip_at(start, edges[curve + 1])
            _predict(logits[strip], knots[curve], coefficients[curve], has_offset, scratch)
            _write_rates(scratch[knots.shape[1], : strip.stop - start], rates[strip])


@kernel
def rates_to_distances(logits: Array, positives: Array, negatives: Array, scratch: Out, rates: Out) -> None:
    """Replace each fitted rate by its distance from the entry's own probability, times the entry's rows."""
    for start in range(0, len(logits), STRIP):
        strip = _strip_at(start, len(logits))
        _write_rates(logits[strip], scratch)
        fitted, of_positives, of_negatives = rates[strip], positives[strip], negatives[strip]
        for i in range(len(fitted)):
            fitted[i] = abs(fitted[i] - scratch[i]) * (of_positives[i] + of_negatives[i])


@kernel
def likelihood_sums(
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
    """Add to each curve's `sums` the rows of the information matrix, then the gradient, then a part of the loss.

    The rest of the loss is log(1 + `lesser_odds`) for each row.
    """
    count = knots.shape[1]
    residuals, variances = scratch[count + 1], scratch[count + 2]
    is_short = len(logits) <= MOST_ITEMS
    for curve in range(len(knots)):
        own = sums[curve]
        for start in range(edges[curve], edges[curve + 1], STRIP):
            strip = _strip_at(start, edges[curve + 1])
            rows = strip.stop - start
            _predict(logits[strip], knots[curve], coefficients[curve], has_offset, scratch)
            log_odds = scratch[count, :rows]
            write_lesser_odds(log_odds, lesser_odds[strip])
            _likelihood_parts(log_odds, lesser_odds[strip], positives[strip], negatives[strip], residuals, variances)
            _add_products(scratch[:count], 0, variances[:rows], own[:count], is_short)
            _add_products(scratch[:count], 0, residuals[:rows], own[count : count + 1], is_short)
            _add_products(scratch[:1], 0, log_odds, own[count + 1 :], is_short)


@helper
def _likelihood_parts(
    log_odds: Out, lesser_odds: Array, positives: Array, negatives: Array, residuals: Out, variances: Out
) -> None:
    """The log odds make way for their part of the loss. Both tails keep their precision."""
    for i in range(len(log_odds)):
        likelier = 1 / (1 + lesser_odds[i])
        rarer = lesser_odds[i] * likelier
        is_likely = log_odds[i] > 0
        rate = likelier if is_likely else rarer
        complement = rarer if is_likely else likelier
        positive, negative = positives[i], negatives[i]
        log_odds[i] = (negative if is_likely else positive) * abs(log_odds[i])
        residuals[i] = positive * complement - negative * rate
        variances[i] = (positive + negative) * likelier * rarer


@summing_helper
def _sum_of_products(first: Array, second: Array, weights: Array) -> float:
    total = 0.0
    for i in range(len(weights)):
        total += first[i] * second[i] * weights[i]
    return total


@helper
def _sum_of_products_in_order(first: Array, second: Array, weights: Array) -> float:
    """For calls that could be interpreted. A spline on few rows magnifies rounding, so Knuth's two-sum keeps it."""
    total = lost = 0.0
    for i in range(len(weights)):
        product = first[i] * second[i] * weights[i]
        reached = total + product
        added = reached - total
        lost += (total - (reached - added)) + (product - added)
        total = reached
    return total + lost


@helper
def _add_products(terms: Array, at: int, weights: Array, sums: Out, is_short: bool) -> None:
    """The weighted sums of products of two terms, from `at` on, in as many first rows as `sums` has."""
    for row in range(len(sums)):
        for column in range(row, len(terms)):
            factors = terms[row, at:], terms[column, at:], weights
            sums[row, column] += _sum_of_products_in_order(*factors) if is_short else _sum_of_products(*factors)
            if column < len(sums):
                sums[column, row] = sums[row, column]


@kernel
def cross_products(terms: Array, edges: Array, weights: Array, sums: Out) -> None:
    """Add to each curve's `sums` the weighted sums of products of two terms."""
    for curve in range(len(sums)):
        own_weights = weights[edges[curve] : edges[curve + 1]]
        _add_products(terms, edges[curve], own_weights, sums[curve], terms.size <= MOST_ITEMS)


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
        found[i] = (1.0 if log_odds[i] > 0 else found[i]) / (1 + found[i])


@kernel
def rates_of_log_odds(log_odds: Array, found: Out) -> None:
    _write_rates(log_odds, found)
