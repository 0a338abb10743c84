"""Parquet files, Parquet folders with the partition keys in their paths, and Arrow IPC."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from glob import glob
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fastmetrics.errors import InputError, Message, mention
from fastmetrics.files.arrow_types import is_list, is_spark_vector, lost_orders, plain_column
from fastmetrics.files.request import Request
from fastmetrics.files.selection import positions_of, select
from fastmetrics.files.source import Match, Source, find_columns, unknown_columns

NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
BATCH_ROWS = 1 << 19
STREAM_BUFFER_BYTES = 1 << 20


class TableFormat(NamedTuple):
    """A format whose log, not its folder, says which files and rows are current."""

    name: str
    markers: tuple[str, ...]
    reader: str


TABLE_FORMATS = (
    TableFormat("a Delta Lake table", ("_delta_log",), "polars.read_delta or deltalake"),
    TableFormat(
        "an Apache Iceberg table",
        ("metadata/*.metadata.json", "metadata/*.metadata.json.gz", "metadata/version-hint.text"),
        "polars.scan_iceberg or pyiceberg",
    ),
    TableFormat("an Apache Hudi table", (".hoodie", ".hoodie_partition_metadata*"), "Spark or hudi"),
    TableFormat("an Apache Paimon table", ("snapshot/snapshot-[0-9]*",), "Spark or pypaimon"),
    TableFormat("a DuckLake table", ("ducklake-*.parquet",), "DuckDB"),
    TableFormat("the output of Spark Structured Streaming", ("_spark_metadata",), "Spark"),
)


class Part(NamedTuple):
    """One file, and the columns that its path gives."""

    path: Path
    keys: dict[str, str | int | None]


def list_parts(folder: Path) -> list[Part]:
    """The data files in and below a folder, in the order of their paths."""
    for parent in folder.resolve().parents:
        _refuse_table(parent, folder)
    paths = sorted(data_files(folder), key=str)
    if not paths:
        raise InputError(f"The folder {folder} holds no Parquet file.")
    return _with_typed_keys([Part(path, _partition_keys(path.relative_to(folder).parent)) for path in paths])


def parts_named(paths: Sequence[Path]) -> list[Part]:
    """Files or folders that the user has listed."""
    above = {parent: path for path in paths for parent in path.resolve().parents}
    for parent, asked in above.items():
        _refuse_table(parent, asked)
    return _with_typed_keys([Part(path, _partition_keys(path if path.is_dir() else path.parent)) for path in paths])


def _with_typed_keys(parts: list[Part]) -> list[Part]:
    for name in {name for part in parts for name in part.keys}:
        _type_key(parts, name)
    return parts


def _refuse_table(root: Path, asked: Path) -> None:
    for table in TABLE_FORMATS:
        if any(glob(marker, root_dir=root) for marker in table.markers):
            subject = f"{asked} is" if root == asked else f"{asked} shares its files with {root}, which is"
            raise InputError(
                f"{subject} {table.name}, whose files also hold deleted, replaced or uncommitted rows. "
                f"Read the table with {table.reader}, and pass that as data=, or save it as one Parquet file."
            )


def data_files(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error  # by default, a folder that cannot be listed is passed over with its rows

    for root, subfolders, files in os.walk(folder, onerror=fail, followlinks=True):
        _refuse_table(Path(root), folder)
        subfolders[:] = [name for name in subfolders if not is_bookkeeping(name)]
        yield from (Path(root, name) for name in files if not is_bookkeeping(name))


def is_bookkeeping(name: str) -> bool:
    """Such as `_SUCCESS` and `.part.crc`, but not the partition `_year=2024`."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _partition_keys(folder: Path) -> dict[str, str | int | None]:
    pairs = (segment.split("=", 1) for segment in folder.parts if "=" in segment)
    return {unquote(name): None if value == NULL_KEY else unquote(value) for name, value in pairs}


def _type_key(parts: list[Part], name: str) -> None:
    """Make a key a whole number if all its values are, unless that would join two, such as 7 and 007."""
    texts = {str(part.keys[name]) for part in parts if part.keys.get(name) is not None}
    whole = all(re.fullmatch(r"-?[0-9]{1,18}", text) for text in texts)
    numbers = whole and len(set(map(int, texts))) == len(texts)
    for part in parts:
        value = part.keys.get(name)
        part.keys[name] = int(value) if numbers and value is not None else value


class FileStart(NamedTuple):
    """Where a file's rows start among all, and the words that name it in a message."""

    row: int
    of_file: str


class Typed(Source):
    """A format whose columns have Arrow's types, or some that become those."""

    has_typed_text = True
    has_typed_numbers = True
    is_typed = True

    def __init__(self, request: Request, wanted: Sequence[str]) -> None:
        self.request = request
        self.wanted = wanted

    def where(self, row: int) -> str:
        return mention("row {row}", row=row + 1)

    def find(self, header: list[str], advice: str = "") -> list[Match]:
        matches = find_columns(header, self.wanted)
        if matches is None:
            raise unknown_columns([header], self.wanted, advice)
        return matches

    def selected(self, matches: list[Match], column_at: Callable[[int], tuple[Any, Any]], start: int) -> list[Any]:
        """The wanted columns of a batch. `column_at` gives the cells and the field at a position of the header."""
        used_whole = positions_of([match for match in matches if match.element is None])
        stored = {}
        for position in positions_of(matches):
            cells, field = column_at(position)
            is_as_stored = position not in used_whole or (self.request.takes_vectors and is_list(field.type))
            stored[position] = cells if is_as_stored else plain_column(cells, field)
        return select(matches, stored, self.where, start)


