"""`Metric`, and the `Reading` that it takes of a sample."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.data.scores import Scale, check_probabilities
from fastmetrics.errors import InputError
from fastmetrics.metrics.multiclass import MulticlassForm
from fastmetrics.metrics.undefined import Margin, settle_undefined, undefined_because
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.steps import Cells
from fastmetrics.typing import Array, OnUndefined

Gaps = dict[str, Any]
"""Each reason for which a metric can be undefined, with a flag per curve."""
RowInfluence = Callable[[Columns, Any], Array]
"""From some rows and the curve of each, the derivative of that curve's value by each row's weight."""


class Reading(NamedTuple):
    """A metric's value on each curve of a sample."""

    values: Array
    """The conventional value where the metric is undefined."""
    gaps: Gaps
    thresholds: Array | None = None
    """The cut-point of each curve, if the metric chooses one."""

    @property
    def is_undefined(self) -> Array:
        undefined = np.zeros(np.shape(self.values), bool)
        for applies in self.gaps.values():
            undefined |= applies
        return undefined

    def or_nan(self) -> Array:
        return np.where(self.is_undefined, np.nan, self.values)

    def settled(self, name: str, on_undefined: OnUndefined) -> float:
        """The value of a single curve, by the user's rule if it is undefined."""
        value = float(self.values.item())
        for reason, applies in self.gaps.items():
            if applies:
                return settle_undefined(undefined_because(name, reason), value, on_undefined)
        return value


@dataclass(frozen=True)
class Metric:
    """A metric with its options, which are the fields of a subclass.

    A metric over all thresholds gives `name` and `compute`. One of the 2x2 table derives from `CellMetric`.
    """

    name = ""
    aliases: ClassVar[tuple[str, ...]] = ()
    bounds = (0.0, 1.0)
    better = "higher"
    """Either "higher", "lower", or "nearer" to `ideal`."""
    ideal: ClassVar[float | None] = None
    needs: ClassVar[tuple[Margin, ...]] = ()
    """The metric is undefined when one of these is empty."""
    needs_probabilities = False
    """Whether the scores must be probabilities of the positive class."""
    is_loss = False
    """Whether it is the mean of what each row loses."""
    is_ratio = False
    """Whether it divides by a figure that may be near 0, so that few rows overstate it on average."""
    is_symmetric = False
    """Whether its formula stays the same when the classes swap places."""
    is_smooth = True
    """Whether its formula is known to have no steps, so that a tiny change shows its slope."""

    is_of_queries = False
    """Whether it judges the ranking of one query's items, whose labels are gains."""
    grows_with_noise = False
    """Whether it sums distances, so that a sample overstates it, and most where it is truly 0."""
    judges_top_label = False
    """Whether over several classes, without an average, it judges each row's best score by whether that is right."""

    multiclass_form: ClassVar[MulticlassForm | None] = None
    """Its own meaning over several classes, if it has one. Others are averaged over the classes."""

    spelling: str = field(default="", kw_only=True, compare=False)
    """As the user wrote it."""

    def compute(self, sample: Sample) -> Array:
        """The value on each curve, from the sample's answers. Where it is undefined, its conventional value."""
        raise NotImplementedError

    def read(self, sample: Sample) -> Reading:
        self.check_scores(sample)
        values = self.compute(sample)
        totals = sample.totals()
        return Reading(values, self.gaps(Cells.between(totals, np.zeros_like(totals))))

    def own_influence(self, sample: Sample) -> tuple[Reading, RowInfluence] | None:
        """For a metric that walks or scans the steps itself. Any other's derivative follows from its questions."""
        return None

    def check_scale(self, scale: Scale) -> None:
        """Refuse scores of a kind that the metric would misread. The default takes all."""

    def check_scores(self, sample: Sample) -> None:
        if self.needs_probabilities:
            check_probabilities(sample.score_range(), sample.scale, self.key)

    def gaps(self, cells: Cells) -> Gaps:
        return {margin.empty: margin.size(cells) == 0 for margin in self.needs}

    def taken_at(self, word: str, number: float | None) -> Self:
        """The metric `@word=number`. The default refuses."""
        raise InputError(f"{self.name} is taken over all thresholds, so it takes no @; write it alone.")

    @property
    def key(self) -> str:
        """The name of the result's key or column."""
        return self.spelling or self.name

    @property
    def sign(self) -> int:
        return 1 if self.better == "higher" else -1

    def merit(self, values: Any) -> Any:
        """The higher the better."""
        return self.sign * (values if self.ideal is None else abs(values - self.ideal))

    @property
    def worst(self) -> float:
        return self.bounds[0] if self.better == "higher" else self.bounds[1]

    @property
    def uses_call_threshold(self) -> bool:
        """Whether the value depends on the `threshold` of the call."""
        return False

    @property
    def chooses_cutpoint(self) -> bool:
        """Whether the threshold comes from the data."""
        return False

    @property
    def ranks_only(self) -> bool:
        """Whether the order of the scores is all that matters."""
        return not self.needs_probabilities

    @property
    def same_for_either_class(self) -> bool:
        """Whether, with its options and its @, it needs no positive class, if each is judged by its own probability."""
        return self.is_symmetric

    @property
    def is_at_fixed_threshold(self) -> bool:
        """Whether it judges given decisions: at the call's threshold, or at its own."""
        return False

    @property
    def ranks_the_classes(self) -> bool:
        """Whether it judges how the scores part two classes, so that a curve of one class says nothing of it."""
        return bool(self.needs)

    @property
    def over_classes(self) -> MulticlassForm | None:
        return self.multiclass_form

    @property
    def top_classes(self) -> int | None:
        """Over several classes, how many of a row's best ones count as its answer, if it says so itself."""
        return None

    @property
    def power_of_distance(self) -> int | None:
        """Over ordered classes, the power of its distance by which a mistake counts, if they do not all count alike."""
        return None

    @property
    def of_whole_rows(self) -> "Metric | None":
        """Over many labels, the metric of each row's labels whose mean it is, if it says so itself."""
        return None

    @property
    def needs_only_decisions(self) -> bool:
        return self.uses_call_threshold and not self.needs_probabilities

    @property
    def ranks_within_rows(self) -> bool:
        """Whether, over several classes, only their order within each row matters; which a softmax keeps."""
        return self.needs_only_decisions or self.is_of_queries or self.top_classes is not None

    @property
    def closed_forms(self) -> tuple[str, ...]:
        """The textbook intervals that need no resampling, the usual one first."""
        return ()

    @property
    def paired_closed_forms(self) -> tuple[str, ...]:
        """The same for a difference between two models on the same rows."""
        return ()

    @property
    def robust_form(self) -> str | None:
        """The closed form that `method="robust"` takes. Without one it takes influence values."""
        return None

    @property
    def paired_robust_form(self) -> str | None:
        return None

    @property
    def maximum_of(self) -> "Metric | None":
        """The metric of the 2x2 table whose best value it is, if any. A sample overstates that."""
        return None

    @property
    def pools(self) -> int | None:
        """Into how many pools of neighbouring scores many rows may be merged without changing how it varies, if any."""
        return None

    def rows_past_limit(self, positives: Any, negatives: Any) -> Any:
        """How many mistakes its limit allows in classes of these sizes, such as the false positives of `@fpr=`."""
        return np.inf

    def rows_called(self, rows: Any) -> Any:
        """How many of so many rows it calls, where it fixes that itself."""
        return np.inf

    @property
    def is_auc(self) -> bool:
        """Whether it is the whole AUC, or rises linearly with it across its bounds, so that DeLong's methods serve."""
        return False

    @property
    def is_one_area(self) -> bool:
        """Whether it depends on just one of the two areas, so that its variance needs no row numbers."""
        return self.is_auc

    def of_share(self, share: Any) -> Any:
        """The value that lies this far from the lower bound to the upper."""
        lowest, highest = self.bounds
        return lowest + share * (highest - lowest)

    def as_share(self, value: Any) -> Any:
        lowest, highest = self.bounds
        return (value - lowest) / (highest - lowest)


