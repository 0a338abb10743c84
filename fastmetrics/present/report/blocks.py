"""The pieces that the template lays out."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from fastmetrics.errors import SmallSampleWarning, warn
from fastmetrics.present.report.numerals import Estimate


class Table(NamedTuple):
    name: str
    """Of the file that it is saved as."""
    header: Sequence[str]
    rows: Sequence[Sequence[str | Estimate]]
    notes: Sequence[str] = ()
    shaded: Collection[int] = ()
    """The numbers of the rows that stand out."""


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
