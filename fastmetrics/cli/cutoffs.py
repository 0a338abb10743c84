"""Cut-offs as the user knows them: a number, a grade or a limit."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from fastmetrics.errors import InputError, listing, warn
from fastmetrics.inputs.lab_results import ABOVE, BELOW, reading_of
from fastmetrics.inputs.scores import Scale, read_number

if TYPE_CHECKING:
    import pyarrow as pa

DEFAULT_THRESHOLD = 0.5
"""Among grades, it sets the lowest apart from the others."""


def read_cutoff(text: str | None, scale: Scale, name: str) -> float:
    """The score that `--threshold` stands for in this column."""
    if text is None:
        return DEFAULT_THRESHOLD
    if scale.is_graded:
        return _rank_of(text, scale, name)
    for score, limit in scale.words:
        if reading_of(text) == reading_of(limit):
            return score
    threshold = read_cutoff_number(text, name)
    for _, limit in scale.words:
        side, number = reading_of(limit) or (0, 0.0)
        if (side == BELOW and threshold < number) or (side == ABOVE and threshold > number):
            warn(f"The threshold {text} lies beyond the limit {limit} of {name!r}; such results count as at the limit.")
    return threshold


def read_cutoff_or_youden(text: str | None, scale: Scale, name: str) -> float | str | None:
    """As `summary` takes it: a grade by its name, and `None` for the cut-off with the best Youden's index."""
    if text is None or text.lower() == "youden":
        return None
    return spelled(read_cutoff(text, scale, name), scale)


def read_cutoff_number(text: str, name: str) -> float:
    try:
        number = float(text)
    except ValueError:
        advice = f"pass a number for {name!r}, or one of its grades from --levels"
        raise InputError(f"--threshold is {text!r}; {advice}.") from None
    return read_number(number, "--threshold")


def position_among(text: str, grades: Sequence[str]) -> int | None:
    from fastmetrics.inputs.files.grades import Grading

    return Grading(grades).rank(text)


def _rank_of(text: str, scale: Scale, name: str) -> float:
    """Ranks are our own, so a number is taken only where it can mean nothing else."""
    grades = [grade for _, grade in scale.words]
    rank = grades.index(text) if text in grades else position_among(text, grades)  # categories may differ in case alone
    if rank is not None:
        return rank
    with suppress(ValueError):
        if scale.is_qualitative and 0 < float(text) < 1:
            return float(text)
    raise InputError(f"--threshold is {text!r}, but {name!r} holds grades; pass one of {listing(grades, 20)}.")


def spelled(threshold: Any, scale: Scale) -> Any:
    """A threshold between two grades is the first grade that it calls positive."""
    if scale.is_graded and threshold is not None and 0 <= threshold < len(scale.words):
        return scale.spelled(int(scale.cutoff(threshold)))
    return scale.spelled(threshold)


def with_spelled_thresholds(table: "pa.Table", scale: Scale) -> "pa.Table":
    """Where the scores have words, each column of thresholds becomes text."""
    import pyarrow as pa

    if not scale.words:
        return table
    for position, name in enumerate(table.column_names):
        if name.endswith("threshold") and not pa.types.is_string(table[position].type):
            cutoffs = [None if each is None else str(spelled(each, scale)) for each in table[position].to_pylist()]
            table = table.set_column(position, name, pa.array(cutoffs, pa.string()))
    return table
