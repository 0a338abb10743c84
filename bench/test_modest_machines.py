"""The headline on one thread and without AVX-512. `np.sort` is timed in the same process, under the same settings."""

import json
import platform

import pytest

from bench.child import in_child
from bench.conftest import duration, record

CODE = """
import json, timeit, numpy as np, fastmetrics as fm
from bench.data import draw
labels, scores = draw(10_000_000)
calls = lambda: fm.roc_auc(labels, scores), lambda: fm.evaluate(labels, scores), lambda: np.sort(scores)
print(json.dumps(np.median([[timeit.timeit(call, number=1) for call in calls] for _ in range(8)][1:], 0).tolist()))
"""
SETTINGS = {
    "one thread": {"OMP_NUM_THREADS": "1"},
    "no AVX-512": {
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "",
    },
}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 features")
@pytest.mark.parametrize("name", SETTINGS)
def test_headline(name):
    *ours, sort = json.loads(in_child(CODE, **SETTINGS[name]))
    for function, seconds in zip(("roc_auc", "evaluate"), ours):
        record(f"`{function}`, 10M, {name}", duration(seconds), f"`np.sort` {duration(sort)}", seconds / sort, None)
