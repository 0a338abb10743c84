"""Scores as laboratories record them: limits such as <0.5, ordered grades, and results in the labels' own words."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.arrays import NUMBER_TYPES
from fastmetrics.data.labels import plain_label
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, Message, joined, listing, mention, warn
from fastmetrics.typing import Array, Direction

NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
BELOW_SIGN = "<=?|[≤⩽≦]"
ABOVE_SIGN = ">=?|[≥⩾≧]"
RESULT = re.compile(rf"(?:(?P<below>{BELOW_SIGN})|(?P<above>{ABOVE_SIGN}))?\s*(?P<number>{NUMBER})")
BELOW, MEASURED, ABOVE = -1, 0, 1
OTHER_LABEL = "negative"
"""What the negative label is called where no row has it."""
MOST_NAMED_ROWS = 5

NameRow = Callable[[int], str]


def labels_among(results: Vector, labels: tuple[Any, ...], pos_label: Any) -> tuple[Any, ...]:
    """A batch may have one true label, and predict the other. It then shows both."""
    if results.categories is None or not isinstance(plain_label(pos_label), str) or len(labels) != 1:
        return labels
    words = [results.categories[code] for code in np.unique(results.values)[:3].tolist()]
    both = tuple(dict.fromkeys([*labels, *words]))
    return both if len({*both, plain_label(pos_label)}) <= 2 and all(isinstance(each, str) for each in both) else labels


def read_results(
    vector: Vector, labels: Collection[Any], pos_label: Any, name_row: NameRow, direction: Direction = "higher"
) -> Vector:
    """Numbers that rank the results, with the `words` for those that were no numbers. Other text is left as it is."""
    if vector.categories is None:
        return vector
    if vector.has_unsettled_order:
        raise InputError(
            mention(
                "The chunks of {name} order its grades in different ways, or leave their order open; give every chunk "
                "the same ordered categories.",
                name=vector.name,
            )
        )
    (used,) = np.bincount(vector.values, minlength=1).nonzero()
    results = [vector.categories[code] for code in used.tolist()]
    are_labels = pos_label is not None and set(results) <= set(labels)
    # Predictions often share the labels' type, whose order is then no statement on which is positive.
    are_predicted_words = are_labels and direction == "higher" and isinstance(plain_label(pos_label), str)
    if vector.is_ordered and not (are_predicted_words and len(vector.categories) == 2):
        return as_grades(vector.name, vector.values, vector.categories)
    if are_labels:
        positive = plain_label(pos_label)
        is_positive = np.array([category == positive for category in vector.categories])
        (negative, *_) = [label for label in labels if label != positive] or [OTHER_LABEL]
        return as_grades(vector.name, is_positive[vector.values], [negative, positive])
    readings = list(map(reading_of, results))
    if None in readings or all(side == MEASURED for side, _ in filter(None, readings)):
        return vector
    by_category = np.zeros((len(vector.categories), 2))
    by_category[used] = readings
    sides, numbers = by_category[vector.values].T
    return rank_beyond_limits(vector.name, numbers, sides, name_row)


def as_grades(name: str, positions: Array, grades: list[Any]) -> Vector:
    """The lowest grade scores 0, the next 1, and so on."""
    return Vector(name, positions.astype(np.int32), words=words_of_grades(grades))


def words_of_grades(grades: list[Any]) -> tuple[tuple[float, str], ...]:
    words = (str(grade).removesuffix(".0") if isinstance(grade, float) else str(grade) for grade in grades)
    return tuple(enumerate(words))


def reading_of(result: Any) -> tuple[int, float] | None:
    """On which side of its number a result lies, and that number."""
    if isinstance(result, NUMBER_TYPES):
        return MEASURED, float(result)  # type: ignore[arg-type]
    found = RESULT.fullmatch(unicodedata.normalize("NFKC", result).strip()) if isinstance(result, str) else None
    if found is None:
        return None
    number = float(found["number"])
    if found["below"]:
        return BELOW, number
    return ABOVE if found["above"] else MEASURED, number


class _Side(NamedTuple):
    sign: int
    word: str
    symbol: str


SIDES = _Side(BELOW, "below", "<"), _Side(ABOVE, "above", ">")


def rank_beyond_limits(name: str, numbers: Array, sides: Array, name_row: NameRow) -> Vector:
    """Results beyond a limit tie, at the nearest float beyond the outermost limit of their side."""
    scores = numbers.astype(np.float64)
    words = []
    notes = []
    for side in SIDES:
        is_beyond = sides == side.sign
        if not is_beyond.any():
            continue
        limits = np.unique(numbers[is_beyond])[:: side.sign].tolist()  # the innermost first
        is_unordered = ~is_beyond & (side.sign * numbers > side.sign * limits[0])
        _refuse_unknown_order(name, is_unordered, numbers, side, limits[0], name_row)
        score = math.nextafter(limits[-1], side.sign * math.inf)
        scores[is_beyond] = score
        words.append((score, f"{side.symbol}{limits[0]:.15g}"))
        count = np.count_nonzero(is_beyond)
        spelled = ", ".join(f"{limit:.15g}" for limit in limits[:MOST_NAMED_ROWS])
        notes.append(
            mention(
                "{count:,} {lie} {side} the limit of {limits}",
                count=count,
                lie="value lies" if count == 1 else "values lie",
                side=mention(side.word),
                limits=spelled,
            )
        )
    warn(mention("In {name}, {notes}.", name=name, notes=joined(" and ", notes)))
    return Vector(name, scores, words=tuple(words))


def _refuse_unknown_order(
    name: str, is_unordered: Array, numbers: Array, side: _Side, limit: float, name_row: NameRow
) -> None:
    (rows,) = is_unordered.nonzero()
    if not len(rows):
        return
    named = joined(", ", (Message(name_row(row), f" ({numbers[row]:.15g})") for row in rows[:MOST_NAMED_ROWS].tolist()))
    if len(rows) > MOST_NAMED_ROWS:
        named = mention("{shown} and {more:,} more", shown=named, more=len(rows) - MOST_NAMED_ROWS)
    spelled = f"{side.symbol}{limit:.15g}"
    raise InputError(
        mention(
            "{name} has results of {spelled}, but also {count:,} other value(s) {word} that limit, so their order is "
            "unknown: {named}. Write those as {spelled} too, or enter the values behind the limit.",
            name=name,
            spelled=spelled,
            count=len(rows),
            word=mention(side.word),
            named=named,
        )
    )


def score_of_word(word: str, words: tuple[tuple[float, str], ...]) -> float:
    """A threshold that is given as a grade."""
    for score, known in words:
        if known == word:
            return score
    choices = f" or one of {listing([known for _, known in words])}" if words else " that is not NaN"
    raise InputError(f"threshold is {word!r}; pass a number{choices}.")
