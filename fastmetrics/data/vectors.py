"""`Vector`: one argument as a plain NumPy array, with its missing rows marked."""

from typing import Any, NamedTuple

import numpy as np

from fastmetrics import threads
from fastmetrics.changeover import taken_over
from fastmetrics.data.scans import has_nan
from fastmetrics.errors import InputError
from fastmetrics.typing import Array

EXACT_FLOAT_LIMIT = 2.0**53
"""From here on, float64 skips whole numbers."""


class Vector(NamedTuple):
    name: str
    values: Array
    """Contiguous numbers in native byte order; positions in `categories` if there are any."""
    missing: Array | None = None
    categories: list[Any] | None = None
    half: str | None = None
    """The 16-bit float type that the values were widened from."""
    is_ordered: bool = False
    """Whether the categories are grades, in rising order."""
    words: tuple[tuple[float, str], ...] = ()
    """The values that stand for a grade or a limit, each with its text."""
    has_unsettled_order: bool = False
    """Whether the categories are grades, in chunks whose orders clash or leave it open. They still serve as keys."""

    def take(self, rows: Array | slice) -> "Vector":
        return self._replace(values=self.values[rows], missing=None if self.missing is None else self.missing[rows])

    def to_list(self) -> list[Any]:
        """The values as the user wrote them."""
        listed: list[Any] = self.values.tolist()
        return listed if self.categories is None else [self.categories[code] for code in listed]

    def with_missing(self, missing: Array) -> "Vector":
        """With these rows missing too."""
        if not missing.any():
            return self
        return self._replace(missing=missing if self.missing is None else missing | self.missing)


def from_numbers(array: Array, name: str) -> Vector:
    """A one-dimensional array of numbers, copied only if the kernels cannot take it as it is. NaN is missing."""
    dtype = array.dtype
    half = None
    # A dtype's name is slow to get, so it is asked for last.
    if dtype.itemsize == 2 and dtype.kind not in "iu" and dtype.name in ("float16", "bfloat16"):
        array = array.astype(np.float32)
        half = dtype.name
    elif dtype.kind not in "biuf":
        raise InputError(f"{name} has dtype {dtype}; pass real numbers.")
    elif dtype.itemsize > 8:
        array = exact_floats(array, name)
    elif not (array.flags.c_contiguous and dtype.isnative and array.flags.aligned):
        array = array.astype(dtype.newbyteorder("="), order="C")
    missing = np.isnan(array) if array.dtype.kind == "f" and _any_nan(array) else None
    return Vector(name, array, missing, half=half)


def from_codes(codes: Array, categories: list[Any], missing: Array, name: str) -> Vector:
    """As pandas factorizes. Its -1 for a missing row becomes a valid position, so that any row can be looked up."""
    return Vector(name, np.maximum(codes, 0), categories=categories).with_missing(missing)


def exact_floats(array: Array, name: str) -> Array:
    """The numbers as float64, unless that would round any."""
    with np.errstate(over="ignore"):
        floats = array.astype(np.float64)
    is_rounded = (floats != array) & ~np.isnan(floats)
    if is_rounded.any():
        raise InputError(f"{name} holds numbers that no 64-bit type keeps exactly; convert them to float64 or ranks.")
    return floats


def _any_nan(array: Array) -> bool:
    return any(threads.run(lambda rows: has_nan(array[rows]), threads.slices(len(array))))


def join(parts: list[Array]) -> Array:
    """`np.concatenate` for arrays of one dtype, on threads. One part is returned as it is."""
    if len(parts) == 1:
        return parts[0]
    offsets = np.cumsum([0, *map(len, parts)])
    joined = np.empty(offsets[-1], parts[0].dtype)

    def copy(some: slice) -> None:
        np.concatenate(parts[some], out=joined[offsets[some.start] : offsets[some.stop]])

    threads.run(copy, threads.slices(len(parts), len(joined)))
    return joined


@taken_over("grouping")
def gathered(values: Array, rows: Array) -> Array:
    """`values[rows]`."""
    return values.take(rows)
