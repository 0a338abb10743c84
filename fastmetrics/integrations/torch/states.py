"""What a metric that holds rows must do to live in torchmetrics' loops and wrappers.

One rule carries most of it: a state is replaced, never written to. So states may be shared by a `MetricCollection` or
kept by `Running`, tensors made in inference mode stay usable, and a failed call is undone by putting the old ones back.
"""

from __future__ import annotations

import functools
import hashlib
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Self, TypeAlias, TypedDict, TypeVar, cast

import torch
import torchmetrics
from numpy.typing import ArrayLike
from torchmetrics.utilities.exceptions import TorchMetricsUserError

from fastmetrics.errors import InputError, warn
from fastmetrics.pickles import LATER_TORCH_STATES

Batch: TypeAlias = torch.Tensor | ArrayLike

# Small batches are joined this many at a time, so that the lists, which every update copies, stay short.
PIECES_PER_JOIN = 32
SMALL_PIECE = 1 << 15
META = torch.device("meta")

Method = TypeVar("Method", bound=Callable[..., Any])


def _uncompiled(method: Method) -> Method:
    """`torch.compiler.disable`, once the compiler has been imported. That import takes over a second."""
    disabled = None

    @functools.wraps(method)
    def call(*arguments: Any, **named: Any) -> Any:
        nonlocal disabled
        if disabled is None and "torch._dynamo" in sys.modules:
            with suppress(AttributeError):  # an internal; without it, this frame is traced for each kind of call
                torch._dynamo.eval_frame.skip_code(cast(Any, call).__code__)
            disabled = torch.compiler.disable(method)
        return (disabled or method)(*arguments, **named)

    return cast(Method, call)


class HostOptions(TypedDict, total=False):
    """The options of every `torchmetrics.Metric`."""

    compute_on_cpu: bool
    compute_with_cache: bool
    dist_sync_fn: Callable[..., Any] | None
    dist_sync_on_step: bool
    distributed_available_fn: Callable[[], bool] | None
    process_group: Any
    sync_on_compute: bool


