"""The areas when one class is rare. Only its rows are sorted, and the others are counted around them.

Neither area depends on the order of the negatives that lie between two positives, so both are exact when positives are
rare. When negatives are, only the ROC area is: precision changes from one positive to the next.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import int64, uint32, uint64

from fastmetrics import threads, tuning
from fastmetrics.data.columns import Columns
from fastmetrics.data.scores import scale_for
from fastmetrics.engine.compiled.buckets import STRIP, encode_strip, find_buckets
from fastmetrics.engine.compiled.compiler import Out, helper, kernel
from fastmetrics.engine.compiled.eights import EIGHT, eight_from, whole_eights
from fastmetrics.engine.compiled.hints import prefetch
from fastmetrics.engine.compiled.input_checks import any_nan
from fastmetrics.engine.compiled.keys import to_ordered
from fastmetrics.engine.compiled.partition import SAMPLE_ROWS, Grid, changed_error, lay_grid
from fastmetrics.engine.plain import count, cut_runs, rank_segments
from fastmetrics.engine.values import Blocks, Runs
from fastmetrics.typing import Array

SLOT_SCALE = scale_for(np.dtype(np.uint32), "lower", None)
BUCKETS_PER_LEVEL = 64  # so that most rows fall in a bucket without a level
FEWEST_BUCKETS = 64
MOST_BUCKETS = 1 << 17  # their sizes fit the L2 cache
ROWS_PER_BUCKET = 4  # at the least, since each curve clears and sweeps them all
PROBED_ROWS = 256
ONE = uint64(1)
NEAR = 3  # levels compared with a score at once
FLAG_BIT = uint32(31)  # in a bucket's entry, whose count or level stays below it
FLAG = uint32(1 << 31)


class Levels(NamedTuple):
    """The distinct scores of the rare rows, strictest first, curve after curve.

    A curve with L of them has 2 L + 1 *slots*: before the first level, tied with it, before the second, and so on.
    """

    scores: Array
    offsets: Array
    grid: Grid


class Slots(NamedTuple):
    """Each slot as one tied score, with a key for each class that it holds, weighing as many rows."""

    blocks: Blocks
    columns: Columns
    offsets: Array
    levels: Levels

    def key_of_each_row(self) -> Array:
        keys = self.blocks.keys
        place_of_key = np.zeros(2 * _slots_in_all(self.levels), np.uint32)
        place_of_key[keys] = np.arange(len(keys))
        places = np.empty(len(self.columns.labels), np.uint32)
        _in_tasks(_find_keys, self.columns, self.offsets, self.levels, self.columns.labels, place_of_key, places)
        return places


def count_around(label: bool, columns: Columns, offsets: Array | None = None) -> Slots | None:
    """Each segment's rows, by default one of all, as a few weighted slots around the scores with this label.

    `None` where a sort is quicker: the label is not rare, or most rows lie too near its scores to be counted by bucket.
    """
    offsets = np.array([0, len(columns.labels)]) if offsets is None else offsets
    rows = _rare_rows(label, columns, len(offsets) - 1)
    return None if rows is None else _slots_around(label, rows, columns, offsets)


def _rare_rows(label: bool, columns: Columns, curves: int) -> Array | None:
    """The rows with this label, if they are so few that this route beats a sort."""
    rows = len(columns.labels)
    if columns.weights is not None or rows < max(tuning.RARE_ROWS, tuning.RARE_CURVE_ROWS * curves):
        return None
    if not looks_rare(label, columns.labels[:: rows // SAMPLE_ROWS | 1]):
        return None
    found = _find_rows(label, columns.labels, curves)
    return found if 0 < len(found) <= tuning.RARE_SHARE * rows else None


def looks_rare(label: bool, sample: Array) -> bool:
    positives = int(np.count_nonzero(sample))
    return (positives if label else len(sample) - positives) <= 2 * tuning.RARE_SHARE * len(sample)


def _slots_around(rare_label: bool, rows: Array, columns: Columns, offsets: Array) -> Slots | None:
    curves = len(offsets) - 1
    rare = cut_runs(rank_segments(columns.take(rows), rows.searchsorted(offsets)))
    scores, tp, fp, _ = count(rare)
    owners = rare.owners.repeat(rare.distinct)
    levels = Levels(scores, owners.searchsorted(np.arange(curves + 1)), _grid_over(columns, scores, curves))
    if _share_beside_levels(columns, offsets, scores, owners, levels.grid) > tuning.MOST_BESIDE_RARE:
        return None
    rows_in_slots = _rows_in_slots(columns, offsets, levels)

    sizes = rare.totals.sum(axis=1)
    earlier_curves = sizes.cumsum() - sizes
    rare_in_slots = np.zeros_like(rows_in_slots)
    tied_slots = 2 * np.arange(len(scores)) + 1 + owners
    rare_in_slots[tied_slots] = np.diff(tp + fp + earlier_curves[owners], prepend=0)
    positives_in_slots = rare_in_slots if rare_label else rows_in_slots - rare_in_slots

    weights = np.stack([rows_in_slots - positives_in_slots, positives_in_slots], axis=1).reshape(-1)
    keys = np.flatnonzero(weights)
    first_slots = 2 * levels.offsets + np.arange(curves + 1)
    edges = keys.searchsorted(2 * first_slots).repeat(2)[1:]  # no key is past a sign boundary
    blocks = cut_runs(Runs(keys.astype(np.uint32), edges, SLOT_SCALE, weights[keys]))
    return Slots(blocks, columns, offsets, levels)


def _find_rows(label: bool, labels: Array, curves: int) -> Array:
    """One curve has the threads to itself, while a batch of curves shares them with other batches."""

    def find(rows: slice) -> Array:
        return rows.start + np.flatnonzero(labels[rows] if label else ~labels[rows])

    tasks = threads.slices(len(labels)) if curves == 1 else [slice(0, len(labels))]
    return np.concatenate(threads.run(find, tasks))


def _grid_over(columns: Columns, levels: Array, curves: int) -> Grid:
    """A good model puts the levels beyond a sample of the rows. In one end bucket, they would be slow to search."""
    buckets = min(BUCKETS_PER_LEVEL * len(levels), len(columns.scores) // ROWS_PER_BUCKET) // curves
    samples = [scores[:: 2 * len(scores) // SAMPLE_ROWS | 1] for scores in (columns.scores, levels)]
    return lay_grid(np.concatenate(samples), columns.scale, min(max(buckets, FEWEST_BUCKETS), MOST_BUCKETS))


def _share_beside_levels(columns: Columns, offsets: Array, levels: Array, owners: Array, grid: Grid) -> float:
    """Of a sample of the rows, the share whose bucket holds a level of their curve. Those are placed one by one."""
    scale = columns.scale

    def numbered_buckets(scores: Array, curves: Array) -> Array:
        buckets = np.empty(len(scores), scale.word)
        find_buckets(scores.view(scale.word), scale.encoding, grid.bounds, buckets)
        return curves * grid.buckets + buckets.astype(np.int64)

    rows = np.arange(0, len(columns.scores), len(columns.scores) // PROBED_ROWS | 1)
    probed = numbered_buckets(columns.scores[rows], offsets.searchsorted(rows, "right") - 1)
    flagged = numbered_buckets(levels, owners)  # in order, as the levels are
    is_flagged = flagged.take(flagged.searchsorted(probed), mode="clip") == probed
    return np.count_nonzero(is_flagged) / len(rows)


def _slots_in_all(levels: Levels) -> int:
    return 2 * len(levels.scores) + len(levels.offsets) - 1


def _rows_in_slots(columns: Columns, offsets: Array, levels: Levels) -> Array:
    def count_segments(*layout: Array) -> Array:
        slots = np.zeros(_slots_in_all(levels), np.int64)
        arguments = *layout, slots
        if not _count_into_slots(*arguments):
            raise changed_error()  # since they were checked
        return slots

    return np.asarray(sum(_in_tasks(count_segments, columns, offsets, levels)))


def _in_tasks(work: Callable[..., Any], columns: Columns, offsets: Array, levels: Levels, *more: Array) -> list[Any]:
    """Call a kernel below on the segments, with its scratch space. A single one is shared among the threads."""
    scale = columns.scale
    layout = levels.scores.view(scale.word), levels.offsets, scale.encoding, levels.grid.bounds

    def on_segments(segments: Array) -> Any:
        scratch = np.empty((2, STRIP), scale.word)
        entries = np.empty(levels.grid.buckets, np.uint32)
        ordered = np.empty(len(levels.scores) + NEAR + 1, scale.word)
        return work(columns.scores, segments, *layout, scratch, entries, ordered, *more)

    if len(offsets) > 2:
        return [on_segments(offsets)]
    return threads.run(on_segments, [np.array([rows.start, rows.stop]) for rows in threads.slices(len(columns.scores))])


@helper
def _flag_buckets(levels: Array, encoding: Array, grid: Array, buckets: Out, entries: Out, ordered: Out) -> None:
    """A bucket's entry becomes 0, or the flag and its first level. `ordered` takes the levels, and then end marks."""
    word = levels.dtype.type
    for bucket in range(len(entries)):
        entries[bucket] = 0
    for start in range(uint64(0), uint64(len(levels)), uint64(STRIP)):
        for i in range(encode_strip(levels, None, start, encoding, grid, None, buckets)):
            ordered[start + i] = to_ordered(levels[start + i], encoding[0], encoding[1])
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
def _count_or_list(row: Any, bucket: Any, entries: Out, flagged_rows: Out, flagged: Any) -> Any:
    """Count a row in its bucket, or list it if that has a level. Returns how many are listed."""
    entry = entries[bucket]
    is_flagged = entry >> FLAG_BIT
    entries[bucket] = entry + uint32(1) - is_flagged
    flagged_rows[flagged] = row  # every row writes and only a flagged one advances, so there is no branch
    return flagged + uint64(is_flagged)


