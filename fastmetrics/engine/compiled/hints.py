"""Hints to the processor, for use inside kernels."""

from typing import Any

from fastmetrics.engine.compiled.compiler import emitted_by
from fastmetrics.engine.compiled.emitting import Buffer
from fastmetrics.typing import Array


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
