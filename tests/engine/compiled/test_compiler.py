"""Compiling, forks and the disk cache."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastmetrics as fm
from fastmetrics.engine.compiled import cache, compiler

AUC = """
import numpy as np, fastmetrics as fm
from fastmetrics.changeover import change_now
from fastmetrics.engine.compiled import cache
change_now()
def auc(dtype="f8", repeats=1):
    return fm.roc_auc(np.tile([1, 0, 1, 0], repeats), np.arange(4 * repeats, 0, -1).astype(dtype))
"""
GATHER = """
from fastmetrics.engine.compiled import grouping
grouped = np.empty(3, np.uint32)  # this kernel prefetches
grouping.gather(np.uint32([7, 8, 9]), np.uint32([1, 0, 2]), grouped)
print(*grouped)
"""


def start(code, cache, **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)} | variables
    return subprocess.Popen([sys.executable, "-c", AUC + code], env=environment, stdout=subprocess.PIPE, text=True)


def finish(process):
    try:
        output = process.communicate(timeout=300)[0]
    finally:
        process.kill()
    assert process.returncode == 0
    return output.strip()


def test_import_loads_no_heavy_library(tmp_path):
    code = "import sys; print({'numba', 'pyarrow', 'pandas', 'scipy', 'typer', 'rich'} & set(sys.modules))"
    assert finish(start(code, tmp_path)) == "set()"


@pytest.mark.compiled
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_after_threads_ran_and_during_a_compile(tmp_path):
    code = """
import multiprocessing, threading, time
fm.set_num_threads(2)
auc("f8", 100_000)
threading.Thread(target=auc, args=("f4",)).start()
time.sleep(0.1)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.starmap_async(auc, [("f8", 100_000), ("f4", 1)]).get(120))
"""
    assert finish(start(code, tmp_path)) == f"{200_001 / 400_000} 0.75"


@pytest.mark.compiled
def test_no_writable_cache(tmp_path):
    (tmp_path / "file").touch()  # not even root can make a folder under a file
    nowhere = f"import pathlib; cache._folders = lambda: [pathlib.Path({str(tmp_path / 'file' / 'cache')!r})]\n"
    assert finish(start(nowhere + "print(auc(), cache.writable_folder())", tmp_path)) == "0.75 None"


NO_COMPILING = """
import numba.core.compiler
del numba.core.compiler.compile_extra
"""


@pytest.mark.compiled
def test_a_generic_cache_serves_another_processor_from_a_read_only_copy(tmp_path):
    finish(start(GATHER, tmp_path / "built", NUMBA_CPU_NAME="generic"))
    shutil.copytree(tmp_path / "built", tmp_path / "deployed", copy_function=shutil.copyfile)  # with other times
    elsewhere = """
import sys
from llvmlite import binding
binding.get_host_cpu_name = lambda: "another"
def refuse_to_write(event, arguments):  # since no mode would stop root
    if event == "os.mkdir" or (event == "open" and arguments[2] & 3):
        raise PermissionError(event)
sys.addaudithook(refuse_to_write)
"""
    code = NO_COMPILING + elsewhere + GATHER + "print(cache.writable_folder())"
    assert finish(start(code, tmp_path / "deployed", NUMBA_CPU_NAME="generic")).splitlines() == ["8 7 9", "None"]


def test_a_kernel_is_stored_under_a_new_name_once_a_helper_or_a_constant_changes():
    def name(source):
        module = {"__name__": "fastmetrics.example"}
        exec(f"{source}\ndef kernel(x):\n    return outer(x)", module)
        return cache._definition(module["kernel"])

    source = "STEP = 1\ndef inner(x):\n    return x + STEP\ndef outer(x):\n    return inner(x)"
    assert name(source) == name(f"# A comment\n{source}")
    assert len({name(source), name(source.replace("1", "2")), name(source.replace("+", "-"))}) == 3


CHANGED_INTERNALS = {
    "option": """
import numba
njit = numba.njit
def without_the_option(*arguments, **options):
    if "_nrt" in options:
        raise KeyError("Unrecognized options: _nrt")
    return njit(*arguments, **options)
numba.njit = without_the_option
""",
    "cache": """
import numba.core.caching
del numba.core.caching.CompileResultCacheImpl
""",
    "overloads": """
import sys
from numba.core.dispatcher import Dispatcher
add_overload = Dispatcher.add_overload
def for_numba_alone(self, result):
    if sys._getframe(1).f_globals["__name__"].startswith("fastmetrics"):
        raise AttributeError("add_overload")
    return add_overload(self, result)
Dispatcher.add_overload = for_numba_alone
""",
    "code generation": """
from fastmetrics.engine.compiled import compiler
def broken(*arguments):
    raise AttributeError("the builder has changed")
