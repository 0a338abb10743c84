"""Compiles a kernel with Numba on its first call, through a disk cache that may be missing, shared or damaged.

Small calls are interpreted at first: see `interpreter.py`.

Three gains in speed lean on Numba's internals: no reference counts, one dispatcher for all of a kernel's variants, and
`emitted_by`. If those change, kernels compile through the documented interface alone, and give the same results.
"""

import functools
import gc
import hashlib
import inspect
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FunctionType
from typing import Annotated, Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from fastmetrics import threads
from fastmetrics.kernels.emitting import Buffer
from fastmetrics.kernels.interpreter import MOST_ITEMS, interpret, is_worth_interpreting, stop_interpreting

Array = NDArray[Any]
Out = Annotated[Array, "written by the kernel"]
Function = TypeVar("Function", bound=Callable[..., Any])
Signature = tuple[Any, ...]
Emitter = Callable[..., Any]

DOCUMENTED_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
INTERNAL_OPTIONS: dict[str, Any] = {"no_cfunc_wrapper": True, "_nrt": False}  # helpers inherit `_nrt` from the kernel
PATIENCE = 1.0  # seconds of compiling, after which a terminal is told why it waits

_compiling = threading.RLock()
_unregistered_helpers: list[tuple[Callable[..., Any], set[str]]] = []
_unregistered_twins: list[tuple[Callable[..., Any], Emitter]] = []
_emits_twins = True
_has_lost_twins = False
_seconds_compiling = 0.0

if hasattr(os, "register_at_fork"):
    # A child forked in the middle of a compile would wait for Numba's locks for ever.
    os.register_at_fork(
        before=_compiling.acquire, after_in_parent=_compiling.release, after_in_child=_compiling.release
    )


def helper(function: Function) -> Function:
    """Let kernels call this function. Without reference counts, it cannot return a view of an array."""
    _unregistered_helpers.append((function, set()))
    return function


def summing_helper(function: Function) -> Function:
    """A helper whose float sums may be reordered, so that they run in SIMD lanes. NaN keeps its meaning."""
    _unregistered_helpers.append((function, {"reassoc"}))
    return function


def in_order(function: Function) -> Function:
    """The twin of a summing helper that adds as Python does. Calls that could be interpreted take it, to agree."""
    return helper(cast(Function, _renamed(cast(FunctionType, function), f"{function.__name__}_in_order")))


def emitted_by(emit: Emitter) -> Callable[[Function], Function]:
    """A helper that has a faster twin that `emit` writes in LLVM's own instructions.

    `emit` takes an llvmlite builder and the helper's arguments, with a `Buffer` for each array. Both return nothing,
    a bool or a uint64. The helper itself runs where the twin cannot: when interpreted, under bounds checks, and if
    Numba's internals have changed.
    """

    def register(function: Function) -> Function:
        _unregistered_twins.append((function, emit))
        return function

    return register


def _emit_prefetch(builder: Any, array: Buffer, index: Any) -> None:
    from llvmlite import ir

    flag = ir.IntType(32)
    address = array.address(ir.IntType(8), index)
    declared = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
    instruction = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=declared)
    for_reading = flag(0)
    keep_in_l1 = flag(3)
    is_data = flag(1)
    builder.call(instruction, [address, for_reading, keep_in_l1, is_data])


@emitted_by(_emit_prefetch)
def prefetch(array: Array, index: Any) -> None:
    """Inside a kernel, start to fetch `array[index]` into the cache. The index may lie past the end."""


def _emit_is_rare(builder: Any, condition: Any) -> Any:
    from llvmlite import ir

    bit = condition.type
    expect = builder.module.declare_intrinsic("llvm.expect", [bit], ir.FunctionType(bit, [bit, bit]))
    return builder.call(expect, [condition, bit(0)])


@emitted_by(_emit_is_rare)
def is_rare(condition: bool) -> bool:
    """The condition itself. Inside a kernel, it moves what follows from it out of the hot loop's way."""
    return condition


def kernel(function: Function) -> Function:
    """Compile one variant per combination of dtypes, to run without the GIL. Arrays must be contiguous.

    Only arguments annotated `Out` are writable, so read-only input costs no second compilation. Each use of
    `min` or `max` compiles a function of its own, so kernels that a first evaluation waits for prefer conditionals.
    """
    dispatch: Callable[..., Any] = _not_compiled
    signatures: set[Signature] = set()

    @_compiling_alone()
    def add_variant(arguments: tuple[Any, ...]) -> None:
        nonlocal dispatch
        import numba

        stop_interpreting()
        if numba.config.DISABLE_JIT:
            dispatch = functools.partial(interpret, function)
            return
        signature = tuple(map(_numba_type, inspect.get_annotations(function).values(), arguments))
        if signature not in signatures:
            start = time.perf_counter()
            variant = _compile(cast(FunctionType, function), signature)
            if not variant.stats.cache_hits:
                _tell_of_compiling(time.perf_counter() - start)
            dispatch = _joined(dispatch, variant, signature)
            signatures.add(signature)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            return dispatch(*arguments)
        except TypeError:  # no variant takes these types yet
            pass
        if is_worth_interpreting(arguments):
            return interpret(function, *arguments)
        # Interrupted, Numba would stay half imported, or keep a lock for which every other thread then waits.
        threads.run_sheltered(functools.partial(add_variant, arguments))
        return dispatch(*arguments)

    return cast(Function, call)


@contextmanager
def _compiling_alone() -> Iterator[None]:
    """And without the cycle collector: searching Numba's many lasting objects would take a tenth of its time."""
    with _compiling:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_enabled:
                gc.enable()


