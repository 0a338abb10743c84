"""How many rows of equal weight the weighted rows at each distinct score are worth (Kish, 1965)."""

import numpy as np

from fastmetrics import threads
from fastmetrics.engine.areas import share, unit_of
from fastmetrics.engine.blocks import Blocks, cut
from fastmetrics.engine.ranking import rank
from fastmetrics.inputs.columns import Columns
from fastmetrics.kernels import walk
from fastmetrics.kernels.compiler import Array


def effective_rows(columns: Columns, blocks: Blocks, weight_by_score: tuple[Array, Array]) -> Array:
    """Strictest score first. `blocks` hold these rows in order, and `weight_by_score` is that of each class."""
    assert columns.weights is not None and blocks.weights is not None
    size = len(weight_by_score[0])
    if size == columns.n_people:
        return np.ones(size)
    unit = unit_of(columns.weights.max())  # lest the squares overflow
    if columns.frequencies is None:
        squares = _sum_by_score(blocks._replace(weights=(blocks.weights * unit) ** 2))
    else:
        of_people = (columns.weights * unit) ** 2 / columns.frequencies
        squares = _sum_by_score(cut(rank(columns._replace(weights=of_people))))
    return np.maximum(share((np.add(*weight_by_score) * unit) ** 2, squares), 1)


def _sum_by_score(blocks: Blocks) -> Array:
    weights = blocks.weights
    assert weights is not None
    first_point = np.concatenate([[0], blocks.distinct.cumsum()])
    sums = np.empty(first_point[-1])

    def add_up(some: slice) -> None:
        part = blocks.take(some)
        points = slice(first_point[some.start], first_point[some.stop])
        positives, negatives, *unused = np.empty((4, points.stop - points.start))
        walk.weigh(blocks.keys, weights, part.starts, part.stops, part.after, positives, negatives, *unused)
        np.add(positives, negatives, out=sums[points])

    threads.run(add_up, threads.slices(len(blocks.starts), len(sums)))
    return sums
