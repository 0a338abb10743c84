"""Work that multiplies models, slices and resamples is refused before it starts. docs/limits.md states the limits."""

import numpy as np

from fastmetrics.errors import InputError
from fastmetrics.inference.bootstrap import Plan
from fastmetrics.inference.design import Design

MOST_TESTS = 250_000
MOST_RESAMPLED_TESTS = 20_000
"""Each takes its percentiles from the resamples. It allows all pairs of the most models."""
MOST_RESAMPLED_VALUES = 50_000_000


def check_tests(n_pairs: int, n_slices: int, are_resampled: bool) -> None:
    most = MOST_RESAMPLED_TESTS if are_resampled else MOST_TESTS
    if n_pairs * n_slices > most:
        raise InputError(
            f"{n_pairs:,} pair(s) of models in {n_slices:,} slices make {n_pairs * n_slices:,} tests, and the most is "
            f"{most:,}{' for a metric that is resampled' if are_resampled else ''}. Pass baseline= to compare each "
            "model with one, or fewer models or slices."
        )


def check_resampled_values(design: Design, n_each: int, what: str, plan: Plan) -> None:
    """Each slice keeps a value of each model or metric for every resample."""
    n_slices = int(np.count_nonzero(design.has_variance))
    n_resamples = plan.for_rows(len(design.first_side)).n_resamples or 0
    values = n_slices * n_each * n_resamples
    if values > MOST_RESAMPLED_VALUES:
        raise InputError(
            f"{n_resamples:,} resamples of {n_each:,} {what} in {n_slices:,} group(s) make {values:,} values, and the "
            f"most is {MOST_RESAMPLED_VALUES:,}. Pass fewer of any of them, or a metric that needs no resamples, such "
            "as roc_auc."
        )
