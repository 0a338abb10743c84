"""The error and the warning that users meet."""

import os
import sys
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from types import FrameType
from typing import TypeVar

from fastmetrics.pickles import public

Name = TypeVar("Name")
Result = TypeVar("Result")

_PACKAGE = os.path.dirname(__file__) + os.sep


@public
class InputError(ValueError):
    """Bad input. The message names the argument, what was found and what to do.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> try:
    ...     fm.roc_auc([1, 0, 1], [0.9, 0.4])
    ... except fm.InputError:
    ...     print("The lengths differ.")
    The lengths differ.
    """


@public
class UndefinedMetricWarning(UserWarning):
    """A metric had nothing to be computed from, and took its conventional value.

    Examples
    --------
    >>> import warnings
    >>> import fastmetrics as fm
    >>> with warnings.catch_warnings(action="ignore", category=fm.UndefinedMetricWarning):
    ...     fm.roc_auc([1, 1], [0.9, 0.4])
    0.5
    """


@public
class SmallSampleWarning(UserWarning):
    """An interval or a test has too little to go on to hold as often as it says. The message names what to do.

    Examples
    --------
    >>> import warnings
    >>> import fastmetrics as fm
    >>> with warnings.catch_warnings(action="ignore", category=fm.SmallSampleWarning):
    ...     fm.interval([1, 1, 1, 0, 0, 0], [9, 7, 3, 6, 2, 1]).method
    'logit'
    """


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the caller's own line, however deep in the package the cause was found."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)


class naming:
    """Around the work on one of several scores: an error then says which. `None` is the name of a lone one."""

    def __init__(self, name: object) -> None:
        self.name = name

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, InputError) and self.name is not None and repr(self.name) not in str(error):
            error.args = (f"For {self.name!r}: {error}",)


def for_each_score(names: Collection[Name], work: Callable[[Name], Result]) -> dict[Name, Result]:
    """The work's result by score. An error names its score; a warning comes once, with the scores that it concerns."""
    results = {}
    concerned: dict[tuple[str, type[Warning]], dict[Name, None]] = {}
    for name in names:
        with warnings.catch_warnings(record=True, action="always") as caught, naming(name):
            results[name] = work(name)
        for each in caught:
            concerned.setdefault((str(each.message), each.category), {})[name] = None
    for (message, category), scores in concerned.items():
        subject = f"For {listing(scores, len(scores))}: " if len(scores) < len(names) else ""
        warn(subject + message, category)
    return results


@contextmanager
def needs(library: str) -> Iterator[None]:
    """Around the import of an optional library."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"This needs {library} ({error}): pip install {library}", name=error.name) from None


def check_choice(name: str, value: object, choices: Collection[str | None]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise InputError(f"{name} is {value!r}; choose one of {', '.join(map(repr, choices))}.")


def check_on_undefined(on_undefined: object) -> None:
    if on_undefined != "warn":
        check_choice("on_undefined", on_undefined, ("warn", "nan", "raise"))


def listing(values: Collection[object], most: int = 8) -> str:
    """The first few values, for a message."""
    shown = ", ".join(repr(value) for value in islice(values, most))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
