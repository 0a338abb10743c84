"""`Queries`: groups of rows as ranked lists. An item's label is its gain, and it is relevant if that is above 0.

The most lenient score there is, minus infinity unless the direction is "lower", marks an item that was not retrieved.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastmetrics.changeover import shortcut
from fastmetrics.data.columns import Columns
from fastmetrics.data.scores import scale_for
from fastmetrics.engine.arithmetic import discounts
from fastmetrics.errors import InputError, mention
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.steps import Steps
from fastmetrics.typing import Array


class Places(NamedTuple):
    """The ranks that some ties take up, tie after tie. Each array but the first has an entry per rank."""

    lengths: Array
    """The ranks of each tie."""
    ranks: Array
    """From 1."""
    earlier_in_tie: Array
    tied: Array
    relevant: Array
    """Among the tied items."""
    relevant_before: Array
    """Before the tie."""


class Queries:
    """`ranked` makes a sample with a curve for each query, from some rows and the query of each."""

    def __init__(self, rows: Columns, codes: Array, size: int, ranked: Callable[[Columns, Array], Sample]) -> None:
        if rows.frequencies is not None:
            raise InputError(mention("A query ranks each item once, so leave out {frequency}."))
        if rows.scale.direction == "lower" and np.isneginf(rows.scores).any():
            raise InputError(
                "With direction 'lower', a score of minus infinity ranks first. Mark an item that was not retrieved "
                "with plus infinity."
            )
        self.weights = _weights_of_queries(rows.weights, codes, size)
        self._rows = rows._replace(weights=None)
        self._codes = codes
        self._size = size
        self._ranked = ranked
        self._n_relevant: Array | None = None

    @property
    def n_relevant(self) -> Array:
        if self._n_relevant is None:
            self._n_relevant = np.bincount(self._codes[self._rows.labels], minlength=self._size)
        return self._n_relevant

    @functools.cached_property
    def _sample(self) -> Sample:
        return self._ranked(self._rows, self._codes)

    def sum_over_places(self, term: Callable[[Places], Array], k: float, first: bool = False) -> Array:
        """Over the ranks up to `k` of each tie that holds a relevant item, or of the `first` such tie alone."""

        def of_steps(steps: Steps) -> Array:
            before, tied = steps.before.called, steps.positives + steps.negatives
            counts = (steps.positives > 0) & (before < k) & _is_retrieved(steps)
            chosen = np.flatnonzero(counts & (steps.before.tp == 0) if first else counts)
            if not len(chosen):
                return np.zeros(len(tied))
            lengths = np.minimum(tied[chosen], k - before[chosen]).astype(np.int64)
            step = chosen.repeat(lengths)
            earlier = np.arange(len(step)) - (lengths.cumsum() - lengths).repeat(lengths)
            ranks = before[step] + earlier + 1
            places = Places(lengths, ranks, earlier, tied[step], steps.positives[step], steps.before.tp[step])
            return np.bincount(step, term(places), len(tied))

        return self._sample.sum_over_steps(of_steps)

    def discounted_gains(self, k: float) -> tuple[Array, Array]:
        """Of each ranking up to rank `k`, and of the best that its items allow. A tie shares its discounts."""
        return shortcut(functools.partial(self._gains_by_counting, k), functools.partial(self._gains_by_sorting, k))

    @property
    def _gains(self) -> Array:
        return self._rows.labels if self._rows.gains is None else self._rows.gains

    def _gains_by_counting(self, k: float) -> tuple[Array, Array] | None:
        from fastmetrics.engine.compiled.short_lists import discounted_gains

        found = discounted_gains(self._rows, self._gains, self._codes, self._size, k)
        if found is None:
            return None
        gained, ideal, self._n_relevant = found
        return gained, ideal

    def _gains_by_sorting(self, k: float) -> tuple[Array, Array]:
        rows, codes = self._rows, self._codes
        relevant = np.flatnonzero(rows.labels)
        if not len(relevant):
            return np.zeros(self._size), np.zeros(self._size)
        gains = self._gains[relevant].astype(np.float64)
        reached = discounts(min(k, np.bincount(codes).max()))

        def discount(before: Array, after: Array) -> Array:
            return reached.take(after.astype(np.int64), mode="clip") - reached.take(
                before.astype(np.int64), mode="clip"
            )

        def gained(steps: Steps) -> Array:
            return steps.positives / steps.negatives * discount(steps.before.fp, steps.after.fp) * _is_retrieved(steps)

        def ideal(steps: Steps) -> Array:
            return steps.scores * discount(steps.before.tp, steps.after.tp)

        # Each item takes up a rank as a negative. A relevant one stands again, as a positive that weighs its gain.
        is_gain = np.arange(len(codes) + len(relevant)) >= len(codes)
        scores = np.append(rows.scores, rows.scores[relevant])
        with_gains = Columns(is_gain, scores, rows.scale, np.append(np.ones(len(codes)), gains))
        by_gain = Columns(np.ones(len(gains), bool), gains, scale_for(gains.dtype, "higher"))
        return (
            self._ranked(with_gains, np.append(codes, codes[relevant])).sum_over_steps(gained),
            self._ranked(by_gain, codes[relevant]).sum_over_steps(ideal),
        )


def _weights_of_queries(weights: Array | None, codes: Array, size: int) -> Array:
    of_query = np.ones(size)
    if weights is not None:
        of_query[codes] = weights
        if (of_query[codes] != weights).any():
            raise InputError(
                mention("{sample_weight} weighs whole queries here, but differs within one. Give all the rows of a "),
                "query one weight, or put an item's worth into its label.",
            )
    return of_query


def _is_retrieved(steps: Steps) -> Array:
    return np.asarray(steps.scores != -steps.scale.calling_none)
