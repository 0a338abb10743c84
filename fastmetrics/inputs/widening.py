"""One type for scores that came in several."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastmetrics.errors import InputError
from fastmetrics.inputs.scores import Scale, scale_for
from fastmetrics.kernels.compiler import Array


def common_scale(scales: Sequence[Scale], arrays: Sequence[Array]) -> Scale:
    """The scale that holds every score of `arrays` exactly."""
    dtypes, halves = {scale.dtype for scale in scales}, {scale.half for scale in scales}
    candidates = [np.result_type(*dtypes)]
    if {dtype.kind for dtype in dtypes} == {"i", "u"}:
        candidates = [np.dtype(np.int64), np.dtype(np.uint64), *candidates]
    for dtype in candidates:
        if all(_holds(dtype, array) for array in arrays):
            return scale_for(dtype, scales[0].direction, halves.pop() if len(halves) == 1 else None)
    raise _unholdable(dtypes)


def widened(scores: Array, scale: Scale) -> Array:
    if not _holds(scale.dtype, scores):
        raise _unholdable({scores.dtype, scale.dtype})
    return scores.astype(scale.dtype, copy=False)


def _unholdable(dtypes: set[np.dtype[Any]]) -> InputError:
    return InputError(
        f"y_score mixes {' and '.join(sorted(map(str, dtypes)))} values that no one type holds exactly, such as huge "
        "integers with floats. Give every batch the same type."
    )


def _holds(dtype: np.dtype[Any], array: Array) -> bool:
    if array.dtype == dtype or array.dtype.kind == "f" or not len(array):
        return True
    if dtype.kind != "f":
        return np.iinfo(dtype).min <= int(array.min()) and int(array.max()) <= np.iinfo(dtype).max
    floats = array.astype(dtype)
    return float(floats.max()) <= np.iinfo(array.dtype).max and np.array_equal(floats.astype(array.dtype), array)
