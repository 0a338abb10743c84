"""An accumulator as bytes. docs/streams.md describes the format; every version once released must stay readable."""

import hashlib
import json
from typing import Any

import numpy as np

from fastmetrics.errors import InputError
from fastmetrics.inputs.columns import Columns
from fastmetrics.inputs.labels import check_labels
from fastmetrics.inputs.scores import scale_for
from fastmetrics.streams.bins import COARSEST, EXACT, Bins
from fastmetrics.streams.contents import Contents
from fastmetrics.streams.settings import read_settings
from fastmetrics.streams.store import Store

MAGIC, VERSION = b"fastmetrics accumulator ", 1
DIGEST = hashlib.sha256().digest_size
SCORE_TYPES = ("<f4", "<f8", "<i4", "<u4", "<i8", "<u8")


def to_bytes(store: Store) -> list[Any]:
    """Buffers to be written one after another."""
    store.fold()
    arrays: list[Any] = []
    bins = store.contents.bins()
    batches = store.contents.batches()
    if bins:
        arrays = [bins[0].low, bins[0].high, bins[0].positives, bins[0].negatives]
    elif batches:
        rows = batches[0]
        arrays = [rows.scores, rows.labels.view(np.uint8), *([] if rows.weights is None else [rows.weights])]
    arrays = [np.ascontiguousarray(array, array.dtype.newbyteorder("<")) for array in arrays]
    header = {
        "settings": store.settings._asdict(),
        "labels": store.found,
        "n_omitted": store.n_omitted,
        "half": store.scale and store.scale.half,
        "coarseness": bins[0].coarseness if bins else None,
        "rows": len(arrays[0]) if arrays else 0,
        "dtypes": [array.dtype.str for array in arrays],
    }
    try:
        buffers = [MAGIC + f"{VERSION}\n{json.dumps(header)}\n".encode(), *(array.data for array in arrays)]
    except TypeError:
        raise InputError(f"The labels {store.found} cannot be stored; use numbers, booleans or text.") from None
    digest = hashlib.sha256()
    for buffer in buffers:
        digest.update(buffer)
    return [*buffers, digest.digest()]


def check_version(version: Any, source: str) -> None:
    if version != VERSION:
        newer = isinstance(version, int) and version > VERSION
        advice = "It is from a newer fastmetrics; upgrade to open it." if newer else "It is damaged."
        raise InputError(f"{source} has format version {version!r}, but this release reads version {VERSION}. {advice}")


def from_bytes(data: bytes, source: str) -> Store:
    if not data.startswith(MAGIC):
        raise InputError(f"{source} is damaged, or was not saved by a fastmetrics Accumulator; check where it is from.")
    version = data[len(MAGIC) : len(MAGIC) + 9].split(b"\n")[0]
    check_version(int(version) if version.isdigit() else version, source)
    try:
        _require(hashlib.sha256(memoryview(data)[:-DIGEST]).digest() == data[-DIGEST:], "its checksum is wrong")
        start = data.index(b"\n") + 1
        stop = data.index(b"\n", start) + 1
        return _store_of(json.loads(data[start:stop]), memoryview(data)[stop:-DIGEST])
    except (ValueError, TypeError, KeyError, IndexError, OverflowError) as error:
        raise InputError(f"{source} is damaged ({error}); restore it from a copy, or accumulate again.") from None


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _store_of(header: dict[str, Any], body: memoryview) -> Store:
    settings, arrays, coarseness = read_settings(**header["settings"]), [], header["coarseness"]
    for dtype in header["dtypes"]:
        _require(dtype in (*SCORE_TYPES, "|u1") and header["rows"] > 0, "it has an unknown array")
        arrays.append(np.frombuffer(body, dtype, header["rows"]).astype(np.dtype(dtype).newbyteorder("=")))
        body = body[arrays[-1].nbytes :]
    _require(not len(body) and not any(np.isnan(array).any() for array in arrays), "its arrays are malformed")
    found = tuple(header["labels"])
    contents = Contents(found=found, n_omitted=int(header["n_omitted"]))
    check_labels(found, settings.pos_label)
    _require(all(isinstance(each, str | int | float) for each in found), "a label is invalid")
    _require(header["half"] is None or isinstance(header["half"], str), "its scores have an unknown type")
    if not arrays:
        return Store(settings, contents)
    counts = arrays[2:]
    _require(header["dtypes"][0] in SCORE_TYPES, "its scores have an unknown type")
    _require(
        all(each.dtype in (np.int64, np.float64) and 0 <= each.min() <= each.max() < np.inf for each in counts),
        "a count is invalid",
    )
    _require(not counts or np.all(sum(counts) > 0), "a count is zero")
    scale = scale_for(arrays[0].dtype, settings.direction, header["half"])
    part: Columns | Bins
    if settings.max_bins is None:
        _require(coarseness is None and len(arrays) in (2, 3), "it holds no rows")
        part = Columns(arrays[1] != 0, arrays[0], scale, counts[0] if counts else None)
    else:
        _require(coarseness in range(EXACT, COARSEST + 1) and len(arrays) == 4, "it holds no bins")
        part = Bins(arrays[0], arrays[1], counts[0], counts[1], int(coarseness))
    return Store(settings, contents._replace(scale=scale).holding([part]))
