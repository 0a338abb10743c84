"""What an accumulator holds: checked rows, which are folded into bins now and then if memory is bounded."""

from typing import Any

import numpy as np

from fastmetrics.inputs.columns import MOST_ROWS, Columns, are_plain, check_size, join_columns, no_rows_error
from fastmetrics.inputs.labels import check_labels
from fastmetrics.inputs.scores import Scale
from fastmetrics.inputs.widening import common_scale
from fastmetrics.kernels.scans import screen_and_copy
from fastmetrics.streams.bins import Bins, bins_of, merged
from fastmetrics.streams.settings import Settings

FOLD_ROWS = 1 << 16
OPEN_ROWS = 1 << 22  # enough for NumPy to ask for huge pages; faults on small ones cost more than the copying


class Store:
    """Rows once taken in are never written to, so stores may share them. A refused addition changes nothing."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.max_bins = settings, settings.max_bins
        self.batches: list[Columns] = []
        self.rows = 0
        self.bins: list[Bins] = []
        self.scale: Scale | None = None
        self.found: tuple[Any, ...] = ()
        self.n_omitted = 0
        self._open: Columns | None = None
        """Room for plain batches, filled up to `_used`."""
        self._used = self._seen = 0

    def append_plain(self, labels: Any, scores: Any) -> bool:
        """Check and copy, in one pass, a batch with the score type and the labels of earlier ones. False for others."""
        if not are_plain(labels, scores):
            return False
        room = self._open
        if room is None or self._used + len(labels) > len(room.labels):
            room = self._reopen(len(labels))
        if room is None or scores.dtype != room.scores.dtype:
            return False
        if screen_and_copy(labels, scores, room.labels, room.scores, self._used) & ~self._seen:
            return False
        self._used += len(labels)
        return True

    def _reopen(self, rows: int) -> Columns | None:
        self._close()
        self._open, scale = None, self.scale
        if not scale or scale.half or self.settings.pos_label not in (None, 1):
            return None
        if rows >= FOLD_ROWS or self.rows > MOST_ROWS // 2:
            return None
        size = FOLD_ROWS if self.max_bins or self.rows < FOLD_ROWS // 2 else OPEN_ROWS
        self._open = room = Columns(np.empty(size, bool), np.empty(size, scale.dtype), scale)
        self._seen = (0 in self.found) + 2 * (1 in self.found)
        if size == OPEN_ROWS and 0 < self.rows < size // 8 and all(each.weights is None for each in self.batches):
            few = join_columns(self.batches, scale)  # moved in, so that the many to come need no joining
            room.labels[: self.rows], room.scores[: self.rows] = few.labels, few.scores
            self._used, self.batches, self.rows = self.rows, [], 0
        return room

    def _close(self) -> None:
        """Make a batch of the rows in the open room, and keep the rest of it open."""
        if self._open is not None and self._used:
            filled, self._open = self._open.take(slice(self._used)), self._open.take(slice(self._used, None))
            self._used = 0
            self._take_in([filled], [], filled.scale, self.found, 0)

    def add(self, batch: Columns) -> None:
        """The store keeps the batch's own arrays."""
        self._close()
        filled = len(batch.labels) > 0
        self._take_in([batch] if filled else [], [], batch.scale if filled else None, batch.found, batch.n_omitted)

    def absorb(self, other: "Store") -> None:
        self._close()
        other._close()
        self._take_in(list(other.batches), other.bins, other.scale, other.found, other.n_omitted)

    def copy(self) -> "Store":
        twin = Store(self.settings)
        twin.absorb(self)
        return twin

    def _take_in(
        self, batches: list[Columns], bins: list[Bins], scale: Scale | None, found: tuple[Any, ...], n_omitted: int
    ) -> None:
        if found != self.found:
            found = tuple(dict.fromkeys(self.found + found))
            check_labels(found, self.settings.pos_label, "y_true, over all batches,")
        if scale is not None and self.scale is not None and scale is not self.scale and scale != self.scale:
            scale = self._widened(scale, batches, bins)
        rows = self.rows + sum([len(batch.labels) for batch in batches])
        check_size(rows, "The accumulator")
        if found != self.found or scale not in (None, self.scale):
            self._open = None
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
        self._close()
        if self.scale is None or self._is_folded(self.scale):
            return
        batches = [join_columns(self.batches, self.scale)] if self.batches else []
        if self.max_bins is None:
            self.batches, self._open = batches, None
        else:
            bins = merged(self.bins + [bins_of(batch) for batch in batches], self.scale, self.max_bins)
            self.bins, self.batches, self.rows = [bins], [], 0

    def _is_folded(self, scale: Scale) -> bool:
        return len(self.bins) == 1 and not self.batches and self.bins[0].low.dtype == scale.dtype

    def columns(self) -> Columns:
        if self.scale is None:
            raise no_rows_error(self.n_omitted)
        self.fold()
        rows = self.bins[0].as_columns(self.scale) if self.bins else self.batches[0]
        return rows._replace(n_omitted=self.n_omitted, found=self.found)

    def doubt(self) -> float | None:
        """After `columns`: how far their AUC may be from the true one; `None` if nothing was lost."""
        return self.bins[0].doubt() if self.bins and (self.bins[0].low < self.bins[0].high).any() else None
