"""Generated inputs, rich in ties, extremes and neighbouring values."""

from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

from tests.oracles import exact as oracle


class Case(NamedTuple):
    labels: np.ndarray
    scores: np.ndarray
    weights: np.ndarray | None
    direction: str

    @property
    def options(self):
        return {"sample_weight": self.weights, "direction": self.direction}

    @property
    def rows(self):
        return oracle.rows_of(*self)

    @property
    def sign(self):
        return 1 if self.direction == "higher" else -1


def values_of(dtype):
    if dtype.kind == "f":
        near_one = st.integers(-3, 3).map(lambda steps: 1 + steps * float(np.finfo(dtype).eps))
        special = st.sampled_from([0.0, -0.0, np.inf, -np.inf, 0.5])
        return st.floats(allow_nan=False, width=8 * dtype.itemsize) | near_one | special
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return st.integers(low, high) | st.integers(high - 3, high) | st.integers(low, low + 3) | st.integers(0, 3)


@st.composite
def cases(draw, dtypes=("f4", "f8", "i8", "u8", "i4"), weighted=None, both_classes=True):
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    pool = draw(st.lists(values_of(dtype), min_size=draw(st.sampled_from([1, 4, 20])), max_size=30))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    size = int(rng.integers(2 if both_classes else 1, 45))
    labels = (rng.random(size) < rng.choice([0.1, 0.5, 0.9])).astype(np.int8)
    weights = rng.choice([0, 0.25, 1, 2, 3.5], size) if weighted or (weighted is None and draw(st.booleans())) else None
    if both_classes:
        labels[:2] = 0, 1
    if weights is not None:
        weights[:2] += 1
    scores = rng.choice(np.array(pool, dtype), size)
    return Case(labels, scores, weights, draw(st.sampled_from(["higher", "lower"])))


def sample(size, seed=0, dtype=np.float64, prevalence=0.3):
    """Labels and probabilities of a middling classifier."""
    rng = np.random.default_rng(seed)
    labels = (rng.random(size) < prevalence).astype(np.int8)
    return labels, (1 / (1 + np.exp(1 - 1.2 * labels - rng.normal(size=size)))).astype(dtype)
