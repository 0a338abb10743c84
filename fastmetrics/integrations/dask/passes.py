"""The passes over a Dask collection: a survey, and then shuffles or a tree of merges.

A *part* is one partition's labels, scores, weights and group keys. `Shuffler`, `Shuffled` and `binned` drive the passes
from the client, and what stands before them runs on the workers.
"""

import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from fastmetrics.analysis.tabulating import tabulate
from fastmetrics.data.arrays import to_vector
from fastmetrics.data.columns import Columns, join_columns, no_rows_error
from fastmetrics.data.groups import combine_keys, group_codes
from fastmetrics.data.labels import check_labels
from fastmetrics.data.reading import Data
from fastmetrics.data.scores import Scale
from fastmetrics.data.vectors import Vector
from fastmetrics.data.widening import common_scale, widened
from fastmetrics.engine.values import Outside
from fastmetrics.errors import InputError, needs
from fastmetrics.metrics.metric import Metric
from fastmetrics.samples.streamed import Question, Streamed
from fastmetrics.samples.whole import Range, class_totals
from fastmetrics.streams.ranges import divide, ordered, outside_each, pivots_of
from fastmetrics.streams.settings import Settings
from fastmetrics.streams.store import Store, outline_of, were_flags
from fastmetrics.typing import Array

with needs('"dask[dataframe]"'):
    import dask
    import dask.dataframe as dd

SAMPLE_ROWS = 256
TALLY_TARGET = 0
"""The target partition that gets the tally of every source."""
MERGED_AT_ONCE = 8
Parts = list[list[Any]]


class Tally(NamedTuple):
    """What one pass read, in one partition or in all."""

    totals: Array
    lowest: float
    highest: float
    checksum: int
    """Of the scores, whatever their order and their partitions."""
    found: tuple[Any, ...]
    n_omitted: int


def tally_of(columns: Columns) -> Tally:
    scores = columns.scores
    return Tally(
        totals=class_totals(columns),
        lowest=float(scores.min()) if len(scores) else np.inf,
        highest=float(scores.max()) if len(scores) else -np.inf,
        checksum=int(scores.view(f"u{scores.itemsize}").sum(dtype=np.uint64)),
        found=columns.found,
        n_omitted=columns.n_omitted,
    )


def join_tallies(tallies: Sequence[Tally]) -> Tally:
    return Tally(
        totals=np.sum([each.totals for each in tallies], axis=0),
        lowest=min(each.lowest for each in tallies),
        highest=max(each.highest for each in tallies),
        checksum=sum(each.checksum for each in tallies) % 2**64,
        found=tuple(dict.fromkeys(label for each in tallies for label in each.found)),
        n_omitted=sum(each.n_omitted for each in tallies),
    )


class Survey(NamedTuple):
    """What the client learns of a partition before the shuffle."""

    rows: int
    sample: Array
    outline: Array
    scale: Scale
    tally: Tally
    no_keys: list[pd.Series]
    """For each group key, an empty series of its type."""


class Parcel(NamedTuple):
    """What one source partition sends to one target."""

    source: int
    rows: Columns
    tally: Tally | None
    outside: Outside | None = None
    """In a shuffle by score: the source's class totals on either side of the range."""
    keys: Sequence[pd.Series] = ()
    """In a shuffle by group: the keys of the rows."""


def packed(parcels: Mapping[int, Parcel]) -> pd.DataFrame:
    """A row for each target partition. Dask shuffles a few large cells several times faster than many small rows."""
    cells = pa.array([pickle.dumps(each, pickle.HIGHEST_PROTOCOL) for each in parcels.values()], pa.large_binary())
    return pd.DataFrame({"target": np.array(list(parcels), np.int64), "parcel": pd.arrays.ArrowExtensionArray(cells)})


def _unpacked(frame: pd.DataFrame) -> list[Parcel]:
    """Parcels arrive in any order, which must not change a sum of weights."""
    return sorted(map(pickle.loads, frame["parcel"]), key=lambda parcel: parcel.source)


def _tallies_in(parcels: list[Parcel]) -> list[Tally]:
    return [parcel.tally for parcel in parcels if parcel.tally is not None]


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
    columns, keys = _read_part(settings, *part)
    rows = len(columns.labels)
    if not rows:
        return Survey(rows, columns.scores, columns.scores, columns.scale, tally_of(columns), [])
    sample = columns.scores[np.random.default_rng(0).integers(rows, size=SAMPLE_ROWS)]
    no_keys = [pd.Series(group_codes(key)[1])[:0] for key in keys]
    return Survey(rows, sample, outline_of(columns.scores), columns.scale, tally_of(columns), no_keys)


