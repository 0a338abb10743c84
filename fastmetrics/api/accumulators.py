"""`Accumulator`: an evaluation of rows that come in batches."""

import os
import threading
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from fastmetrics.api.curves import curve_of_columns, evaluate_columns
from fastmetrics.atomic import replacing
from fastmetrics.errors import InputError
from fastmetrics.inputs.arrays import unwrap_tensor
from fastmetrics.inputs.columns import NanPolicy
from fastmetrics.inputs.scores import Direction, read_number
from fastmetrics.metrics.definition import OnUndefined
from fastmetrics.results.curves import Curve
from fastmetrics.results.evaluations import Evaluation
from fastmetrics.streams import storage
from fastmetrics.streams.settings import read_settings
from fastmetrics.streams.store import Store

ROUNDING = 1e-12  # added to the bounds, so that they hold for the exact AUC as it is computed, weights and all


class Accumulator:
    """Collects batches, and gives the result of one call on all their rows.

    With `max_bins` its memory is bounded. The result is then exact while the distinct scores fit, and beyond that
    comes with bounds that hold the exact AUC.
    """

    def __init__(
        self,
        max_bins: int | None = None,
        pos_label: Any = None,
        *,
        direction: Direction = "higher",
        nan_policy: NanPolicy = "raise",
        on_undefined: OnUndefined = "warn",
    ) -> None:
        self._store = Store(read_settings(max_bins, pos_label, direction, nan_policy, on_undefined))
        self._lock = threading.Lock()  # kernels release the GIL in the middle of an update

    def __getstate__(self) -> dict[str, Any]:
        return {"_store": self._snapshot()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def _snapshot(self, folded: bool = False) -> Store:
        with self._lock:
            if folded:
                self._store.fold()
            return self._store.copy()

    def __repr__(self) -> str:
        return repr(self._store.settings).replace("Settings", "Accumulator", 1)

    def reset(self) -> None:
        self._store = Store(self._store.settings)

    def update(self, y_true: Any, y_score: Any, sample_weight: Any = None, *, data: Any = None) -> None:
        """Copy a batch in. It may be empty or hold one class. If it is refused, the state stays as it was."""
        with self._lock:
            store = self._store
            if not (
                sample_weight is data is None and store.append_plain(unwrap_tensor(y_true), unwrap_tensor(y_score))
            ):
                store.add(store.settings.read(y_true, y_score, sample_weight, data=data).copy())

    def merge(self, *others: "Accumulator") -> Self:
        """Add the rows of other accumulators, in place. They stay as they are."""
        for other in others:
            if not isinstance(other, Accumulator):
                raise InputError(f"merge takes accumulators, not a {type(other).__name__}; unpack a list with *.")
            for name in ("max_bins", "pos_label", "direction"):
                mine, theirs = getattr(self._store.settings, name), getattr(other._store.settings, name)
                if mine != theirs:
                    raise InputError(f"{name} is {mine!r} here but {theirs!r} in the other; create both alike.")
        additions = [other._snapshot() for other in others]
        with self._lock:
            store = self._store.copy()
            for addition in additions:
                store.absorb(addition)
            self._store = store
        return self

    def compute(self, threshold: float = 0.5) -> Evaluation:
        """The evaluation of all rows so far. The state stays."""
        return evaluate_store(self._snapshot(folded=True), read_number(threshold, "threshold"))

    def curve(self) -> Curve:
        """The curve of all rows so far: one point per bin once they are binned, each with exact counts."""
        store = self._snapshot(folded=True)
        curve = curve_of_columns(store.columns(), store.settings.on_undefined)
        return replace(curve, exact=store.doubt() is None)

    def state_dict(self) -> dict[str, Any]:
        """The settings and the rows, in types that `torch.load(weights_only=True)` accepts."""
        return {
            "format_version": storage.VERSION,
            "data": b"".join(storage.to_bytes(self._snapshot(folded=True))),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Replace the settings and the rows."""
        if not (isinstance(state, Mapping) and "format_version" in state):
            raise InputError("state has no format_version; pass what Accumulator.state_dict() returned.")
        storage.check_version(state["format_version"], "state")
        data = state.get("data")
        self._store = storage.from_bytes(data if isinstance(data, bytes) else b"", "state")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the state to a file, atomically."""
        with replacing(path) as file:
            file.writelines(storage.to_bytes(self._snapshot(folded=True)))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        accumulator = cls()
        accumulator._store = storage.from_bytes(Path(path).read_bytes(), str(path))
        return accumulator


def evaluate_store(store: Store, threshold: float) -> Evaluation:
    result = evaluate_columns(store.columns(), threshold, store.settings.on_undefined)
    doubt = store.doubt()
    return result if doubt is None else replace(result, exact=False, _doubt=doubt + ROUNDING)
