"""Parquet files and folders, and Arrow IPC."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from fastmetrics.errors import InputError
from fastmetrics.files.arrow_types import plain_column
from fastmetrics.files.folders import list_parts
from fastmetrics.files.orders import lost_orders
from fastmetrics.files.selection import positions_of, select
from fastmetrics.files.source import Match, Source, find_columns, unknown_columns

BATCH_ROWS = 1 << 19
STREAM_BUFFER_BYTES = 1 << 20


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
