"""Each format is read back by a program that is not ours."""

import csv
import html.parser
import math
import shutil
import subprocess

import docx
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from markdown_it import MarkdownIt

import fastmetrics as fm
from fastmetrics.present.showing import SUFFIXES

NAMES = [
    "=1+1",
    "a_b&c",
    "a|b",
    "<b>x</b>",
    "50% #1 $x$",
    r"\alpha{}^~",
    "[1]*",
    "_x_ `y`",
    "a--b",
    "&amp;",
    "@A1",
    "模型",
]
TABLE = {"model": NAMES, "roc_auc": np.linspace(0.5, 0.94, len(NAMES)), "brier": np.linspace(0.1, 0.21, len(NAMES))}
LABELS, SCORES = [1, 1, 1, 0, 0, 0] * 10, [0.9, 0.7, 0.3, 0.6, 0.2, 0.1] * 10
RUNS = {"model": ["a", "b"] * 12, "dataset": np.arange(24) // 4, "brier": np.tile([0.2, 0.1, 0.3, 0.1], 6)}


class Cells(html.parser.HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.rows, self.tags, self.inside = [], set(), False
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self.inside = True

    def handle_endtag(self, tag):
        self.inside &= tag not in ("td", "th")

    def handle_data(self, text):
        if self.inside:
            self.rows[-1][-1] += text


def test_html_and_markdown_keep_text():
    shown = fm.show(TABLE)
    for page in (shown.to_html(), MarkdownIt().enable("table").render(shown.to_markdown())):
        cells = Cells(page)
        assert [row[0] for row in cells.rows] == ["model", *NAMES]
        assert cells.rows[1][1:] == ["0.5000", "0.1000"]
        assert not cells.tags & {"b", "em", "code", "a"}
        assert page.count("<strong>") == 2 and "<strong>0.9400" in page and "<strong>0.1000" in page


def test_excel_keeps_text_and_numbers(tmp_path):
    fm.show(TABLE | {"id": [2**60] * len(NAMES), "lr": [math.inf, math.nan] * 6}).save(tmp_path / "t.xlsx")
    header, *rows = openpyxl.load_workbook(tmp_path / "t.xlsx").active.rows
    assert [(row[0].value, row[0].data_type) for row in rows] == [(name, "s") for name in NAMES]
    assert [row[1].value for row in rows] == pytest.approx(TABLE["roc_auc"], rel=1e-15)
    assert [rows[0][3].value, rows[0][4].value, rows[1][4].value] == [str(2**60), "inf", None]
    assert header[0].border.top.style and header[0].border.bottom.style and rows[-1][0].border.bottom.style
    assert not rows[1][0].border.bottom.style


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_a_threshold_as_excel_keeps_it_reproduces_its_counts(direction, tmp_path):
    rng = np.random.default_rng(0)
    labels, scores = rng.random(40) < 0.5, np.append(rng.random(37), [0.25, 0.123456789012, 1.23456789012e-20])
    fm.show(fm.curve(labels, scores, direction=direction).table()).save(tmp_path / "t.xlsx")
    _, *rows = openpyxl.load_workbook(tmp_path / "t.xlsx").active.rows
    for cell, tp, fp, *_ in rows:
        threshold = float(cell.value if cell.data_type == "s" else f"{cell.value:.15g}")  # Excel keeps 15 digits
        called = scores >= threshold if direction == "higher" else scores <= threshold
        assert (tp.value, fp.value) == (sum(called & labels), sum(called & ~labels))
    formats = {row[0].value: row[0].number_format for row in rows}
    shown_in_full = ["General", "0.000000000000", "0.00000000000E+00"]
    assert [formats[threshold] for threshold in scores[-3:]] == shown_in_full


def test_csv_holds_no_formula(tmp_path):
    fm.show(TABLE | {"gain": [-0.5] * len(NAMES)}).save(tmp_path / "t.csv")
    with open(tmp_path / "t.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["model"] for row in rows] == ["'" + name if name[0] in "=@" else name for name in NAMES]
    assert [float(row["roc_auc"]) for row in rows] == list(TABLE["roc_auc"])
    assert rows[0]["gain"] == "-0.5"


def test_word_keeps_text(tmp_path):
    fm.show(TABLE | {"odd": ["\x00\x1b"] * len(NAMES)}).save(tmp_path / "t.docx")
    (table,) = docx.Document(tmp_path / "t.docx").tables
    assert [cell.text for cell in table.columns[0].cells] == ["model", *NAMES]
    assert table.cell(len(NAMES), 1).paragraphs[0].runs[0].bold and not table.cell(1, 1).paragraphs[0].runs[0].bold


def test_latex_escapes_text_and_sets_the_best_in_bold():
    latex = fm.show(TABLE).to_latex()
    assert r"a\_b\&c & " in latex and r"\textless{}b\textgreater{}" in latex and r"\toprule" in latex
    grid = fm.show(fm.benchmark(RUNS, model="model", dataset="dataset", value="brier"), digits=2).to_latex()
    assert grid.count(r"& \textbf{0.10 $\pm$ 0.00} & 0.25 $\pm$ 0.07") == 6


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX and Poppler")
def test_latex_compiles(tmp_path):
    latin = {name: list(values[:-1]) for name, values in TABLE.items()}
    body = fm.show(latin).to_latex() + fm.show({"n": range(100)}).to_latex()
    source = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}" + body + r"\end{document}"
    (tmp_path / "t.tex").write_text(source, encoding="utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, check=True, capture_output=True)
    text = subprocess.run(["pdftotext", "t.pdf", "-"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert all(name in text for name in ("=1+1", "a|b", "<b>x</b>", "50% #1 $x$", "a--b", "99"))


RESULTS = {
    "evaluation": lambda: fm.evaluate(LABELS, SCORES),
    "curve": lambda: fm.curve(LABELS, SCORES),
    "curve table": lambda: fm.curve(LABELS, SCORES).table(),
    "cutpoint": lambda: fm.curve(LABELS, SCORES).best(),
    "values": lambda: fm.measure(LABELS, SCORES, ["roc_auc", "f1"]),
    "intervals": lambda: fm.interval(LABELS, SCORES, ["roc_auc", "ppv"]),
    "comparison": lambda: fm.compare(LABELS, {"a": SCORES, "b": [0.9, 0.4, 0.3, 0.6, 0.5, 0.1] * 10}),
    "groups": lambda: fm.by_group(LABELS, SCORES, [2024] * 30 + [2025] * 30),
    "benchmark": lambda: fm.benchmark(RUNS, model="model", dataset="dataset", value="brier"),
    "pandas": lambda: pd.DataFrame(TABLE).set_index("model"),
    "polars": lambda: pl.DataFrame(TABLE),
    "rows": lambda: [{"a": 1}, {"a": 2, "b": "x"}],
    "empty": lambda: {"a": np.zeros(0)},
}


@pytest.mark.parametrize("name", RESULTS)
def test_everything_is_saved_in_every_format(name, tmp_path):
    shown = fm.show(RESULTS[name]())
    for suffix in SUFFIXES:
        shown.save(tmp_path / f"t{suffix.upper()}")
    on_screen = set(repr(shown).split())
    in_word = {
        word
        for table in docx.Document(tmp_path / "t.DOCX").tables
        for row in table.rows
        for cell in row.cells
        for word in cell.text.split()
    }
    in_html = {
        word for row in Cells((tmp_path / "t.HTML").read_text("utf-8")).rows for cell in row for word in cell.split()
    }
    assert in_html and in_html <= on_screen
    assert in_word == in_html or name == "comparison"  # which test_paper_comparisons.py has as a paper's table
    assert len(list(tmp_path.iterdir())) == len(SUFFIXES)


def test_keys_and_thresholds_are_shown_in_full():
    text = repr(fm.show(fm.by_group([1, 0], [0.123456789, 0.1], [2024, 2024], "f1@best")))
    assert "2024" in text and "0.123456789" in text


def test_a_threshold_among_plain_values_is_shown_in_full():
    assert "0.123456789" in repr(fm.show({"threshold": 0.123456789, "recall": 0.5}))


def test_a_long_table_is_cut_on_screen_only():
    shown = fm.show({"n": np.arange(900)})
    for text in (repr(shown), shown._repr_html_()):
        assert "60 of 900 rows" in text and "899" not in text
    assert all("899" in text for text in (shown.to_markdown(), shown.to_latex(), shown.to_html()))


def test_chinese_is_aligned():
    assert repr(fm.show({"名": ["模型", "a"], "n": [1, 22]})).splitlines() == ["  名     n", "  模型   1", "  a     22"]


def test_an_interval_takes_a_format():
    found = fm.Interval(0.7314, 0.6301, 0.8326, 0.05, "delong")
    assert f"{found:.3f}" == "0.731 (0.630 to 0.833)"
    assert f"{found:.0%}" == "73% (63% to 83%)"
    assert f"{found}" == str(found)


def test_refusals_leave_a_file_as_it_was(tmp_path):
    (tmp_path / "t.docx").write_text("old")
    with pytest.raises(fm.InputError, match="Save it as .xlsx"):
        fm.show({"n": np.arange(10**6)}).save(tmp_path / "t.docx")
    with pytest.raises(fm.InputError, match="must end in"):
        fm.show(TABLE).save(tmp_path / "t.pdf")
    with pytest.raises(fm.InputError, match="cannot be shown"):
        fm.show(0.5)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def benchmark_of_long_names(n_models):
    datasets, models, _ = np.indices((20, n_models, 3)).reshape(3, -1)
    names = [f'Boosting "{model}" (α = 0.1, tuned)' for model in models]
    values = models + np.random.default_rng(0).random(len(models))
    return fm.benchmark({"m": names, "d": datasets, "auc": values / 20}, model="m", dataset="d", value="auc")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize(("n_models", "packages"), [(5, "booktabs,graphicx"), (12, "booktabs,graphicx,longtable")])
def test_latex_fits_the_line(n_models, packages, tmp_path):
    latex = fm.show(benchmark_of_long_names(n_models)).to_latex()
    assert latex.splitlines()[0].endswith(packages)
    assert latex.count(r"$\pm$ 0.") == 20 * n_models and latex.count(r"\textbf") == 20 + 2
    for loaded in (packages.replace(",graphicx", ""), packages):
        source = rf"\documentclass{{article}}\usepackage{{{loaded}}}\begin{{document}}{latex}\end{{document}}"
        (tmp_path / "t.tex").write_text(source, encoding="utf-8")
        log = subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, check=True, capture_output=True)
    assert b"Overfull" not in log.stdout


def test_a_tiny_p_is_a_bound_for_readers_and_whole_in_a_spreadsheet(tmp_path):
    shown = fm.show(benchmark_of_long_names(2), digits=2)
    assert repr(shown).split()[-4:] == ["<", "0.001", "<", "0.001"]
    shown.save(tmp_path / "t.csv")
    assert float((tmp_path / "t.csv").read_text("utf-8").split(",")[-1]) == pytest.approx(2 / 2**20)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles_the_signs_in_names_of_markers(tmp_path):
    greek = "αβγδεζηθικλμνξοπρςστυφχψω"
    names = ["SpO₂", "CD4⁺", "PIVKA-Ⅱ", "10⁹/L", "µg/m²", "≠ ≈", greek, greek.upper()]
    body = fm.show({"marker": names}).to_latex()
    assert all(text in body for text in ("SpO$_{2}$", "CD4$^{+}$", "PIVKA-II", r"$\eta$$\theta$", r"$\Psi$$\Omega$"))
    source = r"\documentclass{article}\usepackage{booktabs}\begin{document}" + body + r"\end{document}"
    (tmp_path / "t.tex").write_text(source, encoding="utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, check=True, capture_output=True)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("lang", "undefined"), [("en", "undefined"), ("zh", "无法计算")])
@pytest.mark.parametrize(("threshold", "metric", "column"), [(0, "npv", 9), (1, "ppv", 8)])
@pytest.mark.parametrize("options", [{}, {"prevalence": 0.1}, {"sample_weight": [1.5, 1] * 30}, {"method": "classic"}])
def test_an_undefined_value_is_no_number_in_a_papers_table(
    options, threshold, metric, column, lang, undefined, tmp_path
):
    shown = fm.show(fm.summary(LABELS, {"crp": SCORES}, threshold, n_resamples=20, **options), lang=lang)
    assert Cells(shown.to_html()).rows[1][column] == undefined
    for text in (repr(shown), shown.to_markdown(), shown.to_latex()):
        assert text.count(undefined) == 2  # with the likelihood ratio of the same result
    for suffix in (".docx", ".xlsx", ".csv"):
        shown.save(tmp_path / f"t{suffix}")
    assert docx.Document(tmp_path / "t.docx").tables[0].cell(1, column).text == undefined
    assert pd.read_excel(tmp_path / "t.xlsx", skiprows=1).iloc[0, column] == undefined
    for in_full in (pd.read_csv(tmp_path / "t.csv"), pd.read_excel(tmp_path / "t.xlsx", sheet_name=1, skiprows=1)):
        assert in_full[[metric, f"{metric}_low", f"{metric}_high"]].isna().all(axis=None)


def test_a_papers_note_names_the_classic_methods():
    note = repr(fm.show(fm.summary(LABELS, {"crp": SCORES}, 0.5, prevalence=0.1, method="classic", n_resamples=20)))
    for clause in ("DeLong's method for AUC", "the logit method for PPV, NPV", "the log method for LR+, LR-"):
        assert clause in note
