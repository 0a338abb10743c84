"""The commands."""

import json
import math
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import fastmetrics as fm

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, no_args_is_help=True)


@app.callback()
def overview() -> None:
    """Judge a binary classifier or a diagnostic test from a file of outcomes and scores."""


def strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else json.dumps(value)
    return value


@app.command()
def evaluate(
    file: Path,
    label: Annotated[str, typer.Option(help="The column of outcomes.")],
    score: Annotated[str, typer.Option(help="The column of scores.")],
    threshold: float = 0.5,
    positive: str | None = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    """Show the confusion matrix, the metrics and the best cut-points."""
    from pyarrow import ArrowException, csv, parquet

    try:
        table = parquet.read_table(file) if file.suffix == ".parquet" else csv.read_csv(file)
        if positive is not None and label in table.column_names:
            table = table.set_column(table.column_names.index(label), label, table[label].cast("string"))
        result = fm.evaluate(label, score, threshold, data=table, pos_label=positive)
    except (fm.InputError, OSError, ArrowException) as error:
        print(error, file=sys.stderr)
        raise typer.Exit(2) from None
    print(json.dumps(strict(result.to_dict()), indent=2) if as_json else result)


def main() -> None:
    app(prog_name="fastmetrics")
