"""Control characters in names are spelled out in every table and plot, and real scripts stay as they are."""

import docx
import openpyxl
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import fastmetrics as fm
from fastmetrics import plots
from fastmetrics.present.showing import SUFFIXES

CONTROLS = "\x1b\x9b\u202e\u2067\u200f\u2028"
NAME = f"a{CONTROLS}b"
SPELLED = r"a\x1b\x9b\u202e\u2067\u200f\u2028b"
SCRIPTS = ["שלום\u200f!", "می\u200cخواهم", "क्\u200dष", "肌钙\u3000蛋白", "\U00031350", "\ue816"]
LABELS, SCORES = [1, 1, 1, 0, 0, 0] * 10, [0.9, 0.7, 0.3, 0.6, 0.2, 0.1] * 10
MODELS = {NAME: SCORES, "other": SCORES[1:] + SCORES[:1]}
GROUPS = [NAME] * 30 + ["other"] * 30


def text_of(path):
    if path.suffix == ".xlsx":
        return " ".join(str(cell) for sheet in openpyxl.load_workbook(path) for row in sheet.values for cell in row)
    if path.suffix == ".docx":
        return " ".join(docx.Document(path).element.xpath("//w:t/text()"))
    text = path.read_text(encoding="utf-8")
    return text.replace(r"\textbackslash{}", "\\").replace("\\\\", "\\")


def views_of(shown, folder):
    views = {"terminal": repr(shown), "notebook": shown._repr_html_()}
    for suffix in SUFFIXES:
        shown.save(folder / f"table{suffix}")
        views[suffix] = text_of(folder / f"table{suffix}")
    return views


@pytest.mark.parametrize(
    "make",
    [
        lambda: {"model": [NAME], NAME: [0.5]},
        lambda: fm.compare(LABELS, MODELS),
        lambda: fm.summary(LABELS, {NAME: SCORES}, n_resamples=50),
    ],
    ids=["cell and header", "comparison", "summary and its note"],
)
def test_every_table_spells_out_controls(make, tmp_path):
    for view, text in views_of(fm.show(make()), tmp_path).items():
        assert SPELLED in text and not set(text) & set(CONTROLS), view


def test_every_table_keeps_real_scripts(tmp_path):
    for view, text in views_of(fm.show({"model": SCRIPTS}), tmp_path).items():
        assert [name for name in SCRIPTS if name not in text] == [], view


def curve():
    return fm.curve(LABELS, SCORES)


def graded():
    return fm.curve(LABELS, pd.Categorical([NAME, NAME, "mid", "mid", "low", "low"] * 10, ["low", "mid", NAME], True))


def benchmark():
    runs = {"model": [NAME, "other"] * 6, "task": sorted([*range(6)] * 2), "auc": [0.9, 0.8] * 6}
    return fm.benchmark(runs, model="model", dataset="task", value="auc")


OF_CURVES = ("roc", "precision_recall", "det", "gains", "thresholds", "calibration", "distributions", "decision_curve")
PLOTS = {name: lambda ax, name=name: getattr(plots, name)({NAME: curve()}, ax) for name in OF_CURVES} | {
    "label": lambda ax: plots.roc(curve(), ax, label=NAME),
    "grade at a cut-point": lambda ax: plots.roc(graded(), ax, cutpoint=NAME),
    "grades on an axis": lambda ax: plots.distributions(graded(), ax),
    "confusion": lambda ax: plots.confusion({NAME: curve().at(0.5)}, ax),
    "comparison": lambda ax: plots.comparison(fm.compare(LABELS, MODELS), ax),
    "groups": lambda ax: plots.groups(fm.by_group(LABELS, SCORES, GROUPS, "roc_auc", intervals=True), ax=ax),
    "pair on an axis": lambda ax: plots.groups(fm.compare(LABELS, MODELS, by=[0] * 30 + [1] * 30), ax=ax),
    "critical_difference": lambda ax: plots.critical_difference(benchmark(), ax),
}


def drawn_by(plot):
    ax = plot(Figure(figsize=(12, 8)).subplots())
    texts = [*ax.findobj(Text), *ax.get_xticklabels(), *ax.get_yticklabels()]
    return " ".join(text.get_text().replace("\n", "") for text in texts)


@pytest.mark.parametrize("name", PLOTS)
def test_every_plot_spells_out_controls(name):
    drawn = drawn_by(PLOTS[name])
    assert SPELLED in drawn and not set(drawn) & set(CONTROLS)


def test_a_legend_keeps_real_scripts_and_line_breaks():
    names = [*SCRIPTS[:3], "two\nlines"]
    legend = plots.roc(dict.fromkeys(names, curve()), Figure().subplots()).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == [f"{name}: AUC 0.889" for name in names]
