"""Kernels check no bounds, so input that changes between two passes must never lead them astray."""

import subprocess
import sys

import pytest

ENGINES = [
    pytest.param("changeover.change_now()", marks=pytest.mark.compiled, id="compiled"),
    pytest.param("changeover.LOAD_SECONDS = math.inf", marks=pytest.mark.long, id="plain"),
]
RACE = """
import math, threading, warnings
import numpy as np, fastmetrics as fm
from fastmetrics import changeover

{engine}

warnings.simplefilter("ignore")
rng = np.random.default_rng(0)
for rows, dtype in (60_000, np.float32), (1_000_000, np.float32), (600_000, np.float64):
    labels, groups = (rng.random(rows) < 0.3).astype(np.int8), rng.integers(50, size=rows)
    scores, weights = rng.random(rows, dtype), rng.random(rows)
    versions, done = [scores.copy(), -scores, scores * 1e-3, scores.round(1)], threading.Event()

    def rewrite():
        while not done.is_set():
            for version in versions:
                np.copyto(scores, version)

    calls = [
        lambda: fm.roc_auc(labels, scores),
        lambda: fm.evaluate(labels, scores, sample_weight=weights),
        lambda: fm.interval(labels, scores),
        lambda: fm.interval(labels, scores, "auprc", n_resamples=2),
        lambda: fm.by_group(labels, scores, groups),
        lambda: fm.group_auc(labels, scores, np.arange(rows) // 20),
    ]
    for call in calls:  # compiling beside the writer would be slow
        call()
    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        for call in calls * 6:
            try:
                call()
            except fm.InputError as error:
                assert "changed" in str(error)
    finally:
        done.set()
        writer.join()
print("survived")
"""


@pytest.mark.parametrize("choice", ENGINES)
def test_scores_rewritten_by_another_thread_give_a_number_or_an_error(choice):
    command = [sys.executable, "-c", RACE.format(engine=choice)]
    assert subprocess.check_output(command, text=True, timeout=600).strip() == "survived"
