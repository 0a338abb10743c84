"""No option, row or file is lost on the command line, and its messages speak of flags."""

import io
import json
import os
import stat
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout

import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics as sk
from typer.testing import CliRunner

import fastmetrics as fm
from fastmetrics.cli.app import app
from tests.cli.test_evaluate_command import DATA, EXAMPLE, ILL, run

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and names")


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="study.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


class Terminal(io.StringIO):
    def isatty(self):
        return True


def on_a_terminal(*arguments):
    with redirect_stdout(Terminal()) as shown, redirect_stderr(Terminal()):
        app([*map(str, arguments)], standalone_mode=False)
    return shown.getvalue()


def estimates(result):
    return {row["model"]: row["estimate"] for row in json.loads(result.stdout)["models"]}


def test_each_score_has_its_direction(saved):
    file = saved(DATA.assign(health=-DATA["logistic"]))
    result = run("compare", "--score", "health", "--direction", "higher", "--direction", "lower", "--json", file=file)
    expected = {"forest": sk.roc_auc_score(ILL, DATA["forest"]), "health": sk.roc_auc_score(ILL, DATA["logistic"])}
    assert estimates(result) == approx(expected)
    assert "--direction" not in result.stderr


def test_each_score_has_its_threshold():
    thresholds = "--threshold", 0.3, "--threshold", 15
    result = run("compare", "--score", "mean_radius", "--metric", "accuracy", *thresholds, "--json")
    expected = {"forest": DATA["forest"] >= 0.3, "mean_radius": DATA["mean_radius"] >= 15}
    assert estimates(result) == approx({name: sk.accuracy_score(ILL, called) for name, called in expected.items()})


def test_a_report_gives_each_score_its_rule(saved, tmp_path):
    file = saved(DATA.assign(smallness=-DATA["mean_radius"]))
    rules = "--direction", "higher", "--direction", "lower", "--threshold", 0.3, "--threshold", -15
    run("report", "--score", "smallness", *rules, "-o", tmp_path / "r.html", file=file)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "forest is 0.3 or more" in page and "smallness is -15 or less" in page
    difference = sk.roc_auc_score(ILL, DATA["forest"]) - sk.roc_auc_score(ILL, DATA["mean_radius"])
    assert f"forest − smallness</td><td>{difference:.3f}" in page


@pytest.mark.parametrize("command", ["compare", "report"])
@pytest.mark.parametrize("option", [("--direction", "lower"), ("--threshold", 0.3)])
def test_any_other_count_is_refused(command, option, tmp_path):
    destination = ["-o", tmp_path / "r.html"] if command == "report" else []
    result = run(command, "--score", "logistic", "--score", "mean_radius", *option, *option, *destination)
    assert result.exit_code == 2 and f"{option[0]} is given 2 times for 3" in result.stderr


def test_an_option_without_effect_says_so():
    assert "--threshold has no effect" in run("compare", "--score", "logistic", "--threshold", 0.3).stderr


@pytest.mark.parametrize(
    "options",
    [
        ("--score", "logistic"),
        ("--threshold", 0.1, "--threshold=0.7"),
        ("--ci", "--cluster", "fold", "--cluster", "id"),
    ],
)
def test_an_option_repeated_with_another_value_is_refused(options):
    result = run("evaluate", *options)
    assert result.exit_code == 2 and "takes one value" in result.stderr and not result.stdout


def test_an_option_repeated_with_its_value_is_no_news():
    result = run("evaluate", "--score", "forest", "--seed", 1, "--seed", "01", "--json", "--json")
    assert json.loads(result.stdout)["score"] == "forest" and not result.stderr


def test_several_keys(saved):
    data = DATA.assign(size=(DATA["mean_radius"] > 13).map({True: "large", False: "small"}))
    groups = json.loads(run("evaluate", "--by", "size", "--by", "fold", "--json", file=saved(data)).stdout)["groups"]
    expected = ILL.groupby([data["size"], data["fold"]]).sum()
    assert [((row["size"], row["fold"]), row["n_pos"]) for row in groups] == list(expected.items())


@pytest.mark.parametrize("options", [[], ["--drop-missing"], ["--by", "fold"]])
def test_a_missing_group_does_not_change_the_overall_result(saved, options):
    file = saved(DATA.assign(ward=pd.Series(["east", "west"] * 50)))
    result = run("evaluate", "--by", "ward", "--json", *options, file=file)
    found = json.loads(result.stdout)
    assert found["roc_auc"] == approx(sk.roc_auc_score(ILL, DATA["forest"]))
    assert (found["n_omitted"], found["n_without_group"]) == (0, 469)
    assert sum(row["n_pos"] for row in found["groups"]) == ILL[:100].sum()
    assert "469 rows" in result.stderr
    assert "469 rows" in run("evaluate", "--by", "ward", *options, file=file).stdout


@pytest.mark.parametrize("options", [[], ["--by", "fold"]])
def test_a_key_that_no_row_has_is_refused(saved, options):
    assert "No row has" in run("evaluate", "--by", "ward", *options, file=saved(DATA.assign(ward=None))).stderr


def test_a_terminal_cuts_many_groups_and_a_pipe_gets_them_all(saved):
    file = saved(pd.DataFrame({"y": [0, 1] * 600, "s": [0.2, 0.8] * 600, "id": range(1200)}))
    shown = on_a_terminal("evaluate", file, "--label", "y", "--score", "s", "--by", "id")
    *rows, notice = shown.split("By group")[1].strip().splitlines()[3:]
    assert [row.split()[0] for row in rows] == [str(key) for key in range(60)]
    assert "60 of 1,200 rows" in notice and "--json" in notice
    piped = CliRunner().invoke(app, ["evaluate", str(file), "--label", "y", "--score", "s", "--by", "id"]).stdout
    rows = piped.split("By group")[1].strip().splitlines()[2:]
    assert [row.split()[0] for row in rows] == [str(key) for key in range(1200)]


