"""Turns rows into sort keys and back, and counts or scatters them by bucket of scores.

- A score's *ordered bits* are an unsigned integer of its width that rises from the strictest score to the most lenient.
  An `encoding` defines them: the sign bit if the scores are floats, then the bits to flip.
- A *key* is the ordered bits shifted left, with the label in the lowest bit. The shift loses the top bit, so keys
  compare only on one *side* of the *sign boundary*, where that bit turns from 0 to 1.
- A *payload* moves with each key: a weight, a row number or a group code.
- A `grid` cuts the ordered bits into *buckets*; `engine/partition.py` lays it.

Rows are read once to count and once to write, and another thread may change them in between. So no write goes past
the end of its array, and callers check that the writes ended where the counts said.
"""

from typing import Any

from numpy import int64, uint32, uint64

from fastmetrics.kernels.compiler import Array, Out, helper, kernel, prefetch

ONE = uint64(1)
STRIP = 1024  # rows encoded with SIMD before a scalar loop counts or moves them
AHEAD = uint64(6)  # how far past a write to prefetch
RUN = uint64(32)  # rows tested at once with SIMD, when few are wanted
NEAR = 3  # levels compared with a score at once
FLAG_BIT = uint32(31)  # in a bucket's entry, whose count or level stays below it
FLAG = uint32(1 << 31)

# Returned in place of a position.
IRREGULAR = -1
CHANGED = -2


@helper
def _twos_complement(bits: Any, sign: Any) -> Any:
    """A float's sign and magnitude to two's complement, and back. Both zeros become 0."""
    return sign - bits if bits & sign else bits


@helper
def _ordered(bits: Any, sign: Any, flip: Any) -> Any:
    return _twos_complement(bits, sign) ^ flip


@kernel
def encode(bits: Array, encoding: Array, ordered: Out) -> None:
    """Write the ordered bits of each score."""
    sign, flip = encoding[0], encoding[1]
    for i in range(len(bits)):
        ordered[i] = _ordered(bits[i], sign, flip)


@kernel
def decode(keys: Out, lengths: Array, sides: Array, encoding: Array) -> None:
    """Turn keys back into the bits of their scores. They come in runs of these lengths, each from side 0 or 1."""
    word = keys.dtype.type
    sign, flip = encoding[0], encoding[1]
    top = word(8 * keys.itemsize - 1)
    start = 0
    for index in range(len(lengths)):
        run = keys[start : start + lengths[index]]
        lost_bit = word(word(sides[index]) << top)
        for i in range(len(run)):
            ordered = run[i] >> word(1) | lost_bit
            run[i] = _twos_complement(word(ordered ^ flip), sign)
        start += len(run)


@helper
def _pack_in_row_order(bits: Array, labels: Array, encoding: Array, keys: Out) -> Any:
    """Write each row's key. Returns how many belong before the sign boundary."""
    word = keys.dtype.type
    sign, flip = encoding[0], encoding[1]
    top = word(8 * keys.itemsize - 1)
    past_boundary = uint64(0)
    for i in range(len(bits)):
        ordered = word(_ordered(bits[i], sign, flip))
        keys[i] = ordered << word(1) | word(labels[i])
        past_boundary += uint64(ordered >> top)
    return uint64(len(bits)) - past_boundary


@helper
def _pack(bits: Array, labels: Array, encoding: Array, payload: Array | None, keys: Out, moved: Out | None) -> int:
    sign_boundary = _pack_in_row_order(bits, labels, encoding, keys)
    if len(bits) == 0 or (payload is None and sign_boundary == uint64(len(bits))):
        return len(bits)

    word = keys.dtype.type
    sign, flip = encoding[0], encoding[1]
    top = word(8 * keys.itemsize - 1)
    last = uint64(len(bits) - 1)
    first_cursor = uint64(0)
    second_cursor = sign_boundary
    for i in range(len(bits)):
        ordered = word(_ordered(bits[i], sign, flip))
        side = uint64(ordered >> top)
        at = first_cursor + (second_cursor - first_cursor) * side  # a branch on the side would be mispredicted
        at = at if at < last else last  # in case the scores changed
        keys[at] = ordered << word(1) | word(labels[i])
        if payload is not None and moved is not None:
            moved[at] = payload[i]
        first_cursor += ONE - side
        second_cursor += side
    return int(int64(sign_boundary)) if first_cursor == sign_boundary else CHANGED


@kernel
def pack(bits: Array, labels: Array, encoding: Array, payload: Array | None, keys: Out, moved: Out | None) -> int:
    """Write each row's key, and its payload to `moved`, on its side of the sign boundary.

    Returns the sign boundary, or `CHANGED` if the two passes over the scores disagree.
    """
    return _pack(bits, labels, encoding, payload, keys, moved)


