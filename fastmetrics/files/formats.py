"""Which reader a file needs, by its first bytes."""

import lzma
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastmetrics.errors import InputError, Message, mention
from fastmetrics.files.columnar import Ipc, Parquet
from fastmetrics.files.delimited import Delimited
from fastmetrics.files.json_lines import kind_of_json
from fastmetrics.files.numpy_arrays import NumpyArray
from fastmetrics.files.request import Request
from fastmetrics.files.source import Source

START_BYTES = 512
COMPRESSIONS = {
    b"\x1f\x8b": "gzip",
    b"BZh": "bz2",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"\xfd7zXZ": "xz",
}
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PARQUET = b"PAR1\x15"
IPC_FILE = b"ARROW1\0"
IPC_STREAM = b"\xff\xff\xff\xff"
NUMPY = b"\x93NUMPY"
STATISTICS_PROGRAMS = {rb"\$FL[23]@": "SPSS", rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\x00": "Stata"}

EXPORT = "save the table as CSV or Parquet"
UNPACK = "unpack it, and pass the table inside"
OTHER_FORMATS = {
    rb"FEA1.{0,400}\x00": ("Feather version 1", "save it as Feather version 2 (Arrow IPC) or Parquet"),
    rb"PARE[\x00-\x1f]|PARE.{0,3}\x00": ("encrypted Parquet", "save it without encryption"),
    rb"ORC[\x00-\x08\x0b\x0c\x0e-\x1f]|ORC\n[\x00-\x08]": ("ORC", EXPORT),
    rb"Obj\x01": ("Avro", EXPORT),
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": ("a SAS file", EXPORT),
    rb"RD[XA][23]\n|X\n\x00\x00\x00": ("an R data file", EXPORT),
    rb"SQLite format 3\x00": ("an SQLite database", EXPORT),
    rb".{8}DUCK.\x00": ("a DuckDB database", EXPORT),
    rb"\x89HDF": ("HDF5", EXPORT),
    rb"MATLAB \d\.\d MAT": ("a MATLAB file", EXPORT),
    rb"\x80[\x02-\x05]": ("a Python pickle", EXPORT),
    rb"%PDF-": ("a PDF document", EXPORT),
    rb"7z\xbc\xaf": ("a 7z archive", UNPACK),
    rb"Rar!\x1a": ("a RAR archive", UNPACK),
    rb".{257}ustar[\x00 ]": ("a tar archive", UNPACK),
}
"""Formats that are not read, but that would otherwise be taken for text in a wrong encoding."""


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """A failure to read becomes a plain message."""
    try:
        yield
    except (OSError, EOFError, UnicodeError, lzma.LZMAError, pa.ArrowException) as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error).strip()
        raise InputError(
            mention(
                "{path} cannot be read ({cause}). Check that it exists and is not damaged.",
                path=path,
                cause=Message(cause),
            )
        ) from None


def open_requested(request: Request, wanted: Sequence[str], piped: Any = None) -> Source:
    """The wanted columns of a file, a Parquet folder, or standard input if the path is `-`.

    `piped` is from `piped_bytes`, for a caller that opens the path several times.
    """
    path = request.path
    encoding = request.encoding
    sheet = request.sheet
    no_header = request.no_header
    if str(path) != "-" and path.is_dir():
        _refuse_sheet(sheet)
        _refuse_no_header(no_header)
        return Parquet(path, request, wanted)
    if piped is None:
        piped = piped_bytes(path)

    def raw() -> Any:
        return pa.OSFile(str(path)) if piped is None else pa.BufferReader(piped)

    with raw() as file:
        start = file.read(START_BYTES)
    if start.startswith(WORKBOOKS):
        from fastmetrics.files.workbook import Workbook

        with raw() as file:
            return Workbook(file.read(), wanted, sheet, no_header)
    _refuse_sheet(sheet)
    if start.startswith(PARQUET):
        _refuse_no_header(no_header)
        return Parquet(raw(), request, wanted)
    if start.startswith((IPC_FILE, IPC_STREAM)):
        _refuse_no_header(no_header)
        return Ipc(raw, request, wanted, is_stream=start.startswith(IPC_STREAM))
    if start.startswith(NUMPY):
        return NumpyArray(piped, request, wanted)
    if program := _program_of(start):
        from fastmetrics.files.statistics_files import StatisticsFile

        _refuse_no_header(no_header)
        with raw() as file:
            return StatisticsFile(file.read(), program, request, wanted)
    compression = next((name for magic, name in COMPRESSIONS.items() if start.startswith(magic)), None)

    def unpacked() -> Any:
        return lzma.open(raw()) if compression == "xz" else pa.input_stream(raw(), compression)

    with unpacked() as file:
        start = file.read(START_BYTES)
    _refuse_other_format(start, compression)
    if kind := kind_of_json(start, encoding):
        _refuse_no_header(no_header)
        return kind(unpacked, wanted, encoding)
    return Delimited(unpacked, wanted, encoding, no_header)


def piped_bytes(path: Path) -> Any:
    """A pipe can be read only once, so it is kept in memory: in Arrow's own, which its threads free without the GIL."""
    is_standard_input = str(path) == "-"
    if not is_standard_input and (path.is_file() or path.is_dir()):
        return None
    kept = pa.BufferOutputStream()
    with nullcontext(sys.stdin.buffer) if is_standard_input else path.open("rb") as pipe:
        shutil.copyfileobj(pipe, kept)
    return kept.getvalue()


def _program_of(start: bytes) -> str | None:
    return next((name for pattern, name in STATISTICS_PROGRAMS.items() if re.match(pattern, start)), None)


def _refuse_sheet(sheet: str | None) -> None:
    if sheet is not None:
        raise InputError(mention("{sheet=} is for workbooks, and this file is none; leave it out."))


def _refuse_no_header(no_header: bool) -> None:
    if no_header:
        raise InputError(
            mention("{no_header=True} is for text tables and workbooks. This file names its columns; leave it out.")
        )


def _refuse_other_format(start: bytes, compression: str | None) -> None:
    if start.startswith((*WORKBOOKS, PARQUET, IPC_FILE, IPC_STREAM, NUMPY, *COMPRESSIONS)) or _program_of(start):
        raise InputError(
            mention(
                "The file is compressed with {compression}, and what it holds is not text; {advice}.",
                compression=compression,
                advice=Message(UNPACK),
            )
        )
    for pattern, (name, advice) in OTHER_FORMATS.items():
        if re.match(pattern, start, re.DOTALL):
            raise InputError(
                mention("The file is {name}, which is not read; {advice}.", name=Message(name), advice=Message(advice))
            )
