"""The shelf of one machine: a temporary file."""

import itertools
import math
import os
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from io import FileIO
from typing import Any

import numpy as np

from fastmetrics import threads
from fastmetrics.data.held import Record, Result, Task, pieces_by_target
from fastmetrics.data.regrouping import in_order_of_codes
from fastmetrics.errors import InputError, mention
from fastmetrics.typing import Array

MOST_TARGETS = 256
"""More would each get too few rows of a part for one write, so they are dealt to in two rounds."""
MOST_PAGE_BYTES = 1 << 18
LARGEST_REUSED_BYTES = 31 << 20
TARGET = "target"


class SpillError(InputError, OSError):
    """The temporary folder cannot hold the rows."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Without it, Dask's pickler of errors calls the `__new__` of the wrong base."""
        return type(self), self.args, vars(self)


@contextmanager
def _spilling() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SpillError(
            f"The rows cannot be spilled to {tempfile.gettempdir()}: {error.strerror or error}. Free some space, ",
            mention("point TMPDIR at another disk, or raise {memory_limit}."),
        ) from None


class Scratch:
    """Temporary files that nothing can leave behind: they are pages of one file that has no name.

    The system frees such a file however the process ends. One serves for all, since a process may hold few open. The
    pages of a deleted file are used again, so the disk holds no more than it would with real files.
    """

    def __init__(self, disk: FileIO, page_bytes: int) -> None:
        self.disk = disk
        self.page_bytes = page_bytes
        self.free_pages: list[int] = []
        self._new_pages = itertools.count()
        self._lock = threading.Lock()

    def take_page(self) -> int:
        with self._lock:
            return self.free_pages.pop() if self.free_pages else next(self._new_pages)

    def move(self, buffer: memoryview, position: int, is_write: bool) -> int:
        """Write or read at a position. Returns the bytes that were moved."""
        if hasattr(os, "preadv"):
            return (os.pwritev if is_write else os.preadv)(self.disk.fileno(), [buffer], position)
        with self._lock:  # on Windows, threads take turns
            self.disk.seek(position)
            return self.disk.write(buffer) if is_write else self.disk.readinto(buffer)


@contextmanager
def open_scratch(page_bytes: int) -> Iterator[Scratch]:
    """In the temporary folder."""
    with _spilling():
        disk = tempfile.TemporaryFile(buffering=0, prefix="fastmetrics-")  # noqa: SIM115
    with disk:
        yield Scratch(disk, page_bytes)


class ScratchFile:
    """Bytes that are written at the end, and read anywhere."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._pages: list[int] = []
        self._size = 0

    def append(self, data: memoryview) -> None:
        rest = data.cast("B")
        while rest:
            if self._size == len(self._pages) * self._scratch.page_bytes:
                self._pages.append(self._scratch.take_page())
            written = self._move(rest, self._size, is_write=True)
            self._size += written
            rest = rest[written:]

    def read_into(self, buffer: memoryview, position: int) -> None:
        rest = buffer.cast("B")
        while rest:
            read = self._move(rest, position, is_write=False)
            if not read:
                raise OSError("the temporary file was cut short")
            position += read
            rest = rest[read:]

    def delete(self) -> None:
        self._scratch.free_pages.extend(self._pages[::-1])  # so that they are taken again in order
        self._pages = []
        self._size = 0

    __del__ = delete

    def _move(self, buffer: memoryview, position: int, is_write: bool) -> int:
        """At most to the end of the page."""
        page_bytes = self._scratch.page_bytes
        page, offset = divmod(position, page_bytes)
        return self._scratch.move(buffer[: page_bytes - offset], self._pages[page] * page_bytes + offset, is_write)


class Pile(Mapping[Any, Array]):
    """A record on the disk. Each array is read when it is asked for."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._files: dict[Any, ScratchFile] = {}
        self._forms: dict[Any, tuple[tuple[int, ...], np.dtype[Any]]] = {}

    def append(self, record: Record) -> None:
        """Along the first axis."""
        with _spilling():
            for name, array in record.items():
                if name not in self._files:
                    self._files[name], self._forms[name] = ScratchFile(self._scratch), ((0,), array.dtype)
                (n_rows, *_), dtype = self._forms[name]
                assert array.dtype == dtype
                self._files[name].append(np.ascontiguousarray(array).reshape(-1).data)
                self._forms[name] = (n_rows + len(array), *array.shape[1:]), dtype

    def read(self, name: Any, start: int = 0, most_rows: float = math.inf) -> Array:
        (n_rows, *row_shape), dtype = self._forms[name]
        array = np.empty((int(min(n_rows - start, most_rows)), *row_shape), dtype)
        with _spilling():
            self._files[name].read_into(array.reshape(-1).data, start * array.strides[0])
        return array

    def __getitem__(self, name: Any) -> Array:
        return self.read(name)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


