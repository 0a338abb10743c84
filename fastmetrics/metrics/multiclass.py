"""The metrics that have a meaning of their own over several classes, which is scikit-learn's.

Each is a formula of a few sums over the classes, each against the rest, so any route that serves classes serves these.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.engine.arithmetic import entropy_term, share, unit_of
from fastmetrics.samples.sample import Loss, Sample
from fastmetrics.samples.steps import Cells
from fastmetrics.typing import Array


class MulticlassForm(NamedTuple):
    """The classes lie along the last axis."""

    parts: Callable[[Sample], Array]
    """A few rows of sums over the rows of each class's curve. The value is free of their scale."""
    terms: Callable[[Array], Any]
    """From those, what each class adds to each of a few sums."""
    formula: Callable[..., Any]
    """Of those sums; NaN where it is undefined."""
    conventional: float = 0.0
    bounds: tuple[float, float] = (-np.inf, np.inf)
    """Which rounding could cross."""

    def combine(self, parts: Array) -> Array:
        return np.asarray(np.clip(self.formula(*self.sums(parts * unit_of_parts(parts))), *self.bounds))

    def sums(self, parts: Array) -> Array:
        return np.asarray(self.terms(parts), float).sum(axis=-1)


def unit_of_parts(parts: Array) -> Array:
    """It keeps products of weights in range."""
    return np.asarray(unit_of(parts.max(axis=(0, -1), keepdims=True)))


def _of_cells(terms: Callable[[Cells], Any], formula: Callable[..., Any], **rest: Any) -> MulticlassForm:
    return MulticlassForm(lambda sample: np.array(sample.cells()), lambda parts: terms(Cells(*parts)), formula, **rest)


def _or_nan(part: Array, whole: Array) -> Array:
    return np.where(whole > 0, share(part, whole), np.nan)


def _matthews_terms(cells: Cells) -> tuple[Array, ...]:
    tp, fp, tn, fn = cells
    return tp * tn, fp * fn, cells.positives * cells.negatives, cells.called * (tn + fn)


def _matthews(agreeing: Array, disagreeing: Array, spread_of_labels: Array, spread_of_calls: Array) -> Array:
    """Gorodkin (2004)."""
    return _or_nan(agreeing - disagreeing, np.sqrt(spread_of_labels * spread_of_calls))


def _kappa_terms(cells: Cells) -> tuple[Array, ...]:
    return cells.tp * cells.tn, cells.fp * cells.fn, cells.called * cells.negatives


def _kappa(agreeing: Array, disagreeing: Array, disagreement_by_chance: Array) -> Array:
    return _or_nan(agreeing - disagreeing, disagreement_by_chance)


ACCURACY = _of_cells(lambda cells: (cells.tp, cells.positives), share)
BALANCED_ACCURACY = _of_cells(lambda cells: (cells.tpr, cells.positives > 0), share)
"""The mean recall of the classes that have rows."""
MATTHEWS = _of_cells(_matthews_terms, _matthews, bounds=(-1, 1))
KAPPA = _of_cells(_kappa_terms, _kappa)


def summed_loss(loss: Loss, *, halved_for_two: bool = False) -> MulticlassForm:
    """The mean over the rows of a loss that is summed over the classes."""

    def terms(parts: Array) -> tuple[Array, Array]:
        lost, rows = parts
        return lost, 2 * rows if halved_for_two and parts.shape[-1] == 2 else rows

    return MulticlassForm(lambda sample: np.array([sample.total_loss(loss), sample.totals()[:, 0]]), terms, share)


def loss_over_entropy(loss: Loss) -> MulticlassForm:
    """The same, over the log loss of always answering the classes' shares."""
    return MulticlassForm(
        lambda sample: np.array([sample.total_loss(loss), *sample.totals().T]),
        lambda parts: (parts[0], entropy_term(parts[1], parts[2])),
        _or_nan,
        conventional=np.nan,
    )


# Classes in an order, where a mistake counts by a power of its distance


def distances_from(rows_by_class: Array, power: int) -> Array:
    """For each class, the sum over these rows of their distance from it, to the power of 1 or 2."""

    def from_below(rows: Array) -> Array:
        """A step up adds 1 to each distance d so far, and 2 d + 1 to its square. No term is negative."""
        reached = rows.cumsum(axis=-1)
        linear = _before(reached).cumsum(axis=-1)
        return linear if power == 1 else _before(2 * linear + reached).cumsum(axis=-1)

    return from_below(rows_by_class) + from_below(rows_by_class[..., ::-1])[..., ::-1]


def _before(values: Array) -> Array:
    return np.concatenate([np.zeros_like(values[..., :1]), values[..., :-1]], axis=-1)


def weighted_kappa(actual: Array, called: Array, by_distance: Array, *, power: int) -> Array:
    """From the rows by their class, by their call, and by how far those lie apart."""
    observed = by_distance @ np.arange(by_distance.shape[-1], dtype=float) ** power
    by_chance = (share(actual, actual.sum(axis=-1, keepdims=True)) * distances_from(called, power)).sum(axis=-1)
    return 1 - _or_nan(observed, by_chance)
