"""Cells as numbers: padded, in percent, with a decimal comma or with thousands grouped."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastmetrics import threads
from fastmetrics.data.arrays import to_vector, unmixed
from fastmetrics.data.lab_results import ABOVE, ABOVE_SIGN, BELOW, BELOW_SIGN, MEASURED
from fastmetrics.data.vectors import EXACT_FLOAT_LIMIT, Vector, join
from fastmetrics.errors import mention
from fastmetrics.files.source import CellError, Source
from fastmetrics.typing import Array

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
MISSING_IDS = frozenset({spell(word) for word in MISSING for spell in (str.lower, str.upper, str.title)} | {"NaN"})
"""Ids keep their case, so only the usual spellings are missing."""
MISSING_NUMBER = ("none", "nil", "-", "--", "–", "—", "/", "无")
"""Missing among numbers only, since these can be real labels."""

NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
"""Such as 1,234, whose mark could be a decimal one or group thousands."""
OTHER_MARK = {".": ",", ",": "."}
PADDING = " \t\r\n\"'\u200b\ufeff"
END_OF_TEXT = 1 << 30
FIRST_LOOK_ROWS = 1000
LIMIT_IN_A_STREAM = mention(
    "is a limit, and ranking it needs all rows in memory; leave out {memory_limit} and {max_bins}"
)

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
        return mention("is not a number but a grade; list every grade, lowest first, with {levels}, as in -,±,+,++")
    if text.startswith("="):
        return "is not a number but a formula; save its result instead"
    if re.search(r"\d", text):
        return "is not a number; write it as one number, without units or remarks"
    return mention(
        "is not a number; if the column holds grades, list them with {levels}, lowest first; if it holds qualitative "
        "results, name the positive ones with {test_positive}; and otherwise correct the cell"
    )


class NumberColumn:
    """Reads one column batch by batch. What later rows may put in doubt is remembered, and judged by `finish`."""

    def __init__(self, takes_limits: bool = False) -> None:
        self.mark: str | None = None
        self.takes_limits = takes_limits
        self.sides: Array | None = None
        """If the last batch had limits such as <0.5: on which side of its number each result lies."""
        self.has_percents = False
        self.first_bare_number: CellError | None = None
        """Above 1 and without a % sign."""
        self.first_unsure_point: CellError | None = None
        """Such as 1.820, read as a decimal before the column had shown its mark."""
        self.longest_whole = 0
        self.has_last_zeros = False

    def read(self, cells: Any, start: int = 0, source: Source | None = None) -> Vector:
        """`start` is the number of the batch's first row."""
        self.sides = None
        is_percent = None
        if is_text(cells):
            text, values, is_percent = self._parsed(cells)
            self._note_points(cells, text, start)
            vector = to_vector(values, "")
        else:
            vector = unmixed(to_vector(cells, "A score or weight column"))
            if vector.categories is not None:
                raise CellError(0, cells[0].as_py(), "is not a number; choose a numeric column")
            if self.first_bare_number is not None:
                return vector
        present = vector.values if vector.missing is None else vector.values[~vector.missing]
        largest = max(-float(present.min(initial=0)), float(present.max(initial=0)))
        if largest > 1 and self.first_bare_number is None:
            self._note_bare_number(cells, vector, is_percent, start)
        if largest >= EXACT_FLOAT_LIMIT and is_text(cells):
            for whole in (pa.int64(), pa.uint64()):
                with suppress(pa.ArrowInvalid):
                    return to_vector(text.cast(whole), "")
        return vector

    def refuse_limits(self, cells: Any) -> None:
        """Among the cells that were read last, where the rows come in parts."""
        if self.sides is not None:
            row = int(np.flatnonzero(self.sides)[0])
            raise CellError(row, cells[row].as_py(), LIMIT_IN_A_STREAM)

    def finish(self, marks_beside: Callable[[], set[str]]) -> None:
        """After the last row, given the decimal marks of the other columns. Rows count from the file's first."""
        if self.has_percents and self.first_bare_number is not None:
            raise self.first_bare_number
        if self.first_unsure_point is None or self.mark == ".":
            return
        marks = {","} if self.mark == "," else marks_beside()
        # Grouping leaves the hundreds bare. And a program that writes 1.820 as a decimal would write 40 as 40.000.
        is_like_thousands = self.longest_whole == 3 or (self.has_last_zeros and 0 < self.longest_whole < 3)
        if "," in marks or (is_like_thousands and not marks):
            raise self.first_unsure_point

    @classmethod
    def of_all(cls, parts: Collection["NumberColumn"]) -> "NumberColumn":
        """For `finish`: what one column has shown in several files, each of which has its own decimal mark."""
        whole = cls()
        whole.mark = max((part.mark for part in parts if part.mark), key=".".__eq__, default=None)
        for part in parts:
            whole.has_percents |= part.has_percents
            whole.has_last_zeros |= part.has_last_zeros
            whole.longest_whole = max(whole.longest_whole, part.longest_whole)
            whole.first_bare_number = whole.first_bare_number or part.first_bare_number
            if part.mark is None:
                whole.first_unsure_point = whole.first_unsure_point or part.first_unsure_point
        return whole

    def _parsed(self, cells: Any) -> tuple[Any, Array, Any]:
        """The cells as plain text and as floats, and which were percentages if any were."""
        text = cells if pa.types.is_string(cells.type) else cells.cast(pa.large_string())
        has_empty_cells = pc.min(pc.binary_length(text)).as_py() == 0
        if has_empty_cells:  # a cast is slow to fail, and fails at each empty cell
            text = pc.if_else(pc.equal(text, ""), None, text)
        values = None if self.mark == "," else _plain_floats(text)
        if values is not None:
            return text, values, None
        text, is_percent = self._tidied(text.cast(pa.large_string()))
        return text, text.cast(pa.float64()).to_numpy(), is_percent

    def _note_bare_number(self, cells: Any, numbers: Vector, is_percent: Any, start: int) -> None:
        is_bare = (numbers.values > 1) | (numbers.values < -1)
        if numbers.missing is not None:
            is_bare &= ~numbers.missing
        if is_percent is not None:
            is_bare &= ~is_percent.fill_null(False).to_numpy()
        if is_bare.any():
            row = int(is_bare.argmax())
            problem = "has no % sign, but others in its column do; write them all one way"
            self.first_bare_number = CellError(start + row, cells[row].as_py(), problem)

    def _note_points(self, cells: Any, text: Any, start: int) -> None:
        """Until the column shows its mark. Nearly every column does so in its first rows."""
        if self.mark is not None:
            return
        for some in (text.slice(0, FIRST_LOOK_ROWS), text):
            has_point = pc.match_substring(some, ".")
            if _any(has_point) and _any(pc.and_not(has_point, _matches(some, EITHER_WAY))):
                self.mark = "."
                return
        whole_lengths = pc.binary_length(text).filter(pc.invert(has_point))
        self.longest_whole = max(self.longest_whole, pc.max(whole_lengths).as_py() or 0)
        if not _any(has_point):
            return
        self.has_last_zeros |= _any(pc.and_(has_point, pc.ends_with(text, "0")))
        if self.first_unsure_point is None:
            row = pc.index(has_point, True).as_py()
            problem = (
                "has a '.' that could be a decimal or a thousands separator; save the file with one decimal mark and "
                "without thousands separators"
            )
            self.first_unsure_point = CellError(start + row, cells[row].as_py(), problem)

    def _tidied(self, cells: Any) -> tuple[Any, Any]:
        """Text that Arrow casts strictly to the nearest float, with nulls for what is missing; and any percentages."""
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
        self.has_percents |= has_percents
        return (_as_fractions(text, is_percent, refuse), is_percent) if has_percents else (text, None)

    def _with_decimal_point(self, text: Any, refuse: Refuse) -> Any:
        """The first batch that shows a decimal mark settles it for the column, by a majority of its cells."""
        if self.mark != "," and not _any(pc.match_substring(text, ",")):
            return text
        unsure = _matches(text, EITHER_WAY)
        grouped = {}
        shows = {}
        for mark, other in OTHER_MARK.items():
            grouped[mark] = _matches(text, _grouped_pattern(thousands=re.escape(other), decimal=re.escape(mark)))
            shows[mark] = pc.and_not(pc.or_(grouped[mark], _have_decimals(text, mark)), unsure)
        votes = {mark: pc.sum(shown).as_py() or 0 for mark, shown in shows.items()}
        if self.mark is None and any(votes.values()):
            self.mark = max(votes, key=votes.__getitem__)

        both_ways = mention("could be a decimal or a thousands separator; save the column without thousands separators")
        if self.mark is None:
            unsure_commas = pc.and_(unsure, pc.match_substring(text, ","))
            refuse(unsure_commas, mention("has a comma that {both_ways}, and with decimal points", both_ways=both_ways))
            return text
        other = OTHER_MARK[self.mark]
        refuse(
            shows[other],
            mention(
                "has the decimal mark {other!r}, but its column uses {mark!r}; write them one way",
                other=other,
                mark=self.mark,
            ),
        )
        if not _thousands_are_likely(text, self.mark):
            refuse(
                pc.and_(unsure, grouped[self.mark]),
                mention("has a {other!r} that {both_ways}", other=other, both_ways=both_ways),
            )
        ungrouped = pc.if_else(grouped[self.mark], pc.replace_substring(text, other, ""), text)
        return pc.replace_substring(ungrouped, ",", ".")


