"""A metric named once with its options, to be called by another library's loop."""

import inspect
from collections.abc import Iterator, Mapping
from numbers import Real
from types import FrameType
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from fastmetrics.analysis.measuring import measure
from fastmetrics.data.checking import read_columns
from fastmetrics.data.columns import Columns
from fastmetrics.data.gains import no_queries_error
from fastmetrics.data.keys import Keys
from fastmetrics.data.labels import plain_label, read_ignored
from fastmetrics.data.matrices import width_of
from fastmetrics.data.reading import read
from fastmetrics.data.scores import read_fraction, read_threshold
from fastmetrics.data.thresholds import USUAL_THRESHOLD, default_threshold, no_threshold_error
from fastmetrics.errors import InputError, check_choice, check_on_undefined
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.cutpoints import CutpointRule, read_rule
from fastmetrics.metrics.families.areas import RocAuc
from fastmetrics.metrics.metric import Metric, Reading, needing_queries
from fastmetrics.metrics.spelling import MetricLike, read_metric
from fastmetrics.metrics.undefined import settle_undefined
from fastmetrics.options import Options, check_from_logits, check_options
from fastmetrics.pickles import measure_state
from fastmetrics.samples.grouped import Grouped
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Array, Average, Direction, Label, NanPolicy, OnUndefined, Threshold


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
        average: Average | None = None,
        ignore_index: Label | None = None,
    ) -> None:
        check_choice("average", average, (None, "macro", "weighted", "micro", "samples"))
        check_options(direction, nan_policy)
        check_on_undefined(on_undefined)
        check_from_logits(from_logits)
        self.as_given = name
        self.metric = read_metric(name)
        self.name = self.metric.key if self.metric.ideal is None else f"{self.metric.key}_distance"
        self.higher_is_better = self.metric.better == "higher"
        self.limited = at_least is not None or at_most is not None
        self.rule = read_rule(self.metric, at_least, at_most) if self.limited else None
        self.max_fpr = None if max_fpr is None else read_fraction(max_fpr, "max_fpr", one=True)
        if self.max_fpr is not None:
            self.metric = _up_to_fpr(self.metric, self.max_fpr)
        self.threshold = None if threshold is None else read_threshold(threshold, direction)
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
        self.average = average
        self.ignore_index = read_ignored(ignore_index)

    @classmethod
    def among(cls, name: MetricLike, arguments: Mapping[str, Any]) -> Self:
        """Of a public function, from its `locals()`. So none can take an option and forget to pass it on."""
        return cls(name, **{option: arguments[option] for option in DEFAULT_OPTIONS})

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

    def _options(self, sample_weight: Any, pos_label: Any) -> Options:
        return Options(
            pos_label=pos_label,
            direction=self.direction,
            from_logits=self.from_logits,
            sample_weight=sample_weight,
            nan_policy=self.nan_policy,
            on_undefined=self.on_undefined,
            ignore_index=self.ignore_index,
        )

    def of_matrix(
        self, y_true: Any, y_score: Any, sample_weight: Any, classes: Any = None, from_logits: bool | None = None
    ) -> float:
        """Of classes or many labels. Unless the scores are logits, `from_logits` may say that they are none."""
        if self.limited:
            raise InputError("at_least and at_most are for two classes; write the limit after an @, as recall@fpr=0.1.")
        options = self._options(sample_weight, self.pos_label)._replace(from_logits=self.from_logits or from_logits)
        metrics = {self.name: self.metric}
        # A model that was fitted to a matrix has a logit for each label, even if these rows happen to be one-hot.
        keeps_labels_apart = self.from_logits and self.threshold is None and is_matrix(y_true)
        data = read(
            y_true,
            y_score,
            options,
            threshold=USUAL_THRESHOLD if keeps_labels_apart else self.threshold,
            matrix="multiclass",
            average=self.average,
            classes=classes,
            ranked_by=needing_queries(metrics),
        )
        return as_followed(self.metric, measure(data, metrics)[self.name])

    def columns_of(
        self, y_true: Any, y_score: Any, sample_weight: Any, pos_label: Any, queries: Array | None = None
    ) -> Columns:
        options, keys = self._options(sample_weight, pos_label), Keys.if_given("group", queries)
        ranked_by = self.name if self.metric.is_of_queries else None
        if ranked_by and queries is None:
            raise no_queries_error(ranked_by)
        (columns,) = read_columns(
            y_true, {"y_score": y_score}, options, keys=keys, ranked_by=ranked_by, are_scores=True
        )
        if self.at_default_threshold and default_threshold(columns) is None:
            raise no_threshold_error(self.name, columns.scores.min(), columns.scores.max(), ways_out=self.ways_out)
        return columns

    def read(self, sample: Sample) -> Reading:
        if self.metric.ideal is not None:
            reading = self.metric.read(sample)
            return reading._replace(values=as_followed(self.metric, reading.values))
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


DEFAULT_OPTIONS = Measure.__init__.__kwdefaults__ or {}


