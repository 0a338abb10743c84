"""The thresholds at which a metric is best."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.counts import Counts
from fastmetrics.errors import InputError
from fastmetrics.inputs.scores import read_number
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.catalog import find_at_threshold
from fastmetrics.metrics.definition import Metric


class NoThresholdError(InputError):
    """No threshold qualifies."""


class Limit(NamedTuple):
    """`side * (metric - bound)` must not be negative."""

    metric: Metric
    side: int
    bound: float


class Goal(NamedTuple):
    """Make `sign * metric` as large as the limits allow."""

    metric: Metric
    sign: int
    limits: tuple[Limit, ...] = ()

    def merit(self, tp: Array, fp: Array, positives: Any, negatives: Any) -> Array:
        """Higher is better; NaN where a limit is broken or a ratio is 0/0."""
        cells = tp, fp, negatives - fp, positives - tp
        merit = self.sign * self.metric(*cells)
        for metric, side, bound in self.limits:
            merit = np.where(side * metric(*cells) >= lowest_tie(side * bound, tp.dtype), merit, np.nan)
        return merit

    def unmet(self) -> InputError:
        wanted = [f"{metric.name} {'>=' if side > 0 else '<='} {bound:g}" for metric, side, bound in self.limits]
        if not wanted:
            return NoThresholdError(f"{self.metric.name} is undefined at every threshold; choose another metric.")
        return NoThresholdError(f"No threshold has {' and '.join(wanted)}; loosen the limits.")


def read_goal(metric: str, at_least: Mapping[str, float] | None, at_most: Mapping[str, float] | None) -> Goal:
    limits = []
    for argument, side, bounds in (("at_least", 1, at_least), ("at_most", -1, at_most)):
        if bounds is not None and not isinstance(bounds, Mapping):
            raise InputError(f"{argument} is {bounds!r}; pass a dict such as {{'sensitivity': 0.95}}.")
        for name, bound in (bounds or {}).items():
            limits.append(Limit(find_at_threshold(name), side, read_number(bound, f"{argument}[{name!r}]")))
    found = find_at_threshold(metric)
    return Goal(found, found.sign, tuple(limits))


def lowest_tie(value: Any, dtype: np.dtype[Any]) -> Any:
    """The lowest number that rounding alone could have parted from `value`.

    Whole counts are exact, so only a formula's few roundings matter; sums of weights carry their own.
    """
    slack = 1e-12 if dtype.kind == "f" else 1e-15
    return value - slack * min(max(abs(value), 1), 1e300)


def best_rows(counts: Counts, totals: Array, goal: Goal) -> Counts:
    """The equally best thresholds, but for those that another beats at no cost. Empty if none qualifies."""
    merit = goal.merit(counts.tp, counts.fp, *totals)
    tied = counts.take(np.flatnonzero(merit >= lowest_tie(np.fmax.reduce(merit), counts.tp.dtype)))
    if len(tied.tp) > 1:
        tied = tied.take(np.append(True, tied.tp[1:] > tied.tp[:-1]))
        tied = tied.take(np.append(tied.fp[1:] > tied.fp[:-1], True))
    return tied
