"""What an *emitter* writes with: a function that gives a helper a twin in LLVM's own instructions (`emitted_by`)."""

from collections.abc import Callable, Sequence
from typing import Any


class Buffer:
    """The memory of an array."""

    def __init__(self, builder: Any, element: Any, data: Any) -> None:
        self.builder = builder
        self.element = element
        self.data = data

    def address(self, kind: Any, index: Any, offset: int = 0) -> Any:
        item = self.builder.gep(self.builder.gep(self.data, [index]), [index.type(offset)])
        return self.builder.bitcast(item, kind.as_pointer())

    def load(self, kind: Any, index: Any, offset: int = 0) -> Any:
        return self.builder.load(self.address(kind, index, offset), align=1)

    def store(self, value: Any, index: Any, offset: int = 0) -> None:
        self.builder.store(value, self.address(value.type, index, offset), align=1)


def splat(builder: Any, value: Any, lanes: int) -> Any:
    """A vector with this value in every lane."""
    from llvmlite import ir

    empty = ir.VectorType(value.type, lanes)(None)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), lanes)(None))


def loop(builder: Any, turns: Any, initial: Sequence[Any], turn: Callable[..., Sequence[Any]]) -> list[Any]:
    """`values = turn(index, *values)` for each index below `turns`, with the values in registers. Returns the last."""
    before = builder.block
    test, body, after = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)

    builder.position_at_end(test)
    firsts = [turns.type(0), *initial]
    index, *values = carried = [builder.phi(first.type) for first in firsts]
    builder.cbranch(builder.icmp_unsigned("<", index, turns), body, after)

    builder.position_at_end(body)
    nexts = [builder.add(index, index.type(1)), *turn(index, *values)]
    for variable, first, following in zip(carried, firsts, nexts, strict=True):
        variable.add_incoming(first, before)
        variable.add_incoming(following, builder.block)
    builder.branch(test)

    builder.position_at_end(after)
    return values
