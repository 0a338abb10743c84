"""The names and errors of `explain`."""

import pytest
from typer.testing import CliRunner

from fastmetrics.cli.app import app
from fastmetrics.cli.explain_command import explanation, name_meant
from fastmetrics.metrics.catalog import CLASSES
from fastmetrics.present.phrases import catalog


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
    for kind in CLASSES:
        titles = catalog()[f"metrics.{kind.name}.title"].values()
        for name in (*titles, *catalog().get(f"metrics.{kind.name}.other_names", ())):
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
