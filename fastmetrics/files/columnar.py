"""Parquet files, Parquet folders with the partition keys in their paths, and Arrow IPC."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from glob import glob
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from fastmetrics.errors import InputError
from fastmetrics.files.arrow_types import lost_orders, plain_column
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
    paths = sorted(_data_files(folder), key=str)
    if not paths:
        raise InputError(f"The folder {folder} holds no Parquet file.")
    parts = [Part(path, _partition_keys(path.relative_to(folder))) for path in paths]
    for name in {name for part in parts for name in part.keys}:
        _type_key(parts, name)
    return parts


def _refuse_table(root: Path, asked: Path) -> None:
    for table in TABLE_FORMATS:
        if any(glob(marker, root_dir=root) for marker in table.markers):
            subject = f"{asked} is" if root == asked else f"{asked} shares its files with {root}, which is"
            raise InputError(
                f"{subject} {table.name}, whose files also hold deleted, replaced or uncommitted rows. "
                f"Read the table with {table.reader}, and pass that frame or save it as one Parquet file."
            )


def _data_files(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error  # by default, a folder that cannot be listed is passed over with its rows

    for root, subfolders, files in os.walk(folder, onerror=fail, followlinks=True):
        _refuse_table(Path(root), folder)
        subfolders[:] = [name for name in subfolders if not _is_bookkeeping(name)]
        yield from (Path(root, name) for name in files if not _is_bookkeeping(name))


def _is_bookkeeping(name: str) -> bool:
    """Such as `_SUCCESS` and `.part.crc`, but not the partition `_year=2024`."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _partition_keys(path: Path) -> dict[str, str | int | None]:
    pairs = (segment.split("=", 1) for segment in path.parent.parts if "=" in segment)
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


class _Columnar(Source):
    has_typed_text = True
    has_typed_numbers = True


class Parquet(_Columnar):
    """Each file of a folder is read in its own types, since a common schema would round those that differ."""

    def __init__(self, place: Any, wanted: Sequence[str]) -> None:
        self.wanted = wanted
        self.starts = [FileStart(0, "")]
        self.files: Sequence[tuple[Any, dict[str, Any]]] = [(place, {})]
        if isinstance(place, Path) and place.is_dir():
            self.files = list_parts(place)

    def batches(self, whole: bool) -> Iterator[list[Any]]:
        rows = 0
        for place, keys in self.files:
            with _open_parquet(place, whole) as file:
                of_file = f" of {place}" if len(self.files) > 1 else ""
                self.starts.append(FileStart(rows, of_file))
                stored = file.schema_arrow.names
                header = stored + [key for key in keys if key not in stored]
                matches = _matches(header, self.wanted, f" These are the columns{of_file}." if of_file else "")
                names = {header[position] for position in positions_of(matches)}
                self.names = _single_valued(file.schema_arrow)
                lost = lost_orders(file)
                self.lost_orders |= {match.name for match in matches if header[match.positions[0]] in lost}
                read = [name for name in dict.fromkeys(stored) if name in names]
                tables = [file.read(read)] if whole else map(pa.table, file.iter_batches(BATCH_ROWS, columns=read))
                for table in tables:
                    yield select(matches, _stored_columns(table, header, matches, keys), self.where, rows)
                    rows += len(table)

    def where(self, row: int) -> str:
        start = next(start for start in reversed(self.starts) if start.row <= row)
        return f"row {row - start.row + 1}{start.of_file}"


class Ipc(_Columnar):
    """Arrow's file format, which is also Feather version 2, or its stream format."""

    def __init__(self, open_bytes: Callable[[], Any], wanted: Sequence[str], is_stream: bool) -> None:
        self.open_bytes = open_bytes
        self.wanted = wanted
        self.is_stream = is_stream

    def batches(self, whole: bool) -> Iterator[list[Any]]:
        open_reader = pa.ipc.open_stream if self.is_stream else pa.ipc.open_file
        with _known_types(), open_reader(self.open_bytes()) as reader:
            header = reader.schema.names
            matches = _matches(header, self.wanted)
            self.names = _single_valued(reader.schema)
            rows = 0
            batches = reader if self.is_stream else map(reader.get_batch, range(reader.num_record_batches))
            for batch in batches:
                for position in positions_of(matches):
                    batch[position].validate(full=True)  # IPC buffers come unchecked from the file
                for start in range(0, len(batch), BATCH_ROWS):
                    table = pa.table(batch.slice(start, BATCH_ROWS))
                    yield select(matches, _stored_columns(table, header, matches, {}), self.where, rows)
                    rows += len(table)

    def where(self, row: int) -> str:
        return f"row {row + 1}"


def _single_valued(schema: Any) -> list[str]:
    return [field.name for field in schema if not pa.types.is_nested(field.type)]


def _matches(header: list[str], wanted: Sequence[str], advice: str = "") -> list[Match]:
    matches = find_columns(header, wanted)
    if matches is None:
        raise unknown_columns([header], wanted, advice)
    return matches


def _stored_columns(table: Any, header: list[str], matches: list[Match], keys: dict[str, Any]) -> dict[int, Any]:
    """By their positions in the header. The table may hold only some columns, and partition keys are in none."""
    used_whole = positions_of([match for match in matches if match.element is None])
    columns = {}
    for position in positions_of(matches):
        name = header[position]
        copies = table.schema.get_all_field_indices(name)
        if not copies:
            columns[position] = _key_column(keys[name], len(table))
            continue
        index = copies[header[:position].count(name)]
        column = table.column(index)
        columns[position] = plain_column(column, table.field(index)) if position in used_whole else column
    return columns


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
