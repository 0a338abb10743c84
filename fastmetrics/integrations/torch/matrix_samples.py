"""A checked matrix of tensors, as samples on its device or on the CPU."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
import torch

from fastmetrics.data.batches import Labelled
from fastmetrics.data.class_scores import check_distributions, through_softmax
from fastmetrics.data.columns import Columns
from fastmetrics.data.labelled import read_labelled
from fastmetrics.data.options import Options
from fastmetrics.data.scores import Scale, scale_for
from fastmetrics.integrations.torch.device import DeviceSample, called_at
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.metric import Metric
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.segments import Segments, sample_of
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import NanPolicy

Result = TypeVar("Result")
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
    from_logits: bool
    n_omitted: int
    top_columns: torch.Tensor | None = None
    """Multiclass, once `read_for` its metrics: each row's best column."""

    @property
    def is_empty(self) -> bool:
        return not len(self.scores) or (self.present is not None and not self.present.any())

    def score_range(self) -> list[float]:
        scores = self.scores if self.present is None else self.scores[self.present]
        return torch.stack(scores.aminmax()).tolist()

    def on_host(self) -> Labelled:
        labels = self.labels.numpy(force=True)
        half = self.scale.half
        nan_policy: NanPolicy = "raise" if self.present is None else "omit"
        options = Options(None, None, self.scale.direction, None, self.weights, nan_policy=nan_policy)
        labelled = read_labelled(
            labels if self.present is None else np.ma.MaskedArray(labels, (~self.present).numpy(force=True)),
            self.scores if half is None else self.scores.to(getattr(torch, half)),
            options,
            classes=range(self.scores.shape[1]) if self.kind == "multiclass" else None,
            name="preds",
        )
        return replace(
            labelled,
            threshold=self.threshold,
            logits=self.scale.logits,
            from_logits=self.from_logits,
            rows=labelled.rows._replace(n_omitted=self.n_omitted),
        )

    def check_distributions(self, needed_by: str) -> None:
        check_distributions(self.on_host(), needed_by)

    def top_k_accuracy(self, k: int) -> float:
        """With ties in a random order."""
        own = self.scores.gather(1, self.labels[:, None])
        is_better = self.scores > own if self.scale.direction == "higher" else self.scores < own
        credits = ((k - is_better.sum(1)).double() / (self.scores == own).sum(1)).clamp(0, 1)
        return float(credits.mean() if self.weights is None else (credits * self.weights).sum() / self.weights.sum())

    def read_for(self, metrics: Mapping[str, Metric]) -> "MatrixRows":
        """What `readings.read_for` does on the CPU: classes get their decisions, and a softmax where it matters."""
        if self.kind == "multilabel":
            return self
        top_columns = self.scores.argmax(1) if self.scale.direction == "higher" else self.scores.argmin(1)
        if not self.from_logits or all(metric.ranks_within_rows for metric in metrics.values()):
            return replace(self, top_columns=top_columns)
        log_odds = _log_odds(self.scores.double(), top_columns)
        if log_odds.max().isnan():
            through_softmax(self.on_host())  # refuses the row by its number
        scale = scale_for(np.dtype(float), "higher", None, True)
        return replace(self, scores=log_odds, scale=scale, top_columns=top_columns)

    def map_columns(self, work: Callable[[Sample], Result]) -> list[Result]:
        """`work` on a batch of columns at a time, on the device."""
        length, width = self.scores.shape
        step = max(DEVICE_BATCH_CELLS // length, 1)
        return [work(self._columns(slice(start, min(start + step, width)))) for start in range(0, width, step)]

    def _columns(self, span: slice) -> Sample:
        scores = self.scores.T[span].contiguous()
        threshold = self.threshold[span] if np.ndim(self.threshold) else self.threshold
        weights = self._cell_weights(span)
        if weights is not None and not weights.any():
            return _without_rows(len(scores), self.scale, threshold)
        calls = None if self.top_columns is None else _against_the_rest(self.top_columns, span)
        return DeviceSample(scores, self._positives(span), weights, self.scale, threshold, calls)

    def pooled(self, columns: Array) -> Sample:
        """The cells of these columns as one curve, on the device."""
        span = slice(0, self.scores.shape[1])
        scores = self.scores.T
        if self.top_columns is None:
            calls = called_at(scores, self.threshold, self.scale)
        else:
            calls = _against_the_rest(self.top_columns, span)
        weights = self._cell_weights(span)

        def in_one_row(cells: torch.Tensor) -> torch.Tensor:
            return cells.expand_as(scores)[columns].reshape(1, -1)

        return DeviceSample(
            in_one_row(scores),
            in_one_row(self._positives(span)),
            None if weights is None else in_one_row(weights),
            self.scale,
            pooled_threshold(self.threshold),
            in_one_row(calls),
        )

    def _positives(self, span: slice) -> torch.Tensor:
        return self.labels.T[span] if self.kind == "multilabel" else _against_the_rest(self.labels, span)

    def _cell_weights(self, span: slice) -> torch.Tensor | None:
        if self.present is None:
            return self.weights
        return self.present.T[span] if self.weights is None else self.present.T[span] * self.weights


class HostMatrix(NamedTuple):
    """The same rows on the CPU, where the engine is faster than torch."""

    labelled: Labelled

    def map_columns(self, work: Callable[[Sample], Result]) -> list[Result]:
        return self.labelled.map(lambda batch: work(sample_of(batch)))

    def pooled(self, columns: Array) -> Sample:
        """Of classes, whose columns all have the same length."""
        length, width = self.labelled.scores.shape
        return Whole(self.labelled.pooled().take(np.isin(np.arange(width), columns).repeat(length)), np.nan)


def _log_odds(logits: torch.Tensor, top_columns: torch.Tensor) -> torch.Tensor:
    """Of each class against the rest, as `through_softmax` gives them."""
    best = logits.gather(1, top_columns[:, None])
    is_top = _against_the_rest(top_columns, slice(0, logits.shape[1])).T
    others = (logits - best).masked_fill_(is_top, -math.inf)
    log_of_others = others.logsumexp(1, keepdim=True)
    odds = others - (log_of_others.exp() - others.exp()).clamp_(min=0).log1p_()
    return odds.where(logits != best, -log_of_others)


def pooled_threshold(threshold: Any) -> float:
    """The cells of all columns together have a threshold only if the columns share one."""
    return np.nan if np.ndim(threshold) else threshold


def _against_the_rest(columns_of_rows: torch.Tensor, span: slice) -> torch.Tensor:
    return torch.arange(span.start, span.stop, device=columns_of_rows.device)[:, None] == columns_of_rows


def no_cells(scale: Scale) -> Columns:
    return Columns(np.empty(0, bool), np.empty(0, scale.dtype), scale)


def _without_rows(size: int, scale: Scale, threshold: Any) -> Sample:
    return Segments(no_cells(scale), np.zeros(size + 1, np.int64), threshold)
