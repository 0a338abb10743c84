"""An exact evaluation in bounded memory: rows are dealt into files by score range, and each range is walked alone.

The first rows choose the ranges. A range that turns out too large, as with sorted input, is dealt again by a sample
of its own. Long ties collapse as they are dealt, so every round makes progress.
"""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from fastmetrics.counts import cut
from fastmetrics.errors import InputError
from fastmetrics.inputs.columns import Columns, join_columns
from fastmetrics.inputs.scores import Scale
from fastmetrics.inputs.widening import common_scale, widened
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.summary import Summary, combine, summarise
from fastmetrics.ranking import rank
from fastmetrics.streams.ranges import class_totals, divide, ordered, pivots_of

BYTES_PER_ROW = 96  # at the worst: weighted float64 rows while they are joined, sorted and collapsed
FEWEST_ROWS, MOST_RANGES, SAMPLE_ROWS = 1024, 128, 1 << 14


class SpillError(InputError, OSError):
    """The temporary folder cannot hold the rows."""


class Pile:
    """The rows of one range, in a file."""

    def __init__(self, path: Path) -> None:
        self.path, self.rows = path, 0
        self.pieces: list[tuple[int, Scale, Any]] = []

    def append(self, piece: Columns) -> None:
        with self.path.open("ab") as file:
            file.writelines(each.data for each in (piece.labels, piece.scores, piece.weights) if each is not None)
        self.pieces.append((len(piece.labels), piece.scale, None if piece.weights is None else piece.weights.dtype))
        self.rows += len(piece.labels)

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
        self.totals = np.zeros(2, np.int64)

    def summary(self, batches: Iterable[Columns], threshold: float) -> Summary:
        """Afterwards `totals` and `scale` describe all the rows."""
        loads = self._loads(self._surveyed(batches))
        first = next(loads)
        if len(first.labels) < self.room:  # it is all there is
            return self._walk([first], threshold)
        pivots = pivots_of(first.scores[:: max(self.room // SAMPLE_ROWS, 1)], MOST_RANGES)
        waiting = [first]
        del first
        try:
            with tempfile.TemporaryDirectory(prefix="fastmetrics-") as folder:
                piles = self._deal(chain((waiting.pop() for _ in range(1)), loads), pivots, Path(folder) / "range")
                return self._walk(self._ranges(piles), threshold)
        except OSError as error:
            raise SpillError(
                f"The rows cannot be spilled to {tempfile.gettempdir()}: {error.strerror or error}. Free some space, "
                "point TMPDIR at another disk, or use max_bins (--max-bins), which needs none."
            ) from None

    def _surveyed(self, batches: Iterable[Columns]) -> Iterator[Columns]:
        for index, batch in enumerate(batches):
            self.scale = common_scale([self.scale, batch.scale], [batch.scores]) if index else batch.scale
            self.totals = self.totals + class_totals(batch)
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

    def _ranges(self, piles: list[Pile]) -> Iterator[Columns]:
        for pile in piles:
            if pile.rows <= self.room:
                yield self._emptied(list(pile.read(self.scale)))
                pile.path.unlink()
                continue
            pivots = pivots_of(self._sample(pile), min(2 * pile.rows // self.room + 2, MOST_RANGES))
            parts = self._deal(self._loads(pile.read(self.scale)), pivots, pile.path)
            pile.path.unlink()
            yield from self._ranges(parts)

    def _sample(self, pile: Pile) -> Array:
        step, seen, sample = pile.rows // min(SAMPLE_ROWS, self.room) + 1, 0, []
        for piece in pile.read(self.scale):
            sample.append(piece.scores[-seen % step :: step].copy())
            seen += len(piece.scores)
        return np.concatenate(sample)

    def _walk(self, ranges: Iterable[Columns], threshold: float) -> Summary:
        before, summaries = np.zeros_like(self.totals), []
        for rows in ranges:
            blocks = cut(rank(rows), before)
            summaries.append(summarise(blocks, self.totals, threshold))
            before = blocks.before[-1].copy()
            del rows, blocks
        self.totals = before  # the same but for rounding, and exactly where the last counts end
        return combine(summaries, self.totals)
