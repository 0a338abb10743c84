"""Turns rows into sort keys, and deals them into ranges of scores.

A score's *place* is an unsigned integer of the score's width that rises from the strictest score to the most
lenient. `code` is the pair (sign bit if the scores are floats, bits to flip) that defines it. A *key* is the place
shifted left, with the label in the lowest bit. The shift loses the top bit of the place, so keys are comparable only
inside one *half* of the places.

Rows are read once to count and once to write, and another thread may change them in between. So no write goes past
the end of `keys`, and callers check that the cursors ended where the counts said.
"""

from typing import Any

import numpy as np
from numpy import uint64

from fastmetrics.kernels.compiler import Array, Out, helper, kernel, prefetch

STRIP = 1024  # rows encoded with SIMD before a scalar loop deals them
AHEAD = uint64(6)
RUN = uint64(32)  # rows tested at once with SIMD, when few are wanted
IRREGULAR, CHANGED = -1, -2


@helper
def _fold(bits: Any, sign: Any) -> Any:
    """Sign and magnitude to two's complement, and back. Both zeros become 0."""
    return sign - bits if bits & sign else bits


@kernel
def encode(bits: Array, code: Array, places: Out) -> None:
    sign, flip = code[0], code[1]
    for i in range(len(bits)):
        places[i] = _fold(bits[i], sign) ^ flip


@kernel
def decode(keys: Out, lengths: Array, halves: Array, code: Array) -> None:
    """Turn keys back into the bits of their scores. They come in runs of these lengths, each from half 0 or 1."""
    word = keys.dtype.type
    sign, flip = code[0], code[1]
    start = 0
    for index in range(len(lengths)):
        run = keys[start : start + lengths[index]]
        top_bit = word(word(halves[index]) << word(8 * keys.itemsize - 1))
        for i in range(len(run)):
            run[i] = _fold(word((run[i] >> word(1) | top_bit) ^ flip), sign)
        start += len(run)


@helper
def _deal_halves(bits: Array, labels: Array, code: Array, load: Array | None, keys: Out, loaded: Out | None) -> int:
    """Fill `keys` with the first half from the front and the second from the back. Returns where they meet.

    Returns `CHANGED` if the two passes disagree.
    """
    word = keys.dtype.type
    sign, flip, top = code[0], code[1], word(8 * keys.itemsize - 1)
    second = uint64(0)
    for i in range(len(bits)):
        place = word(_fold(bits[i], sign) ^ flip)
        keys[i] = place << word(1) | word(labels[i])
        second += uint64(place >> top)
    if load is None and second == 0:
        return len(bits)
    last, meeting = uint64(len(bits) - 1), uint64(len(bits)) - second
    front, back = uint64(0), meeting
    for i in range(len(bits)):
        place = word(_fold(bits[i], sign) ^ flip)
        half = uint64(place >> top)
        at = front + (back - front) * half
        at = at if at < last else last
        keys[at] = place << word(1) | word(labels[i])
        if load is not None and loaded is not None:
            loaded[at] = load[i]
        front += uint64(1) - half
        back += half
    return int(np.int64(front)) if front == meeting else CHANGED


@kernel
def deal_halves(bits: Array, labels: Array, code: Array, load: Array | None, keys: Out, loaded: Out | None) -> int:
    return _deal_halves(bits, labels, code, load, keys, loaded)


@kernel
def screen_and_deal(labels: Array, scores: Array, code: Array, keys: Out) -> int:
    """`deal_halves` for unchecked floats. Returns `IRREGULAR` if a score is NaN or a label is neither 0 nor 1."""
    irregular = False
    for i in range(len(keys)):
        irregular |= (scores[i] != scores[i]) | ((labels[i] != 0) & (labels[i] != 1))
    return IRREGULAR if irregular else _deal_halves(scores.view(keys.dtype), labels, code, None, keys, None)


