"""`--indeterminate`, `--missing`, `--unit`, `--levels` by score and `--derive-on`, against a sheet cleaned by hand."""

import json

import docx
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score, roc_curve
from typer.testing import CliRunner

from fastmetrics.cli import plot_command
from fastmetrics.cli.app import app

RNG = np.random.default_rng(1)
ILL = RNG.random(199) < 0.45
RANKS = np.digitize(RNG.normal(1.3 * ILL), [0, 0.7, 1.4])
IS_UNCLEAR = np.arange(199) % 13 == 0
IS_SPOILT = np.arange(199) % 23 == 1
CRP = np.exp(RNG.normal(3 + ILL)).round(1)
SHEET = pd.DataFrame(
    {
        "y": ILL.astype(int),
        "crp": CRP,
        "spoilt": np.where(IS_SPOILT, np.where(ILL, " Haemolysed", "-999"), CRP.astype(str)),
        "rapid": np.where(IS_UNCLEAR, "Equivocal", np.where(RANKS > 1, "pos", "neg")),
        "CT": np.array(["none", "low", "mid", "high"])[RANKS],
        "MRI": np.array(["high", "mid", "low", "none"])[RANKS],
        "grade": RANKS + 1,
        "patient": np.arange(199) * 70 // 199,
        "cohort": np.where(np.arange(199) < 120, "Training", "Validation"),
        "people": RNG.integers(1, 4, 199),
    }
)
RAPID = "--score rapid --test-positive pos --indeterminate equivocal"


