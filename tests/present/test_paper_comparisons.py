"""Comparisons and subgroups in Word."""

import docx
import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import fastmetrics as fm
from tests.cli.test_evaluate_command import DATA, ILL, run


def read(path):
    document = docx.Document(path)
    tables = [[[cell.text for cell in row.cells] for row in table.rows] for table in document.tables]
    return tables, " ".join(paragraph.text for paragraph in document.paragraphs)


@pytest.mark.parametrize(
    ("lang", "heading", "test"), [("en", "Difference, %", "McNemar's"), ("zh", "差值/%", "McNemar 检验")]
)
def test_a_comparison_has_its_statistic(tmp_path, lang, heading, test):
    options = "--score", "naive_bayes", "--metric", "sensitivity", "--lang", lang, "-o", tmp_path / "t.docx"
    assert run("compare", *options).exit_code == 0
    (estimates, (header, row), _), text = read(tmp_path / "t.docx")
    first, second = (DATA.loc[ILL, name] >= 0.5 for name in ("forest", "naive_bayes"))
    only_first, only_second = (first & ~second).sum(), (second & ~first).sum()
    low, high = stats.binomtest(first.sum(), len(first)).proportion_ci(method="wilson")
    assert estimates[1][1].replace("~", "–") == f"{100 * first.mean():.1f}\n({100 * low:.1f}–{100 * high:.1f})"
    assert header[1].startswith(heading) and header[4] == "z" and test in text
    z = (only_first - only_second) / np.sqrt(only_first + only_second)
    p = stats.binomtest(only_first, only_first + only_second).pvalue
    assert row[2:] == [str(only_first), str(only_second), f"{z:.2f}", f"{p:.3f}"]


def test_the_command_and_the_library_write_one_table(tmp_path):
    scores = ["forest", "logistic", "mean_radius"]
    run("compare", "--score", "logistic", "--score", "mean_radius", "-o", tmp_path / "command.docx")
    result = fm.compare(ILL, DATA[scores])
    fm.show(result).save(tmp_path / "library.docx")
    (estimates, tests), text = read(tmp_path / "library.docx")
    assert read(tmp_path / "command.docx")[0][:2] == [estimates, tests]
    assert tests[0][2:] == ["t", "df", "P", "Adjusted P"] and "χ²(2) = " in text and "Holm" in text
    assert [row[2] for row in tests[1:]] == [f"{each:.2f}" for each in result.pairs["statistic"].to_pylist()]
    fm.show(result, digits=5).save(tmp_path / "long.docx")
    assert read(tmp_path / "long.docx")[0][0][1][1].startswith(f"{roc_auc_score(ILL, DATA['logistic']):.5f}\n")


@pytest.mark.parametrize(("lang", "last"), [("en", "Between groups"), ("zh", "组间比较")])
def test_subgroups_are_one_table_over_their_tests(tmp_path, lang, last):
    options = "--by", "fold", "--threshold", 15, "--lang", lang, "--unit", "masses", "-o", tmp_path / "t.docx"
    assert run("evaluate", *options, score="mean_radius").exit_code == 0
    tables, text = read(tmp_path / "t.docx")
    header, *folds, tests = tables[0]
    found = (DATA["mean_radius"] >= 15)[ILL].groupby(DATA["fold"])
    pearson = stats.chi2_contingency([found.sum(), found.size() - found.sum()])
    assert header[0] == "fold" and [row[4].split()[0] for row in folds] == [
        f"{100 * each:.1f}" for each in found.mean()
    ]
    assert (tests[0], tests[4]) == (last, f"χ²(4) = {pearson.statistic:.2f}\nP = {pearson.pvalue:.3f}")
    assert "mean_radius ≥ 15" in text and "masses" in text


def test_groups_from_the_library(tmp_path):
    table = fm.by_group(ILL, DATA["forest"], DATA["fold"], "sensitivity", intervals=True)
    fm.show(table, lang="zh").save(tmp_path / "t.docx")
    ((header, *rows),), text = read(tmp_path / "t.docx")
    assert header == ["组", "病例/对照", "灵敏度/%\n(95% CI)"] and len(rows) == 5 and "Wilson 法" in text
    fm.show(table.append_column("mine", table["n_pos"])).save(tmp_path / "changed.docx")
    assert read(tmp_path / "changed.docx")[0][0][0] == [*table.column_names, "mine"]
    fm.show(fm.compare_groups(ILL, DATA["mean_radius"], DATA["fold"])).save(tmp_path / "groups.docx")
    (estimates, _), text = read(tmp_path / "groups.docx")
    assert estimates[0][0] == "Group" and "Welch's test of the logits" in text
