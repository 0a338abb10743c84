"""Which column of a score matrix belongs to which class or column of labels, as `prob_High` does to "high"."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import product, takewhile
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.arrays import to_vector
from fastmetrics.data.groups import group_codes, keys_as_list
from fastmetrics.data.matrices import Matrix
from fastmetrics.data.tables import is_instance
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, listing
from fastmetrics.typing import Array

PADDING_MARKS = (-1, -9, -99, -100, -999, 99, 255, 999, 65535)
"""What data sets write for a row that has no class."""
ASK_FOR_CLASSES = "pass the class of each column as classes=."


def class_columns(
    labels: Vector,
    rows: Array,
    scores: Matrix,
    classes: Any,
    stated_order: list[Any] | None = None,
    ignored: Any = None,
    from_zero: bool = False,
) -> tuple[Array, list[Any]]:
    """The column of each of these rows, which are those that count, and each column's class.

    `from_zero` says that labels which could number the columns do, even if none is 0.
    """
    codes, distinct = group_codes(labels.take(rows))
    found = keys_as_list(distinct)
    numbers = range(scores.width)
    names: list[Any]
    if classes is not None:
        names = read_classes(classes, scores)
    elif named := _named_classes(found, scores, ignored):
        names = named
    elif (from_zero or ignored == 0) and all(isinstance(label, int | float) and label in numbers for label in found):
        names = list(numbers)
    else:
        names = _unnamed_classes(found, labels, scores, stated_order, ignored)
    column_of = {name: column for column, name in enumerate(names)}
    outside = [label for label in found if label not in column_of]
    if outside:
        raise InputError(f"y_true holds {listing(outside)}, but the classes are {listing(names)}; correct either.")
    return np.array([column_of[label] for label in found], np.int32)[codes], names


def order_of_categories(y_true: Any, labels: Vector) -> list[Any] | None:
    """The order that a categorical states. Its codes follow that order, and a model may have been fitted to them."""
    dtype = getattr(y_true, "dtype", None)
    if is_instance(dtype, "pandas", "CategoricalDtype"):
        return list(dtype.categories)  # type: ignore[union-attr]
    return labels.categories if labels.is_ordered else None


def _named_classes(found: list[Any], scores: Matrix, ignored: Any) -> list[Any] | None:
    """`None` if the columns' names say nothing of these classes."""
    if not scores.has_names:
        return None
    if set(found) <= set(scores.names):
        return scores.names
    if ignored is not None and match_names([*found, ignored], scores.names).size > len(found):
        found = [*found, ignored]
    match = match_names(found, scores.names)
    if match.size == len(found):
        are_numbers = all(isinstance(label, int | float) for label in found)
        cores = [core.strip("_ ") for core in match.cores]
        names: list[Any] = [int(core) if are_numbers and core.isdecimal() else core for core in cores]
        for label, column in zip(found, match.columns):
            names[column or 0] = label
        return names
    is_text = any(isinstance(label, str) for label in found)
    if not match.size and (not is_text or are_numbered(scores.names)):
        return None
    unmatched = [label for label, column in zip(found, match.columns) if column is None]
    raise InputError(
        f"The columns of {scores.name} are named {listing(scores.names)}, and none is plainly that of "
        f"{listing(unmatched)} in y_true. Name each after its class, or {ASK_FOR_CLASSES}"
    )


