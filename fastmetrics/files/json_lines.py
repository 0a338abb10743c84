"""JSON Lines, and a JSON array of objects. A key within an object is named by its path, as `scores.yes`.

pyarrow parses the rows; Python's `json` finds the keys, and reads a block that mixes types or has nested keys.
"""

import functools
import io
import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from fastmetrics.data.vectors import EXACT_FLOAT_LIMIT
from fastmetrics.errors import InputError, listing
from fastmetrics.files.lending import lent
from fastmetrics.files.lines import codec_name, line_blocks, wrong_encoding
from fastmetrics.files.selection import positions_of, select
from fastmetrics.files.source import HEADER_ROWS, Match, Source, find_columns, name_an_element, unknown_columns

KEY_SEARCH_ROWS = 100_000
"""A wanted key must be in one of this many first rows."""
TYPE_SAMPLE_ROWS = 20
RECORDS_PER_BLOCK = 10_000
PARSE_BYTES = 1 << 24
"""More than any block of lines, so that pyarrow does not cut one again."""
ONE_PER_LINE = "save it as JSON Lines, one object in each line, as pandas' to_json(orient='records', lines=True) does"


def kind_of_json(start: bytes, encoding: str) -> "type[JsonLines] | None":
    """Its reader, if a text starts with an object or an array of them."""
    text = start.decode(codec_name(encoding), errors="ignore").lstrip("\ufeff \t\r\n")
    if re.match(r'\[\s*(\{\s*["}]|\]\s*$)', text):
        return JsonArray
    if re.match(r'\[\s*\[\s*["\d-][^\[\]]*\]\s*,\s*\[|\[["\d-][^\[\]\n]*,[^\[\]\n]*\]\s*\n', text):
        raise InputError(f"The file is a JSON array of values that have no names; {ONE_PER_LINE}.")
    return JsonLines if re.match(r'\{\s*("[^"]*"\s*:|\})', text) else None


class JsonLines(Source):
    """Values are given as text, as in CSV, so that a key's type may change from row to row."""

    has_typed_text = True
    unit = "line"

    def __init__(self, open_bytes: Callable[[], Any], wanted: Sequence[str], encoding: str) -> None:
        self.open_bytes = open_bytes
        self.encoding = codec_name(encoding)
        self._inner_keys: set[str] = set()
        header, self.matches = self._find_keys(wanted)
        self.keys = {position: header[position] for position in positions_of(self.matches)}
        self.whole_keys = {header[each] for match in self.matches if match.element is None for each in match.positions}

    def _find_keys(self, wanted: Sequence[str]) -> tuple[list[str], list[Match]]:
        keys: dict[str, Any] = {}
        lines = islice(self._lines(), KEY_SEARCH_ROWS)
        while some_lines := list(islice(lines, HEADER_ROWS)):
            for number, line in some_lines:
                row = _parse(number, line)
                inner = row.inner_values()
                keys |= inner | row
                self._inner_keys.update(inner)
            matches = find_columns(list(keys), wanted)
            if matches:
                self.names = [key for key, value in keys.items() if not isinstance(value, list | dict)]
                return list(keys), matches
        raise unknown_columns([list(keys)], wanted)

    def _blocks(self) -> Iterator[tuple[int, bytes]]:
        """Each block of lines, with the number of its first."""
        first_line = 1
        try:
            for block in line_blocks(self.open_bytes, self.encoding):
                yield first_line, block
                first_line += block.count(b"\n")
        except UnicodeError:
            raise wrong_encoding(self.encoding) from None

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        for first_line, block in self._blocks():
            yield from _filled_lines(first_line, block)

    def batches(self, whole: bool) -> Iterator[list[Any]]:
        start = 0
        for first_line, block in self._blocks():
            stored = self._typed_columns(first_line, block) or self._mixed_columns(first_line, block)
            columns = select(self.matches, stored, self.where, start)
            start += len(columns[0])
            yield [_without_nan(column).cast(pa.string()) for column in columns]

    def _typed_columns(self, first_line: int, block: bytes) -> dict[int, Any] | None:
        """The columns, if every row has the types of the first rows, or floats in place of their integers."""
        sample = [_parse(*line) for line in islice(_filled_lines(first_line, block), TYPE_SAMPLE_ROWS)]
        if not sample or not self._inner_keys.isdisjoint(self.keys.values()):
            return None
        for integer in (pa.int64(), pa.float64()):
            types = {key: _type_of([row.get(key) for row in sample], integer) for key in self.keys.values()}
            if any(pa.types.is_list(types[key]) for key in self.whole_keys):
                return None
            with suppress(pa.ArrowInvalid):
                table = pa.json.read_json(
                    pa.BufferReader(lent(memoryview(block))),
                    pa.json.ReadOptions(use_threads=False, block_size=PARSE_BYTES),
                    pa.json.ParseOptions(explicit_schema=pa.schema(types), unexpected_field_behavior="ignore"),
                )
                if any(map(_may_be_rounded, table.columns)):
                    return None
                return {position: table[key] for position, key in self.keys.items()}
        return None

    def _mixed_columns(self, first_line: int, block: bytes) -> dict[int, Any]:
        cells: dict[int, list[str | None]] = {position: [] for position in self.keys}
        for number, line in _filled_lines(first_line, block):
            row = _parse(number, line)
            values = row.inner_values() | row if self._inner_keys else row
            for position, key in self.keys.items():
                value = values.get(key)
                if key in row.conflicts:
                    raise InputError(
                        f"{self.unit} {number} has the key {key!r} twice, with different values; remove one."
                    )
                if key in self.whole_keys and isinstance(value, list | dict):
                    raise _not_single_value(f"{self.unit} {number}", key, value)
                cells[position].append(_as_text(value))
        return {position: pa.chunked_array([column], pa.string()) for position, column in cells.items()}

    def where(self, row: int) -> str:
        found = next(islice(self._lines(), row, None), None)
        return f"row {row + 1}" if found is None else f"{self.unit} {found[0]}"


