"""Many small evaluations at once: per group of rows, or per column of scores."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics import threads
from fastmetrics.errors import InputError, check_choice
from fastmetrics.inputs.columns import Columns, NanPolicy, missing_error, read_columns
from fastmetrics.inputs.groups import group_codes
from fastmetrics.inputs.matrices import flatten, read_matrix
from fastmetrics.inputs.scores import Direction, read_number, read_scores
from fastmetrics.kernels.compiler import Array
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


def by_column(
    y_true: Any,
    matrix_or_table: Any,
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
    """`by_group`'s table with a row per score column, in order. A missing score is omitted from its own column."""
    check_on_undefined(on_undefined)
    names, threshold, matrix = (
        names_in(metrics),
        read_number(threshold, "threshold"),
        read_matrix(matrix_or_table, data),
    )
    # Row numbers stand in for the scores, and so tell which rows are kept.
    rows = read_columns(y_true, np.arange(matrix.rows), data, pos_label, direction, sample_weight, nan_policy)

    def screen(batch: Any) -> tuple[dict[str, Array], Array, Array]:
        """The figures of the columns that have rows, which those are, and each column's missing scores."""
        vector = flatten(batch)
        missing = np.zeros(len(vector.values), bool) if vector.missing is None else vector.missing
        missing = missing.reshape(-1, matrix.rows)
        column, row = np.nonzero(~missing[:, rows.scores])
        if not len(row):
            return {}, np.zeros(len(missing), bool), missing
        filled = np.bincount(column, minlength=len(missing)) > 0
        scores, scale = read_scores(vector, direction)
        cells = rows.take(row)
        cells = cells._replace(scores=scores[column * matrix.rows + cells.scores], scale=scale)
        return figures_of(Groups(cells, (filled.cumsum() - 1)[column], threshold), names), filled, missing

    parts, filled, missing = zip(*threads.run(screen, matrix.batches))
    gaps, has_rows = np.concatenate([each.sum(axis=1) for each in missing]), np.concatenate(filled)
    if nan_policy == "raise" and gaps.any():
        first = int(np.flatnonzero(gaps)[0])
        raise missing_error(
            f"column {matrix.names[first]!r}", gaps[first], int(np.concatenate(missing)[first].argmax())
        )
    if not has_rows.any():
        raise InputError("There are no rows left: every score is missing. Check the columns.")
    figures = {}
    for name in ("n_pos", "n_neg", *names):
        values = np.concatenate([part[name] for part in parts if part])
        figures[name] = np.full(len(has_rows), np.nan if name in names else 0, values.dtype)
        figures[name][has_rows] = values
    return group_table(matrix.names, figures, rows.n_omitted, on_undefined)
