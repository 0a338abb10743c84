"""Which column's name stands for which label, as `prob_High` does for "high"."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import product, takewhile
from typing import Any, NamedTuple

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
