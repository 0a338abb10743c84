"""The stress test's oracle: one `np.unique`, and sums that are exact. Undefined values are NaN.

`test_stress_slice.py` holds it against the slow oracles, which take every pair of rows.
"""

import math
from typing import Any, NamedTuple

import numpy as np


class Claim(NamedTuple):
    """What a route gave, and what the oracle expects."""

    what: str
    found: Any
    expected: Any
    tolerance: float | None = None
    """By default, that of rounding. With 0, Python's numbers are compared, so that long integers keep every digit."""


def exactly(what, found, expected):
    return Claim(what, found, expected, tolerance=0)


def divided(top, bottom):
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.divide(top, bottom)


class Curve:
    """`tp` and `fp` start with calling no row, and then have an entry for each of the `thresholds`."""

    def __init__(self, rows):
        self.direction = rows.direction
        counted = rows.take(rows.masses > 0)
        self.thresholds, self.step_of_row = np.unique(counted.scores, return_inverse=True)
        if rows.direction == "higher":
            self.thresholds = self.thresholds[::-1]
            self.step_of_row = len(self.thresholds) - 1 - self.step_of_row
        is_positive = counted.labels == 1
        self.positives_at = np.bincount(self.step_of_row, counted.masses * is_positive)
        self.negatives_at = np.bincount(self.step_of_row, counted.masses * ~is_positive)
        self.tp = np.append(0.0, self.positives_at.cumsum())
        self.fp = np.append(0.0, self.negatives_at.cumsum())
        self.positives = self.tp[-1]
        self.negatives = self.fp[-1]
        self.rows = self.positives + self.negatives
        self.has_both_classes = self.positives > 0 and self.negatives > 0

    @property
    def recall(self):
        return divided(self.tp, self.positives)

    @property
    def fpr(self):
        return divided(self.fp, self.negatives)

    @property
    def precision(self):
        return divided(self.tp, self.tp + self.fp)

    @property
    def f1(self):
        return divided(2 * self.tp, self.tp + self.fp + self.positives)

    @property
    def youden(self):
        """With one division, so that equal values are equal floats."""
        return divided(self.tp * self.negatives - self.fp * self.positives, self.positives * self.negatives)

    @property
    def accuracy(self):
        return divided(self.tp + self.negatives - self.fp, self.rows)

    def point_at(self, threshold):
        level = self.thresholds.dtype.type(threshold)
        is_called = self.thresholds >= level if self.direction == "higher" else self.thresholds <= level
        return np.count_nonzero(is_called)

    def cells_at(self, threshold):
        point = self.point_at(threshold)
        tp = self.tp[point]
        fp = self.fp[point]
        return [tp, fp, self.negatives - fp, self.positives - tp]

    def best_threshold(self, values):
        """The strictest of the observed scores that are best."""
        return self.thresholds[np.argmax(values[1:])]

    def value(self, spelling, threshold=None):
        if spelling in AT_A_THRESHOLD:
            return getattr(self, spelling)[self.point_at(threshold)]
        if not self.has_both_classes:
            return WITH_ONE_CLASS[spelling](self) if spelling in WITH_ONE_CLASS else math.nan
        return OVER_THRESHOLDS[spelling](self)


def roc_auc(curve):
    doubled_wins = curve.negatives_at @ (curve.tp[:-1] + curve.tp[1:])
    return doubled_wins / (2 * curve.positives * curve.negatives)


def average_precision(curve):
    return divided(math.fsum(curve.positives_at * curve.precision[1:]), curve.positives)


def eer(curve):
    return np.interp(1, curve.fpr + curve.recall, curve.fpr)


def partial_auc(curve, limit):
    fpr = curve.fpr
    recall = curve.recall
    widths = np.diff(np.minimum(fpr, limit))
    slopes = np.divide(np.diff(recall), np.diff(fpr), out=np.zeros(len(widths)), where=widths > 0)
    area = math.fsum(widths * (recall[:-1] + slopes * widths / 2))
    of_guessing = limit**2 / 2
    return (1 + (area - of_guessing) / (limit - of_guessing)) / 2


def positives_in_top(curve, rows):
    return np.interp(rows, curve.tp + curve.fp, curve.tp)


def precision_at(curve, k):
    return divided(positives_in_top(curve, k), min(k, curve.rows))


def recall_in_top(curve, share):
    return divided(positives_in_top(curve, share * curve.rows), curve.positives)


