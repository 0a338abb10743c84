"""One pool of threads, shared by every call. Kernels and NumPy's sort release the GIL."""

import functools
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from numbers import Integral
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar

from fastmetrics import tuning
from fastmetrics.errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Task = TypeVar("Task")
Result = TypeVar("Result")

MOST_THREADS = 1024
LONGEST_TASK = 16  # times `TASK_ROWS`, which bounds the memory of a plain step, and the wait after Ctrl-C
CGROUP = "/sys/fs/cgroup"
MEMBERSHIPS = "/proc/self/cgroup"
QUOTA_FILES = {"": ("cpu.max",), "cpu": ("cpu.cfs_quota_us", "cpu.cfs_period_us")}
"""By the controller whose folder holds them: none in cgroups v2, and `cpu` in v1."""
_requested: int | None = None


@functools.lru_cache(1)
def _pool(helpers: int) -> "ThreadPoolExecutor":
    """No more helpers than were asked for, however calls nest. A pool that is replaced ends its threads."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(helpers, thread_name_prefix="fastmetrics")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a forked child inherits the pool but not its threads


def set_num_threads(n: int | None) -> None:
    """Limit the threads that each call uses. No result depends on their number.

    Parameters
    ----------
    n : int or None
        The most threads. `None` goes back to ``OMP_NUM_THREADS``, or else to the CPUs that this process may use,
        within the quota of its container or service.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.set_num_threads(1)
    >>> fm.set_num_threads(None)
    """
    global _requested
    if n is not None and not (isinstance(n, Integral) and 1 <= n <= MOST_THREADS):
        raise InputError(f"n is {n!r}; pass a whole number of threads from 1 to {MOST_THREADS}, or None.")
    _requested = None if n is None else int(n)


def thread_count() -> int:
    if _requested is not None:
        return _requested
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if outermost.isdecimal() and int(outermost) > 0:
        return min(int(outermost), MOST_THREADS)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cpus, _cpu_quota())


@functools.cache
def _cpu_quota() -> int:
    """The CPUs whose time this process may use. More threads would only be stopped in turn."""
    cpus = MOST_THREADS
    for controller, files in QUOTA_FILES.items():
        for group in _control_groups(controller):
            with suppress(OSError, ValueError):  # no such group in view, or a quota of "max"
                quota, period = map(int, " ".join(_text_of(group, name) for name in files).split())
                if quota > 0:
                    cpus = min(cpus, math.ceil(quota / period))
    return cpus


def _control_groups(controller: str) -> list[str]:
    """The folders of this process's group and of all above it, since each one's quota binds."""
    own = []
    with suppress(OSError):  # not Linux
        for membership in _text_of(MEMBERSHIPS).splitlines():
            _, controllers, path = membership.split(":", maxsplit=2)
            if controller in controllers.split(","):
                own = path.strip("/").split("/")
    return [os.path.join(CGROUP, controller, *own[:depth]) for depth in range(len(own) + 1)]


def _text_of(*path: str) -> str:
    with open(os.path.join(*path), "rb") as file:
        return os.fsdecode(file.read())


def run(work: Callable[[Task], Result], tasks: Sequence[Task], rows: int | None = None) -> list[Result]:
    """`[work(task) for task in tasks]`, on threads unless the tasks' `rows` in all are too few to gain.

    The caller works too and never waits for a helper that has not started, so calls may nest. An error or
    Ctrl-C drops the tasks not yet begun, and is raised once those under way have ended, or at a further Ctrl-C.
    """
    if len(tasks) == 1:
        return [work(tasks[0])]
    if rows is not None and rows < 2 * tuning.TASK_ROWS:
        return [work(task) for task in tasks]
    job = _Job(work, tasks)
    try:
        _call_helpers(job, len(tasks) - 1)
        job.drain()
        job.close()
    except BaseException:
        job.close()  # the tasks under way still write to the caller's arrays
        raise
    finally:
        results, errors = job.hand_over()
    if errors:
        raise errors[0]
    return results


class _Job:
    """The tasks of one call.

    Helpers sign in here themselves. The pool's futures cannot tell who is at work: a `submit` that fails to start a
    thread returns none, yet has queued its call for the other threads.
    """

    def __init__(self, work: Callable[[Any], Any], tasks: Sequence[Any]) -> None:
        self.waiting = deque((index, work, task) for index, task in enumerate(tasks))
        self.results: list[Any] = [None] * len(tasks)
        self.errors: list[BaseException] = []
        self.helpers_at_work: list[threading.RLock] = []

    def drain(self) -> None:
        while True:
            try:
                index, work, task = self.waiting.popleft()
            except IndexError:
                return
            self.results[index] = work(task)

    def help(self) -> None:
        at_work = threading.RLock()
        with at_work:
            self.helpers_at_work.append(at_work)
            try:
                self.drain()
            except BaseException as error:
                self.errors.append(error)
                self.waiting.clear()

    def close(self) -> None:
        """Wait for the tasks under way; a helper that signs in later finds none. Safe to repeat."""
        self.waiting.clear()
        for at_work in self.helpers_at_work:
            with at_work:
                pass

    def hand_over(self) -> tuple[list[Any], list[BaseException]]:
        """The job may stay long in the pool's queue, and must keep no arrays alive there."""
        outcome = (self.results, self.errors)
        self.results = []
        self.errors = []
        return outcome


def _call_helpers(job: _Job, most: int) -> None:
    spare = thread_count() - 1
    with suppress(RuntimeError):  # no new threads, at a limit or at interpreter exit: those there are do it all
        for _ in range(min(spare, most)):
            _pool(spare).submit(job.help)


def run_sheltered(work: Callable[[], object]) -> None:
    """Do work that an interruption would leave broken. Ctrl-C ends the wait for it, while the work runs to its end.

    Python raises a signal's exception in the main thread alone, so the work has a thread of its own.
    """
    outcome: SimpleQueue[BaseException | None] = SimpleQueue()  # unlike a future's, its lock cannot be left held

    def work_and_report() -> None:
        try:
            work()
        except BaseException as error:
            outcome.put(error)
        else:
            outcome.put(None)

    try:
        threading.Thread(target=work_and_report, name="fastmetrics-sheltered", daemon=False).start()
    except RuntimeError:  # no new threads, at a limit or at interpreter exit
        work_and_report()
    error = outcome.get()
    if error is not None:
        raise error


def slices(length: int, rows: int | None = None) -> list[slice]:
    """Cut `length` items, which stand for `rows` rows of work, into a few even tasks per thread."""
    worthwhile = min((length if rows is None else rows) // tuning.TASK_ROWS, length)
    if worthwhile < 2:
        return [slice(0, length)]
    return evenly(length, min(worthwhile, max(4 * thread_count(), worthwhile // LONGEST_TASK)))


def evenly(length: int, parts: int) -> list[slice]:
    return [slice(length * part // parts, length * (part + 1) // parts) for part in range(parts)]
