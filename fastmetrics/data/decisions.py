"""`Decisions`: each row's class and the class that it is called. Time and memory grow with rows plus classes."""

import functools
from dataclasses import dataclass

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.data.scores import scale_for
from fastmetrics.typing import Array

IS_POSITIVE = np.array([True, False, False, True])
IS_CALLED = np.array([True, True, False, False])
"""Of TP, FP, TN and FN."""


@dataclass(frozen=True)
class Decisions:
    actual: Array
    called: Array
    size: int
    """The classes, which are numbered from 0."""
    rows: Columns
    """With their weights."""

    @functools.cached_property
    def tables(self) -> Array:
        """A row each for TP, FP, TN and FN, of each class against the rest."""
        return self._tables_of(self.rows.weights)

    def _tables_of(self, weights: Array | None) -> Array:
        actual, called = self.actual, self.called
        is_wrong = actual != called
        tp, fn = np.bincount(2 * actual.astype(np.int64) + is_wrong, weights, 2 * self.size).reshape(-1, 2).T
        fp = np.bincount(called[is_wrong], None if weights is None else weights[is_wrong], self.size)
        total = tp.sum() + fn.sum()
        tn = total - tp - fp - fn
        if weights is None or weights.dtype.kind != "f":
            return np.array([tp, fp, tn, fn], np.int64)
        for large in np.flatnonzero(tn < total / 2):  # a difference would lose a small remainder; they are 3 at most
            tn[large] = weights[(actual != large) & (called != large)].sum()
        return np.array([tp, fp, tn, fn])

    def compact(self) -> tuple[Columns, Array]:
        """A row for each cell that holds any, class after class; and where each class starts."""
        people = self._tables_of(self.rows.frequencies) if self.rows.is_weighted else self.tables
        owners, cells = self._filled
        scores = IS_CALLED[cells].astype(np.float32)
        columns = Columns(
            IS_POSITIVE[cells],
            scores,
            scale_for(scores.dtype, "higher"),
            self.tables[cells, owners],
            calls=IS_CALLED[cells],
            frequencies=people[cells, owners],
        )
        return columns, owners.searchsorted(np.arange(self.size + 1))

    @functools.cached_property
    def _filled(self) -> tuple[Array, ...]:
        return self.tables.T.nonzero()

    def by_row(self, by_cell: Array) -> Array:
        """For each row, the sum over the classes of the value of its cell. The cells are those of `compact`."""
        values = np.zeros((self.size, 4))
        values[self._filled] = by_cell
        tp, fp, _, fn = (values - values[:, 2:3]).T  # beyond that of TN, where it stands in all other classes
        own = np.where(self.actual == self.called, tp[self.actual], fn[self.actual] + fp[self.called])
        return own + values[:, 2].sum()
