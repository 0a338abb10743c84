"""Group keys as consecutive codes."""

from typing import Any

import numpy as np

from fastmetrics.errors import InputError
from fastmetrics.inputs.arrays import Vector
from fastmetrics.kernels.compiler import Array


def group_codes(keys: Vector) -> tuple[Array, Any]:
    """Each row's position among the distinct keys, and those keys, sorted."""
    codes, distinct = _factorize(keys.values)
    if keys.categories is None:
        return codes, distinct
    names = [keys.categories[code] for code in distinct.tolist()]
    try:
        order = sorted(range(len(names)), key=names.__getitem__)
    except TypeError:
        raise InputError(f"{keys.name} mixes keys that cannot be sorted; convert them all to text.") from None
    return np.argsort(order).astype(np.uint32)[codes], [names[index] for index in order]


def _factorize(values: Array) -> tuple[Array, Array]:
    if values.dtype.kind in "iu" and len(values):
        low, high = int(values.min()), int(values.max())
        if high - low < 4 * len(values):  # dense integers need no sort
            shifted = values if values.itemsize == 8 else values.astype(np.int64)
            shifted, present = shifted - low if low else shifted, np.zeros(high - low + 1, bool)
            present[shifted.view(np.int64)] = True
            distinct = (np.flatnonzero(present).astype(shifted.dtype) + low).astype(values.dtype)
            return (shifted if present.all() else (present.cumsum() - 1).take(shifted.view(np.int64))).astype(
                np.uint32
            ), distinct
    import pyarrow as pa

    coded = pa.array(values + 0.0 if values.dtype.kind == "f" else values).dictionary_encode()  # -0.0 joins 0.0
    distinct = coded.dictionary.to_numpy(zero_copy_only=False)
    order = distinct.argsort()
    return order.argsort().astype(np.uint32)[coded.indices.to_numpy()], distinct[order]
