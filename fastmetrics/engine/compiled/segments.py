"""Loops over *segments*: runs of rows that each make a curve, such as the columns of a matrix put end to end."""

import numpy as np
from numpy import uint64

from fastmetrics.engine.compiled.compiler import Out, kernel
from fastmetrics.engine.compiled.hints import prefetch
from fastmetrics.typing import Array

TILE = 8  # rows read at a time: a constant, so that their loop is unrolled, and few enough for the registers
ROWS_AHEAD = 16


def gather_columns(array: Array, columns: slice) -> Array:
    out = np.empty((columns.stop - columns.start, len(array)), array.dtype)
    _gather_columns(array.reshape(-1), array.shape[1], columns.start, out)
    return out


@kernel
def _gather_columns(cells: Array, width: int, first: int, out: Out) -> None:
    """Copy the columns from `first` on of a row-major matrix, given flat, into the rows of `out`.

    NumPy's transposed copy takes several times as long, since the processor does not fetch ahead across long rows.
    """
    columns, rows = uint64(out.shape[0]), uint64(out.shape[1])
    stride = uint64(width)
    per_line = uint64(64 // cells.itemsize)
    tiled_rows = rows - rows % uint64(TILE)
    for top in range(uint64(0), tiled_rows, uint64(TILE)):
        corner = uint64(top) * stride + uint64(first)
        for row in range(TILE):
            ahead = corner + uint64(row + ROWS_AHEAD) * stride
            for column in range(uint64(0), columns, per_line):
                prefetch(cells, ahead + uint64(column))
            prefetch(cells, ahead + columns - uint64(1))
        for column in range(columns):
            for row in range(TILE):
                out[uint64(column), uint64(top) + uint64(row)] = cells[corner + uint64(column) + uint64(row) * stride]
    for row in range(tiled_rows, rows):
        for column in range(columns):
            out[uint64(column), uint64(row)] = cells[uint64(row) * stride + uint64(first) + uint64(column)]


@kernel
def count_cells(calls: Array, labels: Array, weights: Array | None, offsets: Array, cells: Out) -> None:
    count = cells.dtype.type
    for segment in range(len(offsets) - 1):
        tp = fp = tn = fn = count(0)
        for i in range(uint64(offsets[segment]), uint64(offsets[segment + 1])):
            weight = count(1) if weights is None else weights[i]
            positive = weight * count(labels[i])
            negative = weight - positive
            hit = positive * count(calls[i])
            false_alarm = negative * count(calls[i])
            tp += hit
            fp += false_alarm
            tn += negative - false_alarm
            fn += positive - hit
        cells[0, segment] = tp
        cells[1, segment] = fp
        cells[2, segment] = tn
        cells[3, segment] = fn
