"""The list of commands. Each has a file of its own."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

import fastmetrics
from fastmetrics.cli import (
    benchmark_command,
    compare_command,
    counts_command,
    evaluate_command,
    explain_command,
    plot_command,
    report_command,
    summary_command,
    table_command,
)
from fastmetrics.cli.commands import RefusingRepeats, as_command
from fastmetrics.cli.process import delivering_output, end_as_on_ctrl_c, readable
from fastmetrics.cli.start import spare_pandas

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, no_args_is_help=True, rich_markup_mode=None)


def _epilog(example: str) -> str:
    return f"\b\nExample:\n  fastmetrics {example}"


def _add(function: Callable[..., None], example: str) -> None:
    # Without a short help of its own, the list of commands cuts each description to one line.
    app.command(cls=RefusingRepeats, short_help=function.__doc__, epilog=_epilog(example))(as_command(function))


_add(evaluate_command.evaluate, evaluate_command.EXAMPLE)
_add(table_command.table, table_command.EXAMPLE)
_add(compare_command.compare, compare_command.EXAMPLE)
_add(benchmark_command.benchmark, benchmark_command.EXAMPLE)
_add(summary_command.summary, summary_command.EXAMPLE)
_add(counts_command.counts, counts_command.EXAMPLE)
_add(plot_command.plot, plot_command.EXAMPLE)
_add(report_command.report, report_command.EXAMPLE)
_add(explain_command.explain, explain_command.EXAMPLE)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fastmetrics {fastmetrics.__version__}")
        raise typer.Exit


@app.callback(epilog=_epilog(evaluate_command.EXAMPLE))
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
