"""The benchmark's rows: 30% positives, int8 labels, scores sigmoid(N(0, 1) + 1.2 y - 1)."""

import functools

import numpy as np

MILLION = 1_000_000


def draw(size, dtype=np.float32, prevalence=0.3, seed=0):
    rng = np.random.default_rng(seed)
    labels = (rng.random(size) < prevalence).astype(np.int8)
    return labels, score(labels, rng).astype(dtype)


def score(labels, rng):
    return 1 / (1 + np.exp(1 - 1.2 * labels - rng.normal(size=len(labels))))


rows = functools.lru_cache(2)(draw)
