"""Cut-offs as the user knows them: a number, a grade or a limit."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from fastmetrics.data.columns import Columns
from fastmetrics.data.lab_results import reading_of
from fastmetrics.data.scores import Scale, read_number, threshold_on
from fastmetrics.data.thresholds import threshold_for
from fastmetrics.errors import InputError, for_each_score, listing, mention

if TYPE_CHECKING:
    import pyarrow as pa


def read_cutoff(text: str, columns: Columns, name: str) -> float:
    """The score that `--threshold` stands for in this column."""
    scale = columns.scale
    if scale.is_graded:
        return _rank_of(text, scale, name)
    for score, limit in scale.words:
        if reading_of(text) == reading_of(limit):
            return score
    number = read_cutoff_number(text, name, scale.decimal_mark)
    if text.rstrip().endswith(("%", "％")) and not scale.logits and columns.scores.max() > max(1, 100 * number):
        problem = "--threshold is {text!r}, but {name!r} may hold percentages as plain numbers; pass it without the %."
        raise InputError(mention(problem, text=text, name=name), score=name)
    return threshold_on(scale, number)


def cutoffs_for(needed_by: str, typed: Mapping[str, str], models: Mapping[str, Columns]) -> dict[str, float]:
    """For a metric that is taken at a threshold: each score's `--threshold`, or else the library's default."""

    def cutoff_of(name: str) -> float:
        if name in typed:
            return read_cutoff(typed[name], models[name], name)
        return threshold_for(models[name], None, needed_by)

    return for_each_score(models, cutoff_of)


def stated_cutoffs(typed: Mapping[str, str], models: Mapping[str, Columns]) -> dict[str, float]:
    """Those of `--threshold` that are not the word "youden", which leaves the choice to the data."""
    stated = [name for name, text in typed.items() if text.lower() != "youden"]
    return for_each_score(stated, lambda name: read_cutoff(typed[name], models[name], name))


def read_cutoff_number(text: str, name: str, decimal_mark: str | None = None) -> float:
    from fastmetrics.files.numerals import typed_number

    number = typed_number(text, decimal_mark)
    if number is None:
        advice = mention("pass a number for {name!r}, or one of its grades from --levels", name=name)
        raise InputError(mention("--threshold is {text!r}; {advice}.", text=text, advice=advice), score=name)
    return read_number(number, "--threshold")


def position_among(text: str, grades: Sequence[str]) -> int | None:
    from fastmetrics.files.grades import Grading

    return Grading(grades).rank(text)


def _rank_of(text: str, scale: Scale, name: str) -> float:
    """Ranks are our own, so a number is taken only where it can mean nothing else."""
    grades = [grade for _, grade in scale.words]
    rank = grades.index(text) if text in grades else position_among(text, grades)  # categories may differ in case alone
    if rank is not None:
        return rank
    with suppress(ValueError):
        if scale.is_qualitative and 0 < float(text) < 1:
            return int(scale.cutoff(float(text)))
    raise InputError(
        mention(
            "--threshold is {text!r}, but {name!r} holds grades; pass one of {grades}.",
            text=text,
            name=name,
            grades=listing(grades, 20),
        ),
        score=name,
    )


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
