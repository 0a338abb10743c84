"""What the report says. tests/present/report/test_explorer.py has how it looks and behaves."""

import html
import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import brier_score_loss, roc_auc_score, roc_curve

import fastmetrics as fm
from fastmetrics.present.report.sentences import crowd
from tests.cli.test_evaluate_command import DATA, ILL, run

HOSTILE = "=<script>alert(1)</script> $x$ {0} '"


@pytest.fixture
def report(tmp_path):
    def page(scores, *arguments, ill=ILL, code=0):
        frame = pd.DataFrame({"diagnosis": np.where(ill, "malignant", "benign"), **scores})
        frame.to_csv(tmp_path / "study.csv", index=False)
        first, *others = (name for name in scores if name != "site")
        more = [word for name in others for word in ("--score", name)]
        result = run("report", *more, *arguments, "-o", tmp_path / "r.html", file=tmp_path / "study.csv", score=first)
        assert result.exit_code == code, result.stderr
        return result.stderr if code else (tmp_path / "r.html").read_text(encoding="utf-8")

    return page


def rows_of(page, table):
    body = re.search(rf'(?s)"block" data-name="{table}".*?<tbody>(.*?)</tbody>', page)[1]
    body = re.sub("</?span.*?>", "", body)
    return [list(map(html.unescape, re.findall("<td>(.*?)</td>", row))) for row in body.split("</tr>")[:-1]]


def test_each_score_has_its_own_rows_and_each_pair_its_common_ones(report):
    gappy = DATA["forest"].mask(DATA.index < 40)
    page = report({HOSTILE: gappy, "radius": DATA["mean_radius"]}, "--drop-missing")
    own, whole = rows_of(page, "summary")
    assert own[:2] == [HOSTILE, str(ILL[40:].sum())] and whole[1] == str(ILL.sum())
    assert whole[3].startswith(f"{roc_auc_score(ILL, DATA['mean_radius']):.3f} (")
    (pair,) = rows_of(page, "comparison")
    difference = roc_auc_score(ILL[40:], gappy[40:]) - roc_auc_score(ILL[40:], DATA["mean_radius"][40:])
    assert (pair[1], pair[-1]) == (f"{difference:.3f}", str(len(DATA) - 40))
    opening = html.unescape(page[: page.index("<svg")])
    assert f"{HOSTILE} has a higher AUC than radius" in opening and "missing value: 40." in opening
    assert page.count("<script") == 1
    for svg in re.findall("(?s)<svg.*?</svg>", page):
        assert ElementTree.fromstring(svg).tag == "{http://www.w3.org/2000/svg}svg"


def test_a_gap_is_refused_with_what_the_flag_would_do(report):
    error = report({"gappy": DATA["forest"].mask(DATA.index < 40)}, code=2)
    assert "--drop-missing. Each score then uses its own complete rows, as summary and plot do" in error


def test_of_many_differences_the_verdict_names_the_leader_and_the_table_shades_all(report):
    noise = np.random.default_rng(0).normal(size=(5, len(ILL)))
    shifts = {"d": 0.7, "a": 4, "b": 2.2, "c": 1.4, "e": 0}
    page = report({name: row + shift * ILL for (name, shift), row in zip(shifts.items(), noise)}, "--threshold", 1)
    assert [row[4] for row in rows_of(page, "comparison")] == ["< 0.001"] * 10
    verdict = re.search('verdict">(.*)</p>', page)[1]
    assert "10 of 10. a has a higher AUC than d, b, c, e. The comparison below shades these and the 6 more" in verdict
    assert verdict.count("higher") == 1
    assert page[: page.index("<svg")].count('<tr class="reported">') == 10


def test_a_threshold_is_read_as_in_the_other_commands(report):
    ill = np.arange(60) < 30
    results = {"test": ["Pos"] * 35 + ["Neg"] * 25}
    for typed in ("Pos", "pos", "0.5"):
        page = report(results, "--test-positive", "Pos", "--threshold", typed, ill=ill)
        assert rows_of(page, "counts")[1][1] == "5" and "when test is Pos" in page
    assert "pass a number for 'radius'" in report({"radius": DATA["mean_radius"]}, "--threshold", "high", code=2)


