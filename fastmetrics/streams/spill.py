"""An exact evaluation in bounded memory: rows are partitioned by score into spill files, each then read alone.

Rows are handled a chunk at a time, which is as many as fit in the limit. The first chunk chooses the score ranges. A
file that turns out too large, as with sorted input, is partitioned again by a sample of its own. Long ties collapse
as they are written, so every round makes progress.
"""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from io import FileIO
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.columns import Columns, join_columns
from fastmetrics.data.scores import Scale
from fastmetrics.data.widening import common_scale, widened
from fastmetrics.errors import InputError, mention
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.streamed import Question, Streamed
from fastmetrics.samples.whole import Range, Whole, class_totals
from fastmetrics.streams.ranges import divide, ordered, outside_each, pivots_of
from fastmetrics.typing import Array

BYTES_PER_ROW = 96  # at the worst: weighted float64 rows while they are joined, sorted and collapsed
FEWEST_ROWS = 1024
MOST_RANGES = 128
SAMPLE_ROWS = 1 << 14
MOST_PAGE_BYTES = 1 << 20


class Scratch:
    """Temporary files that nothing can leave behind: they are pages of one file that has no name.

    The system frees such a file however the process ends. One serves for all, since a process may hold few open. The
    pages of a deleted file are used again, so the disk holds no more than it would with real files.
    """

    def __init__(self, disk: FileIO, page_bytes: int) -> None:
        self.disk = disk
        self.page_bytes = page_bytes
        self.free_pages: list[int] = []
        self._n_pages = 0

    def take_page(self) -> int:
        if self.free_pages:
            return self.free_pages.pop()
        self._n_pages += 1
        return self._n_pages - 1


@contextmanager
def open_scratch(page_bytes: int) -> Iterator[Scratch]:
    """In the temporary folder."""
    with tempfile.TemporaryFile(buffering=0, prefix="fastmetrics-") as disk:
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
            room = self._seek(self._size)
            written = self._scratch.disk.write(rest[:room])
            self._size += written
            rest = rest[written:]

    def read_into(self, buffer: memoryview, position: int) -> None:
        rest = buffer.cast("B")
        while rest:
            room = self._seek(position)
            read = self._scratch.disk.readinto(rest[:room])
            if not read:
                raise OSError("the temporary file was cut short")
            position += read
            rest = rest[read:]

    def delete(self) -> None:
        self._scratch.free_pages += reversed(self._pages)  # so that they are taken again in order
        self._pages = []
        self._size = 0

    def _seek(self, position: int) -> int:
        """Returns the bytes from there to the end of the page."""
        page_bytes = self._scratch.page_bytes
        page, offset = divmod(position, page_bytes)
        self._scratch.disk.seek(self._pages[page] * page_bytes + offset)
        return page_bytes - offset


class SpillError(InputError, OSError):
    """The temporary folder cannot hold the rows."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Without it, Dask's pickler of errors calls the `__new__` of the wrong base."""
        return type(self), self.args, vars(self)


class Layout(NamedTuple):
    """How one piece lies in a spill file: its labels, then its scores, then any weights."""

    n_rows: int
    score_type: np.dtype[Any]
    weight_type: np.dtype[Any] | None


class SpillFile:
    """The rows of one score range, as pieces in the order that they came."""

    def __init__(self, scratch: Scratch) -> None:
        self.contents = ScratchFile(scratch)
        self.n_rows = 0
        self.totals = np.zeros(2, np.int64)
        self.layouts: list[Layout] = []

    def append(self, piece: Columns) -> None:
        for array in (piece.labels, piece.scores, piece.weights):
            if array is not None:
                self.contents.append(array.data)
        weight_type = None if piece.weights is None else piece.weights.dtype
        self.layouts.append(Layout(len(piece.labels), piece.scale.dtype, weight_type))
        self.n_rows += len(piece.labels)
        self.totals = self.totals + class_totals(piece)  # not in place, since weights make the totals floats

    def read(self, scale: Scale) -> Iterator[Columns]:
        """The pieces, with their scores widened to `scale`."""
        position = 0

        def read_next(dtype: Any, n_rows: int) -> Array:
            nonlocal position
            array = np.empty(n_rows, dtype)
            self.contents.read_into(array.data, position)
            position += array.nbytes
            return array

        for n_rows, score_type, weight_type in self.layouts:
            labels = read_next(bool, n_rows)
            scores = widened(read_next(score_type, n_rows), scale)
            weights = None if weight_type is None else read_next(weight_type, n_rows)
            yield Columns(labels, scores, scale, weights)