@kernel
def check_and_pack(labels: Array, scores: Array, encoding: Array, keys: Out) -> int:
    """`pack` for unchecked floats. Returns `IRREGULAR` if a score is NaN or a label is neither 0 nor 1."""
    irregular = False
    for i in range(len(keys)):
        is_nan = scores[i] != scores[i]
        is_other_label = (labels[i] != 0) & (labels[i] != 1)
        irregular |= is_nan | is_other_label
    if irregular:
        return IRREGULAR
    return _pack(scores.view(keys.dtype), labels, encoding, None, keys, None)


@helper
def _clip(value: Any, low: Any, high: Any) -> Any:
    value = high if value > high else value
    return low if value < low else value


@helper
def _encode_strip(
    bits: Array, labels: Array | None, start: Any, encoding: Array, grid: Array, keys: Out | None, buckets: Out
) -> Any:
    """Write the bucket of each row in the strip from `start` on, and its key if wanted. Returns the number of rows.

    Both come from one read of the score, so that they agree even if it changes.
    """
    word = bits.dtype.type
    sign, flip = encoding[0], encoding[1]
    top = word(8 * bits.itemsize - 1)
    shift = word(grid[0] & top)  # the mask tells the compiler that narrow SIMD lanes will do
    first_low, first_high = grid[1], grid[2]
    second_low, second_high = grid[3], grid[4]
    remaining = uint64(len(bits)) - start
    rows = remaining if remaining < uint64(STRIP) else uint64(STRIP)
    for i in range(rows):
        ordered = word(_ordered(bits[start + i], sign, flip))
        if labels is not None and keys is not None:
            keys[i] = ordered << word(1) | word(labels[start + i])
        # A score on the second side is past every bucket of the first, so the two offsets add up without a branch.
        leading = word(ordered >> shift)
        in_first = _clip(leading, first_low, first_high) - first_low
        in_second = _clip(leading, second_low, second_high) - second_low
        side = ordered >> top
        buckets[i] = in_first + side + in_second
    return rows


@kernel
def histogram(bits: Array, encoding: Array, grid: Array, buckets: Out, sizes: Out) -> None:
    """Add each row to `sizes[bucket]`. Here and below, `buckets` is scratch space for one strip."""
    strip = uint64(STRIP)
    for start in range(uint64(0), uint64(len(bits)), strip):
        rows = _encode_strip(bits, None, start, encoding, grid, None, buckets)
        for i in range(rows):
            prefetch(bits, start + strip + i)
            sizes[buckets[i]] += uint32(1)


@kernel
def histogram_by_class(bits: Array, labels: Array, encoding: Array, grid: Array, buckets: Out, sizes: Out) -> None:
    """Add each row to `sizes[2 * bucket + label]`."""
    word = bits.dtype.type
    strip = uint64(STRIP)
    for start in range(uint64(0), uint64(len(bits)), strip):
        rows = _encode_strip(bits, None, start, encoding, grid, None, buckets)
        for i in range(rows):
            buckets[i] = word(2) * buckets[i] + word(labels[start + i])
        for i in range(rows):
            prefetch(bits, start + strip + i)
            sizes[buckets[i]] += uint32(1)


@kernel
def scatter(
    bits: Array,
    labels: Array,
    encoding: Array,
    payload: Array | None,
    grid: Array,
    partition_of: Array,
    strip_keys: Out,
    targets: Out,
    cursors: Out,
    keys: Out,
    moved: Out | None,
) -> None:
    """Write each row's key, and its payload to `moved`, at the cursor of its bucket's partition.

    `strip_keys` and `targets` are scratch space for one strip.
    """
    strip = uint64(STRIP)
    for start in range(uint64(0), uint64(len(bits)), strip):
        rows = _encode_strip(bits, labels, start, encoding, grid, strip_keys, targets)
        for i in range(rows):
            prefetch(bits, start + strip + i)
            targets[i] = partition_of[targets[i]]
        for i in range(rows):
            partition = targets[i]
            at = uint64(cursors[partition])
            cursors[partition] = at + ONE
            if at >= uint64(len(keys)):  # the scores changed, as the cursor will show
                return
            keys[at] = strip_keys[i]
            prefetch(keys, at + AHEAD)  # far more streams than the processor follows by itself
            if payload is not None and moved is not None:
                moved[at] = payload[start + i]
                prefetch(moved, at + AHEAD)


@kernel
def select_rows(bits: Array, encoding: Array, grid: Array, first: int, last: int, buckets: Out, found: Out) -> int:
    """List the rows whose bucket lies from `first` to `last`. Returns their number, or `CHANGED` if they do not fit."""
    word = bits.dtype.type
    low = word(first)
    span = word(last - first)  # a bucket below `low` wraps round, so one comparison tests both ends
    strip = uint64(STRIP)
    at = 0
    for start in range(uint64(0), uint64(len(bits)), strip):
        rows = _encode_strip(bits, None, start, encoding, grid, None, buckets)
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


