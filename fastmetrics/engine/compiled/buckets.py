"""Counts, scatters and selects rows by *bucket*: a range of ordered bits in a `grid` from `partition.py`."""

from typing import Any

from numpy import add, right_shift, subtract, uint64

from fastmetrics.engine.compiled.compiler import Out, helper, kernel
from fastmetrics.engine.compiled.eights import (
    EIGHT,
    advance,
    advance_eight,
    count_each,
    eight_from,
    look_up_eight,
    whole_eights,
)
from fastmetrics.engine.compiled.hints import prefetch
from fastmetrics.engine.compiled.keys import CHANGED, to_ordered
from fastmetrics.typing import Array

ONE = uint64(1)
STRIP = 1024  # rows encoded with SIMD before a scalar loop counts or moves them
AHEAD = uint64(6)  # how far past a write to prefetch
DECOYS = 16  # counts that nobody reads
RUN = uint64(32)  # rows tested at once with SIMD, when few are wanted


@helper
def _clip(value: Any, low: Any, high: Any) -> Any:
    value = high if value > high else value
    return low if value < low else value


@helper
def _strip_length(rows: Array, start: Any) -> Any:
    remaining = uint64(len(rows)) - start
    return remaining if remaining < uint64(STRIP) else uint64(STRIP)


@helper
def _read_grid(grid: Array) -> Any:
    """Once before a loop, which could not run in SIMD lanes if it had to read them after each of its writes."""
    signed = grid.dtype.type
    shift = signed(grid[0] & (8 * grid.itemsize - 1))
    second_origin = signed(grid[3] - (grid[2] - grid[1]) - signed(1))
    return shift, grid[1], grid[2], grid[3], grid[4], second_origin


@helper
def _bucket_of(ordered: Any, grid: Array, bounds: Any) -> Any:
    """Within one side, signed numbers are in order too, and AVX2 compares only those."""
    signed = grid.dtype.type
    shift, first_low, first_high, second_low, second_high, second_origin = bounds
    is_second_side = signed(ordered) < 0
    low = second_low if is_second_side else first_low
    high = second_high if is_second_side else first_high
    origin = second_origin if is_second_side else first_low
    leading = signed(right_shift(ordered, type(ordered)(shift)))
    return subtract(_clip(leading, low, high), origin)


@helper
def encode_strip(
    bits: Array, labels: Array | None, start: Any, encoding: Array, grid: Array, keys: Out | None, buckets: Out
) -> Any:
    """Write the bucket of each row in the strip from `start` on, and its key if wanted. Returns the number of rows.

    Both come from one read of the score, so that they agree even if it changes.
    """
    word = bits.dtype.type
    sign, flip = encoding[0], encoding[1]
    bounds = _read_grid(grid)
    rows = _strip_length(bits, start)
    for i in range(rows):
        ordered = word(to_ordered(bits[start + i], sign, flip))
        if labels is not None and keys is not None:
            keys[i] = add(ordered, ordered) | word(labels[start + i])
        buckets[i] = word(_bucket_of(ordered, grid, bounds))
    return rows


@kernel
def find_buckets(bits: Array, encoding: Array, grid: Array, buckets: Out) -> None:
    for start in range(uint64(0), uint64(len(bits)), uint64(STRIP)):
        encode_strip(bits, None, start, encoding, grid, None, buckets[start:])


@kernel
def histogram(bits: Array, encoding: Array, grid: Array, buckets: Out, sizes: Out) -> None:
    """Add each row to `sizes[bucket]`, which ends with `DECOYS`. Here and below, `buckets` is scratch for one strip.

    Rows of one bucket wait for each other's counts. So a crowded one is counted with SIMD, and its rows go to decoys.
    """
    word = bits.dtype.type
    strip = uint64(STRIP)
    first_decoy = word(len(sizes) - DECOYS)
    crowded = first_decoy  # none
    for start in range(uint64(0), uint64(len(bits)), strip):
        rows = encode_strip(bits, None, start, encoding, grid, None, buckets)
        if crowded == first_decoy and buckets[0] == buckets[rows >> ONE]:
            crowded = buckets[0]
        if crowded != first_decoy:
            found = word(0)
            for i in range(rows):
                bucket = buckets[i]
                found = word(found + word(bucket == crowded))
                buckets[i] = word(first_decoy + word(word(i) & word(DECOYS - 1))) if bucket == crowded else bucket
            sizes[crowded] += found
            crowded = crowded if found > rows // EIGHT else first_decoy
        count_each(buckets, rows, sizes, bits[start + strip :])


