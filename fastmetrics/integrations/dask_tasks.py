"""What runs on Dask's workers. A *part* is one partition's labels, scores, weights and group keys."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from fastmetrics.api.groups import table_of_columns
from fastmetrics.counts import cut
from fastmetrics.engine.ranking import rank
from fastmetrics.inputs.arrays import to_vector
from fastmetrics.inputs.columns import Columns, join_columns
from fastmetrics.inputs.groups import group_codes
from fastmetrics.inputs.scores import Scale
from fastmetrics.inputs.widening import widened
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.summary import Summary, summarise
from fastmetrics.streams.ranges import class_totals, divide, ordered
from fastmetrics.streams.settings import Settings
from fastmetrics.streams.store import Store

SAMPLE_ROWS = 256


class Survey(NamedTuple):
    """What the client learns of a partition."""

    rows: int
    sample: Array
    scale: Scale
    found: tuple[Any, ...]
    n_omitted: int
    no_keys: Any
    """An empty series of the group keys' type."""


class Tally(NamedTuple):
    """What the second pass read, in one partition or in all."""

    totals: Array
    found: tuple[Any, ...]
    n_omitted: int


def parcels(contents: Mapping[int, Any]) -> pd.DataFrame:
    """A row for each target partition. Dask shuffles a few large cells several times faster than many small rows."""
    cells = pa.array([pickle.dumps(each, pickle.HIGHEST_PROTOCOL) for each in contents.values()], pa.large_binary())
    return pd.DataFrame({"target": np.array(list(contents), np.int64), "parcel": pd.arrays.ArrowExtensionArray(cells)})


def _unpacked(frame: pd.DataFrame) -> list[tuple[Any, ...]]:
    """The parcels' first items, then their second ones."""
    return list(zip(*map(pickle.loads, frame["parcel"])))


def accumulate(settings: Settings, *part: Any) -> Store:
    store = Store(settings)
    store.add(settings.read(*part))
    store.fold()
    return store


def merge(*stores: Store) -> Store:
    """A new one, since Dask may hand a task's input to it again."""
    merged = Store(stores[0].settings)
    for store in stores:
        merged.absorb(store)
    return merged


def survey(settings: Settings, *part: Any) -> Survey:
    columns = settings.read(*part)
    rows = len(columns.labels)
    sample = columns.scores[np.random.default_rng(0).integers(rows, size=SAMPLE_ROWS)] if rows else columns.scores
    no_keys = pd.Series(group_codes(columns.groups)[1])[:0] if columns.groups and rows else None
    return Survey(rows, sample, columns.scale, columns.found, columns.n_omitted, no_keys)


@dataclass(frozen=True)
class Job:
    """The user's rules, and what the surveys found to hold for all partitions."""

    settings: Settings
    scale: Scale
    n_omitted: int

    def _read(self, *part: Any) -> Columns:
        columns = self.settings.read(*part)
        return columns._replace(scores=widened(columns.scores, self.scale), scale=self.scale)

    def by_range(self, pivots: Array, number: int, *part: Any) -> pd.DataFrame:
        """For each range: the partition's number, its rows in the range, its totals before the range, and its tally."""
        columns = self._read(*part)
        if len(columns.labels):
            pieces = divide(ordered(columns), pivots)
        else:
            pieces = [columns._replace(weights=None)] * (len(pivots) + 1)
        running_totals = np.cumsum([[0, 0], *map(class_totals, pieces)], axis=0)
        tally = Tally(running_totals[-1], columns.found, columns.n_omitted)
        return parcels({at: (number, piece, running_totals[at], tally) for at, piece in enumerate(pieces)})

    def summarise(self, frame: pd.DataFrame, threshold: float) -> tuple[Summary | None, Tally]:
        """The range's summary, if it has rows, and the tally of all partitions."""
        # Parcels arrive in any order, and every range must reach the same sums of weights.
        arrived = sorted(map(pickle.loads, frame["parcel"]), key=itemgetter(0))
        _, pieces, before, tallies = zip(*arrived)
        totals = np.sum([each.totals for each in tallies], axis=0)
        found = dict.fromkeys(label for each in tallies for label in each.found)
        tally = Tally(totals, tuple(found), sum(each.n_omitted for each in tallies))
        filled = [each for each in pieces if len(each.labels)]
        if not filled:
            return None, tally
        ranking = rank(join_columns(filled, self.scale))
        return summarise(cut(ranking, np.sum(before, axis=0, dtype=totals.dtype)), totals, threshold), tally

    def by_key(self, targets: int, key_type: Any, *part: Any) -> pd.DataFrame:
        """For each target, the partition's rows whose group falls to it, and their keys."""
        columns = self._read(*part)
        if not (len(columns.labels) and columns.groups):
            return parcels({})
        codes, distinct = group_codes(columns.groups)
        keys, rows = pd.Series(distinct).astype(key_type), columns._replace(groups=None)
        target = pd.Series((pd.util.hash_pandas_object(keys, index=False).to_numpy() % targets)[codes])
        members = target.groupby(target).indices
        return parcels({at: (rows.take(some), keys.take(codes[some])) for at, some in members.items()})

    def tabulate(self, frame: pd.DataFrame, names: list[str], threshold: float) -> pa.Table | None:
        if not len(frame):
            return None
        pieces, keys = _unpacked(frame)
        rows = join_columns(pieces, self.scale)._replace(groups=to_vector(pd.concat(keys), "groups"))
        return table_of_columns(rows, names, threshold, self.settings.on_undefined)
