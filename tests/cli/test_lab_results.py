"""Limits, grades and qualitative results, from files and through the commands."""

import json

import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import fastmetrics as fm
from fastmetrics.cli.app import app
from fastmetrics.cli.study import Study

STATUS = ["ill", "well", "ill", "well", "ill", "well", "well", "ill"]
IS_ILL = [status == "ill" for status in STATUS]
RANKS = [3, 0, 2, 2, 0, 1, 0, 3]
AUC = roc_auc_score(IS_ILL, RANKS)
GRADES = ["none", "low", "medium", "high"]


def spelled(grades):
    return [grades[rank] for rank in RANKS]


@pytest.fixture
def sheet(tmp_path):
    def save(suffix=".csv", **scores):
        frame = pd.DataFrame({"status": STATUS, **scores})
        path = tmp_path / f"study{suffix}"
        writers = {".csv": frame.to_csv, ".parquet": frame.to_parquet, ".xlsx": frame.to_excel}
        writers[suffix](path, index=False)
        return path

    return save


def run(command, path, *options):
    arguments = [command, str(path), "--label", "status", "--positive", "ill", "--score", "a", *options]
    return CliRunner().invoke(app, arguments)


def values(command, path, *options):
    result = run(command, path, *options, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def refusal(command, path, *options):
    result = run(command, path, *options)
    assert result.exit_code == 2, result.output
    return result.stderr


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    "results",
    [
        ["<0.5", "0.5", "1000", ">1000"],
        ["＜０.５", "0.5", "9", "＞ 1000"],
        ["≤0,5", "0,7", "9,5", "≥ 10"],
        ["<= 5%", "5%", "90 %", ">=95%"],
    ],
)
def test_limits_rank_beyond_the_measured_values(sheet, results, suffix):
    result = run("evaluate", sheet(suffix, a=spelled(results)), "--json")
    found = json.loads(result.stdout)
    assert found["roc_auc"] == approx(AUC)
    assert found["best_youden"]["threshold"].startswith(">")
    assert "3 values lie below" in result.stderr and "2 values lie above" in result.stderr


def test_limits_across_batches(tmp_path):
    parts = {"1": (["ill", "well"], [0.5, 0.7]), "2": (["well", "ill", "well"], ["<0.5", "0.9", "<0.5"])}
    for name, (status, scores) in parts.items():
        pd.DataFrame({"status": status, "a": scores}).to_parquet(tmp_path / f"{name}.parquet")
    assert values("evaluate", tmp_path)["roc_auc"] == approx(5 / 6)
    assert "row 1 of" in refusal("evaluate", tmp_path, "--max-bins", "16")


def test_an_unknown_order_names_the_lines(sheet):
    path = sheet(a=["", "<0.5", 2, 0.3, 4, 0.2, 1, 5])
    assert "line 5 (0.3), line 7 (0.2)" in refusal("evaluate", path, "--drop-missing")


@pytest.mark.parametrize("streaming", [(), ("--memory-limit", "64MB")])
@pytest.mark.parametrize("grades", [GRADES, ["-", "±", "+", "++"], ["0", "1+", "2+", "3+"], ["4", "3", "2", "1"]])
def test_grades(sheet, grades, streaming):
    path = sheet(a=[f" {grade.upper()}" for grade in spelled(grades)])
    found = values("evaluate", path, "--levels", "，".join(grades), "--threshold", grades[2], *streaming)
    assert found["roc_auc"] == approx(AUC)
    assert (found["threshold"], found["tp"], found["fp"]) == (grades[2], 3, 1)
    assert found["best_youden"]["threshold"] in grades


def test_grades_are_printed(sheet):
    path = sheet(a=spelled(GRADES))
    assert "score >= low" in run("evaluate", path, "--levels", ",".join(GRADES), "--threshold", "low").stdout
    rows = run("table", path, "--levels", ",".join(GRADES)).stdout.splitlines()
    assert [row.split(",")[0].strip('"') for row in rows[-4:]] == GRADES[::-1]


def test_mistakes_with_grades(sheet):
    path = sheet(a=spelled(GRADES))
    assert "--levels" in refusal("evaluate", path)
    assert "line 3, column 'a': 'none'" in refusal("evaluate", path, "--levels", "low,medium,high")
    assert "holds grades" in refusal("evaluate", path, "--levels", ",".join(GRADES), "--threshold", "2")
    assert "each once" in refusal("evaluate", path, "--levels", "low,LOW")
    assert "suits none" in refusal("evaluate", sheet(a=RANKS), "--levels", "low,high")


def test_levels_leave_numbers_alone(sheet):
    path = sheet(a=spelled(["-", "±", "+", "++"]), b=[*RANKS[:-1], "-"])
    result = run("compare", path, "--score", "b", "--levels", "-,±,+,++", "--drop-missing", "--json")
    estimates = [row["estimate"] for row in json.loads(result.stdout)["models"]]
    assert estimates == approx([roc_auc_score(IS_ILL[:-1], RANKS[:-1])] * 2)
    assert "7 rows that they have in common" in result.stderr


