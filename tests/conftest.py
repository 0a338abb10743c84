import os

import pytest
from hypothesis import HealthCheck, settings

from fastmetrics.kernels import compiler
from fastmetrics.kernels.interpreter import stop_interpreting
from tests.routes import ROUTES, route_settings

settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
stop_interpreting()  # so that no test depends on its place in the run; test_start.py has processes of its own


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


def pytest_configure(config):
    config.addinivalue_line("markers", "compiled: needs the JIT, for its size or its subject")


def pytest_runtest_setup(item):
    if item.get_closest_marker("compiled") and os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
        pytest.skip("needs the JIT")
