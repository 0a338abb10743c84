"""Results such as <0.5, which are ranked once all batches of a file are known."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.data.lab_results import MEASURED, rank_beyond_limits
from fastmetrics.data.scores import scale_for
from fastmetrics.kernels.compiler import Array


class KeptRows(NamedTuple):
    """Of one batch."""

    start: int
    n_rows: int
    kept: Any
    sides: list[Array | None]
    """For each score that has limits in this batch, on which side of its number each result lies."""

    def row_numbers(self) -> Array:
        return np.arange(self.start, self.start + self.n_rows)[self.kept]

    def sides_of(self, score: int) -> Array:
        sides = self.sides[score]
        return (np.full(self.n_rows, MEASURED, np.int8) if sides is None else sides)[self.kept]


def with_limits_ranked(
    columns: Columns,
    name: str,
    batches: Sequence[KeptRows],
    score: int,
    gaps: Array | None,
    where: Callable[[int], str],
) -> Columns:
    """`score` is the column's position among the scores, and `gaps` marks the rows whose number means nothing."""
    present = slice(None) if gaps is None else ~gaps
    sides = np.concatenate([batch.sides_of(score) for batch in batches])[present]
    if not sides.any():  # every limit was in a row that is left out
        return columns
    rows = np.concatenate([batch.row_numbers() for batch in batches])[present]
    scores = columns.scores.astype(np.float64)
    ranked = rank_beyond_limits(f"column {name!r}", scores[present], sides, lambda row: where(int(rows[row])))
    scores[present] = ranked.values
    scale = scale_for(scores.dtype, columns.scale.direction, None)
    return columns._replace(scores=scores, scale=replace(scale, words=ranked.words))
