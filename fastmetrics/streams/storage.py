"""An accumulator as bytes. docs/reference/files.md has the format; every released version must stay readable."""

import hashlib
import json
from typing import Any

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.data.labels import check_labels
from fastmetrics.data.scores import Scale, scale_for
from fastmetrics.errors import InputError
from fastmetrics.streams.bins import COARSEST, EXACT, Bins
from fastmetrics.streams.settings import read_settings
from fastmetrics.streams.store import Contents, Store
from fastmetrics.typing import Array

MAGIC = b"fastmetrics accumulator "
VERSION = 1
VERSION_BYTES = 9
"""How far past the magic the version is looked for."""
DIGEST_BYTES = hashlib.sha256().digest_size
SCORE_TYPES = ("<f4", "<f8", "<i4", "<u4", "<i8", "<u8")
LABEL_TYPE = "|u1"


def to_bytes(store: Store) -> list[Any]:
    """Buffers to be written one after another."""
    store.fold()
    bins = store.contents.bins()
    arrays = [_little_endian(array) for array in _stored_arrays(store.contents)]
    header = {
        "settings": store.settings.stored(),
        "labels": store.found,
        "n_omitted": store.n_omitted,
        "half": store.scale and store.scale.half,
        "coarseness": bins[0].coarseness if bins else None,
        "rows": len(arrays[0]) if arrays else 0,
        "dtypes": [array.dtype.str for array in arrays],
    }
    try:
        first_lines = MAGIC + f"{VERSION}\n{json.dumps(header)}\n".encode()
    except TypeError:
        raise InputError(f"The labels {store.found} cannot be stored; use numbers, booleans or text.") from None
    buffers: list[Any] = [first_lines, *(array.data for array in arrays)]
    digest = hashlib.sha256()
    for buffer in buffers:
        digest.update(buffer)
    return [*buffers, digest.digest()]


def _stored_arrays(folded: Contents) -> list[Array]:
    """The arrays of the one part, if there is any, in the order of the format."""
    part = next(folded.parts(), None)
    if part is None:
        return []
    if isinstance(part, Bins):
        return [part.low, part.high, part.positives, part.negatives]
    weights = [] if part.weights is None else [part.weights]
    return [part.scores, part.labels.view(np.uint8), *weights]


def _little_endian(array: Array) -> Array:
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<"))


def check_version(version: Any, source: str) -> None:
    if version != VERSION:
        newer = isinstance(version, int) and version > VERSION
        advice = "It is from a newer fastmetrics; upgrade to open it." if newer else "It is damaged."
        raise InputError(f"{source} has format version {version!r}, but this release reads version {VERSION}. {advice}")


def from_bytes(data: bytes, source: str) -> Store:
    if not data.startswith(MAGIC):
        raise InputError(f"{source} is damaged, or was not saved by a fastmetrics Accumulator; check where it is from.")
    version = data[len(MAGIC) : len(MAGIC) + VERSION_BYTES].split(b"\n")[0]
    check_version(int(version) if version.isdigit() else version, source)
    try:
        checked = memoryview(data)[:-DIGEST_BYTES]
        _require(hashlib.sha256(checked).digest() == data[-DIGEST_BYTES:], "its checksum is wrong")
        header_start = data.index(b"\n") + 1
        body_start = data.index(b"\n", header_start) + 1
        header = json.loads(data[header_start:body_start])
        return _store_of(header, checked[body_start:])
    except (ValueError, TypeError, KeyError, IndexError, OverflowError) as error:
        raise InputError(f"{source} is damaged ({error}); restore it from a copy, or accumulate again.") from None


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _store_of(header: dict[str, Any], body: memoryview) -> Store:
    settings = read_settings(**header["settings"])
    arrays = _read_arrays(body, header["dtypes"], header["rows"])
    found = tuple(header["labels"])
    contents = Contents(found=found, n_omitted=int(header["n_omitted"]))
    check_labels(found, settings.pos_label)
    _require(all(isinstance(each, str | int | float) for each in found), "a label is invalid")
    _require(header["half"] is None or isinstance(header["half"], str), "its scores have an unknown type")
    if not arrays:
        return Store(settings, contents)
    _require(header["dtypes"][0] in SCORE_TYPES, "its scores have an unknown type")
    _check_counts(arrays[2:])  # rows and bins alike have theirs after two other arrays
    scale = scale_for(arrays[0].dtype, settings.direction, header["half"], settings.from_logits)
    part: Columns | Bins
    if settings.max_bins is None:
        part = _rows_from(arrays, header["coarseness"], scale)
    else:
        part = _bins_from(arrays, header["coarseness"])
    return Store(settings, contents._replace(scale=scale).holding([part]))


def _read_arrays(body: memoryview, dtypes: list[str], n_rows: int) -> list[Array]:
    """Copies in native byte order."""
    arrays = []
    for dtype in dtypes:
        _require(dtype in (*SCORE_TYPES, LABEL_TYPE) and n_rows > 0, "it has an unknown array")
        stored = np.frombuffer(body, dtype, n_rows)
        arrays.append(stored.astype(stored.dtype.newbyteorder("=")))
        body = body[stored.nbytes :]
    has_nan = any(np.isnan(array).any() for array in arrays)
    _require(len(body) == 0 and not has_nan, "its arrays are malformed")
    return arrays


def _check_counts(counts: list[Array]) -> None:
    for count in counts:
        _require(count.dtype in (np.int64, np.float64), "a count is invalid")
        _require(count.min() >= 0 and count.max() < np.inf, "a count is invalid")
    if counts:
        _require(np.all(sum(counts) > 0), "a count is zero")


def _rows_from(arrays: list[Array], coarseness: Any, scale: Scale) -> Columns:
    _require(coarseness is None and len(arrays) in (2, 3), "it holds no rows")
    scores, labels, *weights = arrays
    return Columns(labels != 0, scores, scale, weights=weights[0] if weights else None)


def _bins_from(arrays: list[Array], coarseness: Any) -> Bins:
    _require(coarseness in range(EXACT, COARSEST + 1) and len(arrays) == 4, "it holds no bins")
    low, high, positives, negatives = arrays
    return Bins(low, high, positives, negatives, int(coarseness))
