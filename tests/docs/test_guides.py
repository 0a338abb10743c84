"""What the guides claim beyond their printed output."""

import json
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from tests.docs.pages import TEXTS, blocks_of, commands_of, python_of, run

STUDY = TEXTS["docs/guides/diagnostic-study.md"]


def test_the_gate_passes_the_better_model_and_stops_the_worse(in_a_clone):
    guide = TEXTS["docs/guides/comparing.md"].split("## A yes/no model")[0]
    exec("".join(example.source for example in python_of(guide).examples), {})
    floors, against_old = (arguments for arguments, _ in commands_of(guide))
    swapped = [{"old.csv": "new.csv", "new.csv": "old.csv"}.get(word, word) for word in against_old]
    assert [run(command).exit_code for command in (floors, against_old, swapped)] == [0, 0, 1]


def test_the_study_shows_lines_of_its_sheet(in_a_clone):
    (shown,) = blocks_of(STUDY, "text")
    assert set(shown.splitlines()) <= set(Path("docs/examples/two_cohorts.csv").read_text("utf-8").splitlines())


def test_the_table_is_that_of_the_cleaned_sheet(in_a_clone):
    sheet = pd.read_csv("docs/examples/two_cohorts.csv", skiprows=1, na_values="haemolysed")
    sheet["PCT"] = sheet["PCT"].replace("<0.5", "0").astype(float)
    sheet["Imaging"] = sheet["Imaging"].map({"none": 0, "mild": 1, "moderate": 2, "severe": 3})
    sheet["Rapid test"] = sheet["Rapid test"].map({"non-reactive": 0, "reactive": 1})
    sheet["ill"] = sheet["Diagnosis"] == "sepsis"
    (summary,) = (arguments for arguments, _ in commands_of(STUDY) if arguments[0] == "summary")
    rows = json.loads(run([*summary, "--json"]).stdout)
    assert [row["score"] for row in rows] == ["PCT", "CRP", "Imaging", "Rapid test"] * 2
    for row in rows:
        cohorts = dict(list(sheet.dropna(subset=row["score"]).groupby("Cohort")))
        fpr, tpr, thresholds = roc_curve(cohorts["training"]["ill"], cohorts["training"][row["score"]])
        ill, scores = cohorts[row["group"]]["ill"], cohorts[row["group"]][row["score"]]
        called = scores >= thresholds[(tpr - fpr).argmax()]
        assert (row["n_pos"], row["n_neg"]) == (ill.sum(), (~ill).sum())
        assert row["roc_auc"] == pytest.approx(roc_auc_score(ill, scores))
        assert (row["sensitivity"], row["specificity"]) == pytest.approx((called[ill].mean(), 1 - called[~ill].mean()))
