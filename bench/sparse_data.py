"""A sparse matrix like that of a single-cell study."""

import numpy as np
from scipy import sparse

FILLED = 0.08
CLASSES = 20


def expression(rows, width, layout):
    """Each row's class, and float32 values that are log counts per row total, in about 8% of the cells."""
    rng = np.random.default_rng(0)
    cells = rng.geometric(FILLED, int(rows * width * FILLED)).cumsum() - 1
    cells = cells[cells < rows * width]
    row_of_cell, column_of_cell = np.divmod(cells, width)
    depths = rng.lognormal(0, 0.4, rows)
    values = np.log1p(rng.geometric(0.5, len(cells)) / depths[row_of_cell]).astype(np.float32)
    matrix = sparse.csr_matrix((values, (row_of_cell, column_of_cell)), shape=(rows, width))
    return rng.integers(CLASSES, size=rows), matrix.asformat(layout)
