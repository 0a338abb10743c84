"""Any container as a plain NumPy vector, with its missing rows marked."""

from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from fastmetrics import threads
from fastmetrics.errors import InputError
from fastmetrics.inputs.tables import column_names, is_instance
from fastmetrics.kernels.compiler import Array
from fastmetrics.kernels.scans import has_nan

EXACT_FLOAT_LIMIT = 2.0**53
NUMBER_TYPES = (Real, Decimal, np.bool_)


class Vector(NamedTuple):
    name: str
    values: Array
    """Contiguous numbers in native byte order; positions in `categories` if there are any."""
    missing: Array | None = None
    categories: list[Any] | None = None
    half: str | None = None
    """The 16-bit float type that the values were widened from."""

    def take(self, rows: Array) -> "Vector":
        return self._replace(values=self.values[rows], missing=None if self.missing is None else self.missing[rows])


def to_vector(value: Any, name: str) -> Vector:
    if type(value) is np.ndarray:
        return _from_numpy(value, name)
    if is_instance(value, "torch", "Tensor"):
        array, half = tensor_to_numpy(value)
        vector = _from_numpy(array, name)
        return vector._replace(half=half) if half else vector
    if is_instance(value, "numpy.ma", "MaskedArray"):
        vector = _from_numpy(np.asarray(value.data), name)
        return _with_missing(vector, np.ma.getmaskarray(value).reshape(-1))
    if (names := column_names(value)) is not None:
        if len(names) != 1:
            raise shape_error(name, (len(value), len(names)))
        return to_vector(value[names[0]], name)
    if is_instance(value, "pandas", "Series", "Index") or is_instance(value, "pandas.api.extensions", "ExtensionArray"):
        return _from_pandas(value, name)
    if is_instance(value, "polars", "Series"):
        if is_instance(value.dtype, "polars", "Object"):  # Arrow would be given the objects' addresses
            return _from_numpy(value.to_numpy(), name)
        return _from_arrow(value.to_arrow(), name)  # older releases export categories wrongly through the C stream
    if hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__"):
        return _from_arrow(value, name)
    return _from_sequence(value, name)


def unmixed(vector: Vector) -> Vector:
    """For an argument that needs numbers: refuses by name the odd value among them, unless its row is gone."""
    categories = vector.categories
    if categories is None:
        return vector
    is_number = np.array([isinstance(category, NUMBER_TYPES) for category in categories], bool)
    if not is_number.any():
        return vector
    strays = ~is_number[vector.values]
    if vector.missing is not None:
        strays &= ~vector.missing
    if strays.any():
        example = categories[vector.values[strays.argmax()]]
        kind = "text" if isinstance(example, str | bytes) else f"{type(example).__name__} values"
        raise InputError(
            f"{vector.name} holds {kind} such as {example!r} among its numbers, in {np.count_nonzero(strays):,} of "
            f"{len(strays):,} rows; correct those values."
        )
    numbers = np.array([category if fits else 0 for category, fits in zip(categories, is_number)], object)
    return _from_objects(numbers, vector.name).take(vector.values)._replace(missing=vector.missing)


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


def join(parts: list[Array]) -> Array:
    """`np.concatenate` for arrays of one dtype, on threads. One part is returned as it is."""
    if len(parts) == 1:
        return parts[0]
    offsets = np.cumsum([0, *map(len, parts)])
    joined = np.empty(offsets[-1], parts[0].dtype)
    threads.run(
        lambda some: np.concatenate(parts[some], out=joined[offsets[some.start] : offsets[some.stop]]),
        threads.slices(len(parts), len(joined)),
    )
    return joined


def shape_error(name: str, shape: tuple[int, ...]) -> InputError:
    two_columns = len(shape) == 2 and shape[1] == 2
    advice = f"pass the positive class's column, {name}[:, 1]" if two_columns else "pass one value per row"
    return InputError(f"{name} has shape {shape}, but (n,) or (n, 1) is needed; {advice}.")


def _with_missing(vector: Vector, missing: Array) -> Vector:
    if not missing.any():
        return vector
    return vector._replace(missing=missing if vector.missing is None else missing | vector.missing)


