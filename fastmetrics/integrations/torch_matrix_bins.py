"""A matrix in bounded memory: bins for each column, and its exact 2x2 table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from fastmetrics.inputs.columns import Columns, join_columns
from fastmetrics.inputs.labelled import Batch, Labelled
from fastmetrics.inputs.scores import Scale
from fastmetrics.inputs.widening import common_scale
from fastmetrics.integrations.torch_matrix_rows import foreign_state_error
from fastmetrics.integrations.torch_matrix_samples import no_cells, pooled_threshold
from fastmetrics.kernels.compiler import Array
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.segments import Segments, sample_of
from fastmetrics.samples.steps import Cells
from fastmetrics.streams import storage
from fastmetrics.streams.settings import Settings
from fastmetrics.streams.store import Store

CELL_TYPE = "<f8"


class BinnedSample(Segments):
    """Curves of bins, whose decisions were counted before the rows were folded."""

    def __init__(self, curves: Sequence[Columns], scale: Scale, threshold: Any, cells: Array) -> None:
        offsets = np.cumsum([0, *(len(curve.labels) for curve in curves)])
        super().__init__(join_columns([curve for curve in curves if len(curve.labels)], scale), offsets, threshold)
        self._cells = Cells(*cells)


class MatrixBins:
    """`rules` names all that shapes the bins and the decisions. `pools` keeps bins of all cells together too."""

    def __init__(self, width: int, settings: Settings, rules: str, threshold: Any, logits: bool, pools: bool) -> None:
        self._width = width
        self._rules = rules.encode()
        self._threshold = threshold
        self._logits = logits
        self._stores = [Store(settings) for _ in range(width + 1 if pools else width)]
        self._cells = np.zeros((4, width))
        self.n_omitted = 0

    @property
    def is_empty(self) -> bool:
        return all(store.scale is None for store in self._stores)

    def add(self, labelled: Labelled) -> None:
        def decide(batch: Batch) -> tuple[Batch, Cells]:
            return batch, sample_of(batch).cells()

        for batch, cells in labelled.with_decisions().map(decide):
            self._cells[:, batch.span] += np.array(cells)
            rows = batch.cells._replace(scale=replace(batch.cells.scale, logits=False), calls=None, found=())
            for store, (start, stop) in zip(self._stores[batch.span], pairwise(batch.offsets)):
                store.add(rows.take(slice(start, stop)))
            for pool in self._stores[self._width :]:
                pool.add(rows)

    def to_records(self) -> list[bytes]:
        """The rules, the count of omitted rows, the 2x2 tables, and each store."""
        stores = [b"".join(storage.to_bytes(store)) for store in self._stores]
        return [self._rules, str(self.n_omitted).encode(), self._cells.astype(CELL_TYPE).tobytes(), *stores]

    def absorb(self, records: Sequence[bytes]) -> None:
        """What `to_records` gave on any number of ranks, end to end."""
        remaining = iter(records)
        for rules in remaining:
            if rules != self._rules:
                raise foreign_state_error()
            self.n_omitted += int(next(remaining))
            self._cells += np.frombuffer(next(remaining), CELL_TYPE).reshape(self._cells.shape)
            for store in self._stores:
                store.absorb(storage.from_bytes(next(remaining), "The metric's state"))

    def score_range(self) -> list[float]:
        """Of the bins' most lenient scores."""
        return self._sample(self._stores, np.nan, self._cells).score_range().tolist()

    def by_column(self) -> Iterator[Sample]:
        yield self._sample(self._stores[: self._width], self._threshold, self._cells)

    def pooled(self) -> Sample:
        cells = self._cells.sum(axis=1, keepdims=True)
        return self._sample(self._stores[self._width :], pooled_threshold(self._threshold), cells)

    def _sample(self, stores: Sequence[Store], threshold: Any, cells: Array) -> Sample:
        filled = [store.columns() for store in stores if store.scale is not None]
        scale = common_scale([curve.scale for curve in filled], [curve.scores for curve in filled])
        remaining = iter(filled)
        curves = [no_cells(scale) if store.scale is None else next(remaining) for store in stores]
        return BinnedSample(curves, replace(scale, logits=self._logits), threshold, cells)
