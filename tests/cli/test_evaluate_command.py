import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics as sk
from typer.testing import CliRunner

import fastmetrics as fm
from fastmetrics.cli.app import app

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "breast_cancer.csv"
DATA = pd.read_csv(EXAMPLE)
ILL = DATA["diagnosis"] == "malignant"


def run(command, *arguments, file=EXAMPLE, score="forest", **options):
    shared = [command, file, "--label", "diagnosis", "--positive", "malignant", "--score", score]
    return CliRunner().invoke(app, [*map(str, (*shared, *arguments))], catch_exceptions=False, **options)


def test_evaluate_json():
    found = json.loads(run("evaluate", "--json", "--by", "fold", "--weight", "mean_radius").stdout)
    assert found["roc_auc"] == approx(sk.roc_auc_score(ILL, DATA["forest"], sample_weight=DATA["mean_radius"]))
    assert found["tp"] == approx(DATA["mean_radius"][ILL & (DATA["forest"] >= 0.5)].sum())
    assert [row["group"] for row in found["groups"]] == [1, 2, 3, 4, 5]
    assert {"threshold", "value", "ties", "confusion"} <= set(found["best_youden"])


def test_json_is_strict_and_standard_input_is_read():
    text = "diagnosis,forest\nmalignant,0.9\nbenign,0.1\n"
    assert json.loads(run("evaluate", "--json", file="-", input=text).stdout)["lr_pos"] == "Infinity"
    assert json.loads(run("evaluate", "--json", "--threshold", 2, file="-", input=text).stdout)["lr_pos"] is None


def test_readable_output():
    result = run("evaluate", "--ci", "--by", "fold", "--method", "robust")
    for part in ("actual positive", "Best cut-points", "wilson", "By group"):
        assert part in result.stdout
    assert "\x1b" not in result.stdout and not result.stderr


def test_hints():
    assert "--direction" in run("evaluate", "--direction", "lower").stderr
    assert "outside the range" in run("evaluate", "--threshold", 0.5, score="mean_radius").stderr
    assert "outside" not in run("evaluate", "--threshold", 0).stderr


def test_table(tmp_path):
    piped = pd.read_csv(io.BytesIO(run("table", "--step", 0.05).stdout_bytes))
    assert piped["threshold"].tolist() == [step / 20 for step in range(21)]
    assert piped["tp"].tolist() == [(ILL & (DATA["forest"] >= level)).sum() for level in piped["threshold"]]
    run("table", "-o", tmp_path / "t.parquet")
    assert len(pd.read_parquet(tmp_path / "t.parquet")) == DATA["forest"].nunique()


def test_compare_is_repeatable():
    first, second = (run("compare", "--score", "logistic", "--metric", "f1", "--json").stdout for _ in range(2))
    assert first == second
    assert json.loads(first)["models"][0]["estimate"] == approx(sk.f1_score(ILL, DATA["logistic"] >= 0.5))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evaluate", "--threshold", "nan"], "NaN"),
        (["evaluate", "--by", "site"], "columns found"),
        (["table", "--step", 1e-9], "100,000"),
        (["table", "-o", EXAMPLE], "overwrite"),
        (["report", "-o", EXAMPLE], "overwrite"),
        (["table", "-o", "absent/t.csv"], "existing folder"),
        (["compare"], "repeat --score"),
        (["compare", "--score", "logistic", "--metric", "rocauc"], "Did you mean"),
    ],
)
def test_bad_input_gives_one_message(arguments, message):
    result = run(*arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_explain():
    def explain(*arguments):
        return CliRunner().invoke(app, ["explain", *arguments]).stdout

    for term in (
        "灵敏度",
        "特异度",
        "阳性预测值",
        "阴性预测值",
        "约登指数",
        "准确率",
        "精确率",
        "召回率",
        "漏诊",
        "误诊",
    ):
        assert term in explain("--lang", "zh")
    assert "Recall = sensitivity = TPR" in explain("Recall")
    assert explain("精确率") == explain("ppv")


def test_help_has_examples_and_the_module_runs():
    for command in ("evaluate", "table", "compare", "report", "explain"):
        assert f"  fastmetrics {command} " in CliRunner().invoke(app, [command, "--help"]).stdout.split("Example")[1]
    printed = subprocess.check_output([sys.executable, "-m", "fastmetrics", "--version"], text=True)
    assert printed.split() == ["fastmetrics", fm.__version__]
