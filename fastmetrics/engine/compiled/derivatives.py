"""The derivative of average precision by each row's weight, which `samples/derivatives.py` defines."""

from typing import Any

import numpy as np
from numpy import uint64

from fastmetrics import threads
from fastmetrics.engine.compiled.compiler import Out, helper, kernel, summing_helper
from fastmetrics.engine.compiled.hints import prefetch
from fastmetrics.engine.compiled.walk import AHEAD, ONE, cumulate_block
from fastmetrics.engine.plain import precision_pulls, totals_after
from fastmetrics.engine.values import Blocks
from fastmetrics.typing import Array

helper(precision_pulls)


def derive_precision(blocks: Blocks, rows: Array | None, row_weights: Array) -> tuple[Array, Array]:
    curves = len(blocks.totals)
    sums = np.empty((len(blocks.starts), 3))
    values = np.empty(len(blocks.keys))

    def layout(some: slice) -> tuple[Array, Array | None, Array, Array, Array, Array, Array]:
        where = blocks.starts[some], blocks.stops[some], blocks.before[some]
        scratch = np.empty((5, blocks.distinct[some].max() + 1))
        return blocks.keys, blocks.weights, *where, row_weights[blocks.owners[some]], scratch

    threads.run(lambda some: _sum_pulls(*layout(some), sums[some]), blocks.tasks())
    on_later = totals_after(sums[:, :2], blocks.owners, np.zeros(2), curves)
    threads.run(lambda some: _pull_rows(*layout(some), on_later[some], rows, values), blocks.tasks())
    return values, np.bincount(blocks.owners, sums[:, 2], curves)


@summing_helper
def _pulls_of_steps(tp: Array, fp: Array, stop: Any, row_weight: float) -> tuple[float, float, float]:
    by_tp = by_fp = bias = 0.0
    for i in range(ONE, stop):
        pulls = precision_pulls(tp[i] - tp[i - ONE], tp[i], fp[i], row_weight)
        by_tp += pulls[0]
        by_fp += pulls[1]
        bias += pulls[2]
    return by_tp, by_fp, bias


@kernel
def _sum_pulls(
    keys: Array,
    weights: Array | None,
    starts: Array,
    stops: Array,
    before: Array,
    row_weights: Array,
    scratch: Out,
    sums: Out,
) -> None:
    """The three `precision_pulls` of each block, whose counts pass through `scratch`."""
    tp, fp = scratch[0], scratch[1]
    for block in range(len(starts)):
        tp[0], fp[0] = before[block, 0], before[block, 1]
        start, stop = uint64(starts[block]), uint64(stops[block])
        points = cumulate_block(keys, weights, start, stop, (tp[0], fp[0]), ONE, tp, fp, None)
        sums[block, 0], sums[block, 1], sums[block, 2] = _pulls_of_steps(tp, fp, points, row_weights[block])


@kernel
def _pull_rows(
    keys: Array,
    weights: Array | None,
    starts: Array,
    stops: Array,
    before: Array,
    row_weights: Array,
    scratch: Out,
    on_later: Array,
    rows: Array | None,
    out: Out,
) -> None:
    """What a positive and a negative pull at each score is summed from a block's lenient end, and given to its rows."""
    word = keys.dtype.type
    last = uint64(len(keys) - 1)
    tp, fp, precision, of_positive, of_negative = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    for block in range(len(starts)):
        tp[0], fp[0] = before[block, 0], before[block, 1]
        start, stop = uint64(starts[block]), uint64(stops[block])
        point = cumulate_block(keys, weights, start, stop, (tp[0], fp[0]), ONE, tp, fp, None)
        row_weight = row_weights[block]
        for i in range(ONE, point):  # apart from the sums, so that it runs in SIMD lanes
            of_positive[i], of_negative[i], _ = precision_pulls(tp[i] - tp[i - ONE], tp[i], fp[i], row_weight)
            precision[i] = tp[i] / (tp[i] + fp[i])

        by_tp, by_fp = on_later[block, 0], on_later[block, 1]
        while point > ONE:
            point -= ONE
            by_tp += of_positive[point]
            by_fp += of_negative[point]
            of_positive[point], of_negative[point] = by_tp + precision[point], by_fp

        previous = keys[start]
        for i in range(start, stop):
            point += uint64(word(keys[i] ^ previous) > word(1))
            previous = keys[i]
            value = scratch[uint64(4) - uint64(keys[i] & word(1)), point]  # `of_positive` or `of_negative`
            if rows is None:
                out[i] = value
            else:
                prefetch(out, rows[min(i + AHEAD, last)])
                out[uint64(rows[i])] = value
