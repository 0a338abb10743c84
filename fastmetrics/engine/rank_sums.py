"""`ClassBatch` to `PairCounts`: every class against the rest, from one sort of each column."""

from typing import NamedTuple

import numpy as np

from fastmetrics.data.classified import ClassBatch
from fastmetrics.data.columns import Columns
from fastmetrics.engine.sorting import sort_segments
from fastmetrics.kernels.compiler import Array
from fastmetrics.kernels.rank_sums import sum_ranks


class PairCounts(NamedTuple):
    """Of the pairs of a row in the class and a row outside it. Each has a row per column, and an entry per class."""

    pairs: Array
    doubled_wins: Array
    """Twice Mann and Whitney's U: 2 for a pair in which the class has the stricter score, and 1 for a tie."""
    variances: Array
    """Of U, if the classes were shuffled over the rows; ties make it smaller."""


def count_pairs(batch: ClassBatch) -> PairCounts:
    doubled_rank_sums, spreads = _rank_sums(batch)
    sizes = batch.sizes
    rows = sizes.sum(axis=1, keepdims=True)
    pairs = sizes * (rows - sizes)
    doubled_losses = doubled_rank_sums - sizes * (sizes + 1)  # ranks start at the strictest score
    variance_per_pair = spreads[:, None] / (4.0 * np.maximum(rows * (rows - 1), 1))
    return PairCounts(pairs, 2 * pairs - doubled_losses, pairs * variance_per_pair)


def _rank_sums(batch: ClassBatch) -> tuple[Array, Array]:
    """The doubled rank sums by column and class, and each column's (n^3 - sum of t^3) / 3 over its ties."""
    scale = batch.scale
    unlabelled = Columns(np.zeros(len(batch.scores), bool), batch.scores, scale)
    keys = np.empty(len(batch.scores), scale.word)
    codes = np.empty_like(batch.codes)
    edges = sort_segments(unlabelled, batch.offsets, batch.codes, keys, codes)

    zero_side, lower_bits = divmod(scale.ordered_bits(np.zeros(1)).item(), scale.top_bit)
    zero_keys = np.array([2 * lower_bits, 2 * lower_bits + 1], scale.word)
    width, classes = batch.sizes.shape
    sums = np.zeros((width, classes), np.int64)
    spreads = np.empty(width)
    sum_ranks(keys, codes, edges, zero_keys, zero_side, batch.sizes, np.empty(classes, np.int64), sums, spreads)
    return sums, spreads
