"""Pairs long columns of text ids by sorting their hashes, which is several times as fast as Arrow's look-up."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastmetrics import threads
from fastmetrics.kernels.compiler import Array
from fastmetrics.kernels.text_hashes import hash_texts

CHECKED_ROWS = 1 << 17


class HashOrder(NamedTuple):
    rows: Array
    """In the order of their hashes."""
    hashes: Array
    """Ascending. Only the leading bits are kept, so a few different ids share one."""

    def is_tied(self) -> Array:
        same_as_next = self.hashes[1:] == self.hashes[:-1]
        return np.append(same_as_next, False) | np.append(False, same_as_next)


def hash_order(ids: Any) -> HashOrder:
    """Each row's number rides in the low bits of its hash, since a sort is much faster than an argsort."""
    row_bits = np.uint64(len(ids).bit_length())
    row_mask = (np.uint64(1) << row_bits) - np.uint64(1)
    keys = np.concatenate([_hashes(chunk) for chunk in ids.chunks if len(chunk)])
    keys &= ~row_mask
    keys |= np.arange(len(ids), dtype=np.uint64)
    keys.sort()
    rows = (keys & row_mask).view(np.int64)
    keys >>= row_bits
    return HashOrder(rows, keys)


def _hashes(chunk: Any) -> Array:
    chunk = chunk.cast(pa.large_string())
    _, offsets, text = chunk.buffers()
    hashes = np.empty(len(chunk), np.uint64)
    hash_texts(np.frombuffer(offsets, np.int64)[chunk.offset :], np.frombuffer(text, np.uint8), hashes)
    return hashes


def are_same_ids(wanted: Any, among: Any, rows: Array) -> bool:
    """Equal hashes are no proof, so the text of each pair is compared."""
    whole = among.cast(pa.large_string()).combine_chunks()

    def agree(start: int) -> bool:
        found = whole.take(rows[start : start + CHECKED_ROWS])
        return bool(wanted.slice(start, CHECKED_ROWS).cast(whole.type).equals(pa.chunked_array([found])))

    return all(threads.run(agree, range(0, len(rows), CHECKED_ROWS)))
