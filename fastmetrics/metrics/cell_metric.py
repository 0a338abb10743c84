"""Metrics of the 2x2 table: a formula, and where on the curve it is taken."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self

import numpy as np

from fastmetrics.data.scores import Scale, spells_another_grade
from fastmetrics.engine.arithmetic import share, unit_of
from fastmetrics.errors import InputError
from fastmetrics.metrics.metric import Gaps, Metric, Reading
from fastmetrics.metrics.multiclass import MulticlassForm
from fastmetrics.samples.goals import Goal, Limit
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.steps import Cells, Points
from fastmetrics.typing import Array

ScoreForm = Literal["ratio_of_shares", "odds_ratio", "sum_of_shares", "overlap", "monotone"]


class Where(Protocol):
    """What follows the @."""

    @property
    def chooses_cutpoint(self) -> bool: ...

    def read(self, metric: "CellMetric", sample: Sample) -> Reading: ...


@dataclass(frozen=True)
class CellMetric(Metric):
    """A subclass gives `name` and `formula`. It is taken at the call's threshold, unless `where` says otherwise."""

    is_monotone = False
    """Whether, at fixed class totals, more TP never makes it worse and more FP never better. Searches then skip."""
    multiplies_cells = False
    """Whether the formula is free of scale and multiplies cells. They are then scaled down, lest weights overflow."""
    score_form: ClassVar[ScoreForm | None] = None
    """The shape of the formula, which says how a table gives its "score" interval. Any but `None` is free of scale."""

    where: Where | None = field(default=None, kw_only=True)

    def formula(self, cells: Cells) -> Any:
        raise NotImplementedError

    def for_threshold(self, threshold: Any) -> Self:
        """A formula that depends on the threshold itself learns it here."""
        return self

    def of_cells(self, cells: Cells) -> Array:
        """The value of each table; the conventional one where it is undefined."""
        if self.multiplies_cells:
            unit = unit_of(cells.rows)
            cells = Cells(cells.tp * unit, cells.fp * unit, cells.tn * unit, cells.fn * unit)
        with np.errstate(all="ignore"):
            return np.asarray(self.formula(cells))

    def of_cells_or_nan(self, cells: Cells) -> Array:
        return self.read_cells(cells).or_nan()

    def read_cells(self, cells: Cells) -> Reading:
        return Reading(self.of_cells(cells), self.gaps(cells))

    def best_between(self, start: Cells, end: Cells) -> Array | None:
        """A value that no point of the curve between the two beats; `None` if none is known."""
        if not self.is_monotone:
            return None
        positives_first = Cells(end.tp, start.fp, start.tn, end.fn)
        return self.of_cells(positives_first)

    def read(self, sample: Sample) -> Reading:
        self.check_scores(sample)
        if self.where is not None:
            return self.where.read(self, sample)
        return self.for_threshold(sample.threshold).read_cells(sample.cells())

    def taken_at(self, word: str, number: float | None) -> Self:
        if word == "best":
            return self.placed(Best())
        assert number is not None
        return self.placed(FixedThreshold(number) if word == "threshold" else Top(number, is_share=word == "top"))

    def placed(self, where: Where) -> Self:
        if self.where is not None:
            raise InputError(f"{self.key!r} has an @ already; a metric takes only one.")
        return replace(self, where=where)

    def fixed_threshold(self, of_the_call: float) -> float:
        return self.where.threshold if isinstance(self.where, FixedThreshold) else of_the_call

    def check_scale(self, scale: Scale) -> None:
        if isinstance(self.where, FixedThreshold) and spells_another_grade(scale, self.where.threshold):
            raise InputError(
                f"The threshold in {self.key!r} is a number, but the grades are text. Leave out the @, and pass the "
                f"grade '{self.where.threshold:g}' as the threshold."
            )

    @property
    def uses_call_threshold(self) -> bool:
        return self.where is None

    @property
    def chooses_cutpoint(self) -> bool:
        return self.where is not None and self.where.chooses_cutpoint

    @property
    def ranks_only(self) -> bool:
        return self.chooses_cutpoint and not self.needs_probabilities

    @property
    def same_for_either_class(self) -> bool:
        return self.is_symmetric and self.where in (None, Best())

    @property
    def is_at_fixed_threshold(self) -> bool:
        return not self.chooses_cutpoint

    @property
    def ranks_the_classes(self) -> bool:
        return isinstance(self.where, Best)

    @property
    def over_classes(self) -> MulticlassForm | None:
        """With an @, each class is taken against the rest."""
        return self.multiclass_form if self.where is None else None

    @property
    def closed_forms(self) -> tuple[str, ...]:
        """A table's intervals take its threshold as given, so they would ignore how a chosen one varies."""
        return () if self.chooses_cutpoint else self.table_intervals

    @property
    def table_intervals(self) -> tuple[str, ...]:
        """The textbook intervals that a 2x2 table of whole counts gives."""
        return ()

    @property
    def robust_form(self) -> str | None:
        return None if self.chooses_cutpoint else self.robust_table_interval

    @property
    def robust_table_interval(self) -> str | None:
        return "score" if self.score_form else next(iter(self.table_intervals), None)

    @property
    def maximum_of(self) -> Self | None:
        return self if self.where == Best() else None

    def rows_past_limit(self, positives: Any, negatives: Any) -> Any:
        totals = np.stack([positives, negatives], axis=-1)
        halves = Cells.between(totals / 2, totals / 2)
        fewest = np.inf
        for limit in self.where.limits if isinstance(self.where, Best) else ():
            if isinstance(limit.metric, Proportion) and not limit.metric.is_share_of_calls:
                hits, misses = limit.metric.hits_and_misses(halves)
                allowed = limit.bound if limit.side < 0 else 1 - limit.bound
                fewest = np.minimum(fewest, allowed * (hits + misses))
        return fewest

    def rows_called(self, rows: Any) -> Any:
        if not isinstance(self.where, Top):
            return np.inf
        return self.where.amount * rows if self.where.is_share else self.where.amount


