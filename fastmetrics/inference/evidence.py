"""How much a sample has to go on."""

import math
from typing import NamedTuple

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.inference.design import Clusters, Design, design_of
from fastmetrics.metrics.metric import Metric


class Evidence(NamedTuple):
    """Sizes are effective ones (Kish's), so unequal weights lower them."""

    positives: float
    negatives: float
    positive_units: float
    """The clusters that hold a positive; without clusters, the positives."""
    negative_units: float
    clusters: float = math.inf
    knows_classes: bool = True
    """False for an average, where both sides count all the rows or groups."""

    @property
    def cases(self) -> float:
        """The people of the smaller class."""
        return min(self.positives, self.negatives)

    @property
    def units(self) -> float:
        return min(self.positive_units, self.negative_units)

    def rows_past_limit(self, metric: Metric) -> float:
        return metric.rows_past_limit(self.positives, self.negatives) if self.knows_classes else math.inf

    def units_behind(self, metric: Metric) -> float:
        """The most that a sample without a single mistake can be said to rest on."""
        called = metric.rows_called(self.positives + self.negatives) if self.knows_classes else math.inf
        return max(min(self.units, called), 1)


def evidence_of(design: Design, index: int = 0) -> Evidence:
    """Of one slice of a design whose sides are the classes."""
    clusters = float(design.clusters[index]) if isinstance(design, Clusters) else math.inf
    positives, negatives = design.effective_people[index].tolist()
    positive_units, negative_units = design.effective_units[index].tolist()
    return Evidence(positives, negatives, positive_units, negative_units, clusters)


def evidence_of_rows(rows: Columns) -> Evidence:
    """For an average, whose resamples draw rows or groups whatever classes they hold."""
    on_one_side = evidence_of(design_of(rows, np.ones(len(rows.labels), bool)))
    return on_one_side._replace(
        negatives=on_one_side.positives, negative_units=on_one_side.positive_units, knows_classes=False
    )