class Disk:
    """A `Shelf` whose handles are piles. One task or two run at a time, while the last results are written."""

    def __init__(self, scratch: Scratch, part_rows: int) -> None:
        self._scratch = scratch
        self.part_rows = part_rows

    def run(self, tasks: Sequence[Task]) -> list[Any]:
        return list(_results_of(tasks))

    def keep(self, tasks: Sequence[Task]) -> list[Any]:
        return self.keep_each(_results_of(tasks))

    def keep_each(self, records: Iterable[Record]) -> list[Pile]:
        return _written_meanwhile(self.pile_of, records)

    def pile_of(self, record: Record) -> Pile:
        pile = Pile(self._scratch)
        pile.append(record)
        return pile

    def deal(self, tasks: Sequence[Task], n_targets: int) -> tuple[list[Any], list[int]]:
        return self._deal(_results_of(tasks), n_targets)

    def _deal(self, dealt: Iterable[tuple[Record, Array]], n_targets: int) -> tuple[list[Pile], list[int]]:
        if n_targets > MOST_TARGETS:
            return self._deal_twice(dealt, n_targets)
        piles = [Pile(self._scratch) for _ in range(n_targets)]
        return piles, np.sum(_written_meanwhile(partial(_add_to_each, piles), dealt), axis=0).tolist()

    def _deal_twice(self, dealt: Iterable[tuple[Record, Array]], n_targets: int) -> tuple[list[Pile], list[int]]:
        """To runs of targets, and then within each run."""
        firsts = np.arange(0, n_targets, max(math.isqrt(n_targets), n_targets // MOST_TARGETS) + 1)
        lengths = np.diff(firsts, append=n_targets).tolist()
        places = np.concatenate([np.arange(length, dtype=np.uint32) for length in lengths])

        def by_run(record: Record, sizes: Array) -> tuple[Record, Array]:
            return {**record, TARGET: places.repeat(sizes)}, np.add.reduceat(sizes, firsts)

        def by_target(run: Pile, length: int, start: int) -> tuple[Record, Array]:
            record = {name: run.read(name, start, self.part_rows) for name in run}
            targets = record.pop(TARGET) if record else np.empty(0, np.uint32)
            moved, sizes = in_order_of_codes(list(record.values()), targets, length)
            return dict(zip(record, moved)), sizes

        runs, run_sizes = self._deal((by_run(*each) for each in dealt), len(firsts))
        piles, sizes = [], []
        for length, n_rows in zip(lengths, run_sizes):
            starts = range(0, max(n_rows, 1), self.part_rows)
            own_piles, own_sizes = self._deal(map(partial(by_target, runs.pop(0), length), starts), length)
            piles += own_piles
            sizes += own_sizes
        return piles, sizes


@contextmanager
def open_disk(part_rows: int) -> Iterator[Disk]:
    # Having once freed so large a block, glibc keeps a task's memory for the next, which then faults in no fresh pages.
    np.empty(min(16 * part_rows, LARGEST_REUSED_BYTES), np.uint8)
    with open_scratch(min(part_rows, MOST_PAGE_BYTES)) as scratch:  # an array wastes little of its last page
        yield Disk(scratch, part_rows)


def _results_of(tasks: Sequence[Task]) -> Iterator[Any]:
    at_once = 1 if tasks[0].fills_memory else 2
    for start in range(0, len(tasks), at_once):
        results = threads.run(lambda task: task.work(*task.handles), tasks[start : start + at_once])
        while results:
            yield results.pop(0)


def _add_to_each(piles: list[Pile], dealt: tuple[Record, Array]) -> Array:
    record, sizes = dealt
    for target, piece in pieces_by_target(record, sizes):
        piles[target].append(piece)
    return sizes


def _written_meanwhile(write: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
    """`write` on each item in turn, while the next is being made."""
    if threads.thread_count() == 1:
        return list(map(write, items))
    writings: list[Future[Result]] = []
    with ThreadPoolExecutor(1, thread_name_prefix="fastmetrics") as writer:
        for item in items:
            if writings:
                writings[-1].result()
            writings.append(writer.submit(write, item))
            del item  # before the next is made
    return [writing.result() for writing in writings]
