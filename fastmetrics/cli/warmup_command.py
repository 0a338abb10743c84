"""`fastmetrics warmup`."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from fastmetrics import threads
from fastmetrics.errors import InputError

EXAMPLE = "warmup"
HALF_OF_THE_WORK = "import fastmetrics.api.precompile as all; all.warm_up_for(all.SCORE_TYPES[-1])"


def warmup() -> None:
    """Compile the kernels and store them, so that later processes only load them."""
    import fastmetrics
    from fastmetrics.engine.compiled import cache

    with _helped_on_another_cpu():
        fastmetrics.warmup()
    if not cache.in_use:
        raise InputError("Nothing was stored. Name a writable folder in NUMBA_CACHE_DIR, or unset NUMBA_DISABLE_JIT.")
    for folder, kernels in cache.in_use.items():
        print(f"{kernels} compiled kernels are in {folder}")


@contextmanager
def _helped_on_another_cpu() -> Iterator[None]:
    """Numba compiles on one thread. This process loads what the other has stored, and compiles whatever it has not."""
    if threads.thread_count() == 1:
        yield
        return
    with subprocess.Popen([sys.executable, "-P", "-c", HALF_OF_THE_WORK], stderr=subprocess.DEVNULL) as helper:
        try:
            yield
        finally:
            helper.kill()
