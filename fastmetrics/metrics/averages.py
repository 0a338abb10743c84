"""One number for many curves: the labels of a matrix, its classes, or its rows."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from fastmetrics.engine.arithmetic import share
from fastmetrics.errors import InputError, UndefinedMetricWarning, warn
from fastmetrics.metrics.metric import Metric, Reading, read_all
from fastmetrics.metrics.multiclass import MulticlassForm
from fastmetrics.metrics.undefined import settle_undefined
from fastmetrics.samples.grouped import Grouped
from fastmetrics.samples.sample import Sample
from fastmetrics.typing import Array, OnUndefined


class Terms(NamedTuple):
    """What each curve brings to a mean."""

    values: Array
    weights: Array
    is_undefined: Array
    is_left_out: Array


class Averaging(NamedTuple):
    """Works in two steps, so that the curves may come in batches: `parts` of each batch, then `combine` of them all."""

    weighting: Literal["uniform", "positives", "rows"]
    curves: Literal["labels", "classes", "rows", "groups"]
    on_undefined: OnUndefined
    judged: Array | None = None
    """Which curves take part in a mean, if not all."""
    counts_absent: bool = False
    """Whether a class counts although no row holds it or is called it, as one that the user named does."""

    def parts(self, sample: Sample, metrics: Mapping[str, Metric]) -> dict[str, Array]:
        """For each metric, a few rows of numbers with an entry per curve."""
        readings = read_all(sample, {key: metric for key, metric in metrics.items() if not self.form_of(metric)})
        parts = {}
        for key, metric in metrics.items():
            if form := self.form_of(metric):
                metric.check_scores(sample)
                parts[key] = form.parts(sample)
            else:
                parts[key] = self.parts_of(metric, readings[key], sample)
        return parts

    def form_of(self, metric: Metric) -> MulticlassForm | None:
        return metric.over_classes if self.curves == "classes" else None

    def terms(self, parts: Array) -> Terms:
        terms = Terms(*parts)
        if self.judged is None:
            return terms
        return terms._replace(is_left_out=np.logical_or(terms.is_left_out, ~self.judged))

    def combine(self, metric: Metric, parts: Any) -> Array:
        """The curves lie along the last axis. NaN where none is left."""
        if form := self.form_of(metric):
            return form.combine(parts)
        terms = self.terms(parts)
        weights = np.where(terms.is_left_out, 0, terms.weights)
        shares = share(weights, weights.sum(axis=-1, keepdims=True))
        mean = (shares * np.where(shares > 0, terms.values, 0)).sum(axis=-1)
        return np.where(weights.any(axis=-1), mean, np.nan)

    def settled(self, metric: Metric, parts: Array) -> float:
        """`combine` for one evaluation, with the user's rule for the curves on which the metric is undefined."""
        value = float(self.combine(metric, parts))
        if form := self.form_of(metric):
            return settled_over_classes(metric, value, form.conventional, self.on_undefined)
        terms = Terms(*(parts if self.judged is None else parts[:, self.judged]))
        if np.isnan(value):
            problem = f"{metric.key} is undefined for all {len(terms.values):,} {self.curves}"
            if metric.is_auc and self.curves == "groups":
                problem += ": no group holds both classes"
            return settle_undefined(problem, float(terms.values.mean()), self.on_undefined)
        if terms.is_undefined.any():
            self._report(metric, terms)
        return value

    def parts_of(self, metric: Metric, reading: Reading, sample: Sample) -> Array:
        """At a fixed threshold, an undefined value takes part with its conventional one, as in scikit-learn."""
        if metric.is_of_queries and self.weighting == "uniform" and isinstance(sample, Grouped):
            return np.array(Terms(reading.values, sample.queries.weights, reading.is_undefined, reading.is_undefined))
        positives, negatives = sample.totals().T  # NumPy is slow along an axis of two
        rows = positives + negatives
        has_no_value = np.isnan(reading.values) | (rows == 0)
        is_undefined = reading.is_undefined | has_no_value
        if metric.ranks_the_classes:
            is_undefined |= (positives == 0) | (negatives == 0)
        keeps_conventional = metric.is_at_fixed_threshold and self.on_undefined != "nan" and self.curves != "groups"
        is_left_out = has_no_value if keeps_conventional else is_undefined
        if self.curves == "classes" and metric.uses_call_threshold and not self.counts_absent:
            is_absent = (positives == 0) & (sample.cells().called == 0)  # scikit-learn never sees such a class
            is_undefined, is_left_out = is_undefined & ~is_absent, is_left_out | is_absent
        weights = {"uniform": np.ones(sample.size), "positives": positives, "rows": rows}
        return np.array(Terms(reading.values, weights[self.weighting], is_undefined, is_left_out), float)

    def _report(self, metric: Metric, terms: Terms) -> None:
        undefined = terms.is_undefined > 0
        some = f"{np.count_nonzero(undefined):,} of {len(undefined):,} {self.curves}"
        reason = ", which hold one class only or no rows" if metric.ranks_the_classes else ""
        problem = f"{metric.key} is undefined for {some}{reason}"
        if self.on_undefined == "raise":
            raise InputError(f"{problem}. Drop them, or pass on_undefined='warn' or 'nan'.")
        if self.on_undefined == "nan":
            return
        if terms.is_left_out[undefined].all():
            warn(f"{problem}; they are left out of the average.", UndefinedMetricWarning)
        else:
            advice = "on_undefined='nan' leaves them out."
            warn(f"{problem}; the average takes their conventional value. {advice}", UndefinedMetricWarning)


def settled_over_classes(metric: Metric, value: float, conventional: float, on_undefined: OnUndefined) -> float:
    """For a metric that has a meaning of its own over several classes."""
    if not np.isnan(value):
        return value
    problem = f"{metric.key} is undefined because all labels or all predictions are one class"
    return settle_undefined(problem, conventional, on_undefined)
