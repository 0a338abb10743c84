"""Cells as labels or group keys, whatever their case or padding."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastmetrics import threads
from fastmetrics.data.labels import is_inferable
from fastmetrics.data.vectors import Vector, join
from fastmetrics.errors import InputError, Message, Option, listing, mention
from fastmetrics.files.numerals import FIRST_LOOK_ROWS, MISSING, MISSING_IDS, numbers_among
from fastmetrics.files.source import CellError, Source, fold
from fastmetrics.typing import Array

BOOLEANS = {"true": 1, "false": 0}
ABSENT = 0  # the code of a missing cell
MOST_LABELS = 100
"""A column with more is no label column with a few slips in it, and is not read to its end."""
MOST_CLASSES = 100_000
"""The same, where all labels but one are negative."""
REST_ADVICE = mention("To judge one class against all others, pass {rest=True} with {pos_label}")
CLASSES_ADVICE = "For several classes, the commands evaluate and compare take --average. "
WRONG_COLUMN = mention("Check that {y_true} names the column of outcomes.")
WHOLE_NUMBER = re.compile(r"[+-]?\d{1,20}([.,]0{0,2}|\.0+(e\+00)?)?|0e-\d{1,2}")  # a decimal zero prints as 0E-10
PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
AS_FLOAT = re.compile(rf"({PLAIN_INTEGER.pattern})[.,]0")
"""As pandas writes whole numbers in any part of a table where their column has a gap."""


def meaning(value: Any) -> Any:
    """What a label says: 1, 1.0, "1,0" and "TRUE" are one label. `None` if it is missing."""
    text = fold(str(value))
    if value is None or text in MISSING:
        return None
    if WHOLE_NUMBER.fullmatch(text):
        return int(Decimal(text.replace(",", ".")))
    return BOOLEANS.get(text, text)


def is_boolean(value: Any) -> bool:
    return fold(str(value)) in BOOLEANS


class CategoryColumn:
    """Gives each distinct key a code that stays the same from batch to batch."""

    def __init__(self) -> None:
        self.codes: dict[Any, int] = {None: ABSENT}
        self.spellings: list[Any] = [None]

    @property
    def is_empty(self) -> bool:
        """Whether no cell so far had a value."""
        return len(self.codes) == 1

    def key(self, value: Any) -> Any:
        """What makes two cells the same; `None` for a missing one."""
        raise NotImplementedError

    def encode(self, cells: Any) -> Array:
        """The code of each cell."""
        parts = []
        for positions, distinct in threads.run(_factorize, cells.chunks, len(cells)):
            codes = np.fromiter(map(self._code, _python_values(distinct)), np.int32)
            parts.append(codes.take(positions) if len(codes) else np.full(len(positions), ABSENT, np.int32))
        return join(parts)

    def _code(self, value: Any) -> int:
        code = self.codes.setdefault(self.key(value), len(self.codes))
        if code == len(self.spellings):
            self.spellings.append(self.spelling(value))
        return code

    def spelling(self, value: Any) -> Any:
        return value.strip() if isinstance(value, str) else value


def _factorize(chunk: Any) -> tuple[Array, Any]:
    """Each cell's position among the distinct cells, and those cells."""
    kind = chunk.type
    if isinstance(kind, pa.BaseExtensionType):
        positions, stored = _factorize(chunk.storage)
        return positions, pa.ExtensionArray.from_storage(kind, stored.cast(kind.storage_type))
    if pa.types.is_run_end_encoded(kind):
        return _factorize(pc.run_end_decode(chunk))
    if pa.types.is_nested(kind):
        raise CellError(0, chunk[:1].to_pylist(), "is not a single value; choose another column")
    if pa.types.is_dictionary(kind):  # it may hold entries that no row uses
        used, entries = _factorize(chunk.indices)
        positions, distinct = _factorize(_hashable(chunk.dictionary).take(entries))
        return positions.take(used), distinct
    coded = _hashable(chunk).dictionary_encode(null_encoding="encode")
    return coded.indices.fill_null(0).to_numpy(), coded.dictionary


def _hashable(chunk: Any) -> Any:
    """The same values in a type that Arrow can hash and pick from."""
    kind = chunk.type
    if pa.types.is_string_view(kind):
        return chunk.cast(pa.large_string())
    if pa.types.is_binary_view(kind):
        return chunk.cast(pa.large_binary())
    if pa.types.is_float16(kind):
        return chunk.cast(pa.float32())
    if pa.types.is_decimal(kind) and kind.bit_width < 128:
        return chunk.cast(pa.decimal128(kind.precision, kind.scale))
    return chunk


def _python_values(distinct: Any) -> Iterator[Any]:
    """A few at a time, so that a reader that refuses them has not paid for all."""
    for start in range(0, len(distinct), FIRST_LOOK_ROWS):
        for value in distinct.slice(start, FIRST_LOOK_ROWS).to_pylist():
            yield str(value) if isinstance(value, UUID) else value


