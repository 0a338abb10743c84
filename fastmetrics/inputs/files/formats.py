"""Which reader a file needs, by its first bytes."""

import lzma
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastmetrics.errors import InputError
from fastmetrics.inputs.files.columnar import Ipc, Parquet
from fastmetrics.inputs.files.delimited import Delimited
from fastmetrics.inputs.files.source import Source

COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4"}
XZ, WORKBOOKS = b"\xfd7zXZ", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_source(path: Path, wanted: Sequence[str], encoding: str, sheet: str | None) -> Source:
    if str(path) != "-" and path.is_dir():
        return Parquet(path, wanted)
    # A pipe can be read only once, so it is kept in memory.
    piped = sys.stdin.buffer.read() if str(path) == "-" else None if path.is_file() else path.read_bytes()

    def raw() -> Any:
        return pa.OSFile(str(path)) if piped is None else pa.BufferReader(piped)

    with raw() as file:
        start = file.read(8)
    if start.startswith(WORKBOOKS):
        from fastmetrics.inputs.files.workbook import Workbook

        return Workbook(raw().read(), wanted, sheet)
    if sheet is not None:
        raise InputError("--sheet is for workbooks, and this file is none; leave it out.")
    if start.startswith(b"PAR1\x15"):
        return Parquet(raw(), wanted)
    if start.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
        return Ipc(raw, wanted, is_stream=not start.startswith(b"ARROW1"))
    if start.startswith(XZ):
        return Delimited(lambda: lzma.open(raw()), wanted, encoding)
    compression = next((name for magic, name in COMPRESSIONS.items() if start.startswith(magic)), None)
    return Delimited(lambda: pa.input_stream(raw(), compression), wanted, encoding)