class Spill:
    """Turns batches into a sample that keeps within a memory limit."""

    def __init__(self, memory_limit: int) -> None:
        self.chunk_rows = max(memory_limit // BYTES_PER_ROW, FEWEST_ROWS)
        self.scale: Scale
        """Holds every score so far exactly."""
        self._lowest = np.inf
        self._highest = -np.inf

    @contextmanager
    def sample(self, batches: Iterable[Columns], threshold: float) -> Iterator[Sample]:
        """Read all the batches. The files last as long as the context."""
        chunks = self._chunks(self._noting_scale_and_range(batches))
        first = next(chunks)
        fits_in_memory = len(first.labels) < self.chunk_rows
        if fits_in_memory:
            yield Whole(first, threshold)
            return
        stride = max(self.chunk_rows // SAMPLE_ROWS, 1)
        pivots = pivots_of(first.scores[::stride], MOST_RANGES)
        chunks = _put_back_and_free([first], chunks)
        del first
        page_bytes = min(self.chunk_rows, MOST_PAGE_BYTES)  # a file then fills several, and wastes little of its last
        try:
            with open_scratch(page_bytes) as scratch:
                files = self._partition(chunks, pivots, scratch)
                files = list(self._split_oversized(files, scratch))
                totals = np.sum([file.totals for file in files], axis=0)
                score_range = np.array([self._lowest, self._highest])
                visit = partial(self._visit, files, threshold)
                yield Streamed(visit, self.scale, totals, score_range, threshold)
        except OSError as error:
            raise SpillError(
                f"The rows cannot be spilled to {tempfile.gettempdir()}: {error.strerror or error}. Free some space, ",
                mention("point TMPDIR at another disk, or use {max_bins}, which needs none."),
            ) from None

    def _noting_scale_and_range(self, batches: Iterable[Columns]) -> Iterator[Columns]:
        for index, batch in enumerate(batches):
            if index == 0:
                self.scale = batch.scale
            else:
                self.scale = common_scale([self.scale, batch.scale], [batch.scores])
            self._lowest = min(self._lowest, batch.scores.min().item())
            self._highest = max(self._highest, batch.scores.max().item())
            yield batch

    def _chunks(self, batches: Iterable[Columns]) -> Iterator[Columns]:
        """The same rows, `chunk_rows` at a time; only the last chunk may be shorter."""
        held: list[Columns] = []
        free_rows = self.chunk_rows
        for batch in batches:
            while len(batch.labels) >= free_rows:
                held.append(batch.take(slice(free_rows)))
                batch = batch.take(slice(free_rows, None))
                free_rows = self.chunk_rows
                yield self._join_and_free(held)
            held.append(batch)
            free_rows -= len(batch.labels)
        if free_rows < self.chunk_rows:
            yield self._join_and_free(held)

    def _join_and_free(self, held: list[Columns]) -> Columns:
        """Empties the list, so that the rows are not in memory twice afterwards."""
        parts = [part._replace(scores=widened(part.scores, self.scale)) for part in held]
        held.clear()
        return join_columns(parts, self.scale)

    def _partition(self, chunks: Iterable[Columns], pivots: Array, scratch: Scratch) -> list[SpillFile]:
        """A file for each score range that has rows, strictest first."""
        files = [SpillFile(scratch) for _ in range(len(pivots) + 1)]
        for chunk in map(ordered, chunks):
            pieces = divide(chunk, widened(pivots, chunk.scale))
            for file, piece in zip(files, pieces):
                if len(piece.labels):
                    file.append(piece)
            del chunk, pieces, piece  # before the next chunk is read
        return [file for file in files if file.n_rows]

    def _split_oversized(self, files: list[SpillFile], scratch: Scratch) -> Iterator[SpillFile]:
        """The files, with any that does not fit in memory partitioned again."""
        for file in files:
            if file.n_rows <= self.chunk_rows:
                yield file
                continue
            # Aiming at half a chunk each leaves room for the sample to be wrong.
            n_ranges = min(2 * file.n_rows // self.chunk_rows + 2, MOST_RANGES)
            pivots = pivots_of(self._sample_scores(file), n_ranges)
            smaller = self._partition(self._chunks(file.read(self.scale)), pivots, scratch)
            file.contents.delete()
            yield from self._split_oversized(smaller, scratch)

    def _sample_scores(self, file: SpillFile) -> Array:
        """Scores at even steps through the whole file."""
        stride = file.n_rows // min(SAMPLE_ROWS, self.chunk_rows) + 1
        rows_passed = 0
        sample = []
        for piece in file.read(self.scale):
            first_row = -rows_passed % stride
            sample.append(piece.scores[first_row::stride].copy())  # a view would keep the whole piece in memory
            rows_passed += len(piece.scores)
        return np.concatenate(sample)

    def _visit(self, files: list[SpillFile], threshold: float, questions: Sequence[Question]) -> list[list[Any]]:
        """Read each file once, and put all the questions to it."""
        answers = []
        outsides = outside_each([file.totals for file in files])
        for file, outside in zip(files, outsides):
            rows = Range(self._join_and_free(list(file.read(self.scale))), outside, threshold)
            answers.append([ask(rows) for ask in questions])
            del rows  # before the next file is read
        return answers


def _put_back_and_free(first: list[Columns], rest: Iterator[Columns]) -> Iterator[Columns]:
    """All the chunks. The first comes in a list that is emptied, so that its memory is freed once it is written."""
    yield first.pop()
    yield from rest
