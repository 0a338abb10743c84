"""A .npy file. A structured array names its columns, and those of any other are named 1, 2, ..."""

import io
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from fastmetrics.errors import InputError
from fastmetrics.files import columnar
from fastmetrics.files.request import Request
from fastmetrics.files.source import numbered_columns
from fastmetrics.typing import Array


class NumpyArray(columnar.Typed):
    def __init__(self, piped: Any, request: Request, wanted: Sequence[str]) -> None:
        super().__init__(request, wanted)
        self._piped = piped

    def _open(self) -> Array:
        """Anew for each batch, since the pages of a mapped file count as memory for as long as it is open."""
        try:
            if self._piped is None:
                return np.asarray(np.load(self.request.path, mmap_mode="r", allow_pickle=False))
            return np.asarray(np.load(io.BytesIO(self._piped), allow_pickle=False))
        except ValueError as error:
            raise InputError(
                f"The .npy file is damaged, or holds Python objects, which are never unpickled ({error}). Save an "
                "array of numbers or text."
            ) from None

    def batches(self, whole: bool) -> Iterator[list[Any]]:
        array = self._open()
        fields = array.dtype.names
        if not 1 <= array.ndim <= (1 if fields else 2):
            raise InputError(f"The array has the shape {array.shape}; save one with a row for each case.")
        width = 1 if array.ndim == 1 else array.shape[1]
        header = list(fields or map(str, range(1, width + 1)))
        matches = self.find(header) if fields else numbered_columns(width, self.wanted, "In a .npy file")
        self.names = fields or ()
        size = max(len(array), 1) if whole else columnar.BATCH_ROWS
        for start in range(0, len(array), size):
            yield self.selected(matches, partial(_column_of, self._open()[start : start + size], header), start)


def _column_of(rows: Array, header: list[str], position: int) -> tuple[Any, Any]:
    values = rows[header[position]] if rows.dtype.names else rows.reshape(len(rows), -1)[:, position]
    cells = pa.array(values.astype(values.dtype.newbyteorder("=")).ravel())
    if values.ndim > 1:
        cells = pa.FixedSizeListArray.from_arrays(cells, values[0].size)
    return pa.chunked_array([cells]), pa.field(header[position], cells.type)
