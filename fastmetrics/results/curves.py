"""`Curve`: the counts at every distinct score, and the questions that can be asked of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastmetrics.counts import Counts
from fastmetrics.errors import InputError, check_choice
from fastmetrics.inputs.scores import Direction, Scale, check_probabilities, read_fraction, read_number, read_numbers
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics import catalog
from fastmetrics.metrics.areas import mean_loss, over_curves, partial_area
from fastmetrics.metrics.at_threshold import AT_THRESHOLD, ThresholdMetrics
from fastmetrics.metrics.cutpoints import best_rows, read_goal
from fastmetrics.metrics.definition import Metric, OnUndefined
from fastmetrics.results.display import Displayed, Section
from fastmetrics.results.evaluations import overview, settle_area
from fastmetrics.results.two_by_two import CELLS, Confusion, Cutpoint, confusion_at, cutpoint_of
from fastmetrics.uncertainty import reliability

if TYPE_CHECKING:
    import pyarrow as pa

SHOWN_ROWS = 10
MOST_BINS = 1_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Curve(Displayed, ThresholdMetrics[NDArray[np.float64]]):
    """One row per distinct score, strictest first. Every threshold metric is an array, computed on request."""

    _counts: Counts
    _scale: Scale
    n_omitted: int
    on_undefined: OnUndefined
    exact: bool = True
    """False if each row stands for a bin of scores."""

    def __post_init__(self) -> None:
        for array in self._counts:
            array.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Curve, (self._counts, self._scale, self.n_omitted, self.on_undefined, self.exact)

    def __len__(self) -> int:
        return len(self.thresholds)

    @property
    def thresholds(self) -> Array:
        return self._counts.thresholds

    @property
    def direction(self) -> Direction:
        return self._scale.direction

    @property
    def tp(self) -> Array:
        return self._counts.tp

    @property
    def fp(self) -> Array:
        return self._counts.fp

    @property
    def tn(self) -> Array:
        return self.n_neg - self.fp

    @property
    def fn(self) -> Array:
        return self.n_pos - self.tp

    @property
    def n_pos(self) -> float:
        return self.tp[-1].item()

    @property
    def n_neg(self) -> float:
        return self.fp[-1].item()

    @property
    def roc_auc(self) -> float:
        return self._overall(catalog.ROC_AUC)

    @property
    def average_precision(self) -> float:
        return self._overall(catalog.AVERAGE_PRECISION)

    @property
    def auprc(self) -> float:
        return self.average_precision

    @property
    def ks(self) -> float:
        return self._overall(catalog.KS)

    @property
    def gini(self) -> float:
        return self._overall(catalog.GINI)

    @property
    def brier(self) -> float:
        return self._overall(catalog.BRIER)

    @property
    def log_loss(self) -> float:
        return self._overall(catalog.LOG_LOSS)

    def at(self, threshold: float) -> Confusion:
        """The 2x2 table at any threshold."""
        tp, fp = self._counts.at([read_number(threshold, "threshold")], self._scale)
        return confusion_at(tp[0], fp[0], self._counts.totals, self.n_omitted, self.on_undefined)

    def table(self, thresholds: Any = None, metrics: str | Iterable[str] | None = None) -> "pa.Table":
        """`threshold`, the four counts and the metrics (default: all), at `thresholds` (default: every score)."""
        import pyarrow as pa

        names = list(AT_THRESHOLD) if metrics is None else catalog.names_in(metrics)
        levels, tp, fp = self._counts
        if thresholds is not None:
            levels = read_numbers(thresholds, "thresholds")
            tp, fp = self._counts.at(levels.tolist(), self._scale)
        cells = tp, fp, self.n_neg - fp, self.n_pos - tp
        values = {name: catalog.find_at_threshold(name)(*cells, on_undefined=self.on_undefined) for name in names}
        return pa.table({"threshold": levels, **dict(zip(CELLS, cells)), **values})

    def best(
        self,
        metric: str = "youden",
        *,
        at_least: Mapping[str, float] | None = None,
        at_most: Mapping[str, float] | None = None,
    ) -> Cutpoint:
        """The threshold at which `metric` is best, among those that keep other metrics within the limits."""
        goal, totals = read_goal(metric, at_least, at_most), self._counts.totals
        rows = best_rows(self._counts, totals, goal)
        if not len(rows.tp):
            raise goal.unmet()
        cutpoint = cutpoint_of(rows, totals, goal.metric, self.n_omitted, self.on_undefined)
        if not totals.all():
            goal.metric.settle(cutpoint.value, tuple(cutpoint.confusion), self.on_undefined)
        return cutpoint

    def partial_auc(
        self,
        *,
        specificity: tuple[float, float] | None = None,
        sensitivity: tuple[float, float] | None = None,
        standardize: bool = False,
    ) -> float:
        """The area under the ROC curve over a range of specificity or of sensitivity; McClish's if standardised."""
        if (specificity is None) == (sensitivity is None):
            raise InputError("Pass one of specificity=(low, high) and sensitivity=(low, high).")
        name, given = ("sensitivity", sensitivity) if specificity is None else ("specificity", specificity)
        ends = [read_fraction(end, name, zero=True, one=True) for end in read_numbers(given, name)]
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise InputError(f"{name} is {given!r}; pass (low, high) with low < high.")
        along, low, high = ("tpr", ends[0], ends[1]) if specificity is None else ("fpr", 1 - ends[1], 1 - ends[0])
        totals = self._counts.totals
        value = partial_area(self._counts, totals, along, low, high, standardize)
        return settle_area(catalog.ROC_AUC, value, totals, self.on_undefined)

    def calibration(self, bins: int = 10, strategy: str = "quantile", *, confidence_level: float = 0.95) -> "pa.Table":
        """Per bin of scores: mean_score, observed_rate, its Wilson low and high (NaN with weights), and count."""
        import pyarrow as pa

        check_probabilities(self.thresholds, self._scale, "calibration")
        check_choice("strategy", strategy, ("quantile", "uniform"))
        if not (isinstance(bins, Integral) and 1 <= bins <= MOST_BINS):
            raise InputError(f"bins is {bins!r}; pass a whole number from 1 to {MOST_BINS:,}.")
        level = read_fraction(confidence_level, "confidence_level")
        return pa.table(reliability.calibration_columns(self._counts, bins, strategy, level))

    def net_benefit(self, thresholds: Any) -> "pa.Table":
        """A decision curve: threshold, and the net benefit of the model, of treat_all and of treat_none."""
        import pyarrow as pa

        check_probabilities(self.thresholds, self._scale, "net_benefit")
        risks = [read_fraction(risk, "thresholds", zero=True) for risk in read_numbers(thresholds, "thresholds")]
        policies: dict[str, tuple[Any, Any]] = {
            "model": self._counts.at(risks, self._scale),
            "treat_all": (self.n_pos, self.n_neg),
            "treat_none": (0, 0),
        }
        rows, levels = self.n_pos + self.n_neg, np.array(risks)
        benefits = {name: reliability.net_benefit(tp, fp, rows, levels) for name, (tp, fp) in policies.items()}
        return pa.table({"threshold": levels, **benefits})

    def to_dict(self) -> dict[str, Any]:
        """The thresholds and the four counts as lists, with the totals."""
        arrays = {name: getattr(self, name).tolist() for name in ("thresholds", *CELLS)}
        return arrays | {name: getattr(self, name) for name in ("n_pos", "n_neg", "n_omitted", "direction", "exact")}

    def _metric(self, metric: Metric, name: str) -> NDArray[np.float64]:
        return metric(self.tp, self.fp, self.tn, self.fn, on_undefined=self.on_undefined)

    def _overall(self, metric: Metric) -> float:
        if metric in catalog.LOSSES:
            check_probabilities(self.thresholds, self._scale, metric.name)
            return mean_loss(metric, self._counts, self._scale)
        value = over_curves(metric, np.append(0, self.tp)[None], np.append(0, self.fp)[None])[0]
        return settle_area(metric, value, self._counts.totals, self.on_undefined)

    def _sections(self) -> list[Section]:
        shown = self._counts.take(np.unique(np.linspace(0, len(self) - 1, SHOWN_ROWS).astype(int)))
        rows = [
            (repr(threshold), tp, fp, self.n_neg - fp, self.n_pos - tp)
            for threshold, tp, fp in zip(*(array.tolist() for array in shown))
        ]
        return [
            overview("Curve", self.n_pos, self.n_neg, self.n_omitted),
            Section(f"{len(rows)} of {len(self):,} thresholds", ("threshold", *CELLS), rows),
        ]
