"""How much a sample has to go on."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.inference.design import Design, design_of
from fastmetrics.metrics.metric import Metric


class Evidence(NamedTuple):
    """Numbers, or arrays with an entry per slice. Sizes are effective ones (Kish's), so unequal weights lower them."""

    positives: Any
    negatives: Any
    positive_units: Any
    """The clusters that hold a positive; without clusters, the positives."""
    negative_units: Any
    knows_classes: bool = True
    """False for an average, where both sides count all the rows or groups."""

    def of_slice(self, index: int) -> "Evidence":
        return Evidence(*(each.item(index) for each in self[:-1]), self.knows_classes)  # type: ignore[call-arg]

    @property
    def cases(self) -> Any:
        """The people of the smaller class."""
        return np.minimum(self.positives, self.negatives)

    @property
    def units(self) -> Any:
        return np.minimum(self.positive_units, self.negative_units)

    def rows_past_limit(self, metric: Metric) -> Any:
        return metric.rows_past_limit(self.positives, self.negatives) if self.knows_classes else math.inf

    def units_behind(self, metric: Metric) -> Any:
        """The most that a sample without a single mistake can be said to rest on."""
        called = metric.rows_called(self.positives + self.negatives) if self.knows_classes else math.inf
        return np.maximum(np.minimum(self.units, called), 1)


def evidence_by_slice(design: Design) -> Evidence:
    """Of a design whose sides are the classes."""
    (positives, negatives), (positive_units, negative_units) = design.effective_people.T, design.effective_units.T
    return Evidence(positives, negatives, positive_units, negative_units)


def evidence_of(design: Design) -> Evidence:
    """The same for a single slice."""
    return evidence_by_slice(design).of_slice(0)


def design_of_average(rows: Columns) -> Design:
    """Its rows or groups are drawn whatever classes they hold, so all stand on one side."""
    return design_of(rows, rows.labels | True)


def evidence_of_average(design: Design) -> Evidence:
    people, _, units, _, _ = evidence_by_slice(design)
    return Evidence(people, people, units, units, knows_classes=False)