def typed_number(text: str, decimal_mark: str | None) -> float | None:
    """One number, as a cell is read. The column's decimal mark settles 1,800. numbers.js repeats this."""
    with suppress(ValueError):
        return float(text)
    cell = _normalized(pa.chunked_array([[text]]))
    if decimal_mark is not None and _any(_matches(cell, EITHER_WAY)):
        cell = pc.replace_substring(cell, ",", "." if decimal_mark == "," else "")
    try:
        number = NumberColumn().read(cell)
    except CellError:
        return None
    return float(number.values[0]) if number.missing is None else None


def numbers_among(cells: Any) -> Array:
    """Each text's number, however its column writes them, and NaN for all else. No cell is refused."""
    text = _without_grouping_spaces(_normalized(cells))
    if _any(pc.match_substring(text, ",")):
        mark = "," if "," in marks_shown(text) else "."
        is_grouped = _matches(text, _grouped_pattern(re.escape(OTHER_MARK[mark]), re.escape(mark)))
        text = pc.if_else(is_grouped, pc.replace_substring(text, OTHER_MARK[mark], ""), text)
        text = pc.replace_substring(text, ",", ".")
    return np.asarray(pc.if_else(_matches(text, NUMBER), text, None).cast(pa.float64()).to_numpy())


def marks_shown(cells: Any) -> set[str]:
    """The decimal marks that some cell of a column of text can be read with in only one way."""
    text = pc.utf8_trim(cells, PADDING + "%")
    unsure = _matches(text, EITHER_WAY)
    return {mark for mark in OTHER_MARK if _any(pc.and_not(_have_decimals(text, mark), unsure))}


def _have_decimals(text: Any, mark: str) -> Any:
    whole_part = rf"(\d*|\d{{1,3}}({re.escape(OTHER_MARK[mark])}\d{{3}})+)"
    return _matches(text, rf"^[+-]?{whole_part}{re.escape(mark)}\d+(e.*)?$")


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
    has_exponent_or_is_infinite = _matches(text, "[ei]")
    refuse(pc.and_(is_percent, has_exponent_or_is_infinite), "is not a plain percentage; correct it")
    return pc.if_else(is_percent, pc.utf8_replace_slice(text, END_OF_TEXT, END_OF_TEXT, "e-2"), text)
