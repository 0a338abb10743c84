"""The ROC areas of small groups, without a sort of the scores."""

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.engine.areas import share
from fastmetrics.engine.group_sort import GroupSort
from fastmetrics.inputs.columns import Columns
from fastmetrics.kernels import small_groups
from fastmetrics.kernels.compiler import Array


def roc_areas_of_small_groups(columns: Columns, codes: Array, groups: int) -> tuple[Array, Array] | None:
    """Each group's ROC area and class totals; `None` for weights, for few rows, and where the pairs are too many."""
    rows = len(codes)
    most_rows = 8 * tuning.MOST_PAIRS_PER_ROW * groups  # larger groups have too many pairs, unless a class is rare
    if columns.weights is not None or not tuning.PAIRED_ROWS <= rows <= most_rows:
        return None
    by_class = GroupSort(classes_of(codes, columns.labels), 2 * groups)
    totals = by_class.sizes.astype(np.int64).reshape(groups, 2)
    pairs = totals[:, 0] * totals[:, 1]
    if pairs.sum() > tuning.MOST_PAIRS_PER_ROW * rows:
        return None

    bits, _ = by_class.moved(columns.scores.view(columns.scale.word))
    scores = bits.view(columns.scores.dtype)
    areas = np.empty(groups)

    def compare(some: slice) -> None:
        wins = np.empty(some.stop - some.start, np.int64)
        small_groups.net_wins(scores, by_class.starts[2 * some.start :], wins)
        twice_the_ordered = pairs[some] + wins if columns.scale.direction == "higher" else pairs[some] - wins
        areas[some] = share(twice_the_ordered, 2 * pairs[some])

    threads.run(compare, threads.slices(groups, rows))
    return areas, totals


def classes_of(codes: Array, labels: Array) -> Array:
    """Twice each row's group, and one more for a negative."""
    codes, labels = np.ascontiguousarray(codes, np.uint32), np.ascontiguousarray(labels)
    classes = np.empty(len(codes), np.uint32)
    tasks = threads.slices(len(codes))
    threads.run(lambda rows: small_groups.number_classes(codes[rows], labels[rows], classes[rows]), tasks)
    return classes