class Proportion(CellMetric):
    """A share of some of the rows. A subclass gives `hits_and_misses`."""

    is_monotone = True
    is_paired = False
    """Whether it is the share of some rows that a model gets right, which McNemar's test compares."""
    is_share_of_calls = False
    """Whether the model's calls say which rows it is a share of, so that they differ between models."""

    def hits_and_misses(self, cells: Cells) -> tuple[Any, Any]:
        raise NotImplementedError

    def formula(self, cells: Cells) -> Any:
        hits, misses = self.hits_and_misses(cells)
        return share(hits, hits + misses)

    @property
    def counts_rows(self) -> bool:
        """Whether it is the share of the table's own rows, and not of a population that the table is carried to."""
        return True

    @property
    def table_intervals(self) -> tuple[str, ...]:
        return ("wilson", "exact")

    @property
    def paired_closed_forms(self) -> tuple[str, ...]:
        return ("mcnemar",) if self.is_paired and not self.chooses_cutpoint else ()

    @property
    def paired_robust_form(self) -> str | None:
        return None if self.is_share_of_calls or self.chooses_cutpoint else "mcnemar"


class Ratio(CellMetric):
    """A ratio, which is infinite or NaN at an empty cell. A subclass also gives `log_variance`."""

    bounds = (0.0, np.inf)
    is_ratio = True
    is_monotone = True
    multiplies_cells = True

    def log_variance(self, cells: Cells) -> Any:
        """The variance of the ratio's logarithm."""
        raise NotImplementedError

    @property
    def table_intervals(self) -> tuple[str, ...]:
        return ("log",)


class FixedThreshold(NamedTuple):
    """`@threshold=0.3`"""

    threshold: float

    @property
    def chooses_cutpoint(self) -> bool:
        return False

    def read(self, metric: CellMetric, sample: Sample) -> Reading:
        metric.check_scale(sample.scale)
        return metric.for_threshold(self.threshold).read_cells(sample.cells_at(self.threshold))


class Best(NamedTuple):
    """`@best`, or with a limit `@fpr=0.01`: the best defined value over the observed thresholds and calling no row."""

    limits: tuple[Limit, ...] = ()

    @property
    def chooses_cutpoint(self) -> bool:
        return True

    def read(self, metric: CellMetric, sample: Sample) -> Reading:
        best = sample.best(Goal(metric, self.limits), or_none=True).first_of_each()
        totals = sample.totals()
        values = np.full(sample.size, metric.worst) if self.limits else _conventional_best(metric, totals)
        values[best.owners] = metric.of_cells(best.cells)
        thresholds = _thresholds_of(best, sample)
        gaps = self._gaps(metric, totals)
        if not self.limits:
            gaps["it has no value at any threshold"] = np.isnan(thresholds)
        return Reading(values, gaps, thresholds)

    def _gaps(self, metric: CellMetric, totals: Array) -> Gaps:
        """A table with half of each class called lacks only what every table of that curve lacks."""
        halves = Cells.between(totals / 2, totals / 2)
        gaps: Gaps = {}
        for each in (metric, *(limit.metric for limit in self.limits)):
            assert isinstance(each, CellMetric)
            gaps |= each.gaps(halves)
            gaps[f"{each.name} has no value for these classes"] = np.isnan(each.of_cells(halves))
        return gaps


def _conventional_best(metric: CellMetric, totals: Array) -> Array:
    """For a curve with no defined value: the better of the conventional values at its two ends."""
    ends = [metric.of_cells(end) for end in Cells.at_ends(totals)]
    return metric.sign * np.fmax(metric.sign * ends[0], metric.sign * ends[1])


class Top(NamedTuple):
    """`@k=1000` or `@top=0.1`. A tie that the boundary cuts enters pro rata, so the order of rows never matters."""

    amount: float
    is_share: bool

    @property
    def chooses_cutpoint(self) -> bool:
        return True

    def boundary(self, sample: Sample) -> Points:
        return sample.crossing(self._called_beyond)

    def _called_beyond(self, cells: Cells) -> Array:
        wanted = self.amount * cells.rows if self.is_share else np.minimum(self.amount, cells.rows)
        return share(cells.called, wanted) - 1

    def read(self, metric: CellMetric, sample: Sample) -> Reading:
        boundary = self.boundary(sample)
        cells = np.zeros((4, sample.size))
        cells[:, boundary.owners] = boundary.cells
        return metric.read_cells(Cells(*cells))._replace(thresholds=_thresholds_of(boundary, sample))


def _thresholds_of(chosen: Points, sample: Sample) -> Array:
    """NaN for a curve with no point, and infinity on the strict side for calling no row."""
    calling_none = sample.scale.calling_none
    thresholds = np.full(sample.size, np.nan)
    thresholds[chosen.owners] = np.where(
        chosen.cells.called > 0, sample.scale.as_thresholds(chosen.thresholds).astype(float), calling_none
    )
    return thresholds
