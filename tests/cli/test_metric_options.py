"""`--metric` and `explain`, in every spelling."""

import io
import json
from dataclasses import dataclass

import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics as sk
from typer.testing import CliRunner

from fastmetrics.cli.app import app
from fastmetrics.cli.explain_command import explanation
from fastmetrics.metrics.catalog import BY_NAME
from fastmetrics.metrics.metric import Metric
from tests.cli.test_evaluate_command import DATA, ILL, run
from tests.metrics.test_every_route import SPELLINGS

ASKED = "--metric", "f2", "--metric", "recall@fpr=0.01"


def expected_of(rows, score="forest"):
    ill = ILL[rows.index]
    fpr, tpr, _ = sk.roc_curve(ill, rows[score], drop_intermediate=False)
    return {"f2": sk.fbeta_score(ill, rows[score] >= 0.5, beta=2), "recall@fpr=0.01": tpr[fpr <= 0.01].max()}


@pytest.mark.parametrize("route", [[], ["--memory-limit", "64MB"], ["--max-bins", 4096]])
def test_evaluate_gives_each_metric(route):
    found = json.loads(run("evaluate", *ASKED, *route, "--json").stdout)
    printed = run("evaluate", *ASKED, *route).stdout.split()
    for key, value in expected_of(DATA).items():
        assert found[key] == approx(value)
        assert printed[printed.index(key) + 1] == f"{value:.4f}"


def test_intervals_and_groups_have_each_metric():
    found = json.loads(run("evaluate", *ASKED, "--ci", "--by", "fold", "--json").stdout)
    for key, value in expected_of(DATA).items():
        assert found["intervals"][key]["low"] < value < found["intervals"][key]["high"]
    for group, (_, rows) in zip(found["groups"], DATA.groupby("fold"), strict=True):
        expected = expected_of(rows)
        assert {key: group[key] for key in expected} == approx(expected)
        called = rows["forest"] >= group["recall@fpr=0.01_threshold"]
        assert sk.recall_score(ILL[rows.index], called) == approx(expected["recall@fpr=0.01"])


def test_compare_takes_one_metric_or_several():
    result = run("compare", "--score", "logistic", "--metric", "recall@fpr=0.01", "--json")
    for row in json.loads(result.stdout)["models"]:
        assert row["estimate"] == approx(expected_of(DATA, row["model"])["recall@fpr=0.01"])
    found = json.loads(run("compare", "--score", "logistic", *ASKED, "--json").stdout)
    for key in ("f2", "recall@fpr=0.01"):
        for row in found[key]["models"]:
            assert row["estimate"] == approx(expected_of(DATA, row["model"])[key])


def test_table_adds_columns():
    result = run("table", "--step", 0.25, "--metric", "cost:fp=1,fn=5", "--metric", "net_benefit")
    table = pd.read_csv(io.BytesIO(result.stdout_bytes))
    assert table["threshold"].tolist() == [0, 0.25, 0.5, 0.75] and "leaves out" in result.stderr
    assert list(table["cost:fp=1,fn=5"]) == approx(list((table["fp"] + 5 * table["fn"]) / len(DATA)))
    assert "sensitivity" in table


@pytest.mark.parametrize("command", [["evaluate"], ["table"], ["compare", "--score", "logistic"]])
def test_a_misspelt_metric_is_refused_before_the_file_is_read(command):
    result = run(*command, "--metric", "recal@fpr=0.01", file="absent.csv")
    assert result.exit_code == 2 and "Did you mean 'recall@fpr=0.01'?" in result.stderr


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_every_spelling_is_explained(lang):
    for spelling in [*BY_NAME, *(each for each in SPELLINGS if isinstance(each, str))]:
        text = explanation(spelling, lang)
        assert "{" not in text and "taken at " + spelling.partition("@")[2] + "." not in text
        assert "@" not in spelling or spelling in text


@pytest.mark.parametrize(
    ("spelling", "english", "chinese"),
    [
        ("dcf", "prevalence (required): p,", "prevalence（必填）"),
        ("fbeta", "beta (required)", "beta（必填）"),
        ("f0.5", "beta = 0.5: how many times", "beta = 0.5：召回率"),
        ("cost:fn=100", "fn = 100: what one missed case costs", "fp = 1（默认）"),
        ("f1@threshold=0.3", "Scores that reach 0.3", "指标值达到 0.3"),
        ("f1@best", "The best value over every", "取最好的值"),
        ("召回率@fpr=0.01", "False positive rate ≤ 0.01", "假阳性率 ≤ 0.01"),
        ("fpr@tpr=0.95", "Sensitivity ≥ 0.95", "灵敏度 ≥ 0.95"),
        ("precision@k=1000", "top 1000 rows", "前 1000 行"),
        ("lift@top=0.1", "top 10% of", "前 10%"),
        ("roc_auc@fpr=0.1", "up to a false positive rate of 0.1", "不超过 0.1"),
        ("roc_auc@tpr=0.8", "from a sensitivity of 0.8", "不低于 0.8"),
    ],
)
def test_explain_gives_the_options_and_the_place(spelling, english, chinese):
    assert english in CliRunner().invoke(app, ["explain", spelling]).stdout
    assert chinese in CliRunner().invoke(app, ["explain", spelling, "--lang", "zh"]).stdout


def test_a_metric_without_texts_is_explained_by_its_docstring(monkeypatch):
    @dataclass(frozen=True)
    class Novel(Metric):
        """The height of something new."""

        name = "novel"
        power: float = 2.0

    monkeypatch.setitem(BY_NAME, "novel", Novel)
    for lang in ("en", "zh"):
        text = explanation("novel:power=3", lang)
        assert "The height of something new." in text and "power = 3" in text
