"""Which engine a fresh process runs on, and what it imports."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from pyarrow import parquet

import fastmetrics as fm
from fastmetrics import changeover

ROWS = """
import sys, time, numpy as np, fastmetrics as fm
from fastmetrics import changeover
rng = np.random.default_rng(0)
y = rng.random(200_000) < 0.3
s = (rng.random(len(y)) + 0.3 * y) / 1.3
"""
EVERY_KIND_OF_CALL = """
from scipy import sparse
from fastmetrics.integrations.sklearn import roc_auc_score
groups, few = rng.integers(50, size=len(y)), slice(500)
matrix = s[:2400].reshape(600, 4)
accumulator = fm.Accumulator()
accumulator.update(y, s), accumulator.update(y, s), accumulator.compute()
fm.evaluate(y, s, sample_weight=s), fm.curve(y, s).tpr, fm.measure(y, s, "recall@fpr=0.1"), roc_auc_score(y, s)
fm.by_group(y, s, groups, "roc_auc", intervals=True), fm.compare(y, {"a": s, "b": s**2 % 0.5}, cluster=groups)
fm.measure(matrix[::-1] > 0.5, matrix, "auprc", average="macro"), fm.screen(groups[:600] % 3, sparse.csr_array(matrix))
fm.interval(y, s, "auprc"), fm.interval(y[few], s[few], "auprc", method="bootstrap")
fm.calibration(y[few], s[few]), fm.summary(y[few], {"a": s[few]})
"""
UNTIL_COMPILED = """
expected = fm.roc_auc(y[:100], s[:100])
for calls in range(10**6):
    spent = changeover._plain_seconds
    assert fm.roc_auc(y[:100], s[:100]) == expected
    if changeover._plain_seconds == spent:
        break
print(calls, spent)
"""


def environment_with(cache):
    variables = {name: value for name, value in os.environ.items() if name != "NUMBA_DISABLE_JIT"}
    return variables if cache is None else variables | {"NUMBA_CACHE_DIR": str(cache)}


def run(code, cache=None):
    done = subprocess.run([sys.executable, "-c", code], env=environment_with(cache), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_no_kind_of_call_imports_numba_or_stores_a_kernel_before_compiling_pays(tmp_path):
    past_loading = "changeover.LOAD_SECONDS, changeover.COMPILE_SECONDS = 0, 1e9\n"
    run(ROWS + past_loading + EVERY_KIND_OF_CALL + "assert not {'numba', 'llvmlite'} & set(sys.modules)", tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_without_numba_the_plain_engine_goes_on_and_warmup_says_why(tmp_path):
    code = """
sys.modules["numba"] = None
changeover.LOAD_SECONDS = changeover.COMPILE_SECONDS = 0
print(len({fm.roc_auc(y, s) for _ in range(3)}))
try:
    fm.warmup()
except ImportError as error:
    print(error.name)
"""
    assert run(ROWS + code, tmp_path).split() == ["1", "numba"]


@pytest.mark.compiled
def test_a_loop_compiles_once_that_pays_and_the_next_process_only_loads(tmp_path):
    costs = "changeover.LOAD_SECONDS, changeover.COMPILE_SECONDS, changeover.WAIT_PER_PLAIN_SECOND = 0.05, {}, 1e9\n"
    _, spent = run(ROWS + costs.format(0.5) + UNTIL_COMPILED, tmp_path).split()
    assert float(spent) > 0.5
    assert list(tmp_path.rglob("*.nbi"))
    calls, spent = run(ROWS + costs.format(1e9) + UNTIL_COMPILED, tmp_path).split()
    assert float(spent) > 0.05
    assert int(calls) < 10**6 - 1


@pytest.mark.parametrize(
    "call",
    [
        "roc_auc(y, s)",
        "interval(y[:500], s[:500], 'auprc', method='bootstrap')",
        "by_column(y[:500], s.reshape(500, -1))",
    ],
)
def test_a_job_that_repays_compiling_is_not_begun_in_numpy(call):
    code = f"""
from fastmetrics.engine.compiled import compiler
def stop():
    raise SystemExit(changeover._plain_seconds < 2e5 * changeover.SAVED_PER_ROW)
compiler._import_numba = stop
changeover.SAVED_PER_ROW = 1e-4
fm.{call}
raise SystemExit("ran to its end")
"""
    run(ROWS + code)


@pytest.fixture
def clock(monkeypatch):
    """A fresh account, and a list whose sum is the time."""
    ticks = []
    monkeypatch.setattr(changeover, "perf_counter", lambda: sum(ticks))
    monkeypatch.setattr(changeover, "_plain_seconds", 0.0)
    monkeypatch.setattr(changeover, "_waited_seconds", 0.0)
    return ticks


def spend(work):
    changeover.shortcut(refuse, work)


def refuse():
    raise changeover.NotCompiled


def test_nested_steps_count_once_and_a_wait_for_the_compiler_not_at_all(clock):
    def step():
        clock.append(1)
        spend(lambda: clock.append(1))
        clock.append(10)
        changeover.add_wait(10)

    spend(step)
    assert changeover._plain_seconds == 2


def test_steps_on_threads_count_once(clock):
    together = threading.Barrier(2, action=lambda: clock.append(1), timeout=60)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(spend, [together.wait] * 2))
    assert changeover._plain_seconds == 1


def test_compiling_stops_at_what_the_plain_engine_has_paid_for(clock):
    spend(lambda: clock.append(2.9))
    assert not changeover.may_compile()
    spend(lambda: clock.append(0.2))
    assert changeover.may_compile()
    changeover.add_wait(7)
    assert not changeover.may_compile()
    spend(lambda: clock.append(0.5))
    assert changeover.may_compile()


def test_the_auc_of_clean_arrays_imports_the_engine_alone():
    layers = "{name.split('.')[1] for name in sys.modules if name.startswith('fastmetrics.')}"
    imported = run(f"{ROWS}fm.roc_auc(y, s); print(*{layers}, *sys.modules)").split()
    assert "fastmetrics.engine.plain" in imported
    assert not {"samples", "metrics", "results", "analysis", "fastmetrics.engine.compiled", "scipy"} & set(imported)


def test_a_small_evaluation_imports_only_what_it_uses():
    run(
        "import sys, fastmetrics as fm\n"
        "assert fm.evaluate([1, 0] * 500, range(1000)).roc_auc == 0.499\n"
        "assert not {'numba', 'scipy', 'pandas', 'pyarrow', 'fastmetrics.api.comparisons'} & set(sys.modules)"
    )


def test_every_public_name_has_its_module():
    assert [getattr(fm, name).__name__ for name in fm.__all__] == fm.__all__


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
        "assert 'fastmetrics.files.reader' in sys.modules and not {'numba', 'pandas'} & set(sys.modules)\n"
        "assert 'fastmetrics.cli.report_command' not in sys.modules"
    )


def test_a_command_still_reads_nanoseconds(tmp_path):
    times = pa.array([1, 1, 2, 2], pa.timestamp("ns"))
    parquet.write_table(pa.table({"y": [1, 0, 1, 0], "s": [2, 1, 2, 1], "t": times}), tmp_path / "t.parquet")
    arguments = ["evaluate", str(tmp_path / "t.parquet"), "--label", "y", "--score", "s", "--by", "t", "--json"]
    done = subprocess.run([sys.executable, "-m", "fastmetrics", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [group["n_pos"] for group in json.loads(done.stdout)["groups"]] == [1, 1]
