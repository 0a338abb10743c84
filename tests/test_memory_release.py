"""A call frees its arrays when it returns. The cycle collector counts objects, not bytes, and may be long in coming."""

import gc
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import fastmetrics as fm

ROWS = 300_000
rng = np.random.default_rng(0)
LABELS = rng.random(ROWS) < 0.3
FIRST, SECOND, WEIGHTS = rng.random((3, ROWS))
MODELS = {"a": FIRST, "b": SECOND}
GROUPS = rng.integers(3, size=ROWS)
SMALL_GROUPS = rng.integers(ROWS // 50, size=ROWS)
FEW = {"n_resamples": 4, "rng": 0}


def accumulated():
    accumulator = fm.Accumulator()
    accumulator.update(LABELS, FIRST)
    return accumulator.compute()


CALLS = {
    "evaluate": lambda: fm.evaluate(LABELS, FIRST, sample_weight=WEIGHTS),
    "curve": lambda: fm.curve(LABELS, FIRST).tpr,
    "measure": lambda: fm.measure(LABELS, FIRST, ["recall@fpr=0.01", "eer", "brier", "ici"]),
    "calibration": lambda: fm.calibration(LABELS, FIRST),
    "interval": lambda: fm.interval(LABELS, FIRST, ["roc_auc", "f1", "youden@best"], **FEW),
    "compare": lambda: fm.compare(LABELS, MODELS),
    "compare clusters": lambda: fm.compare(LABELS, MODELS, sample_weight=WEIGHTS, cluster=SMALL_GROUPS),
    "compare calls": lambda: fm.compare(LABELS, MODELS, "recall"),
    "compare resamples": lambda: fm.compare(LABELS, MODELS, "average_precision", **FEW),
    "compare slices": lambda: fm.compare(LABELS, MODELS, by=GROUPS),
    "compare_groups": lambda: fm.compare_groups(LABELS, FIRST, GROUPS),
    "by_group": lambda: fm.by_group(LABELS, FIRST, GROUPS, intervals=True, **FEW),
    "small groups": lambda: fm.by_group(LABELS, FIRST, SMALL_GROUPS, "roc_auc", intervals=True),
    "per": lambda: fm.interval(LABELS, FIRST, "roc_auc", per=SMALL_GROUPS, **FEW),
    "macro": lambda: fm.measure(LABELS.reshape(-1, 10), FIRST.reshape(-1, 10), "roc_auc", average="macro"),
    "screen": lambda: fm.screen(LABELS[:3000], sparse.csr_array(FIRST.reshape(3000, -1))),
    "accumulator": accumulated,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", CALLS)
def test_no_array_waits_for_the_cycle_collector(name):
    CALLS[name]()
    gc.disable()
    tracemalloc.start()
    try:
        CALLS[name]()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held < ROWS
