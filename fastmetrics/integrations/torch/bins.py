"""A metric's rows in bounded memory, and the records in which its states hold them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from fastmetrics.data.batches import Batch
from fastmetrics.data.class_scores import rows_off_one, through_softmax
from fastmetrics.data.columns import Columns, join_columns
from fastmetrics.data.scores import Scale
from fastmetrics.data.thresholds import pooled_threshold
from fastmetrics.data.widening import common_scale
from fastmetrics.errors import InputError
from fastmetrics.integrations.torch.rows import Result, Rows, no_cells
from fastmetrics.metrics.metric import Metric
from fastmetrics.pickles import softmax_as_log_odds, torch_row_counts
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.segments import Segments, sample_of
from fastmetrics.samples.steps import Cells
from fastmetrics.samples.whole import Whole
from fastmetrics.streams import storage
from fastmetrics.streams.settings import Settings
from fastmetrics.streams.store import Store
from fastmetrics.typing import Array, Direction

CELL_TYPE = "<f8"
LOG_ODDS = b" as log odds"
"""Ends the rules of the bins of a softmax. Older states lack it, and hold probabilities."""


class ColumnBins(Store):
    """The bins of a binary task. Each rank or merged metric that has folded its rows brings one record."""

    def add_rows(self, rows: Rows) -> None:
        self.add(rows.column_on_host())

    def to_records(self) -> list[bytes]:
        return [_record_of(self)]

    def add_records(self, records: Sequence[bytes]) -> None:
        for part in map(_store_in, records):
            if class_rules(part.settings) != class_rules(self.settings):
                raise self.foreign_error()
            self.absorb(part)

    def column(self, scale: Scale, threshold: float) -> Sample:
        return Whole(self.columns()._replace(scale=scale), threshold)

    @staticmethod
    def foreign_error() -> InputError:
        return InputError(
            "The metric's state holds bins made with another max_bins, pos_label or direction. Create it like the "
            "metric whose state it loaded or merged, and do not list unlike metrics in one of compute_groups."
        )


def class_rules(settings: Settings) -> tuple[Any, Direction]:
    """Which rows count as positive, and which way the scores point."""
    return 1 if settings.pos_label is None else settings.pos_label, settings.direction


class BinnedSample(Segments):
    """Curves of bins, whose decisions were counted before the rows were folded."""

    def __init__(self, curves: Sequence[Columns], scale: Scale, threshold: Any, cells: Array) -> None:
        offsets = np.cumsum([0, *(len(curve.labels) for curve in curves)])
        super().__init__(join_columns([curve for curve in curves if len(curve.labels)], scale), offsets, threshold)
        self._cells = Cells(*cells)


class MatrixBins:
    """The bins of each column, and its exact 2x2 table.

    `rules` names all that shapes the bins and the decisions. `pools` keeps bins of all cells together too.
    """

    def __init__(
        self, width: int, settings: Settings, rules: str, threshold: Any, has_classes: bool, logits: bool, pools: bool
    ) -> None:
        self._has_classes = has_classes
        self._width = width
        self._settings = settings
        self._rules = rules.encode() + (LOG_ODDS if self._has_classes and logits else b"")
        self._threshold = threshold
        self._logits = logits
        self._stores = [Store(settings) for _ in range(width + 1 if pools else width)]
        self._cells = np.zeros((4, width))
        self.n_off_one = 0
        """The rows of classes' probabilities that do not sum to 1."""
        self.n_omitted = 0

    @property
    def is_empty(self) -> bool:
        return all(store.is_empty for store in self._stores)

    def add_rows(self, rows: Rows) -> None:
        def decide(batch: Batch) -> tuple[Batch, Cells]:
            return batch, sample_of(batch).cells()

        self.n_omitted += rows.n_omitted
        if rows.is_empty:
            return
        labelled = rows.on_host().with_decisions()
        if self._has_classes and self._logits:
            labelled = through_softmax(labelled)
        elif self._has_classes:
            self.n_off_one += rows_off_one(labelled)
        for batch, cells in labelled.map(decide):
            self._cells[:, batch.span] += np.array(cells)
            columns = batch.cells._replace(scale=replace(batch.cells.scale, logits=False), calls=None, found=())
            for store, (start, stop) in zip(self._stores[batch.span], pairwise(batch.offsets)):
                store.add(columns.take(slice(start, stop)))
            for pool in self._stores[self._width :]:
                pool.add(columns)

    def to_records(self) -> list[bytes]:
        """The rules, the counts of omitted and of faulty rows, the 2x2 tables, and each store."""
        counts = f"{self.n_omitted} {self.n_off_one}".encode()
        return [self._rules, counts, self._cells.astype(CELL_TYPE).tobytes(), *map(_record_of, self._stores)]

    def add_records(self, records: Sequence[bytes]) -> None:
        """What `to_records` gave on any number of ranks, end to end."""
        remaining = iter(records)
        for rules in remaining:
            has_probabilities = rules + LOG_ODDS == self._rules
            if rules != self._rules and not has_probabilities:
                raise self.foreign_error()
            n_omitted, n_off_one = torch_row_counts(next(remaining))
            self.n_omitted += n_omitted
            self.n_off_one += n_off_one
            self._cells += np.frombuffer(next(remaining), CELL_TYPE).reshape(self._cells.shape)
            for store in self._stores:
                part = _store_in(next(remaining))
                if has_probabilities and not part.is_empty:
                    store.add(softmax_as_log_odds(part.columns()))
                else:
                    store.absorb(part)

    @staticmethod
    def foreign_error() -> InputError:
        return InputError(
            "The metric's state was made with another number of columns or other options. Create it like the metric "
            "whose state it loaded or merged, and do not list unlike metrics in one of compute_groups."
        )

    def score_range(self) -> list[float]:
        scores = np.concatenate([scores for store in self._stores for scores in store.contents.score_arrays()])
        return [scores.min(), scores.max()]

    def read_for(self, metrics: Mapping[str, Metric]) -> Self:
        return self

    def map_columns(self, work: Callable[[Sample], Result]) -> list[Result]:
        return [work(self._sample(self._stores[: self._width], self._threshold, self._cells))]

    def pooled(self, columns: Array) -> Sample:
        """The cells of these columns as one curve."""
        pool = self._stores[self._width]
        if len(columns) < self._width:
            pool = Store(self._settings)
            pool.absorb(*(self._stores[column] for column in columns))
        cells = self._cells[:, columns].sum(axis=1, keepdims=True)
        return self._sample([pool], pooled_threshold(self._threshold), cells)

    def _sample(self, stores: Sequence[Store], threshold: Any, cells: Array) -> Sample:
        filled = [store.columns() for store in stores if not store.is_empty]
        scale = common_scale([curve.scale for curve in filled], [curve.scores for curve in filled])
        remaining = iter(filled)
        curves = [no_cells(scale) if store.is_empty else next(remaining) for store in stores]
        return BinnedSample(curves, replace(scale, logits=self._logits), threshold, cells)


def _record_of(store: Store) -> bytes:
    return b"".join(storage.to_bytes(store))


def _store_in(record: bytes) -> Store:
    return storage.from_bytes(record, "The metric's state")
