"""Predicted labels passed where scores belong, as scikit-learn's `f1_score` would take them."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.labels import plain_label
from fastmetrics.errors import InputError, Option, mention
from fastmetrics.typing import Array, Direction

GLANCE_ROWS = 32


class Predicted(NamedTuple):
    """The scores hold nothing but the two labels."""

    positive: Any
    negative: Any

    @property
    def direction(self) -> Direction:
        return "higher" if self.positive > self.negative else "lower"

    @property
    def could_be_flags(self) -> bool:
        """Where 0 is the positive label, a score of 1 may be the other label, or say "positive"."""
        return (self.positive, self.negative) == (0, 1)


def may_be_predicted(found: Collection[Any], pos_label: Any) -> Predicted | None:
    """The labels, if they are numbers that the threshold of 0.5 would not part rightly."""
    positive = 1 if pos_label is None else plain_label(pos_label)
    others = [label for label in found if label != positive]
    negative = others[0] if others else 1 if positive == 0 else None
    are_numbers = isinstance(positive, int | float) and isinstance(negative, int | float)
    return Predicted(positive, negative) if are_numbers and (positive, negative) != (1, 0) else None


def predicted_labels(scores: Array, found: Collection[Any], pos_label: Any) -> Predicted | None:
    """Booleans are flags, such as `y_pred == pos_label`, unless the labels are booleans too."""
    labels = may_be_predicted(found, pos_label)
    if labels is None or not len(scores):
        return None
    if scores.dtype == bool and not isinstance(labels.negative, bool):
        return None
    return labels if holds_only(scores, labels) else None


def holds_only(scores: Array, labels: Predicted) -> bool:
    return set(scores[:GLANCE_ROWS].tolist()) <= set(labels) and bool(np.isin(scores, labels).all())


def labels_or_flags_error(name: str | Option, labels: Predicted) -> InputError:
    return InputError(
        name,
        f" holds only {labels.positive!r} and {labels.negative!r}, and ",
        Option("pos_label"),
        f" is {labels.positive!r}, so {labels.negative!r} may be a predicted label or a flag for positive. ",
        mention("For predicted labels, pass {direction='lower'}. For flags, pass {y_true} == "),
        repr(labels.positive),
        mention(" as the labels, without {pos_label}."),
    )
