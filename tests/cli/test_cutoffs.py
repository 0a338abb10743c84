"""Where each command cuts the scores: by default, for logits, and beside limits such as <0.5."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit
from sklearn import metrics as sk
from typer.testing import CliRunner

from fastmetrics.cli import plot_command
from fastmetrics.cli.app import app
from tests.present.report.test_page import rows_of

RNG = np.random.default_rng(0)
Y = np.arange(120) % 3 == 0
LOGITS = np.round(RNG.normal(size=120) * 1.5 + 2 * Y - 1, 3)
MARKER = np.round(np.exp(RNG.normal(size=120) + Y), 2)
STUDY = pd.DataFrame(
    {
        "y": Y.astype(int),
        "logit": LOGITS,
        "other_logit": LOGITS + np.round(RNG.normal(size=120), 3),
        "risk": expit(LOGITS),
        "marker": MARKER,
        "troponin": np.round(np.exp(RNG.normal(size=120) * 0.8 + 2.4 * Y - 4.2), 3),
        "limited": pd.Series(MARKER, dtype=object).mask(MARKER < 0.5, "<0.5").mask(MARKER > 6, ">6"),
        "grade": np.array(["1", "2", "3"])[np.digitize(MARKER, [1, 3])],
        "site": np.arange(120) % 2,
    }
)
ROUTES = [(), ("--memory-limit", "1KB"), ("--max-bins", "4096")]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    STUDY.to_csv("study.csv", index=False)

    def result_of(command, *more, code=0):
        result = CliRunner().invoke(app, [*command.split(), "study.csv", "--label", "y", *more], catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        return result

    return result_of


def youdens(scores):
    fpr, tpr, thresholds = sk.roc_curve(Y, scores, drop_intermediate=False)
    return thresholds[np.argmax(np.round(tpr - fpr, 12))]


def reported(tmp_path, table):
    return rows_of((tmp_path / "r.html").read_text(encoding="utf-8"), table)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("score", ["marker", "logit", "grade --levels 1,2,3"])
def test_other_scores_than_probabilities_get_no_table(run, score, route):
    result = run(f"evaluate --json --score {score}", *route)
    found = json.loads(result.stdout)
    assert [found[key] for key in ("threshold", "tp", "sensitivity")] == [None] * 3 and not result.stderr
    assert found["roc_auc"] == approx(sk.roc_auc_score(Y, STUDY[score.split()[0]].astype(float)))
    assert "actual positive" not in run(f"evaluate --score {score}", *route).stdout
    for asked in ("--metric f1", "--require sensitivity>=0.99", "--prevalence 0.1"):
        assert "--threshold" in run(f"evaluate --score {score} {asked}", *route, code=2).stderr


def test_intervals_and_groups_without_a_threshold_are_of_the_areas(run):
    found = json.loads(run("evaluate --score marker --ci --by site --metric f1@best --json").stdout)
    assert set(found["intervals"]) == {"roc_auc", "average_precision", "f1@best"}
    assert "sensitivity" not in found["groups"][0] and "roc_auc_low" in found["groups"][0]
    assert found["best_youden"]["threshold"] == youdens(MARKER)


@pytest.mark.parametrize("command", ["compare", "plot comparison -o a.svg", "plot groups --by site -o a.svg"])
def test_a_metric_that_needs_a_threshold_names_the_score_without_one(run, command):
    refusal = run(f"{command} --score risk --score marker --metric f1", code=2).stderr
    assert "'marker'" in refusal and "--threshold" in refusal and "--from-logits" in refusal
    run(f"{command} --score risk --score troponin --metric f1")


def test_a_threshold_that_the_metric_would_ignore_is_refused(run):
    assert "no effect" in run("compare --score risk --score marker --threshold 0.3", code=2).stderr


@pytest.mark.parametrize("route", ROUTES)
def test_logits_are_cut_at_a_probability(run, route):
    found = json.loads(run("evaluate --score logit --from-logits --metric log_loss --json", *route).stdout)
    assert found["sensitivity"] == approx(sk.recall_score(Y, LOGITS >= 0))
    assert found["log_loss"] == approx(sk.log_loss(Y, expit(LOGITS)))
    assert found["best_youden"]["threshold"] == approx(expit(youdens(LOGITS)))
    gate = "evaluate --score logit --from-logits --threshold 0.2 --require sensitivity>0.5 --json"
    assert json.loads(run(gate, *route).stdout)["gate"]["checks"][0]["value"] == approx(
        (expit(LOGITS[Y]) >= 0.2).mean()
    )


@pytest.mark.parametrize("command", ["evaluate", "summary"])
def test_predicted_labels_are_cut_at_the_positive_one(run, command):
    pd.DataFrame({"y": 2 - Y, "predicted": 2 - (LOGITS >= 0)}).to_csv("study.csv", index=False)
    found = json.loads(run(f"{command} --positive 1 --score predicted --json").stdout)
    row = found[0] if command == "summary" else found
    assert (row["sensitivity"], row["ppv"]) == approx(
        (sk.recall_score(Y, LOGITS >= 0), sk.precision_score(Y, LOGITS >= 0))
    )


def test_logits_in_compare_and_table(run):
    found = json.loads(run("compare --score logit --score other_logit --from-logits --metric f1 --json").stdout)
    for row in found["models"]:
        assert row["estimate"] == approx(sk.f1_score(Y, STUDY[row["model"]] >= 0))
    table = pd.read_csv(io.BytesIO(run("table --score logit --from-logits --step 0.25").stdout_bytes))
    every = pd.read_csv(io.BytesIO(run("table --score logit --from-logits").stdout_bytes))
    assert every["threshold"].tolist() == approx(expit(np.unique(LOGITS)[::-1]))
    assert table["tp"].tolist() == [(expit(LOGITS[Y]) >= level).sum() for level in (0, 0.25, 0.5, 0.75, 1)]


@pytest.mark.parametrize("options", ["", "--risk", "--risk --threshold 0.2 --by site"])
@pytest.mark.long(keep=1)
def test_the_report_of_logits_is_that_of_their_probabilities(run, tmp_path, options):
    def figures(score):
        run(f"report -o r.html --score {score} {options}")
        tables = ["summary", "metrics", "thresholds", *(["calibration"] if options else [])]
        return [row[table in ("summary", "calibration") :] for table in tables for row in reported(tmp_path, table)]

    assert figures("logit --from-logits") == figures("risk")


@pytest.mark.parametrize(
    "kind", ["roc --mark", "thresholds --mark", "distributions --mark", "calibration", "confusion"]
)
def test_the_plot_of_logits_is_that_of_their_probabilities(run, monkeypatch, kind):
    drawn = []

    def encoded(ax, page):
        drawn.append(np.concatenate([[*ax.get_xlim()], *(line.get_xydata().ravel() for line in ax.lines)]))
        return b"", ""

    monkeypatch.setattr(plot_command, "encoded", encoded)
    run(f"plot {kind} -o a.svg --score logit --from-logits")
    run(f"plot {kind} -o a.svg --score risk")
    assert drawn[0] == approx(drawn[1], nan_ok=True)


def test_summary_and_report_cut_at_youdens_best_unless_the_scores_are_risks(run, tmp_path):
    best = youdens(STUDY["troponin"])
    assert best < 0.1 and STUDY["troponin"].max() > 0.5
    assert json.loads(run("summary --score troponin --json").stdout)[0]["threshold"] == best
    for options, cutoff in [("", best), ("--risk", 0.5), ("--risk --threshold youden", best)]:
        run(f"report --score troponin -o r.html {options}")
        (row,) = reported(tmp_path, "summary")
        assert row[4].startswith(f"≥ {cutoff} ")
        assert row[5].startswith(f"{(STUDY['troponin'][Y] >= cutoff).mean():.3f}")


@pytest.mark.parametrize("threshold", ["0.25", "7"])
@pytest.mark.parametrize(
    "command",
    [
        "evaluate --threshold {}",
        "evaluate --metric f1@threshold={}",
        "evaluate --require recall@threshold={}>0.1",
        "compare --score marker --metric f1 --threshold {}",
        "summary --threshold {}",
        "plot roc -o a.svg --threshold {}",
        "report -o r.html --threshold {}",
    ],
)
def test_a_threshold_beyond_a_limit_is_refused(run, command, threshold):
    assert "beyond the limit" in run(command.format(threshold), "--score", "limited", code=2).stderr


def test_a_table_leaves_out_the_steps_beyond_a_limit(run):
    table = pd.read_csv(io.BytesIO(run("table --score limited --step 0.25").stdout_bytes))
    assert (table["threshold"].min(), table["threshold"].max()) == (0.5, 6)
    assert table["tp"].tolist() == [(MARKER[Y] >= level).sum() for level in table["threshold"]]


@pytest.mark.parametrize("kind", ["roc --mark", "confusion", "distributions --threshold 2"])
def test_grades_that_look_like_numbers_are_marked(run, tmp_path, kind):
    run(f"plot {kind} --score grade --levels 1,2,3 -o a.svg")
    assert "Cut-off ≥ 2" in (tmp_path / "a.svg").read_text(encoding="utf-8")