class JsonArray(JsonLines):
    """It is parsed whole, and its objects are then read as lines."""

    unit = "record"

    @functools.cached_property
    def _records(self) -> list[bytes]:
        with self.open_bytes() as file:
            content = file.read()
        try:
            records = DECODER.decode(content.decode(self.encoding).removeprefix("\ufeff"))
        except UnicodeError:
            raise wrong_encoding(self.encoding) from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"The file starts as a JSON array, but is not one ({error}); mend it.") from None
        for number, record in enumerate(records, start=1):
            if not isinstance(record, _Object):
                raise InputError(f"record {number} of the JSON array is no object: {json.dumps(record)[:80]}.")
        return [record.as_line() for record in records]

    def _blocks(self) -> Iterator[tuple[int, bytes]]:
        for start in range(0, len(self._records), RECORDS_PER_BLOCK):
            yield start + 1, b"".join(self._records[start : start + RECORDS_PER_BLOCK])


class _Object(dict[str, Any]):
    """A JSON object that knows which keys it was given twice with different values."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self._overruled = [pair for pair in pairs if self[pair[0]] != pair[1]] if len(self) < len(pairs) else []

    @property
    def conflicts(self) -> list[str]:
        return [key for key, _ in self._overruled]

    def inner_values(self) -> dict[str, Any]:
        """Those of the objects within it, by their paths."""
        objects = [(key, value) for key, value in self.items() if isinstance(value, _Object)]
        return {
            f"{key}.{path}": value for key, inner in objects for path, value in (inner.inner_values() | inner).items()
        }

    def as_line(self) -> bytes:
        """With both values of a key that has two."""
        overruled = "".join(f"{json.dumps(key)}: {json.dumps(value)}, " for key, value in self._overruled)
        return ("{" + overruled + json.dumps(self)[1:] + "\n").encode()


DECODER = json.JSONDecoder(object_pairs_hook=_Object)


def _filled_lines(first_line: int, block: bytes) -> Iterator[tuple[int, bytes]]:
    return ((number, line) for number, line in enumerate(io.BytesIO(block), first_line) if line.strip())


def _parse(number: int, line: bytes) -> _Object:
    with suppress(ValueError, RecursionError):
        row = DECODER.decode(line.decode())
        if isinstance(row, _Object):
            return row
    text = line.decode().strip()[:80]
    raise InputError(f"line {number} is not one whole JSON object: {text!r}. Mend it, or {ONE_PER_LINE}.")


def _type_of(values: list[Any], integer: Any) -> Any:
    """The type to try for a key. Where the values do not show one, a number is likeliest."""
    found = set(map(type, values))
    if list in found:
        elements = [each for value in values if isinstance(value, list) for each in value]
        return pa.list_(_type_of([each for each in elements if not isinstance(each, list)], integer))
    if float in found:
        return pa.float64()
    if str in found:
        return pa.string()
    return pa.bool_() if bool in found else integer


def _may_be_rounded(column: Any) -> bool:
    """Whether floats could stand for integers with more digits than they hold, such as 64-bit ids."""
    return pa.types.is_float64(column.type) and (pc.max(pc.abs(column)).as_py() or 0) >= EXACT_FLOAT_LIMIT


def _without_nan(column: Any) -> Any:
    """Python writes NaN for a missing value, which as text would be a key like any other."""
    return pc.if_else(pc.is_nan(column), None, column) if pa.types.is_floating(column.type) else column


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else repr(value).removesuffix(".0")
    is_dense_spark_vector = isinstance(value, dict) and value.get("type") == 1 and "values" in value
    return json.dumps(value["values"] if is_dense_spark_vector else value, ensure_ascii=False)


def _not_single_value(place: str, key: str, value: Any) -> InputError:
    if isinstance(value, list):
        return InputError(f"{place}, column {key!r} is a list; {name_an_element(key)}.")
    paths = listing([f"{key}.{inner}" for inner in value])
    return InputError(
        f"{place}, column {key!r} is an object, not a single value. Name one of its keys ({paths}); or, if those are "
        f"the rows of a table, {ONE_PER_LINE}."
    )
