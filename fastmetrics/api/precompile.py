"""`warmup`."""

import numpy as np

from fastmetrics import tuning
from fastmetrics.api.accumulators import Accumulator
from fastmetrics.api.curves import roc_auc


def warmup() -> None:
    """Compile now what evaluations and accumulators of float32 and float64 scores need, or load it from the cache."""
    rng = np.random.default_rng(0)
    for dtype in (np.float32, np.float64):
        few, many = rng.random(64).astype(dtype), rng.random(tuning.DEAL_BYTES // 4).astype(dtype)
        for label_type in (bool, np.int8, np.int32, np.int64, np.float32, np.float64):
            labels = (np.arange(64) % 2).astype(label_type)
            roc_auc(labels, few)
            accumulator = Accumulator()
            accumulator.update(labels, few)
            accumulator.update(labels, few)  # later batches take another kernel
        for scores in (few, many.clip(0.8), many.round(1)):  # small, with a crowded range, and few distinct
            labels = np.arange(len(scores)) % 2
            roc_auc(labels, scores)
            for weights in (None, np.ones(len(scores))):
                accumulator = Accumulator()
                accumulator.update(labels, scores, weights)
                accumulator.compute()
                accumulator.curve()
