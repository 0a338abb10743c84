"""`fastmetrics warmup`, in processes of its own."""

import os
import signal
import subprocess
import sys
import time

import pytest

from tests.test_changeover import ROWS, environment_with, run

COMMAND = [sys.executable, "-m", "fastmetrics", "warmup"]


@pytest.mark.compiled
@pytest.mark.long
def test_a_later_process_compiles_nothing(tmp_path):
    done = subprocess.run(COMMAND, env=environment_with(tmp_path), capture_output=True, text=True, check=True)
    assert done.stdout == f"{len(list(tmp_path.rglob('*.nbi')))} compiled kernels are in {tmp_path / 'fastmetrics'}\n"
    code = """
import numba.core.compiler
del numba.core.compiler.compile_extra
fm.warmup()
y, s = np.tile(y, 5), rng.random(10**6)
for scores in (s, s.astype("f4"), s.round(2)):
    accumulator = fm.Accumulator()
    accumulator.update(y, scores), accumulator.compute()
    fm.evaluate(y, scores), fm.evaluate(y, scores, sample_weight=s), fm.compare(y, {"a": scores, "b": scores[::-1]})
    fm.interval(y, scores, ["roc_auc", "auprc"]), fm.interval(s[::-1] < 0.002, scores, ["roc_auc", "auprc"])
    fm.by_group(y, scores, np.arange(len(y)) % 99)
    fm.measure(y.reshape(-1, 50), scores.reshape(-1, 50), "auprc", average="macro")
"""
    run(ROWS + code, tmp_path)


def test_it_fails_where_nothing_is_stored(tmp_path):
    variables = environment_with(tmp_path) | {"NUMBA_DISABLE_JIT": "1", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(COMMAND, env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "NUMBA_DISABLE_JIT" in done.stderr


@pytest.mark.compiled
@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["Ctrl-C", "SIGTERM"])
@pytest.mark.long(keep=1)
def test_it_stops_with_one_word_and_leaves_no_process(tmp_path, stop):
    with subprocess.Popen(
        COMMAND,
        env=environment_with(tmp_path) | {"OMP_NUM_THREADS": "2"},
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not list(tmp_path.rglob("*.nbi")) and process.poll() is None:
            time.sleep(0.05)
        if stop == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.terminate()
        assert process.communicate(timeout=60)[1].strip() == b"Interrupted."
    assert process.returncode == 130
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