def _from_numpy(array: Array, name: str) -> Vector:
    if array.ndim != 1:
        if array.ndim != 2 or array.shape[1] != 1:
            raise shape_error(name, array.shape)
        array = array[:, 0]
    dtype, half = array.dtype, None
    kind = dtype.kind
    if kind in "OUSTMm":
        return _from_objects(array, name)
    if dtype.itemsize == 2 and kind not in "iu" and dtype.name in ("float16", "bfloat16"):
        array, half, kind = array.astype(np.float32), dtype.name, "f"
    elif kind not in "biuf":
        raise InputError(f"{name} has dtype {dtype}; pass real numbers.")
    elif dtype.itemsize > 8:
        array = _exact_floats(array, name)
    elif not (array.flags.c_contiguous and dtype.isnative and array.flags.aligned):
        array = array.astype(dtype.newbyteorder("="), order="C")
    if kind == "f" and any(threads.run(lambda rows: has_nan(array[rows]), threads.slices(len(array)))):
        return Vector(name, array, np.isnan(array), None, half)
    return Vector(name, array, None, None, half)


def _exact_floats(array: Array, name: str) -> Array:
    with np.errstate(over="ignore"):
        floats = array.astype(np.float64)
    if np.any((floats != array) & (floats == floats)):
        raise InputError(f"{name} holds numbers that no 64-bit type keeps exactly; convert them to float64 or ranks.")
    return floats


def _from_sequence(value: Any, name: str) -> Vector:
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} is not an array ({error}); pass one value per row.") from None
    if array.ndim == 0:
        raise InputError(f"{name} is a single {type(value).__name__}; pass an array or a list, one value per row.")
    if isinstance(value, list | tuple):
        # NumPy spells NaN as "nan" beside text, and rounds huge integers beside floats.
        huge = array.dtype == np.float64 and (np.abs(array) >= EXACT_FLOAT_LIMIT).any()
        if huge or array.dtype.kind in "US":
            array = np.array(value, dtype=object)
    return _from_numpy(array, name)


def _from_pandas(series: Any, name: str) -> Vector:
    dtype = series.dtype
    if is_instance(dtype, "pandas", "CategoricalDtype"):
        dtype = dtype.categories.dtype
    if is_instance(dtype, "pandas", "PeriodDtype", "IntervalDtype"):
        return _from_pandas_keys(series, name)
    if not isinstance(series.dtype, np.dtype):
        import pyarrow as pa

        try:
            return _from_arrow(pa.array(series), name)
        except (pa.ArrowException, TypeError):  # sparse columns, and categories of mixed types
            pass
    return _from_numpy(np.asarray(series), name)


def _from_pandas_keys(series: Any, name: str) -> Vector:
    """Periods and intervals. Only the distinct ones become Python objects."""
    import pandas as pd

    keys = pd.Series(series, copy=False).array
    if isinstance(keys, pd.arrays.IntervalArray):  # whose own factorize makes an object of every row
        left_codes = pd.factorize(keys.left, use_na_sentinel=False)[0]
        right_codes = pd.factorize(keys.right, use_na_sentinel=False)[0]
        codes, pairs = pd.factorize(left_codes * len(keys) + right_codes)
        example_rows = np.empty(len(pairs), np.intp)
        example_rows[codes] = np.arange(len(keys))
        distinct = keys[example_rows]
    else:
        codes, distinct = keys.factorize()
    return _with_missing(Vector(name, np.maximum(codes, 0), None, list(distinct) or [None]), keys.isna())


def _from_objects(array: Array, name: str) -> Vector:
    import pyarrow as pa

    try:
        return _from_arrow(pa.array(array.astype(object) if array.dtype.kind == "T" else array, from_pandas=True), name)
    except (pa.ArrowException, OverflowError, TypeError):  # values of several types, or of one that Arrow lacks
        return _from_mixed_objects(array.astype(object), name)


def _from_mixed_objects(array: Array, name: str) -> Vector:
    import pandas as pd

    missing = pd.isna(array)
    if all(isinstance(item, NUMBER_TYPES) for item in array[~missing]):
        numbers = np.array([item.item() if isinstance(item, np.generic) else item for item in array], dtype=object)
        numbers[missing] = 0
        if all(isinstance(item, int) and 0 <= item < 2**64 for item in numbers):
            return _with_missing(Vector(name, numbers.astype(np.uint64)), missing)
        try:
            return _with_missing(Vector(name, _exact_floats(numbers, name)), missing)
        except OverflowError:
            raise InputError(f"{name} holds an integer beyond float64; convert the values to ranks.") from None
    try:
        codes, categories = pd.factorize(array)
    except TypeError as error:
        raise InputError(f"{name} holds an {error}; pass one plain value per row.") from None
    return _with_missing(Vector(name, np.maximum(codes, 0), None, list(categories)), missing)