def _unnamed_classes(
    found: list[Any], labels: Vector, scores: Matrix, stated_order: list[Any] | None, ignored: Any
) -> list[Any]:
    """`found` are the classes of the rows that count. One whose rows are all dropped still has its column."""
    numbers = list(range(scores.width))
    written = found
    if len(found) < scores.width:
        written = keys_as_list(group_codes(labels if labels.missing is None else labels.take(~labels.missing))[1])
        may_have_a_column = ignored in numbers or (isinstance(ignored, str) and len(written) <= scores.width)
        written = [label for label in written if may_have_a_column or label != ignored]
    if len(written) == scores.width:
        in_order = _sorted_classes(written, stated_order)
        _refuse_padding(in_order, scores)
        if set(found) <= set(numbers) and in_order[0] not in numbers:
            raise InputError(
                f"y_true holds {in_order[0]!r} only in rows that do not count, so it is unclear whether "
                f"{scores.name} has a column for it; {ASK_FOR_CLASSES}"
            )
        return numbers if in_order == numbers else in_order
    if not set(found) <= set(numbers):
        raise InputError(
            f"y_true holds {len(found):,} labels ({listing(found)}), but {scores.name} has {scores.width:,} columns. "
            f"Pass labels from 0 to {scores.width - 1}, or the class of each column as classes=; and correct any "
            "label outside them."
        )
    if 0 not in written:
        raise InputError(
            f"y_true holds {listing(found)} but no 0, so the {scores.width:,} columns of {scores.name} may be the "
            f"classes from 0 or from 1; pass classes=range({scores.width}) or classes=range(1, {scores.width + 1})."
        )
    _sorted_classes(found, stated_order)
    return numbers


def _sorted_classes(classes: list[Any], stated_order: list[Any] | None) -> list[Any]:
    """As scikit-learn orders them. Where another order is as likely, there is no telling."""
    try:
        in_order = sorted(classes)
    except TypeError:
        in_order = classes
    other_order = in_order
    if stated_order is not None:
        present = set(classes)
        other_order = [category for category in stated_order if category in present]
    elif all(isinstance(label, str) and label.isdecimal() for label in classes):
        other_order = sorted(classes, key=int)
    if len(other_order) == len(in_order) and other_order != in_order:
        raise InputError(
            f"The columns may follow the order {listing(other_order)} of y_true's classes, or their sorted order "
            f"{listing(in_order)}; {ASK_FOR_CLASSES}"
        )
    return in_order


def _refuse_padding(classes: list[Any], scores: Matrix) -> None:
    """Beside labels that number the columns, a mark such as -100 may fill the place of an absent class."""
    odd = set(classes) - set(range(scores.width))
    is_usual = classes in ([-1, 1], list(range(-1, scores.width - 1)))
    if len(odd) == 1 and odd <= set(PADDING_MARKS) and not is_usual:
        raise InputError(
            f"y_true holds {odd.pop()!r}, which may be a class or mark rows to ignore. Pass it as ignore_index, or "
            f"{ASK_FOR_CLASSES}"
        )


def distinct_classes(classes: Any) -> list[Any] | None:
    """`None` if one is missing or repeats."""
    vector = to_vector(classes, "classes")
    names = vector.to_list()
    return names if vector.missing is None and len(set(names)) == len(names) else None


def read_classes(classes: Any, scores: Matrix) -> list[Any]:
    names = distinct_classes(classes)
    if names is None or len(names) != scores.width:
        raise InputError(
            f"classes is {listing(to_vector(classes, 'classes').to_list())}, but y_score has {scores.width:,} columns; "
            "name the class of each, once."
        )
    if scores.has_names and not are_numbered(scores.names):
        columns = match_names(names, scores.names).columns
        if None not in columns and columns != list(range(scores.width)):
            raise InputError(
                f"classes is {listing(names)}, but the columns of {scores.name} are named {listing(scores.names)}. "
                "Leave it out, so that the names decide, or list the classes in the columns' order."
            )
    return names


def label_columns(label_names: list[Any], scores: Matrix) -> list[Any] | None:
    """For each column of scores, the name of its column of labels; `None` if the names say nothing of that."""
    if set(scores.names) <= set(label_names):
        return scores.names
    match = match_names(label_names, scores.names)
    name_of = {column: name for name, column in zip(label_names, match.columns) if column is not None}
    if match.size == scores.width:
        return [name_of[column] for column in range(scores.width)]
    if not match.size or (are_numbered(label_names) and are_numbered(scores.names)):
        return None
    unmatched = [name for column, name in enumerate(scores.names) if column not in name_of]
    raise InputError(
        f"Some columns of {scores.name} are named after those of y_true, but not {listing(unmatched)}. Name them all "
        "alike or, to pair them by position, pass arrays."
    )


