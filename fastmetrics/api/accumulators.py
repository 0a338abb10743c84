"""`Accumulator`: an evaluation of rows that come in batches."""

import os
import threading
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from fastmetrics.api.curves import curve_of_columns, evaluate_columns
from fastmetrics.atomic import replacing
from fastmetrics.errors import InputError
from fastmetrics.inputs.arrays import unwrap_tensor
from fastmetrics.inputs.columns import NanPolicy, check_options, read_columns
from fastmetrics.inputs.labels import plain_label
from fastmetrics.inputs.scores import Direction, read_number
from fastmetrics.metrics.definition import OnUndefined, check_on_undefined
from fastmetrics.results.curves import Curve
from fastmetrics.results.evaluations import Evaluation
from fastmetrics.streams import storage
from fastmetrics.streams.store import Store

MOST_BINS = 2**30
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
        if max_bins is not None and not (isinstance(max_bins, Integral) and 2 <= max_bins <= MOST_BINS):
            raise InputError(f"max_bins is {max_bins!r}; pass a whole number from 2 to {MOST_BINS:,}, or None.")
        check_options(direction, nan_policy)
        check_on_undefined(on_undefined)
        self._settings: dict[str, Any] = {
            "max_bins": max_bins and int(max_bins),
            "pos_label": plain_label(pos_label),
            "direction": direction,
            "nan_policy": nan_policy,
            "on_undefined": on_undefined,
        }
        self._lock = threading.Lock()  # kernels release the GIL in the middle of an update
        self.reset()

    def __getstate__(self) -> dict[str, Any]:
        return {"_settings": self._settings, "_store": self._snapshot()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def _snapshot(self, folded: bool = False) -> Store:
        with self._lock:
            if folded:
                self._store.fold()
            return self._store.copy()

    def __repr__(self) -> str:
        return f"Accumulator({', '.join(f'{name}={value!r}' for name, value in self._settings.items())})"

    def reset(self) -> None:
        self._store = Store(self._settings["max_bins"], self._settings["pos_label"])

    def update(self, y_true: Any, y_score: Any, sample_weight: Any = None, *, data: Any = None) -> None:
        """Copy a batch in. It may be empty or hold one class. If it is refused, the state stays as it was."""
        with self._lock:
            if sample_weight is data is None and self._store.append_plain(
                unwrap_tensor(y_true), unwrap_tensor(y_score)
            ):
                return
            pos_label, direction, nan_policy = map(self._settings.__getitem__, ("pos_label", "direction", "nan_policy"))
            batch = read_columns(y_true, y_score, data, pos_label, direction, sample_weight, nan_policy, None, True)
            self._store.add(batch.copy())

    def merge(self, *others: "Accumulator") -> Self:
        """Add the rows of other accumulators, in place. They stay as they are."""
        for other in others:
            if not isinstance(other, Accumulator):
                raise InputError(f"merge takes accumulators, not a {type(other).__name__}; unpack a list with *.")
            for name in ("max_bins", "pos_label", "direction"):
                mine, theirs = self._settings[name], other._settings[name]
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
        threshold, store = read_number(threshold, "threshold"), self._snapshot(folded=True)
        result = evaluate_columns(store.columns(), threshold, self._settings["on_undefined"])
        doubt = store.doubt()
        return result if doubt is None else replace(result, exact=False, _doubt=doubt + ROUNDING)

    def curve(self) -> Curve:
        """The curve of all rows so far: one point per bin once they are binned, each with exact counts."""
        store = self._snapshot(folded=True)
        curve = curve_of_columns(store.columns(), self._settings["on_undefined"])
        return replace(curve, exact=store.doubt() is None)

    def state_dict(self) -> dict[str, Any]:
        """The settings and the rows, in types that `torch.load(weights_only=True)` accepts."""
        return {
            "format_version": storage.VERSION,
            "data": b"".join(storage.to_bytes(self._settings, self._snapshot(folded=True))),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Replace the settings and the rows."""
        if not (isinstance(state, Mapping) and "format_version" in state):
            raise InputError("state has no format_version; pass what Accumulator.state_dict() returned.")
        storage.check_version(state["format_version"], "state")
        data = state.get("data")
        self._restore(data if isinstance(data, bytes) else b"", "state")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the state to a file, atomically."""
        with replacing(path) as file:
            file.writelines(storage.to_bytes(self._settings, self._snapshot(folded=True)))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        accumulator = cls()
        accumulator._restore(Path(path).read_bytes(), str(path))
        return accumulator

    def _restore(self, data: bytes, source: str) -> None:
        settings, store = storage.from_bytes(data, source)
        if settings.keys() != self._settings.keys():
            raise InputError(f"{source} is damaged: it has unknown settings. Restore it from a copy.")
        self._settings, self._store = Accumulator(**settings)._settings, store
