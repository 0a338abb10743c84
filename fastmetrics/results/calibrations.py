"""`Calibration`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fastmetrics.pickles import public
from fastmetrics.results.display import Displayed, Section
from fastmetrics.results.intervals import Interval
from fastmetrics.results.rounding import given_percent

if TYPE_CHECKING:
    import pyarrow as pa

SMOOTH_COLUMNS = ("score", "observed_rate", "low", "high")


@public
@dataclass(frozen=True, repr=False, kw_only=True)
class Calibration(Displayed):
    """How well predicted probabilities match what happened. `fastmetrics.calibration` makes it.

    Attributes
    ----------
    oe_ratio : Interval
        Observed over expected positives; 1 is ideal.
    calibration_intercept : Interval
        With the logit as an offset; 0 is ideal, and below it the predictions are too high.
    calibration_slope : Interval
        1 is ideal, and below it the predictions are too extreme.
    scaled_brier, ici, ece : float
        The share of the prevalence's Brier score that is saved; the mean distances from the smooth curve and the bins.
    smooth : pyarrow.Table
        ``score``, the fitted ``observed_rate``, and its pointwise ``low`` and ``high``. Empty if `ici` is undefined.
    knots : tuple of float
        Those of the smooth curve, as probabilities. There are none if it is a straight line in the logit.
    n_omitted : int
        The rows that were left out for a missing value.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> found = fm.calibration([0, 0, 0, 1, 0, 1, 1, 1], [0.25] * 4 + [0.75] * 4)
    >>> round(found.calibration_slope.estimate, 6), found.smooth.column_names
    (1.0, ['score', 'observed_rate', 'low', 'high'])
    """

    oe_ratio: Interval
    calibration_intercept: Interval
    calibration_slope: Interval
    scaled_brier: float
    ici: float
    ece: float
    knots: tuple[float, ...]
    n_omitted: int
    _smooth: dict[str, list[float]]

    @property
    def smooth(self) -> "pa.Table":
        """The smooth calibration curve with its band."""
        import pyarrow as pa

        return pa.table({name: pa.array(values, pa.float64()) for name, values in self._smooth.items()})

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values.

        Returns
        -------
        dict
            Each attribute by its name: an interval as its own dict, and `smooth` as a dict of lists.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> found = fm.calibration([0, 0, 0, 1, 0, 1, 1, 1], [0.25] * 4 + [0.75] * 4)
        >>> found.to_dict()["oe_ratio"]["estimate"]
        1.0
        """
        return {
            **{interval.metric: interval.to_dict() for interval in self._intervals()},
            **self._figures(),
            "smooth": {name: list(values) for name, values in self._smooth.items()},
            "knots": list(self.knots),
            "n_omitted": self.n_omitted,
        }

    def _intervals(self) -> tuple[Interval, ...]:
        return self.oe_ratio, self.calibration_intercept, self.calibration_slope

    def _figures(self) -> dict[str, float]:
        return {"scaled_brier": self.scaled_brier, "ici": self.ici, "ece": self.ece}

    def _sections(self) -> list[Section]:
        omitted = f", {self.n_omitted:,} rows omitted" if self.n_omitted else ""
        title = f"Calibration, with {given_percent(self.oe_ratio.confidence_level)} intervals{omitted}"
        rows: list[Any] = [(each.metric, each.estimate, each.low, each.high, each.method) for each in self._intervals()]
        rows += [(name, value, None, None, None) for name, value in self._figures().items()]
        return [Section(title, ("", "estimate", "low", "high", "method"), rows)]
