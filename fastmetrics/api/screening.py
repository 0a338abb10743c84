"""Many score columns against the same labels. Each column is treated as a group."""

from collections.abc import Iterable
from functools import partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastmetrics import threads
from fastmetrics.api.groups import DEFAULT_METRICS
from fastmetrics.errors import InputError
from fastmetrics.inputs.columns import Columns, NanPolicy, missing_error, read_columns
from fastmetrics.inputs.matrices import flatten, read_matrix
from fastmetrics.inputs.predictions import misread_labels, warn_of_labels
from fastmetrics.inputs.scores import Direction, read_number, read_scores
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.catalog import find, names_in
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
    misread: list[list[Any]]
    """For each column, its distinct scores if they are predicted labels that the threshold mistakes."""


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
    rows = read_columns(y_true, matrix.row_numbers(), data, pos_label, direction, sample_weight, nan_policy)
    uses_threshold = any(find(name).formula is not None for name in names)
    screen = partial(_screen, rows, matrix.rows, names, threshold, pos_label if uses_threshold else None)
    parts = threads.run(screen, matrix.batches)
    if nan_policy == "raise" and any(part.missing.any() for part in parts):
        missing = np.concatenate([part.missing for part in parts])
        first = int(missing.any(axis=1).argmax())
        raise missing_error(f"column {matrix.names[first]!r}", missing[first].sum(), int(missing[first].argmax()))
    for name, labels in zip(matrix.names, chain.from_iterable(part.misread for part in parts)):
        if labels:
            warn_of_labels(labels, threshold, pos_label, f"column {name!r}")
            break
    return group_table(matrix.names, _joined(parts, names), rows.n_omitted, on_undefined)


def _screen(rows: Columns, length: int, names: list[str], threshold: float, pos_label: Any, batch: Any) -> Screened:
    """With a `pos_label`, it also looks for columns of predicted labels."""
    vector = flatten(batch)
    missing = np.zeros(len(vector.values), bool).reshape(-1, length)
    if vector.missing is not None:  # a gap in a row of weight zero is no gap
        missing[:, rows.scores] = vector.missing.reshape(-1, length)[:, rows.scores]
    column, row = np.nonzero(~missing[:, rows.scores])
    sizes = np.bincount(column, minlength=len(missing))
    has_rows = sizes > 0
    misread: list[list[Any]] = [[]] * len(sizes)
    if not len(row):
        return Screened({}, has_rows, missing, misread)
    scores, scale = read_scores(vector, rows.scale.direction)
    cells = rows.take(row)
    cells = cells._replace(scores=scores[column * length + cells.scores], scale=scale)
    if pos_label is not None:
        each_column = (cells.take(slice(start, stop)) for start, stop in pairwise([0, *sizes.cumsum()]))
        misread = [misread_labels(each, threshold, pos_label) for each in each_column]
    figures = figures_of(Groups(cells, (has_rows.cumsum() - 1)[column], threshold), names)
    return Screened(figures, has_rows, missing, misread)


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
