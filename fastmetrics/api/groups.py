"""Many small evaluations at once, one per group of rows."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import group_codes, group_numbers
from fastmetrics.data.images import cluster_or_images
from fastmetrics.data.keys import read_grouped
from fastmetrics.data.thresholds import threshold_for
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, check_choice, check_on_undefined
from fastmetrics.inference.bootstrap import Plan, read_plan
from fastmetrics.inference.estimation import estimate_groups
from fastmetrics.inference.shortfalls import warn_if_counts
from fastmetrics.metrics.families.areas import RocAuc
from fastmetrics.metrics.metric import Metric, needing_threshold
from fastmetrics.metrics.spelling import MetricLike, read_metrics
from fastmetrics.metrics.undefined import settle_undefined
from fastmetrics.results.group_tables import figures_of, group_table, with_intervals
from fastmetrics.samples.grouped import Grouped, NumberedGroups
from fastmetrics.typing import (
    Column,
    Direction,
    IntervalMethod,
    Label,
    NanPolicy,
    OnUndefined,
    Seed,
    Table,
    Threshold,
)

if TYPE_CHECKING:
    import pyarrow as pa

DEFAULT_METRICS = ("roc_auc", "average_precision")


@with_shared_parameters
def by_group(
    y_true: Column,
    y_score: Column,
    groups: Column | Table,
    metrics: MetricLike | Iterable[MetricLike] = DEFAULT_METRICS,
    threshold: Threshold | None = None,
    *,
    intervals: bool = False,
    method: IntervalMethod | None = None,
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = None,
    progress: bool | None = None,
    frequency: Column | None = None,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> "pa.Table":
    """Metrics for each group of rows.

    Parameters
    ----------
    {rows}
    groups : array-like, column name, list, dict or table
        A key per row. For several keys, a list of column names or arrays, or a dict or table of arrays. A list as
        long as `y_true` always holds one key per row.
    metrics : str or iterable of str, default ("roc_auc", "average_precision")
        Any metrics. One that chooses a cut-point, such as ``"f1@best"``, chooses it within each group.
    {threshold}
    intervals : bool, default False
        Whether each metric gets the columns `<metric>_low` and `<metric>_high`. They are NaN where a method needs two
        rows (or clusters) of each class and the group lacks them.
    method : str, default "robust"
        As for `interval`. Closed forms serve all groups at once. A bootstrap resamples each group by itself.
    {resampling}
    {data}
    {pos_label}
    {direction}
    {from_logits}
    {sample_weight}
    {frequency}
    nan_policy : {"raise", "omit"}, default "raise"
        Whether a row with a missing value or key is an error, or is left out.
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        An undefined value is NaN in the table, or an error under "raise".

    Returns
    -------
    pyarrow.Table
        `group` (or a column for each of several keys), `n_pos`, `n_neg` and a column per metric, sorted by the keys.
        A chosen cut-point is in the column `<metric>_threshold`. The metadata holds `n_omitted`, and with intervals
        their `confidence_level` and each `<metric>_method`.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> data = {"y": [1, 0, 1, 0], "s": [0.9, 0.2, 0.3, 0.6], "site": ["a", "a", "a", "a"], "week": [1, 1, 2, 2]}
    >>> fm.by_group("y", "s", ["site", "week"], "roc_auc", data=data).to_pydict()
    {'site': ['a', 'a'], 'week': [1, 2], 'n_pos': [1, 1], 'n_neg': [1, 1], 'roc_auc': [1.0, 0.0]}
    """
    check_on_undefined(on_undefined)
    wanted = read_metrics(metrics)
    plan = read_plan(confidence_level, n_resamples, stratified, rng, progress)
    if intervals:
        cluster = cluster_or_images(cluster, y_true, data)
    else:
        _refuse_options_of_intervals(method, cluster, plan)
    columns = read_grouped(
        y_true,
        y_score,
        groups,
        data,
        pos_label,
        direction,
        sample_weight,
        nan_policy,
        cluster,
        frequency,
        from_logits=from_logits,
    )
    threshold = threshold_for(columns, threshold, needing_threshold(wanted))
    if intervals:
        return table_with_intervals(columns, wanted, threshold, method, plan, on_undefined)
    return table_of_columns(columns, wanted, threshold, on_undefined)


def _refuse_options_of_intervals(method: str | None, cluster: object, plan: Plan) -> None:
    is_given = {
        "method": method is not None,
        "cluster": cluster is not None,
        "confidence_level": plan.level != 0.95,
        "n_resamples": plan.n_resamples not in (None, 2000),
        "stratified": plan.stratified,
    }
    for option in is_given:
        if is_given[option]:
            raise InputError(f"{option} is an option of the intervals; pass intervals=True with it.")


def table_with_intervals(
    columns: Columns,
    metrics: Mapping[str, Metric],
    threshold: float,
    method: str | None,
    plan: Plan,
    on_undefined: OnUndefined,
) -> "pa.Table":
    assert columns.groups is not None
    codes, keys = group_codes(columns.groups)
    sample = NumberedGroups(columns, codes, len(keys), threshold)
    figures = figures_of(sample, metrics)
    estimates = estimate_groups(sample, metrics, method, plan)
    warn_if_counts(columns)
    table = group_table(keys, with_intervals(figures, estimates), columns.n_omitted, on_undefined)
    methods = {f"{key}_method": ", ".join(sorted(set(found.methods))) for key, found in estimates.items()}
    return table.replace_schema_metadata({**table.schema.metadata, "confidence_level": str(plan.level), **methods})


def table_of_columns(
    columns: Columns, metrics: Mapping[str, Metric], threshold: float, on_undefined: OnUndefined
) -> "pa.Table":
    assert columns.groups is not None
    codes, keys = group_codes(columns.groups)
    figures = figures_of(Grouped(columns, codes, len(keys), threshold), metrics)
    return group_table(keys, figures, columns.n_omitted, on_undefined)


@with_shared_parameters
def group_auc(
    y_true: Column,
    y_score: Column,
    groups: Column | Table,
    weighting: Literal["rows", "positives", "uniform"] = "rows",
    *,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> float:
    """The mean AUC of the groups that hold both classes.

    Parameters
    ----------
    {rows}
    groups : array-like, column name, list, dict or table
        One key or several, as for `by_group`.
    weighting : {"rows", "positives", "uniform"}, default "rows"
        What each group's AUC is weighted by.
    {data}
    {pos_label}
    {direction}
    {from_logits}
    {sample_weight}
    {frequency}
    nan_policy : {"raise", "omit"}, default "raise"
        Whether a row with a missing value or key is an error, or is left out.
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        What happens if no group holds both classes.

    Returns
    -------
    float
        The weighted mean.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.group_auc([1, 0, 1, 0], [0.9, 0.2, 0.3, 0.6], ["a", "a", "b", "b"])
    0.5
    """
    check_on_undefined(on_undefined)
    check_choice("weighting", weighting, ("rows", "positives", "uniform"))
    columns = read_grouped(
        y_true,
        y_score,
        groups,
        data,
        pos_label,
        direction,
        sample_weight,
        nan_policy,
        frequency=frequency,
        from_logits=from_logits,
    )
    assert columns.groups is not None
    grouped = Grouped(columns, *group_numbers(columns.groups))
    aucs = RocAuc().read(grouped).or_nan()
    has_both_classes = ~np.isnan(aucs)
    if not has_both_classes.any():
        return settle_undefined("group_auc is undefined because no group holds both classes", 0.5, on_undefined)
    positives, negatives = grouped.totals()[has_both_classes].T
    weights = {"rows": positives + negatives, "positives": positives, "uniform": None}
    return float(np.average(aucs[has_both_classes], weights=weights[weighting]))
