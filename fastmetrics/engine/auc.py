"""The ROC area of one data set without weights, and the one place that chooses its route."""

from functools import partial
from typing import Any, NamedTuple

from fastmetrics import threads, tuning
from fastmetrics.changeover import shortcut, taken_over
from fastmetrics.data.columns import Columns, read_plain
from fastmetrics.data.labels import positive_bit
from fastmetrics.engine.arithmetic import share
from fastmetrics.engine.plain import areas_of_blocks, cut, misordered_pairs, rank
from fastmetrics.engine.values import Areas, Blocks, Ranking
from fastmetrics.options import DIRECTIONS
from fastmetrics.typing import Direction

OPPOSITE = {"higher": "lower", "lower": "higher"}


class RocArea(NamedTuple):
    """The area and the class totals, then whatever the route made on its way that serves other questions too."""

    area: float
    positives: int
    negatives: int
    ranking: Ranking | None = None
    blocks: Blocks | None = None
    areas: Areas | None = None


def roc_area(columns: Columns, ranking: Ranking | None = None) -> RocArea:
    """By the cheapest route: the ranking at hand, a count around a rare class, a tally of few scores, or the sort."""
    if ranking is not None:
        return _of_ranking(ranking)
    return shortcut(partial(_around_rare_class, columns), lambda: _of_ranking(rank(columns)))


def _around_rare_class(columns: Columns) -> RocArea | None:
    from fastmetrics.engine.compiled.rare import count_around

    for rare_label in (True, False):
        slots = count_around(rare_label, columns)
        if slots is not None:
            found = _of_blocks(slots.blocks)
            return found if rare_label else found._replace(areas=None)  # precision needs the order of the positives
    return None


def _of_ranking(ranking: Ranking) -> RocArea:
    if ranking.weights is not None:  # the counts of a tally
        blocks = cut(ranking)
        return _of_blocks(blocks)._replace(ranking=ranking, blocks=blocks)
    positives, misordered = misordered_in(ranking)
    negatives = len(ranking.keys) - positives
    pairs = 2 * positives * negatives
    return RocArea(share(pairs - misordered, pairs), positives, negatives, ranking)


def misordered_in(ranking: Ranking) -> tuple[int, int]:
    """Without weights: the positives, and twice the pairs whose negative is stricter, a tie counting half.

    It takes a quarter of the time of `areas_of_blocks`, and is exact at any size.
    """
    keys = ranking.keys
    if len(keys) < tuning.TASK_ROWS and ranking.sign_boundary in (0, len(keys)):
        found, inside = misordered_pairs(keys)
        return int(found), int(inside)
    parts = ranking.parts()
    walked = threads.run(lambda part: misordered_pairs(keys[part]), parts, len(keys))
    positives = negatives = misordered = 0  # Python integers, since pairs pass 64 bits
    for part, (found, inside) in zip(parts, walked):
        misordered += int(inside) + 2 * int(found) * negatives
        positives += int(found)
        negatives += part.stop - part.start - int(found)
    return positives, misordered


def _of_blocks(blocks: Blocks) -> RocArea:
    areas = areas_of_blocks(blocks)
    positives, negatives = blocks.totals[0].tolist()
    return RocArea(min(areas.roc.item(), 1.0), positives, negatives, areas=areas)


def unchecked_roc_area(labels: Any, scores: Any, pos_label: Any, direction: Any) -> float | None:
    """`roc_area` of NumPy vectors or Arrow columns as the user gave them, with the checks folded into the work.

    `None` means that they must be read in full: they fail a check, hold one class only, or are of another kind.
    """
    positive = 1 if pos_label is None else positive_bit(pos_label)
    if positive is None or direction not in DIRECTIONS:
        return None
    if not positive:  # swapping the classes is the same as reversing the scores
        direction = OPPOSITE[direction]
    return _roc_area_if_clean(labels, scores, direction)


@taken_over("unscanned")
def _roc_area_if_clean(labels: Any, scores: Any, direction: Direction) -> float | None:
    columns = read_plain(labels, scores, direction)
    return None if columns is None else area_if_defined(roc_area(columns))


def area_if_defined(found: RocArea) -> float | None:
    return found.area if found.positives and found.negatives else None
