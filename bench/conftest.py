"""The benchmark's options, and its tables in the terminal and in the manual."""

import pytest

import fastmetrics as fm
from bench import data
from bench.pages import markdown, with_earlier_rows, write_into
from bench.race import Race
from bench.tables import HEADERS, TABLES, machine

PAGE = "performance.md"


def pytest_addoption(parser):
    parser.addoption("--write-docs", action="store_true", help="write the tables into docs/performance.md")
    parser.addoption("--quick", action="store_true", help="skip the slow libraries and the huge inputs")
    parser.addoption("--scale", type=float, default=1.0, help="shrink the data, to check the answers but no target")


def pytest_configure(config):
    config.addinivalue_line("markers", "huge: left out by --quick")
    data.SCALE = config.getoption("--scale")
    if config.getoption("--write-docs") and (config.getoption("--quick") or data.SCALE != 1):
        raise pytest.UsageError("--write-docs needs the full benchmark; leave out --quick and --scale.")


def pytest_runtest_setup(item):
    if item.get_closest_marker("huge") and item.config.getoption("--quick"):
        pytest.skip("too large for --quick")


@pytest.fixture(scope="session", autouse=True)
def compiled_engine():
    """Rows in this process are the steady ones. `test_first_calls.py` has the others."""
    fm.warmup()


@pytest.fixture
def race(request, benchmark):
    """The row is the test's parameter if it has one, and else its name."""
    test = request.node
    row = test.callspec.id if hasattr(test, "callspec") else test.name.removeprefix("test_")
    race = Race(row, benchmark, request.config.getoption("--quick"))
    yield race
    benchmark.skipped = True  # rows of memory and start-up do not use it, which it would warn of
    assert not race.misses


def pytest_terminal_summary(terminalreporter, config):
    for name, rows in TABLES.items():
        terminalreporter.write_line(markdown(HEADERS[name], rows) + "\n")
    terminalreporter.write_line(machine())
    if data.SCALE != 1:
        terminalreporter.write_line(f"Sizes were {data.SCALE:g} of those named, so no target was checked.")
    if config.getoption("--write-docs"):
        tables = {name: markdown(HEADERS[name], with_earlier_rows(PAGE, name, rows)) for name, rows in TABLES.items()}
        write_into(PAGE, tables | {"machine": machine()})