def _from_arrow(value: Any, name: str) -> Vector:
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        column = pa.chunked_array([value] if isinstance(value, pa.Array) else value)
    except pa.ArrowException as error:
        raise InputError(f"{name} has a type that Arrow cannot read ({error}); cast it to Float64.") from None
    kind, types = column.type, pa.types
    if len(column) == 0:
        return Vector(name, np.empty(0))
    if types.is_null(kind):
        return Vector(name, np.zeros(len(column)), np.ones(len(column), bool))
    if isinstance(kind, pa.BaseExtensionType):
        return _from_extension(column, name)
    if types.is_dictionary(kind):
        return _from_dictionary(column, name)
    if types.is_run_end_encoded(kind):
        return _from_arrow(pc.run_end_decode(column), name)
    if types.is_nested(kind):
        raise InputError(f"{name} has the nested type {kind}; pass one plain value per row.")
    if types.is_decimal(kind):
        floats = column.cast(pa.string()).cast(pa.float64())  # a direct cast makes 0.35 into 0.35000000000000003
        if kind.precision > 15 and len(floats.unique()) < len(column.unique()):
            raise InputError(f"{name} holds decimals that float64 cannot tell apart; round them or use their ranks.")
        return _from_arrow(floats, name)
    if types.is_boolean(kind) or types.is_integer(kind) or types.is_floating(kind):
        vector = _from_numpy(join([_buffer_values(chunk) for chunk in column.chunks if len(chunk)]), name)
    else:
        without_views = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
        coded = column.cast(without_views.get(kind, kind)).dictionary_encode()
        codes = join([_buffer_values(chunk.indices.fill_null(0)) for chunk in coded.chunks if len(chunk)])
        vector = Vector(name, codes, None, coded.chunks[-1].dictionary.to_pylist() or [None])
    return _with_missing(vector, column.is_null().to_numpy()) if column.null_count else vector


def _from_extension(column: Any, name: str) -> Vector:
    """An extension type is read as what it stores, unless its values are known to mean something else."""
    import pyarrow as pa

    kind = column.type
    if kind.extension_name in ("pandas.period", "pandas.interval"):
        return _from_pandas(column.to_pandas(), name)
    storage = pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
    if kind.extension_name == "arrow.bool8":
        return _from_arrow(storage.cast(pa.bool_()), name)
    vector = _from_arrow(storage, name)
    if kind.extension_name == "arrow.uuid" and vector.categories is not None:
        return vector._replace(categories=[raw and UUID(bytes=raw) for raw in vector.categories])
    return vector


def _buffer_values(chunk: Any) -> Array:
    """A primitive array's own memory, whatever stands in its null slots."""
    import pyarrow as pa

    data, start, stop = chunk.buffers()[1], chunk.offset, chunk.offset + len(chunk)
    if pa.types.is_boolean(chunk.type):
        packed = np.frombuffer(data, np.uint8)[start // 8 : (stop + 7) // 8]
        return np.unpackbits(packed, bitorder="little")[start % 8 :][: len(chunk)].view(bool)
    kind = "f" if pa.types.is_floating(chunk.type) else "i" if pa.types.is_signed_integer(chunk.type) else "u"
    return np.frombuffer(data, f"{kind}{chunk.type.byte_width}", stop)[start:]


def _from_dictionary(column: Any, name: str) -> Vector:
    """Chunks may carry different dictionaries, and a dictionary may hold nulls and repeats."""
    import pyarrow as pa

    known, rows, size, offset = [pa.nulls(1, column.type.value_type)], [], 1, 0  # entry 0 serves null indices
    for chunk in column.chunks:
        if len(known) == 1 or not chunk.dictionary.equals(known[-1]):
            known.append(chunk.dictionary)
            offset, size = size, size + len(chunk.dictionary)
        rows.append(chunk.indices.cast(pa.int64()).fill_null(-offset).to_numpy() + offset)
    entries = _from_arrow(pa.chunked_array(known), name).take(join(rows))
    assert entries.missing is not None
    return _with_missing(entries._replace(missing=None), entries.missing)
