"""What every method shares: the question asked, the shape of the answer, and normal and Student theory."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastmetrics import threads
from fastmetrics.errors import InputError, Message, mention
from fastmetrics.typing import Alternative, Array

HALVINGS = 60  # they narrow a span of 2 to below the spacing of floats near 1
ROWS_PER_QUANTILE = 64  # that could be sorted while SciPy finds one quantile of Student's t


class TooFewUnits(InputError):
    """For the interval of an average. Among several slices, such a one gets NaN."""


class Estimate(NamedTuple):
    """Numbers, or arrays with an entry per slice."""

    value: Any
    low: Any
    high: Any
    standard_error: Any

    def where(self, is_known: Array) -> "Estimate":
        """NaN elsewhere."""
        return Estimate(*(np.where(is_known, each, np.nan) for each in self))


class Outcome(NamedTuple):
    """Numbers, or arrays with an entry per slice."""

    statistic: Any
    p_value: Any
    df: Any = None
    is_at_floor: Any = False
    """Whether no resample was as extreme, so that the true p-value may be any smaller one."""

    def where(self, is_known: Array) -> "Outcome":
        statistic, p_value = (np.where(is_known, each, np.nan) for each in (self.statistic, self.p_value))
        df = None if self.df is None else np.where(is_known, self.df, np.nan)
        return Outcome(statistic, p_value, df, self.is_at_floor & is_known)


NO_ESTIMATE = Estimate(math.nan, math.nan, math.nan, math.nan)
NO_OUTCOME = Outcome(math.nan, math.nan)
Figures = TypeVar("Figures", Estimate, Outcome)


def stacked(by_slice: Sequence[Figures], shape: tuple[int, ...] = (-1,)) -> Figures:
    """As arrays. A figure that no slice has stays `None`."""

    def as_array(values: tuple[Any, ...]) -> Array | None:
        if all(value is None for value in values):
            return None
        return np.array([math.nan if value is None else value for value in values]).reshape(shape)

    return type(by_slice[0])(*map(as_array, zip(*by_slice)))


def either(chosen: Array, in_chosen: Figures, elsewhere: Figures) -> Figures:
    """Slice by slice, for figures of two methods. Where a method lacks one, it stays `None`."""
    return type(in_chosen)(*(np.where(chosen, one, other) for one, other in zip(in_chosen, elsewhere)))


def unstacked(figures: Figures) -> list[Figures]:
    """As plain numbers, slice by slice; and within a slice, if the figures have a row for each, pair by pair."""
    shape = np.shape(figures[0])
    by_figure = [np.broadcast_to(np.asarray(each), shape).T.ravel().tolist() for each in figures]
    return [type(figures)(*of_slice) for of_slice in zip(*by_figure)]


class Estimates(NamedTuple):
    """One metric in every slice."""

    estimate: Estimate
    methods: Array
    df: Array
    """Of each standard error; infinite for normal theory."""
    n_groups: int | None = None
    """The usable groups of a mean over groups."""

    @classmethod
    def by(cls, method: str, estimate: Estimate, df: Array | None = None) -> "Estimates":
        size = len(estimate.value)
        return cls(estimate, np.array([method], object).repeat(size), np.full(size, np.inf) if df is None else df)

    def replaced(self, chosen: Array, by: "Estimates") -> "Estimates":
        """In the chosen slices."""
        methods, df = np.where(chosen, by.methods, self.methods), np.where(chosen, by.df, self.df)
        return Estimates(either(chosen, by.estimate, self.estimate), methods, df, self.n_groups)

    def take(self, slices: Array) -> "Estimates":
        return Estimates(Estimate(*np.array(self.estimate)[:, slices]), self.methods[slices], self.df[slices])

    @classmethod
    def joined(cls, parts: Sequence["Estimates"]) -> "Estimates":
        """The slices of each in turn."""
        if len(parts) == 1:
            return parts[0]
        estimates, methods, df, _ = zip(*parts)
        return cls(Estimate(*np.concatenate(estimates, axis=1)), np.concatenate(methods), np.concatenate(df))


class Question(NamedTuple):
    """A test of the first model against the second. `sign` is 1 if higher values of the metric are better."""

    alternative: Alternative = "two-sided"
    margin: float = 0.0
    sign: int = 1

    @property
    def null(self) -> float:
        """First minus second under the null hypothesis."""
        return -self.sign * self.margin

    def p_value(self, if_lower: Any, if_higher: Any) -> Any:
        """Choose between the one-sided p-values, whose alternatives are a difference below and above the null."""
        if self.alternative == "two-sided":
            return np.minimum(2 * np.minimum(if_lower, if_higher), 1.0)
        claims_higher = (self.alternative == "better") == (self.sign > 0)
        return if_higher if claims_higher else if_lower


def critical_value(level: float, df: Any = None) -> Any:
    from scipy import special

    tail = (1 - level) / 2
    if df is None:
        return -float(special.ndtri(tail))
    if not np.ndim(df):
        return -special.stdtrit(df, tail)
    each = df.ravel()
    tasks = threads.slices(len(each), ROWS_PER_QUANTILE * len(each))
    return -np.concatenate(threads.run(lambda some: special.stdtrit(each[some], tail), tasks)).reshape(df.shape)


def wald_interval(value: Any, error: Any, level: float, df: Any = None) -> Estimate:
    reach = critical_value(level, df) * error
    return Estimate(value, value - reach, value + reach, error)


def welch_df(one_error: Any, one_df: Any, other_error: Any, other_df: Any) -> Any:
    """Of the difference of two independent estimates."""
    with np.errstate(all="ignore"):
        one_share = (one_error / np.hypot(one_error, other_error)) ** 2
        return 1 / (one_share**2 / one_df + (1 - one_share) ** 2 / other_df)


def standardised(gap: Any, error: Any) -> Any:
    """The gap in standard errors. Without any error, a gap is infinitely many and no gap is none."""
    with np.errstate(all="ignore"):
        return np.where((gap == 0) & (error == 0), 0.0, np.divide(gap, error))[()]


def wald_test(difference: Any, error: Any, question: Question, df: Any = None) -> Outcome:
    from scipy import special

    statistic = standardised(difference - question.null, error)
    sides = np.array([statistic, -statistic])
    if_lower, if_higher = special.ndtr(sides) if df is None else special.stdtr(df, sides)
    are_identical = (statistic == 0) & (error == 0)
    return Outcome(statistic, np.where(are_identical, 1.0, question.p_value(if_lower, if_higher))[()], df)


def furthest_inside(is_inside: Callable[[Array], Array], start: Array, bound: Any) -> Array:
    """The end of each of many intervals, by bisection between a point inside it and a bound."""
    inside = np.asarray(start, float)
    outside = np.broadcast_to(np.asarray(bound, float), inside.shape)
    for _ in range(HALVINGS):
        middle = (inside + outside) / 2
        holds = is_inside(middle)
        inside, outside = np.where(holds, middle, inside), np.where(holds, outside, middle)
    return inside


def adjusted(p_values: Sequence[float] | Array, method: str | None) -> list[float]:
    """`adjusted_array` as plain numbers."""
    return adjusted_array(p_values, method).tolist()


def adjusted_array(p_values: Sequence[float] | Array, method: str | None) -> Array:
    """Holm's or Benjamini and Hochberg's adjustment. NaN stays NaN and is not counted."""
    result: Array = np.array(p_values, float)
    tests = np.count_nonzero(~np.isnan(result))
    order = np.argsort(result)[:tests]  # NaN sorts last
    rising = result[order]
    rank = np.arange(1, tests + 1)
    if method == "holm":
        tests_left = rank[::-1]
        result[order] = np.maximum.accumulate(rising * tests_left)
    elif method == "bh":
        scaled = rising * tests / rank
        result[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return np.minimum(result, 1.0)


def require_both_classes(positives: int, negatives: int, method: str, unit: str = "rows") -> None:
    if min(positives, negatives) < 2:
        raise InputError(
            mention(
                "{method} needs at least 2 {unit} of each class, but there are {positives:,} with a positive and "
                "{negatives:,} with a negative label. Check {pos_label} and any filter, or collect more {unit}.",
                method=Message(method),
                unit=mention(unit),
                positives=positives,
                negatives=negatives,
            )
        )
