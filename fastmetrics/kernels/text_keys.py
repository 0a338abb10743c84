"""Numbers short texts by first appearance. Each is a row of 64-bit *words*: its length, its bytes, and zeros."""

from typing import Any

from numpy import int64, uint64

from fastmetrics.kernels.compiler import Array, Out, helper, kernel, prefetch

ROWS_AHEAD = 16  # how early a row's slot is prefetched; a table of a million keys is far larger than the cache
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
def _slot_of(words: Array, row: int, mask: Any) -> Any:
    mixed = uint64(0)
    for word in range(words.shape[1]):
        mixed = (mixed ^ words[row, word]) * MIX
        mixed ^= mixed >> HALF
    return (mixed * MIX >> HALF) & mask


@kernel
def number(words: Array, start: int, found: int, table: Out, first_rows: Out, codes: Out) -> tuple[int, int]:
    """Write the code of each row from `start` on, until `first_rows` is full. Returns the next row, and the keys found.

    `table` is a power of two of slots, flat. A slot holds a key's code plus 1 (0 if it is free), and its words.
    """
    rows, width = words.shape
    slot_width = uint64(width + 1)
    mask = uint64(len(table)) // slot_width - uint64(1)
    for row in range(start, rows):
        if row + ROWS_AHEAD < rows:
            ahead = _slot_of(words, row + ROWS_AHEAD, mask) * slot_width
            prefetch(table, ahead)
            prefetch(table, ahead + uint64(width))
        slot = _slot_of(words, row, mask)
        while True:
            at = slot * slot_width
            if table[at] == 0:
                if found == len(first_rows):
                    return row, found
                first_rows[found] = row
                found += 1
                table[at] = found
                for word in range(width):
                    table[at + uint64(1 + word)] = words[row, word]
                break
            differences = uint64(0)
            for word in range(width):
                differences |= table[at + uint64(1 + word)] ^ words[row, word]
            if differences == 0:
                break
            slot = (slot + uint64(1)) & mask
        codes[row] = int64(table[at]) - 1
    return rows, found