class DistinctCells(CategoryColumn):
    """Keeps every spelling apart."""

    def key(self, value: Any) -> Any:
        return value if value == value else None  # NaN is missing


def grade_key(value: Any) -> Any:
    """What makes two spellings one listed value. A word for a missing value has a key too, since it may be listed."""
    found = meaning(value)
    return fold(str(value)) if found is None else found


def are_among(cells: Any, listed: Sequence[Any]) -> Array:
    """Which cells say one of these, however they spell it."""
    keys = set(map(grade_key, listed))
    distinct = DistinctCells()
    codes = distinct.encode(cells)
    return np.array([grade_key("" if value is None else value) in keys for value in distinct.spellings])[codes]


def saying(cells: Any, words: Sequence[str]) -> Array | None:
    """`are_among` for a column that may hold millions of measurements; `None` if no cell is."""
    if not words:
        return None
    codes = numbers_among(pa.chunked_array([words], pa.string()))
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        numbers = cells.to_numpy()
        flags = np.isin(numbers, codes.astype(numbers.dtype if numbers.dtype.kind == "f" else float))
    elif pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        numbers = numbers_among(cells)
        _refuse_split_decimal(cells, numbers, words)
        flags = np.isin(numbers, codes) | are_among(pc.if_else(np.isnan(numbers), cells, None), words)
    else:
        flags = are_among(cells, words)
    return flags if flags.any() else None


def _refuse_split_decimal(cells: Any, numbers: Array, words: Sequence[str]) -> None:
    """A list is split at its commas, so 99,9 arrives as two codes."""
    for whole, fraction in pairwise(words):
        if re.fullmatch(r"-?[0-9]+\.[0-9]+", number := f"{whole}.{fraction}"):
            for row in np.flatnonzero(numbers == float(number))[:1].tolist():
                if "," in cells[row].as_py():
                    problem = "may be the listed code; write one code as {number}, and two as {whole}.0,{fraction}"
                    found = {"number": number, "whole": whole, "fraction": fraction}
                    raise CellError(row, cells[row].as_py(), mention(problem, **found))


def without_zero_decimal(text: str) -> str:
    return text[:-2] if text.endswith((".0", ",0")) and AS_FLOAT.fullmatch(text) else text


def one_group_or_two(name: str, number: str) -> InputError:
    return InputError(
        mention(
            "Column {name!r} holds both {number} and {number}.0, which may be one group or two. Write them alike, or "
            "add a letter.",
            name=name,
            number=number,
        )
    )


class GroupColumn(CategoryColumn):
    """Typed text is kept as it is. Other text loses its padding and, unless it is an id, its case.

    The ids 7 and 7.0 are one. Groups that are written so are refused, since 250 and 250.0 may be two diagnoses.
    """

    def __init__(self, name: str, holds_ids: bool = False) -> None:
        super().__init__()
        self.name = name
        self.holds_ids = holds_ids
        self.source = Source()
        self.has_forgotten = False

    @property
    def is_empty(self) -> bool:
        return super().is_empty and not self.has_forgotten

    def read(self, cells: Any, start: int, source: Source) -> Vector:
        """The code of each cell."""
        self.source, _ = source.holder(self.name)
        codes = self.encode(cells)
        return Vector(self.name, codes).with_missing(codes == ABSENT)

    def key(self, value: Any) -> Any:
        if not isinstance(value, str) or self.source.has_typed_text:
            return value if value == value else None  # NaN is missing
        text, missing = (without_zero_decimal(value.strip()), MISSING_IDS) if self.holds_ids else (fold(value), MISSING)
        return None if text in missing else text

    def spelling(self, value: Any) -> Any:
        return self.key(value) if self.holds_ids or self.source.has_typed_text else super().spelling(value)

    def so_far(self, codes: Vector) -> Vector:
        """For rows that are held. A group stays its code until `vector`, and ids, which may be many, are forgotten."""
        if not self.holds_ids:
            return codes
        ids = codes._replace(categories=["", *self.spellings[1:]])
        CategoryColumn.__init__(self)
        self.has_forgotten = True
        return ids

    def vector(self, codes: Array) -> Vector:
        """After the last row: the keys behind these codes. Whole numbers sort as numbers."""
        keys = self.spellings[1:]
        for key in () if self.holds_ids or self.source.has_typed_text else keys:
            if isinstance(key, str) and AS_FLOAT.fullmatch(key) and key[:-2] in self.codes:
                raise one_group_or_two(self.name, key[:-2])
        may_be_numbers = not self.source.has_typed_numbers
        if may_be_numbers and all(isinstance(key, str) and PLAIN_INTEGER.fullmatch(key) for key in keys):
            keys = [int(key) for key in keys]
        missing = codes == ABSENT
        return Vector(f"Column {self.name!r}", codes - 1, categories=keys).with_missing(missing)


