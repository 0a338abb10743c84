"""Parquet files and folders, and Arrow IPC."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fastmetrics.errors import InputError
from fastmetrics.inputs.files.source import Source, find_columns, unknown_columns

BATCH_ROWS = 1 << 19


def _names(header: list[str], wanted: Sequence[str]) -> list[str]:
    positions = find_columns(header, wanted)
    if positions is None:
        raise unknown_columns([header], wanted)
    return [header[position] for position in positions]


class Parquet(Source):
    """Each file of a folder is read in its own types, since a common schema would round those that differ."""

    def __init__(self, place: Any, wanted: Sequence[str]) -> None:
        self.wanted, self.starts = wanted, [(0, "")]
        self.files: list[tuple[Any, dict[str, Any]]] = [(place, {})]
        if isinstance(place, Path) and place.is_dir():
            import pyarrow.dataset as ds

            fragments = ds.dataset(place, format="parquet", partitioning="hive").get_fragments()
            self.files = [(each.path, ds.get_partition_keys(each.partition_expression)) for each in fragments]
            if not self.files:
                raise InputError(f"The folder {place} holds no Parquet file.")

    def batches(self, whole: bool) -> Iterator[list[Any]]:
        rows = 0
        for place, keys in self.files:
            with pq.ParquetFile(place, buffer_size=0 if whole else 1 << 20, pre_buffer=False) as file:
                self.starts.append((rows, f" of {place}" if len(self.files) > 1 else ""))
                stored = file.schema_arrow.names
                names = _names(stored + [key for key in keys if key not in stored], self.wanted)
                read = [name for name in stored if name in names]
                for part in [file.read(read)] if whole else map(pa.table, file.iter_batches(BATCH_ROWS, columns=read)):
                    rows += len(part)
                    yield [part[n] if n in read else pa.chunked_array([pa.repeat(keys[n], len(part))]) for n in names]

    def where(self, row: int) -> str:
        start, name = next(each for each in reversed(self.starts) if each[0] <= row)
        return f"row {row - start + 1}{name}"


class Ipc(Source):
    def __init__(self, open_bytes: Callable[[], Any], wanted: Sequence[str], is_stream: bool) -> None:
        self.open_bytes, self.wanted, self.is_stream = open_bytes, wanted, is_stream

    def batches(self, whole: bool) -> Iterator[list[Any]]:
        with (pa.ipc.open_stream if self.is_stream else pa.ipc.open_file)(self.open_bytes()) as reader:
            names = _names(reader.schema.names, self.wanted)
            for batch in reader if self.is_stream else map(reader.get_batch, range(reader.num_record_batches)):
                for name in names:
                    batch[name].validate(full=True)  # IPC buffers come unchecked from the file
                for start in range(0, len(batch), BATCH_ROWS):
                    yield [pa.chunked_array([batch[name].slice(start, BATCH_ROWS)]) for name in names]

    def where(self, row: int) -> str:
        return f"row {row + 1}"
