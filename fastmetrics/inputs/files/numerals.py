"""Cells as numbers: padded, in percent, with a decimal comma or with thousands grouped."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastmetrics import threads
from fastmetrics.inputs.arrays import to_vector
from fastmetrics.inputs.files.source import CellError
from fastmetrics.inputs.lab_results import ABOVE, ABOVE_SIGN, BELOW, BELOW_SIGN, MEASURED
from fastmetrics.inputs.vectors import EXACT_FLOAT_LIMIT, Vector, join
from fastmetrics.kernels.compiler import Array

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
EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
"""Such as 1,234, whose mark could be a decimal one or group thousands."""
OTHER_MARK = {".": ",", ",": "."}
PADDING = " \t\r\n\"'\u200b\ufeff"
END_OF_TEXT = 1 << 30

Refuse = Callable[[Any, str], None]
"""Raises for the first cell that a mask marks, if there is any, and says the problem."""


def is_text(cells: Any) -> bool:
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def _why_no_number(text: str) -> str:
    """Never advises leaving the row out: such cells are mostly the lowest or highest results."""
    if re.match(r"([<>≤≥⩽⩾]|(less|more|greater) than|below|above|under|over|[小大低高]于)", text):
        return "is not a number; in a score, write a limit as a sign and one number, such as <0.5, without units"
    if re.fullmatch(r"\d?[-+±/()]+\d?", text) and not re.fullmatch(r"\d[-/]\d", text):
        return "is not a number but a grade; list every grade, lowest first, with --levels, as in -,±,+,++"
    if text.startswith("="):
        return "is not a number but a formula; save its result instead"
    if re.search(r"\d", text):
        return "is not a number; write it as one number, without units or remarks"
    return (
        "is not a number; if the column holds grades, list them with --levels, lowest first; if it holds qualitative "
        "results, name the positive ones with --test-positive; and otherwise correct the cell"
    )


class NumberColumn:
    """Reads one column batch by batch, and remembers its decimal mark."""

    def __init__(self, takes_limits: bool = False) -> None:
        self.mark: str | None = None
        self.takes_limits = takes_limits
        self.sides: Array | None = None
        """If the last batch had limits such as <0.5: on which side of its number each result lies."""

    def read(self, cells: Any) -> Vector:
        self.sides = None
        if not is_text(cells):
            vector = to_vector(cells, "A score or weight column")
            if vector.categories is not None:
                raise CellError(0, cells[0].as_py(), "is not a number; choose a numeric column")
            return vector
        text = cells if pa.types.is_string(cells.type) else cells.cast(pa.large_string())
        has_empty_cells = pc.min(pc.binary_length(text)).as_py() == 0
        if has_empty_cells:  # a cast is slow to fail, and fails at each empty cell
            text = pc.if_else(pc.equal(text, ""), None, text)
        values = None if self.mark == "," else _plain_floats(text)
        if values is None:
            text = self._tidied(text.cast(pa.large_string()))
            values = text.cast(pa.float64()).to_numpy()
        largest = max(-np.fmin.reduce(values), np.fmax.reduce(values))
        if largest >= EXACT_FLOAT_LIMIT:
            for whole in (pa.int64(), pa.uint64()):
                with suppress(pa.ArrowInvalid):
                    return to_vector(text.cast(whole), "")
        return to_vector(values, "")

    def check_beside_decimal_commas(self, cells: Any) -> None:
        """Where another column has decimal commas, 1.200 may well be 1200, unless its own column shows otherwise."""
        if self.mark is not None or not is_text(cells):
            return
        text = _normalized(cells.cast(pa.large_string()))
        if self.takes_limits:
            text, _ = _without_limit_signs(text)
        has_point = pc.match_substring(text, ".")
        if _any(pc.and_not(has_point, _matches(text, EITHER_WAY))):
            self.mark = "."
            return
        problem = "has a '.' that could be a thousands separator, since another column has decimal commas"
        _refuse(cells, has_point, f"{problem}; save the file with one decimal mark and without thousands separators")

    def _tidied(self, cells: Any) -> Any:
        """Text that Arrow casts strictly to the nearest float, with nulls for what is missing."""
        refuse = partial(_refuse, cells)
        text = _normalized(cells)
        if self.takes_limits:
            text, self.sides = _without_limit_signs(text)
        is_percent = pc.ends_with(text, "%")
        has_percents = _any(is_percent)
        if has_percents:
            without_sign = pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(text, 0, -1))
            text = pc.if_else(is_percent, without_sign, text)
        text = self._with_decimal_point(_without_grouping_spaces(text), refuse)
        not_numbers = pc.invert(_matches(text, NUMBER))
        if _any(not_numbers):
            refuse(not_numbers, _why_no_number(text.filter(not_numbers)[0].as_py()))
        return _as_fractions(text, is_percent, refuse) if has_percents else text

    def _with_decimal_point(self, text: Any, refuse: Refuse) -> Any:
        """The first batch that shows a decimal mark settles it for the column, by a majority of its cells."""
        if self.mark != "," and not _any(pc.match_substring(text, ",")):
            return text
        unsure = _matches(text, EITHER_WAY)
        grouped = {}
        shows = {}
        for mark, other in OTHER_MARK.items():
            grouped[mark] = _matches(text, _grouped_pattern(thousands=re.escape(other), decimal=re.escape(mark)))
            has_decimals = _matches(text, rf"^[+-]?\d*{re.escape(mark)}\d+(e.*)?$")
            shows[mark] = pc.and_not(pc.or_(grouped[mark], has_decimals), unsure)
        votes = {mark: pc.sum(shown).as_py() or 0 for mark, shown in shows.items()}
        if self.mark is None and any(votes.values()):
            self.mark = max(votes, key=votes.__getitem__)

        both_ways = "could be a decimal or a thousands separator; save the column without thousands separators"
        if self.mark is None:
            unsure_commas = pc.and_(unsure, pc.match_substring(text, ","))
            refuse(unsure_commas, f"has a comma that {both_ways}, and with decimal points")
            return text
        other = OTHER_MARK[self.mark]
        refuse(shows[other], f"has the decimal mark {other!r}, but its column uses {self.mark!r}; write them one way")
        if not _thousands_are_likely(text, self.mark):
            refuse(pc.and_(unsure, grouped[self.mark]), f"has a {other!r} that {both_ways}")
        ungrouped = pc.if_else(grouped[self.mark], pc.replace_substring(text, other, ""), text)
        return pc.replace_substring(ungrouped, ",", ".")


def _any(mask: Any) -> bool:
    return bool(pc.any(mask).as_py())


def _matches(text: Any, pattern: str) -> Any:
    return pc.match_substring_regex(text, pattern)


def _refuse(cells: Any, mask: Any, problem: str) -> None:
    if _any(mask):
        row = pc.index(mask, True).as_py()
        raise CellError(row, cells[row].as_py(), problem)


def _plain_floats(text: Any) -> Array | None:
    """The numbers, if every cell is one as it stands."""

    def cast(chunk: Any) -> Array:
        return chunk.cast(pa.float64()).to_numpy(zero_copy_only=False)

    try:
        return join(threads.run(cast, text.chunks, len(text)))
    except pa.ArrowInvalid:
        return None


def _normalized(text: Any) -> Any:
    """Without padding, capitals or full-width forms, and with nulls for the words that mean missing."""
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")
    text = pc.ascii_lower(pc.utf8_trim(text, PADDING))
    is_missing = pc.is_in(text, pa.array(MISSING + MISSING_NUMBER, text.type))
    return pc.if_else(is_missing, None, text)


def _without_limit_signs(text: Any) -> tuple[Any, Array | None]:
    """The numbers, and the side of each if any has a sign."""
    before_number = r"\s*([-+]?[.,]?\d[^a-df-z]*)$"
    limit = f"^(?:{BELOW_SIGN}|{ABOVE_SIGN}){before_number}"
    is_limit = _matches(text, limit).fill_null(False)
    if not _any(is_limit):
        return text, None
    is_below = _matches(text, f"^(?:{BELOW_SIGN})").fill_null(False)
    sides = pc.if_else(is_limit, pc.if_else(is_below, BELOW, ABOVE), MEASURED)
    return pc.replace_substring_regex(text, limit, r"\1"), sides.to_numpy().astype(np.int8)


def _grouped_pattern(thousands: str, decimal: str) -> str:
    """A number whose thousands are grouped, given a pattern for each mark."""
    return rf"^[+-]?[1-9]\d{{0,2}}({thousands}\d{{3}})+({decimal}\d*)?$"


def _without_grouping_spaces(text: Any) -> Any:
    """As in 1 234,5 and the Swiss 1'234.5."""
    spaces = "[ ']"
    if not _any(_matches(text, spaces)):
        return text
    is_grouped = _matches(text, _grouped_pattern(thousands=spaces, decimal="[.,]"))
    return pc.if_else(is_grouped, pc.replace_substring_regex(text, spaces, ""), text)


def _thousands_are_likely(text: Any, mark: str) -> bool:
    """Whether some cell is in the hundreds, or has both marks."""
    decimal = re.escape(mark)
    thousands = re.escape(OTHER_MARK[mark])
    in_the_hundreds = rf"^[+-]?\d{{3}}({decimal}|$)"
    has_both_marks = f"{thousands}.*{decimal}"
    return _any(_matches(text, f"{in_the_hundreds}|{has_both_marks}"))


def _as_fractions(text: Any, is_percent: Any, refuse: Refuse) -> Any:
    """Percentages are given an exponent, since dividing them by 100 would round a second time."""
    is_above_one = pc.greater(pc.abs(text.cast(pa.float64())), 1)
    refuse(pc.and_not(is_above_one, is_percent), "has no % sign, but others in its column do; write them all one way")
    has_exponent_or_is_infinite = _matches(text, "[ei]")
    refuse(pc.and_(is_percent, has_exponent_or_is_infinite), "is not a plain percentage; correct it")
    return pc.if_else(is_percent, pc.utf8_replace_slice(text, END_OF_TEXT, END_OF_TEXT, "e-2"), text)
