"""The command's own process: its start, the signals that end it, and its standard streams."""

import codecs
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from fastmetrics.cli.output import note

ENDING_SIGNALS = ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGXCPU", "SIGALRM", "SIGUSR1", "SIGUSR2", "SIGBREAK")
"""What terminals, schedulers and limits send. No system has them all."""
ASCII_SIGNS = str.maketrans(
    {"≥": ">=", "≤": "<=", "±": "+/-", "∞": "inf", "“": '"', "”": '"', "\N{EN DASH}": "-", "\N{MINUS SIGN}": "-"}
)
ERROR_STATUS = 2


def end_as_on_ctrl_c() -> None:
    """So that temporary files are removed. A signal that is ignored, as under nohup, stays so."""
    for number in signal.Signals:
        if number.name in ENDING_SIGNALS and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


class _NarrowStream(io.TextIOWrapper):
    """For an encoding such as cp1252, which Windows gives to pipes, and in which ≥7 would read as \\u22657."""

    def write(self, text: str) -> int:
        plain = text.translate(ASCII_SIGNS)
        try:
            plain.encode(self.encoding)
        except UnicodeEncodeError:
            if not self.isatty():  # Chinese has no other spelling, and what reads a file can tell UTF-8
                self.reconfigure(encoding="utf-8", errors=self.errors)
        super().write(plain)
        return len(text)


def readable(stream: TextIO) -> TextIO:
    """The stream, able to take any text."""
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    stream.reconfigure(errors="backslashreplace")
    if codecs.lookup(stream.encoding).name.startswith("utf"):
        return stream
    buffering = {"line_buffering": stream.line_buffering, "write_through": stream.write_through}
    return _NarrowStream(stream.buffer, stream.encoding, stream.errors, None, **buffering)


@contextmanager
def delivering_output() -> Iterator[None]:
    """Around a command, which ends in `SystemExit`. Output that a full disk refuses gets one message, as any error."""
    try:
        yield
    except SystemExit as ending:
        try:
            if sys.stdout is not None:
                sys.stdout.flush()
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again at exit
            is_news = ending.code != ERROR_STATUS and not isinstance(error, BrokenPipeError)
            if is_news:
                note(f"Error: Standard output cannot be written: {error.strerror}.")
                raise SystemExit(ERROR_STATUS) from None
        raise


class _WithoutPandas:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name == "pandas":
            raise ImportError(name)


def spare_pandas() -> None:
    """pyarrow looks for pandas once, at its first conversion. Only a command's own process may be misled so.

    `to_pandas` looks again, and the reader calls it where a column's values need pandas.
    """
    import pyarrow as pa

    finder = _WithoutPandas()
    sys.meta_path.insert(0, finder)
    try:
        pa.array([0]).to_numpy()
    finally:
        sys.meta_path.remove(finder)
