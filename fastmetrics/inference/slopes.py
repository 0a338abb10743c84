"""The slopes of a formula by finite differences, for all curves at once."""

from collections.abc import Callable

import numpy as np

from fastmetrics.engine.arithmetic import share
from fastmetrics.samples.steps import Cells
from fastmetrics.typing import Array

NUDGE = 2.0**-13
"""Of a figure. Its square is the error of a slope, and rounding divided by it is the noise."""
CLASS_OF_CELL = [0, 1, 1, 0]


def slopes_of(formula: Callable[[Array], Array], figures: Array, nudges: Array) -> Array:
    """`figures` has a row for each, and `nudges` says how far to move them down and up. 0 where they do not move."""
    lower, upper = figures - nudges[0], figures + nudges[1]

    def with_one_moved(index: int, moved: Array) -> Array:
        trial = figures.copy()
        trial[index] = moved[index]
        return formula(trial)

    with np.errstate(all="ignore"):
        rises = [with_one_moved(index, upper) - with_one_moved(index, lower) for index in range(len(figures))]
        return np.where(upper > lower, np.array(rises) / (upper - lower), 0.0)


def weights_in_cells(row_weights: Array) -> Array:
    """From the weight of a row by curve and class, the same with a row for each cell."""
    return np.asarray(row_weights.T[CLASS_OF_CELL])


def nudges_of_cells(cells: Array, row_weights: Array, is_smooth: bool = True) -> Array:
    """An empty cell moves only up. A formula that may have steps is followed for a standard error either way."""
    one_row = weights_in_cells(row_weights)
    nudges = NUDGE * cells if is_smooth else np.minimum(np.sqrt(cells) * np.sqrt(one_row), cells / 4)
    return np.array([nudges, np.where(cells > 0, nudges, NUDGE * one_row)])


def slopes_in_cells(formula: Callable[[Cells], Array], cells: Array, row_weights: Array) -> Array:
    return slopes_of(lambda moved: formula(Cells(*moved)), cells, nudges_of_cells(cells, row_weights))


def error_of_table(slopes: Array, cells: Array, row_weights: Array) -> Array:
    """A formula's standard error, as if the rows were independent. An empty cell counts as one row."""
    one_row = weights_in_cells(row_weights)
    sums = slopes * np.maximum(cells, one_row)
    of_the_mean = share((slopes * cells).sum(axis=0) ** 2, share(cells, one_row).sum(axis=0))
    return np.asarray(np.sqrt(np.maximum((sums * (slopes * one_row)).sum(axis=0) - of_the_mean, 0)))