def read_all(sample: Sample, metrics: Mapping[str, Metric]) -> dict[str, Reading]:
    """Several metrics of one sample, by the cheapest route that serves them all."""
    # Those that need every threshold go first: once they have sorted the rows, the others find them sorted.
    ordered = sorted(metrics, key=lambda key: (metrics[key].uses_call_threshold, metrics[key].chooses_cutpoint))
    computations: list[Any] = [lambda key=key: metrics[key].read(sample) for key in ordered]
    readings = dict(zip(ordered, sample.together(computations)))
    return {key: readings[key] for key in metrics}


def values_of(sample: Sample, metrics: Mapping[str, Metric], on_undefined: OnUndefined) -> dict[str, float]:
    """The same for a single curve, by the user's rule where a metric is undefined."""
    return {key: reading.settled(key, on_undefined) for key, reading in read_all(sample, metrics).items()}


def needing_threshold(metrics: Mapping[str, Metric]) -> str | None:
    """The first of these metrics that is taken at the call's threshold."""
    return next((key for key, metric in metrics.items() if metric.uses_call_threshold), None)


def needing_queries(metrics: Mapping[str, Metric]) -> str | None:
    """The first of these metrics that judges queries."""
    return next((metric.key for metric in metrics.values() if metric.is_of_queries), None)


def require(metric: Metric, option: str, holds: bool, wanted: str) -> None:
    """Refuse an option's value."""
    if not holds:
        raise InputError(f"{option} is {getattr(metric, option)!r} in {metric.name}; pass {wanted}.")
