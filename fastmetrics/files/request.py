"""What is to be read from a file, and how that file is opened."""

import lzma
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastmetrics.errors import InputError
from fastmetrics.files.formats import open_source
from fastmetrics.files.source import Source
from fastmetrics.typing import Direction, NanPolicy


@dataclass(frozen=True)
class Request:
    path: Path
    label: str
    scores: Sequence[str]
    weight: str | None = None
    by: str | Sequence[str] = ()
    pos_label: Any = None
    direction: Direction | Sequence[Direction] = "higher"
    """One for all scores, or one for each."""
    nan_policy: NanPolicy = "raise"
    encoding: str = "utf-8"
    sheet: str | None = None
    frequency: str | None = None
    no_header: bool = False
    rest: bool = False
    levels: Sequence[str] = ()
    """Grades in rising order, for the scores that hold them."""
    test_positive: Sequence[str] = ()
    """The results of a qualitative test that are positive."""
    test_negative: Sequence[str] = ()
    ignore: Sequence[Any] = ()
    """The labels whose rows are absent."""
    from_logits: bool = False

    @property
    def keys(self) -> list[str]:
        return [self.by] if isinstance(self.by, str) else list(self.by)

    @property
    def directions(self) -> list[Direction]:
        if isinstance(self.direction, str):
            return [self.direction] * len(self.scores)  # type: ignore[list-item]
        return list(self.direction)


def open_requested(request: Request, wanted: Sequence[str]) -> Source:
    """These columns of the requested file."""
    return open_source(request.path, wanted, request.encoding, request.sheet, request.no_header)


Opener = Callable[[Request, Sequence[str]], Source]


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """A failure to read becomes a plain message."""
    try:
        yield
    except (OSError, EOFError, UnicodeError, lzma.LZMAError, pa.ArrowException) as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error).strip()
        raise InputError(f"{path} cannot be read ({cause}). Check that it exists and is not damaged.") from None
