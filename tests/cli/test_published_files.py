"""Files as they are published: JSON arrays, .npy, SPSS and Stata, ids of several columns, --where and wide tables."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from pyarrow import feather
from pytest import approx
from sklearn.metrics import recall_score, roc_auc_score
from typer.testing import CliRunner

import fastmetrics as fm
from fastmetrics.cli.app import app
from tests.holding import assert_same, little_room, predictions

ROWS = predictions(1200).to_pandas()
ROWS["old"] = ROWS["old"].astype(float)
AUC = roc_auc_score(ROWS["y"], ROWS["new"])


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def found(line, **options):
    result = CliRunner().invoke(app, [*shlex.split(line), "--json"], catch_exceptions=False, **options)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def refusal(line):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 2 and not result.stdout
    return " ".join(result.stderr.split())


def auc_of(rows):
    return approx(roc_auc_score(rows["y"], rows["new"]))


def test_nested_keys():
    records = [{"gold": {"y": y}, "scores": {"no": 0, "by": {"yes": s}}} for y, s in zip(ROWS["y"], ROWS["new"])]
    Path("array.json").write_text("\ufeff" + json.dumps(records, indent=2), encoding="utf-8")
    Path("lines.jsonl").write_text("\n".join(map(json.dumps, records)))
    pq.write_table(pa.Table.from_pylist(records), "structs.parquet")
    feather.write_feather(pa.Table.from_pylist(records), "structs.arrow")
    for name in ("array.json", "lines.jsonl", "structs.parquet", "structs.arrow"):
        assert found(f"evaluate {name} --label gold.y --score scores.by.yes")["roc_auc"] == approx(AUC)
        assert fm.roc_auc("gold.y", "scores.by.yes", data=name) == approx(AUC)
    assert "'scores.no', 'scores.by'" in refusal("evaluate array.json --label gold.y --score scores")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"y": 1, "p": 0.5}, {"y": 0}]', "missing value, the first at record 2"),
        ('[{"y": 1, "p": 0.5}, 7]', "record 2 of the JSON array is no object"),
        ('[{"y": 1, "p": 0.5, "p": 0.6}]', "record 1 has the key 'p' twice"),
        ("[]", "empty"),
    ],
)
def test_a_json_array_names_its_record(content, message):
    Path("rows.json").write_text(content)
    assert message in refusal("evaluate rows.json --label y --score p")


def test_npy():
    np.save("named.npy", ROWS[["y", "new"]].to_records(index=False))
    np.save("matrix.npy", np.asfortranarray(ROWS[["y", "new"]]).astype(">f8"))
    np.save("labels.npy", ROWS["y"] == 1)
    np.save("shares.npy", np.stack([1 - ROWS["new"], ROWS["new"]], axis=1))
    for line in (
        "named.npy --label y --score new",
        "matrix.npy --label 1 --score 2 --memory-limit 1",
        "shares.npy --labels labels.npy --label 1 --score 2",
    ):
        assert found(f"evaluate {line}")["roc_auc"] == approx(AUC)
    assert found("evaluate - --label y --score new", input=Path("named.npy").read_bytes())["roc_auc"] == approx(AUC)
    assert "named 1 to 2" in refusal("evaluate matrix.npy --label y --score 2")
    np.save("cube.npy", np.zeros((2, 2, 2)))
    assert "shape (2, 2, 2)" in refusal("evaluate cube.npy --label 1 --score 2")


class MakesAFile:
    def __reduce__(self):
        return open, ("unpickled", "w")


def test_npy_is_never_unpickled():
    np.save("objects.npy", np.array([MakesAFile()] * 2))
    assert "never unpickled" in refusal("evaluate objects.npy --label 1 --score 1")
    piped = CliRunner().invoke(app, ["evaluate", "-", "--label", "1", "--score", "1"], Path("objects.npy").read_bytes())
    assert piped.exit_code == 2 and not Path("unpickled").exists()


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_value_labels_and_declared_missing_values(suffix):
    called, grade = ROWS["new"] > 0.4, np.digitize(ROWS["new"], [0.2, 0.5])
    coded = pd.DataFrame({"status": 2 - ROWS["y"], "crp": ROWS["new"], "grade": 10 * grade, "arm": ROWS["day"]})
    coded = coded.assign(said=2 - called, bare=2 - called)
    outcomes = {1: "ill", 2: "well"}
    labels = {"status": outcomes, "said": outcomes, "grade": {0: "none", 10: "mild", 20: "grave"}, "arm": {0: "usual"}}
    if suffix == "sav":
        coded.loc[0, "crp"] = 999
        pyreadstat.write_sav(coded, "study.sav", variable_value_labels=labels, missing_ranges={"crp": [999]})
    else:
        coded["crp"] = ["a", *coded["crp"][1:]]
        pyreadstat.write_dta(coded, "study.dta", variable_value_labels=labels, missing_user_values={"crp": ["a"]})
    line = f"evaluate study.{suffix} --label status"
    assert "missing value, the first at row 1" in refusal(f"{line} --positive ill --score crp")
    for positive in ("ill", "1"):
        result = found(f"{line} --positive {positive} --score crp --drop-missing --by arm")
        assert (result["roc_auc"], result["n_omitted"]) == (auc_of(ROWS[1:]), 1)
        assert [row["group"] for row in result["groups"]] == ["1", "2", "usual"]
        result = found(f"{line} --positive {positive} --score grade --threshold mild")
        assert (result["roc_auc"], result["tp"]) == (
            approx(roc_auc_score(ROWS["y"], grade)),
            (ROWS["y"] * grade > 0).sum(),
        )
        assert found(f"{line} --positive {positive} --score said")["roc_auc"] == approx(
            roc_auc_score(ROWS["y"], called)
        )
    assert "--positive 1" in refusal(f"{line} --positive ill --score bare")
    assert found(f"{line} --positive 1 --score bare")["roc_auc"] == approx(roc_auc_score(ROWS["y"], called))
    for value in ("usual", "0"):
        assert (
            found(f"{line} --positive ill --score grade --where arm={value}")["n_pos"]
            == ROWS["y"][ROWS["day"] == 0].sum()
        )
    assert fm.roc_auc("status", "crp", data=f"study.{suffix}", pos_label="ill", nan_policy="omit") == auc_of(ROWS[1:])
    Path("cut").write_bytes(Path(f"study.{suffix}").read_bytes()[:2000])
    assert "cannot be read" in refusal("evaluate cut --label status --positive ill --score crp")


def test_an_id_of_several_columns():
    rows = ROWS.assign(case=np.arange(len(ROWS)) // 2, side=["left", "right"] * (len(ROWS) // 2))
    rows[["case", "side", "y"]].assign(case=rows["case"].map("{:04}".format)).to_csv("labels.csv")
    rows[["side", "case", "new"]].sample(frac=1, random_state=0).to_parquet("scores.parquet")
    line = "evaluate scores.parquet --labels labels.csv --label y --score new --on case"
    assert found(f"{line} --on side")["roc_auc"] == approx(AUC)
    assert "repeat it for an id of several" in refusal(line)
    rows[["side", "case", "new"]][1:].to_parquet("scores.parquet")
    assert "1 id is in labels.csv but not in scores.parquet, such as '⟨0000⟩⟨left⟩'" in refusal(f"{line} --on side")


@pytest.mark.parametrize("limit", ["", "--memory-limit 1", "--max-bins 4096"])
@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
def test_where(name, limit):
    is_kept = (ROWS["site"] == "main") & (ROWS["day"] == 1)
    rows = ROWS.assign(y=ROWS["y"].where(is_kept, 7), new=ROWS["new"].where(is_kept))  # the others are not judged
    rows.to_csv(name) if name == "rows.csv" else rows.to_parquet(name)
    line = f"evaluate {name} --label y --score new {limit}"
    with little_room(50):
        result = found(f"{line} --where site=main --where day=1")
    assert (result["roc_auc"], result["n_omitted"]) == (auc_of(ROWS[is_kept]), 0)
    assert "Column 'site' holds 'a', 'b', 'c', 'd', 'e', 'f', 'g', 'main'." in refusal(f"{line} --where site=mian")
    assert "Where site=main, column 'day' holds '0', '1', '2'." in refusal(f"{line} --where site=main --where day=3")
    assert "no column 'ward'" in refusal(f"{line} --where ward=3")
    for text in ("site", "day>=1", "day==1", "day!=1"):
        assert "write a column, one = and a value" in refusal(f"{line} --where '{text}'")


def test_where_in_every_command():
    ROWS.to_csv("rows.csv")
    ROWS[ROWS["day"] == 1].to_csv("kept.csv")
    for line in (
        "compare {} --label y --score old --score new",
        "summary {} --label y --score new",
        "table {} --label y --score new --step 0.25",
        "evaluate {} --label gain --score new --per query",
        "evaluate {} --label gain --score people --average macro",
        "benchmark {} --dataset site --models old,new --better higher",
    ):
        some, kept = (
            CliRunner().invoke(app, line.format(each).split()) for each in ("rows.csv --where day=1", "kept.csv")
        )
        assert (some.exit_code, some.stdout) == (0, kept.stdout)


def test_where_comes_before_a_join():
    rows = ROWS.assign(id=ROWS.index, split=np.where(ROWS["day"] == 0, "test", "train"))
    tested = rows[rows["day"] == 0]
    rows[["id", "y", "split"]].to_csv("labels.csv", index=False)
    long = pd.concat([tested.assign(model="a", new=0.5), tested.assign(model="b")])
    long[["id", "model", "new"]].to_csv("long.csv", index=False)
    rows[["id", "new"]].to_csv("all.csv", index=False)
    line = "--labels labels.csv --label y --score new --where split=test"
    for files in ("long.csv --on id --where model=b", "all.csv --on id", "all.csv"):
        assert found(f"evaluate {files} {line}")["roc_auc"] == auc_of(tested)
    assert "holds 'a', 'b'" in refusal(f"evaluate long.csv --on id --where model=c {line}")


def test_a_column_per_model():
    wide = pd.DataFrame(np.random.default_rng(0).random((12, 3)), columns=["a", "b", "c"])
    wide = wide.assign(task=np.arange(12) // 2, seed=np.arange(12) % 2)
    wide.to_csv("wide.csv")
    long = wide.melt(["task", "seed"], var_name="model")
    options = {"dataset": "task", "run": "seed", "better": "lower"}
    expected = fm.benchmark(long, model="model", value="value", **options)
    for data in (wide, "wide.csv", pa.table(wide).to_reader()):
        assert_same(fm.benchmark(data, **options), expected)
    line = "--dataset task --run seed --better lower"
    long.to_csv("long.csv")
    assert found(f"benchmark wide.csv {line}") == found(f"benchmark long.csv {line} --model model --value value")
    assert found(f"benchmark - {line}", input=Path("wide.csv").read_bytes()) == found(f"benchmark wide.csv {line}")
    two = fm.benchmark(long[long["model"] != "b"], model="model", value="value", **options)
    assert_same(fm.benchmark(wide, models=["a", "c"], **options), two)
    assert "--better" in refusal("benchmark wide.csv --dataset task --run seed")
    with pytest.raises(fm.InputError, match="'note'.*name those that are with models"):
        fm.benchmark(wide.assign(note="fine"), **options)
    wide.assign(task=[*"abcdefghijk", "Avg."]).to_csv("wide.csv")
    assert "'Avg.' seems to sum up the others" in refusal(f"benchmark wide.csv {line}")


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
@pytest.mark.parametrize(
    "line",
    [
        "evaluate --score new --by site --by day --ci --weight w",
        "evaluate --score grade --levels low,mid,high --threshold mid --by day --ci --cluster patient",
        "compare --score old --score new --metric roc_auc --metric f1 --cluster patient --fail-if-worse 0.5",
        "compare --score old --score new --by site --frequency people",
    ],
)
def test_the_commands_under_a_memory_limit(name, line):
    rows = ROWS.assign(site=ROWS["site"].where(ROWS.index % 9 > 0), new=ROWS["new"].where(ROWS.index % 50 > 0))
    rows["grade"] = np.array(["low", "mid", "high"])[np.digitize(ROWS["new"], [0.2, 0.5])]
    rows.to_csv(name) if name == "rows.csv" else rows.to_parquet(name)
    line = f"{line} {name} --label y --drop-missing"
    with little_room(300):
        assert_same(found(f"{line} --memory-limit 1"), found(line))


def test_the_commands_refuse_a_bootstrap_before_reading():
    line = "absent.csv --label y --score old --method bootstrap --memory-limit 1GB"
    for command in ("evaluate --ci", "compare --score new"):
        assert "Leave out --method, or leave out --memory-limit" in refusal(f"{command} {line}")


@pytest.mark.parametrize("codes", [(1, 2), (0, 1), (1, 0)])
@pytest.mark.parametrize("positive", ["1", "ill"])
def test_predictions_mean_their_labels_whatever_their_codes(codes, positive):
    ill, well = codes
    frame = pd.DataFrame({"y": [1, 1, 1, 2, 2, 2, 9], "p": [ill, ill, well, ill, well, well, ill]})
    labels = {"y": {1: "ill", 2: "well", 9: "unknown"}, "p": {ill: "ill", well: "well"}}
    pyreadstat.write_sav(frame, "study.sav", variable_value_labels=labels, missing_ranges={"y": [9]})
    result = found(f"evaluate study.sav --label y --score p --positive {positive} --drop-missing")
    table = fm.confusion_matrix(
        "y", "p", data="study.sav", pos_label=1 if positive == "1" else "ill", nan_policy="omit"
    )
    assert (result["tp"], result["fp"]) == (table.tp, table.fp) == (2, 1)


def test_class_scores_follow_the_codes_or_their_names():
    y = np.arange(9) % 3 + 1
    frame = pd.DataFrame({"y": y, **{f"p{code}": (y == code) * 1.0 for code in (1, 2, 3)}})
    frame = frame.assign(q_severe=frame["p2"], q_critical=frame["p3"], q_mild=frame["p1"])
    pyreadstat.write_sav(frame, "study.sav", variable_value_labels={"y": {1: "mild", 2: "severe", 3: "critical"}})
    for scores in ("'p*'", "'q_*'", "'p*' --classes 1,2,3", "'p*' --classes mild,severe,critical"):
        assert found(f"evaluate study.sav --label y --average macro --score {scores}")["accuracy"] == 1
    for classes in (None, [1, 2, 3], ["mild", "severe", "critical"]):
        assert fm.measure("y", ["p1", "p2", "p3"], "accuracy", classes=classes, data="study.sav") == 1


@pytest.mark.parametrize("condition", ["version=1.10", "rate=0.1", "at=2024-01-01", "ok=true"])
def test_where_by_type(condition):
    is_kept = ROWS["day"] == 1
    keys = {
        "version": ("1.10", "1.1"),
        "rate": np.float32([0.1, 0.2]),
        "at": np.array(["2024-01-01", "2024-01-02"], "M8[s]"),
    }
    ROWS.assign(ok=is_kept, **{name: np.where(is_kept, *pair) for name, pair in keys.items()}).to_parquet(
        "rows.parquet"
    )
    assert found(f"evaluate rows.parquet --label y --score new --where {condition}")["roc_auc"] == auc_of(ROWS[is_kept])


def test_where_does_not_pass_over_another_spelling_of_a_whole_number():
    ROWS.assign(day=[*ROWS["day"][:600].astype(str), *ROWS["day"][600:].map("{:.1f}".format)]).to_csv("rows.csv")
    for option in ("--where day=1", "--where day=1.0", "--by day"):
        assert "may be one group or two" in refusal(f"evaluate rows.csv --label y --score new {option}")


@pytest.mark.parametrize("option", ["--drop-missing --missing", "--indeterminate"])
@pytest.mark.parametrize(
    ("code", "written"),
    [
        (-999, {"decimal": ",", "float_format": "%.3f"}),
        (99.9, {"decimal": ","}),
        (-999, {"float_format": "%.8E"}),
        (9999, {"float_format": "{:,.4f}".format}),
        (np.inf, {}),
    ],
)
def test_a_code_is_found_however_its_column_writes_numbers(code, written, option):
    rows = ROWS[["y"]].assign(new=ROWS["new"].astype(float).round(3).where(ROWS.index >= 100, code))
    rows.to_csv("rows.csv", sep=";", **written)
    assert found(f"evaluate rows.csv --label y --score new {option} {code}")["roc_auc"] == auc_of(rows[100:])


def write_coded(labels, **columns):
    frame = pd.DataFrame({"y": 2 - ROWS["y"], "new": ROWS["new"].astype(float)}).assign(**columns)
    labels = {"y": {1: "ill", 2: "well", 9: "unknown"}} | labels
    pyreadstat.write_sav(frame, "study.sav", variable_value_labels=labels)


def test_a_missing_code_is_named_by_itself_or_by_its_label():
    line = "evaluate study.sav --label y --score new"
    for label, option in (("haemolysed", "--missing haemolysed"), ("haemolysed", "--missing 999"), ("Missing", "")):
        write_coded({"new": {999: label}}, new=ROWS["new"].astype(float).where(ROWS.index >= 100, 999))
        assert found(f"{line} --positive ill --drop-missing {option}")["roc_auc"] == auc_of(ROWS[100:])
    assert "write 999" in refusal(f"{line} --positive ill --indeterminate missing")
    write_coded({}, y=(2 - ROWS["y"]).where(ROWS.index >= 100, 9))
    for positive, other, meant in (("ill", "9", "'unknown'"), ("1", "unknown", "9")):
        against_the_rest = f"{line} --rest --positive {positive}"
        assert found(f"{against_the_rest} --missing {other} --drop-missing")["roc_auc"] == auc_of(ROWS[100:])
        assert f"write {meant} for" in refusal(f"{against_the_rest} --ignore {other}")


def test_the_codes_of_two_results_do_not_say_which_is_positive():
    called = ROWS["new"] > 0.4
    line = "evaluate study.sav --label y --positive ill --score test"
    expected = approx(recall_score(ROWS["y"], called))
    write_coded({"test": {1: "reactive", 2: "clear"}}, test=2 - called)
    assert "say which is positive with --test-positive" in refusal(line)
    for result in ("reactive", "1"):
        assert found(f"{line} --test-positive {result}")["sensitivity"] == expected
    write_coded({"test": {0: "clear", 1: "reactive"}}, test=called.astype(int))
    assert found(line)["sensitivity"] == expected


@pytest.mark.parametrize("threshold", [2, "mild"])
def test_a_number_as_threshold_is_a_code_and_no_position(threshold):
    grade = 1 + np.digitize(ROWS["new"], [0.2, 0.5])
    write_coded({"grade": {1: "none", 2: "mild", 3: "grave"}}, grade=grade)
    expected = approx(recall_score(ROWS["y"], grade >= 2))
    options = {"threshold": threshold, "pos_label": "ill"}
    assert fm.measure("y", "grade", "recall", data="study.sav", **options) == expected
    assert fm.evaluate_file("study.sav", "y", "grade", **options).sensitivity == expected


def test_labels_to_ignore_are_not_a_list_between_commas():
    ROWS.assign(y=ROWS["y"].astype(str).where(ROWS["day"] == 0, "unsure, " + ROWS["day"].astype(str))).to_csv("a.csv")
    line = "evaluate a.csv --label y --score new --rest --positive 1 --ignore 'unsure, 1' --ignore 'unsure, 2'"
    assert found(line)["roc_auc"] == auc_of(ROWS[ROWS["day"] == 0])
    ROWS.to_csv("b.csv")
    for options in ("--score new --rest --positive 0", "--score people --average macro", "--score new --per query"):
        assert "repeat --ignore for each" in refusal(f"evaluate b.csv --label day --ignore 1,2 {options}")


def test_only_models_are_ranked_by_default():
    wide = pd.DataFrame(np.random.default_rng(0).random((8, 3)), columns=[*"abc"], index=[5, 1, 7, 2, 9, 3, 8, 4])
    ranks = wide.rank(axis=1).mean().to_dict()
    wide["task"] = [*"stuvwxyz"]
    wide.to_parquet("wide.parquet")
    wide.to_csv("wide.csv")
    for data in ("wide.parquet", pa.table(wide), pd.read_csv("wide.csv")):
        models = fm.benchmark(data, dataset="task", better="lower").models.to_pylist()
        assert {row["model"]: row["mean_rank"] for row in models} == ranks
    models = found("benchmark wide.parquet --dataset task --better lower")["models"]
    assert {row["model"]: row["mean_rank"] for row in models} == ranks
    for column in ("Average", "seed", "n_samples"):
        wide.assign(**{column: 1}).to_csv("wide.csv")
        line = "benchmark wide.csv --dataset task --better lower"
        assert f"{column!r} seems to be no model" in refusal(line)
        assert len(found(f"{line} --models a,{column}")["models"]) == 2
        with pytest.raises(fm.InputError, match="seems to be no model"):
            fm.benchmark("wide.csv", dataset="task", better="lower")


def test_a_threshold_in_percent_is_refused_beside_percentages_without_their_sign():
    percent = (100 * ROWS["new"].astype(float)).round(1)
    ROWS.assign(bare=percent, signed=percent.map("{}%".format), twice=(2 * percent).map("{}%".format)).to_csv("a.csv")
    line = "a.csv --label y --score"
    for command in ("evaluate", "summary"):
        assert "pass it without the %" in refusal(f"{command} {line} bare --threshold 40%")
    for rule in ("bare --threshold 40", "signed --threshold 40%", "twice --threshold 80%"):
        assert found(f"evaluate {line} {rule}")["sensitivity"] == approx(recall_score(ROWS["y"], percent >= 40))


def test_a_benchmark_takes_a_grade_as_its_threshold():
    grade = np.digitize(ROWS["new"], [0.2, 0.5])
    rows = ROWS.assign(grade=np.array(["low", "mid", "high"])[grade], called=grade >= 1, model=ROWS.index % 2)
    rows.to_csv("a.csv")
    line = "benchmark a.csv --dataset day --model model --label y --score grade --levels low,mid,high --metric recall"
    by_cell = rows[rows["y"] == 1].groupby(["model", "day"])["called"].mean()
    means = {row["model"]: row["mean"] for row in found(f"{line} --threshold mid")["models"]}
    assert means == approx(by_cell.groupby("model").mean().to_dict())
    assert "holds grades" in refusal(f"{line} --threshold 1")


def test_a_code_with_a_decimal_comma_is_not_taken_for_two():
    rows = ROWS[["y"]].assign(new=ROWS["new"].astype(float).round(4).where(ROWS.index >= 100, 99.9))
    rows.to_csv("rows.csv", sep=";", decimal=",")
    line = "evaluate rows.csv --label y --score new --drop-missing --missing"
    assert "write one code as 99.9, and two as 99.0,9" in refusal(f"{line} 99,9")
    assert found(f"{line} 99.0,9")["roc_auc"] == auc_of(rows)


def test_statas_floats_meet_a_threshold_that_they_equal():
    tenths = (10 * ROWS["new"].astype(float)).round()
    ROWS[["y"]].assign(p=(tenths / 10).astype("float32")).to_stata("study.dta")
    line = "evaluate study.dta --label y --score p"
    assert found(f"{line} --threshold 0.7")["sensitivity"] == approx(recall_score(ROWS["y"], tenths >= 7))
    assert found(f"{line} --missing 0.7 --drop-missing")["n_omitted"] == (tenths == 7).sum() > 0


def test_words_that_were_numbered_by_the_alphabet():
    called = ROWS["new"] > 0.4
    words = {"y": np.where(ROWS["y"], "case", "control"), "test": np.where(called, "abnormal", "normal")}
    pd.DataFrame(words, dtype="category").assign(new=ROWS["new"]).to_stata("study.dta")
    line = "evaluate study.dta --label y"
    assert "say which is positive with --positive" in refusal(f"{line} --score new")
    assert "say which is positive with --test-positive" in refusal(f"{line} --positive case --score test")
    result = found(f"{line} --positive case --score test --test-positive abnormal")
    assert result["sensitivity"] == approx(recall_score(ROWS["y"], called))
