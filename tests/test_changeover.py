"""A small job starts without Numba, and gives the very numbers that compiled kernels give."""

import io
import json
import os
import subprocess
import sys

import pyarrow as pa
import pytest
from pyarrow import parquet

import fastmetrics as fm
from fastmetrics import threads
from fastmetrics.engine.compiled import compiler

SMALL_JOBS = """
import sys, numpy as np, fastmetrics as fm
from fastmetrics.kernels import interpreter
interpreter.BUDGET = 1e9
rng = np.random.default_rng(0)
y = rng.random(300) < 0.3
weights, groups = rng.random(300), rng.integers(5, size=300)
scores = (rng.random(300) + 0.3 * y) / 1.3

def jobs():
    found = []
    for s in (scores, scores.round(2).astype(np.float32)):
        for w in (None, weights):
            found += [
                fm.roc_auc(y, s, sample_weight=w),
                fm.evaluate(y, s, sample_weight=w, metrics=["eer", "calibration_slope"]).to_dict(),
                fm.curve(y, s, sample_weight=w).average_precision,
                fm.by_group(y, s, groups, sample_weight=w).to_pydict(),
                fm.interval(y, s, method="robust", sample_weight=w).to_dict(),
                fm.interval(y, s, "auprc", method="bootstrap", n_resamples=5, rng=0, sample_weight=w).to_dict(),
            ]
    return repr(found)

interpreted = jobs()
assert "numba" not in sys.modules
interpreter.change_now()
assert jobs() == interpreted and "numba" in sys.modules
"""


def run(code):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_DISABLE_JIT"}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.compiled
def test_interpreted_and_compiled_results_are_equal():
    run(SMALL_JOBS)


def test_a_small_evaluation_imports_only_what_it_uses():
    run(
        "import sys, fastmetrics as fm\n"
        "assert fm.evaluate([1, 0] * 500, range(1000)).roc_auc == 0.499\n"
        "assert not {'numba', 'scipy', 'pandas', 'pyarrow', 'fastmetrics.api.comparisons'} & set(sys.modules)"
    )


@pytest.mark.compiled
@pytest.mark.parametrize(
    "work", ["[fm.roc_auc([1, 0], [2, 1]) for _ in range(600)]", "fm.roc_auc([1, 0] * 10**4, range(2 * 10**4))"]
)
def test_many_calls_or_a_large_one_are_compiled(work):
    run(f"import sys, fastmetrics as fm; {work}; assert 'numba' in sys.modules")


def test_every_public_name_has_its_module():
    assert [getattr(fm, name).__name__ for name in fm.__all__] == fm.__all__


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_compile_is_told_once_on_a_terminal(monkeypatch, is_terminal):
    errors = io.StringIO()
    errors.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", errors)
    monkeypatch.setattr(compiler, "_seconds_compiling", 0.0)
    compiler._tell_of_compiling(0.6)
    assert not errors.getvalue()
    compiler._tell_of_compiling(0.6)
    compiler._tell_of_compiling(3)
    assert errors.getvalue().count("compiling") == is_terminal


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        ({}, 64),
        ({"jobs/cpu.max": "200000 100000\n", "jobs/7/step:1/cpu.max": "max 100000\n"}, 2),
        ({"cpu.max": "800000 100000\n", "jobs/7/cpu.max": "400000 100000\n", "jobs/8/cpu.max": "1 100000\n"}, 4),
        ({"jobs/cpu.max": "300000 100000\n", "jobs/7/step:1/cpu.max": "500000 100000\n"}, 3),
        ({"cpu/batch/cpu.cfs_quota_us": "200000\n", "cpu/batch/cpu.cfs_period_us": "100000\n"}, 2),
    ],
)
def test_threads_keep_to_the_least_quota_above_the_process(monkeypatch, tmp_path, files, expected):
    (tmp_path / "memberships").write_text("3:cpu,cpuacct:/batch/7\n2:cpuset:/other\n0::/jobs/7/step:1\n")
    monkeypatch.setattr(threads, "MEMBERSHIPS", str(tmp_path / "memberships"), raising=False)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    monkeypatch.setattr(threads, "CGROUP", str(tmp_path))
    monkeypatch.setattr(threads, "_cpu_quota", threads._cpu_quota.__wrapped__)
    assert threads.thread_count() == expected


def test_a_small_command_loads_neither_numba_nor_pandas(tmp_path):
    (tmp_path / "t.csv").write_text("y,s\nill,0.9\nwell,0.1\n")
    arguments = [
        "fastmetrics",
        "evaluate",
        str(tmp_path / "t.csv"),
        "--label",
        "y",
        "--score",
        "s",
        "--positive",
        "ill",
    ]
    run(
        f"import sys, contextlib; from fastmetrics.cli.app import main; sys.argv = {arguments!r}\n"
        "with contextlib.suppress(SystemExit): main()\n"
        "assert 'fastmetrics.files.reader' in sys.modules and not {'numba', 'pandas'} & set(sys.modules)"
    )


def test_a_command_still_reads_nanoseconds(tmp_path):
    times = pa.array([1, 1, 2, 2], pa.timestamp("ns"))
    parquet.write_table(pa.table({"y": [1, 0, 1, 0], "s": [2, 1, 2, 1], "t": times}), tmp_path / "t.parquet")
    arguments = ["evaluate", str(tmp_path / "t.parquet"), "--label", "y", "--score", "s", "--by", "t", "--json"]
    done = subprocess.run([sys.executable, "-m", "fastmetrics", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [group["n_pos"] for group in json.loads(done.stdout)["groups"]] == [1, 1]
