"""Free places for labels among the curves. All lengths are shares of the axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fastmetrics.typing import Array

CELLS = 100
"""Along each axis of the grid that records what is drawn."""
CLEARANCE = 0.015
COST_OF_TEXT = 10
"""Of a cell under text that is covered, where a cell of a curve costs 1."""
COST_OF_DISTANCE = 0.5
"""Less than one cell over the whole axes, so a free place always wins."""


class Canvas:
    def __init__(self, ax: Axes, lines: list[Line2D]) -> None:
        ax.get_xlim()  # which settles limits that follow the data
        self._to_axes = ax.transScale + ax.transLimits
        self._taken = np.zeros((CELLS, CELLS))
        for line in lines:
            self._take_path(self._to_axes.transform(np.asarray(line.get_path().vertices)))

    def take_box(self, centre: Any, size: Any) -> None:
        (left, bottom), (right, top) = _cells(np.add(centre, np.outer([-0.5, 0.5], size)))
        self._taken[left : right + 1, bottom : top + 1] = COST_OF_TEXT

    def place(self, label: Any, size: Array) -> None:
        """Move an annotation as near to its point as it can stand free, or else to where it covers least."""
        point = self._to_axes.transform(label.xy)
        if label.xycoords != "data":  # its height is a share of the axes already
            point[1] = label.xy[1]
        point = np.nan_to_num(point).clip(0, 1)
        span = np.ceil(CELLS * (size + 2 * CLEARANCE)).astype(int).clip(1, CELLS)
        sums = np.pad(self._taken.cumsum(axis=0).cumsum(axis=1), (1, 0))
        columns = sums[span[0] :] - sums[: -span[0]]
        covered = columns[:, span[1] :] - columns[:, : -span[1]]
        centres = (np.moveaxis(np.indices(covered.shape), 0, -1) + span / 2) / CELLS
        gaps = np.maximum(np.abs(centres - point) - size / 2, 0)
        cost = covered + COST_OF_DISTANCE * (
            np.hypot(*np.moveaxis(gaps, -1, 0)) + 0.1 * np.abs(centres - point)[..., 1]
        )
        centre = centres[np.unravel_index(cost.argmin(), cost.shape)]
        label.set_position(tuple(centre))
        self._take_path(np.array([point, centre]))
        self.take_box(centre, size)

    def _take_path(self, points: Array) -> None:
        points = points[np.isfinite(points).all(axis=1)].clip(-1, 2)
        if not len(points):
            return
        along = np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())
        steps = np.linspace(0, along[-1], int(2 * CELLS * along[-1]) + 2)
        dense = np.column_stack([np.interp(steps, along, axis) for axis in points.T])
        across, up = _cells(dense[((dense >= 0) & (dense <= 1)).all(axis=1)]).T
        self._taken[across, up] = np.maximum(self._taken[across, up], 1)


def _cells(points: Array) -> Array:
    return (CELLS * points).astype(int).clip(0, CELLS - 1)
