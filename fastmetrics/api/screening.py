"""Many score columns against the same labels. Each column is treated as a group."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastmetrics import threads
from fastmetrics.api.groups import DEFAULT_METRICS
from fastmetrics.errors import InputError
from fastmetrics.inputs.columns import Columns, NanPolicy, missing_error, read_columns
from fastmetrics.inputs.matrices import flatten, read_matrix
from fastmetrics.inputs.scores import Direction, read_number, read_scores
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.catalog import names_in
from fastmetrics.metrics.definition import OnUndefined, check_on_undefined
from fastmetrics.metrics.grouped import Groups
from fastmetrics.results.group_tables import figures_of, group_table

if TYPE_CHECKING:
    import pyarrow as pa


class Screened(NamedTuple):
    """A batch of columns."""

    figures: dict[str, Array]
    """Of the columns that have rows."""
    has_rows: Array
    missing: Array
    """A row of flags per column."""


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
    names, threshold = names_in(metrics), read_number(threshold, "threshold")
    matrix = read_matrix(matrix_or_table, data)
    # Row numbers stand in for the scores, and so tell which rows are kept.
    rows = read_columns(y_true, np.arange(matrix.rows), data, pos_label, direction, sample_weight, nan_policy)
    parts = threads.run(partial(_screen, rows, matrix.rows, names, threshold), matrix.batches)
    if nan_policy == "raise" and any(part.missing.any() for part in parts):
        missing = np.concatenate([part.missing for part in parts])
        first = int(missing.any(axis=1).argmax())
        raise missing_error(f"column {matrix.names[first]!r}", missing[first].sum(), int(missing[first].argmax()))
    return group_table(matrix.names, _joined(parts, names), rows.n_omitted, on_undefined)


def _screen(rows: Columns, length: int, names: list[str], threshold: float, batch: Any) -> Screened:
    vector = flatten(batch)
    missing = (np.zeros(len(vector.values), bool) if vector.missing is None else vector.missing).reshape(-1, length)
    column, row = np.nonzero(~missing[:, rows.scores])
    has_rows = np.bincount(column, minlength=len(missing)) > 0
    if not len(row):
        return Screened({}, has_rows, missing)
    (scores, scale), cells = read_scores(vector, rows.scale.direction), rows.take(row)
    cells = cells._replace(scores=scores[column * length + cells.scores], scale=scale)
    return Screened(figures_of(Groups(cells, (has_rows.cumsum() - 1)[column], threshold), names), has_rows, missing)


def _joined(parts: list[Screened], names: list[str]) -> dict[str, Array]:
    """A column without rows has counts of 0 and metrics of NaN."""
    has_rows, figures = np.concatenate([part.has_rows for part in parts]), {}
    if not has_rows.any():
        raise InputError("There are no rows left: every score is missing. Check the columns.")
    for name in ("n_pos", "n_neg", *names):
        values = np.concatenate([part.figures[name] for part in parts if part.figures])
        figures[name] = np.full(len(has_rows), np.nan if name in names else 0, values.dtype)
        figures[name][has_rows] = values
    return figures
