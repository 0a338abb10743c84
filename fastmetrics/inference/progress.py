"""A bar on standard error while resampling."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

PATIENCE = 1.0  # seconds of work before a bar appears unasked


@contextmanager
def progress_bar(total: int, shown: bool | None) -> Iterator[Callable[[int], None]]:
    """Yields a function that any thread may call with the steps it has done. `None` shows long work on a terminal."""
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    if not (shown or (shown is None and is_terminal)):
        yield lambda steps: None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), redirect_stdout=False, transient=shown is None)
    task = bar.add_task("Resampling", total=total)
    due = time.monotonic() + (0 if shown else PATIENCE)
    first_to_be_due = threading.Lock()
    with ExitStack() as open_bars:

        def advance(steps: int) -> None:
            bar.advance(task, steps)
            if time.monotonic() >= due and first_to_be_due.acquire(blocking=False):
                open_bars.enter_context(bar)

        advance(0)
        yield advance
