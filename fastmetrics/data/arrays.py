"""Any container as a `Vector`."""

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from fastmetrics.data.arrow_arrays import arrow_array_of, from_arrow
from fastmetrics.data.periods import from_ordered_categories, from_periods_or_intervals
from fastmetrics.data.tables import column_names, is_instance
from fastmetrics.data.vectors import EXACT_FLOAT_LIMIT, Vector, exact_floats, from_codes, from_numbers
from fastmetrics.errors import InputError, listing
from fastmetrics.typing import Array

NUMBER_TYPES = (Real, Decimal, np.bool_)
NON_NUMERIC_KINDS = "OUSTMm"
"""NumPy's objects, text, bytes and times."""


def to_vector(value: Any, name: str) -> Vector:
    if type(value) is np.ndarray:
        return _from_numpy(value, name)
    if isinstance(value, Vector):
        return value
    if is_instance(value, "torch", "Tensor"):
        array, half = tensor_to_numpy(value)
        vector = _from_numpy(array, name)
        return vector._replace(half=half) if half else vector
    if is_instance(value, "numpy.ma", "MaskedArray"):
        vector = _from_numpy(np.asarray(value.data), name)
        return vector.with_missing(np.ma.getmaskarray(value).reshape(-1))
    names = column_names(value)
    if names is not None:
        if len(names) != 1:
            raise shape_error(name, (len(value), len(names)))
        return to_vector(value[names[0]], name)
    if is_instance(value, "pandas", "Series", "Index") or is_instance(value, "pandas.api.extensions", "ExtensionArray"):
        return _from_pandas(value, name)
    if is_instance(value, "polars", "Series"):
        if is_instance(value.dtype, "polars", "Object"):  # Arrow would be given the objects' addresses
            return _from_numpy(value.to_numpy(), name)
        if is_too_wide_for_arrow(value.dtype):
            return _from_numpy(np.array(value.to_list(), object), name)
        if is_instance(value.dtype, "polars", "String"):  # the C stream hands over views, where `to_arrow` copies
            return from_arrow(value, name)
        if is_instance(value.dtype, "polars", "Enum"):
            return _from_polars_grades(value, name)
        return from_arrow(value.to_arrow(), name)  # older releases export categories wrongly through the C stream
    if hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__"):
        return from_arrow(value, name)
    return _from_sequence(value, name)


def _from_polars_grades(series: Any, name: str) -> Vector:
    """Older releases do not tell Arrow that an `Enum` has an order."""
    import pyarrow as pa

    codes, grades = series.to_physical().to_arrow(), series.dtype.categories.to_arrow()
    return from_arrow(pa.DictionaryArray.from_arrays(codes, grades, ordered=True), name)


def is_too_wide_for_arrow(polars_type: Any) -> bool:
    return is_instance(polars_type, "polars", "Int128", "UInt128")


def unmixed(vector: Vector) -> Vector:
    """For an argument that needs numbers: refuses by name the odd value among them, unless its row is gone."""
    categories = vector.categories
    if categories is None:
        return vector
    is_number = np.array([isinstance(category, NUMBER_TYPES) for category in categories], bool)
    if not is_number.any():
        return vector
    if vector.is_ordered and is_number.all() and not set(categories) <= {0, 1}:
        raise InputError(
            f"{vector.name} orders its categories as {listing(categories)}, and is read here as plain numbers. "
            "Pass their codes to keep that order, or the numbers without it."
        )
    strays = ~is_number[vector.values]
    if vector.missing is not None:
        strays &= ~vector.missing
    if strays.any():
        example = categories[vector.values[strays.argmax()]]
        raise InputError(
            f"{vector.name} holds {values_like(example)} among its numbers, in {np.count_nonzero(strays):,} of "
            f"{len(strays):,} rows; correct those values."
        )
    numbers = np.array([category if fits else 0 for category, fits in zip(categories, is_number)], object)
    by_category = _from_objects(numbers, vector.name)
    return by_category.take(vector.values)._replace(missing=vector.missing)


def values_like(example: Any) -> str:
    """Words for a message on values that are not numbers."""
    kind = "text" if isinstance(example, str | bytes) else f"{type(example).__name__} values"
    return f"{kind} such as {example!r}"


def tensor_to_numpy(tensor: Any) -> tuple[Array, str | None]:
    if tensor.itemsize < 4 and tensor.is_floating_point():
        return tensor.float().numpy(force=True), str(tensor.dtype).removeprefix("torch.")
    return tensor.numpy(force=True), None


