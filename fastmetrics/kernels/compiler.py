"""Compiles a kernel with Numba on its first call, through a disk cache that may be missing, shared or damaged."""

import functools
import hashlib
import inspect
import os
import sys
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Annotated, Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Out = Annotated[Array, "written by the kernel"]
Function = TypeVar("Function", bound=Callable[..., Any])

_compiling = threading.RLock()
_unregistered: list[tuple[Callable[..., Any], set[str]]] = []

if hasattr(os, "register_at_fork"):
    # A child forked in the middle of a compile would wait for Numba's locks for ever.
    os.register_at_fork(
        before=_compiling.acquire, after_in_parent=_compiling.release, after_in_child=_compiling.release
    )


def helper(function: Function) -> Function:
    """Let kernels in the same file call this function."""
    _unregistered.append((function, set()))
    return function


def summing_helper(function: Function) -> Function:
    """A helper whose float sums may be reordered, so that they run in SIMD lanes. NaN keeps its meaning."""
    _unregistered.append((function, {"reassoc"}))
    return function


def prefetch(array: Array, index: Any) -> None:
    """Inside a kernel, start to fetch `array[index]` into the cache. The index may lie past the end."""


def kernel(function: Function) -> Function:
    """Compile once per combination of dtypes, without the GIL. Arrays must be contiguous.

    Only arguments annotated `Out` are writable, so read-only input costs no second compilation. Each use of
    `min` or `max` compiles a function of its own, so kernels that a first evaluation waits for prefer conditionals.
    """
    variants: Callable[..., Any] = _not_compiled

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal variants
        try:
            return variants(*arguments)
        except TypeError:  # no variant takes these types yet
            with _compiling:
                variants = _with_variant(variants, cast(FunctionType, function), arguments)
        return variants(*arguments)

    return cast(Function, call)


def _not_compiled(*arguments: Any) -> Any:
    raise TypeError


def _with_variant(variants: Any, function: FunctionType, arguments: tuple[Any, ...]) -> Callable[..., Any]:
    import numba

    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)  # machine arithmetic wraps in silence
    signature = tuple(map(_numba_type, inspect.get_annotations(function).values(), arguments))
    if variants is _not_compiled:
        return _compile(function, signature)
    if signature not in variants.overloads:
        variants.add_overload(_compile(function, signature).overloads[signature])
    return variants


def _compile(function: FunctionType, signature: tuple[Any, ...]) -> Any:
    import numba
    from numba.extending import register_jitable

    _register_prefetch()
    while _unregistered:
        callee, flags = _unregistered.pop()
        register_jitable(error_model="numpy", fastmath=flags, _nrt=False)(callee)
    jit = functools.partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)
    try:
        dispatcher = jit(cache=True)(_named_for(function, signature))
        try:
            dispatcher.compile(signature)
        except Exception:  # a damaged file raises whatever unpickling it leads to
            dispatcher.recompile()  # empties this kernel's index
            dispatcher.compile(signature)
    except Exception:  # no folder can be written; a fault of the kernel itself is raised again below
        dispatcher = jit(function)
        dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


@functools.cache
def _register_prefetch() -> None:
    from llvmlite import ir
    from numba import types
    from numba.core.cgutils import get_or_insert_function
    from numba.extending import lower_builtin, type_callable

    type_callable(prefetch)(lambda context: lambda array, index: types.none)

    @lower_builtin(prefetch, types.Array, types.Integer)
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data, flag = context.make_array(signature.args[0])(context, builder, arguments[0]).data, ir.IntType(32)
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        declared = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        for_reading, keep_in_l1, is_data = flag(0), flag(3), flag(1)
        instruction = get_or_insert_function(builder.module, declared, "llvm.prefetch.p0")
        builder.call(instruction, [address, for_reading, keep_in_l1, is_data])
        return context.get_dummy_value()


def _numba_type(annotation: Any, argument: Any) -> Any:
    import numba

    if isinstance(argument, np.ndarray):
        writable = annotation in (Out, Out | None)
        return numba.types.Array(numba.from_dtype(argument.dtype), argument.ndim, "C", readonly=not writable)
    return {int: numba.int64, float: numba.float64}.get(annotation) or numba.typeof(argument)


def _named_for(function: FunctionType, signature: tuple[Any, ...]) -> FunctionType:
    """A copy with cache files of its own: processes that add variants to one index at once can mix them up."""
    import llvmlite.binding
    import numba

    target = (llvmlite.binding.get_host_cpu_name(), numba.config.CPU_NAME, numba.config.CPU_FEATURES)
    source = inspect.getsource(sys.modules[function.__module__])
    variant = repr((signature, target, numba.__version__, numba.config.BOUNDSCHECK, source))
    copy = FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ = f"{function.__name__}_{hashlib.sha256(variant.encode()).hexdigest()[:12]}"
    return copy
