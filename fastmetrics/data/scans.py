"""One pass over labels or scores, which tells whether they are clean."""

from typing import Any

import numpy as np

from fastmetrics.changeover import taken_over
from fastmetrics.typing import Array

# What `screen` saw, as bits of its result.
SAW_ZERO = 1
SAW_ONE = 2
SAW_IRREGULAR = 4  # a label that is neither, or a score that is NaN


@taken_over("input_checks")
def has_nan(values: Array) -> bool:
    return bool(np.isnan(values.max(initial=0)))


@taken_over("input_checks")
def screen(labels: Array, scores: Array, is_positive: Array | None) -> int:
    """Mark the labels that are 1. Returns the `SAW_` flags that apply."""
    ones = np.count_nonzero(np.equal(labels, 1, out=is_positive))
    zeros = np.count_nonzero(labels == 0)
    is_irregular = ones + zeros < len(labels) or has_nan(scores)
    return SAW_ZERO * bool(zeros) | SAW_ONE * bool(ones) | SAW_IRREGULAR * bool(is_irregular)


@taken_over("input_checks")
def screen_and_copy(labels: Array, scores: Array, is_positive: Array, copies: Array, at: int) -> int:
    """`screen`, with the marks and a copy of the scores written from `at` on."""
    room = slice(at, at + len(scores))
    copies[room] = scores
    return screen(labels, scores, is_positive[room])


@taken_over("input_checks")
def flag_equal(values: Array, wanted: Any, flags: Array) -> set[int] | None:
    """Flag the unsigned integers equal to `wanted`. Returns the distinct values, or `None` if the others differ."""
    equal = np.count_nonzero(np.equal(values, wanted, out=flags))
    other = values[flags.argmin()]
    if equal < len(values) and equal + np.count_nonzero(values == other) < len(values):
        return None
    return {int(wanted), int(other)} if equal else {int(other)}
