"""Several metrics, a yes/no model, and the files and languages of `compare` and `evaluate`."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.analysis.test_comparing import MODELS, SITE, Y, sensitivity_at
from tests.cli.test_evaluate_command import run

TWO = "--score", "logistic", "--metric", "roc_auc", "--metric", "sensitivity"


@pytest.fixture
def mixed(tmp_path):
    path = tmp_path / "mixed.csv"
    pd.DataFrame({"diagnosis": np.where(Y, "malignant", "benign"), "site": SITE, **MODELS}).to_csv(path, index=False)
    return {"file": path, "score": "a"}


def test_each_metric_has_the_result_and_the_gate_that_it_has_alone():
    result = run("compare", *TWO, "--threshold", 0.4, "--fail-if-worse", 0, "--fail-if-worse", 0.1, "--json")
    found = json.loads(result.stdout)
    for metric, options in {"roc_auc": (0,), "sensitivity": (0.1, "--threshold", 0.4)}.items():
        alone = run("compare", "--score", "logistic", "--metric", metric, "--json", "--fail-if-worse", *options)
        assert found[metric].items() <= json.loads(alone.stdout).items()
    verdicts = [(check["metric"], check["passed"]) for check in found["gate"]["checks"]]
    assert verdicts == [("roc_auc", False), ("sensitivity", True)]
    assert (result.exit_code, found["gate"]["passed"]) == (1, False)
    assert run("compare", *TWO, "--fail-if-worse", 0.1).exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--fail-if-worse", 0.1, "--fail-if-worse", 0.2, "--fail-if-worse", 0.3), "once per --metric"),
        (("--fail-if-worse", 0.1, "--fail-if-worse", 2), "the loss in sensitivity"),
        (("--prevalence", 0.1), "--prevalence has no effect"),
        (("-o", "table.pdf"), "must end in"),
    ],
)
def test_refusals(arguments, message):
    result = run("compare", *TWO, *arguments)
    assert result.exit_code == 2 and message in result.stderr


def test_a_prevalence_serves_the_metrics_that_take_one():
    found = json.loads(run("compare", *TWO, "--metric", "ppv", "--prevalence", 0.1, "--json").stdout)
    assert list(found)[:3] == ["roc_auc", "sensitivity", "ppv:prevalence=0.1"]


def test_the_gate_judges_a_yes_no_model_at_its_own_point(mixed):
    result = run("compare", "--score", "rapid", "--fail-if-worse", 0, "--json", **mixed)
    (check,) = json.loads(result.stdout)["gate"]["checks"]
    assert result.exit_code == 0 and check["metric"] == "sensitivity"
    assert check["baseline_value"] == approx(sensitivity_at(Y, MODELS["a"], MODELS["rapid"]))
    result = run("compare", "--score", "rapid", "--baseline", "rapid", "--fail-if-worse", 0.02, **mixed)
    assert result.exit_code == 1 and "sensitivity at the same specificity is worse" in result.stderr


def test_no_slice_calls_it_worse_by_its_area(mixed):
    shown = run("compare", "--score", "rapid", "--score", "b", "--by", "site", **mixed).stdout
    (section,) = [part for part in shown.split("\n\n") if part.startswith("Where one score is worse")]
    assert {line.split()[2] for line in section.splitlines()[2:]} == {"rapid"}


def test_the_verdict_of_the_report(mixed, tmp_path):
    run("report", "--score", "rapid", "--score", "b", "-o", tmp_path / "r.html", **mixed)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    verdict = re.search('verdict">(.*)</p>', page)[1]
    assert "At the same specificity, rapid has a higher sensitivity than a, b." in verdict
    assert verdict.count("rapid") == 1
    assert f"the sensitivity of a is {sensitivity_at(Y, MODELS['a'], MODELS['rapid']):.3f}" in page


@pytest.mark.parametrize(
    "arguments",
    [
        ("evaluate", "--ci", "--by", "site", "--metric", "f1@best", "--require", "eer<0", "--prevalence", 0.1),
        ("compare", "--score", "b", "--by", "site", "--fail-if-worse", 0),
        ("compare", "--score", "b", "--score", "rapid", "--metric", "gini", "--metric", "fpr", "--fail-if-worse", 0),
    ],
)
def test_a_file_in_chinese_even_when_the_gate_fails(arguments, mixed, tmp_path):
    result = run(*arguments, "--lang", "zh", "-o", tmp_path / "t.md", **mixed)
    assert result.exit_code == 1
    kept = {"rapid", "site", "eer", "holm", "logit", "wilson", "score", "mcnemar", "tango", "influence"}
    for text in (result.stdout, (tmp_path / "t.md").read_text(encoding="utf-8").replace("&lt;", "<")):
        assert "未通过" in text and set(re.findall(r"(?<![\w])[a-z]{3,}(?![\w])", text)) <= kept


@pytest.mark.parametrize("suffix", [".docx", ".xlsx", ".csv", ".tex", ".html"])
@pytest.mark.parametrize("arguments", [("evaluate", "--by", "fold"), ("compare", *TWO)])
def test_a_file_goes_with_json(arguments, suffix, tmp_path):
    result = run(*arguments, "--json", "-o", tmp_path / f"t{suffix}")
    assert result.stdout == run(*arguments, "--json").stdout and (tmp_path / f"t{suffix}").stat().st_size


@pytest.mark.parametrize("arguments", [("evaluate",), ("compare", "--score", "b")])
def test_the_input_is_never_overwritten(arguments, mixed):
    result = run(*arguments, "-o", mixed["file"], **mixed)
    assert result.exit_code == 2 and "would overwrite" in result.stderr
