"""What a row counts for: its `sample_weight`, and its `frequency`, the number of people that it stands for."""

import numpy as np

from fastmetrics import threads
from fastmetrics.data.scores import numbers_of
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, Option, mention
from fastmetrics.kernels.compiler import Array

MOST_WEIGHT = 1e300
MOST_PEOPLE = 2**53
"""Counts up to here are exact in float64."""


def read_weights(vector: Vector) -> tuple[Array, bool]:
    """The weights as float64, and whether any is zero."""
    weights = numbers_of(vector).astype(np.float64, copy=False)
    if not len(weights):
        return weights, False
    ends = threads.run(lambda rows: (weights[rows].min(), weights[rows].max()), threads.slices(len(weights)))
    low = float(np.min(ends))
    high = float(np.max(ends))
    if low < 0 or high == np.inf:
        problem = "negative" if low < 0 else "infinite"
        bad = weights < 0 if low < 0 else weights == np.inf
        raise InputError(
            f"sample_weight has {np.count_nonzero(bad):,} {problem} value(s), the first "
            f"being {weights[bad][0]:g}. Weights must be finite and not negative; correct or drop those rows."
        )
    if high * len(weights) > MOST_WEIGHT or 0 < high < 1 / MOST_WEIGHT:
        raise InputError(
            Option("sample_weight"), f" reaches {high:g}, which float64 cannot sum safely; rescale the weights."
        )
    return weights, low == 0


def read_frequencies(vector: Vector) -> Array:
    """As int64."""
    counts = numbers_of(vector).astype(np.float64, copy=False)
    bad = are_no_counts(counts)
    if bad.any():
        raise InputError(
            f"frequency has {np.count_nonzero(bad):,} value(s) that are no count, the first being {counts[bad][0]:g}. "
            "Pass whole numbers from 0 up, or use sample_weight for weights."
        )
    with np.errstate(over="ignore"):
        check_people(counts.sum())
    return counts.astype(np.int64)


def are_no_counts(numbers: Array) -> Array:
    flags: Array = (numbers < 0) | (numbers != np.floor(numbers)) | np.isinf(numbers)
    return flags


def count_people(rows: Array, frequency: Vector | None) -> int:
    """In the rows of these numbers. A row whose frequency is missing counts once."""
    if frequency is None:
        return len(rows)
    known = rows if frequency.missing is None else rows[~frequency.missing[rows]]
    return int(read_frequencies(frequency.take(known)).sum()) + len(rows) - len(known)


def check_people(total: float) -> None:
    if total >= MOST_PEOPLE:
        raise InputError(
            f"frequency sums to {total:g}; the most is {MOST_PEOPLE - 1:,}. ", mention("Use {sample_weight}.")
        )


def total_weights(weights: Array | None, frequencies: Array | None) -> Array | None:
    """What all the people of each row weigh together."""
    if weights is None or frequencies is None:
        return frequencies if weights is None else weights
    with np.errstate(over="ignore"):
        return read_weights(Vector("sample_weight", weights * frequencies))[0]
