"""Numbers short texts by first appearance. Each is a row of 64-bit *words*: its length, its bytes, and zeros.

The `table` is a power of two of slots, flat. A slot holds a text's code plus 1 (0 if it is free), and its words.
"""

from typing import Any

from numpy import int64, uint64

from fastmetrics.kernels.compiler import Array, Out, helper, kernel, prefetch

Width = tuple[int, ...]
"""One item for each word of a text. Its length is part of its type, so that loops over the words are unrolled."""

ONE = uint64(1)
ROWS_AHEAD = uint64(16)  # how early a row's slot is prefetched; a table of a million keys is far larger than the cache
MIX = uint64(0x9E3779B97F4A7C15)
HALF = uint64(32)


@kernel
def pad(offsets: Array, data: Array, padded: Out) -> None:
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
def look_up(words: Array, width: Width, start: int, stop: int, table: Array, codes: Out, new_rows: Out) -> int:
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
def number(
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
