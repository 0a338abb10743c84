"""The pieces of a curve that metrics see. Each array has an entry per point, step or stretch."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.scores import Scale
from fastmetrics.engine.arithmetic import share
from fastmetrics.typing import Array


class Cells(NamedTuple):
    """2x2 tables, in float64."""

    tp: Any
    fp: Any
    tn: Any
    fn: Any

    @classmethod
    def of(cls, tp: Any, fp: Any, tn: Any, fn: Any) -> "Cells":
        """From numbers or arrays of any type."""
        return cls(np.asarray(tp, float), np.asarray(fp, float), np.asarray(tn, float), np.asarray(fn, float))

    @classmethod
    def between(cls, called: Array, rest: Array) -> "Cells":
        """From the class totals on either side of a threshold, with positives and negatives along the last axis."""
        return cls.of(called[..., 0], called[..., 1], rest[..., 1], rest[..., 0])

    @classmethod
    def at_ends(cls, totals: Array) -> tuple["Cells", "Cells"]:
        """With no row called, and with all."""
        nothing = np.zeros_like(totals)
        return cls.between(nothing, totals), cls.between(totals, nothing)

    def take(self, chosen: Any) -> "Cells":
        return Cells(self.tp[chosen], self.fp[chosen], self.tn[chosen], self.fn[chosen])

    @property
    def positives(self) -> Any:
        return self.tp + self.fn

    @property
    def negatives(self) -> Any:
        return self.fp + self.tn

    @property
    def called(self) -> Any:
        return self.tp + self.fp

    @property
    def rows(self) -> Any:
        return self.tp + self.fp + self.tn + self.fn

    @property
    def tpr(self) -> Any:
        return share(self.tp, self.positives)

    @property
    def fnr(self) -> Any:
        return share(self.fn, self.positives)

    @property
    def fpr(self) -> Any:
        return share(self.fp, self.negatives)

    @property
    def tnr(self) -> Any:
        return share(self.tn, self.negatives)

    @property
    def ppv(self) -> Any:
        return share(self.tp, self.called)


class Points(NamedTuple):
    """Thresholds with their tables, by curve and then strictest first."""

    owners: Array
    """The curve of each point, numbered from 0."""
    thresholds: Array
    cells: Cells

    def take(self, chosen: Any) -> "Points":
        return Points(self.owners[chosen], self.thresholds[chosen], self.cells.take(chosen))

    def first_of_each(self) -> "Points":
        """The strictest point of each curve that has any."""
        return self.take(owner_starts(self.owners))


def join_points(parts: Sequence[Points]) -> Points:
    if len(parts) == 1:
        return parts[0]
    owners, thresholds, cells = zip(*parts)
    return Points(np.concatenate(owners), np.concatenate(thresholds), Cells(*map(np.concatenate, zip(*cells))))


def owner_starts(owners: Array) -> Array:
    """Where each curve's entries start."""
    is_first = np.ones(len(owners), bool)
    is_first[1:] = owners[1:] != owners[:-1]
    return np.flatnonzero(is_first)


class Stretches(NamedTuple):
    """Runs of steps, known only by the tables at their ends. They let a route skip what cannot matter."""

    owners: Array
    start: Cells
    end: Cells


class Steps:
    """What happens as the threshold passes each distinct score. Only what is read is computed.

    A subclass gives `owners`, `scores`, `before` and `after`. In a resample, a step may hold no rows.
    """

    scale: Scale
    owners: Array
    """The curve of each step, numbered from 0."""

    @functools.cached_property
    def scores(self) -> Array:
        raise NotImplementedError

    @functools.cached_property
    def before(self) -> Cells:
        """The table when only stricter scores are called positive."""
        raise NotImplementedError

    @functools.cached_property
    def after(self) -> Cells:
        """The table when this score is called positive too."""
        raise NotImplementedError

    @functools.cached_property
    def positives(self) -> Array:
        """The positive rows, or their weight, at this score."""
        return self.after.tp - self.before.tp

    @functools.cached_property
    def negatives(self) -> Array:
        return self.after.fp - self.before.fp

    @functools.cached_property
    def probabilities(self) -> Array:
        return self.scale.probabilities(self.scores)

    def points(self) -> Points:
        return Points(self.owners, self.scores, self.after)
