"""Ranks rows with few distinct scores by counting them in a hash table first."""

import numpy as np
from numpy import uint64

from fastmetrics import threads, tuning
from fastmetrics.data.columns import Columns
from fastmetrics.engine.compiled.compiler import Out, kernel
from fastmetrics.engine.compiled.hints import prefetch
from fastmetrics.engine.compiled.sorting import pack_and_sort
from fastmetrics.engine.values import Ranking
from fastmetrics.typing import Array

SLOT_BITS = 16
SLOTS = 1 << SLOT_BITS
FREE = 0  # the entry of a slot that holds no score
GOLDEN = uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing: the top bits of a product with 2**64 / the golden ratio
AHEAD = 1024
MOST_DISTINCT_IN_SAMPLE = 0.92  # a sample from `TALLY_SCORES` scores or fewer has more repeats than this leaves


def rank(columns: Columns) -> Ranking:
    if columns.weights is None and len(columns.scores) >= tuning.TASK_ROWS:
        tallied = _tallied(columns)
        if tallied is not None:
            # Each task has its own tally, and how many keys those make must not move the edges of the blocks.
            return _sorted(tallied).collapsed()
    return _sorted(columns)


def _sorted(columns: Columns) -> Ranking:
    keys, sign_boundary, weights = pack_and_sort(columns, columns.weights)
    return Ranking(keys, sign_boundary, columns.scale, weights=weights)


def _tallied(columns: Columns) -> Columns | None:
    """For each task, a row per score and label with its count as the weight; `None` if too many scores are distinct."""
    scale = columns.scale
    bits = columns.scores.view(scale.word)
    most = tuning.TALLY_SCORES
    if not has_many_repeats(bits[:: tally_stride(len(bits))]):
        return None

    def count(rows: slice) -> tuple[Array, Array, Array] | None:
        slots = np.zeros(SLOTS, np.uint16)
        scores = np.zeros(most + 1, scale.word)
        counts = np.zeros(2 * len(scores), np.int64)
        if not _tally(bits[rows], columns.labels[rows], most, slots, scores, counts):
            return None
        (filled,) = counts.nonzero()
        return filled % 2 == 1, scores[filled // 2], counts[filled]

    parts = threads.run(count, threads.slices(len(bits)))
    if any(part is None for part in parts):
        return None
    labels, scores, counts = map(np.concatenate, zip(*filter(None, parts)))
    return columns._replace(labels=labels, scores=scores.view(scale.dtype), weights=counts)


def tally_stride(rows: int) -> int:
    """For a sample of about a quarter of `TALLY_SCORES`."""
    return (rows // tuning.TALLY_SCORES * 4) | 1


def has_many_repeats(sampled_bits: Array) -> bool:
    in_order = np.sort(sampled_bits)
    changes = int(np.count_nonzero(in_order[1:] != in_order[:-1]))
    return changes <= MOST_DISTINCT_IN_SAMPLE * len(sampled_bits)


@kernel
def _tally(bits: Array, labels: Array, most: int, slots: Out, scores: Out, counts: Out) -> int:
    """Count rows by score and label. Returns the number of distinct scores, or 0 as soon as there are over `most`.

    `slots` is a sparse table of small numbers, with linear probing. Each is an entry of `scores`, and a pair of
    entries of `counts`; those two are dense and so stay in the L1 cache. All three come as zeros.
    """
    distinct = 0
    for i in range(len(bits)):
        prefetch(bits, i + AHEAD)
        score = bits[i]
        slot = (uint64(score) * GOLDEN) >> uint64(64 - SLOT_BITS)
        entry = slots[slot]
        while scores[entry] != score or entry == FREE:
            if entry == FREE:
                if distinct == most:
                    return 0
                distinct += 1
                slots[slot] = distinct
                scores[distinct] = score
            else:
                slot = (slot + uint64(1)) & uint64(SLOTS - 1)
            entry = slots[slot]
        counts[uint64(2) * uint64(entry) + uint64(labels[i])] += 1
    return distinct
