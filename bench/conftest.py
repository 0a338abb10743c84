"""Times a call beside its rivals, and writes the figures into the manual."""

import platform
import statistics
import time
from collections import defaultdict
from importlib.metadata import version

import psutil
import pytest
from numpy._core._multiarray_umath import __cpu_features__
from pytest_benchmark.plugin import get_cpu_info

from bench.pages import markdown, with_earlier_rows, write_into
from fastmetrics.threads import thread_count

PAGE = "performance.md"
LIBRARIES = "fastmetrics numpy numba pyarrow scikit-learn rapidstats scors polars-ds torchmetrics torcheval MLstatkit"
HEADERS = {
    "peers": ("Workload", "fastmetrics", "Fastest peer", "Times as fast", "Floor", "Goal", "Other peers"),
    "relative": ("Workload", "Measured", "Against", "Ratio", "Ceiling", "Goal"),
}
TABLES = defaultdict(list)


def pytest_addoption(parser):
    parser.addoption("--write-docs", action="store_true", help="write the tables into docs/performance.md")


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def duration(seconds):
    unit, size = next(pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if seconds >= pair[1])
    return f"{seconds / size:.3g} {unit}"


class Race:
    """The contenders take turns, so that a change in the machine's load meets them all. Figures are medians."""

    def __init__(self, benchmark):
        self.benchmark = benchmark

    def in_turns(self, ours, rivals, turns, calls=1):
        """We run `calls` times per turn, and each rival once."""
        times, rounds = {name: [] for name in rivals}, iter(range(turns * calls))

        def rivals_turn():
            if next(rounds) % calls == 0:
                for name, call in rivals.items():
                    times[name].append(timed(call)[0])

        self.benchmark.pedantic(ours, setup=rivals_turn, rounds=turns * calls)
        return self.benchmark.stats["median"], {name: statistics.median(taken) for name, taken in times.items()}

    def peers(self, title, ours, peers, agree, floor, goal, turns=3, calls=5, repeats=1):
        """Every peer runs and must agree. Those within 1.6 times the fastest then run again, in turns with us."""

        def repeated(call):
            return lambda: [call() for _ in range(repeats)][-1]

        answer, first = ours(), {}
        for name, call in peers.items():
            if repeats > 1:
                call()
            first[name], theirs = timed(repeated(call))
            assert agree(answer, theirs), name
        close = {name: repeated(call) for name, call in peers.items() if first[name] < 1.6 * min(first.values())}
        mine, again = self.in_turns(repeated(ours), close, turns, calls)
        ranked = sorted((first | again).items(), key=lambda pair: pair[1])
        fastest, *others = (f"{name} {duration(seconds / repeats)}" for name, seconds in ranked)
        ratio = ranked[0][1] / mine
        row = title, duration(mine / repeats), fastest, f"**{ratio:.1f}**", floor, goal, ", ".join(others)
        TABLES["peers"].append(row)
        assert ratio >= floor

    def relative(self, title, ours, against, baseline, ceiling, goal="", turns=21):
        ours(), baseline()
        mine, times = self.in_turns(ours, {against: baseline}, turns)
        record(title, duration(mine), f"{against} {duration(times[against])}", mine / times[against], ceiling, goal)


def record(title, measured, against, ratio, ceiling, goal=""):
    TABLES["relative"].append((title, measured, against, f"**{ratio:.2f}**", "" if ceiling is None else ceiling, goal))
    assert ceiling is None or ratio <= ceiling


@pytest.fixture
def race(benchmark):
    return Race(benchmark)


def machine():
    simd = next((name for name in ("AVX512_SKX", "AVX2", "ASIMD") if __cpu_features__.get(name)), "no SIMD")
    hardware = f"{get_cpu_info()['brand_raw']} ({simd}), {thread_count()} threads"
    memory = f"{psutil.virtual_memory().total / 2**30:.0f} GiB"
    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES.split())
    return f"{hardware}, {memory}, {platform.system()}, Python {platform.python_version()}.\n{versions}."


def pytest_terminal_summary(terminalreporter, config):
    for name, rows in TABLES.items():
        terminalreporter.write_line(markdown(HEADERS[name], rows) + "\n")
    terminalreporter.write_line(machine())
    if config.getoption("--write-docs"):
        tables = {name: markdown(HEADERS[name], with_earlier_rows(PAGE, name, rows)) for name, rows in TABLES.items()}
        write_into(PAGE, tables | {"machine": machine()})