class Parquet(Typed):
    """Each file of a folder is read in its own types, since a common schema would round those that differ."""

    def __init__(self, place: Any, request: Request, wanted: Sequence[str]) -> None:
        super().__init__(request, wanted)
        self.starts = [FileStart(0, "")]
        self.files: Sequence[tuple[Any, dict[str, Any]]] = [(place, {})]
        if isinstance(place, Path) and place.is_dir():
            self.files = list_parts(place)

    def batches(self, whole: bool) -> Iterator[list[Any]]:
        rows = 0
        for place, own_keys in self.files:
            with _open_parquet(place, whole) as file:
                of_file = f" of {place}" if len(self.files) > 1 else ""
                self.starts.append(FileStart(rows, of_file))
                header = _Header(file.schema_arrow, {**self.request.folder_keys, **own_keys})
                matches = self.find(header.names, f" These are the columns{of_file}." if of_file else "")
                self.names = _single_valued(file.schema_arrow)
                lost = lost_orders(file)
                self.lost_orders |= {match.name for match in matches if header.names[match.positions[0]] in lost}
                read = header.stored(matches)
                tables = [file.read(read)] if whole else map(pa.table, file.iter_batches(BATCH_ROWS, columns=read))
                for table in tables:
                    yield self.selected(matches, partial(header.column, table), rows)
                    rows += len(table)

    def where(self, row: int) -> str:
        start = next(start for start in reversed(self.starts) if start.row <= row)
        return Message(mention("row {row}", row=row - start.row + 1), start.of_file)


class Ipc(Typed):
    """Arrow's file format, which is also Feather version 2, or its stream format."""

    def __init__(self, open_bytes: Callable[[], Any], request: Request, wanted: Sequence[str], is_stream: bool) -> None:
        super().__init__(request, wanted)
        self.open_bytes = open_bytes
        self.is_stream = is_stream

    def batches(self, whole: bool) -> Iterator[list[Any]]:
        open_reader = pa.ipc.open_stream if self.is_stream else pa.ipc.open_file
        with _known_types(), open_reader(self.open_bytes()) as reader:
            header = _Header(reader.schema, self.request.folder_keys)
            matches = self.find(header.names)
            self.names = _single_valued(reader.schema)
            rows = 0
            batches = reader if self.is_stream else map(reader.get_batch, range(reader.num_record_batches))
            for batch in batches:
                for position in positions_of(matches):
                    header.column(pa.table(batch), position)[0].validate(full=True)  # IPC buffers come unchecked
                for start in range(0, len(batch), BATCH_ROWS):
                    table = pa.table(batch.slice(start, BATCH_ROWS))
                    yield self.selected(matches, partial(header.column, table), rows)
                    rows += len(table)


class _Header:
    """A file's own columns; then the keys inside its structs, as `scores.yes`; then the keys of its partition."""

    def __init__(self, schema: Any, partition: Mapping[str, Any]) -> None:
        self._paths = {".".join(path): path for field in schema for path in _paths_within(field)}
        self._partition = {name: key for name, key in partition.items() if name not in schema.names}
        self._own = schema.names
        self.names = [*self._own, *(name for name in self._paths if name not in self._own), *self._partition]

    def stored(self, matches: list[Match]) -> list[str]:
        """What must be read."""
        names = dict.fromkeys(self.names[position] for position in positions_of(matches))
        return [name for name in names if name not in self._partition]

    def column(self, table: Any, position: int) -> tuple[Any, Any]:
        """The cells and the field. The table may hold only some columns."""
        name = self.names[position]
        if name in self._own:
            index = table.schema.get_all_field_indices(name)[self.names[:position].count(name)]
            return table.column(index), table.field(index)
        if name in self._partition:
            cells = _key_column(self._partition[name], len(table))
        else:
            root, *keys = self._paths[name]
            cells = pc.struct_field(table[root], keys)
        return cells, pa.field(name, cells.type)


def _paths_within(field: Any) -> Iterator[tuple[str, ...]]:
    if pa.types.is_struct(field.type) and not is_spark_vector(field.type):
        for inner in field.type:
            yield field.name, inner.name
            yield from ((field.name, *path) for path in _paths_within(inner))


def _single_valued(schema: Any) -> list[str]:
    return [field.name for field in schema if not pa.types.is_nested(field.type)]


def _key_column(key: Any, n_rows: int) -> Any:
    return pa.chunked_array([pa.nulls(n_rows, pa.string()) if key is None else pa.repeat(key, n_rows)])


def _open_parquet(place: Any, whole: bool) -> Any:
    try:
        with _known_types():
            return pq.ParquetFile(place, buffer_size=0 if whole else STREAM_BUFFER_BYTES, pre_buffer=False)
    except pa.ArrowInvalid as error:
        if not isinstance(place, Path):
            raise
        raise InputError(
            f"{place} is not Parquet, or is damaged ({error}). A folder must hold Parquet files only; "
            "pass a file of another format by its own name."
        ) from None


@contextmanager
def _known_types() -> Iterator[None]:
    """Arrow refuses a whole file for one column of a type that it lacks, such as Polars' Int128."""
    try:
        yield
    except pa.ArrowNotImplementedError as error:
        raise InputError(
            f"The file uses a type that Arrow cannot read ({error}); save it with that column as Int64 or Float64."
        ) from None
