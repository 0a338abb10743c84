"""What makes a function a command: the shared options, plain messages, and a note on each repeated option."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable
from typing import Any

from typer.core import TyperCommand

from fastmetrics.cli import output


class NotingRepeats(TyperCommand):
    """An option that takes one value keeps its last, and says so."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, occurrences = self.make_parser(ctx).parse_args(args=list(args))
        rest = super().parse_args(ctx, args)
        for option, times in Counter(occurrences).items():
            last = values.get(option.name or "")
            takes_one_value = isinstance(last, str)  # a switch gives a bool, and a repeatable option a list
            if times > 1 and takes_one_value:
                output.note(f"Note: {option.opts[0]} is given {times} times; only the last, {last!r}, is used.")
        return rest


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """The function as Typer should see it, with the fields of its parameter `study` in place of that."""
    own = dict(inspect.signature(function).parameters)
    study = own.pop("study", None)
    shared = {} if study is None else dict(inspect.signature(study.annotation).parameters)

    @functools.wraps(function)
    def command(**given: Any) -> None:
        arguments = {name: given[name] for name in own}
        if study is not None:
            arguments["study"] = study.annotation(**{name: given[name] for name in shared})
        with output.plain_messages():
            function(**arguments)

    required = [each for each in shared.values() if each.default is each.empty]
    optional = [each for each in shared.values() if each.default is not each.empty]
    before_study = list(inspect.signature(function).parameters).index("study") if shared else 0
    leading, trailing = list(own.values())[:before_study], list(own.values())[before_study:]
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*leading, *required, *trailing, *optional)]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command