def test_qualitative_tests_are_compared_by_their_discordant_results(report):
    ill = np.arange(200) < 100
    first = ill ^ np.isin(np.arange(200), [0, 1, 100, 101, 102])
    second = ill ^ np.isin(np.arange(200), [*range(2, 12), 103, 104, 105, 106])
    results = {name: np.where(called, "pos", "neg") for name, called in (("a", first), ("b", second))}
    page = report(results, "--test-positive", "pos", "--method", "exact", ill=ill)
    sensitivity, specificity = rows_of(page, "comparison")
    assert sensitivity[1:3] == ["0.080", "sensitivity"] and sensitivity[-2:] == ["10", "2"]
    assert specificity[-2:] == ["4", "3"]
    p = stats.binomtest(2, 12).pvalue
    assert sensitivity[4:6] == [f"{p:.3f}", f"{2 * p:.3f}"]
    assert "yet the adjusted p is not under 0.05" in page and "flatters" not in page


def test_grades_and_limits_keep_their_names(report):
    ill = np.arange(60) < 30
    grades = {"grade": ["3"] * 20 + ["2"] * 15 + ["1"] * 25}
    page = report(grades, "--levels", "1,2,3", "--threshold", "2", ill=ill)
    assert rows_of(page, "counts")[1][1] == "5" and "grade is 2 or more" in page and "flatters" not in page
    assert "pass one of '1', '2', '3'" in report(grades, "--levels", "1,2,3", "--threshold", "0", ill=ill, code=2)
    page = html.unescape(report({"crp": [">100"] * 28 + ["7"] * 20 + ["<0.5"] * 12}, ill=ill))
    assert "positive when crp is >100." in page and "recorded as <0.5: 12." in page


def test_youden_replaces_a_default_outside_the_data_and_is_written_shortly(report):
    ill = np.arange(40) < 20
    scores = np.concatenate([np.linspace(0.2345678912, 0.28, 20), np.linspace(0.01, 0.2123456789, 20)])
    page = report({"low": scores}, ill=ill)
    assert "low is 0.23 or more" in page and "finds 100 and misses 0" in page and "flatters" in page
    assert "is -0.23 or less" in report({"high": -scores}, "--direction", "lower", ill=ill)


def test_a_crowd_grows_to_keep_the_few():
    assert crowd(1996 / 2000) == {"people": "1,000", "hit": "998", "miss": "2"}
    assert crowd(1) == {"people": "100", "hit": "100", "miss": "0"}


def test_risks_and_subgroups(report):
    site = np.where(DATA.index % 2, "odd", "even")
    page = report({"forest": DATA["forest"], "site": site}, "--risk", "--by", "site", "--prevalence", 0.1)
    (row,) = rows_of(page, "calibration")
    assert row[1].startswith(f"{ILL.sum() / DATA['forest'].sum():.3f} (")
    assert row[-1] == f"{brier_score_loss(ILL, DATA['forest']):.3f}"
    for name, _, _, auc, *_ in rows_of(page, "subgroups"):
        assert auc.startswith(f"{roc_auc_score(ILL[site == name], DATA['forest'][site == name]):.3f} (")
    titles = {row[0] for row in rows_of(page, "metrics")}
    assert {"Positive predictive value (prevalence 10%)", "Positive predictive value (this sample)"} <= titles
    assert "0.5 is only a default" in page
    assert page.count("<svg") == 7 and "prevalence of 10%" in page
    assert "--risk takes probabilities" in report({"radius": DATA["mean_radius"]}, "--risk", code=2)
    assert "up to 100" in report({"forest": DATA["forest"], "site": DATA.index}, "--by", "site", code=2)


