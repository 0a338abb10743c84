"""`Interval` and `CutpointInterval`."""

import math
from dataclasses import KW_ONLY, asdict, dataclass
from typing import Any

from fastmetrics.errors import warn
from fastmetrics.results.display import Displayed, Section


@dataclass(frozen=True, repr=False)
class Interval(Displayed):
    """An estimate with its two-sided confidence interval."""

    estimate: float
    low: float
    high: float
    standard_error: float
    method: str
    _: KW_ONLY
    metric: str = "estimate"
    confidence_level: float = 0.95
    n_omitted: int = 0

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def _sections(self) -> list[Section]:
        header = "", "estimate", "low", "high", "standard error"
        row = self.metric, self.estimate, self.low, self.high, self.standard_error
        return [Section(heading(self.confidence_level, self.method, self.n_omitted), header, [row])]


@dataclass(frozen=True, repr=False, kw_only=True)
class CutpointInterval(Interval):
    """The best threshold with its bootstrap interval, and how such a choice does on rows that had no say in it."""

    oob_sensitivity: float
    oob_specificity: float

    @property
    def threshold(self) -> float:
        return self.estimate

    def _sections(self) -> list[Section]:
        rows = [("sensitivity", self.oob_sensitivity), ("specificity", self.oob_specificity)]
        return [*super()._sections(), Section("Out of bag", (), rows)]


def heading(level: float, method: str, n_omitted: int) -> str:
    return f"{100 * level:g}% interval, method {method}" + f", {n_omitted:,} rows omitted" * (n_omitted > 0)


def warn_if_degenerate(name: str, low: float, high: float) -> None:
    if low == high:
        warn(f"The interval of {name} has zero width, which is not informative: these rows show no variation in it.")
    elif (low, high) == (0, math.inf):
        warn(f"The interval of {name} is unbounded, because a cell of the 2x2 table is empty.")
