"""What an accumulator holds: checked rows, which are folded into bins now and then if memory is bounded."""

from typing import Any

import numpy as np

from fastmetrics.inputs.columns import Columns, check_size, join_columns, no_rows_error
from fastmetrics.inputs.labels import check_labels
from fastmetrics.inputs.scores import Scale
from fastmetrics.inputs.widening import common_scale
from fastmetrics.streams.bins import Bins, bins_of, merged

FOLD_ROWS = 1 << 16


class Store:
    """No array here is ever written to, so stores may share them. A refused addition changes nothing."""

    def __init__(self, max_bins: int | None, pos_label: Any) -> None:
        self.max_bins, self.pos_label = max_bins, pos_label
        self.batches: list[Columns] = []
        self.rows = 0
        self.bins: list[Bins] = []
        self.scale: Scale | None = None
        self.found: tuple[Any, ...] = ()
        self.n_omitted = 0

    def add(self, batch: Columns) -> None:
        """The store keeps the batch's own arrays."""
        filled = len(batch.labels) > 0
        self._take_in([batch] if filled else [], [], batch.scale if filled else None, batch.found, batch.n_omitted)

    def absorb(self, other: "Store") -> None:
        self._take_in(list(other.batches), other.bins, other.scale, other.found, other.n_omitted)

    def copy(self) -> "Store":
        twin = Store(self.max_bins, self.pos_label)
        twin.absorb(self)
        return twin

    def _take_in(
        self, batches: list[Columns], bins: list[Bins], scale: Scale | None, found: tuple[Any, ...], n_omitted: int
    ) -> None:
        if found != self.found:
            found = tuple(dict.fromkeys(self.found + found))
            check_labels(found, self.pos_label, "y_true, over all batches,")
        if scale is not None and self.scale is not None and scale is not self.scale and scale != self.scale:
            scale = self._widened(scale, batches, bins)
        rows = self.rows + sum([len(batch.labels) for batch in batches])
        check_size(rows, "The accumulator")
        self.found, self.scale, self.rows = found, scale or self.scale, rows
        self.batches += batches
        self.bins = self.bins + bins
        self.n_omitted += n_omitted
        if self.max_bins is not None and (len(self.bins) > 1 or rows + 64 * len(self.batches) > self._room()):
            self.fold()

    def _room(self) -> int:
        """Rows held before folding; each batch also counts for the overhead of its arrays."""
        return max(FOLD_ROWS, 2 * (self.max_bins or 0))

    def _widened(self, scale: Scale, batches: list[Columns], bins: list[Bins]) -> Scale:
        assert self.scale is not None
        scales = [self.scale, scale]
        if self.scale.dtype != np.float64:  # which holds the earlier scores already
            batches, bins = self.batches + batches, self.bins + bins
        return common_scale(scales, [batch.scores for batch in batches] + [end for part in bins for end in part[:2]])

    def fold(self) -> None:
        """Bring everything into one batch or, if memory is bounded, one set of bins."""
        if self.scale is None:
            return
        batches = [join_columns(self.batches, self.scale)] if self.batches else []
        if self.max_bins is None:
            self.batches = batches
        else:
            bins = merged(self.bins + [bins_of(batch) for batch in batches], self.scale, self.max_bins)
            self.bins, self.batches, self.rows = [bins], [], 0

    def columns(self) -> Columns:
        if self.scale is None:
            raise no_rows_error(self.n_omitted)
        self.fold()
        rows = self.bins[0].as_columns(self.scale) if self.bins else self.batches[0]
        return rows._replace(n_omitted=self.n_omitted, found=self.found)

    def doubt(self) -> float | None:
        """After `columns`: how far their AUC may be from the true one; `None` if nothing was lost."""
        return self.bins[0].doubt() if self.bins and (self.bins[0].low < self.bins[0].high).any() else None
