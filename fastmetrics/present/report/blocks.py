"""The pieces that the template lays out."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from fastmetrics.errors import SmallSampleWarning, warn


class Table(NamedTuple):
    name: str
    """Of the file that it is saved as."""
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    shaded: int | None = None


@contextmanager
def noting_small_samples(notes: list[str], note: str) -> Iterator[None]:
    """Adds the note if the work inside warns of too little data. Every warning still reaches the terminal."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    for each in caught:
        warn(str(each.message), each.category)
    if note not in notes and any(each.category is SmallSampleWarning for each in caught):
        notes.append(note)
