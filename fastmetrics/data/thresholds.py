"""The threshold of a call that names none. 0.5 suits probabilities, and says nothing of other scores."""

import math
from typing import Any

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.data.columns import Columns
from fastmetrics.data.held import outlined
from fastmetrics.data.predictions import labels_or_flags_error
from fastmetrics.data.scores import Scale, threshold_on
from fastmetrics.errors import InputError, Option, listing, mention
from fastmetrics.typing import Array

USUAL_THRESHOLD = 0.5
NO_THRESHOLD = math.nan
"""What a sample holds in place of a threshold that no metric needs, or that does not exist."""
WAYS_OUT = mention(
    "Pass {threshold:a threshold}, or {from_logits=True} if they are logits, or let the metric choose one, "
    "as f1@best does."
)
BITS_OF_ONE: dict[Any, Any] = {
    np.dtype(np.float32): np.uint32(0x3F800000),
    np.dtype(np.float64): np.uint64(0x3FF0000000000000),
}


def threshold_for(columns: Columns, value: Any, needed_by: str | None) -> float:
    """The threshold that was given or, if the metric `needed_by` takes one, the default; which must then exist."""
    if value is not None:
        _check_logits_are_stated(columns, value)
        return threshold_on(columns.scale, value)
    if needed_by is None:
        return NO_THRESHOLD
    threshold = default_threshold(columns)
    if threshold is not None:
        return threshold
    if columns.predicted is not None and columns.predicted.could_be_flags:
        raise labels_or_flags_error(Option("y_score"), columns.predicted)
    raise no_threshold_error(needed_by, columns.scores.min(), columns.scores.max(), columns.scale)


def _check_logits_are_stated(columns: Columns, value: Any) -> None:
    """A `Cutpoint` of logits holds a probability, which cuts the logits themselves somewhere else."""
    is_of_logits = getattr(value, "_logit", None) is not None
    if is_of_logits and not columns.scale.logits and not are_probabilities(outlined(columns.scores)):
        raise InputError(
            "The threshold was chosen on logits and is a probability, but these scores lie outside [0, 1]. ",
            mention("Pass {from_logits=True} here too."),
        )


def threshold_if_any(columns: Columns, value: Any, needed_by: str | None) -> float:
    """As `threshold_for`, but with the default wherever there is one: an evaluation can do without its 2x2 table."""
    if value is not None or needed_by is not None:
        return threshold_for(columns, value, needed_by)
    threshold = default_threshold(columns)
    return NO_THRESHOLD if threshold is None else threshold


def default_threshold(columns: Columns) -> float | None:
    predicted = columns.predicted
    if predicted is not None and predicted.direction == columns.scale.direction:
        return predicted.positive
    if predicted is not None and predicted.could_be_flags:
        return None
    return default_for_scores(outlined(columns.scores), columns.scale)


def default_for_scores(scores: Array, scale: Scale) -> float | None:
    """Any scores that include the least and the greatest will do."""
    if scale.logits or scale.is_qualitative:
        return USUAL_THRESHOLD
    if scale.is_graded or scale.limit_hiding(USUAL_THRESHOLD) is not None:
        return None
    return USUAL_THRESHOLD if are_probabilities(scores) else None


def pooled_threshold(threshold: Any) -> float:
    """For the cells of all columns together. Where each column has its own, the cells carry their decisions."""
    return NO_THRESHOLD if np.ndim(threshold) else threshold


def are_probabilities(scores: Array) -> bool:
    """Whether all of these numbers lie in [0, 1]."""
    if len(scores) < tuning.TASK_ROWS:
        return _are_probabilities(scores)
    return all(threads.run(lambda rows: _are_probabilities(scores[rows]), threads.slices(len(scores))))


def _are_probabilities(scores: Array) -> bool:
    one = BITS_OF_ONE.get(scores.dtype)
    # As unsigned integers, negative floats lie above 1 too, so one pass does for all but -0.0.
    if one is not None and np.maximum.reduce(scores.view(one.dtype), initial=0) <= one:
        return True
    return bool(scores.min(initial=0) >= 0 and scores.max(initial=0) <= 1)


def no_threshold_error(
    needed_by: str, low: float, high: float, scale: Scale | None = None, ways_out: str = WAYS_OUT
) -> InputError:
    """`low` and `high` are the least and the greatest score."""
    if scale is not None and scale.is_graded:
        grades = listing([word for _, word in scale.words])
        return InputError(
            needed_by, mention(" needs a threshold; pass as {threshold} one of the grades {grades}.", grades=grades)
        )
    ends = [f"{end:.6g}" if scale is None else _spelled(scale, end) for end in (low, high)]
    return InputError(
        mention(
            "{needed_by} needs a threshold, and 0.5 suits only probabilities, but the scores run from {low} to "
            "{high}. ",
            needed_by=needed_by,
            low=ends[0],
            high=ends[1],
        ),
        ways_out,
    )


def _spelled(scale: Scale, score: float) -> str:
    word = scale.spelled(score)
    return word if isinstance(word, str) else f"{word:.6g}"
