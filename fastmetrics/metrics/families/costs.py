"""What the mistakes cost, and whether acting on the results pays."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from fastmetrics.engine.arithmetic import share
from fastmetrics.errors import InputError
from fastmetrics.metrics.cell_metric import CellMetric, Where
from fastmetrics.metrics.families.proportions import AtPrevalence
from fastmetrics.metrics.metric import require
from fastmetrics.metrics.undefined import BOTH_CLASSES
from fastmetrics.samples.steps import Cells


@dataclass(frozen=True)
class Cost(CellMetric):
    name = "cost"
    bounds = (0.0, math.inf)
    better = "lower"
    is_monotone = True

    fp: float = 1.0
    fn: float = 1.0

    def __post_init__(self) -> None:
        require(self, "fp", 0 <= self.fp < math.inf, "a finite cost that is not negative")
        require(self, "fn", 0 <= self.fn < math.inf, "a finite cost that is not negative")

    def formula(self, cells: Cells) -> Any:
        rows = cells.rows
        return self.fp * share(cells.fp, rows) + self.fn * share(cells.fn, rows)


@dataclass(frozen=True)
class DetectionCost(CellMetric):
    name = "dcf"
    bounds = (0.0, math.inf)
    better = "lower"
    needs = BOTH_CLASSES
    is_monotone = True

    prevalence: float
    fp: float = 1.0
    fn: float = 1.0

    def __post_init__(self) -> None:
        require(self, "prevalence", 0 < self.prevalence < 1, "a share between 0 and 1")
        require(self, "fp", 0 < self.fp < math.inf, "a finite cost above 0")
        require(self, "fn", 0 < self.fn < math.inf, "a finite cost above 0")

    def formula(self, cells: Cells) -> Any:
        missing_all = self.fn * self.prevalence
        flagging_all = self.fp * (1 - self.prevalence)
        return (missing_all * cells.fnr + flagging_all * cells.fpr) / min(missing_all, flagging_all)


@dataclass(frozen=True)
class NetBenefit(AtPrevalence):
    """Vickers and Elkin (2006). The threshold is also the risk at which acting and not acting are equally good."""

    name = "net_benefit"
    bounds = (-math.inf, 1.0)
    needs_probabilities = True

    risk: Any = field(default=None, kw_only=True)

    def for_threshold(self, threshold: Any) -> Self:
        risk = np.asarray(threshold, float)
        if np.isnan(risk).any():  # the decisions come from no single threshold
            raise self._needs_a_threshold()
        if not np.all((risk >= 0) & (risk < 1)):
            raise InputError(f"{self.key} is taken at the threshold's odds; pass a threshold in [0, 1).")
        return replace(self, risk=risk)

    def placed(self, where: Where) -> Self:
        if where.chooses_cutpoint:
            raise self._needs_a_threshold()
        return super().placed(where)

    def formula(self, cells: Cells) -> Any:
        if self.risk is None:
            raise self._needs_a_threshold()
        cells = self.in_population(cells)
        odds = self.risk / (1 - self.risk)
        return share(cells.tp - cells.fp * odds, cells.rows)

    def _needs_a_threshold(self) -> InputError:
        return InputError(
            "net_benefit needs the threshold that says what a false alarm costs, so it cannot be chosen or left open. "
            "Write net_benefit@threshold=0.2, or give the costs as in cost:fp=1,fn=4@best."
        )
