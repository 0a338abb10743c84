"""A metric named once with its options, to be called by another library's loop."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from fastmetrics.data.checking import read_columns
from fastmetrics.data.columns import Columns
from fastmetrics.data.keys import Keys
from fastmetrics.data.labels import plain_label
from fastmetrics.data.options import Options, check_options
from fastmetrics.data.scores import read_fraction, read_threshold
from fastmetrics.data.thresholds import USUAL_THRESHOLD, default_threshold, no_threshold_error
from fastmetrics.errors import InputError, check_on_undefined
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.cutpoints import CutpointRule, read_rule
from fastmetrics.metrics.families.areas import RocAuc
from fastmetrics.metrics.metric import Metric, Reading
from fastmetrics.metrics.spelling import MetricLike, read_metric
from fastmetrics.pickles import measure_state
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Direction, Label, NanPolicy, OnUndefined, Threshold

DEFAULT_OPTIONS = {
    "threshold": None,
    "at_least": None,
    "at_most": None,
    "max_fpr": None,
    "from_logits": False,
    "pos_label": None,
    "direction": "higher",
    "nan_policy": "raise",
    "on_undefined": "warn",
}


class Measure:
    """With `at_least` or `at_most`: the metric's best value under those limits, or its worst if none meets them."""

    ways_out: ClassVar[str]
    """What the user of this host can do about scores that have no default threshold."""

    def __init__(
        self,
        name: MetricLike,
        *,
        threshold: Threshold | None = None,
        at_least: Mapping[str, float] | None = None,
        at_most: Mapping[str, float] | None = None,
        max_fpr: float | None = None,
        from_logits: bool = False,
        pos_label: Label | None = None,
        direction: Direction = "higher",
        nan_policy: NanPolicy = "raise",
        on_undefined: OnUndefined = "warn",
    ) -> None:
        check_options(direction, nan_policy)
        check_on_undefined(on_undefined)
        self.as_given = name
        self.metric = read_metric(name)
        self.name = self.metric.key if self.metric.ideal is None else f"{self.metric.key}_distance"
        self.higher_is_better = self.metric.better == "higher"
        self.limited = at_least is not None or at_most is not None
        self.rule = read_rule(self.metric, at_least, at_most) if self.limited else None
        self.max_fpr = None if max_fpr is None else read_fraction(max_fpr, "max_fpr", one=True)
        if self.max_fpr is not None:
            self.metric = _up_to_fpr(self.metric, self.max_fpr)
        self.threshold = None if threshold is None else read_threshold(threshold)
        if from_logits and not 0 <= self.fixed_threshold <= 1:
            raise InputError(
                f"threshold is {self.fixed_threshold!r}, but with from_logits=True it is a probability in [0, 1]."
            )
        self.at_least = None if at_least is None else dict(at_least)
        self.at_most = None if at_most is None else dict(at_most)
        self.from_logits = from_logits
        self.pos_label = plain_label(pos_label)
        self.direction = direction
        self.nan_policy = nan_policy
        self.on_undefined = on_undefined

    def chosen_options(self) -> dict[str, Any]:
        """The keywords that make this measure again, as plain data."""
        options = {option: getattr(self, option) for option in DEFAULT_OPTIONS}
        return {option: value for option, value in options.items() if value != DEFAULT_OPTIONS[option]}

    def __getstate__(self) -> dict[str, Any]:
        return {"name": self.as_given} | self.chosen_options()

    def __setstate__(self, state: dict[str, Any]) -> None:
        options = {option: value for option, value in measure_state(state).items() if option in DEFAULT_OPTIONS}
        Measure.__init__(self, state["name"], **options)

    @property
    def ranks_only(self) -> bool:
        return self.limited or self.metric.ranks_only

    @property
    def call_threshold(self) -> float:
        """The threshold of the options, or the default of probabilities. `columns_of` refuses other scores."""
        return USUAL_THRESHOLD if self.threshold is None else self.threshold

    @property
    def fixed_threshold(self) -> float:
        """The threshold after the metric's @, or else that of the call."""
        if isinstance(self.metric, CellMetric):
            return self.metric.fixed_threshold(self.call_threshold)
        return self.call_threshold

    @property
    def at_default_threshold(self) -> bool:
        """Whether the metric judges decisions, and the user named no threshold to make them by."""
        judges_decisions = self.metric.uses_call_threshold and not self.limited
        return judges_decisions and self.threshold is None and not self.metric.needs_probabilities

    @property
    def same_for_either_class(self) -> bool:
        return self.metric.same_for_either_class and not self.limited and self.call_threshold == USUAL_THRESHOLD

    def columns_of(
        self, y_true: Any, y_score: Any, sample_weight: Any, pos_label: Any, queries: Array | None = None
    ) -> Columns:
        options = Options(None, pos_label, self.direction, self.from_logits, sample_weight, nan_policy=self.nan_policy)
        keys = Keys.if_given("group", queries)
        (columns,) = read_columns(y_true, {"y_score": y_score}, options, keys=keys, are_scores=True)
        if self.at_default_threshold and default_threshold(columns) is None:
            raise no_threshold_error(self.name, columns.scores.min(), columns.scores.max(), ways_out=self.ways_out)
        return columns

    def read(self, sample: Sample) -> Reading:
        if self.metric.ideal is not None:  # a search or early stopping can follow only the distance from the ideal
            reading = self.metric.read(sample)
            return reading._replace(values=-self.metric.merit(reading.values))
        if self.rule is None:
            return self.metric.read(sample)
        if self.rule.metric.where is not None:  # the limits have joined those after the @
            return self.rule.metric.read(sample)
        return _best_under_limits(self.rule, sample)

    def value_of(self, sample: Sample) -> float:
        reading = self.read(sample)
        if self.limited and self.on_undefined != "nan" and sample.totals().all():
            return float(reading.values.item())  # as in `Curve.best`, only an absent class warns or raises
        return reading.settled(self.name, self.on_undefined)

    def of(self, y_true: Any, y_score: Any, sample_weight: Any, pos_label: Any) -> float:
        return self.value_of(Whole(self.columns_of(y_true, y_score, sample_weight, pos_label), self.call_threshold))


def _up_to_fpr(metric: Metric, max_fpr: float) -> Metric:
    if not isinstance(metric, RocAuc):
        raise InputError(f"max_fpr applies to 'roc_auc', not to {metric.key!r}; leave it out.")
    if "@" in metric.key:
        raise InputError(f"max_fpr conflicts with the @ in {metric.key!r}; leave one of them out.")
    return metric.taken_at("fpr", max_fpr)


def _best_under_limits(rule: CutpointRule, sample: Sample) -> Reading:
    best = rule.choose(sample).first_of_each()
    at_best = rule.metric.read_cells(best.cells)
    values = np.full(sample.size, rule.metric.worst)
    values[best.owners] = at_best.values
    gaps = {}
    for reason, applies in at_best.gaps.items():
        gaps[reason] = np.zeros(sample.size, bool)
        gaps[reason][best.owners] = applies
    return Reading(values, gaps)
