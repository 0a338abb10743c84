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


def derive_precision(blocks: Blocks, rows: Array, row_weights: Array) -> tuple[Array, Array]:
    curves = len(blocks.totals)
    sums = np.empty((len(blocks.starts), 3))
    values = np.empty(len(rows))

    def layout(some: slice) -> tuple[Array, Array | None, Array, Array, Array, Array, Array, Array]:
        tp, fp = np.empty((2, blocks.distinct[some].max() + 1))
        where = blocks.starts[some], blocks.stops[some], blocks.before[some]
        return blocks.keys, blocks.weights, *where, tp, fp, row_weights[blocks.owners[some]]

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
    tp: Out,
    fp: Out,
    row_weights: Array,
    sums: Out,
) -> None:
    """The three `precision_pulls` of each block, whose counts pass through the scratch arrays `tp` and `fp`."""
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
    tp: Out,
    fp: Out,
    row_weights: Array,
    on_later: Array,
    rows: Array,
    out: Out,
) -> None:
    """From the lenient end of a block, the counts at each score give way to what a positive and a negative pull."""
    word = keys.dtype.type
    last = uint64(len(rows) - 1)
    for block in range(len(starts)):
        tp[0], fp[0] = before[block, 0], before[block, 1]
        start, stop = uint64(starts[block]), uint64(stops[block])
        point = cumulate_block(keys, weights, start, stop, (tp[0], fp[0]), ONE, tp, fp, None)
        of_positive, of_negative = on_later[block, 0], on_later[block, 1]
        while point > ONE:
            point -= ONE
            pulls = precision_pulls(tp[point] - tp[point - ONE], tp[point], fp[point], row_weights[block])
            of_positive += pulls[0]
            of_negative += pulls[1]
            tp[point], fp[point] = of_positive + tp[point] / (tp[point] + fp[point]), of_negative

        previous = keys[start]
        for i in range(start, stop):
            point += uint64(word(keys[i] ^ previous) > word(1))
            previous = keys[i]
            prefetch(out, rows[min(i + AHEAD, last)])
            is_positive = float(keys[i] & word(1))
            out[uint64(rows[i])] = tp[point] * is_positive + fp[point] * (1 - is_positive)