WORD_GAP = re.compile(r"[\s_]+|(?<=[^\W\d])[-.](?=[^\W\d])")
WHOLE_FLOAT = re.compile(r"(?<=\d)\.0$")


class Match(NamedTuple):
    columns: list[int | None]
    """The column of each label, if it has one."""
    cores: list[str]
    """The columns' names, without the affixes that were dropped to match them."""

    @property
    def size(self) -> int:
        return len(self.columns) - self.columns.count(None)


def match_names(labels: Sequence[Any], names: Sequence[Any]) -> Match:
    """The reading that pairs the most of them, and of those the most literal.

    They are compared as text, in any case, and without a prefix or a suffix that all on one side share.
    """
    most = min(len(labels), len(names))
    texts = [WHOLE_FLOAT.sub("", str(name)) for name in names]
    comparisons: list[Callable[[str], str]] = [str, _folded]
    best = Match([None] * len(labels), texts)
    for spelled, cores, key in product(list(_spellings(labels)), list(_without_affixes(texts)), comparisons):
        column_of = {key(core): column for column, core in enumerate(cores)}
        keys = list(map(key, spelled))
        if len(column_of) < len(names) or len(set(keys)) < len(labels):
            continue
        found = Match([column_of.get(each) for each in keys], cores)
        if found.size == most:
            return found
        # Two sets of bare stems, as "l" and "h" are, agree too easily by chance to count as a partial match.
        if found.size > best.size and _keeps_whole_words(cores, texts):
            best = found
    return best


def are_numbered(names: Sequence[Any]) -> bool:
    """Whether the names only count the columns, from 0 or from 1, as p0, p1, p2 do."""
    counts = [list(map(str, range(start, start + len(names)))) for start in (0, 1)]
    return any(cores in counts for cores in _without_affixes(list(map(str, names))))


def _spellings(labels: Sequence[Any]) -> Iterator[list[str]]:
    if not all(isinstance(label, int | float) for label in labels):
        texts = list(map(str, labels))
        yield from (cores for cores in _without_affixes(texts) if _keeps_whole_words(cores, texts))
        return
    yield [WHOLE_FLOAT.sub("", str(label)) for label in labels]
    if any(isinstance(label, bool) for label in labels):
        yield [str(int(label)) for label in labels]


def _without_affixes(texts: list[str]) -> Iterator[list[str]]:
    """With every length of shared prefix and suffix cut off, since `prob_c` is shared by `prob_cat` and `prob_cow`."""
    prefix = _shared_start(texts)
    suffix = _shared_start([text[::-1] for text in texts])
    shortest = min(map(len, texts))
    for start, tail in product(range(prefix + 1), range(suffix + 1)):
        if start + tail < shortest or start == tail == 0:
            yield [text[start : len(text) - tail] for text in texts]


def _shared_start(texts: list[str]) -> int:
    """How many first characters they share. One text alone has no affixes."""
    pairs = zip(min(texts), max(texts)) if len(texts) > 1 else ()
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _keeps_whole_words(cores: list[str], texts: list[str]) -> bool:
    start = texts[0].find(cores[0])
    ends = (start, start + len(cores[0]))
    return not any(_is_inside_a_word(texts[0], end) for end in ends)


def _is_inside_a_word(text: str, position: int) -> bool:
    pair = text[max(position - 1, 0) : position + 1]
    return len(pair) == 2 and pair.isascii() and (pair.isdigit() or (pair.isalpha() and pair[1].islower()))


def _folded(text: str) -> str:
    """`Very high`, `very_high` and `very-high` are one name, and so are `07` and `7`."""
    words = WORD_GAP.sub(" ", text).strip().casefold()
    return str(int(words)) if words.isdecimal() else words