@kernel
def histogram_by_class(bits: Array, labels: Array, encoding: Array, grid: Array, buckets: Out, sizes: Out) -> None:
    """Add each row to `sizes[2 * bucket + label]`."""
    word = bits.dtype.type
    strip = uint64(STRIP)
    for start in range(uint64(0), uint64(len(bits)), strip):
        rows = encode_strip(bits, None, start, encoding, grid, None, buckets)
        for i in range(rows):
            buckets[i] = word(2) * buckets[i] + word(labels[start + i])
        count_each(buckets, rows, sizes, bits[start + strip :])


@helper
def _write_row(key: Any, payload: Array | None, row: Any, at: Any, keys: Out, moved: Out | None) -> None:
    keys[at] = key
    prefetch(keys, at + AHEAD)  # far more streams than the processor follows by itself
    if payload is not None and moved is not None:
        moved[at] = payload[row]
        prefetch(moved, at + AHEAD)


@kernel
def scatter(
    bits: Array,
    labels: Array,
    encoding: Array,
    payload: Array | None,
    grid: Array,
    partition_of: Array,
    scratch: Out,
    cursors: Out,
    keys: Out,
    moved: Out | None,
    destinations: Out | None,
) -> None:
    """Write each row's key, and its payload to `moved`, at the cursor of its bucket's partition, and note that place.

    `scratch` has room for two strips. If the scores changed this may stop early, as the cursors will show.
    """
    strip = uint64(STRIP)
    buckets, strip_keys = scratch[0], scratch[1]
    end = uint64(len(keys))
    for start in range(uint64(0), uint64(len(bits)), strip):
        rows = encode_strip(bits, labels, start, encoding, grid, strip_keys, buckets)
        for first in range(uint64(0), whole_eights(rows), EIGHT):
            i = uint64(first)
            prefetch(bits, start + strip + i)
            for at in advance_eight(cursors, look_up_eight(partition_of, eight_from(buckets, i)), ONE):
                if at >= end:
                    return
                _write_row(strip_keys[i], payload, start + i, at, keys, moved)
                if destinations is not None:
                    destinations[start + i] = at
                i += ONE
        for last in range(whole_eights(rows), rows):
            at = advance(cursors, partition_of[buckets[last]], ONE)
            if at >= end:
                return
            _write_row(strip_keys[last], payload, start + last, at, keys, moved)
            if destinations is not None:
                destinations[start + last] = at


@kernel
def select_rows(bits: Array, encoding: Array, grid: Array, first: int, last: int, buckets: Out, found: Out) -> int:
    """List the rows whose bucket lies from `first` to `last`. Returns their number, or `CHANGED` if they do not fit."""
    word = bits.dtype.type
    low = word(first)
    span = word(last - first)  # a bucket below `low` wraps round, so one comparison tests both ends
    strip = uint64(STRIP)
    at = 0
    for start in range(uint64(0), uint64(len(bits)), strip):
        rows = encode_strip(bits, None, start, encoding, grid, None, buckets)
        for run in range(uint64(0), rows, RUN):
            run_stop = run + RUN if run + RUN < rows else rows
            prefetch(bits, start + strip + run)
            any_inside = False
            for i in range(run, run_stop):
                any_inside |= word(buckets[uint64(i)] - low) <= span
            if not any_inside:
                continue
            for i in range(run, run_stop):
                if word(buckets[uint64(i)] - low) <= span:
                    if at == len(found):
                        return CHANGED
                    found[at] = start + uint64(i)
                    at += 1
    return at
