"""A threshold as it is written for people."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from fastmetrics.data.scores import Scale
from fastmetrics.kernels.compiler import Array

MEASURED_DIGITS = 6
"""A score with no more digits is a reading that people know, and stays as it was recorded."""


def shortest_threshold(threshold: float, scores: Array, scale: Scale) -> float:
    """A computed score has 17 digits. This is the threshold of the fewest digits that calls the same scores."""
    if scale.dtype.kind != "f" or not math.isfinite(threshold) or threshold in dict(scale.words):
        return threshold
    if float(f"{threshold:.{MEASURED_DIGITS}g}") == threshold:
        return threshold
    called = scale.called(scores, threshold)
    leniently = ROUND_FLOOR if scale.direction == "higher" else ROUND_CEILING
    for digits in range(1, 17):
        shorter = float(Context(digits, leniently).create_decimal(str(threshold)))
        if scale.limit_hiding(shorter) is None and np.array_equal(scale.called(scores, shorter), called):
            return shorter
    return threshold
