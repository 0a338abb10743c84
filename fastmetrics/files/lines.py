"""Text in blocks of whole lines, and columns that runs of spaces separate."""

import codecs
import io
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastmetrics.errors import InputError, Option, mention

LONGEST_ROW = 1 << 20
SPACE, TAB, QUOTE, RETURN, NEWLINE = b' \t"\r\n'


def codec_name(encoding: str) -> str:
    """Python's name for the user's encoding."""
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(Option("encoding", encoding), " is unknown; try utf-8, gbk, utf-16 or cp1252.") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def wrong_encoding(encoding: str) -> InputError:
    return InputError(
        mention(
            "The file is not {given} text. Pass its encoding with {encoding=}: often gbk for Chinese, cp1252 for "
            "Western European, or utf-16 for Excel's Unicode text.",
            given=encoding,
        ),
    )


def line_blocks(open_bytes: Callable[[], Any], encoding: str) -> Iterator[bytes]:
    """Whole lines as UTF-8, each ended by a line feed alone."""
    with io.TextIOWrapper(open_bytes(), "utf-8-sig" if encoding == "utf-8" else encoding) as text:
        while block := text.read(LONGEST_ROW):
            rest_of_line = text.readline(LONGEST_ROW)
            if len(rest_of_line) == LONGEST_ROW:
                raise InputError("A line is too long: a row may take up to 1 MB. Save the table as Parquet.")
            yield (block + rest_of_line).removeprefix("\ufeff").encode()


def single_spaced(block: bytes) -> bytes:
    """The same lines with one space between cells, none around them, and quotes escaped as in CSV."""
    if b"\\" in block:
        block = block.replace(b'\\"', b'""')  # as R writes a quote inside a cell
    text = np.frombuffer(b"\n" + block + b"\n", np.uint8)
    is_break = (text == NEWLINE) | (text == RETURN)
    is_gap = (text == SPACE) | (text == TAB)
    if b'"' in block:
        is_gap &= ~_inside_quotes(text, is_break)
    text = np.where(is_gap, np.uint8(SPACE), text)

    kept = ~(is_gap & np.roll(is_gap | is_break, 1))  # the first of each run, unless it starts a line
    if not kept.all():
        text = text[kept]
        is_gap = is_gap[kept]
        is_break = is_break[kept]
    is_trailing = is_gap & np.roll(is_break, -1)
    if is_trailing.any():
        text = text[~is_trailing]
    return text[1:-1].tobytes()


def _inside_quotes(text: Any, is_break: Any) -> Any:
    """Counted within each line, so that a stray quote reaches no further."""
    is_odd = np.logical_xor.accumulate(text == QUOTE)
    breaks = np.flatnonzero(is_break)
    return is_odd ^ np.repeat(is_odd[breaks], np.diff(breaks, append=len(text)))


class SingleSpaced(io.RawIOBase):
    """A text file as UTF-8 that a CSV parser can split at each space. Lines keep their numbers."""

    def __init__(self, open_bytes: Callable[[], Any], encoding: str) -> None:
        self.blocks = filter(None, map(single_spaced, line_blocks(open_bytes, encoding)))
        self.pending = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        n_bytes = self.pending.readinto(buffer)
        if n_bytes:
            return n_bytes
        self.pending = io.BytesIO(next(self.blocks, b""))
        return self.pending.readinto(buffer)
