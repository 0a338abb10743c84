"""Whether one set of keys lies within another, such as patients within hospitals."""

import numpy as np

from fastmetrics.kernels.compiler import Array


def outer_of_each(inner: Array, size: int, outer: Array) -> tuple[Array, int]:
    """For each of the `size` inner codes an outer code of its rows, and how many inner codes have several."""
    outer_of_inner = np.zeros(size, outer.dtype)
    outer_of_inner[inner] = outer
    strays = inner[outer_of_inner[inner] != outer]
    return outer_of_inner, len(np.unique(strays))
