"""`Curve`: the counts at every distinct score, and the questions that can be asked of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastmetrics.data.scores import (
    Scale,
    check_probabilities,
    read_count,
    read_fraction,
    read_numbers,
    scale_for,
    threshold_on,
)
from fastmetrics.engine.values import Counts, WeightSums
from fastmetrics.errors import InputError, check_choice
from fastmetrics.inference.guarantees import with_guarantee
from fastmetrics.metrics.cell_metric import CellMetric, Top
from fastmetrics.metrics.cutpoints import CutpointRule, read_rule
from fastmetrics.metrics.families.areas import RocAuc, Span
from fastmetrics.metrics.score_bins import MOST_BINS, STRATEGIES
from fastmetrics.metrics.spelling import MetricLike, read_metric, read_metrics
from fastmetrics.pickles import public
from fastmetrics.results.attributes import STANDARD, ThresholdMetrics
from fastmetrics.results.confusion import CELLS, Confusion, confusion_of
from fastmetrics.results.curve_tables import (
    at_every_score,
    calibration_columns,
    gains_columns,
    net_benefit_columns,
    threshold_columns,
)
from fastmetrics.results.display import Displayed, Section
from fastmetrics.results.evaluations import overview
from fastmetrics.results.two_by_two import Cutpoint, cutpoint_of
from fastmetrics.samples.counted import HeldCurve
from fastmetrics.typing import Array, Direction, OnUndefined, Threshold

if TYPE_CHECKING:
    import pyarrow as pa

SHOWN_ROWS = 10


@public
@dataclass(frozen=True, repr=False, eq=False)
class Curve(Displayed, ThresholdMetrics[NDArray[np.float64]]):
    """One point per distinct score, strictest first. `fastmetrics.curve` makes it.

    The usual threshold metrics are arrays, computed on request. ``curve[name]`` gives any metric: an array for one
    of the 2x2 table without an ``@``, and a float for any other.

    Attributes
    ----------
    thresholds, tp, fp, tn, fn : ndarray
        Each distinct score, and the 2x2 table at it.
    roc_auc, average_precision, ks, gini, brier, log_loss : float
        The metrics over all thresholds.
    n_pos, n_neg : int or float
        The rows of each class, or their weight.
    n_omitted : int
        The rows that were left out for a missing value.
    direction : {"higher", "lower"}
        Which scores point to the positive class.
    on_undefined : {"warn", "nan", "raise"}
        What a metric of the curve does when it has nothing to be computed from.
    exact : bool
        False if each point stands for a bin of scores.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> curve = fm.curve([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1])
    >>> curve.tpr.tolist(), curve["recall@fpr=0"]
    ([0.5, 0.5, 1.0, 1.0], 0.5)
    """

    _counts: Counts
    _scale: Scale
    n_omitted: int
    on_undefined: OnUndefined
    exact: bool = True
    _effective_rows: Array | None = None
    """With weights, what the rows at each score are worth, if that is known."""

    __iter__ = None  # `__getitem__` takes names, so Python must not try it with 0, 1, 2

    def __post_init__(self) -> None:
        counts = self._counts
        for array in (counts.thresholds, counts.tp, counts.fp, *(counts.weight_sums or ())):
            array.flags.writeable = False

    def __getstate__(self) -> dict[str, Any]:
        thresholds, tp, fp, weight_sums = self._counts
        return {
            "thresholds": thresholds,
            "tp": tp,
            "fp": fp,
            "weight_sums": weight_sums and tuple(weight_sums),
            "direction": self.direction,
            "half": self._scale.half,
            "words": self._scale.words,
            "logits": self._scale.logits,
            "n_omitted": self.n_omitted,
            "on_undefined": self.on_undefined,
            "exact": self.exact,
            "effective_rows": self._effective_rows,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        weight_sums = state["weight_sums"] and WeightSums(*state["weight_sums"])
        counts = Counts(state["thresholds"], state["tp"], state["fp"], weight_sums)
        scale = scale_for(counts.thresholds.dtype, state["direction"], state["half"], state.get("logits", False))
        if state.get("words"):
            scale = replace(scale, words=state["words"])
        Curve.__init__(
            self, counts, scale, state["n_omitted"], state["on_undefined"], state["exact"], state.get("effective_rows")
        )

    def __len__(self) -> int:
        return len(self._counts.thresholds)

    def __getitem__(self, metric: MetricLike) -> Any:
        """An array for a metric of the 2x2 table without an ``@``, and a float for any other."""
        found = read_metric(metric)
        if isinstance(found, CellMetric) and found.uses_call_threshold:
            return self._metric(found)
        return found.read(self._sample()).settled(found.key, self.on_undefined)

    @property
    def thresholds(self) -> Array:
        """The distinct scores, strictest first; under ``from_logits``, their probabilities."""
        return self._scale.as_thresholds(self._counts.thresholds)

    @property
    def direction(self) -> Direction:
        """Which scores point to the positive class."""
        return self._scale.direction

    @property
    def tp(self) -> Array:
        """The true positives at each threshold."""
        return self._counts.tp

    @property
    def fp(self) -> Array:
        """The false positives at each threshold."""
        return self._counts.fp

    @property
    def tn(self) -> Array:
        """The true negatives at each threshold."""
        sums = self._counts.weight_sums
        return self.n_neg - self.fp if sums is None else sums.tn.copy()

    @property
    def fn(self) -> Array:
        """The false negatives at each threshold."""
        sums = self._counts.weight_sums
        return self.n_pos - self.tp if sums is None else sums.fn.copy()

    @property
    def n_pos(self) -> float:
        """The positive rows, or their weight."""
        return self.tp[-1].item()

    @property
    def n_neg(self) -> float:
        """The negative rows, or their weight."""
        return self.fp[-1].item()

    @property
    def roc_auc(self) -> float:
        """The area under the ROC curve."""
        return self["roc_auc"]

    @property
    def average_precision(self) -> float:
        """The area under the stepped precision-recall curve."""
        return self["average_precision"]

    @property
    def auprc(self) -> float:
        """Another name for `average_precision`."""
        return self.average_precision

    @property
    def ks(self) -> float:
        """The largest gap between TPR and FPR."""
        return self["ks"]

    @property
    def gini(self) -> float:
        """2 AUC - 1."""
        return self["gini"]

    @property
    def brier(self) -> float:
        """The mean squared error of the probabilities."""
        return self["brier"]

    @property
    def log_loss(self) -> float:
        """The mean of minus the logarithm of the probability given to each outcome."""
        return self["log_loss"]

    def at(self, threshold: Threshold) -> Confusion:
        """The 2x2 table at any threshold.

        Parameters
        ----------
        threshold : float, grade or Cutpoint
            Scores that reach it are called positive. It need not be an observed score.

        Returns
        -------
        Confusion

        Examples
        --------
        >>> import fastmetrics as fm
        >>> tuple(fm.curve([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1]).at(0.3))
        (2, 1, 1, 0)
        """
        sample = self._sample()
        cells = sample.cells_at(threshold_on(self._scale, threshold))
        return confusion_of(cells, sample.is_weighted, self.n_omitted, self.on_undefined)

    def table(
        self, thresholds: ArrayLike | None = None, metrics: MetricLike | Iterable[MetricLike] | None = None
    ) -> pa.Table:
        """The counts and metrics at many thresholds.

        Parameters
        ----------
        thresholds : array-like, optional
            By default, every distinct score.
        metrics : str or list of str, optional
            Metrics of the 2x2 table, without an ``@``. By default, the usual ones.

        Returns
        -------
        pyarrow.Table
            ``threshold``, ``tp``, ``fp``, ``tn``, ``fn`` and a column per metric.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> fm.curve([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1]).table([0.5], "f2").to_pylist()
        [{'threshold': 0.5, 'tp': 1, 'fp': 1, 'tn': 1, 'fn': 1, 'f2': 0.5}]
        """
        import pyarrow as pa

        wanted = STANDARD if metrics is None else read_metrics(metrics)
        levels = None if thresholds is None else read_numbers(thresholds, "thresholds")
        return pa.table(threshold_columns(self._counts, self._scale, levels, wanted, self.on_undefined))

    def best(
        self,
        metric: MetricLike = "youden",
        *,
        at_least: Mapping[str, float] | None = None,
        at_most: Mapping[str, float] | None = None,
        confidence_level: float | None = None,
    ) -> Cutpoint:
        """The threshold at which a metric is best.

        Parameters
        ----------
        metric : str, default "youden"
            A metric of the 2x2 table. It may carry its limit, as ``"recall@fpr=0.01"`` does; with any ``@``, calling
            no row is a choice too. ``"precision@k=100"`` gives the score of the 100th row, with all its ties.
        at_least, at_most : dict of str to float, optional
            Limits on other metrics, such as ``{"sensitivity": 0.95}``.
        confidence_level : float, optional
            Without it, the limits hold in these rows. With it, they all hold in the population for at least this share
            of samples of independent rows. It serves limits on precision, NPV, sensitivity, specificity, FPR and FNR,
            on a curve without `sample_weight`.

        Returns
        -------
        Cutpoint

        Raises
        ------
        InputError
            If no threshold meets the limits, or can promise them. The message then says about how many rows would.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> curve = fm.curve([1, 1, 0, 1, 0], [0.9, 0.7, 0.6, 0.4, 0.1])
        >>> curve.best("recall@fpr=0").threshold, curve.best("specificity", at_least={"recall": 1}).threshold
        (0.7, 0.4)
        >>> curve = fm.curve([1, 0] * 100, range(200))
        >>> curve.best("recall@fpr=0.1", confidence_level=0.95).confusion.fpr
        0.04
        """
        level = None if confidence_level is None else read_fraction(confidence_level, "confidence_level")
        return self._best(read_rule(metric, at_least, at_most), level)

    def _best(self, rule: CutpointRule, level: float | None = None) -> Cutpoint:
        sample = self._sample()
        ties = (rule if level is None else with_guarantee(rule, self._counts, level)).choose(sample)
        if not len(ties.owners):
            raise rule.unmet(sample)
        if isinstance(rule.metric.where, Top):
            ties = ties._replace(
                cells=sample.cells_of_scores(np.flatnonzero(self._counts.thresholds == ties.thresholds))
            )
        cutpoint = cutpoint_of(ties, rule.metric, sample, self.n_omitted, self.on_undefined, rule.limits)
        if not (self.n_pos and self.n_neg):
            cutpoint.confusion._metric(rule.metric)  # warns or raises, if the metric needs the absent class
        return cutpoint

    def partial_auc(
        self,
        *,
        specificity: tuple[float, float] | None = None,
        sensitivity: tuple[float, float] | None = None,
        standardize: bool = False,
    ) -> float:
        """The area under part of the ROC curve.

        Parameters
        ----------
        specificity, sensitivity : (float, float), optional
            The low and the high end of the range. Give one of the two.
        standardize : bool, default False
            Whether to apply McClish's formula, by which chance is 0.5 and a perfect test 1; below the diagonal too.

        Returns
        -------
        float

        Examples
        --------
        >>> import fastmetrics as fm
        >>> fm.curve([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1]).partial_auc(specificity=(0.5, 1))
        0.25
        """
        if (specificity is None) == (sensitivity is None):
            raise InputError("Pass one of specificity=(low, high) and sensitivity=(low, high).")
        if specificity is None:
            span = Span("tpr", *_read_range(sensitivity, "sensitivity"))
        else:
            low, high = _read_range(specificity, "specificity")
            span = Span("fpr", 1 - high, 1 - low)
        reading = RocAuc(span=span, standardised=standardize).read(self._sample())
        return reading.settled("roc_auc", self.on_undefined)

    def gains(self, parts: int = 10) -> pa.Table:
        """The gains table: the rows from the strictest score on, in equal parts.

        A tie that a boundary cuts enters pro rata, as in ``lift@top=0.1``. With weights, the parts have equal weight.

        Parameters
        ----------
        parts : int, default 10
            10 gives tenths.

        Returns
        -------
        pyarrow.Table
            For each part, its own ``rows``, ``positives`` and ``part_lift``. From the first row to its end: the share
            of the rows (``top``), the last score (``threshold``), the share of all positives (``capture``) and the
            ``lift``.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> gains = fm.curve([1, 1, 0, 1, 0, 0, 1, 0], [8, 7, 6, 5, 4, 3, 2, 1]).gains(2)
        >>> gains["capture"].to_pylist(), gains["lift"].to_pylist()
        ([0.75, 1.0], [1.5, 1.0])
        """
        import pyarrow as pa

        return pa.table(
            gains_columns(self._counts, self._scale, read_count(parts, "parts", MOST_BINS), self.on_undefined)
        )

    def calibration(
        self, bins: int = 10, strategy: Literal["quantile", "uniform"] = "quantile", *, confidence_level: float = 0.95
    ) -> pa.Table:
        """Observed against predicted rates, in bins of the scores, which must be probabilities.

        Parameters
        ----------
        bins : int, default 10
            Bins include their upper edge and never part a tie. Empty ones are left out.
        strategy : {"quantile", "uniform"}, default "quantile"
            Bins of equal rows, or of equal width.
        confidence_level : float, default 0.95
            For Wilson's interval of each observed rate. With weights it rests on Kish's effective size. Bins of
            an accumulator do not know that, and give NaN.

        Returns
        -------
        pyarrow.Table
            ``mean_score``, ``observed_rate``, its ``low`` and ``high``, and ``count``.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> fm.curve([0, 1, 1, 1], [0.2, 0.4, 0.7, 0.9]).calibration(2)["observed_rate"].to_pylist()
        [0.5, 1.0]
        """
        import pyarrow as pa

        check_probabilities(self.thresholds, self._scale, "calibration")
        check_choice("strategy", strategy, STRATEGIES)
        level = read_fraction(confidence_level, "confidence_level")
        bins = read_count(bins, "bins", MOST_BINS)
        return pa.table(calibration_columns(self._counts, self._scale, bins, strategy, level, self._effective_rows))

    def net_benefit(self, thresholds: ArrayLike, *, prevalence: float | None = None) -> pa.Table:
        """A decision curve. The scores must be probabilities.

        Parameters
        ----------
        thresholds : array-like
            Risks from 0 to below 1, at which acting and not acting are held to be equally good.
        prevalence : float, optional
            That of the population, where the sample's differs, as in a case-control study.

        Returns
        -------
        pyarrow.Table
            ``threshold``, and the net benefit of the ``model``, of ``treat_all`` and of ``treat_none``.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> fm.curve([1, 1, 0, 0], [0.9, 0.6, 0.4, 0.1]).net_benefit([0.5]).to_pylist()
        [{'threshold': 0.5, 'model': 0.5, 'treat_all': 0.0, 'treat_none': 0.0}]
        """
        import pyarrow as pa

        risks = [read_fraction(risk, "thresholds", zero=True) for risk in read_numbers(thresholds, "thresholds")]
        if prevalence is not None:
            prevalence = read_fraction(prevalence, "prevalence")
        return pa.table(net_benefit_columns(self._counts, self._scale, risks, prevalence))

    def to_dict(self) -> dict[str, Any]:
        """The curve as plain values.

        Returns
        -------
        dict
            The thresholds and the four counts as lists, with ``n_pos``, ``n_neg``, ``n_omitted``, ``direction`` and
            ``exact``.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> fm.curve([1, 0], [0.9, 0.4]).to_dict()["fp"]
        [0, 1]
        """
        arrays = {name: getattr(self, name).tolist() for name in ("thresholds", *CELLS)}
        return arrays | {name: getattr(self, name) for name in ("n_pos", "n_neg", "n_omitted", "direction", "exact")}

    def _sample(self) -> HeldCurve:
        return HeldCurve(self._counts, self._scale)

    def _metric(self, metric: CellMetric) -> NDArray[np.float64]:
        return at_every_score(metric, self._counts, self._scale, self.on_undefined)

    def _sections(self) -> list[Section]:
        shown = np.unique(np.linspace(0, len(self) - 1, SHOWN_ROWS).astype(int))
        cells = [cell.astype(self.tp.dtype).tolist() for cell in self._sample().cells_of_scores(shown)]
        thresholds = [str(self._scale.spelled(each)) for each in self.thresholds[shown].tolist()]
        rows = list(zip(thresholds, *cells))
        return [
            overview("Curve", self.n_pos, self.n_neg, self.n_omitted),
            Section(f"{len(rows)} of {len(self):,} thresholds", ("threshold", *CELLS), rows),
        ]


def _read_range(given: Any, name: str) -> list[float]:
    ends = [read_fraction(end, name, zero=True, one=True) for end in read_numbers(given, name)]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError(f"{name} is {given!r}; pass (low, high) with low < high.")
    return ends
