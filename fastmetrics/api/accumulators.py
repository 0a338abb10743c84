"""`Accumulator`: an evaluation of rows that come in batches."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from fastmetrics.analysis.measuring import curve_of
from fastmetrics.analysis.streaming import evaluate_store, rows_of_store
from fastmetrics.api.sources import columns_of
from fastmetrics.atomic import replacing
from fastmetrics.data.arrays import unwrap_tensor
from fastmetrics.data.masks import are_contiguous_masks
from fastmetrics.data.thresholds import threshold_if_any
from fastmetrics.data.vectors import join
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError
from fastmetrics.metrics.metric import needing_threshold
from fastmetrics.metrics.spelling import MetricLike, read_metrics
from fastmetrics.pickles import accumulator_state, public
from fastmetrics.results.curves import Curve
from fastmetrics.results.evaluations import Evaluation
from fastmetrics.streams import storage
from fastmetrics.streams.settings import read_settings
from fastmetrics.streams.store import Store
from fastmetrics.typing import (
    Column,
    DataSource,
    Direction,
    Label,
    NanPolicy,
    OnUndefined,
    Threshold,
)

_living: weakref.WeakValueDictionary[int, Accumulator] = weakref.WeakValueDictionary()


def _renew_locks() -> None:
    """A forked child inherits the locks, but not the threads that would release them."""
    for accumulator in list(_living.values()):
        accumulator._create_lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)


@public
@with_shared_parameters
class Accumulator:
    """Collects batches, and gives the result of one call on all their rows.

    With `max_bins` its memory is bounded. The result is then exact while the distinct scores fit, and beyond that
    comes with bounds that hold the exact AUC. A call that fails or is interrupted loses no rows.

    Parameters
    ----------
    max_bins : int, optional
        The most bins of neighbouring scores to keep. By default every row is kept.
    {pos_label}
    {direction}
    {from_logits}
    {nan_policy}
    {on_undefined}
    {ignore_index}

    Examples
    --------
    >>> import fastmetrics as fm
    >>> accumulator = fm.Accumulator()
    >>> accumulator.update([1, 1], [0.9, 0.4])
    >>> accumulator.update([0, 0], [0.6, 0.1])
    >>> accumulator.compute().roc_auc
    0.75
    """

    def __init__(
        self,
        max_bins: int | None = None,
        pos_label: Label | None = None,
        *,
        direction: Direction = "higher",
        from_logits: bool = False,
        nan_policy: NanPolicy = "raise",
        on_undefined: OnUndefined = "warn",
        ignore_index: Label | None = None,
    ) -> None:
        settings = read_settings(max_bins, pos_label, direction, nan_policy, on_undefined, from_logits, ignore_index)
        self._store = Store(settings)
        self._create_lock()

    def _create_lock(self) -> None:
        # Kernels release the GIL in the middle of an update. Re-entrant, so no interruption locks its thread out.
        self._lock = threading.RLock()
        _living[id(self)] = self

    def __getstate__(self) -> dict[str, Any]:
        return self._snapshot().__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._store = Store.__new__(Store)
        self._store.__setstate__(accumulator_state(state))
        self._create_lock()

    def _snapshot(self, folded: bool = False) -> Store:
        with self._lock:
            if folded:
                self._store.fold()
            return self._store.copy()

    def __repr__(self) -> str:
        return repr(self._store.settings).replace("Settings", "Accumulator", 1)

    def reset(self) -> None:
        """Forget the rows, and keep the settings.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> accumulator = fm.Accumulator()
        >>> accumulator.update([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1])
        >>> accumulator.reset()
        >>> accumulator.update([1, 0], [0.9, 0.4])
        >>> accumulator.compute().n_pos
        1
        """
        self._store = Store(self._store.settings)

    def update(
        self,
        y_true: Column,
        y_score: Column,
        sample_weight: Column | None = None,
        *,
        frequency: Column | None = None,
        data: DataSource | None = None,
    ) -> None:
        """Copy a batch in: whole or, if it is refused, not at all.

        Parameters
        ----------
        y_true, y_score : array-like or str
            The labels and the scores, or their columns in `data`. They may be empty or hold one class. Masks of
            one shape, with three or more axes, count cell by cell.
        sample_weight : array-like or str, optional
            A weight per row; for masks, per cell or per image. A row of weight zero is absent.
        frequency : array-like or str, optional
            The number of people that each row stands for.
        data : table, optional
            An Arrow table, a pandas or Polars frame or a dict.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> accumulator = fm.Accumulator()
        >>> accumulator.update([1, 0], [0.9, 0.4], sample_weight=[3, 1])
        >>> accumulator.compute().n_pos
        3.0
        """
        with self._lock:
            store = self._store
            if sample_weight is None and frequency is None and data is None:
                labels = unwrap_tensor(y_true)
                scores = unwrap_tensor(y_score)
                if store.append_plain(labels, scores):
                    return
                if are_contiguous_masks(labels, scores) and store.append_plain(labels.ravel(), scores.ravel()):
                    return
            if data is not None:
                named = {"y_true": y_true, "y_score": y_score, "sample_weight": sample_weight, "frequency": frequency}
                data = columns_of(**store.settings.options(data)._asdict() | named)
            store.add(store.settings.read(y_true, y_score, sample_weight, data=data, frequency=frequency).copy())

    def merge(self, *others: Accumulator) -> Self:
        """Add the rows of other accumulators, in place.

        Parameters
        ----------
        *others : Accumulator
            With the same `max_bins`, `pos_label`, `direction` and `from_logits`. They stay as they are.

        Returns
        -------
        Accumulator
            This one.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> first, second = fm.Accumulator(), fm.Accumulator()
        >>> first.update([1], [0.9])
        >>> second.update([0], [0.4])
        >>> first.merge(second).compute().roc_auc
        1.0
        """
        for other in others:
            if not isinstance(other, Accumulator):
                raise InputError(f"merge takes accumulators, not a {type(other).__name__}; unpack a list with *.")
            for name in ("max_bins", "pos_label", "direction", "from_logits"):
                mine = getattr(self._store.settings, name)
                theirs = getattr(other._store.settings, name)
                if mine != theirs:
                    raise InputError(f"{name} is {mine!r} here but {theirs!r} in the other; create both alike.")
        additions = [other._snapshot() for other in others]
        with self._lock:
            self._store.absorb(*additions)
        return self

    @with_shared_parameters
    def compute(
        self, threshold: Threshold | None = None, *, metrics: MetricLike | Iterable[MetricLike] = ()
    ) -> Evaluation:
        """The evaluation of all rows so far. The state stays.

        Parameters
        ----------
        {threshold}
        metrics : str or list of str, optional
            Further metrics, such as ``"recall@fpr=0.01"``. The result holds each under its name.

        Returns
        -------
        Evaluation
            Its `exact` is false once distinct scores have shared a bin.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> accumulator = fm.Accumulator()
        >>> accumulator.update([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1])
        >>> result = accumulator.compute(metrics=["f1@best"])
        >>> result.roc_auc, result["f1@best"]
        (0.75, 0.8)
        """
        wanted = read_metrics(metrics)
        store = self._snapshot(folded=True)
        rows = rows_of_store(store)
        # A bin stands for its scores by one of its ends, but both say whether they are probabilities.
        with_ends = rows._replace(scores=join(list(store.contents.score_arrays())))
        return evaluate_store(store, threshold_if_any(with_ends, threshold, needing_threshold(wanted)), wanted)

    def curve(self) -> Curve:
        """The curve of all rows so far. The state stays.

        Returns
        -------
        Curve
            Once the scores are binned it has one point per bin, each with exact counts.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> accumulator = fm.Accumulator()
        >>> accumulator.update([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1])
        >>> accumulator.curve().fpr.tolist()
        [0.0, 0.5, 0.5, 1.0]
        """
        store = self._snapshot(folded=True)
        curve = curve_of(rows_of_store(store), store.settings.on_undefined)
        if store.max_bins is not None:  # a bin knows the sum of its weights, and not how many rows share it
            curve = replace(curve, _effective_rows=None)
        return replace(curve, exact=store.doubt() is None)

    def state_dict(self) -> dict[str, Any]:
        """The settings and the rows, for a checkpoint.

        Returns
        -------
        dict
            `format_version` and `data`, in types that ``torch.load(weights_only=True)`` accepts.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> accumulator = fm.Accumulator()
        >>> accumulator.update([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1])
        >>> sorted(accumulator.state_dict())
        ['data', 'format_version']
        """
        return {
            "format_version": storage.VERSION,
            "data": b"".join(storage.to_bytes(self._snapshot(folded=True))),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Replace the settings and the rows. A state that is refused changes nothing.

        Parameters
        ----------
        state : dict
            What `state_dict` returned, in this release or an earlier one.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> accumulator = fm.Accumulator()
        >>> accumulator.update([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1])
        >>> restored = fm.Accumulator()
        >>> restored.load_state_dict(accumulator.state_dict())
        >>> restored.compute().roc_auc
        0.75
        """
        if not (isinstance(state, Mapping) and "format_version" in state):
            raise InputError("state has no format_version; pass what Accumulator.state_dict() returned.")
        storage.check_version(state["format_version"], "state")
        data = state.get("data")
        self._store = storage.from_bytes(data if isinstance(data, bytes) else b"", "state")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the state to a file.

        Parameters
        ----------
        path : str or path
            A file that is there already is replaced whole or, if the writing fails, not at all.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> accumulator = fm.Accumulator()
        >>> accumulator.update([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1])
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "validation.fm")
        ...     accumulator.save(path)
        ...     fm.Accumulator.load(path).compute().roc_auc
        0.75
        """
        with replacing(path) as file:
            file.writelines(storage.to_bytes(self._snapshot(folded=True)))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read an accumulator from a file.

        Parameters
        ----------
        path : str or path
            What `save` wrote, in this release or an earlier one. A damaged or newer file raises `InputError`.

        Returns
        -------
        Accumulator
            With the settings and the rows that were saved, ready for more batches.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> accumulator = fm.Accumulator()
        >>> accumulator.update([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1])
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "validation.fm")
        ...     accumulator.save(path)
        ...     fm.Accumulator.load(path).compute().roc_auc
        0.75
        """
        accumulator = cls()
        accumulator._store = storage.from_bytes(Path(path).read_bytes(), str(path))
        return accumulator
