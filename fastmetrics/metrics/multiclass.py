"""The metrics that have a meaning of their own over several classes, which is scikit-learn's.

Each is worked out from a few sums per class against the rest, so any route that serves classes serves these.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastmetrics.engine.arithmetic import share, unit_of
from fastmetrics.samples.sample import Loss, Sample
from fastmetrics.samples.steps import Cells
from fastmetrics.typing import Array


class MulticlassForm(NamedTuple):
    parts: Callable[[Sample], Array]
    """A few rows of sums, with an entry per curve."""
    combine: Callable[[Array], Array]
    """From those rows, with the classes along the last axis, to the value; NaN where it is undefined."""


def _cells(sample: Sample) -> Array:
    return np.array(sample.cells())


def _accuracy(parts: Array) -> Array:
    cells = Cells(*parts)
    return share(cells.tp.sum(axis=-1), cells.positives.sum(axis=-1))


def _balanced_accuracy(parts: Array) -> Array:
    """The mean recall of the classes that have rows."""
    cells = Cells(*parts)
    return share(cells.tpr.sum(axis=-1), np.count_nonzero(cells.positives, axis=-1))


def _scaled_cells(parts: Array) -> Cells:
    return Cells(*(parts * unit_of(parts.sum(axis=0))))


def _covariance(cells: Cells) -> Array:
    """Of the labels and the calls, as indicators of each class, times the square of the rows."""
    return (cells.tp * cells.tn - cells.fp * cells.fn).sum(axis=-1)


def _matthews(parts: Array) -> Array:
    """Gorodkin (2004)."""
    cells = _scaled_cells(parts)
    spread_of_labels = (cells.positives * cells.negatives).sum(axis=-1)
    spread_of_calls = (cells.called * (cells.tn + cells.fn)).sum(axis=-1)
    return np.clip(_or_nan(_covariance(cells), np.sqrt(spread_of_labels * spread_of_calls)), -1, 1)


def _kappa(parts: Array) -> Array:
    cells = _scaled_cells(parts)
    disagreement_by_chance = (cells.called * cells.negatives).sum(axis=-1)
    return _or_nan(_covariance(cells), disagreement_by_chance)


def _or_nan(part: Array, whole: Array) -> Array:
    return np.where(whole > 0, share(part, whole), np.nan)


def summed_loss(loss: Loss, *, halved_for_two: bool = False) -> MulticlassForm:
    """The mean over the rows of a loss that is summed over the classes."""

    def parts(sample: Sample) -> Array:
        return np.array([sample.total_loss(loss), sample.totals()[:, 0]])

    def combine(sums: Array) -> Array:
        lost, rows = sums.sum(axis=-1)
        is_halved = halved_for_two and sums.shape[-1] == 2
        return share(lost, 2 * rows if is_halved else rows)

    return MulticlassForm(parts, combine)


ACCURACY = MulticlassForm(_cells, _accuracy)
BALANCED_ACCURACY = MulticlassForm(_cells, _balanced_accuracy)
MATTHEWS = MulticlassForm(_cells, _matthews)
KAPPA = MulticlassForm(_cells, _kappa)
