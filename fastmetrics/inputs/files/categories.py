"""Cells as labels or group keys, whatever their case or padding."""

import re
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from fastmetrics import threads
from fastmetrics.errors import InputError, listing
from fastmetrics.inputs.arrays import Vector, join
from fastmetrics.inputs.files.numerals import MISSING, is_text
from fastmetrics.inputs.files.source import CellError, fold
from fastmetrics.inputs.labels import is_inferable
from fastmetrics.kernels.compiler import Array

ABSENT = 0  # the code of a missing cell


def meaning(value: Any) -> Any:
    """What a label says: 1, 1.0, "1,0" and "TRUE" are one label. `None` if it is missing."""
    text = fold(str(value))
    if value is None or text in MISSING:
        return None
    if re.fullmatch(r"[+-]?\d{1,20}([.,]0{0,2}|\.0+(e\+00)?)?", text):
        return int(Decimal(text.replace(",", ".")))
    return {"true": 1, "false": 0}.get(text, text)


class CategoryColumn:
    """Gives each distinct key a code that stays the same from batch to batch."""

    def __init__(self) -> None:
        self.codes: dict[Any, int] = {None: ABSENT}
        self.spellings: list[Any] = [None]

    def key(self, value: Any) -> Any:
        """What makes two cells the same; `None` for a missing one."""
        raise NotImplementedError

    def encode(self, cells: Any, most: int | None = None) -> Array:
        """Stops early, with fewer codes than cells, once there are more than `most` keys."""
        if pa.types.is_nested(cells.type):
            raise CellError(0, cells[0].as_py(), "is not a single value; choose another column")

        def factorize(chunk: Any) -> Any:
            if is_text(chunk) and not pa.types.is_string(chunk.type):
                chunk = chunk.cast(pa.large_string())
            elif pa.types.is_dictionary(chunk.type) or pa.types.is_float16(chunk.type):
                chunk = pa.array(chunk.to_pylist())
            return chunk.dictionary_encode(null_encoding="encode")

        parts = []
        for chunk in threads.run(factorize, cells.chunks, len(cells)):
            codes = np.array([self._code(value) for value in chunk.dictionary.to_pylist()], np.int32)
            parts.append(
                codes.take(chunk.indices.fill_null(0).to_numpy()) if len(codes) else np.zeros(len(chunk), np.int32)
            )
            if most is not None and len(self.codes) > most:
                break
        return join(parts)

    def _code(self, value: Any) -> int:
        code = self.codes.setdefault(self.key(value), len(self.codes))
        if code == len(self.spellings):
            self.spellings.append(value.strip() if isinstance(value, str) else value)
        return code


class GroupColumn(CategoryColumn):
    def key(self, value: Any) -> Any:
        return None if meaning(value) is None else fold(value) if isinstance(value, str) else value

    def vector(self, codes: Array) -> Vector:
        """Whole numbers sort as numbers."""
        keys = self.spellings[1:]
        if all(isinstance(key, str) and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", key) for key in keys):
            keys = list(map(int, keys))
        return Vector("--by", codes - 1, None, keys)


class LabelColumn(CategoryColumn):
    def __init__(self, name: str, pos_label: Any) -> None:
        super().__init__()
        self.name, self.pos_label = name, pos_label
        self.settled: set[Any] = set()  # what earlier batches took for labels
        self.positive = 1 if pos_label is None else self.key(pos_label, literal=True)

    def key(self, value: Any, literal: bool = False) -> Any:
        """The label that the user calls positive is never taken for a missing one."""
        found = meaning(value)
        if found is None and value is not None and (literal or fold(str(value)) == self.positive):
            return fold(str(value))
        return found

    def read(self, cells: Any) -> tuple[Array, Array]:
        """Which rows are positive, and which are missing."""
        codes = self.encode(cells, most=100)
        labels = {key: code for key, code in self.codes.items() if key is not None}
        self._check(labels, codes, cells)
        self.settled = set(labels)
        return codes == labels.get(self.positive, -1), codes == ABSENT

    def _check(self, labels: dict[Any, int], codes: Array, cells: Any) -> None:
        found = listing([self.spellings[code] for code in labels.values()])
        if len(labels) > 2:
            rows = np.bincount(codes, minlength=len(self.codes))
            suspects = [
                code for key, code in labels.items() if rows[code] and key not in {self.positive, *self.settled}
            ]
            row = int((codes == min(reversed(suspects), key=rows.__getitem__)).argmax())
            problem = f"is a third label (found: {found}); there must be two, so correct it or remove its row"
            raise CellError(row, cells[row].as_py(), problem)
        if self.pos_label is None and not is_inferable(labels):
            raise InputError(f"Column {self.name!r} holds {found}; say which is positive with --positive (pos_label).")
        if len(labels) == 2 and self.positive not in labels:
            raise InputError(f"--positive (pos_label) is {self.pos_label!r}, but column {self.name!r} holds {found}.")
