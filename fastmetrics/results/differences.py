"""`Difference` and `Omnibus`, the results of tests."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, asdict, dataclass
from typing import Any

from fastmetrics.errors import SmallSampleWarning, Worded, mention, warn
from fastmetrics.inference.estimates import Estimate, Outcome
from fastmetrics.pickles import public
from fastmetrics.results.display import Displayed, Section, with_ends


@public
@dataclass(frozen=True, repr=False)
class Difference(Displayed):
    """First minus second, with a two-sided interval and a test.

    Attributes
    ----------
    difference : float
        First minus second.
    low, high : float
        The ends of its confidence interval.
    standard_error : float
        Before any allowance for bias or for a small sample.
    statistic : float
        A z score, or Student's t where `df` is set.
    df : float or None
        The degrees of freedom of Student's t.
    p_value : float
        Of this test alone.
    p_adjusted : float
        The p-value that allows for the other pairs of the comparison.
    method : str
        The name of the test.
    n_omitted : int
        The rows that were left out for a missing value.
    only_first, only_second : int or None
        For a paired proportion, the discordant rows: those that count for the first model only (for sensitivity, the
        positives that it alone finds), and for the second only.
    p_is_upper_bound : bool
        Whether no resample was as extreme, so that the p-value is the least that they can give. It prints with ``<``.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> gain = fm.compare_folds([0.80, 0.83, 0.79, 0.85], [0.78, 0.80, 0.80, 0.81], test_fraction=0.25)
    >>> round(gain.difference, 3), gain.low < 0 < gain.high
    (0.02, True)
    """

    difference: float
    low: float
    high: float
    standard_error: float
    statistic: float
    df: float | None
    p_value: float
    p_adjusted: float
    method: str
    n_omitted: int = 0
    _: KW_ONLY
    only_first: int | None = None
    only_second: int | None = None
    p_is_upper_bound: bool = False

    def to_dict(self) -> dict[str, Any]:
        """The difference as plain values.

        Returns
        -------
        dict
            Each figure by its name; the discordant counts only where there are any.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> gain = fm.compare_folds([0.80, 0.83, 0.79, 0.85], [0.78, 0.80, 0.80, 0.81], test_fraction=0.25)
        >>> gain.to_dict()["method"]
        'nadeau_bengio'
        """
        figures = asdict(self)
        del figures["p_is_upper_bound"]
        if self.only_first is None:
            del figures["only_first"], figures["only_second"]
        return figures

    def __format__(self, spec: str) -> str:
        """With a format such as ``.3f``, one line: ``0.020 (-0.014 to 0.054)``."""
        return with_ends(*(format(end, spec) for end in (self.difference, self.low, self.high))) if spec else str(self)

    def _shown_p_values(self) -> dict[str, float | str]:
        p_values = {"p_value": self.p_value, "p_adjusted": self.p_adjusted}
        return {name: f"<{p:.2g}" if self.p_is_upper_bound else p for name, p in p_values.items()}

    def _sections(self) -> list[Section]:
        shown = self.to_dict() | self._shown_p_values()
        return [
            Section("First minus second", (), [(name, value) for name, value in shown.items() if value is not None])
        ]


def difference_of(
    estimate: Estimate,
    test: Outcome,
    p_adjusted: float,
    method: str,
    n_omitted: int,
    discordant: tuple[int, int] | None = None,
) -> Difference:
    only_first, only_second = discordant or (None, None)
    return Difference(
        difference=float(estimate.value),
        low=float(estimate.low),
        high=float(estimate.high),
        standard_error=float(estimate.standard_error),
        statistic=float(test.statistic),
        df=test.df,
        p_value=float(test.p_value),
        p_adjusted=float(p_adjusted),
        method=method,
        n_omitted=n_omitted,
        only_first=only_first,
        only_second=only_second,
        p_is_upper_bound=bool(test.is_at_floor),
    )


@public
@dataclass(frozen=True, repr=False)
class Omnibus(Displayed):
    """The joint test that all models, or all groups, are equal.

    Attributes
    ----------
    statistic : float
        On the scale of chi-square. A robust method refers it to an F distribution, which allows for small samples.
    df : float
        One less than the models, and less again for each that repeats another.
    p_value : float
        Of this test alone.
    method : str
        The name of the test.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> models = {"old": [9, 4, 3, 6, 5, 1] * 10, "new": [9, 7, 3, 6, 2, 1] * 10}
    >>> result = fm.compare([1, 1, 1, 0, 0, 0] * 10, models)
    >>> result.omnibus.df, result.omnibus.p_value < 0.05
    (1, True)
    """

    statistic: float
    df: float | None
    p_value: float
    method: str = "delong"

    def to_dict(self) -> dict[str, Any]:
        """The test as plain values.

        Returns
        -------
        dict
            Each attribute by its name.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> models = {"old": [9, 4, 3, 6, 5, 1] * 10, "new": [9, 7, 3, 6, 2, 1] * 10}
        >>> result = fm.compare([1, 1, 1, 0, 0, 0] * 10, models)
        >>> list(result.omnibus.to_dict())
        ['statistic', 'df', 'p_value', 'method']
        """
        return asdict(self)

    def _sections(self) -> list[Section]:
        title = "Are all AUCs equal?" if self.method.startswith("delong") else "Are they all equal?"
        return [Section(Worded(title), (), [(Worded(name), value) for name, value in self.to_dict().items()])]


def warn_of_no_variance(names: Sequence[str]) -> None:
    subject = mention("{shown} and {more:,} more", shown=names[0], more=len(names) - 1) if len(names) > 1 else names[0]
    warn(
        mention("The test of {subject} has no variance to go on, so its p is NaN. Collect more rows.", subject=subject),
        SmallSampleWarning,
    )
