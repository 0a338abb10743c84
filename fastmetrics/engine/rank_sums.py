"""`ClassBatch` to `PairCounts`: every class against the rest, from one sort of each column."""

from typing import Any, NamedTuple

import numpy as np

from fastmetrics.changeover import taken_over
from fastmetrics.data.classified import ClassBatch
from fastmetrics.data.columns import Columns
from fastmetrics.data.scores import Scale
from fastmetrics.engine.arithmetic import run_lengths
from fastmetrics.engine.plain import rank_segments
from fastmetrics.engine.values import Runs
from fastmetrics.typing import Array

TIE_FIELDS = ("tied", "before", "spread_before", "spread")
"""Of a column's largest tie, the strictest of equals: its rows, those before it and their spread; and the column's."""


class PairCounts(NamedTuple):
    """Of the pairs of a row in the class and a row outside it. Each has a row per column, and an entry per class."""

    pairs: Array
    doubled_wins: Array
    """Twice Mann and Whitney's U: 2 for a pair in which the class has the stricter score, and 1 for a tie."""
    variances: Array
    """Of U, if the classes were shuffled over the rows; ties make it smaller."""
    sizes: Array
    """The rows of the class."""
    ties: Array
    """With an entry for each of `TIE_FIELDS`, in place of the classes."""


def count_pairs(batch: ClassBatch) -> PairCounts:
    doubled_rank_sums, ties = _rank_sums(batch)
    sizes = batch.sizes
    rows = sizes.sum(axis=1, keepdims=True)
    pairs = sizes * (rows - sizes)
    doubled_losses = doubled_rank_sums - sizes * (sizes + 1)  # ranks start at the strictest score
    variance_per_pair = ties[:, -1:] / (4.0 * np.maximum(rows * (rows - 1), 1))
    return PairCounts(pairs, 2 * pairs - doubled_losses, pairs * variance_per_pair, sizes, ties)


def _rank_sums(batch: ClassBatch) -> tuple[Array, Array]:
    """The doubled rank sums by column and class, and `TIE_FIELDS`. A spread is (n^3 - sum of t^3) / 3."""
    with_codes = Columns(np.zeros(len(batch.scores), bool), batch.scores, batch.scale, weights=batch.codes)
    return _sum_ranks(rank_segments(with_codes, batch.offsets), batch.sizes)


def doubled_midrank(before: Any, tied: Any) -> Any:
    """Of so many tied rows after so many others. Kernels call this and the next too."""
    return 2 * before + tied + 1


def spread_of_tie(before: Any, tied: Any) -> Any:
    """What a tie adds to (n^3 - sum of t^3) / 3. Subtracting the cubes would cancel in a nearly constant column."""
    return 1.0 * before * tied * (before + tied)


def key_of_zero(scale: Scale) -> tuple[int, int]:
    """Its side, and its key for a negative row."""
    side, lower_bits = divmod(scale.ordered_bits(np.zeros(1)).item(), scale.top_bit)
    return side, 2 * lower_bits


@taken_over("rank_sums")
def _sum_ranks(runs: Runs, sizes: Array) -> tuple[Array, Array]:
    """The keys carry their classes as weights. `sizes` has each column's rows by class, also unstored zeros."""
    keys, edges, scale, codes = runs
    width, classes = sizes.shape
    run_of_key = np.arange(2 * width).repeat(np.diff(edges))
    column_of_key, sides = np.divmod(run_of_key, 2)
    zero_side, zero_key = key_of_zero(scale)
    is_stricter = (sides < zero_side) | ((sides == zero_side) & (keys < zero_key))
    is_nonzero = (sides != zero_side) | (keys != zero_key)

    # The zeros, with a key or without, are one tie in each column.
    cells = (column_of_key * classes + codes)[is_nonzero]
    zeros_by_class = sizes - np.bincount(cells, minlength=sizes.size).reshape(sizes.shape)
    zeros = zeros_by_class.sum(axis=1)
    before_zeros = np.bincount(column_of_key[is_stricter], minlength=width)
    sums = zeros_by_class * doubled_midrank(before_zeros, zeros)[:, None]

    tied = run_lengths(keys[is_nonzero], run_of_key[is_nonzero])
    firsts = np.flatnonzero(is_nonzero)[tied.cumsum() - tied]
    columns = column_of_key[firsts]
    unstored = sizes.sum(axis=1) - np.diff(edges[::2])
    before = firsts - edges[2 * columns] + unstored[columns] * ~is_stricter[firsts]
    np.add.at(sums.reshape(-1), cells, doubled_midrank(before, tied).repeat(tied))

    every_column = np.arange(width)
    return sums, _largest_ties(
        np.append(every_column, columns), np.append(before_zeros, before), np.append(zeros, tied)
    )


def _largest_ties(columns: Array, before: Array, tied: Array) -> Array:
    """`TIE_FIELDS`, from all the ties. Each column has one, if only of no rows."""
    spreads = spread_of_tie(before, tied)
    totals = np.bincount(columns, spreads)
    largest, its_before = np.zeros(len(totals), np.int64), np.full(len(totals), np.iinfo(np.int64).max)
    np.maximum.at(largest, columns, tied)
    is_largest = tied == largest[columns]
    np.minimum.at(its_before, columns[is_largest], before[is_largest])
    spread_before = np.bincount(columns, spreads * (before < its_before[columns]))
    return np.column_stack([largest, its_before, spread_before, totals])
