"""`Columns`: labels, scores and weights that have passed every check."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.data.masks import Shape
from fastmetrics.data.predictions import Predicted
from fastmetrics.data.scans import SAW_IRREGULAR, SAW_ONE, SAW_ZERO, screen
from fastmetrics.data.scores import Scale, scale_for
from fastmetrics.data.vectors import Vector, join
from fastmetrics.data.weights import MOST_PEOPLE
from fastmetrics.errors import InputError, mention
from fastmetrics.typing import Array, Direction

MOST_ROWS = 2**31 - 1
"""Row and group numbers travel in 31 bits of a sort key."""
PLAIN_SCORES = frozenset(map(np.dtype, ("f4", "f8")))
PLAIN_LABELS = PLAIN_SCORES | frozenset(map(np.dtype, ("?", "i1", "u1", "i4", "i8")))
SEEN_LABELS = {0: (), SAW_ZERO: (0,), SAW_ONE: (1,), SAW_ZERO | SAW_ONE: (0, 1)}


class Columns(NamedTuple):
    """Equal lengths, plain dtypes, nothing missing."""

    labels: Array
    """True for a positive row."""
    scores: Array
    scale: Scale
    weights: Array | None = None
    """Above zero. float64 for the user's weights; int64 where a row stands for that many equal rows."""
    groups: Vector | None = None
    n_omitted: int = 0
    found: tuple[Any, ...] = ()
    """The distinct labels as the user wrote them."""
    clusters: Vector | None = None
    """Rows that share a key are not independent."""
    calls: Array | None = None
    """Which rows are called positive, where no single threshold tells: by label, or by each row's best class."""
    frequencies: Array | None = None
    """The people that each row stands for, as the user gave them. `weights` holds what they weigh together."""
    predicted: Predicted | None = None
    """The two labels, if the scores hold nothing else."""
    gains: Array | None = None
    """The labels as numbers, where they are a query's. `labels` then flags those above 0."""
    slices: Vector | None = None
    """The keys of what is reported apart, where the groups are averaged over."""

    @property
    def is_weighted(self) -> bool:
        """Whether the cells are sums of weights, and not whole counts."""
        return self.weights is not None and self.weights.dtype.kind == "f"

    @property
    def n_people(self) -> int:
        """The rows, each counted as often as its frequency."""
        return len(self.labels) if self.frequencies is None else int(self.frequencies.sum())

    def one_person_each(self) -> "Columns":
        """Each row with the weight of just one of its people."""
        if self.weights is None or self.frequencies is None:
            return self
        weights = self.weights / self.frequencies if self.is_weighted else np.ones_like(self.frequencies)
        return self._replace(weights=weights, frequencies=None)

    def take(self, rows: Any) -> "Columns":
        return self._replace(
            labels=self.labels[rows],
            scores=self.scores[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups.take(rows),
            clusters=None if self.clusters is None else self.clusters.take(rows),
            calls=None if self.calls is None else self.calls[rows],
            frequencies=None if self.frequencies is None else self.frequencies[rows],
            gains=None if self.gains is None else self.gains[rows],
            slices=None if self.slices is None else self.slices.take(rows),
        )

    def predicting(self, labels: Predicted | None) -> "Columns":
        """With the scores read as these predicted labels, if they are; so the positive one ranks first."""
        if labels is None or self.scale.logits:
            return self
        is_reversed = labels.direction == "lower" and not labels.could_be_flags
        return self._replace(
            predicted=labels, scale=replace(self.scale, direction="lower") if is_reversed else self.scale
        )

    def copy(self) -> "Columns":
        """Safe from later changes to the caller's arrays."""
        weights = None if self.weights is None else self.weights.copy()
        return self._replace(labels=self.labels.copy(), scores=self.scores.copy(), weights=weights)


def join_columns(parts: Sequence[Columns], scale: Scale) -> Columns:
    """Rows without weights weigh 1 beside rows with them."""
    weights = _join_weights(parts)
    frequencies = [part.frequencies for part in parts if part.frequencies is not None]
    scores = join([part.scores.astype(scale.dtype, copy=False) for part in parts])
    labels = join([part.labels for part in parts])
    if not frequencies or len(frequencies) < len(parts):
        return Columns(labels, scores, scale, weights)
    return Columns(labels, scores, scale, weights, frequencies=join(frequencies))


def _join_weights(parts: Sequence[Columns]) -> Array | None:
    dtypes = {part.weights.dtype for part in parts if part.weights is not None}
    if not dtypes:
        return None
    dtype = np.result_type(*dtypes)

    def weights_of(part: Columns) -> Array:
        if part.weights is None:
            return np.ones(len(part.labels), dtype)
        return part.weights.astype(dtype, copy=False)

    weights = join([weights_of(part) for part in parts])
    is_past_exact_counts = dtype.kind == "i" and weights.sum(dtype=np.float64) >= MOST_PEOPLE
    return weights.astype(np.float64) if is_past_exact_counts else weights


def check_size(rows: int, name: str) -> None:
    if rows > MOST_ROWS:
        raise InputError(
            f"{name} has {rows:,} rows; the most in memory is {MOST_ROWS:,}. ",
            mention("Use {memory_limit:evaluate_file} or {max_bins}."),
        )


def are_plain(labels: Any, scores: Any) -> bool:
    """Whether these are NumPy vectors that a kernel can take as they are, to check their values."""
    return (
        type(labels) is type(scores) is np.ndarray
        and labels.ndim == scores.ndim == 1
        and 0 < len(labels) == len(scores) <= MOST_ROWS
        and labels.dtype in PLAIN_LABELS
        and scores.dtype in PLAIN_SCORES
        and labels.flags.c_contiguous
        and scores.flags.c_contiguous
    )


def read_plain(labels: Any, scores: Any, direction: Direction) -> Columns | None:
    """Labels of 0 and 1 and scores without NaN, checked in one pass. Anything else takes the general route."""
    if not are_plain(labels, scores):
        return None
    flags = None if labels.itemsize == 1 else np.empty(len(labels), bool)
    if len(labels) < tuning.TASK_ROWS:
        seen = screen(labels, scores, flags)
    else:
        tasks = threads.slices(len(labels))
        parts = threads.run(lambda at: screen(labels[at], scores[at], flags if flags is None else flags[at]), tasks)
        seen = int(np.bitwise_or.reduce(parts))
    if seen & SAW_IRREGULAR:
        return None
    flags = labels.view(bool) if flags is None else flags
    return Columns(flags, scores, scale_for(scores.dtype, direction, None, False), None, None, 0, SEEN_LABELS[seen])


def no_rows_error(n_omitted: int, zero_weights: bool = False, name: str = "sample_weight") -> InputError:
    if zero_weights:
        return InputError(f"{name} is zero everywhere, which leaves no rows; give some rows a weight.")
    if n_omitted:
        return InputError(f"There are no rows left: all {n_omitted:,} have a missing value. Check the columns.")
    return InputError("There are no rows in y_true and y_score; pass at least one, and check any filter before.")


def missing_error(name: str, count: Any, first: int, shape: Shape | None = None) -> InputError:
    """`shape` is that of the mask whose cells the rows are."""
    values = "value" if count == 1 else "values"
    if shape is None:
        place = f"row {first}"
        dropped = "rows"
    else:
        place = f"index {tuple(map(int, np.unravel_index(first, shape)))}"
        dropped = "cells"
    return InputError(
        f"{name} has {count:,} missing {values} (NaN, null or masked), the first at {place} (counting from 0). ",
        mention("Fill them in, or pass {nan_policy='omit'} to drop those "),
        f"{dropped}.",
    )
