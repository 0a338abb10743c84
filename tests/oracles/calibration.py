"""The calibration metrics of (label, probability, weight) rows, slowly. Probabilities lie strictly between 0 and 1."""

from collections import Counter
from fractions import Fraction

import numpy as np
from scipy.optimize import brentq, linprog
from scipy.special import expit, logit

KNOT_SHARES = [(0.05, 0.275, 0.5, 0.725, 0.95), (0.05, 0.35, 0.65, 0.95), (0.1, 0.5, 0.9)]


def arrays(rows):
    return np.array(rows, float).T


def oe_ratio(rows):
    y, p, w = arrays(rows)
    return (w @ y) / (w @ p)


def scaled_brier(rows):
    y, p, w = arrays(rows)
    return 1 - (w @ (y - p) ** 2) / (w @ (y - np.average(y, weights=w)) ** 2)


def intercept(rows):
    y, p, w = arrays(rows)
    return brentq(lambda shift: w @ (y - expit(shift + logit(p))), -800, 800, xtol=1e-14)


def regression(design, y, w):
    """`None` if the columns are dependent, or if a linear program finds a direction that separates the classes."""
    if np.linalg.matrix_rank(design, tol=1e-9) < design.shape[1]:
        return None
    signed = np.linalg.qr(design).Q * (2 * y - 1)[:, None]
    if linprog(-signed.sum(axis=0), -signed, np.zeros(len(y)), bounds=(-1, 1)).fun < -1e-7:
        return None
    coefficients = np.zeros(design.shape[1])
    for _ in range(200):
        rates = expit(design @ coefficients)
        coefficients += np.linalg.solve(design.T * (w * rates * (1 - rates)) @ design, design.T @ (w * (y - rates))) / 2
    return coefficients


def slope(rows):
    y, p, w = arrays(rows)
    coefficients = regression(np.c_[np.ones(len(p)), logit(p)], y, w)
    return None if coefficients is None else coefficients[1]


def quantiles(rows, shares):
    """The mean logit in a window one row wide, which without weights is NumPy's quantile."""
    _, p, w = arrays(sorted(rows, key=lambda row: row[1]))
    merged = Counter()
    for label, score, weight in rows:
        merged[label, score] += weight
    one_row = 1 if all(isinstance(weight, int) for _, _, weight in rows) else float(min(merged.values()))
    starts = np.array(shares)[:, None] * (w.sum() - one_row)
    inside = np.minimum(w.cumsum(), starts + one_row) - np.maximum(w.cumsum() - w, starts)
    return inside.clip(0) @ logit(p) / one_row


def natural_spline(x, knots):
    """The basis of Hastie, Tibshirani and Friedman."""
    cubes = [((x - knot).clip(0) ** 3 - (x - knots[-1]).clip(0) ** 3) / (knots[-1] - knot) for knot in knots[:-1]]
    return np.column_stack([np.ones(len(x)), x, *(cube - cubes[-1] for cube in cubes[:-1])])


def ici(rows):
    y, p, w = arrays(rows)
    if len(set(p)) == 1:
        return abs(np.average(y, weights=w) - p[0])
    knot_sets = [quantiles(rows, shares) for shares in KNOT_SHARES]
    designs = [natural_spline(logit(p), knots) for knots in knot_sets if np.diff(knots).min() > 1e-9]
    for design in [*designs, np.c_[np.ones(len(p)), logit(p)]]:
        coefficients = regression(design, y, w)
        if coefficients is not None:
            return np.average(abs(expit(design @ coefficients) - p), weights=w)
    return None


def ece(rows, bins=10, strategy="quantile"):
    bins = int(bins)
    at_score = Counter()
    for _, score, weight in rows:
        at_score[score] += weight
    total = sum(at_score.values())
    are_whole = all(weight % 1 == 0 for weight in at_score.values())

    def is_past(score, edge):
        if strategy == "uniform":
            return score > edge / bins
        below = sum(weight for other, weight in at_score.items() if other < score)
        return below > Fraction(edge, bins) * (total - 1) if are_whole else below >= Fraction(edge, bins) * total

    excess = Counter()
    for label, score, weight in rows:
        excess[sum(is_past(score, edge) for edge in range(1, bins))] += weight * (label - Fraction(score))
    return sum(map(abs, excess.values())) / total
