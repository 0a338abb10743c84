"""From log odds to rates, in SIMD lanes. Without AVX-512, NumPy's `exp` takes one number at a time."""

import math
from decimal import Context, Decimal

import numpy as np

from fastmetrics.kernels.compiler import Array, Out, helper, kernel

LEAST_EXPONENT = -746.0  # whose exponential rounds to 0
ROUNDER = 1.5 * 2.0**52  # adding it rounds to a whole number, which then stands in the lowest bits
LN2_LEADING = math.ldexp(round(math.ldexp(math.log(2), 32)), -32)  # short enough to multiply exactly
LN2_REST = float(Decimal(2).ln(Context(prec=40)) - Decimal(LN2_LEADING))
EXPONENTIAL_SERIES = tuple((1 / math.factorial(power), 1 / math.factorial(power + 1)) for power in range(12, -1, -2))


@helper
def write_lesser_odds(log_odds: Array, odds: Out) -> None:
    """exp(-|log odds|), to the last digit but one."""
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
def write_rates(log_odds: Array, found: Out) -> None:
    write_lesser_odds(log_odds, found)
    for i in range(len(log_odds)):
        found[i] = (1.0 if log_odds[i] > 0 else found[i]) / (1 + found[i])


@kernel
def rates(log_odds: Array, found: Out) -> None:
    write_rates(log_odds, found)
