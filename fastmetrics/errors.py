"""The errors and warnings that users meet, and their messages."""

import os
import sys
import warnings
from ast import literal_eval
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from string import Formatter
from types import FrameType
from typing import Any, NamedTuple, TypeVar

from fastmetrics.pickles import public

Name = TypeVar("Name")
Result = TypeVar("Result")

_PACKAGE = os.path.dirname(__file__) + os.sep


class Option(NamedTuple):
    """An argument of the library that a message names, so that each caller can put its own word for it."""

    name: str
    value: object = None
    text: str = ""
    """How the message reads in Python, unless as `name` or `name=value`."""

    def __str__(self) -> str:
        return self.text or (self.name if self.value is None else f"{self.name}={self.value!r}")


class Worded(str):
    """Our own English, or a metric's name, which keeps its template so that it can be put into another language."""

    template: str
    fields: dict[str, Any]

    def __new__(cls, template: str, /, **fields: Any) -> "Worded":
        text = super().__new__(cls, template.format(**fields) if fields else template)
        text.template, text.fields = template, fields
        return text


class Message(str):
    """Text that keeps its parts. It reads as Python's callers need it. An f-string would lose the parts."""

    pieces: tuple[object, ...]
    """As they were given, messages among them."""
    template = ""
    fields: dict[str, object]
    """With the template, what `mention` made it of, so that it can be put into another language."""

    def __new__(cls, *pieces: object) -> "Message":
        message = super().__new__(cls, "".join(map(str, pieces)))
        message.pieces = pieces
        return message

    @property
    def parts(self) -> list[object]:
        return [part for piece in self.pieces for part in (piece.parts if isinstance(piece, Message) else [piece])]

    def reworded(self, word_for: Callable[[Option], object]) -> "Message":
        return Message(*(word_for(part) if isinstance(part, Option) else part for part in self.parts))


def mention(template: str, /, **values: object) -> Message:
    """A literal whose fields are these values or else options: `{pos_label}`, `{nan_policy='omit'}`, `{by:groups}`.

    Users' text comes as a value, and is never parsed.
    """
    pieces: list[object] = []
    fields: dict[str, object] = {}
    formatter = Formatter()
    for text, field, spec, conversion in formatter.parse(template):
        pieces.append(text)
        if field in values:
            value = formatter.convert_field(values[field], conversion)
            fields[field] = value if isinstance(value, Message | Option | Worded) else format(value, spec or "")
            pieces.append(fields[field])
        elif field:
            name, _, given = field.partition("=")
            pieces.append(Option(name, literal_eval(given) if given else None, spec or field))
    message = Message(*pieces)
    message.template, message.fields = template, fields
    return message


def message_of(problem: BaseException | str) -> Message:
    """Of any error or warning."""
    said = problem.args[0] if isinstance(problem, BaseException) and problem.args else problem
    return said if isinstance(said, Message) else Message(str(problem))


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

    def __init__(self, *parts: object, score: object = None) -> None:
        """`score` is the one of several scores that the message names."""
        super().__init__(Message(*parts))
        self.score = score

    @property
    def options(self) -> list[str]:
        """The names of the arguments in the message."""
        return [part.name for part in message_of(self).parts if isinstance(part, Option)]

    def _add_context(self, before: str = "", after: str = "") -> None:
        self.args = (Message(before, message_of(self), after),)


class UnknownResultError(InputError):
    """A file's score holds a word that may stand for no result. Only the commands have options for such words."""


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


Warnings = list[tuple[str, type[Warning]]]
_held_back: ContextVar[Warnings | None] = ContextVar("held_back", default=None)


@contextmanager
def warnings_held_back() -> Iterator[Warnings]:
    """The arguments of each `warn` inside. Unlike `catch_warnings`, this concerns no other thread."""
    held_back: Warnings = []
    token = _held_back.set(held_back)
    try:
        yield held_back
    finally:
        _held_back.reset(token)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the caller's own line, however deep in the package the cause was found."""
    held_back = _held_back.get()
    if held_back is not None:
        held_back.append((message, category))
        return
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
        if isinstance(error, InputError) and self.name is not None and error.score is None:
            error._add_context(before=mention("For {names}: ", names=repr(self.name)))
            error.score = self.name


def for_each_score(names: Collection[Name], work: Callable[[Name], Result]) -> dict[Name, Result]:
    """The work's result by score. An error names its score; a warning comes once, with the scores that it concerns."""
    results = {}
    concerned: dict[tuple[Message, type[Warning]], dict[Name, None]] = {}
    for name in names:
        with warnings.catch_warnings(record=True, action="always") as caught, naming(name):
            results[name] = work(name)
        for each in caught:
            concerned.setdefault((message_of(each.message), each.category), {})[name] = None
    for (message, category), scores in concerned.items():
        subject = mention("For {names}: ", names=listing(scores, len(scores)))
        warn(message if len(scores) == len(names) else Message(subject, message), category)
    return results


@contextmanager
def needs(library: str) -> Iterator[None]:
    """Around the import of an optional library."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"This needs {library} ({error}): pip install {library}", name=error.name) from None


def check_choice(name: str | Option, value: object, choices: Collection[str | None]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise InputError(
            mention(
                "{name} is {value!r}; choose one of {choices}.",
                name=name,
                value=value,
                choices=listing(choices, len(choices)),
            )
        )


def check_share(name: str, value: float, example: float) -> None:
    """For people who may type a percentage."""
    if not 0 < value < 1:
        problem = "{option} is {value:g}; pass a share between 0 and 1, such as {example:g} for {percent:.0%}."
        raise InputError(mention(problem, option=Option(name), value=value, example=example, percent=example))


def check_on_undefined(on_undefined: object) -> None:
    if on_undefined != "warn":
        check_choice("on_undefined", on_undefined, ("warn", "nan", "raise"))


def listing(values: Collection[object], most: int = 8) -> str:
    """The first few values, for a message."""
    shown = ", ".join(repr(value) for value in islice(values, most))
    return shown if len(values) <= most else mention("{shown} and {more:,} more", shown=shown, more=len(values) - most)


def rows_in_words(count: int) -> str:
    return mention("1 row") if count == 1 else mention("{count:,} rows", count=count)


def joined(separator: str, parts: Iterable[object]) -> Message:
    """`str.join` for the parts of a message."""
    return Message(*[piece for part in parts for piece in (mention(separator), part)][1:])


def named_metrics(keys: Iterable[str]) -> Message:
    """For a message, in which another language has words of its own for them."""
    return joined(", ", map(Worded, keys))
