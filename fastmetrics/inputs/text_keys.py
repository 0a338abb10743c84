"""Long columns with many distinct texts, such as user ids. Arrow's hash table waits for memory at every row."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.kernels import text_keys
from fastmetrics.kernels.compiler import Array

LONGEST = 39  # bytes, which is enough for a UUID
SAMPLE_ROWS = 2048
FIRST_SLOTS = 1 << 18
GROWTH = 8


class Texts(Sequence[str]):
    """Distinct texts that stay in Arrow until one is read."""

    def __init__(self, array: Any) -> None:
        self.array = array

    @functools.cached_property
    def _listed(self) -> list[str]:
        return self.array.to_pylist()

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, index: Any) -> Any:
        return self._listed[index]


def number_many_texts(column: Any) -> tuple[Array, Texts] | None:
    """Each row's code, and the texts by first appearance; `None` for a column that Arrow serves as well."""
    import pyarrow as pa

    is_text = column.type in (pa.string(), pa.large_string(), pa.string_view())
    if not is_text or len(column) < tuning.TASK_ROWS or column.null_count:
        return None
    sample = column[:SAMPLE_ROWS].cast(pa.large_string())
    if len(sample.unique()) < len(sample) / 2:
        return None
    texts = column.cast(pa.large_string()).combine_chunks()
    words = _padded_words(texts)
    if words is None:
        return None
    codes, first_rows = _number(words)
    return codes, Texts(texts.take(first_rows))


def _padded_words(texts: Any) -> Array | None:
    _, offset_buffer, data_buffer = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, count=len(texts) + 1, offset=8 * texts.offset)
    longest = int(np.diff(offsets).max())
    if longest > LONGEST:
        return None
    data = np.frombuffer(data_buffer, np.uint8)
    words = np.zeros((len(texts), longest // 8 + 1), np.uint64)
    padded = words.view(np.uint8)
    threads.run(lambda rows: text_keys.pad(offsets[rows.start :], data, padded[rows]), threads.slices(len(texts)))
    return words


def _number(words: Array) -> tuple[Array, Array]:
    """Each row's code, and each code's first row. The table grows when it is half full."""
    codes = np.empty(len(words), np.int32)
    first_rows = np.empty(0, np.int64)
    row = 0
    slots = FIRST_SLOTS
    while row < len(words):
        table = np.zeros(slots * (words.shape[1] + 1), np.uint64)
        known = len(first_rows)
        room = np.empty(slots // 2, np.int64)
        text_keys.number(words[first_rows], 0, 0, table, room, np.empty(known, np.int32))
        room[:known] = first_rows
        row, found = text_keys.number(words, row, known, table, room, codes)
        first_rows = room[:found]
        slots *= GROWTH if slots == FIRST_SLOTS else 2
    return codes, first_rows