def test_a_file_name_is_no_markup(saved, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    file = saved(DATA, "[bold]study.csv")
    arguments = ["evaluate", str(file), "--label", "diagnosis", "--positive", "malignant", "--score", "forest"]
    with redirect_stdout(io.StringIO()), redirect_stderr(Terminal()) as progress:
        app(arguments, standalone_mode=False)
    assert "[bold]study.csv" in progress.getvalue()


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_saving_over_a_file_keeps_its_mode(tmp_path, mode):
    accumulator = fm.Accumulator()
    accumulator.update([0, 1], [0.1, 0.9])
    for save in (accumulator.save, lambda path: run("table", "-o", path)):
        path = tmp_path / "saved.csv"
        path.write_bytes(b"")
        path.chmod(mode)
        save(path)
        assert path.stat().st_size and stat.S_IMODE(path.stat().st_mode) == mode


@pytest.mark.parametrize("name", ["absent/state.fm", "folder", "file/state.fm"])
def test_a_failed_save_names_the_users_path(tmp_path, name):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(OSError) as raised:
        fm.Accumulator().save(tmp_path / name)
    assert raised.value.filename == str(tmp_path / name) and ".part" not in str(raised.value)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "folder"]


@pytest.mark.parametrize("redirected", ["stdin", "stdout"])
def test_a_redirection_does_not_write_over_the_input(saved, redirected):
    file = saved(DATA)
    before = file.read_bytes()
    command = [sys.executable, "-m", "fastmetrics", "table", "--label", "diagnosis", "--positive", "malignant"]
    command += ["--score", "forest", *(["-", "-o", file] if redirected == "stdin" else [file])]
    with file.open("rb" if redirected == "stdin" else "ab") as stream:
        finished = subprocess.run(command, stderr=subprocess.PIPE, check=False, **{redirected: stream})
    assert finished.returncode == 2 and b"the input" in finished.stderr
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "flag", "argument"),
    [
        (["evaluate", "--ignore", "malignant"], "--positive", "pos_label"),
        (["evaluate", "--max-bins", 1], "--max-bins is 1", "None"),
        (["evaluate", "--memory-limit", "much"], "--memory-limit is 'much'", "memory_limit"),
        (["evaluate", "--threshold", 2], "undefined", "on_undefined"),
        (["compare", "--score", "logistic", "--metric", "brier", "--direction", "lower"], "--direction", "direction="),
    ],
)
def test_messages_name_flags(arguments, flag, argument):
    message = run(*arguments).stderr
    assert flag in message and argument not in message


def test_the_users_own_words_are_not_reworded(saved):
    file = saved(DATA.rename(columns={"fold": "pos_label"}), "y_true.csv")
    assert "'pos_label'" in run("evaluate", score="absent", file=file).stderr
    assert "max_bins.csv cannot be read" in run("evaluate", file=file.with_name("max_bins.csv")).stderr


@pytest.mark.parametrize(
    ("options", "argument"),
    [({"pos_label": None}, "pos_label"), ({"encoding": "nope"}, "encoding"), ({"sheet": "1"}, "sheet")],
)
def test_evaluate_file_names_arguments(options, argument):
    with pytest.raises(fm.InputError, match=argument) as raised:
        fm.evaluate_file(EXAMPLE, "diagnosis", "forest", **{"pos_label": "malignant"} | options)
    assert "--" not in str(raised.value).replace(str(EXAMPLE), "")


def test_dropped_rows_are_mentioned(saved, tmp_path):
    file = saved(DATA.assign(forest=DATA["forest"].mask(ILL)))
    omitted = f"{ILL.sum()} rows with a missing value were omitted"
    failing = ["evaluate", "--ci"], ["compare", "--score", "logistic"], ["report", "-o", tmp_path / "r.html"]
    for arguments in failing:
        result = run(*arguments, "--drop-missing", file=file)
        assert result.exit_code == 2 and omitted in result.stderr
        assert "--positive" in result.stderr and "pos_label" not in result.stderr
    for arguments in (["evaluate", "--json"], ["evaluate", "--max-bins", 8], ["table"]):
        assert omitted in run(*arguments, "--drop-missing", file=file).stderr
    with pytest.raises(fm.InputError, match=f"{omitted} by nan_policy='omit'"):
        fm.evaluate_file(file, "diagnosis", "forest", pos_label="malignant", nan_policy="omit", on_undefined="raise")


@pytest.mark.parametrize("command", [["summary"], ["plot", "confusion", "-o", "a.svg"]])
def test_commands_that_need_no_flag_for_gaps_count_them_and_name_none(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.csv").write_text("y,s\n,5\n" + "1,9\n1,3\n0,4\n0,1\n" * 5)

    def notes(threshold):
        arguments = [*command, "study.csv", "--label", "y", "--score", "s", "--threshold", threshold]
        return CliRunner().invoke(app, arguments).output

    passed = notes("4")
    refused = notes("high")
    assert "missing value: 1" in passed or "(1 omitted)" in passed
    assert "omitted for a missing value: 1." in refused
    assert "--drop-missing" not in passed + refused


def test_the_list_of_commands_cuts_no_description():
    listed = CliRunner().invoke(app, ["--help"]).stdout.partition("Commands:")[2]
    assert "..." not in listed and "differences." in listed
