"""Memory and start-up, each in a process of its own."""

import compileall
import functools
import statistics
import tempfile
from pathlib import Path

import pytest

import fastmetrics as fm
from bench.child import in_child, python
from bench.data import MILLION, scaled
from bench.race import timed
from bench.tables import duration

COMPILE_SECONDS = 10


@functools.cache
def extra_memory(function, size):
    code = f"""
import fastmetrics as fm
from bench import child, data
labels, scores = data.draw({size})
fm.{function}(labels[:300_000], scores[:300_000])
print(child.extra_bytes(lambda: fm.{function}(labels, scores)))
"""
    return int(in_child(code))


@pytest.mark.parametrize("function", ["roc_auc", "evaluate"], ids=["memory_of_auc", "memory_of_evaluate"])
def test_extra(race, function):
    size = scaled(10 * MILLION)
    per_row = extra_memory(function, size) / size
    race.record(f"Extra memory of `{function}`, 10M", f"{per_row:.2f} bytes a row", "scores + 2 = 6 bytes", per_row / 6)


def memory_of_matrix(call):
    """What the call adds and the size of its input, both in MB."""
    code = f"""
import fastmetrics as fm
from bench import child, data
from fastmetrics.integrations.sklearn import average_precision_score
def call(labels, scores):
    return {call}
labels, scores = data.multilabel(20_000, {scaled(527)})
call(labels[:, :4].copy(), scores[:, :4].copy())
print(child.extra_bytes(lambda: call(labels, scores)), labels.nbytes + scores.nbytes)
"""
    return [int(count) / 1e6 for count in in_child(code).split()]


def test_memory_of_macro_ap(race):
    for part, title, call in (
        (None, "macro average precision", "fm.measure(labels, scores, 'auprc', average='macro')"),
        ("drop_in", "the drop-in `average_precision_score`", "average_precision_score(labels, scores)"),
    ):
        extra, given = memory_of_matrix(call)
        race.record(f"Extra memory of {title}", f"{extra:.0f} MB", f"input {given:.0f} MB", extra / given, part=part)


@pytest.mark.huge
def test_growth_memory(race):
    small, large = (extra_memory("roc_auc", scaled(size * MILLION)) for size in (10, 100))
    title = "Extra memory of `roc_auc`, rows, 10,000,000 and 100,000,000"
    race.record(title, f"{large / 1e6:.0f} MB", f"{small / 1e6:.0f} MB", large / max(small, 1), table="growth")


def test_light_import(race):
    code = "import fastmetrics, sys; print(len({'numba', 'pyarrow', 'pandas', 'scipy'} & set(sys.modules)))"
    loaded = int(in_child(code))
    race.record("`import fastmetrics`", f"loads {loaded}", "of Numba, pyarrow, pandas, SciPy", loaded / 4)


def cold_process(*arguments):
    """A call that runs a process whose compile cache is empty."""
    compileall.compile_dir(Path(fm.__file__).parent, quiet=1)  # as installing it would, and did for the rivals

    def run():
        with tempfile.TemporaryDirectory() as cache:
            python(*arguments, NUMBA_CACHE_DIR=cache)

    return run


def cold_evaluation(size):
    return cold_process("-c", f"import fastmetrics as fm, bench.data; fm.evaluate(*bench.data.draw({size}))")


def against_the_clock(race, title, process, part=None):
    seconds = statistics.median(timed(process)[0] for _ in range(race.turns(3)))
    race.record(title, duration(seconds), f"{COMPILE_SECONDS} s", seconds / COMPILE_SECONDS, part=part)


def test_cold_process(race):
    process = cold_evaluation(1000)
    title = "Process that evaluates 1,000 rows, empty compile cache"
    race.relative(title, process, "one that imports `numpy.random`", lambda: in_child("import numpy.random"), turns=9)
    against_the_clock(race, "The same process against the clock", process, part="seconds")


def test_first_compile(race):
    against_the_clock(race, "Process that evaluates 1M rows, empty compile cache", cold_evaluation(MILLION))


def test_cold_command(race):
    arguments = "evaluate docs/examples/breast_cancer.csv --label diagnosis --positive malignant --score logistic"
    process = cold_process("-m", "fastmetrics", *arguments.split())
    title = "`fastmetrics evaluate` on a CSV of 569 rows, empty compile cache"
    race.relative(title, process, "a process that imports pandas", lambda: in_child("import pandas"), turns=9)