@kernel
def pack_segments(
    bits: Array,
    labels: Array,
    encoding: Array,
    payload: Array | None,
    offsets: Array,
    keys: Out,
    moved: Out | None,
    edges: Out,
) -> bool:
    """`pack` for each segment of the rows, noting its start and its sign boundary. False if the scores changed."""
    for segment in range(len(offsets) - 1):
        start, stop = offsets[segment], offsets[segment + 1]
        rows = slice(start, stop)
        if payload is not None and moved is not None:
            sign_boundary = _pack(bits[rows], labels[rows], encoding, payload[rows], keys[rows], moved[rows])
        else:
            sign_boundary = _pack(bits[rows], labels[rows], encoding, None, keys[rows], None)
        if sign_boundary == CHANGED:
            return False
        edges[2 * segment] = start
        edges[2 * segment + 1] = start + sign_boundary
        edges[2 * segment + 2] = stop
    return True


@helper
def _flag_buckets(levels: Array, encoding: Array, grid: Array, buckets: Out, entries: Out, ordered: Out) -> None:
    """A bucket's entry becomes 0, or the flag and its first level. `ordered` takes the levels, and then end marks."""
    word = levels.dtype.type
    for bucket in range(len(entries)):
        entries[bucket] = 0
    for start in range(uint64(0), uint64(len(levels)), uint64(STRIP)):
        for i in range(_encode_strip(levels, None, start, encoding, grid, None, buckets)):
            ordered[start + i] = _ordered(levels[start + i], encoding[0], encoding[1])
            if entries[buckets[i]] == 0:
                entries[buckets[i]] = FLAG + uint32(start + i)
    for i in range(len(levels), len(levels) + NEAR + 1):
        ordered[i] = ~word(0)


@helper
def _slot_of(score: Any, ordered: Array, first: Any, levels: Any) -> Any:
    """A score's slot among the levels from `first` on. It is nearly always among the next few, with no branch."""
    level = first
    for ahead in range(NEAR):
        level += uint64(ordered[first + uint64(ahead)] < score)
    if ordered[level] < score:
        step = ONE
        while step:  # steps double and then halve, so many levels in one bucket cost their logarithm
            if level + step <= levels and ordered[level + step - ONE] < score:
                level += step
                step += step
            else:
                step >>= ONE
    is_tied = (ordered[level] == score) & (level < levels)
    return level + level + uint64(is_tied)


@helper
def _count_into_slots(
    bits: Array, levels: Array, encoding: Array, grid: Array, scratch: Out, entries: Out, ordered: Out, slots: Out
) -> None:
    word = bits.dtype.type
    sign, flip = encoding[0], encoding[1]
    buckets, flagged_rows = scratch[0], scratch[1]
    _flag_buckets(levels, encoding, grid, buckets, entries, ordered)
    strip = uint64(STRIP)
    for start in range(uint64(0), uint64(len(bits)), strip):
        flagged = uint64(0)
        for i in range(_encode_strip(bits, None, start, encoding, grid, None, buckets)):
            prefetch(bits, start + strip + i)
            bucket = buckets[i]
            entry = entries[bucket]
            is_flagged = entry >> FLAG_BIT
            entries[bucket] = entry + uint32(1) - is_flagged  # a bucket without a level counts its rows
            flagged_rows[flagged] = i  # every row writes and only a flagged one advances, so there is no branch
            flagged += uint64(is_flagged)
        for index in range(flagged):
            row = uint64(flagged_rows[index])
            score = word(_ordered(bits[start + row], sign, flip))
            flagged_rows[index] = _slot_of(score, ordered, uint64(entries[buckets[row]] - FLAG), uint64(len(levels)))
        for index in range(flagged):
            slots[flagged_rows[index]] += 1

    # A bucket without a level lies wholly before the next level.
    between = uint64(0)
    for bucket in range(len(entries)):
        entry = entries[bucket]
        if entry >= FLAG:
            slots[uint64(2) * uint64(entry - FLAG)] += int64(between)
            between = uint64(0)
        else:
            between += uint64(entry)
    slots[2 * len(levels)] += int64(between)


@kernel
def count_into_slots(
    bits: Array,
    offsets: Array,
    levels: Array,
    level_offsets: Array,
    encoding: Array,
    grid: Array,
    scratch: Out,
    entries: Out,
    ordered: Out,
    slots: Out,
) -> None:
    """Count each segment's rows around its own *levels*: a few distinct scores, strictest first.

    A segment with L levels has 2 L + 1 slots: before the first level, tied with it, before the second, and so on. Rows
    are counted by bucket, and only those that share a bucket with a level are looked at one by one.
    """
    for segment in range(len(offsets) - 1):
        first, stop = level_offsets[segment], level_offsets[segment + 1]
        rows = bits[offsets[segment] : offsets[segment + 1]]
        own_slots = slots[2 * first + segment :]
        _count_into_slots(rows, levels[first:stop], encoding, grid, scratch, entries, ordered, own_slots)
