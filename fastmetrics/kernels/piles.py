"""Deals scores into *piles* in one pass, with no count before it, and counts pairs between two piles inside the cache.

Each partition has a pile for its negatives, and then one for its positives. A pile holds *levels*: keys without their
label. It is kept in *pages*, wherever the next free one lay. Each task has pages of its own. For each pile it keeps a
cursor into the last page, and each page knows the one that was filled `earlier`.
"""

from typing import Any

from numpy import int64, uint64

from fastmetrics.kernels.buckets import AHEAD, STRIP, encode_strip
from fastmetrics.kernels.compiler import Array, Out, helper, is_rare, kernel, prefetch
from fastmetrics.kernels.eights import EIGHT, eight_from, look_up_eight, whole_eights
from fastmetrics.kernels.input_checks import any_nan
from fastmetrics.kernels.level_index import pairs_before, write_index

ZERO = uint64(0)
ONE = uint64(1)
PAGE = 256  # levels
LEFT = -1  # in place of the pairs of a partition that has to be sorted


@kernel
def deal(
    scores: Array,
    labels: Array,
    encoding: Array,
    grid: Array,
    partition_of: Array,
    scratch: Out,
    levels: Out,
    earlier: Out,
    cursors: Out,
    full_pages: Out,
    first_free: int,
) -> tuple[int, bool]:
    """Add each row to its pile. Returns the page that is now the first free, and whether a score is NaN.

    `scratch` has room for two strips.
    """
    bits = scores.view(scratch.dtype)
    strip = uint64(STRIP)
    buckets, keys = scratch[0], scratch[1]
    free = uint64(first_free)
    has_nan = False
    for start in range(ZERO, uint64(len(bits)), strip):
        rows = encode_strip(bits, labels, start, encoding, grid, keys, buckets)
        has_nan |= any_nan(scores[start : start + rows])
        for first in range(ZERO, whole_eights(rows), EIGHT):
            i = uint64(first)
            prefetch(bits, start + strip + i)
            for partition in look_up_eight(partition_of, eight_from(buckets, i)):
                free = _add(keys[i], partition, levels, earlier, cursors, full_pages, free)
                i += ONE
        for last in range(whole_eights(rows), rows):
            free = _add(keys[last], partition_of[buckets[last]], levels, earlier, cursors, full_pages, free)
    return int(int64(free)), has_nan


@helper
def _add(key: Any, partition: Any, levels: Out, earlier: Out, cursors: Out, full_pages: Out, free: Any) -> Any:
    pile = uint64(2) * uint64(partition) + (key & ONE)
    at = uint64(cursors[pile])
    levels[at] = key >> ONE
    following = at + ONE
    if is_rare(following % uint64(PAGE) == ZERO):
        earlier[free] = at // uint64(PAGE)
        full_pages[pile] += 1
        following = free * uint64(PAGE)
        free += ONE
    cursors[pile] = following
    prefetch(levels, following + AHEAD)
    return free


@helper
def _list_pages(pile: int, earlier: Array, cursors: Array, full_pages: Array, pages: Out) -> int:
    """Write where the levels on each of a pile's pages start and stop, and the last once more. Returns the pages."""
    listed = 0
    for task in range(len(cursors)):
        stop = int64(cursors[task, pile])
        page = stop // PAGE
        for _ in range(full_pages[task, pile] + 1):
            pages[listed, 0] = pages[listed + 1, 0] = page * PAGE
            pages[listed, 1] = stop
            listed += 1
            page = int64(earlier[page])
            stop = (page + 1) * PAGE
    return listed


@helper
def _copy_pages(levels: Array, pages: Array, listed: int, found: Out) -> None:
    at = ZERO
    for page in range(listed):
        for ahead in range(0, PAGE, int(EIGHT)):
            prefetch(levels, pages[page + 1, 0] + ahead)
        some = levels[pages[page, 0] : pages[page, 1]]
        for i in range(uint64(len(some))):
            found[at + i] = some[i]
        at += uint64(len(some))


@kernel
def collect(
    levels: Array, earlier: Array, cursors: Array, full_pages: Array, pile: int, pages: Out, found: Out
) -> None:
    """Copy a pile's levels together. `pages` is scratch space."""
    _copy_pages(levels, pages, _list_pages(pile, earlier, cursors, full_pages, pages), found)


@kernel
def misordered_in_partitions(
    levels: Array,
    earlier: Array,
    cursors: Array,
    full_pages: Array,
    sizes: Array,
    partitions: Array,
    pages: Out,
    collected: Out,
    indexed: Out,
    entries: Out,
    buckets: Out,
    misordered: Out,
) -> None:
    """For each of these partitions, write twice the pairs whose negative is the stricter, or else `LEFT`.

    The smaller of its piles is indexed, and the other looked up. From `pages` to `buckets` is scratch space.
    """
    for partition in partitions:
        negatives, positives = sizes[partition, 0], sizes[partition, 1]
        smaller_class = int(positives <= negatives)
        rows = sizes[partition, smaller_class]
        misordered[partition] = LEFT
        if rows > len(collected):
            continue
        listed = _list_pages(2 * partition + smaller_class, earlier, cursors, full_pages, pages)
        _copy_pages(levels, pages, listed, collected)
        is_written, spacing = write_index(collected[:rows], indexed, entries, buckets)
        if not is_written:
            continue
        indexed_first = 0
        for page in range(_list_pages(2 * partition + 1 - smaller_class, earlier, cursors, full_pages, pages)):
            others, upcoming = levels[pages[page, 0] : pages[page, 1]], levels[pages[page + 1, 0] :]
            indexed_first += pairs_before(others, upcoming, spacing, indexed, entries, buckets)
        misordered[partition] = 2 * positives * negatives - indexed_first if smaller_class else indexed_first
