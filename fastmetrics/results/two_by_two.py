"""`Confusion`, the 2x2 table, and `Cutpoint`, the threshold chosen for one."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from fastmetrics.errors import InputError, check_choice, check_on_undefined
from fastmetrics.inputs.scores import read_fraction, read_number
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.families.proportions import PredictiveValue
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import MetricLike, read_cell_metric, read_metric
from fastmetrics.results.attributes import STANDARD, ThresholdMetrics
from fastmetrics.results.display import Displayed, Section
from fastmetrics.results.intervals import Interval, warn_if_degenerate
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.steps import Cells, Points
from fastmetrics.typing import OnUndefined
from fastmetrics.uncertainty.inference import Estimate
from fastmetrics.uncertainty.proportions import table_interval

CELLS = ("tp", "fp", "tn", "fn")


@dataclass(frozen=True, repr=False)
class Confusion(Displayed, ThresholdMetrics[float]):
    """A 2x2 table. It unpacks as ``tp, fp, tn, fn``, and has the usual threshold metrics as attributes.

    Parameters
    ----------
    tp, fp, tn, fn : int or float
        The true and false positives, and the true and false negatives: counts as int, sums of weights as float.
    n_omitted : int, default 0
        The rows that were left out for a missing value.
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        What reading a metric with an empty denominator does.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> table = fm.Confusion(tp=20, fp=180, tn=1820, fn=10)
    >>> table.ppv, table["f2"]
    (0.1, 0.3125)
    """

    tp: float
    fp: float
    tn: float
    fn: float
    _: KW_ONLY
    n_omitted: int = field(default=0, compare=False)
    on_undefined: OnUndefined = field(default="warn", compare=False)

    def __post_init__(self) -> None:
        check_on_undefined(self.on_undefined)
        for name in CELLS:
            count = getattr(self, name)
            if type(count) is not int:
                count = read_number(count, name)
                object.__setattr__(self, name, count)
            if not 0 <= count < math.inf:
                raise InputError(f"{name} is {count}; a count must be finite and not negative.")
        if not (self.tp or self.fp or self.tn or self.fn):
            raise InputError("tp, fp, tn and fn are all 0, so there are no rows; pass the counts of the table.")

    def __iter__(self) -> Iterator[float]:
        return iter((self.tp, self.fp, self.tn, self.fn))

    def __getitem__(self, metric: MetricLike) -> float:
        """Any metric of the 2x2 table, such as ``"cost:fp=1,fn=100"``."""
        return self._metric(read_cell_metric(metric))

    def interval(
        self,
        metric: MetricLike,
        method: str | None = None,
        *,
        confidence_level: float = 0.95,
        prevalence: float | None = None,
    ) -> Interval:
        """A proportion or a ratio with its confidence interval. The cells must be whole counts.

        Parameters
        ----------
        metric : str
            A proportion such as ``"sensitivity"``, or ``"lr_pos"``, ``"lr_neg"`` or ``"dor"``.
        method : str, optional
            ``"wilson"`` (the default) or ``"exact"`` for a proportion, and ``"log"`` for a ratio.
        confidence_level : float, default 0.95
            The interval is two-sided.
        prevalence : float, optional
            For ``"ppv"`` and ``"npv"``: their value at this prevalence, with the ``"logit"`` interval.

        Returns
        -------
        Interval

        Examples
        --------
        >>> import fastmetrics as fm
        >>> found = fm.Confusion(tp=45, fp=10, tn=90, fn=5).interval("sensitivity")
        >>> round(found.low, 3), round(found.high, 3)
        (0.786, 0.957)
        """
        found = read_metric(metric)
        if prevalence is not None:
            found = _at_prevalence(found, read_fraction(prevalence, "prevalence"))
        if not (isinstance(found, CellMetric) and found.where is None and found.table_intervals):
            raise InputError(f"A table gives no interval for {found.key}; use fm.interval on the rows.")
        return self._interval(found, method, read_fraction(confidence_level, "confidence_level"))

    def _interval(self, metric: CellMetric, method: str | None, level: float) -> Interval:
        if any(isinstance(cell, float) for cell in self):
            raise InputError(
                "A table gives no interval for weighted counts (pass whole counts as int); use fm.interval on the "
                "rows, with 'bootstrap'."
            )
        method = method or metric.table_intervals[0]
        check_choice("method", method, metric.table_intervals)
        estimate = Estimate._make(map(float, table_interval(metric, self._cells(), method, level)))
        reading = metric.read_cells(self._cells())
        if reading.is_undefined:
            estimate = estimate._replace(value=reading.settled(metric.key, self.on_undefined))
        warn_if_degenerate(metric.key, estimate.low, estimate.high)
        return Interval(*estimate, method, metric=metric.key, confidence_level=level, n_omitted=self.n_omitted)

    def to_dict(self) -> dict[str, Any]:
        """The table as plain values.

        Returns
        -------
        dict
            The four counts, the usual threshold metrics under each of their names, and ``n_omitted``.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> fm.Confusion(tp=3, fp=1, tn=5, fn=1).to_dict()["recall"]
        0.75
        """
        return self._as_dict(quiet=False) | {"n_omitted": self.n_omitted}

    def _as_dict(self, quiet: bool) -> dict[str, Any]:
        values = dict(zip(CELLS, self))
        for name, metric in STANDARD.items():
            value = self._quietly(metric) if quiet else self._metric(metric)
            values |= dict.fromkeys((name, *metric.aliases), value)
        return values

    def _cells(self) -> Cells:
        return Cells.of(*self)

    def _quietly(self, metric: CellMetric) -> float:
        return float(without_warning(metric, self._cells(), self.on_undefined))

    def _metric(self, metric: CellMetric) -> float:
        return metric.read_cells(self._cells()).settled(metric.key, self.on_undefined)

    def _table(self, title: str) -> Section:
        tp, fp, tn, fn = self
        rows = [
            ("actual positive", tp, fn, tp + fn),
            ("actual negative", fp, tn, fp + tn),
            ("total", tp + fp, fn + tn, tp + fp + tn + fn),
        ]
        return Section(title, ("", "predicted positive", "predicted negative", "total"), rows)

    def _sections(self, title: str = "Confusion matrix") -> list[Section]:
        rows = []
        for name, metric in STANDARD.items():
            reading = metric.read_cells(self._cells())
            value = "undefined" if reading.is_undefined else float(reading.values)
            rows.append((" = ".join((name, *metric.aliases)), value))
        return [self._table(title), Section("", (), rows)]


def _at_prevalence(metric: Metric, prevalence: float) -> Metric:
    if not isinstance(metric, PredictiveValue) or metric.prevalence is not None:
        raise InputError(f"prevalence applies to 'ppv' and 'npv', not to {metric.key!r}; leave it out.")
    return replace(metric, prevalence=prevalence)


def without_warning(metric: CellMetric, cells: Cells, on_undefined: OnUndefined) -> Any:
    """Points inside a curve or a printout never warn or raise."""
    return metric.of_cells_or_nan(cells) if on_undefined == "nan" else metric.of_cells(cells)


@dataclass(frozen=True, repr=False)
class Cutpoint(Displayed):
    """The threshold at which a metric is best. It serves as the `threshold` of any function.

    Attributes
    ----------
    metric : str
        What was made best.
    threshold : float
        An observed score; or, for a metric with an ``@``, infinity if calling no row is best.
    value : float
        The metric there.
    confusion : Confusion
        The 2x2 table there.
    ties : tuple of float
        Every equally good threshold, strictest first.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> chosen = fm.curve([1, 1, 0, 0], [0.9, 0.4, 0.3, 0.1]).best("youden")
    >>> chosen.threshold, fm.recall([1, 1], [0.45, 0.35], threshold=chosen)
    (0.4, 0.5)
    """

    metric: str
    threshold: float
    value: float
    confusion: Confusion
    ties: tuple[float, ...]

    def to_dict(self) -> dict[str, Any]:
        """The cut-point as plain values.

        Returns
        -------
        dict
            ``metric``, ``threshold``, ``value``, ``ties``, and the table's counts and metrics as ``confusion``.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> fm.curve([1, 1, 0], [0.9, 0.4, 0.3]).best().to_dict()["ties"]
        [0.4]
        """
        confusion = self.confusion._as_dict(quiet=True)
        head = {"metric": self.metric, "threshold": self.threshold, "value": self.value, "ties": list(self.ties)}
        return head | {"confusion": confusion}

    def _sections(self) -> list[Section]:
        return [cutpoint_table([self]), self.confusion._table("")]


def cutpoint_table(cutpoints: list[Cutpoint]) -> Section:
    shown = ("sensitivity", "specificity")
    rows = [
        (
            f"{cut.metric} (first of {len(cut.ties):,} ties)" if len(cut.ties) > 1 else cut.metric,
            repr(cut.threshold),  # in full, so that it can be typed back in
            cut.value,
            *(cut.confusion._quietly(STANDARD[name]) for name in shown),
        )
        for cut in cutpoints
    ]
    title = "Best cut-points" if len(rows) > 1 else "Best cut-point"
    return Section(title, ("", "threshold", "value", *shown), rows)


def confusion_of(cells: Cells, is_weighted: bool, n_omitted: int, on_undefined: OnUndefined) -> Confusion:
    """The first of these tables."""
    number = float if is_weighted else int
    tp, fp, tn, fn = (number(cell[0]) for cell in cells)
    return Confusion(tp, fp, tn, fn, n_omitted=n_omitted, on_undefined=on_undefined)


def cutpoint_of(
    ties: Points, metric: CellMetric, sample: Sample, n_omitted: int, on_undefined: OnUndefined
) -> Cutpoint:
    confusion = confusion_of(ties.cells, sample.is_weighted, n_omitted, on_undefined)
    thresholds = ties.thresholds.tolist()
    if ties.cells.called[0] == 0:
        thresholds[0] = sample.scale.calling_none
    name = metric.name if metric.key in metric.aliases else metric.key
    return Cutpoint(name, thresholds[0], confusion._quietly(metric), confusion, tuple(thresholds))
