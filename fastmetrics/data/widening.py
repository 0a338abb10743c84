"""One type for scores that came in several."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fastmetrics.data.scores import Scale, scale_for
from fastmetrics.errors import InputError, Option
from fastmetrics.typing import Array


def common_scale(scales: Sequence[Scale], arrays: Sequence[Array]) -> Scale:
    """The scale that holds every score of `arrays` exactly."""
    dtypes = {scale.dtype for scale in scales}
    for dtype in _candidates(dtypes):
        if all(_holds(dtype, array) for array in arrays):
            return _scale_of(dtype, scales)
    raise _unholdable(dtypes)


def scale_within(wide: Scale, narrow: Scale, narrow_arrays: Iterable[Array]) -> Scale | None:
    """A common scale of `wide`'s own type, whose scores then need no check; `None` if that type will not do."""
    if wide.dtype not in _candidates({wide.dtype, narrow.dtype}):
        return None
    if wide.dtype != narrow.dtype and not all(_holds(wide.dtype, array) for array in narrow_arrays):
        return None
    return _scale_of(wide.dtype, [wide, narrow])


def _candidates(dtypes: set[np.dtype[Any]]) -> list[np.dtype[Any]]:
    promoted = np.result_type(*dtypes)
    if {dtype.kind for dtype in dtypes} == {"i", "u"}:
        return [np.dtype(np.int64), np.dtype(np.uint64), promoted]
    return [promoted]


def _scale_of(dtype: np.dtype[Any], scales: Sequence[Scale]) -> Scale:
    halves = {scale.half for scale in scales}
    shared_half = halves.pop() if len(halves) == 1 else None
    return scale_for(dtype, scales[0].direction, shared_half, scales[0].logits)


def widened(scores: Array, scale: Scale) -> Array:
    if not _holds(scale.dtype, scores):
        raise _unholdable({scores.dtype, scale.dtype})
    return scores.astype(scale.dtype, copy=False)


def _unholdable(dtypes: set[np.dtype[Any]]) -> InputError:
    return InputError(
        Option("y_score"),
        f" mixes {' and '.join(sorted(map(str, dtypes)))} values that no one type holds exactly, such as huge "
        "integers with floats. Give every batch the same type.",
    )


def _holds(dtype: np.dtype[Any], array: Array) -> bool:
    if array.dtype == dtype or array.dtype.kind == "f" or not len(array):
        return True
    if dtype.kind != "f":
        return np.iinfo(dtype).min <= int(array.min()) and int(array.max()) <= np.iinfo(dtype).max
    floats = array.astype(dtype)
    rounds_out_of_range = float(floats.max()) > np.iinfo(array.dtype).max
    if rounds_out_of_range:
        return False
    return np.array_equal(floats.astype(array.dtype), array)
