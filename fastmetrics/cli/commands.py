"""What makes a function a command: the shared options, plain messages, and one value for each option."""

import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any

from typer.core import TyperCommand, TyperOption

from fastmetrics.cli import output
from fastmetrics.errors import InputError, listing


class RefusingRepeats(TyperCommand):
    """An option that takes one value may be repeated only with that value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        single = [each for each in self.params if isinstance(each, TyperOption) and not (each.multiple or each.is_flag)]
        given = self._every_value(single, ctx, list(args))
        rest = super().parse_args(ctx, args)
        for option in single:
            texts = given.get(option.name, ())
            if len(texts) > 1 and len({option.process_value(ctx, text) for text in texts}) > 1:
                with output.plain_messages():
                    raise InputError(f"{option.opts[0]} is given as {listing(texts)}, but takes one value; keep one.")
        return rest

    def _every_value(self, single: list[TyperOption], ctx: Any, args: list[str]) -> dict[Any, Any]:
        """Parses as if these options were lists, since the parser would keep only the last value of each."""
        command = copy.copy(self)
        command.params = [copy.copy(each) for each in self.params]
        for original, option in zip(self.params, command.params):
            option.multiple |= original in single
        values, _, _ = command.make_parser(ctx).parse_args(args)
        return values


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
