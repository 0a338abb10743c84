"""Which method serves which metric."""

from fastmetrics.errors import InputError, check_choice
from fastmetrics.inputs.columns import Columns
from fastmetrics.metrics.metric import Metric

RESAMPLING = ("bootstrap", "bca")
METHODS = ("delong", "wilson", "exact", "log", "logit", "mcnemar", *RESAMPLING)


def choose_method(method: str | None, metric: Metric, columns: Columns, paired: bool = False) -> str:
    check_choice("method", method, (None, *METHODS))
    obstacle = _obstacle_to_closed_forms(columns)
    closed_forms = metric.paired_closed_forms if paired else metric.closed_forms
    serving = RESAMPLING if obstacle else closed_forms + RESAMPLING
    if method is not None and method not in serving:
        job = f"compare models by {metric.key}" if paired else f"give an interval for {metric.key}"
        raise InputError(f"method {method!r} cannot {job}{obstacle}; use {' or '.join(map(repr, serving))}.")
    return method or serving[0]


def choose_resampling(method: str | None) -> str:
    """An average over a matrix has no closed form."""
    check_choice("For an average, method", method, (None, *RESAMPLING))
    return method or RESAMPLING[0]


def _obstacle_to_closed_forms(columns: Columns) -> str:
    if columns.weights is not None:
        return " with weights"
    return "" if columns.clusters is None else " with clusters"
