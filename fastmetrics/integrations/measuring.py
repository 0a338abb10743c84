"""A metric named once with its options, to be called by another library's loop."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastmetrics.api.curves import curve_of_columns, partial_roc_auc
from fastmetrics.api.points import confusion_of_columns
from fastmetrics.errors import InputError
from fastmetrics.inputs.columns import Columns, NanPolicy, check_options, read_columns
from fastmetrics.inputs.scores import Direction, read_fraction, read_number
from fastmetrics.metrics.catalog import ROC_AUC, find
from fastmetrics.metrics.cutpoints import NoThresholdError, read_goal
from fastmetrics.metrics.definition import OnUndefined, check_on_undefined


def measure_columns(columns: Columns, names: Sequence[str], threshold: float, on_undefined: OnUndefined) -> list[float]:
    """Any metrics of the catalog, with at most one sort."""
    at_threshold = [find(name).formula is not None for name in names]
    table = confusion_of_columns(columns, threshold, on_undefined) if any(at_threshold) else None
    curve = None if all(at_threshold) else curve_of_columns(columns, on_undefined)
    return [getattr(table if at else curve, name) for name, at in zip(names, at_threshold)]


class Measure:
    """With `at_least` or `at_most`: the metric's best value under those limits, or its worst if none meets them."""

    def __init__(
        self,
        name: str,
        *,
        threshold: float = 0.5,
        at_least: Mapping[str, float] | None = None,
        at_most: Mapping[str, float] | None = None,
        max_fpr: float | None = None,
        pos_label: Any = None,
        direction: Direction = "higher",
        nan_policy: NanPolicy = "raise",
        on_undefined: OnUndefined = "warn",
    ) -> None:
        check_options(direction, nan_policy)
        check_on_undefined(on_undefined)
        self.name, self.higher_is_better = name, find(name).better == "higher"
        self.limited = at_least is not None or at_most is not None
        if self.limited:
            read_goal(name, at_least, at_most)
        if max_fpr is not None and find(name) is not ROC_AUC:
            raise InputError(f"max_fpr applies to 'roc_auc', not to {name!r}; leave it out.")
        self.max_fpr = 1.0 if max_fpr is None else read_fraction(max_fpr, "max_fpr", one=True)
        self.threshold, self.at_least, self.at_most = read_number(threshold, "threshold"), at_least, at_most
        self.pos_label, self.direction = pos_label, direction
        self.nan_policy, self.on_undefined = nan_policy, on_undefined

    def of(self, y_true: Any, y_score: Any, sample_weight: Any) -> float:
        columns = read_columns(y_true, y_score, None, self.pos_label, self.direction, sample_weight, self.nan_policy)
        if find(self.name) is ROC_AUC:
            return partial_roc_auc(columns, self.max_fpr, self.on_undefined)
        if not self.limited:
            return measure_columns(columns, [self.name], self.threshold, self.on_undefined)[0]
        try:
            curve = curve_of_columns(columns, self.on_undefined)
            return curve.best(self.name, at_least=self.at_least, at_most=self.at_most).value
        except NoThresholdError:
            return find(self.name).bounds[0 if self.higher_is_better else 1]