compiler.Buffer.address = broken
""",
}


@pytest.mark.compiled
@pytest.mark.parametrize("changes", [["code generation"], list(CHANGED_INTERNALS)], ids=["one", "all"])
@pytest.mark.long(keep=1)
def test_kernels_compile_when_numbas_internals_have_changed(tmp_path, changes):
    code = 'print(auc("f8"), auc("f4"), auc("f8"))' + GATHER
    prelude = "".join(CHANGED_INTERNALS[name] for name in changes)
    assert finish(start(prelude + code, tmp_path)).splitlines() == ["0.75 0.75 0.75", "8 7 9"]


@pytest.mark.compiled
@pytest.mark.long
def test_without_twins_the_radix_sort_stands_in_for_the_bucket_sort(tmp_path):
    code = """
from fastmetrics.engine.compiled import bucket_sort
del bucket_sort.sort_partitions
scores = np.random.default_rng(0).random(1 << 20)
print(fm.roc_auc(scores > 0.5, scores))
"""
    assert finish(start(CHANGED_INTERNALS["code generation"] + code, tmp_path)) == "1.0"


@pytest.mark.compiled
@pytest.mark.long
def test_every_twin_compiles_with_the_installed_numba(tmp_path):
    code = """
from fastmetrics.engine.compiled import compiler
del compiler._compile_without_internals
scores = np.random.default_rng(0).random(1 << 20)
for rows in (scores, scores.astype("f4"), (scores * 1e5).astype("i4")):
    print(fm.roc_auc(rows > np.median(rows), rows))
"""
    assert finish(start(code, tmp_path)).split() == ["1.0"] * 3


@pytest.mark.compiled
@pytest.mark.long
def test_compiling_leaves_the_cycle_collector_as_it_was(tmp_path):
    code = "import gc; auc('f4'); print(gc.isenabled()); gc.disable(); auc('f8'); print(gc.isenabled())"
    assert finish(start(code, tmp_path)).split() == ["True", "False"]


def test_no_module_uses_numbas_code_generation_helpers():
    assert not [path for path in Path(fm.__file__).parent.rglob("*.py") if "cgutils" in path.read_text("utf-8")]


@pytest.mark.compiled
def test_a_damaged_cache_is_rebuilt(tmp_path):
    finish(start("auc()", tmp_path))
    for pattern in ("*.nbi", "*.nbc"):
        sizes = {path: path.stat().st_size for path in tmp_path.rglob(pattern)}
        assert sizes
        for path, size in sizes.items():
            os.truncate(path, size // 2)
        assert finish(start("print(auc())", tmp_path)) == "0.75"
        assert all(path.stat().st_size > size // 2 for path, size in sizes.items())


@pytest.mark.compiled
@pytest.mark.long(keep=1)
def test_several_processes_compile_at_once(tmp_path):
    dtypes = ("f4", "f8", "i4", "i8")
    processes = [start(f"print(auc({dtype!r}))", tmp_path) for dtype in dtypes]
    assert [finish(process) for process in processes] == ["0.75"] * 4
    assert finish(start(f"print({{auc(dtype) for dtype in {dtypes}}})", tmp_path)) == "{0.75}"
    assert not list(tmp_path.rglob("*.2.nbc"))  # no index holds two variants


@pytest.mark.compiled
def test_hosts_with_one_cpu_name_and_other_features_share_no_cache_file(tmp_path):
    without_last_feature = """
from llvmlite import binding
features = binding.get_host_cpu_features()
features.popitem()
binding.get_host_cpu_features = lambda: features
"""
    for host in ("", without_last_feature):
        assert finish(start(host + GATHER, tmp_path)) == "8 7 9"
    assert len(list(tmp_path.rglob("*.nbi"))) == 2


CTRL_C = """
import os, signal, sys, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)
pressed = []
def press_once():
    if not pressed:
        pressed.append(True)
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.2)
"""
MOMENTS = {
    "import": """
class Watching:
    def find_spec(self, name, path=None, target=None):
        if name == "numba.core.dispatcher":
            press_once()
sys.meta_path.insert(0, Watching())
""",
    "compile": """
import numba
from llvmlite.binding import ffi
ffi.register_lock_callback(lambda: sys._getframe(3).f_code.co_name == "parse_assembly" and press_once(), lambda: None)
""",
}


@pytest.mark.compiled
@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("moment", MOMENTS)
def test_ctrl_c_inside_numba_stops_the_call_and_the_next_works_on_any_thread(tmp_path, moment):
    code = f"""
try:
    exec({GATHER!r})
except KeyboardInterrupt:
    print("stopped")
other = threading.Thread(target=exec, args=({GATHER!r}, globals()), daemon=True)
other.start()
other.join(60)
sys.stdout.flush()
os._exit(0)
"""
    assert finish(start(CTRL_C + MOMENTS[moment] + code, tmp_path)).splitlines() == ["stopped", "8 7 9"]


@pytest.mark.compiled
@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_ctrl_c_stops_an_hour_of_resampling(tmp_path):
    code = """
import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
rows = np.arange(1_000_000) % 2, np.arange(1e6)
fm.interval(*rows, "auprc", method="bootstrap", n_resamples=2)
threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    fm.interval(*rows, "auprc", method="bootstrap", n_resamples=1_000_000)
except KeyboardInterrupt:
    print("stopped")
"""
    assert finish(start(code, os.environ.get("NUMBA_CACHE_DIR", tmp_path))) == "stopped"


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
