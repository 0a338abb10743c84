"""The notes on standard error: each fact once, and none that steers the terminal."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from fastmetrics.cli.app import app

RNG = np.random.default_rng(0)
Y = np.arange(90) < 24
NOISE = RNG.normal(size=(3, 90))
STUDY = pd.DataFrame(
    {
        "y": pd.Series(Y, dtype="Int64").mask(np.arange(90) == 3),
        "a": NOISE[0] + Y,
        "gappy": pd.Series(NOISE[1] + Y).mask(np.arange(90) % 10 == 0),
        "sharp": np.where(np.arange(90) == 50, 9, NOISE[2] + 10 * Y),
        "site": np.where(np.arange(90) % 30 == 1, None, np.arange(90) % 2),
    }
)
SCORES = "--score a --score gappy --score sharp"


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    STUDY.to_csv("study.csv", index=False)

    def lines_of(command, file="study.csv"):
        result = CliRunner().invoke(app, [*command.split(), file, "--label", "y"], catch_exceptions=False)
        return [line for line in result.stderr.splitlines() if not line.startswith(("Wrote", "Failed"))]

    return lines_of


@pytest.mark.parametrize(
    ("command", "facts"),
    [
        (f"summary {SCORES}", ["For 'sharp'"]),
        (f"summary {SCORES} --json", ["For 'sharp'", "89 for 'a', 'sharp' (1 omitted); 80 for 'gappy'"]),
        (f"summary {SCORES} --lang zh --json", ["可能过窄", "'a', 'sharp' 89 例（剔除 1 例）；'gappy' 80 例"]),
        (f"report {SCORES} --drop-missing -o r.html", ["For 'sharp'", "80 for 'gappy'"]),
        (f"plot roc {SCORES} --mark -o a.svg", ["Youden's", "For 'sharp'", "80 for 'gappy'"]),
        (f"plot groups {SCORES} --by site -o a.svg", ["3 rows with a missing --by", "80 for 'gappy'"]),
        ("compare --score a --score gappy --drop-missing --fail-if-worse 0.1", ["10 rows with a missing value"]),
        ("evaluate --score a --drop-missing --ci --by site", ["3 rows with a missing --by", "1 row with a missing"]),
        ("evaluate --score a --drop-missing --threshold 99", ["outside", "ppv, mcc, lift are undefined", "1 row"]),
        (f"summary {SCORES} --direction lower --threshold 0.5", ["For 'sharp'", "Hint: the AUC of 'a'"]),
    ],
)
def test_each_fact_has_one_note(notes, command, facts):
    found = notes(command)
    assert len(found) == len(facts), found
    for fact in facts:
        assert sum(fact in note for note in found) == 1, (fact, found)


def test_a_name_cannot_steer_the_terminal(notes, tmp_path):
    name = "\x1b[2J\u202e"
    (tmp_path / f"{name}.csv").write_text(f"y,a,{name}\n", encoding="utf-8")
    for command in ("evaluate --score a", "summary --score absent"):
        text = "\n".join(notes(command, file=f"{name}.csv"))
        assert "\\x1b[2J\\u202e" in text and not {"\x1b", "\u202e"} & set(text)