@helper
def __count_into_slots(
    scores: Array, levels: Array, encoding: Array, grid: Array, scratch: Out, entries: Out, ordered: Out, slots: Out
) -> bool:
    bits = scores.view(levels.dtype)
    word = bits.dtype.type
    sign, flip = encoding[0], encoding[1]
    buckets, flagged_rows = scratch[0], scratch[1]
    _flag_buckets(levels, encoding, grid, buckets, entries, ordered)
    strip = uint64(STRIP)
    for start in range(uint64(0), uint64(len(bits)), strip):
        if any_nan(scores[start : start + strip]):
            return False
        flagged = uint64(0)
        rows = encode_strip(bits, None, start, encoding, grid, None, buckets)
        for first in range(uint64(0), whole_eights(rows), EIGHT):
            row = uint64(first)
            prefetch(bits, start + strip + row)
            for bucket in eight_from(buckets, row):
                flagged = _count_or_list(row, bucket, entries, flagged_rows, flagged)
                row += ONE
        for last in range(whole_eights(rows), rows):
            flagged = _count_or_list(uint64(last), buckets[last], entries, flagged_rows, flagged)
        for index in range(flagged):
            row = uint64(flagged_rows[index])
            score = word(to_ordered(bits[start + row], sign, flip))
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
    return True


