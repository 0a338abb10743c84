"""`BinaryMetrics`, a `torchmetrics.Metric`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastmetrics.errors import InputError, needs
from fastmetrics.inputs.arrays import shape_error
from fastmetrics.inputs.columns import Columns, NanPolicy, read_columns
from fastmetrics.inputs.scores import Direction, Scale, read_number, scale_for
from fastmetrics.inputs.widening import common_scale
from fastmetrics.integrations.measuring import measure_columns
from fastmetrics.metrics.catalog import names_in
from fastmetrics.metrics.definition import OnUndefined
from fastmetrics.streams import storage
from fastmetrics.streams.settings import read_settings
from fastmetrics.streams.store import FOLD_ROWS, Store

with needs("torchmetrics"):
    import torch
    import torchmetrics

    from fastmetrics.integrations import torch_device

__all__ = ["BinaryMetrics"]

# The types of score that a batch may have; other integers count as int32. Each is (NumPy dtype, half type).
KINDS = {
    torch.float16: ("f4", "float16"),
    torch.bfloat16: ("f4", "bfloat16"),
    torch.float32: ("f4", None),
    torch.float64: ("f8", None),
    torch.int32: ("i4", None),
    torch.int64: ("i8", None),
}
# Floats are held as their bits, so that `model.to(torch.bfloat16)` cannot round them and every rank has one dtype.
ROW_STATES = {"scores": torch.int64, "labels": torch.int32, "weights": torch.int64, "integers": torch.int64}
STATES = ROW_STATES | {"folded": torch.uint8, "folded_sizes": torch.int64}


class BinaryMetrics(torchmetrics.Metric):
    """Exact metrics over batches and ranks. `compute()` gives a dict of scalar tensors.

    Scores go in as they are, with no sigmoid. `update` checks only shapes, so that it need not wait for the device;
    values are checked by `compute`. With `max_bins`, rows are folded into bins on the CPU now and then, which waits.
    """

    is_differentiable = False
    full_state_update = False

    def __init__(
        self,
        metrics: str | Iterable[str] = ("roc_auc", "average_precision"),
        threshold: float = 0.5,
        max_bins: int | None = None,
        *,
        pos_label: Any = None,
        direction: Direction = "higher",
        nan_policy: NanPolicy = "raise",
        on_undefined: OnUndefined = "warn",
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.names, self.threshold = names_in(metrics), read_number(threshold, "threshold")
        self._settings = read_settings(max_bins, pos_label, direction, nan_policy, on_undefined)
        for name in STATES:
            self.add_state(name, [], dist_reduce_fx="cat")
        self.add_state("tallies", torch.zeros(len(KINDS), dtype=torch.int64), dist_reduce_fx="sum")
        self.reset()

    def reset(self) -> None:
        super().reset()
        self._clear(STATES)

    def _clear(self, states: dict[str, Any]) -> None:
        for name, dtype in states.items():  # a rank without data must still offer a tensor of the right type
            setattr(self, name, [torch.empty(0, dtype=dtype, device=self.device)])

    def forward(self, *batch: Any, **named: Any) -> Any:
        """Update, and return the metrics of this batch alone. `update` is much cheaper."""
        values = super().forward(*batch, **named)
        self._fold_if_due()
        return values

    def update(self, preds: Any, target: Any, weight: Any = None) -> None:
        preds, target = _vector(preds, "preds"), _vector(target, "target")
        weight = None if weight is None else _vector(weight, "weight")
        for name, other in (("target", target), ("weight", weight)):
            if other is not None and len(other) != len(preds):
                raise InputError(f"preds has {len(preds):,} rows but {name} has {len(other):,}; pass equal lengths.")
        if not len(preds):
            return
        if preds.device != self.device:
            self.to(preds.device)
        kind = preds.dtype if preds.dtype in KINDS else torch.float32 if preds.is_floating_point() else torch.int32
        weight = (
            preds.new_ones(1, dtype=torch.float64)
            if weight is None
            else weight.to(self.device, torch.float64, copy=True)
        )
        self.scores.append(preds.to(torch.float64, copy=True).view(torch.int64))
        self.labels.append(target.to(self.device, torch.float32, copy=True).view(torch.int32))
        self.weights.append(weight.view(torch.int64).expand(len(preds)))
        if not preds.is_floating_point():  # float64 would round the largest
            self.integers.append(preds.to(torch.int64, copy=True))
        self.tallies[list(KINDS).index(kind)].add_(1)
        self._fold_if_due()

    def compute(self) -> dict[str, Any]:
        settings = self._settings
        if settings.max_bins is not None:
            values = measure_columns(self._store().columns(), self.names, self.threshold, settings.on_undefined)
        else:
            values = self._compute_exactly(on_device=self.device.type != "cpu")
        return {
            name: torch.tensor(value, dtype=torch.float64, device=self.device)
            for name, value in zip(self.names, values)
        }

    def _compute_exactly(self, on_device: bool) -> list[float]:
        scores, labels, weights, scale = self._rows()
        pos_label, on_undefined = self._settings.pos_label, self._settings.on_undefined
        if on_device and torch_device.is_clean(scores, labels, weights):
            question = self.names, scale, self.threshold, pos_label, on_undefined
            return torch_device.measure_on_device(scores, labels, weights, *question)
        return measure_columns(
            self._columns(scores, labels, weights, scale, False), self.names, self.threshold, on_undefined
        )

    def _joined(self, name: str) -> Any:
        state = getattr(self, name)  # one tensor while it is synchronised
        return torch.cat(state) if isinstance(state, list) else state

    def _rows(self) -> tuple[Any, Any, Any, Scale]:
        """Scores in the narrowest type that holds them, labels, weights, and the scores' scale."""
        seen = [kind for kind, batches in zip(KINDS.values(), self.tallies.tolist()) if batches] or [("f4", None)]
        scales = [scale_for(np.dtype(dtype), self._settings.direction, half) for dtype, half in seen]
        integers = self._joined("integers")
        scale = common_scale(scales, [integers.numpy(force=True)] if len(seen) > 1 else [])
        scores = self._joined("scores").view(torch.float64).to(getattr(torch, scale.dtype.name))
        labels, weights = self._joined("labels").view(torch.float32), self._joined("weights").view(torch.float64)
        return integers if scale.dtype == np.int64 else scores, labels, weights, scale

    def _columns(self, scores: Any, labels: Any, weights: Any, scale: Scale, allow_empty: bool) -> Columns:
        rules = self._settings.pos_label, scale.direction, None if bool((weights == 1).all()) else weights
        columns = read_columns(labels, scores, None, *rules, self._settings.nan_policy, None, allow_empty)
        return columns._replace(scale=scale)

    def _store(self) -> Store:
        store = Store(self._settings)
        for part in self._joined("folded").cpu().split(self._joined("folded_sizes").tolist() or [0]):
            if len(part):
                store.absorb(storage.from_bytes(part.numpy().tobytes(), "The metric's state"))
        store.add(self._columns(*self._rows(), True))
        return store

    def _fold_if_due(self) -> None:
        max_bins = self._settings.max_bins
        if max_bins is None or sum(len(batch) + 64 for batch in self.scores) < max(FOLD_ROWS, 2 * max_bins):
            return
        data = bytearray().join(storage.to_bytes(self._store()))
        self._clear(ROW_STATES)
        self.folded = [torch.frombuffer(data, dtype=torch.uint8).to(self.device)]
        self.folded_sizes = [torch.tensor([len(data)], device=self.device)]


def _vector(value: Any, name: str) -> Any:
    tensor = torch.as_tensor(value if isinstance(value, torch.Tensor) else np.asarray(value)).detach()
    if tensor.ndim > 2 or (tensor.ndim == 2 and tensor.shape[1] != 1):
        raise shape_error(name, tuple(tensor.shape))
    if tensor.is_complex() or tensor.dtype in (torch.uint32, torch.uint64):
        raise InputError(f"{name} has dtype {tensor.dtype}; pass floats or signed integers.")
    return tensor.reshape(-1)
