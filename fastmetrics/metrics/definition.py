"""What the catalog knows of a metric."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from fastmetrics.errors import InputError, UndefinedMetricWarning, check_choice, warn

OnUndefined = Literal["warn", "nan", "raise"]
Formula = Callable[[Any, Any, Any, Any], Any]


class Words(NamedTuple):
    """A metric in one language."""

    title: str
    meaning: str
    relations: str
    equation: str = ""
    """Where the metric's own equation has English words in it."""


class Margin(NamedTuple):
    """A denominator, and how to say that it is zero."""

    size: Formula
    empty: str


POSITIVES = Margin(lambda tp, fp, tn, fn: tp + fn, "there are no positive rows")
NEGATIVES = Margin(lambda tp, fp, tn, fn: tn + fp, "there are no negative rows")
CALLED_POSITIVE = Margin(lambda tp, fp, tn, fn: tp + fp, "no row is predicted positive")
CALLED_NEGATIVE = Margin(lambda tp, fp, tn, fn: tn + fn, "no row is predicted negative")
BOTH_CLASSES = (POSITIVES, NEGATIVES)


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    equation: str
    en: Words
    zh: Words
    aliases: tuple[str, ...] = ()
    bounds: tuple[float, float] = (0.0, 1.0)
    better: Literal["higher", "lower"] = "higher"
    needs: tuple[Margin, ...] = ()
    """The metric is undefined when one of these is empty."""
    formula: Formula | None = None
    """A function of (tp, fp, tn, fn); `None` for a metric over all thresholds."""
    proportion: Formula | None = None
    """For a proportion of rows: (hits, misses) from the four cells."""
    ratio: Formula | None = None
    """For a ratio: the variance of its logarithm from the four cells."""

    @property
    def sign(self) -> int:
        return 1 if self.better == "higher" else -1

    def __call__(self, tp: Any, fp: Any, tn: Any, fn: Any, /, *, on_undefined: OnUndefined = "warn") -> Any:
        """The value at scalar or array cells, without a warning."""
        assert self.formula is not None
        cells = [np.asarray(cell, np.float64) for cell in (tp, fp, tn, fn)]
        if np.asarray(tp).dtype.kind == "f":  # products of weights could leave float64; a power of two is exact
            unit = unit_of(cells[0] + cells[1] + cells[2] + cells[3])
            cells = [cell * unit for cell in cells]
        with np.errstate(all="ignore"):
            value = self.formula(*cells)
        return np.where(self.undefined(*cells), np.nan, value) if on_undefined == "nan" else value

    def undefined(self, tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
        return np.logical_or.reduce([margin.size(tp, fp, tn, fn) == 0 for margin in self.needs])

    def settle(self, value: float, cells: tuple[Any, ...], on_undefined: OnUndefined, name: str = "") -> float:
        """Apply the user's rule if the metric is undefined at these cells."""
        for margin in self.needs:
            if margin.size(*cells) == 0:
                return settle_undefined(f"{name or self.name} is undefined because {margin.empty}", value, on_undefined)
        return value


def unit_of(total: Any) -> Any:
    """The power of two that scales a total into [0.5, 1)."""
    return np.ldexp(1.0, -np.maximum(np.frexp(total)[1], -1000))


def check_on_undefined(on_undefined: object) -> None:
    if on_undefined != "warn":
        check_choice("on_undefined", on_undefined, ("warn", "nan", "raise"))


def settle_undefined(problem: str, value: float, on_undefined: OnUndefined) -> float:
    if on_undefined == "raise":
        raise InputError(f"{problem}. Check the labels and the threshold, or pass on_undefined='warn' or 'nan'.")
    if on_undefined == "nan":
        return float("nan")
    warn(f"{problem}; returning {value:g}. on_undefined='nan' or 'raise' changes this.", UndefinedMetricWarning)
    return value
