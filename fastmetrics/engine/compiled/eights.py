"""Counting and scattering eight items at a time, for kernels in other files.

A processor may hold back a load until it knows where the stores before it go. In the plain loop each address comes
from a load, so the items wait in line. Reading eight addresses before the first store takes 0.6 of the time.
"""

from typing import Any

from numpy import uint64

from fastmetrics.engine.compiled.compiler import Out, emitted_by, helper
from fastmetrics.engine.compiled.emitting import Buffer, splat
from fastmetrics.engine.compiled.hints import prefetch
from fastmetrics.typing import Array

EIGHT = uint64(8)


@helper
def whole_eights(length: Any) -> Any:
    """How many of so many items come in eights. A plain loop takes the rest."""
    return uint64(length) // EIGHT * EIGHT


@helper
def eight_from(values: Array, at: Any) -> Any:
    return (
        values[at],
        values[at + uint64(1)],
        values[at + uint64(2)],
        values[at + uint64(3)],
        values[at + uint64(4)],
        values[at + uint64(5)],
        values[at + uint64(6)],
        values[at + uint64(7)],
    )


@helper
def look_up_eight(table: Array, indices: Any) -> Any:
    return (
        table[indices[0]],
        table[indices[1]],
        table[indices[2]],
        table[indices[3]],
        table[indices[4]],
        table[indices[5]],
        table[indices[6]],
        table[indices[7]],
    )


@helper
def advance(cursors: Out, index: Any, step: Any) -> Any:
    """Move a cursor on. Returns where it stood."""
    at = uint64(cursors[index])
    cursors[index] = at + step
    return at


@helper
def advance_eight(cursors: Out, indices: Any, step: Any) -> Any:
    return (
        advance(cursors, indices[0], step),
        advance(cursors, indices[1], step),
        advance(cursors, indices[2], step),
        advance(cursors, indices[3], step),
        advance(cursors, indices[4], step),
        advance(cursors, indices[5], step),
        advance(cursors, indices[6], step),
        advance(cursors, indices[7], step),
    )


@helper
def count_each(indices: Array, length: Any, counts: Out, upcoming: Array | None = None) -> None:
    """Add one to the count at each of the first `length` indices, and meanwhile fetch as many of `upcoming`."""
    one = counts.dtype.type(1)
    for start in range(uint64(0), whole_eights(length), EIGHT):
        if upcoming is not None:
            prefetch(upcoming, start)
        for index in eight_from(indices, uint64(start)):
            counts[index] += one
    for i in range(whole_eights(length), uint64(length)):
        counts[indices[i]] += one


def _emit_fill_eight(builder: Any, values: Buffer, at: Any, value: Any) -> None:
    values.store(splat(builder, builder.trunc(value, values.element), int(EIGHT)), at)


@emitted_by(_emit_fill_eight)
def fill_eight(values: Out, at: Any, value: Any) -> None:
    for i in range(EIGHT):
        values[at + i] = value
