"""The gate in the guide to comparing models, as it is written there."""

import doctest
import shlex
import shutil
from pathlib import Path

from typer.testing import CliRunner

from fastmetrics.cli.app import app

DOCS = Path(__file__).parents[2] / "docs"


def test_the_gate_passes_the_better_model_and_stops_the_worse(tmp_path, monkeypatch):
    shutil.copytree(DOCS / "examples", tmp_path / "docs" / "examples")
    monkeypatch.chdir(tmp_path)
    section = (DOCS / "guide-comparing-models.md").read_text("utf-8").split("## A gate in a build")[1]
    examples = doctest.DocTestParser().get_examples(section.replace("```", ""))
    exec("".join(example.source for example in examples), {})
    lines = [line.partition(" > ")[0] for line in section.splitlines() if line.startswith("fastmetrics ")]
    floors, against_old = (shlex.split(line)[1:] for line in lines)
    swapped = [{"old.csv": "new.csv", "new.csv": "old.csv"}.get(word, word) for word in against_old]
    assert [CliRunner().invoke(app, command).exit_code for command in (floors, against_old, swapped)] == [0, 0, 1]
