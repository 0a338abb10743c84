"""A binary task in the store: a score and a label for each row, and one curve."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Unpack

import numpy as np
import torch

from fastmetrics.data.labels import check_labels
from fastmetrics.data.scores import Scale, read_threshold
from fastmetrics.data.thresholds import threshold_for
from fastmetrics.errors import InputError
from fastmetrics.integrations.torch.bins import ColumnBins, class_rules
from fastmetrics.integrations.torch.rows import Rows, outline_on_host
from fastmetrics.integrations.torch.states import HostOptions
from fastmetrics.integrations.torch.store import (
    KINDS,
    SHARED_STATES,
    StoringMetric,
    bits,
    is_vector,
    kind_of,
    shapes_error,
)
from fastmetrics.metrics.metric import Metric, needing_queries, needing_threshold, values_of
from fastmetrics.metrics.spelling import MetricLike
from fastmetrics.streams.settings import Settings
from fastmetrics.streams.store import FOLD_ROWS
from fastmetrics.typing import Threshold

ROW_STATES = {"scores": torch.int64, "labels": torch.int32, "weights": torch.int64, "integers": torch.int64}


class BinaryRowMetric(StoringMetric[ColumnBins]):
    """All that `BinaryMetrics` and `ScalarMetric` share; they differ in the form of their results."""

    _COLUMNS = ROW_STATES | SHARED_STATES
    _FOLD_ROWS = FOLD_ROWS

    tallies: torch.Tensor
    """The number of batches of each of the `KINDS`."""

    def __init__(
        self,
        metrics: MetricLike | Iterable[MetricLike],
        threshold: Threshold | None,
        settings: Settings,
        ignore_index: int | None,
        from_logits: bool,
        **options: Unpack[HostOptions],
    ) -> None:
        super().__init__(metrics, settings, ignore_index, from_logits, **options)
        self.threshold = None if threshold is None else read_threshold(threshold, settings.direction)
        self._check_thresholds(self._metrics())
        if of_queries := needing_queries(self._metrics()):
            raise InputError(
                f"{of_queries} judges the ranking within each query. Use MultilabelMetrics or MulticlassMetrics, with "
                "a row of scores for each query, or fm.measure with per=."
            )
        self.add_state("tallies", torch.zeros(len(KINDS), dtype=torch.int64), dist_reduce_fx="sum")
        self._share_only_with(self._rules())

    def _rules(self) -> object:
        """Rows that are never folded are the same under any options."""
        settings = self._settings
        if settings.max_bins is None:
            return None
        return settings.max_bins, settings.nan_policy, class_rules(settings), self.ignore_index

    def _shape_of_rows(self, scores: torch.Tensor, labels: torch.Tensor) -> tuple[int, ...]:
        if labels.shape != scores.shape:
            _check_are_like_vectors(scores, labels)
        return tuple(scores.shape)

    def _hold(self, scores: torch.Tensor, labels: torch.Tensor) -> None:
        device = self._device
        self._append(scores=bits(scores, device), labels=bits(labels, device, torch.float32))
        if not scores.dtype.is_floating_point:  # float64 would round the largest
            self._append(integers=bits(scores, device, torch.int64))
        tallies = self.tallies.to(device) + _tally_of_one_batch(scores.dtype, device)
        self.__dict__["tallies"] = tallies  # Module.__setattr__ is slow

    def _held(self) -> tuple[torch.Tensor, torch.Tensor, Scale]:
        integers = self._joined("integers")
        scale = self._scale_of([kind for kind, batches in zip(KINDS, self.tallies.tolist()) if batches], [integers])
        if scale.dtype == np.int64:
            scores = integers
        else:
            scores = self._joined("scores").view(torch.float64).to(getattr(torch, scale.dtype.name))
        return scores.unsqueeze(1), self._joined("labels").view(torch.float32), scale

    def _labelled(self, rows: Rows) -> Rows:
        targets = rows.labels
        found = sorted(set(outline_on_host(targets, rows.on_device).tolist()))
        if len(found) > 2:  # the error lists them all
            found = targets.unique().tolist()
        check_labels(found, self._settings.pos_label, "target")
        positive, _ = class_rules(self._settings)
        flags = targets == positive if positive in found else torch.zeros_like(targets, dtype=torch.bool)
        return rows._replace(labels=flags.unsqueeze(1), found=tuple(found))

    def _empty_bins(self) -> ColumnBins:
        return ColumnBins(self._settings)

    def _measure(self, source: Rows | ColumnBins, metrics: Mapping[str, Metric]) -> dict[str, float]:
        outline = source.outline()
        outline = outline._replace(scale=replace(outline.scale, logits=bool(self.from_logits)))
        are_flags = not self.tallies.any()
        if not are_flags:
            outline = self._settings.with_predictions(outline, "preds")
        threshold = threshold_for(outline, self.threshold, needing_threshold(metrics))
        return values_of(source.column(outline.scale, threshold), metrics, self._settings.on_undefined)


def _check_are_like_vectors(scores: torch.Tensor, labels: torch.Tensor) -> None:
    if is_vector(scores) and is_vector(labels):
        if scores.numel() != labels.numel():
            raise InputError(
                f"preds has {scores.numel():,} rows but target has {labels.numel():,}; pass equal lengths."
            )
        return
    advice = "Pass equal shapes."
    if scores.ndim == 2 and is_vector(labels) and len(scores) == labels.numel():
        advice = (
            "For two probabilities pass preds[:, 1], and for two logits preds[:, 1] - preds[:, 0] with "
            "from_logits=True. For more classes, use MulticlassMetrics."
        )
    raise shapes_error(scores, labels, advice, is_transposed=sorted(scores.shape) == sorted(labels.shape))


@functools.cache
def _tally_of_one_batch(dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    """What a batch of such scores adds to `tallies`. Flags fit every type, and add nothing."""
    if dtype == torch.bool:
        return torch.zeros(len(KINDS), dtype=torch.int64, device=device)
    return (torch.arange(len(KINDS), device=device) == list(KINDS).index(kind_of(dtype))).long()
