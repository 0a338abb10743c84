"""Decides which engine runs: the plain one until it has cost what the compiled one would, and then that.

Each step that has both is written in NumPy, and marked `taken_over`. The time spent in such steps is added up. Once it
passes what loading Numba costs, they try their compiled form first. A kernel that the disk cache lacks then refuses to
run until compiling has been paid for too, and its step goes on in NumPy. So steps change over one by one, and each
must take what either form of another has made.
"""

import functools
import importlib
import math
from collections.abc import Callable
from time import perf_counter
from typing import Any, TypeVar, cast

import numpy as np

Step = TypeVar("Step", bound=Callable[..., Any])
Result = TypeVar("Result")

LOAD_SECONDS = 0.6
"""About what it costs to import Numba and load kernels from the cache."""
COMPILE_SECONDS = 3.0
"""About what it costs to compile the kernels of one kind of call."""
WAIT_PER_PLAIN_SECOND = 2
"""The most that is spent on compiling. More than this process is sure to regain, since later ones load the result."""
SAVED_PER_ROW = 10e-9
"""Seconds that the compiled engine is sure to save on each row that it sorts or resamples."""

_plain_seconds = 0.0
_waited_seconds = 0.0


class NotCompiled(Exception):
    """A kernel would have to be compiled, which has not been paid for. No work of its step is kept."""


def taken_over(module: str) -> Callable[[Step], Step]:
    """Mark a plain step. Its compiled form is the function of the same name in this module of `engine/compiled/`."""

    def mark(plain: Step) -> Step:
        compiled: Any = None

        @functools.wraps(plain)
        def step(*arguments: Any) -> Any:
            nonlocal compiled
            if _plain_seconds > LOAD_SECONDS:
                if compiled is None:
                    home = importlib.import_module(f"fastmetrics.engine.compiled.{module}")
                    compiled = getattr(home, plain.__name__.lstrip("_"))
                try:
                    return compiled(*arguments)
                except NotCompiled:
                    pass
            with np.errstate(all="ignore"):  # as silent as a kernel
                return _timed(plain, *arguments)

        return cast(Step, step)

    return mark


def shortcut(fast: Callable[[], Result | None], general: Callable[[], Result]) -> Result:
    """For a route that the compiled engine alone has. `fast` gives `None` for input that it does not serve."""
    if _plain_seconds > LOAD_SECONDS:
        try:
            found = fast()
        except NotCompiled:
            pass
        else:
            return general() if found is None else found
    return _timed(general)


def _timed(work: Callable[..., Result], *arguments: Any) -> Result:
    """Steps that nest, or run side by side on threads, count once. A wait for the compiler does not count."""
    global _plain_seconds
    spent_before, waited_before, start = _plain_seconds, _waited_seconds, perf_counter()
    result = work(*arguments)
    spent = spent_before + perf_counter() - start - (_waited_seconds - waited_before)
    if spent > _plain_seconds:
        _plain_seconds = spent
    return result


def foresee(rows: int) -> None:
    """Before work on so many rows. If it alone repays loading or compiling, the plain engine does not begin it."""
    global _plain_seconds
    saved = rows * SAVED_PER_ROW
    if saved > LOAD_SECONDS:
        _plain_seconds = max(_plain_seconds, saved)


def change_now() -> None:
    """From here on, every kernel is loaded or compiled at its first call."""
    global _plain_seconds
    _plain_seconds = math.inf


def may_compile() -> bool:
    return _plain_seconds > COMPILE_SECONDS and _waited_seconds < WAIT_PER_PLAIN_SECOND * _plain_seconds


def add_wait(seconds: float) -> None:
    """Time spent on loading or compiling a kernel."""
    global _waited_seconds
    _waited_seconds += seconds
