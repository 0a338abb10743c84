"""The ROC area of some ten thousands of float32 scores, from a table of the smaller class in place of a sort."""

import numpy as np

from fastmetrics import tuning
from fastmetrics.data.scores import Scale
from fastmetrics.engine.areas import roc_area_of_pairs
from fastmetrics.kernels import pair_table
from fastmetrics.kernels.compiler import Array
from fastmetrics.kernels.lanes import WORDS

FLOAT32 = np.dtype(np.float32)
SPARE_BUCKETS = 1 << 14  # for the powers of two that hold few rows, such as the logits near 0
ROWS_PER_BUCKET = 4  # at the least, since each is cleared and swept


def fits_a_table(scores: Array) -> bool:
    return tuning.TABLE_ROWS <= len(scores) < tuning.MOST_TABLE_ROWS and scores.dtype == FLOAT32


def roc_area_from_table(labels: Array, scores: Array, scale: Scale) -> tuple[float, int, int] | None:
    """The ROC area, the positives and the negatives of unweighted rows; `None` for ties, clusters or a NaN."""
    rows = len(scores)
    buckets = rows // ROWS_PER_BUCKET + SPARE_BUCKETS
    parted = np.empty(rows, np.uint32)
    scratch = np.empty(pair_table.TABLE + WORDS * buckets, np.uint32)
    positives, misordered = pair_table.misordered_pairs(scores.view(np.uint32), labels, scale.encoding, parted, scratch)
    return None if misordered == pair_table.GAVE_UP else roc_area_of_pairs(positives, misordered, rows)
