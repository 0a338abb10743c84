"""Checks of labels and scores, each in one pass. No loop stops early, since that would keep it from using SIMD."""

from typing import Any

import numpy as np

from fastmetrics.data.scans import SAW_IRREGULAR, SAW_ONE, SAW_ZERO
from fastmetrics.engine.compiled.compiler import Out, helper, kernel
from fastmetrics.typing import Array


@helper
def any_nan(values: Array) -> bool:
    """A count stays in lanes as wide as the values, where a flag would be packed into narrower ones at every step."""
    found = np.uint32(0)
    for i in range(len(values)):
        found = np.uint32(found + np.uint32(values[i] != values[i]))
    return bool(found)


@kernel
def has_nan(values: Array) -> bool:
    return any_nan(values)


@helper
def _screen(labels: Array, scores: Array, is_positive: Out | None) -> int:
    zero = labels.dtype.type(0)
    one = labels.dtype.type(1)
    any_zero = any_one = any_irregular = False
    for i in range(len(labels)):
        any_zero |= labels[i] == zero
        any_one |= labels[i] == one
        any_irregular |= (labels[i] != zero) & (labels[i] != one)
        if is_positive is not None:
            is_positive[i] = labels[i] == one
    any_irregular |= any_nan(scores)

    seen = 0
    if any_zero:
        seen |= SAW_ZERO
    if any_one:
        seen |= SAW_ONE
    if any_irregular:
        seen |= SAW_IRREGULAR
    return seen


@kernel
def screen(labels: Array, scores: Array, is_positive: Out | None) -> int:
    return _screen(labels, scores, is_positive)


@kernel
def screen_and_copy(labels: Array, scores: Array, is_positive: Out, copies: Out, at: int) -> int:
    room = copies[at:]
    for i in range(len(scores)):
        room[i] = scores[i]
    return _screen(labels, scores, is_positive[at:])


def flag_equal(values: Array, wanted: Any, flags: Array) -> set[int] | None:
    """The other values are all alike exactly when their AND equals their OR. Without any, the AND is the greater."""
    is_found, and_of_others, or_of_others = _flag_equal(values, wanted, flags)
    if and_of_others < or_of_others:
        return None
    others = {and_of_others} if and_of_others == or_of_others else set()
    return {int(wanted), *others} if is_found else others


@kernel
def _flag_equal(values: Array, wanted: np.unsignedinteger, flags: Out) -> tuple[bool, int, int]:
    word = values.dtype.type
    no_bits = word(0)
    every_bit = word(~no_bits)
    found = False
    and_of_others = every_bit
    or_of_others = no_bits
    for i in range(len(values)):
        equal = values[i] == wanted
        flags[i] = equal
        found |= equal
        and_of_others = word(and_of_others & (every_bit if equal else values[i]))
        or_of_others = word(or_of_others | (no_bits if equal else values[i]))
    return found, and_of_others, or_of_others
