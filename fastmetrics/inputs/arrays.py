"""Any container as a plain NumPy vector, with its missing rows marked.

Foreign types are recognised through `sys.modules`: a library that was never imported made none of our input.
"""

import sys
from typing import Any, NamedTuple

import numpy as np

from fastmetrics import threads
from fastmetrics.errors import InputError, listing
from fastmetrics.kernels.compiler import Array
from fastmetrics.kernels.scans import has_nan

EXACT_FLOAT_LIMIT = 2.0**53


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


def is_instance(value: object, library: str, *names: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple([getattr(module, name, ()) for name in names]))


def column_names(table: Any) -> list[Any] | None:
    """The names of a table's columns; `None` if it is no table."""
    if is_instance(table, "pyarrow", "Table", "RecordBatch"):
        return list(table.column_names)
    if is_instance(table, "pandas", "DataFrame") or is_instance(table, "polars", "DataFrame"):
        return list(table.columns)
    return list(table.keys()) if hasattr(table, "keys") and not hasattr(table, "dtype") else None


def pick_column(data: Any, column: Any, name: str) -> Any:
    """The column of `data` that the argument names. An array passes through."""
    if data is None:
        if isinstance(column, str):
            raise InputError(f"{name} is the text {column!r}; pass an array, or the table that holds it as data=.")
        return column
    names = column_names(data)
    if names is None:
        raise InputError(f"data is a {type(data).__name__}; pass an Arrow table, a pandas or Polars frame or a dict.")
    if not isinstance(column, str | int):
        return column
    if names.count(column) != 1:
        problem = "more than one column" if column in names else "no column"
        raise InputError(f"{name}: data has {problem} named {column!r}. Its columns are {listing(names, 30)}.")
    return data[column]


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
        return _from_arrow(value.to_arrow(), name)  # older releases export categories wrongly through the C stream
    if hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__"):
        return _from_arrow(value, name)
    return _from_sequence(value, name)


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
    if not isinstance(series.dtype, np.dtype):
        import pyarrow as pa

        try:
            return _from_arrow(pa.array(series), name)
        except (pa.ArrowException, TypeError):  # sparse columns, and categories of mixed types
            pass
    return _from_numpy(np.asarray(series), name)


def _from_objects(array: Array, name: str) -> Vector:
    import pyarrow as pa

    try:
        return _from_arrow(pa.array(array.astype(object) if array.dtype.kind == "T" else array, from_pandas=True), name)
    except (pa.ArrowException, OverflowError, TypeError):  # values of several types, or of one that Arrow lacks
        return _from_mixed_objects(array.astype(object), name)


def _from_mixed_objects(array: Array, name: str) -> Vector:
    from decimal import Decimal
    from numbers import Real

    import pandas as pd

    missing = pd.isna(array)
    if all(isinstance(item, Real | Decimal | np.bool_) for item in array[~missing]):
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
        coded = (column.cast(pa.large_string()) if types.is_string_view(kind) else column).dictionary_encode()
        codes = join([_buffer_values(chunk.indices.fill_null(0)) for chunk in coded.chunks if len(chunk)])
        vector = Vector(name, codes, None, coded.chunks[-1].dictionary.to_pylist() or [None])
    return _with_missing(vector, column.is_null().to_numpy()) if column.null_count else vector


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
