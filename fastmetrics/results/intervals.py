"""`Interval` and `CutpointInterval`."""

from dataclasses import KW_ONLY, asdict, dataclass
from typing import Any

from fastmetrics.errors import Worded, mention, warn
from fastmetrics.pickles import public
from fastmetrics.results.display import Displayed, Section, Verbatim, with_ends
from fastmetrics.results.rounding import given_percent


@public
@dataclass(frozen=True, repr=False)
class Interval(Displayed):
    """An estimate with its two-sided confidence interval.

    Attributes
    ----------
    estimate : float
        The metric on the data itself.
    low, high : float
        The ends of the interval.
    standard_error : float
        Before any allowance for bias or for a small sample.
    method, metric : str
        The names of the method that was taken, and of the metric.
    confidence_level : float
        Of the two-sided interval.
    n_omitted : int
        The rows that were left out for a missing value.
    n_groups : int or None
        With `per`, the groups that were usable.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> found = fm.Confusion(tp=40, fp=10, tn=90, fn=10).interval("sensitivity")
    >>> found.estimate, round(found.low, 2), round(found.high, 2)
    (0.8, 0.67, 0.89)
    """

    estimate: float
    low: float
    high: float
    standard_error: float
    method: str
    _: KW_ONLY
    metric: str = "estimate"
    confidence_level: float = 0.95
    n_omitted: int = 0
    n_groups: int | None = None

    def to_dict(self) -> dict[str, Any]:
        """The interval as plain values.

        Returns
        -------
        dict
            Each attribute by its name; `n_groups` only if it is set.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> found = fm.Confusion(tp=40, fp=10, tn=90, fn=10).interval("sensitivity")
        >>> found.to_dict()["method"]
        'wilson'
        """
        return {name: value for name, value in asdict(self).items() if value is not None}

    def __format__(self, spec: str) -> str:
        """With a format such as ``.3f``, one line: ``0.731 (0.630 to 0.833)``."""
        return with_ends(*(format(end, spec) for end in (self.estimate, self.low, self.high))) if spec else str(self)

    def _sections(self) -> list[Section]:
        header = "", "estimate", "low", "high", "standard error"
        row = self.metric, self.estimate, self.low, self.high, self.standard_error
        return [Section(heading(self.confidence_level, self.method, self.n_omitted, self.n_groups), header, [row])]


@public
@dataclass(frozen=True, repr=False, kw_only=True)
class CutpointInterval(Interval):
    """The best threshold with its bootstrap interval, and how such a choice does on rows that had no say in it.

    Attributes
    ----------
    estimate : float
        The threshold chosen on all rows.
    low, high : float
        Percentiles of the thresholds chosen in the resamples.
    standard_error : float
        Before any allowance for bias or for a small sample.
    method, metric : str
        The names of the method that was taken, and of the metric.
    confidence_level : float
        Of the two-sided interval.
    n_omitted : int
        The rows that were left out for a missing value.
    n_groups : None
        Always `None`, since no mean over groups is taken.
    oob_sensitivity, oob_specificity : float
        Out of bag: the mean over the resamples, on the rows that each left out.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> found = fm.cutpoint_interval([1, 1, 1, 0, 0, 0] * 10, [9, 7, 3, 6, 2, 1] * 10, rng=0, n_resamples=200)
    >>> found.threshold, found.low, found.high
    (7, 3, 7)
    """

    oob_sensitivity: float
    oob_specificity: float

    @property
    def threshold(self) -> float:
        """Another name for `estimate`, by which the result serves as a ``threshold=``."""
        return self.estimate

    def _sections(self) -> list[Section]:
        rows = [("sensitivity", self.oob_sensitivity), ("specificity", self.oob_specificity)]
        (interval,) = super()._sections()
        thresholds = map(Verbatim, (self.estimate, self.low, self.high))  # rounded, they would call other rows
        return [
            interval._replace(rows=[(self.metric, *thresholds, self.standard_error)]),
            Section("Out of bag", (), rows),
        ]


def heading(level: float, method: str, n_omitted: int, n_groups: int | None = None) -> str:
    groups = "" if n_groups is None else f", {n_groups:,} usable groups"
    omitted = f", {n_omitted:,} rows omitted" if n_omitted else ""
    return f"{given_percent(level)} interval, method {method}{groups}{omitted}"


def warn_if_degenerate(name: str, low: float, high: float) -> None:
    if message := degeneracy_of(Worded(name), low, high):
        warn(message)


def degeneracy_of(name: str, low: float, high: float) -> str | None:
    if low == high:
        return mention(
            "The interval of {name} has zero width, which is not informative: these rows show no variation in it.",
            name=name,
        )
    return None
