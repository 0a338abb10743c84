"""Loads a kernel from the disk cache, or compiles it with Numba if `changeover.py` allows.

The cache leans on Numba's internals, and so do three gains in speed: no reference counts, one dispatcher for all of a
kernel's variants, and `emitted_by`. If those change, kernels compile through the documented interface alone, and give
the same results.
"""

import functools
import gc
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

from fastmetrics import changeover, threads
from fastmetrics.changeover import NotCompiled
from fastmetrics.engine.compiled import cache
from fastmetrics.engine.compiled.emitting import Buffer
from fastmetrics.typing import Array

Out = Annotated[Array, "written by the kernel"]
Function = TypeVar("Function", bound=Callable[..., Any])
Signature = tuple[Any, ...]
Emitter = Callable[..., Any]

DOCUMENTED_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
INTERNAL_OPTIONS: dict[str, Any] = {"no_cfunc_wrapper": True, "_nrt": False}  # helpers inherit `_nrt` from the kernel
PATIENCE = 1.0  # seconds of compiling, after which a terminal is told why it waits

_compiling = threading.RLock()
_unregistered: list[Callable[[], None]] = []
_is_numba_off = False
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
    return _treated(function, _register_helper, function, ())


def summing_helper(function: Function) -> Function:
    """A helper whose float sums may be reordered, so that they run in SIMD lanes. NaN keeps its meaning."""
    return _treated(function, _register_helper, function, ("reassoc",))


def in_place_of(of_arrays: Callable[..., Any]) -> Callable[[Function], Function]:
    """What kernels run where a formula that they share with the plain engine calls that function."""

    def register(of_numbers: Function) -> Function:
        _treated(of_arrays, _register_helper, of_numbers, ())
        return of_numbers

    return register


def _treated(function: Function, register: Callable[..., None], *how: Any) -> Function:
    """Numba is told once it has been imported."""
    vars(function)[cache.TREATMENT] = how
    _unregistered.append(functools.partial(register, function, *how))
    return function


def emitted_by(emit: Emitter) -> Callable[[Function], Function]:
    """A helper that has a faster twin that `emit` writes in LLVM's own instructions.

    `emit` takes an llvmlite builder and the helper's arguments, with a `Buffer` for each array. Both return nothing,
    a bool or a uint64. The helper itself runs where the twin cannot: under bounds checks, and if Numba's internals
    have changed.
    """
    return lambda function: _treated(function, _register_twin, emit)


def kernel(function: Function) -> Function:
    """Compile one variant per combination of dtypes, to run without the GIL. Arrays must be contiguous.

    Only arguments annotated `Out` are writable, so read-only input costs no second compilation. Each use of
    `min` or `max` compiles a function of its own, so kernels that a first evaluation waits for prefer conditionals.
    """
    dispatch: Callable[..., Any] = _not_compiled
    signatures: set[Signature] = set()

    @_compiling_alone()
    def add_variant(arguments: tuple[Any, ...], variant: cache.Variant) -> None:
        nonlocal dispatch
        _import_numba()
        signature = tuple(map(_numba_type, inspect.get_annotations(function).values(), arguments))
        if signature not in signatures:
            dispatch = _joined(dispatch, _load_or_compile(variant, signature), signature)
            signatures.add(signature)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            return dispatch(*arguments)
        except TypeError:  # no variant takes these types yet
            pass
        if _is_numba_off:
            raise NotCompiled
        variant = cache.variant_of(cast(FunctionType, function), arguments)
        if not (changeover.may_compile() or variant.may_be_stored):
            raise NotCompiled
        # Interrupted, Numba would stay half imported, or keep a lock for which every other thread then waits.
        threads.run_sheltered(functools.partial(add_variant, arguments, variant))
        return dispatch(*arguments)

    return cast(Function, call)


def _import_numba() -> None:
    """Where it is switched off or cannot be imported, the plain engine goes on."""
    global _is_numba_off
    try:
        import numba
    except ImportError:
        _is_numba_off = True
    else:
        _is_numba_off = bool(numba.config.DISABLE_JIT)
    if _is_numba_off:
        raise NotCompiled


def _load_or_compile(variant: cache.Variant, signature: Signature) -> Any:
    function = variant.named_for(signature)
    if not (changeover.may_compile() or cache.holds(function.__qualname__)):
        variant.may_be_stored = False  # only for another processor, or another Numba
        raise NotCompiled
    start = time.perf_counter()
    dispatcher = _compile(function, signature)
    if not dispatcher.stats.cache_hits:
        _tell_of_compiling(time.perf_counter() - start)
    return dispatcher


@contextmanager
def _compiling_alone() -> Iterator[None]:
    """And without the cycle collector: searching Numba's many lasting objects would take a tenth of its time."""
    with _compiling:
        was_enabled = gc.isenabled()
        gc.disable()
        start = time.perf_counter()
        try:
            yield
        finally:
            changeover.add_wait(time.perf_counter() - start)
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

    while _unregistered:
        _unregistered.pop()()
    with suppress(Exception):  # no folder can be written
        return _compile_cached(function, signature)
    with suppress(Exception):  # Numba's internals have changed; a fault of the kernel itself is raised again below
        return numba.njit([signature], **DOCUMENTED_OPTIONS, **INTERNAL_OPTIONS)(function)
    return _compile_without_internals(function, signature)


def _compile_cached(function: FunctionType, signature: Signature) -> Any:
    import numba

    dispatcher = numba.njit(**DOCUMENTED_OPTIONS, **INTERNAL_OPTIONS)(function)
    dispatcher._cache = cache.for_numba(function)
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


def _register_helper(function: Callable[..., Any], body: Callable[..., Any], fastmath: tuple[str, ...]) -> None:
    from numba.extending import overload

    options = {"error_model": "numpy", "fastmath": set(fastmath)}
    overload(function, jit_options=options, strict=False)(lambda *arguments, **keywords: body)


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
