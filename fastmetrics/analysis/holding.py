"""`read` within a memory limit: rows that pass it are held on a disk or a cluster, and make `Data` all the same."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastmetrics import threads
from fastmetrics.analysis.estimating import approach_of
from fastmetrics.analysis.measuring import scope_of
from fastmetrics.data.columns import Columns
from fastmetrics.data.held import Record, Shelf, gathered_whole, outlined
from fastmetrics.data.keys import Keys
from fastmetrics.data.labels import TooManyLabels, check_labels
from fastmetrics.data.reading import WEIGHTING_OF_AVERAGE, Data, Models, read, stated_thresholds
from fastmetrics.data.scores import read_threshold, scale_for
from fastmetrics.data.sizes import read_bytes
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, Option, check_choice, mention
from fastmetrics.files.origins import Origin, Partitions, reporting_failure, runs_of
from fastmetrics.inference import methods
from fastmetrics.inference.plans import Plan
from fastmetrics.metrics.metric import Metric
from fastmetrics.options import Options
from fastmetrics.streams.intake import Survey, held_models, part_rows_for, record_of, spilled
from fastmetrics.streams.settings import Settings
from fastmetrics.streams.spill import Disk, open_disk
from fastmetrics.streams.store import read_outline

if TYPE_CHECKING:
    from fastmetrics.files.reader import Reader

DASK_LIMIT = "1GB"
"""For each task, unless the call has its own."""
REHEARSED_ROWS = 32


class Inquiry(NamedTuple):
    """What will be asked of the rows."""

    metrics: Mapping[str, Metric]
    plan: Plan | None = None
    is_paired: bool = False

    def most_in_memory(self, part_rows: int) -> int:
        """Few rows may be resampled by default, so they are never held."""
        return part_rows if self.plan is None else max(part_rows, methods.CHEAP_ROWS)

    def refuse_resampling(self, is_weighted: bool, has_clusters: bool, is_per: bool) -> None:
        """Whether a method resamples does not depend on the rows, so a few made-up ones tell."""
        if self.plan is None:
            return
        for key, metric in self.metrics.items():
            if is_per:
                method = methods.choose_for_average(self.plan.method)
            else:
                scope = scope_of(_made_up(is_weighted, has_clusters), {key: metric}, for_inference=True)
                method = approach_of(scope, key, self.plan, self.is_paired).method
            if method in methods.RESAMPLING:
                way_out = (
                    "Choose another metric" if methods.is_robust(self.plan.method) else mention("Leave out {method}")
                )
                raise PastLimit(
                    f"The {'test' if self.is_paired else 'interval'} of {metric.key} takes a bootstrap, which needs "
                    "all rows in memory. ",
                    way_out,
                    mention(", or leave out {memory_limit}."),
                )


class PastLimit(InputError):
    """The question cannot be answered from rows that are held."""


def _made_up(is_weighted: bool, has_clusters: bool) -> Data:
    rows = np.arange(REHEARSED_ROWS)
    scores = (rows + 0.5) / REHEARSED_ROWS
    columns = Columns(rows % 3 == 0, scores, scale_for(scores.dtype, "higher", None, False))
    clusters = Vector("cluster", rows // 2) if has_clusters else None
    return Data.of(columns._replace(weights=scores if is_weighted else None, clusters=clusters), 0.5, "nan")


class _Call(NamedTuple):
    """The arguments of `read`."""

    y_true: Any
    y_score: Any
    options: Options
    how: dict[str, Any]

    @property
    def is_per(self) -> bool:
        return self.how.get("per") is not None

    @property
    def sliced_by(self) -> str:
        return "slices" if self.is_per else "groups"

    @property
    def scores(self) -> dict[Any, Any]:
        return self.y_score if isinstance(self.y_score, Models) else {None: self.y_score}

    @property
    def thresholds(self) -> list[Any]:
        given = self.how.get("threshold")
        return self.y_score.each(given, "threshold", None) if isinstance(self.y_score, Models) else [given]

    @property
    def keys(self) -> dict[str, Keys]:
        return {name: self.how[name] for name in ("by", "per") if self.how.get(name) is not None}

    def read(self, data: Any) -> Data:
        return read(self.y_true, self.y_score, self.options._replace(data=data), **self.how)

    def read_batch(self, data: Any) -> list[Columns]:
        """A list of keys is made a dict, lest a batch of as many rows take it for its own."""
        how = self.how | {"matrix": None, "threshold": None, "for_inference": False, "is_batch": True}
        for name, keys in self.keys.items():
            if isinstance(keys.given, list | tuple):
                how[name] = keys._replace(given={key: key for key in keys.given})
        return list(self._replace(how=how).read(data).models.values())

    def name_of_key(self, shown: str) -> Any:
        """The column behind a key of the slices."""
        given = self.how["by"].given
        columns = given if isinstance(given, Mapping) else {key: key for key in _listed(given)}
        return next(column for name, column in columns.items() if len(columns) == 1 or str(name) == shown)

    def check(self, inquiry: Inquiry, has_origin: bool) -> None:
        """Refuse what needs all rows in memory."""
        how = self.how
        if self.is_per:
            check_choice("With per, average", how.get("average"), (None, *WEIGHTING_OF_AVERAGE))
        of_classes = [name for name in ("classes", "class_axis") if how.get(name) is not None]
        of_classes += ["average"] if how.get("average") is not None and not self.is_per else []
        has_matrix = has_origin and any(isinstance(each, list | tuple) for each in (self.y_true, *self.scores.values()))
        if of_classes or has_matrix:
            raise _matrix_error(Option(of_classes[0]) if of_classes else "A list of columns")
        weighing = [self.options.sample_weight, self.options.frequency]
        columns = [self.y_true, *self.scores.values(), *weighing, how.get("cluster")]
        columns += [column for keys in self.keys.values() for column in _listed(keys.given)]
        if has_origin and not all(each is None or isinstance(each, str | int) for each in columns):
            raise PastLimit(mention("Under {memory_limit}, every column comes from data; name it, and pass no array."))
        for threshold in self.thresholds:
            if threshold is not None and not isinstance(threshold, str):
                read_threshold(threshold)
        inquiry.refuse_resampling(weighing[0] is not None, how.get("cluster") is not None, self.is_per)

    def data_of(self, models: Sequence[Columns]) -> Data:
        by_name = dict(zip(self.scores, models))
        stated = stated_thresholds(by_name, self.thresholds)
        return Data(by_name, stated, self.options.on_undefined, self.how.get("average"), self.is_per)

    def settled(self, models: Sequence[Columns]) -> list[Columns]:
        """By the rules that only all batches together can apply."""
        if models[0].gains is not None:
            return list(models)
        check_labels(models[0].found, self.options.pos_label)
        settings = Settings(None, self.options.pos_label, "higher", "raise", "nan")
        found = [read_outline(model._replace(scores=outlined(model.scores)), settings) for model in models]
        return [own if own.scale.words else it._replace(scores=own.scores) for it, own in zip(found, models)]


def _listed(columns: Any) -> list[Any]:
    if isinstance(columns, Mapping):
        return list(columns.values())
    return list(columns) if isinstance(columns, list | tuple) else [columns]


def _matrix_error(cause: Option | str) -> PastLimit:
    return PastLimit(
        cause,
        mention(" is for classes or many labels, which need all rows in memory. Leave out {memory_limit}, or judge "),
        "one class at a time.",
    )


@contextmanager
def read_within(
    memory_limit: int | str | None, inquiry: Inquiry, y_true: Any, y_score: Any, options: Options, **how: Any
) -> Iterator[Data]:
    """`options.data` may be an `Origin`, and `how` holds the other arguments of `read`. Held rows end with the context.

    Without a limit all rows are read into memory, unless they are on a cluster and can stay there.
    """
    call, origin = _Call(y_true, y_score, options, how), options.data
    if memory_limit is None and isinstance(origin, Partitions) and _has_cluster():
        with suppress(PastLimit):
            call.check(inquiry, has_origin=True)
            memory_limit = DASK_LIMIT
    if memory_limit is None:
        yield call.read(origin.whole() if isinstance(origin, Origin) else origin)
        return
    n_columns = len(call.scores) + len(call.keys) + (how.get("cluster") is not None)
    part_rows = part_rows_for(read_bytes(memory_limit, "memory_limit"), n_columns)
    call.check(inquiry, has_origin=isinstance(origin, Origin))
    with ExitStack() as cleanup:
        disk = functools.cache(lambda: cleanup.enter_context(open_disk(part_rows)))
        most = inquiry.most_in_memory(part_rows)
        try:
            if isinstance(origin, Partitions):
                data = _of_partitions(call, origin, disk, part_rows, most)
            elif isinstance(origin, Origin):
                data = _of_stream(call, origin, disk, most)
            else:
                data = _of_arrays(call, disk, most)
        except TooManyLabels as error:
            error._add_context(after=mention(" Classes need {average=}, and all rows in memory."))
            raise
        yield data


def _of_arrays(call: _Call, disk: Callable[[], Disk], most: int) -> Data:
    """The limit is then on what the work adds to them."""
    data = call.read(call.options.data)
    if data.is_matrix:
        raise _matrix_error("A matrix, or a column of predicted classes,")
    if len(data.rows.labels) <= most:
        return data
    given = list(data.models.values())
    models = held_models(disk(), *spilled([given], call.sliced_by, disk()), call.sliced_by)
    return replace(data, models=_like(models, data.models))


def _like(models: Sequence[Columns], known: Mapping[Any, Columns]) -> dict[Any, Columns]:
    """Held models, with what others that have been read to the end know of their scores."""
    return {
        name: model._replace(scale=replace(own.scale, dtype=model.scale.dtype), predicted=own.predicted)
        for model, (name, own) in zip(models, known.items())
    }


def _of_stream(call: _Call, origin: Origin, disk: Callable[[], Disk], most: int) -> Data:
    runs = runs_of(origin.batches(whole=False), most, origin.n_rows)
    first, are_all = next(runs)
    if are_all:
        return call.read(origin.joined(first, are_all))
    batches = _checked(call, origin, chain([first], (batches for batches, _ in runs)))
    handles, survey = spilled(batches, call.sliced_by, disk())

    def keys_of(shown: str, cells: Any) -> Vector:
        return origin.keys_of(call.name_of_key(shown), cells)

    return call.data_of(call.settled(held_models(disk(), handles, survey, call.sliced_by, keys_of)))


def _checked(call: _Call, origin: Origin, runs: Iterable[list[Any]]) -> Iterator[list[Columns]]:
    start = 0
    for batches in runs:
        columns = origin.joined(batches, are_all=False)
        batches.clear()
        cells = columns[call.y_true]
        n_rows = len(cells.values if isinstance(cells, Vector) else cells)
        try:
            yield call.read_batch(columns)
        except InputError as error:
            error._add_context(before=f"Among the {n_rows:,} rows from row {start:,} on: ")
            raise
        start += n_rows
        del columns, cells  # before the next are read


def _has_cluster() -> bool:
    from fastmetrics.streams.cluster import has_cluster

    return has_cluster()


def _of_partitions(call: _Call, origin: Partitions, disk: Callable[[], Disk], part_rows: int, most: int) -> Data:
    import dask

    from fastmetrics.streams.cluster import Cluster, merged

    record_of_partition = functools.partial(_record_of, call._replace(options=call.options._replace(data=None)))
    shelf: Shelf
    with reporting_failure():
        if _has_cluster():
            shelf = cluster = Cluster(part_rows)
            handles, survey = cluster.take_in(record_of_partition, origin.tasks(), Survey.plus)
        else:
            spill = functools.partial(_spill, disk(), record_of_partition)
            tasks = [dask.delayed(spill, nout=2)(partition) for partition in origin.tasks()]
            piles, surveys = map(list, zip(*tasks))
            on_threads = {"scheduler": "threads", "num_workers": threads.thread_count()}
            shelf = disk()
            handles, survey = dask.compute(piles, merged(surveys, Survey.plus), **on_threads)
    models = call.settled(held_models(shelf, handles, survey, call.sliced_by))
    return call.data_of(gathered_whole(models) if len(models[0].labels) <= most else models)


def _record_of(call: _Call, partition: Any) -> tuple[Record, Survey]:
    return record_of(call.read_batch(partition), call.sliced_by)


def _spill(
    disk: Disk, record_of_partition: Callable[[Any], tuple[Record, Survey]], partition: Any
) -> tuple[Any, Survey]:
    record, survey = record_of_partition(partition)
    return disk.pile_of(record), survey


@contextmanager
def read_file_within(
    memory_limit: int | str | None, inquiry: Inquiry, reader: "Reader"
) -> Iterator[dict[str, Columns]]:
    """The same for a file's scores, with all that a `Reader` makes of its cells."""
    if memory_limit is None:
        yield dict(reader.read().models)
        return
    request = reader.request
    n_columns = len(request.scores) + bool(request.by) + (request.cluster is not None)
    part_rows = part_rows_for(read_bytes(memory_limit, "memory_limit"), n_columns)
    inquiry.refuse_resampling("sample_weight" in request.weighing, request.cluster is not None, is_per=False)
    rows = reader.within(inquiry.most_in_memory(part_rows))
    if isinstance(rows, Data):
        yield dict(rows.models)
        return
    with open_disk(part_rows) as disk:
        handles, survey = spilled(rows, "groups", disk)
        survey = survey._replace(n_omitted=reader.scan.n_omitted)
        yield _like(held_models(disk, handles, survey, "groups", reader.keys_of), reader.ends)