def as_followed(metric: Metric, values: Any) -> Any:
    """Of a metric with an ideal, a search or early stopping can follow only the distance from that."""
    return values if metric.ideal is None else -metric.merit(values)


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


class Queries(NamedTuple):
    """A booster's runs of consecutive rows."""

    sizes: Array
    weights: Array | None = None
    """What each weighs in the mean. By default, as its rows do on average."""


class BoostingMeasure(Measure):
    """What XGBoost and LightGBM share: a lone score speaks for the greater label, and rows may stand in queries."""

    ways_out = "Pass from_logits=True if they are logits, as under a custom objective, or else a threshold."

    def of_round(self, labels: Any, scores: Any, weights: Any, pos_label: Any, queries: Queries | None = None) -> float:
        """The value for one round's scores. `pos_label` is the positive class as the booster codes it."""
        # direction="lower" already reads the booster's scores from the side of the lesser label.
        if _is_lesser_label(pos_label, labels) and self.direction == "higher":
            scores = self._for_lesser_label(np.asarray(scores))
        if self.average is not None or np.shape(scores)[1:] > (1,):
            return self._of_many(np.asarray(labels), np.asarray(scores), weights, queries)
        if queries is None:
            return self.of(labels, scores, weights, pos_label)

        n_queries = len(queries.sizes)
        query_of_row = np.arange(n_queries).repeat(queries.sizes)
        query_weights = queries.weights
        if query_weights is None:
            query_weights = np.bincount(query_of_row, weights, n_queries) / np.maximum(queries.sizes, 1)
        if weights is not None and self._calls_a_number_of_rows:
            weights = np.sign(weights)  # so that k counts rows, and not their weight
        columns = self.columns_of(labels, scores, weights, pos_label, query_of_row)
        assert columns.groups is not None
        sample = Grouped(columns, columns.groups.values.astype(np.uint32), n_queries, self.call_threshold)
        return self._mean_over_queries(sample, query_weights)

    def _of_many(self, labels: Array, scores: Array, weights: Any, queries: Queries | None) -> float:
        """Classes are numbered from 0, and the labels of several outputs may come flat."""
        if queries is not None:
            raise InputError("average is for classes or many labels, and here are queries; leave it out.")
        if scores.ndim == 1:
            return self.of_matrix(labels, scores, weights)
        if labels.size == scores.size:
            return self.of_matrix(labels.reshape(scores.shape), scores, weights)
        return self.of_matrix(labels, scores, weights, range(scores.shape[1]))

    @property
    def _calls_a_number_of_rows(self) -> bool:
        return self.metric.is_of_queries or self.metric.rows_called(np.inf) < np.inf

    def _for_lesser_label(self, scores: Array) -> Array:
        if scores.dtype.kind != "f":
            scores = scores.astype(np.float64)
        if self.from_logits or self.ranks_only:
            return -scores  # 1 - p would round small probabilities into ties
        if scores.min() < 0 or scores.max() > 1:
            raise InputError(
                f"pos_label={self.pos_label!r} needs that class's probability, but the booster's scores lie outside "
                "[0, 1]. If they are logits, pass from_logits=True, and give threshold as a probability."
            )
        return 1 - scores

    def _mean_over_queries(self, sample: Grouped, query_weights: Array) -> float:
        """Of the usable queries, which are those that `measure(per=)` takes."""
        values = self.read(sample).or_nan()
        totals = sample.totals()
        present = totals.any(axis=1) & (query_weights > 0)
        usable = present & ~np.isnan(values)
        if self.metric.ranks_the_classes or self.limited:
            usable &= totals.all(axis=1)
        if not usable.any():
            return settle_undefined(f"{self.name} is undefined in every query", np.nan, self.on_undefined)
        n_unusable = np.count_nonzero(present & ~usable)
        if n_unusable and self.on_undefined != "warn":  # by default they are normal, and nothing to mend
            problem = f"{self.name} is undefined in {n_unusable:,} of {np.count_nonzero(present):,} queries"
            return settle_undefined(problem, np.nan, self.on_undefined)
        return float(np.average(values[usable], weights=query_weights[usable].astype(np.float64)))


def calling_frames(library: str) -> Iterator[FrameType]:
    """The frames of this library from which we were called, innermost first. They hold what it hands no metric."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_globals.get("__name__", "").startswith(f"{library}."):
            yield frame
        frame = frame.f_back


def _is_lesser_label(pos_label: Any, labels: Any) -> bool:
    if pos_label is None:
        return False
    positive = plain_label(pos_label)
    found = np.asarray(labels)
    if found.dtype.kind not in "biuf" or not found.size:
        return False  # not from a booster, whose labels are numbers
    if not isinstance(positive, Real):
        raise InputError(
            f"pos_label is {pos_label!r}, but the booster passes its labels as numbers, so that class cannot be known. "
            "Pass the class's number: 0 for the first label in sorted order, or 1 for the second."
        )
    if found.min() == found.max():
        return bool(positive <= 0)
    return bool(positive < found.max())


def is_matrix(values: Any) -> bool:
    return (width_of(values, None) or 1) > 1
