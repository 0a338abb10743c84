"""Slow, obvious definitions in exact arithmetic. Rows are (label, score, weight), and higher scores are positive."""

import math
from fractions import Fraction

import numpy as np


def rows_of(labels, scores, weights=None, direction="higher"):
    weights = [1] * len(labels) if weights is None else map(Fraction, np.asarray(weights).tolist())
    sign = 1 if direction == "higher" else -1
    rows = zip(np.asarray(labels).tolist(), np.asarray(scores).tolist(), weights)
    return [(label == 1, sign * score, weight) for label, score, weight in rows if weight]


def cells(rows, threshold):
    def total(actual, called):
        return sum(weight for label, score, weight in rows if label == actual and (score >= threshold) == called)

    return total(True, True), total(False, True), total(False, False), total(True, False)


def curve(rows):
    return [(level, cells(rows, level)) for level in sorted({score for _, score, _ in rows}, reverse=True)]


def share(part, whole):
    return Fraction(part) / whole if whole else Fraction(0)


def ratio(top, bottom):
    return Fraction(top) / bottom if bottom else math.inf if top else math.nan


def metrics(tp, fp, tn, fn):
    n = tp + fp + tn + fn
    sensitivity, specificity, ppv = share(tp, tp + fn), share(tn, tn + fp), share(tp, tp + fp)
    chance = share((tp + fp) * (tp + fn) + (tn + fn) * (tn + fp), n * n)
    covariance = tp * tn - fp * fn
    both = tp + fn and tn + fp
    return {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "ppv": ppv,
        "npv": share(tn, tn + fn),
        "accuracy": share(tp + tn, n),
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "fpr": share(fp, fp + tn),
        "fnr": share(fn, fn + tp),
        "f1": share(2 * ppv * sensitivity, ppv + sensitivity),
        "youden": sensitivity + specificity - 1,
        "mcc": math.copysign(share(covariance**2, (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) ** 0.5, covariance),
        "kappa": share(share(tp + tn, n) - chance, 1 - chance),
        "lr_pos": ratio(sensitivity, 1 - specificity) if both else math.nan,
        "lr_neg": ratio(1 - sensitivity, specificity) if both else math.nan,
        "dor": ratio(tp * tn, fp * fn),
        "lift": share(ppv, share(tp + fn, n)),
        "corner_distance": math.sqrt((1 - sensitivity) ** 2 + (1 - specificity) ** 2),
    }


def roc_auc(rows):
    pairs = [(a, b, u * v) for is_a, a, u in rows if is_a for is_b, b, v in rows if not is_b]
    won = sum(weight * (2 * (a > b) + (a == b)) for a, b, weight in pairs)
    return share(won, 2 * sum(weight for *_, weight in pairs)) if pairs else Fraction(1, 2)


def average_precision(rows):
    positives = [(cells(rows, score), weight) for label, score, weight in rows if label]
    return share(sum(weight * share(tp, tp + fp) for (tp, fp, _, _), weight in positives), sum(w for _, w in positives))


def ks(rows):
    if len({label for label, _, _ in rows}) < 2:
        return 0
    return max(abs(share(tp, tp + fn) - share(fp, fp + tn)) for _, (tp, fp, tn, fn) in curve(rows))


def best(points, name, sign=1, allowed=lambda values: True):
    """The best value on `curve`'s points, and the thresholds that reach it and that no other such beats."""
    scored = [(level, table, metrics(*table)) for level, table in points]
    scored = [(level, table, v[name]) for level, table, v in scored if allowed(v) and v[name] == v[name]]
    if not scored:
        return None, []
    top = sign * max(sign * value for *_, value in scored)
    tied = [(level, table) for level, table, value in scored if value == top]
    return top, [at for at, a in tied if not any(b != a and b[0] >= a[0] and b[1] <= a[1] for _, b in tied)]


def delong(labels, models):
    """The AUCs and their covariance matrix, from every pair of rows."""
    scores, labels = np.array(models, float), np.asarray(labels)
    won = (np.sign(scores[:, labels == 1, None] - scores[:, None, labels == 0]) + 1) / 2
    parts = [np.atleast_2d(np.cov(won.mean(axis))) / won.shape[3 - axis] for axis in (1, 2)]
    return won.mean(axis=(1, 2)), parts[0] + parts[1]
