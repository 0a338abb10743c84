"""Which rows count, and for how much. Arrays and files are judged alike.

A row counts for its `sample_weight` times its `frequency`, the number of people that it stands for. With a gap it is
omitted, and its people are counted as such. At a weight of zero it is absent, so that its gaps do not matter.
"""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fastmetrics import threads
from fastmetrics.data.scores import numbers_of
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, Option, mention
from fastmetrics.typing import Array

WEIGHING = ("sample_weight", "frequency")
MOST_WEIGHT = 1e300
MOST_PEOPLE = 2**53
"""Counts up to here are exact in float64."""


class WeightError(InputError):
    """A value that is no weight or no count, with what a file needs to name its cell."""

    argument: str
    row: int
    problem: str

    def in_cell(self, argument: str, bad: Array, problem: str) -> "WeightError":
        self.argument = argument
        self.row = int(bad.argmax())
        self.problem = problem
        return self


class Kept(NamedTuple):
    """The rows that count."""

    rows: Array | slice
    weights: Array | None
    frequencies: Array | None
    gaps: dict[str, Array]
    """For each argument that has any, the given rows that are omitted for lack of it."""
    n_omitted: int

    @property
    def is_empty(self) -> bool:
        """Whether every row was left out."""
        return not (isinstance(self.rows, slice) or self.rows.any())

    def flags(self, n_given: int) -> Array:
        return np.ones(n_given, bool) if isinstance(self.rows, slice) else self.rows

    def given_row(self, row: int) -> int:
        """The number that a kept row had among all."""
        return row if isinstance(self.rows, slice) else int(np.flatnonzero(self.rows)[row])


def keep_rows(vectors: Mapping[str, Vector], absent: Array | None = None) -> Kept:
    """`vectors` are all that a row must have, by argument. The `absent` rows have gaps, but are no rows at all."""
    missing = {name: vector.missing for name, vector in vectors.items() if vector.missing is not None}
    incomplete = functools.reduce(np.logical_or, missing.values()) if missing else None
    gaps = {}
    n_omitted = 0
    if incomplete is not None:
        absent = absent_rows(vectors, absent)
        omitted = incomplete if absent is None else incomplete & ~absent
        gaps = {name: counted for name, gap in missing.items() if (counted := gap & omitted).any()}
        n_omitted = _count_people(omitted, vectors.get("frequency"))

    weights, frequencies, any_zero = _weigh(vectors, incomplete)
    if weights is None or not any_zero:
        return Kept(slice(None) if incomplete is None else ~incomplete, weights, frequencies, gaps, n_omitted)
    rows = weights != 0
    return Kept(rows, weights[rows], None if frequencies is None else frequencies[rows], gaps, n_omitted)


def absent_rows(vectors: Mapping[str, Vector], absent: Array | None) -> Array | None:
    """Those that are `absent` already and those whose weight or frequency is zero, if there are any."""
    for name in vectors.keys() & WEIGHING:
        vector = vectors[name]
        is_zero = numbers_of(vector) == 0
        if vector.missing is not None:
            is_zero &= ~vector.missing
        absent = is_zero if absent is None else absent | is_zero
    return absent if absent is not None and absent.any() else None


def people_by_row(vectors: Mapping[str, Vector], absent: Array | None) -> Array:
    """As omitted rows are counted: none in an absent row, and one where the frequency is missing."""
    people = np.ones(len(vectors["y_true"].values), np.int64)
    absent = absent_rows(vectors, absent)
    if absent is not None:
        people[absent] = 0
    if (frequency := vectors.get("frequency")) is not None:
        is_known = people > 0 if frequency.missing is None else (people > 0) & ~frequency.missing
        people[is_known] = frequency.values[is_known]
    return people


def check_people(total: float) -> None:
    if total >= MOST_PEOPLE:
        raise InputError(
            f"frequency sums to {total:g}; the most is {MOST_PEOPLE - 1:,}. ", mention("Use {sample_weight}.")
        )


def _weigh(vectors: Mapping[str, Vector], left_out: Array | None) -> tuple[Array | None, Array | None, bool]:
    """What all the people of each row weigh together, how many they are, and whether any row weighs nothing."""
    weights = None
    any_zero = False
    if "sample_weight" in vectors:
        weights = _as_floats(vectors["sample_weight"], left_out)
        any_zero = _check_weights(weights)
    if "frequency" not in vectors:
        return weights, None, any_zero
    frequencies = _as_counts(vectors["frequency"], left_out)
    if weights is None:
        return frequencies, frequencies, not frequencies.all()
    with np.errstate(over="ignore"):
        weights = weights * frequencies
    return weights, frequencies, _check_weights(weights)


def _as_floats(vector: Vector, left_out: Array | None) -> Array:
    """A row that is left out weighs nothing, whatever it holds."""
    numbers = numbers_of(vector).astype(np.float64, copy=False)
    return numbers if left_out is None else np.where(left_out, 0.0, numbers)


def _check_weights(weights: Array) -> bool:
    """Whether any is zero."""
    if not len(weights):
        return False
    ends = threads.run(lambda rows: (weights[rows].min(), weights[rows].max()), threads.slices(len(weights)))
    low = float(np.min(ends))
    high = float(np.max(ends))
    if low < 0 or high == np.inf:
        problem = "negative" if low < 0 else "infinite"
        bad = weights < 0 if low < 0 else weights == np.inf
        raise WeightError(
            f"sample_weight has {np.count_nonzero(bad):,} {problem} value(s), the first "
            f"being {weights[bad][0]:g}. Weights must be finite and not negative; correct or drop those rows."
        ).in_cell("sample_weight", bad, "is no weight; it must be finite and not negative")
    if high * len(weights) > MOST_WEIGHT or 0 < high < 1 / MOST_WEIGHT:
        raise InputError(
            Option("sample_weight"), f" reaches {high:g}, which float64 cannot sum safely; rescale the weights."
        )
    return low == 0


def _as_counts(frequency: Vector, left_out: Array | None) -> Array:
    counts = _as_floats(frequency, left_out)
    bad = (counts < 0) | (counts != np.floor(counts)) | np.isinf(counts)
    if bad.any():
        raise WeightError(
            f"frequency has {np.count_nonzero(bad):,} value(s) that are no count, the first being {counts[bad][0]:g}. "
            "Pass whole numbers from 0 up, or use sample_weight for weights."
        ).in_cell("frequency", bad, "is no count; it must be a whole number from 0 up")
    with np.errstate(over="ignore"):
        check_people(counts.sum())
    return counts.astype(np.int64)


def _count_people(rows: Array, frequency: Vector | None) -> int:
    """In the flagged rows. A row whose frequency is missing counts once."""
    if frequency is None:
        return int(np.count_nonzero(rows))
    known = rows if frequency.missing is None else rows & ~frequency.missing
    return int(_as_counts(frequency, ~known).sum() + np.count_nonzero(rows & ~known))