def unwrap_tensor(value: Any) -> Any:
    """A CPU tensor as the NumPy array that shares its memory; anything else as it is."""
    if type(value).__name__ == "Tensor":
        try:
            return value.numpy()
        except (TypeError, RuntimeError):  # another device, bfloat16 or a graph
            return value
    return value


def shape_error(name: str, shape: tuple[int, ...]) -> InputError:
    two_columns = len(shape) == 2 and shape[1] == 2
    advice = "pass one value per row"
    if two_columns:
        advice = (
            f"pass the positive class's probability, {name}[:, 1], or the difference of two logits, "
            f"{name}[:, 1] - {name}[:, 0]"
        )
    return InputError(f"{name} has shape {shape}, but (n,) or (n, 1) is needed; {advice}.")


def _from_numpy(array: Array, name: str) -> Vector:
    if array.ndim != 1:
        if array.ndim != 2 or array.shape[1] != 1:
            raise shape_error(name, array.shape)
        array = array[:, 0]
    if array.dtype.kind in NON_NUMERIC_KINDS:
        return _from_objects(array, name)
    return from_numbers(array, name)


def _from_sequence(value: Any, name: str) -> Vector:
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} is not an array ({error}); pass one value per row.") from None
    if array.ndim == 0:
        raise InputError(f"{name} is a single {type(value).__name__}; pass an array or a list, one value per row.")
    return _from_numpy(as_written(value, array), name)


def as_written(value: Any, array: Array) -> Array:
    """A list's array, or its Python objects if NumPy has made text of numbers or rounded huge integers."""
    if not isinstance(value, list | tuple):
        return array
    may_be_rounded = array.dtype == np.float64 and (np.abs(array) >= EXACT_FLOAT_LIMIT).any()
    return np.array(value, dtype=object) if may_be_rounded or array.dtype.kind in "US" else array


def _from_pandas(series: Any, name: str) -> Vector:
    dtype = series.dtype
    if is_instance(dtype, "pandas", "CategoricalDtype"):
        dtype = dtype.categories.dtype
        if is_instance(dtype, "pandas", "DatetimeTZDtype"):  # older releases of pyarrow drop the categories' time zone
            series = series.astype(dtype)
    if is_instance(dtype, "pandas", "PeriodDtype", "IntervalDtype"):
        return from_periods_or_intervals(series, name)
    if not isinstance(series.dtype, np.dtype):
        import pyarrow as pa

        try:
            return from_arrow(pa.array(series), name)
        except (pa.ArrowException, TypeError):  # sparse columns, and categories of mixed types
            if getattr(series.dtype, "ordered", False):
                return from_ordered_categories(series, name)
    return _from_numpy(np.asarray(series), name)


def _from_objects(array: Array, name: str) -> Vector:
    import pyarrow as pa

    try:
        is_variable_width_text = array.dtype.kind == "T"
        readable = array.astype(object) if is_variable_width_text else array
        return from_arrow(arrow_array_of(readable, from_pandas=True), name)
    except (pa.ArrowException, OverflowError, TypeError):  # values of several types, or of one that Arrow lacks
        return _from_mixed_objects(array.astype(object), name)


def _from_mixed_objects(array: Array, name: str) -> Vector:
    import pandas as pd

    missing = pd.isna(array)
    if all(isinstance(item, NUMBER_TYPES) for item in array[~missing]):
        return _from_mixed_numbers(array, missing, name)
    try:
        codes, categories = pd.factorize(array)
    except TypeError as error:
        raise InputError(f"{name} holds an {error}; pass one plain value per row.") from None
    return from_codes(codes, list(categories), missing, name)


def _from_mixed_numbers(array: Array, missing: Array, name: str) -> Vector:
    """In whichever of uint64 and float64 holds them all exactly."""
    numbers = np.array([item.item() if isinstance(item, np.generic) else item for item in array], dtype=object)
    numbers[missing] = 0
    if all(isinstance(item, int) and 0 <= item < 2**64 for item in numbers):
        return Vector(name, numbers.astype(np.uint64)).with_missing(missing)
    try:
        floats = exact_floats(numbers, name)
    except OverflowError:
        raise InputError(f"{name} holds an integer beyond float64; convert the values to ranks.") from None
    return Vector(name, floats).with_missing(missing)
