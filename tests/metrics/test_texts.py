"""The terms of Chinese clinical papers, and the names and errors of `explain`."""

import re
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

import fastmetrics as fm
from fastmetrics.cli.app import app
from fastmetrics.cli.explain_command import explanation
from fastmetrics.metrics.catalog import CLASSES
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.metrics.texts import label_of, name_meant, words_of

PACKAGE = Path(fm.__file__).parent
# A decision curve's threshold probability, 阈值概率, is no cut-off of a marker.
AVOIDED = re.compile("敏感性|敏感度|灵敏性|特异性|阈值(?!概率)|临界值|界值|截点|切点|自助|自举")


def test_no_text_uses_another_term():
    sources = [path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".toml", ".html", ".js", ".css")]
    found = [
        f"{path.relative_to(PACKAGE)}: {line.strip()}"
        for path in sources
        for line in path.read_text(encoding="utf-8").splitlines()
        if AVOIDED.search(line) and not line.startswith("other_names = ")
    ]
    assert sources and found == []


def test_chinese_formulas_spell_out_the_cells():
    abbreviated = [kind.name for kind in CLASSES if re.search("[TF][PN]", words_of(kind, "zh").equation)]
    assert abbreviated == []


def test_a_label_gives_the_prevalence_in_chinese():
    assert label_of(read_metric("ppv:prevalence=0.07"), "zh") == "阳性预测值（患病率 7%）"


def test_the_brier_score_is_said_to_be_squared():
    assert "squared" in explanation("brier", "en")
    assert "平方" in explanation("brier", "zh")


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("sensitivity", ["灵敏度", "敏感度", "敏感性", "真阳性率", " SENSITIVITY "]),
        ("specificity", ["特异度", "特异性"]),
        ("fnr", ["漏诊率", "假阴性率"]),
        ("fpr", ["误诊率", "False positive rate"]),
        ("accuracy", ["符合率", "准确度"]),
        ("roc_auc", ["曲线下面积", "ROC曲线下面积", "ＡＵＣ", "c-statistic", "ROC-AUC"]),
        ("lr_pos", ["LR+", "ｌｒ＋", "+LR", "LR(+)", "阳性似然比"]),
        ("lr_neg", ["LR-", "LR－", "LR\N{MINUS SIGN}", "NLR"]),
        ("youden", ["Youden\N{RIGHT SINGLE QUOTATION MARK}s index", "约登指数"]),
        ("brier", ["Brier 分数", "brier评分"]),
        ("sensitivity@specificity=0.9", ["灵敏度＠特异度＝０.９"]),
        ("ppv:prevalence=0.02", ["阳性预测值：prevalence=0.02"]),
    ],
)
def test_explain_knows_the_usual_names(name, typed):
    assert {explanation(each, "zh") for each in typed} == {explanation(name, "zh")}


def test_every_title_and_other_name_leads_to_its_own_metric():
    texts = tomllib.loads((PACKAGE / "metrics" / "texts.toml").read_text(encoding="utf-8"))
    for kind in CLASSES:
        entry = texts[kind.name]
        for name in (entry["en"]["title"], entry["zh"]["title"], *entry.get("other_names", ())):
            assert name_meant(name) in (kind.name, *kind.aliases)


@pytest.mark.parametrize(
    ("typed", "english", "chinese"),
    [
        ("sensitivty", "Did you mean 'sensitivity'?", "是否想查“灵敏度”（sensitivity）？"),
        ("约登指标", "There is no metric", "是否想查“约登指数”"),
        ("", "There is no metric", "没有名为 '' 的评价指标"),
        ("f1:beta=2", "It takes none", "F1 分数没有选项"),
        ("dcf@best", "needs the option prevalence", "prevalence（必填）"),
        ("f2@bset", "There is no place", "@ 之后的取值位置有误"),
        ("x" * 300, "the most is 200", "最多只能有 200 个"),
    ],
)
def test_errors_follow_the_language(typed, english, chinese):
    in_english = CliRunner().invoke(app, ["explain", typed])
    in_chinese = CliRunner().invoke(app, ["explain", typed, "--lang", "zh"])
    assert in_english.exit_code == in_chinese.exit_code == 2
    assert english in in_english.stderr
    assert in_chinese.stderr.startswith("错误：") and chinese in in_chinese.stderr
