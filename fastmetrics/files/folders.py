"""The files of a Parquet folder, and the partition keys in their paths."""

import os
import re
from collections.abc import Iterator
from glob import glob
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from fastmetrics.errors import InputError

NULL_KEY = "__HIVE_DEFAULT_PARTITION__"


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
