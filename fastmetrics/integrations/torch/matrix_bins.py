"""A matrix in bounded memory: bins for each column, and its exact 2x2 table."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from fastmetrics.data.batches import Batch, Labelled
from fastmetrics.data.class_scores import rows_off_one, through_softmax
from fastmetrics.data.columns import Columns, join_columns
from fastmetrics.data.scores import Scale
from fastmetrics.data.widening import common_scale
from fastmetrics.errors import InputError
from fastmetrics.integrations.torch.matrix_rows import foreign_state_error
from fastmetrics.integrations.torch.matrix_samples import MatrixKind, Result, no_cells, pooled_threshold
from fastmetrics.kernels.compiler import Array
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.segments import Segments, sample_of
from fastmetrics.samples.steps import Cells
from fastmetrics.streams import storage
from fastmetrics.streams.settings import Settings
from fastmetrics.streams.store import Store

CELL_TYPE = "<f8"
LOG_ODDS = b" as log odds"
"""Ends the rules of the bins of a softmax. Older states lack it, and hold probabilities."""


class BinnedSample(Segments):
    """Curves of bins, whose decisions were counted before the rows were folded."""

    def __init__(self, curves: Sequence[Columns], scale: Scale, threshold: Any, cells: Array) -> None:
        offsets = np.cumsum([0, *(len(curve.labels) for curve in curves)])
        super().__init__(join_columns([curve for curve in curves if len(curve.labels)], scale), offsets, threshold)
        self._cells = Cells(*cells)


class MatrixBins:
    """`rules` names all that shapes the bins and the decisions. `pools` keeps bins of all cells together too."""

    def __init__(
        self, kind: MatrixKind, width: int, settings: Settings, rules: str, threshold: Any, logits: bool, pools: bool
    ) -> None:
        self._has_classes = kind == "multiclass"
        self._width = width
        self._settings = settings
        self._rules = rules.encode() + (LOG_ODDS if self._has_classes and logits else b"")
        self._threshold = threshold
        self._logits = logits
        self._stores = [Store(settings) for _ in range(width + 1 if pools else width)]
        self._cells = np.zeros((4, width))
        self._n_off_one = 0
        """The rows of classes' probabilities that do not sum to 1."""
        self.n_omitted = 0

    @property
    def is_empty(self) -> bool:
        return all(store.scale is None for store in self._stores)

    def add(self, labelled: Labelled) -> None:
        def decide(batch: Batch) -> tuple[Batch, Cells]:
            return batch, sample_of(batch).cells()

        labelled = labelled.with_decisions()
        if self._has_classes and self._logits:
            labelled = through_softmax(labelled)
        elif self._has_classes:
            self._n_off_one += rows_off_one(labelled)
        for batch, cells in labelled.map(decide):
            self._cells[:, batch.span] += np.array(cells)
            rows = batch.cells._replace(scale=replace(batch.cells.scale, logits=False), calls=None, found=())
            for store, (start, stop) in zip(self._stores[batch.span], pairwise(batch.offsets)):
                store.add(rows.take(slice(start, stop)))
            for pool in self._stores[self._width :]:
                pool.add(rows)

    def to_records(self) -> list[bytes]:
        """The rules, the counts of omitted and of faulty rows, the 2x2 tables, and each store."""
        counts = f"{self.n_omitted} {self._n_off_one}".encode()
        stores = [b"".join(storage.to_bytes(store)) for store in self._stores]
        return [self._rules, counts, self._cells.astype(CELL_TYPE).tobytes(), *stores]

    def absorb(self, records: Sequence[bytes]) -> None:
        """What `to_records` gave on any number of ranks, end to end."""
        remaining = iter(records)
        for rules in remaining:
            has_probabilities = rules + LOG_ODDS == self._rules
            if rules != self._rules and not has_probabilities:
                raise foreign_state_error()
            n_omitted, _, n_off_one = next(remaining).partition(b" ")
            self.n_omitted += int(n_omitted)
            self._n_off_one += int(n_off_one or 0)  # older states lack it
            self._cells += np.frombuffer(next(remaining), CELL_TYPE).reshape(self._cells.shape)
            for store in self._stores:
                part = storage.from_bytes(next(remaining), "The metric's state")
                if has_probabilities and part.scale is not None:
                    store.add(_as_log_odds(part.columns()))
                else:
                    store.absorb(part)

    def score_range(self) -> list[float]:
        scores = np.concatenate([scores for store in self._stores for scores in store.contents.score_arrays()])
        return [scores.min(), scores.max()]

    def check_distributions(self, needed_by: str) -> None:
        if self._n_off_one:
            raise InputError(
                f"{needed_by} takes each row as the classes' probabilities, but {self._n_off_one:,} of the rows do not "
                "sum to 1. Divide each row by its sum, or pass from_logits=True if they are logits."
            )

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
        filled = [store.columns() for store in stores if store.scale is not None]
        scale = common_scale([curve.scale for curve in filled], [curve.scores for curve in filled])
        remaining = iter(filled)
        curves = [no_cells(scale) if store.scale is None else next(remaining) for store in stores]
        return BinnedSample(curves, replace(scale, logits=self._logits), threshold, cells)


def _as_log_odds(rows: Columns) -> Columns:
    """A softmax that was rounded to 0 or 1 becomes the nearest that was not."""
    probabilities = rows.scores.clip(np.nextafter(0, 1), np.nextafter(1, 0))
    return rows._replace(scores=np.log(probabilities) - np.log1p(-probabilities))
