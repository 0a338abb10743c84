"""DeLong's placements, which `plain.py` defines."""

from itertools import pairwise

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.data.chunks import Chunks
from fastmetrics.data.columns import Columns
from fastmetrics.data.vectors import gathered
from fastmetrics.engine.compiled import grouping
from fastmetrics.engine.compiled.partition import partition
from fastmetrics.engine.compiled.sorting import are_many_with_payload, as_bits, sort_numbered
from fastmetrics.engine.compiled.unweighted import place_whole_rows
from fastmetrics.engine.compiled.walk import place_rows
from fastmetrics.engine.plain import block_totals, placement_type, totals_before
from fastmetrics.engine.values import Blocks
from fastmetrics.typing import Array


def place(blocks: Blocks, row_numbers: Array, stricter: Array) -> None:
    _place(blocks.keys, blocks.weights, row_numbers, blocks.starts, blocks.stops, blocks.before, stricter)


def stricter_by_partition(columns: Columns) -> Array | None:
    """Of many rows. A placement overwrites its key or weight in the unsorted partition, so no pass jumps about."""
    length = len(columns.scores)
    if not are_many_with_payload(length):
        return None
    placed, destinations = _placed_in_partitions(columns)
    stricter = destinations.view(np.int32) if placement_type(length, columns.weights) is np.int32 else np.empty(length)
    threads.run(lambda rows: grouping.gather(placed, destinations[rows], stricter[rows]), threads.slices(length))
    return stricter


def _placed_in_partitions(columns: Columns) -> tuple[Array, Array]:
    """The placements, and where each row's stands among them."""
    length = len(columns.scores)
    keys = np.empty(length, columns.scale.word)
    weights = None if columns.weights is None else np.empty_like(columns.weights)
    destinations = np.empty(length, np.uint32)
    edges, _ = partition(Chunks.of(columns), as_bits(columns.weights), keys, as_bits(weights), destinations)
    edges = np.unique(edges)  # a block is never empty
    inside, _ = block_totals(keys, weights, edges[:-1], edges[1:])  # for which the keys need no order
    before, _ = totals_before(inside, np.zeros(len(inside), np.int64), np.zeros(2, inside.dtype), 1)
    placed = keys if weights is None else weights.view(np.float64)

    def place_run(run: slice) -> None:
        rows = slice(edges[run.start], edges[run.stop])
        own_edges = edges[run.start : run.stop + 1] - rows.start
        own_keys = keys[rows].copy()
        places = sort_numbered(own_keys, own_edges)
        own_weights = None if weights is None else gathered(weights[rows], places)
        _place(own_keys, own_weights, places, own_edges[:-1], own_edges[1:], before[run], placed[rows])

    cuts = np.unique(edges.searchsorted([*range(0, length, tuning.TASK_ROWS), length]))
    threads.run(place_run, [slice(first, stop) for first, stop in pairwise(cuts.tolist())])
    return placed, destinations


def _place(
    keys: Array, weights: Array | None, rows: Array, starts: Array, stops: Array, before: Array, stricter: Array
) -> None:
    if weights is None:
        place_whole_rows(keys, rows, starts, stops, before, stricter)
    else:
        tp, fp = np.empty((2, (stops - starts).max() + 1), before.dtype)
        place_rows(keys, weights, rows, starts, stops, before, tp, fp, stricter)
