"""Hashes the strings of an Arrow column."""

from numpy import uint64

from fastmetrics.kernels.compiler import Array, Out, kernel
from fastmetrics.kernels.hash_count import GOLDEN

FOLD_BITS = uint64(32)


@kernel
def hash_texts(offsets: Array, text: Array, hashes: Out) -> None:
    """The top bits of each hash depend on every byte of its string."""
    for row in range(len(hashes)):
        state = GOLDEN
        for position in range(offsets[row], offsets[row + 1]):
            state = (state ^ uint64(text[position])) * GOLDEN
        hashes[row] = (state ^ (state >> FOLD_BITS)) * GOLDEN
