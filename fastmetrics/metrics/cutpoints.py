"""The thresholds at which a metric is best, as `Curve.best` and the adapters ask for them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from fastmetrics.data.scores import read_number
from fastmetrics.engine.arithmetic import share
from fastmetrics.errors import InputError
from fastmetrics.metrics.cell_metric import Best, CellMetric, Proportion, Top
from fastmetrics.metrics.spelling import MetricLike, read_cell_metric, read_metric
from fastmetrics.metrics.undefined import NEGATIVES, POSITIVES
from fastmetrics.samples.goals import Goal, Limit
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.steps import Cells, Points
from fastmetrics.typing import Array


class NoThresholdError(InputError):
    """No threshold qualifies."""


@dataclass(frozen=True)
class RowsCalled(CellMetric):
    better: str = "higher"

    def formula(self, cells: Cells) -> Array:
        return share(cells.called, cells.rows)


class CutpointRule(NamedTuple):
    """How a threshold is chosen.

    A metric without an @ chooses among the observed scores, and its undefined values take part with their conventional
    ones. With an @ it follows the rules of that spelling.
    """

    metric: CellMetric
    limits: tuple[Limit, ...] = ()

    def choose(self, sample: Sample) -> Points:
        """The equally best points of each curve; none for a curve where none qualifies."""
        where = self.metric.where
        self.metric.check_scores(sample)
        if isinstance(where, Top):
            return where.boundary(sample)
        is_spelt = where is not None
        return sample.best(Goal(self._to_make_best(sample), self.limits, defined_only=is_spelt), or_none=is_spelt)

    def _to_make_best(self, sample: Sample) -> CellMetric:
        """A limit on one class chooses a threshold without the other, as from normal samples alone.

        A share of the absent class can only gain from calling more rows, if they are positives, or else fewer.
        """
        metric = self.metric
        if not (self.limits and sample.size == 1 and isinstance(metric, Proportion)):
            return metric
        positives, negatives = sample.totals()[0]
        if metric.needs == (POSITIVES,) and not positives:
            return RowsCalled(better="higher")
        return RowsCalled(better="lower") if metric.needs == (NEGATIVES,) and not negatives else metric

    def unmet(self, sample: Sample | None = None) -> InputError:
        if sample is not None and not sample.totals().all():
            absent = "negatives" if sample.totals()[0, 0] else "positives"
            return NoThresholdError(
                f"There are no {absent}, so {self.metric.key} chooses no threshold. From one class, limit a share of "
                "that class, as recall@fpr=0.05 does for negatives and specificity@recall=0.95 for positives."
            )
        if not self.limits:
            return NoThresholdError(f"{self.metric.key} is undefined at every threshold; choose another metric.")
        return NoThresholdError(f"No threshold has {limits_in_words(self.limits)}; loosen the limits.")


def limits_in_words(limits: Iterable[Limit]) -> str:
    return " and ".join(f"{metric.name} {'>=' if side > 0 else '<='} {bound:g}" for metric, side, bound in limits)


def read_rule(
    metric: MetricLike, at_least: Mapping[str, float] | None = None, at_most: Mapping[str, float] | None = None
) -> CutpointRule:
    limits = (*_read_limits(at_least, "at_least", 1), *_read_limits(at_most, "at_most", -1))
    found = read_metric(metric)
    if not isinstance(found, CellMetric) or found.where is None:
        found = read_cell_metric(found)
        found.placed(Best())  # refuses one that cannot choose
        return CutpointRule(found, limits)
    if isinstance(found.where, Best):
        limits = found.where.limits + limits
        return CutpointRule(replace(found, where=Best(limits)), limits)
    if limits or not found.chooses_cutpoint:
        raise InputError(f"{found.key!r} fixes where it is taken, which leaves no threshold to choose; drop the @.")
    return CutpointRule(found)


def _read_limits(bounds: Mapping[str, float] | None, argument: str, side: int) -> list[Limit]:
    if bounds is None:
        return []
    if not isinstance(bounds, Mapping):
        raise InputError(f"{argument} is {bounds!r}; pass a dict such as {{'sensitivity': 0.95}}.")
    return [
        Limit(read_cell_metric(name), side, read_number(bound, f"{argument}[{name!r}]"))
        for name, bound in bounds.items()
    ]
