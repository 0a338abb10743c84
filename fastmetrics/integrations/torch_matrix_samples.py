"""A checked matrix of tensors, as samples on its device or as `Labelled` on the CPU."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import torch

from fastmetrics.inputs.columns import Columns
from fastmetrics.inputs.labelled import Labelled, read_labelled
from fastmetrics.inputs.scores import Scale
from fastmetrics.integrations.torch_device import DeviceSample, called_at
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.segments import Segments

MatrixKind = Literal["multilabel", "multiclass"]

DEVICE_BATCH_CELLS = 1 << 22  # a sort and its sums take about a hundred bytes a cell


@dataclass(frozen=True)
class MatrixRows:
    """The rows that count, checked. There may be none."""

    kind: MatrixKind
    scores: torch.Tensor
    labels: torch.Tensor
    """Multilabel: a flag per cell. Multiclass: each row's column."""
    present: torch.Tensor | None
    """Multilabel: a flag per cell, unless all are there."""
    weights: torch.Tensor | None
    scale: Scale
    threshold: Any
    n_omitted: int

    @property
    def is_empty(self) -> bool:
        return not len(self.scores) or (self.present is not None and not self.present.any())

    def score_range(self) -> list[float]:
        scores = self.scores if self.present is None else self.scores[self.present]
        return torch.stack(scores.aminmax()).tolist()

    def on_host(self) -> Labelled:
        labels = self.labels.numpy(force=True)
        half = self.scale.half
        labelled = read_labelled(
            labels if self.present is None else np.ma.MaskedArray(labels, (~self.present).numpy(force=True)),
            self.scores if half is None else self.scores.to(getattr(torch, half)),
            vector_kind="multiclass",
            direction=self.scale.direction,
            sample_weight=self.weights,
            nan_policy="raise" if self.present is None else "omit",
            name="preds",
        )
        return replace(
            labelled,
            threshold=self.threshold,
            logits=self.scale.logits,
            rows=labelled.rows._replace(n_omitted=self.n_omitted),
        )

    def by_column(self) -> Iterator[Sample]:
        """A batch of columns at a time, on the device."""
        length, width = self.scores.shape
        step = max(DEVICE_BATCH_CELLS // length, 1)
        top_columns = self._top_columns()
        for start in range(0, width, step):
            span = slice(start, min(start + step, width))
            scores = self.scores.T[span].contiguous()
            threshold = self.threshold[span] if np.ndim(self.threshold) else self.threshold
            weights = self._cell_weights(span)
            if weights is not None and not weights.any():
                yield _without_rows(len(scores), self.scale, threshold)
                continue
            calls = None if top_columns is None else _against_the_rest(top_columns, span)
            yield DeviceSample(scores, self._positives(span), weights, self.scale, threshold, calls)

    def pooled(self) -> Sample:
        """All cells as one curve, on the device."""
        span = slice(0, self.scores.shape[1])
        scores = self.scores.T
        top_columns = self._top_columns()
        calls = (
            called_at(scores, self.threshold, self.scale)
            if top_columns is None
            else _against_the_rest(top_columns, span)
        )
        weights = self._cell_weights(span)
        return DeviceSample(
            scores.reshape(1, -1),
            self._positives(span).reshape(1, -1),
            None if weights is None else weights.expand_as(scores).reshape(1, -1),
            self.scale,
            pooled_threshold(self.threshold),
            calls.reshape(1, -1),
        )

    def _top_columns(self) -> torch.Tensor | None:
        if self.kind == "multilabel":
            return None
        return self.scores.argmax(1) if self.scale.direction == "higher" else self.scores.argmin(1)

    def _positives(self, span: slice) -> torch.Tensor:
        return self.labels.T[span] if self.kind == "multilabel" else _against_the_rest(self.labels, span)

    def _cell_weights(self, span: slice) -> torch.Tensor | None:
        if self.present is None:
            return self.weights
        return self.present.T[span] if self.weights is None else self.present.T[span] * self.weights


def pooled_threshold(threshold: Any) -> float:
    """The cells of all columns together have a threshold only if the columns share one."""
    return np.nan if np.ndim(threshold) else threshold


def _against_the_rest(columns_of_rows: torch.Tensor, span: slice) -> torch.Tensor:
    return torch.arange(span.start, span.stop, device=columns_of_rows.device)[:, None] == columns_of_rows


def no_cells(scale: Scale) -> Columns:
    return Columns(np.empty(0, bool), np.empty(0, scale.dtype), scale)


def _without_rows(size: int, scale: Scale, threshold: Any) -> Sample:
    return Segments(no_cells(scale), np.zeros(size + 1, np.int64), threshold)
