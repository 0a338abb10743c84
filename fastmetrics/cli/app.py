"""The list of commands, and what makes a function one: the shared options, plain messages, and one value for each."""

import copy
import functools
import importlib
import inspect
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

import fastmetrics
from fastmetrics.cli import output
from fastmetrics.cli.process import delivering_output, end_as_on_ctrl_c, readable, spare_pandas
from fastmetrics.errors import InputError, listing, mention

COMMANDS = (
    "evaluate",
    "table",
    "compare",
    "benchmark",
    "sample-size",
    "summary",
    "counts",
    "plot",
    "report",
    "explain",
    "warmup",
)
"""Each is a function of that name in a module of its own, beside an `EXAMPLE`."""
SETTINGS: dict[str, Any] = {"add_completion": False, "pretty_exceptions_enable": False, "rich_markup_mode": None}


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
                    raise InputError(
                        mention(
                            "{opts} is given as {texts}, but takes one value; keep one.",
                            opts=option.opts[0],
                            texts=listing(texts),
                        )
                    )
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
        with output.plain_messages(str(given.get("lang", "en"))):
            function(**arguments)

    required = [each for each in shared.values() if each.default is each.empty]
    optional = [each for each in shared.values() if each.default is not each.empty]
    before_study = list(inspect.signature(function).parameters).index("study") if shared else 0
    leading, trailing = list(own.values())[:before_study], list(own.values())[before_study:]
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*leading, *required, *trailing, *optional)]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def _epilog(example: str) -> str:
    return f"\b\nExample:\n  fastmetrics {example}"


def _module_of(command: str) -> Any:
    return importlib.import_module(f"fastmetrics.cli.{command.replace('-', '_')}_command")


class CommandsOnDemand(TyperGroup):
    """Imports a command only to run it, or to list it."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        for name in [cmd_name] if cmd_name in COMMANDS else COMMANDS:  # a misspelt one is compared with them all
            self.commands[name] = _built(name)
        return self.commands.get(cmd_name)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        self.epilog = _epilog(_module_of("evaluate").EXAMPLE)
        super().format_epilog(ctx, formatter)


def _built(name: str) -> Any:
    module = _module_of(name)
    function = getattr(module, name.replace("-", "_"))
    alone = typer.Typer(**SETTINGS)
    # Without a short help of its own, the list of commands cuts each description to one line.
    register = alone.command(cls=RefusingRepeats, short_help=function.__doc__, epilog=_epilog(module.EXAMPLE))
    register(as_command(function))
    return typer.main.get_command(alone)


app = typer.Typer(cls=CommandsOnDemand, no_args_is_help=True, **SETTINGS)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fastmetrics {fastmetrics.__version__}")
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Judge a binary classifier or a diagnostic test from a file of outcomes and scores."""


def main() -> None:
    sys.stdout = readable(sys.stdout)
    sys.stderr = readable(sys.stderr)
    end_as_on_ctrl_c()
    spare_pandas()
    with delivering_output():
        app(prog_name="fastmetrics")
