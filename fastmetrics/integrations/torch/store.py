"""The store behind every torch metric: it holds batches, folds them into bins, and hands them over to be measured.

`binary.py` and `matrix.py` add what differs between a vector and a matrix: the shapes of a batch, the states that hold
it, and how the values follow from its columns.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral
from typing import Any, ClassVar, Generic, TypeVar, Unpack

import numpy as np
import torch

from fastmetrics.data.columns import no_rows_error
from fastmetrics.data.scores import Scale, read_fraction, scale_for
from fastmetrics.data.thresholds import USUAL_THRESHOLD
from fastmetrics.data.widening import common_scale
from fastmetrics.errors import InputError
from fastmetrics.integrations.torch.bins import ColumnBins, MatrixBins
from fastmetrics.integrations.torch.rows import Rows, rows_that_count, without_repeats
from fastmetrics.integrations.torch.states import Batch, HostOptions, RowMetric
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.custom import CustomMetric
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import MetricLike, read_metric, read_metrics
from fastmetrics.options import check_from_logits
from fastmetrics.pickles import torch_metric_state
from fastmetrics.streams.settings import Settings, read_settings

Bins = TypeVar("Bins", ColumnBins, MatrixBins)

# The types of score that a batch may have; other integers count as int32. Each is (NumPy dtype, half type).
# Stored states name them by their place in this order.
KINDS = {
    torch.float16: ("f4", "float16"),
    torch.bfloat16: ("f4", "bfloat16"),
    torch.float32: ("f4", None),
    torch.float64: ("f8", None),
    torch.int32: ("i4", None),
    torch.int64: ("i8", None),
}
SHARED_STATES = {"folded": torch.uint8, "folded_sizes": torch.int64, "ids": torch.int64}
"""The bins as records of bytes, end to end, and their lengths; ranks and merged metrics add theirs to the same two
columns. And for each entry of `index`, its id and then its number of rows."""


class StoringMetric(RowMetric, Generic[Bins]):
    """Rows with a column of `weights`, the bins that earlier ones were folded into, and the metrics to take of them."""

    _FOLD_ROWS: ClassVar[int]
    """The fewest rows that repay a pass over the bins."""
    threshold: Any
    """A number, a list with one per label, or `None` for the default."""

    def __init__(
        self,
        metrics: MetricLike | Iterable[MetricLike],
        settings: Settings,
        ignore_index: int | None,
        from_logits: bool | None,
        **options: Unpack[HostOptions],
    ) -> None:
        super().__init__(**options)
        if not (ignore_index is None or isinstance(ignore_index, Integral)):
            raise InputError(f"ignore_index is {ignore_index!r}; pass the whole number that marks a target, or None.")
        wanted = read_metrics(metrics)
        self.names = list(wanted)
        # Those that their names do not spell. The others are held, and so pickled, as their names alone.
        self._custom_metrics: dict[str, MetricLike] = {
            key: metric if isinstance(metric, CustomMetric) else metric.key
            for key, metric in wanted.items()
            if isinstance(metric, CustomMetric) or key != metric.key
        }
        self.ignore_index = None if ignore_index is None else int(ignore_index)
        check_from_logits(from_logits)
        self.from_logits = from_logits
        self._settings = settings

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_settings": self._settings.stored()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = torch_metric_state(state)
        super().__setstate__(state | {"_settings": read_settings(**state["_settings"])})
        for name in self._COLUMNS.keys() - self._defaults.keys():
            self.add_state(name, [], dist_reduce_fx="cat", persistent=self._persistent["scores"])
        self._share_only_with(self._rules())

    @property
    def higher_is_better(self) -> bool | None:
        """Whether higher values are better; `None` if the metrics disagree, or one is best near a value.

        Examples
        --------
        >>> from fastmetrics.integrations.torch import BinaryMetrics
        >>> BinaryMetrics(["eer", "fpr@tpr=0.95"]).higher_is_better
        False
        """
        directions = {metric.better for metric in self._metrics().values()}
        if len(directions) != 1 or "nearer" in directions:
            return None
        return directions == {"higher"}

    def _metrics(self) -> dict[str, Metric]:
        return {name: read_metric(self._custom_metrics.get(name, name)) for name in self.names}

    def _check_thresholds(self, metrics: Mapping[str, Metric]) -> None:
        if not self.from_logits:
            return
        rule = "With from_logits=True the threshold is a probability."
        for threshold in set(np.ravel(USUAL_THRESHOLD if self.threshold is None else self.threshold).tolist()):
            read_fraction(threshold, f"{rule} It", zero=True, one=True)
            for key, metric in metrics.items():
                if isinstance(metric, CellMetric):
                    read_fraction(metric.fixed_threshold(threshold), f"{rule} In {key!r} it", zero=True, one=True)

    def update(self, preds: Batch, target: Batch, weight: Batch | None = None, *, index: Batch | None = None) -> None:
        """Copy a batch in, without waiting for the device. If it is refused, the earlier rows stay.

        Only shapes are checked here, and values by `compute`. With `max_bins`, an update that fills the buffer folds
        it into bins on the CPU, which waits and checks the values.

        Parameters
        ----------
        preds : Tensor
            For a binary task, scores of any shape, such as a stack of masks; each is a row. For K labels or classes,
            the shape (N, K, ...), where each place along the further axes is a row. No sigmoid is applied.
            Classes may also lie along the last axis, or be predicted: integers in the shape of `target`.
        target : Tensor
            Labels in the shape of `preds`, where (n,) and (n, 1) count as the same for a binary task. For many labels,
            0 or 1. For classes, their numbers in the shape (N, ...), or one-hot in that of the scores.
        weight : Tensor, optional
            One for each row, or for each entry of the first axis.
            A row of weight zero is absent, whatever its targets and scores.
        index : Tensor, optional
            A whole number that names each entry of the first axis, such as its place in the data set. An entry that
            comes again counts once, as those must that a `DistributedSampler` repeats to even the ranks. Pass it with
            every batch or with none.

        Examples
        --------
        >>> from fastmetrics.integrations.torch import MulticlassMetrics, ScalarMetric
        >>> recall = ScalarMetric("recall")
        >>> recall.update([0.9, 0.3], [1, 1], weight=[3, 1])
        >>> recall.compute().item()
        0.75
        >>> metrics = MulticlassMetrics(2, "accuracy")
        >>> metrics.update([[0.9, 0.1], [0.6, 0.4]], [0, 1], weight=[3, 1])
        >>> metrics.compute()["accuracy"].item()
        0.75
        """
        scores = _read_tensor(preds, "preds")
        labels = _read_tensor(target, "target")
        shape = self._shape_of_rows(scores, labels)
        weights = None if weight is None else _read_weights(weight, shape)
        ids = None if index is None else self._read_index(index, shape)
        if not scores.numel():
            return
        with self._all_or_nothing():
            device = scores.device
            self._follow(device)
            self._hold(scores, labels)
            self._append(weights=_unit_weights(math.prod(shape), device) if weights is None else bits(weights, device))
            if ids is not None:
                self._append(ids=ids.to(device))
            if not self._in_forward:
                self._tidy()

    def _read_index(self, index: Batch, shape: tuple[int, ...]) -> torch.Tensor:
        if self._settings.max_bins is not None:
            raise InputError(
                "index needs the rows, which max_bins does not keep. Leave one of them out, or give each repeated row "
                "the weight 0."
            )
        ids, length = _read_tensor(index, "index"), shape[0] if shape else 1
        is_whole = not (ids.is_floating_point() or ids.dtype == torch.bool)
        if ids.numel() != length or (length and not is_whole):
            raise InputError(
                f"index has shape {tuple(ids.shape)} and dtype {ids.dtype}; pass an integer for each of the "
                f"{length:,} entries along the first axis of preds."
            )
        ids = ids.reshape(length).long()
        return torch.stack([ids, torch.full_like(ids, math.prod(shape[1:]))], dim=1).view(-1)

    def _tidy(self) -> None:
        super()._tidy()
        if not self._is_time_to_fold():
            return
        records = self._bins(self._rows()).to_records()
        for name in self._COLUMNS:
            setattr(self, name, [])
        self.folded = [torch.frombuffer(bytearray().join(records), dtype=torch.uint8).to(self.device)]
        self.folded_sizes = [torch.tensor([len(record) for record in records], device=self.device)]

    def _is_time_to_fold(self) -> bool:
        max_bins = self._settings.max_bins
        if max_bins is None or self.device.type == "meta":
            return False
        return sum(piece.numel() for piece in self.weights) >= max(self._FOLD_ROWS, 2 * max_bins)

    def _results(self) -> dict[str, torch.Tensor]:
        values = dict.fromkeys(self.names, math.nan)
        if self.device.type != "meta":
            source = self._source()
            if not source.is_empty:
                values |= self._measure(source, self._metrics())
        return {name: torch.tensor(value, dtype=torch.float64, device=self.device) for name, value in values.items()}

    def _source(self) -> Rows | Bins:
        """All rows so far. One batch may have nothing to count, such as a batch of padding; an evaluation may not."""
        is_exact = self._settings.max_bins is None
        if is_exact and self._records():
            raise self._empty_bins().foreign_error()
        rows = self._rows()
        source = rows if is_exact else self._bins(rows)
        if source.is_empty and not self._in_forward:
            raise no_rows_error(source.n_omitted, rows.any_zero_weight and not source.n_omitted)
        return source

    def _rows(self) -> Rows:
        """Those that have not been folded."""
        scores, targets, scale = self._held()
        weights = self._joined("weights").view(torch.float64)
        if len(ids := self._joined("ids")):
            is_new = without_repeats(ids[::2], ids[1::2], scores, targets, self.ignore_index)
            if not is_new.all():
                scores, targets, weights = scores[is_new], targets[is_new], weights[is_new]
        rows = rows_that_count(scores, targets, weights, scale, self.ignore_index, self._settings.nan_policy)
        return self._labelled(rows._replace(on_device=self._works_on_device))

    @property
    def _works_on_device(self) -> bool:
        """On the CPU, the engine is faster than torch."""
        return self.device.type != "cpu" and not self.compute_on_cpu

    def _scale_of(self, kinds: Collection[torch.dtype], integers: Iterable[torch.Tensor]) -> Scale:
        """The narrowest type that holds scores of these kinds. Among several, the values of the integers decide."""
        types = [KINDS[kind] for kind in kinds or [torch.float32]]
        scales = [scale_for(np.dtype(dtype), self._settings.direction, half) for dtype, half in types]
        if len(scales) == 1:
            return scales[0]
        return common_scale(scales, [each.numpy(force=True).ravel() for each in integers])

    def _bins(self, rows: Rows) -> Bins:
        """Those that are folded already, with these rows."""
        bins = self._empty_bins()
        bins.add_records(self._records())
        bins.add_rows(rows)
        return bins

    def _records(self) -> list[bytes]:
        sizes = self._joined("folded_sizes").tolist()
        return [record.numpy().tobytes() for record in self._joined("folded").cpu().split(sizes)] if sizes else []

    # The rest is what differs between a vector and a matrix.

    def _rules(self) -> object:
        """The options that shape the states, if any do."""
        raise NotImplementedError

    def _shape_of_rows(self, scores: torch.Tensor, labels: torch.Tensor) -> tuple[int, ...]:
        """How the rows of a batch are laid out. Shapes that do not fit are refused."""
        raise NotImplementedError

    def _hold(self, scores: torch.Tensor, labels: torch.Tensor) -> None:
        """Append copies to the states, and wait for no value."""
        raise NotImplementedError

    def _held(self) -> tuple[torch.Tensor, torch.Tensor, Scale]:
        """The scores and the targets in the states, as `rows_that_count` takes them."""
        raise NotImplementedError

    def _labelled(self, rows: Rows) -> Rows:
        """With their targets checked, and turned into flags or column numbers."""
        raise NotImplementedError

    def _empty_bins(self) -> Bins:
        raise NotImplementedError

    def _measure(self, source: Rows | Bins, metrics: Mapping[str, Metric]) -> dict[str, float]:
        raise NotImplementedError


def _read_tensor(value: Batch, name: str) -> torch.Tensor:
    """One argument of `update`, without its graph. Even a torch call that changes nothing costs, so none is made."""
    try:
        # A copy, since torch refuses an array that runs backwards and warns of one that is read-only.
        tensor = value if isinstance(value, torch.Tensor) else torch.from_numpy(np.asarray(value).copy())
    except (TypeError, ValueError):
        raise InputError(f"{name} is no array of numbers; pass a tensor.") from None
    if tensor.dtype.is_complex or tensor.dtype in (torch.uint32, torch.uint64):
        raise InputError(f"{name} has dtype {tensor.dtype}; pass floats or signed integers.")
    tensor = tensor.detach() if tensor.requires_grad else tensor
    return tensor.cpu() if tensor.is_mps else tensor  # Apple's GPUs have no float64


def _read_weights(weight: Batch, shape: tuple[int, ...]) -> torch.Tensor:
    """A weight for each row of a batch whose rows are laid out in this shape."""
    weights = _read_tensor(weight, "weight")
    if weights.shape == shape:
        return weights
    length = shape[0] if shape else 1
    if not (is_vector(weights) and weights.numel() == length):
        other_choice = f", or the shape {shape}" if len(shape) > 1 else ""
        raise InputError(
            f"preds has {length:,} rows but weight has shape {tuple(weights.shape)}; pass equal lengths{other_choice}."
        )
    return weights.reshape(length, 1).expand(length, math.prod(shape[1:]))


def is_vector(tensor: torch.Tensor) -> bool:
    return tensor.shape[1:] in ((), (1,))


def shapes_error(scores: torch.Tensor, labels: torch.Tensor, advice: str, is_transposed: bool) -> InputError:
    suspicion = " One looks transposed." if is_transposed else ""
    shapes = f"preds has shape {tuple(scores.shape)}, but target has shape {tuple(labels.shape)}."
    return InputError(f"{shapes}{suspicion} {advice}")


def kind_of(dtype: torch.dtype) -> torch.dtype:
    """The one of `KINDS` that such scores count as."""
    if dtype in KINDS:
        return dtype
    return torch.float32 if dtype.is_floating_point else torch.int32


def bits(values: torch.Tensor, device: torch.device, dtype: torch.dtype = torch.float64) -> torch.Tensor:
    """A piece of a column: a flat copy in this type, seen as integers of its width."""
    copy = values.to(device, dtype, copy=True, memory_format=torch.contiguous_format)
    flat = copy if copy.ndim == 1 else copy.view(-1)
    return flat.view(torch.int64 if dtype.itemsize == 8 else torch.int32)


@functools.lru_cache(64)
def _unit_weights(length: int, device: torch.device) -> torch.Tensor:
    """The bits of ones, which take no memory. No state is ever written to, so every batch and metric can share them."""
    return torch.ones(1, dtype=torch.float64, device=device).view(torch.int64).expand(length)
