"""Which method serves which metric."""

from fastmetrics.errors import InputError, check_choice
from fastmetrics.inputs.columns import Columns
from fastmetrics.metrics.catalog import ROC_AUC
from fastmetrics.metrics.definition import Metric

RESAMPLING = ("bootstrap", "bca")
METHODS = ("delong", "wilson", "exact", "log", "mcnemar", *RESAMPLING)
PAIRED_PROPORTIONS = ("accuracy", "sensitivity", "specificity")


def closed_forms(metric: Metric, paired: bool = False) -> tuple[str, ...]:
    if metric is ROC_AUC:
        return ("delong",)
    if paired:
        return ("mcnemar",) if metric.name in PAIRED_PROPORTIONS else ()
    return ("wilson", "exact") if metric.proportion else ("log",) if metric.ratio else ()


def choose_method(method: str | None, metric: Metric, columns: Columns, paired: bool = False) -> str:
    check_choice("method", method, (None, *METHODS))
    obstacle = " with weights" if columns.weights is not None else " with clusters" if columns.groups else ""
    serving = RESAMPLING if obstacle else closed_forms(metric, paired) + RESAMPLING
    if method is not None and method not in serving:
        job = f"compare models by {metric.name}" if paired else f"give an interval for {metric.name}"
        raise InputError(f"method {method!r} cannot {job}{obstacle}; use {' or '.join(map(repr, serving))}.")
    return method or serving[0]
