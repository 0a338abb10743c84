"""The table in the guide to a diagnostic study, against scikit-learn on a sheet that is cleaned by hand."""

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


def summary(*more):
    command = re.search(r"^fastmetrics (summary .*) -o ", GUIDE.replace("\\\n", ""), re.MULTILINE)[1]
    return CliRunner().invoke(app, [*shlex.split(command), *more]).stdout


def test_the_guide_shows_what_the_command_prints(monkeypatch):
    monkeypatch.chdir(ROOT)
    shown = re.search(r"and begins:\n\n```text\n(.*?)```", GUIDE, re.DOTALL)[1].split()
    assert summary().split()[: len(shown)] == shown


def test_the_table_is_that_of_the_cleaned_sheet(monkeypatch):
    monkeypatch.chdir(ROOT)
    sheet = pd.read_csv("docs/examples/lab_sheet.csv", skiprows=1)
    sheet["PCT"] = sheet["PCT"].replace("<0.5", "0").astype(float)
    sheet["Imaging"] = sheet["Imaging"].map({"none": 0, "mild": 1, "moderate": 2, "severe": 3})
    sheet["Rapid test"] = (sheet["Rapid test"] == "reactive").astype(int)
    rows = json.loads(summary("--json"))
    assert [row["score"] for row in rows] == ["PCT", "CRP", "Imaging", "Rapid test"]
    for row in rows:
        complete = sheet.dropna(subset=row["score"])
        has_sepsis = complete["Diagnosis"] == "sepsis"
        fpr, tpr, _ = roc_curve(has_sepsis, complete[row["score"]])
        best = (tpr - fpr).argmax()
        assert row["n_pos"] + row["n_neg"] == len(complete)
        assert row["roc_auc"] == pytest.approx(roc_auc_score(has_sepsis, complete[row["score"]]))
        assert (row["sensitivity"], row["specificity"]) == pytest.approx((tpr[best], 1 - fpr[best]))