def _read_part(settings: Settings, labels: Any, scores: Any, weights: Any, *keys: Any) -> tuple[Columns, list[Vector]]:
    """The checked rows, and each of their group keys."""
    if len(keys) <= 1:
        columns = settings.read(labels, scores, weights, *keys)
        return columns._replace(groups=None), [] if columns.groups is None else [columns.groups]
    vectors = [to_vector(key, "groups") for key in keys]
    lacks_a_key = np.zeros(len(vectors[0].values), bool)
    for vector in vectors:
        if vector.missing is not None:
            lacks_a_key |= vector.missing
    # Row numbers stand in for the keys, and so tell which rows were kept.
    columns = settings.read(labels, scores, weights, np.ma.MaskedArray(np.arange(len(lacks_a_key)), lacks_a_key))
    assert columns.groups is not None
    return columns._replace(groups=None), [vector.take(columns.groups.values) for vector in vectors]


@dataclass(frozen=True)
class Job:
    """The user's rules, and what the surveys found to hold for all partitions."""

    settings: Settings
    scale: Scale
    threshold: float

    def _read(self, *part: Any) -> tuple[Columns, list[Vector]]:
        columns, keys = _read_part(self.settings, *part)
        return columns._replace(scores=widened(columns.scores, self.scale), scale=self.scale), keys

    def by_range(self, pivots: Array, source: int, *part: Any) -> pd.DataFrame:
        """A parcel for each range of scores."""
        columns, _ = self._read(*part)
        if len(columns.labels):
            pieces = divide(ordered(columns), pivots)
        else:
            pieces = [columns._replace(weights=None)] * (len(pivots) + 1)
        outsides = outside_each([class_totals(piece) for piece in pieces])
        parcels = [Parcel(source, piece, None, outside) for piece, outside in zip(pieces, outsides)]
        parcels[TALLY_TARGET] = parcels[TALLY_TARGET]._replace(tally=tally_of(columns))
        return packed(dict(enumerate(parcels)))

    def summarise(self, questions: Sequence[Question], frame: pd.DataFrame) -> tuple[list[Any] | None, list[Tally]]:
        """The answers of one range, if it has rows, and the tallies that were sent to it."""
        parcels = _unpacked(frame)
        pieces = [parcel.rows for parcel in parcels if len(parcel.rows.labels)]
        if not pieces:
            return None, _tallies_in(parcels)
        outsides = [parcel.outside for parcel in parcels if parcel.outside is not None]
        outside = Outside(*np.sum(outsides, axis=0))
        rows = Range(join_columns(pieces, self.scale), outside, self.threshold)
        return [ask(rows) for ask in questions], _tallies_in(parcels)

    def by_key(self, targets: int, key_types: list[Any], source: int, *part: Any) -> pd.DataFrame:
        """A parcel for each target to which some of the partition's groups fall."""
        columns, keys = self._read(*part)
        parcels = {TALLY_TARGET: Parcel(source, columns.take(slice(0)), None)}
        if len(columns.labels):
            coded = [_coded(key, key_type) for key, key_type in zip(keys, key_types)]
            for target, members in _members_by_target(coded, targets).items():
                their_keys = [distinct.take(codes[members]) for codes, distinct in coded]
                parcels[target] = Parcel(source, columns.take(members), None, keys=their_keys)
        parcels[TALLY_TARGET] = parcels[TALLY_TARGET]._replace(tally=tally_of(columns))
        return packed(parcels)

    def tabulate(
        self, metrics: Mapping[str, Metric], key_names: list[str], frame: pd.DataFrame
    ) -> tuple[pa.Table | None, list[Tally]]:
        """The table of one target's groups, if it has any, and the tallies that were sent to it."""
        parcels = _unpacked(frame)
        filled = [parcel for parcel in parcels if len(parcel.rows.labels)]
        if not filled:
            return None, _tallies_in(parcels)
        pieces_by_key = zip(*(parcel.keys for parcel in filled))
        keys = {name: to_vector(pd.concat(pieces), "groups") for name, pieces in zip(key_names, pieces_by_key)}
        rows = join_columns([parcel.rows for parcel in filled], self.scale)
        rows = rows._replace(groups=combine_keys(keys, "groups"))
        table = tabulate(Data.of(rows, self.threshold, self.settings.on_undefined), metrics).table
        return table, _tallies_in(parcels)


def _coded(key: Vector, key_type: Any) -> tuple[Array, pd.Series]:
    """Each row's code, and the distinct keys in the type of all partitions, in which equal keys hash alike."""
    codes, distinct = group_codes(key)
    return codes, pd.Series(distinct).astype(key_type)


def _members_by_target(coded: list[tuple[Array, pd.Series]], targets: int) -> dict[int, Array]:
    """The rows that go to each target, by a hash of all their keys."""
    hashes: Any = 0
    for codes, distinct in coded:
        hashes = hashes * 31 + pd.util.hash_pandas_object(distinct, index=False).to_numpy()[codes]
    target = pd.Series(hashes % targets)
    return target.groupby(target).indices