class RowMetric(torchmetrics.Metric):
    """A metric whose states are lists of pieces of columns, and tensors that are replaced like them.

    A subclass lists its columns in `_COLUMNS`, and passes `_share_only_with` the options that shape what they hold. Its
    `update` calls `_follow`, `_append` and `_tidy` inside `_all_or_nothing`. Its `compute` reads them with `_joined`.
    """

    is_differentiable = False
    full_state_update = False

    _COLUMNS: Mapping[str, torch.dtype] = {}
    """Integer types only: floats are held as their bits, so that `model.to(torch.bfloat16)` cannot round them."""
    _in_forward = False
    """Whether `compute` is being asked about one batch alone."""
    _group_marker: str | None = None
    _device: torch.device
    _computed: Any
    _defaults: dict[str, Any]
    _update_count: int

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name in self._COLUMNS:
            self.add_state(name, [], dist_reduce_fx="cat")

    def _share_only_with(self, settings: object) -> None:
        """Keep out of the compute group of any metric whose states are shaped by other settings, if any shape them.

        A collection groups metrics whose states are equal after one batch, and it first compares their names. So an
        empty state is named after the settings.
        """
        if settings is None or self._group_marker is not None:
            return
        digest = hashlib.sha256(repr(settings).encode()).hexdigest()
        self._group_marker = f"_group_{digest[:16]}"
        self.add_state(self._group_marker, [], dist_reduce_fx=None)

    @_uncompiled
    def forward(self, *batch: Batch | None, **named: Batch | None) -> torch.Tensor | dict[str, torch.Tensor]:
        """Add a batch, and return the result of that batch alone. `update` is much cheaper.

        Parameters
        ----------
        *batch, **named
            The arguments of `update`.

        Returns
        -------
        Tensor or dict of Tensor
            As `compute`, but NaN if the batch has no row to count. A call that fails adds nothing and loses nothing.

        Examples
        --------
        >>> from fastmetrics.integrations.torch import ScalarMetric
        >>> recall = ScalarMetric("recall")
        >>> recall([0.9], [1]).item(), recall([0.2], [1]).item(), recall.compute().item()
        (1.0, 0.0, 0.5)
        """
        with self._all_or_nothing():
            self._in_forward = True
            values = super().forward(*batch, **named)
            self._in_forward = False
            self._tidy()
        return values

    @_uncompiled
    def reset(self) -> None:
        """Forget all rows.

        Examples
        --------
        >>> from fastmetrics.integrations.torch import ScalarMetric
        >>> recall = ScalarMetric("recall")
        >>> recall.update([0.2], [1])
        >>> recall.reset()
        >>> recall.update([0.9], [1])
        >>> recall.compute().item()
        1.0
        """
        # The host empties each list in place, under whoever else holds it.
        fresh: dict[str, Any] = {name: [] for name, default in self._defaults.items() if isinstance(default, list)}
        self.__dict__.update(fresh)
        super().reset()

    def set_dtype(self, dst_type: str | torch.dtype) -> Self:
        """Accept a type and convert nothing, since rows are held exactly and results are float64.

        Parameters
        ----------
        dst_type : str or torch.dtype
            What the `dtype` property reports from now on.

        Returns
        -------
        Self

        Examples
        --------
        >>> import torch
        >>> from fastmetrics.integrations.torch import ScalarMetric
        >>> recall = ScalarMetric("recall").set_dtype(torch.float16)
        >>> recall([0.9], [1]).dtype
        torch.float64
        """
        self._dtype = torch.empty(0).type(dst_type).dtype
        return self

    def persistent(self, mode: bool = False) -> None:
        """Choose whether `state_dict` holds the rows.

        Parameters
        ----------
        mode : bool
            True to save them.

        Examples
        --------
        >>> from fastmetrics.integrations.torch import ScalarMetric
        >>> recall = ScalarMetric("recall")
        >>> recall.persistent(True)
        >>> "scores" in recall.state_dict()
        True
        """
        super().persistent(mode)
        if self._group_marker is not None:
            self._persistent[self._group_marker] = False

    @contextmanager
    def sync_context(
        self,
        dist_sync_fn: Callable[..., Any] | None = None,
        process_group: torch.distributed.ProcessGroup | None = None,
        should_sync: bool = True,
        should_unsync: bool = True,
        distributed_available: Callable[[], bool] | None = None,
    ) -> Iterator[None]:
        """As in torchmetrics, but a failure inside gives this rank its own rows back.

        Parameters
        ----------
        dist_sync_fn : callable, optional
            Gathers a state from all ranks.
        process_group : ProcessGroup, optional
            The ranks to gather from.
        should_sync : bool, default True
            Whether to gather on entry.
        should_unsync : bool, default True
            Whether this rank gets its own rows back on exit.
        distributed_available : callable, optional
            Tells whether the program runs on several ranks.

        Returns
        -------
        context manager
            Inside it, the metric holds the rows of all ranks.

        Examples
        --------
        >>> from fastmetrics.integrations.torch import ScalarMetric
        >>> recall = ScalarMetric("recall")
        >>> recall.update([0.9, 0.2], [1, 1])
        >>> with recall.sync_context():
        ...     batches_on_all_ranks = recall.tallies.sum().item()
        >>> batches_on_all_ranks
        1
        """
        own = self.metric_state | {"_is_synced": self._is_synced, "_cache": self._cache}
        try:
            with super().sync_context(
                dist_sync_fn=dist_sync_fn,
                process_group=process_group,
                should_sync=should_sync,
                should_unsync=should_unsync,
                distributed_available=distributed_available,
            ):
                yield
        except BaseException:
            self.__dict__.update(own)
            raise

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Around the addition of a batch: if it fails or is interrupted, the metric is as it was."""
        if self._is_synced:
            raise TorchMetricsUserError("The metric is synced across ranks; call unsync() before adding a batch.")
        before = self.__dict__.copy()
        before.setdefault("_in_forward", False)
        try:
            yield
        except BaseException:
            self.__dict__.update(before)
            raise
        moved_to_meta = self._device == META and before["_device"] != META
        if moved_to_meta and any(before[name] for name in self._COLUMNS):
            self.__dict__.update(before)
            warn("The batch is on the meta device and so has no values to count; the earlier rows are kept.")

    def _follow(self, device: torch.device) -> None:
        """Work on the device of the latest batch. Earlier pieces move there when they are next joined."""
        if device == self.device:
            return
        self._device = device
        self._defaults = self._moved(self._defaults)
        self.__dict__.update(self._moved(self.metric_state))

    def _moved(self, states: Mapping[str, Any]) -> dict[str, Any]:
        """The states, with those that are plain tensors on the metric's device."""
        moved = dict(states)
        for name, state in states.items():
            if isinstance(state, torch.Tensor):
                moved[name] = torch.zeros_like(state, device=self.device) if state.is_meta else state.to(self.device)
        return moved

    def _append(self, **pieces: torch.Tensor) -> None:
        for name, piece in pieces.items():
            self.__dict__[name] = [*getattr(self, name), piece]

    def _tidy(self) -> None:
        """After each batch: join the small pieces at the end of each column, once there are enough of them."""
        for name in self._COLUMNS:
            pieces = getattr(self, name)
            if len(pieces) < PIECES_PER_JOIN:
                continue
            latest = pieces[-PIECES_PER_JOIN:]
            if all(piece.numel() < SMALL_PIECE for piece in latest):
                self.__dict__[name] = [*pieces[:-PIECES_PER_JOIN], self._join(name, latest)]

    def _joined(self, name: str) -> torch.Tensor:
        """A whole column."""
        return self._join(name, _as_pieces(getattr(self, name)))

    def _join(self, name: str, pieces: list[torch.Tensor]) -> torch.Tensor:
        device = torch.device("cpu") if self.compute_on_cpu else self.device
        dtype = self._COLUMNS[name]
        pieces = [piece for piece in pieces if piece.numel() and (not piece.is_meta or device == META)]
        if any(piece.dtype != dtype for piece in pieces):
            raise InputError(
                "The metric's rows were converted to another type, as set_dtype on a wrapper does, and cannot be "
                "read back. Call reset(), and set_dtype only before the first batch."
            )
        if not pieces:
            return torch.empty(0, dtype=dtype, device=device)
        if name == "weights" and all(map(is_broadcast, pieces)):  # the ones of unweighted batches take no memory
            return pieces[0][:1].to(device).expand(sum(piece.numel() for piece in pieces))
        return torch.cat([piece if piece.device == device else piece.to(device) for piece in pieces])

    # The rest are torchmetrics' and torch's own hooks.

    def _wrap_update(self, update: Callable[..., None]) -> Callable[..., None]:
        # Compiled code would be guarded on the host's count of updates, and so be compiled again for each batch.
        return _uncompiled(super()._wrap_update(update))

    def _wrap_compute(self, compute: Callable[..., Any]) -> Callable[..., Any]:
        return _uncompiled(super()._wrap_compute(compute))

    def _copy_state_dict(self) -> dict[str, Any]:
        # The host clones every piece, on each forward and each sync.
        states = self.metric_state.items()
        return {name: list(state) if isinstance(state, list) else state.clone() for name, state in states}

    def _reduce_states(self, incoming_state: Mapping[str, Any]) -> None:
        columns = {name: _as_pieces(state) for name, state in incoming_state.items() if name in self._COLUMNS}
        columns |= {name: [] for name in LATER_TORCH_STATES if name not in columns}
        if self._group_marker is not None:
            columns[self._group_marker] = []
        with self._all_or_nothing():
            super()._reduce_states(self._moved(incoming_state) | columns)
            self._computed = None

    def _sync_dist(self, dist_sync_fn: Callable[..., Any], process_group: Any = None) -> None:
        # A rank that saw no batch is still on the CPU.
        if self.device.type == "cpu" and _gathers_by_nccl(process_group or self.process_group):
            self._follow(_current_gpu())
        self.__dict__.update(self._moved(self.metric_state))
        for name in self._COLUMNS:  # a rank without rows must still offer a tensor of the right type
            setattr(self, name, [self._joined(name).to(self.device).contiguous()])
        super()._sync_dist(dist_sync_fn, process_group=process_group)

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], *positional: Any, **named: Any) -> Self:
        if fn(torch.zeros(1, device=self.device)).is_mps:  # which could hold no result, so the metric stays behind
            return self
        # The host would round the cached result along with the model's weights.
        computed = self._computed
        super()._apply(fn, *positional, **named)
        if isinstance(computed, torch.Tensor):
            self._computed = computed.to(self.device)
        elif isinstance(computed, dict):
            self._computed = self._moved(computed)
        return self

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *positional: Any) -> None:
        has_rows = any(prefix + name in state_dict for name in self._COLUMNS)
        lacking = [name for name in LATER_TORCH_STATES if prefix + name not in state_dict]
        super()._load_from_state_dict(state_dict, prefix, *positional)
        if not has_rows:
            return
        columns = {name: [] if name in lacking else _as_pieces(getattr(self, name)) for name in self._COLUMNS}
        self.__dict__.update(self._moved(self.metric_state) | columns)
        self._computed = None
        self._update_count = max(self._update_count, 1)


def _current_gpu() -> torch.device:
    return torch.device("cuda", torch.cuda.current_device())


def _gathers_by_nccl(process_group: Any) -> bool:
    distributed = torch.distributed
    is_running = distributed.is_available() and distributed.is_initialized()
    return is_running and "nccl" in distributed.get_backend_config(process_group)


def is_broadcast(piece: torch.Tensor) -> bool:
    return piece.numel() > 1 and piece.stride(0) == 0


def _as_pieces(state: torch.Tensor | list[torch.Tensor]) -> list[torch.Tensor]:
    """A column is one tensor while it is synced."""
    return [state] if isinstance(state, torch.Tensor) else list(state)
