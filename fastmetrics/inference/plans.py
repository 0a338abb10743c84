"""`Plan`: how intervals and tests are to be made, and the limits on that work (docs/reference/limits.md)."""

import copy
from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.scores import read_fraction
from fastmetrics.errors import InputError, mention
from fastmetrics.typing import Array, Seed

ARGUMENTS = ("confidence_level", "n_resamples", "stratified", "rng", "progress", "method")
LEVEL = 0.95
DEFAULT_SEED = 0
USUAL_RESAMPLES = 2000
FEWEST_USUAL_RESAMPLES = 200
MOST_DRAWN_ROWS = 500_000_000
MOST_RESAMPLES = 1_000_000
MOST_TESTS = 250_000
MOST_RESAMPLED_TESTS = 20_000
"""Each takes its percentiles from the resamples. It allows all pairs of the most models."""
MOST_RESAMPLED_VALUES = 50_000_000


def resamples_for(rows: int) -> int:
    """The default: 2,000, falling to 200 for millions of rows, where intervals are narrow and resamples are slow."""
    affordable = MOST_DRAWN_ROWS // max(rows, 1)
    in_whole_hundreds = affordable - affordable % 100
    return min(max(in_whole_hundreds, FEWEST_USUAL_RESAMPLES), USUAL_RESAMPLES)


class Plan(NamedTuple):
    """The user's options for intervals and resampling, checked. Every use of a plan draws the same resamples."""

    level: float
    n_resamples: int | None
    """`None` until `for_rows` has chosen."""
    stratified: bool
    rng: np.random.Generator
    """Never drawn from: `generator` gives a copy."""
    progress: bool | None
    method: str | None = None
    for_table: bool = False
    """Whether many metrics share the method. One that it cannot serve then gets the robust method."""
    warns: bool = True
    """Whether each metric that is undefined in some resamples gets a warning of its own."""

    @classmethod
    def among(cls, arguments: Mapping[str, Any], for_table: bool = False) -> "Plan":
        """Of a public function, from its `locals()`."""
        return read_plan(**{name: arguments[name] for name in ARGUMENTS if name in arguments}, for_table=for_table)

    def for_rows(self, rows: int) -> "Plan":
        return self._replace(n_resamples=self.n_resamples or resamples_for(rows))

    def generator(self) -> np.random.Generator:
        return copy.deepcopy(self.rng)

    def seeds(self) -> Array:
        """One stream per resample, so that threads change nothing."""
        assert self.n_resamples is not None
        return _draw_seeds(self.generator(), self.n_resamples)


def _draw_seeds(generator: np.random.Generator, n_resamples: int) -> Array:
    return generator.integers(2**64, size=n_resamples, dtype=np.uint64)


def read_plan(
    confidence_level: float = LEVEL,
    n_resamples: int | None = None,
    stratified: bool = False,
    rng: Seed = None,
    progress: bool | None = None,
    method: str | None = None,
    for_table: bool = False,
) -> Plan:
    """The defaults are the library's, so that a command gives the library's answer."""
    if n_resamples is not None:
        if not (isinstance(n_resamples, Integral) and 2 <= n_resamples <= MOST_RESAMPLES):
            raise InputError(f"n_resamples is {n_resamples!r}; pass a whole number from 2 to {MOST_RESAMPLES:,}.")
        n_resamples = int(n_resamples)
    generator = _read_rng(rng, n_resamples or USUAL_RESAMPLES)
    level = read_fraction(confidence_level, "confidence_level")
    return Plan(level, n_resamples, stratified, generator, progress, method, for_table)


def _read_rng(rng: Seed, n_resamples: int) -> np.random.Generator:
    """The plan keeps a copy of a generator. The user's own moves on, so that its next call draws other resamples."""
    try:
        generator = np.random.default_rng(DEFAULT_SEED if rng is None else rng)
    except (TypeError, ValueError):
        raise InputError(f"rng is {rng!r}; pass a seed that is not negative, or a NumPy Generator.") from None
    if generator is not rng:
        return generator
    start = copy.deepcopy(generator)
    _draw_seeds(generator, n_resamples)
    return start


def check_tests(n_pairs: int, n_slices: int, are_resampled: bool) -> None:
    most = MOST_RESAMPLED_TESTS if are_resampled else MOST_TESTS
    if n_pairs * n_slices > most:
        raise InputError(
            f"{n_pairs:,} pair(s) of models in {n_slices:,} slices make {n_pairs * n_slices:,} tests, and the most is "
            f"{most:,}{' for a metric that is resampled' if are_resampled else ''}. ",
            mention("Pass {baseline=} to compare each model with one, or fewer models or slices."),
        )


def check_resampled_values(n_slices: int, rows: int, n_each: int, what: str, plan: Plan) -> None:
    """Each slice keeps a value of each model or metric for every resample."""
    n_resamples = plan.for_rows(rows).n_resamples or 0
    values = n_slices * n_each * n_resamples
    if values > MOST_RESAMPLED_VALUES:
        raise InputError(
            f"{n_resamples:,} resamples of {n_each:,} {what} in {n_slices:,} group(s) make {values:,} values, and the "
            f"most is {MOST_RESAMPLED_VALUES:,}. Pass fewer of any of them, or a metric that needs no resamples, such "
            "as roc_auc."
        )