def binned(settings: Settings, parts: Parts) -> Store:
    """All the rows in bins, by a tree of merges."""
    level = [dask.delayed(accumulate)(settings, *part) for part in parts]
    while len(level) > 1:
        starts = range(0, len(level), MERGED_AT_ONCE)
        level = [dask.delayed(merge)(*level[at : at + MERGED_AT_ONCE]) for at in starts]
    return level[0].compute()


def read_outline(outline: Columns, settings: Settings) -> Columns:
    return outline if were_flags(outline.scores) else settings.with_predictions(outline, "y_score")


class Shuffler:
    """Surveys the partitions, and can then shuffle their rows any number of times."""

    def __init__(self, settings: Settings, parts: Parts, choose_threshold: Callable[[Columns], float]) -> None:
        surveys = dask.compute(*(dask.delayed(survey)(settings, *part) for part in parts))
        self.parts = parts
        self.surveyed = _checked([each.tally for each in surveys], settings)
        self.filled = [each for each in surveys if each.rows]
        scale = common_scale([each.scale for each in self.filled], [each.sample for each in self.filled])
        scores = np.concatenate([widened(each.outline, scale) for each in self.filled])
        outline = read_outline(Columns(np.zeros(len(scores), bool), scores, scale, found=self.surveyed.found), settings)
        self.job = Job(settings, outline.scale, choose_threshold(outline))

    def ask_ranges(self, questions: Sequence[Question]) -> tuple[list[list[Any]], Tally]:
        sample = np.concatenate([widened(each.sample, self.job.scale) for each in self.filled])
        shares = np.concatenate([np.full(len(each.sample), float(each.rows)) for each in self.filled])
        pivots = pivots_of(sample, len(self.parts), shares)
        send = partial(self.job.by_range, pivots)
        return self._shuffle(send, len(pivots) + 1, partial(self.job.summarise, questions))

    def group_table(self, metrics: Mapping[str, Metric], key_names: list[str]) -> pa.Table:
        key_types = [pd.concat(empty).dtype for empty in zip(*(each.no_keys for each in self.filled))]
        targets = len(self.parts)
        send = partial(self.job.by_key, targets, key_types)
        tables, tally = self._shuffle(send, targets, partial(self.job.tabulate, metrics, key_names))
        table = pa.concat_tables(tables, promote_options="permissive")
        table = table.sort_by([(number, "ascending") for number in range(len(key_names))])
        return table.replace_schema_metadata({"n_omitted": str(tally.n_omitted)})

    def _shuffle(
        self, send: Callable[..., pd.DataFrame], targets: int, receive: Callable[[pd.DataFrame], Any]
    ) -> tuple[list[Any], Tally]:
        """The result of each target that has rows, and the tally of this very pass."""
        sent = [dask.delayed(send)(source, *part) for source, part in enumerate(self.parts)]
        parcels = dd.from_delayed(sent, meta=packed({}), verify_meta=False)
        arrived = parcels.set_index("target", divisions=[*range(targets), targets - 1]).to_delayed()
        received = dask.compute(*map(dask.delayed(receive), arrived))
        results = [result for result, _ in received if result is not None]
        tallies = [tally for _, its_tallies in received for tally in its_tallies]
        return results, _checked(tallies, self.job.settings)


def _checked(tallies: list[Tally], settings: Settings) -> Tally:
    """Apply the rules that span partitions."""
    tally = join_tallies(tallies)
    check_labels(tally.found, settings.pos_label)
    if not tally.totals.any():
        raise no_rows_error(tally.n_omitted)
    return tally


class Shuffled(Streamed):
    """Each pass is a shuffle by score range.

    A frame may hold other rows each time it is computed, so the first shuffle's tally replaces the survey's. What
    rests on two readings of the frame is refused if they differ.
    """

    def __init__(self, shuffler: Shuffler) -> None:
        job = shuffler.job
        self.tally = shuffler.surveyed
        self._n_shuffles = 0
        self._totals_were_read = False
        super().__init__(partial(self._pass, shuffler), job.scale, self.tally.totals, np.zeros(2), job.threshold)

    def totals(self) -> Array:
        self._totals_were_read = True
        return self.tally.totals[None]

    def score_range(self) -> Array:
        return np.array([self.tally.lowest, self.tally.highest])

    def _pass(self, shuffler: Shuffler, questions: Sequence[Question]) -> list[list[Any]]:
        answers, tally = shuffler.ask_ranges(questions)
        if self._contradicts(tally):
            raise InputError(
                "The metrics need several passes, but the frame holds other rows each time it is computed; "
                "persist it first."
            )
        self.tally = tally
        self._n_shuffles += 1
        return answers

    def _contradicts(self, tally: Tally) -> bool:
        """Whether this pass read other rows than those that some answer already rests on."""
        has_other_totals = not np.allclose(tally.totals, self.tally.totals, rtol=1e-12, atol=0)
        if self._n_shuffles:
            return has_other_totals or tally.checksum != self.tally.checksum
        return has_other_totals and self._totals_were_read
