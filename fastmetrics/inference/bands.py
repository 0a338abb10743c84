"""Pointwise bands of the ROC and precision-recall curves, from the counts alone.

A point of either curve has two independent errors. One class places the threshold, and the other is counted there.
Each error is that of a proportion, as in Wilson's interval. The band is the range of the curve over all pairs of
errors whose squares, in standard errors, sum to z². That needs no slope, so it holds at ties and at the ends too.
"""

from typing import NamedTuple

import numpy as np

from fastmetrics.engine.arithmetic import share
from fastmetrics.engine.values import Counts
from fastmetrics.errors import InputError
from fastmetrics.inference.estimates import critical_value
from fastmetrics.inference.guarantees import check_counted
from fastmetrics.inference.score_intervals import Ends, wilson_end
from fastmetrics.typing import Array

ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)[:, None]
UNSEEN_ROWS = 4
"""A tie that holds a whole class in the sample need not in the population, so this many count as outside it."""


def roc_band(counts: Counts, fpr: Array, level: float) -> Ends:
    """Of the sensitivity at each false positive rate. A tie is a straight line, as in the curve."""
    positives, negatives = _class_totals(counts)
    placing, counting = _errors(level)
    own = _Crossing.of(counts.fp, fpr * negatives)
    spread = np.sqrt(fpr * (1 - fpr) * negatives * own.variance_kept(counts.fp))
    moved = _Crossing.of(counts.fp, fpr * negatives + placing * spread)
    tp = moved.reached(counts.tp)
    worth = 1 / moved.variance_kept(counts.tp)
    sensitivity = wilson_end(worth * tp, worth * (positives - tp), counting)
    return sensitivity.min(axis=0), sensitivity.max(axis=0)


def precision_band(counts: Counts, recall: Array, level: float) -> Ends:
    """Of the precision at the strictest threshold that reaches each recall, as in the curve's steps."""
    positives, _ = _class_totals(counts)
    placing, counting = _errors(level)
    needed = recall * positives + placing * np.sqrt(recall * (1 - recall) * positives)
    step = _Crossing.of(counts.tp, needed).step
    tp = counts.tp[step]
    reached = np.maximum(wilson_end(tp, positives - tp, -placing), recall)  # a tie overshoots the recall
    # False positives against all positives, since that ratio does not depend on where the positives lie.
    false_share = wilson_end(counts.fp[step], positives, counting)
    found = reached * (1 - false_share)
    precision = found / (found + false_share)
    return precision.min(axis=0), precision.max(axis=0)


def _class_totals(counts: Counts) -> list[int]:
    check_counted(counts, "A band")
    if not counts.totals.all():
        raise InputError("A band needs rows of both classes, and this curve has one; check the labels.")
    return [int(total) for total in counts.totals]


def _errors(level: float) -> tuple[Array, Array]:
    z = critical_value(level)
    return z * np.cos(ANGLES), z * np.sin(ANGLES)


class _Crossing(NamedTuple):
    """Where a class's count reaches some numbers: in which step of the curve, and how far through it."""

    step: Array
    through: Array

    @classmethod
    def of(cls, called: Array, wanted: Array) -> "_Crossing":
        """Beyond the class's range lie the ends of the curve, whatever the other class does there."""
        whole = np.ceil(wanted).astype(np.int64)  # a float would make the search copy the curve
        step = np.minimum(called.searchsorted(whole), len(called) - 1)
        before, size = cls(step, wanted).around(called)
        through = np.where(wanted > called[-1], 1, np.clip(share(wanted - before, size), 0, 1))
        return cls(step, through)

    def around(self, called: Array) -> tuple[Array, Array]:
        """A class's rows before the step, and in it."""
        before = np.where(self.step > 0, called[self.step - 1], 0)
        return before, called[self.step] - before

    def reached(self, called: Array) -> Array:
        before, size = self.around(called)
        return before + self.through * size

    def variance_kept(self, called: Array) -> Array:
        """Of a binomial count's. Tied rows enter pro rata, which varies less than calling some of them at random."""
        _, size = self.around(called)
        reached = self.reached(called)
        spared = self.through * (1 - self.through) * np.maximum(size - UNSEEN_ROWS, 0)
        return np.maximum(1 - share(spared, reached * (1 - reached / called[-1])), 1 / called[-1])
