"""Notes and errors in Chinese."""

import ast
import re
from pathlib import Path
from string import Formatter

import pytest
from typer.testing import CliRunner

import fastmetrics as fm
from fastmetrics.cli.app import app
from fastmetrics.present.phrases import read_words

PACKAGE = Path(fm.__file__).parent
MESSAGES = read_words("chinese.toml")["messages"]
OF_THE_SYSTEM = {"No such file or directory", "Permission denied"}
GRAMMAR = {"verb", "lie"}
"""Fields that Chinese has no use for."""
MET_WITH_A_SHEET = [
    *(
        f"files/{name}.py"
        for name in ("categories", "conditions", "delimited", "formats", "grades", "lines", "numerals")
    ),
    *(f"files/{name}.py" for name in ("reader", "scan", "score_column", "source", "workbook")),
    *(f"cli/{name}.py" for name in ("cutoffs", "destinations", "notes", "study", "plot_command", "report_command")),
    *(f"analysis/{name}.py" for name in ("planning", "studies", "subgroups", "summaries")),
    "present/report/analysis.py",
]
ENGLISH = re.compile(
    r"\b(the|is|are|a|an|of|and|or|not|has|with|to|row|rows|line|column|error|note|wrote)\b(?!-)", re.IGNORECASE
)


def nodes_of(paths):
    return [node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8")))]


def fields_of(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


def test_each_translation_has_its_english_in_the_code_and_the_same_fields():
    literals = {node.value for node in nodes_of(PACKAGE.rglob("*.py")) if isinstance(node, ast.Constant)}
    assert set(MESSAGES) - literals == OF_THE_SYSTEM
    assert [text for text, chinese in MESSAGES.items() if fields_of(text) - GRAMMAR != fields_of(chinese)] == []


def test_the_messages_of_a_sheet_are_all_translated():
    calls = [node for node in nodes_of(PACKAGE / name for name in MET_WITH_A_SHEET) if isinstance(node, ast.Call)]
    texts = [call.args[0] for call in calls if getattr(call.func, "id", "") in ("mention", "InputError", "warn")]
    assert [ast.unparse(text) for text in texts if isinstance(text, ast.JoinedStr)] == []
    untranslated = {text.value for text in texts if isinstance(text, ast.Constant)} - set(MESSAGES)
    assert [text[:34] for text in untranslated] == ["The columns of a file are given by"]  # which only Python can meet


@pytest.mark.parametrize(
    ("cells", "options", "chinese"),
    [
        ("溶血", "", "第 4 行，'值' 列：'溶血' 不是数字"),
        ("溶血", "", "请列入 --missing"),
        ("3 mg/L", "", "不带单位"),
        ("++", "", "--levels"),
        ("<5", "", "无法确定它们的顺序：第 2 行 (1)"),
        ("<0.5", "", "1 个结果低于检测限 0.5"),
        ("<0.5", "--threshold 0.2", "超出了检测限"),
        ("3,多余", "", "第 4 行有 3 个单元格"),
        ("", "--json", "剔除 1 例"),
        ("3", "--score 无", "没有 '无' 这一列"),
        ("3", "--threshold 99", "提示：截断值 99 超出了"),
        ("3", "--direction lower", "明显低于随机猜测"),
        ("3", "--by 结局 --derive-on 他", "--derive-on 为 '他'"),
        ("3", "--levels 低,高", "--levels 不适用于"),
        ("3", "--sheet 甲", "只适用于工作簿"),
        ("3", "--where 结局=他", "没有符合"),
        ("3", "--prevalence 20", "如 2% 写作 0.02"),
        ("3", "--cluster 结局", "每一类至少需要 2 个群"),
    ],
)
def test_a_clinician_reads_no_english(tmp_path, cells, options, chinese):
    rows = [
        f"{'病' if number % 3 == 0 or number > 30 else '健'},{cells if number == 3 else number}"
        for number in range(1, 41)
    ]
    (tmp_path / "表.csv").write_text("\n".join(["结局,值", *rows]), encoding="utf-8")
    command = ["summary", str(tmp_path / "表.csv"), "--label", "结局", "--positive", "病", "--score", "值"]
    said = CliRunner().invoke(app, [*command, *options.split(), "--lang", "zh"], catch_exceptions=False).stderr
    assert chinese in said and not ENGLISH.search(said.replace(str(tmp_path), ""))
    assert ENGLISH.search(CliRunner().invoke(app, [*command, *options.split()]).stderr)


def test_users_text_is_neither_translated_nor_parsed(tmp_path):
    (tmp_path / "s.csv").write_text("y,above\n1,{rows}\n0,2\n", encoding="utf-8")
    said = CliRunner().invoke(app, f"evaluate {tmp_path / 's.csv'} --label y --score above --lang zh").stderr
    assert "'above' 列：'{rows}' 不是数字" in said
