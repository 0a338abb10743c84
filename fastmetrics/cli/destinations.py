"""Output files, which never replace the input."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from fastmetrics.atomic import replacing
from fastmetrics.cli.output import note
from fastmetrics.errors import InputError, Message, mention


def check_destination(destination: Path, *sources: Path) -> None:
    for source in sources:
        overwrites = destination.exists() and _is_input(destination.stat(), source)
        if overwrites or _joins_folder(destination.resolve(), source):
            raise InputError(
                mention(
                    "The output {destination} would overwrite or join the input; choose another name.",
                    destination=destination,
                )
            )
    if not destination.resolve().parent.is_dir() or (destination.exists() and not destination.is_file()):
        raise InputError(
            mention(
                "The output {destination} is not a file in an existing folder; choose another.", destination=destination
            )
        )


def check_standard_output(*sources: Path) -> None:
    redirected = _file_behind(sys.stdout)
    if redirected is not None and any(_is_input(redirected, source) for source in sources):
        raise InputError("Standard output is redirected into the input; choose another name.")


def _joins_folder(destination: Path, source: Path) -> bool:
    inside = source.is_dir() and destination.is_relative_to(source.resolve())
    return inside and destination.suffix.lower() == ".parquet"


def _is_input(file: os.stat_result, source: Path) -> bool:
    """By identity, so under any name or link."""
    if str(source) == "-":
        redirected = _file_behind(sys.stdin)
        return redirected is not None and os.path.samestat(file, redirected)
    members = source.rglob("*.parquet") if source.is_dir() else [source]
    return any(member.exists() and os.path.samestat(file, member.stat()) for member in members)


def _file_behind(stream: TextIO | None) -> os.stat_result | None:
    """`None` unless the stream is a regular file."""
    if stream is None:
        return None
    try:
        status = os.fstat(stream.fileno())
    except (OSError, ValueError):  # it has no descriptor, or is closed
        return None
    return status if stat.S_ISREG(status.st_mode) else None


@contextmanager
def writing(destination: Path) -> Iterator[BinaryIO]:
    try:
        with replacing(destination) as file:
            yield file
    except OSError as error:
        raise InputError(
            mention(
                "{destination} cannot be written: {cause}.",
                destination=destination,
                cause=Message(error.strerror or error),
            )
        ) from None
    note(mention("Wrote {destination}", destination=destination))
