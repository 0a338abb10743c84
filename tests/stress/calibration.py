"""Stress checks of the losses, and of calibration's sums and fits."""

import math

import numpy as np
from scipy.special import expit

import fastmetrics as fm
from tests.oracles import calibration as oracle_calibration
from tests.oracles.sums import Claim
from tests.stress.inputs import Rows, binary_rows, pick

BINS = 8
FIT_ROWS = (300, 1500)  # fewer nearly separate the classes, and more keep the oracle's linear program too long


def probability_rows(rng, size):
    """Whole weights, and probabilities strictly between 0 and 1, which no loss clips."""
    rows = binary_rows(rng, size)
    probabilities = expit(rng.normal(size=size) * pick(rng, [1, 3]) + rows.labels)
    probabilities = probabilities.round(pick(rng, [1, 3, 17])).clip(1e-6, 1 - 1e-6)
    weights = None if rows.weights is None else np.ceil(rows.weights)
    return rows._replace(scores=probabilities.astype(pick(rng, ["f4", "f8"])), direction="higher", weights=weights)


def quantile_bins(probabilities, masses):
    _, level_of_row = np.unique(probabilities, return_inverse=True)
    at_level = np.bincount(level_of_row, masses)
    below = (at_level.cumsum() - at_level)[level_of_row]
    edges = np.arange(1, BINS) / BINS * (masses.sum() - 1)
    return edges.searchsorted(below)


def expected_sums(rows):
    masses = rows.masses
    is_positive = rows.labels == 1
    probabilities = rows.scores.astype(np.float64)
    excess = is_positive - probabilities

    def mean(values):
        return math.fsum(masses * values) / masses.sum()

    def ece(bin_of_row):
        return abs(np.bincount(bin_of_row, masses * excess)).sum() / masses.sum()

    return {
        "brier": mean(excess**2),
        "log_loss": mean(-np.log(np.where(is_positive, probabilities, 1 - probabilities))),
        "oe_ratio": mean(is_positive) / mean(probabilities),
        "scaled_brier": 1 - mean(excess**2) / (mean(is_positive) * mean(~is_positive)),
        f"ece:bins={BINS}": ece(quantile_bins(probabilities, masses)),
        f"ece:bins={BINS},strategy=uniform": ece((np.arange(1, BINS) / BINS).searchsorted(probabilities)),
    }


def calibration_sums(rng, size):
    rows = probability_rows(rng, size)
    expected = expected_sums(rows)
    together = fm.measure(rows.labels, rows.scores, list(expected), **rows.options)
    twice = rows.take(np.arange(size).repeat(2))
    groups = np.tile([0, 1], size)
    _, grouped = fm.by_group(twice.labels, twice.scores, groups, list(expected), **twice.options).to_pylist()
    for metric, value in expected.items():
        alone = fm.measure(rows.labels, rows.scores, metric, **rows.options)
        yield Claim(metric, [alone, together[metric], grouped[metric]], [value] * 3, tolerance=1e-10)


def calibration_fits(rng, size):
    size = int(np.clip(size, *FIT_ROWS))
    logits = rng.normal(size=size).round(pick(rng, [1, 17]))
    labels = rng.random(size) < expit(rng.uniform(0.3, 1) * logits + rng.uniform(-0.5, 0.5))
    frequency = pick(rng, [None, rng.integers(1, 4, size)])
    rows = Rows(labels, expit(logits).astype(pick(rng, ["f4", "f8"])), "higher", frequency=frequency)
    listed = list(zip(labels.tolist(), rows.scores.tolist(), rows.masses.astype(int).tolist()))

    found = fm.calibration(rows.labels, rows.scores, **rows.options)
    yield Claim("intercept", found.calibration_intercept.estimate, oracle_calibration.intercept(listed), 1e-9)
    yield Claim("slope", found.calibration_slope.estimate, oracle_calibration.slope(listed), 1e-9)
    yield Claim("ici", found.ici, oracle_calibration.ici(listed), 1e-9)
