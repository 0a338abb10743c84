"""Training loops often hand over logits where a threshold of 0.5 expects probabilities."""

from dataclasses import replace

from fastmetrics.errors import warn
from fastmetrics.inputs.columns import Columns


class _DefaultThreshold(float):
    """0.5, told apart from a 0.5 that the caller wrote by `threshold is DEFAULT_THRESHOLD`."""

    def __reduce__(self) -> str:
        # A name makes pickle and copy hand back this very object.
        return "DEFAULT_THRESHOLD"


DEFAULT_THRESHOLD: float = _DefaultThreshold(0.5)


def as_logits(columns: Columns) -> Columns:
    """The scores stay as they are, since a sigmoid would round large logits into ties. Thresholds are moved instead."""
    return columns._replace(scale=replace(columns.scale, logits=True))


def warn_if_not_probabilities(name: str, lowest: float, highest: float, advice: str) -> bool:
    """For a metric taken at the default threshold. Returns whether it warned, so that the caller warns only once."""
    if lowest >= 0 and highest <= 1:
        return False
    warn(
        f"{name} is taken at the default threshold of 0.5, which suits probabilities, but the scores run from "
        f"{lowest:.3g} to {highest:.3g}. {advice}"
    )
    return True
