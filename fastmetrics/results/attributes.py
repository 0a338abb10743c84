"""The threshold metrics that results offer as attributes. Any other is asked for by name: `result["f2"]`."""

from typing import Generic, TypeVar

from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.spelling import read_cell_metric

Value = TypeVar("Value")


class ThresholdMetrics(Generic[Value]):
    """The annotations serve editors and type checkers, and each becomes a property below."""

    sensitivity: Value
    recall: Value
    tpr: Value
    specificity: Value
    tnr: Value
    ppv: Value
    precision: Value
    npv: Value
    accuracy: Value
    balanced_accuracy: Value
    fpr: Value
    fnr: Value
    f1: Value
    youden: Value
    mcc: Value
    kappa: Value
    lr_pos: Value
    lr_neg: Value
    dor: Value
    lift: Value
    corner_distance: Value

    def _metric(self, metric: CellMetric) -> Value:
        raise NotImplementedError


ATTRIBUTES = {name: read_cell_metric(name) for name in ThresholdMetrics.__annotations__}
STANDARD = {name: metric for name, metric in ATTRIBUTES.items() if name == metric.name}
"""Without the aliases: the metrics of a printout, and of a table by default."""


def _attribute(metric: CellMetric) -> property:
    return property(lambda result: result._metric(metric), doc=f"The threshold metric `{metric.name}`.")


for _name, _each in ATTRIBUTES.items():
    setattr(ThresholdMetrics, _name, _attribute(_each))
