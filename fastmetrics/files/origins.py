"""What `data=` may be besides a table in memory. Each gives the named columns by its own library's call."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from fastmetrics.data.arrays import to_vector
from fastmetrics.data.tables import is_instance, is_planned
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, listing

Batch = TypeVar("Batch")

OLDEST_POLARS = 1, 37
BATCH_ROWS = 1 << 18
MOST_BYTES_PER_ROW = 64
"""A row of long texts counts as several."""


class Roles(NamedTuple):
    """The columns that a call names, by what they hold."""

    labels: Sequence[Any] = ()
    scores: Sequence[Any] = ()
    numbers: Sequence[Any] = ()
    keys: Sequence[Any] = ()
    ids: Sequence[Any] = ()

    @property
    def names(self) -> list[Any]:
        return list(dict.fromkeys(name for names in self for name in names))


class Origin:
    """The named columns of a source, which is read once."""

    def whole(self) -> Mapping[Any, Any]:
        return self.joined(list(self.batches(whole=True)), are_all=True)

    def batches(self, whole: bool) -> Iterator[Any]:
        """Arrow tables, unless a subclass says how others are joined."""
        raise NotImplementedError

    def joined(self, batches: Sequence[Any], are_all: bool) -> Mapping[Any, Any]:
        """As `data` for a call. Numbers of several types take one that holds them all."""
        if not batches:
            raise InputError("data has no rows. Check any filter; and a stream gives its rows only once.")
        try:
            table = pa.concat_tables(batches, promote_options="permissive")
        except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
            raise InputError(f"The parts of data hold a column in types that cannot be joined ({error}).") from None
        return dict(zip(table.column_names, table.columns))

    def n_rows(self, batch: Any) -> int:
        """As they count against a limit."""
        return int(max(len(batch), batch.nbytes // MOST_BYTES_PER_ROW))

    def keys_of(self, name: str, cells: Any) -> Vector:
        """After the last row, the keys that `joined` gave as these cells."""
        return to_vector(cells, name)


class Stream(Origin):
    def __init__(self, source: Any, names: Sequence[Any]) -> None:
        self._source = source
        self._names = names
        self._positions = _positions_of(names, names_in(source))

    def batches(self, whole: bool) -> Iterator[Any]:
        with reporting_failure():
            for batch in self._read():
                if len(batch):
                    yield pa.table(batch).select(self._names)

    def _read(self) -> Iterable[Any]:
        """Columns are picked by position wherever a library would read a name as an expression."""
        source, positions = self._source, self._positions
        if is_instance(source, "pyarrow.dataset", "Dataset"):
            columns = {name: pc.field(name) for name in self._names}
            return source.to_batches(
                columns=columns, batch_size=BATCH_ROWS, batch_readahead=1, fragment_readahead=1, use_threads=False
            )
        if is_instance(source, "polars", "LazyFrame"):
            import polars

            if tuple(map(int, polars.__version__.split(".")[:2])) < OLDEST_POLARS:
                raise InputError("Before 1.37, Polars hides a failed query; upgrade it, or collect() first.")
            frames = source.select(polars.nth(positions)).collect_batches(chunk_size=BATCH_ROWS)
            return (frame.to_arrow() for frame in frames)
        if is_instance(source, "duckdb", "DuckDBPyRelation"):
            source = source.project(", ".join(f"#{position + 1}" for position in positions))
        return pa.RecordBatchReader.from_stream(source)


class Partitions(Origin):
    """Dask's tasks, each of which gives a table."""

    def __init__(self, tasks: Callable[[], list[Any]], frame: Any = None) -> None:
        self.tasks = tasks
        self._frame = frame

    def whole(self) -> Any:
        with reporting_failure():
            return self._frame.compute()


def origin_of(source: Any, names: Sequence[Any]) -> Origin:
    """`source` is `opened`."""
    if not is_instance(source, "dask.dataframe", "DataFrame"):
        return Stream(source, names)
    _positions_of(names, names_in(source))
    frame = source[list(names)]
    return Partitions(frame.to_delayed, frame)


def opened(source: Any) -> Any:
    """What is known only as a stream tells its columns once it has been begun."""
    if is_instance(source, "pyarrow.dataset", "Scanner"):
        return source.to_reader()
    if is_planned(source):
        return source
    with reporting_failure():
        return pa.RecordBatchReader.from_stream(source)


def names_in(source: Any) -> list[Any]:
    with reporting_failure():
        if is_instance(source, "polars", "LazyFrame"):
            return list(source.collect_schema().names())
        return list(source.columns if hasattr(type(source), "columns") else source.schema.names)


def _positions_of(names: Sequence[Any], header: list[Any]) -> list[int]:
    for name in names:
        if header.count(name) != 1:
            problem = "more than one column" if name in header else "no column"
            raise InputError(f"data has {problem} named {name!r}. Its columns are {listing(header, 30)}.")
    return [header.index(name) for name in names]


@contextmanager
def reporting_failure() -> Iterator[None]:
    """Each library has errors of its own."""
    try:
        yield
    except (InputError, MemoryError, Warning):
        raise
    except Exception as error:
        said = str(error).strip().partition("\n")[0]
        raise InputError(f"data could not be read to its end ({type(error).__name__}: {said}).") from error


def runs_of(
    batches: Iterable[Batch], n_rows: int, length: Callable[[Batch], int]
) -> Iterator[tuple[list[Batch], bool]]:
    """The batches in lists that reach so many rows, each with whether it is known to hold them all.

    The caller empties a list once it is done with it, so that its memory is free before the next is read.
    """
    run: list[Batch] = []
    held, is_first = 0, True
    for batch in batches:
        run.append(batch)
        held += length(batch)
        if held > n_rows:
            del batch
            yield run, False
            run, held, is_first = [], 0, False
    if run or is_first:
        yield run, is_first
