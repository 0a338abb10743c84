"""What `--method` means."""

from collections.abc import Iterable

from fastmetrics.api.studies import REPORTED, method_for
from fastmetrics.errors import InputError, check_choice
from fastmetrics.inputs.columns import Columns
from fastmetrics.metrics.spelling import MetricLike, read_metric, read_metrics
from fastmetrics.uncertainty.methods import METHODS


def read_method(method: str | None, robust_by_default: bool) -> str | None:
    """`None` is the library's default: the textbook's method for each classic metric."""
    if method is None:
        return "robust" if robust_by_default else None
    check_choice("--method", method, METHODS)
    return method


def refuse_if_unused(
    method: str | None, columns: Columns, also: Iterable[MetricLike] = (), compares_aucs: bool = False
) -> None:
    """A method must serve one of the usual intervals, one of those in `also`, or the comparison."""
    used = {method_for(method, metric, columns) for metric in read_metrics((*also, *REPORTED)).values()}
    if compares_aucs:
        used.add(method_for(method, read_metric("roc_auc"), columns, paired=True))
    if method not in used:
        is_counted = columns.clusters is None and not columns.is_weighted
        obstacle = "" if is_counted else " with --weight or --cluster"
        raise InputError(f"--method {method} gives none of these intervals{obstacle}; use robust, bootstrap or bca.")
