"""What runs on Dask's workers. A *part* is one partition's labels, scores, weights and group keys."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastmetrics.api.accumulators import Accumulator
from fastmetrics.api.groups import table_of_columns
from fastmetrics.counts import cut
from fastmetrics.inputs.columns import Columns, NanPolicy, read_columns
from fastmetrics.inputs.groups import group_codes
from fastmetrics.inputs.scores import Direction, Scale
from fastmetrics.inputs.widening import widened
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.definition import OnUndefined
from fastmetrics.metrics.summary import Summary, summarise
from fastmetrics.ranking import rank
from fastmetrics.streams.ranges import class_totals, divide, ordered

SAMPLE_ROWS = 256


class Survey(NamedTuple):
    """What the client learns of a partition."""

    rows: int
    totals: Array
    sample: Array
    scale: Scale
    found: tuple[Any, ...]
    n_omitted: int
    no_keys: Any
    """An empty series of the group keys' type."""


class Job:
    """The user's rules. Once the partitions are surveyed, also what holds for them all."""

    scale: Scale
    totals: Array
    empty: pd.DataFrame

    def __init__(self, pos_label: Any, direction: Direction, nan_policy: NanPolicy) -> None:
        self.pos_label, self.direction, self.nan_policy = pos_label, direction, nan_policy

    def _read(self, labels: Any, scores: Any, weights: Any, keys: Any) -> Columns:
        groups = None if keys is None else ("groups", keys)
        return read_columns(
            labels, scores, None, self.pos_label, self.direction, weights, self.nan_policy, groups, True
        )

    def _read_widened(self, *part: Any) -> Columns:
        columns = self._read(*part)
        return columns._replace(scores=widened(columns.scores, self.scale), scale=self.scale)

    def survey(self, *part: Any) -> Survey:
        columns = self._read(*part)
        rows = len(columns.labels)
        sample = columns.scores[np.random.default_rng(0).integers(rows, size=SAMPLE_ROWS)] if rows else columns.scores
        no_keys = pd.Series(group_codes(columns.groups)[1])[:0] if columns.groups and rows else None
        return Survey(rows, class_totals(columns), sample, columns.scale, columns.found, columns.n_omitted, no_keys)

    def accumulate(self, max_bins: int, on_undefined: OnUndefined, *part: Any) -> Accumulator:
        rules: dict[str, Any] = {"direction": self.direction, "nan_policy": self.nan_policy}
        accumulator = Accumulator(max_bins, self.pos_label, on_undefined=on_undefined, **rules)
        accumulator.update(*part[:3])
        return accumulator

    def frame(self, columns: Columns, target: Any, **more: Any) -> pd.DataFrame:
        """Rows for the shuffle, which sends each to the partition numbered `target`."""
        weights = np.ones(len(columns.labels), self.totals.dtype) if columns.weights is None else columns.weights
        rows = {"target": np.asarray(target, np.int32), "label": columns.labels, "score": columns.scores}
        return pd.DataFrame(rows | {"weight": weights} | more, copy=False)

    def _columns(self, frame: pd.DataFrame) -> Columns:
        weights = frame["weight"].to_numpy()
        single = weights.dtype.kind == "i" and (weights == 1).all()
        groups = ("groups", frame["key"]) if "key" in frame else None
        columns = read_columns(frame["label"], frame["score"], direction=self.direction, groups=groups)
        return columns._replace(scale=self.scale, weights=None if single else np.ascontiguousarray(weights))

    def by_range(self, pivots: Array, *part: Any) -> pd.DataFrame:
        """The partition's counts. Each range also gets two rows, marked `earlier`, with the totals before it."""
        columns = self._read_widened(*part)
        if not len(columns.labels):
            return self.empty
        rows = ordered(columns)
        pieces = divide(rows, pivots)
        targets = np.arange(len(pieces))
        before = np.cumsum([[0, 0], *map(class_totals, pieces[:-1])], axis=0).astype(self.totals.dtype).ravel()
        notes = Columns(
            np.tile([True, False], len(pieces)), np.zeros(len(before), self.scale.dtype), self.scale, before
        )
        counts = self.frame(rows, targets.repeat([len(piece.labels) for piece in pieces]), earlier=False)
        return pd.concat([counts, self.frame(notes, targets.repeat(2), earlier=True)], ignore_index=True)

    def summarise(self, frame: pd.DataFrame, threshold: float) -> Summary | None:
        earlier = frame["earlier"].to_numpy()
        if earlier.all():
            return None
        notes = frame[earlier]
        before = class_totals(Columns(notes["label"].to_numpy(), earlier, self.scale, notes["weight"].to_numpy()))
        return summarise(cut(rank(self._columns(frame[~earlier])), before), self.totals, threshold)

    def by_key(self, targets: int, *part: Any) -> pd.DataFrame:
        columns = self._read_widened(*part)
        if not (len(columns.labels) and columns.groups):
            return self.empty
        codes, distinct = group_codes(columns.groups)
        keys = pd.Series(distinct).astype(self.empty["key"].dtype)
        hashes = pd.util.hash_pandas_object(keys, index=False).to_numpy()
        return self.frame(columns, (hashes % targets)[codes], key=keys.array.take(codes))

    def tabulate(self, frame: pd.DataFrame, names: list[str], threshold: float, on_undefined: OnUndefined) -> Any:
        return table_of_columns(self._columns(frame), names, threshold, on_undefined) if len(frame) else None
