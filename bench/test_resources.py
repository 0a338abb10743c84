import functools
import statistics

import pytest

from bench.child import in_child
from bench.conftest import duration, record, timed
from bench.data import MILLION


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


@pytest.mark.parametrize("function", ["roc_auc", "evaluate"])
def test_extra_memory(function):
    per_row = extra_memory(function, 10 * MILLION) / (10 * MILLION)
    record(f"Extra memory of `{function}`, 10M", f"{per_row:.2f} bytes a row", "scores + 2 = 6 bytes", per_row / 6, 1)


def test_memory_at_ten_times_the_rows():
    small, large = (extra_memory("roc_auc", size * MILLION) / 1e6 for size in (10, 100))
    record("Extra memory of `roc_auc`, 100M", f"{large:.0f} MB", f"10M {small:.0f} MB", large / small, 11)


def test_import():
    code = "import fastmetrics, sys; print(len({'numba', 'pyarrow', 'pandas', 'scipy'} & set(sys.modules)))"
    loaded = int(in_child(code))
    record("`import fastmetrics`", f"loads {loaded}", "of Numba, pyarrow, pandas, SciPy", loaded / 4, 0)


@pytest.mark.parametrize("size", [1000, MILLION])
def test_first_evaluation(tmp_path, size):
    code = f"import fastmetrics as fm, bench.data; fm.evaluate(*bench.data.draw({size}))"

    def run(cache):
        return timed(lambda: in_child(code, NUMBA_CACHE_DIR=str(tmp_path / str(cache))))[0]

    cold, warm = map(statistics.median, zip(*[(run(cache), run(cache)) for cache in range(3)]))
    title = f"Process whose `evaluate` of {size:,} rows compiles"
    record(title, duration(cold), f"warm cache {duration(warm)}", cold / warm, 4)