@pytest.fixture(params=["csv", "xlsx", "parquet"])
def run(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = f"sheet.{request.param}"
    {"csv": SHEET.to_csv, "xlsx": SHEET.to_excel, "parquet": SHEET.to_parquet}[request.param](name, index=False)

    def result_of(command, code=0):
        result = CliRunner().invoke(app, [*command.split(), name, "--label", "y"], catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        return json.loads(result.stdout) if "--json" in command else result.output

    return result_of


@pytest.mark.parametrize("weighing", ["", "--frequency people", "--weight people"])
def test_indeterminate_results_are_left_out_counted_and_given_their_worst_case(run, weighing):
    rapid, crp = run(f"summary {RAPID} --score crp {weighing} --json")
    weights = SHEET["people"].to_numpy() if weighing else np.ones(199)
    found, cleared = (
        weights[(SHEET["rapid"] == result) & (ill == ILL)].sum() for result, ill in (("pos", 1), ("neg", 0))
    )
    assert (rapid["n_pos_indeterminate"], rapid["n_neg_indeterminate"]) == (
        weights[IS_UNCLEAR & ILL].sum(),
        weights[IS_UNCLEAR & ~ILL].sum(),
    )
    assert rapid["sensitivity"] == approx(found / weights[ILL & ~IS_UNCLEAR].sum())
    assert (rapid["sensitivity_worst"], rapid["specificity_worst"]) == approx(
        (found / weights[ILL].sum(), cleared / weights[~ILL].sum())
    )
    assert (rapid["n_omitted"], crp["n_pos"], crp["n_pos_indeterminate"]) == (0, weights[ILL].sum(), 0)


@pytest.mark.parametrize("more", ["", "--memory-limit 10MB", "--max-bins 10"])
def test_other_commands_leave_them_out_without_a_flag(run, more):
    assert run(f"evaluate {RAPID} {more} --json")["roc_auc"] == approx(
        roc_auc_score(ILL[~IS_UNCLEAR], RANKS[~IS_UNCLEAR] > 1)
    )
    assert f"{(IS_UNCLEAR & ILL).sum()} with the condition and {(IS_UNCLEAR & ~ILL).sum()} without" in run(
        f"evaluate {RAPID} {more}"
    )


def test_a_report_counts_them_and_still_refuses_a_gap(run, tmp_path):
    run(f"report {RAPID} --score crp -o r.html")
    assert 'data-name="indeterminate"' in (tmp_path / "r.html").read_text("utf-8")
    error = run(f"report {RAPID} --score spoilt --missing haemolysed,-999 -o r.html", code=2)
    assert f"{IS_SPOILT.sum()} rows have a missing value" in error


def test_an_indeterminate_number_needs_its_score(run):
    assert "--indeterminate grade=3" in run("summary --score grade --score crp --indeterminate 3", code=2)
    grade, crp = run("summary --score grade --score crp --indeterminate grade=3 --json")
    assert (grade["n_pos_indeterminate"], crp["n_pos_indeterminate"]) == ((ILL & (RANKS == 2)).sum(), 0)


def test_more_words_and_codes_for_a_missing_value(run):
    assert "goes in --missing" in run("summary --score spoilt", code=2)
    (row,) = run("summary --score spoilt --missing haemolysed --missing -999,7 --cluster patient --json")
    assert (row["n_omitted"], row["n_clusters"]) == (IS_SPOILT.sum(), 70)  # patient 7 is no code
    assert row["roc_auc"] == approx(roc_auc_score(ILL[~IS_SPOILT], CRP[~IS_SPOILT]))
    assert "in both --missing and --test-positive" in run(f"summary {RAPID} --missing POS", code=2)


def test_each_score_may_have_its_own_grades(run):
    levels = "--levels ct=none,low,mid,high --levels MRI＝high，mid，low，none"
    assert [row["roc_auc"] for row in run(f"summary --score CT --score MRI {levels} --json")] == approx(
        [roc_auc_score(ILL, RANKS)] * 2
    )
    assert "is not among the grades" in run(
        "summary --score CT --score crp --levels crp=a,b --levels none,low,mid,high", code=2
    )


@pytest.mark.parametrize(
    "command", ["summary --score crp", "compare --score crp --score grade", "evaluate --score crp --ci"]
)
def test_word_has_both_counts(run, command):
    run(f"{command} --cluster patient --unit lesions -o t.docx")
    assert "199 lesions from 70 clusters (patient)" in " ".join(
        each.text for each in docx.Document("t.docx").paragraphs
    )


@pytest.mark.parametrize(("typed", "meant"), [("1,800", 1800), ("２０，５", 20.5), ("5000%", 50), ("1 200.5", 1200.5)])
def test_a_threshold_is_read_as_a_cell_is(run, typed, meant, tmp_path):
    (sheet,) = tmp_path.glob("sheet.*")
    result = CliRunner().invoke(
        app, ["evaluate", str(sheet), "--label", "y", "--score", "crp", "--threshold", typed, "--json"]
    )
    assert json.loads(result.stdout)["threshold"] == meant


def test_beside_decimal_commas_a_comma_is_one(tmp_path):
    SHEET.to_csv(tmp_path / "s.csv", sep=";", decimal=",", index=False)
    result = CliRunner().invoke(app, f"evaluate {tmp_path / 's.csv'} --label y --score crp --threshold 1,800 --json")
    assert json.loads(result.stdout)["threshold"] == 1.8


def test_a_plot_marks_the_training_cutoff_in_both_cohorts(run, monkeypatch):
    drawn = []
    monkeypatch.setattr(plot_command, "encoded", lambda ax, page: (drawn.extend(ax.texts) or b"", ""))
    run("plot roc --score crp --by cohort --derive-on training -o a.svg")
    fpr, tpr, thresholds = roc_curve(ILL[:120], CRP[:120])
    cutoff = thresholds[(tpr - fpr).argmax()]
    called = CRP[120:] >= cutoff
    assert [label.get_text() for label in drawn] == [f"Cut-off ≥ {cutoff:g}"] * 2
    assert drawn[1].xy == approx((called[~ILL[120:]].mean(), called[ILL[120:]].mean()))


def test_a_combinations_worst_case_keeps_what_its_other_marker_decides(run):
    _, _, series, parallel = run(
        f"summary {RAPID} --score crp --threshold pos --threshold 30 --combine series,parallel --json"
    )
    rapid, crp = np.where(IS_UNCLEAR, ~ILL, RANKS > 1), CRP >= 30
    for row, called in ((series, rapid & crp), (parallel, rapid | crp)):
        assert (row["sensitivity_worst"], row["specificity_worst"]) == approx(
            (called[ILL].mean(), 1 - called[~ILL].mean())
        )
        assert row["n_pos"] + row["n_pos_indeterminate"] == ILL.sum()


def test_a_code_for_a_missing_value_may_be_one_scores_and_is_never_a_groups(run):
    grade, people = run("summary --score grade --score people --missing grade=2 --json")
    assert (grade["n_omitted"], people["n_omitted"]) == ((RANKS == 1).sum(), 0)
    assert [row["group"] for row in run("summary --score crp --missing 3 --by people --json")] == [1, 2, 3]
    assert "names 'gade' before its =" in run("summary --score grade --missing gade=2", code=2)


def test_word_says_who_was_left_out_as_indeterminate(run):
    run(f"compare {RAPID} --score crp -o t.docx")
    notes = " ".join(each.text for each in docx.Document("t.docx").paragraphs)
    assert f"{(~IS_UNCLEAR).sum()} people: {(ILL & ~IS_UNCLEAR).sum()} with" in notes
    assert f"'rapid' are left out: {(ILL & IS_UNCLEAR).sum()} with" in notes


def test_a_group_of_indeterminate_results_alone_is_named(run, tmp_path):
    options = f"{RAPID} --score crp --threshold pos --threshold 30 --by rapid"
    assert f"All {IS_UNCLEAR.sum()} results of 'rapid (Equivocal)' are indeterminate." in run(f"summary {options}")
    run(f"report {options} -o r.html")
    assert f"All {IS_UNCLEAR.sum()} results of" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize("kind", ["groups", "comparison"])
def test_a_plots_intervals_are_the_tables_in_both_cohorts(run, monkeypatch, kind):
    drawn = []
    monkeypatch.setattr(
        plot_command, "encoded", lambda ax, page: (drawn.extend(ax.collections[0].get_segments()) or b"", "")
    )
    options = "--score crp --by cohort --derive-on training"
    run(f"plot {kind} {options} --metric sensitivity -o a.svg")
    expected = [[row["sensitivity_low"], row["sensitivity_high"]] for row in run(f"summary {options} --json")]
    assert np.array(drawn)[:, :, 0] == approx(np.array(expected))
