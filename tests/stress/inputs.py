"""The stress test's inputs: a few rows rich in extremes, or thousands with the shapes that real scores have."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import expit

MOST_FEW_ROWS = 40
EXTREMES = [0.0, -0.0, 1.0, np.inf, -np.inf, 5e-324, -1e-45, 1 + 2**-52, 1 - 2**-24, 3e38]
DTYPES = ["f4", "f4", "f8", "f8", "i4", "i8", "u8"]
PREVALENCES = [0.002, 0.008, 0.1, 0.3, 0.5, 0.5, 0.9, 0.995]


class Rows(NamedTuple):
    """Labels and scores are vectors, or matrices of one shape. Weights are quarters, so that their sums are exact."""

    labels: np.ndarray
    scores: np.ndarray
    direction: str
    weights: np.ndarray | None = None
    frequency: np.ndarray | None = None

    @property
    def options(self):
        options = {"sample_weight": self.weights, "direction": self.direction, "on_undefined": "nan"}
        if self.frequency is not None:
            options["frequency"] = self.frequency
        return options

    @property
    def masses(self):
        """What each row counts for."""
        masses = np.ones(len(self.labels))
        for factor in (self.weights, self.frequency):
            if factor is not None:
                masses = masses * factor
        return masses

    def take(self, rows):
        arrays = {name: field[rows] for name, field in self._asdict().items() if isinstance(field, np.ndarray)}
        return self._replace(**arrays)

    def column(self, index):
        return self._replace(labels=self.labels[:, index], scores=self.scores[:, index])


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def pick_some(rng, choices, most):
    count = rng.integers(1, most + 1)
    return [choices[index] for index in rng.permutation(len(choices))[:count]]


def log_uniform(rng, low, high):
    return int(np.exp(rng.uniform(np.log(low), np.log(high))))


def any_score(rng, scores):
    return scores.flat[rng.integers(scores.size)].item()


def uniform(rng, logits):
    return rng.random(len(logits))


def plain_logits(rng, logits):
    return logits


def probabilities(rng, logits):
    return expit(logits)


def overconfident(rng, logits):
    return expit(pick(rng, [8, 30, 200]) * logits)


def bimodal(rng, logits):
    spread = pick(rng, [1e-2, 1e-6, 1e-13])
    return np.where(logits > 0, 0.95, 0.05) + spread * rng.normal(size=len(logits))


def heavy_ties(rng, logits):
    levels_per_unit = log_uniform(rng, 1, 2000)
    return np.round(logits * levels_per_unit) / levels_per_unit


def few_long_ties(rng, logits):
    scores = pick(rng, [plain_logits, probabilities])(rng, logits).copy()
    for level in pick_some(rng, [0.0, 1.0, scores[0], scores[-1]], 3):
        scores[rng.random(len(scores)) < rng.uniform(0.02, 0.7)] = level
    return scores


def neighbours(rng, logits):
    """Runs of adjacent floats, far apart from each other, which only the last bits put in order."""
    centres = rng.normal(size=log_uniform(rng, 1, 300))
    step = pick(rng, [2.0**-23, 2.0**-52])
    steps = rng.integers(log_uniform(rng, 2, 5000), size=len(logits))
    return rng.choice(centres, len(logits)) * (1 + step * steps)


def all_magnitudes(rng, logits):
    return logits * 10 ** rng.uniform(-40, 30, len(logits))


def with_outliers(rng, logits):
    scores = expit(logits)
    scores[rng.integers(len(scores), size=5)] = rng.choice(EXTREMES, 5)
    return scores


SHAPES = [
    *(uniform, plain_logits, probabilities, overconfident, bimodal),
    *(heavy_ties, few_long_ties, neighbours, all_magnitudes, with_outliers),
]


def shaped_scores(rng, labels, dtype):
    separation = pick(rng, [0, 1, 1, 4])
    logits = rng.normal(size=len(labels)) + separation * (labels - 0.5)
    scores = pick(rng, SHAPES)(rng, logits)
    if dtype.kind == "f":
        return scores.astype(dtype)
    bits = rng.integers(2, 8 * dtype.itemsize - 1)
    signed = (np.clip(scores / 8, -1, 1) * 2.0**bits).astype(np.int64)
    return signed.astype(dtype)  # in an unsigned type, the negative ones wrap round to its top


def extreme_scores(rng, size, dtype):
    if dtype.kind == "f":
        pool = np.r_[rng.normal(size=6), rng.random(3), rng.choice(EXTREMES, 5)].astype(dtype)
    else:
        limits = np.iinfo(dtype)
        ends = np.array([limits.min, limits.min + 1, limits.max - 1, limits.max, 0, 1, limits.max // 2], dtype)
        pool = np.r_[rng.integers(limits.min, limits.max, 7, dtype), ends]
    levels = rng.permutation(pool)[: rng.integers(1, len(pool) + 1)]
    return rng.choice(levels, size)


def scores_for(rng, labels, dtype):
    share_of_extreme = 0.7 if len(labels) <= MOST_FEW_ROWS else 0.05
    if rng.random() < share_of_extreme:
        return extreme_scores(rng, len(labels), dtype)
    return shaped_scores(rng, labels, dtype)


def binary_rows(rng, size, each_class=1, dtypes=DTYPES):
    """At least `each_class` rows of each class count."""
    size = max(size, 2 * each_class)
    prevalence = pick(rng, PREVALENCES) if size > MOST_FEW_ROWS else pick(rng, [0.1, 0.5, 0.5, 0.9])
    labels = rng.random(size) < prevalence
    sure_rows = rng.choice(size, 2 * each_class, replace=False)
    labels[sure_rows] = np.arange(len(sure_rows)) % 2

    def multiples(chance):
        if rng.random() > chance:
            return None
        counts = rng.integers(4, size=size)
        counts[sure_rows] += 1
        return counts

    weights = multiples(0.3)
    rows = Rows(
        labels=labels.astype(pick(rng, [bool, np.int8, np.int64])),
        scores=scores_for(rng, labels, np.dtype(pick(rng, dtypes))),
        direction=pick(rng, ["higher", "lower"]),
        weights=None if weights is None else weights * pick(rng, [1, 0.25]),
        frequency=multiples(0.15),
    )
    return rows.take(row_order(rng, rows))


def row_order(rng, rows):
    if rng.random() < 0.7:
        return np.arange(len(rows.labels))
    order = np.argsort(pick(rng, [rows.scores, rows.scores, rows.labels]), kind="stable")
    return order[:: pick(rng, [1, -1])]


def with_frequency_as_weight(rows):
    """For the routes that take no `frequency`."""
    if rows.frequency is None:
        return rows
    return rows._replace(weights=rows.masses, frequency=None)


def cut_points(rng, size):
    """The edges of a few batches, some of which may be empty."""
    inner = rng.integers(size + 1, size=rng.integers(5))
    return [0, *sorted(inner.tolist()), size]


def in_chunks(rng, values, kind=None):
    """Arrow chunks that start inside their buffers, and inside a byte of booleans."""
    whole = pa.array(np.concatenate([values[:1], values]))
    whole = (whole if kind is None else whole.cast(kind))[1:]
    edges = cut_points(rng, len(values))
    return pa.chunked_array([whole[start:stop] for start, stop in pairwise(edges)])
