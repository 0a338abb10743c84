"""An interval for any monotone metric of a 2x2 table, by propagating imprecision (Newcombe, 2011).

Sensitivity, specificity and prevalence are independent, and together fix the table. Each moves to the end of a Wilson
interval at a z of its own, and the squares of the three sum to that of the level. The ends are the worst and the best
value on that sphere, which a grid finds and finer grids refine.
"""

import numpy as np

from fastmetrics.inference.score_intervals import Ends, wilson_end
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.samples.steps import Cells
from fastmetrics.typing import Array

SPACING = np.pi / 8
# The turn shares z between sensitivity and specificity. The tilt gives some to the prevalence, which may go either way.
COARSE_GRID = np.mgrid[0:5, -3:4].reshape(2, -1, 1) * SPACING
NEIGHBOURS = np.mgrid[-1:2, -1:2].reshape(2, -1, 1)
REFINEMENTS = 7
TABLES_AT_ONCE = 1024  # so that the grids stay in the cache


def propagated(metric: CellMetric, cells: Cells, z: float) -> Ends:
    tables = Cells(*(np.ravel(cell) for cell in cells))
    ends = np.empty((2, len(tables.tp)))
    for start in range(0, len(tables.tp), TABLES_AT_ONCE):
        batch = slice(start, start + TABLES_AT_ONCE)
        ends[0, batch] = _furthest(metric, tables.take(batch), z, side=-1)
        ends[1, batch] = _furthest(metric, tables.take(batch), z, side=1)
    low, high = ends.reshape(2, *np.shape(cells.tp))
    return low, high


def _furthest(metric: CellMetric, cells: Cells, z: float, side: int) -> Array:
    """The lowest value on the sphere if `side` is -1, and the highest if it is 1."""
    each_table = np.arange(len(cells.tp))
    angles = np.broadcast_to(COARSE_GRID, (*COARSE_GRID.shape[:2], len(each_table)))
    for refinement in range(1, REFINEMENTS + 2):
        values = metric.of_cells(_moved(cells, side * metric.sign * z, *angles))
        best = np.argmax(side * values, axis=0)
        angles = angles[:, best, each_table][:, None] + NEIGHBOURS * SPACING / 2**refinement
    return np.asarray(values[best, each_table])


def _moved(cells: Cells, z: float, turn: Array, tilt: Array) -> Cells:
    """The shares of the four cells at a point of the sphere. A positive `z` makes the calls more accurate."""
    for_accuracy = z * np.cos(tilt)
    sensitivity = wilson_end(cells.tp, cells.fn, for_accuracy * np.cos(turn))
    specificity = wilson_end(cells.tn, cells.fp, for_accuracy * np.sin(turn))
    prevalence = wilson_end(cells.positives, cells.negatives, z * np.sin(tilt))
    return Cells(
        tp=prevalence * sensitivity,
        fp=(1 - prevalence) * (1 - specificity),
        tn=(1 - prevalence) * specificity,
        fn=prevalence * (1 - sensitivity),
    )