def test_calibration_allows_for_clusters(report):
    risks = DATA["forest"].clip(0.01, 0.99)
    page = report({"forest": risks, "site": DATA["fold"]}, "--risk", "--cluster", "site")
    slope = fm.interval(ILL, risks, "calibration_slope", cluster=DATA["fold"])
    assert rows_of(page, "calibration")[0][3] == f"{slope.estimate:.3f} ({slope.low:.3f} to {slope.high:.3f})"


def test_an_undefined_value_is_no_number(report):
    page = report({"radius": DATA["mean_radius"]}, "--threshold", 1, "--prevalence", 0.1)
    assert rows_of(page, "summary")[0][-1] == "–"
    predictive = [row[1:3] for row in rows_of(page, "metrics") if row[0].startswith("Negative predictive")]
    assert predictive == [["–", "not available"]] * 2


def test_names_cannot_reorder_the_page(report):
    grades = np.where(ILL ^ (DATA.index % 7 == 0), "high\u202e", np.where(DATA.index % 3, "low\x1b", "mid"))
    scores = {"a\u202eb": DATA["forest"], "c\x1b[2J": grades, "site": np.where(DATA.index % 2, "x\u202e", "y")}
    page = report(scores, "--levels", "low\x1b,mid,high\u202e", "--by", "site")
    assert not {"\u202e", "\x1b"} & set(page)
    assert [row[0] for row in rows_of(page, "summary")] == ["a\\u202eb", "c\\x1b[2J"]
    explorer = json.loads(re.findall("data-explorer='(.*?)'", page)[1])
    assert [stop[1] for stop in explorer["stops"]] == ["low\\x1b", "mid", "high\\u202e"]


def test_the_page_gives_each_caution_once(report):
    gaps = DATA.index < 40
    scores = {name: DATA[name].mask(gaps) for name in ("forest", "logistic")}
    page = report(scores | {"radius": DATA["mean_radius"].where(DATA["mean_radius"] >= 10, "<10")}, "--drop-missing")
    for caution in ("flatters", "case-control", "missing value: 40", "Results recorded as &lt;10:"):
        assert page.count(caution) == 1, caution
    assert "forest, logistic: Rows left out" in page


def text_of(page):
    return html.unescape(re.sub("(?s)<script.*?</script>|<style.*?</style>|<.*?>", " ", page))


def test_a_cutoff_is_derived_on_one_cohort_and_only_that_is_starred(report):
    is_training = DATA.index < 300
    radius = DATA["mean_radius"]
    scores = {"radius": radius, "forest": DATA["forest"], "site": np.where(is_training, "training", "external")}
    page = report(scores, "--by", "site", "--derive-on", "training", "--combine", "series")
    fpr, tpr, thresholds = roc_curve(ILL[is_training], radius[is_training])
    cutoff = thresholds[(tpr - fpr).argmax()]
    rows = {row[0]: row for row in rows_of(page, "summary")}
    found = (radius >= cutoff)[ILL & ~is_training]
    low, high = stats.binomtest(found.sum(), len(found)).proportion_ci(method="wilson")
    assert rows["radius (training)"][4] == f"≥ {cutoff:g} *"
    assert rows["radius (external)"][4:6] == [f"≥ {cutoff:g}", f"{found.mean():.3f} ({low:.3f} to {high:.3f})"]
    assert [rows[f"Series ({cohort})"][4] for cohort in ("training", "external")] == ["all positive *", "all positive"]
    assert page.count("★ Best") == 2 and "chosen in training alone" in page
    assert "none of them validates it" in report(scores, "--by", "site")


def test_rows_without_a_subgroup_make_no_subgroup(report):
    page = report({"forest": DATA["forest"], "site": np.where(DATA.index < 40, "", DATA.index % 2)}, "--by", "site")
    assert [row[0] for row in rows_of(page, "subgroups")] == ["0", "1"] and "lack of a group: 40" in page


