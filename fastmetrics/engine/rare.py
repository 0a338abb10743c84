"""The areas when positives are rare. Only they are sorted, and the other rows are counted around them.

Neither area depends on the order of the negatives that lie between two positives, so both are exact.
"""

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.engine.areas import Areas, areas_of_blocks
from fastmetrics.engine.blocks import cut_runs
from fastmetrics.engine.counts import count
from fastmetrics.engine.partition import SAMPLE_ROWS, Grid, lay_grid
from fastmetrics.engine.ranking import Runs, rank_segments
from fastmetrics.inputs.columns import Columns
from fastmetrics.inputs.scores import scale_for
from fastmetrics.kernels.compiler import Array
from fastmetrics.kernels.keys import NEAR, STRIP, count_into_slots

SLOT_SCALE = scale_for(np.dtype(np.uint32), "lower", None)
BUCKETS_PER_LEVEL = 64  # so that most rows fall in a bucket without a positive
MOST_BUCKETS = 1 << 17  # their sizes fit the L2 cache
ROWS_PER_BUCKET = 4  # at the least, since each curve clears and sweeps them all


def positives_are_rare(columns: Columns, curves: int) -> bool:
    """Whether this route beats a sort."""
    rows = len(columns.labels)
    if columns.weights is not None or rows < max(tuning.RARE_ROWS, tuning.RARE_CURVE_ROWS * curves):
        return False
    sample = columns.labels[:: rows // SAMPLE_ROWS | 1]
    if np.count_nonzero(sample) > 4 * tuning.RARE_SHARE * len(sample):  # common positives need no full count
        return False
    return 0 < int(np.count_nonzero(columns.labels)) <= tuning.RARE_SHARE * rows


def areas_of_rare_positives(columns: Columns, offsets: Array) -> tuple[Areas, Array]:
    """The areas and the class totals of each segment of the rows."""
    curves = len(offsets) - 1
    positive_rows = _flagged_rows(columns.labels, curves)
    positives = cut_runs(rank_segments(columns.take(positive_rows), positive_rows.searchsorted(offsets)))
    levels, tp, _, _ = count(positives)
    owners = positives.owners.repeat(positives.distinct)
    level_offsets = owners.searchsorted(np.arange(curves + 1))
    rows_in_slots = _rows_in_slots(columns, offsets, levels, level_offsets)

    earlier_curves = positives.totals[:, 0].cumsum() - positives.totals[:, 0]
    positives_in_slots = np.zeros_like(rows_in_slots)
    tied_slots = 2 * np.arange(len(levels)) + 1 + owners
    positives_in_slots[tied_slots] = np.diff(tp + earlier_curves[owners], prepend=0)

    # Each slot becomes one tied score: a key for its negatives and one for its positives, weighing as many.
    weights = np.stack([rows_in_slots - positives_in_slots, positives_in_slots], axis=1).reshape(-1)
    first_keys = 2 * (2 * level_offsets + np.arange(curves + 1))
    edges = first_keys.repeat(2)[1:]  # no key is past a sign boundary
    blocks = cut_runs(Runs(np.arange(len(weights), dtype=np.uint32), edges, SLOT_SCALE, weights))
    return areas_of_blocks(blocks), blocks.totals


def _flagged_rows(flags: Array, curves: int) -> Array:
    """`np.flatnonzero`. One curve has the threads to itself, while a batch of them shares them with others."""
    tasks = threads.slices(len(flags)) if curves == 1 else [slice(0, len(flags))]
    return np.concatenate(threads.run(lambda rows: rows.start + np.flatnonzero(flags[rows]), tasks))


def _grid_over(columns: Columns, levels: Array, buckets: int) -> Grid:
    """A good model's positives lie beyond a sample of the rows. In one end bucket, they would take a search per row."""
    samples = [scores[:: 2 * len(scores) // SAMPLE_ROWS | 1] for scores in (columns.scores, levels)]
    return lay_grid(columns._replace(scores=np.concatenate(samples)), buckets)


def _rows_in_slots(columns: Columns, offsets: Array, levels: Array, level_offsets: Array) -> Array:
    scale = columns.scale
    bits = columns.scores.view(scale.word)
    curves = len(offsets) - 1
    buckets = min(BUCKETS_PER_LEVEL * len(levels), len(bits) // ROWS_PER_BUCKET) // curves
    grid = _grid_over(columns, levels, min(max(buckets, 64), MOST_BUCKETS))

    def count_segments(segments: Array) -> Array:
        slots = np.zeros(2 * len(levels) + curves, np.int64)
        scratch = np.empty((2, STRIP), scale.word)
        entries = np.empty(grid.buckets, np.uint32)
        ordered = np.empty(len(levels) + NEAR + 1, scale.word)
        level_bits = levels.view(scale.word)
        count_into_slots(
            bits, segments, level_bits, level_offsets, scale.encoding, grid.bounds, scratch, entries, ordered, slots
        )
        return slots

    if curves > 1:
        return count_segments(offsets)
    tasks = [np.array([rows.start, rows.stop]) for rows in threads.slices(len(bits))]
    return np.sum(threads.run(count_segments, tasks), axis=0)
