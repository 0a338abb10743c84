"""One table for several metrics, in each format and language."""

import ast
import csv
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as sk

import fastmetrics as fm
from fastmetrics.present.translating import _by_english
from tests.analysis.test_comparing import MODELS, SITE, Y

HOSTILE = "=1+1 <b>{x}|low"
SCORES = {"low": MODELS["b"], HOSTILE: MODELS["a"], "rapid": MODELS["rapid"]}
PEERS = {
    "roc_auc": sk.roc_auc_score,
    "fpr": lambda y, scores: 1 - sk.recall_score(~y, scores < 0.5),
}


@pytest.fixture(scope="module")
def results():
    return fm.compare(Y, SCORES, list(PEERS))


def test_the_best_of_each_column_is_marked_in_its_own_direction(results):
    auc, fpr = f"{PEERS['roc_auc'](Y, MODELS['a']):.4f}", f"{PEERS['fpr'](Y, MODELS['rapid']):.4f}"
    shown = fm.show(results)
    marks = {
        repr(shown): r"\* ([\d.]+) \(",
        shown.to_markdown(): r"\*\*([\d.]+) \(",
        shown._repr_html_(): r"<strong>([\d.]+) \(",
        shown.to_latex(): r"\\textbf{([\d.]+) \(",
    }
    for text, mark in marks.items():
        assert re.findall(mark, text) == [auc, fpr]
    assert "<b>" not in shown.to_html() and shown.to_latex().isascii()
    assert re.search(r"rapid +† ", repr(shown))
    assert repr(pickle.loads(pickle.dumps(shown))) == repr(shown)


def test_a_yes_no_model_is_never_the_best_by_an_area():
    noise = np.random.default_rng(0).random((2, len(Y)))
    shown = fm.show(fm.compare(Y, {"rapid": MODELS["rapid"], "u": noise[0], "v": noise[1]}, ["roc_auc"]))
    (best,) = [line for line in repr(shown).splitlines() if " * " in line]
    assert "rapid" not in best


def test_slices_in_csv(tmp_path):
    scored = {name: MODELS[name] for name in "ab"}
    fm.show(fm.compare(Y, scored, list(PEERS), by={"site": SITE, "all": 0 * SITE})).save(tmp_path / "t.csv")
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [row["site"] for row in rows] == list("0011")
    for row in rows:
        own = int(row["site"]) == SITE
        for metric, peer in PEERS.items():
            expected = peer(Y[own], scored[row["model"]][own])
            assert float(row[f"{metric}_low"]) < float(row[metric]) == approx(expected)


def test_word_and_excel_in_chinese(results, tmp_path):
    docx, openpyxl = pytest.importorskip("docx"), pytest.importorskip("openpyxl")
    shown = fm.show(results, lang="zh")
    shown.save(tmp_path / "t.docx")
    shown.save(tmp_path / "t.xlsx")
    table = docx.Document(tmp_path / "t.docx").tables[0]
    assert [cell.text for cell in table.rows[0].cells] == ["模型", "AUC\n(95% CI)", "误诊率/%\n(95% CI)"]
    assert [row.cells[0].text for row in table.rows[1:]] == [HOSTILE, "low", "rapid"]
    assert [bool(row.cells[1].paragraphs[0].runs[0].bold) for row in table.rows[1:]] == [True, False, False]
    board, _, in_full = openpyxl.load_workbook(tmp_path / "t.xlsx").worksheets
    assert (board["A3"].value, board["A3"].data_type, board["B3"].font.bold) == (HOSTILE, "s", True)
    assert in_full["B3"].value == approx(sk.roc_auc_score(Y, MODELS["a"]))


def test_comparisons_of_other_models_are_refused(results):
    other = fm.compare(Y, {name: MODELS[name] for name in "ab"})
    with pytest.raises(fm.InputError, match="differ in their models or slices"):
        fm.show(results | {"other": other})


def test_all_that_is_worded_has_a_phrase():
    templates = set()
    for path in Path(fm.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("Worded", "worded"):
                templates |= {each.value.lower() for each in node.args if isinstance(each, ast.Constant)}
    assert templates and templates - set(_by_english()) == set()
