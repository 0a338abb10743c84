"""Labels and scores that are read where they lie, though that be in many arrays, as Arrow's chunks are."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.data.arrow_arrays import number_chunks
from fastmetrics.data.columns import MOST_ROWS, Columns, are_plain
from fastmetrics.data.scans import SAW_IRREGULAR, screen
from fastmetrics.data.scores import Scale, scale_for
from fastmetrics.data.tables import is_instance
from fastmetrics.typing import Array, Direction


class Chunks:
    """Each array of labels is as long as its array of scores."""

    def __init__(self, labels: list[Array], scores: list[Array], scale: Scale) -> None:
        self.labels = labels
        self.scores = scores
        self.scale = scale
        self._starts = list(accumulate(map(len, scores), initial=0))
        self.rows = self._starts[-1]

    @classmethod
    def of(cls, columns: Columns) -> "Chunks":
        return cls([columns.labels], [columns.scores], columns.scale)

    def first(self) -> Columns:
        return Columns(self.labels[0], self.scores[0], self.scale)

    def within(self, rows: slice) -> Iterator[tuple[slice, Array, Array]]:
        """These rows, a chunk at a time: which they are, their labels and their scores."""
        start = rows.start
        while start < rows.stop:
            chunk = bisect_right(self._starts, start) - 1
            stop = min(rows.stop, self._starts[chunk + 1])
            inside = slice(start - self._starts[chunk], stop - self._starts[chunk])
            yield slice(start, stop), self.labels[chunk][inside], self.scores[chunk][inside]
            start = stop

    def every(self, stride: int) -> "Chunks":
        """A copy of one row in so many, as one chunk."""

        def sample(arrays: list[Array]) -> list[Array]:
            return [np.concatenate([array[-start % stride :: stride] for array, start in zip(arrays, self._starts)])]

        return Chunks(sample(self.labels), sample(self.scores), self.scale)


def unchecked_chunks(y_true: Any, y_score: Any, direction: Direction) -> Chunks | None:
    """Of NumPy vectors, or of Arrow columns in the same long chunks, whose types a kernel can take; else `None`."""
    if are_plain(y_true, y_score):
        return Chunks([y_true], [y_score], scale_for(y_score.dtype, direction, None))
    if not all(is_instance(column, "pyarrow", "Array", "ChunkedArray") for column in (y_true, y_score)):
        return None
    most_chunks = len(y_score) // tuning.PARTITION_ROWS  # shorter ones are sooner copied together
    labels, scores = (number_chunks(column, most_chunks) for column in (y_true, y_score))
    are_paired = 0 < len(labels) == len(scores) and all(map(are_plain, labels, scores))
    if not are_paired or len(y_score) > MOST_ROWS:
        return None
    return Chunks(labels, scores, scale_for(scores[0].dtype, direction, None))


def with_flags(chunks: Chunks) -> Chunks | None:
    """With `True` for a label of 1; `None` unless every other label is 0. The scores stay unchecked."""
    are_bytes = chunks.labels[0].itemsize == 1
    flags = [labels.view(bool) if are_bytes else np.empty(len(labels), bool) for labels in chunks.labels]
    flagged = Chunks(flags, chunks.scores, chunks.scale)

    def is_irregular(rows: slice) -> bool:
        parts = zip(chunks.within(rows), flagged.within(rows))
        return any(
            screen(labels, scores[:0], None if are_bytes else marks) & SAW_IRREGULAR
            for (_, labels, scores), (_, marks, _) in parts
        )

    return None if any(threads.run(is_irregular, threads.slices(chunks.rows))) else flagged
