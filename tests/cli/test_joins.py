"""One file per model, --labels and --on."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from fastmetrics.cli.app import app
from fastmetrics.cli.study import Models

N_ROWS = 40
RANDOM = np.random.default_rng(0)
Y = np.arange(N_ROWS) % 2
ROWS = pd.DataFrame(
    {
        "id": np.arange(N_ROWS),
        "y": Y,
        "old": (RANDOM.normal(Y * 0.5) / 10 + 0.5).round(3),
        "new": (RANDOM.normal(Y * 2.0) / 10 + 0.4).round(3),
        "w": RANDOM.integers(1, 4, N_ROWS),
        "site": np.arange(N_ROWS) // 20,
        "patient": np.arange(N_ROWS) // 4,
    }
)
SHUFFLED = ROWS.sample(frac=1, random_state=1)
AUC = {model: roc_auc_score(Y, ROWS[model]) for model in ("old", "new")}
APART = "evaluate scores.csv --labels labels.csv --label y --score new"
BOTH = "compare old.csv new.csv --label y --score p"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("old.csv", ROWS, "id", "y", p="old")
    save("new.csv", SHUFFLED, "id", "y", p="new")
    save("scores.csv", SHUFFLED, "id", "new")
    save("labels.csv", ROWS, "id", "y")


def save(name, rows, *columns, **renamed):
    table = rows[list(columns)].assign(**{new: rows[old] for new, old in renamed.items()})
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    write = {".parquet": table.to_parquet, ".xlsx": table.to_excel}.get(path.suffix, table.to_csv)
    write(path, index=False)


def run(line, **options):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False, **options)


def answer(line, **options):
    result = run(f"{line} --json", **options)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def refusal(line):
    result = run(line)
    assert result.exit_code == 2, result.output
    return result.stderr


def estimates(line):
    return {row["model"]: row["estimate"] for row in answer(line)["models"]}


def test_each_file_is_a_model():
    save("one.csv", ROWS, "y", "old", "new")
    assert estimates(f"{BOTH} --on id") == approx(AUC)
    assert answer(f"{BOTH} --on id") == answer("compare one.csv --label y --score old --score new")


def test_a_score_for_each_file_and_labels_in_only_one():
    found = estimates("compare old.csv scores.csv --label y --score p --score new --on id")
    assert found == approx({"old": AUC["old"], "scores": AUC["new"]})
    assert "3 times for 2 files" in refusal(f"{BOTH} --score p --score p")


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["runs/a/test.csv", "runs/b/test.csv"], ["a/test", "b/test"]),
        (["a/out/test.csv", "b/out/test.csv"], ["a/out/test", "b/out/test"]),
        (["m.csv", "m.parquet"], ["m.csv", "m.parquet"]),
        (["v1.2.csv.gz", "y.csv"], ["v1.2", "y.csv"]),
    ],
)
def test_names(files, names):
    for file, model in zip(files, AUC):
        save(file, ROWS, "y", p=model)
    assert estimates(f"compare {' '.join(files)} --label y --score p") == approx(dict(zip(names, AUC.values())))


@pytest.mark.parametrize("baseline", ["old", "old.csv", "./old.csv"])
def test_baseline(baseline):
    assert answer(f"{BOTH} --on id --baseline {baseline}") == answer(f"{BOTH} --on id --baseline old")
    assert "'old', 'new'" in refusal(f"{BOTH} --on id --baseline p")


def test_a_file_given_twice():
    assert "given twice" in refusal("compare old.csv ./old.csv --label y --score p")


@pytest.mark.parametrize(
    ("in_scores", "in_labels"),
    [
        (lambda ids: ids, str),
        (float, str),
        (lambda id_: id_ - 7, str),
        (lambda id_: id_ + 2**62, str),
        (lambda id_: id_ * 10**15, str),
        (lambda id_: np.uint64(id_ + 2**63), str),
        (lambda id_: f"{10**30 + id_}", str),
        (lambda id_: f"P{id_}", lambda id_: f" {id_} "),
        (lambda id_: "0" * (id_ % 2) + str(id_ // 2), str),
        (int, lambda id_: f"{id_:04}"),
    ],
)
def test_ids_match_across_types(in_scores, in_labels):
    save("scores.parquet", SHUFFLED.assign(id=[in_scores(int(each)) for each in SHUFFLED["id"]]), "id", "new")
    save("labels.csv", ROWS.assign(id=[in_labels(in_scores(each)) for each in range(N_ROWS)]), "id", "y")
    assert answer(f"{APART.replace('scores.csv', 'scores.parquet')} --on id")["roc_auc"] == approx(AUC["new"])


def test_ids_that_have_lost_digits():
    save("labels.parquet", ROWS.assign(id=ROWS["id"] + 2.0**60), "id", "y")
    assert "too long" in refusal(f"{APART.replace('labels.csv', 'labels.parquet')} --on id")


@pytest.mark.parametrize("prefix", ["", "P"])
@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (ROWS.iloc[2:], "2 ids are in scores.csv but not in labels.csv"),
        (ROWS.iloc[[*range(N_ROWS), 3]], "1 id is repeated in column 'id' of labels.csv"),
        (ROWS.iloc[[*range(1, N_ROWS), 3]], "3' at line 4 and line 41"),
        (pd.concat([ROWS, ROWS[:3].assign(id=[77, 78, 79])]), "3 ids are in labels.csv but not in scores.csv"),
        (ROWS.replace({"id": {5: 55}}), "55' at line 7"),
    ],
)
def test_ids_that_do_not_pair(rows, words, prefix):
    save("scores.csv", SHUFFLED.assign(id=prefix + SHUFFLED["id"].astype(str)), "id", "new")
    save("labels.csv", rows.assign(id=prefix + rows["id"].astype(str)), "id", "y")
    assert words in refusal(f"{APART} --on id --drop-missing")


def test_ids_repeated_alike_in_both_files():
    save("old.csv", ROWS, "y", id="patient", p="old")
    save("new.csv", ROWS, "y", id="patient", p="new")
    assert "10 ids are repeated" in refusal(f"{BOTH} --on id")


@pytest.mark.parametrize("missing", ["", "NA", " "])
def test_missing_ids(missing):
    save("labels.csv", ROWS.astype({"id": str}).replace({"id": {"4": missing}}), "id", "y")
    message = refusal(f"{APART} --on id --drop-missing")
    assert "1 row has a missing id in column 'id' of labels.csv, the first at line 6" in message


def test_labels_must_agree():
    save("new.csv", SHUFFLED, "y", p="new")
    assert f"disagree in {(SHUFFLED['y'].to_numpy() != Y).sum()} rows" in refusal(BOTH)
    save("new.csv", SHUFFLED.assign(y=SHUFFLED["y"] ^ (SHUFFLED["id"] < 3)), "id", "y", p="new")
    assert "disagree in 3 rows" in refusal(f"{BOTH} --on id")


def test_labels_agree_however_they_are_spelled():
    save("new.csv", ROWS.astype({"y": bool}), "y", p="new")
    assert estimates(BOTH) == approx(AUC)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
@pytest.mark.parametrize("name", ["id", "Specimen"])
def test_ids_in_two_orders_are_not_paired_by_position(suffix, name):
    """Both files are sorted by label, so their labels agree."""
    save("old.csv", ROWS.sort_values("y"), "y", **{name: "id"}, p="old")
    save(f"new{suffix}", SHUFFLED.sort_values("y"), "y", **{name: "id"}, p="new")
    line = BOTH.replace("new.csv", f"new{suffix}")
    assert f"--on {name}" in refusal(line)
    assert estimates(f"{line} --on {name}") == approx(AUC)


def test_repeated_ids_in_two_orders_are_refused_too():
    save("scores.csv", SHUFFLED, "new", patient_id="patient")
    save("labels.csv", ROWS, "y", patient_id="patient")
    assert "'patient_id' in different orders" in refusal(APART)


def test_columns_of_each_models_own_are_no_ids():
    for model in AUC:
        own = ROWS.assign(rank=ROWS[model].rank(method="first"), logit=ROWS[model] + ROWS["id"] / 1e6)
        save(f"{model}.csv", own.assign(call=own["rank"] > 20), "y", "rank", "logit", "call", p=model)
    assert estimates(BOTH) == approx(AUC)


def test_a_pandas_index_in_two_orders_is_an_id():
    ROWS[["y"]].to_csv("labels.csv")
    SHUFFLED[["new"]].to_csv("scores.csv")
    assert "--on ''" in refusal(APART)
    assert answer(f"{APART} --on=")["roc_auc"] == approx(AUC["new"])


def test_a_shared_column_that_cannot_be_read_hides_no_ids():
    save("labels.xlsx", ROWS.assign(note="=A1"), "note", "id", "y")
    save("scores.csv", SHUFFLED.assign(note=""), "note", "id", "new")
    assert "--on id" in refusal(APART.replace("labels.csv", "labels.xlsx"))


def test_ids_in_one_order_confirm_the_pairing():
    save("scores.csv", ROWS.astype({"id": float}), "id", "new")
    result = run(f"{APART} --json")
    assert json.loads(result.stdout)["roc_auc"] == approx(AUC["new"]) and not result.stderr


def test_typed_ids_are_kept_as_they_are():
    ids = ["NA", "null", "aB3", "Ab3", *map(str, range(4, N_ROWS))]
    save("scores.parquet", ROWS.assign(id=ids).loc[SHUFFLED.index], "id", "new")
    save("labels.csv", ROWS.assign(id=ids), "id", "y")
    assert answer(f"{APART.replace('scores.csv', 'scores.parquet')} --on id")["roc_auc"] == approx(AUC["new"])


@pytest.mark.parametrize("scored", [N_ROWS, N_ROWS - 2], ids=["all scored", "some never scored"])
def test_ignored_rows_are_absent_from_a_join(scored):
    save("labels.csv", ROWS.assign(y=ROWS["y"].where(ROWS["id"] < 35, -1)), "id", "y")
    save("scores.csv", SHUFFLED[SHUFFLED["id"] < scored], "id", "new")
    found = answer(f"{APART} --on id --ignore -1")
    assert (found["roc_auc"], found["n_omitted"]) == (approx(roc_auc_score(Y[:35], ROWS["new"][:35])), 0)


def test_an_ignored_label_must_agree_too():
    save("new.csv", SHUFFLED.assign(y=SHUFFLED["y"].where(SHUFFLED["id"] > 0, -1)), "id", "y", p="new")
    assert "disagree in 1 row" in refusal(f"{BOTH} --on id --ignore -1")


def test_stored_grades_keep_their_order_in_a_join():
    grades = pd.Categorical.from_codes(SHUFFLED["w"] - 1, ["3", "2", "1"], ordered=True)
    save("scores.parquet", SHUFFLED.assign(new=grades), "id", "new")
    found = answer(f"{APART.replace('scores.csv', 'scores.parquet')} --on id")
    assert found["roc_auc"] == approx(roc_auc_score(Y, ROWS["w"]))


def test_by_position():
    save("scores.csv", ROWS, "new")
    assert answer(APART)["roc_auc"] == approx(AUC["new"])
    assert "paired by position" in run(APART).stderr
    save("scores.csv", ROWS[1:], "new")
    assert "scores.csv has 39, labels.csv has 40" in refusal(APART)


@pytest.mark.parametrize("on", ["", "--on id"])
def test_blank_rows_at_the_end_are_no_rows(on):
    save("scores.csv", ROWS, "id", "new")
    Path("labels.csv").write_text(Path("labels.csv").read_text() + ",\n,\n\n")
    assert answer(f"{APART} {on}")["roc_auc"] == approx(AUC["new"])


@pytest.mark.parametrize("on", ["", "--on id"])
def test_a_row_missing_anywhere_is_dropped_everywhere(on):
    rows = SHUFFLED if on else ROWS
    save("old.csv", ROWS.assign(old=ROWS["old"].mask(ROWS["id"] == 30)), "id", "y", p="old")
    save("new.csv", rows.assign(y=rows["y"].mask(rows["id"] == 8)), "id", "y", p="new")
    kept = ROWS.drop([8, 30])
    assert estimates(f"{BOTH} {on} --drop-missing") == approx({m: roc_auc_score(kept["y"], kept[m]) for m in AUC})
    assert "2 rows with a missing value were omitted" in run(f"{BOTH} {on} --drop-missing").stderr
    assert f"line {list(rows['id']).index(8) + 2} of new.csv" in refusal(f"{BOTH} {on}")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_an_empty_line_in_a_single_column_shifts_no_row(suffix):
    save(f"scores.{suffix}", ROWS.assign(new=ROWS["new"].mask(ROWS["id"] == 0)), "new")
    save("labels.csv", ROWS.assign(y=ROWS["y"].mask(ROWS["id"] == 30)), "y")
    for path in Path().glob("*.csv"):
        path.write_text(path.read_text().replace('""', ""))
    kept = ROWS.drop([0, 30])
    found = answer(f"evaluate scores.{suffix} --labels labels.csv --label y --score new --drop-missing")
    assert found["roc_auc"] == approx(roc_auc_score(kept["y"], kept["new"]))


@pytest.mark.parametrize("option", ["--weight w", "--frequency w", "--by site", "--cluster patient --ci"])
@pytest.mark.parametrize("holders", [["scores"], ["labels"], ["scores", "labels"]])
def test_other_columns_may_be_in_either_file(option, holders):
    column = option.split()[1]
    save("scores.csv", SHUFFLED, "id", "new", *([column] if "scores" in holders else []))
    save("labels.parquet", ROWS, "id", "y", *([column] if "labels" in holders else []))
    save("one.csv", SHUFFLED, *ROWS)
    found = answer(f"evaluate scores.csv --labels labels.parquet --on id --label y --score new {option}")
    assert found == answer(f"evaluate one.csv --label y --score new {option}")


def test_other_columns_must_agree_and_exist():
    assert "no column 'w' in any of" in refusal(f"{APART} --on id --weight w")
    save("scores.csv", SHUFFLED, "id", "new", "w")
    save("labels.csv", ROWS.assign(w=ROWS["w"] + (ROWS["id"] < 2)), "id", "y", "w")
    assert "disagree in 2 rows" in refusal(f"{APART} --on id --weight w")


def test_scores_and_labels_under_one_name():
    save("submission.csv", SHUFFLED, "id", y="new")
    found = answer("evaluate submission.csv --labels labels.csv --on id --label y --score y")
    assert found["roc_auc"] == approx(AUC["new"])


def test_a_bad_cell_is_named_by_its_own_file_and_line():
    save("new.csv", SHUFFLED.assign(new=["x" if row == 5 else "0.5" for row in range(N_ROWS)]), "id", p="new")
    assert "line 7 of new.csv" in refusal(f"{BOTH} --on id")
    assert "old.csv: There is no column 'key'" in refusal(f"{BOTH} --on key")
    assert "absent.csv cannot be read" in refusal(APART.replace("labels.csv", "absent.csv"))


def test_standard_input():
    found = answer(f"{APART.replace('scores.csv', '-')} --on id", input=Path("scores.csv").read_text())
    assert found["roc_auc"] == approx(AUC["new"])


def test_options_that_cannot_work():
    assert "--labels needs all rows in memory" in refusal(f"{APART} --on id --memory-limit 1GB")
    assert "--labels needs all rows in memory" in refusal(f"{APART} --on id --max-bins 100")
    assert "only one" in refusal("evaluate old.csv --label y --score p --on id")


@pytest.mark.parametrize("command", [APART.replace("evaluate", "table"), BOTH.replace("compare", "report")])
def test_no_output_replaces_any_input(command):
    for name in [word for word in command.split() if word.endswith(".csv")]:
        before = Path(name).read_bytes()
        assert "would overwrite" in refusal(f"{command} --on id -o {name}")
        assert Path(name).read_bytes() == before


def test_a_report_of_several_files():
    assert run(f"{BOTH.replace('compare', 'report')} --on id -o report.html").exit_code == 0
    page = Path("report.html").read_text(encoding="utf-8")
    assert "old.csv + new.csv" in page
    assert list(AUC.values()) == approx([0.7925, 0.85875]) and "AUC 0.793" in page and "AUC 0.859" in page


def test_text_ids():
    named = ROWS.assign(id=[*(f"例{row}" for row in range(N_ROWS - 1)), "the last one"])
    save("labels.parquet", named, "id", "y")
    command = f"{APART.replace('labels.csv', 'labels.parquet')} --on id"
    for rows in (named, named.loc[SHUFFLED.index]):
        save("scores.csv", rows, "id", "new")
        assert answer(command)["roc_auc"] == approx(AUC["new"])
        save("scores.csv", rows.replace({"id": {"the last one": "the last two"}}), "id", "new")
        assert "1 id is in scores.csv but not" in refusal(command)
    repeating = named.replace({"id": {"例1": "例2"}})
    save("scores.csv", repeating, "id", "new")
    save("labels.parquet", repeating, "id", "y")
    assert "1 id is repeated" in refusal(command)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_single_columns_without_a_header(suffix):
    write = pd.Series.to_excel if suffix == "xlsx" else pd.Series.to_csv
    write(ROWS["new"].mask(ROWS["id"] == 3), f"scores.{suffix}", header=False, index=False)
    write(ROWS["y"].mask(ROWS["id"] == 30), f"labels.{suffix}", header=False, index=False)
    kept = ROWS.drop([3, 30])
    found = answer(f"evaluate scores.{suffix} --labels labels.{suffix} --no-header --label 1 --score 1 --drop-missing")
    assert found["roc_auc"] == approx(roc_auc_score(kept["y"], kept["new"]))


def test_json_lines_a_list_element_and_the_rest():
    lists = SHUFFLED.assign(p=[[1 - each, each] for each in SHUFFLED["new"]])
    lists[["id", "p"]].to_json("scores.jsonl", orient="records", lines=True)
    save("labels.csv", ROWS.assign(y=np.array(["cat", "dog", "bird", "dog"])[ROWS["id"] % 4]), "id", "y")
    found = answer("evaluate scores.jsonl --labels labels.csv --on id --label y --score p[1] --positive dog --rest")
    assert found["roc_auc"] == approx(AUC["new"])


def test_each_joined_score_keeps_its_own_rows():
    gappy = ROWS.assign(old=ROWS["old"].mask(ROWS["id"] < 3), new=ROWS["new"].mask(ROWS["id"].between(2, 6)))
    save("old.csv", gappy, "id", p="old")
    save("new.parquet", gappy.loc[SHUFFLED.index], "id", p="new")
    save("labels.csv", ROWS.assign(y=ROWS["y"].mask(ROWS["id"] == 30))[::-1], "id", "y")
    files = {"other_files": [Path("new.parquet")], "labels": Path("labels.csv"), "on": ["id"]}
    study, names = Models(Path("old.csv"), "y", drop_missing=True, **files).named(["p"])
    markers = study.reader(names, None).read_cohort()

    labelled = gappy[gappy["id"] != 30]
    for name in ("old", "new"):
        for found, rows in [
            (markers.models[name], labelled.dropna(subset=name)),
            (markers.common(names)[name], labelled.dropna()),
        ]:
            assert found.scores.tolist() == rows[name].tolist()
            assert found.labels.tolist() == rows["y"].tolist()
            assert found.n_omitted == N_ROWS - len(rows)
