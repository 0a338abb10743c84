import os
import random
from collections import defaultdict

import pytest
from hypothesis import HealthCheck, settings

from fastmetrics.changeover import change_now
from fastmetrics.engine.compiled import compiler
from tests.engines import ENGINES
from tests.routes import ROUTES, route_settings

os.environ.setdefault("KERAS_BACKEND", "torch")
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", HF_HUB_OFFLINE="1")  # no test reaches the network

settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
change_now()  # so that no test depends on its place in the run; NUMBA_DISABLE_JIT=1 runs them all on the plain engine


@pytest.fixture(autouse=True, scope="session")
def every_kernel_compiles_in_full():
    """The fallback gives the right numbers, so it would hide a kernel that is slower and compiled in each process."""
    fallback = compiler._compile_without_internals

    def refuse(function, signature):
        fallback(function, signature)  # raises any fault of the kernel itself
        pytest.fail(f"{function.__name__} compiles only with reference counts, for {signature}")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiler, "_compile_without_internals", refuse)
        yield


@pytest.fixture(params=list(ROUTES))
def route(request):
    """Runs a test once on each path through the engine."""
    with route_settings(request.param):
        yield request.param


@pytest.fixture(params=list(ENGINES))
def engine(request):
    with ENGINES[request.param]():
        yield request.param


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run every case of the long sweeps, as CI does")
    parser.addoption("--write-pictures", action="store_true", help="store what the manual's examples draw")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--long"):
        return
    sweeps = defaultdict(list)
    for item in items:
        if item.get_closest_marker("long"):
            sweeps[item.function].append(item)
    left_out = set()
    for cases in sweeps.values():
        keep = cases[0].get_closest_marker("long").kwargs.get("keep", 0)
        left_out |= set(cases) - set(random.Random(0).sample(cases, min(keep, len(cases))))
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def pytest_configure(config):
    config.addinivalue_line("markers", "long(keep=0): without --long, only so many of its cases run")
    config.addinivalue_line("markers", "compiled: is about the compiled engine")


def pytest_runtest_setup(item):
    if item.get_closest_marker("compiled") and os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
        pytest.skip("needs the JIT")
