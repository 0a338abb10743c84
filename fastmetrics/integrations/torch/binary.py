"""The rows of a binary task as tensors: how they are held, folded into bins, and measured."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import torch

from fastmetrics.data.checking import read_columns
from fastmetrics.data.columns import Columns
from fastmetrics.data.labels import check_labels
from fastmetrics.data.options import Options
from fastmetrics.data.predictions import may_be_predicted
from fastmetrics.data.scores import Scale, read_threshold, scale_for
from fastmetrics.data.thresholds import threshold_for
from fastmetrics.data.widening import common_scale
from fastmetrics.errors import InputError
from fastmetrics.integrations.outlines import outline_of_store, with_predictions
from fastmetrics.integrations.torch.device import DeviceSample
from fastmetrics.integrations.torch.measuring import MeasuringMetric, check_thresholds_are_probabilities
from fastmetrics.integrations.torch.rows import KINDS, Batch, Rows, read_cells, tally_of_one_batch, weight_bits
from fastmetrics.integrations.torch.states import HostOptions
from fastmetrics.metrics.metric import needing_threshold, values_of
from fastmetrics.metrics.spelling import MetricLike
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.whole import Whole
from fastmetrics.streams import storage
from fastmetrics.streams.settings import Settings, read_settings
from fastmetrics.streams.store import FOLD_ROWS, Store
from fastmetrics.typing import Direction, NanPolicy, OnUndefined, Threshold

ROW_STATES = {"scores": torch.int64, "labels": torch.int32, "weights": torch.int64, "integers": torch.int64}
BIN_STATES = {"folded": torch.uint8, "folded_sizes": torch.int64}


class BinaryRowMetric(MeasuringMetric):
    """All that `BinaryMetrics` and `ScalarMetric` share; they differ in the form of their results."""

    _COLUMNS = ROW_STATES | BIN_STATES

    tallies: torch.Tensor

    def __init__(
        self,
        metrics: MetricLike | Iterable[MetricLike],
        threshold: Threshold | None,
        max_bins: int | None,
        *,
        pos_label: float | None,
        direction: Direction,
        nan_policy: NanPolicy,
        on_undefined: OnUndefined,
        from_logits: bool,
        ignore_index: int | None,
        **options: Unpack[HostOptions],
    ) -> None:
        settings = read_settings(max_bins, pos_label, direction, nan_policy, on_undefined)
        super().__init__(metrics, settings, ignore_index, from_logits, **options)
        self.threshold = None if threshold is None else read_threshold(threshold)
        if from_logits:
            check_thresholds_are_probabilities(self._metrics(), self.threshold)
        self.add_state("tallies", torch.zeros(len(KINDS), dtype=torch.int64), dist_reduce_fx="sum")
        self._keep_bins_apart()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self._group_marker is None:
            self._keep_bins_apart()

    def _keep_bins_apart(self) -> None:
        """Bins depend on the settings. Rows that are never folded are the same under any, and so may be shared."""
        settings = self._settings
        if settings.max_bins is not None:
            self._share_only_with((settings.max_bins, settings.nan_policy, _class_rules(settings), self.ignore_index))

    def update(self, preds: Batch, target: Batch, weight: Batch | None = None) -> None:
        """Copy a batch in, without waiting for the device. If it is refused, the earlier rows stay.

        Only shapes are checked here, and values by `compute`. With `max_bins`, an update that fills the buffer folds
        it into bins on the CPU, which waits and checks the values.

        Parameters
        ----------
        preds : Tensor
            Scores of any shape, such as a stack of masks; each is a row. No sigmoid is applied.
        target : Tensor
            Labels of the same shape. (n,) and (n, 1) count as the same.
        weight : Tensor, optional
            Of the same shape, or one for each entry of the first axis.
            A row of weight zero is absent, whatever its label and score.

        Examples
        --------
        >>> import torch
        >>> from fastmetrics.integrations.torch import ScalarMetric
        >>> recall = ScalarMetric("recall")
        >>> recall.update(torch.tensor([0.9, 0.3]), torch.tensor([1, 1]), weight=torch.tensor([3, 1]))
        >>> recall.compute().item()
        0.75
        """
        scores, labels, weights = read_cells(preds, target, weight)
        if not scores.numel():
            return
        with self._all_or_nothing():
            self._follow(scores.device)
            self._hold(scores, labels, weights)
            if not self._in_forward:
                self._tidy()

    def _hold(self, scores: torch.Tensor, labels: torch.Tensor, weights: torch.Tensor | None) -> None:
        device = self._device
        self._append(
            scores=scores.to(device, torch.float64, copy=True).view(torch.int64),
            labels=labels.to(device, torch.float32, copy=True).view(torch.int32),
            weights=weight_bits(weights, scores.numel(), device),
        )
        if not scores.dtype.is_floating_point:  # float64 would round the largest
            self._append(integers=scores.to(torch.int64, copy=True))
        tallies = self.tallies.to(device) + tally_of_one_batch(scores.dtype, device)
        self.__dict__["tallies"] = tallies  # Module.__setattr__ is slow

    def _tidy(self) -> None:
        super()._tidy()
        if not self._is_time_to_fold(self.scores, FOLD_ROWS):
            return
        data = bytearray().join(storage.to_bytes(self._store(self._rows())))
        for name in ROW_STATES:
            setattr(self, name, [])
        self.folded = [torch.frombuffer(data, dtype=torch.uint8).to(self.device)]
        self.folded_sizes = [torch.tensor([len(data)], device=self.device)]

    def _results(self) -> list[torch.Tensor]:
        """One scalar for each of `names`."""
        if self.device.type == "meta":
            values = [math.nan] * len(self.names)
        elif self._settings.max_bins is None:
            values = self._compute_exactly(self._works_on_device)
        else:
            values = self._compute_from_bins()
        return self._as_scalars(values)

    def _compute_exactly(self, on_device: bool) -> list[float]:
        if self._folded_parts():
            raise _foreign_bins_error()
        rows = self._rows()
        if on_device and rows.are_clean():
            outline = self._outline(rows)
            if not self._may_be_predicted(outline):
                return self._measure(self._device_sample(rows, outline))
        columns = self._columns(rows)
        if not len(columns.labels):
            return self._without_rows(columns.n_omitted, rows.any_zero_weight)
        return self._measure(self._host_sample(columns, columns))

    def _compute_from_bins(self) -> list[float]:
        rows = self._rows()
        store = self._store(rows)
        if store.scale is None:
            return self._without_rows(store.n_omitted, rows.any_zero_weight)
        return self._measure(self._host_sample(store.columns(), outline_of_store(store)))

    def _host_sample(self, columns: Columns, outline: Columns) -> Sample:
        outline = outline._replace(scale=replace(outline.scale, logits=bool(self.from_logits)))
        are_flags = not self.tallies.any()
        if not are_flags:
            outline = with_predictions(outline, self._settings.pos_label, "preds")
        return Whole(columns._replace(scale=outline.scale), self._threshold_for(outline))

    def _outline(self, rows: Rows) -> Columns:
        """The labels that clean rows have, with their least and greatest score, on the CPU."""
        found = tuple(rows.labels.unique().tolist())
        check_labels(found, self._settings.pos_label, "target")
        ends = torch.stack(rows.scores.aminmax()).numpy(force=True)
        return Columns(np.zeros(2, bool), ends, replace(rows.scale, logits=bool(self.from_logits)), found=found)

    def _may_be_predicted(self, outline: Columns) -> bool:
        """Only the CPU reads predicted labels."""
        labels = may_be_predicted(outline.found, self._settings.pos_label)
        return labels is not None and set(outline.scores.tolist()) <= set(labels)

    def _device_sample(self, rows: Rows, outline: Columns) -> Sample:
        pos_label = self._settings.pos_label
        is_positive = rows.labels == (1 if pos_label is None else pos_label)
        threshold = self._threshold_for(outline)
        return DeviceSample(rows.scores[None], is_positive, rows.weights_or_none(), outline.scale, threshold)

    def _threshold_for(self, outline: Columns) -> float:
        return threshold_for(outline, self.threshold, needing_threshold(self._metrics()))

    def _measure(self, sample: Sample) -> list[float]:
        values = values_of(sample, self._metrics(), self._settings.on_undefined)
        return [values[name] for name in self.names]

    def _rows(self) -> Rows:
        """The scores come in the narrowest type that holds them."""
        integers = self._joined("integers")
        scale = self._scale(integers)
        if scale.dtype == np.int64:
            scores = integers
        else:
            scores = self._joined("scores").view(torch.float64).to(getattr(torch, scale.dtype.name))
        labels = self._joined("labels").view(torch.float32)
        weights = self._joined("weights").view(torch.float64)
        present = weights != 0
        any_zero_weight = not present.all()
        if self.ignore_index is not None:
            present &= labels != self.ignore_index
        if present.all():
            return Rows(scores, labels, weights, scale, any_zero_weight)
        return Rows(scores[present], labels[present], weights[present], scale, any_zero_weight)

    def _scale(self, integers: torch.Tensor) -> Scale:
        seen = [kind for kind, batches in zip(KINDS.values(), self.tallies.tolist()) if batches]
        direction = self._settings.direction
        scales = [scale_for(np.dtype(dtype), direction, half) for dtype, half in seen or [KINDS[torch.float32]]]
        if len(scales) == 1:
            return scales[0]
        return common_scale(scales, [integers.numpy(force=True)])

    def _columns(self, rows: Rows) -> Columns:
        """The rows on the CPU, checked. There may be none."""
        options = Options(
            pos_label=self._settings.pos_label,
            direction=self._settings.direction,
            sample_weight=rows.weights_or_none(),
            nan_policy=self._settings.nan_policy,
        )
        # They are scores until all the rows are there to tell.
        (columns,) = read_columns(rows.labels, {"y_score": rows.scores}, options, is_batch=True, are_scores=True)
        return columns._replace(scale=rows.scale)

    def _folded_parts(self) -> list[Store]:
        """One for each rank or merged metric that has folded its rows."""
        sizes = self._joined("folded_sizes").tolist()
        parts = self._joined("folded").cpu().split(sizes) if sizes else []
        return [storage.from_bytes(part.numpy().tobytes(), "The metric's state") for part in parts]

    def _store(self, rows: Rows) -> Store:
        settings = self._settings
        store = Store(settings)
        for part in self._folded_parts():
            if _class_rules(part.settings) != _class_rules(settings):
                raise _foreign_bins_error()
            store.absorb(part)
        store.add(self._columns(rows))
        return store


def _class_rules(settings: Settings) -> tuple[Any, Direction]:
    """Which rows count as positive, and which way the scores point."""
    return 1 if settings.pos_label is None else settings.pos_label, settings.direction


def _foreign_bins_error() -> InputError:
    return InputError(
        "The metric's state holds bins made with another max_bins, pos_label or direction. Create it like the metric "
        "whose state it loaded or merged, and do not list unlike metrics in one of compute_groups."
    )