@helper
def _find_cells(
    bits: Array, labels: Array, start: Any, rows: Any, code: Array, grid: Array, made: Out, cells: Out
) -> None:
    """The key and the cell of each row in a strip.

    `grid` holds the last bits of a place that a cell spans, and then the first and last cell of either half. The
    cells between the halves are left out, since floats spend most of their places on the smallest magnitudes.
    """
    word = bits.dtype.type
    sign, flip, top = code[0], code[1], word(8 * bits.itemsize - 1)
    shift, low, high, next_low, next_high = word(grid[0] & top), grid[1], grid[2], grid[3], grid[4]
    for i in range(rows):
        place = word(_fold(bits[start + i], sign) ^ flip)
        made[i] = place << word(1) | word(labels[start + i])
        cell = word(place >> shift)
        in_first = low if cell < low else high if cell > high else cell
        in_second = next_low if cell < next_low else next_high if cell > next_high else cell
        cells[i] = in_first + in_second + (place >> top) - (low + next_low)


@kernel
def deal_ranges(
    bits: Array,
    labels: Array,
    code: Array,
    load: Array | None,
    grid: Array,
    range_of: Array,
    made: Out,
    cells: Out,
    cursors: Out,
    keys: Out,
    loaded: Out | None,
) -> None:
    """Write each row's key, and what it carries, at the cursor of its cell's range.

    While `range_of` is empty, only count: `cursors` then has an entry for each cell.
    """
    stop, strip = uint64(len(bits)), uint64(STRIP)
    for start in range(uint64(0), stop, strip):
        rows = strip if start + strip < stop else stop - start
        _find_cells(bits, labels, start, rows, code, grid, made, cells)
        if len(range_of) == 0:
            for i in range(rows):
                prefetch(bits, start + i + strip)
                cursors[cells[i]] += np.uint32(1)
            continue
        for i in range(rows):
            prefetch(bits, start + i + strip)
            cells[i] = range_of[cells[i]]
        for i in range(rows):
            target = cells[i]
            at = uint64(cursors[target])
            if at >= uint64(len(keys)):
                cursors[target] = at + uint64(1)
                return
            cursors[target], keys[at] = at + uint64(1), made[i]
            prefetch(keys, at + AHEAD)  # far more streams than the processor follows by itself
            if load is not None and loaded is not None:
                loaded[at] = load[start + i]
                prefetch(loaded, at + AHEAD)


@kernel
def count_by_class(bits: Array, labels: Array, code: Array, grid: Array, made: Out, cells: Out, sizes: Out) -> None:
    """Add each row to `sizes[2 * cell + label]`."""
    stop, strip = uint64(len(bits)), uint64(STRIP)
    for start in range(uint64(0), stop, strip):
        rows = strip if start + strip < stop else stop - start
        _find_cells(bits, labels, start, rows, code, grid, made, cells)
        for i in range(rows):
            cells[i] = cells[i] + cells[i] + (made[i] & bits.dtype.type(1))
        for i in range(rows):
            prefetch(bits, start + i + strip)
            sizes[cells[i]] += np.uint32(1)


@kernel
def select_rows(
    bits: Array, labels: Array, code: Array, grid: Array, first: int, last: int, made: Out, cells: Out, found: Out
) -> int:
    """List the rows whose cell lies from `first` to `last`. Returns their number, or `CHANGED` if they do not fit."""
    word = bits.dtype.type
    low, span = word(first), word(last - first)
    stop, strip = uint64(len(bits)), uint64(STRIP)
    at = 0
    for start in range(uint64(0), stop, strip):
        rows = strip if start + strip < stop else stop - start
        _find_cells(bits, labels, start, rows, code, grid, made, cells)
        for run in range(uint64(0), rows, RUN):
            run_stop = run + RUN if run + RUN < rows else rows
            prefetch(bits, start + run + strip)
            any_inside = False
            for i in range(run, run_stop):
                any_inside |= word(cells[uint64(i)] - low) <= span
            if not any_inside:
                continue
            for i in range(run, run_stop):
                if word(cells[uint64(i)] - low) <= span:
                    if at == len(found):
                        return CHANGED
                    found[at] = start + uint64(i)
                    at += 1
    return at
