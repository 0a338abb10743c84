"""A file's wanted columns as `Columns`, in batches or whole."""

import lzma
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from fastmetrics.errors import InputError
from fastmetrics.inputs.arrays import Vector, join
from fastmetrics.inputs.columns import Columns, NanPolicy, check_options, join_columns, read_models
from fastmetrics.inputs.files.categories import ABSENT, GroupColumn, LabelColumn
from fastmetrics.inputs.files.formats import open_source
from fastmetrics.inputs.files.numerals import NumberColumn
from fastmetrics.inputs.files.source import CellError
from fastmetrics.inputs.scores import Direction
from fastmetrics.inputs.widening import common_scale
from fastmetrics.kernels.compiler import Array

Result = TypeVar("Result")


@dataclass(frozen=True)
class Request:
    path: Path
    label: str
    scores: Sequence[str]
    weight: str | None = None
    by: str | None = None
    pos_label: Any = None
    direction: Direction = "higher"
    nan_policy: NanPolicy = "raise"
    encoding: str = "utf-8"
    sheet: str | None = None


def read_whole(request: Request) -> list[Columns]:
    """One `Columns` per score."""
    reader = Reader(request)
    batches = list(reader.batches(whole=True))
    codes = [batch[0].groups.values for batch in batches if batch[0].groups]
    groups = reader.groups.vector(join(codes)) if codes else None
    return [joined(parts)._replace(groups=groups, n_omitted=reader.n_omitted) for parts in zip(*batches)]


def joined(parts: Sequence[Columns]) -> Columns:
    return join_columns(parts, common_scale([part.scale for part in parts], [part.scores for part in parts]))


class Reader:
    def __init__(self, request: Request) -> None:
        check_options(request.direction, request.nan_policy)
        self.request = request
        self.numeric = [*request.scores, *([] if request.weight is None else [request.weight])]
        self.names = [request.label, *self.numeric, *([] if request.by is None else [request.by])]
        if not all(isinstance(name, str) for name in self.names):
            raise InputError("The columns of a file are given by name; pass text for label, score and weight.")
        self.labels, self.groups = LabelColumn(request.label, request.pos_label), GroupColumn()
        self.numbers = [NumberColumn() for _ in self.numeric]
        self.start = self.n_omitted = 0
        self.ends: list[Columns] = []
        """While streaming: each batch's least and greatest score."""
        self.first_missing: tuple[int, str, Any] | None = None

    def batches(self, whole: bool = False) -> Iterator[list[Columns]]:
        """Batches that have rows. Missing values are reported at the end, when they have been counted."""
        request, any_rows = self.request, False
        try:
            self.source = open_source(request.path, self.names, request.encoding, request.sheet)
            for cells in self.source.batches(whole):
                if len(cells[0]) and len((models := self._convert(cells))[0].labels):
                    any_rows = True
                    if not whole:
                        scores = models[0].scores
                        self.ends.append(
                            Columns(np.ones(2, bool), np.array([scores.min(), scores.max()]), models[0].scale)
                        )
                    if request.nan_policy == "omit" or not self.n_omitted:
                        yield models
                self.start += len(cells[0])
        except (OSError, EOFError, UnicodeError, lzma.LZMAError, pa.ArrowException) as error:
            cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error).strip()
            raise InputError(
                f"{request.path} cannot be read ({cause}). Check that it exists and is not damaged."
            ) from None
        if self.first_missing and request.nan_policy == "raise":
            row, name, value = self.first_missing
            raise InputError(
                f"{self.n_omitted:,} row{'s have' if self.n_omitted > 1 else ' has'} a missing value, the first at "
                f"{self.source.where(row)}, column {name!r} ({repr(value) if value else 'empty'}). Fill them in, or "
                "leave them out with --drop-missing (nan_policy='omit')."
            )
        if not any_rows:
            why = "all have a missing value or no weight" if self.start else "there is only the header"
            raise InputError(f"{request.path} has no rows to evaluate: {why}.")

    def _located(self, name: str, read: Callable[[Any], Result], cells: Any) -> Result:
        try:
            return read(cells)
        except CellError as error:
            place = self.source.where(self.start + error.row)
            raise InputError(f"{place}, column {name!r}: {repr(error.value)[:80]} {error.problem}.") from None

    def _convert(self, cells: list[Any]) -> list[Columns]:
        request = self.request
        flags, no_label = self._located(request.label, self.labels.read, cells[0])
        vectors = [self._located(*each) for each in zip(self.numeric, (n.read for n in self.numbers), cells[1:])]
        codes = None if request.by is None else self._located(request.by, self.groups.encode, cells[-1])
        if request.weight is not None:
            self._located(request.weight, _check_weights, vectors[-1])
        gaps = [no_label, *(vector.missing for vector in vectors), *([] if codes is None else [codes == ABSENT])]
        kept = self._complete(gaps, cells)
        values = [vector.values[kept] for vector in vectors]
        scores = {str(index): (each, request.direction) for index, each in enumerate(values[: len(request.scores)])}
        weights = None if request.weight is None else values[-1]
        groups = None if codes is None else ("--by", codes[kept])
        models = read_models(flags[kept], scores, None, None, weights, "raise", groups, allow_empty=True)
        return [m._replace(scale=replace(m.scale, half=v.half)) if v.half else m for m, v in zip(models, vectors)]

    def _complete(self, gaps: list[Array | None], cells: list[Any]) -> Any:
        """The rows to keep. Blank rows are no rows; the others with a gap are counted."""
        missing = np.logical_or.reduce([gap for gap in gaps if gap is not None])
        if not missing.any():
            return slice(None)
        rows = np.flatnonzero(missing)
        blank = np.logical_and.reduce([np.zeros(len(rows), bool) if gap is None else gap[rows] for gap in gaps])
        if blank.any():
            blank[blank] = self.source.blank(self.start + rows[blank])
        rows = rows[~blank]
        self.n_omitted += len(rows)
        if len(rows) and self.first_missing is None:
            row = int(rows[0])
            column = next(index for index, gap in enumerate(gaps) if gap is not None and gap[row])
            self.first_missing = self.start + row, self.names[column], cells[column][row].as_py()
        return ~missing


def _check_weights(vector: Vector) -> None:
    bad = ((vector.values < 0) | (vector.values == np.inf)) & (True if vector.missing is None else ~vector.missing)
    if bad.any():
        raise CellError(
            int(bad.argmax()), vector.values[bad][0].item(), "is no weight; it must be finite and not negative"
        )
