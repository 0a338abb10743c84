"""`Confusion`, the 2x2 table, and `Cutpoint`, the threshold chosen for one."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from fastmetrics.counts import Counts
from fastmetrics.errors import InputError, check_choice
from fastmetrics.inputs.scores import read_fraction, read_number
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.at_threshold import AT_THRESHOLD, ThresholdMetrics
from fastmetrics.metrics.catalog import find
from fastmetrics.metrics.definition import BOTH_CLASSES, Metric, OnUndefined, check_on_undefined
from fastmetrics.results.display import Displayed, Section
from fastmetrics.results.intervals import Interval, warn_if_degenerate
from fastmetrics.uncertainty.methods import closed_forms
from fastmetrics.uncertainty.proportions import log_interval, predictive_value, proportion_interval

CELLS = ("tp", "fp", "tn", "fn")


@dataclass(frozen=True, repr=False)
class Confusion(Displayed, ThresholdMetrics[float]):
    """A 2x2 table. It unpacks as `tp, fp, tn, fn`, and has every threshold metric as an attribute."""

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
            count = read_number(getattr(self, name), name)
            if not 0 <= count < math.inf:
                raise InputError(f"{name} is {count}; a count must be finite and not negative.")
            object.__setattr__(self, name, count)
        if not any(self):
            raise InputError("tp, fp, tn and fn are all 0, so there are no rows; pass the counts of the table.")

    def __iter__(self) -> Iterator[float]:
        return iter((self.tp, self.fp, self.tn, self.fn))

    def interval(
        self, metric: str, method: str | None = None, *, confidence_level: float = 0.95, prevalence: float | None = None
    ) -> Interval:
        """Wilson's or the "exact" interval of a proportion, or the log interval of a ratio.

        With `prevalence`, PPV or NPV at that prevalence, with its logit interval.
        """
        found, level, cells = find(metric), read_fraction(confidence_level, "confidence_level"), tuple(self)
        if prevalence is not None and found.name not in ("ppv", "npv"):
            raise InputError(f"prevalence applies to 'ppv' and 'npv', not to {metric!r}; leave it out.")
        serving = ("logit",) if prevalence is not None else closed_forms(found) if found.formula else ()
        if not serving or any(isinstance(cell, float) for cell in cells):
            what = "weighted counts (pass whole counts as int)" if serving else metric
            raise InputError(f"A table gives no interval for {what}; use fm.interval on the rows, with 'bootstrap'.")
        check_choice("method", method := method or serving[0], serving)
        if prevalence is not None:
            estimate = predictive_value(found.name, cells, read_fraction(prevalence, "prevalence"), level)
            found = replace(found, needs=found.needs + BOTH_CLASSES)
        elif found.proportion is not None:
            hits, misses = found.proportion(*cells)
            estimate = proportion_interval(hits, misses, method, level)
        else:
            estimate = log_interval(found, cells, level)
        if found.undefined(*cells):
            estimate = estimate._replace(value=found.settle(0.0, cells, self.on_undefined, metric))
        warn_if_degenerate(metric, estimate.low, estimate.high)
        return Interval(*estimate, method, metric=metric, confidence_level=level, n_omitted=self.n_omitted)

    def to_dict(self) -> dict[str, Any]:
        """The four counts, and every threshold metric under each of its names."""
        return self._as_dict(quiet=False) | {"n_omitted": self.n_omitted}

    def _as_dict(self, quiet: bool) -> dict[str, Any]:
        values = dict(zip(CELLS, self))
        for name, metric in AT_THRESHOLD.items():
            value = self._quietly(metric) if quiet else self._metric(metric, name)
            values |= dict.fromkeys((name, *metric.aliases), value)
        return values

    def _quietly(self, metric: Metric) -> float:
        return float(metric(*self, on_undefined=self.on_undefined))

    def _metric(self, metric: Metric, name: str) -> float:
        return metric.settle(self._quietly(metric), tuple(self), self.on_undefined, name)

    def _table(self, title: str) -> Section:
        tp, fp, tn, fn = self
        rows = [
            ("actual positive", tp, fn, tp + fn),
            ("actual negative", fp, tn, fp + tn),
            ("total", tp + fp, fn + tn, tp + fp + tn + fn),
        ]
        return Section(title, ("", "predicted positive", "predicted negative", "total"), rows)

    def _sections(self, title: str = "Confusion matrix") -> list[Section]:
        rows = [
            (" = ".join((name, *metric.aliases)), "undefined" if metric.undefined(*self) else self._quietly(metric))
            for name, metric in AT_THRESHOLD.items()
        ]
        return [self._table(title), Section("", (), rows)]


@dataclass(frozen=True, repr=False)
class Cutpoint(Displayed):
    """The observed score at which a metric is best."""

    metric: str
    threshold: float
    value: float
    confusion: Confusion
    ties: tuple[float, ...]
    """Every equally good threshold, strictest first."""

    def to_dict(self) -> dict[str, Any]:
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
            *(cut.confusion._quietly(AT_THRESHOLD[name]) for name in shown),
        )
        for cut in cutpoints
    ]
    return Section("Best cut-point" + "s" * (len(rows) > 1), ("", "threshold", "value", *shown), rows)


def confusion_at(tp: Any, fp: Any, totals: Array, n_omitted: int, on_undefined: OnUndefined) -> Confusion:
    fn, tn = np.maximum(totals - (tp, fp), 0)  # weights summed in another order may pass their total by a rounding
    return Confusion(tp, fp, tn, fn, n_omitted=n_omitted, on_undefined=on_undefined)


def cutpoint_of(best: Counts, totals: Array, metric: Metric, n_omitted: int, on_undefined: OnUndefined) -> Cutpoint:
    confusion, ties = confusion_at(best.tp[0], best.fp[0], totals, n_omitted, on_undefined), best.thresholds.tolist()
    return Cutpoint(metric.name, ties[0], confusion._quietly(metric), confusion, tuple(ties))
