"""The guide to a diagnostic study: what it shows, and its table against scikit-learn on a sheet cleaned by hand."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score, roc_curve
from typer.testing import CliRunner

from fastmetrics.cli.app import app

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs" / "guide-diagnostic-study.md").read_text("utf-8")
SENTENCE, SHEET, TABLE = re.findall(r"```text\n(.*?)```", GUIDE, re.DOTALL)


def printed(name, *more):
    command = re.search(rf"^fastmetrics ({name} .*?)( -o .*)?$", GUIDE.replace("\\\n", ""), re.MULTILINE)[1]
    return CliRunner().invoke(app, [*shlex.split(command), *more]).stdout


def test_the_guide_shows_what_the_commands_print(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert TABLE in printed("summary")
    assert " ".join(SENTENCE.split()) in printed("sample-size")
    assert set(SHEET.splitlines()) <= set(Path("docs/examples/two_cohorts.csv").read_text("utf-8").splitlines())


def test_the_table_is_that_of_the_cleaned_sheet(monkeypatch):
    monkeypatch.chdir(ROOT)
    sheet = pd.read_csv("docs/examples/two_cohorts.csv", skiprows=1, na_values="haemolysed")
    sheet["PCT"] = sheet["PCT"].replace("<0.5", "0").astype(float)
    sheet["Imaging"] = sheet["Imaging"].map({"none": 0, "mild": 1, "moderate": 2, "severe": 3})
    sheet["Rapid test"] = sheet["Rapid test"].map({"non-reactive": 0, "reactive": 1})
    sheet["ill"] = sheet["Diagnosis"] == "sepsis"
    rows = json.loads(printed("summary", "--json"))
    assert [row["score"] for row in rows] == ["PCT", "CRP", "Imaging", "Rapid test"] * 2
    for row in rows:
        cohorts = dict(list(sheet.dropna(subset=row["score"]).groupby("Cohort")))
        fpr, tpr, thresholds = roc_curve(cohorts["training"]["ill"], cohorts["training"][row["score"]])
        ill, scores = cohorts[row["group"]]["ill"], cohorts[row["group"]][row["score"]]
        called = scores >= thresholds[(tpr - fpr).argmax()]
        assert (row["n_pos"], row["n_neg"]) == (ill.sum(), (~ill).sum())
        assert row["roc_auc"] == pytest.approx(roc_auc_score(ill, scores))
        assert (row["sensitivity"], row["specificity"]) == pytest.approx((called[ill].mean(), 1 - called[~ill].mean()))
