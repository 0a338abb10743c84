"""Runs kernels as plain Python while that is quicker than to load Numba, so that a small job starts at once."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

MOST_ITEMS = 1 << 14
"""In any one argument of a call that is interpreted."""
BUDGET = 0.6
"""Seconds: about what it costs to import Numba and load kernels from the cache."""
LEAST_CHARGE = 0.001
"""For each call, so that a loop of tiny ones is soon compiled too."""

_spent = 0.0


def stop_interpreting() -> None:
    global _spent
    _spent = BUDGET


def is_worth_interpreting(arguments: tuple[Any, ...]) -> bool:
    return _spent < BUDGET and all(each.size <= MOST_ITEMS for each in arguments if isinstance(each, np.ndarray))


def interpret(function: Callable[..., Any], *arguments: Any) -> Any:
    global _spent
    start = time.perf_counter()
    with np.errstate(all="ignore"):  # machine arithmetic wraps in silence
        result = function(*arguments)
    _spent += max(time.perf_counter() - start, LEAST_CHARGE)
    return _plain(result)


def _plain(result: Any) -> Any:
    """Python's own numbers, as a compiled kernel returns them."""
    if isinstance(result, tuple):
        return tuple(map(_plain, result))
    return result.item() if isinstance(result, np.generic) else result
