"""The benchmark's rows: 30% positives, int8 labels, scores sigmoid(N(0, 1) + 1.2 y - 1)."""

import functools

import numpy as np

MILLION = 1_000_000
SCALE = 1.0  # set by --scale


def scaled(size):
    return max(round(size * SCALE), 2)


def draw(size, dtype=np.float32, prevalence=0.3, seed=0, separation=1.2):
    rng = np.random.default_rng(seed)
    labels = (rng.random(size) < prevalence).astype(np.int8)
    return labels, score(labels, rng, separation).astype(dtype)


def score(labels, rng, separation=1.2):
    return 1 / (1 + np.exp(1 - separation * labels - rng.normal(size=labels.shape)))


def multilabel(size, width):
    """Matrices of labels and scores, with 0.5% positives and at least one for each label."""
    labels, scores = draw((size, width), prevalence=0.005)
    labels[0] = 1
    return labels, scores


def multiclass(size, width):
    """Classes of equal size, and float32 probabilities: a softmax of N(0, 1) with 2.5 added for the true class."""
    rng = np.random.default_rng(0)
    classes = rng.permutation(size) % width
    scores = rng.standard_normal((size, width), np.float32)
    scores[np.arange(size), classes] += 2.5
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    return classes, scores


rows = functools.lru_cache(2)(draw)
