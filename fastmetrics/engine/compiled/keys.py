"""Turns rows into sort keys and back. An `encoding` is that of the scores' `Scale`.

Rows are read once to count and once to write, and another thread may change them in between. So no write goes past
the end of its array, and callers check that the writes ended where the counts said.

Numba's operators widen to 64 bits, which halves the SIMD lanes. Hot loops call NumPy's functions, which keep the width.
"""

from typing import Any

from numpy import add, bitwise_xor, empty_like, int64, right_shift, subtract, uint64

from fastmetrics.data.scores import Scale
from fastmetrics.engine.compiled.compiler import Out, helper, kernel
from fastmetrics.engine.compiled.input_checks import any_nan
from fastmetrics.typing import Array

ONE = uint64(1)

# Returned in place of a position.
IRREGULAR = -1
CHANGED = -2


@helper
def _twos_complement(bits: Any, sign: Any) -> Any:
    """A float's sign and magnitude to two's complement, and back. Both zeros become 0."""
    return subtract(sign, bits) if bits & sign else bits


@helper
def to_ordered(bits: Any, sign: Any, flip: Any) -> Any:
    return bitwise_xor(_twos_complement(bits, sign), flip)


def encode(scale: Scale, bits: Array) -> Array:
    ordered = empty_like(bits)
    _encode(bits, scale.encoding, ordered)
    return ordered


@kernel
def _encode(bits: Array, encoding: Array, ordered: Out) -> None:
    sign, flip = encoding[0], encoding[1]
    for i in range(len(bits)):
        ordered[i] = to_ordered(bits[i], sign, flip)


def decode(keys: Array, lengths: Array, sides: Array, scale: Scale) -> None:
    _decode(keys, lengths, sides, scale.encoding)


@kernel
def _decode(keys: Out, lengths: Array, sides: Array, encoding: Array) -> None:
    word = keys.dtype.type
    sign, flip = encoding[0], encoding[1]
    top = word(8 * keys.itemsize - 1)
    start = 0
    for index in range(len(lengths)):
        run = keys[start : start + lengths[index]]
        lost_bit = word(word(sides[index]) << top)
        for i in range(len(run)):
            ordered = run[i] >> word(1) | lost_bit
            run[i] = _twos_complement(word(ordered ^ flip), sign)
        start += len(run)


@helper
def _pack_in_row_order(bits: Array, labels: Array, encoding: Array, keys: Out) -> Any:
    """Write each row's key. Returns how many belong before the sign boundary."""
    word = keys.dtype.type
    sign, flip = encoding[0], encoding[1]
    top = word(8 * keys.itemsize - 1)
    past_boundary = word(0)
    for i in range(len(bits)):
        ordered = word(to_ordered(bits[i], sign, flip))
        keys[i] = add(ordered, ordered) | word(labels[i])
        past_boundary = add(past_boundary, right_shift(ordered, top))
    return uint64(len(bits)) - uint64(past_boundary)


@helper
def _pack(bits: Array, labels: Array, encoding: Array, payload: Array | None, keys: Out, moved: Out | None) -> int:
    sign_boundary = _pack_in_row_order(bits, labels, encoding, keys)
    is_one_side = sign_boundary == uint64(0) or sign_boundary == uint64(len(bits))
    if len(bits) == 0 or (payload is None and is_one_side):
        return int(int64(sign_boundary))

    word = keys.dtype.type
    sign, flip = encoding[0], encoding[1]
    top = word(8 * keys.itemsize - 1)
    last = uint64(len(bits) - 1)
    first_cursor = uint64(0)
    second_cursor = sign_boundary
    for i in range(len(bits)):
        ordered = word(to_ordered(bits[i], sign, flip))
        side = uint64(ordered >> top)
        at = first_cursor + (second_cursor - first_cursor) * side  # a branch on the side would be mispredicted
        at = at if at < last else last  # in case the scores changed
        keys[at] = ordered << word(1) | word(labels[i])
        if payload is not None and moved is not None:
            moved[at] = payload[i]
        first_cursor += ONE - side
        second_cursor += side
    return int(int64(sign_boundary)) if first_cursor == sign_boundary else CHANGED


@kernel
def pack(bits: Array, labels: Array, encoding: Array, payload: Array | None, keys: Out, moved: Out | None) -> int:
    """Write each row's key, and its payload to `moved`, on its side of the sign boundary.

    Returns the sign boundary, or `CHANGED` if the two passes over the scores disagree.
    """
    return _pack(bits, labels, encoding, payload, keys, moved)


@kernel
def check_and_pack(labels: Array, scores: Array, encoding: Array, keys: Out) -> int:
    """`pack` for unchecked floats. Returns `IRREGULAR` if a score is NaN or a label is neither 0 nor 1."""
    has_other_label = False
    for i in range(len(keys)):
        has_other_label |= (labels[i] != 0) & (labels[i] != 1)
    if has_other_label or any_nan(scores):
        return IRREGULAR
    return _pack(scores.view(keys.dtype), labels, encoding, None, keys, None)


@kernel
def pack_segments(
    bits: Array,
    labels: Array,
    encoding: Array,
    payload: Array | None,
    offsets: Array,
    keys: Out,
    moved: Out | None,
    edges: Out,
) -> bool:
    """`pack` for each segment of the rows, noting its start and its sign boundary. False if the scores changed."""
    for segment in range(len(offsets) - 1):
        start, stop = offsets[segment], offsets[segment + 1]
        rows = slice(start, stop)
        if payload is not None and moved is not None:
            sign_boundary = _pack(bits[rows], labels[rows], encoding, payload[rows], keys[rows], moved[rows])
        else:
            sign_boundary = _pack(bits[rows], labels[rows], encoding, None, keys[rows], None)
        if sign_boundary == CHANGED:
            return False
        edges[2 * segment] = start
        edges[2 * segment + 1] = start + sign_boundary
        edges[2 * segment + 2] = stop
    return True
