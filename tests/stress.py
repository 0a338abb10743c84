"""Every route against an oracle in whole numbers. The tests run a slice; the whole takes some minutes:

NUMBA_BOUNDSCHECK=1 python -m tests.stress 100000
"""

import math
import sys
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from unittest import mock

import numpy as np

import fastmetrics as fm
from fastmetrics.integrations import sklearn as drop_in
from fastmetrics.kernels.interpreter import stop_interpreting
from tests.routes import route_settings
from tests.strategies import Case
from tests.test_spill import spilled

EXTREMES = [0.0, -0.0, 1.0, np.inf, -np.inf, 5e-324, -1e-45, 1 + 2**-52, 1 - 2**-24, 3e38]


def generate(rng):
    size, dtype = int(rng.integers(2, 15)), np.dtype(rng.choice(["f4", "f8", "i8", "u8", "i4"]))
    if dtype.kind == "f":
        pool = np.r_[rng.normal(size=6), rng.random(3), rng.choice(EXTREMES, 5)].astype(dtype)
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        pool = np.r_[
            rng.integers(low, high, 7, dtype), np.array([low, low + 1, high - 1, high, 0, 1, high // 2], dtype)
        ]
    scores = rng.choice(rng.permutation(pool)[: rng.integers(1, 15)], size)
    labels, weights = rng.integers(2, size=size), rng.integers(4, size=size)
    labels[:2], weights[:2] = (0, 1), weights[:2] + 1
    return Case(labels, scores, weights if rng.random() < 0.4 else None, str(rng.choice(["higher", "lower"])))


def expected(case):
    """AUC, average precision and KS; the cells at the first score; the best Youden and F1 thresholds."""
    weights = [1] * len(case.labels) if case.weights is None else case.weights.tolist()
    rows = [(y, case.sign * s, w) for y, s, w in zip(case.labels.tolist(), case.scores.tolist(), weights) if w]
    at = {t: [sum(w for y, s, w in rows if y == side and s >= t) for side in (1, 0)] for _, t, _ in rows}
    pos, neg = at[min(at)]
    won = sum(u * v * (2 * (a > b) + (a == b)) for y, a, u in rows if y for z, b, v in rows if not z)
    precision = sum(w * at[s][0] / sum(at[s]) for y, s, w in rows if y) / pos
    gaps = {t: tp * neg - fp * pos for t, (tp, fp) in at.items()}
    youden = max(at, key=lambda t: (gaps[t], t))
    f1 = max(at, key=lambda t: (Fraction(at[t][0], sum(at[t]) + pos), t))
    tp, fp = at[rows[0][1]]
    areas = won / (2 * pos * neg), precision, max(map(abs, gaps.values())) / (pos * neg)
    return areas, (tp, fp, neg - fp, pos - tp), (case.sign * youden, case.sign * f1)


def evaluations(case, threshold, seed):
    yield "memory", fm.evaluate(*case[:2], threshold, **case.options)
    with route_settings(("threads", "blocks", "tally")[seed % 3]):
        yield "threaded", fm.evaluate(*case[:2], threshold, **case.options)
    first, second = (fm.Accumulator(None if seed % 2 else 16, direction=case.direction) for _ in range(2))
    for accumulator, rows in ((first, slice(0, 2)), (first, slice(2, 5)), (second, slice(5, None))):
        accumulator.update(*(None if each is None else each[rows] for each in case[:3]))
    yield "accumulated", second.merge(first).compute(threshold)
    with mock.patch("fastmetrics.streams.spill.MOST_RANGES", 2):
        yield "spilled", spilled(case, threshold, room=8)


def check(seed):
    case = generate(np.random.default_rng(seed))
    areas, cells, cutpoints = expected(case)
    found = {"auc alone": [fm.roc_auc(*case[:2], **case.options)]}
    for route, result in evaluations(case, case.scores[0].item(), seed):
        assert tuple(result.confusion) == cells, (seed, route)
        assert (result.best_youden.threshold, result.best_f1.threshold) == cutpoints, (seed, route)
        found[route] = result.roc_auc, result.average_precision, result.ks
    twice = [None if each is None else np.tile(each, 2) for each in case[:3]]
    groups, names = np.arange(2).repeat(len(case.labels)), ["roc_auc", "auprc", "ks"]
    for row in fm.by_group(*twice[:2], groups, names, sample_weight=twice[2], direction=case.direction).to_pylist():
        found[f"group {row['group']}"] = [row[name] for name in names]
    ranks = case.sign * np.unique(case.scores, return_inverse=True)[1]
    scores = case.scores if case.sign > 0 and np.isfinite(case.scores).all() else ranks
    functions = drop_in.roc_auc_score, drop_in.average_precision_score
    found["drop-in"] = [function(case.labels, scores, sample_weight=case.weights) for function in functions]
    for route, values in found.items():
        assert all(math.isclose(a, b, abs_tol=1e-14, rel_tol=0) for a, b in zip(values, areas)), (seed, route)
    return len(found)


if __name__ == "__main__":
    with ProcessPoolExecutor(initializer=stop_interpreting) as pool:
        results = list(pool.map(check, range(int(sys.argv[1])), chunksize=500))
    print(f"{len(results):,} inputs and {sum(results):,} results agree with the oracle.")
