"""The labels of a query's items, which may be graded."""

from typing import Any

import numpy as np

from fastmetrics.data.arrays import unmixed
from fastmetrics.data.labels import flag_positives
from fastmetrics.data.scores import numbers_of
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, mention
from fastmetrics.typing import Array

MOST_GAIN = 1e290


def read_labels(labels: Vector, pos_label: Any, ranked_by: str | None) -> tuple[Array, tuple[Any, ...], Array | None]:
    """As `flag_positives`, and then the gains, if the metric `ranked_by` takes the labels as such."""
    if ranked_by is None or pos_label is not None:
        return *flag_positives(labels, pos_label), None
    gains = _read_gains(labels, ranked_by)
    return gains > 0, (), gains


def _read_gains(labels: Vector, needed_by: str) -> Array:
    if labels.categories is not None and not any(isinstance(each, int | float) for each in labels.categories):
        raise InputError(
            f"{needed_by} takes each label as a gain, but {labels.name} holds text. ",
            mention("Pass numbers, or the relevant label as {pos_label}."),
        )
    gains = numbers_of(unmixed(labels))
    for end in (gains.min(initial=0).item(), gains.max(initial=0).item()):
        if not 0 <= end < MOST_GAIN:
            raise InputError(
                f"{needed_by} takes each label as a gain, which is finite and not negative, but {labels.name} holds "
                f"{end:g}, in {np.count_nonzero(gains == end):,} of its rows. Write 0 for an item that is not ",
                mention("relevant, or pass {ignore_index} to leave such items out."),
            )
    return gains


def no_queries_error(needed_by: str) -> InputError:
    return InputError(
        f"{needed_by} judges the ranking within each query, and here there are none. ",
        mention(
            "Pass the query of each row as {per}, which fm.measure, interval, compare, by_group and benchmark take."
        ),
    )
