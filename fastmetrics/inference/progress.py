"""Progress on standard error while resampling: a bar on a terminal, and a line now and then in a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

PATIENCE = 1.0  # seconds of work before a bar appears unasked
SECONDS_PER_LINE = 10.0

Advance = Callable[[int], None]


@contextmanager
def progress_bar(total: int, shown: bool | None) -> Iterator[Advance]:
    """Yields a function that any thread may call with the steps it has done. `None` shows long work only."""
    if shown is False or sys.stderr is None:
        yield lambda steps: None
        return
    with (_bar if sys.stderr.isatty() else _lines)(total, bool(shown)) as advance:
        yield advance


@contextmanager
def _bar(total: int, is_asked_for: bool) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), redirect_stdout=False, transient=not is_asked_for)
    task = bar.add_task("Resampling", total=total)
    due = time.monotonic() + (0 if is_asked_for else PATIENCE)
    first_to_be_due = threading.Lock()
    with ExitStack() as open_bars:

        def advance(steps: int) -> None:
            bar.advance(task, steps)
            if time.monotonic() >= due and first_to_be_due.acquire(blocking=False):
                open_bars.enter_context(bar)

        advance(0)
        yield advance


@contextmanager
def _lines(total: int, is_asked_for: bool) -> Iterator[Advance]:
    start = last_line = time.monotonic()
    done = 0
    lock = threading.Lock()

    def advance(steps: int) -> None:
        nonlocal done, last_line
        with lock:
            done += steps
            now = time.monotonic()
            has_begun = is_asked_for or last_line > start
            if now - last_line >= SECONDS_PER_LINE or (has_begun and done == total):
                last_line = now
                print(f"Resampling: {100 * done // total}% after {now - start:.0f} s", file=sys.stderr, flush=True)

    yield advance