def _tell_of_compiling(seconds: float) -> None:
    global _seconds_compiling
    has_told = _seconds_compiling >= PATIENCE
    _seconds_compiling += seconds
    if not has_told and _seconds_compiling >= PATIENCE and sys.stderr is not None and sys.stderr.isatty():
        print("fastmetrics is compiling for this kind of input. Later runs load the result.", file=sys.stderr)


def _not_compiled(*arguments: Any) -> Any:
    raise TypeError


def _joined(earlier: Any, variant: Any, signature: Signature) -> Callable[..., Any]:
    """One callable for a kernel's earlier variants and its new one."""
    if earlier is _not_compiled:
        return variant
    with suppress(Exception):  # an internal, which picks the variant in C
        earlier.add_overload(variant.overloads[signature])
        return earlier

    def try_each(*arguments: Any) -> Any:
        try:
            return variant(*arguments)
        except TypeError:
            return earlier(*arguments)

    return try_each


def _compile(function: FunctionType, signature: Signature) -> Any:
    """A dispatcher that takes this signature, and raises `TypeError` for others."""
    import numba

    _register_helpers()
    with suppress(Exception):  # no folder can be written
        return _compile_cached(function, signature)
    with suppress(Exception):  # Numba's internals have changed; a fault of the kernel itself is raised again below
        return numba.njit([signature], **DOCUMENTED_OPTIONS, **INTERNAL_OPTIONS)(function)
    return _compile_without_internals(function, signature)


def _compile_cached(function: FunctionType, signature: Signature) -> Any:
    import numba

    dispatcher = numba.njit(cache=True, **DOCUMENTED_OPTIONS, **INTERNAL_OPTIONS)(_named_for(function, signature))
    try:
        dispatcher.compile(signature)
    except Exception:  # a damaged file raises whatever unpickling it leads to
        dispatcher.recompile()  # empties this kernel's index
        dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def _compile_without_internals(function: FunctionType, signature: Signature) -> Any:
    global _emits_twins, _has_lost_twins
    import numba

    _emits_twins = False
    try:
        variant = numba.njit([signature], **DOCUMENTED_OPTIONS)(function)
    finally:
        _emits_twins = True
    _has_lost_twins = True
    return variant


def has_lost_twins() -> bool:
    """Whether a kernel has had to compile without its twins, so that one which needs them for its speed is avoided."""
    return _has_lost_twins


def _register_helpers() -> None:
    from numba.extending import register_jitable

    while _unregistered_helpers:
        function, fastmath = _unregistered_helpers.pop()
        register_jitable(error_model="numpy", fastmath=fastmath)(function)
    while _unregistered_twins:
        _register_twin(*_unregistered_twins.pop())


def _register_twin(function: Callable[..., Any], emit: Emitter) -> None:
    import numba
    from numba.extending import lower_builtin, type_callable

    returned = {None: numba.none, bool: numba.boolean}.get(inspect.get_annotations(function)["return"], numba.uint64)

    @type_callable(function)
    def typed(context: Any) -> Any:
        def typer(*arguments: Any, **keywords: Any) -> Any:
            return returned

        typer.pysig = inspect.signature(function)  # type: ignore[attr-defined]
        return typer

    @lower_builtin(function, numba.types.VarArg(numba.types.Any))
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if numba.config.BOUNDSCHECK or not _emits_twins:
            return context.compile_internal(builder, function, signature, arguments)

        def for_emitter(kind: Any, value: Any) -> Any:
            if not isinstance(kind, numba.types.Array):
                return value
            data = context.make_array(kind)(context, builder, value).data
            return Buffer(builder, context.get_data_type(kind.dtype), data)

        result = emit(builder, *map(for_emitter, signature.args, arguments))
        return context.get_dummy_value() if result is None else result


def _numba_type(annotation: Any, argument: Any) -> Any:
    import numba

    if isinstance(argument, np.ndarray):
        writable = annotation in (Out, Out | None)
        return numba.types.Array(numba.from_dtype(argument.dtype), argument.ndim, "C", readonly=not writable)
    return {int: numba.int64, float: numba.float64}.get(annotation) or numba.typeof(argument)


def _named_for(function: FunctionType, signature: Signature) -> FunctionType:
    """A copy with cache files of its own: processes that add variants to one index at once can mix them up."""
    import numba

    source = _source_with_helpers(function.__module__)
    variant = repr((signature, _target(), numba.__version__, numba.config.BOUNDSCHECK, MOST_ITEMS, source))
    return _renamed(function, f"{function.__name__}_{hashlib.sha256(variant.encode()).hexdigest()[:12]}")


def _target() -> tuple[str, str, str]:
    """What Numba compiles for. Hosts with one CPU name can differ in features, as virtual machines often do."""
    from llvmlite import binding
    from numba.core import codegen, config

    name = binding.get_host_cpu_name() if config.CPU_NAME is None else config.CPU_NAME
    features = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return binding.get_process_triple(), name, features


@functools.cache
def _source_with_helpers(name: str) -> str:
    """Numba's cache watches only a kernel's own file, and would go stale when a helper in another changed."""
    module = sys.modules[name]
    homes = {value.__module__ for value in vars(module).values() if isinstance(value, FunctionType | type)}
    others = sorted(home for home in homes - {name} if home.startswith(f"{__package__}."))
    return "".join([inspect.getsource(module), *map(_source_with_helpers, others)])


def _renamed(function: FunctionType, name: str) -> FunctionType:
    copy = FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ = name
    return copy
