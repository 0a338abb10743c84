"""Cells as numbers: padded, in percent, with a decimal comma or with thousands grouped."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastmetrics import threads
from fastmetrics.inputs.arrays import to_vector
from fastmetrics.inputs.files.source import CellError
from fastmetrics.inputs.vectors import EXACT_FLOAT_LIMIT, Vector, join

SPREADSHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#spill!", "#calc!", "#getting_data")
"""A formula that failed gave no value, so these count as missing. The message quotes the cell."""
MISSING = (
    *SPREADSHEET_ERRORS,
    "",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "#na",
    "nan",
    "-nan",
    "null",
    "#null!",
    "<na>",
    "\\n",
    ".",
    "?",
    "missing",
    "缺失",
)
MISSING_NUMBER = ("none", "nil", "-", "--", "–", "—", "/", "无")
"""Missing among numbers only, since these can be real labels."""

NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
GROUPED = r"^[+-]?[1-9]\d{0,2}(%s\d{3})+(%s\d*)?$"
EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


def is_text(cells: Any) -> bool:
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def _why_no_number(text: str) -> str:
    """Never advises leaving the row out: such cells are mostly the lowest or highest results."""
    if re.match(r"([<>≤≥⩽⩾]|(less|more|greater) than|below|above|under|over|[小大低高]于)", text):
        return (
            "is not a number but a limit; write a number that ranks it beyond the measured values on that side. "
            "Leaving such rows out would bias the result"
        )
    if re.fullmatch(r"\d?[-+±/()]+\d?", text) and not re.fullmatch(r"\d[-/]\d", text):
        return "is not a number but a grade; write every grade, '-' too, as a number in their order, such as 0, 1, 2"
    if text.startswith("="):
        return "is not a number but a formula; save its result instead"
    if re.search(r"\d", text):
        return "is not a number; write it as one number, without units or remarks"
    return (
        "is not a number; if the column holds grades or results in words, write every one as a number in their "
        "order, such as 0, 1, 2, and otherwise correct the cell"
    )


class NumberColumn:
    """Reads one column batch by batch, and remembers its decimal mark."""

    def __init__(self) -> None:
        self.mark: str | None = None

    def read(self, cells: Any) -> Vector:
        if not is_text(cells):
            vector = to_vector(cells, "A score or weight column")
            if vector.categories is not None:
                raise CellError(0, cells[0].as_py(), "is not a number; choose a numeric column")
            return vector
        text = cells if pa.types.is_string(cells.type) else cells.cast(pa.large_string())
        if pc.min(pc.binary_length(text)).as_py() == 0:  # a cast is slow to fail, and fails at each empty cell
            text = pc.if_else(pc.equal(text, ""), None, text)
        try:
            values = join(threads.run(lambda chunk: chunk.cast(pa.float64()).to_numpy(False), text.chunks, len(text)))
            if self.mark == ",":
                raise pa.ArrowInvalid
        except pa.ArrowInvalid:
            text = self._tidied(text.cast(pa.large_string()))
            values = text.cast(pa.float64()).to_numpy()
        if max(-np.fmin.reduce(values), np.fmax.reduce(values)) >= EXACT_FLOAT_LIMIT:
            for whole in (pa.int64(), pa.uint64()):
                with suppress(pa.ArrowInvalid):
                    return to_vector(text.cast(whole), "")
        return to_vector(values, "")

    def _tidied(self, cells: Any) -> Any:
        """Text that Arrow casts strictly to the nearest float, with nulls for what is missing."""

        def refuse(where: Any, problem: str) -> None:
            if pc.any(where).as_py():
                row = pc.index(where, True).as_py()
                raise CellError(row, cells[row].as_py(), problem)

        text = cells
        if not pc.all(pc.string_is_ascii(text)).as_py():
            text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")
        text = pc.ascii_lower(pc.utf8_trim(text, " \t\r\n\"'\u200b\ufeff"))
        text = pc.if_else(pc.is_in(text, pa.array(MISSING + MISSING_NUMBER, text.type)), None, text)
        percent = pc.ends_with(text, "%")
        if in_percent := pc.any(percent).as_py():
            text = pc.if_else(percent, pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(text, 0, -1)), text)
        text = self._with_decimal_point(text, refuse)
        not_numbers = pc.invert(pc.match_substring_regex(text, NUMBER))
        if pc.any(not_numbers).as_py():
            refuse(not_numbers, _why_no_number(text.filter(not_numbers)[0].as_py()))
        if in_percent:
            large = pc.greater(pc.abs(text.cast(pa.float64())), 1)
            refuse(pc.and_not(large, percent), "has no % sign, but others in its column do; write them all one way")
            refuse(pc.and_(percent, pc.match_substring_regex(text, "[ei]")), "is not a plain percentage; correct it")
            text = pc.if_else(percent, pc.utf8_replace_slice(text, 1 << 30, 1 << 30, "e-2"), text)  # no second rounding
        return text

    def _with_decimal_point(self, text: Any, refuse: Any) -> Any:
        def matching(pattern: str) -> Any:
            return pc.match_substring_regex(text, pattern)

        if pc.any(matching("[ ']")).as_py():
            text = pc.if_else(matching(GROUPED % ("[ ']", "[.,]")), pc.replace_substring_regex(text, "[ ']", ""), text)
        if self.mark != "," and not pc.any(pc.match_substring(text, ",")).as_py():
            return text
        unsure = matching(EITHER_WAY)
        grouped = {".": matching(GROUPED % (",", r"\.")), ",": matching(GROUPED % (r"\.", ","))}
        shows = {
            mark: pc.and_not(pc.or_(grouped[mark], matching(rf"^[+-]?\d*\{mark}\d+(e.*)?$")), unsure) for mark in ".,"
        }
        votes = {mark: pc.sum(shown).as_py() or 0 for mark, shown in shows.items()}
        if self.mark is None and any(votes.values()):
            self.mark = max(votes, key=votes.__getitem__)
        both_ways = "could be a decimal or a thousands separator; save the column without thousands separators"
        if self.mark is None:
            refuse(
                pc.and_(unsure, pc.match_substring(text, ",")), f"has a comma that {both_ways}, and with decimal points"
            )
            return text
        other = "," if self.mark == "." else "."
        refuse(shows[other], f"has the decimal mark {other!r}, but its column uses {self.mark!r}; write them one way")
        if not pc.any(matching(rf"^[+-]?\d{{3}}(\{self.mark}|$)|\{other}.*\{self.mark}")).as_py():  # nothing near 1,000
            refuse(pc.and_(unsure, grouped[self.mark]), f"has a {other!r} that {both_ways}")
        return pc.replace_substring(
            pc.if_else(grouped[self.mark], pc.replace_substring(text, other, ""), text), ",", "."
        )