class LabelColumn(CategoryColumn):
    def __init__(self, name: str, pos_label: Any, rest: bool = False) -> None:
        super().__init__()
        if rest and pos_label is None:
            raise InputError(
                mention("{rest=True} takes every label but one as negative; say which is positive with {pos_label}.")
            )
        self.rest = rest
        self.name = name
        self.pos_label = pos_label
        self.settled: set[Any] = set()  # what earlier batches took for labels
        self.positive = 1 if pos_label is None else self.key(pos_label, literal=True)

    def key(self, value: Any, literal: bool = False) -> Any:
        """The label that the user calls positive is never taken for a missing one."""
        found = meaning(value)
        if found is not None or value is None:
            return found
        text = fold(str(value))
        return text if literal or text == self.positive else None

    def read(self, cells: Any, start: int, source: Source) -> Vector:
        """Which rows are positive."""
        self.encode(cells.slice(0, FIRST_LOOK_ROWS))  # refuses a column of ids before all of it is hashed
        codes = self.encode(cells)
        if not self.rest:
            labels = {key: code for key, code in self.codes.items() if key is not None}
            self._check(labels, codes, cells)
            self.settled = set(labels)
        return Vector(self.name, codes == self.codes.get(self.positive, -1)).with_missing(codes == ABSENT)

    @property
    def negatives(self) -> set[Any]:
        """The keys of the other labels so far."""
        return self.codes.keys() - {None, self.positive}

    @property
    def are_booleans(self) -> bool:
        return any(map(is_boolean, self.spellings[1:3]))

    def check_positive_found(self) -> None:
        """After the last row. Against the rest, a mistyped positive would make every row negative."""
        if self.rest and self.positive not in self.codes:
            raise self._positive_absent()

    def _positive_absent(self, advice: str = "") -> InputError:
        found = listing(self.spellings[1:])
        return InputError(
            mention(
                "{pos_label} is {given!r}, but column {name!r} holds {found}.",
                given=self.pos_label,
                name=self.name,
                found=found,
            ),
            advice,
        )

    def _code(self, value: Any) -> int:
        code = super()._code(value)
        if self.rest and code > MOST_CLASSES:
            raise InputError(
                mention(
                    "Column {name!r} holds over {most_classes:,} different values. ",
                    name=self.name,
                    most_classes=MOST_CLASSES,
                ),
                WRONG_COLUMN,
            )
        if not self.rest and code > MOST_LABELS:
            examples = listing(self.spellings[1:4])
            raise InputError(
                mention(
                    "Column {name!r} holds over {most_labels} different values, such as {examples}, but there must be "
                    "two labels. ",
                    name=self.name,
                    most_labels=MOST_LABELS,
                    examples=examples,
                ),
                WRONG_COLUMN,
                " ",
                REST_ADVICE,
                ".",
            )
        return code

    def _check(self, labels: dict[Any, int], codes: Array, cells: Any) -> None:
        found = listing([self.spellings[code] for code in labels.values()])
        if len(labels) > 2:
            raise self._third_label(labels, codes, cells, found)
        if self.pos_label is None and not is_inferable(labels):
            raise InputError(
                mention(
                    "Column {name!r} holds {found}; say which is positive with {pos_label}.",
                    name=self.name,
                    found=found,
                )
            )
        if len(labels) == 2 and self.positive not in labels:
            advice = mention(" If it comes further down as a third label, pass {ignore_index} or {rest=True}.")
            raise self._positive_absent(advice)

    def _third_label(self, labels: dict[Any, int], codes: Array, cells: Any, found: str) -> CellError:
        """Beside 0 and 1, a negative number marks rows without a sure outcome, which --rest would count as negative."""
        problem = mention("is a third label (found: {found}); there must be two. Correct it, or leave out", found=found)
        unsure = [key for key in labels if isinstance(key, int) and key < 0] if labels.keys() >= {0, 1} else []
        marked = np.isin(codes, [labels[key] for key in unsure])
        row = int(marked.argmax()) if marked.any() else self._row_of_stray(labels, codes)
        if unsure:
            advice = mention(" the rows without an outcome with {option}", option=Option("ignore_index", unsure[0]))
        else:
            advice = Message(mention(" such rows with {ignore_index}. "), CLASSES_ADVICE, REST_ADVICE)
        return CellError(row, cells[row].as_py(), Message(problem, advice))

    def _row_of_stray(self, labels: dict[Any, int], codes: Array) -> int:
        """The first row of the likeliest slip: the rarest label that is new in this batch, or the latest of those."""
        n_rows = np.bincount(codes, minlength=len(self.codes))
        trusted = {self.positive, *self.settled}
        suspects = [code for key, code in labels.items() if n_rows[code] and key not in trusted]
        stray = min(reversed(suspects), key=lambda code: n_rows[code])
        return int((codes == stray).argmax())