def test_ordered_categories_and_keywords(sheet):
    path = sheet(".parquet", a=pd.Categorical(spelled(GRADES), GRADES, ordered=True))
    assert values("evaluate", path, "--threshold", "high")["tp"] == 2
    path = sheet(a=spelled(GRADES))
    assert fm.evaluate_file(path, "status", "a", pos_label="ill", levels=GRADES).roc_auc == approx(AUC)
    for limit in (None, "64MB"):
        options = {"pos_label": "ill", "levels": GRADES, "memory_limit": limit}
        assert fm.evaluate_file(path, "status", "a", threshold="high", **options).confusion.tp == 2
    with pytest.raises(fm.InputError, match="several results that are not positive.*test_negative"):
        fm.evaluate_file(path, "status", "a", pos_label="ill", test_positive="high")


def test_two_qualitative_tests(sheet):
    path = sheet(a=spelled(["-", "-", "+", "++"]), b=spelled(["well", "Well", "well", "ILL"]))
    found = values("compare", path, "--score", "b", "--test-positive", "+,++")
    for metric, expected in {"sensitivity": {"a": 0.75, "b": 0.5}, "specificity": {"a": 0.75, "b": 1}}.items():
        assert {row["model"]: row["estimate"] for row in found[metric]["models"]} == expected
        (pair,) = found[metric]["pairs"]
        assert sorted([pair["only_first"], pair["only_second"]]) == [0, 1]
    assert found["thresholds"] == {"a": "+,++", "b": "ill"}
    assert "--test-positive is 'reactive'" in refusal(
        "evaluate", sheet(a=spelled(GRADES)), "--test-positive", "reactive"
    )


STREAMING = pytest.mark.parametrize("streaming", [(), ("--memory-limit", "64MB"), ("--max-bins", "16")])


@STREAMING
def test_lists_of_results_grow(sheet, streaming):
    path = sheet(a=spelled(["neg", "trace", "weak", "pos"]))
    lists = "--test-positive", "pos", "--test-positive", "weak,POS", "--test-negative", "neg", "--test-negative=trace"
    found = values("evaluate", path, *lists, *streaming)
    assert [found[cell] for cell in ("tp", "fp", "fn", "tn")] == [3, 1, 1, 3]
    levels = "--levels", "neg,trace", "--levels", "weak,pos", "--levels", "weak,pos"
    assert values("evaluate", path, *levels, *streaming)["roc_auc"] == approx(AUC)


@STREAMING
@pytest.mark.parametrize(("negative", "slip", "positive"), [("neg", "pso", "pos"), ("neg", "pending", "pos"), "091"])
def test_a_result_is_not_negative_for_being_unlisted(sheet, streaming, negative, slip, positive):
    path = sheet(a=spelled([negative, slip, positive, positive]))
    for listed in ((), ("--test-negative", negative)):
        message = refusal("evaluate", path, "--test-positive", positive, *listed, *streaming)
        assert f"line 7, column 'a': '{slip}'" in message and "--test-negative" in message


def test_the_negative_results_alone_leave_one_positive(sheet):
    path = sheet(a=spelled(["neg", "trace", "pos", "pos"]))
    assert values("evaluate", path, "--test-negative", "neg,trace")["tp"] == 3
    assert "not negative ('pos', 'trace')" in refusal("evaluate", path, "--test-negative", "neg")
    assert "in both" in refusal("evaluate", path, "--test-negative", "neg,pos", "--test-positive", "POS")


def test_a_word_among_measurements_is_no_qualitative_test(sheet):
    path = sheet(a=spelled([0.1, 0.7, 2.5, "reactive"]))
    assert "line 2" in refusal("evaluate", path, "--test-positive", "reactive")


def test_numeric_calls_are_still_compared_by_auc(sheet):
    path = sheet(a=spelled([0, 0, 1, 1]), b=spelled([0, 0, 0, 1]))
    assert values("compare", path, "--score", "b")["metric"] == "roc_auc"


def test_each_score_has_its_own_rows(sheet):
    path = sheet(a=["", "<0.5", 2, 3, 4, 5, 6, 7], b=[1, 2, "", "", 5, 6, 7, 8])
    with pytest.warns(UserWarning):
        data = Study(path, "status", positive="ill", drop_missing=True).reader(["a", "b"], None).read_cohort()
    markers = data.models
    assert [columns.n_omitted for columns in markers.values()] == [1, 2]
    assert markers["a"].scale.spelled(markers["a"].scores.min()) == "<0.5"
    common = data.common(["a", "b"])["b"]
    assert (common.scores.tolist(), common.n_omitted) == ([2, 5, 6, 7, 8], 3)


def test_a_benchmark_value_is_no_limit(tmp_path):
    path = tmp_path / "runs.csv"
    path.write_text("model,data,auc\na,x,0.9\nb,x,<0.5\na,y,0.8\nb,y,0.7\n")
    options = ["--model", "model", "--dataset", "data", "--value", "auc"]
    result = CliRunner().invoke(app, ["benchmark", str(path), *options])
    assert result.exit_code == 2 and "'<0.5' is not a number" in result.stderr
