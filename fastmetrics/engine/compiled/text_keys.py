"""Numbers short texts by first appearance. Each is a row of 64-bit *words*: its length, its bytes, and zeros.

The `table` is a power of two of slots, flat. A slot holds a text's code plus 1 (0 if it is free), and its words.
"""

from typing import Any

import numpy as np
from numpy import int64, uint64

from fastmetrics import threads, tuning
from fastmetrics.data.text_keys import Texts, numbered_by_arrow
from fastmetrics.data.vectors import join
from fastmetrics.engine.compiled.compiler import Out, helper, kernel
from fastmetrics.engine.compiled.hints import prefetch
from fastmetrics.typing import Array

Width = tuple[int, ...]
"""One item for each word of a text. Its length is part of its type, so that loops over the words are unrolled."""

ONE = uint64(1)
ROWS_AHEAD = uint64(16)  # how early a row's slot is prefetched; a table of a million keys is far larger than the cache
MIX = uint64(0x9E3779B97F4A7C15)
HALF = uint64(32)

LONGEST = 39  # bytes, which is enough for a UUID
FIRST_SLOTS = 1 << 18
FIRST_GROWTH = 8
TASKS_PER_STRETCH = 4
VIEW_BYTES = 16
LONGEST_INLINE = 12


def number_texts(column: Any) -> tuple[Array, Texts]:
    """Arrow's hash table waits for memory at every row, where this one fetches ahead."""
    import pyarrow as pa

    words = _inline_words(column) if column.type == pa.string_view() else None
    if words is not None:
        codes, first_rows = _number(words)
        views = [None, pa.py_buffer(words.take(first_rows, axis=0))]
        return codes, Texts(pa.Array.from_buffers(column.type, len(first_rows), views).cast(pa.large_string()))
    texts = column.cast(pa.large_string()).combine_chunks()
    words = _padded_words(texts)
    if words is None:
        return numbered_by_arrow(column)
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
    threads.run(lambda rows: _pad(offsets[rows.start :], data, padded[rows]), threads.slices(len(texts)))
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
        return new_rows[: _look_up(*self._texts, rows.start, rows.stop, self._slots, self.codes, new_rows)]

    def add(self, rows: Array) -> None:
        """Give these rows their codes."""
        while True:
            done, self.found = _add_texts(*self._texts, rows, self.found, self._slots, self.first_rows, self.codes)
            if done == len(rows):
                return
            rows = np.concatenate([self.first_rows, rows[done:]])
            slots = 2 * len(self.first_rows)
            self._clear(slots * (FIRST_GROWTH if slots == FIRST_SLOTS else 2))


@kernel
def _pad(offsets: Array, data: Array, padded: Out) -> None:
    """Write each text's length and bytes into its row of `padded`, which comes as zeros."""
    for row in range(len(padded)):
        start = uint64(offsets[row])
        length = uint64(offsets[row + 1]) - start
        padded[row, 0] = length
        for byte in range(length):
            padded[row, uint64(byte) + uint64(1)] = data[start + uint64(byte)]


@helper
def _first_slot(words: Array, width: Width, row: Any, mask: Any) -> Any:
    mixed = uint64(0)
    for word in range(uint64(len(width))):
        mixed = (mixed ^ words[row, word]) * MIX
        mixed ^= mixed >> HALF
    return (mixed * MIX >> HALF) & mask


@helper
def _fetch(words: Array, width: Width, row: Any, table: Array, mask: Any) -> None:
    """The next slot too, since a search often goes on to it."""
    slot_width = uint64(len(width) + 1)
    at = _first_slot(words, width, row, mask) * slot_width
    prefetch(table, at)
    prefetch(table, at + slot_width + slot_width)


@helper
def _find(words: Array, width: Width, row: Any, table: Array, mask: Any) -> Any:
    """Where the slot begins that holds this row's text, or else the free one that would."""
    slot = _first_slot(words, width, row, mask)
    while True:
        at = slot * uint64(len(width) + 1)
        differences = uint64(0)
        for word in range(uint64(len(width))):
            differences |= table[at + ONE + word] ^ words[row, word]
        if (differences == 0) | (table[at] == 0):
            return at
        slot = (slot + ONE) & mask


@helper
def _mask_of(table: Array, width: Width) -> Any:
    return uint64(len(table) // (len(width) + 1) - 1)


@kernel
def _look_up(words: Array, width: Width, start: int, stop: int, table: Array, codes: Out, new_rows: Out) -> int:
    """Write the code of each of these rows whose text is in the table, and list the others. Returns their number."""
    mask = _mask_of(table, width)
    new = uint64(0)
    for row in range(uint64(start), uint64(stop)):
        if row + ROWS_AHEAD < uint64(stop):
            _fetch(words, width, row + ROWS_AHEAD, table, mask)
        code = int64(table[_find(words, width, row, table, mask)]) - 1
        codes[row] = code
        new_rows[new] = row
        new += uint64(code < 0)
    return int(int64(new))


@kernel
def _add_texts(
    words: Array, width: Width, rows: Array, found: int, table: Out, first_rows: Out, codes: Out
) -> tuple[int, int]:
    """Write the code of each of these rows, until `first_rows` is full. Returns the rows done, and the texts found."""
    mask = _mask_of(table, width)
    for i in range(len(rows)):
        if i + int64(ROWS_AHEAD) < len(rows):
            _fetch(words, width, uint64(rows[i + int64(ROWS_AHEAD)]), table, mask)
        row = uint64(rows[i])
        at = _find(words, width, row, table, mask)
        if table[at] == 0:
            if found == len(first_rows):
                return i, found
            first_rows[found] = row
            found += 1
            table[at] = found
            for word in range(uint64(len(width))):
                table[at + ONE + word] = words[row, word]
        codes[row] = int64(table[at]) - 1
    return len(rows), found
