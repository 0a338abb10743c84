"""When a metric has nothing to be computed from, and what the user then gets."""

from collections.abc import Callable
from typing import Any, NamedTuple

from fastmetrics.errors import InputError, Message, Option, UndefinedMetricWarning, mention, named_metrics, warn
from fastmetrics.samples.steps import Cells
from fastmetrics.typing import OnUndefined


class Margin(NamedTuple):
    """A denominator, and how to say that it is zero."""

    size: Callable[[Cells], Any]
    empty: str


POSITIVES = Margin(lambda cells: cells.positives, "there are no positive rows")
NEGATIVES = Margin(lambda cells: cells.negatives, "there are no negative rows")
CALLED_POSITIVE = Margin(lambda cells: cells.called, "no row is predicted positive")
CALLED_NEGATIVE = Margin(lambda cells: cells.tn + cells.fn, "no row is predicted negative")
ANY_POSITIVE = Margin(lambda cells: cells.called + cells.fn, "no row is positive or predicted positive")
BOTH_CLASSES = (POSITIVES, NEGATIVES)


IN_TABLE: Any = "in table"
"""As "warn" for the curves within an average, while a value that is undefined as a whole is NaN."""


class Undefined(NamedTuple):
    """The part of a message that says which metrics are undefined, so that those with one reason can be told as one."""

    metrics: tuple[str, ...]

    @property
    def said(self) -> Message:
        template = "{metrics} is undefined" if len(self.metrics) == 1 else "{metrics} are undefined"
        return mention(template, metrics=named_metrics(self.metrics))

    def __str__(self) -> str:
        return str(self.said)


def undefined_because(metric: str | tuple[str, ...], reason: str) -> Message:
    subject = Undefined((metric,) if isinstance(metric, str) else metric)
    return Message(subject, mention(" because {reason}", reason=Message(reason)))


def settle_undefined(problem: str, conventional: float, on_undefined: OnUndefined) -> float:
    if on_undefined == "raise":
        raise InputError(f"{problem}. Check the labels and the threshold, or pass on_undefined='warn' or 'nan'.")
    if on_undefined in ("nan", IN_TABLE):
        return float("nan")
    advice = Option("on_undefined", text=" on_undefined='nan' or 'raise' changes this.")
    warn(Message(problem, mention("; returning {value:g}.", value=conventional), advice), UndefinedMetricWarning)
    return conventional
