"""`--average` and `--per`."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special
from sklearn import metrics as peer
from typer.testing import CliRunner

import fastmetrics as fm
from fastmetrics.cli.app import app

RNG = np.random.default_rng(0)
NAMES = np.array(["fox", "cat", "none"])
CLASSES = RNG.integers(0, 3, 240)
OLD, NEW = (special.softmax(RNG.normal(size=(240, 3)) + skill * np.eye(3)[CLASSES], axis=1) for skill in (1, 2))
TABLE = pd.DataFrame(
    {"id": range(240), "y": NAMES[CLASSES], "old": NAMES[OLD.argmax(1)], "new": np.char.upper(NAMES[NEW.argmax(1)])}
    | {f"prob_{name}": OLD[:, column] for column, name in enumerate(NAMES)}
    | {"site": np.arange(240) % 2, "w": 1 + np.arange(240) % 3, "query": np.arange(240) // 8, "gain": CLASSES}
)
F1 = peer.f1_score(CLASSES, OLD.argmax(1), average="macro")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("all.csv", index=False)
    return lambda line, **options: CliRunner().invoke(app, line.split(), catch_exceptions=False, **options)


SAVED = {
    "all.parquet": TABLE.to_parquet,
    "all.xlsx": lambda path: TABLE.to_excel(path, index=False, startrow=2),
    "all.jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True, double_precision=15),
    "german.csv": lambda path: TABLE.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"),
    "-": lambda path: None,
}


@pytest.mark.parametrize("file", SAVED)
@pytest.mark.parametrize("score", ["old", "prob_*", "PROB*"])
def test_predicted_classes_and_patterns(run, file, score):
    SAVED[file](file)
    line = f"evaluate {file} --label y --score {score} --average macro --json"
    found = json.loads(run(line, input=TABLE.to_csv(index=False)).stdout)
    assert (found["f1"], found["n_rows"]) == approx((F1, 240))
    assert found.get("roc_auc") == (
        None if score == "old" else approx(peer.roc_auc_score(CLASSES, OLD, multi_class="ovr"))
    )
    recalls = dict(zip(NAMES, peer.recall_score(CLASSES, OLD.argmax(1), average=None)))
    assert {row["group"]: row["recall"] for row in found["classes"]} == approx(recalls)


@pytest.mark.parametrize("score", ["old", "prob_*"])
def test_intervals_slices_weights_and_an_ignored_class_are_the_librarys(run, score):
    line = f"evaluate all.csv --label y --score {score} --average macro --ci --by site --weight w --ignore NONE --json"
    found = json.loads(run(line).stdout)
    options = {"average": "macro", "data": TABLE, "sample_weight": "w", "ignore_index": "none"}
    assert found["intervals"]["f1"]["low"] == approx(fm.interval("y", "old", "f1", **options).low)
    assert [row["f1"] for row in found["groups"]] == approx(
        fm.by_group("y", "old", "site", "f1", **options)["f1"].to_pylist()
    )


def test_gaps_are_refused_by_their_line_or_counted(run):
    TABLE.assign(old=TABLE["old"].mask(TABLE["id"] == 3), site=TABLE["site"].mask(TABLE["id"] < 2)).to_csv("gaps.csv")
    line = "evaluate gaps.csv --label y --score old --average micro --by site --json"
    assert "line 5, column 'old'" in run(line).stderr
    found = json.loads(run(f"{line} --drop-missing").stdout)
    assert (found["n_rows"], found["n_omitted"], found["n_without_group"]) == (239, 1, 2)


def test_a_comparison_with_its_gate(run):
    line = "compare all.csv --label y --score new --score prob_* --average macro --by site --fail-if-worse 0.01 --json"
    result = run(line)
    expected = fm.compare(CLASSES, {"new": NEW, "old": OLD}, "f1", average="macro", by=TABLE["site"]).pairs
    assert [row["p_value"] for row in json.loads(result.stdout)["pairs"]] == approx(expected["p_value"].to_pylist())
    assert result.exit_code == 1
    gate = "evaluate all.csv --label y --score old --average macro --require f1>="
    assert [run(f"{gate}{F1 + step}").exit_code for step in (-0.001, 0.001)] == [0, 1]


def test_a_file_for_each_model(run):
    TABLE[["id", "y"]].to_csv("labels.csv", index=False)
    for name, chances in {"first": OLD, "second": NEW}.items():
        pd.DataFrame(chances, columns=[f"p_{each}" for each in NAMES]).sample(frac=1, random_state=0).to_csv(
            f"{name}.csv", index_label="id"
        )
    line = "compare first.csv second.csv --labels labels.csv --on id --label y --score p_* --average macro"
    line += " --metric log_loss --json"
    found = {row["model"]: row["estimate"] for row in json.loads(run(line).stdout)["models"]}
    assert found == approx({"first": peer.log_loss(CLASSES, OLD), "second": peer.log_loss(CLASSES, NEW)})


def test_queries(run):
    found = json.loads(
        run("evaluate all.csv --label gain --score prob_none --per query --metric ndcg@k=3 --json").stdout
    )
    assert found["ndcg@k=3"] == approx(peer.ndcg_score(CLASSES.reshape(-1, 8), OLD[:, 2].reshape(-1, 8), k=3))
    found = json.loads(
        run(
            "evaluate all.csv --label y --positive fox --ignore none --score prob_fox --per query --metric auc --json"
        ).stdout
    )
    assert found["auc"] == approx(
        fm.group_auc("y", "prob_fox", "query", data=TABLE, pos_label="fox", ignore_index="none")
    )


def test_in_chinese(run):
    shown = run("evaluate all.csv --label y --score old --average macro --lang zh -o out.md").stdout
    assert "宏平均" in shown and "各类别" in shown and f"{F1:.4f}" in shown


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ("--score old", "--average"),
        ("--score prob_fox --average macro", "is no class"),
        ("--score old --average macro --metric roc_auc", "roc_auc needs scores"),
        ("--score *_fox --average macro", "a column for each class"),
        ("--score old --average macro --positive fox", "--positive has no meaning"),
        ("--score old --average macro --max-bins 10", "in memory"),
        ("--score old --average macro --rest", "--rest does not go"),
        ("--score old --classes fox,cat", "goes with --average"),
        ("--score prob_fox --metric mrr", "--per"),
    ],
)
def test_refusals(run, options, problem):
    result = run(f"evaluate all.csv --label y {options}")
    assert result.exit_code == 2 and problem in result.stderr


def test_codes_that_differ_by_leading_zeros_are_refused(run):
    result = run("evaluate - --label y --score p --average macro", input="y,p\n01,1\n1,01\n2,2\n3,3\n")
    assert result.exit_code == 2 and "01 and 1 may be one class or two" in result.stderr


def test_true_and_false_keep_their_names_among_classes(run):
    rows = "y,p\ntrue,TRUE\nfalse,true\nunsure,unsure\n"
    found = json.loads(run("evaluate - --label y --score p --average macro --json", input=rows).stdout)
    assert found["accuracy"] == approx(2 / 3)
    assert [next(iter(row.values())) for row in found["classes"]] == ["false", "true", "unsure"]


def test_a_pattern_without_an_average_is_told_of_it(run):
    assert "With --average" in run("evaluate all.csv --label y --score prob_*").stderr
