"""Single passes over unsorted rows."""

import numpy as np

from fastmetrics.kernels.compiler import Array, Out, helper, kernel


@kernel
def has_nan(values: Array) -> bool:
    found = False
    for i in range(len(values)):
        found |= values[i] != values[i]
    return found


@helper
def _screen(labels: Array, scores: Array, flags: Out | None) -> int:
    zero, one = labels.dtype.type(0), labels.dtype.type(1)
    zeros = ones = irregular = False
    for i in range(len(labels)):
        zeros |= labels[i] == zero
        ones |= labels[i] == one
        irregular |= (labels[i] != zero) & (labels[i] != one)
        if flags is not None:
            flags[i] = labels[i] == one
    for i in range(len(scores)):
        irregular |= scores[i] != scores[i]
    return zeros + 2 * ones + 4 * irregular


@kernel
def screen(labels: Array, scores: Array, flags: Out | None) -> int:
    """Flag the ones. Returns 1 if any label is 0, plus 2 if any is 1, plus 4 if any is neither or a score is NaN."""
    return _screen(labels, scores, flags)


@kernel
def screen_and_copy(labels: Array, scores: Array, flags: Out, copies: Out, at: int) -> int:
    """`screen`, with the flags and a copy of the scores written from `at` on."""
    room = copies[at:]
    for i in range(len(scores)):
        room[i] = scores[i]
    return _screen(labels, scores, flags[at:])


@kernel
def flag_equal(values: Array, wanted: np.unsignedinteger, flags: Out) -> tuple[bool, int, int]:
    """Flag the values equal to `wanted`. Returns whether any is, and the AND and the OR of all the others.

    The others are all alike exactly when their AND equals their OR.
    """
    word = values.dtype.type
    none, every = word(0), word(~word(0))
    found, all_bits, any_bits = False, every, none
    for i in range(len(values)):
        equal = values[i] == wanted
        flags[i] = equal
        found |= equal
        all_bits = word(all_bits & (every if equal else values[i]))
        any_bits = word(any_bits | (none if equal else values[i]))
    return found, all_bits, any_bits
