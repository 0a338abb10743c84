"""The headline under lesser settings. `np.sort` is timed in the same process, under the same."""

import json
import platform

import pytest

from bench.child import in_child
from bench.data import MILLION, scaled
from bench.tables import duration

CODE = f"""
import json, timeit, numpy as np, fastmetrics as fm
from bench.data import draw
labels, scores = draw({scaled(10 * MILLION)})
calls = lambda: fm.roc_auc(labels, scores), lambda: fm.evaluate(labels, scores), lambda: np.sort(scores)
print(json.dumps(np.median([[timeit.timeit(call, number=1) for call in calls] for _ in range(8)][1:], 0).tolist()))
"""
WITHOUT_AVX512 = {
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
}


def against_a_sort(race, title, variables):
    roc_auc, evaluate, sort = json.loads(in_child(CODE, **variables))
    against = f"`np.sort` (one thread) {duration(sort)}"
    race.record(f"`evaluate`, 10M, {title}", duration(evaluate), against, evaluate / sort, part="evaluate")
    race.record(f"`roc_auc`, 10M, {title}", duration(roc_auc), against, roc_auc / sort)


def test_sort_one_thread(race):
    against_a_sort(race, "one thread", {"OMP_NUM_THREADS": "1"})


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 features")
def test_sort_no_avx512(race):
    against_a_sort(race, "all threads, no AVX-512", WITHOUT_AVX512)


def test_sort_generic(race):
    against_a_sort(race, "`NUMBA_CPU_NAME=generic`", {"NUMBA_CPU_NAME": "generic"})


def test_sort_plain(race):
    against_a_sort(race, "plain engine", {"NUMBA_DISABLE_JIT": "1"})
