"""The rows measured so far, and the machine that measured them."""

import platform
from collections import defaultdict
from importlib.metadata import version

import psutil
from numpy._core._multiarray_umath import __cpu_features__
from pytest_benchmark.plugin import get_cpu_info

from fastmetrics.threads import thread_count

LIBRARIES = (
    "fastmetrics numpy numba pyarrow polars scipy scikit-learn rapidstats scors polars-ds torchmetrics torcheval "
    "MLstatkit pytrec-eval-terrier lightgbm xgboost-cpu duckdb"
)
HEADERS = {
    "rivals": (
        "Workload",
        "fastmetrics",
        "Against scikit-learn",
        "Against fastest library",
        "Against fastest of any kind",
        "Floors (library, any)",
        "Goal",
        "Times of the rivals",
    ),
    "relative": ("Workload", "Measured", "Against", "Ratio", "Ceiling", "Goal"),
    "first": ("Process", "fastmetrics", "Against", "Ratio", "Ceiling", "Goal"),
    "growth": ("Workload", "Ten times the job", "The job", "Ratio", "Ceiling", "Goal"),
}
TABLES = defaultdict(list)


def figure(value):
    """Three significant digits, and a dash for none."""
    return "-" if value is None else f"{float(f'{value:.3g}'):,g}"


def duration(seconds):
    if seconds >= 1:
        return f"{figure(seconds)} s"
    if seconds >= 1e-3:
        return f"{figure(seconds * 1e3)} ms"
    return f"{figure(seconds * 1e6)} µs"


def machine():
    simd = next((name for name in ("AVX512_SKX", "AVX2", "ASIMD") if __cpu_features__.get(name)), "no SIMD")
    hardware = f"{get_cpu_info()['brand_raw']} ({simd}), {thread_count()} threads"
    memory = f"{psutil.virtual_memory().total / 2**30:.0f} GiB"
    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES.split())
    return f"{hardware}, {memory}, {platform.system()}, Python {platform.python_version()}.\n{versions}."
