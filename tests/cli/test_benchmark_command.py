"""`fastmetrics benchmark`, and long tables on a terminal."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats
from sklearn import metrics as sk
from typer.testing import CliRunner

from fastmetrics.cli.app import app
from tests.cli.test_options import on_a_terminal

RNG = np.random.default_rng(3)
KEYS = ["task", "model", "seed"]
RUNS = pd.MultiIndex.from_product([list("abcdefgh"), ["knn", "svm", "tree"], [1, 2]], names=KEYS).to_frame(index=False)
RUNS["auc"] = RNG.uniform(0.6, 0.95, len(RUNS)).round(4)
MEANS = RUNS.pivot_table("auc", "task", "model")
ROWS = RUNS.loc[RUNS.index.repeat(10), KEYS].assign(
    y=["ill", "well"] * 240, p=RNG.random(480), w=RNG.integers(1, 4, 480)
)
COLUMNS = "--model", "model", "--dataset", "task", "--run", "seed"
VALUE = "--value", "auc"
PREDICTIONS = "--label", "y", "--score", "p", "--positive", "ill"


def run(data, *arguments):
    is_frame = isinstance(data, pd.DataFrame)
    words = map(str, ("benchmark", "-" if is_frame else data, *COLUMNS, *arguments))
    text = data.to_csv(index=False) if is_frame else None
    return CliRunner().invoke(app, list(words), input=text, catch_exceptions=False)


def as_json(data, *arguments):
    result = run(data, *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


SAVERS = {
    "plain.csv": lambda path: RUNS.to_csv(path, index=False),
    "blank_rows.csv": lambda path: path.write_text(RUNS.to_csv(index=False) + ",,,\n\n"),
    "commas.csv": lambda path: RUNS.to_csv(path, sep=";", decimal=","),
    "percent.tsv": lambda path: RUNS.assign(auc=RUNS["auc"].map("{:.2%}".format)).to_csv(path, sep="\t", index=False),
    "runs.parquet": lambda path: RUNS.astype({"model": "category"}).to_parquet(path),
    "runs.arrow": lambda path: RUNS.to_feather(path),
    "runs.xlsx": lambda path: RUNS.to_excel(path, index=False),
}


@pytest.mark.parametrize("name", SAVERS)
def test_figures_as_people_save_them(name, tmp_path):
    SAVERS[name](tmp_path / name)
    found = as_json(tmp_path / name, *VALUE)
    assert {row["model"]: row["mean"] for row in found["models"]} == approx(MEANS.mean().to_dict())
    assert found["omnibus"]["p_value"] == approx(stats.friedmanchisquare(*MEANS.T.to_numpy()).pvalue)
    assert found["n_omitted"] == 0
    for pair in found["pairs"]:
        assert pair["p_value"] == approx(stats.wilcoxon(MEANS[pair["first"]], MEANS[pair["second"]]).pvalue)


@pytest.mark.parametrize(
    ("options", "oracle"),
    [
        ((), lambda y, p, w: sk.roc_auc_score(y, p)),
        (("--direction", "lower", "--weight", "w"), lambda y, p, w: sk.roc_auc_score(y, -p, sample_weight=w)),
        (
            ("--metric", "recall", "--threshold", 0.3, "--frequency", "w"),
            lambda y, p, w: np.average(p[y] >= 0.3, weights=w[y]),
        ),
    ],
)
def test_predictions(options, oracle):
    runs = ROWS.groupby(KEYS)[["y", "p", "w"]].apply(lambda rows: oracle(rows["y"] == "ill", rows["p"], rows["w"]))
    cells = {(row["dataset"], row["model"]): row["mean"] for row in as_json(ROWS, *PREDICTIONS, *options)["cells"]}
    assert cells == approx(runs.groupby(["task", "model"]).mean().to_dict())


def test_lower_is_better_against_a_numbered_baseline():
    numbers = {"knn": 1, "svm": 2, "tree": 3}
    found = as_json(RUNS.assign(model=RUNS["model"].map(numbers)), *VALUE, "--better", "lower", "--baseline", 2)
    ranks = MEANS.rank(axis=1).mean().rename(numbers)
    assert {row["model"]: row["mean_rank"] for row in found["models"]} == approx(ranks.to_dict())
    assert [pair["second"] for pair in found["pairs"]] == [2, 2]


@pytest.mark.parametrize(
    ("data", "options", "refusal", "note"),
    [
        (RUNS[2:], VALUE, "'knn' on 'a'", "'knn' on 'a'"),
        (RUNS.assign(auc=RUNS["auc"].shift()), VALUE, "column 'auc'", "'knn' on 'a' in run 1"),
        (RUNS.assign(model=RUNS["model"].mask(RUNS.index == 0)), VALUE, "column 'model'", "1 row"),
        (ROWS.assign(task=[None, *ROWS["task"][1:]]), PREDICTIONS, "'task'", "1 row"),
    ],
)
def test_what_is_missing_is_named(data, options, refusal, note):
    refused = run(data, *options)
    assert refused.exit_code == 2 and refusal in refused.stderr and "--drop-missing" in refused.stderr
    dropped = run(data, *options, "--drop-missing")
    assert dropped.exit_code == 0 and note in dropped.stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ((), "--label and --score"),
        ((*VALUE, "--weight", "w"), "--weight is for predictions"),
        ((*PREDICTIONS, "--better", "lower"), "--better is for --value"),
        (("--value", "seed"), "a column of its own"),
        ((*VALUE, "-o", "table.pdf"), "must end in"),
        ((*VALUE, "--plot", "ranks.tex"), "must end in"),
    ],
)
def test_bad_options_are_refused_before_the_file_is_read(options, words):
    result = run("absent.csv", *options)
    assert result.exit_code == 2 and words in result.stderr


def test_any_other_name_needs_a_direction():
    refused = run(RUNS.rename(columns={"auc": "figure"}), "--value", "figure")
    assert refused.exit_code == 2 and "--better lower" in refused.stderr


def test_logits_need_a_threshold_or_their_flag():
    logits = ROWS.assign(p=special.logit(ROWS["p"]))
    refused = run(logits, *PREDICTIONS, "--metric", "recall")
    assert refused.exit_code == 2 and "--from-logits" in refused.stderr
    found = as_json(logits, *PREDICTIONS, "--metric", "recall", "--from-logits")
    assert found == as_json(ROWS, *PREDICTIONS, "--metric", "recall")


def test_a_usual_name_has_its_direction():
    found = as_json(RUNS.rename(columns={"auc": "RMSE"}), "--value", "RMSE")
    assert found["better"] == "lower"
    assert found["models"][0]["model"] == MEANS.rank(axis=1).mean().idxmin()


def test_outputs(tmp_path):
    pytest.importorskip("matplotlib")
    source = tmp_path / "runs.csv"
    RUNS.to_csv(source)
    before = source.read_bytes()
    assert run(source, *VALUE, "-o", source).exit_code == 2 and source.read_bytes() == before
    as_json(source, *VALUE, "-o", tmp_path / "t.tex", "--plot", tmp_path / "ranks.png")
    assert r"\toprule" in (tmp_path / "t.tex").read_text(encoding="utf-8")
    assert (tmp_path / "ranks.png").read_bytes().startswith(b"\x89PNG")


def test_only_a_terminal_cuts_a_long_table(tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    source = tmp_path / "runs.csv"
    tasks = [f"task{index:03}" for index in range(70)]
    pd.DataFrame(
        {"task": tasks * 2, "model": ["a"] * 70 + ["b"] * 70, "seed": 1, "auc": [0.9] * 70 + [0.8] * 70}
    ).to_csv(source)
    shown = on_a_terminal("benchmark", source, *COLUMNS, *VALUE)
    assert "60 of 70 rows" in shown and "--json" in shown and "task069" not in shown and "Friedman" in shown
    bold = [part.partition("\x1b[0m")[0].strip() for part in shown.split("\x1b[1m")[1:]]
    assert "0.9000" in bold and "0.8000" not in bold
    assert "task069" in run(source, *VALUE).stdout
