"""`Comparison`, `Difference` and `Omnibus`."""

from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Any

from fastmetrics.errors import InputError, listing
from fastmetrics.results.display import Displayed, Section
from fastmetrics.results.intervals import heading
from fastmetrics.typing import ModelName
from fastmetrics.uncertainty.inference import Estimate, Outcome

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, repr=False)
class Difference(Displayed):
    """First minus second, with a two-sided interval and a test.

    Attributes
    ----------
    difference : float
    low, high : float
        The ends of its confidence interval.
    standard_error : float
    statistic : float
        A z score, or Student's t where `df` is set.
    df : float or None
        The degrees of freedom of Student's t.
    p_value : float
    p_adjusted : float
        The p-value that allows for the other pairs of the comparison.
    method : str
    n_omitted : int
        The rows that were left out for a missing value.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> gain = fm.compare_folds([0.80, 0.83, 0.79, 0.85], [0.78, 0.80, 0.80, 0.81])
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

    def to_dict(self) -> dict[str, Any]:
        """The difference as plain values.

        Returns
        -------
        dict
            Each attribute by its name.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> gain = fm.compare_folds([0.80, 0.83, 0.79, 0.85], [0.78, 0.80, 0.80, 0.81])
        >>> gain.to_dict()["method"]
        'paired_t'
        """
        return asdict(self)

    def _sections(self) -> list[Section]:
        rows = [(name, value) for name, value in self.to_dict().items() if value is not None]
        return [Section("First minus second", (), rows)]


NamedDifference = tuple[ModelName, ModelName, Difference]
"""The first model, the second, and first minus second."""


def difference_of(estimate: Estimate, test: Outcome, p_adjusted: float, method: str, n_omitted: int) -> Difference:
    return Difference(
        difference=estimate.value,
        low=estimate.low,
        high=estimate.high,
        standard_error=estimate.standard_error,
        statistic=test.statistic,
        df=test.df,
        p_value=test.p_value,
        p_adjusted=p_adjusted,
        method=method,
        n_omitted=n_omitted,
    )


@dataclass(frozen=True, repr=False)
class Omnibus(Displayed):
    """The joint chi-square test that all AUCs are equal.

    Attributes
    ----------
    statistic : float
    df : float
        One less than the models, and less again for each that repeats another.
    p_value : float
    method : str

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
        return [Section("Are all AUCs equal?", (), list(self.to_dict().items()))]


@dataclass(frozen=True, repr=False)
class Comparison(Displayed):
    """Several models on the same rows, as `compare` returns them.

    Attributes
    ----------
    metric, method : str
    confidence_level : float
    alternative : {"two-sided", "better", "worse"}
    margin : float
    adjust : {"holm", "bh"} or None
    n_omitted : int
        The rows that were left out, for all models, for a missing value.
    omnibus : Omnibus or None
        The test that all models are equal, if the method is DeLong's.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> models = {"old": [9, 4, 3, 6, 5, 1] * 10, "new": [9, 7, 3, 6, 2, 1] * 10}
    >>> result = fm.compare([1, 1, 1, 0, 0, 0] * 10, models)
    >>> result.method, result.models["model"].to_pylist()
    ('delong', ['new', 'old'])
    """

    metric: str
    method: str
    confidence_level: float
    alternative: str
    margin: float
    adjust: str | None
    n_omitted: int
    omnibus: Omnibus | None
    _leaderboard: tuple[tuple[ModelName, Estimate], ...]
    _pairs: tuple[NamedDifference, ...]
    _reversed_pairs: tuple[NamedDifference, ...]

    def __getstate__(self) -> dict[str, Any]:
        """With plain tuples, since `Estimate` is private."""
        leaderboard = tuple((name, tuple(found)) for name, found in self._leaderboard)
        return vars(self) | {"_leaderboard": leaderboard}

    def __setstate__(self, state: dict[str, Any]) -> None:
        leaderboard = tuple((name, Estimate(*found)) for name, found in state["_leaderboard"])
        vars(self).update(state, _leaderboard=leaderboard)

    @property
    def models(self) -> "pa.Table":
        """A table of `model`, `estimate`, `low` and `high`, the best model first."""
        import pyarrow as pa

        return pa.Table.from_pylist(self._model_rows())

    @property
    def pairs(self) -> "pa.Table":
        """Every pair, or each model against the baseline: first, second, and the fields of `Difference`."""
        import pyarrow as pa

        return pa.Table.from_pylist(self._pair_rows())

    def pair(self, first: ModelName, second: ModelName) -> Difference:
        """The difference between two of the models.

        Parameters
        ----------
        first, second : model name
            A pair that was compared, in either order. A one-sided test speaks of `first`.

        Returns
        -------
        Difference
            First minus second.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> models = {"old": [9, 4, 3, 6, 5, 1] * 10, "new": [9, 7, 3, 6, 2, 1] * 10}
        >>> result = fm.compare([1, 1, 1, 0, 0, 0] * 10, models)
        >>> round(result.pair("old", "new").difference, 2)
        -0.33
        """
        for one, other, difference in self._pairs + self._reversed_pairs:
            if (one, other) == (first, second):
                return difference
        compared = listing([(one, other) for one, other, _ in self._pairs])
        raise InputError(f"{first!r} and {second!r} were not compared; the pairs are {compared}, in either order.")

    def to_dict(self) -> dict[str, Any]:
        """The comparison as plain values.

        Returns
        -------
        dict
            The attributes, with a list of rows for each of `models` and `pairs`.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> models = {"old": [9, 4, 3, 6, 5, 1] * 10, "new": [9, 7, 3, 6, 2, 1] * 10}
        >>> result = fm.compare([1, 1, 1, 0, 0, 0] * 10, models)
        >>> result.to_dict()["models"][0]["model"]
        'new'
        """
        settings = {field.name: getattr(self, field.name) for field in fields(self) if not field.name.startswith("_")}
        omnibus = None if self.omnibus is None else self.omnibus.to_dict()
        return settings | {"omnibus": omnibus, "models": self._model_rows(), "pairs": self._pair_rows()}

    def _model_rows(self) -> list[dict[str, Any]]:
        return [
            {"model": name, "estimate": found.value, "low": found.low, "high": found.high}
            for name, found in self._leaderboard
        ]

    def _pair_rows(self) -> list[dict[str, Any]]:
        rows = [{"first": first, "second": second} | found.to_dict() for first, second, found in self._pairs]
        for row in rows:
            del row["n_omitted"]  # the same for all pairs
        return rows

    def _sections(self) -> list[Section]:
        sections = [self._models_section(), self._pairs_section()]
        if self.omnibus is not None and len(self._leaderboard) > 2:  # for two models it repeats the pair's test
            sections += self.omnibus._sections()
        return sections

    def _models_section(self) -> Section:
        title = f"{self.metric}: {heading(self.confidence_level, self.method, self.n_omitted)}"
        rows = [(str(name), found.value, found.low, found.high) for name, found in self._leaderboard]
        return Section(title, ("model", "estimate", "low", "high"), rows)

    def _pairs_section(self) -> Section:
        margin = f", margin {self.margin:g}" if self.margin > 0 else ""
        title = f"Differences ({self.alternative}{margin}, adjustment {self.adjust})"
        rows = [
            (f"{first} - {second}", found.difference, found.low, found.high, found.p_value, found.p_adjusted)
            for first, second, found in self._pairs
        ]
        return Section(title, ("pair", "difference", "low", "high", "p", "adjusted p"), rows)
