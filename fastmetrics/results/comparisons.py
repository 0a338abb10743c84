"""`Comparison`, `Difference` and `Omnibus`."""

from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Any

from fastmetrics.errors import InputError, listing
from fastmetrics.results.display import Displayed, Section
from fastmetrics.results.intervals import heading
from fastmetrics.uncertainty.inference import Estimate, Outcome

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, repr=False)
class Difference(Displayed):
    """First minus second, with a two-sided interval and a test. `df` is `None` unless the test is Student's."""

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
        return asdict(self)

    def _sections(self) -> list[Section]:
        return [Section("First minus second", (), [row for row in self.to_dict().items() if row[1] is not None])]


def difference_of(estimate: Estimate, test: Outcome, p_adjusted: float, method: str, n_omitted: int) -> Difference:
    return Difference(*estimate, test.statistic, test.df, test.p_value, p_adjusted, method, n_omitted)


@dataclass(frozen=True, repr=False)
class Omnibus(Displayed):
    """The joint chi-square test that all AUCs are equal."""

    statistic: float
    df: float | None
    p_value: float
    method: str = "delong"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def _sections(self) -> list[Section]:
        return [Section("Are all AUCs equal?", (), list(self.to_dict().items()))]


@dataclass(frozen=True, repr=False)
class Comparison(Displayed):
    """Several models on the same rows."""

    metric: str
    method: str
    confidence_level: float
    alternative: str
    margin: float
    adjust: str | None
    n_omitted: int
    omnibus: Omnibus | None
    """`None` unless the method is DeLong's."""
    _leaderboard: tuple[tuple[Any, Estimate], ...]
    _pairs: tuple[tuple[Any, Any, Difference], ...]
    _reversed_pairs: tuple[tuple[Any, Any, Difference], ...]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_leaderboard": tuple((name, tuple(found)) for name, found in self._leaderboard)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        leaderboard = tuple((name, Estimate(*found)) for name, found in state["_leaderboard"])
        vars(self).update(state, _leaderboard=leaderboard)

    @property
    def models(self) -> "pa.Table":
        """model, estimate, low, high; best first."""
        import pyarrow as pa

        return pa.Table.from_pylist(self._model_rows())

    @property
    def pairs(self) -> "pa.Table":
        """Every pair, or each model against the baseline: first, second, and the fields of `Difference`."""
        import pyarrow as pa

        return pa.Table.from_pylist(self._pair_rows())

    def pair(self, first: Any, second: Any) -> Difference:
        for *names, difference in self._pairs + self._reversed_pairs:
            if names == [first, second]:
                return difference
        compared = listing([pair[:2] for pair in self._pairs])
        raise InputError(f"{first!r} and {second!r} were not compared; the pairs are {compared}, in either order.")

    def to_dict(self) -> dict[str, Any]:
        settings = {field.name: getattr(self, field.name) for field in fields(self) if not field.name.startswith("_")}
        omnibus = self.omnibus and self.omnibus.to_dict()
        return settings | {"omnibus": omnibus, "models": self._model_rows(), "pairs": self._pair_rows()}

    def _model_rows(self) -> list[dict[str, Any]]:
        return [dict(zip(("model", "estimate", "low", "high"), (name, *found))) for name, found in self._leaderboard]

    def _pair_rows(self) -> list[dict[str, Any]]:
        rows = [{"first": first, "second": second} | found.to_dict() for first, second, found in self._pairs]
        return [{name: value for name, value in row.items() if name != "n_omitted"} for row in rows]

    def _sections(self) -> list[Section]:
        models = [(str(name), *estimate[:3]) for name, estimate in self._leaderboard]
        pairs = [(f"{a} - {b}", d.difference, d.low, d.high, d.p_value, d.p_adjusted) for a, b, d in self._pairs]
        test = self.alternative + f", margin {self.margin:g}" * (self.margin > 0) + f", adjustment {self.adjust}"
        title = f"{self.metric}: {heading(self.confidence_level, self.method, self.n_omitted)}"
        return [
            Section(title, ("model", "estimate", "low", "high"), models),
            Section(f"Differences ({test})", ("pair", "difference", "low", "high", "p", "adjusted p"), pairs),
            *(self.omnibus._sections() if self.omnibus and len(models) > 2 else []),
        ]
