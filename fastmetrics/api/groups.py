"""Many small evaluations at once, one per group of rows."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics.errors import check_choice
from fastmetrics.inputs.columns import Columns, NanPolicy, read_columns
from fastmetrics.inputs.groups import group_codes
from fastmetrics.inputs.scores import Direction, read_number
from fastmetrics.metrics.catalog import ROC_AUC, names_in
from fastmetrics.metrics.definition import OnUndefined, check_on_undefined, settle_undefined
from fastmetrics.metrics.grouped import Groups
from fastmetrics.results.group_tables import figures_of, group_table

if TYPE_CHECKING:
    import pyarrow as pa

DEFAULT_METRICS = ("roc_auc", "average_precision")


def by_group(
    y_true: Any,
    y_score: Any,
    groups: Any,
    metrics: str | Iterable[str] = DEFAULT_METRICS,
    threshold: float = 0.5,
    *,
    data: Any = None,
    pos_label: Any = None,
    direction: Direction = "higher",
    sample_weight: Any = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> "pa.Table":
    """group, n_pos, n_neg and a column per metric, sorted by group. An undefined value is NaN."""
    check_on_undefined(on_undefined)
    names, threshold = names_in(metrics), read_number(threshold, "threshold")
    columns = read_columns(y_true, y_score, data, pos_label, direction, sample_weight, nan_policy, ("groups", groups))
    return table_of_columns(columns, names, threshold, on_undefined)


def table_of_columns(columns: Columns, names: list[str], threshold: float, on_undefined: OnUndefined) -> "pa.Table":
    assert columns.groups is not None
    codes, keys = group_codes(columns.groups)
    return group_table(keys, figures_of(Groups(columns, codes, threshold), names), columns.n_omitted, on_undefined)


def group_auc(
    y_true: Any,
    y_score: Any,
    groups: Any,
    weighting: str = "rows",
    *,
    data: Any = None,
    pos_label: Any = None,
    direction: Direction = "higher",
    sample_weight: Any = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> float:
    """The mean AUC of the groups that hold both classes, weighted by their "rows" or "positives", or "uniform"."""
    check_on_undefined(on_undefined)
    check_choice("weighting", weighting, ("rows", "positives", "uniform"))
    columns = read_columns(y_true, y_score, data, pos_label, direction, sample_weight, nan_policy, ("groups", groups))
    assert columns.groups is not None
    grouped = Groups(columns, group_codes(columns.groups)[0], 0)
    aucs = grouped.values(ROC_AUC)
    positives, negatives = grouped.totals[~np.isnan(aucs)].T
    if not len(positives):
        return settle_undefined("group_auc is undefined because no group holds both classes", 0.5, on_undefined)
    weights = {"rows": positives + negatives, "positives": positives, "uniform": None}[weighting]
    return float(np.average(aucs[~np.isnan(aucs)], weights=weights))
