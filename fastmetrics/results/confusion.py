"""`Confusion`, the 2x2 table."""

import math
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

from fastmetrics.data.scores import read_fraction, read_number
from fastmetrics.errors import InputError, check_on_undefined
from fastmetrics.inference.optimism import Optimism
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.spelling import MetricLike, read_cell_metric, read_metric
from fastmetrics.pickles import public
from fastmetrics.results.attributes import STANDARD, ThresholdMetrics
from fastmetrics.results.display import Displayed, Section
from fastmetrics.results.intervals import Interval
from fastmetrics.results.table_intervals import Chosen, all_intervals, at_prevalence, one_interval
from fastmetrics.samples.steps import Cells
from fastmetrics.typing import IntervalMethod, OnUndefined

if TYPE_CHECKING:
    import pyarrow as pa

CELLS = ("tp", "fp", "tn", "fn")


@public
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

    # The table of a Cutpoint has one of these. They have no annotation, so that they are no fields.
    _find_optimism = None  # a function of the cells, until it is first needed
    _optimism = None  # what that gave, as a plain tuple
    _call_on_rows = None  # where the curve is not known: the call that allows for the choice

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

    def __getstate__(self) -> dict[str, Any]:
        """Two numbers stand for the curve and the rule, which may be a formula that cannot be pickled."""
        self._chosen()
        return vars(self)

    def __iter__(self) -> Iterator[float]:
        return iter((self.tp, self.fp, self.tn, self.fn))

    def __getitem__(self, metric: MetricLike) -> float:
        """Any metric of the 2x2 table, such as ``"cost:fp=1,fn=100"``."""
        return self._metric(read_cell_metric(metric))

    def interval(
        self,
        metric: MetricLike,
        method: IntervalMethod | None = None,
        *,
        confidence_level: float = 0.95,
        prevalence: float | None = None,
    ) -> Interval:
        """A metric with its confidence interval. The cells must be whole counts.

        In the table of a `Cutpoint`, "robust" allows for the choice of the threshold: the interval is shifted by the
        optimism that `intervals` shows. Any other method ignores the choice, and warns.

        Parameters
        ----------
        metric : str
            Any that the table has as an attribute, or an F-score such as ``"f2"``.
        method : {"robust", "classic", "wilson", "exact", "log", "logit", "score"}, default "robust"
            "robust" is "wilson" for a proportion and "score" for all else. "classic" is the same, except that it is
            "log" for ``"lr_pos"``, ``"lr_neg"`` and ``"dor"``, and "logit" with `prevalence`, as in R; those two say
            nothing when a cell is empty. "exact" is Clopper and Pearson's interval of a proportion.
        confidence_level : float, default 0.95
            The interval is two-sided.
        prevalence : float, optional
            For ``"ppv"`` and ``"npv"``: their value at this prevalence.

        Returns
        -------
        Interval

        Examples
        --------
        >>> import fastmetrics as fm
        >>> found = fm.Confusion(tp=45, fp=10, tn=90, fn=5).interval("sensitivity")
        >>> round(found.low, 3), round(found.high, 3)
        (0.786, 0.957)
        >>> found = fm.Confusion(tp=90, fp=0, tn=200, fn=10).interval("lr_pos")
        >>> round(found.low), found.high
        (48, inf)
        """
        found = read_metric(metric)
        if prevalence is not None:
            found = at_prevalence(found, read_fraction(prevalence, "prevalence"))
        if not (isinstance(found, CellMetric) and found.where is None and found.robust_table_interval):
            raise InputError(f"A table gives no interval for {found.key}; use fm.interval on the rows.")
        return self._interval(found, method, read_fraction(confidence_level, "confidence_level"))

    def intervals(
        self,
        prevalence: float | None = None,
        *,
        method: IntervalMethod | None = None,
        confidence_level: float = 0.95,
    ) -> "pa.Table":
        """The usual threshold metrics, each with its interval. The cells must be whole counts.

        Parameters
        ----------
        prevalence : float, optional
            ``ppv`` and ``npv`` are then at this prevalence. The other metrics stay those of the table.
        method : str, default "robust"
            As for `interval`. The metrics that it does not serve get "robust".
        confidence_level : float, default 0.95
            The intervals are two-sided.

        Returns
        -------
        pyarrow.Table
            ``metric``, ``estimate``, ``low``, ``high`` and ``method``. The numbers of an undefined metric are NaN.
            The table of a `Cutpoint` adds ``optimism``: each estimate less its expected value on new rows.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> first = fm.Confusion(tp=45, fp=10, tn=90, fn=5).intervals().to_pylist()[0]
        >>> first["metric"], round(first["low"], 3), first["method"]
        ('sensitivity', 0.786, 'wilson')
        """
        return all_intervals(
            self._counts(),
            asked=method,
            prevalence=None if prevalence is None else read_fraction(prevalence, "prevalence"),
            level=read_fraction(confidence_level, "confidence_level"),
            on_undefined=self.on_undefined,
            chosen=self._chosen(),
        )

    def _interval(self, metric: CellMetric, method: str | None, level: float) -> Interval:
        return one_interval(
            metric,
            self._counts(),
            asked=method,
            level=level,
            n_omitted=self.n_omitted,
            on_undefined=self.on_undefined,
            chosen=self._chosen(),
        )

    def _counts(self) -> Cells:
        if any(isinstance(cell, float) for cell in self):
            raise InputError(
                "A table gives no interval for weighted counts. Pass whole counts as int, and numbers of people as "
                "frequency= in place of sample_weight=. For other weights, use fm.interval on the rows."
            )
        return self._cells()

    def _at_chosen_threshold(self, **known: Callable[[Cells], Optimism] | str) -> "Confusion":
        """An equal table that knows `_find_optimism` or `_call_on_rows`."""
        marked = object.__new__(type(self))
        vars(marked).update(vars(self), **known)
        return marked

    @property
    def _is_chosen(self) -> bool:
        return bool(self._find_optimism or self._optimism or self._call_on_rows)

    def _chosen(self) -> Chosen | None:
        if find_optimism := self._find_optimism:
            vars(self).update(_optimism=tuple(find_optimism(self._cells())), _find_optimism=None)
        if self._optimism:
            return Chosen(Optimism(*self._optimism), 'Pass method="robust", which allows for it.')
        if self._call_on_rows:
            return Chosen(None, f"Call {self._call_on_rows}, which allows for it.")
        return None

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
            values |= dict.fromkeys(_attributes_for(name, metric.aliases), value)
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
            rows.append((" = ".join(_attributes_for(name, metric.aliases)), value))
        return [self._table(title), Section("", (), rows)]


def without_warning(metric: CellMetric, cells: Cells, on_undefined: OnUndefined) -> Any:
    """Points inside a curve or a printout never warn or raise."""
    return metric.of_cells_or_nan(cells) if on_undefined == "nan" else metric.of_cells(cells)


def confusion_of(cells: Cells, is_weighted: bool, n_omitted: int, on_undefined: OnUndefined) -> Confusion:
    """The first of these tables."""
    number = float if is_weighted else int
    tp, fp, tn, fn = (number(cell[0]) for cell in cells)
    return Confusion(tp, fp, tn, fn, n_omitted=n_omitted, on_undefined=on_undefined)


def _attributes_for(name: str, aliases: tuple[str, ...]) -> list[str]:
    """A metric's other aliases are only read."""
    return [name, *(alias for alias in aliases if hasattr(Confusion, alias))]