def least_cost(curve, of_a_miss):
    return divided((curve.fp + of_a_miss * (curve.positives - curve.tp)).min(), curve.rows)


AREAS = ["roc_auc", "average_precision"]
AT_A_THRESHOLD = ["recall", "fpr", "precision", "f1", "youden", "accuracy"]
OPERATING_POINTS = {
    "ks": lambda curve: abs(curve.youden).max(),
    "eer": eer,
    "f1@best": lambda curve: np.nanmax(curve.f1),
    "youden@best": lambda curve: curve.youden.max(),
    "cost:fp=1,fn=5@best": lambda curve: least_cost(curve, of_a_miss=5),
    "recall@fpr=0.25": lambda curve: curve.recall[curve.fpr <= 0.25].max(),
    "recall@fpr=0.0078125": lambda curve: curve.recall[curve.fpr <= 0.0078125].max(),
    "fpr@recall=0.875": lambda curve: curve.fpr[curve.recall >= 0.875].min(),
    "precision@recall=0.5": lambda curve: curve.precision[curve.recall >= 0.5].max(),
    "recall@precision=0.75": lambda curve: curve.recall[curve.precision >= 0.75].max(initial=0),
    "precision@k=3": lambda curve: precision_at(curve, 3),
    "precision@k=100": lambda curve: precision_at(curve, 100),
    "recall@top=0.125": lambda curve: recall_in_top(curve, 0.125),
    "roc_auc@fpr=0.25": lambda curve: partial_auc(curve, 0.25),
}
OVER_THRESHOLDS = {"roc_auc": roc_auc, "average_precision": average_precision, **OPERATING_POINTS}
SPELLINGS = [*OVER_THRESHOLDS, *AT_A_THRESHOLD]

AT_THE_TOP = ["precision@k=3", "precision@k=100", "recall@top=0.125"]
WITH_ONE_CLASS = {
    **{name: OVER_THRESHOLDS[name] for name in ["average_precision", "f1@best", "cost:fp=1,fn=5@best", *AT_THE_TOP]},
    **dict.fromkeys(["precision@recall=0.5", "recall@precision=0.75"], lambda curve: curve.recall[-1]),
}
"""These need no negatives. The last two are then 1, and they are undefined without positives."""


def mean_over(curves, weights, spelling, threshold=None):
    """Undefined values are left out, and so are curves of one class if the metric ranges over thresholds."""
    values = np.array([curve.value(spelling, threshold) for curve in curves])
    is_used = ~np.isnan(values)
    if spelling not in AT_A_THRESHOLD + AT_THE_TOP:
        is_used &= [curve.has_both_classes for curve in curves]
    weights = np.asarray(weights, float)[is_used]
    return divided(math.fsum(weights * values[is_used]), weights.sum())


def deviations(rows):
    """Each row's part in the error of the AUC: its placement value less the AUC, times its share of its class."""
    curve = Curve(rows)
    negatives_behind = 1 - (curve.fpr[:-1] + curve.fpr[1:]) / 2
    positives_ahead = (curve.recall[:-1] + curve.recall[1:]) / 2
    is_positive = rows.labels == 1
    placements = np.where(is_positive, negatives_behind[curve.step_of_row], positives_ahead[curve.step_of_row])
    shares = rows.masses / np.where(is_positive, curve.positives, curve.negatives)
    return shares * (placements - roc_auc(curve))


def delong_variance(rows, clusters=None, other_scores=None):
    """Obuchowski's variance of the AUC, or of its lead over that of other scores."""
    people = np.arange(len(rows.labels))
    if rows.frequency is not None:
        people = people.repeat(rows.frequency)
    people = people[rows.masses[people] > 0]
    units = np.arange(len(people)) if clusters is None else np.unique(clusters[people], return_inverse=True)[1]

    def of_people(scores):
        return deviations(rows._replace(scores=scores, frequency=None).take(people))

    parts = of_people(rows.scores)
    if other_scores is not None:
        parts = parts - of_people(other_scores)

    variance = 0.0
    sums_by_class = []
    for label in (0, 1):
        is_member = rows.labels[people] == label
        sums = np.bincount(units, parts * is_member)
        holders = len(np.unique(units[is_member]))
        variance += holders / (holders - 1) * (sums @ sums)
        sums_by_class.append(sums)
    n_units = units.max() + 1
    return variance + 2 * n_units / (n_units - 1) * np.dot(*sums_by_class)