@kernel
def _count_into_slots(
    scores: Array,
    offsets: Array,
    levels: Array,
    level_offsets: Array,
    encoding: Array,
    grid: Array,
    scratch: Out,
    entries: Out,
    ordered: Out,
    slots: Out,
) -> bool:
    """Count each segment's rows around its own levels. False at a NaN.

    Rows are counted by bucket, and only those that share a bucket with a level are looked at one by one.
    """
    for segment in range(len(offsets) - 1):
        first, stop = level_offsets[segment], level_offsets[segment + 1]
        rows = scores[offsets[segment] : offsets[segment + 1]]
        own_slots = slots[2 * first + segment :]
        if not __count_into_slots(rows, levels[first:stop], encoding, grid, scratch, entries, ordered, own_slots):
            return False
    return True


@kernel
def _find_keys(
    scores: Array,
    offsets: Array,
    levels: Array,
    level_offsets: Array,
    encoding: Array,
    grid: Array,
    scratch: Out,
    entries: Out,
    ordered: Out,
    labels: Array,
    place_of_key: Array,
    places: Out,
) -> None:
    """Write where the key of each row's slot and class stands."""
    word = levels.dtype.type
    sign, flip = encoding[0], encoding[1]
    buckets = scratch[0]
    for segment in range(len(offsets) - 1):
        own_levels = levels[level_offsets[segment] : level_offsets[segment + 1]]
        _flag_buckets(own_levels, encoding, grid, buckets, entries, ordered)
        next_level = uint32(len(own_levels))
        for bucket in range(len(entries) - 1, -1, -1):  # one without a level takes the slot before the next
            entry = entries[bucket]
            next_level = uint32(entry - FLAG) if entry >= FLAG else next_level
            entries[bucket] = entry if entry >= FLAG else next_level + next_level

        rows = slice(offsets[segment], offsets[segment + 1])
        bits, own_labels, own_places = scores[rows].view(levels.dtype), labels[rows], places[rows]
        own_keys = place_of_key[2 * (2 * level_offsets[segment] + segment) :]
        for start in range(uint64(0), uint64(len(bits)), uint64(STRIP)):
            for i in range(encode_strip(bits, None, start, encoding, grid, None, buckets)):
                slot = uint64(entries[buckets[i]])
                if slot >= FLAG:
                    score = word(to_ordered(bits[start + i], sign, flip))
                    slot = _slot_of(score, ordered, slot - uint64(FLAG), uint64(len(own_levels)))
                own_places[start + i] = own_keys[slot + slot + uint64(own_labels[start + i])]