def test_net_benefit_and_calibration_by_centre_in_numbers_and_words(report):
    rng = np.random.default_rng(0)
    centre = np.arange(1500) % 3
    risk = rng.beta(2, 8, 1500)
    ill = rng.random(1500) < np.array([1.6, 0.9, 0.5])[centre] * risk
    page = report(
        {"risk": risk, "site": np.array(["a", "b", "c"])[centre]}, "--risk", "--threshold", 0.1, "--by", "site", ill=ill
    )
    called = risk >= 0.1
    model, treat_all = (((ill & treated).sum() - (~ill & treated).sum() / 9) / 1500 for treated in (called, True))
    ((_, threshold, shown, of_all, _),) = rows_of(page, "net-benefit")
    assert (threshold, shown[:5], of_all) == ("0.1", f"{model:.3f}", f"{treat_all:.3f}")
    ratios = [f"{ill[centre == each].sum() / risk[centre == each].sum():.3f}" for each in range(3)]
    assert [row[3][:5] for row in rows_of(page, "subgroup-calibration")] == ratios
    for words in (
        "not shown to be over- or under",
        "expected (P < 0.001)",
        "underestimated in: a.",
        "overestimated in: c.",
    ):
        assert words in text_of(page)
    assert "Risk is overestimated: " in report({"risk": np.sqrt(risk)}, "--risk", ill=ill)
    assert "Risk is underestimated: " in report({"risk": risk / 2}, "--risk", ill=ill)


@pytest.mark.parametrize(("lang", "reason"), [("en", "the scores separate the classes"), ("zh", "指标把两类完全分开")])
def test_a_fit_that_fails_has_its_reason_beside_the_table_and_the_figure(report, lang, reason):
    page = report({"risk": 0.1 + 0.5 * ILL + DATA["mean_radius"] / 100}, "--risk", "--lang", lang)
    assert rows_of(page, "calibration")[0][3] == "–" and page.count(reason) == 2


def test_the_terminals_notes_are_on_the_page(report):
    ill = np.arange(60) < 3
    assert "rests on 3 rows of the smaller class" in report({"few": np.arange(60.0) % 7 - 5 * ill}, ill=ill)


def test_lesions_are_no_people(report):
    scores = {"forest": DATA["forest"], "radius": DATA["mean_radius"], "site": DATA.index // 3}
    text = text_of(report(scores, "--cluster", "site", "--unit", "lesions"))
    assert "569 lesions from 190 clusters (site)" in text and "Of 100 lesions with" in text
    assert not re.search("people|someone|everyone", text, re.IGNORECASE)
    assert "569 rows from 190 clusters" in report(scores, "--cluster", "site")


def test_with_a_prevalence_the_samples_precision_says_so(report):
    page = report({"forest": DATA["forest"]}, "--prevalence", 0.1)
    assert "Precision (PPV) in this sample" in page and "not at the prevalence of 10%" in page
    assert {"Accuracy (this sample)", "F1 score (this sample)"} <= {row[0] for row in rows_of(page, "metrics")}


def test_positive_and_negative_are_results_and_no_outcomes(report):
    page = report({"forest": DATA["forest"], "site": DATA["fold"]}, "--risk", "--by", "site")
    in_figures = " ".join(re.findall("<text.*?>(.*?)</text>", page))
    assert "With the condition" in in_figures and not re.search("[Pp]ositive|[Nn]egative", in_figures)
    assert f"Dashed: overall, {roc_auc_score(ILL, DATA['forest']):.3f}" in in_figures


def test_net_benefit_is_at_the_threshold_that_is_written(report):
    ill = np.arange(80) % 4 < 2
    risk = np.where(ill ^ (np.arange(80) < 16), 0.4978123456, 0.1)
    page = report({"risk": risk}, "--risk", "--threshold", "youden", ill=ill)
    ((_, threshold, shown, *_),) = rows_of(page, "net-benefit")
    assert (threshold, shown[:5]) == ("0.4", f"{(32 - 8 * 0.4 / 0.6) / 80:.3f}")
