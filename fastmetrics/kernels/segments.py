"""Loops over *segments*: runs of rows that each make a curve, such as the columns of a matrix put end to end."""

from numpy import uint64

from fastmetrics.kernels.compiler import Array, Out, kernel, prefetch

TILE = uint64(16)  # rows read at a time, so that each column's writes fill whole cache lines
ROWS_AHEAD = uint64(32)


@kernel
def gather_columns(cells: Array, width: int, first: int, out: Out) -> None:
    """Copy the columns from `first` on of a row-major matrix, given flat, into the rows of `out`.

    NumPy's transposed copy takes several times as long, since the processor does not fetch ahead across long rows.
    """
    columns, rows = uint64(out.shape[0]), uint64(out.shape[1])
    stride = uint64(width)
    per_line = uint64(64 // cells.itemsize)
    for top in range(uint64(0), rows, TILE):
        bottom = top + TILE if top + TILE < rows else rows
        for row in range(top, bottom):
            ahead = (uint64(row) + ROWS_AHEAD) * stride + uint64(first)
            for column in range(uint64(0), columns + per_line - uint64(1), per_line):
                prefetch(cells, ahead + uint64(column))
        for column in range(columns):
            at = uint64(top) * stride + uint64(first) + uint64(column)
            for row in range(top, bottom):
                out[uint64(column), uint64(row)] = cells[at]
                at += stride


@kernel
def count_cells(calls: Array, labels: Array, weights: Array | None, offsets: Array, cells: Out) -> None:
    """TP, FP, TN and FN of each segment, in the rows of `cells`."""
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
