"""An exact evaluation in bounded memory: rows are dealt into files by score range, and each range is walked alone.

The first rows choose the ranges. A range that turns out too large, as with sorted input, is dealt again by a sample
of its own. Long ties collapse as they are dealt, so every round makes progress.
"""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fastmetrics.errors import InputError
from fastmetrics.inputs.columns import Columns, join_columns
from fastmetrics.inputs.scores import Scale
from fastmetrics.inputs.widening import common_scale, widened
from fastmetrics.kernels.compiler import Array
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.streamed import Question, Streamed
from fastmetrics.samples.whole import Range, Whole, class_totals
from fastmetrics.streams.ranges import divide, ordered, outside_each, pivots_of

BYTES_PER_ROW = 96  # at the worst: weighted float64 rows while they are joined, sorted and collapsed
FEWEST_ROWS, MOST_RANGES, SAMPLE_ROWS = 1024, 128, 1 << 14


class SpillError(InputError, OSError):
    """The temporary folder cannot hold the rows."""


class Pile:
    """The rows of one range, in a file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows = 0
        self.totals = np.zeros(2, np.int64)
        self.pieces: list[tuple[int, Scale, Any]] = []

    def append(self, piece: Columns) -> None:
        with self.path.open("ab") as file:
            file.writelines(each.data for each in (piece.labels, piece.scores, piece.weights) if each is not None)
        self.pieces.append((len(piece.labels), piece.scale, None if piece.weights is None else piece.weights.dtype))
        self.rows += len(piece.labels)
        self.totals = self.totals + class_totals(piece)

    def read(self, scale: Scale) -> Iterator[Columns]:
        with self.path.open("rb") as file:

            def take(dtype: Any, rows: int) -> Array:
                array = np.empty(rows, dtype)
                if file.readinto(array.data) != array.nbytes:
                    raise OSError("a spill file was cut short")
                return array

            for rows, stored, weights in self.pieces:
                labels, scores = take(bool, rows), widened(take(stored.dtype, rows), scale)
                yield Columns(labels, scores, scale, None if weights is None else take(weights, rows))


class Spill:
    def __init__(self, memory_limit: int) -> None:
        self.room = max(memory_limit // BYTES_PER_ROW, FEWEST_ROWS)
        self.scale: Scale
        self._lowest = np.inf
        self._highest = -np.inf

    @contextmanager
    def sample(self, batches: Iterable[Columns], threshold: float) -> Iterator[Sample]:
        """Read all the batches. The files last as long as the context."""
        loads = self._loads(self._surveyed(batches))
        first = next(loads)
        if len(first.labels) < self.room:  # it is all there is
            yield Whole(first, threshold)
            return
        pivots = pivots_of(first.scores[:: max(self.room // SAMPLE_ROWS, 1)], MOST_RANGES)
        loads = _put_back_and_free([first], loads)
        del first
        try:
            with tempfile.TemporaryDirectory(prefix="fastmetrics-") as folder:
                piles = list(self._small_enough(self._deal(loads, pivots, Path(folder) / "range")))
                totals = np.sum([pile.totals for pile in piles], axis=0)
                score_range = np.array([self._lowest, self._highest])
                yield Streamed(partial(self._visit, piles, threshold), self.scale, totals, score_range, threshold)
        except OSError as error:
            raise SpillError(
                f"The rows cannot be spilled to {tempfile.gettempdir()}: {error.strerror or error}. Free some space, "
                "point TMPDIR at another disk, or use max_bins (--max-bins), which needs none."
            ) from None

    def _surveyed(self, batches: Iterable[Columns]) -> Iterator[Columns]:
        for index, batch in enumerate(batches):
            self.scale = common_scale([self.scale, batch.scale], [batch.scores]) if index else batch.scale
            self._lowest = min(self._lowest, batch.scores.min().item())
            self._highest = max(self._highest, batch.scores.max().item())
            yield batch

    def _loads(self, batches: Iterable[Columns]) -> Iterator[Columns]:
        """As many rows at a time as there is room for."""
        held: list[Columns] = []
        free = self.room
        for batch in batches:
            while len(batch.labels) >= free:
                held.append(batch.take(slice(free)))
                batch, free = batch.take(slice(free, None)), self.room
                yield self._emptied(held)
            held.append(batch)
            free -= len(batch.labels)
        if free < self.room:
            yield self._emptied(held)

    def _emptied(self, held: list[Columns]) -> Columns:
        parts = [part._replace(scores=widened(part.scores, self.scale)) for part in held]
        held.clear()
        return join_columns(parts, self.scale)

    def _deal(self, loads: Iterable[Columns], pivots: Array, stem: Path) -> list[Pile]:
        piles = [Pile(stem.with_name(f"{stem.name}-{index}")) for index in range(len(pivots) + 1)]
        for rows in map(ordered, loads):
            for pile, piece in zip(piles, divide(rows, widened(pivots, rows.scale))):
                if len(piece.labels):
                    pile.append(piece)
            del rows, piece  # before the next load is read
        return [pile for pile in piles if pile.rows]

    def _small_enough(self, piles: list[Pile]) -> Iterator[Pile]:
        """The piles, with any that does not fit in memory dealt again."""
        for pile in piles:
            if pile.rows <= self.room:
                yield pile
                continue
            pivots = pivots_of(self._sample(pile), min(2 * pile.rows // self.room + 2, MOST_RANGES))
            parts = self._deal(self._loads(pile.read(self.scale)), pivots, pile.path)
            pile.path.unlink()
            yield from self._small_enough(parts)

    def _sample(self, pile: Pile) -> Array:
        step, seen, sample = pile.rows // min(SAMPLE_ROWS, self.room) + 1, 0, []
        for piece in pile.read(self.scale):
            sample.append(piece.scores[-seen % step :: step].copy())
            seen += len(piece.scores)
        return np.concatenate(sample)

    def _visit(self, piles: list[Pile], threshold: float, questions: Sequence[Question]) -> list[list[Any]]:
        answers = []
        for pile, outside in zip(piles, outside_each([pile.totals for pile in piles])):
            rows = Range(self._emptied(list(pile.read(self.scale))), outside, threshold)
            answers.append([ask(rows) for ask in questions])
            del rows  # before the next range is read
        return answers


def _put_back_and_free(first: list[Columns], rest: Iterator[Columns]) -> Iterator[Columns]:
    """All the loads. The first comes in a list that is emptied, so that its memory is freed once it is dealt."""
    yield first.pop()
    yield from rest
