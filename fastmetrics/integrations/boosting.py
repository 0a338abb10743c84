"""What XGBoost and LightGBM share: one score per row, which speaks for the greater label, and rows in queries."""

import inspect
from collections.abc import Iterator
from numbers import Real
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.labels import plain_label
from fastmetrics.errors import InputError
from fastmetrics.integrations.measuring import Measure
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.undefined import settle_undefined
from fastmetrics.samples.grouped import Grouped


class Queries(NamedTuple):
    """Runs of consecutive rows."""

    sizes: Array
    weights: Array | None = None
    """What each weighs in the mean. By default, as its rows do on average."""


class BoostingMeasure(Measure):
    ways_out = "Pass from_logits=True if they are logits, as under a custom objective, or else a threshold."

    def of_round(self, labels: Any, scores: Any, weights: Any, pos_label: Any, queries: Queries | None = None) -> float:
        """The value for one round's scores. `pos_label` is the positive class as the booster codes it."""
        # direction="lower" already reads the booster's scores from the side of the lesser label.
        if _is_lesser_label(pos_label, labels) and self.direction == "higher":
            scores = self._for_lesser_label(np.asarray(scores))
        if queries is None:
            return self.of(labels, scores, weights, pos_label)

        n_queries = len(queries.sizes)
        query_of_row = np.arange(n_queries).repeat(queries.sizes)
        query_weights = queries.weights
        if query_weights is None:
            query_weights = np.bincount(query_of_row, weights, n_queries) / np.maximum(queries.sizes, 1)
        if weights is not None and self._calls_a_number_of_rows:
            weights = np.sign(weights)  # so that k counts rows, and not their weight
        columns = self.columns_of(labels, scores, weights, pos_label, query_of_row)
        assert columns.groups is not None
        sample = Grouped(columns, columns.groups.values.astype(np.uint32), n_queries, self.call_threshold)
        return self._mean_over_queries(sample, query_weights)

    @property
    def _calls_a_number_of_rows(self) -> bool:
        return self.metric.rows_called(np.inf) < np.inf

    def _for_lesser_label(self, scores: Array) -> Array:
        if scores.dtype.kind != "f":
            scores = scores.astype(np.float64)
        if self.from_logits or self.ranks_only:
            return -scores  # 1 - p would round small probabilities into ties
        if scores.min() < 0 or scores.max() > 1:
            raise InputError(
                f"pos_label={self.pos_label!r} needs that class's probability, but the booster's scores lie outside "
                "[0, 1]. If they are logits, pass from_logits=True, and give threshold as a probability."
            )
        return 1 - scores

    def _mean_over_queries(self, sample: Grouped, query_weights: Array) -> float:
        """Of the usable queries, which are those that `measure(per=)` takes."""
        values = self.read(sample).or_nan()
        totals = sample.totals()
        present = totals.any(axis=1) & (query_weights > 0)
        usable = present & ~np.isnan(values)
        if self.metric.ranks_the_classes or self.limited:
            usable &= totals.all(axis=1)
        if not usable.any():
            return settle_undefined(f"{self.name} is undefined in every query", np.nan, self.on_undefined)
        n_unusable = np.count_nonzero(present & ~usable)
        if n_unusable and self.on_undefined != "warn":  # by default they are normal, and nothing to mend
            problem = f"{self.name} is undefined in {n_unusable:,} of {np.count_nonzero(present):,} queries"
            return settle_undefined(problem, np.nan, self.on_undefined)
        return float(np.average(values[usable], weights=query_weights[usable].astype(np.float64)))


def calling_frames(library: str) -> Iterator[FrameType]:
    """The frames of this library from which we were called, innermost first. They hold what it hands no metric."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_globals.get("__name__", "").startswith(f"{library}."):
            yield frame
        frame = frame.f_back


def _is_lesser_label(pos_label: Any, labels: Any) -> bool:
    if pos_label is None:
        return False
    positive = plain_label(pos_label)
    found = np.asarray(labels)
    if found.dtype.kind not in "biuf" or not found.size:
        return False  # not from a booster, whose labels are numbers
    if not isinstance(positive, Real):
        raise InputError(
            f"pos_label is {pos_label!r}, but the booster passes its labels as numbers, so that class cannot be known. "
            "Pass the class's number: 0 for the first label in sorted order, or 1 for the second."
        )
    if found.min() == found.max():
        return bool(positive <= 0)
    return bool(positive < found.max())
