"""Long columns with many distinct texts, such as user ids. Arrow's hash table waits for memory at every row."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.data.vectors import join
from fastmetrics.kernels import text_keys
from fastmetrics.kernels.compiler import Array

LONGEST = 39  # bytes, which is enough for a UUID
SAMPLE_ROWS = 2048
FIRST_SLOTS = 1 << 18
FIRST_GROWTH = 8
TASKS_PER_STRETCH = 4
VIEW_BYTES = 16
LONGEST_INLINE = 12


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
    words = _inline_words(column) if column.type == pa.string_view() else None
    if words is not None:
        codes, first_rows = _number(words)
        views = [None, pa.py_buffer(words.take(first_rows, axis=0))]
        return codes, Texts(pa.Array.from_buffers(column.type, len(first_rows), views).cast(pa.large_string()))
    texts = column.cast(pa.large_string()).combine_chunks()
    words = _padded_words(texts)
    if words is None:
        return None
    codes, first_rows = _number(words)
    return codes, Texts(texts.take(first_rows))


def _inline_words(column: Any) -> Array | None:
    """Arrow's view of a short text is its length and its bytes, padded with zeros. `None` if any text is longer."""
    parts = [
        np.frombuffer(chunk.buffers()[1], np.uint64, count=2 * len(chunk), offset=VIEW_BYTES * chunk.offset)
        for chunk in column.chunks
        if len(chunk)
    ]
    words = join(parts).reshape(-1, 2)
    lengths = words.view(np.int32)[:, 0]
    longest = max(threads.run(lambda rows: lengths[rows].max(), threads.slices(len(words))))
    return words if longest <= LONGEST_INLINE else None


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
    """Each row's code, and each code's first row. Threads look up a stretch of rows, and one adds its new texts."""
    table = _Table(words)
    stretch = TASKS_PER_STRETCH * tuning.TASK_ROWS
    for start in range(0, len(words), stretch):
        rows = range(len(words))[start : start + stretch]
        table.add(np.concatenate(threads.run(table.look_up, [rows[some] for some in threads.slices(len(rows))])))
    return table.codes, table.first_rows[: table.found]


class _Table:
    """The texts found so far. It grows when it is half full."""

    def __init__(self, words: Array) -> None:
        self._texts = words, (0,) * words.shape[1]
        self._slot_words = words.shape[1] + 1
        self.codes = np.empty(len(words), np.int32)
        self._clear(FIRST_SLOTS)

    def _clear(self, slots: int) -> None:
        self._slots = np.zeros(slots * self._slot_words, np.uint64)
        self.first_rows = np.empty(slots // 2, np.int32)
        self.found = 0

    def look_up(self, rows: range) -> Array:
        """Give their codes to the rows whose texts are known. Returns the others."""
        new_rows = np.empty(len(rows), np.int32)
        return new_rows[: text_keys.look_up(*self._texts, rows.start, rows.stop, self._slots, self.codes, new_rows)]

    def add(self, rows: Array) -> None:
        """Give these rows their codes."""
        while True:
            done, self.found = text_keys.number(
                *self._texts, rows, self.found, self._slots, self.first_rows, self.codes
            )
            if done == len(rows):
                return
            rows = np.concatenate([self.first_rows, rows[done:]])
            slots = 2 * len(self.first_rows)
            self._clear(slots * (FIRST_GROWTH if slots == FIRST_SLOTS else 2))
