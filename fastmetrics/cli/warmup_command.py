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

    folder = cache.writable_folder()
    if folder is None:
        raise InputError("No folder for the cache can be written. Name one in the variable NUMBA_CACHE_DIR.")
    with _helped_on_another_cpu():
        fastmetrics.warmup()
    stored = len(list(folder.glob(f"*{cache.INDEX}")))
    if not stored:
        raise InputError(f"No kernel was stored in {folder}. Check that NUMBA_DISABLE_JIT is not set.")
    print(f"{stored} compiled kernels are in {folder}")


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
