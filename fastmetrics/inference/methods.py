"""Which method serves which metric."""

from collections.abc import Collection

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.errors import InputError, Option, check_choice
from fastmetrics.inference.evidence import Evidence
from fastmetrics.metrics.families.calibrations import Coefficient, ObservedOverExpected
from fastmetrics.metrics.metric import Metric
from fastmetrics.typing import Array

WALD = "wald"
WITH_WALD_INTERVAL = (ObservedOverExpected, Coefficient)
INFLUENCE = "influence"
ROBUST_BOOTSTRAP = "robust_bootstrap"
CLASSIC_RESAMPLING = ("bootstrap", "bca")
RESAMPLING = (*CLASSIC_RESAMPLING, ROBUST_BOOTSTRAP)
FAMILIES = ("robust", "classic")
"""Each picks a method for any metric: the one that holds best in small samples, or the one that R gives."""
FOR_ANY_METRIC = (INFLUENCE, *CLASSIC_RESAMPLING)
METHODS = (*FAMILIES, "delong", "delong_t", "wilson", "exact", "log", "logit", "score", "mcnemar", *FOR_ANY_METRIC)
SMALL_SAMPLE = 50
"""With fewer people in the smaller class, resamples hold better than influence values."""
CHEAP_ROWS = 100_000
CHEAP_SLICES = 100
"""Up to so many rows in all, and so many small slices, resampling those takes about a second."""


def is_robust(method: str | None) -> bool:
    """Whether the user asks for the robust method, which is the default everywhere."""
    return method in (None, "robust")


def choose_method(method: str | None, metric: Metric, columns: Columns, paired: bool = False) -> str:
    check_choice("method", method, (None, *METHODS))
    obstacle = _obstacle_to_counting(columns)
    closed_forms = metric.paired_closed_forms if paired else metric.closed_forms
    robust_form = metric.paired_robust_form if paired else metric.robust_form
    if method in (None, *FAMILIES) and isinstance(metric, WITH_WALD_INTERVAL) and not paired:
        return WALD
    if method == "classic":
        return closed_forms[0] if closed_forms and not obstacle else "bootstrap"
    if is_robust(method):
        return _robust_method(metric, robust_form, is_counted=not obstacle)

    named = [form for form in (*closed_forms, robust_form) if form is not None]
    if obstacle and not metric.is_auc:
        named = []
    serving = dict.fromkeys((*named, *CLASSIC_RESAMPLING, INFLUENCE, *FAMILIES))
    if method not in serving:
        job = f"compare models by {metric.key}" if paired else f"give an interval for {metric.key}"
        raise InputError(_named(method), f" cannot {job}{obstacle}; use {' or '.join(map(repr, serving))}.")
    return method


def serves(method: str | None, metric: Metric, columns: Columns, paired: bool = False) -> bool:
    try:
        choose_method(method, metric, columns, paired)
    except InputError:
        return False
    return True


def refuse_if_unused(method: str | None, columns: Columns, metrics: Collection[Metric]) -> None:
    """A method must serve one of these metrics."""
    if not any(serves(method, metric, columns) for metric in metrics):
        is_counted = columns.clusters is None and not columns.is_weighted
        obstacle = "" if is_counted else " with weights or clusters"
        raise InputError(
            _named(method), f" gives none of these intervals{obstacle}; use robust, classic, bootstrap or bca."
        )


def _named(method: str | None) -> Option:
    return Option("method", method, f"method {method!r}")


def _robust_method(metric: Metric, robust_form: str | None, is_counted: bool) -> str:
    if robust_form and (is_counted or metric.is_auc):
        return robust_form
    on_effective_counts = {"wilson": "effective_wilson", "mcnemar": "effective_tango"}
    return on_effective_counts.get(robust_form or "", INFLUENCE)


def choose_for_average(method: str | None) -> str:
    """An average has no closed form."""
    check_choice("For an average, method", method, (None, *FAMILIES, *FOR_ANY_METRIC))
    if method is None or is_robust(method):
        return INFLUENCE
    return "bootstrap" if method == "classic" else method


def is_cheap_and_small(evidence: Evidence, has_variance: Array, rows: int) -> Array:
    """The slices that the robust method resamples although the metric has a derivative."""
    is_small = has_variance & (evidence.cases < SMALL_SAMPLE)
    return np.asarray(is_small & (rows <= CHEAP_ROWS and np.count_nonzero(is_small) <= CHEAP_SLICES))


def _obstacle_to_counting(columns: Columns) -> str:
    if columns.is_weighted:
        return " with weights"
    return "" if columns.clusters is None else " with clusters"
