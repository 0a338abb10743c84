"""A file's weights and frequencies: their checks, and the rows that they make absent."""

from typing import Any

import numpy as np
import pyarrow as pa

from fastmetrics.data.vectors import Vector
from fastmetrics.data.weights import are_no_counts
from fastmetrics.files.source import CellError
from fastmetrics.kernels.compiler import Array


def check_weights(weights: Vector) -> None:
    bad = (weights.values < 0) | (weights.values == np.inf)
    if weights.missing is not None:
        bad &= ~weights.missing
    if bad.any():
        row = int(bad.argmax())
        raise CellError(row, weights.values[row].item(), "is no weight; it must be finite and not negative")


def check_frequencies(frequencies: Vector) -> None:
    bad = are_no_counts(frequencies.values)
    if frequencies.missing is not None:
        bad &= ~frequencies.missing
    if bad.any():
        row = int(bad.argmax())
        raise CellError(row, frequencies.values[row].item(), "is no count; it must be a whole number from 0 up")


def absent_rows(weighing: list[Vector], ignored: Array | None) -> Array | None:
    """The rows that are ignored or whose weight or frequency is zero, if there are any."""
    zeros = [each.values == 0 if each.missing is None else (each.values == 0) & ~each.missing for each in weighing]
    absent = np.logical_or.reduce(zeros if ignored is None else [*zeros, ignored])
    return absent if absent.any() else None


def emptied(cells: Any, rows: Array) -> Any:
    """The column with nulls in these rows, so that nothing in them is judged and the others keep their numbers."""
    if pa.types.is_string_view(cells.type):  # which Arrow cannot pick from
        cells = cells.cast(pa.large_string())
    return cells.take(pa.array(np.arange(len(rows)), mask=rows))
