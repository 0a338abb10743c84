"""How many rows of equal weight the weighted rows at each distinct score are worth (Kish, 1965)."""

import numpy as np

from fastmetrics import threads
from fastmetrics.data.columns import Columns
from fastmetrics.engine.blocks import Blocks, cut
from fastmetrics.engine.ranking import rank
from fastmetrics.kernels import walk
from fastmetrics.kernels.compiler import Array


def effective_rows(columns: Columns, blocks: Blocks, weight_by_score: tuple[Array, Array]) -> Array:
    """Strictest score first. `blocks` hold these rows in order, and `weight_by_score` is that of each class."""
    positives, negatives = weight_by_score
    if len(positives) == columns.n_people:
        return np.ones(len(positives))
    if columns.frequencies is not None:  # f people of weight w / f have the squares of one row of w / sqrt(f)
        blocks = cut(rank(columns._replace(weights=columns.weights / np.sqrt(columns.frequencies))))
    keys, weights = blocks.keys, blocks.weights
    assert weights is not None
    first_point = np.concatenate([[0], blocks.distinct.cumsum()])
    sizes = np.empty(len(positives))

    def measure(some: slice) -> None:
        part = blocks.take(some)
        points = slice(first_point[some.start], first_point[some.stop])
        walk.kish_sizes(keys, weights, part.starts, part.stops, positives[points], negatives[points], sizes[points])

    threads.run(measure, threads.slices(len(blocks.starts), len(keys)))
    return sizes
