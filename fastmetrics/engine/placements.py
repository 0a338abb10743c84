"""DeLong's placements: for each row, twice the weight of the other class that is stricter, a tie counting half."""

from itertools import pairwise

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.data.chunks import Chunks
from fastmetrics.data.columns import Columns
from fastmetrics.engine.blocks import Blocks, cut_runs, totals_before
from fastmetrics.engine.partition import partition
from fastmetrics.engine.ranking import gathered, rank_numbered
from fastmetrics.engine.sorting import are_many_with_payload, sort_numbered
from fastmetrics.kernels import grouping
from fastmetrics.kernels.compiler import Array
from fastmetrics.kernels.unweighted import place_whole_rows
from fastmetrics.kernels.walk import place_rows


def stricter_by_row(columns: Columns, codes: Array | None, groups: int) -> Array:
    """Within each row's group. Without `codes`, all rows are one."""
    if codes is None and are_many_with_payload(len(columns.scores)):
        return _stricter_by_partition(columns)
    runs, rows = rank_numbered(columns, codes, groups)
    return stricter_in_blocks(cut_runs(runs), rows)


def stricter_in_blocks(blocks: Blocks, rows: Array) -> Array:
    """`rows` holds each key's row number."""
    stricter = np.empty(len(rows), np.int32 if _are_whole(len(rows), blocks.weights) else np.float64)

    def walk(some: slice) -> None:
        part = blocks.take(some)
        _place(blocks.keys, blocks.weights, rows, part.starts, part.stops, part.before, stricter)

    threads.run(walk, blocks.tasks())
    return stricter


def _stricter_by_partition(columns: Columns) -> Array:
    """Each row's placement overwrites its key or weight in the unsorted partition, so no pass jumps about."""
    length = len(columns.scores)
    keys = np.empty(length, columns.scale.word)
    weights = None if columns.weights is None else np.empty_like(columns.weights)
    destinations = np.empty(length, np.uint32)
    edges, _ = partition(Chunks.of(columns), columns.weights, keys, weights, destinations)
    edges = np.unique(edges)  # a block is never empty
    before = totals_before(keys, weights, edges)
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

    stricter = destinations.view(np.int32) if _are_whole(length, weights) else np.empty(length)
    threads.run(lambda rows: grouping.gather(placed, destinations[rows], stricter[rows]), threads.slices(length))
    return stricter


def _are_whole(rows: int, weights: Array | None) -> bool:
    """Whether the placements fit an int32."""
    return weights is None and rows < 2**30


def _place(
    keys: Array, weights: Array | None, rows: Array, starts: Array, stops: Array, before: Array, stricter: Array
) -> None:
    if weights is None:
        place_whole_rows(keys, rows, starts, stops, before, stricter)
    else:
        tp, fp = np.empty((2, (stops - starts).max() + 1), before.dtype)
        place_rows(keys, weights, rows, starts, stops, before, tp, fp, stricter)
